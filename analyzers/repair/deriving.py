"""The gradient that the core derives from the forward, as a formula in the author's names and notation."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from analyzers.dialects.sampling import Data
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.repair.algebra import Formula, Printed, Printer, applied, choice, within
from analyzers.repair.blame import equals
from analyzers.repair.masks import plain_masks
from analyzers.repair.sites import Candidate, Site, is_number
from analyzers.repair.source import ATOM, PRODUCT, Piece, parse
from analyzers.syntax.python import ParseError
from analyzers.verify.compare import Outcome
from autograd_core import GraphError, NotDifferentiableError, Program, append_backward, trace

UPSTREAM = "upstream"
#: A longer formula is no help as a suggestion.
LONGEST = 130
MOST_OPS = 120
MOST_MASKS = 4
OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
#: A threshold this far out, like that of a softplus, changes no value.
FAR = 15
MODULE_CALL = re.compile(r"\b(torch|np|anp|jnp|numpy|xp|tf|paddle|pt|F|nd)\.\w+\(")

ARITHMETIC: dict[str, Callable[..., Formula]] = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a + -b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a * b**-1,
    "negative": lambda a: -a,
    "reciprocal": lambda a: a**-1,
    "square": lambda a: a**2,
    "sqrt": lambda a: a**0.5,
    "power": lambda a, b: applied("pow", a, b) if b.powers else a**b.number,
    "sech": lambda a: applied("cosh", a) ** -1,
    "where": choice,
}
#: The ops that change no element, in the formula of a real elementwise operator.
SILENT = ("identity", "astype", "broadcast_to", "conjugate", "conj", "real", "stop_gradient")
SPELLINGS = {
    "matmul": "@", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==",
    "not_equal": "!=", "logical_and": "&", "logical_or": "|", "expit": "sigmoid", "absolute": "abs",
}  # fmt: skip


class Unprintable(Exception):
    """The gradient needs an op that has no short spelling."""


@dataclass
class Derivation:
    """The traced forward with its gradient ops, and every variable's value on the probe."""

    program: Program
    gradients: dict[str, str]
    values: dict[str, Data]

    @classmethod
    def of(cls, outcome: Outcome) -> Derivation | None:
        problem = outcome.problem
        if problem.order > 1 or len(outcome.cotangents) != 1:
            return None
        labels = [variable.label for variable in problem.variables]
        upstream = UPSTREAM + "_" * (UPSTREAM in labels)
        try:
            program = trace(lambda *tensors: problem.truth(tensors), *problem.point, names=labels)
            gradients = append_backward(program, upstream=upstream)
            if len(program.ops) > 10 * MOST_OPS:
                return None
            names = list(program.variables)
            values = program.run(*problem.point, *outcome.cotangents, fetch=names)
        except (Raised, Unsupported, GraphError, NotDifferentiableError, ValueError):
            return None
        return cls(program, gradients, {name: one.data for name, one in zip(names, values, strict=True)})

    def conditions(self, label: str) -> list[str]:
        """The comparisons on which a gradient depends."""
        ops = self.program.ops_for([self.gradients[label]])
        return [op.outputs[0] for op in ops if SPELLINGS.get(op.type) in OPPOSITES][:MOST_MASKS]

    def holds(self, condition: str, outcome: Outcome, value: float) -> bool:
        """Where the one input has this value throughout."""
        with np.errstate(all="ignore"):
            point = np.full_like(outcome.problem.point[0], value)
            (answer,) = self.program.run(point, *outcome.cotangents, fetch=[condition])
        return bool(answer.data.all())

    def formula(self, variable: str, known: list[tuple[str, Any]]) -> Formula:
        """`known` holds the names that may be used, with their values. May raise `Unprintable`."""
        if len(self.program.ops_for([variable])) > MOST_OPS:
            raise Unprintable
        makers = {op.outputs[0]: op for op in self.program.ops}
        made: dict[str, Formula | None] = {}

        def build(name: str) -> Formula:
            if name not in made:
                made[name] = None
                made[name] = self.named(name, known) or spell(name)
            if (formula := made[name]) is None:
                raise Unprintable
            return formula

        def spell(name: str) -> Formula:
            data, op = self.values[name], makers.get(name)
            if op is None:
                if name in self.program.constants and data.size and np.all(data == data.flat[0].real):
                    return Formula(float(data.flat[0].real))
                raise Unprintable
            if op.type == "where" and (plain := self.unguarded(op.inputs)):
                return build(plain)
            # A guard that only lets NaN through says nothing about a gradient.
            numeric = [one for one in op.inputs if one not in makers or makers[one].type != "isnan"]
            if op.type in ("logical_or", "bitwise_or") and len(numeric) == 1:
                return build(numeric[0])
            parts = [build(one) for one in op.inputs]
            # The core's stable forms, in terms of a value that the author has a name for.
            if op.type == "sech" and (tanh := name_of(np.tanh(self.values[op.inputs[0]]), known)):
                return (Formula(1) + -(applied(tanh) ** 2)) ** 0.5
            if op.type in ("expit", "sigmoid") and (mirror := name_of(1 - data, known)):
                return Formula(1) + -applied(mirror)
            if op.type in ARITHMETIC:
                return ARITHMETIC[op.type](*parts)
            if op.type in SILENT and data.dtype.kind != "c":
                return parts[0]
            if op.type == "transpose" and data.ndim == 2:
                return applied("T", *parts)
            if op.attributes:
                raise Unprintable
            if not any(part.powers for part in parts) and np.all(data == data.flat[0].real):
                return Formula(float(data.flat[0].real))
            return applied(SPELLINGS.get(op.type, op.type), *parts)

        try:
            return build(variable)
        except (OverflowError, ZeroDivisionError):
            raise Unprintable from None

    def unguarded(self, inputs: tuple[str, ...]) -> str | None:
        """The ordinary branch of a `where` that only guards against an exact value or an overflow."""
        test, then, otherwise = inputs
        tests = self.program.ops_for([test])[-2:]
        kinds = [op.type for op in tests]
        bounds = [self.program.constants.get(name, 0) for op in tests[-1:] for name in op.inputs]
        is_far = any(np.all(np.abs(bound) >= FAR) for bound in bounds)
        if self.values[test].all():
            return then if is_far or "not_equal" in kinds else None
        return otherwise if (is_far or "equal" in kinds) and not self.values[test].any() else None

    def named(self, name: str, known: list[tuple[str, Any]]) -> Formula | None:
        data = self.values[name]
        if data.dtype.kind == "b" or not data.size or np.all(np.isin(data, (0, 1, -1))):
            return None
        for text, value in known:
            # A number has a name only where the forward is given it, not where a rule makes it.
            given = name in self.program.constants and is_number(value) and np.all(data == value)
            if given or equals(value, data):
                return applied(text)
        return None


def name_of(data: Data, known: list[tuple[str, Any]]) -> str | None:
    return next((text for text, value in known if equals(value, data)), None)


def prefixed(prefix: str) -> Callable[[str, list[Printed]], str]:
    def call(name: str, parts: list[Printed]) -> str:
        if name == "T":
            return within(parts[0], ATOM) + ".T"
        return f"{prefix}{name}({', '.join(text for text, _ in parts)})"

    return call


def as_method(name: str, parts: list[Printed]) -> str:
    if name == "where":
        parts = [parts[1], parts[0], parts[2]]
    return (
        f"{within(parts[0], ATOM)}.{'t' if name == 'T' else name}({', '.join(text for text, _ in parts[1:])})"
    )


def plain_number(number: float) -> str:
    return f"{number:.10g}"


def printers(site: Site) -> list[Printer]:
    """The notations that the code at this site may be written in, likeliest first."""
    source = site.source
    if source.is_python:
        used = Counter(MODULE_CALL.findall(source.text)).most_common(2)
        calls = [*(prefixed(module + ".") for module, _ in used), as_method, prefixed("")]
        return [Printer(call, plain_number, has_power=True) for call in calls]
    calls = [prefixed("math::")] if "math::" in source.text else [as_method, prefixed("")]
    return [Printer(call, lambda number: site.literal(number).text, has_power=False) for call in calls]


def masked(site: Site, derivation: Derivation, label: str, known: list[tuple[str, Any]]) -> Iterator[str]:
    """What the author wrote, times a condition. Where a clamp was forgotten, that is all it lacks."""
    point = site.watch.outcome.problem.point
    own = (
        name_of(point[0], known)
        if len(point) == 1 and site.watch.outcome.problem.operator.elementwise
        else None
    )
    for name in derivation.conditions(label) if site.source.is_python else ():
        masks = plain_masks(own, partial(derivation.holds, name, site.watch.outcome)) if own else []
        with suppress(Unprintable):
            for test, _ in derivation.formula(name, known).powers:
                for symbol in (test.name, OPPOSITES[test.name]):
                    masks.append(f"({printers(site)[0].formula(applied(symbol, *test.arguments))[0]})")
        yield from (f"{site.piece.within(PRODUCT)} * {mask}" for mask in masks)


def is_readable(text: str) -> bool:
    """A choice within a choice, or within a condition, is the core's way of putting it and no author's."""
    is_nested = text.count("where(") > 1 or re.search(r"where\(.*\).*[<>]", text) is not None
    return len(text) <= LONGEST and "\n" not in text and not is_nested


def derived_candidates(site: Site) -> Iterator[Candidate]:
    """Replaces the expression that gives the wrong gradient."""
    outcome = site.watch.outcome
    derivation = Derivation.of(outcome) if isinstance(site.value, Array) else None
    if derivation is None:
        return
    label = outcome.problem.variables[outcome.variable].label
    arrays = [(piece.text, value) for piece, value in site.operands if isinstance(value, Array)]
    numbers = [(piece.text, value) for piece, value in site.operands if is_number(value)]
    texts = dict.fromkeys(masked(site, derivation, label, [*arrays, *numbers]), PRODUCT)
    for known in ([*arrays, *numbers], arrays):
        try:
            formula = derivation.formula(derivation.gradients[label], known)
        except Unprintable:
            continue
        texts.update(printer.formula(formula) for printer in printers(site))
    for text, level in texts.items():
        if not is_readable(text):
            continue
        try:
            node = parse(text, site.source.is_python)
        except ParseError:
            continue  # Not every notation can spell every formula: `2.pow(x)` is no Python.
        yield site.becomes("derived", 0, Piece(node, text, level))
