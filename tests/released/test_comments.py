"""gradvet knows the comments that the release left on an open pull request."""

import json
from pathlib import Path

import pytest

from tests.bot.hub import BOT
from tests.released.reading import SNAPSHOT, STORED

#: The name under which the release stored each finding on `baseline/ops.py`, in comments and in SARIF.
NAMES = dict(line.split() for line in (SNAPSHOT / "fingerprints.txt").read_text().splitlines())
WRONG_SIGN = NAMES["wrong-gradient"]


@pytest.fixture
def review(workflow):
    return lambda: workflow.push({"ops.py": (STORED / "baseline/ops.py").read_text()})


def marked(hub, place, marker):
    return [one["id"] for one in hub.comments[place] if one["body"].startswith(f"<!-- gradvet:v1 {marker}")]


def test_old_comments_are_kept_up_and_not_repeated(review, workflow, hub):
    place = {"path": "ops.py", "line": 15, "side": "RIGHT"}
    summary = hub.comment("<!-- gradvet:v1 summary=1 -->\nOld words", BOT)
    inline = hub.comment(f"<!-- gradvet:v1 finding={WRONG_SIGN} -->\nOld words", BOT, "pulls", **place)
    retired = hub.comment("<!-- gradvet:v1 retired=0123456789ab -->\nOver", BOT, "pulls", **place)
    assert review().status == 1
    assert marked(hub, "issues", "summary=1") == [summary["id"]]
    assert "Old words" not in workflow.summary
    assert marked(hub, "pulls", f"finding={WRONG_SIGN}") == [inline["id"]]
    assert marked(hub, "pulls", "retired=0123456789ab") == [retired["id"]]

    outputs = workflow.outputs
    promised = [line for line in (SNAPSHOT / "names.txt").read_text().splitlines() if "action output" in line]
    assert outputs.keys() >= {line.split()[-1] for line in promised}
    (run,) = json.loads(Path(outputs["sarif"]).read_text())["runs"]
    named = {(result["ruleId"], result["partialFingerprints"]["gradvet/v1"]) for result in run["results"]}
    assert named >= NAMES.items()


def test_old_dismissals_hold(review, workflow, hub):
    hub.comment(f"<!-- gradvet:v1 reply=7 dismissed={','.join(NAMES.values())} -->\nDismissed.", BOT)
    assert review().status == 0
    assert [name for name in NAMES.values() if marked(hub, "pulls", f"finding={name}")] == []
