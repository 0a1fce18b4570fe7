"""Calling interpreter values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.linalg import LinAlgError

from analyzers.interpreter import attributes, classes, execution
from analyzers.interpreter.arrays import Array, DType, tensor_of
from analyzers.interpreter.library import lookup
from analyzers.interpreter.outcomes import Cause, OutOfReach, OverBudget, Raised, Stop, Unsupported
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
    Stream,
)
from analyzers.limits import CALL_DEPTH
from autograd_core.errors import RankError

#: Host errors that mean the same in the reviewed code, most specific first.
SHARED_ERRORS = (IndexError, KeyError, ZeroDivisionError, OverflowError, ValueError)
CAUSES = {RankError: Cause.MISFIT, LinAlgError: Cause.SINGULAR_MATRIX}


def call(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return invoke(function, list(arguments), keywords)


def invoke(function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    if isinstance(function, Builtin):
        try:
            return function.function(*arguments, **keywords)
        except Exception as error:
            raise translate(
                error, f"this call of `{function.name}`", [*arguments, *keywords.values()]
            ) from None
    if isinstance(function, Function):
        if not function.node.is_generator:
            return run_function(function, arguments, keywords)
        # Generators run to their end at once, which differs only for endless ones and side effects.
        items: list[Any] = []
        run_function(function, arguments, keywords, items.append)
        return Stream(iter(items))
    if isinstance(function, Partial):
        return invoke(function.function, [*function.arguments, *arguments], {**function.keywords, **keywords})
    if isinstance(function, Object):
        return function.call(arguments, keywords)
    if isinstance(function, Class):
        return classes.instantiate(function, arguments, keywords)
    if isinstance(function, Instance):
        return invoke(attributes.get_attribute(function, "__call__"), arguments, keywords)
    if isinstance(function, DType) and len(arguments) <= 1:
        value = arguments[0] if arguments else 0
        if not isinstance(value, Array):
            value = call(lookup("numpy.asarray"), value)
        return Array(tensor_of(value), value.flavor).cast(function)
    if isinstance(function, Module):
        raise OutOfReach(function.name)
    raise Raised("TypeError", f"{attributes.type_name(function)} is not callable")


def translate(error: Exception, what: str, operands: list[Any]) -> Exception:
    """What a host error inside `what` says about the reviewed code."""
    if isinstance(error, Stop):
        return error
    if isinstance(error, MemoryError | RecursionError):
        return OverBudget("it needs more memory than the budget allows")
    for operand in operands:
        if isinstance(operand, Module):
            return OutOfReach(operand.name)
        if isinstance(operand, Opaque):
            return Unsupported(operand.why)
    cause = next((cause for kind, cause in CAUSES.items() if isinstance(error, kind)), None)
    for kind in SHARED_ERRORS:
        if isinstance(error, kind):
            return Raised(kind.__name__, str(error).partition("\n")[0][:160], cause=cause)
    return Unsupported(f"{what} is not understood")


def run_function(
    function: Function,
    arguments: list[Any],
    keywords: dict[str, Any],
    on_yield: Callable[[Any], None] | None = None,
) -> Any:
    node = function.node
    values = bind(function, arguments, keywords)
    values["<function>"] = function
    if on_yield is not None:
        values["<yield>"] = on_yield
    run.trace.entered.add(node)
    if run.depth >= CALL_DEPTH:
        raise OverBudget(f"its calls nest more than {CALL_DEPTH} deep", node.span)
    run.depth += 1
    caller = run.span
    try:
        signal = execution.execute(node.body, Scope(function.scope, values))
    except RecursionError:
        raise OverBudget("its calls nest too deeply", node.span) from None
    finally:
        run.depth -= 1
        run.span = caller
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
