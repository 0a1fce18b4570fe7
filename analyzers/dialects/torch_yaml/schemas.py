"""ATen's schemas, and the binding of a call's arguments to one."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from analyzers.interpreter.arrays import Array, DType
from analyzers.interpreter.values import MISSING, Object

_SCHEMA = re.compile(r"(\w+)(\.\w+)?\((.*)\) -> (.*)")
_ARGUMENT = re.compile(r"\s*(\S+) (\w+)(?:=(.*))?")
_COMMA = re.compile(r",(?![^\[(]*[\])])")
_ALIASING = re.compile(r"\([a-z]!?( -> \*)?\)")
_DEFAULTS = {"None": None, "True": True, "False": False, "Mean": 1}
_TAKES: dict[str, Any] = {
    "Tensor": Array, "int": int, "bool": int, "float": int | float, "Scalar": int | float | complex,
    "str": str, "ScalarType": DType, "Layout": Object, "Device": Object, "MemoryFormat": Object,
}  # fmt: skip
#: The names that schemas have for one thing.
_SYNONYMS = {
    "self": "input", "grad_output": "grad", "grad_out": "grad", "gradOutput": "grad",
    "input_sizes": "input_size",
}  # fmt: skip
#: Arguments that change no value.
_INERT = (
    "benchmark", "deterministic", "cudnn_enabled", "allow_tf32", "check_errors", "device", "pin_memory",
    "non_blocking", "memory_format", "generator",
)  # fmt: skip


@dataclass(frozen=True)
class Options(Object):
    """`TensorOptions`, of which only the dtype matters."""

    dtype: DType | None


@dataclass(frozen=True)
class Argument:
    name: str
    #: As in the schema, less any note on aliasing.
    type: str
    default: Any
    keyword_only: bool

    @cached_property
    def kind(self) -> str:
        """The type of the argument, or of its items."""
        return re.split(r"[?\[]", self.type)[0].removeprefix("Sym").replace("Int", "int")

    @property
    def is_list(self) -> bool:
        return "[" in self.type

    @property
    def is_tensor(self) -> bool:
        return self.kind == "Tensor" and not self.is_list

    @cached_property
    def length(self) -> int:
        """How many items a lone number stands for."""
        return int(found[1]) if (found := re.search(r"\[(\d{1,2})\]", self.type)) else 1

    def taking(self, value: Any) -> Any:
        """The value as the operator sees it, or MISSING if it is of another type."""
        if value is None or (self.type.endswith("?") and not self.is_list and value == []):
            return None if self.type.endswith("?") or self.is_tensor else MISSING
        if self.is_list and type(value) is int:
            value = [value] * self.length
        if self.is_list != isinstance(value, list | tuple):
            return MISSING
        items = [each for each in value if each is not None] if self.is_list else [value]
        fits = all(isinstance(each, _TAKES.get(self.kind, ())) for each in items)
        return MISSING if not fits else list(value) if self.is_list else value


@dataclass(frozen=True, eq=False)
class Schema:
    name: str
    #: With its dot.
    overload: str
    arguments: tuple[Argument, ...]
    outputs: tuple[str, ...]
    returns_list: bool

    @property
    def is_in_place(self) -> bool:
        return self.name.endswith("_") and not self.name.endswith("__")

    def bind(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any] | None:
        """Every argument by its name; None if the call does not fit. C++ passes all by position."""
        names = [each.name for each in self.arguments]
        positional = [each for each in arguments if not isinstance(each, Options)]
        given = dict(zip(names, positional, strict=False)) | {
            "self" if name == "input" and name not in names else name: value
            for name, value in keywords.items()
        }
        if len(given) != len(positional) + len(keywords) or not given.keys() <= set(names):
            return None
        given |= dtype_among(arguments)
        bound = {each.name: each.taking(given.get(each.name, each.default)) for each in self.arguments}
        return None if any(value is MISSING for value in bound.values()) else bound


def dtype_among(arguments: Sequence[Any]) -> dict[str, Any]:
    """The keyword that `TensorOptions` among these arguments stand for."""
    return next(({"dtype": each.dtype} for each in arguments if isinstance(each, Options)), {})


def common_names(named: Mapping[str, Any]) -> dict[str, Any]:
    return {common_name(name): value for name, value in named.items() if name not in _INERT}


def common_name(name: str) -> str:
    return _SYNONYMS.get(name, name)


@lru_cache(maxsize=4096)
def read_schema(text: str) -> Schema | None:
    found = _SCHEMA.fullmatch(_ALIASING.sub("", text.strip()))
    if not found:
        return None
    returned = [part.split() for part in found[4].strip("()").split(",")]
    unnamed = ["result"] if len(returned) == 1 else [f"result{index}" for index in range(len(returned))]
    outputs = tuple(words[1] if words[1:] else name for words, name in zip(returned, unnamed, strict=True))
    return Schema(found[1], found[2] or "", _arguments(found[3]), outputs, found[4].startswith("Tensor[]"))


def _arguments(text: str) -> tuple[Argument, ...]:
    arguments, keyword_only = [], False
    for part in _COMMA.split(text):
        keyword_only |= part.strip() == "*"
        if found := _ARGUMENT.fullmatch(part):
            default = MISSING if found[3] is None else _default(found[3])
            kind = found[1] + "?" * (default is None and not found[1].endswith("?"))
            arguments.append(Argument(found[2], kind, default, keyword_only))
    return tuple(arguments)


def _default(text: str) -> Any:
    try:
        return _DEFAULTS[text] if text in _DEFAULTS else json.loads(text.replace("'", '"'))
    except (ValueError, RecursionError):
        return None  # A named constant such as a memory format, which changes no value.
