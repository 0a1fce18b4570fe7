"""Rearranging, joining and padding. What is a view in NumPy is a view here."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from autograd_core import ops
from autograd_core.primitive import Primitive, placeholder, shaped
from autograd_core.tensor import INT, Array, Shape, Tensor, TensorLike, as_tensor


def _as_shape(shape: Any) -> Shape:
    return (int(shape),) if isinstance(shape, (int, np.integer)) else tuple(shape)


def _at(axis: int, index: object) -> tuple[object, ...]:
    return (*[slice(None)] * axis, index)


def _summed(x: Array, shape: Shape) -> Any:
    rank = max(x.ndim, len(shape))
    source, target = (1,) * (rank - x.ndim) + x.shape, (1,) * (rank - len(shape)) + shape
    axes = tuple(i for i in range(rank) if source[i] != target[i])
    if any(target[i] != 1 for i in axes):
        raise ValueError(f"cannot sum shape {x.shape} to {shape}, which does not broadcast to it")
    return np.add.reduce(x.reshape(source), axes).reshape(shape)


def _joined_shape(*arrays: Array, axis: int) -> Shape:
    first = arrays[0].shape
    return (*first[:axis], sum(a.shape[axis] for a in arrays), *first[axis + 1 :])


def _concatenate_rule(position: int, g: Tensor, y: Tensor, *parts: Tensor, axis: int) -> Tensor:
    start = sum(part.data.shape[axis] for part in parts[:position])
    return g[_at(axis, slice(start, start + parts[position].shape[axis]))]


def _diagonal_rule(g: Tensor, y: Tensor, x: Tensor, offset: int, axis1: int, axis2: int) -> Tensor:
    steps = np.arange(g.shape[-1])
    matrices = placeholder((*g.shape[:-1], x.shape[axis1], x.shape[axis2]), g.dtype)
    filled = ops.index_put(
        matrices, (..., steps + max(-offset, 0), steps + max(offset, 0)), g, accumulate=True
    )
    return moveaxis(filled, (-2, -1), (axis1, axis2))


def _view(name: str, forward: Any, rule: Any) -> Primitive:
    """A view computes nothing, so it can infer its own shape."""
    return Primitive(name, forward, [rule], forward)


_reshape = _view("reshape", lambda x, shape: x.reshape(shape), lambda g, y, x, shape: reshape(g, x.shape))
_transpose = _view(
    "transpose",
    lambda x, axes: x.transpose(axes),
    lambda g, y, x, axes: transpose(g, sorted(range(len(axes)), key=axes.__getitem__)),
)
_broadcast_to = _view("broadcast_to", lambda x, shape: np.broadcast_to(x, shape), lambda g, y, x, shape: g)
_diagonal = _view("diagonal", np.diagonal, _diagonal_rule)
_sum_to = Primitive(
    "sum_to",
    _summed,
    [lambda g, y, x, shape: broadcast_to(reshape(g, shape[max(len(shape) - x.ndim, 0) :]), x.shape)],
    shaped(lambda x, shape: shape, INT),
)
_concatenate = Primitive(
    "concatenate",
    lambda *arrays, axis: np.concatenate(arrays, axis),
    _concatenate_rule,
    shaped(_joined_shape),
)


def zeros_like(x: TensorLike) -> Tensor:
    return Tensor(np.zeros_like(as_tensor(x).data, order="C"))


def ones_like(x: TensorLike) -> Tensor:
    return Tensor(np.ones_like(as_tensor(x).data, order="C"))


def reshape(x: TensorLike, shape: int | Sequence[int]) -> Tensor:
    return _reshape(x, shape=_as_shape(shape))


def ravel(x: TensorLike) -> Tensor:
    return reshape(x, -1)


def transpose(x: TensorLike, axes: Sequence[int] | None = None) -> Tensor:
    x = as_tensor(x)
    order = range(x.ndim)[::-1] if axes is None else normalize_axis_tuple(tuple(axes), x.ndim)
    return _transpose(x, axes=tuple(order))


def swapaxes(x: TensorLike, axis1: int, axis2: int) -> Tensor:
    x = as_tensor(x)
    order = list(range(x.ndim))
    first, second = normalize_axis_index(axis1, x.ndim), normalize_axis_index(axis2, x.ndim)
    order[first], order[second] = second, first
    return _transpose(x, axes=tuple(order))


def matrix_transpose(x: TensorLike) -> Tensor:
    return swapaxes(x, -1, -2)


def moveaxis(x: TensorLike, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    x = as_tensor(x)
    sources, places = (normalize_axis_tuple(_as_shape(axes), x.ndim) for axes in (source, destination))
    if len(sources) != len(places):
        raise ValueError("moveaxis needs as many destinations as sources")
    moved = dict(zip(places, sources, strict=True))
    others = (axis for axis in range(x.ndim) if axis not in sources)
    return _transpose(x, axes=tuple(moved[i] if i in moved else next(others) for i in range(x.ndim)))


def expand_dims(x: TensorLike, axis: int | Sequence[int]) -> Tensor:
    x = as_tensor(x)
    return reshape(x, np.expand_dims(x.data, axis).shape)


def squeeze(x: TensorLike, axis: int | Sequence[int] | None = None) -> Tensor:
    x = as_tensor(x)
    return reshape(x, x.data.squeeze(None if axis is None else _as_shape(axis)).shape)


def broadcast_to(x: TensorLike, shape: int | Sequence[int]) -> Tensor:
    return _broadcast_to(x, shape=_as_shape(shape))


def sum_to(x: TensorLike, shape: Sequence[int]) -> Tensor:
    """Undo broadcasting: sum `x` down to `shape`."""
    return _sum_to(x, shape=tuple(shape))


def concatenate(arrays: Sequence[TensorLike] | Tensor, axis: int | None = 0) -> Tensor:
    parts = [ravel(x) if axis is None else as_tensor(x) for x in arrays]
    if not parts:
        raise ValueError("need at least one array to concatenate")
    return _concatenate(*parts, axis=normalize_axis_index(axis or 0, parts[0].ndim))


def stack(arrays: Sequence[TensorLike] | Tensor, axis: int = 0) -> Tensor:
    return concatenate([expand_dims(x, axis) for x in arrays], axis)


def split(x: TensorLike, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    x = as_tensor(x)
    axis = normalize_axis_index(axis, x.ndim)
    length = x.shape[axis]
    if isinstance(indices_or_sections, (int, np.integer)):
        if indices_or_sections <= 0 or length % indices_or_sections:
            raise ValueError(
                f"cannot split an axis of length {length} into {indices_or_sections} equal parts"
            )
        indices_or_sections = [i * length // indices_or_sections for i in range(1, indices_or_sections)]
    return [x[_at(axis, slice(*ends))] for ends in pairwise([0, *indices_or_sections, length])]


def flip(x: TensorLike, axis: int | Sequence[int] | None = None) -> Tensor:
    x = as_tensor(x)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(_as_shape(axis), x.ndim)
    return x[tuple(slice(None, None, -1 if i in axes else None) for i in range(x.ndim))]


def _rearranged(x: TensorLike, function: Any, *arguments: Any) -> Tensor:
    """Apply a NumPy function that only copies elements, by applying it to their positions."""
    x = as_tensor(x)
    return ravel(x)[function(np.arange(x.size).reshape(x.shape), *arguments)]


def roll(x: TensorLike, shift: int | Sequence[int], axis: int | Sequence[int] | None = None) -> Tensor:
    return _rearranged(x, np.roll, shift, axis)


def tile(x: TensorLike, reps: int | Sequence[int]) -> Tensor:
    return _rearranged(x, np.tile, reps)


def repeat(x: TensorLike, repeats: TensorLike, axis: int | None = None) -> Tensor:
    return _rearranged(x, np.repeat, np.asarray(repeats), axis)


def shift(x: TensorLike, steps: int, fill: TensorLike = 0) -> Tensor:
    """Move the last axis `steps` places to the right (to the left if negative), filling the gap."""
    x = as_tensor(x)
    left, right = max(steps, 0), max(-steps, 0)
    padded = pad(x, [(0, 0)] * (x.ndim - 1) + [(left, right)], constant_values=fill)
    return padded[..., right : right + x.shape[-1]]


def pad(x: TensorLike, pad_width: Any, mode: str = "constant", constant_values: TensorLike = 0) -> Tensor:
    """Pad in mode constant, edge, reflect, symmetric or wrap."""
    x = as_tensor(x)
    if mode in ("edge", "reflect", "symmetric", "wrap"):
        return _rearranged(x, np.pad, pad_width, mode)
    if mode != "constant":
        raise ValueError(f"unknown padding mode {mode!r}: use constant, edge, reflect, symmetric or wrap")
    if x.ndim == 0:
        return x
    widths = np.broadcast_to(pad_width, (x.ndim, 2)).tolist()
    if any(width < 0 for pair in widths for width in pair):
        raise ValueError(f"padding widths cannot be negative: {pad_width}")
    fills = ops.astype(constant_values, x.dtype)
    for axis, pair in enumerate(widths):
        if any(pair):
            values = broadcast_to(fills, (x.ndim, 2))[axis] if fills.ndim else (fills, fills)
            before, after = (
                broadcast_to(value, (*x.shape[:axis], width, *x.shape[axis + 1 :]))
                for value, width in zip(values, pair, strict=True)
            )
            x = concatenate([before, x, after], axis)
    return x


def diagonal(x: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    return _diagonal(x, offset=offset, axis1=axis1, axis2=axis2)


def diag_embed(x: TensorLike, k: int = 0) -> Tensor:
    """Matrices that have the last axis of `x` on their `k`-th diagonal."""
    x = as_tensor(x)
    size = x.shape[-1] + abs(k)
    return _diagonal_rule(x, x, Tensor(placeholder((*x.shape[:-1], size, size), x.dtype)), k, -2, -1)


def diag(x: TensorLike, k: int = 0) -> Tensor:
    x = as_tensor(x)
    if x.ndim not in (1, 2):
        raise ValueError(f"diag needs a vector or a matrix, not shape {x.shape}")
    return diag_embed(x, k) if x.ndim == 1 else diagonal(x, k)


def trace(x: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    return ops.sum(diagonal(x, offset, axis1, axis2), -1)


def _triangle(x: Tensor, k: int) -> Array:
    if x.ndim == 0:
        raise ValueError("a triangle needs at least one axis")
    return np.tri(x.shape[-min(x.ndim, 2)], x.shape[-1], k, dtype=bool)


def tril(x: TensorLike, k: int = 0) -> Tensor:
    x = as_tensor(x)
    return ops.where(_triangle(x, k), x, x.dtype.type(0))


def triu(x: TensorLike, k: int = 0) -> Tensor:
    x = as_tensor(x)
    return ops.where(_triangle(x, k - 1), x.dtype.type(0), x)
