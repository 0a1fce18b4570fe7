"""Reductions over axes, and the normalisations built on them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd_core import ops
from autograd_core.primitive import Forward, Primitive, Rule, placeholder
from autograd_core.tensor import Array, Shape, Tensor, TensorLike, as_tensor

Axes: TypeAlias = int | Sequence[int] | None


class Reducer(Protocol):
    def __call__(self, x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor: ...


def _axes(axis: Axes, ndim: int) -> Shape:
    if ndim == 0 and axis in (0, -1):
        return ()  # NumPy reduces a scalar over these
    return tuple(range(ndim)) if axis is None else normalize_axis_tuple(axis, ndim)


def _reduced_shape(shape: Shape, axis: Axes, keepdims: bool) -> Shape:
    axes = _axes(axis, len(shape))
    return tuple(1 if i in axes else size for i, size in enumerate(shape) if keepdims or i not in axes)


def _count(x: Tensor, axis: Axes) -> int:
    return math.prod(x.shape[i] for i in _axes(axis, x.ndim))


def _aligned(reduced: Tensor, x: Tensor, axis: Axes) -> Tensor:
    """A reduction's result, reshaped so that it broadcasts against its input."""
    if reduced.ndim in (0, x.ndim):
        return reduced
    return ops.reshape(reduced, _reduced_shape(x.shape, axis, keepdims=True))


def _sum_rule(g: Tensor, y: Tensor, x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    return ops.broadcast_to(_aligned(g, x, axis), x.shape)


def _extremum_rule(g: Tensor, y: Tensor, x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    chosen = x == _aligned(y, x, axis)
    return ops.where(chosen, _aligned(g, x, axis) / sum(chosen, axis, keepdims=True), 0.0)


def _prod_rule(g: Tensor, y: Tensor, x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    """The product of all the other elements, without dividing: y / x fails at a zero."""
    axes = _axes(axis, x.ndim)
    last = tuple(range(x.ndim - len(axes), x.ndim))
    moved = ops.moveaxis(x, axes, last)
    rows = ops.reshape(moved, (*moved.shape[: x.ndim - len(axes)], _count(x, axis)))
    before = ops.cumprod(ops.shift(rows, 1, fill=1.0), -1)
    after = ops.flip(ops.cumprod(ops.shift(ops.flip(rows, -1), 1, fill=1.0), -1), -1)
    return _aligned(g, x, axis) * ops.moveaxis(ops.reshape(before * after, moved.shape), last, axes)


def _log_sum_exp(x: Array, axis: Any, keepdims: bool) -> Any:
    peak = np.max(x.real + 0.0, axis, keepdims=True, initial=-np.inf)
    peak = np.where(np.isfinite(peak), peak, 0.0)
    total = np.log(np.sum(np.exp(x - peak), axis, keepdims=True)) + peak
    return total if keepdims else np.squeeze(total, axis)


def _reduction(name: str, forward: Forward, *rules: Rule, holomorphic: bool = False) -> Primitive:
    def infer(x: Array, axis: Axes, keepdims: bool) -> Array:
        dtype = forward(np.empty((0, 1), x.dtype), axis=1, keepdims=False).dtype
        return placeholder(_reduced_shape(x.shape, axis, keepdims), dtype)

    return Primitive(name, forward, rules, infer, holomorphic)


_sum = _reduction("sum", np.add.reduce, _sum_rule)
_prod = _reduction("prod", np.multiply.reduce, _prod_rule, holomorphic=True)
_max = _reduction("max", np.maximum.reduce, _extremum_rule)
_min = _reduction("min", np.minimum.reduce, _extremum_rule)
_logsumexp = _reduction(
    "logsumexp",
    _log_sum_exp,
    lambda g, y, x, axis, keepdims: _aligned(g, x, axis) * softmax(x, axis),
    holomorphic=True,
)
_any = _reduction("any", np.any)
_all = _reduction("all", np.all)
_argmax = _reduction("argmax", np.argmax)
_argmin = _reduction("argmin", np.argmin)


def _reducer(primitive: Primitive) -> Reducer:
    def reduce(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return primitive(
            x, axis=tuple(axis) if isinstance(axis, (list, range)) else axis, keepdims=bool(keepdims)
        )

    reduce.__name__ = reduce.__qualname__ = primitive.name
    return reduce


sum = _reducer(_sum)
prod = _reducer(_prod)
max = amax = _reducer(_max)
min = amin = _reducer(_min)
logsumexp = _reducer(_logsumexp)
any = _reducer(_any)
all = _reducer(_all)
argmax = _reducer(_argmax)
argmin = _reducer(_argmin)


def mean(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
    x = as_tensor(x)
    return sum(x, axis, keepdims) / _count(x, axis)


def var(x: TensorLike, axis: Axes = None, ddof: float = 0, keepdims: bool = False) -> Tensor:
    x = as_tensor(x)
    deviation = x - mean(x, axis, keepdims=True)
    squares = ops.real(deviation * ops.conj(deviation)) if x.dtype.kind == "c" else ops.square(deviation)
    freedom = _count(x, axis) - ddof
    return sum(squares, axis, keepdims) / (freedom if freedom > 0 else 0)


def std(x: TensorLike, axis: Axes = None, ddof: float = 0, keepdims: bool = False) -> Tensor:
    return ops.sqrt(var(x, axis, ddof, keepdims))


def _below_peak(x: TensorLike, axis: Axes) -> Tensor:
    x = as_tensor(x)
    if x.size == 0:
        return x
    return x - max(ops.real(x) if x.dtype.kind == "c" else x, axis, keepdims=True).detach()


def softmax(x: TensorLike, axis: Axes = None) -> Tensor:
    weights = ops.exp(_below_peak(x, axis))
    return weights / sum(weights, axis, keepdims=True)


def log_softmax(x: TensorLike, axis: Axes = None) -> Tensor:
    shifted = _below_peak(x, axis)
    return shifted - logsumexp(shifted, axis, keepdims=True)
