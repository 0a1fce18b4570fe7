"""Hands a run of tokens to tree-sitter, and maps its nodes back to those tokens."""

from __future__ import annotations

from bisect import bisect_left
from functools import cache
from typing import TYPE_CHECKING

from analyzers.syntax.cpp.tokens import Tokens, closing, cover, join
from analyzers.syntax.tree import Span

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

CASTS = ("static_cast", "const_cast", "reinterpret_cast", "dynamic_cast")


@cache
def _parser() -> Parser:
    import tree_sitter_cpp
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_cpp.language()))


class Parsed:
    """`tokens`, parsed between `before` and `after`, which give them a context."""

    def __init__(self, tokens: Tokens, before: str, after: str) -> None:
        code, offsets = join(tokens)
        for index, token in enumerate(tokens[:-1]):
            if token.text in CASTS and tokens[index + 1].text == "<":
                # As one word, a cast cannot be taken for a pair of comparisons.
                start, end = offsets[index], offsets[closing(tokens, index + 1)] + 1
                code = code[:start] + "_" * (end - start) + code[end:]
        self._tokens = tokens
        self._offsets = [offset + len(before) for offset in offsets]
        root = _parser().parse(f"{before}{code}{after}".encode()).root_node
        #: The largest node that holds just the tokens, if they make one.
        self.node = root.named_descendant_for_byte_range(self._offsets[0], len(before) + len(code)) or root
        self.is_whole = self.node.start_byte == self._offsets[0] and not self.node.is_error

    def tokens(self, node: Node) -> Tokens:
        first = min(bisect_left(self._offsets, node.start_byte), len(self._tokens) - 1)
        return self._tokens[first : max(bisect_left(self._offsets, node.end_byte), first + 1)]

    def span(self, node: Node) -> Span:
        return cover(self.tokens(node))


def part(node: Node, name: str) -> Node:
    """The child that the grammar promises."""
    child = node.child_by_field_name(name)
    if child is None:
        raise Malformed
    return child


class Malformed(Exception):
    """A node lacks a part, because the text does not parse."""
