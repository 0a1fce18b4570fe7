"""Reads one entry of `derivatives.yaml`: its schema, and the tokens of its formulas."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from analyzers.interpreter.values import MISSING
from analyzers.syntax.cpp.macros import expand
from analyzers.syntax.cpp.preprocess import Text
from analyzers.syntax.cpp.tokens import Tokens, tokenize

_SCHEMA = re.compile(r"(\w+)(\.\w+)?\((.*)\) -> (.*)")
_ARGUMENT = re.compile(r"\s*(\S+) (\w+)(?:=(.*))?")
_COMMA = re.compile(r",(?![^\[(]*[\])])")
_ALIASING = re.compile(r"\([a-z]!?( -> \*)?\)")
_DEFAULTS = {"None": None, "True": True, "False": False, "Mean": 1}
_NO_RULE = ("non_differentiable", "not_implemented", "not_implemented_list")


@dataclass(frozen=True)
class Argument:
    name: str
    #: As in the schema, less any note on aliasing.
    type: str
    default: Any
    keyword_only: bool


@dataclass
class Entry:
    name: str
    overload: str
    arguments: list[Argument]
    outputs: list[str]
    #: By the arguments that each gives the gradients of, and by the outputs that each gives the tangents of.
    backward: dict[tuple[str, ...], Tokens] = field(default_factory=dict)
    forward: dict[tuple[str, ...], Tokens] = field(default_factory=dict)
    #: The outputs that are declared to have no gradient.
    constant_outputs: set[int] = field(default_factory=set)

    @property
    def is_in_place(self) -> bool:
        return self.name.endswith("_") and not self.name.endswith("__")


def listing(path: str, text: str) -> Text:
    """The file without C++ comments and with escaped quotes made plain. Nothing moves."""
    text = re.sub(r"/\*[^*\n]*\*/", lambda comment: " " * len(comment[0]), text)
    return Text(path, re.sub(r'\\"([^"\\\n]*)\\"', r' "\1" ', text))


def read_entry(text: str, plain: Text, start: int, end: int) -> Entry | None:
    """None if it has no formula. Raises `yaml.YAMLError`."""
    item = yaml.compose(text[start:end], getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    fields = _mapping(item.value[0]) if isinstance(item, yaml.SequenceNode) else {}
    name = fields.pop("name", None)
    schema = _SCHEMA.fullmatch(_ALIASING.sub("", name.value)) if isinstance(name, yaml.ScalarNode) else None
    if not schema:
        return None
    returned = [part.split() for part in schema[4].strip("()").split(",")]
    unnamed = ["result"] if len(returned) == 1 else [f"result{index}" for index in range(len(returned))]
    outputs = [words[1] if words[1:] else name for words, name in zip(returned, unnamed, strict=True)]
    entry = Entry(schema[1], schema[2] or "", _arguments(schema[3]), outputs)
    fields |= _mapping(_mapping(fields.pop("dispatch", None)).get("Default"))
    inputs = {argument.name for argument in entry.arguments}
    for key, node in fields.items():
        names = tuple(key.replace(" ", "").split(","))
        if key == "output_differentiability" and isinstance(node, yaml.SequenceNode):
            entry.constant_outputs = {index for index, flag in enumerate(node.value) if flag.value == "False"}
        elif isinstance(node, yaml.ScalarNode) and (tokens := _formula(plain, start, node)):
            if inputs.issuperset(names):
                entry.backward[names] = tokens
            elif {*outputs, "result"}.issuperset(names):
                entry.forward[names] = tokens
    return entry if entry.backward else None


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


def _arguments(text: str) -> list[Argument]:
    arguments, keyword_only = [], False
    for part in _COMMA.split(text):
        keyword_only |= part.strip() == "*"
        if found := _ARGUMENT.fullmatch(part):
            default = MISSING if found[3] is None else _default(found[3])
            arguments.append(Argument(found[2], found[1], default, keyword_only))
    return arguments


def _default(text: str) -> Any:
    try:
        return _DEFAULTS[text] if text in _DEFAULTS else json.loads(text.replace("'", '"'))
    except (ValueError, RecursionError):
        return None  # A named constant such as a memory format, which changes no value.
