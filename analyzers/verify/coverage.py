"""What no probe reached."""

from __future__ import annotations

from analyzers.dialects.operator import Operator
from analyzers.interpreter.state import ABOVE, BELOW, run
from analyzers.syntax import tree

MOST = 5


def unreached(operator: Operator) -> list[str]:
    found: list[tuple[tree.Span, str]] = []
    for statement in run.executed:
        if isinstance(statement, tree.If) and any(
            function.span.holds(statement.span) for function in run.entered
        ):
            for block in (statement.body, statement.otherwise):
                if block and block[0] not in run.executed and not isinstance(block[-1], tree.Raise):
                    found.append((block[0].span, "the branch"))
    for span, sides in run.sides.items():
        if sides != ABOVE | BELOW:
            found.append((span, f"the {'false' if sides == ABOVE else 'true'} side of the comparison"))
    own = operator.span.path
    places = [
        f"{what} on line {span.line}" + ("" if span.path == own else f" of {span.path}")
        for span, what in sorted(found, key=lambda item: (item[0].path != own, item))
    ]
    return list(dict.fromkeys(places))[:MOST]
