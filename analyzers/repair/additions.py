"""Edits that put back something that was left out.

They are never grounds for a slip, since leaving out a term is just what a deliberate approximation does.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from analyzers.interpreter.arrays import Array
from analyzers.repair import tables
from analyzers.repair.edits import Candidates, awkwardness, is_term
from analyzers.repair.sites import Site, is_number, is_written
from analyzers.repair.source import fill
from analyzers.syntax import tree

MOST_NUMBERS = 3


def is_arithmetic(site: Site) -> bool:
    value = site.value
    if not isinstance(site.node, tree.Expr) or isinstance(site.parent, tree.Evaluate):
        return False
    if isinstance(value, Array):
        return value.dtype.kind in "fc" and value.flavor.name not in tables.NOTATIONS
    return is_number(value) and not isinstance(site.node, tree.Constant)


def is_unread(site: Site, name: str) -> bool:
    """A variable that is made and never used is most likely what was left out."""
    return len(re.findall(rf"(?<![\w.]){re.escape(name)}\b", site.function_text)) == 1


def terms(site: Site) -> Candidates:
    if not is_arithmetic(site):
        return
    extra = min(awkwardness(site), 1) + (not isinstance(site.node, tree.Name)) / 2
    yield from site.wrapped("term", 5.5 + extra, tables.CONSTANT_TERMS)
    for number in [one for one in site.numbers if one > 1][:MOST_NUMBERS]:
        yield from site.wrapped("term", 6.5 + extra, ["A + B", "A - B", "A / B"], site.literal(number))
    arrays = [piece for piece, value in site.operands if isinstance(value, Array)]
    for piece, value in site.operands:
        if piece.text == site.piece.text or isinstance(value, Array) != isinstance(site.value, Array):
            continue
        unread = is_unread(site, piece.text)
        yield from site.wrapped("term", extra + (3.5 if unread else 7.5), tables.TERMS, piece)
        if type(value) is int:
            yield from site.wrapped("operand", extra + (4 if unread else 6), ["B * A"], piece)
        elif unread and isinstance(value, Array) and site.source.is_python:
            yield from site.wrapped("operand", extra + 5, ["A @ B", "B @ A", "B / A"], piece)
            for other in arrays if is_term(site) else ():
                both = fill("A * B", True, {"A": other, "B": piece})
                yield from site.wrapped("term", extra + 4.5, tables.TERMS[:2], both)


def calls(site: Site) -> Candidates:
    value = site.value
    if is_arithmetic(site) and isinstance(value, Array) and site.source.is_python:
        yield from site.wrapped("call", 7.5, tables.LOST_CALLS)
        if len(value.shape) > 1 and value.shape[-1] == value.shape[-2] and isinstance(site.node, tree.Name):
            yield from site.wrapped("term", 6, tables.WITH_TRANSPOSE)
        if value.shape and not site.watch.outcome.problem.operator.elementwise:
            yield from site.wrapped(
                "axis", 6.5, tables.LOST_AXES[site.watch.outcome.problem.operator.dialect == "torch"]
            )


def surplus_numbers(site: Site) -> Candidates:
    """Among sizes and options. `removals` does the same for arrays."""
    if isinstance(site.node, tree.Binary) and is_number(site.value):
        for part in (site.node.left, site.node.right):
            if is_written(site.source, part):
                yield site.becomes("removal", 4, site.source.piece(part))


ADDITIONS: tuple[Callable[[Site], Candidates], ...] = (terms, calls, surplus_numbers)
