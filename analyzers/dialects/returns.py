"""The `return` statements of a written rule, which is where a broken contract is reported."""

from __future__ import annotations

from itertools import takewhile

from analyzers.interpreter.state import run
from analyzers.syntax import tree
from analyzers.vocabulary.wrappers import unwrapped


def returns_of(rule: object) -> list[tree.Return]:
    """The function's own `return` statements, less any that follow a `raise`."""

    def live(block: list[tree.Stmt]) -> list[tree.Stmt]:
        return list(takewhile(lambda statement: not isinstance(statement, tree.Raise), block))

    function = unwrapped(rule)
    pending = live(function.node.body) if function else []
    for statement in pending:
        pending += [inner for block in tree.blocks(statement) for inner in live(block)]
    return sorted((one for one in pending if isinstance(one, tree.Return)), key=lambda one: one.span)


def return_span(rule: object) -> tree.Span | None:
    function, taken = unwrapped(rule), [one for one in returns_of(rule) if one in run.trace.executed]
    return taken[-1].span if taken else function.node.span if function else None
