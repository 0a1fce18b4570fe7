"""The definitions whose calls a change alters. An operator with a new `dim` is a changed operator."""

from __future__ import annotations

import re
from collections.abc import Iterator

from analyzers.catalog import library_modules
from analyzers.interpreter.reach import Graph, Name, Node, Place
from analyzers.pipeline.edits import Ranges, overlaps
from analyzers.syntax.imports import is_import
from analyzers.syntax.outline import DEFINITION, logical_lines

#: How many functions or classes may lie between a changed call and the operator.
WRAPPERS = 2
#: What a statement assigns to, loops over, or changes through a method.
WRITTEN = re.compile(r"\s*(?:for\b(.*?)\bin\b|with\b.*\bas\b(.*)|([^=(]*)(?<![=!<>])=(?!=)|([\w.]+)\.\w+\()")
VARIABLE = re.compile(r"(?<![\w.])(?:self\.)?[^\W\d]\w*")


def altered_calls(graph: Graph, path: str, touched: Ranges, gaps: Ranges) -> Iterator[Node]:
    """What is named by the changed statements, and by the later ones that use what those computed.

    After the `gaps`, where lines are gone, any value in the function may be another.
    """
    if library_modules(graph.modules.name_of(path).partition(".")[0]):
        return  # A framework's operators are held to their signatures, not to its own calls.
    file = graph.file(path)
    constants: set[str] = set()
    for unit in file.units:
        is_changed = overlaps(touched, unit.line, unit.end_line)
        if not is_changed and (not constants or constants.isdisjoint(unit.mentions)):
            continue
        if is_import(unit):
            imports = (one for some in file.imports(unit).values() for one in some)
            constants |= {one.alias for one in imports if overlaps(touched, one.lines[-1], one.lines[-1])}
            continue
        altered: set[str] = set()
        is_past_gap = False
        for first, last, code in logical_lines(unit.text):
            first, last = unit.line + first - 1, unit.line + last - 1
            used = set(VARIABLE.findall(code))
            definition = DEFINITION.match(code.lstrip())
            if definition:
                altered, is_past_gap = {name for name in altered if "." in name}, False
            if is_past_gap or overlaps(touched, first, last) or used & altered or used & constants:
                if definition:
                    altered |= used - {"self", definition[1]}
                    continue
                yield from graph.named_in(file, unit, code)
                if written := WRITTEN.match(code):
                    names = set(VARIABLE.findall("".join(filter(None, written.groups())))) - {"self"}
                    altered |= names
                    constants |= names.intersection(unit.defines)
            is_past_gap = is_past_gap or overlaps(gaps, first, last)


def called_places(graph: Graph, calls: list[Node]) -> list[Place]:
    """The statements that define what is called, and what that calls through a few wrappers."""

    def is_alias(node: Node) -> bool:
        if isinstance(node, Name):
            return node.name != "*"
        unit = graph.file(node.path).unit_at(node.line)
        return unit is not None and unit.mentions.isdisjoint(("def", "class"))

    found = graph.closure(calls, is_alias)
    for _ in range(WRAPPERS):
        inner = [near for node in found if isinstance(node, Place) for near in graph.neighbours(node)]
        found = graph.closure([*found, *inner], is_alias)
    return [node for node in found if isinstance(node, Place)]
