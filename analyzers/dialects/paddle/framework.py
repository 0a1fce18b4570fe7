"""The part of Paddle's and Eigen's API that functors use. An Eigen expression is read as one element's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from analyzers.interpreter.calls import call
from analyzers.interpreter.operations import truth
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Namespace
from analyzers.syntax.cpp.macros import macro_table
from analyzers.vocabulary.cpp.numbers import COMPLEX, NumberType, on_numbers
from analyzers.vocabulary.cpp.sources import Framework
from analyzers.vocabulary.cpp.standard import MATH, is_number, larger, same_value, smaller
from analyzers.vocabulary.cpp.values import Place, Unknown, builtins, templates
from autograd_core import ops


def _device(place: Any, device: Any) -> Place:
    if not isinstance(place, Place):
        raise Unsupported("a write to an input is not understood")
    return place


def _cast(value: Any, template: tuple[Any, ...]) -> Any:
    if not isinstance(template[0], NumberType):
        raise Unsupported("a cast to this type is not understood")
    return template[0].convert(value)


def _on_expressions(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda owner, *rest, **more: function(owner, *rest, **more) if is_number(owner) else NotImplemented


_EIGEN: dict[str, Callable[..., Any]] = {
    **{
        name: MATH[name].function
        for name in [
            "abs",
            "sqrt",
            "rsqrt",
            "exp",
            "expm1",
            "log",
            "log1p",
            "tanh",
            "erf",
            "pow",
            "floor",
            "ceil",
        ]
    },
    "square": on_numbers(ops.square),
    "cube": on_numbers(lambda x: x * x * x),
    "inverse": on_numbers(ops.reciprocal),
    "sign": on_numbers(ops.sign),
    "sigmoid": on_numbers(ops.sigmoid),
    "conjugate": on_numbers(ops.conj),
    "cwiseMax": larger,
    "cwiseMin": smaller,
    "cast": _cast,
    "eval": same_value,
    "constant": lambda like, value: value,
    "select": lambda test, then, otherwise: then if truth(test) else otherwise,
    "unaryExpr": lambda value, function: call(function, value),
    "binaryExpr": lambda left, right, function: call(function, left, right),
}


def _widened(kind: Any) -> Namespace:
    return Namespace({"Type": kind})


PADDLE = Framework(
    names={
        **{name: Unknown(name) for name in ("DenseTensor", "Tensor")},
        **templates(
            {
                "ComplexType": lambda part: COMPLEX,
                "MPTypeTrait": _widened,
                "EigenVector": lambda kind: Namespace(builtins({"Flatten": same_value})),
            }
        ),
        **builtins({"copysign_func": on_numbers(ops.copysign)}),
    },
    namespaces=frozenset(
        ["paddle", "phi", "dtype", "funcs", "platform", "framework", "details", "Eigen", "numext"]
    ),
    methods={**{name: _on_expressions(function) for name, function in _EIGEN.items()}, "device": _device},
    macros=macro_table({"GET_DATA_SAFELY(pointer, ...)": "pointer"}),
    follows_includes=False,
)

DEVICE = Namespace(builtins({"eigen_device": lambda: Unknown("a device")}))
