"""What kernels do wrong with memory: stray accesses, races, and results from memory that nothing wrote.

A kernel checks no shapes, so it also does these things to arguments that do not fit each other. Each needs
a sign that they do fit.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analyzers.dialects.inputs import Integers
from analyzers.dialects.sampling import Data
from analyzers.inputs.cases import Feature, Probe
from analyzers.inputs.evidence import Support
from analyzers.interpreter.launches import Hazard, StrayAccess, Tuning
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import traced
from analyzers.policy import Facts
from analyzers.runtime.contract import Breach, Offence
from analyzers.verify.compare import Outcome, Status, evaluated
from analyzers.verify.faults import Verification
from analyzers.verify.grounds import Grounding
from analyzers.verify.kernel_fit import is_unlike_real_calls
from analyzers.verify.problems import FirstOrder
from analyzers.verify.trials import VARIANT_STEPS, Trial
from analyzers.verify.variants import Variant
from autograd_core import Tensor, pause

RULE = "kernel-memory"
#: How many cases are run again in dirty memory.
MOST_DIRTY = 12
#: Sizes up to this are tried for a smaller launch.
SMALL = 3


@dataclass(frozen=True)
class Misuse:
    offence: Offence
    hazard: Hazard
    outcome: Outcome
    #: No choice of shapes would excuse it.
    is_plain: bool = False
    #: The forward does it, and so gives no sign that the arguments fit.
    needs_promise: bool = False

    @property
    def kind(self) -> tuple[object, ...]:
        return self.offence, self.hazard.span, self.is_plain, self.needs_promise


class MemoryAudit:
    def __init__(self, result: Verification, grounding: Grounding) -> None:
        self.result, self.grounding, self.trials = result, grounding, grounding.trials

    def weigh(self, start: Outcome) -> None:
        """`start` is the best that the search for inputs found, which may not have run."""
        unprobed = Trial(Variant(start.problem.probe.case, Support.STATED), start)
        trials = [one for one in self.trials.done or [unprobed] if is_ordinary(one.outcome)]
        for trial in trials:
            if isinstance(trial.outcome.stop, StrayAccess):
                self.report(trial)
        ran = [one for one in trials if one.outcome.status > Status.RULE_FAILS and one.outcome.trace.launches]
        firsts = {one.variant.case.key: one for one in reversed(ran) if one.variant.sort != "subset"}
        # Those that were made for kernels, and the repository's own calls, come before the options.
        ranked = sorted(
            firsts.values(),
            key=lambda one: (
                not has_race(one.outcome),
                one.variant.sort not in ("launch", "example"),
                ran.index(one),
            ),
        )
        for count, trial in enumerate(list(dict.fromkeys([*ran[:1], *ranked]))[:MOST_DIRTY]):
            if not count or not self.trials.spent(2 * VARIANT_STEPS):
                self.report(trial)

    def misuse_in(self, outcome: Outcome) -> Misuse | None:
        """Runs it again with NaN wherever nothing wrote or programs raced, to see if that gets out."""
        if isinstance(stop := outcome.stop, StrayAccess):
            in_forward = outcome.status < Status.RULE_FAILS
            return Misuse(Offence.STRAYS, stop.hazard, outcome, stop.is_overhang, in_forward)
        clean = outcome.problem
        if (
            stop
            or not outcome.written
            or not (outcome.trace.unwritten or has_race(outcome))
            or not isinstance(clean, FirstOrder)
        ):
            return None
        problem = FirstOrder(clean.operator, replace(clean.probe, feature=Feature.DIRTY_MEMORY), clean.mode)
        with traced() as trace, pause():
            try:
                point, upstream = ([*map(Tensor, some)] for some in (problem.point, outcome.cotangents))
                written = [None if one is None else one.data for one in problem.written(point, upstream)]
            except (Raised, Unsupported, Breach):
                return None
        dirty, launches = replace(outcome, problem=problem, written=written, trace=trace), trace.launched()
        in_forward = is_spoiled(clean.primal, problem.primal)
        if not (in_forward or is_spoiled(outcome.written, written)):
            return None
        if launches.race:
            # Invented indices may repeat, where real ones do not.
            return Misuse(
                Offence.RACES, launches.race, dirty, needs_promise=in_forward and launches.is_indirect
            )
        left = Hazard(dirty.trace.unwritten, "leaves part of a result unwritten", "")
        return Misuse(
            Offence.UNWRITTEN, launches.stale or launches.unfilled or left, dirty, needs_promise=in_forward
        )

    def smallest(self, misuse: Misuse) -> Misuse:
        """On the smallest arguments that show the same, one axis at a time."""
        for axis in range(len(misuse.outcome.problem.probe.case.main)):
            probe = misuse.outcome.problem.probe
            main = probe.case.main
            for size in range(1, min(main[axis], SMALL + 1)):
                case = replace(probe.case, main=(*main[:axis], size, *main[axis + 1 :]))
                drawn = replace(
                    Probe.drawn(case, probe.seed),
                    upstream_layout=probe.upstream_layout,
                    feature=probe.feature if probe.feature is Feature.STRIDES else None,
                )
                drawn.upstream = probe.upstream if isinstance(probe.upstream, str) else "random"
                other = self.misuse_in(
                    evaluated(FirstOrder(self.result.operator, drawn, self.trials.mode), set())
                )
                if other is not None and other.kind == misuse.kind:
                    misuse = other
                    break
        return misuse

    def fits(self, trial: Trial) -> bool:
        """Whether the forward took each array whole, on a kind of case that the evidence bears out."""
        variant = trial.variant
        if is_unlike_real_calls(trial.outcome, self.trials.evidence):
            return False
        has_offsets = any(
            isinstance(slot.spec, Integers) and slot.spec.shape != "rows" for slot in variant.case.slots
        )
        is_likely = self.grounding.is_sound and variant.support >= Support.LIKELY
        return is_likely and (self.trials.agrees(variant) or not has_offsets)

    def report(self, trial: Trial) -> None:
        misuse, witness, case = self.misuse_in(trial.outcome), trial.variant.witness, trial.variant.case
        if misuse is None:
            return
        fault, span = self.trials.fault(RULE, trial), misuse.hazard.span
        fault.span = span if span and span.path else fault.span
        if any(one.rule == RULE and one.offence is misuse.offence for one in self.result.faults):
            return
        # Sizes that were shrunk may no longer suit the blocks.
        if witness is not None and not witness[0].resizing and not witness[0].case.slots:
            fault.witness = witness[0].place(witness[1])
        is_promised = bool(fault.witness) or self.trials.evidence.settled >= case.inputs.keys()
        is_total = misuse.is_plain or (not misuse.needs_promise and self.fits(trial))
        is_read = not trial.outcome.trace.guessed
        fault.facts = Facts(
            witnessed=is_promised and is_read,
            regression=self.was_clean(trial, misuse.offence),
            total=is_total and is_read,
        )
        if fault.grounds and all(isinstance(slot.spec.shape, str) for slot in case.slots):
            misuse = misuse if self.trials.evidence.is_tied else self.smallest(misuse)
        if trial.variant.sort in ("launch", "shape") and case.tuning is Tuning.SMALLEST:
            fault.condition = trial.outcome.problem.probe.condition  # The launch gives the sizes.
        fault.outcome, fault.launch = misuse.outcome, misuse.hazard.launch
        fault.breach = Breach(misuse.hazard.words, fault.span, kind=misuse.offence)
        if fault.grounds or (trial.outcome.status >= Status.RULE_FAILS and not trial.condition):
            self.result.add(fault)

    def was_clean(self, trial: Trial, offence: Offence) -> bool:
        """A change may give an argument another shape, so a forward that strays proves nothing by itself."""
        before, problem = self.grounding.before, trial.outcome.problem
        if before is None or any(one.offence is offence for one in before.disagreements):
            return False
        is_main = problem.probe.case.key == self.trials.base.key
        return (
            trial.outcome.status >= Status.RULE_FAILS or (self.trials.base_agrees and not is_main)
        ) and self.grounding.was_right(trial)


def has_race(outcome: Outcome) -> bool:
    launches = outcome.trace.launches
    return launches is not None and launches.race is not None


def is_spoiled(clean: Sequence[Data | None], dirty: Sequence[Data | None]) -> bool:
    pairs = zip(clean, dirty, strict=False)
    return any(a is not None and b is not None and (np.isfinite(a) & np.isnan(b)).any() for a, b in pairs)


def is_ordinary(outcome: Outcome) -> bool:
    """The engine may hand over any upstream gradient, but a caller may see to the layout of the inputs."""
    probe = outcome.problem.probe
    return (
        probe.kind == "generic" and probe.layout == "contiguous" and probe.feature in (None, Feature.STRIDES)
    )
