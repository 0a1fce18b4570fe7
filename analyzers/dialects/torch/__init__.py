"""PyTorch: `autograd.Function` classes, and `torch.library` operators with `register_autograd`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from analyzers.dialects.operator import Operator, Wanted
from analyzers.dialects.torch.custom_ops import registered_operator
from analyzers.dialects.torch.function import function_operator
from analyzers.dialects.torch.names import LIBRARY
from analyzers.syntax import tree

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

__all__ = ["LIBRARY", "discover"]

DECLARES = r"register_autograd|def (backward|[jv][jv]p|setup_context)\b|def forward\s*\(\s*(cls,\s*)?ctx\b"


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    # A subclass that overrides only a helper shows nothing of its own but the name of its base.
    bases = ["Function"]
    for unit in project.module(path).units:
        if unit.defines and re.search(rf"{DECLARES}|class \w+\([^)]*({'|'.join(bases)})\b", unit.code):
            bases += [name for name in unit.defines if name != "*"]
    pattern = rf"{DECLARES}|class \w+\([^)]*({'|'.join(bases)})\b"
    for statement, scope in project.sites(path, pattern, wanted):
        if isinstance(statement, tree.Define) and isinstance(statement.value, tree.ClassBody):
            operator = function_operator(project, statement, scope)
        else:
            operator = registered_operator(project, statement, scope)
        if operator is not None:
            yield operator
