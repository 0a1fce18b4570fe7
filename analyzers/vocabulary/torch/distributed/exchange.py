"""What every collective comes down to: each member sends pieces to some, and fills buffers from some."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from analyzers.interpreter.arrays import Array, DType
from analyzers.interpreter.operations import truth
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.ranks import Meeting, Mismatch, Post, this_rank
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Object
from analyzers.syntax.tree import Span
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.torch.distributed.groups import Group
from analyzers.vocabulary.torch.objects import Symbol
from analyzers.vocabulary.torch.table import modelled
from autograd_core import Tensor, is_recording, ops
from autograd_core.modes import RECORDING, Scope

Combine = Callable[[list[Tensor]], Tensor]
REDUCTIONS: dict[str, Combine] = {
    "SUM": lambda parts: reduce(ops.add, parts),
    "AVG": lambda parts: reduce(ops.add, parts) / len(parts),
    "PRODUCT": lambda parts: reduce(ops.multiply, parts),
    "MAX": lambda parts: reduce(ops.maximum, parts),
    "MIN": lambda parts: reduce(ops.minimum, parts),
}
REDUCE_OPS = {name: Symbol("distributed.ReduceOp", name) for name in REDUCTIONS}
SUM = REDUCE_OPS["SUM"]


class NotContiguous(Unsupported):
    """NCCL refuses such a buffer, and gloo reads the memory under it as it lies."""


class Piece(NamedTuple):
    values: Tensor
    dtype: DType


class Receipt(NamedTuple):
    buffer: Array
    #: How many elements it expects, by the sender's place in the group.
    counts: dict[int, int]
    combine: Combine = ops.concatenate


def tensor(value: Any) -> Array:
    if not isinstance(known(value), Array):
        raise Raised("TypeError", "a collective is given something that is no tensor", inferred=True)
    array: Array = value
    modelled(array.sparsity is None, "a collective on a sparse tensor")
    return array


def dense(value: Any) -> Array:
    array = tensor(value)
    if not array.is_contiguous and not array.has_guessed_strides:
        raise NotContiguous("a collective on memory that is not contiguous depends on the backend")
    return array


def piece(array: Array, start: int = 0, end: int | None = None) -> Piece:
    """Its elements as they are now."""
    run.note_cut(array.tensor, "collective")
    flat = ops.reshape(array.tensor, (-1,))
    return Piece(flat if end is None else flat[start:end], array.dtype)


def reduction(op: Any, array: Array) -> tuple[str, Combine]:
    modelled(known(op) in list(REDUCE_OPS.values()), "this kind of reduction")
    modelled(array.dtype.kind in ("fc" if op.name == "AVG" else "ifc"), f"`{op.name}` of {array.dtype.name}")
    return f" with `{op.name}`", REDUCTIONS[op.name]


def fill(buffer: Array, values: Tensor) -> None:
    """The engine knows nothing of this write, so only the reference takes its history."""
    with Scope((RECORDING, run.transparent and is_recording())):
        buffer.write(ops.reshape(values, buffer.shape))
    buffer.family.version.count -= 1


@dataclass(eq=False)
class Transfer:
    """One rank's part in an exchange, from the call until its buffers are filled."""

    name: str
    group: Group
    meeting: Meeting
    receipts: Sequence[Receipt]
    span: Span | None
    #: Gives its `Work`, for as long as the reviewed code holds that.
    handle: Callable[[], Work | None] = lambda: None

    def finish(self) -> None:
        rank = this_rank()
        if self not in rank.pending:
            return
        # The collectives of one group run in the order in which they were called.
        for earlier in rank.pending[: rank.pending.index(self)]:
            if earlier.meeting.is_collective and earlier.meeting.members == self.meeting.members:
                earlier.finish()
        rank.wait_for(self.meeting)
        rank.pending.remove(self)
        for buffer, counts, combine in self.receipts:
            fill(buffer, combine([self.received(place, count, buffer) for place, count in counts.items()]))

    def received(self, place: int, count: int, buffer: Array) -> Tensor:
        sender, receiver = self.group.members[place], this_rank().index
        sent: Piece = self.meeting.posts[sender].contents[self.group.place]
        if (sent.values.size, sent.dtype) == (count, buffer.dtype):
            return sent.values
        given, wanted = f"{sent.values.size} of {sent.dtype.name}", f"{count} of {buffer.dtype.name}"
        if sender == receiver:
            # A rank that disagrees with itself was given arguments of the wrong shape.
            raise Raised(
                "RuntimeError", f"`{self.name}` is given {given} for a buffer of {wanted}", self.span
            )
        message = f"in `{self.name}`, rank {sender} sends {given} where rank {receiver} expects {wanted}"
        raise Mismatch(message, self.span)

    def begun(self, async_op: Any, sources: Sequence[Array] = ()) -> Work | None:
        """Until the wait, a buffer holds NaN, unless it also holds one of the `sources`, which stay."""
        for buffer, counts, _ in self.receipts:
            if self.group.place in counts:
                self.received(self.group.place, counts[self.group.place], buffer)
        this_rank().pending.append(self)
        if not truth(async_op):
            self.finish()
            return None
        for buffer, _, _ in self.receipts:
            if buffer.dtype.kind == "f" and not any(buffer.storage is one.storage for one in sources):
                fill(buffer, Tensor(np.full(buffer.shape, np.nan)))
        work = Work(self)
        self.handle = weakref.ref(work)
        return work


class Work(Object):
    types = ("torch.distributed.Work",)

    def __init__(self, transfer: Transfer) -> None:
        self.transfer = transfer

    def wait(self, timeout: Any = None) -> bool:
        self.transfer.finish()
        return True

    def attribute(self, name: str) -> Any:
        return Builtin("Work.wait", self.wait) if name == "wait" else MISSING


def site() -> Span | None:
    return run.span if run.span and run.span.path else None


def exchange(
    name: str, terms: str, group: Group, sends: dict[int, Piece], receipts: Sequence[Receipt]
) -> Transfer:
    """`sends` is by the receiver's place in the group. All members must give the same `name` and `terms`."""
    members = group.members
    post = Post(f"`{name}`{terms} on ranks {list(members)}", site(), sends)
    return Transfer(name, group, this_rank().join(members, members, post), receipts, site())
