"""What the rules about an operator's tests have in common."""

from __future__ import annotations

import re

from analyzers.results import Finding
from analyzers.rules.base import Rule, VerdictEvent
from analyzers.source.kinds import is_product

_TWICE = r"double[- ]?(?:backward|backprop)|(?:second|higher)[- ](?:order )?(?:grad|deriv)"
PROMISE = re.compile(
    rf"(?is)twice[- ]differentiable|differentia\w+ twice"
    rf"|(?=.*\b(?:support|allow|enabl|work))(?=.*(?:{_TWICE}))"
)
DENIAL = re.compile(r"(?i)\b(?:no|not|never|cannot|without|only|todo|unsupported)\b|n't")

CUBE = """
import torch

class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad * 3 * x**2
"""
CUBE_TEST = """
import torch
from ops import Cube

def test_cube():
    x = torch.tensor([0.5, -2.0], dtype=torch.float64, requires_grad=True)
    assert CHECK
"""


def cube_tested_by(check: str) -> dict[str, str]:
    """The files of an example."""
    return {"ops.py": CUBE, "test_ops.py": CUBE_TEST.replace("CHECK", check)}


def look_for_tests(event: VerdictEvent) -> int | None:
    """The order beyond which no test goes. None in `check`, for an operator that needs no gradient test,
    and where a test could not be run."""
    needs_tests = is_product(event.path) and event.operator.has_own_tests and not only_refuses(event)
    # Where a remark cannot follow, the tests of an operator that could not be run are not tried either.
    may_tell = event.verification.verdict != "unchecked" or is_new(event) or writes_second_order(event)
    if event.change is not None and needs_tests and may_tell:
        from analyzers.coverage import coverage_of

        coverage = coverage_of(event)
        event.result.tested_order = coverage.order if coverage.is_whole or coverage.order else None
        return coverage.order if coverage.is_whole else None
    return None


def only_refuses(event: VerdictEvent) -> bool:
    """Whether every rule of the operator does nothing but raise."""
    from analyzers.syntax import tree

    bodies = [rule.node.body[bool(tree.docstring(rule.node.body)) :] for rule in event.operator.rules]
    return bool(bodies) and all(body and isinstance(body[0], tree.Raise) for body in bodies)


def is_new(event: VerdictEvent) -> bool:
    return event.before is None and event.operator.span.line in event.added()


def lacks_any_test(event: VerdictEvent) -> bool:
    """A test of a surrogate can only pin its values, so it is asked for only where that is the habit."""
    if look_for_tests(event) != 0 or not (is_new(event) or event.result.mended):
        return False
    from analyzers.rules.reading.siblings import is_usual

    return not may_be_surrogate(event) or is_usual(event, 1)


def may_be_surrogate(event: VerdictEvent) -> bool:
    verification = event.verification
    return verification.verdict == "surrogate" or any(one.doubt for one in verification.disagreements)


def writes_second_order(event: VerdictEvent) -> bool:
    before = event.before
    is_fresh = before.operator.higher_order != "written" if before else is_new(event)
    return is_fresh and event.operator.higher_order == "written"


def why_second_order(event: VerdictEvent) -> str | None:
    """Why this change should test the second derivative, if anything says that it matters."""
    if event.operator.higher_order == "none" or may_be_surrogate(event):
        return None
    if writes_second_order(event):
        return "This change writes a rule for its second derivative, and no test reaches that rule."
    if not is_new(event):
        return None
    sentences = re.split(r"(?<=[.;!?])\s|\n\s*\n", event.operator.prose)
    if any(PROMISE.search(one) and not DENIAL.search(one) for one in sentences):
        return "Its documentation says that it can be."
    if any(one.order > 1 for one in event.verification.runs):
        return "Code that calls it does."
    from analyzers.rules.reading.siblings import is_usual

    return "Tests do that for the operators beside it." if is_usual(event, 2) else None


class MissingTestRule(Rule):
    def missing(self, event: VerdictEvent, message: str, order: int, line: int, path: str) -> Finding:
        from analyzers.testgen import test_for

        test = test_for(event.verification, order=order)
        evidence = {"test": test} if test else {}
        return self.finding(path, line, line, message, event.operator.name, key="untested", evidence=evidence)
