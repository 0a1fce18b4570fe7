"""Blanks what is not code, so that every character that is left keeps its line and column."""

from __future__ import annotations

import operator
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

from analyzers.limits import NESTING
from analyzers.syntax.tree import Span

# What is left open runs to the end of the line or file, so that no text is scanned twice.
_STRING = (
    r"""R"(?P<fence>\w{0,16})\(.*?(?:\)(?P=fence)"|\Z)"""
    r"""|"(?:[^"\\\n]|\\.)*+"?"""
    r"""|(?<![0-9A-Fa-f])'(?:[^'\\\n]|\\.){1,4}'"""
)
_COMMENT_OR_STRING = re.compile(rf"""(?=[/R"'])(?:/\*.*?(?:\*/|\Z)|//[^\n]*|{_STRING})""", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:[^\n\\]+|\\.)*+)", re.MULTILINE | re.DOTALL)
_RAW_STRING = re.compile(r'R"(\w{0,16})\((.*?)(?:\)\1"|\Z)', re.DOTALL)
_DEFINE = re.compile(r"\s*([\w$]+)(?:\(([^)]*)\))?")

#: The build that is read: plain CPU code, with device functors visible. Any other name is undefined.
_DEFINED = {"__cplusplus": 201703, "DMLC_USE_CXX11": 1, "__NVCC__": 1}
_DEFINED_FOR_CUDA = {**_DEFINED, "__CUDACC__": 1, "MXNET_USE_CUDA": 1}

#: Loosest first.
_CONDITION_OPERATORS: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda a, b: a or b},
    {"&&": lambda a, b: a and b},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
]


class Comment(NamedTuple):
    span: Span
    #: Without its `//` or `/* */`.
    text: str


class Define(NamedTuple):
    """A `#define` from `start` to `end`, whose replacement begins at `body`."""

    parameters: tuple[str, ...] | None
    start: int
    body: int
    end: int


class Text:
    """A file, and the positions in it."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def span(self, start: int, end: int) -> Span:
        starts = self._line_starts
        line = bisect_right(starts, start)
        end_line = line if end < starts[line] else bisect_right(starts, end)
        return Span(self.path, line, start - starts[line - 1], end_line, end - starts[end_line - 1])


class Preprocessed(Text):
    """`masked` has no comments and no string contents; `code` also no directives or branches not taken."""

    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        self.masked = _COMMENT_OR_STRING.sub(_mask, text)
        self.defines: dict[str, Define] = {}
        self.code = self._choose_branches(_DEFINED_FOR_CUDA if path.endswith((".cu", ".cuh")) else _DEFINED)

    def _choose_branches(self, defined: dict[str, int]) -> str:
        pieces: list[str] = []
        position = 0
        # For each open `#if`: whether this branch is kept, and whether one has been.
        levels: list[tuple[bool, bool]] = []
        for directive in _DIRECTIVE.finditer(self.masked):
            active = not levels or levels[-1][0]
            between = self.masked[position : directive.start()]
            position = directive.end()
            pieces += [between if active else " " * len(between), " " * (position - directive.start())]
            word, rest = directive.groups()
            if word in ("if", "ifdef", "ifndef"):
                keep = active and _holds(word, rest, defined)
                levels.append((keep, keep or not active))
            elif word in ("elif", "else") and levels:
                keep = not levels[-1][1] and (word == "else" or _holds(word, rest, defined))
                levels[-1] = (keep, keep or levels[-1][1])
            elif word == "endif" and levels:
                levels.pop()
            elif word == "define" and active and (head := _DEFINE.match(rest)):
                names = None if head[2] is None else tuple(re.findall(r"[\w$]+|\.\.\.", head[2]))
                body = directive.start(2) + head.end()
                self.defines[head[1]] = Define(names, directive.start(), body, position)
        return "".join([*pieces, self.masked[position:]])


@lru_cache(maxsize=256)
def preprocess(path: str, text: str) -> Preprocessed:
    return Preprocessed(path, text)


def comments(path: str, text: str) -> list[Comment]:
    source = Text(path, text)
    return [
        Comment(source.span(*match.span()), match[0][2:].removesuffix("*/" if match[0][1] == "*" else ""))
        for match in _COMMENT_OR_STRING.finditer(text)
        if match[0][0] == "/"
    ]


def embedded_code(text: str) -> str:
    """Only the device code that a file keeps in raw strings, where it stands."""
    pieces, position = [], 0
    for match in _RAW_STRING.finditer(text) if "__device__" in text else ():
        if "__device__" in match[2]:
            pieces += [re.sub(".", " ", text[position : match.start(2)]), match[2]]
            position = match.end(2)
    return "".join(pieces)


def _mask(match: re.Match[str]) -> str:
    size = match.end() - match.start()
    return " " * size if match[0][0] == "/" or size < 2 else '"' + " " * (size - 2) + '"'


def _holds(word: str, condition: str, defined: dict[str, int]) -> bool:
    if word in ("ifdef", "ifndef"):
        return (condition.strip() in defined) == (word == "ifdef")
    condition = re.sub(
        r"defined\s*(?:\(\s*(\w+)\s*\)|(\w+))", lambda m: f" {int((m[1] or m[2]) in defined)} ", condition
    )
    condition = re.sub(r"\b[A-Za-z_]\w*\s*\([^()]*\)", " 0 ", condition)
    pending = re.findall(r"\w+|&&|\|\||[=!<>]=|[!<>()]", condition)[:NESTING][::-1]

    def value(level: int) -> int:
        if level < len(_CONDITION_OPERATORS):
            result = value(level + 1)
            while pending and pending[-1] in _CONDITION_OPERATORS[level]:
                result = _CONDITION_OPERATORS[level][pending.pop()](result, value(level + 1))
            return result
        token = pending.pop() if pending else "0"
        if token == "!":
            return not value(level)
        if token == "(":
            inner = value(0)
            del pending[-1:]
            return inner
        digits = re.match(r"[0-9]{1,18}", token)
        return int(digits[0]) if digits else defined.get(token, 0)

    return bool(value(0))
