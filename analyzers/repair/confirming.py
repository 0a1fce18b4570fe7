"""The check that every fix must pass: the edited text is read afresh and verified on new probes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from analyzers.dialects.discovery import operators_in
from analyzers.dialects.operator import Operator
from analyzers.dialects.sampling import Data
from analyzers.events import VerdictEvent
from analyzers.inputs.cases import MEMORY_FEATURES
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.interpreter.project import Project
from analyzers.repair.shrinking import examine_like
from analyzers.repair.source import Splice, spliced
from analyzers.repair.trying import matches
from analyzers.runtime.contract import Offence
from analyzers.source.snapshot import Overlay
from analyzers.syntax.tree import Span
from analyzers.verify.compare import ABSOLUTE, Status
from analyzers.verify.faults import Fault, Premise, Verification
from analyzers.verify.problems import FirstOrder
from analyzers.verify.starting import proven_cases
from analyzers.verify.verifier import verify
from autograd_core import Tensor, pause
from autograd_core.checking.differences import flatten


def confirmation(event: VerdictEvent, fault: Fault, splices: Sequence[Splice]) -> Verification | None:
    """The verification of the edited operator, if it shows the fault to be mended."""
    before, options = event.verification, event.options
    try:
        operator = edited_operator(before.operator, splices)
        if operator is None:
            return None
        after = verify(operator, options.seed + 1, options.deep, event.before)
        is_sound = mends(before, after, fault) and keeps_gradients(after, before, event.before)
        is_sound = is_sound and keeps_forward(after, fault)
        return after if is_sound and not strays_from_domain(after, event.before) else None
    except OutOfTime:
        raise
    except Stop:
        return None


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


def is_miscalculation(fault: Fault) -> bool:
    return fault.rule != "nonfinite-gradient" and fault.offence is not Offence.OVERWRITES


def place_of(verification: Verification, fault: Fault) -> Span:
    parameter = fault.outcome.parameter if fault.outcome and not fault.outcome.stop else None
    return verification.operator.rule_span(fault.mode, parameter, fault.order)


def with_gradient(verification: Verification) -> set[str | None]:
    """The parameters that get a gradient, and on which the forward depends."""
    return {
        outcome.problem.variables[place].parameter
        for outcome in verification.outcomes
        if outcome.problem.order == 1
        for place in outcome.compared
        if outcome.reference[place].any()
    }


def keeps_gradients(after: Verification, *earlier: Verification | None) -> bool:
    kept, names = with_gradient(after), {parameter.name for parameter in after.operator.parameters}
    return bool(kept) and all(with_gradient(one) & names <= kept for one in earlier if one)


def keeps_forward(after: Verification, fault: Fault) -> bool:
    """An edit in code that the forward runs too must leave its outputs as they were."""
    shown = fault.outcome
    if shown is None or shown.problem.order > 1 or not shown.outputs:
        return True
    now = examine_like(after, shown, shown.problem.probe).outputs
    return all(
        new.shape == old.shape and np.allclose(new, old, equal_nan=True)
        for new, old in zip(now, shown.outputs, strict=False)
    )


def strays_from_domain(after: Verification, base: Verification | None) -> bool:
    """For a symmetric input only the symmetric part is compared, and an edit could hide a fault in the rest.

    So the whole gradient must vanish with the upstream gradient, and be the base's if that was right.
    """
    sample = next((one for one in after.outcomes if one.status is Status.AGREES), None)
    if (
        sample is None
        or sample.problem.mode != "vjp"
        or not any(one.project for one in sample.problem.variables)
    ):
        return False

    def whole(operator: Operator, scale: float) -> Data:
        problem = FirstOrder(operator, sample.problem.probe)
        upstream = [Tensor(scale * one) for one in sample.cotangents]
        with pause(), problem.evaluation():
            gradients = problem.pulled([Tensor(data) for data in problem.point], lambda outputs: upstream)
        return flatten([one.data for one in gradients if one is not None])

    if np.any(np.abs(whole(after.operator, 0)) > ABSOLUTE):
        return True
    if base is None or sample.problem.probe.case.key not in proven_cases(base, after.operator):
        return False
    now, was = whole(after.operator, 1), whole(base.operator, 1)
    return now.shape == was.shape and not matches(now, was)


def has_only_old_failures(before: Verification, after: Verification) -> bool:
    """Probing ends early for a wrong rule, so an excuse may only seem to be new. No edit causes these."""
    failing = (Status.RULE_FAILS, Status.WRONG)
    failed = [one for one in after.outcomes if one.status in failing and one.problem.order == 1]
    return bool(failed) and all(
        one.problem.probe.feature in MEMORY_FEATURES
        or one.status is Status.RULE_FAILS is examine_like(before, one, one.problem.probe).status
        for one in failed
    )


def mends(before: Verification, after: Verification, fault: Fault) -> bool:
    """A fix must not pass by hiding the rule, or by being excused from some inputs."""
    old = {(one.rule, one.key) for one in before.disagreements if one is not fault}
    # A note on a higher order was not made by the fix: a wrong first order only kept it from being seen.
    left = [one for one in after.disagreements if one.severity != "note" or one.key == fault.key]
    if (
        after.surrogate
        or not (after.is_compared or left)
        or any((one.rule, one.key) not in old for one in left)
    ):
        return False
    # Two faults in one rule often have one cause, and an edit that hides one of them mends nothing.
    if is_miscalculation(fault) and any(
        is_miscalculation(one) and place_of(after, one) == place_of(after, fault) for one in left
    ):
        return False
    excuses = [] if has_only_old_failures(before, after) else after.assumed(Premise.EXCUSE)
    excused = {*excuses, *after.assumed(Premise.CALLERS)} - before.assumptions.keys()
    if excused and (fault.condition or not fault.breach):
        return False
    # The counterexample may be one that the verifier would not come upon again.
    shown = fault.outcome
    failing = (Status.RULE_FAILS, Status.WRONG)
    if shown is not None and not left and examine_like(after, shown, shown.problem.probe).status in failing:
        return False
    return fault.order in after.orders or any(one.order <= fault.order for one in left)
