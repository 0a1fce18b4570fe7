"""MyGrad: `Operation` classes. docs/adding-a-dialect.md walks through this package."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from analyzers.dialects.classes import has_rule, subclasses
from analyzers.dialects.mygrad.engine import LIBRARY, OPERATION, RULES
from analyzers.dialects.mygrad.operators import MyGradOperator
from analyzers.dialects.operator import Operator, Wanted
from analyzers.interpreter.values import Class
from analyzers.syntax import tree

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

__all__ = ["LIBRARY", "discover"]


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    # The engine's own helpers move gradients about the graph, and are derivatives of nothing.
    if project.module(path).name.startswith("mygrad._utils"):
        return
    for cls in subclasses(project, path, wanted, OPERATION):
        if has_rule(cls, "__call__") and has_rule(cls, *RULES) and not is_abstract(cls):
            yield MyGradOperator(project, cls)


def is_abstract(cls: Class) -> bool:
    return cls.name.startswith("_") or any(tree.dotted(base) in ("ABC", "abc.ABC") for base in cls.node.bases)
