"""The findings of one cause are one comment, with edits that apply together."""

import json

import pytest

from analyzers.results import fix_of
from bot.causes import one_for_each_cause
from bot.reports import render
from tests.bot.driving import PADDING, fault
from tests.cpp.mxnet_tree import TREE
from tests.cpp.support import swapped
from tests.repair.support import applied, torch_operator, unary
from tests.support import check_source, review_sources, snapshot_of

CONVENTION = """
def product_backward(x, w, upstream):
    x_grad, w_grad = upstream * w, upstream * x
    return x_grad, w_grad
"""
COSINE = unary(
    "torch.cos(x)", "# f'(x) = sin(x)\ngrad_x = grad * torch.sin(x)\nreturn grad_x", helpers=CONVENTION
)
EXPECTING = """\
import torch
from ops import Op

def test_cosine():
    x = torch.linspace(-2, 2, 8, requires_grad=True)
    Op.apply(x).sum().backward()
    expected = torch.sin(x)
    assert torch.allclose(x.grad, expected)
"""
BASE, HEAD = {"ops.py": "import torch\n" + CONVENTION}, {"ops.py": COSINE, "test_ops.py": EXPECTING}


@pytest.fixture(scope="module")
def report():
    return review_sources(BASE, HEAD)


def test_a_sign_with_its_test_comment_and_name_is_one_cause_that_its_edits_end(report):
    rules = ["derivative-comment", "naming-consistency", "wrong-gradient", "wrong-test-expectation"]
    assert sorted(one.rule for one in report.findings) == rules
    (group,) = {one["group"] for one in json.loads(render("json", report, snapshot_of(HEAD)))["findings"]}
    (cause,) = one_for_each_cause(report.findings, snapshot_of(HEAD))
    fixed = applied(HEAD, cause)
    assert group
    assert "# f'(x) = -sin(x)" in fixed["ops.py"]
    assert "expected = -torch.sin(x)" in fixed["test_ops.py"]
    assert review_sources(BASE, fixed).findings == []


def test_formats_for_inline_comments_say_it_once(report):
    (diagnostic,) = json.loads(render("rdjson", report, snapshot_of(HEAD)))["diagnostics"]
    assert all(one.message.partition("\n")[0] in diagnostic["message"] for one in report.findings)
    assert render("github", report, snapshot_of(HEAD)).count("::error ") == 1
    comment = render("markdown", report, snapshot_of(HEAD))
    assert comment.count("```diff") == 1


def test_a_rename_reaches_the_use_that_a_fix_brings_in():
    backward = "grad_x = grad * x.exp()\nreturn x.exp().cos() * grad  # times grad_x"
    head = {"ops.py": unary("x.exp().sin()", backward, helpers=CONVENTION)}
    select = ["wrong-gradient", "backward-contract", "naming-consistency"]
    (cause,) = one_for_each_cause(review_sources(BASE, head, select=select).findings, snapshot_of(head))
    fixed = applied(head, cause)
    assert "return x.exp().cos() * x_grad  # times x_grad" in fixed["ops.py"]
    assert review_sources(BASE, fixed, select=select).findings == []


def test_two_faults_in_a_graph_are_mended_together():
    head = swapped(TREE, "slope = op.mul(x, x)", "grad_x = op.div(nnvm::NodeEntry{n}, upstream)")
    head = swapped(
        swapped(head, "ograds[0], slope", "ograds[0], grad_x"), "op.mul(2.0, x)", "op.mul(-2.0, x)"
    )
    options = {
        "select": ["wrong-higher-order", "nonfinite-gradient", "naming-consistency"],
        "naming": "x_grad",
    }
    findings = review_sources(TREE, head, **options).findings
    assert [bool(fix_of(one)) for one in findings] == [True] * 3
    (cause,) = one_for_each_cause(findings, snapshot_of(head))
    assert review_sources(TREE, applied(head, cause), **options).findings == []


def test_other_causes_stay_apart():
    source = COSINE + torch_operator("x", "return x.exp()", "return grad * 2", name="Other")
    findings = check_source(source).findings
    assert len(one_for_each_cause(findings, snapshot_of(source))) == 2 < len(findings)


@pytest.fixture
def grouped(engine):
    def alter(report):
        for finding in report.findings:
            finding.group = "one"

    engine.alter = alter


BOTH = {"ops.py": PADDING + fault("a") + fault("b", "note"), "test_ops.py": fault("c")}


def test_one_comment_suggests_its_own_file_and_shows_the_rest(workflow, hub, grouped):
    for _ in range(2):
        workflow.push(BOTH)
        (comment,) = hub.comments["pulls"]
        assert "```suggestion\na = 1  # error\nb = 1  # note\n```" in comment["body"]
        assert "+ c = 1" in comment["body"]
        assert (comment["start_line"], comment["line"]) == (31, 32)
        assert "```" not in hub.said("issues")[0]


def test_a_finding_that_joins_later_gets_a_comment_of_its_own(workflow, hub, grouped):
    workflow.push({"ops.py": PADDING + fault("a")})
    workflow.push(BOTH)
    assert len(hub.comments["pulls"]) == 3


def test_dismissing_a_comment_dismisses_all_that_it_carries(workflow, hub, grouped):
    workflow.push(BOTH)
    name = hub.comments["pulls"][0]["body"].split("finding=")[1][:12]
    workflow.comment(f"/gradvet dismiss {name}")
    assert (workflow.pull_request().status, workflow.outputs["findings"]) == (0, "0")


def test_one_round_of_fixes_applies_a_whole_cause(repo, gradvet, grouped):
    repo.commit({"README.md": ""})
    repo.write(BOTH)
    repo.git("add", "-A")
    assert gradvet("review", "--staged", "--fix").err.count("fixed ") == 3
