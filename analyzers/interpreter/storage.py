"""The memory behind arrays that alias each other or are written in place.

Values and gradient history are kept apart, as in PyTorch: all aliases see a write, but only those of the
writer's own family take its history.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from analyzers.interpreter.state import run
from analyzers.syntax.tree import Span
from autograd_core import Tensor, is_recording, ops
from autograd_core.modes import RECORDING, Scope
from autograd_core.tensor import Array as Data

#: For each element of an array, its offset in the storage.
Places: TypeAlias = NDArray[np.int64]
#: What an integer holds in memory that nothing wrote. It is no valid index.
STRAY_INTEGER = 2**31 - 5


def recorded() -> Scope:
    """Moving elements to and from storage is no operation of the reviewed code, so no mode may cut it."""
    return Scope((RECORDING, True))


def with_values(tensor: Tensor, data: Data) -> Tensor:
    """A tensor that holds `data`, and hands its gradient on to `tensor`."""
    result = Tensor(data, requires_grad=tensor.requires_grad)
    if tensor.requires_grad:
        result.origin = (ops.identity, [tensor], {})
    return result


def unwritten(shape: tuple[int, ...], kind: str = "f") -> Data:
    """What `empty` holds. A result depends on it if it changes when the evaluation has `dirty_memory`."""
    run.trace.unwritten = run.trace.unwritten or run.span
    stray = {"b": True, "i": STRAY_INTEGER, "f": np.nan, "c": complex(np.nan, np.nan)}[kind]
    return np.full(shape, stray if run.dirty_memory else type(stray)())


class Storage:
    """Flat memory. `data` is replaced by a write and never changed, so its identity tells what is stale."""

    __slots__ = ("data", "label", "offsets", "writes", "written_at")

    def __init__(self, data: Data) -> None:
        self.data = data
        #: What a dialect calls it; empty for the memory of a computed value.
        self.label = ""
        #: The places of a strided array are a NumPy view of this.
        self.offsets: Places = np.arange(data.size)
        #: How many writes there were, through any alias, and the statement of the last.
        self.writes = 0
        self.written_at: Span | None = None

    def strided(self, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> Places | None:
        """None if that reaches outside the storage."""
        if 0 in shape:
            return self.offsets[:0].reshape(shape)
        reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
        first, last = (
            offset + sum(min(one, 0) for one in reaches),
            offset + sum(max(one, 0) for one in reaches),
        )
        if first < 0 or last >= self.data.size:
            return None
        width = self.offsets.itemsize
        steps = [stride * width for stride in strides]
        return np.ndarray(shape, self.offsets.dtype, self.offsets, offset * width, steps)


class Version:
    """The count of writes that an engine checks its saved arrays against."""

    __slots__ = ("count",)

    def __init__(self) -> None:
        self.count = 0


class Family:
    """An array and its views: they share one gradient history over the storage."""

    __slots__ = ("_flat", "_source", "storage", "version")

    def __init__(
        self, storage: Storage, version: Version, tensor: Tensor | None = None, places: Places | None = None
    ) -> None:
        """`tensor` is the history of the elements at `places`, by default of all in order."""
        self.storage, self.version = storage, version
        self._source = (tensor, places) if tensor is not None and tensor.requires_grad else None
        self._flat: Tensor | None = None

    @property
    def flat(self) -> Tensor:
        """The whole storage, with this family's history."""
        data = self.storage.data
        if self._flat is None and self._source is not None:
            tensor, places = self._source
            with recorded():
                whole = tensor if places is None else ops.index_put(np.zeros_like(data), places, tensor)
                self._flat = ops.reshape(whole, (-1,))
        if self._flat is None:
            self._flat = Tensor(data)
        elif self._flat.data is not data:
            self._flat = with_values(self._flat, data)
        return self._flat

    def gather(self, places: Places) -> Tensor:
        with recorded():
            return ops.getitem(self.flat, Tensor(places))

    def scatter(self, places: Places | None, values: Tensor, accumulate: bool = False) -> None:
        """Writes at `places`, or everywhere. While nothing records, the elements keep their history."""
        storage = self.storage
        if places is None:
            storage.data = values.data.reshape(-1)
            if is_recording():
                self._source, self._flat = ((values, None) if values.requires_grad else None), None
        else:
            written = ops.index_put(self.flat, Tensor(places), values, accumulate=accumulate)
            storage.data = written.data
            if is_recording():
                self._flat = written
        storage.writes += 1
        storage.written_at = run.span
        run.trace.writes = True
