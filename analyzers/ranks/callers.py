"""Compares through the project's own callers, which show what the ranks do with an operator's output."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from analyzers.dialects.operator import Arguments, Operator, Pullback
from analyzers.inputs.cases import Case
from analyzers.inputs.climbing import Stage
from analyzers.interpreter.arrays import Array, leaves, map_leaves
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.ranks import Rank, this_rank
from analyzers.interpreter.state import run
from analyzers.ranks.bench import Bench, Typing, is_same, settle
from analyzers.ranks.conventions import Convention, Result, Search, Shown
from analyzers.ranks.scenes import Scene
from analyzers.ranks.starting import Start, entries_of, evidence_on
from analyzers.runtime.engine import gradients_of, is_inexact
from analyzers.runtime.recording import Recorder
from analyzers.witness.entries import Entry
from autograd_core import Tensor, record

LEVELS, MOST_STEPS = 3, 25_000


class Through(Operator):
    """A caller as one operator, whose rule is what the engine makes of the rules inside it."""

    def __init__(self, entry: Entry, target: Operator) -> None:
        vars(self).update(vars(entry))
        self.entry, self.target, self.conventions = entry, target, target.conventions
        #: The last run with the written rules, by rank.
        self.records: dict[int, Recorder] = {}

    def watched(self, arguments: Arguments, model: Recorder | None = None) -> tuple[list[Array], Recorder]:
        names = [one.name for one in self.target.parameters]
        watching = run.observer = Recorder(self.target.forwards[0].node.span, names, model, every=True)
        run.pin(run.seed)
        with record():
            outputs = [one for one in leaves(self.entry.forward(arguments)) if is_inexact(one)]
        return outputs, watching

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[list[Array], Pullback]:
        variables = {
            name: one for name, one in arguments.items() if name in needed and isinstance(one, Array)
        }
        for array in variables.values():
            array.rebind(Tensor(array.data, requires_grad=True))
        sources = [array.tensor for array in variables.values()]
        outputs, self.records[this_rank().index] = self.watched(arguments)

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            pairs = [(y.tensor, g.tensor) for y, g in zip(outputs, cotangents, strict=True) if g]
            found = zip(variables.items(), gradients_of(pairs, sources, False), strict=True)
            return {name: None if g is None else array.like(g) for (name, array), g in found}

        return outputs, pull


class CallerBench(Bench):
    operator: Through

    def reference(self, rank: Rank, arguments: Arguments) -> list[Array]:
        """The caller's own `detach` is meant, so only the operators inside it are made transparent."""
        model = self.operator.watched(map_leaves(lambda array: array.like(array.tensor), arguments))[1]
        outputs, watching = self.operator.watched(arguments, model)
        self.operator.records[rank.index] = watching
        settle(rank)
        return outputs


@dataclass(frozen=True)
class Testimony:
    #: As in "as `Loss.forward` calls it, loss.py:88".
    place: str
    #: It calls other custom operators too, which may be to thank or to blame.
    has_others: bool
    #: The nearest convention, if the caller as a whole meets none.
    miss: Shown | None
    #: The ranks hand the operator different upstream gradients, though the caller's own are equal.
    diverges: bool = False
    #: The convention that the caller as a whole meets.
    met: Convention | None = None


def testimonies(operator: Operator, seed: int) -> Iterator[Testimony]:
    steps = 0
    for entry in entries_of(operator, LEVELS):
        with suppress(Raised, Unsupported):
            bench = CallerBench(Through(entry, operator), seed)
            start = Start(bench, evidence_on(entry))
            start.most_attempts, start.most_steps = 16, MOST_STEPS // 6
            if (case := reaching(start, bench)) and (found := testimony(bench, case)):
                yield found
            steps += bench.steps
        if steps > MOST_STEPS:
            return


def reaching(start: Start, bench: CallerBench) -> Case | None:
    """Arguments with which the caller runs, and differentiates the operator."""
    best = start.find()
    if best is None or best.stage is not Stage.RUNS:
        return None
    others = (best.case.changed({name: one.input}) for name, one in start.variants(best.case))
    for case in [best.case, *islice(others, 6)]:
        if start.attempt(case).stage is Stage.RUNS and any(
            one.pulls for one in bench.operator.records[0].calls
        ):
            return case
    return None


def testimony(bench: CallerBench, case: Case) -> Testimony | None:
    records, scene = bench.operator.records, Scene(case)
    call, entry = records[0].calls[0], bench.operator.entry
    site = call.site if call.site and call.site.path else entry.span
    place = f"as {entry.caller.name} calls it, {site.path}:{site.line}"
    has_others = any(one.arguments is None for one in records[0].outermost)
    search = Search(bench, [scene])
    if found := search.find() or search.find(loose=True) if has_others else search.find():
        return Testimony(place, has_others, None, met=found[0].convention) if found[0].labels else None
    miss = search.nearest
    if search.obstacle or miss is None or miss.result is not Result.DIFFERS or miss.forward.mesh.axes > 1:
        return None
    if miss.forward.trace.guessed or not bench.is_confirmed(scene, miss.convention.typing):
        return None
    if bench.backward(Scene(case, same_upstream=True), Typing()).stop:
        return None
    miss.is_of_a_caller = True
    upstreams = [[g for one in records[rank].calls for g in one.upstream] for rank in (0, 1)]
    return Testimony(place, has_others, miss, not all(map(is_same, *upstreams)))
