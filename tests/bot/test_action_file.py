"""action.yml and the workflows that we ship. `.ci/act` prepares and runs the tests marked `act`."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from bot import __version__
from bot.cli import build_parser
from bot.workflows import PLACEHOLDER
from tests.bot import operators
from tests.bot.server import TOKEN
from tests.source.repos import Repo, write_files

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXAMPLES = sorted((ROOT / "examples" / "workflows").glob("*.yml"))

SETUP_PYTHON = """\
name: stand-in
description: Gives a Python
inputs: {python-version: {description: unused}, update-environment: {description: unused}}
outputs: {python-path: {description: its path, value: <python>}}
runs: {using: composite, steps: [{run: "true", shell: bash}]}
"""
#: Like setup-python's builds outside a hosted runner's tool cache, it starts only if told where `lib` is.
MOVED_PYTHON = f"""\
#!/bin/sh
case ":$LD_LIBRARY_PATH:" in *":${{0%/bin/*}}/lib:"*) exec {sys.executable} "$@" ;; esac
echo "libpython3.11.so.1.0: cannot open shared object file" >&2
exit 127
"""
PLANT_SHADOWS = """\
      - run: |
          mkdir bot
          echo "raise SystemExit('shadowed')" | tee bot/__init__.py numpy.py pip.py venv.py
"""
READ_OUTPUTS = """\
        id: gradvet
        continue-on-error: true
      - run: |
          echo "errors=${{ steps.gradvet.outputs.errors }} python=$(command -v python3)"
          grep -q wrong-gradient "${{ steps.gradvet.outputs.report }}"
"""
#: The files of a wheel. It depends on gradvet, which no index offers.
PLUGIN = {
    "house_rules.py": """\
from analyzers.rules.base import Rule
class House(Rule):
    name, severity = "house", "warning"
    def operator(self, event):
        yield self.finding("slopes.py", 5, 5, f"House rule on {event.operator.name}", key="house")
""",
    "house_rules-1.dist-info/METADATA": (
        "Metadata-Version: 2.1\nName: house-rules\nVersion: 1\nRequires-Dist: gradvet\n"
    ),
    "house_rules-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "house_rules-1.dist-info/entry_points.txt": "[gradvet.rules]\nhouse = house_rules:House\n",
    "house_rules-1.dist-info/RECORD": "",
}


def test_every_dependency_is_pinned():
    lines = (ROOT / ".github" / "action-requirements.txt").read_text().splitlines()
    pins = [line.partition(";")[0].lower().split("==") for line in lines if not line.startswith("#")]
    for requirement in map(Requirement, PROJECT["dependencies"]):
        versions = [version for name, version in pins if name == requirement.name.lower()]
        assert versions
        assert all(version in requirement.specifier for version in versions)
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
    check, commands = (
        yaml.safe_load((repo.root / name).read_text())["jobs"]["gradvet"]
        for name in (path, ".github/workflows/gradvet-commands.yml")
    )
    assert [step["uses"] for step in check["steps"] + commands["steps"]] == ["us/gradvet@v1"] * 2
    assert "'@label-bot'" in commands["if"]
    assert "it''s: on" in check["concurrency"]["group"]


def test_the_required_check_is_never_skipped_and_shares_its_name_with_nothing():
    workflows = {path.name: yaml.safe_load(path.read_text()) for path in EXAMPLES}
    jobs = [job for workflow in workflows.values() for job in workflow["jobs"].values()]
    (status,) = {job["steps"][0]["with"]["status-name"] for job in jobs}
    assert len({status, *(job["name"] for job in jobs)}) == len(jobs) + 1
    check = workflows["gradvet.yml"]
    assert check["jobs"]["gradvet"]["name"] == "gradvet"
    assert "if" not in check["jobs"]["gradvet"]
    events = check[True]  # YAML reads `on` as true.
    assert events.keys() == {"pull_request", "merge_group"}
    assert "edited" in events["pull_request"]["types"]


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
    """Runs a workflow, and in it the real action.yml, in a workspace that tries to shadow it."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "act may run only through .ci/act"
    action = tmp_path / "action"
    for name in (".github", "analyzers", "autograd_core", "bot"):
        shutil.copytree(ROOT / name, action / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "action.yml", action)
    python = tmp_path / "cache" / "bin" / "python"
    write_files(tmp_path / "cache", {"bin/python": MOVED_PYTHON, "lib/libpython": ""})
    python.chmod(0o755)
    setup_python = Repo(tmp_path / "setup", {"action.yml": SETUP_PYTHON.replace("<python>", str(python))})
    workspace = Repo(tmp_path / "workspace", {})
    variables = {
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_SERVER_URL": server.url,
        "GITHUB_API_URL": f"{server.url}/api/v3",
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": os.environ["GRADVET_WHEELS"],
    }

    def run(text, name, event):
        text = text.replace("    steps:\n", "    steps:\n" + PLANT_SHADOWS) + READ_OUTPUTS
        workspace.write({".github/workflows/gradvet.yml": text})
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


@pytest.fixture
def wrong_slope(hub):
    hub.base = hub.repo.commit(operators.PROJECT)
    hub.push({"slopes.py": operators.WRONG})


@pytest.mark.act
@pytest.mark.parametrize("folder", ["examples", "tests/released/stored"])
def test_the_review_arrives_under_act(act, hub, wrong_slope, folder):
    event = {"number": 7, "pull_request": hub.pull(), "action": "labeled", "label": {"name": "gradvet"}}
    log = act((ROOT / folder / "workflows" / "gradvet.yml").read_text(), "pull_request", event)
    (review,) = hub.reviews
    assert [(c["path"], c["line"]) for c in review["comments"]] == [("slopes.py", operators.SLOPE_LINE)]
    assert f"errors=1 python={shutil.which('python3')}\n" in log


@pytest.mark.act
def test_a_command_under_act_with_the_runners_own_python(act, hub, wrong_slope):
    text = (ROOT / "examples" / "workflows" / "gradvet-commands.yml").read_text()
    comment = hub.comment("/gradvet review", "writer")
    event = {"action": "created", "issue": {"number": 7, "pull_request": {}}, "comment": comment}
    act(f"{text}          python: {sys.executable}\n", "issue_comment", event)
    assert (hub.statuses, hub.status_names) == ([(hub.head, "failure")], ["gradvet/review"])


@pytest.mark.act
def test_a_plugin_is_installed_under_act(act, hub, wrong_slope, tmp_path):
    wheel = tmp_path / "house_rules-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in PLUGIN.items():
            archive.writestr(name, text)
    text = (ROOT / "examples" / "workflows" / "gradvet.yml").read_text()
    event = {"number": 7, "pull_request": hub.pull(), "action": "synchronize"}
    assert "House rule on Decay" in act(f"{text}          plugins: {wheel}\n", "pull_request", event) + str(
        hub.reviews
    )
