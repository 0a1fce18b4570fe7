"""Running sums and products, and sorting."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core import ops
from autograd_core.primitive import Primitive, placeholder, same_shape, shaped
from autograd_core.tensor import INT, Array, Tensor, TensorLike, as_tensor


def _recur(factors: Array, terms: Array) -> Array:
    """h[t] = factors[t] * h[t - 1] + terms[t] along the last axis, from h[0] = terms[0]."""
    states = terms.astype(np.result_type(factors, terms))
    for t in range(1, states.shape[-1]):
        states[..., t] += factors[..., t] * states[..., t - 1]
    return states


def _carry_back(g: Tensor, factors: Tensor) -> Tensor:
    """The same recurrence from the other end: r[t] = g[t] + factors[t + 1] * r[t + 1]."""
    return ops.flip(_recurrence(ops.shift(ops.flip(factors, -1), 1), ops.flip(g, -1)), -1)


def _cumprod_rule(g: Tensor, y: Tensor, x: Tensor, axis: int) -> Tensor:
    """Without dividing by x, so that zeros are right at every order."""
    g, y, x = (ops.swapaxes(tensor, axis, -1) for tensor in (g, y, x))
    return ops.swapaxes(ops.shift(y, 1, fill=1.0) * _carry_back(g, x), axis, -1)


def _logcumsumexp_rule(g: Tensor, y: Tensor, x: Tensor, axis: int) -> Tensor:
    g, y, x = (ops.swapaxes(tensor, axis, -1) for tensor in (g, y, x))
    y = ops.where(y == -np.inf, np.finfo(float).min, y)  # leading -inf terms weigh nothing
    decay = ops.exp(ops.shift(y, 1, fill=-np.inf) - y)
    return ops.swapaxes(ops.exp(x - y) * _carry_back(g, decay), axis, -1)


_recurrence: Primitive = Primitive(
    "linear_recurrence",
    _recur,
    [
        lambda g, y, factors, terms: _carry_back(g, factors) * ops.shift(y, 1),
        lambda g, y, factors, terms: _carry_back(g, factors),
    ],
    shaped(same_shape),
    holomorphic=True,
)
_cumsum = Primitive(
    "cumsum",
    np.cumsum,
    [lambda g, y, x, axis: ops.flip(cumsum(ops.flip(g, axis), axis), axis)],
    shaped(same_shape, INT),
)
_cumprod = Primitive("cumprod", np.cumprod, [_cumprod_rule], shaped(same_shape, INT), holomorphic=True)
_logcumsumexp = Primitive(
    "logcumsumexp", np.logaddexp.accumulate, [_logcumsumexp_rule], shaped(same_shape, float)
)
_argsort = Primitive(
    "argsort",
    lambda x, axis: np.argsort(x, axis, kind="stable"),
    (),
    lambda x, axis: placeholder(x.shape, INT),
)


def _along(primitive: Primitive, x: TensorLike, axis: Any) -> Tensor:
    x = as_tensor(x)
    return primitive(ops.ravel(x) if axis is None or x.ndim == 0 else x, axis=axis or 0)


def cumsum(x: TensorLike, axis: int | None = None) -> Tensor:
    return _along(_cumsum, x, axis)


def cumprod(x: TensorLike, axis: int | None = None) -> Tensor:
    return _along(_cumprod, x, axis)


def logcumsumexp(x: TensorLike, axis: int | None = None) -> Tensor:
    return _along(_logcumsumexp, ops.astype(x, float), axis)


def argsort(x: TensorLike, axis: int | None = -1) -> Tensor:
    """Stable: equal elements keep their order."""
    return _along(_argsort, x, axis)


def sort(x: TensorLike, axis: int | None = -1) -> Tensor:
    return ops.take_along_axis(x, argsort(x, axis), axis)
