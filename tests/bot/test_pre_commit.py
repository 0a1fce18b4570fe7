"""The hook, as pre-commit itself runs it."""

import os
import subprocess
import sys

import pytest
import yaml

from tests.bot.operators import PROJECT, RIGHT, WRONG
from tests.released.reading import ROOT


@pytest.fixture
def project(repo):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    hook |= {"language": "system", "entry": hook["entry"].replace("gradvet", f"'{sys.executable}' -m bot")}
    settings = yaml.safe_dump({"repos": [{"repo": "local", "hooks": [hook]}]})
    repo.commit({**PROJECT, ".pre-commit-config.yaml": settings, "ci.yml": "on: push\n"})
    return repo


@pytest.fixture
def hook(tmp_path):
    """Whether it blames a gradient."""

    def run(*options):
        command = [sys.executable, "-m", "pre_commit", "run", *options]
        environment = os.environ | {"PRE_COMMIT_HOME": str(tmp_path / "store")}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == int("error: Gradient of" in done.stdout), done.stdout + done.stderr
        return bool(done.returncode)

    return run


@pytest.mark.parametrize(
    "options", [["--all-files"], ["--files", "slopes.py"], ["--from-ref", "main", "--to-ref", "HEAD"]]
)
def test_a_committed_fault_fails_in_ci(project, hook, options):
    project.branch({"slopes.py": WRONG})
    assert hook(*options)


def test_an_old_fault_blocks_neither_a_commit_nor_a_range(project, hook):
    project.commit({"slopes.py": WRONG})
    project.git("checkout", "-b", "topic")
    project.write({"slopes.py": WRONG.replace("(-x)", "(-1 * x)")})
    project.git("add", "--all")
    assert not hook()
    project.commit({})
    assert not hook("--from-ref", "main", "--to-ref", "HEAD")


def test_a_staged_fault_blocks_the_commit(project, hook):
    project.write({"slopes.py": WRONG})
    project.git("add", "--all")
    assert hook()


def test_a_merge_is_not_blamed_for_what_it_brings_in(project, hook, gradvet):
    project.branch({"notes.txt": "Words\n"})
    project.git("checkout", "main")
    project.commit({"slopes.py": WRONG})
    project.git("checkout", "topic")
    project.git("merge", "--no-commit", "main")
    assert not hook()
    assert gradvet("review").status == 0
    assert hook("--all-files")


def test_a_merge_is_blamed_for_what_neither_parent_has(project, hook):
    project.branch({"slopes.py": RIGHT.replace("(-x)", "(-1 * x)")})
    project.git("checkout", "main")
    project.commit({"slopes.py": RIGHT.replace("(-x)", "(0 - x)")})
    project.git("checkout", "topic")
    with pytest.raises(subprocess.CalledProcessError):
        project.git("merge", "main")
    project.write({"slopes.py": WRONG})
    project.git("add", "--all")
    assert hook()
