"""Convolution, pooling and resampling, on tensors laid out as ([batch,] channels, *space)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import HostFunction, to_int, to_ints, to_number, to_shape
from analyzers.vocabulary.torch.arranging import padded
from analyzers.vocabulary.torch.table import Table, choose, computed, kind_of, modelled, require
from autograd_core import Tensor, ops


def per_axis(value: Any, rank: int) -> tuple[int, ...]:
    values = to_ints(value)
    require(len(values) in (1, rank), f"expected one value or {rank}, not {values}")
    to_shape([abs(one) for one in values])
    return values if len(values) == rank else values * rank


def _check_rank(input: Tensor, rank: int) -> None:
    problem = f"expected {rank + 1} (unbatched) or {rank + 2} dimensions, not shape {input.shape}"
    require(input.ndim - rank in (1, 2), problem)


def _convolved(
    function: HostFunction, rank: int, input: Tensor, weight: Tensor, bias: Any, *rest: Any
) -> Any:
    _check_rank(input, rank)
    is_batched = input.ndim == rank + 2
    result = function(input if is_batched else input[None], weight, *rest)
    if bias is not None:
        require(bias.shape == result.shape[1:2], f"a bias of shape {bias.shape} does not fit {result.shape}")
        result = result + ops.reshape(bias, bias.shape + (1,) * rank)
    return result if is_batched else result[0]


def conv(rank: int) -> HostFunction:
    def convolve(
        input: Tensor,
        weight: Tensor,
        bias: Any = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: Any = 1,
    ) -> Any:
        strides, dilations = per_axis(stride, rank), per_axis(dilation, rank)
        if isinstance(padding, str):
            is_same = choose("padding", padding, {"valid": False, "same": True})
            require(not is_same or max(strides) == 1, "padding='same' does not go with a stride")
            totals = [is_same * d * (k - 1) for d, k in zip(dilations, weight.shape[2:], strict=True)]
            margins: Any = [(total // 2, total - total // 2) for total in totals]
        else:
            margins = per_axis(padding, rank)
            require(min(margins) >= 0, "negative padding is not supported")
        return _convolved(ops.conv, rank, input, weight, bias, strides, margins, dilations, to_int(groups))

    return convolve


def conv_transpose(rank: int) -> HostFunction:
    def convolve(
        input: Tensor,
        weight: Tensor,
        bias: Any = None,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: Any = 1,
        dilation: Any = 1,
    ) -> Any:
        strides, margins, dilations, extras = (
            per_axis(value, rank) for value in (stride, padding, dilation, output_padding)
        )
        require(min(*margins, *extras) >= 0, "negative padding is not supported")
        fits = all(extra < max(steps) for extra, *steps in zip(extras, strides, dilations, strict=True))
        require(fits, "output padding must be smaller than either stride or dilation")
        options = strides, margins, dilations, to_int(groups), extras
        return _convolved(ops.conv_transpose, rank, input, weight, bias, *options)

    return convolve


def _pool_geometry(input: Tensor, rank: int, kernel_size: Any, stride: Any, padding: Any) -> list[Any]:
    _check_rank(input, rank)
    kernel, margins = per_axis(kernel_size, rank), per_axis(padding, rank)
    fits = all(0 <= margin <= size // 2 for margin, size in zip(margins, kernel, strict=True))
    require(fits, "the padding should be at most half of the kernel size")
    return [kernel, kernel if stride is None or not to_ints(stride) else per_axis(stride, rank), margins]


def avg_pool(rank: int) -> HostFunction:
    def pool(
        input: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: Any = False,
        count_include_pad: Any = True,
        divisor_override: Any = None,
    ) -> Tensor:
        modelled(kind_of(input) == "f", "average pooling of integers")
        kernel, strides, margins = _pool_geometry(input, rank, kernel_size, stride, padding)
        mean = ops.avg_pool(input, kernel, strides, margins, bool(ceil_mode), bool(count_include_pad))
        if divisor_override is None:
            return mean
        modelled(count_include_pad and not ceil_mode, "`divisor_override` with windows of several sizes")
        return mean * (math.prod(kernel) / to_int(divisor_override))

    return pool


def _max_pool(rank: int) -> HostFunction:
    def pool(
        input: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: Any = False,
        return_indices: Any = False,
    ) -> Any:
        kernel, strides, margins = _pool_geometry(input, rank, kernel_size, stride, padding)
        # Pooling each element's rank instead of its value tells which one wins; the first, at a tie.
        rows = ops.reshape(input, (*input.shape[:-rank], -1))
        order = rows.shape[-1] - 1 - np.argsort(rows.data[..., ::-1], kind="stable")
        ranks = np.argsort(order).reshape(input.shape)
        best = ops.max_pool(ranks, kernel, strides, margins, per_axis(dilation, rank), bool(ceil_mode))
        winners = np.take_along_axis(order, best.data.reshape(*rows.shape[:-1], -1), -1)
        values = ops.reshape(ops.take_along_axis(rows, winners), best.shape)
        return (values, winners.reshape(best.shape)) if return_indices else values

    return pool


def _resampled(input: Tensor, matrices: list[Any]) -> Tensor:
    """Each of the last axes is multiplied by its matrix of shape (new length, old length)."""
    check_size(math.prod(input.shape[: -len(matrices)]) * math.prod(len(matrix) for matrix in matrices))
    for axis, matrix in enumerate(matrices, -len(matrices)):
        input = ops.swapaxes(ops.swapaxes(input, axis, -1) @ matrix.T, axis, -1)
    return input


def _area_matrix(old: int, new: int) -> Any:
    check_size(old * new)
    rows, columns = np.arange(new)[:, None], np.arange(old)
    inside = (columns >= rows * old // new) & (columns < -(-(rows + 1) * old // new))
    return inside / inside.sum(1, keepdims=True)


def _adaptive_avg_pool(rank: int) -> HostFunction:
    def pool(input: Tensor, output_size: Any) -> Tensor:
        _check_rank(input, rank)
        sizes = output_size if isinstance(output_size, list | tuple) else [output_size] * rank
        pairs = zip(input.shape[-rank:], sizes, strict=True)
        return _resampled(
            input, [_area_matrix(old, old if new is None else to_int(new)) for old, new in pairs]
        )

    return pool


def _cubic(distance: Any) -> Any:
    a = -0.75
    near, far = (a + 2) * distance**3 - (a + 3) * distance**2 + 1, a * (distance - 1) * (distance - 2) ** 2
    return np.where(distance <= 1, near, far)


def _interpolation_matrix(mode: str, old: int, new: int, factor: float | None, align_corners: Any) -> Any:
    if mode == "area":
        return _area_matrix(old, new)
    check_size(old * new)
    step, outputs = 1 / factor if factor else old / new, np.arange(new)
    if mode.startswith("nearest"):
        # PyTorch finds the nearest element in single precision.
        centres = (outputs + 0.5 * (mode != "nearest")).astype(np.float32) * np.float32(step)
        return np.minimum(centres.astype(int), old - 1)[:, None] == np.arange(old)
    centres = outputs * (old - 1) / max(new - 1, 1) if align_corners else (outputs + 0.5) * step - 0.5
    matrix = np.zeros((new, old))
    for offset in (-1, 0, 1, 2) if mode == "bicubic" else (0, 1):
        taps = np.floor(centres).astype(int) + offset
        distance = np.abs(centres - taps)
        matrix[outputs, taps.clip(0, old - 1)] += _cubic(distance) if mode == "bicubic" else 1 - distance
    return matrix


_INTERPOLATION_RANKS = {
    **dict.fromkeys(["nearest", "nearest-exact", "area"], (1, 2, 3)),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
}


def _interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: Any = "nearest",
    align_corners: Any = None,
    recompute_scale_factor: Any = None,
    antialias: Any = False,
) -> Tensor:
    modelled(not antialias and kind_of(input) == "f", "interpolation with antialiasing, or of integers,")
    space, ranks = input.shape[2:], choose("mode", mode, _INTERPOLATION_RANKS)
    require(len(space) in ranks, f"mode {mode} does not take shape {input.shape}")
    require((size is None) != (scale_factor is None), "give either `size` or `scale_factor`")
    require(align_corners is None or len(ranks) == 1, f"`align_corners` does not go with mode {mode}")
    factors: list[Any] = [None] * len(space)
    if size is None:
        given = scale_factor if isinstance(scale_factor, list | tuple) else [scale_factor] * len(space)
        size = [int(old * to_number(factor)) for old, factor in zip(space, given, strict=True)]
        factors = factors if recompute_scale_factor else [to_number(factor) for factor in given]
    axes = list(zip(space, per_axis(size, len(space)), factors, strict=True))
    require(all(new > 0 for _, new, _ in axes), "the output size must be positive")
    is_uneven = any(factor and old * factor != new for old, new, factor in axes if new in (old, 2 * old))
    modelled(not is_uneven, "a scale factor that rounds to 1 or 2, for which PyTorch has shortcuts,")
    return _resampled(input, [_interpolation_matrix(mode, *axis, align_corners) for axis in axes])


def _unfold(input: Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1) -> Tensor:
    _check_rank(input, 2)
    kernel, dilations, (rows, columns), strides = (
        per_axis(value, 2) for value in (kernel_size, dilation, padding, stride)
    )
    patches = ops.windows(padded(input, (columns, columns, rows, rows)), kernel, strides, dilations)
    shape = (*input.shape[:-3], input.shape[-3] * math.prod(kernel), -1)
    return ops.reshape(ops.moveaxis(patches, (-2, -1), (-4, -3)), shape)


def _fold(
    input: Tensor, output_size: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    _check_rank(input, 1)
    shape = to_shape((input.shape[-2] // math.prod(per_axis(kernel_size, 2)), *per_axis(output_size, 2)))
    # Place 0 collects what falls on the padding.
    numbered = Tensor(np.arange(1, math.prod(shape) + 1).reshape(shape))
    places = _unfold(numbered, kernel_size, dilation, padding, stride)
    require(places.shape == input.shape[-2:], f"expected blocks of shape {places.shape}, not {input.shape}")
    sums = ops.index_put(np.zeros((*input.shape[:-2], numbered.size + 1)), (..., places), input, True)
    return ops.reshape(sums[..., 1:], (*input.shape[:-2], *shape))


def _for_rank(rank: int) -> Table:
    return {
        f"torch.conv{rank}d F.conv{rank}d": conv(rank),
        f"torch.conv_transpose{rank}d F.conv_transpose{rank}d": conv_transpose(rank),
        f"F.avg_pool{rank}d": avg_pool(rank),
        f"F.max_pool{rank}d": _max_pool(rank),
        f"F.adaptive_avg_pool{rank}d": _adaptive_avg_pool(rank),
    }


TABLE = computed(
    {
        **_for_rank(1),
        **_for_rank(2),
        **_for_rank(3),
        "F.interpolate F.upsample": _interpolate,
        "F.unfold": _unfold,
        "F.fold": _fold,
    }
)
