"""Compares the written derivative with the reference at one probe.

The reference is the core's derivative of the forward. It accuses only where finite differences from
both sides confirm it. Where the core cannot follow the forward (a bisection, a trip through host
numbers), differences that agree at two step sizes take its place.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from analyzers.catalog import PYTHON
from analyzers.dialects.operator import VARIADIC, Operator
from analyzers.dialects.sampling import Data, signed
from analyzers.interpreter.outcomes import Raised, Stop, Unsupported
from analyzers.interpreter.state import Trace, sweep, traced
from analyzers.runtime.contract import Breach
from analyzers.runtime.engine import pull_back
from analyzers.verify.differences import ProblemDifferences
from analyzers.verify.problems import FirstOrder, Gradients, Problem
from autograd_core import NotDifferentiableError, Tensor, pause, record
from autograd_core.checking.differences import Slopes, flatten, width
from autograd_core.primitive import Trait

#: A constant rounded to four digits, or a small epsilon in a denominator, stays inside these.
RELATIVE = 2e-3
ABSOLUTE = 1e-4
#: Among very large and very small inputs, only an error of this share counts.
TOTAL_LOSS = 0.3
STEP = 1e-6
#: How many disagreeing elements are put to the second witness.
SUSPECTS = 5


class Status(IntEnum):
    """In order of how far the probe got."""

    FORWARD_FAILS = 0
    FORWARD_NOT_FINITE = 1
    RULE_FAILS = 2
    UNCLEAR = 3
    WRONG = 4
    NOT_FINITE = 5
    AGREES = 6


@dataclass(eq=False)
class Outcome:
    problem: Problem
    status: Status
    stop: Stop | None = None
    outputs: list[Data] = field(default_factory=list)
    cotangents: list[Data] = field(default_factory=list)
    #: One entry for each variable. A written None stays None; the core's are zeros where it has none.
    written: list[Data | None] = field(default_factory=list)
    reference: list[Data] = field(default_factory=list)
    #: The variables that were compared: those with a rule, less those that never get a gradient.
    compared: list[int] = field(default_factory=list)
    #: For a disagreement: the variable, the element in it, and the two values.
    variable: int = 0
    element: tuple[int, ...] = ()
    imaginary: bool = False
    got: float = 0.0
    expected: float = 0.0
    #: `kink`: outside the one-sided slopes. `tie`: the tied elements' gradients have the wrong sum.
    #: `primal`: the rule returns a wrong output, and `variable` counts outputs.
    form: str = "value"
    #: The core's derivative of the forward could not be used.
    by_differences: bool = False
    #: What the forward did, and what it and the rule did together.
    forward_trace: Trace = field(default_factory=Trace)
    trace: Trace = field(default_factory=Trace)

    @property
    def parameter(self) -> str | None:
        return None if self.form == "primal" else self.problem.variables[self.variable].parameter


def examine(problem: Problem, differentiated: set[str] | None = None, confirm: bool = True) -> Outcome:
    """`differentiated` holds the parameters known to get a gradient, for which None means zero. It grows.

    With `confirm`, agreement with the core is checked by differences too. May raise `OverBudget`.
    """
    outcome = evaluated(problem, set() if differentiated is None else differentiated)
    if outcome.status is Status.UNCLEAR:
        outcome.status = Status.WRONG if wrong_primal(outcome) else Comparison(outcome).decide(confirm)
    return outcome


def evaluated(problem: Problem, differentiated: set[str]) -> Outcome:
    """With both sides worked out if they run, but not compared."""
    sweep()
    outcome = Outcome(problem, Status.FORWARD_FAILS)
    with traced() as outcome.trace:
        if evaluate_both(outcome, differentiated):
            outcome.status = Status.UNCLEAR
    if outcome.status is Status.RULE_FAILS and isinstance(outcome.stop, Raised) and outcome.stop.accuses:
        outcome.stop = for_want_of_a_package(problem.operator) or outcome.stop
    outcome.stop = outcome.stop and outcome.stop.bare()
    return outcome


def for_want_of_a_package(operator: Operator) -> Unsupported | None:
    """Where the operator would not even be defined, the names that it uses are missing or placeholders."""
    span = operator.span
    guard = operator.project.module(span.path).closed_guard(span) if span.path.endswith(PYTHON) else None
    return guard and Unsupported("it is defined under an `if` that goes the other way for gradvet", guard)


def evaluate_both(outcome: Outcome, differentiated: set[str]) -> bool:
    """Fills in the written gradients and the core's, or else how far it got."""
    problem = outcome.problem
    tensors = [Tensor(data, requires_grad=True) for data in problem.point]
    try:
        with traced() as outcome.forward_trace, record():
            outputs = problem.truth(tensors)
        if not outputs or not tensors:
            raise Unsupported(
                "it has no float output" if tensors else "it has no float input to differentiate"
            )
    except (Raised, Unsupported, Breach) as stop:
        outcome.stop = stop
        return False
    outcome.status, outcome.outputs = Status.FORWARD_NOT_FINITE, [output.data for output in outputs]
    if not np.isfinite(flatten(outcome.outputs)).all():
        return False
    outcome.status, outcome.cotangents = Status.RULE_FAILS, problem.cotangents(outputs)
    cotangents = [Tensor(data) for data in outcome.cotangents]
    try:
        with pause():
            written = problem.written([Tensor(data) for data in problem.point], cotangents)
    except (Raised, Unsupported, Breach) as stop:
        outcome.stop = stop
        return False
    except NotDifferentiableError as error:
        outcome.stop = Unsupported(str(error))
        return False
    outcome.written = [None if one is None else one.data for one in written]
    outcome.reference = core_derivative(problem, outputs, cotangents, tensors)
    outcome.compared = compared_variables(problem, written, differentiated)
    return True


def core_derivative(
    problem: Problem, outputs: list[Tensor], cotangents: list[Tensor], tensors: list[Tensor]
) -> list[Data]:
    try:
        gradients = problem.projected(pull_back(list(zip(outputs, cotangents, strict=True)), tensors))
    except (NotDifferentiableError, np.linalg.LinAlgError):
        return [np.full_like(data, np.nan) for data in problem.point]
    return [
        np.zeros_like(x) if one is None else one.data for one, x in zip(gradients, problem.point, strict=True)
    ]


def compared_variables(problem: Problem, written: Gradients, differentiated: set[str]) -> list[int]:
    if not isinstance(problem, FirstOrder):
        names = [variable.parameter for variable in problem.variables]
        return [place for place, name in enumerate(names) if name is None or name in differentiated]
    pairs = list(zip(problem.variables, written, strict=True))
    differentiated.update(variable.parameter or "" for variable, gradient in pairs if gradient is not None)
    known = differentiated - problem.unruled
    # Each item of `*args` is an argument of its own, which may need no gradient.
    spread = {one.name for one in problem.operator.parameters if one.annotation == VARIADIC}
    return [
        place
        for place, (variable, gradient) in enumerate(pairs)
        if variable.parameter in known and (gradient is not None or variable.parameter not in spread)
    ]


def wrong_primal(outcome: Outcome) -> bool:
    """Some frameworks take the output from the rule, not from the forward, when they differentiate."""
    problem = outcome.problem
    if not isinstance(problem, FirstOrder) or problem.probe.kind != "generic":
        return False
    for place, (given, true) in enumerate(zip(problem.primal, outcome.outputs, strict=False)):
        if given.shape == true.shape and true.size:
            excess = np.nan_to_num(np.abs(given - true), nan=np.inf) - RELATIVE * np.abs(true) - ABSOLUTE
            element = np.unravel_index(np.argmax(excess), true.shape)
            if excess[element] > 0:
                outcome.form, outcome.variable, outcome.element = "primal", place, tuple(map(int, element))
                outcome.got, outcome.expected = float(given[element].real), float(true[element].real)
                return True
    return False


class Comparison:
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        problem = outcome.problem
        self.kind = problem.probe.kind
        #: An elementwise operator has no kinks that cancel, so there differences alone are a witness.
        self.is_pointwise_special = self.kind == "special" and bool(problem.operator.elementwise)
        self.differences = ProblemDifferences(problem, outcome.outputs, outcome.cotangents)
        pairs = zip(outcome.written, problem.point, strict=True)
        self.written = flatten([np.zeros_like(x) if one is None else one.astype(x.dtype) for one, x in pairs])
        self.core = flatten(
            [one.astype(x.dtype) for one, x in zip(outcome.reference, problem.point, strict=True)]
        )
        self.owner = np.repeat(np.arange(len(problem.point)), [width(data) for data in problem.point])
        self.counts = np.isin(self.owner, outcome.compared)
        if problem.probe.patterns and Trait.DECOMPOSES in outcome.forward_trace.traits:
            # A sparse triangular matrix stores nothing in the half that a solver does not read.
            self.counts &= self.core != 0
        upstream = float(np.abs(self.differences.weights).max(initial=0))
        sizes = np.abs(self.core[self.counts & np.isfinite(self.core)])
        largest = float(sizes.max(initial=0)) if sizes.size else upstream
        #: An error below this is lost among the gradient's other elements.
        self.floor = ABSOLUTE * min(largest, upstream) + 1e-6 * upstream + 1e-12
        if self.kind != "generic":
            self.floor = max(self.floor, ABSOLUTE * upstream)
        if self.kind == "extreme":
            self.floor = TOTAL_LOSS * upstream + 1e-9 * largest

    def tolerance(self, value: Data | float) -> Data:
        return np.asarray((TOTAL_LOSS if self.kind == "extreme" else RELATIVE) * np.abs(value) + self.floor)

    def decide(self, confirm: bool) -> Status:
        if self.kind == "single":
            return self.overflow()
        error = np.abs(self.written - self.core) / self.tolerance(self.core)
        suspects = np.flatnonzero(self.counts & ~(error <= 1))
        finite = bool(np.isfinite(self.written[self.counts]).all())
        if self.kind == "generic" and (confirm or suspects.size) and finite:
            random = np.random.default_rng([self.outcome.problem.probe.seed, 3])
            direction = self.differences.within_domain(signed(self.core.shape, random, low=1) * self.counts)
            follows_written, follows_core = self.along(direction)
            if follows_written and not (suspects.size and follows_core):
                self.outcome.by_differences = bool(suspects.size)
                return Status.AGREES
            if not suspects.size:
                # The rule and the core agree, but may both miss a path that differences see.
                return self.question(
                    random.permutation(np.flatnonzero(self.counts))[: 3 * SUSPECTS], Status.AGREES
                )
        if not suspects.size and self.is_pointwise_special:
            # `where(x == 0, limit, formula)` has the right value, and hides the slope from the core too.
            zeros = np.flatnonzero(self.counts & (self.differences.point == 0))
            return self.question(zeros[:SUSPECTS], Status.AGREES)
        if not suspects.size:
            return Status.AGREES
        status = self.question(self.worst(suspects, error), Status.UNCLEAR)
        if (
            self.kind == "special"
            and finite
            and status is not Status.WRONG
            and self.splits_tie_badly(suspects)
        ):
            return Status.WRONG
        return status

    def worst(self, suspects: Data, error: Data) -> Data:
        """A few suspects: some that are not finite, some of the furthest off, and the first."""
        broken = suspects[~np.isfinite(self.written[suspects])]
        ranked = suspects[np.argsort(-np.nan_to_num(error[suspects], nan=0, posinf=0), kind="stable")]
        ranked = ranked[np.isfinite(self.written[ranked])]
        limit = SUSPECTS if self.kind == "generic" else 3 * SUSPECTS
        # A zero upstream gradient is there to show 0/0, which a wrong value elsewhere must not hide.
        upstream = self.outcome.problem.probe.upstream
        first = broken[: limit if isinstance(upstream, str) and upstream == "partly zero" else 0]
        return np.array(list(dict.fromkeys([*first, *ranked[:limit], *ranked[-1:], *broken[:limit]])))

    def along(self, direction: Data) -> tuple[bool, bool]:
        """Whether the slope in this direction is the rule's, and whether it is the core's."""
        slope = self.differences.slopes(direction, STEP)
        used = direction != 0
        allowed = 0.1 * RELATIVE * np.linalg.norm((self.written * direction)[used]) + self.floor + slope.noise
        written, core = (
            abs(one[used] @ direction[used] - slope.central) for one in (self.written, self.core)
        )
        return bool(written <= allowed), bool(core <= allowed)

    def question(self, suspects: Data, doubtful: Status) -> Status:
        """Puts each suspect to the second witness."""
        statuses = []
        for index in map(int, suspects):
            status, expected, form = self.judge(index)
            statuses.append(status)
            if status in (Status.WRONG, Status.NOT_FINITE):
                self.blame(index, float(self.written[index]), expected, form)
                return status
        return Status.AGREES if all(status is Status.AGREES for status in statuses) else doubtful

    def judge(self, index: int) -> tuple[Status, float, str]:
        got, core, at = (
            float(self.written[index]),
            float(self.core[index]),
            abs(self.differences.point[index]),
        )
        axis = self.differences.axis(index)
        step = STEP * max(at, 1.0) if self.kind != "extreme" or at > 1e-3 or at == 0 else at * 1e-4
        slope = self.differences.slopes(axis, step)
        if not slope.finite:
            return Status.UNCLEAR, 0.0, ""
        if not np.isfinite(got) and self.kind == "extreme":
            # Differences are too coarse here to give the value, but they do show that it is finite.
            return (Status.NOT_FINITE if np.isfinite(core) else Status.UNCLEAR), core, "value"
        allowed = float(self.tolerance(slope.central)) / 2
        if self.kind == "extreme":
            allowed = 0.01 * abs(slope.central) + 0.01 * self.floor
        if slope.noise > allowed:
            return Status.UNCLEAR, 0.0, ""
        smooth = abs(slope.left - slope.right) <= allowed
        confirmed = smooth and abs(core - slope.central) <= allowed
        expected = core
        if not confirmed:
            wider = None if self.kind == "extreme" else self.converged(axis, step, slope, allowed)
            if wider is None:
                return Status.UNCLEAR, 0.0, ""
            self.outcome.by_differences |= smooth
            expected = wider.central
        if not np.isfinite(got):
            return Status.NOT_FINITE, expected, "value" if smooth else "kink"
        margin = float(self.tolerance(expected))
        if min(slope.left, slope.right) - margin <= got <= max(slope.left, slope.right) + margin:
            return Status.AGREES, expected, ""
        if smooth:
            # At a zero or a tie, kinks can cancel along an axis, so only both witnesses together count.
            # One of three tied elements can move without moving a median; `splits_tie_badly` judges those.
            tied = np.count_nonzero(self.differences.point == self.differences.point[index]) > 2
            trusted = self.kind == "generic" or self.is_pointwise_special or (confirmed and not tied)
            return (Status.WRONG if trusted else Status.UNCLEAR), expected, "value"
        # Kinks in several outputs may each take a different side, so their sum has no simple bounds.
        lone = self.outcome.problem.operator.elementwise and len(self.outcome.outputs) == 1
        outside = lone and self.outcome.problem.order == 1 and not abs(got - core) <= margin
        return (Status.WRONG if outside else Status.UNCLEAR), expected, "kink"

    def converged(self, axis: Data, step: float, slope: Slopes, allowed: float) -> Slopes | None:
        """The slopes at a much larger step, if they are the same, as they are not at a jump or a pole."""
        wider = self.differences.slopes(axis, 20 * step)
        gap = max(abs(wider.left - slope.left), abs(wider.right - slope.right))
        return wider if wider.finite and gap <= 2 * allowed else None

    def splits_tie_badly(self, suspects: Data) -> bool:
        """Tied elements may share a gradient in any way, but moved together they have one slope."""
        point = self.differences.point
        for index in map(int, suspects[:SUSPECTS]):
            tied = point == point[index]
            if tied.sum() < 2 or not self.counts[tied].all():
                continue
            slope = self.differences.slopes(self.differences.within_domain(tied * 1.0), STEP)
            got, core = float(self.written[tied].sum()), float(self.core[tied].sum())
            allowed = float(self.tolerance(np.abs(self.core[tied]).sum()))
            if (
                max(abs(slope.left - core), abs(slope.right - core)) <= allowed
                and abs(got - core) > 4 * allowed
            ):
                self.blame(index, got, core, "tie")
                return True
        return False

    def overflow(self) -> Status:
        """In float32 the rule is not finite, though the output is and the true gradient is moderate."""
        broken = np.flatnonzero(self.counts & ~np.isfinite(self.written))
        if not broken.size:
            return Status.AGREES
        problem = self.outcome.problem
        wide = examine(FirstOrder(problem.operator, replace(problem.probe, kind="extreme"), problem.mode))
        if wide.status is not Status.AGREES:
            return Status.UNCLEAR
        true = flatten(wide.reference)
        broken = broken[np.abs(true[broken]) < 1e30]
        if not broken.size:
            return Status.UNCLEAR
        self.blame(int(broken[0]), float(self.written[broken[0]]), float(true[broken[0]]), "value")
        return Status.NOT_FINITE

    def blame(self, index: int, got: float, expected: float, form: str) -> None:
        outcome = self.outcome
        outcome.variable = int(self.owner[index])
        data = outcome.problem.point[outcome.variable]
        offset, imaginary = divmod(
            index - int(np.argmax(self.owner == outcome.variable)), width(data) // data.size
        )
        outcome.element, outcome.imaginary = (
            tuple(map(int, np.unravel_index(offset, data.shape))),
            bool(imaginary),
        )
        outcome.got, outcome.expected, outcome.form = got, expected, form
