"""Exponentials, logarithms, and circular and hyperbolic functions.

Where the textbook derivative cancels (1 - tanh**2, expm1 + 1), the rule uses a form that does not.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core import ops
from autograd_core.primitive import Primitive, analytic, elementwise
from autograd_core.tensor import Array, Tensor

_LN2, _LN10 = math.log(2), math.log(10)


def _decay(x: Array) -> Any:
    """exp(-|x|), continued to complex numbers. It cannot overflow."""
    return np.exp(np.where(x.real < 0, 1.0, -1.0) * x)


def _sigmoid(x: Array) -> Any:
    decay = _decay(x)
    return np.where(x.real < 0, decay, 1.0) / (1 + decay)


def _sech(x: Array) -> Any:
    decay = _decay(x)
    return 2 * decay / (1 + decay * decay)


def _sinc_derivative(x: Array, order: int) -> Any:
    """By Taylor series near zero, where the closed form cancels, and by a recurrence elsewhere."""
    t = np.pi * x
    near = np.abs(t) < 2
    small, large = np.where(near, t, 0), np.where(near, 1, t)
    powers = range(order % 2, 30, 2)
    series = sum(
        (-1) ** ((k + order) // 2) * small**k / (float(math.factorial(k)) * (k + order + 1)) for k in powers
    )
    sine_derivatives = [np.sin(large), np.cos(large), -np.sin(large), -np.cos(large)]
    closed = sine_derivatives[0] / large
    for k in range(1, order + 1):
        closed = (sine_derivatives[k % 4] - k * closed) / large
    return np.pi**order * np.where(near, series, closed)


def _over_squared_radius(numerator: Tensor, a: Tensor, b: Tensor) -> Tensor:
    radius = ops.hypot(a, b)
    return numerator / radius / radius


exp = analytic("exp", np.exp, lambda g, y, x: g * y)
exp2 = analytic("exp2", np.exp2, lambda g, y, x: g * y * _LN2)
expm1 = analytic("expm1", np.expm1, lambda g, y, x: g * exp(x))
log = analytic("log", np.log, lambda g, y, x: g / x)
log2 = analytic("log2", np.log2, lambda g, y, x: g / (x * _LN2))
log10 = analytic("log10", np.log10, lambda g, y, x: g / (x * _LN10))
log1p = analytic("log1p", np.log1p, lambda g, y, x: g / (1 + x))
sigmoid: Primitive = analytic("sigmoid", _sigmoid, lambda g, y, x: g * y * sigmoid(-x))
softplus = elementwise("softplus", lambda x: np.logaddexp(0.0, x), lambda g, y, x: g * sigmoid(x))
logaddexp = elementwise(
    "logaddexp", np.logaddexp, lambda g, y, a, b: g * sigmoid(a - b), lambda g, y, a, b: g * sigmoid(b - a)
)
logaddexp2 = elementwise(
    "logaddexp2",
    np.logaddexp2,
    lambda g, y, a, b: g * sigmoid((a - b) * _LN2),
    lambda g, y, a, b: g * sigmoid((b - a) * _LN2),
)

sin = analytic("sin", np.sin, lambda g, y, x: g * cos(x))
cos: Primitive = analytic("cos", np.cos, lambda g, y, x: -g * sin(x))
tan = analytic("tan", np.tan, lambda g, y, x: g / ops.square(cos(x)))
arcsin = analytic("arcsin", np.arcsin, lambda g, y, x: g / ops.sqrt((1 - x) * (1 + x)))
arccos = analytic("arccos", np.arccos, lambda g, y, x: -g / ops.sqrt((1 - x) * (1 + x)))
arctan = analytic("arctan", np.arctan, lambda g, y, x: g / (1 + ops.square(x)))
arctan2 = elementwise(
    "arctan2",
    np.arctan2,
    lambda g, y, a, b: g * _over_squared_radius(b, a, b),
    lambda g, y, a, b: -g * _over_squared_radius(a, a, b),
)
sinc = analytic("sinc", np.sinc, lambda g, y, x: g * _sinc_slope(x, order=1))
_sinc_slope: Primitive = analytic(
    "sinc_derivative", _sinc_derivative, lambda g, y, x, order: g * _sinc_slope(x, order=order + 1)
)

sinh = analytic("sinh", np.sinh, lambda g, y, x: g * cosh(x))
cosh: Primitive = analytic("cosh", np.cosh, lambda g, y, x: g * sinh(x))
tanh = analytic("tanh", np.tanh, lambda g, y, x: g * ops.square(sech(x)))
sech: Primitive = analytic("sech", _sech, lambda g, y, x: -g * y * tanh(x))
arcsinh = analytic("arcsinh", np.arcsinh, lambda g, y, x: g / ops.sqrt(1 + ops.square(x)))
# Two roots, because sqrt(x**2 - 1) is on the wrong branch where Re x < 0.
arccosh = analytic("arccosh", np.arccosh, lambda g, y, x: g / (ops.sqrt(x - 1) * ops.sqrt(x + 1)))
arctanh = analytic("arctanh", np.arctanh, lambda g, y, x: g / ((1 - x) * (1 + x)))

expit = sigmoid
