"""Reviewed functions as curves on the core, and whether their written gradients are meant to be true."""

from __future__ import annotations

from collections.abc import Iterable

from analyzers.dialects.discovery import operators_in
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.project import Project
from analyzers.rules.reading.curves import Curve
from analyzers.syntax.tree import Span
from analyzers.verify.compare import Status
from analyzers.verify.faults import Verification
from analyzers.verify.problems import FirstOrder
from analyzers.verify.verifier import verify
from autograd_core import Tensor


def is_meant_exactly(verification: Verification) -> bool:
    return verification.verdict in ("verified", "wrong") and not any(one.doubt for one in verification.faults)


def curve_of(verification: Verification) -> Curve | None:
    """The forward of an operator that takes one array, nothing else, and works element by element."""
    operator = verification.operator
    if not (is_meant_exactly(verification) and operator.elementwise and len(operator.parameters) == 1):
        return None
    problems = (one.problem for one in verification.outcomes if one.status >= Status.WRONG)
    problem = next((one for one in problems if isinstance(one, FirstOrder) and len(one.point) == 1), None)
    if problem is None or problem.point[0].dtype.kind != "f":
        return None

    def forward(x: Tensor) -> Tensor:
        outputs = problem.truth([x])
        if len(outputs) != 1 or outputs[0].shape != x.shape:
            raise Unsupported("it is not a function of one number")
        return outputs[0]

    return forward


def verifications_at(project: Project, functions: Iterable[Span]) -> list[Verification]:
    """Of the operators that these functions belong to."""
    spans = set(functions)
    return [
        verify(operator, 0, False)
        for path in sorted({span.path for span in spans})
        for operator in operators_in(project, path, lambda line, end_line: True)
        if any(own.holds(span) for own in [operator.span, *operator.related] for span in spans)
    ]
