"""A place in a rule that an edit may change, and a candidate edit to it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.values import MISSING, Instance
from analyzers.repair.source import HOLE, NOWHERE, SIGN, Piece, Source, Splice, fill, parse
from analyzers.repair.watching import Watch, own_nodes
from analyzers.syntax import tree

GENERATOR = re.compile(r"\b(\w+)\.(?:mul|div|square)\(")
NUMBER = re.compile(r"(\d*\.?\d*(?:[eE][-+]?\d+)?)([fFuUlL]*)")


@dataclass(eq=False)
class Candidate:
    """Puts `new` in the place of `old`. The splices do the same to the text."""

    kind: str
    #: Cheaper ones are tried first.
    cost: float
    old: tree.Node
    new: tree.Node
    splices: list[Splice]


def is_number(value: object) -> bool:
    return type(value) in (int, float, complex)


def is_numeric(value: object) -> bool:
    return is_number(value) or isinstance(value, Array)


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
        if isinstance(value, Instance) and source.is_python:
            members = {f"{name}.{key}": one for key, one in value.attributes.items() if key.isidentifier()}
            found |= {text: (name_piece(text), one) for text, one in members.items()}
    function = watch.function_of(statement)
    for other in watch.statements:
        for node in own_nodes(other) if watch.function_of(other) is function else ():
            is_entry = isinstance(node, tree.Subscript) and isinstance(node.key, tree.Constant)
            if is_entry and isinstance(node, tree.Expr) and is_written(source, node):
                found.setdefault(source.of(node), (source.piece(node), watch.values.get(node)))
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

    def becomes(self, kind: str, cost: float, new: Piece) -> Candidate:
        return Candidate(kind, cost, self.node, new.node, [self.source.put(self.node, self.parent, new)])

    def edited(self, kind: str, cost: float, new: tree.Node, *splices: Splice | None) -> Iterator[Candidate]:
        if all(splices):
            yield Candidate(kind, cost, self.node, new, [one for one in splices if one])

    def wrapped(
        self, kind: str, cost: float, templates: list[str], other: Piece | None = None
    ) -> Iterator[Candidate]:
        for rank, template in enumerate(templates):
            holes = {"A": self.piece, "B": other}
            if not self.source.is_python:
                holes |= self.graph_names()
            given = {letter: piece for letter, piece in holes.items() if piece}
            if given.keys() >= set(HOLE.findall(template)):
                yield self.becomes(kind, cost + rank / 10, fill(template, self.source.is_python, given))

    def graph_names(self) -> dict[str, Piece | None]:
        function = self.watch.function_of(self.node)
        generator = GENERATOR.search(self.source.of(function))
        first = function.parameters[0].name if function.parameters else None
        return {
            "G": name_piece(generator[1]) if generator else None,
            "N": name_piece(first) if first else None,
        }

    def literal(self, number: float) -> Piece:
        """A new number, of the type that the code around it computes in."""
        text = f"{number:.9g}"
        if self.source.is_python or self.source.path.endswith(".yaml"):
            return number_piece(float(text) if "." in text or "e" in text else int(text), text)
        text = text if "." in text or "e" in text else text + ".0"
        around = self.source.of(self.watch.function_of(self.node))
        if "static_cast<T>" in self.source.text and "NodeEntry" not in around:
            text = f"static_cast<{'MPType' if 'MPType' in self.source.of(self.parent) else 'T'}>({text})"
            return Piece(parse(text, False), text)
        return number_piece(float(text), text if "NodeEntry" in around else text + "f")
