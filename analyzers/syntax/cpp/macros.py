"""Macro expansion. An argument keeps its own place; the macro's own tokens take the place of its use."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from analyzers.limits import NESTING
from analyzers.syntax.cpp.tokens import Token, Tokens, closing, cover, separate, spell, tokens_of
from analyzers.syntax.tree import Span

NOWHERE = Span("", 0, 0, 0, 0)
#: Tokens that one declaration may expand to.
_EXPANSION_LIMIT = 200_000

#: Words that say nothing about values.
_IGNORED = re.compile(
    r"MSHADOW_(XINLINE|CINLINE|FORCE_INLINE)|HOSTDEVICE|DEVICE|UNUSED|ADD_FILELINE|inline|constexpr|noexcept"
    r"|__(device|host|global|constant|forceinline|inline|restrict)__|virtual|override|explicit|volatile"
    r"|C10_(HOST_DEVICE|ALWAYS_INLINE|UNUSED)|TORCH_API"
)


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None
    body: Tokens


class MacroError(Exception):
    """A macro does not come to an end."""


Lookup = Callable[[str], Macro | None]


def macro_table(rows: dict[str, str]) -> Lookup:
    """A lookup from rows such as `{"NAME_PATTERN(a, b)": "replacement"}`. The first match wins."""
    heads = {head: re.fullmatch(r"(.*?)(?:\(([\w, .]*)\))?", head) for head in rows}

    @lru_cache(maxsize=4096)
    def lookup(name: str) -> Macro | None:
        for head, parts in heads.items():
            if parts and re.fullmatch(parts[1], name):
                parameters = None if parts[2] is None else tuple(parts[2].split(", "))
                return Macro(parameters, tokens_of(rows[head], NOWHERE))
        return None

    return lookup


@lru_cache(maxsize=4096)
def _is_ignored(name: str) -> bool:
    return _IGNORED.fullmatch(name) is not None


def expand(tokens: Tokens, lookup: Lookup, hidden: tuple[str, ...] = (), depth: int = 0) -> list[Token]:
    """`hidden` names the macros being expanded, which stand for themselves."""
    if depth > NESTING:
        raise MacroError("macros are nested too deeply")
    result: list[Token] = []
    index = 0
    while index < len(tokens):
        start, token = index, tokens[index]
        index += 1
        if _is_ignored(token.text):
            continue
        macro = lookup(token.text) if token.text[0].isupper() and token.text not in hidden else None
        called = index < len(tokens) and tokens[index].text == "("
        if macro is None or (macro.parameters is not None and not called):
            result.append(token)
            continue
        arguments: Tokens = []
        if macro.parameters is not None:
            index = closing(tokens, index) + 1
            arguments = expand(tokens[start + 2 : index - 1], lookup, hidden, depth + 1)
        replaced = _substitute(macro, arguments, cover(tokens[start:index]))
        result += expand(replaced, lookup, (*hidden, token.text), depth + 1)
        if len(result) > _EXPANSION_LIMIT:
            raise MacroError(f"`{token.text}` expands to too much code")
    return result


def _substitute(macro: Macro, arguments: Tokens, use: Span) -> list[Token]:
    names = macro.parameters or ()
    parts = separate(arguments, "(")
    given: dict[str, Tokens] = dict.fromkeys(names, ())
    given.update(zip(names, parts, strict=False))
    if names[-1:] == ("...",):
        given["__VA_ARGS__"] = arguments[sum(len(part) + 1 for part in parts[: len(names) - 1]) :]
        del given["..."]
    result: list[Token] = []
    previous = ""
    for token in macro.body:
        new = list(given.get(token.text, [token._replace(span=use)]))
        if previous == "#":
            result[-1] = Token(f'"{spell(new)}"', use)
        elif previous == "##" and new and result and result[-1].text != ",":
            result[-1:] = [Token(result[-1].text + new[0].text, use), *new[1:]]
        elif token.text != "##" and new:
            apart = token.text in given or previous in given or not result
            result += [new[0]._replace(spaced=True) if apart else new[0], *new[1:]]
            if len(result) > _EXPANSION_LIMIT:
                raise MacroError("a macro expands to too much code")
        previous = token.text
    return result
