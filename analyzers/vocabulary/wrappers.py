"""Decorators and context managers that change nothing about the calculus."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from analyzers.interpreter.calls import invoke
from analyzers.interpreter.values import Builtin, Class, Function, Object, Partial
from analyzers.interpreter.values import Wrapped as Wrapped
from analyzers.syntax.tree import docstring


def identity(value: Any) -> Any:
    return value


def passes_through(target: Any = None, /, *arguments: Any, **options: Any) -> Any:
    """A decorator that leaves its function alone, written with or without options."""
    if isinstance(target, Function | Class | Partial | Builtin | Object):
        return target
    return Builtin("decorator", identity)


@dataclass(eq=False)
class Setting(Object):
    """A context manager that also works as a decorator."""

    enter: Callable[[], AbstractContextManager[Any]]

    def manage(self) -> AbstractContextManager[Any]:
        return self.enter()

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        (function,) = arguments
        if self.enter is nullcontext:
            return function

        def wrapped(*inner: Any, **named: Any) -> Any:
            with self.enter():
                return invoke(function, list(inner), named)

        return Wrapped("wrapped", wrapped, "instance", inner=function)


def wraps(inner: Any, wrapper: Any) -> Any:
    """`functools.wraps`. A wrapper that takes only `*args` and `**kwargs` has the signature of `inner`."""
    while isinstance(inner, Wrapped):
        inner = inner.inner
    if not isinstance(wrapper, Function) or not isinstance(inner, Function):
        return wrapper
    kept = {name: value for name, value in inner.attributes.items() if name != "__wrapped__"}
    wrapper.attributes.update({"__name__": inner.node.name, "__doc__": docstring(inner.node.body), **kept})
    kinds = [parameter.kind for parameter in wrapper.node.parameters]
    if "*" in kinds and kinds.count("plain") <= 1:
        wrapper.attributes["__wrapped__"] = inner
    return wrapper


def unwrapped(value: Any) -> Function | None:
    """The interpreted function behind decorators and bound arguments."""
    while not isinstance(value, Function):
        if not isinstance(value, Wrapped | Partial):
            return None
        value = value.inner if isinstance(value, Wrapped) else value.function
    inner = value.attributes.get("__wrapped__")
    return unwrapped(inner) if isinstance(inner, Function) and inner is not value else value


class Silent(Object):
    """A logger or a warning: any use does nothing."""

    def attribute(self, name: str) -> Any:
        return self

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        return None


IDLE = Setting(nullcontext)
SILENT = Silent()
