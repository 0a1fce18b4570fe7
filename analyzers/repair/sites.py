"""A place in a rule that an edit may change, and a candidate edit to it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from analyzers.dialects.torch.context import Context
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.values import MISSING, Instance
from analyzers.repair.source import HOLE, NOWHERE, SIGN, Piece, Source, Splice, fill, parse
from analyzers.repair.watching import Watch, own_nodes
from analyzers.syntax import tree

GENERATOR = re.compile(r"\b(\w+)\.(?:mul|div|square)\(")
NUMBER = re.compile(r"(\d*\.?\d*(?:[eE][-+]?\d+)?)([fFuUlL]*)")


@dataclass(eq=False)
class Candidate:
    """An edit of the node `old`. Most are never tried, so each is made only when it is."""

    kind: str
    #: Cheaper ones are tried first.
    cost: float
    old: tree.Node
    #: Gives the new node, and the splices that do the same to the text.
    make: Callable[[], tuple[tree.Node, list[Splice]]]


def is_number(value: object) -> bool:
    return type(value) in (int, float, complex)


def is_numeric(value: object) -> bool:
    return is_number(value) or isinstance(value, Array)


def is_float(value: object) -> bool:
    """In a kernel, all else is an address or a mask, and most of the code."""
    return type(value) is float or (isinstance(value, Array) and value.dtype.kind in "fc")


def name_piece(dotted: str) -> Piece:
    first, *rest = dotted.split(".")
    node: tree.Expr = tree.Name(NOWHERE, first)
    for name in rest:
        node = tree.Attribute(NOWHERE, node, name)
    return Piece(node, dotted)


def number_piece(value: float, text: str) -> Piece:
    return Piece(tree.Constant(NOWHERE, value), text, SIGN + 2 * (value >= 0))


def operands_at(watch: Watch, source: Source, statement: tree.Stmt) -> list[tuple[Piece, Any]]:
    """The numbers and arrays that a statement could name, with their values."""
    found: dict[str, tuple[Piece, Any]] = {}
    for name, value in watch.variables.get(statement, {}).items():
        found[name] = name_piece(name), value
        if isinstance(value, Instance | Context) and source.is_python:
            members = {f"{name}.{key}": one for key, one in value.attributes.items() if key.isidentifier()}
            found |= {text: (name_piece(text), one) for text, one in members.items()}
    function = watch.function_of(statement)
    for other in watch.statements:
        for node in own_nodes(other) if watch.function_of(other) is function else ():
            is_entry = isinstance(node, tree.Subscript) and isinstance(node.key, tree.Constant)
            if is_entry and isinstance(node, tree.Expr) and is_written(source, node):
                found.setdefault(source.of(node), (source.piece(deepcopy(node)), watch.values.get(node)))
    return [(piece, value) for piece, value in found.values() if is_numeric(value)]


def is_written(source: Source, node: tree.Node) -> bool:
    """Whether its span holds its own text, as that of a macro's body or of an implied conversion does not."""
    if node.span.path != source.path:
        return False
    if isinstance(node, tree.Name):
        return source.of(node).replace(" ", "") == node.name.rstrip("'")
    if isinstance(node, tree.Constant):
        return not is_number(node.value) or NUMBER.fullmatch(source.of(node)) is not None
    return all(child.span != node.span for child in tree.children(node))


@dataclass(eq=False)
class Site:
    node: tree.Node
    watch: Watch
    source: Source
    operands: list[tuple[Piece, Any]]
    #: The numbers that the forward and the rules spell out.
    numbers: list[float]
    #: The factor that would make the gradient right, if one would.
    correction: float | None

    @property
    def parent(self) -> tree.Node:
        return self.watch.parents[self.node]

    @property
    def value(self) -> Any:
        """MISSING if the rule stopped before it."""
        return self.watch.values.get(self.node, MISSING)

    @property
    def piece(self) -> Piece:
        assert isinstance(self.node, tree.Expr)
        return self.source.piece(self.node)

    def replaced_by(self, new: Piece) -> tuple[tree.Node, list[Splice]]:
        return new.node, [self.source.put(self.node, self.parent, new)]

    def becomes(self, kind: str, cost: float, new: Piece) -> Candidate:
        return Candidate(kind, cost, self.node, partial(self.replaced_by, new))

    def edited(self, kind: str, cost: float, new: tree.Node, *splices: Splice | None) -> Iterator[Candidate]:
        if all(splices):
            yield Candidate(kind, cost, self.node, lambda: (new, [one for one in splices if one]))

    def wrapped(
        self, kind: str, cost: float, templates: list[str], other: Piece | None = None
    ) -> Iterator[Candidate]:
        for rank, template in enumerate(templates):
            if all(letter in "AB" or letter in self.graph_names for letter in HOLE.findall(template)):
                yield Candidate(kind, cost + rank / 10, self.node, partial(self.filled, template, other))

    def filled(self, template: str, other: Piece | None) -> tuple[tree.Node, list[Splice]]:
        holes = {"A": self.piece, "B": other or self.piece, **self.graph_names}
        return self.replaced_by(fill(template, self.source.is_python, holes))

    @cached_property
    def function_text(self) -> str:
        return self.source.of(self.watch.function_of(self.node))

    @cached_property
    def graph_names(self) -> dict[str, Piece]:
        if self.source.is_python:
            return {}
        generator, parameters = (
            GENERATOR.search(self.function_text),
            self.watch.function_of(self.node).parameters,
        )
        names = {"G": generator and generator[1], "N": parameters[0].name if parameters else None}
        return {letter: name_piece(name) for letter, name in names.items() if name}

    def literal(self, number: float) -> Piece:
        """A new number, of the type that the code around it computes in."""
        text = f"{number:.9g}"
        if self.source.is_python or self.source.path.endswith(".yaml"):
            return number_piece(float(text) if "." in text or "e" in text else int(text), text)
        text = text if "." in text or "e" in text else text + ".0"
        around = self.function_text
        if "static_cast<T>" in self.source.text and "NodeEntry" not in around:
            text = f"static_cast<{'MPType' if 'MPType' in self.source.of(self.parent) else 'T'}>({text})"
            return Piece(parse(text, False), text)
        return number_piece(float(text), text if "NodeEntry" in around else text + "f")
