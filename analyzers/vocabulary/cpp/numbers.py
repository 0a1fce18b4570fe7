"""C++'s arithmetic types, and running scalar code on whole arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import DTYPES, HOST_TYPES, Array, DType, Flavor, result_dtype, tensor_of
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Object
from analyzers.vocabulary.lifting import Lifting, known
from autograd_core import Tensor, ops


class Diverged(BaseException):
    """A condition holds for some elements only. It is no error, so nothing on the way may catch it."""

    def __init__(self, holds: np.ndarray[Any, Any]) -> None:
        self.holds = holds


def _truth(array: Array) -> bool:
    count = np.count_nonzero(array.data)
    if 0 < count < array.data.size:
        raise Diverged(array.data != 0)
    return bool(count)


def _ordering(compare: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Array, Any], Array]:
    """Frameworks that order complex numbers at all do so by the real part."""

    def real(value: Any) -> Tensor:
        return Tensor(tensor_of(value).data.real)

    return lambda left, right: Array(compare(real(left), real(right)), SCALARS)


def _promoting(operate: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Array, Any], Array]:
    """C++ adds two truth values as integers."""

    def method(left: Array, right: Any) -> Array:
        first = ops.astype(left.tensor, int) if left.dtype.kind == "b" else left.tensor
        result = operate(first, tensor_of(right))
        return Array(result, SCALARS, result_dtype(result.data.dtype.kind, (left, right)))

    return method


#: One C++ number for each element.
SCALARS: Flavor = Flavor(
    "C++",
    methods={
        "__bool__": _truth,
        "__lt__": _ordering(ops.less),
        "__le__": _ordering(ops.less_equal),
        "__gt__": _ordering(ops.greater),
        "__ge__": _ordering(ops.greater_equal),
        "__add__": _promoting(ops.add),
        "__sub__": _promoting(ops.subtract),
    },
    attributes={
        "real": lambda array: array.like(ops.real(array.tensor)),
        "imag": lambda array: array.like(ops.imag(array.tensor)),
    },
    mutable=False,
)


@dataclass(frozen=True)
class NumberType(Object):
    dtype: DType

    def attribute(self, name: str) -> Any:
        """A type function may be spelt `f<T>` or `f<T>::type`."""
        return self if name == "type" else MISSING

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if len(arguments) == 2 and self.dtype.kind == "c":
            return self.convert(on_numbers(lambda real, imaginary: real + imaginary * 1j)(*arguments))
        if len(arguments) > 1:
            raise Unsupported(f"a {self.dtype.name} is made from {len(arguments)} values")
        return self.convert(arguments[0] if arguments else 0)

    def convert(self, value: Any) -> Any:
        kind = self.dtype.kind
        if isinstance(value, Array):
            if kind == "b":
                return Array(Tensor(value.data != 0), value.flavor)
            if value.dtype.kind == "c" and kind != "c":
                value = value.like(ops.real(value.tensor))
            return value if value.dtype == self.dtype else value.cast(self.dtype)
        if kind == "c":
            # A complex constant is an array too, so that it can be ordered.
            parts = isinstance(value, list)
            return self.call(value, {}) if parts else Array(ops.astype(tensor_of(value), complex), SCALARS)
        if kind == "b":
            return value.truth() if isinstance(value, Object) else bool(value)
        if not isinstance(known(value), int | float | complex) or (
            kind == "i" and not np.isfinite(value * 1.0)
        ):
            raise Unsupported(f"this conversion to {self.dtype.name} is not understood")
        return HOST_TYPES[kind](value.real)


DOUBLE, FLOAT, HALF, INT, BOOL, COMPLEX = (
    NumberType(DTYPES[name]) for name in ("float64", "float32", "float16", "int64", "bool", "complex128")
)


def type_of(value: Any) -> NumberType | None:
    if isinstance(value, Array):
        return NumberType(value.dtype) if value.flavor is SCALARS else None
    return {float: DOUBLE, int: INT, bool: BOOL, complex: COMPLEX}.get(type(value))


#: A function of core tensors as one of C++ numbers. Constants give a constant.
on_numbers = Lifting(None, read=lambda x: x if isinstance(x, Array) else tensor_of(x)).on_tensors


def over_elements(function: Callable[..., Sequence[Any]], operands: Sequence[Any]) -> list[Array | None]:
    """The results of a function of numbers for each element of the operands, which broadcast.

    It runs on all elements at once. Where they disagree on a condition, it runs again on each side's
    elements, so that it costs one run for each path and a branch that is not taken leaves no trace.
    A result that is None for every element stays None.
    """
    operands = [Array(x.tensor, SCALARS, x.dtype) if isinstance(x, Array) else x for x in operands]
    shape = common_shape(operands)
    try:
        return [
            None if y is None else Array(_spread(y, shape), SCALARS, _dtype(y)) for y in function(*operands)
        ]
    except Diverged as diverged:
        holds = np.broadcast_to(diverged.holds, shape).ravel()
    flat = [x.like(_flattened(_spread(x, shape))) if isinstance(x, Array) else x for x in operands]
    groups = [np.flatnonzero(holds), np.flatnonzero(~holds)]
    sides = [
        over_elements(function, [x.like(x.tensor[group]) if isinstance(x, Array) else x for x in flat])
        for group in groups
    ]
    order = np.argsort(np.concatenate(groups)).reshape(shape)
    results: list[Array | None] = []
    for pair in zip(*sides, strict=True):
        parts = [
            np.zeros(len(group)) if y is None else y.tensor for y, group in zip(pair, groups, strict=True)
        ]
        some = next((y for y in pair if y is not None), None)
        results.append(some and some.like(ops.concatenate(parts)[order]))
    return results


def common_shape(values: Sequence[Any]) -> tuple[int, ...]:
    shapes = {value.shape for value in values if isinstance(value, Array)}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


def _spread(value: Any, shape: tuple[int, ...]) -> Tensor:
    tensor = tensor_of(value)
    if tensor.data.dtype.kind in "bi":
        tensor = ops.astype(tensor, float)
    return tensor if tensor.shape == shape else ops.broadcast_to(tensor, shape)


def _flattened(tensor: Tensor) -> Tensor:
    return tensor if tensor.ndim == 1 else ops.ravel(tensor)


def _dtype(value: Any) -> DType | None:
    return value.dtype if isinstance(value, Array) else None
