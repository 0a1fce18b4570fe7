"""The runs that reach one operator, made as they are asked for: the nearest callers first."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest

import numpy as np

from analyzers.catalog import PYTHON
from analyzers.dialects.inputs import Omitted
from analyzers.dialects.operator import Arguments, Operator
from analyzers.inputs.cases import Case
from analyzers.inputs.climbing import Attempt, Climb, Stage
from analyzers.inputs.fitting import invented_bounds
from analyzers.inputs.gathering import gather
from analyzers.interpreter.outcomes import OutOfTime, Stop, TooLarge, Unsupported
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import Entered, Evaluation, Trace
from analyzers.interpreter.values import Opaque
from analyzers.runtime.recording import Call
from analyzers.syntax import tree
from analyzers.witness.callers import Caller, Finder
from analyzers.witness.entries import Entry, ExampleEntry, FunctionEntry, MethodEntry, ScriptEntry
from analyzers.witness.named import named_callers
from analyzers.witness.runs import Run, Showing
from analyzers.witness.sizes import STRENGTHS, Resizing
from analyzers.witness.tests import TestEntry

ENTRIES: dict[str, type[Entry]] = {
    "function": FunctionEntry,
    "method": MethodEntry,
    "module": MethodEntry,
    "script": ScriptEntry,
    "example": ExampleEntry,
    "test": TestEntry,
}
#: How far to look in every case, and where something is in doubt: levels of callers, callers, steps.
NEAR, FAR = (1, 5, 12_000), (4, 24, 70_000)
#: Of each level, so that many wrappers cannot keep the tests further out from being run.
MOST_IN_LEVEL = 10
#: Among no more elements than this, one wrong term cannot hide within the tolerance.
FEW = 200


class Invention(Climb[Run]):
    """Finds arguments with which a caller gets as far as the operator, and beyond."""

    most_attempts, most_steps = 60, 9_000

    def __init__(self, entry: Entry, target: Operator, setting: Arguments, resizing: Resizing | None) -> None:
        super().__init__(entry, gather(entry))
        self.entry, self.target, self.setting, self.resizing = entry, target, setting, resizing

    def first_guess(self) -> Case:
        """A default is what the project uses, unless it only stands for an array that may be given."""
        usual = [one.name for one in self.entry.parameters if type(one.default) in (bool, int, float, str)]
        return super().first_guess().changed(dict.fromkeys(usual, Omitted()))

    def misfits(self, attempt: Attempt[Run]) -> dict[str, int]:
        return attempt.result.misfits

    def attempt(self, case: Case) -> Attempt[Run]:
        run = Run(self.entry, self.target, case, self.setting, self.resizing).start()
        calls = run.calls
        if refusal := invented_bounds(self.entry, case, run.own_trace):
            calls.clear()  # They show nothing about the operator.
            return Attempt(case, Stage.FAILS, refusal, Trace(), run.steps, run)
        stop = next(filter(None, (call.refusal or call.failure for call in calls)), run.stop)
        is_known = any(
            not any(isinstance(one, Opaque) for one in (call.arguments or {}).values()) for call in calls
        )
        if isinstance(stop, TooLarge) or (is_known and (stop is None or isinstance(stop, Unsupported))):
            stage = Stage.RUNS if all(map(is_finite, calls)) else Stage.NOT_FINITE
        else:
            stage = Stage.RULE_FAILS if any(call.outputs for call in calls) else Stage.FAILS
        stop = stop or (None if stage is not Stage.FAILS else Unsupported("it does not reach the operator"))
        return Attempt(case, stage, stop, run.trace, run.steps, run)


class Witnesses:
    def __init__(self, operator: Operator, changed: Iterable[str] = (), stays_near: bool = False) -> None:
        self.operator, self.stays_near = operator, stays_near
        #: The runs that reached the operator.
        self.runs: list[Run] = []
        #: The callers that hints name, which come first.
        self.named = list(named_callers(operator))
        #: The callers that were found, whether or not they could be run.
        self.callers = list(self.named)
        self._search = Finder(operator, changed)
        self._finder = self._search.levels() if self.can_be_watched else iter(())
        self._pending = list(self.named) if self.can_be_watched else []
        self._level: list[Caller] = []
        self._levels = self._tried = self._steps = 0

    @property
    def can_be_watched(self) -> bool:
        operator = self.operator
        return bool(operator.called_as and operator.forwards and operator.span.path.endswith(PYTHON))

    def near(self) -> list[Run]:
        return self.look(*NEAR)

    def far(self) -> list[Run]:
        return self.look(*(NEAR if self.stays_near else FAR))

    def argument_counts(self) -> Iterator[float]:
        """How many arguments each call in the nearest callers has, whether or not it could be run."""
        names = tuple(f".{name}" for name in {*self.operator.called_as, *self._search.aliases})
        for caller in self.callers:
            with suppress(Unsupported):
                for node in tree.walk(*self.operator.project.module(caller.path).lower(caller.unit)):
                    if isinstance(node, tree.Call) and f".{tree.dotted(node.function)}".endswith(names):
                        is_open = any(isinstance(one, tree.Starred) for one in node.arguments)
                        yield math.nan if is_open else len(node.arguments)

    def look(self, levels: int, callers: int, steps: int) -> list[Run]:
        while self._tried < callers and self._steps < steps:
            if not self._pending:
                level = next(self._finder, None) if self._levels < levels else None
                if level is None:
                    break
                self._levels += 1
                self.callers += level
                # What needs invented arguments rarely gets further than the callers that it calls.
                if self._levels > 2 and not any(one.caller in self._level for one in self.runs):
                    level = [one for one in level if ENTRIES[one.kind] not in (FunctionEntry, MethodEntry)]
                self._level = level
                self._pending = list(islice(interleaved(level), MOST_IN_LEVEL))
                continue
            self._tried += 1
            self.runs += self.runs_of(self._pending.pop(0))
        return self.runs

    def runs_of(self, caller: Caller) -> Iterator[Run]:
        project, resizing = self.operator.project, None
        place = 0
        while entry := self.entry(project, caller, resizing):
            run = self.invent(entry, entry.settings[place], resizing) if place < len(entry.settings) else None
            if run is None:
                return
            counts: list[int] = resizing.too_large if resizing else []
            can_shrink = len(counts) < len(STRENGTHS)
            count = run.stop.count if isinstance(run.stop, TooLarge) and can_shrink else 0
            if run.calls and not count:
                yield run.compare()
                self._steps += run.steps
                count = largest_argument(run) if run.is_loose and run.showing is Showing.AGREES else 0
            if count > FEW and can_shrink:
                # The constants of its module are evaluated once, so they take modules of their own.
                project, resizing = project.afresh(), Resizing(self.operator.reach(), [*counts, count])
            else:
                place += 1

    def entry(self, project: Project, caller: Caller, resizing: Resizing | None) -> Entry | None:
        entry = ENTRIES[caller.kind](project, caller, self.operator)
        try:
            with Entered(Evaluation(project, resize=resizing), counts=False):
                entry.prepare()
        except OutOfTime:
            raise
        except Stop:
            return None
        return entry

    def invent(self, entry: Entry, setting: Arguments, resizing: Resizing | None) -> Run | None:
        try:
            with Entered(Evaluation(entry.project, resize=resizing), counts=False):
                invention = Invention(entry, self.operator, setting, resizing)
        except OutOfTime:
            raise
        except Stop:
            return None  # What a caller costs or lacks says nothing about the operator.
        best = invention.best(invention.first_guess())
        best = best and invention.tightest(best)
        self._steps += invention.steps
        return best.result if best else None


def largest_argument(run: Run) -> int:
    return max((array.data.size for call in run.calls for array in call.inputs), default=0)


def is_finite(call: Call) -> bool:
    return all(np.isfinite(output.data).all() for output in call.outputs)


def interleaved(callers: list[Caller]) -> Iterator[Caller]:
    """The project's own code and its tests take turns, since each shows what the other cannot."""
    own, others = ([one for one in callers if one.is_product is wanted] for wanted in (True, False))
    for pair in zip_longest(own, others):
        yield from filter(None, pair)


def hands_on_strides(run: Run) -> bool:
    """Whether an array that is not contiguous can get through this caller."""
    other = Run(run.entry, run.target, run.case, run.setting, run.resizing, layout="transposed").start()
    return any(call.is_strided for call in [*run.calls, *other.calls])


def again(run: Run, case: Case | None = None, trained: bool = True) -> Showing:
    """What the same caller shows with other invented arguments."""
    other = Run(run.entry, run.target, case or run.case, run.setting, run.resizing, is_trained=trained)
    return other.start().compare().showing
