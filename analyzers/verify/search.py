"""Finds inputs on which an operator runs, and says how far they can be trusted."""

from __future__ import annotations

import numpy as np

from analyzers.dialects.inputs import Fixed, Input, Omitted, Several
from analyzers.dialects.operator import Operator
from analyzers.inputs.cases import Case, Probe
from analyzers.inputs.climbing import Attempt, Climb, Stage
from analyzers.inputs.evidence import Evidence, Support
from analyzers.inputs.moves import is_miscount
from analyzers.interpreter.outcomes import Cause, Raised, Stop, Unsupported
from analyzers.interpreter.state import GUARD, Trace, run
from analyzers.runtime.contract import Breach, Offence, WrongShape
from analyzers.verify.compare import Outcome, Status, evaluated
from analyzers.verify.kernel_fit import misfits, untouched
from analyzers.verify.problems import FirstOrder

#: A rule that disagrees or raises this many changes away from the best guess may only be misused.
FAR = 3
SHAPE_ERRORS = ("ValueError", "RuntimeError", "IndexError")
STAGES = {
    Status.FORWARD_FAILS: Stage.FAILS,
    Status.FORWARD_NOT_FINITE: Stage.NOT_FINITE,
    Status.RULE_FAILS: Stage.RULE_FAILS,
}


def depends_on_shapes(stop: Stop | None) -> bool:
    if isinstance(stop, Raised):
        return stop.kind in SHAPE_ERRORS and not stop.deliberate and stop.cause is not Cause.UNPACKING
    return isinstance(stop, WrongShape)


def has_guard(trace: Trace) -> bool:
    """A forward that clamps an epsilon from 0 or 1 shows its domain, and is flat only outside that."""
    return any(0 < abs(abs(bound) - edge) < GUARD for bound in trace.thresholds for edge in (0, 1))


def is_beyond_guard(outcome: Outcome) -> bool:
    is_flat = not all(np.all(outcome.reference[at]) for at in outcome.compared)
    return is_flat and has_guard(outcome.forward_trace)


def is_like(guess: Input, found: Input) -> bool:
    return guess == found if isinstance(found, Fixed) else type(guess) is type(found)


class Search(Climb[Outcome]):
    def __init__(self, operator: Operator, evidence: Evidence, mode: str) -> None:
        super().__init__(operator, evidence)
        self.mode = mode

    def attempt(self, case: Case) -> Attempt[Outcome]:
        start = run.steps
        outcome = evaluated(FirstOrder(self.operator, Probe.drawn(case, 0), self.mode), set())
        stage = STAGES.get(outcome.status, Stage.RUNS)
        return Attempt(case, stage, outcome.stop, outcome.trace, run.steps - start, outcome)

    def within_guards(self, best: Attempt[Outcome]) -> Attempt[Outcome]:
        if best.stage is not Stage.RUNS or not is_beyond_guard(best.result):
            return best
        attempts = filter(None, (self.step_to(one, best.distance) for one in self.moves.narrowed(best.case)))
        return next(
            (one for one in attempts if one.stage is Stage.RUNS and not is_beyond_guard(one.result)), best
        )

    def misfits(self, attempt: Attempt[Outcome]) -> dict[str, int]:
        counts = untouched(attempt.result)
        return {name: counts[name] for name in misfits(attempt.result, self.evidence)}

    def is_sound(self, best: Attempt[Outcome]) -> bool:
        """Whether the inputs are likely enough for the rule to be held to them."""
        case, stop, evidence = best.case, best.stop, self.evidence
        if self.operator.public or evidence.settled >= case.inputs.keys():
            return True
        if stop is None:
            return not self.has_wild_guess(case) and best.distance <= FAR
        stops = [one.stop for one in self.attempts if one.stage is Stage.RULE_FAILS and one.stop]
        cause = stop.cause if isinstance(stop, Raised) else None
        if any(isinstance(one, Unsupported) for one in stops):
            return False  # On other inputs it goes where gradvet cannot follow.
        if is_miscount(stop) and case.has_several:
            return all(map(is_miscount, stops))  # How many arguments there are is a guess too.
        lines = {one.span and one.span.line for one in stops}
        if isinstance(stop, Breach) and stop.kind is Offence.COUNT and len(lines) == 1:
            return True  # Whatever the inputs, it comes to that `return`.
        if not self.operator.forwards and cause is Cause.MISSING_ARGUMENT:
            return False  # A borrowed forward does not show the arguments that this project passes.
        if len(case.slots) > 1 and cause is Cause.MISFIT:
            return False  # The rule says what rank or kind an argument has, so the guess is at fault.
        if not depends_on_shapes(stop) and len({(type(one), one.span) for one in stops}) == 1:
            return not isinstance(stop, Raised) or stop.kind != "TypeError" or not self.has_wild_guess(case)
        if self.has_wild_guess(case) or best.distance > FAR:
            return False
        if any(isinstance(one, Several) and one.keys for one in case.inputs.values()):
            return False  # The entries' shapes are guessed one at a time, and may have to change together.
        return not (depends_on_shapes(stop) and (evidence.fixed_layout or len(case.slots) > FAR))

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
