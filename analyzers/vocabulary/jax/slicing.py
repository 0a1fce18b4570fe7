"""Slices, gather and scatter, with XLA's treatment of indices that are out of bounds."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.interpreter.outcomes import Raised
from analyzers.vocabulary.jax.flavor import UPDATES, combine_at, on_tensors, record_type
from analyzers.vocabulary.jax.shapes import pick
from analyzers.vocabulary.lifting import HostFunction, to_axis, to_int, to_ints, to_shape
from analyzers.vocabulary.numpy.binding import data, only
from autograd_core import Tensor, ops

GATHER_NUMBERS = record_type(
    "jax.lax.GatherDimensionNumbers",
    "offset_dims collapsed_slice_dims start_index_map operand_batching_dims start_indices_batching_dims",
    3,
)
SCATTER_NUMBERS = record_type(
    "jax.lax.ScatterDimensionNumbers",
    "update_window_dims inserted_window_dims scatter_dims_to_operand_dims operand_batching_dims "
    "scatter_indices_batching_dims",
    3,
)
MODES = {"CLIP": "clip", "FILL_OR_DROP": "fill", "PROMISE_IN_BOUNDS": "promise_in_bounds"}


def static_slice(operand: Any, start_indices: Any, limit_indices: Any, strides: Any = None) -> Tensor:
    steps = (1,) * operand.ndim if strides is None else to_ints(strides)
    bounds = list(zip(to_ints(start_indices), to_ints(limit_indices), steps, strict=True))
    if not all(
        0 <= start <= limit <= size for (start, limit, _), size in zip(bounds, operand.shape, strict=True)
    ):
        raise Raised("TypeError", f"a slice does not lie within shape {operand.shape}")
    return ops.getitem(operand, tuple(slice(*bound) for bound in bounds))


def _box(shape: tuple[int, ...], starts: Any, sizes: Any) -> tuple[slice, ...]:
    """A dynamic slice is moved until it fits."""
    box = []
    for whole, start, size in zip(shape, to_ints(starts), to_shape(sizes), strict=True):
        if size > whole:
            raise Raised("TypeError", f"a slice of size {size} does not fit an axis of size {whole}")
        first = min(max(start + whole * (start < 0), 0), whole - size)
        box.append(slice(first, first + size))
    return tuple(box)


def dynamic_slice(operand: Any, start_indices: Any, slice_sizes: Any) -> Tensor:
    return ops.getitem(operand, _box(operand.shape, start_indices, slice_sizes))


def dynamic_update_slice(operand: Any, update: Any, start_indices: Any) -> Tensor:
    return ops.index_put(operand, _box(operand.shape, start_indices, update.shape), update)


def _along(operand: Tensor, axis: Any, value: Any, others: Any) -> list[Any]:
    return [value if index == to_axis(axis, operand.ndim) else others[index] for index in range(operand.ndim)]


def slice_in_dim(operand: Any, start_index: Any, limit_index: Any, stride: Any = 1, axis: Any = 0) -> Tensor:
    part = slice(*(None if bound is None else to_int(bound) for bound in (start_index, limit_index, stride)))
    return ops.getitem(operand, tuple(_along(operand, axis, part, [slice(None)] * operand.ndim)))


def dynamic_slice_in_dim(operand: Any, start_index: Any, slice_size: Any, axis: Any = 0) -> Tensor:
    starts = _along(operand, axis, start_index, [0] * operand.ndim)
    return dynamic_slice(operand, starts, _along(operand, axis, slice_size, operand.shape))


def index_in_dim(operand: Any, index: Any, axis: Any = 0, keepdims: bool = True) -> Tensor:
    part = dynamic_slice_in_dim(operand, index, 1, axis)
    return part if keepdims else ops.squeeze(part, to_int(axis))


def window_places(
    shape: tuple[int, ...], indices: Any, numbers: Any, sizes: tuple[int, ...], mode: Any
) -> np.ndarray[Any, Any]:
    """The flat place in the operand of each gathered element, or -1 where its window is dropped."""
    only("gather", mode=(mode, "drop", *MODES.values()))
    offsets, collapsed, index_map, operand_batch, index_batch = map(to_ints, numbers)
    starts = data(indices).astype(int)
    spanned = [axis for axis in range(len(shape)) if axis not in collapsed + operand_batch]
    too_large = any(size > whole for size, whole in zip(sizes, shape, strict=True))
    if too_large or starts.shape[-1:] != (len(index_map),) or len(spanned) != len(offsets):
        raise Raised("TypeError", "the dimension numbers do not fit the operand and the indices")
    result = list(starts.shape[:-1])
    for position, axis in zip(offsets, spanned, strict=True):
        result.insert(position, sizes[axis])
    grid = np.indices(to_shape(result))
    batch = tuple(grid[position] for position in range(len(result)) if position not in offsets)
    places, inside = np.zeros(result, int), np.ones(result, bool)
    for axis, whole in enumerate(shape):
        start = starts[(*batch, index_map.index(axis))] if axis in index_map else np.zeros((), int)
        coordinate = np.clip(start, 0, whole - sizes[axis])
        inside &= coordinate == start
        if axis in spanned:
            coordinate = coordinate + grid[offsets[spanned.index(axis)]]
        elif axis in operand_batch:
            coordinate = batch[index_batch[operand_batch.index(axis)]]
        places = places * whole + coordinate
    return np.where(inside | (mode not in ("fill", "drop")), places, -1)


def gather(
    operand: Any,
    start_indices: Any,
    dimension_numbers: Any,
    slice_sizes: Any,
    mode: Any = None,
    fill_value: Any = None,
) -> Tensor:
    places = window_places(
        operand.shape, start_indices, dimension_numbers, to_shape(slice_sizes), mode or "clip"
    )
    if (places >= 0).all():
        return ops.ravel(operand)[places]
    only("gather", fill_value=(fill_value is None and operand.dtype.kind != "f", False))
    return pick(operand, places, math.nan if fill_value is None else fill_value)


def _scatter(how: HostFunction | None) -> HostFunction:
    def scatter(
        operand: Any, scatter_indices: Any, updates: Any, dimension_numbers: Any, mode: Any = None
    ) -> Any:
        window, inserted, _, batching, _ = map(to_ints, dimension_numbers)
        spans = [updates.shape[axis] for axis in window]
        for axis in sorted(inserted + batching):
            spans.insert(axis, 1)
        dropping = "clip" if mode == "clip" else "fill"
        places = window_places(operand.shape, scatter_indices, dimension_numbers, tuple(spans), dropping)
        if places.shape != updates.shape:
            raise Raised("TypeError", f"the updates have shape {updates.shape}, not {places.shape}")
        kept = np.flatnonzero(places >= 0)
        return combine_at(operand, places.ravel()[kept], ops.ravel(updates)[kept], how)

    return scatter


LAX = on_tensors(
    {
        "dynamic_index_in_dim": index_in_dim,
        "dynamic_slice": dynamic_slice,
        "dynamic_slice_in_dim": dynamic_slice_in_dim,
        "dynamic_update_slice": dynamic_update_slice,
        "dynamic_update_slice_in_dim": lambda operand, update, start_index, axis: dynamic_update_slice(
            operand, update, _along(operand, axis, start_index, [0] * operand.ndim)
        ),
        "gather": gather,
        "index_in_dim": index_in_dim,
        "scatter": _scatter(None),
        "scatter_sub": _scatter(ops.subtract),
        **{f"scatter_{name}": _scatter(UPDATES[name]) for name in ("add", "mul", "min", "max")},
        "slice": static_slice,
        "slice_in_dim": slice_in_dim,
    }
)
