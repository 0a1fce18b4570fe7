"""Measures the facts about one disagreement: who makes such a call, and whether the rule is ever right."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from analyzers.dialects.inputs import Fixed
from analyzers.inputs.cases import Case, Feature
from analyzers.inputs.evidence import Support
from analyzers.interpreter.arrays import leaves
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.interpreter.state import isolated
from analyzers.interpreter.values import Function, Instance, Partial, Wrapped
from analyzers.policy import Facts
from analyzers.verify.compare import RELATIVE, Outcome, Status, examine
from analyzers.verify.families import Rescue, rescue_of, rescue_through, reshaped_rescue
from analyzers.verify.faults import Fault, Verification
from analyzers.verify.intent import close
from analyzers.verify.kernel_fit import is_unlike_real_calls
from analyzers.verify.problems import FirstOrder
from analyzers.verify.trials import Trial, Trials
from analyzers.witness.runs import Run, Showing


class Grounding:
    def __init__(
        self,
        trials: Trials,
        runs: list[Run],
        is_sound: bool,
        before: Verification | None,
        earlier: list[Trials],
    ) -> None:
        """`is_sound` says that the main case is a caller's, or a guess that the evidence bears out.
        `earlier` are the trials of the operator's other rule."""
        self.borne_out = {
            one.variant.case.key for other in earlier for one in other.agreed if other.agrees(one.variant)
        }
        self.trials, self.runs, self.is_sound, self.before = trials, runs, is_sound, before
        self.operator, self.evidence = trials.operator, trials.evidence
        self.agreeing = [one for one in runs if one.showing is Showing.AGREES]
        #: The project's own callers that agree, on arguments that say something about its inputs.
        self.vouching = [
            one for one in self.agreeing if one.caller.is_product and not has_blank_argument(one)
        ]
        self.hidden: Rescue | None = None
        self.rescues: dict[Run, Rescue | None] = {}

    def as_called(self) -> str:
        return f"it is used only {self.vouching[0].place(self.vouching[0].calls[0])}"

    def attach(
        self, fault: Fault, trial: Trial, inquires: bool = True, is_about_upstream: bool = False
    ) -> None:
        """Gives a fault its facts. Unless it `inquires`, no families are tried, so it cannot be `total`."""
        outcome, witness = trial.outcome, trial.variant.witness
        is_promised = self.operator.public or self.evidence.settled >= trial.variant.case.inputs.keys()
        facts = Facts(witnessed=is_promised, regression=self.was_right(trial))
        facts = replace(
            facts,
            ruled_out=self.is_ruled_out(trial),
            is_no_approximation=is_no_approximation(outcome) and not holds_object(trial.variant.case),
            slip=self.is_sound and is_off_by_a_size(outcome),
        )
        if witness is not None and not is_promised:
            run, call = witness
            shows = run.showing in (Showing.DIFFERS, Showing.FAILS)
            is_made = any(
                leaves(value)
                for name, value in (call.arguments or {}).items()
                if name not in run.invented(call)
            )
            is_told = shows and bool(is_made or self.vouching or outcome.stop)
            if is_told and not self.rescue_through(run, fault, outcome, run.invented(call)):
                facts = replace(facts, witnessed=True)
                fault.witness = run.place(call)
        if inquires and not (facts.witnessed or facts.regression or facts.ruled_out):
            is_plain = is_about_upstream or outcome.stop is not None
            facts = replace(facts, total=self.is_sound if is_plain else self.is_total(trial, fault))
            facts = replace(facts, witnessed=facts.total and bool(self.evidence.hinted))
        if outcome.stop is None and not is_promised and is_unlike_real_calls(outcome, self.evidence):
            facts = replace(facts, witnessed=False, total=False)
        if facts.ruled_out and not self.trials.base_agrees and all(one.is_loose for one in self.vouching):
            facts = replace(facts, ruled_out=False)  # They may only hide it, which a slip would show.
        if outcome.trace.guessed:
            facts = replace(facts, witnessed=False, total=False)  # The guess may be what is wrong.
        fault.facts = facts

    def rescue_through(self, run: Run, fault: Fault, outcome: Outcome, invented: set[str]) -> bool:
        """Whether other values, kinds or shapes of what was invented for a caller make the rule right."""
        if run not in self.rescues:
            self.rescues[run] = rescue_through(run) or reshaped_rescue(outcome, invented)
        rescue = self.rescues[run]
        fault.rescue = rescue.condition if rescue else fault.rescue
        return rescue is not None

    def was_right(self, trial: Trial) -> bool:
        """Whether the base revision agrees on this very probe."""
        before, outcome = self.before, trial.outcome
        probe = outcome.problem.probe
        if before is None or self.trials.mode not in before.differentiated:
            return False
        if probe.case.inputs.keys() != {parameter.name for parameter in before.operator.parameters}:
            return False
        known = set(before.differentiated[self.trials.mode])
        try:
            with isolated(before.operator.project):
                old = examine(FirstOrder(before.operator, probe, self.trials.mode), known)
        except OutOfTime:
            raise
        except Stop:
            return False
        compared = {old.problem.variables[at].parameter for at in old.compared}
        is_same = outcome.stop is not None or outcome.form == "primal" or outcome.parameter in compared
        return old.status is Status.AGREES and bool(compared) and is_same

    def is_ruled_out(self, trial: Trial) -> bool:
        """An option that the operator's own code names is never ruled out by going unused."""
        variant, calls = trial.variant, [(run, call) for run in self.vouching for call in run.calls]
        if not calls or self.operator.public:
            return False
        if not self.trials.base_agrees:
            return True  # The same options, shapes and kinds of array agree only as the callers make them.
        fixed = [
            call.arguments or {}
            for run, call in calls
            if run.invented(call).isdisjoint(variant.changed or [self.evidence.primary or ""])
        ]
        if variant.sort == "shape" and len(fixed) == len(calls):
            ranks = {array.ndim for one in fixed for array in leaves(one.get(self.evidence.primary or ""))}
            return self.evidence.is_tied or len(variant.case.main) not in ranks
        return variant.sort == "option" and variant.support <= Support.POSSIBLE and len(fixed) == len(calls)

    def is_total(self, trial: Trial, fault: Fault) -> bool:
        trials, variant, probe = self.trials, trial.variant, trial.outcome.problem.probe
        is_elementwise = bool(self.operator.elementwise)
        if (holds_object(variant.case) or trials.is_solver) and not trials.base_agrees:
            return False  # Either may need its arrays to fit each other in a way that no family has.
        if not self.is_sound or (self.evidence.fixed_layout and not is_elementwise):
            return False
        if not trials.base_agrees and any(one.is_weighted for run in self.agreeing for one in run.passes):
            return False  # A test finds it right on something, whatever that is.
        if trials.agreed and (variant.support <= Support.POSSIBLE or probe.kind in ("extreme", "single")):
            return is_elementwise
        if probe.feature is Feature.REPEATED_INDEX:
            return False
        first = next(one.outcome for one in trials.done if one.variant is variant)
        is_like_base = variant.sort == "launch" and trials.base_agrees
        is_usually_right = trials.agrees(variant) and first.status is not Status.WRONG
        if is_usually_right or is_like_base or variant.case.key in self.borne_out:
            return True  # Ordinary values agree, so these arguments hide no structure.
        if self.hidden is not None and not trials.base_agrees:
            fault.rescue = self.hidden.condition
            return False  # That family may not exist in this shape, or with this option.
        guessed = set(variant.case.inputs) - self.evidence.witnessed | set(variant.changed)
        rescue = rescue_of(
            trial.outcome, self.evidence, guessed - trials.named(variant), trials.differentiated
        )
        if rescue is not None and not rescue.condition and trials.base_agrees and variant.sort == "shape":
            return True  # The families that could not be tried were not needed in the main shape.
        self.hidden = self.hidden or rescue
        fault.rescue = rescue.condition if rescue else fault.rescue
        return rescue is None


def holds_object(case: Case) -> bool:
    """An object or a function can hide any structure that ties the arrays to it."""
    values = (spec.value for spec in case.inputs.values() if isinstance(spec, Fixed))
    return any(isinstance(value, Instance | Function | Partial | Wrapped) for value in values)


def has_blank_argument(run: Run) -> bool:
    """An array that is all one number, as a fresh buffer is, would hide most faults."""
    arrays = [array.data for call in run.calls for array in leaves(call.arguments) if array.dtype.kind == "f"]
    return any(one.size > 1 and not np.ptp(one) for one in arrays)


def is_off_by_a_size(outcome: Outcome) -> bool:
    """A sum stands for a mean, or a mean for a sum. That is a slip, even where no search reaches the edit."""
    if outcome.status is not Status.WRONG or outcome.form != "value" or outcome.by_differences:
        return False
    written, true = outcome.written[outcome.variable], outcome.reference[outcome.variable]
    if written is None or np.unique(true).size < 4:
        return False
    sizes = {size for size in true.shape if size > 1}
    return any(close(written * size, true) or close(written, true * size) for size in sizes)


def is_no_approximation(outcome: Outcome) -> bool:
    if outcome.status is not Status.WRONG or outcome.form != "value" or outcome.by_differences:
        return False
    written, true = outcome.written[outcome.variable], outcome.reference[outcome.variable]
    scale = np.abs(true).max(initial=0)
    if written is None or not 0 < scale < np.inf:
        return False
    return bool(np.allclose(written, -true, RELATIVE, 1e-6 * scale) or np.abs(written).max() < 1e-6 * scale)
