"""The same call with other sizes and numbers, on which an edit that fits only by coincidence fails."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Several
from analyzers.dialects.shapes import Sizes, resolve
from analyzers.inputs.cases import Case, Probe
from analyzers.limits import WITNESS_ELEMENTS
from analyzers.repair.shrinking import examine_like
from analyzers.verify.compare import Outcome, Status
from analyzers.verify.faults import Verification

#: Each size that changes, with what it becomes.
Growth = Mapping[int, int]
MOST_SIZES = 5


def resized(verification: Verification, model: Outcome) -> list[tuple[Outcome, Outcome]]:
    """Pairs of a control with the sizes of `model`, and a probe with others. Both have fresh values.

    The control shows whether such values suit the operator at all.
    """
    probe, case = model.problem.probe, model.problem.probe.case

    def tried(other: Case) -> Outcome | None:
        with suppress(IndexError, ValueError):
            if all(prod(resolve(one.spec.shape, other.main)) <= WITNESS_ELEMENTS for one in other.slots):
                drawn = replace(Probe.drawn(other, probe.seed), training=probe.training)
                outcome = examine_like(verification, model, drawn)
                # A rule may refuse sizes that its forward takes, whatever the edit.
                if outcome.status in (Status.AGREES, Status.WRONG, model.status):
                    return outcome
        return None

    control = tried(case)
    if control is None:
        return []
    shapes = [resolve(one.spec.shape, case.main) for one in case.slots]
    sizes = sorted({size for shape in shapes for size in shape if size > 1})[-MOST_SIZES:]
    # One size at a time, since the forward may insist on some, and since two may only be in proportion.
    found = [next(filter(None, map(tried, growths(case, size, sizes))), None) for size in sizes]
    found += map(tried, other_numbers(case))
    return [(control, one) for one in found if one]


def growths(case: Case, size: int, sizes: list[int]) -> Iterator[Case]:
    """From the least change to the most. Doubling keeps whatever divided a size."""
    for growth in ({size: 2 * size + 1}, {size: 2 * size}, {one: 2 * one for one in sizes}):
        for options in (False, True):
            inputs = {name: grown(spec, case.main, growth, options) for name, spec in case.inputs.items()}
            yield replace(case, main=mapped(case.main, growth), inputs=inputs)


def grown(spec: Input, main: Sizes, growth: Growth, options: bool) -> Input:
    """With `options`, a whole number that equals a size follows it."""
    if isinstance(spec, Several):
        return replace(spec, items=tuple(grown(one, main, growth, options) for one in spec.items))
    if isinstance(spec, Floats | Integers | Mask):
        return replace(spec, shape=mapped(resolve(spec.shape, main), growth))
    return Fixed(mapped(spec.value, growth)) if options and isinstance(spec, Fixed) else spec


def mapped(value: Any, growth: Growth) -> Any:
    if type(value) in (tuple, list):
        return type(value)(mapped(one, growth) for one in value)
    return growth.get(value, value) if type(value) is int else value


def other_numbers(case: Case) -> Iterator[Case]:
    """A little nearer to zero, which keeps a probability or a rate in its range."""
    for name, spec in case.inputs.items():
        if isinstance(spec, Fixed) and type(spec.value) is float and spec.value:
            yield case.changed({name: Fixed(0.83 * spec.value)})
