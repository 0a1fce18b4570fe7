"""Functions that make or describe functions: `contextmanager`, `lru_cache` and `inspect.signature`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from analyzers.interpreter import errors
from analyzers.interpreter.calls import bind, invoke
from analyzers.interpreter.generators import Generator
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Raised, Stop, Unsupported
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Function,
    Namespace,
    Object,
    Opaque,
    Partial,
)
from analyzers.vocabulary.wrappers import IDLE, Setting, Wrapped, unwrapped

EMPTY = Namespace()
KINDS = {
    "POSITIONAL_ONLY": 0,
    "POSITIONAL_OR_KEYWORD": 1,
    "VAR_POSITIONAL": 2,
    "KEYWORD_ONLY": 3,
    "VAR_KEYWORD": 4,
}
KIND_OF = {"plain": 1, "*": 2, "keyword": 3, "**": 4}


@dataclass(eq=False)
class Managed(Object):
    """A call of a `contextmanager` function."""

    start: Partial
    generator: Generator

    def enter(self) -> Any:
        item = self.generator.items.resume()
        if item is MISSING:
            raise Raised("RuntimeError", "generator didn't yield")
        return item

    def leave(self, error: Stop | None) -> None:
        """It returns only if there is no error, or the generator swallows it."""
        if self.generator.items.resume(error=error) is not MISSING:
            raise Raised("RuntimeError", "generator didn't stop")

    def exit(self, kind: Any, value: Any, traceback: Any) -> bool:
        error = None if kind is None else errors.raising(value)
        try:
            self.leave(error)
        except Raised as raised:
            if raised is not error:
                raise
            return False
        return error is not None

    @contextmanager
    def manage(self) -> Iterator[Any]:
        entered = self.enter()
        try:
            yield entered
        except Stop as stop:
            self.leave(stop)
        else:
            self.leave(None)

    def attribute(self, name: str) -> Any:
        if name in ("__enter__", "__exit__"):
            return Builtin(name, self.enter if name == "__enter__" else self.exit)
        return MISSING

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        def afresh() -> AbstractContextManager[Any]:
            return managed(self.start).manage()

        return Setting(afresh).call(arguments, keywords)


def managed(start: Partial) -> Managed:
    generator = invoke(start, [], {})
    if not isinstance(generator, Generator):
        raise Unsupported("this use of `contextmanager` is not understood")
    return Managed(start, generator)


def context_manager(function: Any) -> Builtin:
    def begin(*given: Any, **named: Any) -> Managed:
        return managed(Partial(function, given, named))

    return Wrapped("contextmanager", begin, "instance", inner=function)


@contextmanager
def suppressing(*kinds: Any) -> Iterator[None]:
    try:
        yield
    except Raised as error:
        if error.inferred or not errors.catches(kinds, error):
            raise


def idle(value: Any = None) -> Setting:
    return IDLE if value is None else Setting(lambda: nullcontext(value))


def cache(function: Any = None, /, maxsize: Any = None, typed: bool = False) -> Any:
    """Nothing is evicted, which shows only in a function with side effects and many arguments."""
    if function is None or isinstance(function, int):
        is_off = 0 in (function, maxsize)
        return Builtin("functools.lru_cache", (lambda inner: inner) if is_off else cache)
    if not isinstance(function, Function):
        return function
    memo: dict[Any, Any] = {}
    attributes = {**function.attributes, "cache_clear": Builtin("cache_clear", memo.clear)}
    return replace(function, memo=memo, attributes=attributes)


def bound_arguments(function: Function, skip: int, /, *given: Any, **named: Any) -> Namespace:
    unset = dict.fromkeys(function.defaults, EMPTY)
    values = bind(replace(function, defaults=unset), [*[None] * skip, *given], named)
    parameters = function.node.parameters[skip:]
    arguments = {
        one.name: values[one.name]
        for one in parameters
        if values[one.name] is not EMPTY and (one.kind not in "**" or values[one.name])
    }
    return BoundArguments({"arguments": arguments}, function=function, skip=skip)


@dataclass(eq=False, kw_only=True)
class BoundArguments(Namespace):
    function: Function
    skip: int

    def apply_defaults(self) -> None:
        arguments = self.values["arguments"]
        for one in self.function.node.parameters[self.skip :]:
            default: Any = {"*": (), "**": {}}.get(one.kind, self.function.defaults.get(one.name))
            arguments[one.name] = arguments.pop(one.name, default)

    def attribute(self, name: str) -> Any:
        if name == "apply_defaults":
            return Builtin(name, self.apply_defaults)
        if name not in ("args", "kwargs"):
            return super().attribute(name)
        given: list[Any] = []
        named: dict[str, Any] = {}
        arguments, has_gap = self.values["arguments"], False
        for one in self.function.node.parameters[self.skip :]:
            has_gap = has_gap or one.name not in arguments or one.kind in ("keyword", "**")
            if one.name in arguments and has_gap:
                named.update(arguments[one.name] if one.kind == "**" else {one.name: arguments[one.name]})
            elif one.name in arguments:
                given += arguments[one.name] if one.kind == "*" else [arguments[one.name]]
        return tuple(given) if name == "args" else named


def signature(target: Any) -> Namespace:
    skip = 0
    if isinstance(target, Partial) and not target.keywords:
        target, skip = target.function, len(target.arguments)
    function = unwrapped(target) if isinstance(target, Function | Wrapped) else None
    if function is None or any(one.kind != "plain" for one in function.node.parameters[:skip]):
        raise Unsupported("this call of `inspect.signature` is not understood")
    shared = {**KINDS, "empty": EMPTY, "annotation": Opaque("annotations are not evaluated")}
    parameters = {
        one.name: Namespace(
            {
                **shared,
                "name": one.name,
                "kind": KIND_OF[one.kind],
                "default": function.defaults.get(one.name, EMPTY),
            }
        )
        for one in function.node.parameters[skip:]
    }
    binder = Builtin("Signature.bind", partial(bound_arguments, function, skip))
    return Namespace({"parameters": parameters, "bind": binder, "empty": EMPTY})


def abstract(function: Any) -> Any:
    if isinstance(function, Function):
        function.attributes["__isabstractmethod__"] = True
    return function


def define(library: Library) -> None:
    library.define(
        "",
        {
            "abc.abstractmethod": abstract,
            "contextlib.contextmanager": context_manager,
            "contextlib.nullcontext": idle,
            "contextlib.suppress": lambda *kinds: Setting(partial(suppressing, *kinds)),
            "functools.cache": cache,
            "functools.lru_cache": cache,
            "inspect.signature": signature,
        },
    )
    library.names.update({f"inspect.Parameter.{name}": kind for name, kind in KINDS.items()})
    library.names.update({f"inspect.{name}.empty": EMPTY for name in ("Parameter", "Signature")})
