"""After a disagreement: is the rule right on any family of values, or reading of the arguments?

One that is found never verifies anything. It only takes `total` away, and tells the author what to declare.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Omitted, Several
from analyzers.dialects.sampling import Data
from analyzers.dialects.shapes import Sizes
from analyzers.inputs import naming_clues as clues
from analyzers.inputs.cases import Case, Probe, describe
from analyzers.inputs.evidence import Evidence
from analyzers.inputs.moves import Moves
from analyzers.interpreter.state import run
from analyzers.verify.compare import Outcome, Status, examine
from analyzers.verify.problems import FirstOrder
from analyzers.witness.runs import Run, Showing
from analyzers.witness.witnesses import again

MATRICES = (
    "positive definite",
    "symmetric",
    "orthogonal",
    "lower triangular",
    "upper triangular",
)
#: An input that is being learned keeps moving, so it cannot be of a family whose members lie apart.
CONTINUOUS = (
    "positive",
    "unit",
    "small",
    "simplex",
    "channel simplex",
    "unit norm",
    "sorted",
    "negative",
    "above one",
)
DISCRETE = ("one hot", "binary", "signs", "equal halves", "equal pairs", "palindromic")
MOST_CASES, MOST_STEPS = 150, 40_000
NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Rescue:
    case: Case
    #: Worded to follow "when".
    condition: str


def squared(main: Sizes) -> Sizes:
    return (*main[:-2], main[-1], main[-1]) if len(main) > 1 else main


def in_families(
    case: Case, names: list[str], learned: set[str], sides: Set[str] = frozenset()
) -> Iterator[Rescue]:
    """Each array in each family, and then all of them together.

    Much is right on diagonal matrices alone, so only `sides`, beside the main array, may be those.
    """
    for group in [*([name] for name in names), *[names] * (len(names) > 1)]:
        specs = {name: spec for name in group if isinstance(spec := case.inputs[name], Floats)}
        matrices = [*MATRICES, *["diagonal"] * (sides >= set(group))]
        for domain in (*matrices, *CONTINUOUS, *(DISCRETE if learned.isdisjoint(group) else ())):
            other = case.changed({name: replace(spec, domain=domain) for name, spec in specs.items()})
            words = " and ".join(clues.domain_in_words(name, domain) for name in specs)
            yield Rescue(other, words)
            if domain in matrices and squared(case.main) != case.main:
                yield Rescue(replace(other, main=squared(case.main)), words)


def readings(outcome: Outcome, evidence: Evidence, guessed: set[str]) -> Iterator[Rescue]:
    """`guessed` are the parameters whose kind and shape no caller shows."""
    problem = outcome.problem
    case, learned = problem.probe.case, {problem.variables[at].parameter or "" for at in outcome.compared}
    open_inputs = {name: spec for name, spec in case.inputs.items() if name not in evidence.settled}
    arrays = [name for name, spec in open_inputs.items() if isinstance(spec, Floats) and not spec.layout]
    if problem.operator.elementwise and (outcome.trace.thresholds or outcome.trace.sides):
        # The code itself tells ranges apart, so one on which it is wrong is no hidden structure.
        arrays = [name for name in arrays if name != evidence.primary]
    if outcome.trace.launches:
        # Kernels take long, so the structure that a caller shows is taken as all there is.
        arrays = [name for name in arrays if name in guessed]
    yield from without_unread(outcome)
    yield from in_families(case, arrays, learned, set(arrays) - {evidence.primary or ""})
    moves = Moves(problem.operator, evidence)
    for name, spec in open_inputs.items():
        others: list[Input] = [replace(spec, distinct=True)] if isinstance(spec, Integers) else []
        if name in guessed and not isinstance(spec, Omitted):
            named = [one.input for one in evidence.choices[name] if not isinstance(one.input, Several)]
            kinds = [one for one in named if not isinstance(spec, Fixed) or kind_of(one) is not kind_of(spec)]
            kinds = [one for one in kinds if name not in learned or isinstance(one, Floats)]
            others += [*moves.reshaped(name, spec), *kinds]
        for other in others:
            yield Rescue(case.changed({name: other}), f"`{name}` is {describe(other, case.main)}")


def without_unread(outcome: Outcome) -> Iterator[Rescue]:
    """A forward that reads only the first places along an axis has no others in mind."""
    case = outcome.problem.probe.case
    true = outcome.reference[outcome.variable] if outcome.form != "primal" else np.zeros(())
    for axis in range(true.ndim) if true.shape == case.main else ():
        size = int(np.nonzero(true)[axis].max(initial=-1)) + 1
        if 0 < size < case.main[axis]:
            main = (*case.main[:axis], size, *case.main[axis + 1 :])
            yield Rescue(replace(case, main=main), f"the shape is {main}")


def kind_of(spec: object) -> type:
    return type(spec.value) if isinstance(spec, Fixed) else type(spec)


def is_at_stake(outcome: Outcome, parameter: str | None = None) -> bool:
    """Agreeing on zero is no evidence."""
    # Where differences stood in for the reference, they are what the rule agreed with.
    slopes: Sequence[Any] = outcome.written if outcome.by_differences else outcome.reference
    return any(
        slopes[at] is not None and np.any(~(np.abs(slopes[at]) < NEGLIGIBLE))
        for at in outcome.compared
        if parameter in (None, outcome.problem.variables[at].parameter)
    )


def rescue_of(
    outcome: Outcome, evidence: Evidence, guessed: set[str], differentiated: set[str]
) -> Rescue | None:
    problem, start, seen = outcome.problem, run.steps, {outcome.problem.probe.case.key}
    for rescue in islice(readings(outcome, evidence, guessed), MOST_CASES):
        if run.steps - start > MOST_STEPS:
            return Rescue(problem.probe.case, "")  # Not every family could be tried.
        if rescue.case.key in seen:
            continue
        seen.add(rescue.case.key)
        try:
            probe = Probe.drawn(rescue.case, problem.probe.seed)
        except (IndexError, ValueError):
            continue
        # Where the core missed a path that differences saw, it would miss it here too.
        trial = FirstOrder(problem.operator, probe, problem.mode)
        other = examine(trial, set(differentiated), confirm=outcome.by_differences)
        if other.status is Status.AGREES and is_at_stake(other, outcome.parameter):
            return rescue
    return None


def reshaped_rescue(outcome: Outcome, invented: Set[str]) -> Rescue | None:
    """An array that a caller only hands on may be meant to be one number, or to have fewer rows."""
    problem, case = outcome.problem, outcome.problem.probe.case
    for place, slot in enumerate(case.slots) if outcome.stop is None else ():
        values = list(problem.probe.values)
        is_open = slot.parameter == slot.label and slot.parameter in invented and values[place].size > 1
        if not is_open or not isinstance(slot.spec, Floats):
            continue
        if outcome.parameter != slot.parameter:
            values[place], words = np.asarray(values[place].flat[0]), "is one number"
        elif 0 < (count := used_rows(outcome.reference[outcome.variable])) < len(values[place]):
            values[place], words = values[place][:count], "has no rows that go unused"
        else:
            continue
        other = case.changed({slot.parameter: replace(slot.spec, shape=values[place].shape, domain="real")})
        probe = replace(problem.probe, case=other, values=values, upstream="random")
        found = examine(FirstOrder(problem.operator, probe, problem.mode), confirm=False)
        if found.status is Status.AGREES and is_at_stake(found, outcome.parameter):
            return Rescue(other, f"`{slot.parameter}` {words}")
    return None


def used_rows(gradient: Data) -> int:
    """Up to the last one on which the outputs depend. A vector's elements may be flat for other reasons."""
    return int(np.nonzero(gradient)[0].max(initial=-1)) + 1 if gradient.ndim > 1 else 0


def rescue_through(witness: Run) -> Rescue | None:
    """The same for the arrays that were invented for a caller, and for its parameters as they start out."""
    case, seen = witness.case, {witness.case.key}
    if witness.record.learned and again(witness, trained=False) is Showing.AGREES:
        return Rescue(case, "the parameters have their initial values")
    names = [name for name, spec in case.inputs.items() if isinstance(spec, Floats)]
    budget = MOST_STEPS // max(witness.steps, 1)
    for rescue in in_families(case, names, witness.moved()):
        try:
            Probe.drawn(rescue.case, 0)
        except (IndexError, ValueError):
            continue
        if witness.showing is Showing.FAILS and witness.own_trace.launches and rescue.case.main != case.main:
            continue  # The forward's kernels took these shapes whole.
        if rescue.case.key not in seen and len(seen) <= budget:
            seen.add(rescue.case.key)
            if again(witness, rescue.case) is Showing.AGREES:
                return rescue
    return None
