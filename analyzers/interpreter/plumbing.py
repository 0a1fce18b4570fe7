"""Code that no number depends on: logging, profiling, version checks, device set-up, unknown imports.

What is unknown flows on as an `Opaque` until an array meets it. Where that takes a guess, the trace says so.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.outcomes import OutOfReach, Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin, Function, Instance, Module, Object, Opaque, Partial, Wrapped
from analyzers.syntax import tree

#: A logger only reads its arguments, whatever they are.
LOGGING = frozenset(["debug", "info", "warn", "warning", "warning_once", "error", "log", "add_scalar"])


def is_unknown(value: object) -> bool:
    return isinstance(value, Opaque) or (
        isinstance(value, Module) and value.path is None and "." in value.name
    )


def refusal(value: object) -> Unsupported:
    outside = value.name if isinstance(value, Module) else getattr(value, "maker", "")
    return OutOfReach(outside) if outside else Unsupported(getattr(value, "why", ""))


def is_inert(value: object) -> bool:
    """Whether unknown code that gets this value can neither read nor change an array through it."""
    if isinstance(value, dict):
        return all(map(is_inert, value.values()))
    if isinstance(value, tuple | list | set):
        return all(map(is_inert, value))
    return value.is_inert if isinstance(value, Object) else not isinstance(value, Array | Instance | Partial)


def result_of(unknown: object, operands: Sequence[object]) -> Opaque:
    """What an unknown function or value gives with these operands."""
    stop = refusal(unknown)
    if not run.guesses or not is_inert(operands):
        raise stop
    return unknown if isinstance(unknown, Opaque) else Opaque(stop.message, getattr(unknown, "name", ""))


def is_logging(node: tree.Expr, error: Unsupported) -> bool:
    """Whether a statement that failed is a call of an unknown logger."""
    callee = node.function if isinstance(node, tree.Call) else None
    return isinstance(callee, tree.Attribute) and callee.name in LOGGING and error.span == node.span


def note_guess(span: tree.Span, why: str, what: str = "did nothing or were false") -> None:
    run.trace.guessed.setdefault(span, f"it runs as if line {span.line} {what}, where {why}")


def guessed_items(unknown: Opaque, loop: tree.For) -> list[Opaque]:
    """One unknown item runs the loop's body, and stops it where a number would depend on the items."""
    item = result_of(unknown, [])
    note_guess(loop.span, unknown.why, "looped once")
    return [item]


def guessed_truth(unknown: object) -> bool:
    """A missing extension, an unset variable and an old version all answer no."""
    if not run.guesses:
        raise refusal(unknown)
    if run.span is not None and run.span.path:
        note_guess(run.span, refusal(unknown).message)
    return False


def undecorated(
    function: Function | Builtin, decorator: tree.Expr, why: str, call: Callable[..., Any]
) -> Wrapped:
    """A function whose decorator could not be read, and is taken to change nothing."""

    def guessed(*arguments: Any, **keywords: Any) -> Any:
        note_guess(decorator.span, why)
        try:
            return call(function, list(arguments), keywords)
        except Raised as error:
            # The decorator may be what makes such a call work.
            raise (error if error.deliberate else Unsupported(why, decorator.span)) from None

    return Wrapped("function", guessed, function.binds, inner=function)
