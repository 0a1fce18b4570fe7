"""Which top-level statements a piece of Python may depend on, by the names that it mentions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from analyzers.interpreter.library import lookup
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Module
from analyzers.syntax import tree
from analyzers.syntax.outline import STRING_OR_COMMENT, Unit, blank
from analyzers.syntax.tree import Span

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

DOTTED = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)*")
IMPORTS = re.compile(r"^\s*(?:from\s+\S+\s+)?import\s.*", re.MULTILINE)
#: A framework's helpers lead to most of the framework; what lies further off than this is left out.
MOST_STATEMENTS = 400
MOST_HOPS = 6


class Reach:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._next: dict[Span, list[Span]] = {}

    def closure(self, spans: Iterable[Span]) -> list[Span]:
        found = list(dict.fromkeys(spans))
        seen = set(found)
        for span in found:
            if len(found) > MOST_STATEMENTS:
                break
            fresh = [near for near in self.neighbours(span) if near not in seen]
            seen.update(fresh)
            found += fresh
        return found

    def neighbours(self, span: Span) -> list[Span]:
        if span not in self._next:
            try:
                self._next[span] = (
                    list(dict.fromkeys(self.mentioned(span))) if span.path.endswith(".py") else []
                )
            except Unsupported:
                self._next[span] = []
        return self._next[span]

    def mentioned(self, span: Span) -> Iterator[Span]:
        module = self.project.module(span.path)
        unit = next((unit for unit in module.units if unit.line <= span.line <= unit.end_line), None)
        if unit is None or is_import(unit):
            return
        lines = unit.text.split("\n")[span.line - unit.line : span.end_line - unit.line + 1]
        code = STRING_OR_COMMENT.sub(blank, "\n".join(lines))
        local = imports_in(module.lower(unit)) if IMPORTS.search(code) else []
        for dotted in dict.fromkeys(DOTTED.findall(code)):
            head, *rest = dotted.split(".")
            yield from self.named(span.path, head, rest, MOST_HOPS)
            for node in local:
                if node.alias == head:
                    yield from self.through(node, rest, MOST_HOPS)

    def named(self, path: str, name: str, rest: list[str], hops: int) -> Iterator[Span]:
        module = self.project.module(path)
        if not hops or module.replacement(name) is not MISSING:
            return
        units = module.defining.get(name, [])
        for unit in units or module.defining.get("*", []):
            if not is_import(unit) and units:
                yield Span.of_lines(path, unit.line, unit.end_line)
            if is_import(unit) or (unit.code.startswith(("if", "try")) and IMPORTS.search(unit.code)):
                for node in imports_in(module.lower(unit)):
                    if node.alias == name:
                        # In a long list of imported names, only this name's line matters.
                        for number, line in enumerate(unit.text.split("\n"), unit.line):
                            if number == node.span.line or re.search(rf"\b{name}\b", line):
                                yield Span.of_lines(path, number, number)
                        yield from self.through(node, rest, hops - 1)
                    elif node.alias == "*" and not units:
                        yield from self.inside(self.project.source_of(node), [name, *rest], hops - 1)
        if units and not is_import(units[-1]):
            for unit in module.amending.get(name, []):
                yield Span.of_lines(path, unit.line, unit.end_line)

    def through(self, node: tree.Import, rest: list[str], hops: int) -> Iterator[Span]:
        yield from self.inside(
            self.project.source_of(node), [node.member, *rest] if node.member else rest, hops
        )

    def inside(self, module: Module, names: list[str], hops: int) -> Iterator[Span]:
        if not names or module.path is None or lookup(f"{module.name}.{names[0]}") is not MISSING:
            return
        if inner := self.project.submodule(module, names[0]):
            yield from self.inside(inner, names[1:], hops)
        if not module.path.endswith("/") and not (inner and names[1:]):
            yield from self.named(module.path, names[0], names[1:], hops)


def is_import(unit: Unit) -> bool:
    return unit.code.startswith(("import ", "from "))


def imports_in(statements: list[tree.Stmt]) -> list[tree.Import]:
    return [node for node in tree.walk(*statements) if isinstance(node, tree.Import)]
