"""Finds arguments on which a plain function runs: from its examples, from a guess, or from its tests."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from analyzers.dialects.inputs import Floats, Omitted
from analyzers.dialects.operator import Arguments
from analyzers.dialects.shapes import MAIN_SHAPES
from analyzers.inputs.cases import Case, Probe
from analyzers.inputs.climbing import Attempt, Climb, Stage
from analyzers.inputs.gathering import gather
from analyzers.inputs.naming_clues import kind_by_name
from analyzers.interpreter.arrays import DTYPES, Array, leaves, map_leaves
from analyzers.interpreter.outcomes import OutOfTime, Stop, Unsupported
from analyzers.interpreter.state import Entered, Evaluation
from analyzers.interpreter.values import MISSING, Function, Opaque
from analyzers.limits import WITNESS_ELEMENTS, WITNESS_STEPS
from analyzers.plain.engine import Outcome, evaluate
from analyzers.plain.subjects import Sample, Subject
from analyzers.source.kinds import checks_gradients
from analyzers.witness.callers import Caller, Finder
from analyzers.witness.rehearsals import Finished
from analyzers.witness.witnesses import ENTRIES
from autograd_core import NotDifferentiableError, Tensor, record

#: Points and rotations come in threes and fours.
SHAPES = list(dict.fromkeys([(2, 3), (4,), (3,), (2, 3, 3), (3, 3), (2, 4), (1, 3, 4, 4), *MAIN_SHAPES]))
#: What a test's own machinery would give for these parameters.
FIXTURES = {"device": "cpu", "dtype": DTYPES["float32"]}
MOST_TESTS = 3
MOST_OPTIONS = 4


class NoOperator(Unsupported):
    def __init__(self) -> None:
        super().__init__("it does not map float arrays to float arrays")


class Capture:
    """Ends a caller's run at its first call of the subject, and keeps the arguments."""

    def __init__(self, subject: Subject, differentiated: str = "") -> None:
        """It waits for a call in which the `differentiated` parameter requires a gradient."""
        self.subject, self.differentiated = subject, differentiated
        self.arguments: Arguments = {}
        self.is_done = False

    def enter(self, function: Function, values: Mapping[str, Any]) -> None:
        entry = self.subject.entry
        spans = [one.node.span for one in entry.forwards]
        if function.node.span not in spans:
            return
        for one in entry.parameters:
            if one.name in values:
                self.arguments.pop(one.name, None)
                if values[one.name] is not function.defaults.get(one.name, MISSING):
                    self.arguments[one.name] = map_leaves(self.adopted, values[one.name])
        wanted = leaves(values.get(self.differentiated))
        if function.node.span == spans[0] and (
            not self.differentiated or any(x.tensor.requires_grad for x in wanted)
        ):
            self.is_done = True
            raise Finished("")

    def adopted(self, array: Array) -> Array:
        return Array(Tensor(array.data), self.subject.entry.flavor, array.dtype)


def watch(subject: Subject, caller: Caller, differentiated: str = "") -> Sample | None:
    capture = Capture(subject, differentiated)
    entry = ENTRIES[caller.kind](subject.project, caller, subject.target)
    subject.project.world.restore()
    evaluation = Evaluation(
        subject.project, WITNESS_STEPS, lenient=True, elements=WITNESS_ELEMENTS, guesses=True
    )
    try:
        with Entered(evaluation, counts=False), record():
            entry.prepare()
            evaluation.observer = capture
            needed = [one.name for one in entry.parameters if one.default is MISSING]
            unknown = {name: FIXTURES.get(name, Opaque(f"`{name}` is not known")) for name in needed}
            entry.forward({**unknown, **entry.settings[0]})
    except OutOfTime:
        raise
    except (Stop, NotDifferentiableError):
        pass
    return Sample(capture.arguments, caller.name) if capture.is_done else None


def from_example(subject: Subject) -> Iterator[Sample]:
    unit, owner = subject.block.unit, subject.entry.caller.owner
    if ">>>" in unit.text and (sample := watch(subject, Caller("example", subject.path, unit, owner))):
        yield sample


def from_tests(subject: Subject, differentiated: str = "") -> Iterator[Sample]:
    """With `differentiated`, only calls in which that parameter requires a gradient."""
    finder = Finder(subject.target)
    levels = islice(finder.levels(), 2 if differentiated else 1)
    callers = (one for level in levels for one in level if one.kind in ("test", "script", "example"))
    if differentiated:
        callers = (one for one in callers if checks_gradients(code := code_of(one)) or ".backward(" in code)
    for caller in islice(callers, MOST_TESTS):
        if sample := watch(subject, caller, differentiated):
            yield sample


def code_of(caller: Caller) -> str:
    method = re.search(rf"(?s)def {caller.member}\(.*?(?=\n\s*def test|\Z)", caller.unit.text)
    return method[0] if caller.member and method else caller.unit.text


class Guessing(Climb[Outcome]):
    most_attempts, most_steps = 40, 10_000

    def __init__(self, subject: Subject) -> None:
        subject.entry.shapes = SHAPES
        # The number in `x == 0` would otherwise make an option of it.
        for first in subject.entry.parameters[:1]:
            is_open = not first.annotation and first.default is MISSING
            first.has_gradient = (is_open and kind_by_name(first.name) in (None, "floats")) or None
        super().__init__(subject.entry, gather(subject.entry))
        self.subject = subject

    def first_guess(self) -> Case:
        optional = [one.name for one in self.operator.parameters if one.default is not MISSING]
        return super().first_guess().changed(dict.fromkeys(optional, Omitted()))

    def attempt(self, case: Case) -> Attempt[Outcome]:
        probe = Probe.drawn(case, 0)
        outcome = evaluate(
            self.subject,
            Sample(probe.arguments(self.operator, list(map(Tensor, probe.values))), is_invented=True),
        )
        stop = outcome.refusal
        if stop is None and not (outcome.outputs and outcome.variables):
            stop = NoOperator()
        stage = Stage.FAILS if stop else Stage.RUNS if outcome.is_finite else Stage.NOT_FINITE
        return Attempt(case, stage, stop, outcome.trace, outcome.steps, outcome)


def first_outcome(subject: Subject) -> Outcome:
    """The function on ordinary arguments. Raises `Unsupported` if none are found."""
    for sample in from_example(subject):
        if sample.floats and (outcome := evaluate(subject, sample)).is_finite:
            return outcome
    with Entered(Evaluation(subject.project), counts=False):
        guessing = Guessing(subject)
    if guessing.evidence.primary is None:
        raise NoOperator()
    best = guessing.best(guessing.first_guess())
    if best and best.stage is Stage.RUNS:
        # Values from 0 to 1 suit a distance or a probability as well as any real argument.
        free = {name: one for name, one in best.case.inputs.items() if isinstance(one, Floats)}
        narrow = {name: replace(one, domain="unit") for name, one in free.items() if one.domain == "real"}
        modest = guessing.step_to(best.case.changed(narrow))
        return (modest if modest and modest.stage is Stage.RUNS else best).result
    stop = best.stop if best else None
    if isinstance(stop, NoOperator):
        raise stop
    # Other arguments do not help with code that cannot be interpreted.
    for sample in () if isinstance(stop, Unsupported) else from_tests(subject):
        if sample.floats and (outcome := evaluate(subject, sample)).is_finite:
            return outcome
    raise Unsupported(
        f"no arguments were found on which it runs ({stop})" if stop else "its values are not finite"
    )


def with_options(subject: Subject, sample: Sample) -> Iterator[Outcome]:
    """With each flag the other way, and with each optional mask."""
    unused = [one for one in subject.entry.parameters if one.name not in sample.arguments]
    choices: list[list[Arguments]] = []
    for parameter in unused:
        if parameter.default is None and (
            parameter.name == "where" or kind_by_name(parameter.name) == "mask"
        ):
            first = sample.floats[0][1]
            kept = np.indices(first.shape)[-1] != 0 if first.ndim else np.array(True)
            mask = {parameter.name: Array(Tensor(kept), first.flavor)}
            # A reduction under a mask may need a value to start from.
            others = [one.name for one in unused if one.default is None and one is not parameter]
            choices.insert(0, [mask, *({**mask, name: 0.0} for name in others)])
        elif isinstance(parameter.default, bool) and "inplace" not in parameter.name.replace("_", ""):
            choices.append([{parameter.name: not parameter.default}])
    for options in choices[:MOST_OPTIONS]:
        with suppress(StopIteration):
            yield next(
                filter(lambda one: one.is_finite, (evaluate(subject, sample.given(o)) for o in options))
            )
