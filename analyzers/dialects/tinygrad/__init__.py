"""tinygrad: the rows of its table of gradients, and its older `Function` classes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from analyzers.dialects.classes import has_rule, subclasses
from analyzers.dialects.operator import Operator, Wanted
from analyzers.dialects.tinygrad.functions import FUNCTION, LIBRARY, FunctionOperator
from analyzers.dialects.tinygrad.patterns import rows
from analyzers.syntax import tree

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

__all__ = ["LIBRARY", "discover"]

TABLE = r"(?m)^\w*grad\w*\s*(:[^=]+)?= PatternMatcher\("


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    for statement, scope in project.sites(path, TABLE, wanted):
        if isinstance(statement, tree.Assign | tree.Declare) and statement.value:
            yield from rows(project, statement.value, scope)
    if "def backward" in project.text(path):
        for cls in subclasses(project, path, wanted, FUNCTION):
            if has_rule(cls, "backward"):
                yield FunctionOperator(project, cls)
