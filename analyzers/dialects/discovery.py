"""Asks each dialect for the operators of a file."""

from __future__ import annotations

import re
from importlib import import_module

from analyzers.catalog import PYTHON, all_dialects
from analyzers.dialects.operator import Operator, Wanted
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from analyzers.limits import STEPS
from analyzers.source.notebooks import NOTEBOOK

#: Such a file is written for a GPU, which its modules may look for as they load.
IMPORTS_KERNELS = re.compile(r"^\s*(from|import) [\w.]*triton", re.MULTILINE)


def operators_in(project: Project, path: str, wanted: Wanted) -> list[Operator]:
    text = project.text(path)
    project.device = "cuda" if IMPORTS_KERNELS.search(text) else "cpu"
    with isolated(project, budget=10 * STEPS), project.world.defining():
        found = [
            operator
            for entry in all_dialects()
            if entry.matches(path, text)
            for operator in import_module(entry.module).discover(project, path, wanted)
        ]
    for operator in found if path.endswith(NOTEBOOK) else ():
        operator.has_own_tests = False  # No test could import it.
    return sorted(found, key=lambda operator: operator.span.line)


def afresh(operator: Operator, path: str) -> Operator:
    """The operator as a run about it alone would find it in `path`, with nothing that others left behind."""
    if not path.endswith(PYTHON):
        return operator  # Only Python has module state.
    own = [span for span in (operator.span, *operator.related) if span.path == path]

    def declares_it(line: int, end_line: int) -> bool:
        return not own or any(line <= span.end_line and span.line <= end_line for span in own)

    identity = operator.name, operator.dialect, operator.span
    found = operators_in(operator.project.afresh(), path, declares_it)
    return next((one for one in found if (one.name, one.dialect, one.span) == identity), operator)
