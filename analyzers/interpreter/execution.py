"""Executes statements."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from analyzers.interpreter import (
    attributes,
    calls,
    containers,
    errors,
    evaluation,
    failures,
    generators,
    operations,
    plumbing,
    texts,
)
from analyzers.interpreter.outcomes import Cause, Raised, Stop, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Function, Instance, Object, Opaque, Scope
from analyzers.syntax import tree


@dataclass(slots=True)
class Signal:
    """Why a block ended early."""

    kind: str
    value: Any = None


def execute(statements: Sequence[tree.Stmt], scope: Scope) -> Signal | None:
    for statement in statements:
        run.span = statement.span
        run.trace.executed[statement] = None
        run.spend()
        try:
            signal = EXECUTORS[type(statement)](statement, scope)
        except Stop as stop:
            stop.span = stop.span or statement.span
            # Skipping a block may lose what a rule needs, which matters less in a caller.
            is_kept = tree.blocks(statement) and run.observer is None
            if not (run.lenient and isinstance(stop, Unsupported)) or is_kept:
                raise
            run.trace.executed.pop(statement, None)  # To skip more is not to get further.
            signal = skip(statement, Opaque(str(stop)), scope)
        except (TypeError, AttributeError, ValueError, LookupError, ArithmeticError) as error:
            failure = failures.defect(error, "this statement")
            failure.span = statement.span
            raise failure from error
        if signal is not None:
            return signal
    return None


def skip(statement: tree.Stmt, unknown: Opaque, scope: Scope) -> Signal | None:
    """Stands in for a statement that cannot be interpreted."""
    run.trace.skips = True
    for target in statement.targets if isinstance(statement, tree.Assign) else []:
        for part in target.items if isinstance(target, tree.Collection) else [target]:
            if isinstance(part, tree.Attribute):
                with suppress(Unsupported):  # A setting of a library that is not modelled.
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
        if isinstance(value, Opaque):
            value = [plumbing.result_of(value, [])] * len(target.items)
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
        value = evaluation.evaluate(node.value, scope)
        run.site = node
        return operations.in_place(node.operator, old, value)

    if isinstance(target, tree.Subscript):
        owner, key = evaluation.evaluate(target.owner, scope), evaluation.evaluate(target.key, scope)
        containers.set_item(owner, key, updated(containers.get_item(owner, key)))
    elif isinstance(target, tree.Attribute):
        owner = evaluation.evaluate(target.owner, scope)
        attributes.set_attribute(owner, target.name, updated(attributes.get_attribute(owner, target.name)))
    else:
        assign(target, updated(evaluation.evaluate(target, scope)), scope)


def definition(node: tree.Define, scope: Scope) -> None:
    decorators = [evaluation.evaluate_or_opaque(decorator, scope) for decorator in node.decorators]
    value = evaluation.evaluate(node.value, scope)
    for written, decorator in zip(reversed(node.decorators), reversed(decorators), strict=True):
        try:
            decorated = calls.call(decorator, value)
        except Unsupported as stop:
            decorated = Opaque(stop.message)
        if isinstance(decorated, Opaque) and isinstance(value, Function | Builtin):
            decorated = plumbing.undecorated(value, written, decorated.why, calls.invoke)
        value = value if isinstance(decorated, Opaque) and run.observer else decorated
    store(node.value.name, value, scope)


def branch(node: tree.If, scope: Scope) -> Signal | None:
    known = len(run.trace.guessed)
    holds = operations.truth(evaluation.evaluate(node.test, scope))
    if len(run.trace.guessed) > known and not any(map(tree.computes, [*node.body, *node.otherwise])):
        # It only guards a message or an error, so the guess is of no consequence.
        run.trace.guessed.popitem()
        return None
    return execute(node.body if holds else node.otherwise, scope)


def loop(node: tree.For | tree.While, passes: Iterator[None], scope: Scope) -> Signal | None:
    for count, _ in enumerate(passes, 1):
        if count <= 2:
            run.trace.loops[node] = max(run.trace.loops.get(node, 0), count)
        signal = execute(node.body, scope)
        if signal is not None and signal.kind != "continue":
            return None if signal.kind == "break" else signal
    return execute(node.otherwise, scope)


def while_passes(node: tree.While, scope: Scope) -> Iterator[None]:
    while operations.truth(evaluation.evaluate(node.test, scope)):
        run.spend()
        yield
        execute(node.step, scope)


def for_passes(node: tree.For, source: Any, scope: Scope) -> Iterator[None]:
    for item in containers.iterate(source):
        assign(node.target, item, scope)
        yield


def for_loop(node: tree.For, scope: Scope) -> Signal | None:
    source = evaluation.evaluate(node.source, scope)
    if isinstance(source, Opaque):
        source = plumbing.guessed_items(source, node)
    try:
        return loop(node, for_passes(node, source, scope), scope)
    finally:
        # Nothing else holds a generator that the loop's own head made, so Python closes it here.
        if isinstance(source, generators.Generator) and source.origin is node.span and not is_abandoned():
            source.items.close()


def is_abandoned() -> bool:
    """Whether what unwinds the host's stack is no outcome of this evaluation, so no more code may run."""
    error = sys.exception()
    return error is not None and not isinstance(error, Exception)


def context(node: tree.With, scope: Scope) -> Signal | None:
    manager = evaluation.evaluate(node.manager, scope)

    def body(entered: Any) -> Signal | None:
        if node.target is not None:
            assign(node.target, entered, scope)
        return execute(node.body, scope)

    if plumbing.is_unknown(manager):
        return body(plumbing.result_of(manager, []))
    if isinstance(manager, Object):
        signal = None
        with manager.manage() as entered:
            signal = body(entered)
        return signal
    leave = attributes.get_attribute(manager, "__exit__")
    entered = calls.call(attributes.get_attribute(manager, "__enter__"))
    try:
        signal = body(entered)
    except Stop as stop:
        if not isinstance(stop, Raised) or stop.inferred:
            with suppress(Raised, Unsupported):
                calls.call(leave, None, None, None)
        elif operations.truth(calls.call(leave, *errors.exit_arguments(stop))):
            return None
        raise
    calls.call(leave, None, None, None)
    return signal


def handle(node: tree.Try, error: Raised, scope: Scope) -> Signal | None:
    for handler in node.handlers if errors.can_catch(error) else []:
        if handler.kinds is None or errors.catches(evaluation.evaluate(handler.kinds, scope), error):
            if handler.name:
                store(handler.name, errors.caught(error), scope)
            outer, scope.handling = scope.handling, error
            try:
                return execute(handler.body, scope)
            finally:
                scope.handling = outer
                scope.values.pop(handler.name or "", None)
    raise error


def attempt(node: tree.Try, scope: Scope) -> Signal | None:
    try:
        try:
            signal = execute(node.body, scope)
        except Raised as error:
            signal = handle(node, error, scope)
        else:
            signal = signal or execute(node.otherwise, scope)
    except Stop as stop:
        if not errors.can_catch(stop):
            # It may put a mode back, but cannot take the place of what stopped the evaluation.
            with suppress(Raised, Unsupported):
                execute(node.final, scope)
        elif final := execute(node.final, scope):
            return final
        raise
    return execute(node.final, scope) or signal


def throw(node: tree.Raise, scope: Scope) -> None:
    if node.error is None:
        raise scope.handling or Raised("RuntimeError", "", deliberate=True)
    error = errors.thrown(node.error, scope)
    if isinstance(error.value, Instance):
        if scope.handling and scope.handling is not error:
            error.value.attributes["__context__"] = errors.caught(scope.handling)
        if node.cause:
            error.value.attributes["__cause__"] = evaluation.evaluate_or_opaque(node.cause, scope)
    raise error


def assertion(node: tree.Assert, scope: Scope) -> None:
    if run.asserts and run.asserts(node, scope):
        return
    try:
        with run.mode(guesses=False):
            holds = operations.truth(evaluation.evaluate(node.test, scope))
    except Unsupported:
        run.trace.skips = True
        return  # It computes nothing, so one that cannot be read need not stop the check.
    if not holds:
        said = texts.for_message(evaluation.evaluate_or_opaque(node.message, scope)) if node.message else ""
        raise Raised("AssertionError", said[: errors.LONGEST_MESSAGE], deliberate=True)


def delete(target: tree.Expr, scope: Scope) -> None:
    if isinstance(target, tree.Collection):
        for item in target.items:
            delete(item, scope)
    elif isinstance(target, tree.Name):
        scope.values.pop(target.name, None)
    elif isinstance(target, tree.Subscript):
        owner, key = evaluation.evaluate(target.owner, scope), evaluation.evaluate(target.key, scope)
        containers.delete_item(owner, key)
    elif isinstance(target, tree.Attribute):
        attributes.delete_attribute(evaluation.evaluate(target.owner, scope), target.name)


def importation(node: tree.Import, scope: Scope) -> None:
    value = scope.project.imported(node) if scope.project and node.member != "*" else MISSING
    if value is MISSING:
        raise Unsupported("this import is not understood")
    store(node.alias, value, scope)


def outer(node: tree.Outer, scope: Scope) -> None:
    scope.outer = scope.outer.union(node.names)


def expression(node: tree.Evaluate, scope: Scope) -> None:
    if run.asserts and run.asserts(node, scope):
        return
    try:
        evaluation.evaluate(node.value, scope)
    except Unsupported as error:
        if not plumbing.is_logging(node.value, error):
            raise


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
    tree.For: for_loop,
    tree.With: context,
    tree.Try: attempt,
    tree.Raise: throw,
    tree.Assert: assertion,
    tree.Delete: lambda node, scope: delete(node.target, scope),
    tree.Import: importation,
    tree.Outer: outer,
}
