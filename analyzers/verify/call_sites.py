"""The arguments that an operator is given where it is called, in its package and in tests."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from analyzers.dialects.operator import Operator
from analyzers.interpreter.evaluation import evaluate_or_opaque
from analyzers.interpreter.outcomes import OutOfTime, OverBudget, Unsupported
from analyzers.interpreter.scopes import BlockScope, LazyScope
from analyzers.interpreter.state import isolated
from analyzers.interpreter.values import Module, Opaque, Scope
from analyzers.syntax import tree

MOST_FILES = 3
MOST_SITES = 6
#: A longer statement takes too long to parse for what it may tell.
MOST_LINES = 250
STEPS = 2000


@dataclass
class CallSites:
    count: int = 0
    #: For each parameter, how many sites pass it, and the values that could be worked out.
    passed: dict[str, int] = field(default_factory=dict)
    values: dict[str, list[Any]] = field(default_factory=dict)
    #: The docstrings of the functions and classes around the sites in the operator's own file.
    prose: str = ""


def call_sites(operator: Operator) -> CallSites:
    found = CallSites()
    names = [parameter.name for parameter in operator.parameters]
    for call, scope in calls_of(operator):
        found.count += 1
        given = [
            *zip(names, call.arguments, strict=False),
            *((one.name or "", one.value) for one in call.keywords),
        ]
        for name, node in given:
            if isinstance(node, tree.Starred):
                found.passed.update(dict.fromkeys(names[names.index(name) :], found.count))
                break
            found.passed[name] = found.passed.get(name, 0) + 1
            value = value_at(node, scope)
            parts = value if isinstance(value, tuple | list) else [value]
            if not any(isinstance(part, Opaque | Module) for part in parts):
                found.values.setdefault(name, []).append(value)
        if isinstance(scope, BlockScope) and call.span.path == operator.span.path:
            found.prose += tree.docstring(scope.owner.body) + "\n"
        if found.count == MOST_SITES:
            break
    return found


def calls_of(operator: Operator) -> Iterator[tuple[tree.Call, LazyScope]]:
    project, own = operator.project, operator.span.path
    if not operator.called_as or not own.endswith(".py"):
        return
    seen = False
    for path in files_that_call(operator):
        try:
            text = project.text(path)
        except Unsupported:
            continue
        spellings = list(operator.called_as)
        for spelling in operator.called_as:
            spellings += re.findall(rf"^\s*([\w.]+)\s*=\s*{re.escape(spelling)}\s*$", text, re.MULTILINE)
        pattern = "|".join(rf"\b{re.escape(spelling)}\(" for spelling in spellings)
        # A class of the same name in another file is another operator.
        if path != own and (
            re.search(rf"(class|def) {re.escape(operator.name)}\b", text) or (seen and "test" not in path)
        ):
            continue
        for statement, scope in project.sites(
            path, pattern, lambda line, end_line: end_line - line < MOST_LINES
        ):
            if (
                isinstance(statement, tree.Define)
                or tree.blocks(statement)
                or operator.span.holds(statement.span)
            ):
                continue
            for node in tree.walk(statement):
                called = f".{tree.dotted(node.function)}" if isinstance(node, tree.Call) else ""
                if isinstance(node, tree.Call) and called.endswith(tuple(f".{one}" for one in spellings)):
                    seen = True
                    yield node, scope


def files_that_call(operator: Operator) -> Iterator[str]:
    yield operator.span.path
    # One array and nothing else leaves little to learn.
    if len(operator.parameters) > 1:
        others = operator.project.snapshot.search(operator.called_as, [".py"])
        yield from [path for path in others if path != operator.span.path][:MOST_FILES]


def value_at(node: tree.Expr, scope: Scope) -> Any:
    """An enclosing function's parameter has its default, and `self.name` what `__init__` gives it."""
    try:
        with isolated(scope.project, STEPS):
            if isinstance(node, tree.Attribute) and tree.dotted(node.owner) == "self":
                return initial_value(node.name, scope)
            return evaluate_or_opaque(node, scope)
    except OutOfTime:
        raise
    except OverBudget as stop:
        return Opaque(stop.message)


def initial_value(name: str, scope: Scope) -> Any:
    holder = scope.holder if isinstance(scope, BlockScope) else None
    for member in holder.body if holder else []:
        if isinstance(member, tree.Define) and member.value.name == "__init__" and scope.parent is not None:
            for node in tree.walk(member):
                if isinstance(node, tree.Assign) and tree.dotted(node.targets[0]) == f"self.{name}":
                    return evaluate_or_opaque(node.value, BlockScope(scope.parent, member.value))
    return Opaque("it is set elsewhere")
