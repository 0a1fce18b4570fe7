"""The import statements in a piece of Python, found without parsing it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from analyzers.syntax.outline import IDENTIFIER, Unit, logical_lines

#: `import` is a keyword, so in code without strings and comments it starts nothing else.
STATEMENT = re.compile(r"(?:\bfrom\b([\w. \t]{1,300}?))?\bimport\b([^;\n]*)")


class Import(NamedTuple):
    """One name that an import binds; `*` for a star."""

    alias: str
    module: str
    #: The number of leading dots.
    level: int
    #: What `from` takes out of the module.
    member: str | None
    #: The statement's first line, and in a long list of names this name's own.
    lines: tuple[int, ...]


def is_import(unit: Unit) -> bool:
    """Whether the statement does nothing else."""
    return unit.code.startswith(("import ", "from ")) and ";" not in unit.code


def without_imports(code: str) -> str:
    return STATEMENT.sub("", code) if "import" in code else code


def imports_in(unit: Unit) -> Iterator[Import]:
    """Those at any depth."""
    if not re.search(r"\bimport\b", unit.code):
        return
    lines = unit.text.split("\n")
    for first, last, code in logical_lines(unit.text):
        statements = STATEMENT.findall(code) if "import" in code else []
        places: dict[str, list[int]] = {}
        for index in range(first, last) if statements else ():
            for word in IDENTIFIER.findall(lines[index]):
                places.setdefault(word, []).append(unit.line + index)
        for origin, clauses in statements:
            source = "".join(origin.split())
            module = source.lstrip(".")
            for words in filter(None, (clause.split() for clause in clauses.strip("() \t").split(","))):
                name, alias = words[0], words[-1].partition(".")[0]
                own = (unit.line + first - 1, *places.get(alias, ()))
                if source:
                    yield Import(alias, module, len(source) - len(module), name, own)
                else:
                    yield Import(alias, name if "as" in words else alias, 0, None, own)
