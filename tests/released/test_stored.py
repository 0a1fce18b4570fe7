"""Baselines, settings, hints, reports and checkpoints from the release open whole."""

import runpy
import sys
import tomllib

import pytest

from analyzers.results import Report
from bot.settings import Settings, parse_settings
from tests.released.reading import STORED, fields, identities, stored_json, verdicts

BASELINE = ("baseline/ops.py", "baseline/gradvet-baseline.json")


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ([], ["--baseline", "gradvet-baseline.json", "--fail-on", "note", "--fail-on-unchecked"]),
        (["settings/gradvet.toml"], []),
        (["settings/pyproject.toml"], []),
    ],
)
def test_a_baseline_still_covers_its_findings(unpack, gradvet, files, options):
    unpack(*BASELINE, *files)
    result = gradvet("check", "--format", "json", *options)
    assert identities(result.json["findings"], "existing") >= identities(stored_json(BASELINE[1])["findings"])
    assert result.status == 0


@pytest.mark.parametrize("name", ["gradvet.toml", "pyproject.toml"])
def test_each_setting_keeps_its_value(name):
    text = (STORED / "settings" / name).read_text()
    table, settings = tomllib.loads(text), parse_settings(text, name)
    for key, value in table.get("tool", {}).get("gradvet", table).items():
        assert getattr(settings, key.replace("-", "_")) in (value, [value]), key


def test_labels_and_commands_keep_their_default_names():
    settings = Settings()
    labels = (settings.trigger_label, settings.deep_label, settings.skip_label)
    assert labels == ("gradvet", "gradvet:deep", "gradvet:skip")
    assert (settings.command_prefix, settings.bot_login) == ("/gradvet", "github-actions[bot]")


def test_hints(unpack, gradvet):
    unpack("hints/hinted.py")
    result = gradvet("check", "hinted.py", "--format", "json")
    rows = [
        line.split() for line in (STORED / "hints/expected.txt").read_text().splitlines() if ".py:" in line
    ]
    assert verdicts(result.json) == {name: verdict for verdict, name, *_ in rows}
    assert not [one for one in result.json["findings"] if (one["operator"] or "").startswith("Ignored")]
    assert result.status == 0


def test_a_report_keeps_its_fields_and_what_they_mean(unpack, gradvet):
    unpack("baseline/ops.py")
    result, released = gradvet("check", "--format", "json"), stored_json("report/check-ops.json")
    assert (result.status, result.json["schema"]) == (1, 1)
    assert fields(released) - fields(result.json) == set()
    assert identities(result.json["findings"], "new") >= identities(released["findings"])

    def places(report):
        return {(one["name"], one["path"], one["line"], one["dialect"]) for one in report["operators"]}

    assert places(result.json) == places(released)


def test_a_stored_report_loads():
    released = stored_json("report/check-ops.json")
    loaded = Report.from_json(released).to_json()
    assert verdicts(loaded) == verdicts(released)
    for before, after in zip(released["findings"], loaded["findings"], strict=True):
        assert {name: after[name] for name in before} == before


def test_a_checkpoint_resumes_as_an_unbroken_run(unpack, monkeypatch):
    unpack("checkpoint/adam-3-epochs.npz", "checkpoint/train.py")
    # With no epoch left to run, the history can only come from the file.
    monkeypatch.setattr(sys, "argv", ["train.py", "adam-3-epochs.npz", "0"])
    assert len(runpy.run_path("train.py")["estimator"].history) == 3
    monkeypatch.setattr(sys, "argv", ["train.py", "adam-3-epochs.npz", "6"])
    estimator = runpy.run_path("train.py")["estimator"]
    assert len(estimator.history) == 6
    assert estimator.parameters["w"].data == pytest.approx([0.829815254, -0.2660069199], abs=1e-9)
    assert estimator.parameters["b"].item() == pytest.approx(0.3188027828, abs=1e-9)
