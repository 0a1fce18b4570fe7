"""Reads the heads of functions and structs. Their bodies stay tokens until they are needed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from analyzers.syntax.cpp.tokens import Token, Tokens, closing, find, inside, separate, spell

_QUALIFIERS = ("const", "static", "typename", "struct", "mutable", "&", "*", "...")


class Slot(NamedTuple):
    """A parameter of a function or a template, or a variable."""

    name: str
    type: Tokens
    default: Tokens
    tokens: Tokens

    @property
    def is_pack(self) -> bool:
        return any(token.text == "..." for token in self.type)

    @property
    def is_output(self) -> bool:
        """Whether it is a pointer or a reference through which the callee may write."""
        texts = {token.text for token in self.type}
        return bool(texts & {"*", "&"}) and "const" not in texts


@dataclass(eq=False)
class Header:
    tokens: Tokens
    name: str
    #: None if it is no template; empty for a full specialisation.
    template: list[Slot] | None
    #: The arguments after the name, if it is a specialisation.
    pattern: list[Tokens]
    body: Tokens
    parameters: list[Slot] = field(default_factory=list)
    #: A struct's base classes, or a constructor's initialisers.
    bases: list[Tokens] = field(default_factory=list)
    #: The first argument of each `enable_if` before the name.
    conditions: list[Tokens] = field(default_factory=list)


def bare(type_tokens: Tokens) -> list[Token]:
    """A type without qualifiers, pointers and references."""
    return [token for token in type_tokens if token.text not in _QUALIFIERS]


def read_slot(tokens: Tokens) -> Slot:
    equals = find(tokens, "=")
    head = tokens[: min(equals, find(tokens, "["))]
    named = len(head) > 1 and head[-1].is_name and head[-2].text not in ("::", "const")
    return Slot(head[-1].text if named else "", head[:-1] if named else head, tokens[equals + 1 :], tokens)


def read_template(tokens: Tokens) -> tuple[list[Slot] | None, Tokens]:
    """The template's parameters, and what follows them."""
    slots = None
    while len(tokens) > 1 and tokens[0].text == "template" and tokens[1].text == "<":
        slots = [*(slots or []), *map(read_slot, separate(inside(tokens, 1)))]
        tokens = tokens[closing(tokens, 1) + 1 :]
    return slots, tokens


def read_struct(tokens: Tokens, name: str) -> Header:
    template, rest = read_template(tokens)
    opening = min(find(rest, "{"), len(rest) - 1)
    head = rest[:opening]
    colon, angle = find(head, ":"), find(head, "<")
    bases = [
        [token for token in base if token.text not in ("public", "private", "protected")]
        for base in separate(head[colon + 1 :])
    ]
    pattern = separate(inside(head, angle)) if angle < colon else []
    body = inside(rest, opening) if rest[opening].text == "{" else []
    return Header(tokens, name, template, pattern, body, bases=list(bases))


def read_function(tokens: Tokens, name: str) -> Header:
    template, rest = read_template(tokens)
    opening = find(rest, "(")
    if name == "operator()":
        opening += 2
    if opening >= len(rest) or rest[opening].text != "(":
        return Header(tokens, name, template, [], [])
    head, after = rest[:opening], rest[closing(rest, opening) + 1 :]
    named = max((i for i, token in enumerate(head) if token.text == name), default=len(head))
    pattern = separate(head[named + 2 : -1]) if spell(head[named + 1 : named + 2]) == "<" else []
    start = _body_start(after)
    before_name = tokens[: len(tokens) - len(rest) + opening]
    return Header(
        tokens,
        name,
        template,
        pattern,
        after[start : closing(after, start) + 1] if start < len(after) else [],
        [read_slot(part) for part in separate(inside(rest, opening)) if spell(part) != "void"],
        separate(after[find(after, ":") + 1 : start]),
        [
            separate(inside(before_name, index + 1))[0]
            for index, token in enumerate(before_name[:-3])
            if token.text in ("enable_if", "enable_if_t") and before_name[index + 1].text == "<"
        ],
    )


def _body_start(tokens: Tokens) -> int:
    """The last top-level brace, since a constructor's initialisers may have braces too."""
    start, index = len(tokens), find(tokens, "{", brackets="({")
    while index < len(tokens):
        start = index
        after = closing(tokens, index) + 1
        index = after + find(tokens[after:], "{", brackets="({")
    return start
