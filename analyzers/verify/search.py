"""Finds inputs on which an operator works, by climbing from the best guess.

A change counts as progress if more of the code runs. The search is charitable: it goes on past a
disagreement, in case a side input has a precondition that nobody wrote down.
"""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Omitted, Several
from analyzers.dialects.operator import Operator
from analyzers.inputs.cases import Case, Probe
from analyzers.inputs.evidence import Evidence, Support
from analyzers.inputs.naming_clues import ROTATION_TABLE
from analyzers.inputs.shapes import BROADCASTS, LAYOUTS, RELATIONS
from analyzers.interpreter.outcomes import Cause, OutOfReach, Raised, Unsupported
from analyzers.interpreter.state import GUARD, run
from analyzers.runtime.contract import Breach, Offence, WrongShape
from analyzers.syntax.tree import source_of
from analyzers.verify.compare import Outcome, Status, examine
from analyzers.verify.problems import FirstOrder
from autograd_core.checking.differences import flatten

MOST_ATTEMPTS = 900
MOST_STEPS = 120_000
#: Attempts without progress after which the search stops, by how far it has got.
PATIENCE = {Status.FORWARD_FAILS: 400, Status.FORWARD_NOT_FINITE: 120, Status.RULE_FAILS: 150}
SHORT_PATIENCE = 60
#: Where a forward that is not finite on all reals may be.
NARROWER = (
    "positive",
    "signed unit",
    "unit",
    "above one",
    "negative",
    "positive definite",
    "positive spectrum",
)
#: What a side input is often assumed to be. Only the first three make sense for one that is learned.
PRECONDITIONS = (
    "simplex",
    "channel simplex",
    "unit norm",
    "binary",
    "signs",
    "palindromic",
    "positive",
    "unit",
)
#: A rule that disagrees or raises this many changes away from the best guess may only be misused.
FAR = 3
NEGLIGIBLE = 1e-6
DOMAINS_BY_CAUSE: dict[Cause | None, str] = {
    Cause.SINGULAR_MATRIX: "positive definite",
    Cause.NOT_A_PROBABILITY: "unit",
}
SHAPE_ERRORS = ("ValueError", "RuntimeError", "IndexError")


@dataclass(eq=False)
class Attempt:
    case: Case
    outcome: Outcome
    #: Greater is better.
    score: tuple[float, ...]
    #: How many changes away from the best guess it is.
    distance: int

    def __lt__(self, other: Attempt) -> bool:
        return (other.score, self.distance) < (self.score, other.distance)


def depends_on_shapes(outcome: Outcome) -> bool:
    stop = outcome.stop
    return isinstance(stop, WrongShape) or (
        isinstance(stop, Raised)
        and stop.kind in SHAPE_ERRORS
        and not stop.deliberate
        and stop.cause is not Cause.UNPACKING
    )


def is_miscount(outcome: Outcome) -> bool:
    """A breach that no other kind or shape of argument would excuse."""
    stop = outcome.stop
    return (
        isinstance(stop, Breach)
        and not isinstance(stop, WrongShape)
        and stop.kind is not Offence.NOT_AN_ARRAY
    )


def is_beyond_guard(outcome: Outcome) -> bool:
    """A forward that clamps an epsilon inside 0 or 1 shows its domain, and is flat only outside that."""
    guards = any(0 < abs(abs(bound) - edge) < GUARD for bound in outcome.trace.thresholds for edge in (0, 1))
    return guards and outcome.status is Status.WRONG and not outcome.expected


def is_like(guess: Input, found: Input) -> bool:
    return guess is found if isinstance(found, Fixed) else type(guess) is type(found)


class Search:
    def __init__(self, operator: Operator, evidence: Evidence, mode: str) -> None:
        self.operator, self.evidence, self.mode = operator, evidence, mode
        self.tried: set[str] = set()
        self.attempts: list[Attempt] = []
        self.differentiated: set[str] = set()

    def first_guess(self) -> Case:
        return Case(
            self.evidence.shapes[0], {name: some[0].input for name, some in self.evidence.choices.items()}
        )

    def best(self, start: Case) -> Attempt | None:
        """None if not even the arguments could be built."""
        limit = run.steps + MOST_STEPS
        starts = [start, *(replace(start, main=shape) for shape in self.evidence.shapes)]
        best = next(filter(None, (self.attempt(case, 0) for case in starts)), None)
        frontier, idle = [best] if best else [], 0
        while frontier and best and best.outcome.status is not Status.AGREES:
            current = heapq.heappop(frontier)
            for case in self.neighbours(current):
                if idle >= self.patience(best) or len(self.attempts) >= MOST_ATTEMPTS or run.steps > limit:
                    return best
                if (attempt := self.attempt(case, current.distance + 1)) is None:
                    continue
                idle += 1
                heapq.heappush(frontier, attempt)
                if attempt.score > best.score:
                    best, idle = attempt, 0
                    heapq.heappush(frontier, current)
                    break
            else:
                # One change at a time is as far as charity goes for a rule that runs but disagrees.
                if best.outcome.status > Status.RULE_FAILS and current is best:
                    break
        return best

    def is_conclusive(self, best: Attempt) -> bool:
        """Whether the inputs are sound enough for the rule to be blamed when nothing works."""
        case, outcome, evidence = best.case, best.outcome, self.evidence
        if self.operator.public or outcome.status is Status.AGREES or evidence.settled >= case.inputs.keys():
            return True
        failed = [one.outcome for one in self.attempts if one.outcome.status is Status.RULE_FAILS]
        stops = [one.stop for one in failed]
        stop = outcome.stop
        if stop is not None and any(isinstance(one, Unsupported) for one in stops):
            return False  # On other inputs it goes where gradvet cannot follow.
        if is_miscount(outcome) and case.has_several:
            return all(map(is_miscount, failed))  # How many arguments there are is a guess too.
        if not self.operator.forwards and isinstance(stop, Raised) and stop.cause is Cause.MISSING_ARGUMENT:
            return False  # A borrowed forward does not show the arguments that this project passes.
        if len(case.slots) > 1 and isinstance(stop, Raised) and stop.cause is Cause.MISFIT:
            return False  # The rule says what rank or kind an argument has, so the guess is at fault.
        if (
            stop is not None
            and not depends_on_shapes(outcome)
            and len({(type(one), one.span) for one in stops if one}) == 1
        ):
            return not isinstance(stop, Raised) or stop.kind != "TypeError" or not self.has_wild_guess(case)
        if self.has_wild_guess(case) or best.distance > FAR:
            return False
        if stop is not None and any(isinstance(one, Several) and one.keys for one in case.inputs.values()):
            return False  # The entries' shapes are guessed one at a time, and may have to change together.
        if stop is not None:
            return not (depends_on_shapes(outcome) and (evidence.fixed_layout or len(case.slots) > FAR))
        sides = [
            slot
            for slot in case.slots
            if isinstance(slot.spec, Floats)
            and slot.spec.shape != "scalar"
            and slot.parameter not in self.differentiated | evidence.settled
        ]
        return len(sides) < 2 and not (evidence.hints_at_symmetry and len(case.slots) > 2)

    def has_wild_guess(self, case: Case) -> bool:
        """Whether some argument is of a kind that no evidence suggests."""
        return not all(
            any(
                choice.support > Support.FALLBACK and is_like(choice.input, spec)
                for choice in self.evidence.choices[name]
            )
            for name, spec in case.inputs.items()
            if not isinstance(spec, Several | Omitted)
        )

    def patience(self, best: Attempt) -> int:
        stop = best.outcome.stop
        if isinstance(stop, OutOfReach):
            return 12
        if isinstance(stop, Unsupported) or (isinstance(stop, Breach) and not isinstance(stop, WrongShape)):
            return SHORT_PATIENCE
        return PATIENCE.get(best.outcome.status, SHORT_PATIENCE)

    def attempt(self, case: Case, distance: int) -> Attempt | None:
        if case.key in self.tried:
            return None
        self.tried.add(case.key)
        try:
            probe = Probe.drawn(case, 0)
        except (IndexError, ValueError):
            return None
        calls = run.steps
        outcome = examine(FirstOrder(self.operator, probe, self.mode), self.differentiated, confirm=False)
        reached = len(outcome.trace.executed)
        status = outcome.status
        if status is Status.FORWARD_NOT_FINITE:
            progress = [float(np.isfinite(flatten(outcome.outputs)).mean() > 0.99)]
        elif status in (Status.FORWARD_FAILS, Status.RULE_FAILS):
            # A `raise` that is reached is one more statement, but no progress.
            deliberate = isinstance(outcome.stop, Raised) and outcome.stop.deliberate
            progress = [reached - 0.5 * deliberate, min(run.steps - calls, 10 * reached)]
            if isinstance(outcome.stop, Breach) and outcome.stop.kind is Offence.NOT_AN_ARRAY:
                progress = [0]  # Any attempt that makes it one is better.
        else:
            progress = []
            if (
                status is Status.AGREES
                and distance
                and not any(np.any(~(np.abs(outcome.reference[at]) < NEGLIGIBLE)) for at in outcome.compared)
            ):
                # Agreeing on zero is no evidence that these are the intended inputs.
                status = Status.UNCLEAR
                outcome.status = status
        attempt = Attempt(
            case,
            outcome,
            (min(status, Status.WRONG) if status is not Status.AGREES else status, *progress),
            distance,
        )
        self.attempts.append(attempt)
        return attempt

    def neighbours(self, attempt: Attempt) -> Iterator[Case]:
        case, outcome = attempt.case, attempt.outcome
        if outcome.status is Status.FORWARD_NOT_FINITE or is_beyond_guard(outcome):
            yield from self.narrowed(case)
        if isinstance(outcome.stop, WrongShape) and outcome.stop.kind is Offence.COMPLEX:
            yield from self.made_complex(case)
        names = self.suspects_first(case, outcome)
        lists = [self.changes(case, name, outcome) for name in names]
        shapes = (
            replace(case, main=shape)
            for shape in self.evidence.shapes
            if shape or outcome.status < Status.RULE_FAILS
        )
        if not isinstance(outcome.stop, OutOfReach):
            lists.insert(min(1, len(lists)), shapes)
        yield from filter(None, chain.from_iterable(zip_longest(*lists)))
        if (
            outcome.status is Status.RULE_FAILS
            and isinstance(outcome.stop, Raised)
            and outcome.stop.deliberate
        ):
            yield from (
                replace(case, constant=case.constant | {name})
                for name in names
                if name != self.evidence.primary
            )

    def suspects_first(self, case: Case, outcome: Outcome) -> list[str]:
        span = outcome.stop.span if outcome.stop else None
        text = source_of(span, self.operator.project.text(span.path)) if span else ""
        mentioned = set(re.findall(r"\w+", text))
        return sorted(case.inputs, key=lambda name: (name == self.evidence.primary, name not in mentioned))

    def narrowed(self, case: Case) -> Iterator[Case]:
        free = {
            name: spec
            for name, spec in case.inputs.items()
            if isinstance(spec, Floats)
            and spec.domain in ("real", "symmetric", *NARROWER)
            and name not in self.evidence.hinted
        }
        # Narrowing one argument leaves the others more room than narrowing all.
        for names in [*([name] for name in free), list(free)]:
            for domain in NARROWER:
                if all(
                    (free[name].domain == "symmetric") <= (domain == "positive definite") for name in names
                ):
                    yield case.changed({name: replace(free[name], domain=domain) for name in names})

    def made_complex(self, case: Case) -> Iterator[Case]:
        """A rule that gives complex gradients is meant for complex inputs."""
        arrays = {
            name: replace(spec, complex=True)
            for name, spec in case.inputs.items()
            if isinstance(spec, Floats) and spec.domain == "real" and name not in self.evidence.settled
        }
        yield case.changed(arrays)
        yield from (case.changed({name: spec}) for name, spec in arrays.items())

    def changes(self, case: Case, name: str, outcome: Outcome) -> Iterator[Case]:
        """Other values for one argument, and for it together with its siblings (`h0` with `h1`)."""
        current = case.inputs[name]
        stem = re.sub(r"\d.*|_.*", "", name)
        siblings = [
            other
            for other, spec in case.inputs.items()
            if spec == current and re.sub(r"\d.*|_.*", "", other) == stem
        ]
        for spec in self.alternatives(name, current, outcome):
            if len(siblings) > 1 and self.evidence.primary not in siblings:
                yield case.changed(dict.fromkeys(siblings, spec))
            yield case.changed({name: spec})

    def alternatives(self, name: str, current: Input, outcome: Outcome) -> Iterator[Input]:
        choices = [choice.input for choice in self.evidence.choices[name]]
        if name in self.evidence.settled or isinstance(outcome.stop, OutOfReach):
            yield from (
                one for one in choices if name in self.evidence.settled or isinstance(one, Fixed | Omitted)
            )
            return
        if is_miscount(outcome) and any(
            one.support > Support.FALLBACK for one in self.evidence.choices[name]
        ):
            counted = Omitted | Several if isinstance(current, Several) else Omitted
            yield from (one for one in choices if isinstance(one, counted))
            return
        if isinstance(current, Several) and current.keys:
            yield from reshaped_entries(current)
            return
        primary, runs = name == self.evidence.primary, outcome.status > Status.RULE_FAILS
        reshaped: list[Input] = []
        if isinstance(current, Floats | Integers | Mask) and not primary:
            relations = [
                one for one in RELATIONS if one not in BROADCASTS[3:] and not (runs and one == "one")
            ]
            relations[1:1] = LAYOUTS if self.evidence.fixed_layout else ()
            relations.sort(key=lambda one: ("filter" in one) != ("filter" in str(current.shape)))
            reshaped = [replace(current, shape=relation) for relation in relations]
        if isinstance(current, Floats) and runs and not primary:
            yield from (replace(current, domain=domain) for domain in self.preconditions(name, current))
        elif isinstance(current, Floats) and isinstance(outcome.stop, Raised):
            reshaped += insisted_on(current, outcome.stop)
        if isinstance(current, Integers) and not runs:
            reshaped.append(replace(current, low=1, high=3))
        if runs and primary:
            choices = []
        yield from filter(None, chain.from_iterable(zip_longest(reshaped[:4], choices[:2])))
        yield from filter(None, chain.from_iterable(zip_longest(reshaped[4:], choices[2:])))

    def preconditions(self, name: str, spec: Floats) -> tuple[str, ...]:
        if "filter" in str(spec.shape):
            return ("palindromic",)
        if ROTATION_TABLE.search(name) and name not in self.differentiated:
            return ("equal halves", "equal pairs", *PRECONDITIONS)
        symmetric = ("symmetric",) * self.evidence.hints_at_symmetry
        return (*symmetric, *(PRECONDITIONS[:3] if name in self.differentiated else PRECONDITIONS))


def reshaped_entries(tree: Several) -> Iterator[Several]:
    """A dictionary or named tuple of arrays, with one entry in another shape."""
    for relation in ("right matrix", "last", "other", "linear weight", "square", "scalar", "same"):
        for at, item in enumerate(tree.items):
            if isinstance(item, Floats):
                items = (*tree.items[:at], replace(item, shape=relation), *tree.items[at + 1 :])
                yield replace(tree, items=items)


def insisted_on(spec: Floats, error: Raised) -> list[Floats]:
    """The kinds of array that may get past an assertion, or a library's own check of its domain."""
    if error.deliberate:
        domains = (*NARROWER, "symmetric", "lower triangular", "simplex", "binary")
        narrower = [replace(spec, domain=domain) for domain in domains]
        return [replace(spec, dtype="float32"), *narrower, replace(spec, complex=True)]
    domain = DOMAINS_BY_CAUSE.get(error.cause)
    return [replace(spec, domain=domain)] if domain else []
