"""Universal functions, with `out`, `where` and their methods."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, Flavor, tensor_of
from analyzers.interpreter.containers import array_key
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import check_size, run
from analyzers.vocabulary.lifting import HostFunction, to_axes, to_axis
from analyzers.vocabulary.numpy import reductions
from analyzers.vocabulary.numpy.binding import Family, Table, converted, data, inexact, only
from autograd_core import Tensor, ops


def _thresholded(operation: HostFunction) -> HostFunction:
    def noting(a: Tensor, b: Tensor) -> Any:
        run.note_threshold(a, b)
        run.note_threshold(b, a)
        return operation(a, b)

    return noting


def _from_core(names: str) -> Table:
    return {name: vars(ops)[name] for name in names.split()}


UNARY: Table = {
    **_from_core(
        "negative positive abs absolute sign square reciprocal sqrt cbrt exp exp2 expm1 log log2 log10 log1p "
        "sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh deg2rad rad2deg floor ceil "
        "trunc rint conj conjugate isnan isinf isfinite signbit logical_not invert bitwise_not"
    ),
    **{f"a{name}": vars(ops)[f"arc{name}"] for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "fabs": lambda x: ops.abs(inexact(x)),
    "radians": ops.deg2rad,
    "degrees": ops.rad2deg,
    "spacing": lambda x: Tensor(np.spacing(x.data)),
}
BINARY: Table = {
    **_from_core(
        "add subtract multiply divide true_divide floor_divide remainder mod fmod power hypot arctan2 "
        "logaddexp logaddexp2 copysign heaviside nextafter ldexp logical_and logical_or logical_xor "
        "bitwise_and bitwise_or bitwise_xor left_shift right_shift gcd lcm"
    ),
    **{
        name: _thresholded(operation)
        for name, operation in _from_core(
            "maximum minimum fmax fmin equal not_equal less less_equal greater greater_equal"
        ).items()
    },
    "pow": ops.power,
    "atan2": ops.arctan2,
    "float_power": lambda a, b: ops.power(inexact(a), b),
}
_REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "logical_and": "all",
    "logical_or": "any",
}


def _apply(operation: HostFunction, operands: list[Any], out: Any, where: Any, dtype: Any) -> Any:
    tensors = [converted(operand, dtype) for operand in operands]
    if len(tensors) > 1 and tensors[0].shape != tensors[1].shape:
        check_size(math.prod(np.broadcast_shapes(*(tensor.shape for tensor in tensors))))
    if where is True:
        return operation(*tensors)
    if out is None:
        raise Unsupported("`where` without `out` leaves elements undefined")
    # Skipped elements are not computed, so they must not put a NaN into the gradient.
    safe = [ops.where(where, tensor, ops.ones_like(tensor)) for tensor in tensors]
    return ops.where(where, operation(*safe), out[0] if isinstance(out, tuple) else out)


def unary(operation: HostFunction) -> HostFunction:
    return lambda x, /, out=None, *, where=True, dtype=None: _apply(operation, [x], out, where, dtype)


def binary(operation: HostFunction) -> HostFunction:
    return lambda x1, x2, /, out=None, *, where=True, dtype=None: _apply(
        operation, [x1, x2], out, where, dtype
    )


def _rows(array: Tensor, axis: int) -> list[Tensor]:
    run.spend(array.shape[axis])
    return list(ops.moveaxis(array, axis, 0))


def _reduce(name: str) -> HostFunction:
    def reduce(array: Any, axis: Any = 0, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        result = converted(array, dtype)
        if name in _REDUCTIONS:
            return reductions.FAMILY.computed[_REDUCTIONS[name]](result, axis, keepdims=keepdims)
        reduced = to_axes(axis, result.ndim)
        only(f"{name}.reduce", size=(result.size > 0, True))
        for index in sorted(reduced, reverse=True):
            result = functools.reduce(BINARY[name], _rows(result, index))
        return ops.expand_dims(result, reduced) if keepdims else result

    return reduce


def _accumulate(name: str) -> HostFunction:
    def accumulate(array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Tensor:
        tensor = converted(array, dtype)
        axis = to_axis(axis, tensor.ndim)
        if name in ("add", "multiply") or not tensor.size:
            return (ops.cumsum if name == "add" else ops.cumprod)(tensor, axis)
        return ops.stack(list(itertools.accumulate(_rows(tensor, axis), BINARY[name])), axis)

    return accumulate


def _outer(name: str) -> HostFunction:
    def outer(a: Any, b: Any, /, out: Any = None) -> Any:
        a, b = tensor_of(a), tensor_of(b)
        check_size(a.size * b.size)
        return BINARY[name](ops.reshape(a, a.shape + (1,) * b.ndim), b)

    return outer


def _at(name: str) -> HostFunction:
    def at(flavor: Flavor, a: Any, indices: Any, b: Any, /) -> None:
        if not isinstance(a, Array):
            raise Raised("TypeError", "the first operand of `at` must be an array")
        key, values = array_key(indices), tensor_of(b)
        if name in ("add", "subtract"):
            a.write(ops.index_put(a.tensor, key, values if name == "add" else -values, accumulate=True))
            return
        flat, places = ops.ravel(a.tensor), data(Tensor(np.arange(a.data.size).reshape(a.shape))[key])
        run.spend(places.size)
        for place, value in zip(places.flat, ops.ravel(ops.broadcast_to(values, places.shape)), strict=True):
            flat = ops.index_put(flat, int(place), BINARY[name](flat[int(place)], value))
        a.write(ops.reshape(flat, a.shape))

    return at


_WITH_METHODS = ("subtract", "divide", "fmax", "fmin", "logaddexp", "logical_xor", *_REDUCTIONS)

FAMILY = Family(
    gives_scalars=True,
    computed={
        **{name: unary(operation) for name, operation in UNARY.items()},
        **{name: binary(operation) for name, operation in BINARY.items()},
        **{f"{name}.reduce": _reduce(name) for name in _WITH_METHODS},
        **{f"{name}.accumulate": _accumulate(name) for name in _WITH_METHODS},
        **{f"{name}.outer": _outer(name) for name in (*_WITH_METHODS, "power", "equal", "less", "greater")},
    },
    direct={f"{name}.at": _at(name) for name in ("add", "subtract", "multiply", "maximum", "minimum")},
)
