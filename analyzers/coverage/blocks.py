"""A test file as functions, methods and other statements, each with the words that it uses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from analyzers.syntax.outline import (
    DEFINITION,
    IDENTIFIER,
    STRING_OR_COMMENT,
    Unit,
    logical_lines,
    outline,
)

#: Tables and `getattr` name an operator in a string that holds nothing else.
NAME_IN_STRING = re.compile(r"""(['"])([\w.:]+)\1""")
SKIPPED = re.compile(r"^\s*@[\w.]*\bskip\b", re.MULTILINE)


@dataclass(eq=False)
class Block:
    """A function, a method, a class without its methods, or another top-level statement."""

    names: frozenset[str]
    line: int
    end_line: int
    text: str
    #: Without strings and comments, one logical line to a line.
    code: str
    is_function: bool = False
    #: For a method, the rest of its class; for that, the methods.
    owner: Block | None = None
    methods: list[Block] = field(default_factory=list)

    @property
    def name(self) -> str:
        return min(self.names, default="")

    @property
    def is_test(self) -> bool:
        return self.is_function and self.name.lower().startswith("test")

    @property
    def is_import(self) -> bool:
        return self.code.startswith(("import ", "from ", "try:")) and "import " in self.code

    @property
    def is_skipped(self) -> bool:
        return bool(SKIPPED.search(self.code)) or (self.owner is not None and self.owner.is_skipped)

    @cached_property
    def bases(self) -> list[str]:
        """For a class, the dotted names that it derives from."""
        head = re.search(r"^class \w+\s*\((.*)\)\s*:", self.code, re.MULTILINE)
        return re.findall(r"[\w.]+", head[1]) if head else []

    @cached_property
    def words(self) -> frozenset[str]:
        """Its identifiers, but for those that it only defines."""
        quoted = [
            one[2] for one in map(NAME_IN_STRING.fullmatch, STRING_OR_COMMENT.findall(self.text)) if one
        ]
        return frozenset(IDENTIFIER.findall(" ".join([DEFINITION.sub("", self.code), *quoted])))


@lru_cache(maxsize=256)
def blocks_of(path: str, text: str) -> list[Block]:
    return [block for unit in outline(path, text) for block in split(unit)]


def split(unit: Unit) -> Iterator[Block]:
    head = re.search(r"^(class|def|async def) ", unit.code, re.MULTILINE)
    is_class = head is not None and head[1] == "class"
    whole = Block(frozenset(unit.defines), unit.line, unit.end_line, unit.text, unit.code)
    whole.is_function = head is not None and not is_class
    yield whole
    if not is_class:
        return
    lines, rest, rest_code = unit.text.split("\n"), [], []
    for group in members(unit):
        first, last, code = group[0][0], group[-1][1], "\n".join(code for _, _, code in group)
        text = "\n".join(lines[first - 1 : last])
        method = re.match(r"(?:\s+@.*\n)*\s+(?:async )?def (\w+)", code)
        if method:
            start, end = unit.line + first - 1, unit.line + last - 1
            whole.methods.append(Block(frozenset([method[1]]), start, end, text, code, True, whole))
        else:
            rest.append(text)
            rest_code.append(code)
    whole.text, whole.code = "\n".join(rest), "\n".join(rest_code)
    yield from whole.methods


def members(unit: Unit) -> list[list[tuple[int, int, str]]]:
    """The logical lines of a class, grouped by the statement of its body that they belong to."""
    groups: list[list[tuple[int, int, str]]] = []
    body = 0
    for logical in logical_lines(unit.text):
        indent = len(logical[2]) - len(logical[2].lstrip())
        body = body or indent
        if groups and (indent > body or groups[-1][-1][2][body : body + 1] == "@"):
            groups[-1].append(logical)
        else:
            groups.append([logical])
    return groups
