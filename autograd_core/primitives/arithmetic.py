"""Arithmetic, rounding, selection and the parts of complex numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core import ops
from autograd_core.primitive import Primitive, analytic, elementwise, flat
from autograd_core.tensor import WIDEST, Array, Literal, Tensor, TensorLike, as_tensor


def _power_base(g: Tensor, y: Tensor, base: Tensor, exponent: Tensor) -> Tensor:
    if isinstance(exponent, Literal):
        n = exponent.item()
        return flat(g) if n == 0 else g * (n * (base if n == 2 else base ** (n - 1)))
    # x**0 is constant even at x = 0, where the formula would give 0 * inf.
    return g * exponent * base ** (exponent - 1 + ((base == 0) & (exponent == 0)))


def _power_exponent(g: Tensor, y: Tensor, base: Tensor, exponent: Tensor) -> Tensor:
    if not (isinstance(base, Literal) and base.item() != 0):
        base = where(base == 0, 1, base)  # 0**t is constant
    return g * y * ops.log(astype(base, y.dtype))


def _sign(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    if x.dtype.kind != "c":
        return flat(g)
    return 1j * y * imag(conj(y) * g) / where(x == 0, 1, abs(x))


def _selection(name: str, forward: np.ufunc) -> Primitive:
    """The gradient goes to whichever argument was chosen, and is split evenly at a tie."""

    def share(g: Tensor, y: Tensor, mine: Tensor, other: Tensor) -> Tensor:
        return where(mine == y, where(other == y, 0.5 * g, g), 0.0)

    return elementwise(name, forward, share, lambda g, y, a, b: share(g, y, b, a))


def _cast(x: Array, dtype: str) -> Array:
    return (x.real if dtype in ("float64", "int64") else x).astype(dtype)


def _angle(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    return where(x == 0, 0, 1j * g / conj(where(x == 0, 1, x))) if x.dtype.kind == "c" else flat(g)


identity = elementwise("identity", lambda x: x, lambda g, y, x: g)
stop_gradient = elementwise("stop_gradient", lambda x: x)
negative = elementwise("negative", np.negative, lambda g, y, x: -g)
add = elementwise("add", np.add, lambda g, y, a, b: g, lambda g, y, a, b: g)
subtract = elementwise("subtract", np.subtract, lambda g, y, a, b: g, lambda g, y, a, b: -g)
multiply = analytic("multiply", np.multiply, lambda g, y, a, b: g * b, lambda g, y, a, b: g * a)
divide = analytic("divide", np.divide, lambda g, y, a, b: g / b, lambda g, y, a, b: -g * y / b)
power = analytic("power", np.power, _power_base, _power_exponent)
square: Primitive = analytic("square", np.square, lambda g, y, x: g * (2 * x))
reciprocal = analytic("reciprocal", np.reciprocal, lambda g, y, x: -g * square(y))
sqrt: Primitive = analytic("sqrt", np.sqrt, lambda g, y, x: g / (2 * y))
cbrt = elementwise("cbrt", np.cbrt, lambda g, y, x: g / (3 * square(y)))
hypot = elementwise("hypot", np.hypot, lambda g, y, a, b: g * (a / y), lambda g, y, a, b: g * (b / y))
ldexp: Primitive = elementwise("ldexp", np.ldexp, lambda g, y, x, n: ldexp(g, n), None)

floor = elementwise("floor", np.floor, flat)
ceil = elementwise("ceil", np.ceil, flat)
trunc = elementwise("trunc", np.trunc, flat)
rint = elementwise("rint", np.rint, flat)
floor_divide = elementwise("floor_divide", np.floor_divide, flat, flat)
remainder = elementwise("remainder", np.remainder, lambda g, y, a, b: g, lambda g, y, a, b: -g * (a // b))
fmod = elementwise("fmod", np.fmod, lambda g, y, a, b: g, lambda g, y, a, b: -g * rint((a - y) / b))
nextafter = elementwise("nextafter", np.nextafter, lambda g, y, a, b: g, flat)

sign: Primitive = elementwise("sign", np.sign, _sign)
abs = elementwise("abs", np.abs, lambda g, y, x: g * sign(x))
copysign = elementwise("copysign", np.copysign, lambda g, y, a, b: g * sign(a) * sign(y), flat)
heaviside = elementwise("heaviside", np.heaviside, flat, lambda g, y, x, at_zero: where(x == 0, g, 0.0))
maximum = _selection("maximum", np.maximum)
minimum = _selection("minimum", np.minimum)
fmax = _selection("fmax", np.fmax)
fmin = _selection("fmin", np.fmin)
where: Primitive = elementwise(
    "where",
    np.where,
    flat,
    lambda g, y, condition, a, b: where(condition, g, 0.0),
    lambda g, y, condition, a, b: where(condition, 0.0, g),
)

conj: Primitive = elementwise("conj", np.conj, lambda g, y, x: conj(g))
real = elementwise("real", np.real, lambda g, y, x: g)
imag = elementwise("imag", np.imag, lambda g, y, x: 1j * g)
angle = elementwise("angle", np.angle, _angle)
_astype = elementwise("astype", _cast, lambda g, y, x, dtype: g)

positive, absolute, fabs, conjugate, true_divide, mod = identity, abs, abs, conj, divide, remainder


def astype(x: TensorLike, dtype: Any) -> Tensor:
    """Convert to float, int, bool or complex. A complex number that becomes real loses its imaginary part."""
    x, target = as_tensor(x), WIDEST.get(np.dtype(dtype).kind)
    if target is None:
        raise TypeError(f"cannot convert a tensor to {dtype!r}: use float, int, bool or complex")
    return x if x.dtype == target else _astype(x, dtype=target.name)


def clip(x: TensorLike, min: TensorLike | None = None, max: TensorLike | None = None) -> Tensor:
    x = as_tensor(x) if min is None else maximum(x, min)
    return x if max is None else minimum(x, max)


def deg2rad(x: TensorLike) -> Tensor:
    return multiply(x, math.pi / 180)


def rad2deg(x: TensorLike) -> Tensor:
    return multiply(x, 180 / math.pi)
