"""Calling interpreter values."""

from __future__ import annotations

from functools import partial
from typing import Any

from analyzers.interpreter import (
    attributes,
    classes,
    containers,
    execution,
    failures,
    generators,
    objects,
    plumbing,
)
from analyzers.interpreter.arrays import Array, DType, tensor_of
from analyzers.interpreter.library import conventions, lookup
from analyzers.interpreter.outcomes import Cause, OverBudget, Raised
from analyzers.interpreter.state import run
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Class,
    Function,
    Instance,
    Module,
    Object,
    Opaque,
    Partial,
    Scope,
    Value,
)
from analyzers.limits import CALL_DEPTH


def call(function: Value, /, *arguments: Any, **keywords: Any) -> Any:
    return invoke(function, list(arguments), keywords)


def invoke(function: Value, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    if isinstance(function, Builtin):
        try:
            return function.function(*arguments, **keywords)
        except Exception as error:
            raise failures.failed_call(error, function, arguments, keywords) from None
    if isinstance(function, Function):
        if function.memo is None:
            return (run.intercept or run_function)(function, arguments, keywords)
        key = containers.cache_key((tuple(arguments), tuple(keywords.items())))
        if key not in function.memo:
            function.memo[key] = run_function(function, arguments, keywords)
        return function.memo[key]
    if isinstance(function, Partial):
        return invoke(function.function, [*function.arguments, *arguments], {**function.keywords, **keywords})
    if isinstance(function, Module) and run.of_unset:
        supplied = run.of_unset(function, function.name.rpartition(".")[2])
        if isinstance(supplied, Builtin):
            return invoke(supplied, arguments, keywords)
    if isinstance(function, Module | Opaque):
        return plumbing.result_of(function, [*arguments, *keywords.values()])
    if isinstance(function, Object):
        return function.call(arguments, keywords)
    if isinstance(function, Class):
        if (own := objects.hook(function, "__call__")) is not MISSING:
            return invoke(own, arguments, keywords)
        return classes.instantiate(function, arguments, keywords)
    if isinstance(function, Instance):
        return invoke(attributes.get_attribute(function, "__call__"), arguments, keywords)
    if isinstance(function, DType) and len(arguments) <= 1:
        value = arguments[0] if arguments else 0
        if not isinstance(value, Array):
            value = call(lookup(conventions().scalar_maker), value)
        return Array(tensor_of(value), value.flavor).cast(function)
    raise Raised("TypeError", f"{attributes.type_name(function)} is not callable")


def run_function(function: Function, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    node = function.node
    scope = Scope(function.scope, bind(function, arguments, keywords))
    scope.function = function
    run.trace.entered.add(node)
    if run.observer is not None:
        run.observer.enter(function, scope.values)
    if node.is_generator:
        return generators.Generator(partial(run_body, function, scope))
    if run.depth >= CALL_DEPTH:
        raise OverBudget(f"its calls nest more than {CALL_DEPTH} deep", node.span)
    run.depth += 1
    caller = run.span
    try:
        return run_body(function, scope)
    finally:
        run.depth -= 1
        run.span = caller


def run_body(function: Function, scope: Scope) -> Any:
    try:
        signal = execution.execute(function.node.body, scope)
    except RecursionError:
        raise OverBudget("its calls nest too deeply", function.node.span) from None
    return signal.value if signal else None


def bind(function: Function, arguments: list[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    """The value of each parameter."""
    node = function.node
    values: dict[str, Any] = {}
    unused = dict(keywords)
    position = 0
    for parameter in node.parameters:
        name, kind = parameter.name, parameter.kind
        if kind == "plain" and position < len(arguments):
            values[name] = arguments[position]
            position += 1
        elif kind == "*":
            values[name] = tuple(arguments[position:])
            position = len(arguments)
        elif kind == "**":
            values[name], unused = unused, {}
        else:
            values[name] = unused.pop(name) if name in unused else function.defaults.get(name, MISSING)
            if values[name] is MISSING:
                raise Raised(
                    "TypeError",
                    f"{node.name}() is missing the argument `{name}`",
                    cause=Cause.MISSING_ARGUMENT,
                )
    if position < len(arguments):
        raise Raised("TypeError", f"{node.name}() takes {position} arguments but is given {len(arguments)}")
    if unused:
        raise Raised("TypeError", f"{node.name}() does not take `{next(iter(unused))}` as a keyword here")
    return values
