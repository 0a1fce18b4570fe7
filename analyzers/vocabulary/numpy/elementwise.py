"""Functions that work element by element without being ufuncs, and differences along an axis."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import tensor_of
from analyzers.interpreter.state import check_size, run
from analyzers.vocabulary.lifting import to_axes, to_axis, to_int
from analyzers.vocabulary.numpy.binding import Family, constant, data, inexact, only
from autograd_core import Tensor, ops


def clip(
    a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    a, low, high = tensor_of(a), min if a_min is None else a_min, max if a_max is None else a_max
    run.note_threshold(a, low)
    run.note_threshold(a, high)
    return ops.clip(a, low, high)


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return np.nonzero(np.atleast_1d(data(condition)))
    operands = [tensor_of(operand) for operand in (condition, x, y)]
    check_size(math.prod(np.broadcast_shapes(*(operand.shape for operand in operands))))
    return ops.where(ops.astype(operands[0], bool), *operands[1:])


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Tensor:
    result = tensor_of(default)
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        result = where(condition, choice, result)
    return result


def around(a: Any, decimals: Any = 0, out: Any = None) -> Tensor:
    return Tensor(np.round(data(a), to_int(decimals)))


def nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    only("nan_to_num", copy=(copy, True))
    x = tensor_of(x)
    if x.dtype.kind == "c":
        real, imaginary = (nan_to_num(part(x), True, nan, posinf, neginf) for part in (ops.real, ops.imag))
        return real + 1j * imaginary
    if x.dtype.kind != "f":
        return x
    x = ops.where(np.isposinf(x.data), sys.float_info.max if posinf is None else posinf, x)
    x = ops.where(np.isneginf(x.data), -sys.float_info.max if neginf is None else neginf, x)
    return ops.where(ops.isnan(x), nan, x)


def real_if_close(a: Any, tol: Any = 100) -> Tensor:
    return tensor_of(a) if np.iscomplexobj(constant(np.real_if_close, a, tol)) else ops.real(a)


def polyval(p: Any, x: Any) -> Tensor:
    x, coefficients = tensor_of(x), tensor_of(p)
    run.spend(len(coefficients))
    total = ops.zeros_like(x)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Tensor:
    x, xp, fp = inexact(x), inexact(xp), inexact(fp)
    only("interp", xp=(xp.size > 1 and bool(np.all(np.diff(xp.data) > 0)), True))
    after = np.clip(np.searchsorted(xp.data, x.data, "right"), 1, xp.size - 1)
    slope = (fp[after] - fp[after - 1]) / (xp[after] - xp[after - 1])
    inside = fp[after - 1] + slope * (x - xp[after - 1])
    inside = ops.where(x < xp[0], fp[0] if left is None else left, inside)
    return ops.where(x > xp[-1], fp[-1] if right is None else right, inside)


def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None) -> Any:
    a, n = tensor_of(a), to_int(n)
    if n < 0:
        raise ValueError(f"the order must not be negative, but is {n}")
    if n == 0:
        return a
    axis = to_axis(axis, a.ndim)
    edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    parts = [tensor_of(part) for part in (prepend, a, append) if part is not None]
    a = ops.concatenate([part if part.ndim else ops.broadcast_to(part, edge) for part in parts], axis)
    a = ops.swapaxes(a, axis, 0)
    for _ in range(min(n, len(a))):
        a = a[1:] != a[:-1] if a.dtype.kind == "b" else a[1:] - a[:-1]
    return ops.swapaxes(a, axis, 0)


def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    f = inexact(f)
    along = to_axes(axis, f.ndim)
    only("gradient", edge_order=(edge_order, 1), varargs=(any(data(step).ndim for step in varargs), False))
    steps = varargs if len(varargs) > 1 else (varargs or (1.0,)) * len(along)
    slopes = []
    for index, step in zip(along, steps, strict=True):
        rows = ops.swapaxes(f, index, 0)
        if len(rows) < 2:
            raise ValueError("a gradient needs at least two elements along each axis")
        parts = [rows[1:2] - rows[:1], (rows[2:] - rows[:-2]) / 2, rows[-1:] - rows[-2:-1]]
        slopes.append(ops.swapaxes(ops.concatenate(parts), index, 0) / step)
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Tensor:
    y, axis = tensor_of(y), to_int(axis)
    if x is not None:
        dx = diff(x) if data(x).ndim == 1 else ops.moveaxis(diff(x, axis=axis), axis, -1)
    y = ops.moveaxis(y, axis, -1)
    return ops.sum(dx * (y[..., 1:] + y[..., :-1]) / 2, -1)


FAMILY = Family(
    computed={
        "clip": clip,
        "where": where,
        "select": select,
        **dict.fromkeys(("around", "round", "round_"), around),
        "fix": lambda x, out=None: ops.trunc(x),
        "modf": lambda x: (inexact(x) - ops.trunc(inexact(x)), ops.trunc(inexact(x))),
        "divmod": lambda x1, x2: (ops.floor_divide(x1, x2), ops.remainder(x1, x2)),
        "sinc": lambda x: ops.sinc(inexact(x)),
        "angle": lambda z, deg=False: ops.rad2deg(ops.angle(z)) if deg else ops.angle(z),
        "real_if_close": real_if_close,
        "nan_to_num": nan_to_num,
        "isposinf": lambda x: constant(np.isposinf, x),
        "isneginf": lambda x: constant(np.isneginf, x),
        "isreal": lambda x: np.asarray(np.isreal(data(x))),
        "iscomplex": lambda x: np.asarray(np.iscomplex(data(x))),
        "isclose": lambda a, b, rtol=1e-05, atol=1e-08, equal_nan=False: constant(
            np.isclose, a, b, rtol, atol, equal_nan
        ),
        "allclose": lambda a, b, rtol=1e-05, atol=1e-08, equal_nan=False: constant(
            np.allclose, a, b, rtol, atol, equal_nan
        ),
        "array_equal": lambda a1, a2, equal_nan=False: constant(np.array_equal, a1, a2, equal_nan),
        "array_equiv": lambda a1, a2: constant(np.array_equiv, a1, a2),
        "polyval": polyval,
        "interp": interp,
        "diff": diff,
        "gradient": gradient,
        **dict.fromkeys(("trapezoid", "trapz"), trapezoid),
    },
    views={"real": lambda val: ops.real(val), "imag": lambda val: ops.imag(val)},
)
