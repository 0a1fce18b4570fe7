"""The commands, names and report formats that users' scripts and workflows spell out."""

import tomllib

import pytest
import yaml

from analyzers.catalog import all_dialects
from bot.cli import build_parser
from bot.comment_commands import VERBS
from tests.released.reading import ROOT, fields, lost, spellings

JSON_OUTPUTS = {
    "sarif": "check --format sarif",
    "rdjson": "check --format rdjson",
    "explain": "explain ops.py::WrongSign --train --format json",
    "rules": "rules --format json",
}


def test_commands_and_flags():
    assert lost("commands.txt", spellings(build_parser())) == []


def names(gradvet):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    kinds = {
        "rule": [rule["name"] for rule in gradvet("rules", "--format", "json").json],
        "dialect": [entry.name for entry in all_dialects()],
        "comment command": VERBS,
        "action input": [f"{name} = {one.get('default')!r}" for name, one in action["inputs"].items()],
        "action output": action["outputs"],
        "pre-commit hook": [hook["id"] for hook in hooks],
        "script": project["scripts"],
        "extra": project["optional-dependencies"],
    }
    return [f"{kind}: {name}" for kind, listed in kinds.items() for name in listed]


def test_names(gradvet):
    assert lost("names.txt", names(gradvet)) == []


@pytest.mark.parametrize("name", JSON_OUTPUTS)
def test_json_fields(unpack, gradvet, name):
    unpack("baseline/ops.py")
    assert lost(f"{name}-fields.txt", fields(gradvet(*JSON_OUTPUTS[name].split()).json)) == []


def test_annotations(unpack, gradvet):
    unpack("baseline/ops.py")
    lines = gradvet("check", "--format", "github").out.splitlines()
    start = "::error file=ops.py,line=15,endLine=15,title=gradvet wrong-gradient::"
    assert any(line.startswith(start) for line in lines)
