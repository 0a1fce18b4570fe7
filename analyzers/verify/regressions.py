"""Holds a changed rule to the inputs on which it was right before the change."""

from __future__ import annotations

from contextlib import suppress

from analyzers.dialects.hints import comments_on
from analyzers.dialects.operator import Breach, Operator
from analyzers.interpreter.outcomes import Raised, Stop
from analyzers.verify.compare import Outcome, Status, examine
from analyzers.verify.faults import Fault, Verification
from analyzers.verify.intent import close, stated_intent
from analyzers.verify.problems import FirstOrder
from analyzers.verify.shapes import SPECIAL_SHAPES
from analyzers.verify.verifier import quietly

MOST_CASES = 24


def add_regression(head: Verification, base: Verification) -> None:
    """Where the head alone leaves the inputs in doubt, a base with the same forward is the evidence."""
    names = [[parameter.name for parameter in one.operator.parameters] for one in (head, base)]
    if base.verdict != "verified" or head.verdict == "wrong" or names[0] != names[1]:
        return
    if head.verdict == "surrogate" and is_declared(head.operator):
        return
    handled = {
        (one.problem.mode, one.problem.probe.case.key): one
        for one in reversed(base.outcomes)
        if one.status is Status.AGREES and one.problem.order == 1 and one.problem.probe.kind == "generic"
    }
    agreed = {
        (one.problem.mode, one.problem.probe.case.key) for one in head.outcomes if one.status is Status.AGREES
    }
    doubtful = [
        one for key, one in reversed(handled.items()) if key not in agreed and key[0] in head.operator.modes
    ]
    with suppress(Stop), quietly():
        for earlier in doubtful[:MOST_CASES]:
            if fault := regression(head, base, earlier):
                head.add(fault)
                head.differentiated[fault.mode] = base.differentiated[fault.mode]
                head.verdict, head.reason, head.orders = "wrong", None, []
                return


def is_declared(operator: Operator) -> bool:
    comments = comments_on(operator.project, [operator.span, *operator.related], "surrogate")
    return bool(comments or stated_intent(operator))


def regression(head: Verification, base: Verification, earlier: Outcome) -> Fault | None:
    operator, probe, mode = head.operator, earlier.problem.probe, earlier.problem.mode
    is_usual = base.base is not None and probe.case.key == base.base.key
    if probe.case.main in SPECIAL_SHAPES and not is_usual:
        return None  # Such a shape may have fitted by accident.
    # To stop giving one input a gradient may be a choice. To give none any is not.
    known = head.differentiated.get(mode) or base.differentiated[mode]
    outcome = examine(FirstOrder(operator, probe, mode), set(known))
    stop, outputs = outcome.stop, (outcome.outputs, earlier.outputs)
    if len(outputs[0]) != len(outputs[1]) or not all(map(close, *outputs)):
        return None
    fault = Fault("wrong-gradient", "error" if is_usual else "warning", operator.span, 1, mode, outcome)
    fault.condition = f"called with {probe.case.describe()}, which was right before this change"
    if outcome.status is Status.WRONG:
        fault.span = operator.rule_span(mode, outcome.parameter, 1)
        if head.verdict == "surrogate":
            fault.severity, fault.doubt = "warning", head.reason or ""
        return fault
    if isinstance(stop, Breach) or (isinstance(stop, Raised) and not stop.deliberate):
        fault.rule, fault.span = "backward-contract", stop.span or operator.rule_span(mode, None, 1)
        fault.breach = stop.message if isinstance(stop, Breach) else f"raises {stop.message}"
        return fault
    return None
