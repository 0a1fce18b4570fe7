"""The probes that matter for kernels: more rows than programs, a second block, other tunings, strides."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Several
from analyzers.dialects.shapes import resolve
from analyzers.inputs.cases import Case, Feature, Probe
from analyzers.inputs.evidence import Support
from analyzers.inputs.fitting import tightened
from analyzers.interpreter.launches import Launches, Tuning
from analyzers.interpreter.state import run
from analyzers.syntax.tree import Stmt
from analyzers.verify.compare import Status
from analyzers.verify.coverage import is_counted
from analyzers.verify.kernel_fit import unfelt, untouched
from analyzers.verify.variants import Variant, worded

if TYPE_CHECKING:
    from analyzers.verify.trials import Trial, Trials

#: Odd, and more than twice the device's multiprocessors.
SEVERAL = 11
#: How far into the second block a size reaches.
OVERHANG = 3
#: A size that every block and product may have.
REGULAR = 16
#: A launcher that fits its blocks to a size stops doing so somewhere below these.
LARGE = (2048, 256, 96)
MOST_ELEMENTS = 20_000
#: The steps that the probe of one large size is expected to take, at most.
LARGE_STEPS = 12_000
#: Steps after which no further size is tried.
SIZING_STEPS = 50_000
MOST_STRIDED = 8
TUNINGS = {Tuning.LARGEST: "its largest blocks", Tuning.MIDDLE: "blocks of a middle size"}


def elements(case: Case) -> int:
    return sum(prod(resolve(slot.spec.shape, case.main)) for slot in case.slots)


def resized(base: Case, old: int, new: int, is_tied: bool) -> Case:
    """With one size changed wherever it stands."""

    def sizes(shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(new if size == old else size for size in shape)

    def changed(spec: Input) -> Input:
        if isinstance(spec, Several):
            return replace(spec, items=tuple(map(changed, spec.items)))
        if isinstance(spec, Floats | Integers | Mask) and isinstance(spec.shape, tuple):
            return replace(spec, shape=sizes(spec.shape))
        return Fixed(new) if is_tied and spec == Fixed(old) else spec

    inputs = {name: changed(one) for name, one in base.inputs.items()}
    return replace(base, main=sizes(base.main), inputs=inputs)


def is_astray(trial: Trial, base: Case) -> bool:
    """Whether an array that only this variant invents is not what its kernels take, so that the probe shows
    nothing: they leave a part out, or find their way by it, as by the bounds of packed sequences."""
    launches, inputs = trial.outcome.trace.launches, trial.variant.case.inputs
    new = [name for name in trial.variant.changed if type(inputs[name]) is not type(base.inputs[name])]
    if launches is None or not new:
        return False
    is_steered = launches.is_indirect and any(isinstance(inputs[name], Integers) for name in new)
    return is_steered or not unfelt(trial.outcome).keys().isdisjoint(new)


def refitted(trial: Trial) -> Iterator[Variant]:
    """An option whose array has the size that the kernels used."""
    variant, counts = trial.variant, unfelt(trial.outcome)
    for name in counts.keys() & variant.changed if len(variant.changed) == 1 else ():
        for case in tightened(variant.case, name, counts[name]):
            yield replace(variant, case=case, condition=worded(name, case.inputs[name], case))


class KernelTrials:
    def __init__(self, trials: Trials) -> None:
        self.trials, self.base, self.first = trials, trials.base, trials.done[0].outcome

    def vary(self, seen: Launches) -> None:
        trials, base = self.trials, self.base
        trials.each(
            Variant(replace(base, tuning=tuning), Support.STATED, f"the autotuner takes {words}", "launch")
            for tuning, words in list(TUNINGS.items())[: max(seen.configurations - 1, 0)]
        )
        if trials.evidence.hinted:
            return
        shapes = [base.main, *(resolve(slot.spec.shape, base.main) for slot in base.slots)]
        present = list(dict.fromkeys(size for shape in shapes for size in reversed(shape) if size > 1))
        # A few labels may be a permutation by chance, and a longer one would leave their range.
        orders = (one.spec for one in base.slots if isinstance(one.spec, Integers) and one.spec.distinct)
        kept = {size for spec in orders for size in resolve(spec.shape, base.main)}
        present = [size for size in present if size not in kept]
        for old in present if seen.is_irregular else ():
            self.grow(old, [REGULAR])
        if self.first.status is Status.WRONG and not seen.is_irregular:
            return  # Larger sizes would only show the same.
        costs = {old: self.grow(old, [SEVERAL]) for old in present}
        # A block that is much longer than every axis is of a fixed length.
        fixed = sorted((one for one in seen.extents if one >= 2 * max(present, default=1)), reverse=True)
        for sizes in ([one + OVERHANG for one in fixed], LARGE):
            for old in present:
                growth = max(costs[old] - min(filter(None, costs.values()), default=0), 0) / SEVERAL
                self.grow(old, [new for new in sizes if growth * new <= LARGE_STEPS])
        # A long chain of kernels spends the budget early, but without a second chunk nothing is decided.
        for old in dict.fromkeys(base.main[1:] or base.main) if trials.was_cut_short else ():
            if old in present and self.single_passes():
                self.grow(old, [one + OVERHANG for one in fixed], regardless=True)

    def grow(self, old: int, sizes: list[int], regardless: bool = False) -> int:
        """Probes the first of these sizes that is not too large, and gives the steps that it took."""
        trials, start = self.trials, run.steps
        cases = (resized(self.base, old, new, trials.evidence.is_tied) for new in sizes if new > old)
        case = next((one for one in cases if elements(one) <= MOST_ELEMENTS), None)
        if case is not None and (regardless or not trials.spent(SIZING_STEPS)):
            count = len(trials.done)
            variant = Variant(case, Support.LIKELY, f"called with {case.describe()}", "launch")
            trials.each([variant], regardless)
            # A forward that leaves out more than it did was not written for this size.
            spare = untouched(self.first).keys()
            trials.done[count:] = [
                one
                for one in trials.done[count:]
                if one.outcome.status < Status.RULE_FAILS or untouched(one.outcome).keys() <= spare
            ]
        return run.steps - start

    def stride(self, variants: list[Variant]) -> None:
        """If the upstream gradient reaches a kernel as it lies, each option may have a kernel that minds."""
        trials = self.trials
        strided = [
            one.outcome for one in trials.done if one.outcome.problem.probe.upstream_layout != "contiguous"
        ]
        if any(one.trace.launches and one.trace.launches.takes_strides for one in strided):
            for variant in [one for one in variants if trials.agrees(one)][:MOST_STRIDED]:
                probe = Probe.drawn(variant.case, trials.seeds[variant])
                probe.feature, probe.upstream_layout = Feature.STRIDES, "transposed"
                probe.condition = "the upstream gradient is not contiguous"
                trials.probe(variant, probe)

    def single_passes(self) -> dict[Stmt, list[Trial]]:
        """The loops in or around kernels that no agreeing probe ran twice, each with those that ran it."""
        found: dict[Stmt, list[Trial]] = {}
        agreed = [one for one in self.trials.agreed if one.outcome.trace.launches]
        for trial in agreed:
            for loop in trial.outcome.trace.loops:
                found.setdefault(loop, []).append(trial)
        return {
            loop: some
            for loop, some in found.items()
            if is_counted(loop) and all(one.outcome.trace.loops[loop] == 1 for one in some)
        }

    def rehearse(self) -> None:
        """With smaller blocks: first on the plainest call, then on those with longer axes."""
        tried: set[str] = set()
        for turn in range(4):
            for loop, some in self.single_passes().items():
                cases = {one.variant.case.main: one for one in reversed(some) if one.variant.witness is None}
                small = [one for one in cases.values() if max(one.variant.case.main, default=0) <= REGULAR]
                ranked = [some[0], *sorted(small, key=lambda one: -elements(one.variant.case))]
                trial = ranked[min(turn, len(ranked) - 1)]
                probe = trial.outcome.problem.probe
                if probe.case.key not in tried and loop in self.single_passes():
                    tried.add(probe.case.key)
                    case = replace(probe.case, tuning=Tuning.REHEARSED)
                    self.trials.probe(trial.variant, replace(probe, case=case))
