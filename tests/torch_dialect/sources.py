"""Builds small PyTorch operators as text."""

from textwrap import dedent, indent

from analyzers.results import GRADIENT_RULES
from tests.support import check_source

HEADER = "import math\nimport torch\nimport torch.nn.functional as F\n\n\n"


def block(body):
    return indent(dedent(body).strip("\n").replace("; ", "\n"), " " * 8)


def function(parameters, forward, backward, name="Op", above="", upstream="g"):
    """Statements in a body may be separated by `; `."""
    return (
        f"{HEADER}{dedent(above)}\nclass {name}(torch.autograd.Function):\n"
        f"    @staticmethod\n    def forward(ctx, {parameters}):\n{block(forward)}\n\n"
        f"    @staticmethod\n    def backward(ctx, {upstream}):\n{block(backward)}\n"
    )


def unary(value, gradient, **options):
    """An operator on `x` whose output is `y`."""
    forward = f"y = {value}; ctx.save_for_backward(x, y); return y"
    return function("x", forward, f"x, y = ctx.saved_tensors; return {gradient}", **options)


def result_of(sources):
    """The one operator's result, with no time spent on findings and their fixes."""
    (operator,) = check_source(sources, select=["pr-checklist"]).operators
    return operator


def judged(sources, **options):
    """The one operator's result, and the errors and warnings of the gradient rules."""
    report = check_source(sources, select=list(GRADIENT_RULES), **options)
    (operator,) = report.operators
    return operator, [finding for finding in report.findings if finding.severity != "note"]
