"""A file's functions with the names that they bind, and the renaming of those."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from analyzers.catalog import PYTHON
from analyzers.coverage.blocks import blocks_of
from analyzers.syntax.outline import IDENTIFIER, STRING_OR_COMMENT, Unit, outline

CPP_LOCAL = re.compile(r"(?:\bauto|[\w>])[\s&*]+(?<!\breturn )(?<!\belse )(\w+)\s*(?:=(?!=)|;|\{)")
CPP_PARAMETER = re.compile(r"[(,]\s*(?:const\s+)?[\w:<>]+[\s&*]+(\w+)\s*(?=[,)=])")
CPP_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"', re.DOTALL)
#: These read variables by a name that is only text.
BY_NAME = ("locals", "vars", "eval", "exec")
MEMBER = re.compile(r"(?:\.|->|::)\s*$")


def parsed(text: str, line: int) -> ast.stmt | None:
    """A statement that starts on `line`, with the file's line numbers and columns."""
    is_nested = text[:1].isspace()
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse("if 1:\n" * is_nested + text).body[0]
    except (SyntaxError, ValueError, IndexError, RecursionError, MemoryError):
        return None
    node = node.body[0] if is_nested and isinstance(node, ast.If) else node
    return ast.increment_lineno(node, line - 1 - is_nested)


def parsed_function(text: str, line: int) -> ast.FunctionDef | None:
    node = parsed(text, line)
    return node if isinstance(node, ast.FunctionDef) else None


def place_of(node: ast.Name | ast.keyword, text: str, line: int) -> tuple[int, int]:
    """The line and column of a node in `text`, which starts on `line`. The parser counts bytes."""
    source = text.split("\n")[node.lineno - line]
    return node.lineno, len(source.encode()[: node.col_offset].decode(errors="ignore"))


def keywords_in(path: str, text: str, callee: str, name: str) -> Iterator[tuple[int, int]]:
    """The places where calls of `callee` have the keyword `name`."""
    for unit in outline(path, text):
        node = parsed(unit.text, unit.line) if {callee, name} <= unit.mentions else None
        for call in ast.walk(node) if node else ():
            if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] == callee:
                yield from (place_of(one, unit.text, unit.line) for one in call.keywords if one.arg == name)


@dataclass(eq=False)
class Function:
    """A Python function or method, or a top-level C++ declaration."""

    name: str
    #: The top-level statement that holds it.
    unit: Unit
    line: int
    text: str
    parameters: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    node: ast.FunctionDef | None = None

    @property
    def identity(self) -> str:
        return f"{min(self.unit.defines, default='')}.{self.name}"

    def uses(self, name: str) -> list[tuple[int, int]]:
        """The line and column of each place where the name means the variable, in comments too."""
        pattern = STRING_OR_COMMENT if self.node else CPP_STRING
        strings = [
            one.span()
            for one in pattern.finditer(self.text)
            if one[0][0] in "\"'" and one[0][:3] not in ('"""', "'''")
        ]
        nodes = list(ast.walk(self.node)) if self.node else []
        # A name in a formatted string is a use, and a callee's keyword is not.
        named = {
            place_of(node, self.text, self.line)
            for node in nodes
            if isinstance(node, ast.Name) and node.id == name
        }
        keywords = {
            place_of(node, self.text, self.line)
            for node in nodes
            if isinstance(node, ast.keyword) and node.arg == name
        }
        found = []
        for match in re.finditer(rf"\b{re.escape(name)}\b", self.text):
            start = match.start()
            at = self.line + self.text.count("\n", 0, start), start - self.text.rfind("\n", 0, start) - 1
            is_other = (
                at in keywords
                or MEMBER.search(self.text[max(start - 4, 0) : start].rpartition("\n")[2])
                or any(first <= start < last for first, last in strings)
            )
            if at in named or not is_other:
                found.append(at)
        return found

    def is_renamable(self, name: str) -> bool:
        """Whether `uses` finds all that refers to the variable, and nothing else."""
        if self.node is None:
            return True
        inner = [
            one
            for one in ast.walk(self.node)
            if isinstance(one, ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef) and one is not self.node
        ]
        classes = [one for one in ast.walk(self.node) if isinstance(one, ast.ClassDef)]
        # An inner function's parameter may be passed by keyword, and a class's variable is an attribute.
        others = {one.arg for scope in inner for one in ast.walk(scope.args) if isinstance(one, ast.arg)}
        others |= {one.id for scope in classes for one in ast.walk(scope) if isinstance(one, ast.Name)}
        names = {one.id for one in ast.walk(self.node) if isinstance(one, ast.Name)}
        return name not in others and names.isdisjoint(BY_NAME)

    def is_free(self, name: str) -> bool:
        """Whether a variable may take this name without hiding another."""
        code = (STRING_OR_COMMENT if self.node else CPP_STRING).sub(" ", self.text)
        in_strings = self.node and any(
            isinstance(one, ast.Name) and one.id == name for one in ast.walk(self.node)
        )
        return (
            not in_strings
            and not re.search(rf"(?<![\w.])(?<!->){name}\b(?!=[^=])", code)
            and name not in self.parameters
        )


@lru_cache(maxsize=128)
def functions_in(path: str, text: str, needles: str, lines: frozenset[int] | None = None) -> list[Function]:
    """Those whose text matches the pattern `needles`, and that have one of `lines`."""
    if not re.search(needles, text):
        return []

    def is_wanted(line: int, end_line: int, code: str) -> bool:
        return (lines is None or not lines.isdisjoint(range(line, end_line + 1))) and bool(
            re.search(needles, code)
        )

    return list((python_functions if path.endswith(PYTHON) else cpp_functions)(path, text, is_wanted))


def python_functions(path: str, text: str, is_wanted: Callable[[int, int, str], bool]) -> Iterator[Function]:
    for block in blocks_of(path, text):
        node = (
            parsed_function(block.text, block.line)
            if block.is_function and is_wanted(block.line, block.end_line, block.code)
            else None
        )
        if node is None:
            continue
        below = list(ast.walk(node))
        outer = {name for one in below if isinstance(one, ast.Global) for name in one.names}
        bound = [one.id for one in below if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store)]
        parameters = [one.arg for one in ast.walk(node.args) if isinstance(one, ast.arg)]
        variables = [name for name in dict.fromkeys(bound) if name not in outer]
        yield Function(
            block.name,
            block.unit,
            block.line,
            block.text,
            parameters,
            variables,
            node,
        )


def cpp_functions(path: str, text: str, is_wanted: Callable[[int, int, str], bool]) -> Iterator[Function]:
    lines = text.split("\n")
    for unit in outline(path, text):
        if not is_wanted(unit.line, unit.end_line, unit.text):
            continue
        source = "\n".join(lines[unit.line - 1 : unit.end_line])
        code = CPP_STRING.sub(" ", source)
        registered = re.match(r"\s*[A-Z_]+\(\s*(\w+)", code)
        name = (
            registered[1] if registered else min(unit.defines, default="".join(IDENTIFIER.findall(code)[:1]))
        )
        # A struct's own fields are used from outside, so only what lies inside a function counts.
        depth = 2 if re.match(r"\s*(?:template\s*<[^{]*>\s*)?(?:struct|class)\b", code) else 1
        variables = [
            one[1]
            for one in CPP_LOCAL.finditer(code)
            if code.count("{", 0, one.start(1)) - code.count("}", 0, one.start(1)) >= depth
        ]
        yield Function(
            name, unit, unit.line, source, CPP_PARAMETER.findall(code), list(dict.fromkeys(variables))
        )


def replaced(text: str, changes: Mapping[tuple[int, int], tuple[str, str]]) -> dict[int, str]:
    """The new text of each line that has a change, given as old and new names by line and column."""
    sources, lines = text.split("\n"), dict[int, str]()
    for (line, column), (old, new) in sorted(changes.items(), reverse=True):
        source = lines.get(line, sources[line - 1])
        lines[line] = source[:column] + new + source[column + len(old) :]
    return lines
