"""What the names in a test file mean: a library's functions, or the repository's."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, Flavor
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import evaluating, run
from analyzers.interpreter.values import MISSING
from analyzers.rules.reading.functions import parsed
from analyzers.syntax import tree
from autograd_core import Tensor, pause

LIBRARIES = {"numpy", "math", "scipy", "torch", "jax", "mxnet", "autograd", "paddle", "tensorflow"}
#: For the arrays that the repository's functions are given: a word in the file, a module and a name in it.
FLAVORS = [("torch", "torch", "TORCH"), ("jax", "jax", "JAX"), ("", "numpy", "NUMPY")]
STEPS = 5000


def dotted(node: ast.expr) -> str:
    """`a.b.c`; an owner that is no name is left out, as in `.c`."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


class Sources:
    def __init__(self, project: Project, path: str) -> None:
        self.project, self.path = project, path
        #: Whether written rules are ignored, so that the core gives the true derivative.
        self.transparent = True
        #: The reviewed functions that ran.
        self.entered: set[tree.Span] = set()
        self.libraries: set[str] = set()
        #: The names that come from libraries, or that tests import inside their bodies.
        self.imports: dict[str, tree.Import] = {}
        for unit in project.module(path).units:
            if re.match(r"(?:from|import) ", unit.code) and unit.mentions & LIBRARIES:
                node = parsed(unit.text, unit.line)
                if isinstance(node, ast.Import | ast.ImportFrom):
                    self.note_import(node)

    def note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        span = tree.Span.of_lines(self.path, 1, 1)
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            if isinstance(node, ast.ImportFrom):
                self.imports[name] = tree.Import(span, name, node.module or "", alias.name, node.level)
            else:
                self.imports[name] = tree.Import(span, name, alias.name if alias.asname else name)
            if self.imports[name].module.partition(".")[0] in LIBRARIES:
                self.libraries.add(name)

    def fixture(self, name: str) -> ast.FunctionDef | None:
        """The file's only function of this name, if it is a fixture that gives each test a fresh value."""
        if self.project.text(self.path).count(f"def {name}(") != 1:
            return None
        for unit in self.project.module(self.path).units:
            if name in unit.defines and re.match(r"@(?:pytest\.)?fixture(?:\(\))?\s+def ", unit.code):
                node = parsed(unit.text, unit.line)
                return node if isinstance(node, ast.FunctionDef) and not node.args.args else None
        return None

    def is_library(self, name: str) -> bool:
        return name in self.libraries

    @property
    def flavor(self) -> Flavor:
        text = self.project.text(self.path)
        _, module, name = next(one for one in FLAVORS if one[0] in text)
        flavor: Flavor = vars(import_module(f"analyzers.vocabulary.{module}"))[name]
        return flavor

    def function(self, name: str) -> Callable[[list[Any]], Tensor | None] | None:
        """Calls a dotted name on tensors and floats. It gives None unless that works element by element."""
        root = name.partition(".")[0]
        if root not in self.imports and not {root, "*"} & self.project.module(self.path).defining.keys():
            return None

        def call(given: list[Any]) -> Tensor | None:
            try:
                result = self.call(name, given)
                return result if result is not None and self.is_elementwise(name, given, result) else None
            except OutOfTime:
                raise
            except Stop:
                return None

        return call

    def call(self, name: str, given: list[Any]) -> Tensor | None:
        root, *attributes = name.split(".")
        imported = self.imports.get(root)
        value = self.project.imported(imported) if imported else self.project.module(self.path).find(root)
        if value is MISSING:
            return None
        for attribute in attributes:
            value = get_attribute(value, attribute)
        arguments = [Array(one, self.flavor) if isinstance(one, Tensor) else one for one in given]
        with evaluating(self.project, budget=STEPS) as trace, run.mode(self.transparent):
            result = invoke(value, arguments, {})
        self.entered |= {one.span for one in trace.entered}
        is_plain = isinstance(result, Array) and result.dtype.kind == "f" and not trace.draws
        return result.tensor if is_plain else None

    def is_elementwise(self, name: str, given: list[Any], result: Tensor) -> bool:
        """The replay does not keep the test's shapes, so they must not matter."""
        if result.shape != max((one.shape for one in given if isinstance(one, Tensor)), key=len):
            return False
        if result.size == 1:
            return True
        last = [Tensor(one.data[-1:]) if isinstance(one, Tensor) and one.shape else one for one in given]
        with pause():
            alone = self.call(name, last)
        return (
            alone is not None
            and alone.shape == result.data[-1:].shape
            and np.allclose(alone.data, result.data[-1:], equal_nan=True)
        )
