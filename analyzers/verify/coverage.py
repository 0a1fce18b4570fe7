"""What no probe reached."""

from __future__ import annotations

from analyzers.dialects.operator import Operator
from analyzers.interpreter.state import ABOVE, BELOW, Trace
from analyzers.syntax import tree

MOST = 5
RANGES = ("range", "tl.range")
#: A place, and what is there in words.
Missed = tuple[tree.Span, str]


def missed_blocks(trace: Trace) -> list[list[tree.Stmt]]:
    return [
        block
        for statement in trace.executed
        if isinstance(statement, tree.If) and any(one.span.holds(statement.span) for one in trace.entered)
        for block in (statement.body, statement.otherwise)
        if block and block[0] not in trace.executed and not isinstance(block[-1], tree.Raise)
    ]


def branches(blocks: list[list[tree.Stmt]]) -> list[Missed]:
    return [(block[0].span, "the branch") for block in blocks]


def unreached(operator: Operator, trace: Trace) -> list[str]:
    sides = [
        (span, f"the {'false' if seen == ABOVE else 'true'} side of the comparison")
        for span, seen in trace.sides.items()
        if seen != ABOVE | BELOW
    ]
    return described(operator, [*branches(missed_blocks(trace)), *sides])


def described(operator: Operator, missed: list[Missed]) -> list[str]:
    own = operator.span.path
    places = [
        f"{what} on line {span.line}" + ("" if span.path == own else f" of {span.path}")
        for span, what in sorted(missed, key=lambda item: (item[0].path != own, item))
    ]
    return list(dict.fromkeys(places))[:MOST]


def is_counted(loop: tree.Stmt) -> bool:
    """A loop over chunks or steps, as against one over the operator's own arguments."""
    source = loop.source if isinstance(loop, tree.For) else None
    is_range = isinstance(source, tree.Call) and tree.dotted(source.function) in RANGES
    return (
        bool(loop.span.path) and is_range and not any(isinstance(one, tree.Jump) for one in tree.walk(loop))
    )
