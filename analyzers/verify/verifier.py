"""From an operator to a verdict: find inputs, probe, judge, and go on to higher order."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from analyzers.dialects.hints import comments_on
from analyzers.dialects.inputs import Omitted
from analyzers.dialects.operator import Operator
from analyzers.inputs.cases import Case
from analyzers.inputs.evidence import Evidence
from analyzers.inputs.gathering import gather
from analyzers.interpreter.outcomes import OutOfReach, Raised, Stop, Unsupported
from analyzers.interpreter.state import isolated
from analyzers.interpreter.values import MISSING
from analyzers.limits import STEPS
from analyzers.runtime.contract import Breach, Offence
from analyzers.verify.blind import blind_faults, unread_options
from analyzers.verify.compare import Outcome, Status
from analyzers.verify.coverage import described, missed_branches, unreached
from analyzers.verify.faults import Fault, Verification
from analyzers.verify.higher import check_order
from analyzers.verify.intent import is_identity, stated_intent
from analyzers.verify.judgement import Judgement
from analyzers.verify.search import Search
from analyzers.verify.trials import Trials


def verify(
    operator: Operator, seed: int = 0, deep: bool = False, before: Verification | None = None
) -> Verification:
    """`before` is the same operator at the base. What it handled, this one is held to."""
    result = Verification(operator)
    try:
        with isolated(operator.project, 10 * STEPS), operator.project.world.defining():
            operator.prepare()
            evidence = gather(operator)
        with isolated(operator.project, math.inf) as result.trace:
            decide(result, evidence, seed, deep, before)
    except Breach as breach:
        result.add(Fault("backward-contract", "error", breach.span or operator.span, breach=breach))
    except Stop as stop:
        result.reason = located(stop, operator)
    if result.is_wrong:
        result.verdict, result.reason = "wrong", None
    return result


def located(stop: Stop, operator: Operator) -> str:
    span = stop.span or operator.span
    return f"{stop.message} (line {span.line}{'' if span.path == operator.span.path else ' of ' + span.path})"


def decide(
    result: Verification, evidence: Evidence, seed: int, deep: bool, before: Verification | None
) -> None:
    operator = result.operator
    declared = bool(comments_on(operator.project, [operator.span, *operator.related], "surrogate"))
    if before is not None and before.verdict == "verified" and not evidence.hinted:
        evidence.proven = proven_cases(before, operator)
    judgements, reasons = [], []
    for mode in operator.modes:
        found = find_inputs(result, evidence, mode)
        if isinstance(found, str):
            reasons.append(found)
            continue
        base, conclusive = found
        result.base = result.base or base
        trials = Trials(operator, evidence, mode, seed, deep)
        if before is not None and evidence.proven:
            # An input that used to get a gradient is not without one by design.
            trials.owed |= before.differentiated.get(mode, set())
        if not operator.public:
            # What the backward gives a gradient, the forward-mode rule must not leave out.
            trials.owed |= result.differentiated.get("vjp", set())
        trials.run(base)
        result.outcomes += [trial.outcome for trial in trials.done]
        result.differentiated[mode] = trials.differentiated - trials.switched_off().keys()
        judgement = Judgement(result, trials, declared, conclusive)
        judgement.decide()
        judgement.note_assumptions()
        judgements.append(judgement)
        if judgement.unknown:
            reasons.append(f"{judgement.unknown} (line {operator.span.line})")
        elif not judgement.agreed and not is_flat(trials):
            reasons.append(
                why_undecided(trials.done[0].outcome, operator) if trials.done else "no inputs were found"
            )
    surrogate = next(filter(None, (one.surrogate for one in judgements)), None)
    if surrogate is not None or declared:
        result.verdict, result.reason = "surrogate", surrogate.why if surrogate else "it is declared one"
        for fault in unread_options(operator):
            result.add(fault)
        return
    if len(reasons) == len(operator.modes):
        result.reason = reasons[0] if reasons else "it has no rule"
        if (
            not operator.public
            and judgements
            and (stated := stated_intent(operator))
            and judgements[0].compared
        ):
            result.verdict, result.reason = "surrogate", stated.why
        return
    result.unreached = unreached(operator, result.trace)
    if shortcut := only_a_shortcut(result):
        result.reason, result.assumptions = shortcut, {}
        return
    result.verdict = "verified"
    for reason in reasons:
        result.assume(f"one of its two rules was not compared: {reason}")
    if not any(
        fault.rule != "nonfinite-gradient" and fault.offence is not Offence.OVERWRITES
        for fault in result.faults
    ):
        result.orders = [1]
        go_higher(result, [one for one in judgements if one.agreed], 3 if deep else operator.order)


def proven_cases(before: Verification, operator: Operator) -> dict[str, Case]:
    """The cases that agreed at the base and can be passed to `operator` too, the main one first."""
    names = {parameter.name for parameter in operator.parameters}
    cases = [outcome.problem.probe.case for outcome in before.outcomes if outcome.status is Status.AGREES]
    return {case.key: case for case in cases if case.inputs.keys() == names and case.is_plain}


def only_a_shortcut(result: Verification) -> str | None:
    """Why not to vouch for an operator whose only readable path returns its input."""
    compared = [outcome for outcome in result.outcomes if outcome.status > Status.RULE_FAILS]
    if result.operator.public or not all(map(is_identity, compared)):
        return None
    stop = next((one.stop for one in result.outcomes if isinstance(one.stop, Unsupported)), None)
    if stop is not None:
        return located(stop, result.operator)
    missed = described(result.operator, missed_branches(result.trace))
    return f"it returns its input on every probe, and none reached {missed[0]}" if missed else None


def is_flat(trials: Trials) -> bool:
    """A rule that gives no gradient at all is right if the forward is constant."""
    compared = [trial.outcome for trial in trials.done if trial.outcome.status > Status.RULE_FAILS]
    generic = [outcome for outcome in compared if outcome.problem.probe.kind == "generic"]
    flat = all(not np.any(slope) for outcome in generic for slope in outcome.reference)
    return bool(generic) and flat and not trials.differentiated and trials.operator.public


def go_higher(result: Verification, judgements: list[Judgement], highest: int) -> None:
    if result.operator.higher_order == "none" or not judgements:
        return
    # A higher order that cannot be worked out takes nothing away from the first.
    with suppress(Stop):
        for order in range(2, highest + 1):
            agreed = [check_order(result, one.trials, one.agreed, order) for one in judgements]
            if not all(agreed):
                return
            result.orders.append(order)


def find_inputs(result: Verification, evidence: Evidence, mode: str) -> tuple[Case, bool] | str:
    """A case whose forward runs, with whether the rule can be held to it; or why there is none."""
    operator = result.operator
    search = Search(operator, evidence, mode)
    start = result.base or search.first_guess()
    if operator.examples and result.base is None:
        defaults = {one.name: Omitted() for one in operator.parameters if one.default is not MISSING}
        example = {**defaults, **operator.examples[0]}
        start = start.changed({name: spec for name, spec in example.items() if name not in evidence.hinted})
    for proven in list(evidence.proven.values())[:1]:
        attempt = search.attempt(proven, 0)
        unreadable = attempt is not None and isinstance(attempt.outcome.stop, Unsupported)
        if attempt and attempt.outcome.status > Status.FORWARD_NOT_FINITE and not unreadable:
            return proven, True
        search.tried.clear()
    best = search.best(start)
    if best is None:
        return f"no inputs were found; {hint_for(start)}"
    outcome = best.outcome
    unreadable = isinstance(outcome.stop, Unsupported)
    if outcome.status > Status.FORWARD_NOT_FINITE and not unreadable:
        return best.case, search.is_conclusive(best)
    if mode == "vjp":
        for fault in blind_faults(operator, best.case if unreadable else None):
            result.add(fault)
    return why_undecided(outcome, operator)


def why_undecided(outcome: Outcome, operator: Operator) -> str:
    stop, case = outcome.stop, outcome.problem.probe.case
    if isinstance(stop, Unsupported):
        guessed = not isinstance(stop, OutOfReach) and not operator.public and len(case.inputs) > 1
        return located(stop, operator) + (
            f"; if the inputs are to blame, {hint_for(case)}" if guessed else ""
        )
    if isinstance(stop, Raised) and outcome.status is Status.RULE_FAILS and stop.deliberate:
        return f"its rule declines with {located(stop, operator)}"
    if stop is not None:
        part = "forward" if outcome.status is Status.FORWARD_FAILS else "rule"
        return f"no inputs were found that its {part} takes: {located(stop, operator)}; {hint_for(case)}"
    line = f"(line {operator.span.line})"
    if outcome.status is Status.FORWARD_NOT_FINITE:
        why = "no inputs were found on which its forward is finite"
    elif outcome.status in (Status.WRONG, Status.NOT_FINITE):
        why = "its rule disagrees on inputs that are mostly guessed, and may break a precondition"
    elif not outcome.compared:
        return f"its rule gives no input a gradient {line}"
    else:
        why = "its forward jumps or is badly conditioned at every probe"
    return f"{why} {line}; {hint_for(case)}"


def hint_for(case: Case) -> str:
    inputs = case.describe().replace("<value>", "None")
    return f"say what it takes with a comment like `# gradvet: inputs {inputs}`"
