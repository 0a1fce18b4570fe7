"""Reductions, scans, sorting and matrix products."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import run
from analyzers.vocabulary.triton.blocks import STEP_ELEMENTS, Block, binary, converted, to_block
from analyzers.vocabulary.triton.dtypes import FLOAT32, INT32, UINT32, Type, plain, to_type
from analyzers.vocabulary.triton.elementwise import MATH, cast
from analyzers.vocabulary.triton.shapes import broadcast_to, cat, flip, permute, reshape, to_axis
from autograd_core import Tensor, ops

#: The compiler refuses a product over fewer terms.
SHORTEST_PRODUCT = 16
Blocks = tuple[Block, ...]


def reduced(function: Callable[..., Tensor], block: Block, axis: Any, keep_dims: Any) -> Block:
    rank, is_whole = len(block.shape), plain(axis) is None
    source = reshape(block, int(np.prod(block.shape))) if is_whole else block
    place = to_axis(0 if is_whole else axis, len(source.shape))
    result = Block(function(source.tensor, axis=place), block.type)
    kept = [1 if is_whole or at + 1 == place else block.shape[at] for at in range(rank)]
    return reshape(result, kept) if plain(keep_dims) else result


def summed_as(block: Block, dtype: Any) -> Block:
    if plain(dtype) is not None:
        return cast(block, dtype)
    is_narrow = block.type.kind != "f" and block.type.bits < 32
    return cast(block, UINT32 if block.type.is_unsigned else INT32) if is_narrow else block


def total(input: Any, axis: Any = None, keep_dims: Any = False, dtype: Any = None) -> Block:
    return reduced(ops.sum, summed_as(to_block(input), dtype), axis, keep_dims)


def histogram(input: Block, num_bins: Any) -> Block:
    """Of the numbers from 0 up to `num_bins`."""
    bins = np.arange(plain(num_bins))
    return Block(Tensor(np.sum(input.tensor.data[..., None] == bins, axis=1)), INT32)


def position(sign: int, input: Block, axis: Any, tie_break_left: Any = True, keep_dims: Any = False) -> Block:
    found = reduced(ops.argmax if sign > 0 else ops.argmin, input, axis, keep_dims)
    return Block(found.tensor, INT32)


def extreme(
    sign: int,
    input: Any,
    axis: Any = None,
    return_indices: Any = False,
    return_indices_tie_break_left: Any = True,
    keep_dims: Any = False,
) -> Block | Blocks:
    block = to_block(input)
    if block.type.bits < 32 and not plain(return_indices):
        block = cast(block, FLOAT32 if block.type.kind == "f" else INT32)
    if block.type.kind == "f" and (missing := np.isnan(block.tensor.data)).any():
        block = Block(ops.where(missing, -sign * np.inf, block.tensor), block.type)
    value = reduced(ops.max if sign > 0 else ops.min, block, axis, keep_dims)
    return (value, position(sign, block, axis, True, keep_dims)) if plain(return_indices) else value


def running(function: Callable[..., Tensor]) -> Callable[..., Block]:
    def scan(input: Block, axis: Any = 0, reverse: Any = False, dtype: Any = None) -> Block:
        block = summed_as(flip(input, axis) if plain(reverse) else input, dtype)
        result = Block(function(block.tensor, axis=to_axis(axis, len(block.shape))), block.type)
        return flip(result, axis) if plain(reverse) else result

    return scan


def part(blocks: Blocks, place: int, span: slice) -> Blocks:
    key = (*[slice(None)] * place, span)
    return tuple(one.rearranged(lambda tensor: tensor[key]) for one in blocks)


def combined(combine_fn: Any, left: Blocks, right: Blocks) -> Blocks:
    """The function is written for single elements, and is given whole blocks."""
    result = call(combine_fn, *left, *right)
    parts = result if isinstance(result, tuple) else (result,)
    return tuple(
        broadcast_to(cast(one, like.type), like.shape) for one, like in zip(parts, left, strict=True)
    )


def associative_scan(input: Any, axis: Any, combine_fn: Any, reverse: Any = False) -> Block | Blocks:
    blocks: Blocks = input if isinstance(input, tuple) else (input,)
    blocks = tuple(flip(one, axis) if plain(reverse) else one for one in blocks)
    place, reach = to_axis(axis, len(blocks[0].shape)), 1
    while reach < blocks[0].tensor.shape[place]:
        earlier, later = part(blocks, place, slice(-reach)), part(blocks, place, slice(reach, None))
        pairs = zip(part(blocks, place, slice(reach)), combined(combine_fn, earlier, later), strict=True)
        blocks, reach = tuple(cat(done, rest, dim=axis) for done, rest in pairs), 2 * reach
    blocks = tuple(flip(one, axis) if plain(reverse) else one for one in blocks)
    return blocks if isinstance(input, tuple) else blocks[0]


def reduce(input: Any, axis: Any, combine_fn: Any, keep_dims: Any = False) -> Block | Blocks:
    blocks: Blocks = input if isinstance(input, tuple) else (input,)
    shape, is_whole = blocks[0].shape, plain(axis) is None
    flat = tuple(reshape(one, int(np.prod(shape))) for one in blocks) if is_whole else blocks
    scanned = associative_scan(flat, 0 if is_whole else axis, combine_fn)
    assert isinstance(scanned, tuple)
    ends = [reduced(last_along, reshape(one, shape), axis, keep_dims) for one in scanned]
    return tuple(ends) if isinstance(input, tuple) else ends[0]


def last_along(tensor: Tensor, axis: int) -> Tensor:
    return tensor[(*[slice(None)] * axis, -1)]


def sort(x: Block, dim: Any = None, descending: Any = False) -> Block:
    axis = -1 if plain(dim) is None else dim
    result = Block(ops.sort(x.tensor, axis=to_axis(axis, len(x.shape))), x.type)
    return flip(result, axis) if plain(descending) else result


def softmax(x: Block, dim: Any = None, keep_dims: Any = False, ieee_rounding: Any = False) -> Block:
    axis = 0 if plain(dim) is None else dim
    weights = MATH["exp"](binary("-", x, extreme(1, x, axis, keep_dims=keep_dims)))
    return binary("/", weights, total(weights, axis, keep_dims))


def dot(
    input: Block,
    other: Block,
    acc: Any = None,
    input_precision: Any = None,
    allow_tf32: Any = None,
    max_num_imprecise_acc: Any = None,
    out_dtype: Any = FLOAT32,
    trans_a: Any = False,
    trans_b: Any = False,
) -> Block:
    a, b = permute(input) if trans_a else input, permute(other) if trans_b else other
    if not 2 <= len(a.shape) == len(b.shape) <= 3 or a.shape[-1] != b.shape[-2]:
        raise Raised("ValueError", f"`dot` cannot multiply shapes {a.shape} and {b.shape}", inferred=True)
    run.trace.launched().is_irregular |= a.shape[-1] < SHORTEST_PRODUCT
    type: Type = INT32 if a.type.kind != "f" else a.type if a.type.bits == 64 else to_type(out_dtype)
    product = Block(ops.matmul(converted(a, type), converted(b, type)), type)
    run.spend(product.tensor.size * a.shape[-1] // (50 * STEP_ELEMENTS))
    return product if acc is None else binary("+", acc, product)


TABLE: dict[str, Callable[..., Any]] = {
    "sum": total,
    "max": partial(extreme, 1),
    "min": partial(extreme, -1),
    "argmax": partial(position, 1),
    "argmin": partial(position, -1),
    "histogram": histogram,
    "cumsum": running(ops.cumsum),
    "cumprod": running(ops.cumprod),
    "associative_scan": associative_scan,
    "reduce": reduce,
    "sort": sort,
    "softmax": softmax,
    "dot": dot,
}
