"""Nothing found, not looked at, and could not run are three outcomes."""

import os
import subprocess
import sys

import pytest

from analyzers.rules import registry
from analyzers.rules.base import Rule
from tests.bot.operators import OPS, RIGHT, WRONG
from tests.source.repos import Repo, write_files
from tests.support import check_source, review_sources
from tests.torch_dialect.sources import function, result_of, unary

SQUARE = unary("x * x", "2 * g * x")


@pytest.fixture
def faulty(repo):
    repo.commit({"src/ops.py": OPS, "lib/slopes.py": RIGHT})
    repo.branch({"lib/slopes.py": WRONG})
    return repo


def unchecked(report):
    return [(one.name, one.reason) for one in report.operators if one.verdict == "unchecked"]


@pytest.mark.parametrize("option", ["--depth=1", "--single-branch"])
def test_a_clone_of_one_branch_has_no_base(faulty, gradvet, option):
    faulty.git("checkout", "main")
    faulty.git("clone", option, "--branch=topic", faulty.root.as_uri(), "../clone")
    result = gradvet("review", "--repo", "../clone")
    assert (result.status, result.out) == (2, "")
    assert "--base" in result.err


def test_a_fetched_branch_has_no_base(faulty, gradvet, tmp_path):
    checkout = Repo(tmp_path / "checkout")
    checkout.git("fetch", faulty.root, "topic")
    checkout.git("checkout", "-B", "topic", "FETCH_HEAD")
    assert gradvet("review", "--repo", checkout.root).status == 2


def test_a_tag_does_not_stand_in_for_the_branch_of_its_name(faulty, gradvet):
    faulty.git("tag", "main", "topic")
    assert gradvet("review").status == 1
    result = gradvet("review", "--base", "main")
    assert result.status == 2
    assert "both a tag and a branch" in result.err


@pytest.mark.parametrize("kept", ["src", "lib"])
def test_what_a_sparse_checkout_leaves_out_is_read(faulty, gradvet, kept):
    faulty.git("sparse-checkout", "set", "--cone", kept)
    assert len(list(faulty.root.glob("*/*.py"))) == 1
    assert gradvet("review").status == 1


@pytest.mark.parametrize("name", ["text", "markdown", "json"])
def test_a_report_names_its_base(repo, gradvet, name):
    base = repo.git("rev-parse", "HEAD")
    repo.branch({"notes.txt": "Words\n"})
    assert f"main at {base[:10]}" in gradvet("review", "--format", name).out


def test_a_worker_that_cannot_start_gives_the_cause(faulty, gradvet, tmp_path, monkeypatch):
    write_files(tmp_path / "broken", {"numpy.py": "raise ImportError('libopenblas is missing')"})
    monkeypatch.syspath_prepend(tmp_path / "broken")
    monkeypatch.delenv("GRADVET_DEBUG")
    result = gradvet("review")
    assert (result.status, result.out) == (2, "")
    assert "libopenblas is missing" in result.err


@pytest.mark.parametrize("stream", [1, 2])
def test_a_closed_stream_does_not_change_the_status(faulty, stream):
    command = [sys.executable, "-m", "bot", "review"]
    assert subprocess.run(command, preexec_fn=lambda: os.close(stream)).returncode == 1


@pytest.mark.parametrize("name", ["ops.pyx", "script"])
def test_a_named_file_that_is_not_read_is_unchecked(repo, gradvet, name):
    repo.write({name: SQUARE})
    result = gradvet("check", name, "--fail-on-unchecked")
    assert result.status == 1
    assert "it was not read" in result.out


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("ops.pyx", SQUARE),
        ("ops.py", "import flax.linen as nn\nclipped = nn.custom_vjp(f, forward_fn=fwd, backward_fn=bwd)\n"),
        ("ops.py", "import novel\n@novel.custom_vjp\ndef square(x):\n    return x * x\n"),
    ],
)
def test_a_declaration_that_is_not_read_is_unchecked(path, source):
    for report in (check_source({path: source}), review_sources({}, {path: source})):
        assert [(one.path, one.verdict) for one in report.operators] == [(path, "unchecked")]


@pytest.mark.parametrize(
    ("hint", "meant"), [("surogate", "`surrogate`"), ("ignore[wrong-gradiant]", "`wrong-gradient`")]
)
def test_a_misspelt_hint_is_named_once(hint, meant):
    source = unary("x * x", "2 * g * x", above=f"# gradvet: {hint}")
    for report in (check_source(source), review_sources(SQUARE, source)):
        ((_, reason),) = unchecked(report)
        assert meant in reason


@pytest.mark.parametrize("hook", ["review_begin", "file", "operator", "verdict", "review_end"])
def test_a_plugin_that_crashes_is_named_and_costs_no_finding(hook, monkeypatch):
    crashing = type("Crashing", (Rule,), {"name": "crashing", hook: lambda self, event: 1 / 0})
    monkeypatch.setattr(registry, "all_rules", lambda: [crashing, registry.built_in("wrong-gradient")])
    report = review_sources(SQUARE, SQUARE.replace("2 * g", "-2 * g"))
    ((name, reason),) = unchecked(report)
    assert name == "the rule crashing"
    assert "ZeroDivisionError" in reason
    assert [one.rule for one in report.findings] == ["wrong-gradient"]


def test_a_fault_whose_wording_fails_is_still_a_finding(monkeypatch):
    monkeypatch.setattr("analyzers.repair.findings.first_draft", lambda *_: 1 / 0)
    report = check_source(SQUARE.replace("2 * g", "-2 * g"), select=["wrong-gradient"])
    assert [(one.rule, one.severity) for one in report.findings] == [("wrong-gradient", "error")]


def test_probing_that_the_budget_ends_says_so():
    forward = "y = x; for _ in range(1000):\n    y = y + 0\nreturn 2 * y"
    result = result_of(function("x", forward, "return 2 * g"))
    assert result.verdict == "verified"
    assert any("budget" in one for one in result.assumes)
