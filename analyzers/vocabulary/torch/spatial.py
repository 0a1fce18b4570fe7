"""Convolution and pooling, on tensors laid out as ([batch,] channels, *space)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.vocabulary.lifting import HostFunction, to_int, to_ints, to_shape
from analyzers.vocabulary.torch.arranging import padded
from analyzers.vocabulary.torch.indexing import checked_indices
from analyzers.vocabulary.torch.table import Table, choose, computed, kind_of, modelled, require
from autograd_core import Tensor, ops


def per_axis(value: Any, rank: int) -> tuple[int, ...]:
    values = to_ints(value)
    require(len(values) in (1, rank), f"expected one value or {rank}, not {values}")
    to_shape([abs(one) for one in values])
    return values if len(values) == rank else values * rank


def check_rank(input: Tensor, rank: int) -> None:
    problem = f"expected {rank + 1} (unbatched) or {rank + 2} dimensions, not shape {input.shape}"
    require(input.ndim - rank in (1, 2), problem)


def _convolved(
    function: HostFunction, rank: int, input: Tensor, weight: Tensor, bias: Any, *rest: Any
) -> Any:
    check_rank(input, rank)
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
    check_rank(input, rank)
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


def max_pool(rank: int) -> HostFunction:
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


def _max_unpool(rank: int) -> HostFunction:
    def unpool(
        input: Tensor,
        indices: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        output_size: Any = None,
    ) -> Tensor:
        axes = zip(
            input.shape[-rank:], *_pool_geometry(input, rank, kernel_size, stride, padding), strict=True
        )
        space = [(count - 1) * step + size - 2 * margin for count, size, step, margin in axes]
        shape = to_shape((*input.shape[:-rank], *(space if output_size is None else output_size[-rank:])))
        require(indices.shape == input.shape, f"the indices should have shape {input.shape}")
        planes, area = math.prod(shape[:-rank]), math.prod(shape[-rank:])
        key = np.arange(planes)[:, None], checked_indices(indices, area).reshape(planes, -1)
        return ops.reshape(
            ops.index_put(np.zeros((planes, area)), key, ops.reshape(input, (planes, -1))), shape
        )

    return unpool


def _unfold(input: Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1) -> Tensor:
    check_rank(input, 2)
    kernel, dilations, (rows, columns), strides = (
        per_axis(value, 2) for value in (kernel_size, dilation, padding, stride)
    )
    patches = ops.windows(padded(input, (columns, columns, rows, rows)), kernel, strides, dilations)
    shape = (*input.shape[:-3], input.shape[-3] * math.prod(kernel), -1)
    return ops.reshape(ops.moveaxis(patches, (-2, -1), (-4, -3)), shape)


def _fold(
    input: Tensor, output_size: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    check_rank(input, 1)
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
        f"F.max_pool{rank}d": max_pool(rank),
        f"F.max_unpool{rank}d": _max_unpool(rank),
    }


TABLE = computed(
    {
        **_for_rank(1),
        **_for_rank(2),
        **_for_rank(3),
        "F.unfold": _unfold,
        "F.fold": _fold,
    }
)
