"""Finds arguments on which code runs on two ranks, and the other values of its options."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

from analyzers.dialects.inputs import Fixed, Floats, Input, Omitted
from analyzers.dialects.operator import Operator, Parameter
from analyzers.inputs.cases import Case
from analyzers.inputs.climbing import Attempt, Climb, Stage
from analyzers.inputs.evidence import Choice, Evidence, Support
from analyzers.inputs.gathering import gather
from analyzers.inputs.naming_clues import KERNEL, VALUES, kind_by_name
from analyzers.inputs.usage import Reader, Usage
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import MISSING, Opaque
from analyzers.ranks.bench import Bench, Play, Typing
from analyzers.ranks.mesh import MOST_AXES
from analyzers.ranks.roles import UNSET, Supplied, is_supplied, measures_for, supplied_for
from analyzers.ranks.scenes import BATCHES, SHAPES, Scene, is_default
from analyzers.witness.callers import Finder
from analyzers.witness.entries import Entry, FunctionEntry, MethodEntry

MOST_CALLERS, MOST_LINES = 8, 250


def evidence_on(operator: Operator) -> Evidence:
    evidence = gather(operator)
    rank = len(evidence.shapes[0])
    evidence.shapes = sorted(SHAPES, key=lambda shape: len(shape) != rank)
    named = [supplied_for(one) for one in operator.parameters if one.name not in evidence.hinted]
    groups, usage = [one.stem for one in named if one and one.role == "group"], Reader(operator).usage
    axes = 0
    for parameter in (one for one in operator.parameters if one.name not in evidence.hinted):
        name, choices = parameter.name, evidence.choices[parameter.name]
        kind = kind_by_name(name)
        if kind == "index" and parameter.annotation == "int" and usage[name].roles & {"index", "subscript"}:
            # A lone number that picks an entry, as of a shape, names an axis.
            choices[:] = [Choice(Fixed(axis), Support.LIKELY) for axis in (0, 1, 2)]
            evidence.axes.add(name)
        if supplied := from_the_mesh(parameter, usage[name], groups, name in evidence.axes):
            evidence.choices[name] = supplied
            evidence.settled.add(name)
            evidence.axes.discard(name)
        elif measures := measures_for(parameter):
            first, *others = map(Fixed, measures)
            choices[:] = [Choice(first, Support.LIKELY), *map(Choice, others), *map(as_fallback, choices)]
        elif name in evidence.axes and parameter.default is MISSING:
            # Two axes of one operator are mostly different ones.
            choices.sort(key=lambda one: one.input != Fixed(axes))
            axes += 1
        elif kind == "sentinel" and parameter.default is MISSING:
            choices[:] = [Choice(Fixed(value), Support.LIKELY) for value in VALUES[kind]]
        elif kind == "count" and not parameter.has_gradient:
            choices[:] = [replace(one, input=as_a_count(one.input)) for one in choices]
        elif usage[name].members and isinstance(getattr(choices[0].input, "value", None), Opaque):
            choices[:0] = [Choice(Fixed(Supplied(role, name))) for role in ("holder", "holder of one axis")]
    if len(evidence.axes) > 1 and not isinstance(operator, Entry):
        for name, axis in axes_of_a_caller(operator, evidence.axes).items():
            evidence.choices[name] = [Choice(Fixed(axis), Support.STATED)]
            evidence.settled.add(name)
            evidence.witnessed.add(name)
    return evidence


def axes_of_a_caller(operator: Operator, names: set[str]) -> dict[str, int]:
    """Code that exchanges two axes is often written for one pair, which a caller has as its defaults."""
    for entry in entries_of(operator, levels=1):
        found = {one.name: one.default for one in entry.parameters if type(one.default) is int}
        if names <= found.keys():
            return {name: found[name] for name in names}
    return {}


def entries_of(operator: Operator, levels: int) -> Iterator[Entry]:
    """The project's own callers, nearest first. A whole model needs a configuration that no guess gives."""
    ordered = (sorted(some, key=lambda one: one.kind == "method") for some in Finder(operator).levels())
    callers = (one for level in islice(ordered, levels) for one in level if one.is_product)
    for caller in islice((one for one in callers if one.unit.code.count("\n") < MOST_LINES), MOST_CALLERS):
        kind = FunctionEntry if caller.kind == "function" else MethodEntry
        with suppress(Raised, Unsupported):
            entry = kind(operator.project, caller, operator)
            entry.prepare()
            yield entry


def from_the_mesh(parameter: Parameter, usage: Usage, groups: list[str], is_axis: bool) -> list[Choice]:
    """`groups` are the stems of the parameters that take one."""
    supplied = supplied_for(parameter)
    if supplied is None:
        # What is named a dimension and is counted up to is the side of the grid.
        is_side = is_axis and "count" in usage.roles and len(groups) > 1
        return [Choice(Fixed(Supplied("size")), Support.STATED)] * is_side
    inputs: list[Input] = [Fixed(supplied)]
    if supplied.role == "group":
        inputs += [Omitted()] * (parameter.default is not MISSING)
    elif len(groups) > 1 and supplied.stem not in ("", *groups) and supplied.role in UNSET:
        inputs = [Fixed(UNSET[supplied.role])]  # It belongs to a group that the operator is not given.
    return [Choice(one, Support.STATED) for one in inputs]


def as_a_count(spec: Input) -> Input:
    return replace(spec, domain="above one") if isinstance(spec, Floats) else spec


def as_fallback(choice: Choice) -> Choice:
    """A number that was guessed with no regard to the shapes is worth little. None stays an option."""
    return choice if choice.input in (Fixed(None), Omitted()) else Choice(choice.input)


def replicated(scene: Scene) -> Typing:
    """The inputs on which ranks are surest to agree."""
    return Typing(tuple((slot.label, frozenset(range(MOST_AXES))) for slot in scene.floats))


class Start(Climb[Play]):
    most_attempts, most_steps = 250, 30_000

    def __init__(self, bench: Bench, evidence: Evidence) -> None:
        super().__init__(bench.operator, evidence)
        self.bench = bench

    def attempt(self, case: Case) -> Attempt[Play]:
        scene, before = Scene(case), self.bench.steps
        play = self.bench.forward(scene, replicated(scene))
        stop, stage = play.stop, Stage.FAILS
        if stop is None and not any(play.results.values()):
            stop = Unsupported("it has no float output")
        elif stop is None and not play.is_finite:
            stage = Stage.NOT_FINITE
        elif stop is None:
            play = self.bench.backward(scene, replicated(scene))
            stop, stage = play.stop, Stage.RULE_FAILS if play.stop else Stage.RUNS
        return Attempt(case, stage, stop, play.trace, self.bench.steps - before, play)

    def find(self) -> Attempt[Play] | None:
        """Climbs from the best of some guesses, each of which changes several arguments at once."""
        tried = []
        for attempt in filter(None, map(self.step_to, self.guesses())):
            if attempt.stage is Stage.RUNS:
                return attempt
            tried.append(attempt)
        if not tried:
            return self.best(self.first_guess())
        best = self.ascend(min(tried), keeps_batch=True)
        return self.ascend(best, keeps_batch=False) if best.stage is Stage.RULE_FAILS else best

    def guesses(self) -> Iterator[Case]:
        first = self.first_guess()
        sides = self.moves.open_arrays(first)
        sides.pop(self.evidence.primary or "", None)
        factor = next(iter(sides), "")
        layers = [
            replace(first, main=main).changed(as_a_layer(sides, factor, relation))
            for main, relation in product(reversed(BATCHES), ("linear weight", "right matrix"))
            if factor and self.evidence.primary not in self.evidence.hinted
        ]
        cases = [*layers, first] if KERNEL.search(factor) else [first, *layers]
        yield from cases
        ranks = {name: spec for name, spec in first.inputs.items() if is_supplied(spec, "rank")}
        # The number of a rank's row is its place within its column.
        crossed = dict(zip(ranks, reversed(ranks.values()), strict=True))
        yield from (case.changed(crossed) for case in cases if len(ranks) == 2)

    def in_any_shape(self, case: Case) -> Attempt[Play]:
        """An option may need another rank, or only this rank's shard of a bias."""
        rows = {name: spec for name, spec in self.moves.open_arrays(case).items() if spec.shape != "same"}
        others = [replace(case, main=shape) for shape in BATCHES if shape != case.main]
        others += [case.changed({name: replace(spec, shape=case.main[-1:])}) for name, spec in rows.items()]
        best = self.attempt(case)
        for other in others:
            if best.stage is not Stage.RUNS:
                best = max(best, self.attempt(other), key=lambda one: one.stage)
        return best

    def variants(self, base: Case) -> Iterator[tuple[str, Choice]]:
        """Each parameter with each other value that its evidence suggests, the best supported first."""
        found = []
        for parameter in self.operator.parameters:
            name, now = parameter.name, base.inputs[parameter.name]
            has_default = is_default(now, parameter.default)
            for choice in self.evidence.choices[name]:
                is_option = isinstance(choice.input, Fixed | Omitted)
                # Another kind of value is a variant, and another shape of array is not.
                is_other = choice.input != now and (is_option or now in (Fixed(None), Omitted()))
                is_again = is_default(choice.input, parameter.default) and has_default
                if is_other and not is_again and choice.support >= Support.LIKELY:
                    has_default |= is_default(choice.input, parameter.default)
                    found.append((name, choice))
        yield from sorted(found, key=lambda one: (one[0] in self.evidence.axes, -one[1].support))


def as_a_layer(sides: dict[str, Floats], factor: str, relation: str) -> dict[str, Floats]:
    """A matrix to multiply by, and a bias for each of the product's columns."""
    biases = {name: replace(spec, shape="other") for name, spec in sides.items() if spec.shape == "last"}
    return {**biases, factor: replace(sides[factor], shape=relation)}
