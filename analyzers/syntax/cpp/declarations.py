"""Splits preprocessed text into declarations and names them, without parsing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from analyzers.syntax.cpp.preprocess import Preprocessed

Kind = Literal["struct", "enum", "alias", "function", "variable", "macro", "registration", "other"]

_DEEPEST_NAMESPACE = 16
_FILLER = re.compile(r"(?:[\s;]+|(?:public|private|protected)\s*:(?!:))*+")
_OPENING = re.compile(r'(?:inline\s+)?namespace\s*([\w:]*)\s*\{|extern\s*" *"\s*\{')
_PUNCTUATION = re.compile(r"[{}();]")
_MACRO_CALL = re.compile(r"([A-Z][A-Z0-9_]+)\s*\(\s*([\w$]*)")
_NEXT = re.compile(r"\s*(\w+|.?)", re.DOTALL)
_STRUCT = re.compile(r"\s*(struct|class|union|enum)\s+(?:class\s+|[A-Z]+_API\s+)?(\w*)[^(){};]*[{(]")
_ALIAS = re.compile(r"\s*using\s+(\w+)\s*=|\s*typedef\b[^;]*?(\w+)\s*;")
_FUNCTION_NAME = re.compile(r"(?:(\w+)\s*::\s*)?(operator\s*(?:\(\s*\)|[^\w\s(]+)|~?\w+)\s*\(")
_VARIABLES = re.compile(r"[\w:]+\s+(\w+(?:\s*,\s*\w+)+)\s*;")
_VARIABLE = re.compile(r"[\s*&](\w+)\s*(?:\[[^]]*\]\s*)?[={;(]")


class Declaration(NamedTuple):
    start: int
    end: int
    namespace: tuple[str, ...]
    kind: Kind
    #: An enum also declares its values. A macro is taken to declare its first argument.
    names: tuple[str, ...]
    #: The `A` of a function that is defined as `A::f`.
    owner: str = ""


@lru_cache(maxsize=256)
def declarations_of(source: Preprocessed) -> list[Declaration]:
    return list(split(source.code))


def split(code: str) -> Iterator[Declaration]:
    """The declarations in a file, through its namespaces, or in the body of a struct."""
    opened: list[str] = []
    position = 0
    while (position := _skip(_FILLER, code, position)) < len(code):
        if opening := _OPENING.match(code, position):
            opened.append(opening[1] or "")
            position = opening.end()
        elif code[position] in "})":
            del opened[-1:]
            position += 1
        else:
            end = _end(code, position)
            namespace = tuple(
                part for name in opened[:_DEEPEST_NAMESPACE] for part in name.split("::") if part
            )
            yield Declaration(position, end, namespace, *_describe(code[position:end]))
            position = end


def _skip(pattern: re.Pattern[str], code: str, position: int) -> int:
    match = pattern.match(code, position)
    return match.end() if match else position


def _end(code: str, start: int) -> int:
    macro = _MACRO_CALL.match(code, start)
    depth = 0
    for mark in _PUNCTUATION.finditer(code, start):
        symbol = mark[0]
        if symbol in "({":
            depth += 1
        elif symbol == ";":
            if depth == 0:
                return mark.end()
        elif (depth := depth - 1) < 0:
            return mark.start()
        elif depth == 0 and (symbol == "}" or macro):
            following = code[mark.end() : _skip(_NEXT, code, mark.end())].strip()
            # A registration may go on with macros that stand for more of its chain.
            chained = macro and "REGISTER" in macro[1] and following.isupper() and "REGISTER" not in following
            if following not in (";", ",", ".", "{", ":", "const") and not chained:
                return mark.end()
    return len(code)


def _describe(text: str) -> tuple[Kind, tuple[str, ...], str]:
    if (macro := _MACRO_CALL.match(text)) and not text.endswith("}"):
        return "registration" if "REGISTER" in macro[1] else "macro", (macro[2],), ""
    head = _without_template_arguments(text[:2000])
    head = re.sub(r"^(?:\s*template\b)+", "", head)
    if struct := _STRUCT.match(head):
        if struct[1] != "enum":
            return "struct", (struct[2],), ""
        values = re.findall(r"[{,]\s*([A-Za-z_]\w*)", text)
        return "enum", (struct[2], *values), ""
    if alias := _ALIAS.match(head):
        return "alias", (alias[1] or alias[2],), ""
    function = _FUNCTION_NAME.search(head)
    if function and not re.search("[={]", head[: function.start()]):
        if text.rstrip("; \n").endswith("}"):
            return "function", (re.sub(r"\s", "", function[2]),), function[1] or ""
        return "other", (), ""
    if several := _VARIABLES.fullmatch(head):
        return "variable", tuple(re.findall(r"\w+", several[1])), ""
    if not re.match(r"\s*(using|struct|class|friend|extern)\b", head) and (
        variable := _VARIABLE.search(head)
    ):
        return "variable", (variable[1],), ""
    return "other", (), ""


def _without_template_arguments(text: str) -> str:
    """`text` up to its first bracket or `=`, less what is between `<` and `>`, and then the rest as it is."""
    kept: list[str] = []
    depth = brackets = position = 0
    for mark in re.finditer(r"operator\s*[<>=]+|[<>(){=]", text):
        symbol = mark[0]
        if depth and (brackets or symbol == "("):
            brackets += (symbol == "(") - (symbol == ")")
        elif symbol == "<":
            if depth == 0:
                kept.append(text[position : mark.start()])
            depth += 1
        elif symbol == ">" and depth:
            depth -= 1
            position = mark.end()
        elif depth == 0:
            break
    return " ".join([*kept, text[position:]])
