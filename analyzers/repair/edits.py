"""The small edits that are tried at one site. Each family is a function, and its costs rank it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields, replace
from itertools import combinations

from analyzers.interpreter.arrays import KERNEL, Array
from analyzers.interpreter.values import MISSING
from analyzers.repair import tables
from analyzers.repair.sites import (
    NUMBER,
    Candidate,
    Site,
    is_float,
    is_number,
    is_numeric,
    is_written,
    number_piece,
)
from analyzers.repair.source import NOWHERE, Piece, Splice
from analyzers.runtime.contract import Miscount
from analyzers.syntax import tree

Candidates = Iterator[Candidate]
PRODUCTS = ("*", "/", "c/", "@")
MOST_ITEMS_TO_SWAP = 8
MOST_MISSING_RESULTS = 12


def forms(site: Site, kind: str) -> list[str]:
    flavor = site.value.flavor.name if isinstance(site.value, Array) else ""
    return tables.NOTATIONS.get(flavor, tables.ARITHMETIC).get(kind, [])


def is_term(site: Site) -> bool:
    """Whether it is a whole float product, so that a sign or a factor on it covers all its parts."""
    parent = site.parent
    is_factor = isinstance(parent, tree.Binary) and parent.operator in PRODUCTS
    return is_float(site.value) and not is_factor and not isinstance(parent, tree.Unary | tree.Evaluate)


def awkwardness(site: Site) -> float:
    """A new sign or factor reads best on a whole statement's value, and worst on a receiver."""
    parent = site.parent
    if isinstance(parent, tree.Attribute | tree.Subscript):
        return 3.0
    if isinstance(parent, tree.Assign | tree.Return | tree.Collection):
        return (0.0 if isinstance(parent, tree.Assign) else 0.2) + 0.3 * isinstance(site.node, tree.Name)
    return 1.0


def signs(site: Site) -> Candidates:
    node = site.node
    if isinstance(node, tree.Unary) and node.operator in ("-", "~", "not"):
        yield site.becomes("sign", 1, site.source.piece(node.operand))
    elif is_term(site) or (is_number(site.value) and not isinstance(site.parent, tree.Unary)):
        yield from site.wrapped("sign", 2 + awkwardness(site), forms(site, "negate"))
    elif isinstance(site.value, Array) and site.value.dtype.kind == "b" and isinstance(node, tree.Name):
        yield from site.wrapped("sign", 4, ["~A"])


def factors(site: Site) -> Candidates:
    if not is_term(site) or isinstance(site.node, tree.Constant):
        return
    extra = awkwardness(site)
    for factor in [site.correction] if site.correction else [2.0, 0.5]:
        cost = extra + (4 if site.correction else 6)
        divisor = round(1 / factor)
        if divisor > 1 and abs(divisor * factor - 1) < 1e-6 and forms(site, "shrink"):
            yield from site.wrapped("factor", cost, forms(site, "shrink"), site.literal(divisor))
        elif factor != -1:
            yield from site.wrapped(
                "factor",
                cost + 2 * (round(factor, 2) != round(factor, 6)),
                forms(site, "scale"),
                site.literal(factor),
            )
    body = site.function_text
    for piece, value in site.operands:
        if isinstance(value, Array) and value.flavor is KERNEL and value.shape[1:] and not is_float(value):
            continue
        if isinstance(value, Array) or value not in (0, 1):
            # A number that equals the missing factor is very likely what is missing.
            fits = site.correction and is_number(value) and abs(value * value - site.correction**2) < 1e-6
            unread = body.count(piece.text) < 2
            cost = extra + (3 if fits else 5 if unread else 6.5)
            yield from site.wrapped("upstream", cost, forms(site, "times"), piece)
            yield from site.wrapped("operand", cost + 1.5, forms(site, "over"), piece)


def constants(site: Site) -> Candidates:
    node = site.node
    if not isinstance(node, tree.Constant):
        return
    value, text = node.value, site.source.of(node)
    if isinstance(value, bool):
        word = str(not value) if site.source.is_python else str(not value).lower()
        yield site.becomes("constant", 2.5, Piece(tree.Constant(NOWHERE, not value), word))
    elif isinstance(value, str) and site.correction and NUMBER.fullmatch(value.lstrip("-") or "?"):
        # A graph node's attributes are text.
        with suppress(ValueError):
            scaled = f"{float(value) * site.correction:.9g}"
            yield site.becomes("constant", 2, Piece(tree.Constant(NOWHERE, scaled), f'"{scaled}"'))
    elif type(value) in (int, float) and (spelling := NUMBER.fullmatch(text)):
        corrected = [value * site.correction, value / site.correction] if site.correction else []
        near = [value - 1, value + 1, value * 2, value / 2, 0, 1, 2, -1, 0.5, *site.numbers]
        is_float = isinstance(value, float)
        for rank, number in enumerate(dict.fromkeys(float(f"{one:.9g}") for one in [*corrected, *near])):
            new = int(number) if number.is_integer() and not is_float else number
            # A number that only fits is a worse guess than one that the code or a slip suggests.
            odd = round(number, 3) != number and number not in site.numbers
            if number != value and not (number <= 0 and isinstance(site.parent, tree.Unary)):
                suffix = spelling[2] if isinstance(new, float) == is_float else ""
                # Dropping a factor reads better than making it 1.
                idle = number == 1 and isinstance(site.parent, tree.Binary) and site.parent.operator == "*"
                cost = 2 + rank / 8 + 3 * odd + 2 * idle
                yield site.becomes("constant", cost, number_piece(new, repr(new) + suffix))


def axes(site: Site) -> Candidates:
    node, value = site.node, site.value
    if isinstance(node, tree.Unary) and isinstance(node.operand, tree.Constant) and type(value) is int:
        for axis in (0, 1):
            yield site.becomes("axis", 2.5, number_piece(axis, str(axis)))
    callee = node.function if isinstance(node, tree.Call) and site.source.is_python else None
    if (
        isinstance(node, tree.Call)
        and isinstance(callee, tree.Attribute)
        and callee.name in tables.REDUCTIONS
    ):
        given = [*node.arguments, *node.keywords]
        for word in tables.KEEP_AXES if given and len(node.keywords) < 2 else ():
            keeping = [*node.keywords, tree.Keyword(NOWHERE, word, tree.Constant(NOWHERE, True))]
            splice = site.source.insertion(site.source.extent(given[-1])[1], f", {word}=True")
            yield from site.edited("axis", 3, replace(node, keywords=keeping), splice)
    if not isinstance(value, Array) or value.flavor.name in tables.NOTATIONS or value.flavor is KERNEL:
        return
    if value.dtype.kind == "c":
        yield from site.wrapped("conjugate", 3 + (not isinstance(node, tree.Name)), tables.CONJUGATES)
    if site.watch.outcome.problem.operator.elementwise and not site.watch.outcome.stop:
        return
    if len(value.shape) > 1:
        in_product = isinstance(site.parent, tree.Call | tree.Attribute) or "@" in site.source.of(site.parent)
        yield from site.wrapped("transpose", 4 if in_product else 7, tables.TRANSPOSES[site.source.is_python])
    if site.watch.outcome.stop:
        yield from site.wrapped("broadcast", 4 + awkwardness(site), tables.SUMS if is_term(site) else [])
    if site.watch.outcome.stop or isinstance(site.parent, tree.Binary):
        yield from site.wrapped("axis", 5, tables.NEW_AXES[: 1 + site.source.is_python])


def operators(site: Site) -> Candidates:
    node, source = site.node, site.source
    if isinstance(node, tree.Binary | tree.Update):
        left, right = (node.left, node.right) if isinstance(node, tree.Binary) else (node.target, node.value)
        for rank, symbol in enumerate(tables.OPERATORS.get(node.operator, ())):
            if source.is_python or symbol not in ("@", "**"):
                kind = "sign" if {symbol, node.operator} == {"+", "-"} else "operator"
                lowered = "c/" if symbol == "/" and not source.is_python else symbol
                splice = source.between(left, right, node.operator.removeprefix("c"), symbol)
                yield from site.edited(kind, 1.5 + 2 * rank, replace(node, operator=lowered), splice)
    elif isinstance(node, tree.Compare) and len(node.operators) == 1:
        for rank, symbol in enumerate(tables.COMPARISONS.get(node.operators[0], ())):
            splice = source.between(node.operands[0], node.operands[1], node.operators[0], symbol)
            yield from site.edited("comparison", 2 + rank / 2, replace(node, operators=[symbol]), splice)


def is_literal(site: Site) -> bool:
    node = site.node.operand if isinstance(site.node, tree.Unary) else site.node
    return isinstance(node, tree.Constant) and is_number(node.value)


def operands(site: Site) -> Candidates:
    node, value = site.node, site.value
    is_leaf = isinstance(node, tree.Name | tree.Attribute) or is_literal(site)
    is_unknown = value is MISSING or (value is None and site.watch.outcome.stop is not None)
    if not is_leaf or not isinstance(node, tree.Expr) or not (is_numeric(value) or is_unknown):
        return
    for piece, other in site.operands:
        if piece.text == site.piece.text or (is_literal(site) and isinstance(other, Array)):
            continue
        if site.watch.outcome.trace.launches and is_float(value) and not is_float(other):
            continue
        alike = isinstance(value, Array) == isinstance(other, Array)
        fits = alike and (not isinstance(other, Array) or other.shape == value.shape)
        yield site.becomes("operand", 3 if fits else 4.5 if alike else 6.5, piece)
    if isinstance(value, Array) and isinstance(node, tree.Name) and value.dtype.kind == "f":
        yield from site.wrapped("operand", 7, forms(site, "complement"))


def removals(site: Site) -> Candidates:
    """Keeps one part of an expression: a factor, a term or a call was one too many."""
    node = site.node
    parts: list[tree.Expr] = []
    if isinstance(node, tree.Binary):
        parts = [node.left, node.right]
    elif isinstance(node, tree.Attribute):
        parts = [node.owner]
    elif isinstance(node, tree.Call):
        parts = [
            *([node.function.owner] if isinstance(node.function, tree.Attribute) else []),
            *node.arguments,
        ]
    for part in parts:
        if is_written(site.source, part) and is_surplus_factor(site, part):
            yield site.becomes("factor", 1.5, site.source.piece(part))
        elif isinstance(site.watch.values.get(part), Array) and is_written(site.source, part):
            # Dropping a plain number or a call without operands loses nothing that the author computed.
            rest = [one for one in parts if one is not part and is_numeric(site.watch.values.get(one))]
            plain = all(isinstance(one, tree.Constant) for one in rest)
            yield site.becomes("removal", 3.5 if plain else 4.5, site.source.piece(part))


def is_surplus_factor(site: Site, kept: tree.Expr) -> bool:
    """Whether the rest is the very number by which the gradient is off. To cancel it would read badly."""
    node = site.node
    if not isinstance(node, tree.Binary) or node.operator not in ("*", "/", "c/") or not site.correction:
        return False
    other = node.right if kept is node.left else node.left
    number = other.value if isinstance(other, tree.Constant) and is_number(other.value) else 1
    return number != 1 and abs(number * site.correction ** (1 if node.operator == "*" else -1) - 1) < 1e-6


def siblings(site: Site) -> Candidates:
    node, source = site.node, site.source
    if isinstance(node, tree.Call) and isinstance(node.function, tree.Name | tree.Attribute):
        callee = node.function
        for rank, name in enumerate(sibling_names(callee.name)):
            new = replace(node, function=replace(callee, name=name))
            splice = source.ending(callee, callee.name.lstrip("."), name.lstrip("."))
            yield from site.edited("sibling", 2.2 + rank / 2, new, splice)
    elif isinstance(node, tree.Constant) and isinstance(node.value, str) and not source.is_python:
        for name in sibling_names(node.value):
            splice = source.ending(node, f'"{node.value}"', f'"{name}"')
            yield from site.edited("sibling", 2.5, replace(node, value=name), splice)


def sibling_names(name: str) -> list[str]:
    """The name with each known ending, such as the `mul` of `elemwise_mul` or `mul_`, exchanged."""
    stem = name.rstrip("_")
    starts = [0, *(found.end() for found in re.finditer(r"[_:.]+", stem))]
    return [
        stem[:start] + other + name[len(stem) :]
        for start in starts
        for other in tables.SIBLINGS.get(stem[start:], ())
    ]


def exchanges(site: Site) -> Candidates:
    """Two results, arguments, operands or branches in each other's places."""
    node = site.node
    parts: list[tree.Expr] = []
    if isinstance(node, tree.Collection):
        parts = node.items
    elif isinstance(node, tree.Call):
        receiver = [node.function.owner] if isinstance(node.function, tree.Attribute) else []
        parts = [one for one in [*receiver, *node.arguments] if is_numeric(site.watch.values.get(one))]
    elif isinstance(node, tree.Binary) and (node.operator not in "+*" or isinstance(site.value, tuple)):
        parts = [node.left, node.right]
    elif isinstance(node, tree.Conditional):
        parts = [node.then, node.otherwise]
    for first, second in combinations(parts[:MOST_ITEMS_TO_SWAP], 2):
        pieces = site.source.piece(first), site.source.piece(second)
        if pieces[0].text != pieces[1].text and all(is_written(site.source, one) for one in (first, second)):
            splices = [
                site.source.put(old, site.watch.parents[old], new)
                for old, new in ((first, pieces[1]), (second, pieces[0]))
            ]
            new = exchanged(node, {first: second, second: first})
            yield from site.edited("swapped", 2 if isinstance(node, tree.Collection) else 2.8, new, *splices)


def exchanged(node: tree.Node, swaps: dict[tree.Expr, tree.Expr]) -> tree.Node:
    def part(value: object) -> object:
        if isinstance(value, tree.Expr):
            is_callee = isinstance(node, tree.Call) and value is node.function
            return exchanged(value, swaps) if is_callee else swaps.get(value, value)
        return list(map(part, value)) if isinstance(value, list) else value

    return replace(node, **{slot.name: part(getattr(node, slot.name)) for slot in fields(node)[1:]})  # type: ignore[arg-type]


def results(site: Site) -> Candidates:
    """A `None` too few, a result too many, or no `return` at all."""
    node, source, stop = site.node, site.source, site.watch.outcome.stop
    if not source.is_python or stop is None:
        return
    if isinstance(node, tree.Return) and node.value and is_written(source, node):
        is_tuple = isinstance(node.value, tree.Collection) and bool(node.value.items)
        items = node.value.items if isinstance(node.value, tree.Collection) and is_tuple else [node.value]
        missing = min(stop.wanted - stop.returned, MOST_MISSING_RESULTS) if isinstance(stop, Miscount) else 0
        extents = [source.extent(item) for item in items]
        for place in range(len(items), -1, -1) if missing > 0 else ():
            filled = [*items[:place], *[tree.Constant(NOWHERE, None)] * missing, *items[place:]]
            splice = source.insertion(extents[0][0], "None, " * missing)
            if place:
                splice = source.insertion(after_parentheses(site, items[place - 1]), ", None" * missing)
            new = replace(node, value=tree.Collection(NOWHERE, "tuple", filled))
            yield from site.edited("count", -place / 100, new, splice)
        # An array input may be owed a gradient that the rule has worked out and not returned.
        problem = site.watch.outcome.problem
        owed = [one.name for one in problem.operator.parameters][len(items) : len(items) + 1]
        is_owed = missing == 1 and any(one.parameter in owed for one in problem.variables)
        for piece in [piece for piece, value in site.operands if is_owed and isinstance(value, Array)]:
            new = replace(node, value=tree.Collection(NOWHERE, "tuple", [*items, piece.node]))
            splice = source.insertion(after_parentheses(site, items[-1]), f", {piece.text}")
            yield from site.edited("count", -1, new, splice)
        for place in range(1, len(items)) if missing < 0 else ():
            new = replace(node, value=tree.Collection(NOWHERE, "tuple", items[:place] + items[place + 1 :]))
            yield from site.edited(
                "count", 1, new, Splice(source.path, extents[place - 1][1], extents[place][1], "")
            )
    elif isinstance(node, tree.Evaluate) and node is site.watch.function_of(node).body[-1]:
        splice = source.insertion(source.extent(node)[0], "return ")
        yield from site.edited("return", 0, tree.Return(node.span, node.value), splice)
    elif isinstance(node, tree.Assign) and node is site.watch.function_of(node).body[-1]:
        start, end = source.extent(node)
        indent = source.text[start - node.span.column : start]
        returning = tree.If(
            node.span, tree.Constant(NOWHERE, True), [node, tree.Return(node.span, node.targets[0])]
        )
        line_end = (source.text + "\n").find("\n", end)
        splice = source.insertion(line_end, f"\n{indent}return {source.of(node.targets[0])}")
        yield from site.edited("return", 0, returning, splice)


def after_parentheses(site: Site, item: tree.Node) -> int:
    """The end of an item, with the parentheses that enclose it alone."""
    start, end = site.source.extent(item)
    while site.source.text[start - 1] + site.source.text[end : end + 1] == "()":
        start, end = start - 1, end + 1
    return end


def copies(site: Site) -> Candidates:
    """Works out of place, so that nothing is overwritten."""
    node, source = site.node, site.source
    callee = node.function if isinstance(node, tree.Call) else None
    if isinstance(node, tree.Call) and isinstance(callee, tree.Attribute) and callee.name.endswith("_"):
        new = replace(node, function=replace(callee, name=callee.name[:-1]))
        yield from site.edited("copy", 4, new, source.ending(callee, "_", ""))
    elif isinstance(node, tree.Update) and isinstance(node.target, tree.Name) and source.is_python:
        value = tree.Binary(NOWHERE, node.operator, node.target, node.value)
        splices = [
            source.between(
                node.target, node.value, node.operator + "=", f"= {node.target.name} {node.operator}"
            ),
            source.put(node.value, value, source.piece(node.value)),
        ]
        yield from site.edited("copy", 4, tree.Assign(node.span, [node.target], value), *splices)
    elif isinstance(node, tree.Name) and isinstance(site.value, Array) and source.is_python:
        yield from site.wrapped("copy", 7, tables.COPIES if isinstance(site.parent, tree.Assign) else [])


FAMILIES: tuple[Callable[[Site], Candidates], ...] = (
    results, signs, operators, constants, siblings, exchanges, axes, operands, removals, factors, copies,
)  # fmt: skip
