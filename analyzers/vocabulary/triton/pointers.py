"""Pointers, block pointers and tensor descriptors, and the loads, stores and atomics through them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from analyzers.interpreter.launches import Hazard, StrayAccess
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.storage import Places
from analyzers.interpreter.values import MISSING, Builtin, Object
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.triton.blocks import (
    Block,
    NeedsOrder,
    Unordered,
    aligned,
    binary,
    check_lanes,
    converted,
    to_block,
)
from analyzers.vocabulary.triton.dtypes import BOOL, INT64, PointerType, Type, plain
from analyzers.vocabulary.triton.memory import Access, Buffer, Use, current
from analyzers.vocabulary.triton.shapes import arange, to_shape
from autograd_core import Tensor, is_recording, ops
from autograd_core.tensor import Array as Data

#: What a load or a store costs, in the interpreter's steps.
ACCESS_STEPS = 3


class Pointer(Block):
    """Offsets into one buffer. `name` is the kernel's parameter that it comes from."""

    def __init__(self, offsets: Tensor, buffer: Buffer, element: Type, name: str) -> None:
        super().__init__(offsets, INT64)
        self.buffer, self.element, self.name = buffer, element, name

    def rearranged(self, look: Callable[[Tensor], Tensor]) -> Pointer:
        return Pointer(look(self.tensor), self.buffer, self.element, self.name)

    def attribute(self, name: str) -> Any:
        return PointerType(self.element) if name in ("dtype", "type") else super().attribute(name)

    def truth(self) -> bool:
        return True

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        if operator in ("==", "!=") and other is None:
            return operator == "!="
        if operator in ("*", "/", "//", "%"):
            raise Raised("TypeError", f"`{operator}` is applied to a pointer", inferred=True)
        if other is MISSING or operator not in ("+" if reflected else "+-") or isinstance(other, Pointer):
            raise Unsupported(f"`{operator}` on a pointer is not understood")
        step = to_block(other)
        if step.type.kind == "f":
            raise Raised("TypeError", "a float is added to a pointer", inferred=True)
        if step.is_indirect:
            run.trace.launched().is_indirect = self.buffer.is_looked_up = True
        a, b = aligned(self.tensor, step.tensor)
        return self.rearranged(lambda _: Tensor(a.data + b.data if operator == "+" else a.data - b.data))


@dataclass(eq=False)
class Window(Object):
    """A block pointer, or with no `offsets` a tensor descriptor."""

    base: Pointer
    shape: Sequence[Any]
    strides: Sequence[Any]
    block_shape: tuple[int, ...]
    offsets: Sequence[Any] | None = None

    def attribute(self, name: str) -> Any:
        if name in ("dtype", "type"):
            return self.base.element if self.offsets is None else PointerType(self.base.element)
        method = (DESCRIPTOR_METHODS if self.offsets is None else TABLE).get(name)
        if method is not None:
            return Builtin(f"descriptor.{name}", partial(method, self))
        return {"block_shape": self.block_shape, "shape": tuple(self.shape)}.get(name, MISSING)

    def lanes(self, checked: Any) -> tuple[Pointer, Block | None]:
        """Its pointers, and which lie inside the shape along the `checked` axes."""
        rank, pointer, mask = len(self.block_shape), self.base, None
        checked = [checked] if isinstance(checked, int) else checked or ()
        rows = zip(self.shape, self.strides, self.block_shape, self.offsets or (), strict=True)
        for axis, (size, stride, length, offset) in enumerate(rows):
            steps = arange(0, length).item(tuple(slice(None) if at == axis else None for at in range(rank)))
            index = binary("+", Block(steps.tensor, INT64), offset)
            pointer = pointer.operate("+", binary("*", index, stride), False)
            if axis in checked:
                inside = binary("&", binary(">=", index, 0), binary("<", index, size))
                mask = inside if mask is None else binary("&", mask, inside)
        return pointer, mask


def to_pointer(value: Any) -> Pointer:
    if not isinstance(known(value), Pointer):
        raise Raised("TypeError", "a kernel uses something that is no tensor as a pointer", inferred=True)
    assert isinstance(value, Pointer)
    return value


def listed(value: Any) -> list[Any]:
    return [plain(one) for one in value] if isinstance(value, tuple | list) else [plain(value)]


def filled(data: Data, shape: tuple[int, ...]) -> Data:
    """On small blocks, a copy is quicker than a broadcast view."""
    return data if data.shape == shape else np.full(shape, data)


class Lanes:
    """The lanes of one access that are not masked. Masked ones may point anywhere."""

    def __init__(self, pointer: Pointer, mask: Any, *values: Any, is_shared: bool = False) -> None:
        """Unless it `is_shared`, each program has lanes of its own even if all point to the same place."""
        self.pointer, programs = pointer, current().programs
        given = [converted(to_block(one), pointer.element) for one in values]
        masks = [] if plain(mask) is None else [converted(to_block(mask), BOOL)]
        offsets, *rest = every = aligned(pointer.tensor, *given, *masks)
        self.values = rest[: len(given)]
        count, *sizes = map(max, zip(*(one.data.shape for one in every), strict=True))
        self.shape = shape = (count if is_shared else len(programs), *sizes)
        check_lanes(prod(shape))
        run.spend(ACCESS_STEPS)
        self.keep = filled(rest[-1].data, shape) if masks else np.ones(shape, bool)
        #: The mask before it is broadcast: along an axis of length 1, it tests nothing.
        self.tested = rest[-1].data.shape if masks else (1,) * len(shape)
        self.offsets = filled(offsets.data, shape)
        self.places: Places = self.offsets[self.keep]
        #: For lanes that all programs share, the first; `load` adds the last.
        self.programs: Places = programs[: shape[0]].repeat(self.keep.reshape(shape[0], -1).sum(1))

    def enter(self, use: Use, values: Data | None = None) -> None:
        """Checks the access against the storage, and puts it on record."""
        buffer, places = self.pointer.buffer, self.places
        size = buffer.flat.size
        if places.size and (places.min() < 0 or places.max() >= size):
            stray = places[(places < 0) | (places >= size)][0]
            verb = "reads" if use == "reads" else "writes"
            words = f"{verb} outside `{self.pointer.name}`, at element {stray} of {size}"
            raise StrayAccess(Hazard(run.span, words, current().describe()), self.overhangs(size))
        buffer.accesses.append(Access(use, places, self.programs, run.span, values))
        if run.dirty_memory and use != "writes" and np.isnan(buffer.flat.data[places]).any():
            launches, words = (
                run.trace.launched(),
                f"reads elements of `{self.pointer.name}` that nothing wrote",
            )
            launches.stale = launches.stale or Hazard(run.span, words, current().describe())

    def overhangs(self, size: int) -> bool:
        """Whether a whole unmasked block starts inside the storage and ends outside it, along an axis
        that the launcher rounded up."""
        inside = (self.offsets >= 0) & (self.offsets < size)
        lengths = {length for count, length in run.trace.launched().rounded if size % count == 0}
        launch, length = current(), self.shape[-1]
        # The launcher may round by itself: its grid function covers arrays that are all of this size.
        is_uniform = all(one.flat.size == size for one in launch.buffers.values())
        if launch.is_fitted and is_uniform and prod(launch.grid) == -(-size // length):
            lengths.add(length)
        return any(
            (self.keep.all(axis) & inside.take(0, axis) & ~inside.take(-1, axis)).any()
            for axis in range(1, len(self.shape))
            if self.shape[axis] in lengths and self.tested[axis] == 1
        )

    def value(self, at: int = 0) -> Tensor:
        value = self.values[at]
        if not value.requires_grad:
            return Tensor(filled(value.data, self.shape)[self.keep])
        return ops.getitem(ops.broadcast_to(value, self.shape), Tensor(self.keep))

    def spread(self, found: Tensor, other: Tensor | None = None) -> Tensor:
        """A whole block from the values of these lanes. Masked lanes hold zero, as in compiled code."""
        rest = Tensor(np.zeros((), found.dtype)) if other is None else other
        if is_recording() and (rest.requires_grad or found.requires_grad):
            return ops.index_put(ops.broadcast_to(rest, self.shape), Tensor(self.keep), found)
        data = np.full(self.shape, rest.data, found.dtype)
        data[self.keep] = found.data
        return Tensor(data)


def load(
    pointer: Any,
    mask: Any = None,
    other: Any = None,
    boundary_check: Any = (),
    padding_option: str = "",
    cache_modifier: str = "",
    eviction_policy: str = "",
    volatile: bool = False,
) -> Block:
    if isinstance(pointer, Window):
        (pointer, mask), other = pointer.lanes(boundary_check), np.nan if padding_option == "nan" else None
    pointer, launch = to_pointer(pointer), current()
    lanes = Lanes(pointer, mask, *([] if plain(other) is None else [other]), is_shared=True)
    buffer = pointer.buffer
    lanes.enter("reads")
    if lanes.shape[0] < len(launch.programs):
        last = np.full_like(lanes.places, launch.programs[-1])
        buffer.accesses.append(Access("reads", lanes.places, last, run.span))
    found = buffer.read(lanes.places)
    block = Block(lanes.spread(found, *lanes.values), pointer.element)
    block.is_loaded, block.is_indirect = True, pointer.element.kind == "i"
    return block


def store(
    pointer: Any,
    value: Any,
    mask: Any = None,
    boundary_check: Any = (),
    cache_modifier: str = "",
    eviction_policy: str = "",
) -> None:
    if isinstance(pointer, Window):
        pointer, mask = pointer.lanes(boundary_check)
    pointer = to_pointer(pointer)
    lanes = Lanes(pointer, mask, value)
    values = lanes.value()
    lanes.enter("writes", values.data)
    pointer.buffer.write(lanes.places, values)


def update(lanes: Lanes, combine: Callable[[Tensor, Places], Tensor]) -> Block:
    """An atomic operation. `combine` gives the new values from the old ones, for some of the lanes."""
    pointer, places = lanes.pointer, lanes.places
    buffer = pointer.buffer
    lanes.enter("updates")
    found, pending = Tensor(np.zeros(places.shape, buffer.flat.dtype)), np.arange(places.size)
    rounds = 0
    while pending.size:
        run.spend()
        first = np.unique(places[pending], return_index=True)[1]
        turn, pending, rounds = pending[first], np.delete(pending, first), rounds + 1
        old = ops.getitem(buffer.flat, Tensor(places[turn]))
        found = ops.index_put(found, Tensor(turn), old)
        buffer.write(places[turn], combine(old, turn))
    is_ordered = rounds < 2 or len(current().programs) == 1
    return (Block if is_ordered else Unordered)(lanes.spread(found), pointer.element)


def atomic(combine: Callable[[Tensor, Tensor], Tensor], signals: bool = False) -> Callable[..., Block]:
    def function(pointer: Any, val: Any, mask: Any = None, sem: Any = None, scope: Any = None) -> Block:
        if signals:
            in_turn()
        lanes = Lanes(to_pointer(pointer), mask, val)
        values = lanes.value()
        return update(lanes, lambda old, turn: combine(old, ops.getitem(values, Tensor(turn))))

    return function


def atomic_add(pointer: Any, val: Any, mask: Any = None, sem: Any = None, scope: Any = None) -> Block:
    if len(current().programs) == 1:
        return atomic(ops.add)(pointer, val, mask)
    lanes = Lanes(to_pointer(pointer), mask, val)
    lanes.enter("updates")
    pointer.buffer.write(lanes.places, lanes.value(), accumulate=True)
    return Unordered(Tensor(np.zeros(lanes.shape)), pointer.element)


def atomic_cas(pointer: Any, cmp: Any, val: Any, sem: Any = None, scope: Any = None) -> Block:
    in_turn()
    lanes = Lanes(to_pointer(pointer), None, cmp, val)
    expected: Data = lanes.value(0).data
    values = lanes.value(1)
    return update(
        lanes, lambda old, turn: ops.where(old.data == expected[turn], ops.getitem(values, Tensor(turn)), old)
    )


def in_turn() -> None:
    current().is_synchronised = True
    if len(current().programs) > 1:
        raise NeedsOrder


def make_block_ptr(base: Any, shape: Any, strides: Any, offsets: Any, block_shape: Any, order: Any) -> Window:
    return Window(to_pointer(base), listed(shape), listed(strides), to_shape(block_shape), listed(offsets))


def make_tensor_descriptor(
    base: Any, shape: Any, strides: Any, block_shape: Any, padding_option: str = "zero"
) -> Window:
    if padding_option != "zero":
        raise Unsupported("a tensor descriptor that pads with NaN is not modelled")
    return Window(to_pointer(base), listed(shape), listed(strides), to_shape(block_shape))


def advance(base: Window, offsets: Any) -> Window:
    pairs = zip(base.offsets or (), listed(offsets), strict=True)
    return replace(base, offsets=[binary("+", old, step) for old, step in pairs])


def tile(descriptor: Window, offsets: Any) -> tuple[Pointer, Block | None]:
    return replace(descriptor, offsets=listed(offsets)).lanes(range(len(descriptor.block_shape)))


def through_descriptor(write: Callable[..., Any]) -> Callable[..., None]:
    def function(desc: Window, offsets: Any, value: Any) -> None:
        pointer, mask = tile(desc, offsets)
        write(pointer, value, mask)

    return function


DESCRIPTOR_METHODS: dict[str, Callable[..., Any]] = {
    "load": lambda desc, offsets: load(*tile(desc, offsets)),
    "store": through_descriptor(store),
    "atomic_add": through_descriptor(atomic_add),
}
TABLE: dict[str, Callable[..., Any]] = {
    "load": load,
    "store": store,
    "atomic_add": atomic_add,
    "atomic_max": atomic(ops.maximum),
    "atomic_min": atomic(ops.minimum),
    "atomic_and": atomic(ops.bitwise_and),
    "atomic_or": atomic(ops.bitwise_or),
    "atomic_xor": atomic(ops.bitwise_xor),
    "atomic_xchg": atomic(lambda old, new: new, signals=True),
    "atomic_cas": atomic_cas,
    "make_block_ptr": make_block_ptr,
    "advance": advance,
    "make_tensor_descriptor": make_tensor_descriptor,
    "load_tensor_descriptor": DESCRIPTOR_METHODS["load"],
    "store_tensor_descriptor": DESCRIPTOR_METHODS["store"],
}
