"""`Vectorized<T>`, as one vector that holds all the elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from analyzers.interpreter.arrays import Array, Flavor, tensor_of
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.values import MISSING, Builtin, Object
from analyzers.vocabulary.cpp.values import builtins
from analyzers.vocabulary.lifting import lift, lift_all
from autograd_core import Tensor, ops


def _and(left: Tensor, right: Tensor) -> Tensor:
    """A comparison sets every bit of a lane, or none."""
    mask, other = (left, right) if left.dtype == bool else (right, left)
    if mask.dtype != bool:
        raise NotImplementedError
    return ops.logical_and(mask, other) if other.dtype == bool else ops.where(mask, other, 0.0)


def _as_number(compare: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda left, right: ops.where(compare(left, right), 1.0, 0.0)


_UNARY = "abs conj cos cosh erf erfc exp expm1 log log1p reciprocal sin sinh sqrt tan tanh"
_COMPARISONS = {
    "eq": ops.equal, "ne": ops.not_equal, "gt": ops.greater, "ge": ops.greater_equal, "lt": ops.less,
    "le": ops.less_equal,
}  # fmt: skip

VECTORS = Flavor("vector", mutable=False, rank=1)
VECTORS.methods = lift_all(
    {
        **{name: getattr(ops, name) for name in _UNARY.split()},
        **{name: _as_number(compare) for name, compare in _COMPARISONS.items()},
        "exp_u20": ops.exp,
        "neg": ops.negative,
        "pow": ops.power,
        "rsqrt": lambda x: 1 / ops.sqrt(x),
        "zero_mask": lambda x: int(not x.data.all()),
        "__and__": _and,
    },
    VECTORS,
)


class _Vectorized(Object):
    def item(self, key: Any) -> Any:
        return self

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        (value,) = arguments or [0]
        return Array(tensor_of(value) * 1.0, VECTORS)

    def attribute(self, name: str) -> Any:
        blend = lift(lambda other, chosen, mask: ops.where(mask.data != 0, chosen, other), VECTORS)
        return Builtin(name, blend) if name == "blendv" else MISSING


def _halves(vector: Tensor) -> Any:
    return vector[: len(vector) // 2], vector[len(vector) // 2 :]


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "convert_to_float convert_bfloat16_float convert_half_float": _halves,
    "convert_from_float convert_float_bfloat16 convert_float_half": lambda *halves: ops.concatenate(halves),
    "vec::fmadd": lambda a, b, c: a * b + c,
    "vec::minimum": ops.minimum,
    "vec::maximum": ops.maximum,
}


class _Generic(Object):
    """A function whose template arguments only name a precision."""

    def __init__(self, function: Builtin) -> None:
        self.function = function

    def item(self, key: Any) -> Any:
        return self.function

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        return invoke(self.function, arguments, keywords)


NAMES: dict[str, Any] = {
    **dict.fromkeys(["Vectorized", "vec::Vectorized"], _Vectorized()),
    **{name: _Generic(each) for name, each in builtins(lift_all(_FUNCTIONS, VECTORS)).items()},
}
