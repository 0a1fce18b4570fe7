"""Reads `NNVM_REGISTER_OP(name).set_attr(...)...` chains, and finds them by an operator's name."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from analyzers.dialects.mxnet.kernels import WIRINGS, Wiring
from analyzers.interpreter.values import MISSING
from analyzers.syntax.cpp.declarations import Declaration
from analyzers.syntax.cpp.tokens import Tokens, closing, cover, find, inside, separate, spell
from analyzers.syntax.tree import Span
from analyzers.vocabulary.cpp.reach import MOST_DEFINITIONS, reached
from analyzers.vocabulary.cpp.scopes import value_in
from analyzers.vocabulary.cpp.sources import Definition, File

REGISTERING = ("NNVM_REGISTER_OP", "MXNET_REGISTER_OP_PROPERTY", "MXNET_REGISTER_SIMPLE_OP")


@dataclass(eq=False)
class Registration:
    #: One of `REGISTERING`, and its arguments.
    macro: str
    arguments: list[Tokens]
    definition: Definition
    span: Span
    #: The arguments of each call in the chain, by the method's name; for `set_attr`, by the attribute's.
    settings: dict[str, list[Tokens]] = field(default_factory=dict)
    _values: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return spell(self.arguments[0])

    @property
    def file(self) -> File:
        return self.definition.file

    @property
    def namespace(self) -> tuple[str, ...]:
        return self.definition.declaration.namespace

    def tokens(self, key: str) -> Tokens:
        return self.settings[key][-1] if key in self.settings else ()

    def value(self, key: str) -> Any:
        if key not in self._values:
            self._values[key] = value_in(self.file, self.namespace, self.tokens(key))
        return self._values[key]

    def callee(self, key: str) -> str:
        """The name of the function or struct that a setting holds."""
        tokens = self.tokens(key)
        return spell(tokens[: find(tokens, "<", "{", "(", "[")])

    def wiring(self, key: str) -> Wiring | None:
        wiring = self.file.framework.lookup(self.callee(key), WIRINGS)
        return None if wiring is MISSING else wiring

    def reached(
        self, tokens: Tokens, other_cases: frozenset[str] = frozenset(), limit: int = MOST_DEFINITIONS
    ) -> list[Definition]:
        return reached(self.file, tokens, self.namespace, other_cases, limit)

    @property
    def prose(self) -> str:
        return "".join(token.string or "" for token in self.tokens("describe"))


def registrations(file: File, declaration: Declaration) -> list[Registration]:
    """Those that one statement makes. A macro may make several."""
    key = ("mxnet", file.path, declaration)
    if key not in file.project.cache:
        file.project.cache[key] = list(_read(file.expanded(declaration)))
    found: list[Registration] = file.project.cache[key]
    return found


def _read(definition: Definition) -> Iterator[Registration]:
    tokens, declaration = definition.tokens, definition.declaration
    span = definition.file.source.span(declaration.start, declaration.end)
    current = None
    index = 0
    while index < len(tokens):
        head = tokens[index]
        opening = index + find(tokens[index:], "(")
        if opening == len(tokens):
            break
        if head.text in REGISTERING and (arguments := separate(inside(tokens, opening))):
            yield (current := Registration(head.text, arguments, definition, span))
        elif head.text == "." and current:
            method, body = tokens[index + 1].text, inside(tokens, opening)
            comma = find(body, ",")
            if method == "set_attr" and body:
                key = "".join(token.string or "" for token in body[:comma])
                current.settings[key] = [_without_level(body[comma + 1 :])]
            elif body:
                parts = separate(body) if method in ("set_function", "set_gradient") else []
                current.settings.setdefault(method, []).append(parts[1] if parts[1:] else body)
        elif not head.is_name:
            index += 1
            continue
        index = closing(tokens, opening) + 1


def _without_level(tokens: Tokens) -> Tokens:
    return tokens[:-2] if tokens[2:] and tokens[-2].text == "," and tokens[-1].text.isdigit() else tokens


def _named_in(file: File, name: str, key: str) -> Registration | None:
    if not re.search(rf"\(\s*{re.escape(name)}\b", file.text) if name in file.text else True:
        return None
    for declaration in file.declarations:
        if declaration.kind == "registration" and declaration.names[0] == name:
            for registration in registrations(file, declaration):
                if registration.name == name and key in registration.settings:
                    return registration
    return None


def find_registration(near: Registration, name: str, device: str) -> Registration | None:
    """The registration that gives `name` its kernel for a device. Only a CPU one is sought far off."""
    file, key = near.file, f"FCompute<{device}>"
    cache, snapshot = file.project.cache, file.project.snapshot
    folder, suffix = posixpath.dirname(file.path), ".cu" if device == "gpu" else ".cc"
    above = posixpath.dirname(folder)

    def paths() -> Iterator[str]:
        yield posixpath.splitext(file.path)[0] + suffix
        if (above, suffix) not in cache:
            cache[above, suffix] = [path for path in snapshot.files(above) if path.endswith(suffix)]
        # A family of operators is spread over files with like names, here and in the next folder.
        family = "_".join(posixpath.basename(file.path).removeprefix("np_").split("_")[:2])
        relatives = [path for path in cache[above, suffix] if family in posixpath.basename(path)]
        yield from sorted(relatives, key=lambda path: posixpath.dirname(path) != folder)
        if device == "cpu":
            yield from snapshot.search([name], [suffix], words=True)

    if (file.path, name, key) not in cache:
        siblings = registrations(file, near.definition.declaration)
        found = next((each for each in siblings if each.name == name and key in each.settings), None)
        candidates = (_named_in(file.other(path), name, key) for path in paths())
        cache[file.path, name, key] = found or next(filter(None, candidates), None)
    registration: Registration | None = cache[file.path, name, key]
    return registration


def setting_span(registration: Registration, key: str) -> Span:
    tokens = registration.tokens(key)
    return cover(tokens) if tokens else registration.span
