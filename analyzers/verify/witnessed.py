"""From a call that a caller made to inputs of the operator alone: that very call, and small ones like it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Omitted, Several, Shape
from analyzers.dialects.sampling import Data
from analyzers.dialects.shapes import Sizes, relation_to
from analyzers.inputs.cases import Case, Probe
from analyzers.inputs.evidence import Evidence
from analyzers.inputs.structure import range_of, structure_of
from analyzers.interpreter.arrays import Array, Record, leaves
from analyzers.interpreter.values import Module, Opaque
from analyzers.runtime.engine import is_inexact
from analyzers.runtime.recording import Call
from analyzers.witness.runs import Run

#: A call with more elements than this is probed only in smaller sizes.
MOST_ELEMENTS = 3000
#: Larger sizes are made smaller.
SMALL = 6


def is_opaque(value: object) -> bool:
    return (
        any(map(is_opaque, value)) if isinstance(value, tuple | list) else isinstance(value, Opaque | Module)
    )


def nested(value: Any, leaf: Callable[[Array], Input]) -> Input:
    if isinstance(value, Array):
        return leaf(value)
    if not leaves(value):
        return Fixed(value)
    if isinstance(value, dict):
        return Several(tuple(nested(item, leaf) for item in value.values()), tuple(value))
    items = tuple(nested(item, leaf) for item in value)
    if isinstance(value, Record) and value.owner is not None:
        return Several(items, value.names, value.owner)
    return Several(items, is_list=isinstance(value, list))


def given_arguments(run: Run, call: Call) -> dict[str, Any]:
    """Those that the call passes. One that is left to its default is no input, so it is told apart."""
    defaults = {one.name: one.default for one in run.target.parameters}
    return {name: value for name, value in (call.arguments or {}).items() if value is not defaults[name]}


def tied_options(run: Run, call: Call) -> set[str]:
    """The integers that equal a size of one of the arrays."""
    sizes = {size for array in leaves(call.arguments) for size in array.shape if size > 2}
    given = given_arguments(run, call).items()
    return {name for name, value in given if type(value) is int and value in sizes} - run.invented(call)


def structure_in(call: Call, name: str, array: Array) -> str | None:
    """A diagonal matrix that the caller does not compute is only the simplest example of some other kind."""
    structure = structure_of(array.data)
    sources = [one for holder, one in zip(call.holders, call.sources, strict=False) if holder == name]
    return None if structure == "diagonal" and not any(one.origin for one in sources) else structure


def with_constants(case: Case, call: Call) -> Case:
    """Only what requires a gradient in the call does."""
    needed = {name for name, source in zip(call.holders, call.sources, strict=False) if source.requires_grad}
    return replace(case, constant=frozenset(slot.parameter for slot in case.slots if needed) - needed)


def exact_probe(run: Run, call: Call) -> Probe:
    """The call as it was made, with the upstream gradient that it got."""
    given, values = given_arguments(run, call), list[Data]()

    def leaf(array: Array) -> Input:
        if not is_inexact(array) or array.sparsity:
            return Fixed(array)
        values.append(array.data)
        domain = structure_of(array.data) or "real"
        return Floats(array.shape, domain, array.dtype.kind == "c", array.dtype.name)

    inputs = {
        one.name: nested(given[one.name], leaf) if one.name in given else Omitted()
        for one in run.target.parameters
    }
    case = with_constants(Case((), inputs, device=run.case.device), call)
    return Probe(case, values, run.seed, upstream=call.upstream or "random")


def smaller(sizes: set[int]) -> dict[int, int]:
    """Equal sizes stay equal and others stay apart. A multiple stays one, and odd stays odd."""
    found = {size: size for size in sizes if size <= SMALL}
    for size in sorted(sizes - found.keys()):
        step = max((found[other] for other in found if other > 1 and size % other == 0), default=1)
        step = step if step <= SMALL else 1
        options = range(max(2 * step, 3), size, step)
        found[size] = next(
            (one for one in options if one % 2 == size % 2 and one not in found.values()), size
        )
    return found


class Likeness:
    """Calls with the options and the kinds of array of a witnessed one, and values that are drawn afresh."""

    def __init__(self, run: Run, call: Call, evidence: Evidence) -> None:
        self.run, self.call, self.evidence = run, call, evidence
        self.given, self.invented = given_arguments(run, call), run.invented(call)
        self.arrays = leaves(self.given)
        primary = leaves(self.given.get(evidence.primary or "")) or [*filter(is_inexact, self.arrays)]
        self.main = primary[0].shape if primary else ()

    def cases(self) -> Iterator[Case]:
        """Best first. The forward may insist on sizes, so the first that runs is the one to take."""
        sizes = {size for array in self.arrays for size in array.shape}
        small = smaller(sizes)
        if len(self.main) > 1 and self.main[0] < 2:
            # A batch of one hides a mean in place of a sum.
            batch = next(size for size in range(2, 99) if size not in small.values())
            yield self.case(small, batch)
        yield self.case(small)
        if sum(array.data.size for array in self.arrays) <= MOST_ELEMENTS:
            yield self.case({})
        yield with_constants(self.case(small), self.call)

    def case(self, sizes: dict[int, int], batch: int | None = None) -> Case:
        def resized(shape: Sizes) -> Sizes:
            return tuple(sizes.get(size, size) for size in shape)

        main = resized(self.main)

        def spec_of(name: str, array: Array) -> Input:
            shape = resized(array.shape)
            relation = relation_to(main, shape)
            if batch and not isinstance(relation, str) and shape[:1] == main[:1] and len(shape) > 1:
                relation = (batch, *shape[1:])
            return self.drawn_like(name, array, relation)

        inputs: dict[str, Input] = {}
        for name, choices in self.evidence.choices.items():
            value = self.given.get(name)
            if name in self.evidence.settled or is_opaque(value):
                inputs[name] = choices[0].input
            elif name not in self.given:
                inputs[name] = Omitted()
            elif type(value) is int or (isinstance(value, tuple) and set(map(type, value)) == {int}):
                inputs[name] = Fixed(resized((value,))[0] if isinstance(value, int) else resized(value))
            else:
                inputs[name] = nested(value, lambda array, name=name: spec_of(name, array))  # type: ignore[misc]
        return Case((batch, *main[1:]) if batch else main, inputs, device=self.run.case.device)

    def drawn_like(self, name: str, array: Array, shape: Shape) -> Input:
        data, guess = array.data, self.evidence.choices[name][0].input
        if array.sparsity or not data.size:
            return replace(guess, shape=shape) if isinstance(guess, Floats) else Fixed(array)
        if array.dtype.kind == "b":
            return Mask(shape)
        if array.dtype.kind == "i":
            spec = integers_like(array, shape, {size for one in self.arrays for size in one.shape})
            if name in self.invented and isinstance(spec, Integers) and isinstance(guess, Integers):
                return replace(spec, distinct=guess.distinct)  # A few drawn labels differ by chance.
            return spec
        if name in self.invented and isinstance(guess, Floats):
            return replace(guess, shape=shape, domain=structure_of(data) or guess.domain)
        # A test that happens to draw positive numbers does not rule negative ones out.
        domain = (
            structure_in(self.call, name, array)
            or (range_of(data) if self.run.caller.is_product else None)
            or "real"
        )
        is_scalar = (
            data.size == 1 and array.dtype.kind == "f" and np.isfinite(value := float(data.flat[0])) and value
        )
        around = sorted((0.8 * value, 1.2 * value)) if is_scalar else None
        return Floats(
            shape, (around[0], around[1]) if around else domain, array.dtype.kind == "c", array.dtype.name
        )


def integers_like(array: Array, shape: Shape, sizes: set[int]) -> Input:
    data = array.data
    values = (
        data[data >= -1] if np.sum(data < -1) == np.sum(data == data.min()) else data
    )  # Less an ignored label.
    if data.size < 3 or not values.size or (data.ndim == 1 and np.all(np.diff(data) >= 0)):
        return Fixed(array)  # Lengths or offsets, which must fit the other arguments.
    if data.ndim == 1 and sorted(data) == list(range(data.size)):
        return Integers(shape, distinct=True)
    is_index = values.min() >= 0 and values.max() < max(sizes)
    return Integers(shape) if is_index else Integers(shape, int(values.min()), int(values.max()) + 1)
