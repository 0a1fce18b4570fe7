"""Finds the meaning of a dotted name such as `torch.linalg.eigh`, loading tables only when asked."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

from analyzers.catalog import library_modules
from analyzers.interpreter.arrays import DType
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Module


@dataclass
class Library:
    """A module named in `registry.library_modules` offers one of these as `LIBRARY`."""

    #: Dotted name to interpreter value. A name found here is never read from source, even inside the
    #: library's own repository.
    names: dict[str, Any] = field(default_factory=dict)
    #: A dotted prefix, and the prefixes that are tried in its place when `names` has no entry.
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: Names that are used only when the library's source is not in the repository.
    stand_ins: dict[str, Any] = field(default_factory=dict)
    #: Within its own module, a definition that matches this pattern is read even if `names` has it.
    read_from_source: str = ""

    def define(self, prefix: str, functions: dict[str, Callable[..., Any]]) -> None:
        for short, function in functions.items():
            name = f"{prefix}.{short}" if prefix else short
            self.names[name] = Builtin(name, function)


@dataclass(frozen=True)
class Prelude:
    """In a table, a name whose meaning is source in `analyzers/preludes`. Each project interprets its own."""

    module: str
    name: str


def resolved(value: Any) -> Any:
    if not isinstance(value, Prelude):
        return value
    return run.project.prelude(value.module).own(value.name) if run.project else MISSING


@dataclass
class Conventions(Library):
    """The table of Python's own names also holds what array libraries have in common."""

    #: By a function's last name: the error that a call with these arguments is sure to raise, if any.
    checks: dict[str, Callable[[list[Any], dict[str, Any]], Raised | None]] = field(default_factory=dict)
    dtype_attributes: dict[str, Callable[[DType], Any]] = field(default_factory=dict)
    #: The function that makes an array of the number that a dtype is called with.
    scalar_maker: str = ""
    #: The names by which a class's own methods know its instance, and those by which other code does.
    receivers: tuple[str, ...] = ()
    handles: tuple[str, ...] = ()


def conventions() -> Conventions:
    return next(table for table in libraries("builtins") if isinstance(table, Conventions))


@cache
def libraries(package: str) -> list[Library]:
    # The module names come from gradvet's own registry, never from reviewed text.
    return [import_module(module).LIBRARY for module in library_modules(package)]


@cache
def lookup(name: str, hops: int = 4) -> Any:
    """The value of a dotted name, or MISSING."""
    tables = libraries(name.partition(".")[0])
    for table in tables:
        if name in table.names:
            return table.names[name]
    prefix = name
    while prefix and hops:
        for table in tables:
            for target in table.aliases.get(prefix, ()):
                value = lookup(target + name[len(prefix) :], hops - 1)
                if value is not MISSING:
                    return value
        prefix = prefix.rpartition(".")[0]
    return MISSING


@cache
def has_members(module: str) -> bool:
    """Whether the vocabulary knows names inside it, and so that it exists."""
    tables = libraries(module.partition(".")[0])
    return any(name.startswith(module + ".") for table in tables for name in table.names)


def is_read_from_source(module: str, code: str) -> bool:
    patterns = [table.read_from_source for table in libraries(module.partition(".")[0])]
    return any(pattern and re.search(pattern, code) for pattern in patterns)


def external(name: str) -> Any:
    """The value of a dotted name whose source is not in the repository."""
    value = resolved(lookup(name))
    if value is not MISSING:
        return value
    tables = libraries(name.partition(".")[0])
    return next((table.stand_ins[name] for table in tables if name in table.stand_ins), Module(name))
