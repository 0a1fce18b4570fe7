"""The points at which one case is probed, besides a random one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf

import numpy as np

from analyzers.dialects.inputs import Floats, Integers
from analyzers.dialects.operator import Operator
from analyzers.dialects.sampling import Data, domain_of
from analyzers.inputs.cases import Case, Feature, Kind, Probe
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import Trace
from analyzers.syntax import tree
from analyzers.verify.compare import Outcome
from analyzers.verify.problems import FirstOrder
from autograd_core import Tensor, pause
from autograd_core.primitive import Trait

ORDINARY = (0.05, 0.15, 0.35, 0.65, 0.9, 1.1, 1.45, 1.8, 2.3, 2.7, 3.4, 4.5, 5.4, 6.7)
EXTREME = (1e-20, 1e-8, 15.0, 40.0, 120.0, 1e3)
#: Beyond where `exp` overflows in float32.
SINGLE = (50.0, 100.0)
#: A guard against exact zero promises that zero's neighbours are safe too; their squares underflow.
NEXT_TO_ZERO = 1e-170
MOST_CHUNKS = 48


def is_elementwise(outcome: Outcome) -> bool:
    """Whether moving one element of each input moves only that element of the one output."""
    problem = outcome.problem
    if len(outcome.outputs) != 1 or outcome.outputs[0].shape != problem.point[0].shape:
        return False
    output = outcome.outputs[0]
    if output.size < 2:
        return output.ndim == 0
    for place in (0, int(np.argmax(problem.point[0].real)), output.size - 1):
        moved = [np.array(data) for data in problem.point]
        for data in moved:
            if data.shape == output.shape:
                data.flat[place] *= 0.97
        try:
            with pause():
                changed = problem.truth([Tensor(data) for data in moved])[0].data != output
        except (Raised, Unsupported, ValueError):
            return False
        if np.delete(changed.ravel(), place).any():
            return False
    return True


def thresholds(trace: Trace) -> list[float]:
    """The numbers at which behaviour may change. A comparison's operand is often a shifted input."""
    bounds = {bound for bound in trace.thresholds if abs(bound) < 1e4}
    shifts = {
        float(node.value)
        for function in trace.entered
        for node in tree.walk(function)
        if isinstance(node, tree.Constant)
        and type(node.value) in (int, float)
        and 0.01 <= abs(node.value) <= 100
    }
    near = sorted(bounds, key=abs)[:8] + (sorted(shifts - bounds)[:6] if bounds else [])
    return sorted({sign * bound for bound in near for sign in (1, -1)})


def beside(bounds: Sequence[float]) -> list[float]:
    return [
        bound + side * 0.01 * (abs(bound) or 1)
        for bound in bounds
        if not 0 < abs(bound) < 1e-3
        for side in (1, -1)
    ]


def both_signs(values: Sequence[float]) -> list[float]:
    return [sign * value for value in values for sign in (1, -1)]


class Prober:
    def __init__(self, first: Outcome, seed: int, seen: Trace) -> None:
        """`first` is a random probe of the case, and `seen` what all probes do, these included."""
        problem = first.problem
        self.operator, self.mode, self.seed, self.seen = problem.operator, problem.mode, seed, seen
        self.case = case = problem.probe.case
        self.trace = first.trace
        #: The slots whose elements may each be set freely, with their intervals.
        self.free: dict[int, tuple[float, float]] = {}
        for at, slot in enumerate(case.slots):
            if (
                isinstance(slot.spec, Floats)
                and not slot.spec.layout
                and (interval := domain_of(slot.spec).interval)
            ):
                self.free[at] = interval
        #: Zeros and ties make a decomposition singular or degenerate, which no rule is expected to survive.
        self.decomposes = Trait.DECOMPOSES in first.forward_trace.traits

    def fresh(self, case: Case | None = None) -> Probe:
        self.seed += 1
        return Probe.drawn(case or self.case, self.seed)

    def with_values(self, changes: dict[int, Data], kind: Kind, condition: str, base: Probe) -> Probe:
        values = [
            np.asarray(changes.get(at, value), dtype=value.dtype) for at, value in enumerate(base.values)
        ]
        return replace(base, values=values, kind=kind, condition=condition)

    def upstreams(self) -> Iterator[Probe]:
        yield replace(self.fresh(), upstream="partly zero", condition="the upstream gradient has zeros")
        yield replace(self.fresh(), upstream="large", condition="the upstream gradient is large")
        if self.seen.reads_training:
            yield replace(self.fresh(), training=False, condition="not training")

    def memory(self) -> Iterator[Probe]:
        """Ordinary values, in memory as the engine may hand it over."""
        if self.trace.unwritten and not self.trace.draws:
            yield replace(self.fresh(), feature=Feature.DIRTY_MEMORY)
        if not self.operator.conventions.has_strides or self.mode != "vjp":
            return

        def strided(condition: str, probe: Probe) -> Probe:
            return replace(probe, feature=Feature.STRIDES, condition=condition)

        yield strided(
            "the upstream gradient is not contiguous", replace(self.fresh(), upstream_layout="transposed")
        )
        from_sum = replace(self.fresh(), upstream="uniform", upstream_layout="expanded")
        yield strided("the upstream gradient is expanded, as that of a sum is", from_sum)
        yield strided("the inputs are not contiguous", replace(self.fresh(), layout="transposed"))
        base = self.fresh()
        for at in [at for at in self.free if base.values[at].ndim > 1 and not self.decomposes][:1]:
            rows = {at: np.repeat(base.values[at][:1], len(base.values[at]), axis=0)}
            # Equal rows are ties, so only what both witnesses confirm counts.
            expanded = replace(self.with_values(rows, "special", "", base), layout="expanded")
            yield strided(f"`{self.case.slots[at].label}` is expanded along its first axis", expanded)
        again = "the backward runs a second time through a kept graph"
        yield replace(self.fresh(), feature=Feature.SECOND_BACKWARD, condition=again)

    def lone_outputs(self) -> Iterator[Probe]:
        """Some engines give the rule None for an output that the loss does not use."""
        yield replace(self.fresh(), upstream="first only", condition="only its first output is used")
        yield replace(self.fresh(), upstream="last only", condition="only its last output is used")

    def ordinary(self) -> Iterator[Probe]:
        """Smooth points on each side of each threshold."""
        if self.operator.elementwise:
            yield from self.sweep([*both_signs(ORDINARY), *beside(thresholds(self.seen))], "generic")
            return
        for scale in (4.0, 0.25):
            yield from self.scaled(scale, "generic", "")
        for sign, word in ((1, "positive"), (-1, "negative")):
            base = self.fresh()
            changes = {
                at: sign * np.abs(base.values[at])
                for at, interval in self.free.items()
                if interval == (-inf, inf)
            }
            if changes and not self.decomposes:
                yield self.with_values(changes, "generic", f"all inputs are {word}", base)
        for at in self.free if self.seen.thresholds - {0.0} and not self.decomposes else []:
            yield from self.scattered(at, beside(thresholds(self.seen)), "generic", "")

    def special(self) -> Iterator[Probe]:
        """Exact zeros, thresholds and ties."""
        if self.operator.elementwise:
            yield from self.sweep(sorted({0.0, 1.0, -1.0, *thresholds(self.seen)}), "special")
        else:
            for at in self.free:
                label = self.case.slots[at].label
                for count, words in ((1, "has a zero"), (3, "has several zeros"), (10**6, "is all zeros")):
                    if self.free[at][0] < 0 < self.free[at][1] and (count == 1 or not self.decomposes):
                        base = self.fresh()
                        zeroed = np.array(base.values[at])
                        zeroed.flat[:count] = 0
                        yield self.with_values({at: zeroed}, "special", f"`{label}` {words}", base)
        if not self.decomposes:
            yield from self.ties()

    def ties(self) -> Iterator[Probe]:
        base = self.fresh()
        places = list(self.free)
        for first, second in pairwise(places):
            if (
                base.values[first].shape == base.values[second].shape
                and self.free[first] == self.free[second]
            ):
                labels = [self.case.slots[at].label for at in (first, second)]
                yield self.with_values(
                    {second: base.values[first]}, "special", "`{}` equals `{}`".format(*labels), base
                )
        for at in places[:1] if not self.operator.elementwise else []:
            values = base.values[at]
            if values.size > 2 and values.dtype.kind == "f":
                tied = np.where(values > np.quantile(values, 0.6), values.max(), values)
                tied = np.where(values < np.quantile(values, 0.4), values.min(), tied)
                yield self.with_values({at: tied}, "special", f"`{self.case.slots[at].label}` has ties", base)

    def integers(self) -> Iterator[Probe]:
        for at, slot in enumerate(self.case.slots):
            if not isinstance(slot.spec, Integers) or slot.spec.distinct:
                continue
            base = self.fresh()
            if base.values[at].size > 1:
                repeated = np.array(base.values[at])
                repeated.flat[1] = repeated.flat[-1] = repeated.flat[0]
                probe = self.with_values({at: repeated}, "generic", f"`{slot.label}` repeats a value", base)
                yield replace(probe, feature=Feature.REPEATED_INDEX)
            for sentinel in (
                sorted(self.trace.sentinels) if slot.spec.high is None and base.values[at].size > 1 else []
            ):
                marked = np.array(base.values[at])
                marked.flat[0] = sentinel
                probe = self.with_values({at: marked}, "generic", f"`{slot.label}` holds {sentinel}", base)
                yield replace(probe, feature=Feature.SENTINEL)

    def extreme(self) -> Iterator[Probe]:
        if self.operator.elementwise:
            guarded = [NEXT_TO_ZERO] if len(self.free) == 1 and guards_zero(self.operator, self.seen) else []
            yield from self.sweep(both_signs([*EXTREME, *guarded]), "extreme")
            yield from self.sweep(both_signs(SINGLE), "single")
        elif not self.decomposes:
            yield from self.scaled(400.0, "extreme", "the inputs are large")
            yield from self.scaled(1e-20, "extreme", "the inputs are tiny")
            yield from self.scaled(50.0, "single", "the inputs are large")

    def scaled(self, scale: float, kind: Kind, condition: str) -> Iterator[Probe]:
        base = self.fresh()
        unbounded = [at for at, (low, high) in self.free.items() if low in (0, -inf) and high in (0, inf)]
        # Scaling a side input too would compound, and leave the range that the design promises.
        chosen = unbounded if kind == "generic" else unbounded[:1]
        if chosen:
            yield self.with_values({at: scale * base.values[at] for at in chosen}, kind, condition, base)

    def scattered(self, at: int, points: Sequence[float], kind: Kind, condition: str) -> Iterator[Probe]:
        low, high = self.free[at]
        inside = [point for point in points if low < point < high]
        size = max(self.fresh().values[at].size // 2, 1)
        for start in range(0, min(len(inside), 3 * size), size):
            base = self.fresh()
            values, part = np.array(base.values[at]), inside[start : start + size]
            values.flat[np.random.default_rng(self.seed).permutation(values.size)[: len(part)]] = part
            yield self.with_values({at: values}, kind, condition, base)

    def sweep(self, points: Sequence[float], kind: Kind) -> Iterator[Probe]:
        """Puts the points into each input in turn: all in one long vector if the operator takes one."""
        for at, (low, high) in self.free.items():
            inside = [point for point in points if low < point < high]
            slot = self.case.slots[at]
            if not inside or (isinstance(slot.spec, Floats) and slot.spec.complex):
                continue
            if slot.spec.shape == "same" and (
                probe := self.filled(at, inside, replace(self.case, main=(len(inside),)), kind)
            ):
                yield probe
                continue
            size = self.fresh().values[at].size
            for start in range(0, len(inside) if size else 0, size or 1)[
                : MOST_CHUNKS if at == min(self.free) else 4
            ]:
                if probe := self.filled(at, inside[start : start + size], self.case, kind):
                    yield probe

    def filled(self, at: int, points: Sequence[float], case: Case, kind: Kind) -> Probe | None:
        """A probe with these points in one input, less those at which the forward is not finite."""
        try:
            base = self.fresh(case)
            values = np.array(base.values[at])
            values.flat[: len(points)] = points
            probe = self.with_values({at: values}, kind, "", base)
            problem = FirstOrder(self.operator, probe, self.mode)
            with pause():
                (output,) = problem.truth([Tensor(data) for data in problem.point])
            if output.shape != values.shape:
                return probe if case is self.case else None
        except (Raised, Unsupported, IndexError, ValueError):
            return None
        return self.with_values(
            {at: np.where(np.isfinite(output.data), values, base.values[at])}, kind, "", base
        )


def guards_zero(operator: Operator, seen: Trace) -> bool:
    return any(
        isinstance(node, tree.Compare)
        and node.operators[0] in ("==", "!=")
        and isinstance(node.operands[1], tree.Constant)
        and node.operands[1].value == 0
        and node.span in seen.sides
        for rule in operator.rules
        for node in tree.walk(rule.node)
    )
