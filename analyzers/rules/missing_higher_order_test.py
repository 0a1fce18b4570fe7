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
    look_for_tests,
    why_second_order,
    writes_second_order,
)
from analyzers.rules.registry import listeners

ONCE = cube_tested_by("torch.autograd.gradcheck(Cube.apply, (x,))")
TWICE = cube_tested_by("torch.autograd.gradgradcheck(Cube.apply, (x,))")


def documented(sentence: str) -> dict[str, str]:
    return {**ONCE, "ops.py": CUBE.replace("Function):", f'Function):\n    """{sentence}"""\n')}


def sibling(files: dict[str, str]) -> dict[str, str]:
    return {
        path.replace("ops", "older"): text.replace("Cube", "Older").replace("from ops", "from older")
        for path, text in files.items()
    }


class MissingHigherOrderTest(MissingTestRule):
    """No test differentiates this operator twice, although that matters here.

    It is a warning when the change writes a rule for the second derivative. It is a note for a new operator
    if its docstring promises second derivatives, if code that calls it takes them, or if tests take them of
    at least half of the nearest operators in its file or folder. In PyTorch it is a note for a
    formula that is new, or newly differentiable, whose OpInfo switches the test off. Otherwise it is silent.

    It is not asked of a surrogate, or of an operator marked `once_differentiable`. An operator with no test
    at all gets only `missing-gradient-test`. The finding carries a test that is ready to paste.
    """

    name = "missing-higher-order-test"
    severity = "note"
    failing = (
        Example(documented("Supports double backward."), says="documentation", at="class Cube"),
        Example(sibling(TWICE) | ONCE, sibling(TWICE), says="beside it"),
    )
    passing = (
        Example(ONCE),
        Example(sibling(ONCE) | ONCE, sibling(ONCE)),
        Example(sibling(TWICE) | TWICE, sibling(TWICE)),
        Example(documented("It does not support double backward.")),
    )

    def verdict(self, event: VerdictEvent) -> Iterator[Finding]:
        if event.change and event.verification.verdict == "verified" and (gap := event.operator.test_gap(2)):
            reason, place = gap
            if is_new(event) or (event.before and not event.before.operator.test_gap(2)):
                message = f"No test differentiates `{event.operator.name}` twice\n{reason}"
                yield self.missing(event, message, 2, place.line, place.path)
        if look_for_tests(event) not in (0, 1) or not (why := why_second_order(event)):
            return
        others = [rule.name for rule in listeners("verdict", event.options)]
        if "missing-gradient-test" in others and lacks_any_test(event):
            return
        operator, writes = event.operator, writes_second_order(event)
        place = operator.rule_span(operator.modes[0], None, 2) if writes and event.before else operator.span
        finding = self.missing(
            event, f"No test differentiates `{operator.name}` twice\n{why}", 2, place.line, place.path
        )
        finding.severity = "warning" if writes else "note"
        yield finding
