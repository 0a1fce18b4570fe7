"""Measures one operator: finds its callers and its inputs, probes, and goes on to higher order."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import numpy as np

from analyzers.dialects.hints import comments_on
from analyzers.dialects.inputs import Floats
from analyzers.dialects.operator import Operator
from analyzers.dialects.stand_ins import install_stand_ins
from analyzers.inputs.cases import Case
from analyzers.interpreter.outcomes import OutOfReach, Raised, Stop, Unsupported
from analyzers.interpreter.state import isolated
from analyzers.limits import STEPS
from analyzers.policy import Facts
from analyzers.runtime.contract import Breach, Offence
from analyzers.source.change import Change
from analyzers.syntax.tree import Span
from analyzers.verify.batching import batching_faults
from analyzers.verify.blind import blind_faults, cut_off, never_given, unread_options
from analyzers.verify.compare import Outcome, Status
from analyzers.verify.coverage import unreached
from analyzers.verify.earning import gaps
from analyzers.verify.faults import Fault, Premise, Verification
from analyzers.verify.grounds import Grounding
from analyzers.verify.higher import check_order
from analyzers.verify.kernel_memory import MemoryAudit
from analyzers.verify.kernel_variants import KernelTrials
from analyzers.verify.starting import Starter
from analyzers.verify.statements import statement_about
from analyzers.verify.trials import Trials
from analyzers.verify.weighing import Weighing
from analyzers.witness.runs import Showing
from analyzers.witness.witnesses import Witnesses

USES_RANKS = re.compile(
    r"all_(?:reduce|gather|to_all)|reduce_scatter|get_(?:world_size|rank)|ProcessGroup|i(?:send|recv)"
    r"|\b(?:broadcast|scatter|gather|reduce|send|recv|barrier|rank)\w*\("
)


def verify(
    operator: Operator,
    seed: int = 0,
    deep: bool = False,
    before: Verification | None = None,
    change: Change | None = None,
    witnesses: Callable[[Operator, list[str]], Witnesses] = Witnesses,
) -> Verification:
    """`before` is the same operator at the base of `change`. What it handled, this one is held to."""
    changed = [file.path for file in change.files if file.path] if change else []
    result = Verification(operator)
    try:
        with isolated(operator.project, 10 * STEPS), operator.project.world.defining():
            for name in install_stand_ins(operator):
                result.assume(f"`{name}` computes what its stand-in does", Premise.DOMAIN)
            operator.prepare()
        result.witnesses = witnesses(operator, changed)
        with isolated(operator.project, math.inf) as result.trace:
            alone = Measurement(result, result.witnesses, seed, deep, before)
            if (before and before.conventions) or may_be_distributed(operator):
                from analyzers.verify.distributed import measure_on_ranks

                measure_on_ranks(result, seed, before, change, lambda: alone.make(change))
            else:
                alone.make(change)
            ran = [run.caller for run in result.witnesses.near()] if result.witnesses.named else []
            for caller in (one for one in result.witnesses.named if one not in ran):
                result.gap = f"a hint names {caller.name}, but running that did not reach the operator"
    except Breach as breach:
        span = breach.span or operator.span
        result.add(Fault("backward-contract", "error", span, breach=breach, facts=Facts(total=True)))
    except Stop as stop:
        result.gap = result.located(stop)
    result.conclude()
    return result


def may_be_distributed(operator: Operator) -> bool:
    """Whether the source that it depends on names the package and a use of it. Only a run can tell."""
    if operator.dialect != "torch" or "vjp" not in operator.modes:
        return False
    lines = cache(lambda path: operator.project.text(path).split("\n"))
    code = "\n".join(
        line for span in operator.reach() for line in lines(span.path)[span.line - 1 : span.end_line]
    )
    return "distributed" in code and USES_RANKS.search(code) is not None


class Measurement:
    def __init__(
        self, result: Verification, witnesses: Witnesses, seed: int, deep: bool, before: Verification | None
    ) -> None:
        self.result, self.operator, self.witnesses = result, result.operator, witnesses
        self.seed, self.deep, self.before = seed, deep, before
        self.every: list[Trials] = []

    def make(self, change: Change | None) -> None:
        result, operator = self.result, self.operator
        if comments_on(operator.project, [operator.span, *operator.related], "surrogate"):
            result.surrogate = "it is declared one"
        starter = Starter(operator, self.witnesses, self.before)
        reasons = [reason for mode in operator.modes if (reason := self.measure(starter, mode))]
        if result.surrogate:
            for fault in unread_options(operator):
                result.add(fault)
        elif len(reasons) == len(operator.modes):
            result.gap = reasons[0] if reasons else "it has no rule"
        else:
            result.is_compared = True
            result.unreached = unreached(operator, result.agreeing)
            result.gap = next(gaps(result, self.every, change), None)
            for reason in reasons if not result.is_wrong else ():
                result.assume(f"one of its two rules was not compared: {reason}")
            if all(
                one.rule == "nonfinite-gradient" or one.offence is Offence.OVERWRITES
                for one in result.disagreements
            ):
                result.orders = [1]
                self.go_higher()

    def measure(self, starter: Starter, mode: str) -> str | None:
        """Gives the reason if nothing agrees."""
        result, operator = self.result, self.operator
        start = starter.start(mode, result.base)
        outcome = start.outcome
        if outcome is None:
            return f"no inputs were found; {hint_for(start.case)}"
        trials = Trials(operator, starter.evidence, start.case, mode, self.seed, self.deep)
        if start.runs:
            result.base = result.base or start.case
            if self.before is not None and starter.evidence.proven:
                # An input that used to get a gradient is not without one by design.
                trials.owed |= self.before.differentiated.get(mode, set())
            if not operator.public:
                # What the backward gives a gradient, the forward-mode rule must not leave out.
                trials.owed |= result.differentiated.get("vjp", set())
            trials.run(starter.likenesses(start.case))
            if outcome.trace.launches and trials.done:
                kernels = KernelTrials(trials)
                kernels.rehearse()
                if kernels.single_passes() and self.witnesses.far():
                    trials.each(starter.likenesses(start.case), regardless=True)
                    kernels.rehearse()
        elif mode == "vjp":
            unreadable = isinstance(outcome.stop, Unsupported)
            for fault in [
                *blind_faults(operator, start.case if unreadable else None),
                *cut_off(self.witnesses.runs),
            ]:
                if not result.is_never_miscounted(fault.breach):
                    result.add(fault)
        if any(one.outcome.status is Status.WRONG for one in trials.done) and not is_plainly_meant(trials):
            self.witnesses.far()
        # Callers differentiate in reverse mode, which uses the forward-mode rule only if there is no other.
        runs = [one for one in self.witnesses.runs if starter.is_telling(one, start.case)]
        runs = runs if mode == operator.modes[0] else []
        trials.replay(runs)
        grounding = Grounding(trials, runs, start.is_sound, self.before, self.every)
        MemoryAudit(result, grounding).weigh(outcome)
        self.weigh(trials, grounding)
        is_vouched = bool(result.assumed(Premise.CALLERS)) or (
            not trials.base_agrees and any(one.showing is Showing.AGREES and one.is_whole for one in runs)
        )
        if trials.agreed or is_vouched or is_flat(trials):
            return None
        return why_undecided(result, trials.done[0].outcome if start.runs and trials.done else outcome)

    def weigh(self, trials: Trials, grounding: Grounding) -> None:
        result, operator = self.result, self.operator
        if not trials.base_agrees or any(one.outcome.status is Status.WRONG for one in trials.done):
            units = [
                one.unit
                for one in self.witnesses.callers
                if one.is_product and one.path == operator.span.path
            ]
            around = [Span.of_lines(operator.span.path, unit.line, unit.end_line) for unit in units]
            result.statement = statement_about(operator, around) if trials.compared else None
        weighing = Weighing(result, trials, grounding)
        weighing.weigh()
        if not result.surrogate:
            weighing.weigh_callers()
        weighing.note_assumptions()
        result.outcomes += [trial.outcome for trial in trials.done]
        result.differentiated[trials.mode] = trials.differentiated - trials.switched_off().keys()
        for trace in [
            *(one.outcome.trace for one in trials.agreed),
            *(one.own_trace for one in grounding.agreeing),
        ]:
            result.agreeing.absorb(trace)
        if trials.mode == "vjp" and trials.base_agrees:
            arrays = {slot.parameter for slot in trials.base.slots if isinstance(slot.spec, Floats)}
            spared = trials.differentiated | trials.base.constant | (trials.base.inputs.keys() - arrays)
            for fault in [*never_given(operator, spared, result.trace), *batching_faults(trials)]:
                result.add(fault)
        self.every.append(trials)

    def go_higher(self) -> None:
        result, operator = self.result, self.operator
        agreed = [trials for trials in self.every if trials.agreed and trials.base_agrees]
        # Nobody expects to differentiate a kernel, unless a caller tries or a second rule is written.
        is_asked = self.deep or any(one.needed_order > 1 for one in result.runs)
        if result.agreeing.launches and operator.higher_order == "optional" and not is_asked:
            return
        # A higher order that cannot be worked out takes nothing away from the first.
        with suppress(Stop):
            for order in range(2, (3 if self.deep else operator.order) + 1):
                if operator.higher_order == "none" or not agreed:
                    return
                if not all([check_order(result, trials, order) for trials in agreed]):  # noqa: C419
                    return
                result.orders.append(order)


def is_plainly_meant(trials: Trials) -> bool:
    """Whether the forward is flat, so that no caller could make the rule right."""
    return all(not np.any(slope) for one in trials.compared[:3] for slope in one.outcome.reference)


def is_flat(trials: Trials) -> bool:
    """A rule that gives no gradient at all is right if the forward is constant."""
    generic = [one.outcome for one in trials.compared if one.outcome.problem.probe.kind == "generic"]
    flat = all(not np.any(slope) for outcome in generic for slope in outcome.reference)
    return bool(generic) and flat and not trials.differentiated and trials.operator.public


def why_undecided(result: Verification, outcome: Outcome) -> str:
    operator, stop, case = result.operator, outcome.stop, outcome.problem.probe.case
    if isinstance(stop, Unsupported):
        guessed = not isinstance(stop, OutOfReach) and not operator.public and len(case.inputs) > 1
        return result.located(stop) + (f"; if the inputs are to blame, {hint_for(case)}" if guessed else "")
    if isinstance(stop, Raised) and outcome.status is Status.RULE_FAILS and stop.deliberate:
        return f"its rule declines with {result.located(stop)}"
    if stop is not None:
        part = "forward" if outcome.status is Status.FORWARD_FAILS else "rule"
        return f"no inputs were found that its {part} takes: {result.located(stop)}; {hint_for(case)}"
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
    return f"say what it takes with a comment like `{case.hint()}`"
