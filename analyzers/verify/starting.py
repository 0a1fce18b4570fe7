"""Chooses the main case: what the base handled, else what a caller passes, else the best guess that runs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from analyzers.dialects.inputs import Floats, Integers, Mask, Omitted
from analyzers.dialects.operator import Operator
from analyzers.inputs.cases import Case
from analyzers.inputs.climbing import Attempt, Stage
from analyzers.inputs.evidence import Evidence, Support
from analyzers.inputs.gathering import gather
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.outcomes import OutOfReach, Unsupported
from analyzers.interpreter.state import isolated
from analyzers.interpreter.values import MISSING
from analyzers.runtime.recording import Call
from analyzers.verify.compare import Comparison, Outcome, Status
from analyzers.verify.faults import Verification
from analyzers.verify.kernel_fit import misfits
from analyzers.verify.search import Search
from analyzers.verify.variants import Variant
from analyzers.verify.witnessed import Likeness, given_arguments, is_opaque, tied_options
from analyzers.witness.runs import Run
from analyzers.witness.witnesses import Witnesses

#: Of the witnessed calls, how many are tried as the main case, and how many are probed besides.
MOST_STARTS, MOST_LIKENESSES = 4, 8


@dataclass(frozen=True)
class Start:
    case: Case
    #: None if no arguments could be built.
    outcome: Outcome | None = None
    #: Whether the rule can be held to these inputs.
    is_sound: bool = False

    @property
    def runs(self) -> bool:
        """Whether the forward runs, and gradvet can read the rule."""
        outcome = self.outcome
        return bool(
            outcome
            and outcome.status > Status.FORWARD_NOT_FINITE
            and not isinstance(outcome.stop, Unsupported)
        )


def proven_cases(before: Verification, operator: Operator) -> dict[str, Case]:
    """The cases that agreed at the base and can be passed to `operator` too, the main one first."""
    names = {parameter.name for parameter in operator.parameters}
    cases = [outcome.problem.probe.case for outcome in before.outcomes if outcome.status is Status.AGREES]
    return {case.key: case for case in cases if case.inputs.keys() == names and case.is_plain}


class Starter:
    def __init__(self, operator: Operator, witnesses: Witnesses, before: Verification | None) -> None:
        self.operator, self.witnesses, self.before = operator, witnesses, before
        witnesses.near()
        self.evidence = self.gathered()

    def calls(self) -> list[tuple[Run, Call]]:
        """Those that leave the least to invent come first."""
        found = [(run, call) for run in self.witnesses.runs for call in run.calls[:3]]
        # Some frameworks take a list of numbers for an array, but give it no gradient.
        found = [(run, call) for run, call in found if call.inputs or not call.outputs]
        return sorted(found, key=lambda pair: (not pair[1].outputs, len(unknown_in(*pair))))

    def gathered(self) -> Evidence:
        calls = self.calls()
        given = [
            {
                name: value
                for name, value in given_arguments(run, call).items()
                if name not in unknown_in(run, call)
            }
            for run, call in calls
        ]
        tied = {name for run, call in calls for name in tied_options(run, call)}
        with isolated(self.operator.project):
            evidence = gather(self.operator, given, tied)
        if (
            self.before is not None
            and self.before.is_compared
            and not self.before.is_wrong
            and not evidence.hinted
        ):
            evidence.proven = proven_cases(self.before, self.operator)
        return evidence

    def start(self, mode: str, known: Case | None) -> Start:
        """`known` is the main case of the operator's other rule."""
        if known is None and self.operator.project.device == "cuda" and not self.is_settled_nearby(mode):
            self.witnesses.far()
            self.evidence = self.gathered()
        start, count = self.choose(mode, known), len(self.witnesses.runs)
        outcome = start.outcome
        is_hopeless = outcome is not None and isinstance(outcome.stop, OutOfReach)
        is_unsure = is_in_doubt(start) or (outcome is not None and bool(misfits(outcome, self.evidence)))
        if known is None and not is_hopeless and is_unsure and len(self.witnesses.far()) > count:
            self.evidence = self.gathered()
            return self.choose(mode, known)
        return start

    def is_settled_nearby(self, mode: str) -> bool:
        """Kernels check no shapes, so a search among guesses is slow and tells less than a caller does."""
        search = Search(self.operator, self.evidence, mode)
        alike = [next(Likeness(run, call, self.evidence).cases()) for run, call in self.calls()[:MOST_STARTS]]
        attempts = map(
            search.step_to, [*islice(self.evidence.proven.values(), 1), *alike, self.first_guess(search)]
        )
        return any(
            isinstance(one.stop, OutOfReach)
            or (one.stage is Stage.RUNS and not search.misfits(search.tightest(one)))
            for one in filter(None, attempts)
        )

    def choose(self, mode: str, known: Case | None) -> Start:
        search = Search(self.operator, self.evidence, mode)
        for proven in islice(self.evidence.proven.values(), known is None):
            start = started(search.step_to(proven), proven, True)
            if start.runs:
                self.evidence.witnessed = set(proven.inputs)
                return start
        search.tried.clear()
        firsts = [known or self.first_guess(search)]
        for run, call in self.calls()[:MOST_STARTS] if known is None else ():
            cases = list(Likeness(run, call, self.evidence).cases())
            unknown = unknown_in(run, call)
            for attempt in filter(None, map(search.step_to, cases)):
                if attempt.stage is Stage.RUNS:
                    self.evidence.witnessed = attempt.case.inputs.keys() - unknown
                    attempt = search.within_guards(search.tightest(attempt))
                    return started(attempt, attempt.case, not unknown or search.is_sound(attempt))
            firsts.insert(-1, cases[0])
        # A caller's case that does not run as it is may be a change or two away from one that does.
        found: list[Start] = []
        for first in [*firsts[:-1][:1], firsts[-1]]:
            search = Search(self.operator, self.evidence, mode)
            best = search.best(first)
            best = best and search.within_guards(search.tightest(best))
            found.append(started(best, first, best is not None and search.is_sound(best)))
            if best is not None and best.stage is Stage.RUNS:
                break
        return max(found, key=lambda start: (start.runs, start.outcome.status if start.outcome else -1))

    def first_guess(self, search: Search) -> Case:
        start, operator = search.first_guess(), self.operator
        if not operator.examples:
            return start
        defaults = {one.name: Omitted() for one in operator.parameters if one.default is not MISSING}
        example = {**defaults, **operator.examples[0]}
        return start.changed(
            {name: spec for name, spec in example.items() if name not in self.evidence.hinted}
        )

    def is_telling(self, run: Run, base: Case) -> bool:
        """A wrapper that hands on an invented array says nothing against the structure that others show."""
        structured = {
            name
            for name, spec in base.inputs.items()
            if isinstance(spec, Floats)
            and (spec.layout or (spec.domain != "real" and name in self.evidence.witnessed))
        }
        for call in run.calls:
            floats = {name for name, value in (call.arguments or {}).items() if is_float_array(value)}
            whole = {name for name in floats if isinstance(base.inputs.get(name), Integers | Mask)}
            if not run.invented(call).isdisjoint(structured | whole):
                return False
        return True

    def likenesses(self, base: Case) -> Iterator[Variant]:
        """The other witnessed calls, with values that are drawn afresh."""
        calls = [(run, call) for run, call in self.calls() if self.is_telling(run, base)]
        cases = (next(Likeness(run, call, self.evidence).cases()) for run, call in calls)
        for case in list({case.key: case for case in cases}.values())[:MOST_LIKENESSES]:
            yield Variant(
                replace(case, device=base.device), Support.LIKELY, f"called with {case.describe()}", "example"
            )


def is_float_array(value: object) -> bool:
    return isinstance(value, Array) and value.dtype.kind == "f"


def started(attempt: Attempt[Outcome] | None, case: Case, is_sound: bool) -> Start:
    return Start(attempt.case, attempt.result, is_sound) if attempt else Start(case)


def unknown_in(run: Run, call: Call) -> set[str]:
    """The parameters about which a call says nothing."""
    opaque = {name for name, value in (call.arguments or {}).items() if is_opaque(value)}
    return opaque | run.invented(call)


def is_in_doubt(start: Start) -> bool:
    """Whether callers further off are worth the time. They only add evidence, whichever way it points."""
    outcome = start.outcome
    if outcome is None or outcome.status <= Status.RULE_FAILS:
        return True
    is_flat = not any(slope.any() for slope in outcome.reference)
    return not is_flat and Comparison(outcome).decide(confirm=False) is not Status.AGREES
