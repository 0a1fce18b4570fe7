"""action.yml and the workflows that we ship. `.ci/act` prepares and runs the tests marked `act`."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from bot import __version__
from bot.cli import build_parser
from bot.workflows import PLACEHOLDER
from tests.bot import operators
from tests.bot.server import TOKEN
from tests.source.repos import Repo

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXAMPLES = sorted((ROOT / "examples" / "workflows").glob("*.yml"))

SETUP_PYTHON = f"""\
name: stand-in
description: Gives the Python that runs the tests
inputs: {{python-version: {{description: unused}}, update-environment: {{description: unused}}}}
outputs: {{python-path: {{description: its path, value: {json.dumps(sys.executable)}}}}}
runs: {{using: composite, steps: [{{run: "true", shell: bash}}]}}
"""
PLANT_SHADOWS = """\
      - run: |
          mkdir bot
          echo "raise SystemExit('shadowed')" | tee bot/__init__.py numpy.py pip.py venv.py
"""
READ_OUTPUTS = """\
        id: gradvet
        with: {fail-on: never}
      - run: |
          echo "errors=${{ steps.gradvet.outputs.errors }} python=$(command -v python3)"
          grep -q wrong-gradient "${{ steps.gradvet.outputs.report }}"
"""


def test_every_dependency_is_pinned():
    lines = (ROOT / ".github" / "action-requirements.txt").read_text().splitlines()
    pins = dict(line.lower().split("==") for line in lines if not line.startswith("#"))
    for requirement in map(Requirement, PROJECT["dependencies"]):
        assert pins[requirement.name.lower()] in requirement.specifier
    assert PROJECT["version"] == __version__


def test_the_action_passes_on_every_output(workflow):
    workflow.push({"README.md": "Words\n"})
    assert workflow.outputs.keys() == ACTION["outputs"].keys()


def test_init_writes_the_examples(repo, gradvet):
    assert gradvet("init", "--forks", "--uses", PLACEHOLDER).status == 0
    written = {path.name: path.read_text() for path in (repo.root / ".github" / "workflows").iterdir()}
    assert written == {path.name: path.read_text() for path in EXAMPLES}


def test_init_follows_the_settings_and_keeps_what_exists(repo, gradvet):
    path = ".github/workflows/gradvet.yml"
    repo.write({path: "mine\n", "gradvet.toml": 'command-prefix = "@label-bot"\ntrigger-label = "it\'s: on"'})
    assert (gradvet("init").status, (repo.root / path).read_text()) == (2, "mine\n")
    gradvet("init", "--force", "--uses", "us/gradvet@v1")
    job = yaml.safe_load((repo.root / path).read_text())["jobs"]["gradvet"]
    assert job["steps"] == [{"uses": "us/gradvet@v1"}]
    assert "'@label-bot'" in job["if"]
    assert "it''s: on" in job["if"]


def test_the_hook_reviews_what_is_staged():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert build_parser().parse_args(hook["entry"].split()[1:]).staged


@pytest.mark.act
@pytest.mark.parametrize(
    "linter", [["actionlint"], ["zizmor", "--offline", "--persona=pedantic", "action.yml"]]
)
def test_the_linters_pass(linter):
    result = subprocess.run([*linter, *EXAMPLES], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def act(server, tmp_path):
    """Runs the shipped workflow, and in it the real action.yml, in a workspace that tries to shadow it."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "act may run only through .ci/act"
    action = tmp_path / "action"
    for name in (".github", "analyzers", "autograd_core", "bot"):
        shutil.copytree(ROOT / name, action / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "action.yml", action)
    setup_python = Repo(tmp_path / "setup-python", {"action.yml": SETUP_PYTHON})
    shipped = (ROOT / "examples" / "workflows" / "gradvet.yml").read_text()
    workflow = shipped.replace("    steps:\n", "    steps:\n" + PLANT_SHADOWS) + READ_OUTPUTS
    workspace = Repo(tmp_path / "workspace", {".github/workflows/gradvet.yml": workflow})
    variables = {
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_SERVER_URL": server.url,
        "GITHUB_API_URL": f"{server.url}/api/v3",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": os.environ["GRADVET_WHEELS"],
    }

    def run(name, event):
        (tmp_path / "event.json").write_text(json.dumps(event))
        command = [
            *(
                "act",
                name,
                "--eventpath",
                tmp_path / "event.json",
                "--platform",
                "ubuntu-latest=-self-hosted",
            ),
            *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"),
            *("--secret", f"GITHUB_TOKEN={TOKEN}"),
            *(f"--env={name}={value}" for name, value in variables.items()),
            f"--local-repository={PLACEHOLDER}={action}",
            f"--local-repository={ACTION['runs']['steps'][0]['uses']}={setup_python.root}",
        ]
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "ACT_DISABLE_VERSION_CHECK": "1"}
        result = subprocess.run(command, cwd=workspace.root, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.mark.act
def test_the_review_arrives_under_act(act, server, hub):
    hub.base = hub.repo.commit(operators.PROJECT)
    hub.push({"slopes.py": operators.WRONG})
    event = {"number": 7, "pull_request": hub.pull()}

    act("pull_request", {**event, "action": "labeled", "label": {"name": "Operator"}})
    assert server.requests == []

    log = act("pull_request", {**event, "action": "labeled", "label": {"name": "gradvet"}})
    (review,) = hub.reviews
    assert [(c["path"], c["line"]) for c in review["comments"]] == [("slopes.py", operators.SLOPE_LINE)]
    assert f"errors=1 python={shutil.which('python3')}\n" in log
