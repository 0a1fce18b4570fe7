"""The memory of one launch: what its programs read and write, and where they get in each other's way."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.launches import Hazard
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.storage import Family, Places
from analyzers.syntax.tree import Span
from autograd_core import Tensor, ops
from autograd_core.tensor import Array as Data

Use = Literal["reads", "writes", "updates"]
MOST_SIZES = 6


class Access(NamedTuple):
    """`updates` is atomic. `places` and `programs` have one entry for each lane that is not masked."""

    use: Use
    places: Places
    programs: Places
    span: Span | None
    values: Data | None = None


class Buffer:
    """A storage as a launch sees it. Its writes reach the storage when the launch ends."""

    def __init__(self, array: Array) -> None:
        self.storage = array.storage
        self.families: list[Family] = []
        self.initial = self.flat = array.family.flat
        self.accesses: list[Access] = []
        #: Integers in memory say which elements are used, so it is no misfit if some are not.
        self.is_looked_up = False

    def join(self, family: Family) -> None:
        if family not in self.families:
            self.families.append(family)
        if family.flat.requires_grad and not self.flat.requires_grad:
            self.initial = self.flat = family.flat

    def read(self, places: Places) -> Tensor:
        flat = self.flat
        return ops.getitem(flat, Tensor(places)) if flat.requires_grad else Tensor(flat.data[places])

    def write(self, places: Places, values: Tensor, accumulate: bool = False) -> None:
        self.flat = ops.index_put(self.flat, Tensor(places), values, accumulate=accumulate)
        run.spend(self.flat.size // 4000)

    @property
    def is_scratch(self) -> bool:
        """Whether the kernel stores to it first, and loads that back last."""
        return bool(self.accesses) and (self.accesses[0].use, self.accesses[-1].use) == ("writes", "reads")

    def contested(self) -> Data | None:
        """The elements that one program writes and another uses, atomics among themselves aside."""
        writes = [one for one in self.accesses if one.use != "reads"]
        if not writes or current().grid == (1, 1, 1):
            return None
        size = self.flat.size
        first, last = np.full(size, 2**62), np.full(size, -1)
        written, plainly, read = np.zeros((3, size), bool)
        for access in self.accesses:
            np.minimum.at(first, access.places, access.programs)
            np.maximum.at(last, access.places, access.programs)
            written[access.places] |= access.use != "reads"
            plainly[access.places] |= access.use != "updates"
            read[access.places] |= access.use != "writes"
        contested = written & plainly & (first < last)
        if not contested.any():
            return None
        # It is common for every program to store the same value.
        final = self.flat.data
        is_unanimous = not (contested & read).any() and all(
            np.equal(np.asarray(one.values), final[one.places])[contested[one.places]].all() for one in writes
        )
        return None if is_unanimous else np.asarray(contested)

    def commit(self) -> None:
        if self.flat.data.dtype.kind == "f" and self.accesses:
            touched = run.trace.launched().touched
            _, marks = touched.setdefault(self.storage, (self.initial.data, np.zeros(self.flat.size, bool)))
            for access in self.accesses:
                marks[access.places] = True
            marks |= self.is_looked_up
        if self.flat is not self.initial:
            # A kernel's store does not count as a write for the engine's check of saved tensors.
            for family in self.families:
                family.scatter(None, self.flat)
            spans = [one.span for one in self.accesses if one.use != "reads"]
            self.storage.written_at = spans[-1] if spans else run.span
            if run.dirty_memory and np.isnan(self.flat.data).any():
                words = "leaves part of a result unwritten"
                run.trace.launched().unfilled = Hazard(self.storage.written_at, words, current().describe())


@dataclass(eq=False)
class Launch:
    name: str
    grid: tuple[int, int, int]
    #: The arguments that are integers, for a report.
    sizes: dict[str, int]
    #: Its grid is a function of its block sizes.
    is_fitted: bool
    buffers: dict[int, Buffer] = field(default_factory=dict)
    #: The numbers of the programs that are running together.
    programs: Places = field(default_factory=lambda: np.zeros(1, int))
    #: Its programs take locks or tickets, which put their accesses in order.
    is_synchronised: bool = False

    def buffer_of(self, array: Array) -> Buffer:
        buffer = self.buffers.get(id(array.storage)) or Buffer(array)
        self.buffers[id(array.storage)] = buffer
        buffer.join(array.family)
        return buffer

    def describe(self) -> str:
        grid = self.grid[: max((at + 1 for at, size in enumerate(self.grid) if size > 1), default=1)]
        # Strides follow from the sizes, and are too many to read.
        shown = [name for name in self.sizes if len(self.sizes) <= MOST_SIZES or "stride" not in name]
        sizes = ", ".join(f"{name}={self.sizes[name]}" for name in shown)
        return f"{self.name}[{grid}]({sizes})"

    def snapshot(self) -> list[tuple[Tensor, int]]:
        return [(buffer.flat, len(buffer.accesses)) for buffer in self.buffers.values()]

    def restore(self, snapshot: list[tuple[Tensor, int]]) -> None:
        for buffer, (flat, count) in zip(self.buffers.values(), snapshot, strict=True):
            buffer.flat = flat
            del buffer.accesses[count:]


LAUNCH: ContextVar[Launch | None] = ContextVar("launch", default=None)


def current() -> Launch:
    launch = LAUNCH.get()
    if launch is None:
        raise Unsupported("a function of `triton.language` is used outside a kernel")
    return launch
