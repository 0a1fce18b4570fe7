"""The C and C++ standard libraries, and the helpers that lowered code calls."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import DTYPES, Array
from analyzers.interpreter.operations import compare, same, truth
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Builtin, Namespace, Object, Opaque
from analyzers.syntax.cpp.macros import macro_table
from analyzers.vocabulary.cpp import containers
from analyzers.vocabulary.cpp.containers import on_lists as on_lists
from analyzers.vocabulary.cpp.containers import vector
from analyzers.vocabulary.cpp.numbers import BOOL, COMPLEX, DOUBLE, FLOAT, HALF, INT, NumberType, on_numbers
from analyzers.vocabulary.cpp.values import ContainerType, Place, Unknown, builtins, fail, templates
from autograd_core import Tensor, ops

VOID = Unknown("void")

#: Checks and logging compute nothing, but a fatal one ends the function.
MACROS = macro_table(
    {
        r"(D?CHECK\w*|D?LOG)(...)": "gradvet_report(#__VA_ARGS__)",
        r"(PADDLE_ENFORCE\w*|TORCH_(INTERNAL_ASSERT|WARN)\w*|AT_ASSERT\w*)(...)": "",
        r"(C10_)?(UN)?LIKELY(holds)": "(holds)",
        r"TORCH_(SYM_)?CHECK\w*(holds, ...)": "if (!(holds)) throw 0",
    }
)


def _round_away(x: Tensor) -> Tensor:
    return ops.trunc(x + ops.copysign(0.5, x.detach()))


_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "abs": ops.abs, "fabs": ops.abs, "sqrt": ops.sqrt, "cbrt": ops.cbrt, "hypot": ops.hypot,
    "exp": ops.exp, "exp2": ops.exp2, "expm1": ops.expm1,
    "log": ops.log, "log2": ops.log2, "log10": ops.log10, "log1p": ops.log1p,
    "sin": ops.sin, "cos": ops.cos, "tan": ops.tan, "sinh": ops.sinh, "cosh": ops.cosh, "tanh": ops.tanh,
    "asin": ops.arcsin, "acos": ops.arccos, "atan": ops.arctan, "atan2": ops.arctan2,
    "asinh": ops.arcsinh, "acosh": ops.arccosh, "atanh": ops.arctanh,
    "erf": ops.erf, "erfc": ops.erfc, "erfinv": ops.erfinv, "tgamma": ops.gamma, "lgamma": ops.gammaln,
    "floor": ops.floor, "ceil": ops.ceil, "trunc": ops.trunc, "round": _round_away,
    "rint": ops.rint, "nearbyint": ops.rint, "fmod": ops.fmod, "fmax": ops.fmax, "fmin": ops.fmin,
    "copysign": ops.copysign, "signbit": ops.signbit, "isnan": ops.isnan, "isinf": ops.isinf,
    "isfinite": ops.isfinite, "conj": ops.conj, "real": ops.real, "imag": ops.imag,
    "pow": lambda base, exponent: ops.power(base * 1.0, exponent),
    "rsqrt": lambda x: 1 / ops.sqrt(x),
    "rcbrt": lambda x: 1 / ops.cbrt(x),
    "fma": lambda a, b, c: a * b + c,
}  # fmt: skip


def larger(left: Any, right: Any) -> Any:
    return right if truth(compare("<", left, right)) else left


def smaller(left: Any, right: Any) -> Any:
    return right if truth(compare("<", right, left)) else left


#: A file's own definitions of these names come first.
MATH = builtins(
    {
        **{f"{name} {name}f __{name}f": on_numbers(function) for name, function in _FUNCTIONS.items()},
        "__fadd_rn __dadd_rn": on_numbers(ops.add),
        "__fmul_rn __dmul_rn": on_numbers(ops.multiply),
        "max": larger,
        "min": smaller,
        "nan nanf": lambda text: math.nan,
    }
)


class _Report(Object):
    """The stream of a check or a log line."""

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        return self


def _report(text: str) -> _Report:
    if text in ("FATAL", "false"):
        fail()
    return _Report()


def _convert(kind: Any, value: Any) -> Any:
    if isinstance(kind, NumberType) and not isinstance(value, Opaque):
        return kind.convert(value)
    return kind.make(value) if isinstance(kind, ContainerType) and isinstance(value, list | dict) else value


def _new(kind: Any) -> Any:
    if isinstance(kind, NumberType | Opaque):
        return Opaque("a variable is read before it is set")
    return kind.call([], {}) if isinstance(kind, Object) else None


def _store(target: Any, value: Any) -> None:
    if isinstance(target, Place):
        target.store(value)
    elif isinstance(target, Array) and isinstance(value, Array) and target.flavor.mutable:
        target.become(value)  # A reference to a tensor's handle.
    else:
        raise Unsupported("this assignment through a pointer or reference is not understood")


def _switch(value: Any, *labels: Any) -> int:
    """The position of the case to enter. None labels the default."""
    matching = (index for index, label in enumerate(labels) if label is not None and same(value, label))
    return next(matching, next((index for index, label in enumerate(labels) if label is None), len(labels)))


def _array(item: Any, size: int) -> ContainerType:
    return ContainerType(lambda items=size: vector(items))


def _limits(kind: NumberType) -> Namespace:
    limits = np.finfo(np.float32 if kind.dtype.bits == 32 else np.float64)
    values: dict[str, Any] = {"infinity": math.inf, "quiet_NaN": math.nan}
    if kind.dtype.kind == "i":
        return Namespace(builtins({"max": lambda: 2 ** (kind.dtype.bits - 1) - 1}))
    if kind.dtype.kind == "f":
        values |= {"epsilon": limits.eps, "min": limits.tiny, "max": limits.max, "lowest": limits.min}
    return Namespace(builtins({name: (lambda value=value: float(value)) for name, value in values.items()}))


def _is_kind(kinds: str) -> Callable[[Any], bool]:
    return lambda kind: isinstance(kind, NumberType) and kind.dtype.kind in kinds


_TRAITS: dict[str, Callable[..., bool]] = {
    "is_same": lambda left, right: left == right,
    "is_integral": _is_kind("ib"),
    "is_unsigned": _is_kind("b"),
    "is_signed": _is_kind("if"),
    "is_floating_point": _is_kind("f"),
    "is_arithmetic": _is_kind("ibf"),
}


def _holder(trait: Callable[..., Any], member: str) -> Callable[..., Namespace]:
    return lambda *arguments: Namespace({member: trait(*arguments)})


def _enable_if(holds: Any, kind: Any = VOID) -> Any:
    return kind if truth(holds) else Unknown("a disabled overload")


def _conditional(holds: Any, then: Any, otherwise: Any) -> Any:
    return then if truth(holds) else otherwise


def same_value(value: Any) -> Any:
    return value


NAMES: dict[str, Any] = {
    "double": DOUBLE,
    "float": FLOAT,
    "bool": BOOL,
    "void": VOID,
    **dict.fromkeys(["half", "half_t", "float16"], HALF),
    **dict.fromkeys(["bfloat16", "bf16_t"], NumberType(DTYPES["bfloat16"])),
    **dict.fromkeys(["int", "size_t", "ssize_t"], INT),
    **{f"{sign}int{bits}_t": INT for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **dict.fromkeys(["vector", "initializer_list"], ContainerType(vector)),
    **dict.fromkeys(["map", "unordered_map"], ContainerType(lambda pairs=(): dict(pairs))),
    "M_PI": math.pi, "M_PI_2": math.pi / 2, "M_E": math.e, "M_LN2": math.log(2), "M_LN10": math.log(10),
    "M_SQRT2": math.sqrt(2), "M_SQRT1_2": math.sqrt(0.5), "M_2_SQRTPI": 2 / math.sqrt(math.pi),
    "M_1_PI": 1 / math.pi, "INT64_MAX": 2**63 - 1, "NAN": math.nan, "INFINITY": math.inf, "nullopt": None,
    **templates(
        {
            **{name: _holder(trait, "value") for name, trait in _TRAITS.items()},
            **{name + "_v": trait for name, trait in _TRAITS.items()},
            "enable_if": _holder(_enable_if, "type"),
            "enable_if_t": _enable_if,
            "conditional": _holder(_conditional, "type"),
            "conditional_t": _conditional,
            "numeric_limits": _limits,
            "complex": lambda part: COMPLEX,
            "array Array": _array,
            "negate": lambda kind: Builtin("negate", lambda: Builtin("negate", lambda number: -number)),
            "get": lambda index: Builtin("get", lambda items: items[index]),
        }
    ),
    **builtins(
        {
            "<convert>": _convert,
            "<new>": _new,
            "<store>": _store,
            "<assign>": lambda old, new: new,
            "<switch>": _switch,
            "<fail>": fail,
            "<copy>": lambda value: list(value) if isinstance(value, list) else value,
            "<item>": containers.item_at,
            **containers.ALGORITHMS,
            "gradvet_report": _report,
            "move forward string make_optional": same_value,
            "to_string": lambda value: f"{value:f}" if isinstance(value, float) else str(int(value)),
            "make_pair make_tuple": lambda *items: tuple(items),
        }
    ),
}  # fmt: skip


#: Methods that host values lack. Each takes the value first.
METHODS: dict[str, Callable[..., Any]] = {**containers.METHODS, "c_str": same_value}


def is_number(value: Any) -> bool:
    return isinstance(value, Array | int | float | complex)
