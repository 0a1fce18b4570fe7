"""Convolution, and reductions over sliding windows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.interpreter.outcomes import Raised
from analyzers.vocabulary.jax.flavor import combine_at, on_tensors, record_type
from analyzers.vocabulary.jax.shapes import padded_places, pick
from analyzers.vocabulary.lifting import HostFunction, to_int, to_ints, to_shape
from analyzers.vocabulary.numpy.binding import data, only
from autograd_core import Tensor, ops

CONV_NUMBERS = record_type("jax.lax.ConvDimensionNumbers", "lhs_spec rhs_spec out_spec", 3)


def padtype_to_pads(in_shape: Any, window_shape: Any, window_strides: Any, padding: Any) -> Any:
    if not isinstance(padding, str):
        return padding
    only("padding", padding=(padding.upper(), "SAME", "VALID"))
    rows = zip(to_ints(in_shape), to_ints(window_shape), to_ints(window_strides), strict=True)
    needed = [max((-(-size // step) - 1) * step + window - size, 0) for size, window, step in rows]
    return [(0, 0) if padding.upper() == "VALID" else (both // 2, both - both // 2) for both in needed]


def window_places(
    shape: tuple[int, ...], window: Any, strides: Any, padding: Any, base_dilation: Any, window_dilation: Any
) -> np.ndarray[Any, Any]:
    """For each position of the window, the flat places that it covers on the last axis; -1 is padding."""
    steps, spread, gaps = (
        (1,) * len(shape) if given is None else to_ints(given)
        for given in (strides, base_dilation, window_dilation)
    )
    window = to_shape(window)
    extents = [(size - 1) * gap + 1 for size, gap in zip(window, gaps, strict=True)]
    pads = padtype_to_pads(shape, extents, steps, padding)
    padded = padded_places(shape, [(*to_ints(pad), one - 1) for pad, one in zip(pads, spread, strict=True)])
    counts = [
        max((n - extent) // step + 1, 0) for n, extent, step in zip(padded.shape, extents, steps, strict=True)
    ]
    grid = np.indices(to_shape((*counts, *window)), sparse=True)
    key = tuple(grid[axis] * steps[axis] + grid[len(shape) + axis] * gaps[axis] for axis in range(len(shape)))
    return np.reshape(padded[key], (*counts, math.prod(window)))


def _pooling(reduce: HostFunction, neutral: float) -> HostFunction:
    def pool(
        operand: Any,
        window_dimensions: Any,
        window_strides: Any,
        padding: Any,
        base_dilation: Any = None,
        window_dilation: Any = None,
    ) -> Any:
        geometry = window_dimensions, window_strides, padding, base_dilation, window_dilation
        return reduce(pick(operand, window_places(operand.shape, *geometry), neutral), -1)

    return pool


def _chosen(operand: Tensor, greatest: bool, *geometry: Any) -> np.ndarray[Any, Any]:
    """The flat place of each window's first extreme element."""
    places = window_places(operand.shape, *geometry)
    scores = np.append(data(operand) * (1 if greatest else -1), -math.inf)[places]
    return np.take_along_axis(places, np.argmax(scores, -1)[..., None], -1)[..., 0]


def select_and_gather_add(
    tangents: Any,
    operand: Any,
    select_prim: Any,
    window_dimensions: Any,
    window_strides: Any,
    padding: Any,
    base_dilation: Any = None,
    window_dilation: Any = None,
) -> Tensor:
    geometry = window_dimensions, window_strides, padding, base_dilation, window_dilation
    return pick(tangents, _chosen(operand, select_prim.name == "ge", *geometry), 0.0)


def select_and_scatter_add(
    source: Any, operand: Any, select_prim: Any, window_dimensions: Any, window_strides: Any, padding: Any
) -> Tensor:
    places = _chosen(
        operand, select_prim.name == "ge", window_dimensions, window_strides, padding, None, None
    )
    if places.shape != source.shape:
        raise Raised("TypeError", f"the source has shape {source.shape}, not {places.shape}")
    return combine_at(Tensor(np.zeros(operand.shape)), places[places >= 0], source[places >= 0], ops.add)


def conv_dimension_numbers(lhs_shape: Any, rhs_shape: Any, dimension_numbers: Any) -> Any:
    """For each array: its batch (or output feature) axis, its feature axis, then its spatial axes."""
    if dimension_numbers is None:
        return CONV_NUMBERS.function(*[range(len(lhs_shape))] * 3)
    if not isinstance(dimension_numbers[0], str):
        return CONV_NUMBERS.function(*map(to_ints, dimension_numbers))
    spatial = [letter for letter in dimension_numbers[1] if letter not in "OI"]
    layouts = zip(dimension_numbers, ("NC", "OI", "NC"), strict=True)
    return CONV_NUMBERS.function(
        *([text.index(one) for one in [*first, *spatial]] for text, first in layouts)
    )


def conv_general_dilated(
    lhs: Any,
    rhs: Any,
    window_strides: Any,
    padding: Any,
    lhs_dilation: Any = None,
    rhs_dilation: Any = None,
    dimension_numbers: Any = None,
    feature_group_count: Any = 1,
    batch_group_count: Any = 1,
) -> Tensor:
    lhs_spec, rhs_spec, out_spec = conv_dimension_numbers(lhs.shape, rhs.shape, dimension_numbers)
    x, kernel = ops.transpose(lhs, lhs_spec), ops.transpose(rhs, rhs_spec)
    by_feature, by_batch = to_int(feature_group_count), to_int(batch_group_count)
    groups, (batch, features), (outputs, inputs) = by_feature * by_batch, x.shape[:2], kernel.shape[:2]
    if features != inputs * by_feature or outputs % groups or batch % by_batch:
        raise ValueError(f"a convolution cannot take shapes {lhs.shape} and {rhs.shape} with these groups")
    places = window_places(x.shape[2:], kernel.shape[2:], window_strides, padding, lhs_dilation, rhs_dilation)
    flat = ops.pad(ops.reshape(x, (batch, features, math.prod(x.shape[2:]))), [(0, 0), (0, 0), (0, 1)])
    *positions, taps = places.shape
    sizes = (by_batch, batch // by_batch, by_feature, inputs, math.prod(positions), taps)
    patches = ops.reshape(
        ops.swapaxes(ops.reshape(flat[:, :, places], sizes), 0, 1), (sizes[1], groups, *sizes[3:])
    )
    summed = ops.einsum(
        "ngcpk,gfck->ngfp", patches, ops.reshape(kernel, (groups, outputs // groups, inputs, taps))
    )
    return ops.transpose(
        ops.reshape(summed, (sizes[1], outputs, *positions)), tuple(np.argsort(out_spec).tolist())
    )


LAX = on_tensors(
    {
        "conv": lambda lhs, rhs, window_strides, padding: conv_general_dilated(
            lhs, rhs, window_strides, padding
        ),
        "conv_dimension_numbers": conv_dimension_numbers,
        "conv_general_dilated": conv_general_dilated,
        "padtype_to_pads": padtype_to_pads,
        "_reduce_window_max": _pooling(ops.max, -math.inf),
        "_reduce_window_min": _pooling(ops.min, math.inf),
        "_reduce_window_sum": _pooling(ops.sum, 0),
        "_select_and_gather_add": select_and_gather_add,
        "_select_and_scatter_add": select_and_scatter_add,
    }
)
