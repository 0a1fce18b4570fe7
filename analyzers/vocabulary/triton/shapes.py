"""Making blocks, and moving their elements."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.triton.blocks import Block, aligned, check_lanes, converted, reshaped, to_block
from analyzers.vocabulary.triton.dtypes import INT32, plain, to_type
from analyzers.vocabulary.triton.memory import current
from autograd_core import Tensor, ops


def to_constant(value: Any) -> int:
    if not isinstance(value := known(plain(value)), int):
        raise Raised("TypeError", "a kernel needs a constant integer here", inferred=True)
    return value


def to_shape(*sizes: Any) -> tuple[int, ...]:
    """From one sequence, or from several numbers."""
    given = sizes[0] if len(sizes) == 1 and isinstance(sizes[0], tuple | list) else sizes
    return tuple(map(to_constant, given))


def to_axis(axis: Any, rank: int) -> int:
    """Its place in the tensor, which is after the programs' axis."""
    if not -rank <= (axis := to_constant(axis)) < rank:
        raise Raised("ValueError", f"a block of {rank} axes has no axis {axis}", inferred=True)
    return int(axis % rank + 1)


def note_extents(shape: tuple[int, ...]) -> None:
    if min(shape, default=1) < 1:
        raise Raised("ValueError", "a block is empty", inferred=True)
    check_lanes(prod(shape))
    launches = run.trace.launched()
    launches.extents.update(shape)
    launches.is_irregular |= any(size & (size - 1) for size in shape)


def arange(start: Any, end: Any) -> Block:
    start, end = to_shape(start, end)
    note_extents((end - start,))
    return Block(Tensor(np.arange(start, end)[None]), INT32)


def full(shape: Any, value: Any, dtype: Any) -> Block:
    note_extents(to_shape(shape))
    return broadcast_to(Block(converted(to_block(value), to_type(dtype)), to_type(dtype)), shape)


def program_id(axis: Any) -> Block:
    launch, axis = current(), to_constant(axis)
    ids = np.unravel_index(launch.programs, launch.grid)[axis]
    return Block(Tensor(ids if (ids != ids[0]).any() else ids[:1]), INT32)


def broadcast_to(input: Any, *shape: Any) -> Block:
    sizes = to_shape(*shape)
    like = Tensor(np.zeros((1,) * (len(sizes) + 1)))
    return to_block(input).rearranged(lambda x: ops.broadcast_to(aligned(x, like)[0], (len(x.data), *sizes)))


def broadcast(input: Any, other: Any) -> tuple[Block, Block]:
    shape = np.broadcast_shapes(to_block(input).shape, to_block(other).shape)
    return broadcast_to(input, shape), broadcast_to(other, shape)


def reshape(input: Block, *sizes: Any, shape: Any = None, can_reorder: bool = False) -> Block:
    wanted = to_shape(*sizes) if shape is None else to_shape(shape)
    return input.rearranged(lambda x: reshaped(x, (len(x.data), *wanted)))


def expand_dims(input: Any, axis: Any) -> Block:
    block, axes = to_block(input), to_shape(axis)
    places = tuple(to_axis(one, len(block.shape) + len(axes)) for one in axes)
    return block.rearranged(lambda x: ops.expand_dims(x, places))


def permute(input: Block, *order: Any, dims: Any = None) -> Block:
    rank = len(input.shape)
    axes = to_shape(*order) if dims is None else to_shape(dims)
    places = [to_axis(axis, rank) for axis in axes or (*range(rank - 2), -1, -2)]
    return input.rearranged(lambda x: ops.transpose(x, (0, *places)))


def together(blocks: tuple[Block, ...]) -> list[Tensor]:
    """Each with a row for every program, if any has."""
    if len({(type(one), one.type) for one in blocks}) > 1 or type(blocks[0]) is not Block:
        raise Unsupported("joining such blocks is not modelled")
    count = max(len(one.tensor.data) for one in blocks)
    return [ops.broadcast_to(one.tensor, (count, *one.shape)) for one in blocks]


def join(a: Any, b: Any) -> Block:
    pair = broadcast(a, b)
    return Block(ops.stack(together(pair), axis=-1), pair[0].type)


def split(a: Block) -> tuple[Block, Block]:
    if a.shape[-1:] != (2,):
        raise Raised("ValueError", "`split` needs a last axis of size 2", inferred=True)
    return a.rearranged(lambda x: x[..., 0]), a.rearranged(lambda x: x[..., 1])


def interleave(a: Any, b: Any) -> Block:
    both = join(a, b)
    return reshape(both, *both.shape[:-2], prod(both.shape[-2:]))


def cat(input: Block, other: Block, can_reorder: bool = False, dim: Any = 0) -> Block:
    return Block(ops.concatenate(together((input, other)), axis=to_axis(dim, len(input.shape))), input.type)


def flip(x: Block, dim: Any = None) -> Block:
    return x.rearranged(lambda tensor: ops.flip(tensor, to_axis(-1 if dim is None else dim, len(x.shape))))


def gather(src: Block, index: Block, axis: Any) -> Block:
    place = to_axis(axis, len(src.shape))
    if ((index.tensor.data < 0) | (index.tensor.data >= src.tensor.shape[place])).any():
        raise Unsupported("`gather` with an index outside its block is not modelled")
    return src.rearranged(lambda x: ops.take_along_axis(x, index.tensor, place))


TABLE: dict[str, Callable[..., Any]] = {
    "program_id": program_id,
    "num_programs": lambda axis: to_block(current().grid[to_constant(axis)]),
    "arange": arange,
    "full": full,
    "zeros": lambda shape, dtype: full(shape, 0, dtype),
    "zeros_like": lambda input: full(input.shape, 0, input.type),
    "broadcast": broadcast,
    "broadcast_to": broadcast_to,
    "reshape": reshape,
    "view": reshape,
    "ravel": lambda x, can_reorder=False: reshape(x, prod(x.shape)),
    "expand_dims": expand_dims,
    "permute": permute,
    "trans": permute,
    "join": join,
    "split": split,
    "interleave": interleave,
    "cat": cat,
    "flip": flip,
    "gather": gather,
}
