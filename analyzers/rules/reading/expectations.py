"""Finds the closed-form derivatives in a test that are wrong, from the records of running it.

Running it again with one thing changed tells what each side of a comparison depends on.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from analyzers.coverage.blocks import Block
from analyzers.coverage.tally import caller_of
from analyzers.dialects.sampling import Data
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.operations import binary
from analyzers.interpreter.project import Project
from analyzers.interpreter.values import Builtin
from analyzers.repair.source import Source, Splice, line_edits, parse
from analyzers.repair.watching import swapped
from analyzers.results import Edit
from analyzers.rules.reading.curves import Mismatch, differ
from analyzers.rules.reading.retouching import retouched
from analyzers.runtime.recording import Comparison
from analyzers.syntax import tree
from analyzers.syntax.python import ParseError
from analyzers.witness.rehearsals import Rehearsal, Stage, prepared
from analyzers.witness.tests import TestEntry
from autograd_core import Tensor

MOST_ROWS = 12
MOST_PLACES = 8
MOST_EDITS = 24
#: A smaller difference may be a rounded constant, or what float32 loses.
RELATIVE, ABSOLUTE = 0.02, 5e-7
#: A value is multiplied by the first, and a gradient is also shifted by the second, to see what follows it.
FACTOR, SHIFT = 1.5, 0.25


class WrongExpectation(NamedTuple):
    #: Where the formula is.
    span: tree.Span
    order: int
    mismatch: Mismatch
    #: The operator whose rule gives the same wrong value, so that the test passes.
    accomplice: str | None = None
    #: Looks for a small change to the formula that makes the test right.
    find_fix: Callable[[], list[Edit]] = list


def wrong_expectations(project: Project, path: str, test: Block) -> list[WrongExpectation]:
    entry = prepared(project, caller_of(path, test), MOST_ROWS)
    found: dict[int, WrongExpectation] = {}
    if entry is None:
        return []
    for setting in entry.settings:
        for wrong in Examiner(Rehearsal(entry, setting).start()).examine():
            found.setdefault(wrong.span.line, wrong)
    return list(found.values())


def wrong_elements(comparison: Comparison) -> Data:
    """In the shape of the larger side; the other may be one number."""
    left, right = comparison.sides
    if (
        left.shape != right.shape and min(left.size, right.size) != 1
    ) or "c" in left.dtype.kind + right.dtype.kind:
        return np.zeros((), bool)
    left, right = left.astype(float), right.astype(float)
    size = np.maximum(np.abs(left), np.abs(right))
    floor = ABSOLUTE + 1e-5 * size[np.isfinite(size)].max(initial=0) + 2 * comparison.absolute
    return np.asarray(np.abs(left - right) > (RELATIVE + 2 * comparison.relative) * size + floor)


def failing_sites(entry: TestEntry) -> set[tree.Span | None]:
    """In any row of the test, where each operator gives its true derivative."""
    runs = [Examiner(Rehearsal(entry, setting).start()).true for setting in entry.settings]
    return {one.site for run in runs for one in run.record.comparisons if wrong_elements(one).any()}


def same(left: Data, right: Data) -> bool:
    return left.shape == right.shape and np.allclose(left, right, rtol=1e-6, atol=0, equal_nan=True)


def bent(chosen: int, order: int, gradient: Tensor) -> Tensor:
    return gradient * FACTOR + SHIFT if order == chosen else gradient


class Examiner:
    def __init__(self, written: Rehearsal) -> None:
        #: As the framework would run it, and with each custom operator differentiated through its forward.
        self.written = self.true = written
        self.model = written.record if written.record.outermost else None
        if self.model:
            self.true = Rehearsal(written.entry, written.setting, Stage(self.model)).start()

    def again(self, place: int, seed: int = 0, **changes: Any) -> Comparison | None:
        stage = Stage(self.model, place, **changes)
        Rehearsal(self.true.entry, self.true.setting, stage, seed).start()
        found = stage.comparisons[place:]
        return found[0] if found and found[0].site == self.true.record.comparisons[place].site else None

    def examine(self) -> Iterator[WrongExpectation]:
        if self.true.trace.skips or self.true.entry.project.world.has_drawn or not self.true.order:
            return
        sites = set()
        for place, comparison in enumerate(
            self.true.record.comparisons[: len(self.written.record.comparisons)]
        ):
            if comparison.site not in sites and wrong_elements(comparison).any():
                sites.add(comparison.site)
                yield from self.judge(place, comparison)

    def judge(self, place: int, comparison: Comparison) -> Iterator[WrongExpectation]:
        side, order = self.gradient_in(place, comparison)
        if not order or self.holds_for_one_seed(place, comparison, side):
            return
        true = comparison.sides[side]
        x = self.point(true)
        # At a kink, the test may expect the slope of either side, or one between.
        wrong = wrong_elements(comparison) & ~np.isin(x, [0.0, *self.true.trace.thresholds])
        written, accomplice = self.written.record.comparisons[place], None
        if wrong.shape != true.shape or not wrong.any() or written.sides[side].shape != true.shape:
            return
        if differ(written.sides[side], true).any() and not (accomplice := self.accomplice()):
            return
        claimed = np.broadcast_to(comparison.sides[1 - side], true.shape)
        span, formula, statement = self.formula(place, comparison, side)
        at = int(np.argmax(wrong))
        # The test may multiply its formula by an upstream gradient, which is no part of the claim.
        is_scaled = formula is not None and formula.shape == true.shape and claimed.flat[at]
        scale = formula.flat[at] / claimed.flat[at] if is_scaled and formula is not None else 1
        values = float(x.flat[at]), float(claimed.flat[at] * scale), float(true.flat[at] * scale)
        found = Mismatch(*values, not differ(-claimed[wrong], true[wrong]).any())
        # Many formulas go through one or two points.
        can_fix = statement is not None and (found.is_negated or np.unique(true).size > 2)
        fix = partial(self.fix, statement, place, found) if statement and can_fix else list
        yield WrongExpectation(span, order, found, None if wrong_elements(written).any() else accomplice, fix)

    def fix(self, statement: tree.Assign | tree.Return, place: int, found: Mismatch) -> list[Edit]:
        old, entry, site = statement.value, self.true.entry, self.true.record.comparisons[place].site
        assert old is not None
        source, allowed = Source(entry.project, old.span.path), failing_sites(entry) - {site}
        for text in islice(retouched(source.of(old), found.correction), MOST_EDITS):
            with suppress(ParseError), swapped(statement, old, parse(f"({text})", True)):
                after = self.again(place)
                if after and not wrong_elements(after).any() and failing_sites(entry) <= allowed:
                    return line_edits(entry.project, [Splice(source.path, *source.extent(old), text)])
        return []

    def gradient_in(self, place: int, comparison: Comparison) -> tuple[int, int]:
        """The side that is a gradient, and its order; 0 unless the other side is made of no gradient."""
        found, moved = (0, 0), set()
        for order in range(1, self.true.order + 1):
            other = self.again(place, bend=partial(bent, order))
            if other is None:
                return 0, 0
            for side, (before, after) in enumerate(zip(comparison.sides, other.sides, strict=True)):
                found = (side, order) if same(before * FACTOR + SHIFT, after) else found
                moved |= set() if same(before, after) else {side}
        return found if len(moved) == 1 else (0, 0)

    def holds_for_one_seed(self, place: int, comparison: Comparison, side: int) -> bool:
        """gradvet's random numbers are not the test's, so a formula must follow them."""
        if not self.true.trace.draws:
            return False
        other = self.again(place, seed=1)
        if other is None or not wrong_elements(other).any():
            return True
        stays = [same(*pair) for pair in zip(comparison.sides, other.sides, strict=True)]
        return stays[1 - side] and not stays[side]

    def point(self, gradient: Data) -> Data:
        """The input that the gradient belongs to; NaN where the test has rearranged it."""
        for one in self.true.record.passes:
            for x, found in zip(one.variables, one.gradients, strict=False):
                if found is not None and same(found.ravel(), gradient.ravel()):
                    return x.reshape(gradient.shape)
        return np.full(gradient.shape, np.nan)

    def formula(
        self, place: int, comparison: Comparison, side: int
    ) -> tuple[tree.Span, Data | None, tree.Assign | tree.Return | None]:
        """The test's assignment or function that the expected value is proportional to, and what it gave."""
        test = self.true.entry.written
        own = set(tree.walk(test))
        executed = [one for one in self.true.trace.executed if one in own]
        owners = {
            one: function.span
            for function in tree.walk(*test.decorators, *test.value.body)
            if isinstance(function, tree.Lambda)
            for one in function.body
        }
        places: list[tree.Assign | tree.Return] = [
            *(one for one in reversed(executed) if isinstance(one, tree.Assign) and one not in owners),
            *(one for one in executed if isinstance(one, tree.Return) and one in owners),
        ]
        for statement in places[:MOST_PLACES]:
            other, values = self.with_scaled(statement, place)
            if (
                other
                and same(other.sides[side], comparison.sides[side])
                and same(other.sides[1 - side], comparison.sides[1 - side] * FACTOR)
            ):
                value = values[-1] if statement in owners and values else None
                return owners.get(statement, statement.span), value, statement
        site = comparison.site
        return site if site and test.span.holds(site) else test.value.span, None, None

    def with_scaled(
        self, statement: tree.Assign | tree.Return, place: int
    ) -> tuple[Comparison | None, list[Data]]:
        original, values = statement.value, []
        if original is None:
            return None, []

        def scaled(value: Any) -> Any:
            values.extend([value.data] if isinstance(value, Array) else [])
            return binary("*", value, FACTOR)

        statement.value = tree.Call(
            original.span, tree.Constant(original.span, Builtin("scaled", scaled)), [original]
        )
        try:
            return self.again(place), values
        finally:
            statement.value = original

    def accomplice(self) -> str | None:
        """The operator that explains why the framework's gradient is not the true one, if that is a fault.

        A surrogate explains it too, and a test is right to expect what that gives. So a test that agrees with
        the rule is doubted only if the operator works element by element, where inputs hide no structure.
        """
        from analyzers.rules.reading.forwards import is_meant_exactly, verifications_at

        entered = [one.span for one in self.written.trace.entered if one.span.path]
        verifications = verifications_at(self.written.entry.project, entered)
        faulty = [one.operator.name for one in verifications if one.is_wrong and one.operator.elementwise]
        return faulty[0] if faulty and all(map(is_meant_exactly, verifications)) else None
