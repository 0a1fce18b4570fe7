"""Lowers names and types, which are read from their tokens: the grammar cannot tell one from the other.

`a::b` is one `Name`. `a<b, c>` is a `Subscript` with a tuple, and `a<b>::c` an `Attribute` of that.
"""

from __future__ import annotations

from collections.abc import Callable

from analyzers.syntax import tree
from analyzers.syntax.cpp.headers import bare
from analyzers.syntax.cpp.tokens import Tokens, closing, cover, separate, spell

_INTEGER_WORDS = {"unsigned", "signed", "long", "short"}


def lower_name(tokens: Tokens, lower_value: Callable[[Tokens], tree.Expr]) -> tree.Expr | None:
    """None if the tokens are not just a name. `lower_value` lowers template arguments that are not."""
    words = [token for token in tokens if token.text not in ("template", "typename")]
    if words and words[0].text in _INTEGER_WORDS and all(token.is_name for token in words):
        return tree.Name(cover(tokens), "double" if words[-1].text == "double" else "int")
    result: tree.Expr | None = None
    index = 0
    while index < len(words):
        token = words[index]
        if token.text == "<" and result is not None:
            end = closing(words, index)
            if words[end].text != ">":
                return None
            items = [
                lower_name(bare(part) if _is_type(part) else part, lower_value) or lower_value(part)
                for part in separate(words[index + 1 : end])
                if part
            ]
            key = tree.Collection(cover(words[index : end + 1]), "tuple", items)
            result, index = tree.Subscript(cover(words[: end + 1]), result, key), end + 1
        elif token.is_name and index == 0:
            result, index = tree.Name(token.span, token.text), 1
        elif token.text == "::" and index + 1 < len(words) and words[index + 1].is_name:
            index += 2
            if result is None or isinstance(result, tree.Name):
                result = tree.Name(cover(words[:index]), spell(words[:index]))
            else:
                result = tree.Attribute(cover(words[:index]), result, words[index - 1].text)
        else:
            return None
    return result


def _is_type(tokens: Tokens) -> bool:
    return tokens[0].text == "const" or tokens[-1].text in ("*", "&")
