"""Finds arguments on which code runs on two ranks, and the other values of its options."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from analyzers.dialects.inputs import Fixed, Omitted
from analyzers.dialects.operator import Operator
from analyzers.inputs.cases import Case
from analyzers.inputs.climbing import Attempt, Climb, Stage
from analyzers.inputs.evidence import Choice, Evidence, Support
from analyzers.inputs.gathering import gather
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING
from analyzers.ranks.bench import Bench, Play, Typing
from analyzers.ranks.mesh import MOST_AXES, supplied_for
from analyzers.ranks.scenes import SHAPES, Scene, is_default


def may_be_distributed(operator: Operator) -> bool:
    """Whether any source that it depends on names the package. Only a run can tell for sure."""
    if operator.dialect != "torch" or "vjp" not in operator.modes:
        return False
    lines: dict[str, list[str]] = {}
    for span in operator.reach():
        text = lines.setdefault(span.path, operator.project.text(span.path).split("\n"))
        if any("distributed" in line for line in text[span.line - 1 : span.end_line]):
            return True
    return False


def evidence_on(operator: Operator) -> Evidence:
    evidence = gather(operator)
    rank = len(evidence.shapes[0])
    evidence.shapes = sorted(SHAPES, key=lambda shape: len(shape) != rank)
    axes = 0
    for parameter in operator.parameters:
        name, choices = parameter.name, evidence.choices[parameter.name]
        if name in evidence.hinted:
            continue
        if supplied := supplied_for(parameter):
            optional = [Choice(Omitted(), Support.STATED)] * (parameter.default is not MISSING)
            evidence.choices[name] = [
                Choice(Fixed(supplied), Support.STATED),
                *optional[: supplied.role == "group"],
            ]
            evidence.settled.add(name)
        elif name in evidence.axes and parameter.default is MISSING:
            # Two axes of one operator are mostly different ones.
            choices.sort(key=lambda one: one.input != Fixed(axes))
            axes += 1
    return evidence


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

    def in_any_shape(self, case: Case) -> Attempt[Play]:
        best = self.attempt(case)
        for shape in self.evidence.shapes[:3]:
            if best.stage is not Stage.RUNS and shape != case.main and len(shape) > 1:
                best = max(best, self.attempt(replace(case, main=shape)), key=lambda one: one.stage)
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
