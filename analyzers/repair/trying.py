"""Tells, cheaply, what is still wrong on a known probe once the tree has been edited."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from analyzers.dialects.operator import Arguments, Pullback
from analyzers.dialects.sampling import Data
from analyzers.interpreter.outcomes import OutOfTime, Raised, Unsupported
from analyzers.interpreter.state import run, traced
from analyzers.repair.shrinking import first_order_of
from analyzers.repair.watching import written_by
from analyzers.runtime.contract import Breach
from analyzers.syntax.tree import Stmt
from analyzers.verify.compare import ABSOLUTE, RELATIVE, TOTAL_LOSS, Outcome, Status, examine, wrong_primal
from analyzers.verify.faults import Verification

#: Among a probe's wrong variables: the rule raises, overwrites something or gives a wrong output.
BROKEN = -1
#: What a try costs besides the steps of the reviewed code.
STEPS_PER_TRY = 15
#: A forward that takes more steps than this is run once, and not for every edit.
COSTLY_FORWARD = 100


class Trier:
    def __init__(self, verification: Verification, mode: str, overwrites: bool) -> None:
        self.known = verification.differentiated.get(mode, set())
        #: Whether the fault being mended is that the rule overwrites something.
        self.overwrites = overwrites
        self.steps = 0

    def examined(self, sample: Outcome) -> Outcome:
        return examine(sample.problem, set(self.known), confirm=False)

    def wrong_variables(self, sample: Outcome) -> set[int]:
        start = run.steps
        try:
            return self.compare(sample)
        except OutOfTime:
            raise
        except Exception:
            # An edit makes arbitrary code, and whatever stops it rules the edit out.
            return {BROKEN, *range(len(sample.problem.variables))}
        finally:
            self.steps += run.steps - start + STEPS_PER_TRY

    def compare(self, sample: Outcome) -> set[int]:
        problem = first_order_of(sample.problem)
        kept, problem.overwritten = problem.overwritten, None
        try:
            pairs = zip(written_by(sample), sample.problem.point, strict=True)
            written = [np.zeros_like(x) if one is None else one.data for one, x in pairs]
            broken = {BROKEN} if problem.overwritten and (self.overwrites or not kept) else set()
        finally:
            problem.overwritten = kept
        if wrong_primal(Outcome(sample.problem, sample.status, outputs=sample.outputs)):
            broken = {BROKEN}
        if has_reference(sample):
            finite = [at for at in sample.compared if np.isfinite(sample.reference[at]).all()]
            return broken | {at for at in finite if not matches(written[at], sample.reference[at])}
        # Without a reference to trust, the two witnesses are asked, but only if the result has moved.
        if sample.written and all(unmoved(written[at], sample.written[at]) for at in sample.compared):
            return broken | (set() if sample.status is Status.AGREES else {sample.variable})
        if sample.status in (Status.WRONG, Status.NOT_FINITE) and misses_the_known_element(sample, written):
            return broken | {sample.variable}
        outcome = self.examined(sample)
        accepted = (Status.AGREES, Status.UNCLEAR) if sample.status is Status.AGREES else (Status.AGREES,)
        return broken | (set() if outcome.status in accepted else {outcome.variable})


def has_reference(sample: Outcome) -> bool:
    return sample.problem.probe.kind == "generic" and bool(sample.reference) and not sample.by_differences


def matches(written: Data, true: Data) -> bool:
    floor = ABSOLUTE * min(float(np.abs(true).max(initial=0)), 1.0) + 1e-6
    return bool(np.all(np.abs(written - true) <= RELATIVE * np.abs(true) + floor))


def unmoved(written: Data, before: Data | None) -> bool:
    if before is None:
        return not written.any()
    return bool(np.allclose(written, before, rtol=1e-9, atol=0, equal_nan=True))


def misses_the_known_element(sample: Outcome, written: list[Data]) -> bool:
    """The witnesses have already agreed on one element, which rules out most edits."""
    if sample.form != "value":
        return False
    value = written[sample.variable][sample.element]
    got = value.imag if sample.imaginary else value.real
    allowed = RELATIVE * 10 if sample.problem.probe.kind == "generic" else TOTAL_LOSS
    return not abs(got - sample.expected) <= allowed * (abs(sample.expected) + 1)


class KeptForward:
    """A probe on which a costly forward is not run again for every edit in the backward."""

    def __init__(self, sample: Outcome) -> None:
        self.sample = self.quick = sample
        self.result: tuple[Any, Pullback] | None = None
        #: The statements that the forward ran.
        self.early: set[Stmt] = set()
        problem = first_order_of(sample.problem)
        if sample.problem is problem and problem.mode == "vjp":
            own = copy(problem)
            own.operator = copy(problem.operator)
            vars(own.operator)["vjp"] = self.vjp
            self.quick = replace(sample, problem=own)
            self.expected = self.gradients()

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        if self.result:
            return self.result
        start = run.steps
        with traced() as trace:
            result = self.sample.problem.operator.vjp(arguments, needed)
        self.early = set(trace.executed)
        self.result = result if run.steps - start > COSTLY_FORWARD else None
        return result

    def gradients(self) -> list[bytes | None] | str:
        try:
            return [None if one is None else one.data.tobytes() for one in written_by(self.quick)]
        except (Raised, Unsupported, Breach) as stop:
            return str(stop)

    def sample_for(self, statement: Stmt) -> Outcome:
        """Call it with the edit not yet in the tree."""
        if not self.result or statement in self.early:
            return self.sample
        # An earlier try may have written to what the forward saved.
        if self.gradients() != self.expected:
            self.result = None
            self.gradients()
            return self.sample
        return self.quick
