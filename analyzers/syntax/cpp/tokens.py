"""Tokens that remember where they were written, and ways to take runs of them apart."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analyzers.syntax.cpp.declarations import Declaration, split
from analyzers.syntax.cpp.preprocess import Text
from analyzers.syntax.tree import Span

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|\.?[0-9](?:[eEpP][-+]|[\w.'])*|[\w$]+|::|->|\#\#|\.\.\.|[^\s\\]""")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


class Token(NamedTuple):
    text: str
    span: Span
    #: Whether white space comes before it. Operators are single characters, so this tells `>>` from `> >`.
    spaced: bool = True

    @property
    def is_name(self) -> bool:
        return self.text.replace("$", "_").isidentifier()

    @property
    def string(self) -> str | None:
        """The contents, if it is a string literal."""
        if self.text.startswith('R"'):
            return self.text[self.text.find("(") + 1 : self.text.rfind(")")]
        return self.text[1:-1] if self.text[0] in "\"'" else None


Tokens = Sequence[Token]


def tokenize(source: Text, code: str, start: int, end: int) -> list[Token]:
    """The tokens of `code`, which is the source's text with parts blanked."""
    tokens = []
    last = -1
    for match in _TOKEN.finditer(code, start, end):
        first, after = match.span()
        tokens.append(Token(source.text[first:after], source.span(first, after), first != last))
        last = after
    return tokens


def tokens_of(code: str, span: Span) -> list[Token]:
    """Tokens for text that is not in any file. All of them claim `span`."""
    return [token._replace(span=span) for token in tokenize(Text("", code), code, 0, len(code))]


def cover(tokens: Tokens) -> Span:
    first, last = tokens[0].span, tokens[-1].span
    start, end = min(first[1:3], last[1:3]), max(first[3:], last[3:])
    return Span(first.path, start[0], start[1], end[0], end[1])


def spell(tokens: Tokens) -> str:
    """The tokens as text, with a space only between two words."""
    return re.sub(r" (?![\w$])|(?<![\w$]) ", "", " ".join(token.text for token in tokens))


def join(tokens: Tokens) -> tuple[str, list[int]]:
    """One line of ASCII with empty strings, and the offset of each token in it."""
    pieces, offsets, size = [], [], 0
    for token in tokens:
        text = token.text
        if text[-1] in "\"'" or text[0] == '"':
            text = '""'
        elif not text.isascii():
            text = "_"
        offsets.append(size + token.spaced)
        pieces.append(" " + text if token.spaced else text)
        size += len(pieces[-1])
    return "".join(pieces), offsets


def declarations_in(tokens: Tokens) -> Iterator[tuple[Declaration, Tokens]]:
    code, offsets = join(tokens)
    for found in split(code):
        yield found, tokens[bisect_left(offsets, found.start) : bisect_left(offsets, found.end)]


def closing(tokens: Tokens, start: int) -> int:
    """The index of the bracket that closes the one at `start`, or of the last token if none does."""
    opener = tokens[start].text
    closer, depth, index = _CLOSERS[opener], 0, start
    while index < len(tokens):
        text = tokens[index].text
        if opener == "<" and text == "(":
            index = closing(tokens, index)
        depth += (text == opener) - (text == closer)
        if depth == 0:
            return index
        index += 1
    return len(tokens) - 1


def top_level(tokens: Tokens, brackets: str = "([{<") -> Iterator[int]:
    """The indices of the tokens outside all `brackets`, and of the brackets that open there."""
    index = 0
    while index < len(tokens):
        yield index
        text = tokens[index].text
        index = (closing(tokens, index) if text in _CLOSERS and text in brackets else index) + 1


def find(tokens: Tokens, *texts: str, brackets: str = "([{<") -> int:
    """The index of the first top-level token that is one of `texts`, or the length."""
    return next((i for i in top_level(tokens, brackets) if tokens[i].text in texts), len(tokens))


def inside(tokens: Tokens, start: int) -> Tokens:
    return tokens[start + 1 : closing(tokens, start)]


def separate(tokens: Tokens, brackets: str = "([{<") -> list[Tokens]:
    """The parts between top-level commas."""
    cuts = [-1, *(i for i in top_level(tokens, brackets) if tokens[i].text == ","), len(tokens)]
    return [tokens[cuts[i] + 1 : cuts[i + 1]] for i in range(len(cuts) - 1)] if tokens else []


def qualified_names(tokens: Tokens) -> Iterator[str]:
    """Each name with its qualifiers, such as `a::b`. Members after `.` and `->` are left out."""
    name = previous = ""
    for token in tokens:
        if name and (token.text == "::" or previous == "::"):
            name += token.text
        else:
            if name:
                yield name
            name = token.text if token.is_name and previous not in (".", "->") else ""
        previous = token.text
    if name:
        yield name
