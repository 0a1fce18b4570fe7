"""The definitions that a piece of C++ may use, by the names that it mentions."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import pairwise

from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING
from analyzers.syntax.cpp.tokens import Token, Tokens, find, qualified_names
from analyzers.vocabulary.cpp import standard
from analyzers.vocabulary.cpp.sources import Definition, File

#: Nearer definitions are found first, and a readable operator needs far fewer than this.
MOST_DEFINITIONS = 80


def reached(
    file: File,
    tokens: Tokens,
    namespace: tuple[str, ...],
    other_cases: Collection[str] = (),
    limit: int = MOST_DEFINITIONS,
) -> list[Definition]:
    """What lies under a `case` whose labels are all among `other_cases` is left out."""
    found: dict[Definition, None] = {}
    pending = [(file, tokens, namespace)]
    while pending and len(found) < limit:
        file, tokens, namespace = pending.pop(0)
        for name in _used_names(list(without_cases(tokens, other_cases))):
            for definition in _definitions(file, name, namespace):
                if definition not in found:
                    found[definition] = None
                    pending.append((definition.file, definition.tokens, definition.declaration.namespace))
    return list(found)


def _used_names(tokens: Tokens) -> list[str]:
    """A name that follows a type is being declared, and is no use of anything outside."""
    declared = {
        token.text
        for before, token in pairwise(tokens)
        if before.is_name
        and before.text not in ("return", "const", "static", "public", "new", "else", "case")
    }
    return [name for name in dict.fromkeys(qualified_names(tokens)) if name not in declared]


def _definitions(file: File, name: str, namespace: tuple[str, ...]) -> list[Definition]:
    if name in _KEYWORDS or file.framework.known(name) is not MISSING or name.startswith("std::"):
        return []
    if file.framework.own_name(name) is not MISSING:
        return []
    is_math = file.framework.lookup(name, standard.MATH) is not MISSING
    if is_math and "::" in name:
        return []
    try:
        found = file.find(name, namespace, nearby=True) or ([] if is_math else file.find(name, namespace))
    except Unsupported:
        return []
    owner = name.rpartition("::")[0]
    if owner and not any(definition.declaration.owner == "" for definition in found):
        return [*found, *_definitions(file, owner, namespace)]
    return found


def without_cases(tokens: Tokens, skipped: Collection[str]) -> Iterator[Token]:
    index = 0
    while index < len(tokens):
        labels = []
        while skipped and index < len(tokens) and tokens[index].text == "case":
            index += find(tokens[index:], ":", brackets="") + 1
            labels.append(tokens[min(index, len(tokens)) - 2].text)
        if labels and all(label in skipped for label in labels):
            index += find(tokens[index:], "case", "default", "}", brackets="({")
        else:
            yield from tokens[index : index + 1]
            index += 1


_KEYWORDS = frozenset(
    [
        "auto",
        "break",
        "case",
        "class",
        "const",
        "continue",
        "default",
        "else",
        "enum",
        "false",
        "for",
        "if",
        "namespace",
        "new",
        "nullptr",
        "operator",
        "private",
        "public",
        "return",
        "sizeof",
        "static",
        "static_cast",
        "struct",
        "switch",
        "template",
        "this",
        "true",
        "typename",
        "using",
        "while",
    ]
)
