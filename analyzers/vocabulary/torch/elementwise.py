"""Arithmetic, comparisons and the other functions that work element by element."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.arrays import DTYPES, Array
from analyzers.interpreter.state import run
from analyzers.vocabulary.lifting import HostFunction, to_int
from analyzers.vocabulary.torch.objects import finfo
from analyzers.vocabulary.torch.table import (
    choose,
    computed,
    inexact,
    kind_of,
    modelled,
    named,
    on_tensors,
    require,
)
from autograd_core import Tensor, as_tensor, ops
from autograd_core.tensor import Literal


def unary(function: HostFunction) -> HostFunction:
    return lambda input: function(input)


def binary(function: HostFunction) -> HostFunction:
    return lambda input, other: function(input, other)


def _rounding(function: HostFunction) -> HostFunction:
    return lambda input: function(input) if kind_of(input) == "f" else input


def _comparison(function: HostFunction) -> HostFunction:
    def compare(input: Any, other: Any) -> Any:
        run.note_threshold(as_tensor(input), other)
        return function(input, other)

    return compare


def _scaled(value: Any, factor: Any) -> Any:
    return value if isinstance(factor, int) and factor == 1 else ops.multiply(value, factor)


def _add(input: Any, other: Any, scaled: Any = None, *, alpha: Any = 1) -> Tensor:
    """With three operands, the old `add(input, alpha, other)`."""
    return ops.add(input, _scaled(other, alpha) if scaled is None else _scaled(scaled, other))


def subtract(input: Any, other: Any) -> Tensor:
    input, other = as_tensor(input), as_tensor(other)
    require(
        "b" not in (kind_of(input), kind_of(other)),
        "`-` does not take a bool tensor; use `~` to invert a mask",
    )
    return ops.subtract(input, other)


def _sub(input: Any, other: Any, scaled: Any = None, *, alpha: Any = 1) -> Tensor:
    return subtract(input, _scaled(other, alpha) if scaled is None else _scaled(scaled, other))


def _add_scaled(combine: HostFunction) -> HostFunction:
    def add(input: Any, tensor1: Any, tensor2: Any, last: Any = None, *, value: Any = 1) -> Tensor:
        if last is not None:  # the old order, with `value` first
            value, tensor1, tensor2 = tensor1, tensor2, last
        return ops.add(input, _scaled(combine(tensor1, tensor2), value))

    return add


def _are_integers(*operands: Any) -> bool:
    return all(kind_of(as_tensor(operand)) in "bi" for operand in operands)


def _dividing(function: HostFunction) -> HostFunction:
    def divide(input: Any, other: Any) -> Any:
        require(
            {kind_of(as_tensor(input)), kind_of(as_tensor(other))} != {"b"}, "bool tensors cannot be divided"
        )
        require(not _are_integers(input, other) or as_tensor(other).data.all(), "ZeroDivisionError")
        return function(input, other)

    return divide


def _truncated_quotient(input: Any, other: Any) -> Tensor:
    if _are_integers(input, other):
        return ops.floor_divide(ops.subtract(input, ops.fmod(input, other)), other)
    return ops.trunc(ops.divide(input, other))


_DIVISIONS: dict[str | None, HostFunction] = {
    None: ops.divide,
    "floor": _dividing(ops.floor_divide),
    "trunc": _dividing(_truncated_quotient),
}


def power(input: Any, exponent: Any) -> Tensor:
    input, exponent = as_tensor(input), as_tensor(exponent)
    if _are_integers(input, exponent):
        is_allowed = not isinstance(exponent, Literal) or exponent.item() >= 0
        require(is_allowed, "integers to negative integer powers are not allowed")
        modelled(kind_of(input) == "i" or kind_of(exponent) == "i", "a power of booleans")
        # A negative power of an integer is truncated: only those of 1 and -1 are not zero.
        base, count = input.data.astype(int), exponent.data.astype(int)
        return Tensor(np.where((count >= 0) | (abs(base) == 1), base ** abs(count), 0))
    return ops.power(input, exponent)


def _round(input: Tensor, decimals: Any = 0) -> Tensor:
    if kind_of(input) != "f":
        return input
    scale = 10.0 ** to_int(decimals)
    return ops.rint(input * scale) / scale if decimals else ops.rint(input)


def clamp(input: Any, min: Any = None, max: Any = None) -> Tensor:
    """At a bound, the whole gradient goes to `input`."""
    require(min is not None or max is not None, "clamp needs `min` or `max`")
    result = as_tensor(input)
    for bound, beyond in ((min, ops.less), (max, ops.greater)):
        if bound is not None:
            run.note_threshold(result, bound)
            result = ops.where(beyond(result, bound), bound, result)
    return result


def _where(condition: Tensor, input: Any = None, other: Any = None) -> Any:
    if input is None and other is None:
        return np.nonzero(np.atleast_1d(condition.data))
    return ops.where(condition, input, other)


def where(condition: Any, input: Any = None, other: Any = None) -> Any:
    if isinstance(condition, Array) and input is not None:
        require(condition.dtype.name in ("bool", "uint8"), "the condition of `where` must be a bool tensor")
    return on_tensors(_where)(condition, input, other)


def _nan_to_num(input: Array, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    largest = finfo(input.dtype).values["max"] if input.dtype.kind in "fc" else 0
    posinf, neginf = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return on_tensors(_made_finite)(input, 0.0 if nan is None else nan, posinf, neginf)


def _made_finite(input: Tensor, nan: Any, posinf: Any, neginf: Any) -> Tensor:
    if kind_of(input) in "bi":
        return input
    if kind_of(input) == "c":
        parts = [_made_finite(part(input), nan, posinf, neginf) for part in (ops.real, ops.imag)]
        return parts[0] + 1j * parts[1]
    result = ops.where(input == np.inf, posinf, ops.where(ops.isnan(input), nan, input))
    return ops.where(input == -np.inf, neginf, result)


def _isclose(
    input: Tensor, other: Tensor, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False
) -> Any:
    return np.isclose(input.data, other.data, float(rtol), float(atol), bool(equal_nan))


def _sign(input: Tensor) -> Tensor:
    run.note_threshold(input, 0.0)
    if kind_of(input) == "f":
        return ops.where(ops.isnan(input), 0.0, ops.sign(input))
    return input if kind_of(input) == "b" else ops.sign(input)


def _real_sign(input: Tensor) -> Tensor:
    require(kind_of(input) != "c", "`sign` does not take complex numbers; use `sgn`")
    return _sign(input)


def negative(input: Any) -> Tensor:
    require(kind_of(as_tensor(input)) != "b", "a bool tensor cannot be negated; use `~`")
    return ops.negative(input)


def _absolute(input: Tensor) -> Tensor:
    require(kind_of(input) != "b", "`abs` does not take a bool tensor")
    return ops.abs(input)


def _atan2(input: Tensor, other: Tensor) -> Tensor:
    """At the origin, PyTorch's gradient is zero."""
    origin = (input.data == 0) & (other.data == 0)
    if not origin.any():
        return ops.arctan2(input, other)
    angle = ops.arctan2(ops.where(origin, 1.0, input), other)
    return ops.where(origin, np.arctan2(input.data, other.data, dtype=float), angle)


def bitwise(function: HostFunction) -> HostFunction:
    def combine(input: Any, other: Any) -> Any:
        require(_are_integers(input, other), "bitwise operations take only integer and bool tensors")
        return function(input, other)

    return combine


def invert(input: Tensor) -> Tensor:
    require(_are_integers(input), "`~` takes only integer and bool tensors")
    return ops.invert(input)


def _frexp(input: Tensor) -> Any:
    exponent = np.frexp(input.data)[1].astype(int)
    return named("mantissa exponent", ops.ldexp(input, Tensor(-exponent)), Tensor(exponent))


def _noting(function: HostFunction) -> HostFunction:
    """For a function of two arguments that switches where they are equal."""

    def noted(input: Any, other: Any) -> Any:
        run.note_threshold(as_tensor(input), other)
        run.note_threshold(as_tensor(other), input)
        return function(input, other)

    return noted


floor_divide, remainder = _DIVISIONS["floor"], _dividing(ops.remainder)
maximum, minimum = _noting(ops.maximum), _noting(ops.minimum)

TABLE = computed(
    {
        "abs absolute": _absolute,
        "neg negative": negative,
        "sign": _real_sign,
        "sgn": _sign,
        "reciprocal": lambda input: ops.reciprocal(inexact(input)),
        "square": unary(ops.square),
        "sqrt": unary(ops.sqrt),
        "rsqrt": lambda input: 1 / ops.sqrt(input),
        "exp": unary(ops.exp),
        "exp2 special.exp2": unary(ops.exp2),
        "expm1 special.expm1": unary(ops.expm1),
        "log": unary(ops.log),
        "log2": unary(ops.log2),
        "log10": unary(ops.log10),
        "log1p special.log1p": unary(ops.log1p),
        "sigmoid special.expit F.sigmoid": lambda input: ops.sigmoid(inexact(input)),
        "sin": unary(ops.sin),
        "cos": unary(ops.cos),
        "tan": unary(ops.tan),
        "asin arcsin": unary(ops.arcsin),
        "acos arccos": unary(ops.arccos),
        "atan arctan": unary(ops.arctan),
        "sinh": unary(ops.sinh),
        "cosh": unary(ops.cosh),
        "tanh F.tanh": unary(ops.tanh),
        "asinh arcsinh": unary(ops.arcsinh),
        "acosh arccosh": unary(ops.arccosh),
        "atanh arctanh": unary(ops.arctanh),
        "sinc special.sinc": unary(ops.sinc),
        "deg2rad": unary(ops.deg2rad),
        "rad2deg": unary(ops.rad2deg),
        "floor": _rounding(ops.floor),
        "ceil": _rounding(ops.ceil),
        "trunc fix": _rounding(ops.trunc),
        "round special.round": _round,
        "frac": lambda input: input - ops.trunc(input),
        "angle": unary(ops.angle),
        "torch.complex": lambda real, imag: real + 1j * imag,
        "torch.polar": lambda abs, angle: abs * ops.exp(1j * angle),
        "add": _add,
        "sub subtract": _sub,
        "torch.rsub": lambda input, other, alpha=1: _sub(other, input, alpha=alpha),
        "mul multiply": binary(ops.multiply),
        "div divide": lambda input, other, rounding_mode=None: choose(
            "rounding_mode", rounding_mode, _DIVISIONS
        )(input, other),
        "true_divide": binary(ops.divide),
        "floor_divide": floor_divide,
        "remainder": remainder,
        "fmod": _dividing(ops.fmod),
        "pow": power,
        "float_power": lambda input, exponent: ops.power(inexact(input), exponent),
        "addcmul": _add_scaled(ops.multiply),
        "addcdiv": _add_scaled(ops.divide),
        "lerp": lambda input, end, weight: input + weight * (end - input),
        "atan2 arctan2": _atan2,
        "hypot": binary(ops.hypot),
        "copysign": binary(ops.copysign),
        "nextafter": binary(ops.nextafter),
        "ldexp": lambda input, other: input * ops.exp2(other),
        "logaddexp": binary(ops.logaddexp),
        "logaddexp2": binary(ops.logaddexp2),
        "heaviside": lambda input, values: ops.where(input == 0, values, ops.astype(input > 0, input.dtype)),
        "maximum": maximum,
        "minimum": minimum,
        "fmax": _noting(ops.fmax),
        "fmin": _noting(ops.fmin),
        "clamp clip": clamp,
        "clamp_min": lambda input, min: clamp(input, min=min),
        "clamp_max": lambda input, max: clamp(input, max=max),
        "eq": _comparison(ops.equal),
        "ne not_equal": _comparison(ops.not_equal),
        "lt less": _comparison(ops.less),
        "le less_equal": _comparison(ops.less_equal),
        "gt greater": _comparison(ops.greater),
        "ge greater_equal": _comparison(ops.greater_equal),
        "equal": lambda input, other: np.array_equal(input.data, other.data),
        "isclose": _isclose,
        "allclose": lambda input, other, rtol=1e-05, atol=1e-08, equal_nan=False: bool(
            _isclose(input, other, rtol, atol, equal_nan).all()
        ),
        "isnan": unary(ops.isnan),
        "isinf": unary(ops.isinf),
        "isfinite": unary(ops.isfinite),
        "isposinf": lambda input: input == np.inf,
        "isneginf": lambda input: input == -np.inf,
        "isreal": lambda input: np.isreal(input.data),
        "signbit": unary(ops.signbit),
        "logical_not": unary(ops.logical_not),
        "logical_and": binary(ops.logical_and),
        "logical_or": binary(ops.logical_or),
        "logical_xor": binary(ops.logical_xor),
        "bitwise_not": invert,
        "bitwise_and": bitwise(ops.bitwise_and),
        "bitwise_or": bitwise(ops.bitwise_or),
        "bitwise_xor": bitwise(ops.bitwise_xor),
        "bitwise_left_shift": bitwise(ops.left_shift),
        "bitwise_right_shift": bitwise(ops.right_shift),
        "gcd": binary(ops.gcd),
        "lcm": binary(ops.lcm),
    }
) | computed({"frexp": _frexp}, DTYPES["int32"])
TABLE |= {
    "nan_to_num": _nan_to_num,
    "torch.where": where,
    ".where": lambda input, condition, other: where(condition, input, other),
}
