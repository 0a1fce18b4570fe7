"""A question accuses no line: it stands in the summary alone, and fails no run by default."""

import json
from pathlib import Path

import pytest

from analyzers.rules.unconfirmed_gradient import CROSS_ENTROPY
from tests.support import check_source

ASKED = {"ops.py": CROSS_ENTROPY}


def test_a_question_is_in_the_summary_and_on_no_line(workflow, hub):
    workflow.configure("select = ['unconfirmed-gradient']")
    assert workflow.push(ASKED).status == 0
    assert (hub.reviews, hub.said("pulls")) == ([], [])
    assert "unconfirmed-gradient" in workflow.summary
    assert "sums to 1" in workflow.summary
    (run,) = json.loads(Path(workflow.outputs["sarif"]).read_text())["runs"]
    assert "unconfirmed-gradient" not in [result["ruleId"] for result in run["results"]]
    assert "sums to 1" in json.dumps(run["invocations"])


def test_no_format_for_inline_comments_carries_one(repo, gradvet):
    repo.write({**ASKED, "gradvet.toml": "select = ['unconfirmed-gradient']"})
    annotations = gradvet("check", "--format", "github")
    assert (annotations.status, "::" in annotations.out) == (0, False)
    assert "[unconfirmed-gradient]" in annotations.out
    assert gradvet("check", "--format", "rdjson").json["diagnostics"] == []


def test_a_released_baseline_excuses_a_fault_that_is_now_a_question(repo, gradvet):
    record = {"rule": "wrong-gradient", "path": "ops.py", "operator": "CrossEntropy", "key": "vjp:1:x:"}
    repo.write({**ASKED, "known.json": json.dumps({"baseline": 1, "findings": [record], "unchecked": []})})
    strict = ("check", "--fail-on", "note", "--fail-on-unchecked")
    assert (gradvet(*strict).status, gradvet(*strict, "--baseline", "known.json").status) == (1, 0)


@pytest.mark.parametrize(
    ("line", "directive", "is_asked"),
    [
        ("class CrossEntropy(torch.autograd.Function):", "ignore[unconfirmed-gradient]", False),
        ("ctx.save_for_backward(x, p)", "ignore", False),
        ("- p), None", "ignore[wrong-gradient]", False),
        ("- p), None", "ignore[wrong-higher-order]", True),
    ],
)
def test_a_directive_covers_a_question_as_it_would_the_fault(line, directive, is_asked):
    source = CROSS_ENTROPY.replace(line, f"{line}  # gradvet: {directive}")
    assert source != CROSS_ENTROPY
    assert bool(check_source(source, select=["unconfirmed-gradient"]).findings) == is_asked
