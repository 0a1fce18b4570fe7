"""The top-level statements of a C++ or YAML file, found without a parser."""

from __future__ import annotations

import re

from analyzers.syntax.cpp.declarations import Declaration, declarations_of
from analyzers.syntax.cpp.preprocess import Text, embedded_code, preprocess
from analyzers.syntax.outline import Unit

#: An item of a top-level list, with the indented lines and comments that are part of it.
YAML_ITEM = re.compile(r"^- .*(?:\n(?:(?:#.*)?\n)*+[ \t]+\S.*)*+", re.MULTILINE)


_NAME_IN_QUOTES = re.compile(r'"(\w+)"')


def outline(path: str, text: str) -> list[Unit]:
    if path.endswith((".yaml", ".yml")):
        listing = Text(path, text)
        return [_unit(listing, *item.span(), (), item[0]) for item in YAML_ITEM.finditer(text)]
    units = []
    for code in filter(None, (text, embedded_code(text))):
        source = preprocess(path, code)
        pieces = [(each.start, each.end, _defines(path, each)) for each in declarations_of(source)]
        pieces += [(each.start, each.end, (name,)) for name, each in source.defines.items()]
        for start, end, names in pieces:
            # Comments and prose mention nothing, but an operator is named by a string.
            mentions = [source.masked[start:end], *_NAME_IN_QUOTES.findall(code, start, end)]
            units.append(_unit(source, start, end, names, " ".join(mentions)))
    return sorted(units, key=lambda unit: unit.line)


def _defines(path: str, declaration: Declaration) -> tuple[str, ...]:
    if declaration.kind == "registration":
        # Only a backward operator, or the GPU half of any, is something that another registration uses.
        used = path.endswith(".cu") or "backward" in declaration.names[0].lower()
        return declaration.names if used else ()
    if declaration.namespace == ("std",) or (
        declaration.kind == "function" and declaration.names[0].isupper()
    ):
        return ()  # A specialisation such as `std::hash`, or a block such as `TEST(a, b) {}`.
    return (declaration.owner,) if declaration.owner else declaration.names


def _unit(source: Text, start: int, end: int, names: tuple[str, ...], code: str) -> Unit:
    span = source.span(start, end)
    return Unit(span.line, span.end_line, source.text[start:end], frozenset(filter(None, names)), code)
