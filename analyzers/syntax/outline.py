"""A file's top-level statements, found without parsing it.

Parsing a large file whole takes seconds, and most reviews need a few of its statements or none.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from analyzers.catalog import PYTHON

STRING_OR_COMMENT = re.compile(
    r'''"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""'''
    r"""|'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''"""
    r"""|"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'|\#[^\n]*""",
    re.DOTALL,
)
NAME_OR_TEXT = re.compile(STRING_OR_COMMENT.pattern + r"|(?:\w|[^\x00-\x7f])+", re.DOTALL)
IDENTIFIER = re.compile(r"[^\W\d]\w*")
DEFINITION = re.compile(r"(?:async\s+)?(?:def|class)\s+(\w+)")
CONTINUES_BLOCK = re.compile(r"(else|elif|except|finally)\b")
STARTS_STATEMENT = re.compile(r"def |class |import |from \S+ import |@\w")
IMPORT = re.compile(r"(?:from\s+[\w.]+\s*)?\bimport\b([^;]*)")
TARGETS = re.compile(r"([\w\s,*()\[\]]+?)(?::[^=]+?)?(?:[-+*/|&%@]|\*\*|//)?=(?!=)")
LOOP_OR_ALIAS = re.compile(r"for\s+(.+?)\s+in\b|with\b.*\bas\s+(\w+)")
INLINE_BLOCK = re.compile(r"(?:try|else|finally|except[^:]*|(?:el)?if\b[^:]*):\s*")
#: The name whose object a statement such as `f.defjvp(...)`, `@f.defjvp` or `TABLE[k] = v` amends.
AMENDS = re.compile(r"@?(\w+)[.\[]")
#: A table that a top-level loop fills.
FILLS = re.compile(r"^\s+(\w+)(?:\[.*\]\s*=(?!=)|\.(?:append|extend|update|add)\()", re.MULTILINE)
#: For `translate`: all brackets become round, and nothing else stays but the ends of lines.
ONLY_BRACKETS = bytes.maketrans(b"[{]}", b"(())"), bytes(set(range(256)) - set(b"()[]{}\n"))


@dataclass(eq=False)
class Unit:
    """One top-level statement, with its decorators and its `else` or `except` parts."""

    line: int
    end_line: int
    text: str
    #: The module-level names that it may bind; `*` stands for a star import.
    defines: Sequence[str] | frozenset[str] | set[str]
    #: The text without strings and comments, where the language's outline offers that.
    code: str = ""

    @cached_property
    def mentions(self) -> frozenset[str]:
        return frozenset(IDENTIFIER.findall(self.code or self.text))

    @cached_property
    def amends(self) -> list[str]:
        """The names whose objects it may change."""
        if amends := AMENDS.match(self.code):
            return [amends[1]]
        return list(dict.fromkeys(FILLS.findall(self.code))) if self.code.startswith("for ") else []


@lru_cache(maxsize=256)
def outline(path: str, text: str) -> list[Unit]:
    if not path.endswith(PYTHON):
        from analyzers.syntax.cpp.outline import outline as cpp_outline

        return list(cpp_outline(path, text))
    text = text if unicodedata.is_normalized("NFKC", text) else NAME_OR_TEXT.sub(canonical, text)
    lines = text.split("\n")
    groups: list[list[tuple[int, int, str]]] = []
    for logical in logical_lines(text):
        code = logical[2]
        nested = code[0] in " \t" or CONTINUES_BLOCK.match(code)
        if groups and (nested or groups[-1][-1][2].startswith("@")):
            groups[-1].append(logical)
        else:
            groups.append([logical])
    units = []
    for group in groups:
        first, last, codes = group[0][0], group[-1][1], [code for _, _, code in group]
        units.append(Unit(first, last, "\n".join(lines[first - 1 : last]), bound(codes), "\n".join(codes)))
    return units


def canonical(match: re.Match[str]) -> str:
    """To Python, the micro sign and the Greek mu are one name. The padding keeps the columns."""
    found = match.group()
    return unicodedata.normalize("NFKC", found).ljust(len(found)) if found.isidentifier() else found


def blank(match: re.Match[str]) -> str:
    found = match.group()
    return "" if found[0] == "#" else '"' + "\\\n" * found.count("\n") + '"'


def logical_lines(text: str) -> Iterator[tuple[int, int, str]]:
    """The first line, last line and code of each logical line."""
    depth, start = 0, 0
    parts: list[str] = []
    number = 0
    code = STRING_OR_COMMENT.sub(blank, text)
    marks = code.encode(errors="replace").translate(*ONLY_BRACKETS).split(b"\n")
    for number, (line, brackets) in enumerate(zip(code.split("\n"), marks, strict=True), 1):
        line = line.rstrip().lstrip("\f")
        if parts and STARTS_STATEMENT.match(line):
            # An unclosed bracket spoils its own statement only.
            yield start, number - 1, " ".join(parts)
            depth, parts = 0, []
        if not parts:
            if not line:
                continue
            start = number
        parts.append(line.removesuffix("\\") or " ")
        if brackets:
            depth += 2 * brackets.count(b"(") - len(brackets)
        if depth <= 0 and not line.endswith("\\"):
            yield start, number, " ".join(parts)
            depth, parts = 0, []
    if parts:
        yield start, number, " ".join(parts)


def outer_functions(unit: Unit) -> Iterator[tuple[int, int]]:
    """The first and last line of each function or method that lies in no other."""
    start = end = depth = 0
    for first, last, code in logical_lines(unit.text):
        indent = len(code) - len(code.lstrip())
        if start and indent <= depth:
            yield unit.line + start - 1, unit.line + end - 1
            start = 0
        if not start and code.lstrip().startswith(("def ", "async def ")):
            start, depth = first, indent
        end = last
    if start:
        yield unit.line + start - 1, unit.line + end - 1


def bound(codes: list[str]) -> frozenset[str]:
    """The names that these logical lines may bind outside functions and classes."""
    names: set[str] = set()
    inside: int | None = None
    for code in codes:
        stripped = code.lstrip()
        indent = len(code) - len(stripped)
        if inside is not None and indent > inside:
            continue
        inside = None
        if definition := DEFINITION.match(stripped):
            names.add(definition[1])
            inside = indent
            continue
        if block := INLINE_BLOCK.match(stripped):
            stripped = stripped[block.end() :]
        for simple in stripped.split(";"):
            names.update(bound_by_simple(simple.strip()))
    return frozenset(names)


def bound_by_simple(code: str) -> Iterator[str]:
    if imported := IMPORT.match(code):
        for clause in imported[1].strip("() ").split(","):
            if words := clause.split():
                yield words[-1].partition(".")[0]
    elif loop := LOOP_OR_ALIAS.match(code):
        yield from IDENTIFIER.findall(loop[1] or loop[2])
    else:
        position = 0
        while (targets := TARGETS.match(code, position, position + 2000)) and not re.search(
            r"\w[(\[]", targets[1]
        ):
            yield from IDENTIFIER.findall(targets[1])
            position = targets.end()
