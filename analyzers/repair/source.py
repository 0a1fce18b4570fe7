"""Edits to source text that keep its formatting, each with the tree that the new text would lower to."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import fields, replace
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from analyzers.catalog import PYTHON
from analyzers.interpreter.project import Project
from analyzers.repair.merging import NEARBY
from analyzers.results import Edit
from analyzers.syntax import tree
from analyzers.syntax.outline import STRING_OR_COMMENT

NOWHERE = tree.Span("", 0, 0, 0, 0)
#: The capital letters in a template that stand for pieces.
HOLE = re.compile(r"\b[ABGN]\b")
NATIVE_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|//[^\n]*|/\*.*?\*/', re.DOTALL)
SUM, PRODUCT, SIGN, POWER, ATOM = 4, 6, 7, 8, 9
LEVELS = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "c/": PRODUCT, "**": POWER}
#: These bind as a product does, but cannot be regrouped with one.
LEVELS |= dict.fromkeys(("@", "%", "c%", "//"), PRODUCT - 1)


class Piece(NamedTuple):
    """An expression both ways. `level` says how tightly its text binds."""

    node: tree.Expr
    text: str
    level: int = ATOM

    def within(self, needed: int) -> str:
        return f"({self.text})" if self.level < needed else self.text


class Splice(NamedTuple):
    path: str
    start: int
    end: int
    text: str


def level_of(node: tree.Node) -> int:
    if isinstance(node, tree.Binary):
        return LEVELS.get(node.operator, 3)
    if isinstance(node, tree.Unary):
        return 1 if node.operator == "not" else SIGN
    if isinstance(node, tree.Collection):
        return -1 if node.kind == "tuple" else ATOM
    loose: dict[type, int] = {
        tree.Conditional: 0,
        tree.Lambda: 0,
        tree.Bind: -1,
        tree.Logical: 1,
        tree.Compare: 2,
    }
    return loose.get(type(node), ATOM)


def level_needed(parent: tree.Node, child: tree.Node) -> int:
    """How tightly an expression must bind to stand in `child`'s place without parentheses."""
    if isinstance(parent, tree.Binary):
        level = level_of(parent)
        if parent.operator == "**":
            return ATOM if child is parent.left else SIGN
        if child is parent.left:
            return level
        return level if parent.operator in "+*" else level + 1 + (level == PRODUCT - 1)
    if isinstance(parent, tree.Unary):
        return PRODUCT if parent.operator == "-" else SIGN
    if isinstance(parent, tree.Attribute | tree.Subscript):
        return ATOM if child is parent.owner else -1
    if isinstance(parent, tree.Compare | tree.Logical | tree.Conditional):
        return level_of(parent) + 1
    return -1 if isinstance(parent, tree.Stmt) else 0


@lru_cache(maxsize=256)
def parse(text: str, python: bool) -> tree.Expr:
    if python:
        from analyzers.syntax.python import lower

        (statement,) = lower("", 0, text)
        assert isinstance(statement, tree.Evaluate)
        return statement.value
    from analyzers.syntax.cpp.lowering import lower_expression
    from analyzers.syntax.cpp.tokens import tokens_of

    return lower_expression(tokens_of(text, NOWHERE), lambda name: False)


def fill(template: str, python: bool, holes: dict[str, Piece]) -> Piece:
    """The template with a piece for each capital letter. Reviewed text only ever goes into the holes."""
    needs = dict.fromkeys(holes, -1)

    def build(node: object, parent: tree.Node | None = None) -> object:
        if isinstance(node, tree.Name) and node.name in holes:
            needs[node.name] = max(needs[node.name], level_needed(parent, node) if parent else -1)
            return holes[node.name].node
        if isinstance(node, tree.Node):
            parts = {slot.name: build(getattr(node, slot.name), node) for slot in fields(node)[1:]}
            return replace(node, **parts)  # type: ignore[arg-type]
        return [build(item, parent) for item in node] if isinstance(node, list) else node

    shape = parse(template, python)
    node = build(shape)
    assert isinstance(node, tree.Expr)
    text = HOLE.sub(lambda hole: holes[hole[0]].within(needs[hole[0]]), template)
    level = holes[template].level if template in holes else level_of(shape)
    # `-a * b` needs no parentheses, but is then a product.
    return Piece(
        node, text, min(level, PRODUCT) if template == "-A" and holes["A"].level == PRODUCT else level
    )


class Source:
    """The text of one file, addressed by offsets."""

    def __init__(self, project: Project, path: str) -> None:
        self.path, self.text = path, project.text(path)
        self.is_python = path.endswith(PYTHON)
        self.starts = [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def extent(self, node: tree.Node) -> tuple[int, int]:
        span = node.span
        return self.starts[span.line - 1] + span.column, self.starts[span.end_line - 1] + span.end_column

    def of(self, node: tree.Node) -> str:
        return self.text[slice(*self.extent(node))]

    def piece(self, node: tree.Expr) -> Piece:
        text = self.of(node)
        # Its line breaks may be legal only between parentheses.
        broken = self.is_python and "\n" in text and level_of(node) < ATOM
        return Piece(node, text, -2 if broken else level_of(node))

    def put(self, node: tree.Node, parent: tree.Node, new: Piece) -> Splice:
        """Replaces an expression, and adds or drops the parentheses around it as needed."""
        start, end = self.extent(node)
        needed = level_needed(parent, node)
        before, after = self.text[max(start - 200, 0) : start].rstrip(), self.text[end : end + 200].lstrip()
        if before.endswith("(") and after.startswith(")"):
            tight = self.text[start - 1] + self.text[end] == "()"
            if needed <= 0 or not tight or "\n" in new.text:
                return Splice(self.path, start, end, new.text)
            start, end = start - 1, end + 1
        text = new.within(needed)
        glued = text.startswith("-") and self.text[start - 1] == "-"
        return Splice(self.path, start, end, f"({text})" if glued else text)

    def between(self, left: tree.Node, right: tree.Node, old: str, new: str) -> Splice | None:
        """Replaces the operator between two operands."""
        at = self.text.find(old, self.extent(left)[1], self.extent(right)[0])
        return Splice(self.path, at, at + len(old), new) if at >= 0 else None

    def ending(self, node: tree.Node, old: str, new: str) -> Splice | None:
        end = self.extent(node)[1]
        return Splice(self.path, end - len(old), end, new) if self.text.endswith(old, 0, end) else None

    def insertion(self, at: int, text: str) -> Splice:
        return Splice(self.path, at, at, text)


def spliced(text: str, splices: Iterable[Splice], offset: int = 0) -> str:
    for splice in sorted(splices, reverse=True):
        text = text[: splice.start - offset] + splice.text + text[splice.end - offset :]
    return text


def keeping_comments(project: Project, splices: list[Splice]) -> list[Splice]:
    """Puts each comment that the splices would delete on a line of its own above them."""
    kept = Counter(comment for one in splices for comment in comments_in(one.path, one.text))
    hoisted = []
    for splice in splices:
        text = project.text(splice.path)
        start = text.rfind("\n", 0, splice.start) + 1
        line = text[start : splice.end]
        indent = line.removesuffix(line.lstrip())
        lost = ""
        for comment in comments_in(splice.path, text[splice.start : splice.end]):
            kept[comment] -= 1
            lost += f"{indent}{comment}\n" * (kept[comment] < 0)
        hoisted += [Splice(splice.path, start, start, lost)] if lost else []
    return [*hoisted, *splices]


def comments_in(path: str, text: str) -> list[str]:
    pattern = STRING_OR_COMMENT if path.endswith(PYTHON) else NATIVE_STRING_OR_COMMENT
    return [one for one in pattern.findall(text) if one[0] in "#/"]


def line_edits(project: Project, splices: Iterable[Splice]) -> list[Edit]:
    """The splices as whole lines."""
    groups: list[list[Splice]] = []
    for splice in sorted(splices):
        last = groups[-1][-1] if groups and groups[-1][-1].path == splice.path else None
        if last and project.text(splice.path).count("\n", last.end, splice.start) <= NEARBY:
            groups[-1].append(splice)
        else:
            groups.append([splice])
    edits = []
    for group in groups:
        text = project.text(group[0].path) + "\n"
        start, end = text.rfind("\n", 0, group[0].start) + 1, text.find("\n", group[-1].end)
        lines = text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 1
        edits.append(Edit(group[0].path, *lines, spliced(text[start:end], group, start)))
    return edits
