"""Whether a run is about an operator, once a dialect has said where its parts are."""

from __future__ import annotations

from collections.abc import Iterator

from analyzers.catalog import PYTHON
from analyzers.dialects.operator import Operator
from analyzers.pipeline.edits import overlaps
from analyzers.pipeline.jobs import Request
from analyzers.source.snapshot import is_under
from analyzers.syntax.outline import outer_functions
from analyzers.syntax.tree import Span


def is_of_interest(request: Request, span: Span) -> bool:
    if request.change is None:
        return any(is_under(span.path, folder) for folder in request.paths)
    return overlaps(request.touched.get(span.path, []), span.line, span.end_line)


def concerned_part(request: Request, operator: Operator) -> Span | None:
    """The nearest code that it uses and that is of interest."""
    return next((span for span in used_by(operator) if is_of_interest(request, span)), None)


def why_listed(request: Request, operator: Operator, part: Span | None) -> str | None:
    if part is None:
        return "a call of it changed"
    if part in (operator.span, *operator.related):
        return None
    return f"it uses `{part.path}:{part.line}`" + ", which this change affects" * bool(request.change)


def used_by(operator: Operator) -> Iterator[Span]:
    """What is cheapest to find comes first."""
    yield from (operator.span, *operator.related)
    yield from operator.reach()
    yield from operator.project.reach(enclosing(operator))


def is_called(request: Request, operator: Operator) -> bool:
    """Whether a call of it has changed."""
    return bool(operator.called_as) and any(
        overlaps(request.called.get(span.path, []), span.line, span.end_line)
        for span in [operator.span, *operator.related]
    )


def enclosing(operator: Operator) -> list[Span]:
    """The outermost function around the declaration, whose variables the operator can use."""
    span = operator.span
    unit = operator.project.graph.file(span.path).unit_at(span.line) if span.path.endswith(PYTHON) else None
    if unit is None or not span.column:
        return []
    around = (Span.of_lines(span.path, *lines) for lines in outer_functions(unit))
    return [one for one in around if one.holds(span)]
