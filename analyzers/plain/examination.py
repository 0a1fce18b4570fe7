"""Decides what to say about a plain function. Most roots and norms are singular, so mostly nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import Literal

import numpy as np

from analyzers.interpreter.outcomes import Raised
from analyzers.plain.causes import Cause, cause_of, is_singular, kink_in, overwrite_in
from analyzers.plain.collectives import lost_in_collective
from analyzers.plain.engine import GUARDS, Outcome, evaluate, name_of, spelling
from analyzers.plain.points import special_points
from analyzers.plain.samples import first_outcome, from_tests, with_options
from analyzers.plain.slopes import direction_for, misses_slope, slope_along
from analyzers.plain.subjects import Sample, Subject
from analyzers.results import Grounds
from analyzers.syntax import tree

Kind = Literal["nonfinite", "kink", "cut", "collective", "overwrite"]
#: Whoever writes one of these means to cut the gradient.
DELIBERATE = frozenset(["detach", "detach_", "data", "no_grad", "inference_mode", "stop_gradient"])
ADMISSION = re.compile(
    r"(?i)\b(?:gradient|derivative)s? (?:is|are|becomes?|can be|may be|will be) "
    r"(?:inf|nan|undefined|unbounded)"
    r"|\b(?:not|non)[ -]differentiable"
)
MOST_POINTS = 60
MOST_STEPS = 60_000


@dataclass(eq=False)
class Flaw:
    kind: Kind
    outcome: Outcome
    #: Which of the float arguments has the bad gradient.
    place: int
    span: tree.Span
    grounds: Grounds
    causes: list[Cause] = field(default_factory=list)
    #: Who differentiates through it; for a collective, where the gradients are averaged.
    witness: str = ""

    @property
    def rule(self) -> str:
        return "nonfinite-gradient" if self.kind == "nonfinite" else "lost-gradient"

    @property
    def parameter(self) -> str:
        return self.outcome.sample.floats[self.place][0]


def cuts_on_purpose(outcome: Outcome) -> bool:
    own = [one for one in outcome.trace.executed if one.span.path and not isinstance(one, tree.Define)]
    names = {node.name for node in tree.walk(*own) if isinstance(node, tree.Name | tree.Attribute)}
    entered = (one.span for one in outcome.trace.entered if one.span.path)
    # A decorator stands on the line above its function.
    lines = (
        outcome.subject.project.text(one.path).split("\n")[max(one.line - 2, 0) : one.line] for one in entered
    )
    return not DELIBERATE.isdisjoint(names) or any(
        word in "".join(some) for some in lines for word in ("no_grad", "inference_mode")
    )


def is_admitted(outcome: Outcome, span: tree.Span) -> bool:
    """Whether the function around this place says in its docstring that it has no gradient somewhere."""
    docstrings = (tree.docstring(one.body) for one in outcome.trace.entered if one.span.holds(span))
    return any(ADMISSION.search(" ".join(text.split())) for text in docstrings)


def rests_on_invented_exponent(outcome: Outcome, cause: Cause) -> bool:
    """A power is singular at zero only for exponents below one, which the real ones may never be."""
    sample = outcome.sample
    if not sample.is_invented or spelling(cause.site) not in ("**", "pow", "power"):
        return False
    numbers = {name: 2.0 for name, value in sample.arguments.items() if type(value) in (int, float)}
    arrays = {at: np.full_like(data, 2.0) for at, data in enumerate(sample.values) if at}
    return evaluate(outcome.subject, sample.at(arrays).given(numbers)).has_gradients


class Examination:
    def __init__(self, subject: Subject, base: Subject | None = None) -> None:
        """Raises `Unsupported` if it cannot be run."""
        self.subject, self.base = subject, base
        self.first = first_outcome(subject)
        #: The evaluations in which its value was finite.
        self.outcomes: list[Outcome] = []
        self.flaws: list[Flaw] = []
        self._before: dict[Outcome, Outcome] = {}
        self._steps = 0
        #: A budget ended the probing.
        self.is_cut_short = False

    def before(self, outcome: Outcome) -> Outcome | None:
        """The base on the same arguments, if its value is finite there."""
        if self.base and outcome not in self._before:
            self._before[outcome] = evaluate(self.base, outcome.sample)
        return self._before[outcome] if self.base and self._before[outcome].is_finite else None

    def examine(self) -> Examination:
        for start in chain([self.first], with_options(self.subject, self.first.sample)):
            self.note(start, chain(self.lost(start), self.nonfinite(start)))
            for sample in self.points(start):
                self.is_cut_short = self._steps > MOST_STEPS or len(self.outcomes) > MOST_POINTS
                if self.is_cut_short:
                    return self
                outcome = evaluate(self.subject, sample)
                self._steps += outcome.steps
                if outcome.is_finite:
                    self.note(outcome, chain(self.nonfinite(outcome), self.kinked(outcome, start)))
        return self

    def note(self, outcome: Outcome, flaws: Iterator[Flaw]) -> None:
        self.outcomes.append(outcome)
        self.flaws += islice(flaws, 1)

    def is_known(self, span: tree.Span) -> bool:
        spans = (one for flaw in self.flaws for one in [flaw.span, *(c.site.span for c in flaw.causes)])
        return any((one.path, one.line) == (span.path, span.line) for one in spans)

    def points(self, start: Outcome) -> Iterator[Sample]:
        if start.failure or "collective" in start.trace.cuts.values():
            return
        has_logits = any("exp" in name_of(one) for one in start.history)
        points = special_points(start.sample, start.trace.thresholds, has_logits)
        if any(is_singular(start, one) for one in start.history):
            yield from points
        elif any(spelling(start.site(one)) in [*GUARDS.split(), "abs"] for one in start.history):
            yield from filter(is_at_origin, points)

    def nonfinite(self, outcome: Outcome) -> Iterator[Flaw]:
        sample = outcome.sample
        for place, steps in enumerate(outcome.culprits):
            causes = list({one.site: one for step in steps if (one := cause_of(outcome, step))}.values())
            bad = ~np.isfinite(outcome.gradients[place])
            if not causes or not bad.any() or any(self.is_known(one.site.span) for one in causes):
                continue
            causes.sort(key=lambda one: (not one.is_guarded, one.site.span))
            before = self.before(outcome)
            grounds: Grounds | None = None
            if before and before.has_gradients and before.history:
                grounds = "regression"
            elif place not in sample.varied or (
                sample.is_extreme and sample.is_invented and not causes[0].is_dropped
            ):
                continue  # Nothing in the code says that it is meant for such a value.
            elif rests_on_invented_exponent(outcome, causes[0]):
                continue
            elif slope_along(outcome, place, direction_for(bad.shape) * bad) is not None:
                grounds = "derivative"
            elif causes[0].is_guarded and not is_admitted(outcome, causes[0].site.span):
                grounds = "guard"
            if grounds:
                yield Flaw("nonfinite", outcome, place, causes[0].site.span, grounds, causes)

    def kinked(self, outcome: Outcome, start: Outcome) -> Iterator[Flaw]:
        """Kinks that cancel leave a smooth function, but the engine's slopes at them need not add up."""
        if not (is_at_origin(outcome.sample) and outcome.has_gradients) or outcome.trace.cuts:
            return
        site = kink_in(outcome)
        if site is None or self.is_known(site.span) or cuts_on_purpose(outcome) or outcome.trace.draws:
            return
        for place in (at for at in outcome.sample.varied if not outcome.sample.values[at].any()):
            # A rule or a cut elsewhere would show at an ordinary point too.
            if misses_slope(outcome, place) and start.has_gradients and misses_slope(start, place) is False:
                yield Flaw("kink", outcome, place, site.span, "derivative")

    def lost(self, outcome: Outcome) -> Iterator[Flaw]:
        if self.subject.framework != "torch":
            return  # JAX refuses to turn a tracer into a number, and writes nothing in place.
        failure = outcome.failure
        if isinstance(failure, Raised) and failure.accuses and (span := overwrite_in(outcome)) and span.path:
            yield from self.if_wanted("overwrite", outcome, outcome.sample.moving[0], span)
        tests = {
            one.span for one in outcome.trace.executed if isinstance(one, tree.If | tree.While | tree.Assert)
        }
        cuts = [span for span in outcome.trace.cuts if span.path and span not in tests]
        if not cuts or not outcome.has_gradients or cuts_on_purpose(outcome):
            return
        if sent := [span for span in cuts if outcome.trace.cuts[span] == "collective"]:
            if (found := lost_in_collective(outcome, sent)) and not self.is_known(found[0]):
                yield Flaw("collective", outcome, 0, found[0], "derivative", witness=found[1])
        elif not outcome.trace.draws:
            last = max(reversed(cuts), key=lambda one: outcome.trace.cuts[one] == "copy")
            for place in outcome.sample.moving:
                if misses_slope(outcome, place):
                    yield from self.if_wanted("cut", outcome, place, last)

    def if_wanted(self, kind: Kind, outcome: Outcome, place: int, span: tree.Span) -> Iterator[Flaw]:
        """Many functions are never differentiated, so somebody must have had this gradient, or ask for it."""
        if self.is_known(span):
            return
        before = self.before(outcome)
        if before and before.has_gradients and before.gradients[place].any() and not before.trace.cuts:
            yield Flaw(kind, outcome, place, span, "regression")
        elif sample := next(from_tests(self.subject, outcome.sample.floats[place][0]), None):
            again = evaluate(self.subject, sample)
            if again.failure if kind == "overwrite" else span in again.trace.cuts:
                yield Flaw(kind, outcome, place, span, "witnessed", witness=sample.witness)

    def is_old(self, flaw: Flaw) -> bool:
        """Whether the base was no better on that input."""
        before = self.before(flaw.outcome)
        if before is None or flaw.grounds == "regression":
            return False
        if flaw.kind == "collective":
            return "collective" in before.trace.cuts.values()
        return (
            flaw.kind != "kink" or not before.has_gradients or misses_slope(before, flaw.place) is not False
        )

    def doubt(self) -> str | None:
        """Why it is not verified, though nothing is to be said against it."""
        first = self.first
        if not first.has_gradients:
            return f"its backward stops ({first.failure})" if first.failure else "its gradient is not finite"
        if not any(one.any() for one in first.gradients):
            return "no gradient reaches its inputs"
        if any(misses_slope(first, place) for place in first.sample.moving):
            return "its gradient is not its derivative, which may be meant"
        return None

    def unreached(self) -> list[str]:
        ran = {one.span for outcome in self.outcomes for one in outcome.trace.executed}
        body = tree.walk(*self.subject.entry.forwards[0].node.body)
        missed = [one for one in body if isinstance(one, tree.Assign | tree.Update | tree.Return)]
        lines = [str(one.span.line) for one in missed if one.span not in ran]
        found = [f"line{'s' * bool(lines[1:])} {', '.join(lines)}"] * bool(lines)
        return found + ["the points beyond the budget for probes"] * self.is_cut_short

    @property
    def is_mended(self) -> bool:
        """Whether the base had a gradient that was not finite, at a point where this one is."""
        if self.base is None or not any(is_singular(self.first, one) for one in self.first.history):
            return False
        befores = (self.before(one) for one in self.outcomes if one.has_gradients)
        return any(cause_of(one, step) for one in befores if one for steps in one.culprits for step in steps)

    @cached_property
    def alters_values(self) -> bool:
        for outcome in self.outcomes:
            old, new = (before.values if (before := self.before(outcome)) else outcome.values), outcome.values
            if not outcome.trace.draws and (old.shape != new.shape or not np.allclose(old, new, 1e-3, 1e-5)):
                return True
        return False


def is_at_origin(sample: Sample) -> bool:
    return any(not sample.values[at].any() for at in sample.moving)
