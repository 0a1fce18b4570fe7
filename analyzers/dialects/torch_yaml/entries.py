"""Reads the entries of `derivatives.yaml`: a schema, and the tokens of its formulas."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import yaml

from analyzers.dialects.torch_yaml.schemas import Schema, read_schema
from analyzers.syntax.cpp.macros import expand
from analyzers.syntax.cpp.outline import YAML_ITEM
from analyzers.syntax.cpp.preprocess import Text
from analyzers.syntax.cpp.tokens import Tokens, tokenize
from analyzers.syntax.tree import Span

_NO_RULE = ("non_differentiable", "not_implemented", "not_implemented_list")


@dataclass
class Entry:
    schema: Schema
    #: With the overload, where the file has several.
    name: str
    span: Span
    #: By the arguments that each gives the gradients of, and by the outputs that each gives the tangents of.
    backward: dict[tuple[str, ...], Tokens] = field(default_factory=dict)
    forward: dict[tuple[str, ...], Tokens] = field(default_factory=dict)
    #: The outputs that are declared to have no gradient.
    constant_outputs: set[int] = field(default_factory=set)

    @cached_property
    def differentiated(self) -> set[str]:
        return {name for names in self.backward for name in names}

    @cached_property
    def live_outputs(self) -> list[str]:
        """Those with a gradient. Formulas that speak only of `grad` give one to the first alone."""
        live = [name for index, name in enumerate(self.schema.outputs) if index not in self.constant_outputs]
        words = {token.text for tokens in self.backward.values() for token in tokens}
        return live[:1] if "grad" in words else live


class Listing:
    def __init__(self, path: str, text: str) -> None:
        self.text = text
        self.items = list(YAML_ITEM.finditer(text))
        self.names = re.findall(r"^- name: +(\w+)", text, re.MULTILINE)
        # Without C++ comments and with escaped quotes made plain. Nothing moves.
        text = re.sub(r"/\*[^*\n]*\*/", lambda comment: " " * len(comment[0]), text)
        self.plain = Text(path, re.sub(r'\\"([^"\\\n]*)\\"', r' "\1" ', text))

    def entry(self, item: re.Match[str]) -> Entry | None:
        """None if it has no formula. Raises `yaml.YAMLError`."""
        root = yaml.compose(item[0], getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        fields = _mapping(root.value[0]) if isinstance(root, yaml.SequenceNode) else {}
        name = fields.pop("name", None)
        schema = read_schema(name.value) if isinstance(name, yaml.ScalarNode) else None
        if not schema:
            return None
        overload = schema.overload * (self.names.count(schema.name) > 1)
        entry = Entry(schema, schema.name + overload, self.plain.span(*item.span()))
        fields |= _mapping(_mapping(fields.pop("dispatch", None)).get("Default"))
        inputs = {argument.name for argument in schema.arguments}
        for key, node in fields.items():
            names = tuple(key.replace(" ", "").split(","))
            if key == "output_differentiability" and isinstance(node, yaml.SequenceNode):
                entry.constant_outputs = {at for at, flag in enumerate(node.value) if flag.value == "False"}
            elif isinstance(node, yaml.ScalarNode) and (tokens := _formula(self.plain, item.start(), node)):
                if inputs.issuperset(names):
                    entry.backward[names] = tokens
                elif {*schema.outputs, "result"}.issuperset(names):
                    entry.forward[names] = tokens
        return entry if entry.backward else None

    @cached_property
    def differentiable(self) -> set[str]:
        """The operators that have an entry, and lack no formula in it."""
        return {*self.names} - {
            re.findall(r"\w+", item[0])[1] for item in self.items if "not_implemented" in item[0]
        }

    def callers(self, name: str) -> Iterator[Entry]:
        """The entries of forward operators whose backward formulas call this one."""
        for item in self.items:
            with suppress(yaml.YAMLError, RecursionError):
                entry = self.entry(item) if name in item[0] else None
                if entry and "backward" not in entry.name and calls(entry, name):
                    yield entry


def calls(entry: Entry, name: str) -> bool:
    return any(mentions(tokens, name) for tokens in entry.backward.values())


def mentions(tokens: Tokens, name: str) -> bool:
    return any(token.text.removesuffix("_symint") == name for token in tokens)


@lru_cache(maxsize=4)
def listing(path: str, text: str) -> Listing:
    return Listing(path, text)


def _mapping(node: Any) -> dict[str, Any]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {key.value: value for key, value in pairs if isinstance(key, yaml.ScalarNode)}


def _formula(plain: Text, offset: int, node: Any) -> Tokens:
    start, end = offset + node.start_mark.index, offset + node.end_mark.index
    if node.style in ('"', "'"):
        start, end = start + 1, end - 1
    elif node.style:
        start = plain.text.find("\n", start)
    tokens = expand(tokenize(plain, plain.text, start, end), lambda name: None)
    return () if not tokens or tokens[0].text in _NO_RULE else tokens
