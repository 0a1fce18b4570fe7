"""PyTensor, Aesara and Theano: `Op` classes with a `pullback`, `L_op`, `grad`, `pushforward` or `R_op`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from analyzers.dialects.classes import has_rule, is_only_a_base, subclasses
from analyzers.dialects.operator import Operator, Wanted
from analyzers.dialects.pytensor.nodes import FORWARD_MODE, LIBRARY, OP, REDUCTION, REVERSE, SCALAR_OP
from analyzers.dialects.pytensor.operators import OpOperator

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

__all__ = ["LIBRARY", "discover"]


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    for cls in subclasses(project, path, wanted, OP, SCALAR_OP, REDUCTION):
        if has_rule(cls, *REVERSE, *FORWARD_MODE) and not is_only_a_base(project, cls):
            yield OpOperator(project, cls)
