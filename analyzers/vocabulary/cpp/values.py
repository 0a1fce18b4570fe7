"""Host values that C++ needs and Python does not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Builtin, Object, Opaque


class Unknown(Opaque):
    """A name with no definition at hand. Most are types, which are only passed around."""

    def __init__(self, name: str) -> None:
        super().__init__(f"`{name}` is not understood")
        self.name = name

    def item(self, key: Any) -> Any:
        return self


@dataclass(eq=False)
class Template(Object):
    """`name<arguments>` is `instantiate(*arguments)`."""

    name: str
    instantiate: Callable[..., Any]

    @property
    def why(self) -> str:
        return f"this use of `{self.name}` is not understood"

    def item(self, key: Any) -> Any:
        return invoke(Builtin(self.name, self.instantiate), list(key), {})


class Place(Object):
    """Something that can be assigned through, such as the target of a pointer."""

    value: Any = None

    def store(self, value: Any) -> None:
        self.value = value


@dataclass(eq=False)
class ContainerType(Object):
    """A standard container: a list, or a dictionary. Each one made is a copy."""

    make: Callable[..., Any]

    def item(self, key: Any) -> Any:
        return self

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        return invoke(Builtin("a container's constructor", self.make), arguments, keywords)


def builtins(functions: dict[str, Callable[..., Any]]) -> dict[str, Any]:
    """A key may hold several names with spaces between them."""
    return {name: Builtin(name, function) for names, function in functions.items() for name in names.split()}


def templates(functions: dict[str, Callable[..., Any]]) -> dict[str, Any]:
    return {name: Template(name, function) for names, function in functions.items() for name in names.split()}


def fail() -> None:
    raise Unsupported("the code refuses these inputs")
