"""The Python functions that `torch/_decomp` and `torch/_refs` register for ATen's operators."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from analyzers.dialects.torch_yaml.checkout import Checkout
from analyzers.dialects.torch_yaml.modules import Modules
from analyzers.dialects.torch_yaml.schemas import Schema
from analyzers.interpreter.arrays import DTYPES, Array, leaves
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Function, Object
from analyzers.vocabulary.cpp.standard import same_value
from analyzers.vocabulary.cpp.values import builtins
from analyzers.vocabulary.torch.table import nominal_dtype

_FILES = (
    "torch/_decomp/decompositions.py",
    *(f"torch/_refs/{part}__init__.py" for part in ("", "nn/functional/", "special/", "linalg/")),
)
_REGISTERED = re.compile(r"^@register_decomposition\(((?:.*\n)+?)def (\w+)", re.MULTILINE)


class Decomposition(NamedTuple):
    path: str
    name: str
    #: Where its `def` stands in the text.
    start: int
    #: Each operator's name, and the overload with its dot if it is only for one.
    operators: tuple[tuple[str, str], ...]


@lru_cache(maxsize=16)
def decompositions_in(path: str, text: str) -> list[Decomposition]:
    return [
        Decomposition(path, each[2], each.end(1), tuple(re.findall(r"aten\.(\w+)(\.\w+)?", each[1])))
        for each in _REGISTERED.finditer(text)
    ]


def decompositions_of(checkout: Checkout, schema: Schema) -> Iterator[Decomposition]:
    wanted = {(schema.name, ""), (schema.name, schema.overload or ".default")}
    for path in _FILES:
        if f"aten.{schema.name}" in (text := checkout.text(path)):
            found = decompositions_in(checkout.root + path, text)
            yield from (each for each in found if not wanted.isdisjoint(each.operators))


@dataclass(eq=False)
class _Operators(Object):
    """`aten`, and with a name one of its operators, whose overloads the arguments tell apart."""

    find: Callable[[str], Any]
    name: str = ""

    def attribute(self, name: str) -> Any:
        return self if self.name else _Operators(self.find, name)

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if (function := self.find(self.name)) is MISSING:
            raise Unsupported(f"`aten.{self.name}` is outside gradvet's vocabulary")
        return invoke(function, arguments, keywords)


def _elementwise_dtypes(*operands: Any, type_promotion_kind: Any) -> Any:
    arrays = leaves(operands)
    return (nominal_dtype(max("f", *(each.dtype.kind for each in arrays), key="bifc".index), arrays),) * 2


def _of_type(name: str, kinds: Any) -> Builtin:
    return Builtin(name, same_value, accepts=lambda value: isinstance(value, kinds))


#: What is there for symbolic shapes, precision and memory formats.
_PLUMBING: dict[str, Any] = {
    **{name: _of_type(name, Array) for name in ("TensorLike", "TensorLikeType")},
    **{name: _of_type(name, int) for name in ("IntLike", "Dim", "SymInt")},
    "Number": _of_type("Number", int | float | complex),
    **builtins(
        {
            "guard_size_oblivious statically_known_true guard_or_false guard_or_true": same_value,
            "get_computation_dtype": same_value,
            "sym_int": lambda value: int(value),
            "sym_float": lambda value: float(value),
            "sym_max": lambda left, right: max(left, right),
            "sym_min": lambda left, right: min(left, right),
            "_maybe_convert_to_dtype convert_element_type": lambda value, dtype: (
                value.cast(dtype) if isinstance(value, Array) else value
            ),
            "elementwise_dtypes": _elementwise_dtypes,
            "suggest_memory_format": lambda tensor: None,
            "is_float_dtype": lambda dtype: dtype.kind == "f",
            "is_complex_dtype": lambda dtype: dtype.kind == "c",
            "is_integer_dtype": lambda dtype: dtype.kind == "i",
            "is_boolean_dtype": lambda dtype: dtype == DTYPES["bool"],
        }
    ),
}


def python_of(checkout: Checkout, find: Callable[[str], Any]) -> Modules:
    """`find` gives the ATen operator of a name."""
    return Modules(checkout, {**_PLUMBING, "aten": _Operators(find)}, find)


def function_of(modules: Modules, decomposition: Decomposition) -> Function:
    function: Function = modules.file(decomposition.path).function_at(decomposition.start, decomposition.name)
    return function


def as_python_calls(function: Function, schema: Schema, named: dict[str, Any]) -> Any:
    own = [each.name for each in function.node.parameters]
    names = [each.name for each in schema.arguments if not each.keyword_only]
    if any(name in own and own.index(name) != place for place, name in enumerate(names)):
        raise Unsupported(f"the Python for `{schema.name}` orders its arguments otherwise than its schema")
    positional = [named[name] for name in names]
    optional = [each for each in schema.arguments if not each.keyword_only and each.default is not MISSING]
    while optional and _is_default(positional[-1], optional.pop().default):
        positional.pop()
    keywords = {
        each.name: named[each.name]
        for each in schema.arguments
        if each.keyword_only and not _is_default(named[each.name], each.default)
    }
    return invoke(function, positional, keywords)


def _is_default(value: Any, default: Any) -> bool:
    return value is None and default is None
