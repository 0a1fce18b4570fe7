"""Finds the closed-form derivatives in a test that are wrong."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from analyzers.inputs.sampling import Data
from analyzers.interpreter.project import Project
from analyzers.rules.reading.curves import Curve, Mismatch, at_points, differ, mismatch, true_derivative
from analyzers.rules.reading.replay import Comparison, Local, Lost, Replay
from analyzers.rules.reading.replayed import Value, number
from analyzers.rules.reading.sources import Sources, dotted
from autograd_core import NotDifferentiableError, Tensor, record

#: Words that give the order of a derivative, in its name or in the name of the helper that checks it.
ORDER_WORDS = [
    (3, r"(?:grad_?){3}|third|3rd|\bd(?:3|dd)[fy]"),
    (2, r"(?:grad_?){2}|second|2nd|double|hess|\bd(?:2|d)[fy]|grad_?2"),
    (1, r"grad|deriv|prime|first|\bd[fy](?:_?dx)?\b"),
]
MOST_ROWS = 12
SHIFT = 1e-4
#: A smaller difference may be within the tolerance that the test's helpers use.
RELATIVE, ABSOLUTE = 0.02, 1e-3


class WrongExpectation(NamedTuple):
    #: Where the formula is.
    node: ast.stmt | ast.expr
    order: int
    mismatch: Mismatch
    #: The operator whose rule gives the same wrong value, so that the test passes.
    accomplice: str | None = None


def wrong_expectations(project: Project, path: str, test: ast.FunctionDef) -> Iterator[WrongExpectation]:
    rows = rows_of(test)
    found = [list(Examiner(project, path, test, row).examine()) for row in rows]
    for row, wrong in zip(rows, found, strict=True):
        # Where other rows are right, the fault is in this row.
        place = None if (all(found) and len(rows) > 1) or len(row) < 2 else list(row.values())[-1]
        yield from (one._replace(node=place or one.node) for one in wrong)


def rows_of(test: ast.FunctionDef) -> list[dict[str, ast.expr]]:
    """The cases of its first `parametrize` whose table is written in place."""
    for decorator in test.decorator_list:
        match decorator:
            case ast.Call(function, [ast.Constant(str(header)), ast.List(rows) | ast.Tuple(rows)]):
                names = re.findall(r"\w+", header)
                cells = [
                    row.elts if names[1:] and isinstance(row, ast.Tuple | ast.List) else [row] for row in rows
                ]
                if dotted(function).endswith("parametrize"):
                    return [
                        dict(zip(names, one, strict=True))
                        for one in cells[:MOST_ROWS]
                        if len(one) == len(names)
                    ]
    return [{}]


def order_in(name: str) -> int | None:
    return next((order for order, words in ORDER_WORDS if re.search(words, name.lower())), None)


class Examiner:
    def __init__(self, project: Project, path: str, test: ast.FunctionDef, row: dict[str, ast.expr]) -> None:
        self.project, self.test, self.row = project, test, row
        self.sources = Sources(project, path)

    def examine(self) -> Iterator[WrongExpectation]:
        try:
            replay = self.replay()
            for place, comparison in enumerate(replay.comparisons):
                yield from self.compared(place, comparison, replay)
            for call, given in list(replay.handovers):
                yield from self.handed_over(call, given, replay)
        except (Lost, NotDifferentiableError):
            return

    def replay(self, shift: float = 0.0, transparent: bool = True) -> Replay:
        replay, self.sources.transparent = Replay(self.sources, shift), transparent
        with record():
            replay.run(self.test, self.row)
        self.sources.transparent = True
        return replay

    def compared(self, place: int, comparison: Comparison, replay: Replay) -> Iterator[WrongExpectation]:
        """For a test that takes the gradient itself."""
        wrong = wrong_elements(comparison)
        if not wrong.any():
            return
        # At a kink, the test may expect the slope of either side, or one between.
        true = comparison.computed.tensor.data
        for shift in (SHIFT, -SHIFT):
            for beside in self.replay(shift).comparisons[place : place + 1]:
                wrong &= ~differ(beside.computed.tensor.data + 1, true + 1) & wrong_elements(beside)
        engine = self.replay(transparent=False).comparisons[place : place + 1]
        if not wrong.any() or not engine:
            return
        accomplice = None
        if differ(engine[0].computed.tensor.data, true).any() and not (accomplice := self.accomplice()):
            return
        claimed = np.broadcast_to(comparison.expected.tensor.data, true.shape)
        at = int(np.argmax(wrong))
        x = next(
            (one.tensor.data.flat[at] for one in replay.inputs if one.tensor.shape == true.shape), np.nan
        )
        found = Mismatch(
            float(x), float(claimed.flat[at]), float(true.flat[at]), not differ(-claimed, true).any()
        )
        passes = not wrong_elements(engine[0]).any()
        node = comparison.expected.statement or comparison.call
        yield WrongExpectation(node, comparison.computed.order, found, accomplice if passes else None)

    def accomplice(self) -> str | None:
        """The operator that explains why the framework's gradient is not the true one, if that is a fault.

        A surrogate or a `detach` explains it too, and a test is right to expect what those give.
        """
        from analyzers.rules.reading.forwards import is_meant_exactly, verifications_at

        verifications = verifications_at(self.project, self.sources.entered)
        faulty = [one.operator.name for one in verifications if one.is_wrong]
        return faulty[0] if faulty and all(map(is_meant_exactly, verifications)) else None

    def handed_over(self, call: ast.Call, given: list[Any], replay: Replay) -> Iterator[WrongExpectation]:
        """For a test that hands a function and its derivatives to a helper."""
        nodes = [*call.args, *(one.value for one in call.keywords)]
        labels = ["" for _ in call.args] + [one.arg or "" for one in call.keywords]
        functions = [
            (node, label or (node.id if isinstance(node, ast.Name) else ""), value)
            for written, label, item in zip(nodes, labels, given, strict=True)
            for node, value in (
                zip(written.elts, item, strict=True)
                if isinstance(written, ast.List | ast.Tuple)
                else [(written, item)]
            )
            if isinstance(value, Local) or callable(value)
        ]
        helper = dotted(call.func).rpartition(".")[2]
        if (
            len(functions) < 2
            or order_in(functions[0][1])
            or not re.match(r"_?(?:check|assert|verify|compare)", helper)
        ):
            return
        forward = curve_of(replay, functions[0][2])
        promised = order_in(helper)
        for node, name, function in functions[1:]:
            # A name such as `expected_grad` says less about the order than `check_second_order` does.
            order = order_in(name) or (promised if len(functions) == 2 else None)
            if order is None:
                continue
            order = max(order, promised or 0) if len(functions) == 2 else order
            claimed, true = at_points(curve_of(replay, function)), true_derivative(forward, order)
            found = mismatch(claimed, true)
            is_other_order = any(
                not mismatch(claimed, true_derivative(forward, other)) for other in {1, 2, 3} - {order}
            )
            is_reference = not mismatch(claimed, at_points(forward)) and not order_in(name)
            if found is None or is_reference or (is_other_order and not promised):
                continue
            self.sources.transparent = False
            engine, self.sources.transparent = true_derivative(forward, order), True
            accomplice = None
            if not differ(engine, true).any() or (accomplice := self.accomplice()):
                place = function.node if isinstance(function, Local) else node
                yield WrongExpectation(place, order, found, None if mismatch(claimed, engine) else accomplice)


def curve_of(replay: Replay, function: Any) -> Curve:
    def curve(x: Tensor) -> Tensor:
        result = number(replay.apply(function, [Value(x)]))
        if result is None or result.tensor.shape not in ((), x.shape):
            raise Lost
        return result.tensor

    return curve


def wrong_elements(comparison: Comparison) -> Data:
    true, claimed = comparison.computed.tensor.data, comparison.expected.tensor.data
    if claimed.shape not in ((), true.shape):
        return np.zeros(true.shape, dtype=bool)
    slack = 2 * comparison.tolerance
    allowed = (RELATIVE + slack) * np.maximum(np.abs(true), np.abs(claimed)) + ABSOLUTE + slack
    return np.asarray(np.isfinite(true) & np.isfinite(claimed) & (np.abs(true - claimed) > allowed))
