"""action.yml and the workflows that we ship. `.ci/act` prepares and runs the tests marked `act`."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
import yaml
from packaging.requirements import Requirement

from bot import __version__
from bot.cli import build_parser
from bot.workflows import PLACEHOLDER
from tests.bot import operators
from tests.bot.act import ACTION, ROOT, Act

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXAMPLES = sorted((ROOT / "examples" / "workflows").glob("*.yml"))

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


def test_a_change_with_no_gradient_code_needs_no_library(workflow, hub):
    workflow.push({"notes.py": "WIDTH = 2\n"})
    (workflow.folder / "outputs").unlink()
    command = [sys.executable, "-I", "-S", ROOT / "gradvet/__main__.py", "action", "--before-install"]
    assert subprocess.run(command, env={**os.environ, **workflow.environment}).returncode == 0
    assert (workflow.outputs["reviewed"], workflow.outputs["operators"]) == ("true", "0")


def test_the_step_before_the_installation_writes_nothing_and_keeps_its_fetch(workflow, hub, wrong_slope):
    def fetches():
        return [one for one in workflow.server.requests if "git-upload-pack" in str(one)]

    scratch = f"--scratch={workflow.folder / 'kept'}"
    assert workflow.pull_request("synchronize", "--before-install", scratch).status == 3
    assert (workflow.server.writes, bool(fetches())) == ([], True)
    assert workflow.pull_request("synchronize", scratch).status == 1
    assert (len(hub.reviews), fetches()) == (1, [])


@pytest.mark.parametrize(("body", "status"), [("/gradvet help", 3), ("@writer thanks", 0)])
def test_a_command_waits_for_the_installation(workflow, hub, body, status):
    event = {"action": "created", "issue": {"number": 7, "pull_request": {}}}
    result = workflow.send(
        "issue_comment", {**event, "comment": hub.comment(body, "writer")}, "--before-install"
    )
    assert (result.status, workflow.server.writes) == (status, [])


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
    return Act(server, tmp_path)


@pytest.fixture
def wrong_slope(hub):
    hub.base = hub.repo.commit(operators.PROJECT)
    hub.push({"slopes.py": operators.WRONG})


@pytest.mark.act
def test_the_review_arrives_with_the_released_workflow(act, hub, wrong_slope):
    event = {"number": 7, "pull_request": hub.pull(), "action": "labeled", "label": {"name": "gradvet"}}
    log = act((ROOT / "tests/released/stored/workflows/gradvet.yml").read_text(), "pull_request", event)
    (review,) = hub.reviews
    assert [(c["path"], c["line"]) for c in review["comments"]] == [("slopes.py", operators.SLOPE_LINE)]
    assert f"errors=1 python={shutil.which('python3')}\n" in log
    assert '"rule": "wrong-gradient"' in log


@pytest.mark.act
def test_libraries_are_installed_only_for_gradient_code_and_only_once(act, hub):
    def errors(files):
        hub.push(files)
        event = {"number": 7, "pull_request": hub.pull(), "action": "synchronize"}
        log = act((ROOT / "examples/workflows/gradvet.yml").read_text(), "pull_request", event)
        return re.search(r"\| errors=(\d*)", log)[1]

    hub.base = hub.repo.commit(operators.PROJECT)
    wheels, act.variables["PIP_FIND_LINKS"] = act.variables["PIP_FIND_LINKS"], "nowhere"
    assert (errors({"notes.py": "WIDTH = 2\n"}), list(act.store.iterdir())) == ("0", [])
    act.variables["PIP_FIND_LINKS"] = wheels
    assert errors({"slopes.py": operators.WRONG}) == "1"
    act.variables["PIP_FIND_LINKS"] = "nowhere"
    assert errors({"notes.py": "WIDTH = 3\n"}) == "1"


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
