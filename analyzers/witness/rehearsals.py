"""Runs a test for its own sake, with no operator to watch: what it differentiates, and what it asserts.

Nothing is skipped or guessed, so the record ends at the first thing that is not understood.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from analyzers.dialects.operator import Arguments, Operator
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.evaluation import call_arguments, evaluate
from analyzers.interpreter.operations import truth
from analyzers.interpreter.outcomes import OutOfTime, Stop, Unsupported
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import Entered, Evaluation, Trace
from analyzers.interpreter.values import MISSING, Builtin, Opaque, Scope
from analyzers.limits import WITNESS_ELEMENTS, WITNESS_STEPS
from analyzers.runtime.recording import Comparison, Recorder
from analyzers.source.kinds import is_test_file
from analyzers.syntax import tree
from analyzers.vocabulary.assertions import alike
from analyzers.vocabulary.numpy import NUMPY
from analyzers.witness.callers import Caller
from analyzers.witness.tests import TestEntry
from autograd_core import NotDifferentiableError, Tensor, record

#: The library functions that tell whether arrays are equal, and the calls that assert a condition.
EQUALITIES = ("allclose", "array_equal", "equal", "isclose")
AFFIRMATIONS = ("assertTrue", "ok_")


class Finished(Stop):
    """The run has got as far as was asked."""


class Stage(Recorder):
    def __init__(
        self,
        model: Recorder | None = None,
        until: int | None = None,
        bend: Callable[[int, Tensor], Tensor] | None = None,
        enough: int | None = None,
    ) -> None:
        """With a `model`, no written rule is followed. The run ends at the comparison of number `until`,
        or at a pass of order `enough`.
        `bend` takes the order of each gradient and its value, and gives what the test gets instead."""
        super().__init__(None, (), model, every=True)
        self.until, self.bend, self.enough = until, bend, enough
        self.comparisons: list[Comparison] = []

    def compared(self, comparison: Comparison) -> None:
        self.comparisons.append(comparison)
        if len(self.comparisons) - 1 == self.until:
            raise Finished("")

    def during_pass(
        self,
        pairs: Sequence[tuple[Tensor, Tensor]],
        variables: Sequence[Tensor],
        keeps_history: bool,
        pull: Callable[[], list[Tensor | None]],
    ) -> list[Tensor | None]:
        count = len(self.passes)
        gradients = super().during_pass(pairs, variables, keeps_history, pull)
        for own in self.passes[count:]:
            own.reaches = True
            if own.order == self.enough:
                raise Finished("")
            if self.bend:
                gradients = [None if one is None else self.bend(own.order, one) for one in gradients]
        return gradients


@dataclass(eq=False)
class Rehearsal:
    entry: TestEntry
    setting: Arguments
    record: Stage = field(default_factory=Stage)
    seed: int = 0
    is_complete: bool = False
    trace: Trace = field(default_factory=Trace)

    @property
    def order(self) -> int:
        return max((one.order for one in self.record.passes), default=0)

    def start(self) -> Rehearsal:
        project = self.entry.project
        evaluation = Evaluation(project, WITNESS_STEPS, salt=self.seed, elements=WITNESS_ELEMENTS)
        evaluation.observer, evaluation.asserts = self.record, self.takes
        unknown = {
            one.name: Opaque(f"the fixture `{one.name}` is not known")
            for one in self.entry.parameters
            if one.default is MISSING
        }
        project.world.restore()
        with Entered(evaluation, counts=False) as self.trace, record():
            try:
                self.entry.forward({**unknown, **self.setting})
                self.is_complete = True
            except OutOfTime:
                raise
            except (Stop, NotDifferentiableError):
                pass
        return self

    def takes(self, statement: tree.Stmt, scope: Scope) -> bool:
        """An equality goes on record, and the test goes on whether or not it holds."""
        condition = condition_of(statement)
        if condition is None or not is_test_file(statement.span.path):
            return False
        holds = compared_in(condition, scope)
        # A bent gradient may well fail other assertions.
        if holds is not MISSING and not self.record.bend and not truth(holds):
            raise Unsupported("the test fails here, so it may not be understood")
        return True


def condition_of(statement: tree.Stmt) -> tree.Expr | None:
    if isinstance(statement, tree.Assert):
        return statement.test
    call = statement.value if isinstance(statement, tree.Evaluate) else None
    is_affirmed = isinstance(call, tree.Call) and last_name(call) in AFFIRMATIONS
    return next(iter(call.arguments), None) if is_affirmed and isinstance(call, tree.Call) else None


def last_name(call: tree.Call) -> str:
    return call.function.name if isinstance(call.function, tree.Name | tree.Attribute) else ""


def compared_in(condition: tree.Expr, scope: Scope) -> Any:
    """Records an equality and gives MISSING, or else gives the condition's value."""
    if isinstance(condition, tree.Compare) and condition.operators == ["=="]:
        alike(*(evaluate(one, scope) for one in condition.operands))
        return MISSING
    if not isinstance(condition, tree.Call):
        return evaluate(condition, scope)
    if last_name(condition) == "all" and not condition.keywords:
        owner = [condition.function.owner] if isinstance(condition.function, tree.Attribute) else []
        for inner in (condition.arguments or owner)[:1]:
            is_equality = isinstance(inner, tree.Compare) and inner.operators == ["=="]
            if is_equality or (isinstance(inner, tree.Call) and last_name(inner) in EQUALITIES):
                return compared_in(inner, scope)
    function = evaluate(condition.function, scope)
    arguments, keywords = call_arguments(condition, scope)
    if isinstance(function, Builtin) and last_name(condition) in EQUALITIES and len(arguments) > 1:
        tolerances = {"rtol": keywords.get("rel_tol"), "atol": keywords.get("abs_tol")}
        alike(*arguments, **(tolerances | keywords))
        return MISSING
    return invoke(function, arguments, keywords)


def prepared(
    project: Project, caller: Caller, most_settings: int = TestEntry.most_settings
) -> TestEntry | None:
    """None if the test cannot be read."""
    nobody = Operator(project, "", tree.Span.of_lines("", 0, 0))
    nobody.dialect, nobody.flavor = "", NUMPY
    entry = TestEntry(project, caller, nobody)
    entry.most_settings = most_settings
    try:
        with Entered(Evaluation(project), counts=False):
            entry.prepare()
    except OutOfTime:
        raise
    except Stop:
        return None
    return entry
