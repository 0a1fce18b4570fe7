"""Finds arguments on which code runs, by climbing from the best guess.

A change counts as progress if more of the code runs. Whether a gradient is right has no say in it.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Generic, TypeVar

from analyzers.dialects.operator import Operator
from analyzers.inputs.axes import as_written
from analyzers.inputs.cases import Case, Probe
from analyzers.inputs.evidence import Evidence
from analyzers.inputs.fitting import tightened
from analyzers.inputs.moves import Moves, Setback
from analyzers.interpreter.outcomes import OutOfReach, Raised, Stop, Unsupported
from analyzers.interpreter.state import Trace
from analyzers.runtime.contract import Breach, Offence, WrongShape

Result = TypeVar("Result")


class Stage(IntEnum):
    FAILS = 0
    NOT_FINITE = 1
    RULE_FAILS = 2
    RUNS = 3


#: Attempts without progress after which the climb stops, by how far it has got.
PATIENCE = {Stage.FAILS: 400, Stage.NOT_FINITE: 120, Stage.RULE_FAILS: 150}
SHORT_PATIENCE = 60
#: What an attempt costs besides its own steps, and the most elements that its arguments may have.
SETTING_UP, ELEMENTS_IN_STEP, MOST_ELEMENTS = 25, 40, 150_000


@dataclass(eq=False)
class Attempt(Generic[Result]):
    case: Case
    stage: Stage
    stop: Stop | None
    trace: Trace
    steps: int
    result: Result
    #: How many changes away from the best guess it is.
    distance: int = 0

    @property
    def score(self) -> tuple[float, ...]:
        """Greater is better."""
        stop, reached = self.stop, len(self.trace.executed)
        if self.stage in (Stage.NOT_FINITE, Stage.RUNS):
            return (self.stage,)
        if isinstance(stop, Breach) and stop.kind is Offence.NOT_AN_ARRAY:
            return self.stage, 0  # Any attempt that makes it one is better.
        # A `raise` that is reached is one more statement, but no progress.
        deliberate = isinstance(stop, Raised) and stop.deliberate
        # A rule whose results are refused has got further than one that raises on its last line.
        returned = isinstance(stop, Breach) and stop.kind is Offence.COUNT
        return self.stage, reached - 0.5 * deliberate + 0.5 * returned, min(self.steps, 10 * reached)

    def __lt__(self, other: Attempt[Result]) -> bool:
        return (other.score, self.distance) < (self.score, other.distance)


class Climb(Generic[Result]):
    most_attempts, most_steps = 900, 60_000

    def __init__(self, operator: Operator, evidence: Evidence) -> None:
        self.operator, self.evidence = operator, evidence
        self.moves = Moves(operator, evidence)
        self.tried: set[str] = set()
        self.attempts: list[Attempt[Result]] = []
        self.steps = 0

    def attempt(self, case: Case) -> Attempt[Result]:
        raise NotImplementedError

    def misfits(self, attempt: Attempt[Result]) -> dict[str, int]:
        """The guessed arguments of which kernels touched only a part, with the size of that part."""
        raise NotImplementedError

    def tightest(self, best: Attempt[Result]) -> Attempt[Result]:
        """With each argument no larger than its kernels take it to be."""
        for name in self.misfits(best):
            cases = tightened(best.case, name, self.misfits(best).get(name, 0))
            attempts = filter(None, (self.step_to(one, best.distance) for one in cases))
            best = next(
                (one for one in attempts if one.stage >= best.stage and name not in self.misfits(one)), best
            )
        return best

    def first_guess(self) -> Case:
        firsts = {name: some[0].input for name, some in self.evidence.choices.items()}
        return Case(self.evidence.shapes[0], firsts)

    def step_to(self, case: Case, distance: int = 0) -> Attempt[Result] | None:
        """None if it was tried before, or its arguments cannot be built or are too large."""
        if case.key in self.tried:
            return None
        self.tried.add(case.key)
        try:
            size = case.size
            self.steps += SETTING_UP + min(size, MOST_ELEMENTS) // ELEMENTS_IN_STEP
            if size > MOST_ELEMENTS:
                return None
            Probe.drawn(case, 0)
        except (IndexError, ValueError):
            return None
        attempt = self.attempt(case)
        attempt.distance = distance
        self.attempts.append(attempt)
        self.steps += attempt.steps
        return attempt

    def best(self, start: Case) -> Attempt[Result] | None:
        """None if not even the arguments could be built."""
        starts = [start, *(replace(start, main=shape) for shape in self.evidence.shapes)]
        first = next(filter(None, map(self.step_to, starts)), None)
        if first is None:
            return None
        if first.stage is not Stage.RUNS and (written := as_written(self.operator, self.evidence, start)):
            other = self.step_to(written)
            first = other if other is not None and other.score >= first.score else first
        # A rule that fails on a batch may fit a lone vector by accident, so that is the last resort.
        best = self.ascend(first, keeps_batch=True)
        return self.ascend(best, keeps_batch=False) if best.stage is Stage.RULE_FAILS else best

    def ascend(self, best: Attempt[Result], keeps_batch: bool) -> Attempt[Result]:
        frontier, idle = [best], 0
        while frontier and best.stage is not Stage.RUNS:
            current = heapq.heappop(frontier)
            for case in self.neighbours(current, keeps_batch and best.stage is Stage.RULE_FAILS):
                is_spent = len(self.attempts) >= self.most_attempts or self.steps > self.most_steps
                if is_spent or idle >= (patience(best) if keeps_batch else len(self.evidence.shapes)):
                    return best
                if (attempt := self.step_to(case, current.distance + 1)) is None:
                    continue
                idle += 1
                heapq.heappush(frontier, attempt)
                if attempt.score > best.score:
                    best, idle = attempt, 0
                    heapq.heappush(frontier, current)
                    break
        return best

    def neighbours(self, attempt: Attempt[Result], keeps_batch: bool) -> Iterator[Case]:
        case, in_rule = attempt.case, attempt.stage is Stage.RULE_FAILS
        if attempt.stage is Stage.NOT_FINITE:
            yield from self.moves.narrowed(case)
        least = min(len(case.main), 2) if keeps_batch else int(in_rule)
        shapes = [shape for shape in self.evidence.shapes if len(shape) >= least]
        if in_rule and len(case.main) > 2:
            # Only its last axis may have been needed.
            yield replace(case, main=(case.main[0], case.main[-1]))
        if in_rule and not keeps_batch:
            yield from (replace(case, main=shape) for shape in shapes)
        yield from self.moves.past(case, Setback(attempt.stop, attempt.trace, in_rule), shapes)


def patience(best: Attempt[Result]) -> int:
    stop = best.stop
    if isinstance(stop, OutOfReach):
        return 12
    if isinstance(stop, Unsupported) or (isinstance(stop, Breach) and not isinstance(stop, WrongShape)):
        return SHORT_PATIENCE
    return PATIENCE[best.stage]
