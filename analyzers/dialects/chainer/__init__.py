"""Chainer: `FunctionNode` classes, and old-style `Function` classes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from analyzers.dialects.chainer.nodes import FUNCTION, LIBRARY, NODE
from analyzers.dialects.chainer.operators import RULES, ChainerOperator
from analyzers.dialects.classes import has_rule, is_only_a_base, subclasses
from analyzers.dialects.operator import Operator, Wanted

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

__all__ = ["LIBRARY", "discover"]


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    for cls in subclasses(project, path, wanted, NODE, FUNCTION):
        if has_rule(cls, *RULES, "backward_gpu") and not is_only_a_base(project, cls):
            yield ChainerOperator(project, cls)
