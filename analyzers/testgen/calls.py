"""How a test imports and calls an operator."""

from __future__ import annotations

import keyword
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from analyzers.dialects.operator import Operator
from analyzers.interpreter.values import MISSING
from analyzers.source.modules import SOURCE_FOLDERS


class Inexpressible(Exception):
    """No test can be written: an argument has no literal, or the operator cannot be imported."""


class Argument(NamedTuple):
    name: str
    text: str
    is_array: bool


class Call(NamedTuple):
    imports: list[str]
    text: str


def literal(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if value is None or isinstance(value, bool | int | float | complex | str):
        return repr(value)
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return as_tuple([literal(item) for item in value])
    raise Inexpressible


def as_tuple(items: list[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def import_of(operator: Operator, name: str) -> str:
    project, path = operator.project, operator.span.path
    module = project.module(path)
    if not is_name(name) or name not in module.defining or not path.endswith(".py"):
        raise Inexpressible
    parts = module.name.split(".")
    folders = path.split("/")[:-1]
    if len(parts) == 1 and not path.endswith("__init__.py") and all(map(is_name, folders)):
        # A folder with no `__init__.py` is still a package from the repository's root.
        parts = [*(folders[1:] if folders and folders[0] in SOURCE_FOLDERS else folders), *parts]
    if not all(map(is_name, parts)):
        raise Inexpressible
    return f"from {'.'.join(parts)} import {name}"


def in_order(operator: Operator, arguments: list[Argument], keywords: bool = True) -> str:
    """By position up to the first gap, and then by keyword, or with defaults in the gaps."""
    given = {argument.name: argument.text for argument in arguments}
    signature = operator.forwards[0].node.parameters if operator.forwards else []
    kinds = {parameter.name: parameter.kind for parameter in signature}
    parts, gap = [], False
    for parameter in operator.parameters:
        name = parameter.name
        if name in given:
            named = kinds.get(name) == "keyword" or (gap and keywords)
            parts.append({"*": "*"}.get(kinds.get(name, ""), f"{name}=" * named) + given.pop(name))
        elif given and not keywords:
            if parameter.default is MISSING:
                raise Inexpressible
            parts.append(literal(parameter.default))
        else:
            gap = True
    return ", ".join(parts)


def by_keyword(arguments: list[Argument]) -> list[str]:
    return [f"{one.name}={one.text}" for one in arguments if not one.is_array]


def arrays(arguments: list[Argument]) -> list[str]:
    return [one.text for one in arguments if one.is_array]


def torch_call(operator: Operator, arguments: list[Argument]) -> Call:
    spelling = operator.called_as[0]
    if operator.forwards[-1].node.name == "__init__":
        raise Inexpressible  # PyTorch no longer runs this style of class.
    given = in_order(operator, arguments, keywords=not spelling.endswith(".apply"))
    return Call([import_of(operator, spelling.removesuffix(".apply"))], f"{spelling}({given})")


def function_call(operator: Operator, arguments: list[Argument]) -> Call:
    name = operator.name
    return Call([import_of(operator, name)], f"{name}({in_order(operator, arguments)})")


def jax_call(operator: Operator, arguments: list[Argument]) -> Call:
    if operator.called_as or operator.public:
        return function_call(operator, arguments)
    primitive = f"{operator.name}_p"
    given = ", ".join([*arrays(arguments), *by_keyword(arguments)])
    return Call([import_of(operator, primitive)], f"{primitive}.bind({given})")


def hips_call(operator: Operator, arguments: list[Argument]) -> Call:
    module = operator.project.module(operator.span.path)
    if module.name.startswith("autograd.numpy.numpy_") and is_name(operator.name):
        return Call([], f"np.{operator.name}({in_order(operator, arguments)})")
    return function_call(operator, arguments)


def mxnet_call(operator: Operator, arguments: list[Argument]) -> Call:
    name, _, case = operator.name.rstrip(")").partition("(")
    if not is_name(name) or name.startswith("_np"):
        raise Inexpressible
    options = by_keyword([one for one in arguments if one.name != "dtype"])
    options += [f"act_type={case!r}"] if case else []
    owner = "mx.nd._internal" if name.startswith("_") else "mx.nd"
    return Call([], f"{owner}.{name}({', '.join([*arrays(arguments), *options])})")


def node_call(operator: Operator, arguments: list[Argument]) -> Call:
    """A class that takes options when it is made, and arrays when it is applied."""
    if operator.public:
        raise Inexpressible  # Its arguments are those of the public function that leads to it.
    made = f"{operator.name}({', '.join(by_keyword(arguments))})"
    if operator.dialect == "chainer" and operator.higher_order != "none":
        return Call([import_of(operator, operator.name)], f"{made}.apply({as_tuple(arrays(arguments))})")
    return Call([import_of(operator, operator.name)], f"{made}({', '.join(arrays(arguments))})")


def tensorflow_call(operator: Operator, arguments: list[Argument]) -> Call:
    if operator.public:  # It is the registered gradient of a compiled op.
        raise Inexpressible
    return function_call(operator, arguments)


def mygrad_call(operator: Operator, arguments: list[Argument]) -> Call:
    if operator.public:
        raise Inexpressible  # Its arguments are those of the public function that leads to it.
    options = f", op_kwargs=dict({', '.join(by_keyword(arguments))})" * bool(by_keyword(arguments))
    given = ", ".join([operator.name, *arrays(arguments)])
    return Call([import_of(operator, operator.name)], f"mg.execute_op({given}{options})")


CALLS: dict[str, Callable[[Operator, list[Argument]], Call]] = {
    "torch": torch_call,
    "jax": jax_call,
    "autograd": hips_call,
    "mxnet": mxnet_call,
    "chainer": node_call,
    "pytensor": node_call,
    "tensorflow": tensorflow_call,
    "paddle-pylayer": torch_call,
    "mygrad": mygrad_call,
}
