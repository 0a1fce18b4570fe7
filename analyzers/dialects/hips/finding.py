"""Finds a file's registrations: those written out, and those that a loop or a helper function makes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from analyzers.dialects.hips.registrations import MARKER, Made, Registration, read
from analyzers.dialects.operator import Wanted
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import bind
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.execution import assign, execute
from analyzers.interpreter.outcomes import Stop, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Function, Scope
from analyzers.syntax import tree

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project


def registrations(project: Project, path: str, wanted: Wanted) -> Iterator[Registration]:
    made = _made(project, path)
    templates = {one.statement.span for one in made}
    for statement, scope in project.sites(path, MARKER, wanted):
        if statement.span not in templates and (found := read(statement, scope, project.text(path))):
            yield found
    yield from (one for one in made if any(wanted(span.line, span.end_line) for span in one.spans))


def rules_for(project: Project, path: str, name: str) -> list[Registration]:
    """The registrations in one file for the primitives of this name."""
    lines = {unit.line for unit in project.module(path).units if re.search(rf"{name}\b", unit.code)}
    written = [one for one in registrations(project, path, lambda line, _: line in lines) if not one.made]
    return [one for one in [*written, *_made(project, path)] if one.name == name]


def _made(project: Project, path: str) -> list[Registration]:
    found: list[Registration] | None = project.registries.get((__name__, path))
    if found is not None:
        return found
    found = project.registries[__name__, path] = []
    module = project.module(path)
    marked = [unit for unit in module.units if MARKER.search(unit.code)]
    helpers = frozenset(name for unit in marked if unit.code.startswith("def ") for name in unit.defines)
    for unit in module.units:
        loops = unit.code.startswith("for ") and (unit in marked or helpers & unit.mentions)
        if loops or unit.code.partition("(")[0] in helpers:
            origin = tree.Span.of_lines(path, unit.line, unit.end_line)
            # What cannot be followed here is still found where it is written.
            with suppress(Stop):
                found += list(_unrolled(module.lower(unit), Scope(module), helpers, origin, module.text))
    return found


def _unrolled(
    statements: Sequence[tree.Stmt], scope: Scope, helpers: frozenset[str], origin: tree.Span, text: str
) -> Iterator[Registration]:
    """Runs the statements. The passes of a loop share one scope, so closures bind late, as in Python."""
    for statement in statements:
        run.spend()
        call = statement.value if isinstance(statement, tree.Evaluate) else None
        if isinstance(statement, tree.For):
            for item in iterate(evaluate(statement.source, scope)):
                assign(statement.target, item, scope)
                yield from _unrolled(statement.body, scope, helpers, origin, text)
        elif isinstance(call, tree.Call) and (name := tree.dotted(call.function)) in helpers:
            helper = evaluate(call.function, scope)
            if not isinstance(helper, Function) or any(keyword.name is None for keyword in call.keywords):
                raise Unsupported("this call of a helper is not understood")
            arguments = list(evaluate(tree.Collection(call.span, "list", call.arguments), scope))
            keywords = {str(keyword.name): evaluate(keyword.value, scope) for keyword in call.keywords}
            inner = Scope(helper.scope, bind(helper, arguments, keywords))
            yield from _unrolled(helper.node.body, inner, helpers - {name}, origin, text)
        elif found := read(statement, scope, text):
            function = evaluate(found.target, scope)
            own_name = str(get_attribute(function, "__name__"))
            yield replace(found, made=Made(function, own_name, found.rules(), origin))
        elif execute([statement], scope):
            return
