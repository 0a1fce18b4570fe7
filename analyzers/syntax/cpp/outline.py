"""The top-level statements of a C++ or YAML file, found without a parser."""

from __future__ import annotations

import re

from analyzers.syntax.cpp.declarations import Declaration, declarations_of
from analyzers.syntax.cpp.preprocess import Text, embedded_code, preprocess
from analyzers.syntax.outline import Unit

#: An item of a top-level list, with the indented lines and comments that are part of it.
YAML_ITEM = re.compile(r"^- .*(?:\n(?:(?:#.*)?\n)*+[ \t]+\S.*)*+", re.MULTILINE)


def outline(path: str, text: str) -> list[Unit]:
    if path.endswith((".yaml", ".yml")):
        listing = Text(path, text)
        return [_unit(listing, *item.span(), ()) for item in YAML_ITEM.finditer(text)]
    units = []
    for code in filter(None, (text, embedded_code(text))):
        source = preprocess(path, code)
        units += [
            _unit(source, each.start, each.end, _defines(path, each)) for each in declarations_of(source)
        ]
        units += [_unit(source, each.start, each.end, (name,)) for name, each in source.defines.items()]
    return sorted(units, key=lambda unit: unit.line)


def _defines(path: str, declaration: Declaration) -> tuple[str, ...]:
    if declaration.kind == "registration":
        # Only a backward operator, or the GPU half of any, is something that another registration uses.
        used = path.endswith(".cu") or "backward" in declaration.names[0].lower()
        return declaration.names if used else ()
    return (declaration.owner,) if declaration.owner else declaration.names


def _unit(source: Text, start: int, end: int, names: tuple[str, ...]) -> Unit:
    span = source.span(start, end)
    return Unit(span.line, span.end_line, source.text[start:end], frozenset(filter(None, names)))
