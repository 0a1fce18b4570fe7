"""ATen's backward operators as operators: elementwise C++ kernels, and Python decompositions.

Each is run by the formula that calls it, in the place of the implementation that is otherwise trusted.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from analyzers.dialects.functors import functions_in
from analyzers.dialects.operator import Operator, Unreadable, Wanted
from analyzers.dialects.torch_yaml import decompositions
from analyzers.dialects.torch_yaml.aten import Aten
from analyzers.dialects.torch_yaml.checkout import Checkout
from analyzers.dialects.torch_yaml.entries import Entry
from analyzers.dialects.torch_yaml.formulas import Formulas
from analyzers.dialects.torch_yaml.natives import REGISTRATION
from analyzers.dialects.torch_yaml.operators import YamlOperator
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import traced
from analyzers.interpreter.values import Function
from analyzers.limits import STEPS
from analyzers.syntax.tree import Span
from analyzers.vocabulary.cpp.reach import reached
from analyzers.vocabulary.cpp.sources import Definition, spans_of

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

#: The overloads that only copy the result of the plain one into their last arguments.
_OUT = (".out", ".grad_input")
_LOOP = re.compile(r"\b[cg]pu_(serial_)?kernel")


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    if checkout := Checkout.around(project, path):
        yield from (_decompositions if path.endswith(".py") else _kernels)(checkout, path, wanted)


def _entry_calling(checkout: Checkout, backward: str) -> Entry | None:
    """Its namesake if that calls it, since others may fix some of its arguments."""
    callers = list(checkout.listing.callers(backward))
    return min(callers, key=lambda entry: not backward.startswith(entry.schema.name), default=None)


def _uncalled(checkout: Checkout, name: str, span: Span) -> Operator:
    reason = "no formula in `derivatives.yaml` was found to call it"
    return Unreadable(checkout.project, name, span, BackwardOperator.dialect, reason)


def _kernels(checkout: Checkout, path: str, wanted: Wanted) -> Iterator[Operator]:
    device = "CUDA" if path.endswith(".cu") else "CPU"
    natives = Aten(checkout, device).natives
    file = natives.file(path)
    stubs = {kernel: stub for stub, kernel in REGISTRATION.findall(file.text)}
    for each in file.declarations:
        if each.kind != "function" or "backward" not in each.names[0].lower():
            continue
        span, kernel = file.source.span(each.start, each.end), each.names[0]
        if not _LOOP.search(file.source.code, each.start, each.end) or not wanted(span.line, span.end_line):
            continue
        called_as = stubs.get(kernel, kernel)
        entries = {name: _entry_calling(checkout, name) for name in natives.operators_calling(called_as)}
        if not any(entries.values()):
            yield _uncalled(checkout, kernel, span)
        for name, entry in sorted(entries.items()):
            if entry:
                aten = Aten(checkout, device)
                aten.pinned[name] = aten.in_cpp
                aten.natives.kernels[called_as] = definition = aten.natives.file(path).definitions(each)[0]
                yield KernelOperator(f"{name} ({device})", span, Formulas(aten, entry), definition)


def _decompositions(checkout: Checkout, path: str, wanted: Wanted) -> Iterator[Operator]:
    project = checkout.project
    text, file = project.text(path), project.graph.file(path)
    for each in decompositions.decompositions_in(path, text):
        names = [name for name, overload in each.operators if "backward" in name and overload not in _OUT]
        unit = file.unit_at(text.count("\n", 0, each.start) + 1) if names else None
        if unit is None or not wanted(unit.line, unit.end_line):
            continue
        span = Span.of_lines(path, unit.line, unit.end_line)
        name, entry = next(
            ((one, found) for one in names if (found := _entry_calling(checkout, one))), ("", None)
        )
        if entry is None:
            yield _uncalled(checkout, each.name, span)
        else:
            yield DecompositionOperator(span, Formulas(Aten(checkout), entry), name, each)


class BackwardOperator(YamlOperator):
    dialect = "aten"

    def __init__(self, name: str, span: Span, formulas: Formulas) -> None:
        super().__init__(formulas.aten.checkout.project, name, span, formulas)
        self.has_own_tests = False  # Those of the forward cover it.

    def own_rules(self) -> list[Function]:
        raise NotImplementedError

    def prepare(self) -> None:
        with traced(10 * STEPS) as trace:
            super().prepare()
        self.modes, self.rules = ("vjp",), self.own_rules()
        if self.rules[0].node not in trace.entered:
            raise Unsupported(f"the formula of `{self.entry.name}` does not reach it here", self.span)

    def rule_span(self, mode: str, parameter: str | None, order: int) -> Span:
        return self.span

    def test_gap(self, order: int) -> tuple[str, Span] | None:
        return None


class KernelOperator(BackwardOperator):
    def __init__(self, name: str, span: Span, formulas: Formulas, kernel: Definition) -> None:
        super().__init__(name, span, formulas)
        self.kernel = kernel

    @cached_property
    def definitions(self) -> list[Definition]:
        kernel = self.kernel
        return [kernel, *reached(kernel.file, kernel.header.body, kernel.declaration.namespace)]

    def reach(self) -> list[Span]:
        return [self.span, *spans_of(self.definitions)]

    def own_rules(self) -> list[Function]:
        return functions_in(self.definitions)


class DecompositionOperator(BackwardOperator):
    def __init__(
        self, span: Span, formulas: Formulas, backward: str, decomposition: decompositions.Decomposition
    ) -> None:
        super().__init__(decomposition.name, span, formulas)
        self.decomposition = decomposition
        formulas.aten.pinned[backward] = lambda schema: formulas.aten.as_python(decomposition, schema)

    def reach(self) -> list[Span]:
        return self.project.reach([self.span])

    def own_rules(self) -> list[Function]:
        return [decompositions.function_of(self.formulas.aten.python, self.decomposition)]
