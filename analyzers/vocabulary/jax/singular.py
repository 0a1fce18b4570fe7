"""JAX's own gradients where there is no derivative. They count only on the written side."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import tensor_of
from analyzers.interpreter.state import run
from analyzers.vocabulary.numpy.binding import axes, inexact, plain
from autograd_core import Tensor, ops


def _is_written(*operands: Tensor) -> bool:
    is_real = all(one.data.dtype.kind != "c" for one in operands)
    return is_real and not run.transparent and any(one.requires_grad for one in operands)


def absolute(x: Any) -> Tensor:
    """The slope at zero is 1."""
    x = tensor_of(x)
    if _is_written(x) and not x.data.all():
        return ops.abs(x) + ops.where(x.data == 0, x, 0.0)
    return ops.abs(x)


def hypot(x1: Any, x2: Any) -> Tensor:
    """Both slopes at the origin are a half."""
    a, b = inexact(x1), inexact(x2)
    origin = (a.data == 0) & (b.data == 0)
    if _is_written(a, b) and np.any(origin):
        return ops.where(origin, (a + b) / 2, ops.hypot(ops.where(origin, 1.0, a), b))
    return ops.hypot(a, b)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Tensor:
    """It is the root of a sum of powers, with no guard: at zero the gradient is NaN."""
    x, order, over = inexact(x), plain(ord), axes(axis)
    result = ops.norm(x, order, over, keepdims)
    if not _is_written(x) or x.data.all():
        return result
    is_of_vectors = x.ndim == 1 if over is None else np.size(over) == 1
    if order in (None, "fro") or (is_of_vectors and order == 2):
        return ops.sqrt(ops.sum(x * x, over, keepdims=keepdims))
    if is_of_vectors and 0 < order < math.inf:
        return ops.power(ops.sum(absolute(x) ** order, over, keepdims=keepdims), 1 / order)
    return result
