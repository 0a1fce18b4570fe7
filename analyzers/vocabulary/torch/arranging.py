"""Joining, repeating and rearranging, into new tensors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import to_axes, to_axis, to_int, to_ints, to_shape, variadic
from analyzers.vocabulary.torch.table import along, at_least_1d, choose, computed, modelled, require, to_dim
from autograd_core import Tensor, as_tensor, ops


def _parts(tensors: Any) -> list[Tensor]:
    modelled(isinstance(tensors, list | tuple), "joining what is not a list or a tuple")
    require(tensors, "expected a non-empty list of tensors")
    parts = [as_tensor(tensor) for tensor in tensors]
    check_size(sum(part.size for part in parts))
    return parts


def _cat(tensors: Any, dim: Any = 0) -> Tensor:
    parts = _parts(tensors)
    # An empty vector joins a tensor of any shape.
    parts = [part for part in parts if part.shape != (0,)] or parts
    require(parts[0].ndim, "a zero-dimensional tensor cannot be concatenated")
    axis = to_axis(dim, parts[0].ndim)
    others = {(part.ndim, part.shape[:axis], part.shape[axis + 1 :]) for part in parts}
    require(len(others) == 1, f"shapes {[part.shape for part in parts]} differ outside dimension {axis}")
    return ops.concatenate(parts, axis)


def _stack(tensors: Any, dim: Any = 0) -> Tensor:
    parts = _parts(tensors)
    shapes = {part.shape for part in parts}
    require(len(shapes) == 1, f"stack expects tensors of equal size, but got {sorted(shapes)}")
    return ops.stack(parts, to_axis(dim, parts[0].ndim + 1))


def _as_rows(tensor: Tensor) -> Tensor:
    return tensor if tensor.ndim > 1 else ops.reshape(tensor, (1, tensor.size))


def _hstack(tensors: Any) -> Tensor:
    parts = [at_least_1d(part) for part in _parts(tensors)]
    return _cat(parts, min(parts[0].ndim - 1, 1))


def _block_diag(*tensors: Tensor) -> Tensor:
    blocks = [_as_rows(part) for part in _parts(tensors)]
    require(all(block.ndim == 2 for block in blocks), "blocks must have two dimensions at most")
    widths = [block.shape[1] for block in blocks]
    check_size(sum(widths) * sum(len(block) for block in blocks))
    margins = [[(0, 0), (sum(widths[:i]), sum(widths[i + 1 :]))] for i in range(len(blocks))]
    return ops.concatenate([ops.pad(block, margin) for block, margin in zip(blocks, margins, strict=True)])


def _tile(input: Tensor, *counts: Any, dims: Any = None) -> Tensor:
    repeats = to_shape(variadic(counts) if dims is None else dims)
    check_size(input.size * math.prod(repeats))
    return ops.tile(input, repeats)


def _repeat(input: Tensor, *counts: Any, repeats: Any = None) -> Tensor:
    repeats = to_ints(variadic(counts) if repeats is None else repeats)
    require(len(repeats) >= input.ndim, f"{len(repeats)} repeats are too few for {input.ndim} dimensions")
    return _tile(input, repeats)


def _repeat_interleave(
    input: Tensor, repeats: Any = None, dim: Any = None, *, output_size: Any = None
) -> Tensor:
    if repeats is None:
        input, repeats = Tensor(np.arange(input.size)), input
    input, dim = (ops.ravel(input), 0) if dim is None else (input, to_axis(dim, input.ndim))
    counts = np.broadcast_to(np.array(to_ints(repeats), int), input.shape[dim])
    check_size(counts.sum(dtype=float) * input.size / max(input.shape[dim], 1))
    return ops.repeat(input, counts, dim)


def _flip(input: Tensor, *axes: Any, dims: Any = None) -> Tensor:
    chosen = to_axes(variadic(axes) if dims is None else dims, max(input.ndim, 1))
    return ops.flip(input, chosen) if input.ndim else input


def _roll(input: Tensor, shifts: Any, dims: Any = ()) -> Tensor:
    steps, axes = to_ints(shifts), [to_dim(dim, input.ndim) for dim in to_ints(() if dims is None else dims)]
    require(len(steps) == max(len(axes), 1), "shifts and dimensions must align")
    return ops.roll(input, steps, axes if axes and input.ndim else None)


def _rot90(input: Tensor, k: Any = 1, dims: Any = (0, 1)) -> Tensor:
    first, second = to_axes(dims, input.ndim)
    for _ in range(to_int(k) % 4):
        input = ops.swapaxes(ops.flip(input, second), first, second)
    return input


def _diag(input: Tensor, diagonal: Any = 0) -> Tensor:
    return _diag_embed(input, diagonal) if input.ndim == 1 else ops.diag(input, to_int(diagonal))


def _diag_embed(input: Tensor, offset: Any = 0, dim1: Any = -2, dim2: Any = -1) -> Tensor:
    offset = to_int(offset)
    check_size(math.prod(input.shape[:-1]) * (input.shape[-1] + abs(offset)) ** 2)
    return ops.moveaxis(ops.diag_embed(input, offset), (-2, -1), to_axes((dim1, dim2), input.ndim + 1))


def _matrices(input: Tensor) -> Tensor:
    require(input.ndim >= 2, "the input must have at least 2 dimensions")
    return input


def _sum_to_size(input: Tensor, *sizes: Any, size: Any = None) -> Tensor:
    shape = to_shape(variadic(sizes) if size is None else size)
    fits = all(size in (1, own) for size, own in zip(shape[::-1], input.shape[::-1], strict=False))
    require(fits and len(shape) <= input.ndim, f"size {shape} is not expandable to size {input.shape}")
    return ops.sum_to(input, shape)


def padded(input: Tensor, pad: Any, mode: Any = "constant", value: Any = None) -> Tensor:
    """`pad` has a pair of widths for each axis, from the last backwards. A negative width crops."""
    modes = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}
    mode, flat = choose("mode", mode, modes), to_ints(pad)
    require(len(flat) % 2 == 0 and len(flat) <= 2 * input.ndim, f"padding {flat} does not fit {input.shape}")
    pairs = [(0, 0)] * (input.ndim - len(flat) // 2) + list(zip(flat[::2], flat[1::2], strict=True))[::-1]
    if mode != "constant":
        require(input.ndim - len(flat) // 2 in (1, 2), "only constant padding takes this many dimensions")
    widths = [(max(before, 0), max(after, 0)) for before, after in pairs]
    to_shape([size + sum(pair) for size, pair in zip(input.shape, widths, strict=True)])
    if mode in ("reflect", "wrap"):
        fits = [max(pair) < size + (mode == "wrap") for size, pair in zip(input.shape, widths, strict=True)]
        require(all(fits) or input.size == 0, f"padding {flat} is too wide for shape {input.shape}")
    if mode == "wrap":
        input = _cropped(input, pairs)
    result = ops.pad(input, widths, mode, 0 if value is None else value)
    return result if mode == "wrap" else _cropped(result, pairs)


def _cropped(input: Tensor, pairs: list[tuple[int, int]]) -> Tensor:
    for axis, (before, after) in enumerate(pairs):
        if before < 0 or after < 0:
            start, stop = max(-before, 0), input.shape[axis] + min(after, 0)
            require(start <= stop, "the negative padding removes more than there is")
            input = input[along(axis, slice(start, stop))]
    return input


def _pixel_shuffle(input: Tensor, upscale_factor: Any) -> Tensor:
    *batch, _, height, width = input.shape
    factor = to_int(upscale_factor)
    blocks = ops.moveaxis(ops.reshape(input, (*batch, -1, factor, factor, height, width)), (-4, -3), (-3, -1))
    return ops.reshape(blocks, (*batch, -1, height * factor, width * factor))


def _pixel_unshuffle(input: Tensor, downscale_factor: Any) -> Tensor:
    factor = to_int(downscale_factor)
    *batch, channels, height, width = *input.shape[:-2], *(size // factor for size in input.shape[-2:])
    blocks = ops.reshape(input, (*batch, channels, height, factor, width, factor))
    return ops.reshape(ops.moveaxis(blocks, (-3, -1), (-4, -3)), (*batch, -1, height, width))


TABLE = computed(
    {
        "torch.cat torch.concat torch.concatenate": _cat,
        "torch.stack": _stack,
        "torch.hstack": _hstack,
        "torch.vstack torch.row_stack": lambda tensors: _cat([_as_rows(part) for part in _parts(tensors)]),
        "torch.column_stack": lambda tensors: _cat(
            [part if part.ndim > 1 else _as_rows(part).T for part in _parts(tensors)], 1
        ),
        "torch.dstack": lambda tensors: _cat(
            [part if part.ndim > 2 else _as_rows(part)[..., None] for part in _parts(tensors)], 2
        ),
        "torch.block_diag": _block_diag,
        ".repeat": _repeat,
        "tile": _tile,
        "repeat_interleave": _repeat_interleave,
        "flip": _flip,
        "fliplr": lambda input: _flip(input, 1),
        "flipud": lambda input: _flip(input, 0),
        "roll": _roll,
        "rot90": _rot90,
        "diag": _diag,
        "diagflat": lambda input, offset=0: _diag_embed(ops.ravel(input), offset),
        "diag_embed": _diag_embed,
        "tril": lambda input, diagonal=0: ops.tril(_matrices(input), to_int(diagonal)),
        "triu": lambda input, diagonal=0: ops.triu(_matrices(input), to_int(diagonal)),
        ".sum_to_size": _sum_to_size,
        "F.pad": padded,
        "torch.constant_pad_nd": lambda input, pad, value=0: padded(input, pad, "constant", value),
        "torch.pixel_shuffle F.pixel_shuffle": _pixel_shuffle,
        "torch.pixel_unshuffle F.pixel_unshuffle": _pixel_unshuffle,
    }
)
