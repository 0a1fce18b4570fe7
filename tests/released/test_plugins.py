"""Packages written against the released docs work when they are installed beside gradvet."""

import json
import os
import subprocess
import sys
import tomllib

import pytest

from tests.released.reading import ROOT, STORED, verdicts


@pytest.fixture
def run_with(tmp_path):
    """Runs gradvet in a process of its own, which sees the entry points of a stored package."""

    def run(package, *arguments):
        project = tomllib.loads((STORED / package / "pyproject.toml").read_text())["project"]
        record = tmp_path / "site" / "plugin-1.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1\n")
        ((group, points),) = project["entry-points"].items()
        lines = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
        (record / "entry_points.txt").write_text("\n".join(lines))
        path = os.pathsep.join(map(str, [ROOT, record.parent, STORED / package]))
        result = subprocess.run(
            [sys.executable, "-P", "-m", "bot", *arguments, "--format", "json"],
            env=os.environ | {"PYTHONPATH": path, "GRADVET_DEBUG": "1"},
            capture_output=True,
            text=True,
        )
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    return run


def test_rules(repo, run_with):
    repo.commit({"ops.py": (STORED / "plugin/base.py").read_text()})
    repo.branch({"ops.py": (STORED / "plugin/head.py").read_text()})
    findings = run_with("plugin", "review")["findings"]
    said = [
        f"{one['rule']} {one['path']}:{one['line']} {one['message']}"
        for one in findings
        if one["rule"] in ("every-hook", "print-in-backward")
    ]
    assert sorted(said) == (STORED / "plugin/expected.txt").read_text().splitlines()


def test_a_dialect(unpack, run_with):
    unpack("dialect/ops.py")
    report = run_with("dialect", "check")
    assert verdicts(report) == {
        "Right": "verified",
        "WrongSign": "wrong",
        "Log": "verified",
        "Native": "unchecked",
        "declared": "verified",
        "no_return": "wrong",
        "undeclared": "unchecked",
    }
    assert {one["dialect"] for one in report["operators"]} == {"toygrad"}
    faults = {(one["operator"], one["rule"]) for one in report["findings"]}
    assert faults >= {("WrongSign", "wrong-gradient"), ("no_return", "backward-contract")}
