"""Executes statements."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from analyzers.interpreter import attributes, calls, containers, evaluation, operations
from analyzers.interpreter.outcomes import Cause, Raised, Stop, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Function, Object, Opaque, Scope
from analyzers.syntax import tree

#: Each built-in exception with the names of the classes that catch it.
EXCEPTIONS = {
    name: {base.__name__ for base in kind.__mro__}
    for name, kind in vars(builtins).items()
    if isinstance(kind, type) and issubclass(kind, BaseException)
}


@dataclass(slots=True)
class Signal:
    """Why a block ended early."""

    kind: str
    value: Any = None


@dataclass(eq=False)
class Managed(Object):
    """A call of a `contextmanager` function. The `with` body runs at its `yield`."""

    function: Function
    arguments: list[Any]
    keywords: dict[str, Any]


def execute(statements: Sequence[tree.Stmt], scope: Scope) -> Signal | None:
    for statement in statements:
        run.span = statement.span
        run.trace.executed[statement] = None
        run.spend()
        try:
            signal = EXECUTORS[type(statement)](statement, scope)
        except Stop as stop:
            stop.span = stop.span or statement.span
            if not (run.lenient and isinstance(stop, Unsupported)) or tree.blocks(statement):
                raise
            signal = skip(statement, Opaque(str(stop)), scope)
        except (TypeError, ValueError, LookupError, ArithmeticError) as error:
            # The host objected to values that no case above foresaw.
            raise Unsupported("this statement is not understood", statement.span) from error
        if signal is not None:
            return signal
    return None


def skip(statement: tree.Stmt, unknown: Opaque, scope: Scope) -> Signal | None:
    """Stands in for a statement that cannot be interpreted."""
    for target in statement.targets if isinstance(statement, tree.Assign) else []:
        for part in target.items if isinstance(target, tree.Collection) else [target]:
            if isinstance(part, tree.Attribute):
                assign(part, unknown, scope)
    scope.values.update(dict.fromkeys(tree.bound_names(statement), unknown))
    return Signal("return", unknown) if isinstance(statement, tree.Return) else None


def store(name: str, value: Any, scope: Scope) -> None:
    if name in scope.outer:
        while scope.parent is not None:
            scope = scope.parent
            if name in scope.values or type(scope) is not Scope:
                break
    scope.values[name] = value


def assign(target: tree.Expr, value: Any, scope: Scope) -> None:
    if isinstance(target, tree.Name):
        store(target.name, value, scope)
    elif isinstance(target, tree.Attribute):
        attributes.set_attribute(evaluation.evaluate(target.owner, scope), target.name, value)
    elif isinstance(target, tree.Subscript):
        owner = evaluation.evaluate(target.owner, scope)
        containers.set_item(owner, evaluation.evaluate(target.key, scope), value)
    elif isinstance(target, tree.Collection):
        unpack(target.items, list(containers.iterate(value)), scope)
    elif isinstance(target, tree.Starred):
        assign(target.value, value, scope)
    else:
        raise Unsupported("this assignment is not understood")


def unpack(targets: list[tree.Expr], values: list[Any], scope: Scope) -> None:
    count = len(values)
    star = next((index for index, target in enumerate(targets) if isinstance(target, tree.Starred)), None)
    if star is not None and count >= len(targets) - 1:
        end = count - (len(targets) - star - 1)
        values = [*values[:star], values[star:end], *values[end:]]
    if len(values) != len(targets):
        raise Raised(
            "ValueError", f"{count} values are unpacked into {len(targets)} names", cause=Cause.UNPACKING
        )
    for target, value in zip(targets, values, strict=True):
        assign(target, value, scope)


def assignment(node: tree.Assign, scope: Scope) -> None:
    value = evaluation.evaluate(node.value, scope)
    for target in node.targets:
        assign(target, value, scope)


def declaration(node: tree.Declare, scope: Scope) -> None:
    if node.value is not None:
        store(node.name, evaluation.evaluate(node.value, scope), scope)


def update(node: tree.Update, scope: Scope) -> None:
    target = node.target

    def updated(old: Any) -> Any:
        return operations.in_place(node.operator, old, evaluation.evaluate(node.value, scope))

    if isinstance(target, tree.Subscript):
        owner, key = evaluation.evaluate(target.owner, scope), evaluation.evaluate(target.key, scope)
        containers.set_item(owner, key, updated(containers.get_item(owner, key)))
    else:
        assign(target, updated(evaluation.evaluate(target, scope)), scope)


def definition(node: tree.Define, scope: Scope) -> None:
    decorators = [evaluation.evaluate(decorator, scope) for decorator in node.decorators]
    value = evaluation.evaluate(node.value, scope)
    for decorator in reversed(decorators):
        value = calls.call(decorator, value)
    store(node.value.name, value, scope)


def branch(node: tree.If, scope: Scope) -> Signal | None:
    return execute(
        node.body if operations.truth(evaluation.evaluate(node.test, scope)) else node.otherwise, scope
    )


def loop(node: tree.For | tree.While, passes: Iterator[None], scope: Scope) -> Signal | None:
    for _ in passes:
        signal = execute(node.body, scope)
        if signal is not None and signal.kind != "continue":
            return None if signal.kind == "break" else signal
    return execute(node.otherwise, scope)


def while_passes(node: tree.While, scope: Scope) -> Iterator[None]:
    while operations.truth(evaluation.evaluate(node.test, scope)):
        run.spend()
        yield
        execute(node.step, scope)


def for_passes(node: tree.For, scope: Scope) -> Iterator[None]:
    for item in containers.iterate(evaluation.evaluate(node.source, scope)):
        assign(node.target, item, scope)
        yield


def context(node: tree.With, scope: Scope) -> Signal | None:
    manager = evaluation.evaluate(node.manager, scope)
    signals: list[Signal | None] = [None]

    def body(entered: Any) -> None:
        if node.target is not None:
            assign(node.target, entered, scope)
        signals.append(execute(node.body, scope))

    if isinstance(manager, Managed):
        calls.run_function(manager.function, manager.arguments, manager.keywords, body)
    elif isinstance(manager, Object):
        with manager.manage() as entered:
            body(entered)
    else:
        entered = calls.call(attributes.get_attribute(manager, "__enter__"))
        try:
            body(entered)
        finally:
            calls.call(attributes.get_attribute(manager, "__exit__"), None, None, None)
    return signals[-1]


def catches(handler: tree.Handler, error: Raised) -> bool:
    if handler.kinds is None:
        return True
    kinds = handler.kinds.items if isinstance(handler.kinds, tree.Collection) else [handler.kinds]
    caught = EXCEPTIONS.get(error.kind, {error.kind, "Exception", "BaseException"})
    return any(error_name(kind) in caught for kind in kinds)


def error_name(node: tree.Expr) -> str:
    return (tree.dotted(node.function if isinstance(node, tree.Call) else node) or "Exception").split(".")[-1]


def attempt(node: tree.Try, scope: Scope) -> Signal | None:
    try:
        try:
            signal = execute(node.body, scope)
        except Raised as error:
            handler = next((handler for handler in node.handlers if catches(handler, error)), None)
            if handler is None:
                raise
            scope.values["<error>"] = error
            if handler.name:
                scope.values[handler.name] = Opaque("the contents of a caught error are not understood")
            signal = execute(handler.body, scope)
        else:
            signal = signal or execute(node.otherwise, scope)
    finally:
        final = execute(node.final, scope)
    return final or signal


def throw(node: tree.Raise, scope: Scope) -> None:
    caught = scope.values.get("<error>")
    if node.error is None and isinstance(caught, Raised):
        raise caught
    raise Raised(error_name(node.error) if node.error else "RuntimeError", "", deliberate=True)


def assertion(node: tree.Assert, scope: Scope) -> None:
    try:
        holds = operations.truth(evaluation.evaluate(node.test, scope))
    except Unsupported:
        return  # It computes nothing, so one that cannot be read need not stop the check.
    if not holds:
        raise Raised("AssertionError", "", deliberate=True)


def delete(target: tree.Expr, scope: Scope) -> None:
    if isinstance(target, tree.Collection):
        for item in target.items:
            delete(item, scope)
    elif isinstance(target, tree.Name):
        scope.values.pop(target.name, None)
    elif isinstance(target, tree.Subscript):
        owner, key = evaluation.evaluate(target.owner, scope), evaluation.evaluate(target.key, scope)
        if not isinstance(owner, list | dict):
            raise Unsupported("this `del` is not understood")
        containers.get_item(owner, key)
        del owner[containers.plain_slice(key) if isinstance(key, slice) else containers.to_key(key)]


def importation(node: tree.Import, scope: Scope) -> None:
    value = scope.project.imported(node) if scope.project and node.member != "*" else MISSING
    if value is MISSING:
        raise Unsupported("this import is not understood")
    store(node.alias, value, scope)


def outer(node: tree.Outer, scope: Scope) -> None:
    scope.outer = scope.outer.union(node.names)


def expression(node: tree.Evaluate, scope: Scope) -> None:
    evaluation.evaluate(node.value, scope)


EXECUTORS: dict[type, Callable[[Any, Scope], Signal | None]] = {
    tree.Evaluate: expression,
    tree.Assign: assignment,
    tree.Declare: declaration,
    tree.Update: update,
    tree.Define: definition,
    tree.Return: lambda node, scope: Signal("return", node.value and evaluation.evaluate(node.value, scope)),
    tree.Jump: lambda node, scope: Signal(node.kind),
    tree.If: branch,
    tree.While: lambda node, scope: loop(node, while_passes(node, scope), scope),
    tree.For: lambda node, scope: loop(node, for_passes(node, scope), scope),
    tree.With: context,
    tree.Try: attempt,
    tree.Raise: throw,
    tree.Assert: assertion,
    tree.Delete: lambda node, scope: delete(node.target, scope),
    tree.Import: importation,
    tree.Outer: outer,
}
