"""Triton's types, its rules for mixing them, and `constexpr` values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from analyzers.interpreter import operations
from analyzers.interpreter.arrays import DTYPES, DType
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Object
from analyzers.vocabulary.lifting import known


@dataclass(eq=False)
class Type(Object):
    #: As in `is_fp32`.
    short: str
    host: DType
    types = ("triton.language.dtype",)

    def __post_init__(self) -> None:
        self.kind = self.host.kind
        self.bits = 1 if self.kind == "b" else self.host.bits
        self.native = np.dtype(self.host.name if self.kind == "i" else bool)
        self.is_unsigned = self.kind == "b" or self.short.startswith("u")

    def attribute(self, name: str) -> Any:
        if name in QUESTIONS or name.removeprefix("is_") in SHORT_NAMES:
            run.trace.reads_dtype = True
            answer = QUESTIONS[name](self) if name in QUESTIONS else name == f"is_{self.short}"
            return Builtin(f"dtype.{name}", lambda: answer)
        facts = {"name": self.short, "primitive_bitwidth": self.bits, "itemsize": self.bits // 8}
        return self if name in ("scalar", "element_ty", "value") else facts.get(name, MISSING)

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        run.trace.reads_dtype = True
        return NotImplemented


@dataclass(eq=False)
class PointerType(Object):
    element: Type

    def attribute(self, name: str) -> Any:
        return {"element_ty": self.element, "scalar": self}.get(name, MISSING)


FLOATS = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"}
TYPES = {
    "int1": Type("int1", DTYPES["bool"]),
    **{name: Type(FLOATS.get(name, name), one) for name, one in DTYPES.items() if one.kind in "if"},
}
BOOL, INT32, UINT32, INT64, FLOAT32 = map(TYPES.__getitem__, ("int1", "int32", "uint32", "int64", "float32"))
OF_HOST = {one.host: one for one in TYPES.values()}
SHORT_NAMES = {"fp8", *(one.short for one in TYPES.values())}
QUESTIONS: dict[str, Callable[[Type], bool]] = {
    "is_floating": lambda one: one.kind == "f",
    "is_int": lambda one: one.kind != "f",
    "is_bool": lambda one: one.kind == "b",
    "is_int_signed": lambda one: one.kind == "i" and not one.is_unsigned,
    "is_int_unsigned": lambda one: one.is_unsigned,
    "is_ptr": lambda one: False,
}


def to_type(value: Any) -> Type:
    if not isinstance(value := known(plain(value)), Type):
        raise Unsupported("this type is not modelled in a kernel")
    return value


def type_of_number(number: float) -> Type:
    if isinstance(number, bool):
        return BOOL
    if isinstance(number, float):
        return FLOAT32
    return INT32 if -(2**31) <= number < 2**31 else INT64


def promoted(a: Type, b: Type) -> Type:
    if a is b:
        return a
    if (a.kind == "f") != (b.kind == "f"):
        return a if a.kind == "f" else b
    if a.kind == "f":
        return TYPES["float16"] if a.bits == b.bits else max(a, b, key=lambda one: one.bits)
    return max(a, b, key=lambda one: (one.bits, one.is_unsigned))


def promoted_with_number(own: Type, number: float) -> Type:
    """A literal takes the block's type, unless it is of a higher kind."""
    other = type_of_number(number)
    return own if "bif".index(other.kind) <= "bif".index(own.kind) else promoted(own, other)


class Constexpr(Object):
    """`tl.constexpr(value)`, which acts as its value."""

    types = ("triton.language.constexpr",)

    def __init__(self, value: Any) -> None:
        self.value = plain(value)

    def __eq__(self, other: object) -> bool:
        return bool(self.value == plain(other))

    def __hash__(self) -> int:
        return hash(self.value)

    def attribute(self, name: str) -> Any:
        return self.value if name == "value" else MISSING

    def truth(self) -> bool:
        return operations.truth(self.value)

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        if other is MISSING:
            return operations.unary(operator, self.value)
        left, right = (plain(other), self.value) if reflected else (self.value, plain(other))
        return operations.binary(operator, left, right)


def plain(value: Any) -> Any:
    return value.value if type(value) is Constexpr else value
