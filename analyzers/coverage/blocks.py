"""A test file as functions, methods and other statements, each with the words that it uses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from analyzers.syntax.outline import (
    CONTINUES_BLOCK,
    DEFINITION,
    IDENTIFIER,
    STRING_OR_COMMENT,
    Unit,
    bound,
    logical_lines,
    outline,
)

#: Tables and `getattr` name an operator in a string that holds nothing else.
NAME_IN_STRING = re.compile(r"""(['"])([\w.:]+)\1""")
SKIPPED = re.compile(r"^\s*@[\w.]*\bskip\b", re.MULTILINE)


@dataclass(eq=False)
class Block:
    """A function, a method, a class without its methods, or another top-level statement."""

    #: The top-level statement that it is, or is part of.
    unit: Unit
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
        return self.code.startswith(("import ", "from "))

    @cached_property
    def is_skipped(self) -> bool:
        is_marked = "skip" in self.code and SKIPPED.search(self.code)
        return bool(is_marked) or (self.owner is not None and self.owner.is_skipped)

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
    return [
        block
        for unit in outline(path, text)
        for block in split(
            Block(unit, frozenset(unit.defines), unit.line, unit.end_line, unit.text, unit.code)
        )
    ]


def split(whole: Block, depth: int = 0) -> Iterator[Block]:
    head = re.search(r"^(class|def|async def) ", whole.code, re.MULTILINE)
    whole.is_function = head is not None and head[1] != "class"
    # Tests that need an optional package stand under `if` or `try`.
    if re.match(r"try\b|if\b(?! __name__)", whole.code) and "\n" in whole.code and depth < 3:
        for inner in members(whole):
            if not re.match(r"(?:try|if|elif|else|except|finally)\b[^\n]*:$", inner.code):
                yield from split(inner, depth + 1)
    elif head and not whole.is_function:
        rest: list[Block] = []
        for inner in members(whole):
            inner.is_function = bool(re.search(r"^(?:async )?def ", inner.code, re.MULTILINE))
            inner.owner = whole
            (whole.methods if inner.is_function else rest).append(inner)
        whole.text, whole.code = "\n".join(one.text for one in rest), "\n".join(one.code for one in rest)
        yield from [whole, *whole.methods]
    else:
        yield whole


def members(whole: Block) -> Iterator[Block]:
    """The heads of a compound statement and the statements of its bodies, with their code unindented."""
    groups: list[list[tuple[int, int, str]]] = []
    outer, body = len(whole.text) - len(whole.text.lstrip()), 0
    for first, last, code in logical_lines(whole.text):
        indent = len(code) - len(code.lstrip())
        body = (body or indent) if indent > outer else 0
        code = code[body or outer :]
        continues = (
            code[:1].isspace() or CONTINUES_BLOCK.match(code) or (groups and groups[-1][-1][2][0] == "@")
        )
        if groups and body and continues:
            groups[-1].append((first, last, code or " "))
        else:
            groups.append([(first, last, code or " ")])
    lines = whole.text.split("\n")
    for group in groups:
        first, last, codes = group[0][0], group[-1][1], [code for _, _, code in group]
        text = "\n".join(lines[first - 1 : last])
        yield Block(
            whole.unit, bound(codes), whole.line + first - 1, whole.line + last - 1, text, "\n".join(codes)
        )
