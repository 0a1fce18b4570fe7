"""The whole way through, with the real engine."""

import subprocess
import sys

import pytest

from tests.bot.operators import OPS, PROJECT, RIGHT, SLOPE_LINE, WRONG
from tests.source.repos import write_files

HEAVY = {"numpy", "libcst", "rich", "github", "scipy", "requests"}


@pytest.fixture
def project(repo):
    repo.commit(PROJECT)
    return repo


def errors(result):
    found = [finding for finding in result.json["findings"] if finding["severity"] == "error"]
    return [(finding["rule"], finding["path"], finding["line"], finding["status"]) for finding in found]


def test_a_flipped_sign_in_a_helper_is_found_and_fixed(project, gradvet):
    project.branch({"slopes.py": "\ufeff" + WRONG.replace("\n", "\r\n")})
    result = gradvet("review", "--format", "json")
    assert (result.status, errors(result)) == (1, [("wrong-gradient", "slopes.py", SLOPE_LINE, "new")])
    assert [(op["name"], op["verdict"]) for op in result.json["operators"]] == [("Decay", "wrong")]
    assert gradvet("review", "--fix").status == 0
    assert [op["verdict"] for op in gradvet("check", "--format", "json").json["operators"]] == ["verified"]


def test_a_fault_that_only_moved_is_not_the_authors(project, gradvet):
    project.commit({"slopes.py": WRONG})
    project.write({"ops.py": None, "dé jà.py": OPS.replace("exp(-x)", "exp(-1 * x)")})
    result = gradvet("review", "--format", "json")
    assert result.status == 0
    assert [(rule, status) for rule, _, _, status in errors(result)] == [("wrong-gradient", "existing")]


def test_a_git_hook_sees_what_commit_dash_a_would_commit(project):
    hook = project.root / ".git" / "hooks" / "pre-commit"
    write_files(hook.parent, {hook.name: f"#!/bin/sh\nexec '{sys.executable}' -I -m bot review --staged\n"})
    hook.chmod(0o755)
    project.write({"slopes.py": WRONG})
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        project.git("commit", "--all", "-m", "Flip a sign")
    assert b"[wrong-gradient]" in refusal.value.stderr


@pytest.mark.parametrize("files", [{"README.md": "Words\n"}, {"tool.py": "print(1)\n"}])
def test_a_change_with_no_gradient_code_imports_nothing_heavy(project, files):
    project.commit({"gradvet.toml": "ignore = ['nonfinite-gradient']"})
    project.write(files)
    command = [sys.executable, "-I", "-X", "importtime", "-m", "bot", "review"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.endswith("\nNo gradient code to review.\n")
    assert not HEAVY & {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_explain(tmp_path, gradvet, monkeypatch):
    write_files(tmp_path, {**PROJECT, "slopes.py": WRONG})
    monkeypatch.chdir(tmp_path)
    result = gradvet("explain", "ops.py::Decay", "--train", "--plot", "decay.png")
    assert result.status == 0, result.err
    assert "[wrong-gradient]" in result.out
    assert "true gradient: loss" in result.out
    assert (tmp_path / "decay.png").read_bytes().startswith(b"\x89PNG")
    test = gradvet("explain", "ops.py::Decay", "--test").out
    assert any(name.startswith("test_") for name in compile(test, "pasted", "exec").co_names)
    assert gradvet("explain", "ops.py::Growth").status == 2


def test_demo(gradvet):
    result = gradvet("demo", "--format", "json")
    assert result.status == 0
    assert {op["name"]: op["verdict"] for op in result.json["operators"]} == {
        "Softsign": "verified",
        "Gaussian": "wrong",
    }
    assert [rule for rule, *_ in errors(result)] == ["wrong-gradient"]


def test_a_whole_pull_request(workflow, server, hub):
    """Open, push, force-push, label, command, mend."""
    hub.base = hub.repo.commit(PROJECT)
    hub.push({"slopes.py": WRONG})
    assert workflow.pull_request("opened").status == 1
    (comment,) = hub.comments["pulls"]
    assert (comment["path"], comment["line"]) == ("slopes.py", SLOPE_LINE)
    assert "```suggestion" in comment["body"]

    assert workflow.push({"slopes.py": "# A comment moves the line.\n" + WRONG}).status == 1
    assert workflow.push({"slopes.py": "# Two comments\n# move it more.\n" + WRONG}, "--amend").status == 1
    assert workflow.label("gradvet:deep").status == 1
    assert (len(hub.reviews), hub.comments["pulls"]) == (1, [comment])
    assert hub.head[:7] in workflow.summary

    workflow.comment("/gradvet explain Decay\n/gradvet review", "author")
    assert "`Decay`" in hub.said("issues")[-1]
    assert hub.statuses == [(hub.head, "failure")]

    assert workflow.push({"slopes.py": RIGHT.replace("-torch.exp(-x)", "-(-x).exp()")}).status == 0
    assert (len(hub.reviews), hub.said("pulls")) == (1, [])
    assert "| verified |" in workflow.summary
