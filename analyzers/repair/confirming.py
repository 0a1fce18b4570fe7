"""The check that every fix must pass: the edited text is read afresh and verified on new probes."""

from __future__ import annotations

from collections.abc import Sequence

from analyzers.dialects.operator import Operator
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import run
from analyzers.pipeline.session import operators_in
from analyzers.repair.shrinking import examine_like
from analyzers.repair.source import Splice, spliced
from analyzers.rules.base import VerdictEvent
from analyzers.source.snapshot import Overlay
from analyzers.syntax.tree import Span
from analyzers.verify.compare import Status
from analyzers.verify.faults import Fault, Verification
from analyzers.verify.verifier import quietly, verify

#: Words of the assumptions that excuse a rule from some inputs.
EXCUSES = ("it is not used", "not compared", "no index")


def is_confirmed(event: VerdictEvent, fault: Fault, splices: Sequence[Splice]) -> bool:
    before, options = event.verification, event.options
    state = dict(vars(run))
    try:
        operator = edited_operator(before.operator, splices)
        after = operator and verify(operator, options.seed + 1, options.deep, event.before)
        return after is not None and mends(before, after, fault)
    except OutOfTime:
        raise
    except Stop:
        return False
    finally:
        vars(run).update(state)  # `verify` resets it.


def edited_operator(operator: Operator, splices: Sequence[Splice]) -> Operator | None:
    project, span = operator.project, operator.span
    paths = {splice.path for splice in splices}
    texts = {
        path: spliced(project.text(path), [one for one in splices if one.path == path]) for path in paths
    }
    drift = sum(
        abs(one.text.count("\n") - project.text(one.path).count("\n", one.start, one.end)) for one in splices
    )
    edited = Project(Overlay(texts, project.snapshot))
    for place in dict.fromkeys(one.path for one in [span, *operator.related]):
        own = [one for one in [span, *operator.related] if one.path == place]

        def wanted(line: int, end_line: int, own: Sequence[Span] = own) -> bool:
            return any(line <= one.end_line + drift and one.line - drift <= end_line for one in own)

        alike = [one for one in operators_in(edited, place, wanted) if is_same(one, operator)]
        if alike:
            return min(alike, key=lambda one: abs(one.span.line - span.line))
    return None


def is_same(one: Operator, other: Operator) -> bool:
    return (one.name, one.dialect, one.span.path) == (other.name, other.dialect, other.span.path)


def mends(before: Verification, after: Verification, fault: Fault) -> bool:
    """A fix must not pass by hiding the rule, dropping a gradient, or being excused from some inputs."""
    old = {(one.rule, one.key) for one in before.faults if one is not fault}
    # A note on a higher order was not made by the fix: a wrong first order only kept it from being seen.
    left = [one for one in after.faults if one.severity != "note" or one.key == fault.key]
    if after.verdict not in ("verified", "wrong") or any((one.rule, one.key) not in old for one in left):
        return False
    if any(
        not names <= after.differentiated.get(mode, set()) for mode, names in before.differentiated.items()
    ):
        return False
    excused = [
        one for one in after.assumes if one not in before.assumes and any(word in one for word in EXCUSES)
    ]
    if excused and (fault.condition or not fault.breach):
        return False
    # The counterexample may be one that the verifier would not come upon again.
    shown = fault.outcome
    if shown is not None and not left:
        with quietly():
            if examine_like(after, shown, shown.problem.probe).status in (Status.RULE_FAILS, Status.WRONG):
                return False
    return fault.order in after.orders or any(one.order <= fault.order for one in left)
