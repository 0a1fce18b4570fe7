from __future__ import annotations

from collections.abc import Iterator

from analyzers.results import Finding
from analyzers.rules.base import Example, VerdictEvent
from analyzers.rules.missing_tests import CUBE, MissingTestRule, cube_tested_by, is_new, look_for_tests
from analyzers.source.kinds import is_test_file

ONCE = "@torch.autograd.function.once_differentiable\n    def backward"
JAX = """
import jax

@jax.custom_jvp
def cube(x):
    return x**3

cube.defjvps(lambda t, y, x: t * 3 * x**2)
"""
TABLE = """
from jax.numpy import square
from jax.test_util import check_grads
from ops import cube

OPS = [square]

def test_all():
    for op in OPS:
        check_grads(op, (1.5,), order=1)
"""
JOINED = {"ops.py": JAX, "test_ops.py": TABLE.replace("[square]", "[square, cube]")}
ESTABLISHED = {f"{name}.py": CUBE.replace("Cube", name.title()) for name in ("first", "second", "third")}
#: How many operators at the base show what a project's habit is.
HABIT = 3
TWICE = ("gradgradcheck", "create_graph", "check_double_backward", "check_grads", "hessian", "second_order")


class MissingHigherOrderTest(MissingTestRule):
    """No test differentiates this operator twice.

    It is a warning when the change writes a rule for the second derivative. It is a note for a new operator
    that its framework lets anyone differentiate twice, since that can be wrong while the first derivative
    is right. Outside PyTorch, the note needs a change that writes its own first-order test: an operator with
    no test gets only `missing-gradient-test`, and one that joins an existing table of tests gets nothing.

    The note is left out in a project that already has three or more operators and differentiates none of
    them twice: it has made its choice.

    It is not asked of a surrogate, or of an operator marked `once_differentiable`. The finding carries a
    test that is ready to paste.
    """

    name = "missing-higher-order-test"
    severity = "note"
    failing = (
        Example(cube_tested_by("torch.autograd.gradcheck(Cube.apply, (x,))"), says="twice", at="class Cube"),
        Example(CUBE, says="once_differentiable"),
        Example(JOINED, says="`cube`"),
    )
    passing = (
        Example(cube_tested_by("torch.autograd.gradgradcheck(Cube.apply, (x,))")),
        Example(CUBE.replace("def backward", ONCE)),
        Example(JOINED, {"test_ops.py": TABLE}),
        Example(JAX),
        Example({**ESTABLISHED, "ops.py": CUBE}, ESTABLISHED),
        Example(CUBE.replace("x**3", "x.round()").replace("grad * 3 * x**2", "grad")),
    )

    def verdict(self, event: VerdictEvent) -> Iterator[Finding]:
        operator, before, tested = event.operator, event.before, look_for_tests(event)
        if (
            tested not in (0, 1)
            or operator.higher_order == "none"
            or event.verification.verdict == "surrogate"
        ):
            return
        if any(fault.doubt for fault in event.verification.faults):
            return
        was_written = before is not None and before.operator.higher_order == "written"
        writes = (
            operator.higher_order == "written" and not was_written and (before is not None or is_new(event))
        )
        is_torch = operator.dialect == "torch"
        if not writes and not (
            is_new(event) and (is_torch or (event.verification.orders and adds_gradient_test(event)))
        ):
            return
        if not writes and stops_at_first_order(event):
            return
        place = operator.span
        why = "Its rule is differentiated in turn, which can go wrong even if the gradient is right."
        if writes:
            why = "This change writes a rule for its second derivative, and no test reaches that rule."
            place = operator.rule_span(operator.modes[0], None, 2) if before else place
        elif is_torch:
            why = "If second derivatives are not meant to work, mark the backward `once_differentiable`."
        finding = self.missing(
            event, f"No test differentiates `{operator.name}` twice\n{why}", 2, place.line, place.path
        )
        finding.severity = "warning" if writes else "note"
        yield finding


def adds_gradient_test(event: VerdictEvent) -> bool:
    from analyzers.coverage import coverage_of

    return any(
        not event.added(test.path).isdisjoint(range(test.line, test.end_line + 1))
        for test in coverage_of(event).tests
    )


def stops_at_first_order(event: VerdictEvent) -> bool:
    """Whether the project has a habit of operators that no test differentiates twice."""
    base, key = event.base, "stops at first order"
    if base is not None and key not in base.cache:
        rules = ("def backward(", ".defjvp", ".defvjp")
        files = base.snapshot.search([*rules, *TWICE], [".py"])
        count = sum(base.text(path).count(rule) for path in files for rule in rules)
        tests = (base.text(path) for path in files if is_test_file(path))
        base.cache[key] = count >= HABIT and not any(word in text for text in tests for word in TWICE)
    return base is not None and bool(base.cache[key])
