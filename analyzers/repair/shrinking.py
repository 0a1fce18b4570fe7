"""Shrinks a counterexample to a small shape and round numbers. Every step is examined again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from analyzers.dialects.inputs import Floats
from analyzers.dialects.sampling import Data, domain_of
from analyzers.dialects.shapes import resolve
from analyzers.inputs.cases import Probe, Slot
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.interpreter.state import run
from analyzers.verify.compare import Outcome, Status, examine
from analyzers.verify.faults import Fault, Verification
from analyzers.verify.kernel_fit import untouched
from analyzers.verify.problems import FirstOrder, HigherOrder, Problem
from autograd_core import Tensor

#: Shrinking ends when it has taken both this many steps and this many attempts.
STEPS = 6_000
ATTEMPTS = 8
PLAIN_NUMBERS = (1.0, 2.0, 0.5, -1.0, -2.0, -0.5)
#: Arrays are rounded to multiples of these, coarsest first.
GRAINS = (1.0, 0.5, 0.1, 0.01)
#: The structured domains whose members are still members after rounding to a tenth.
SURVIVE_ROUNDING = (
    "symmetric",
    "positive definite",
    "invertible",
    "positive spectrum",
    "lower triangular",
    "upper triangular",
)


class EvenlyWeighted(HigherOrder):
    """A higher order at which every upstream gradient but the first is one number."""

    def __init__(self, inner: Problem, upstream: Sequence[Data], weight: float) -> None:
        super().__init__(inner, upstream)
        self.weight = weight

    def cotangents(self, outputs: Sequence[Tensor]) -> list[Data]:
        return [np.full_like(output.data, self.weight) for output in outputs]


def first_order_of(problem: Problem) -> FirstOrder:
    while isinstance(problem, HigherOrder):
        problem = problem.inner
    assert isinstance(problem, FirstOrder)
    return problem


def upstream_of(outcome: Outcome) -> list[Data]:
    """The upstream gradient of the first order."""
    problem = outcome.problem
    if problem.order == 1:
        return outcome.cotangents
    while isinstance(problem, HigherOrder) and problem.order > 2:
        problem = problem.inner
    return problem.point[len(first_order_of(problem).point) :]


def examine_like(verification: Verification, model: Outcome, probe: Probe, weight: float = 1.0) -> Outcome:
    """Examines another probe in the mode and at the order of `model`."""
    mode = model.problem.mode
    problem: Problem = FirstOrder(verification.operator, probe, mode)
    try:
        while problem.order < model.problem.order:
            outputs = problem.truth([Tensor(data) for data in problem.point])
            problem = EvenlyWeighted(problem, problem.cotangents(outputs), weight)
        return examine(problem, set(verification.differentiated.get(mode, ())), confirm=False)
    except OutOfTime:
        raise
    except Stop as stop:
        return Outcome(problem, Status.FORWARD_FAILS, stop)


def shrink(verification: Verification, fault: Fault) -> Outcome | None:
    if fault.outcome is None or fault.outcome.status is Status.AGREES:
        return fault.outcome
    shrinker = Shrinker(verification, fault.outcome)
    if not shrinker.isolate_element() and not fault.needs_shape:
        shrinker.reduce_shape()
    shrinker.round_inputs()
    shrinker.round_upstream()
    return shrinker.best


class Shrinker:
    def __init__(self, verification: Verification, outcome: Outcome) -> None:
        self.verification = verification
        self.original = self.best = outcome
        self.limit, self.attempts = run.steps + STEPS, 0

    @property
    def probe(self) -> Probe:
        return replace(self.best.problem.probe, upstream=upstream_of(self.best))

    def attempt(self, probe: Probe) -> bool:
        for weight in (1.0, 2.0) if self.original.problem.order > 1 else (1.0,):
            self.attempts += 1
            if run.steps > self.limit and self.attempts > ATTEMPTS:
                break
            outcome = examine_like(self.verification, self.original, probe, weight)
            # Kernels check no shapes, so a smaller case may run although its arguments no longer fit.
            fits = untouched(outcome).keys() <= untouched(self.original).keys()
            if fits and shows_the_same(outcome, self.original):
                self.best = outcome
                return True
        return False

    def isolate_element(self) -> bool:
        """Of an elementwise operator's arrays, only the element that is wrong matters."""
        outcome, probe = self.best, self.probe
        arrays = [*probe.values, *upstream_of(outcome)]
        alike = all(array.shape in (probe.case.main, ()) for array in arrays) and not probe.patterns
        if not (self.verification.operator.elementwise and alike and probe.case.main):
            return False
        if len(outcome.element) != len(probe.case.main):
            return False
        picked = [array[outcome.element].reshape(1) if array.ndim else array for array in arrays]
        case, count = replace(probe.case, main=(1,)), len(probe.values)
        if any(isinstance(slot.spec.shape, tuple) and slot.spec.shape for slot in case.slots):
            return False
        return self.attempt(replace(probe, case=case, values=picked[:count], upstream=picked[count:]))

    def reduce_shape(self) -> None:
        probe = self.original.problem.probe
        for main in smaller_shapes(probe.case.main):
            case = replace(probe.case, main=main)
            try:
                drawn = Probe.drawn(case, probe.seed)
                values = [
                    corner(old, slot, main) if is_free(slot) and not probe.patterns else new
                    for slot, old, new in zip(case.slots, probe.values, drawn.values, strict=True)
                ]
            except (IndexError, ValueError):
                continue
            if self.attempt(replace(probe, case=case, values=values, patterns=drawn.patterns)):
                return

    def round_inputs(self) -> None:
        for at, slot in enumerate(self.probe.case.slots):
            if isinstance(slot.spec, Floats):
                values = self.probe.values
                for rounded in roundings(values[at], slot.spec, self.probe.kind == "generic"):
                    changed = [*values[:at], rounded, *values[at + 1 :]]
                    if np.array_equal(rounded, values[at]) or self.attempt(
                        replace(self.probe, values=changed)
                    ):
                        break

    def round_upstream(self) -> None:
        upstream = upstream_of(self.best)
        # Zeros stay, since they may be the point.
        options = [
            [np.asarray((one != 0) * number).astype(one.dtype) for one in upstream] for number in (1, 2)
        ]
        options += [[to_grain(one, grain) for one in upstream] for grain in GRAINS]
        any(self.attempt(replace(self.probe, upstream=option)) for option in options)


def shows_the_same(outcome: Outcome, original: Outcome) -> bool:
    if outcome.status is not original.status:
        return False
    if outcome.stop and original.stop:
        return type(outcome.stop) is type(original.stop) and outcome.stop.span == original.stop.span
    same_place = (outcome.variable, outcome.form) == (original.variable, original.form)
    # A true gradient of zero hides what the pattern is.
    telling = bool(outcome.expected) or not original.expected
    return same_place and telling and outcome.by_differences <= original.by_differences


def smaller_shapes(main: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Of the same rank, so that each axis option keeps its meaning."""
    ends = [(2,), (2, 1), (2, 2), (2, 3), (3, 2), (2, 2, 2), (2,) * len(main)]
    shapes = [(*(1,) * (len(main) - len(end)), *end) for end in ends if len(end) <= len(main)]
    return [shape for shape in dict.fromkeys(shapes) if prod(shape) < prod(main)]


def is_free(slot: Slot) -> bool:
    return isinstance(slot.spec, Floats) and domain_of(slot.spec).interval is not None


def corner(values: Data, slot: Slot, main: tuple[int, ...]) -> Data:
    """The first elements, which is where probes put their zeros."""
    return np.resize(values, resolve(slot.spec.shape, main))


def to_grain(values: Data, grain: float) -> Data:
    """Rounds, but not to zero."""
    if values.dtype.kind == "c":
        return np.asarray(to_grain(values.real, grain) + 1j * to_grain(values.imag, grain))
    steps = np.sign(values) * np.maximum(np.round(np.abs(values) / grain), 1)
    return np.asarray(np.round(steps * grain, 6))


def to_digits(values: Data, digits: int) -> Data:
    return np.array([float(f"{one:.{digits}g}") for one in values.flat]).reshape(values.shape)


def roundings(values: Data, spec: Floats, ordinary: bool) -> Iterator[Data]:
    interval = domain_of(spec).interval
    if interval is None:
        if spec.domain in SURVIVE_ROUNDING:
            yield from (np.asarray(np.round(values, places)) for places in (1, 2))
        return
    options = [to_grain(values, grain) for grain in GRAINS]
    if values.dtype.kind == "f" and not ordinary:
        options = [to_digits(values, digits) for digits in (1, 2)]
    elif values.dtype.kind == "f" and values.size == 1:
        options = [*(np.full_like(values, number) for number in PLAIN_NUMBERS), *options]
    low, high = interval
    yield from (one for one in options if np.all((low < one.real) & (one.real < high)))
