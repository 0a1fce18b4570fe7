from __future__ import annotations

from collections.abc import Iterator

from analyzers.results import Finding
from analyzers.rules.base import Example, VerdictEvent
from analyzers.rules.missing_tests import (
    CUBE,
    MissingTestRule,
    cube_tested_by,
    is_new,
    lacks_any_test,
    why_second_order,
)


class MissingGradientTest(MissingTestRule):
    """No test differentiates this operator.

    It is said of an operator that the change adds, or whose wrong gradient it mends. Tests are found
    anywhere in the repository, through wrappers, modules, tables of operators, fixtures, base classes and
    helpers; those of a C++ operator are looked for in Python. They are interpreted, so one that only runs
    the forward does not count. If one cannot be interpreted, the rule is silent. Operators in tests, examples
    and docs need no test. A new entry of PyTorch's `derivatives.yaml` needs an OpInfo.

    The finding carries a pytest test that is ready to paste: seeded, in float64, on the inputs that gradvet
    found, and to second order where `missing-higher-order-test` would ask for that. For a surrogate a
    test can only state the gradient's present values, so it is asked for only where the operators beside it
    have tests.
    """

    name = "missing-gradient-test"
    severity = "warning"
    failing = (
        Example(cube_tested_by("Cube.apply(x).shape == x.shape"), says="`Cube`", at="class Cube"),
        Example(CUBE, CUBE.replace("3 * x", "2 * x"), says="mends"),
    )
    passing = (
        Example(cube_tested_by("torch.autograd.gradcheck(Cube.apply, (x,))")),
        Example(CUBE.replace("x**3", "x * x * x"), CUBE),
        Example({"examples/ops.py": CUBE}),
        Example(CUBE.replace("x**3", "x.round()").replace("grad * 3 * x**2", "grad")),
        Example(CUBE.replace("(x,) = ctx.saved_tensors", "raise NotImplementedError")),
    )

    def verdict(self, event: VerdictEvent) -> Iterator[Finding]:
        if is_new(event) and (gap := event.operator.test_gap(1)):
            message = f"No test differentiates `{event.operator.name}`\n{gap[0]}"
            yield self.missing(event, message, 1, gap[1].line, gap[1].path)
        if not lacks_any_test(event):
            return
        operator, span = event.operator, event.operator.span
        why = "This change mends its gradient, and nothing would show if the fault came back."
        if not event.result.mended:
            why = "A wrong gradient raises no error, so only a test of the gradient itself would show one."
        # An operator that a helper mends has no added line.
        line = min((one for one in event.added() if span.line <= one <= span.end_line), default=span.line)
        order = 2 if why_second_order(event) else 1
        yield self.missing(event, f"No test differentiates `{operator.name}`\n{why}", order, line, span.path)
