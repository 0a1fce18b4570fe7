"""Convolution, pooling, dropout and batch norm, composed from indexing and `matmul`.

Arrays are laid out as (batch, channels, *space), as in PyTorch. `padding` is one number, one number for
each spatial axis, or one (before, after) pair for each.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from autograd_core import ops
from autograd_core.modes import GENERATOR, is_training
from autograd_core.tensor import Tensor, TensorLike, as_tensor

_PerAxis: TypeAlias = int | Sequence[int]
_Padding: TypeAlias = int | Sequence[int | Sequence[int]]


def _per_axis(value: Any, rank: int, name: str) -> list[Any]:
    values = list(value) if isinstance(value, Sequence) else [value]
    if len(values) not in (1, rank):
        raise ValueError(f"{name} needs one value, or one for each of {rank} spatial axes, not {value}")
    return values if len(values) == rank else values * rank


def _positive(value: _PerAxis, rank: int, name: str) -> list[int]:
    values = _per_axis(value, rank, name)
    if any(item < 1 for item in values):
        raise ValueError(f"{name} must be at least 1, not {value}")
    return values


def _pairs(padding: _Padding, rank: int) -> list[tuple[int, int]]:
    return [(p[0], p[1]) if isinstance(p, Sequence) else (p, p) for p in _per_axis(padding, rank, "padding")]


def _padded(x: Tensor, pairs: list[tuple[int, int]], fill: float = 0) -> Tensor:
    """Pad the last axes. A negative width crops."""
    widths = [(0, 0)] * (x.ndim - len(pairs)) + [(max(before, 0), max(after, 0)) for before, after in pairs]
    kept = [slice(max(-before, 0), after if after < 0 else None) for before, after in pairs]
    return ops.pad(x, widths, constant_values=fill)[(..., *kept)]


def windows(
    x: TensorLike, kernel_size: Sequence[int], stride: _PerAxis = 1, dilation: _PerAxis = 1
) -> Tensor:
    """Sliding windows over the last axes: (..., *space) becomes (..., *positions, *kernel_size)."""
    x, rank = as_tensor(x), len(kernel_size)
    strides, dilations = _positive(stride, rank, "stride"), _positive(dilation, rank, "dilation")
    spans = [
        d * (k - 1) + 1 for k, d in zip(_positive(kernel_size, rank, "kernel_size"), dilations, strict=True)
    ]
    if x.ndim < rank or any(span > length for span, length in zip(spans, x.shape[-rank:], strict=True)):
        raise ValueError(f"a window that spans {tuple(spans)} does not fit in shape {x.shape}")
    counts = [
        (length - span) // s + 1 for length, span, s in zip(x.shape[-rank:], spans, strides, strict=True)
    ]
    grid = np.indices((*counts, *kernel_size), sparse=True)
    return x[(..., *(grid[i] * strides[i] + grid[rank + i] * dilations[i] for i in range(rank)))]


def _require_layout(x: Tensor, weight: Tensor, groups: int, transposed: bool) -> None:
    if (
        x.ndim < 3
        or x.ndim != weight.ndim
        or groups < 1
        or weight.shape[0] % groups
        or x.shape[1] != (weight.shape[0] if transposed else weight.shape[1] * groups)
    ):
        layout = "(in, out / groups, *kernel)" if transposed else "(out, in / groups, *kernel)"
        raise ValueError(
            f"an input of shape {x.shape} does not fit a weight of shape {weight.shape} "
            f"in {groups} group(s): expected (batch, in, *space) and {layout}"
        )


def conv(
    x: TensorLike,
    weight: TensorLike,
    stride: _PerAxis = 1,
    padding: _Padding = 0,
    dilation: _PerAxis = 1,
    groups: int = 1,
) -> Tensor:
    """Cross-correlation with a weight of shape (out, in / groups, *kernel)."""
    x, weight = as_tensor(x), as_tensor(weight)
    _require_layout(x, weight, groups, transposed=False)
    rank, batch, out = x.ndim - 2, x.shape[0], weight.shape[0]
    patches = windows(_padded(x, _pairs(padding, rank)), weight.shape[2:], stride, dilation)
    positions = patches.shape[2 : 2 + rank]
    patches = ops.moveaxis(patches, range(2, 2 + rank), range(-rank, 0))
    inner = math.prod(weight.shape[1:])
    columns = ops.reshape(patches, (batch, groups, inner, math.prod(positions)))
    return ops.reshape(
        ops.reshape(weight, (groups, out // groups, inner)) @ columns, (batch, out, *positions)
    )


def conv_transpose(
    x: TensorLike,
    weight: TensorLike,
    stride: _PerAxis = 1,
    padding: _Padding = 0,
    dilation: _PerAxis = 1,
    groups: int = 1,
    output_padding: _PerAxis = 0,
) -> Tensor:
    """The transpose of `conv`, with a weight of shape (in, out / groups, *kernel)."""
    x, weight = as_tensor(x), as_tensor(weight)
    _require_layout(x, weight, groups, transposed=True)
    rank, (channels, out_per_group, *kernel) = x.ndim - 2, weight.shape
    strides, dilations = _positive(stride, rank, "stride"), _positive(dilation, rank, "dilation")
    space = [(length - 1) * s + 1 for length, s in zip(x.shape[2:], strides, strict=True)]
    spread = ops.index_put(
        np.zeros((*x.shape[:2], *space), x.dtype), (..., *(slice(None, None, s) for s in strides)), x
    )
    extras = _per_axis(output_padding, rank, "output_padding")
    margins = [
        (d * (k - 1) - before, d * (k - 1) - after + extra)
        for k, d, (before, after), extra in zip(kernel, dilations, _pairs(padding, rank), extras, strict=True)
    ]
    swapped = ops.swapaxes(ops.reshape(weight, (groups, channels // groups, out_per_group, *kernel)), 1, 2)
    mirrored = ops.flip(
        ops.reshape(swapped, (groups * out_per_group, channels // groups, *kernel)), range(-rank, 0)
    )
    return conv(spread, mirrored, 1, margins, dilation, groups)


def _pool_windows(
    x: Tensor,
    kernel_size: _PerAxis,
    stride: _PerAxis | None,
    padding: _Padding,
    dilation: _PerAxis,
    ceil_mode: bool,
    fill: float,
    overhang_fill: float,
) -> tuple[Tensor, range]:
    """The windows, and the axes that run within one. One number for a kernel covers every spatial axis."""
    rank = len(kernel_size) if isinstance(kernel_size, Sequence) else x.ndim - 2
    if not 1 <= rank <= x.ndim:
        raise ValueError(
            f"cannot pool shape {x.shape} with kernel {kernel_size}: expected (batch, channels, *space)"
        )
    kernel, pairs = _positive(kernel_size, rank, "kernel_size"), _pairs(padding, rank)
    strides, dilations = _positive(stride or kernel, rank, "stride"), _positive(dilation, rank, "dilation")
    x = _padded(x, pairs, fill)
    if ceil_mode:
        overhangs = []
        for length, k, s, d, (_, after) in zip(
            x.shape[-rank:], kernel, strides, dilations, pairs, strict=True
        ):
            span = d * (k - 1) + 1
            overhang = (span - length) % s
            starts_in_padding = length + overhang - span >= length - after
            overhangs.append((0, 0 if starts_in_padding else overhang))
        x = _padded(x, overhangs, overhang_fill)
    return windows(x, kernel, strides, dilations), range(-rank, 0)


def max_pool(
    x: TensorLike,
    kernel_size: _PerAxis,
    stride: _PerAxis | None = None,
    padding: _Padding = 0,
    dilation: _PerAxis = 1,
    ceil_mode: bool = False,
) -> Tensor:
    x = as_tensor(x)
    lowest = np.iinfo(np.int64).min if x.dtype.kind == "i" else -math.inf
    return ops.max(*_pool_windows(x, kernel_size, stride, padding, dilation, ceil_mode, lowest, lowest))


def avg_pool(
    x: TensorLike,
    kernel_size: _PerAxis,
    stride: _PerAxis | None = None,
    padding: _Padding = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    def totals(values: Tensor, fill: float) -> Tensor:
        return ops.sum(*_pool_windows(values, kernel_size, stride, padding, 1, ceil_mode, fill, 0))

    return totals(as_tensor(x), 0) / totals(ops.ones_like(x), count_include_pad)


def dropout(x: TensorLike, p: float = 0.5, rng: np.random.Generator | int | None = None) -> Tensor:
    """While training, zero each element with probability `p` and scale up the rest. A seed pins the draw."""
    if not 0 <= p <= 1:
        raise ValueError(f"a dropout probability is between 0 and 1, not {p}")
    x = as_tensor(x)
    if not is_training() or p == 0:
        return x
    kept = np.random.default_rng(GENERATOR.get() if rng is None else rng).random(x.shape) >= p
    return x * (kept / (1 - p) if p < 1 else 0.0)


def batch_statistics(x: TensorLike, axis: int = 1) -> tuple[Tensor, Tensor]:
    """The mean and the biased variance of each channel."""
    channels_first = ops.moveaxis(x, axis, 0)
    others = range(1, channels_first.ndim)
    return ops.mean(channels_first, others), ops.var(channels_first, others)


def batch_norm(
    x: TensorLike,
    running_mean: TensorLike | None = None,
    running_var: TensorLike | None = None,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    eps: float = 1e-5,
    axis: int = 1,
) -> Tensor:
    """Normalise by the batch's statistics while training, and by the running ones, if given, otherwise.

    Tensors are immutable, so the caller keeps the running statistics, from `batch_statistics`.
    """
    if (running_mean is None) != (running_var is None):
        raise ValueError("batch_norm needs both running_mean and running_var, or neither")
    if is_training() or running_mean is None or running_var is None:
        running_mean, running_var = batch_statistics(x, axis)
    result = (ops.moveaxis(x, axis, -1) - running_mean) / ops.sqrt(ops.add(running_var, eps))
    result = result if weight is None else result * weight
    return ops.moveaxis(result if bias is None else result + bias, -1, axis)
