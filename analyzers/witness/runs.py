"""One run of a caller, and the comparison of its gradients with the operator's rule and without."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Integers
from analyzers.dialects.operator import Arguments, Operator
from analyzers.dialects.sampling import Data, domain_of, draw_cotangents
from analyzers.inputs.cases import Case, Layout, Probe, Slot, laid_out
from analyzers.inputs.fitting import left_out, used_part
from analyzers.interpreter.arrays import DTYPES, WIDEST, Array, leaves, map_leaves
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.interpreter.state import Entered, Evaluation, Trace, sweep
from analyzers.interpreter.storage import with_values
from analyzers.limits import WITNESS_ELEMENTS, WITNESS_STEPS
from analyzers.runtime.contract import Miscount, WrongShape
from analyzers.runtime.engine import pull_back
from analyzers.runtime.recording import Call, Pass, Recorder, history, roots_of
from analyzers.witness.callers import Caller
from analyzers.witness.entries import Entry
from analyzers.witness.sizes import Resizing
from autograd_core import NotDifferentiableError, Tensor, record

#: As lenient as the comparison at one probe.
RELATIVE, ABSOLUTE = 2e-3, 1e-4
#: Within this share, two gradients differ by rounding alone.
EXACT = 1e-6
#: Later passes of a training loop start from values that the earlier ones have changed.
MOST_PASSES = 2


class Showing(Enum):
    """What a run shows about the rule."""

    NOTHING = auto()
    AGREES = auto()
    DIFFERS = auto()
    #: The rule raises, or breaks its contract.
    FAILS = auto()


@dataclass(eq=False)
class Run:
    entry: Entry
    target: Operator
    #: The caller's own arguments, as far as gradvet had to invent them.
    case: Case
    setting: Arguments
    resizing: Resizing | None = None
    seed: int = 0
    record: Recorder = field(init=False)
    stop: Stop | None = None
    trace: Trace = field(default_factory=Trace)
    steps: int = 0
    showing: Showing = Showing.NOTHING
    #: How many of the passes the caller made itself. After those comes gradvet's, from the caller's result.
    own_passes: int = 0
    #: The caller's result depends on the operator, so the upstream gradient is one that it can get.
    is_whole: bool = False
    gives_floats: bool = False
    #: It agrees only within the tolerance, as a wrong term does among thousands of right ones.
    is_loose: bool = False
    #: Whether learned parameters are moved away from their initial values, as training moves them.
    is_trained: bool = True
    #: How the arrays that are invented for the caller lie in memory.
    layout: Layout = "contiguous"

    @property
    def caller(self) -> Caller:
        return self.entry.caller

    @property
    def calls(self) -> list[Call]:
        return self.record.calls

    @property
    def passes(self) -> list[Pass]:
        return self.record.passes

    @property
    def order(self) -> int:
        """The highest order to which the caller itself differentiates the operator."""
        return max((one.order for one in self.passes[: self.own_passes] if one.reaches), default=0)

    @property
    def needed_order(self) -> int:
        """One more, if the project keeps the history of such a gradient, as for a gradient penalty.

        A test must go on to use that history. Where the rule cut it, the next pass reaches nothing.
        """
        own = self.passes[: self.own_passes]

        def is_used(kept: Pass) -> bool:
            later = own[own.index(kept) + 1 :]
            return self.caller.is_product or any(
                one.births == kept.births for one in later if not one.reaches
            )

        return max(
            (one.order + (one.keeps_history and is_used(one)) for one in own if one.reaches), default=0
        )

    @property
    def own_trace(self) -> Trace:
        """What the operator did, without its caller."""
        return self.record.trace

    @cached_property
    def probe(self) -> Probe:
        return Probe.drawn(self.case, self.seed)

    @property
    def misfits(self) -> dict[str, int]:
        """The invented arguments behind the arrays of which the operator's kernels touched only a part."""
        found = left_out(self.probe, self.own_trace)
        for array in self.record.learned if self.own_trace.launches else ():
            if (count := used_part(array.data, self.own_trace)) is not None:
                # A module makes its parameters in the sizes that its constructor is given.
                sizes = self.case.inputs.items()
                found |= {name: count for name, spec in sizes if spec == Fixed(array.data.size)}
        return found

    def place(self, call: Call) -> str:
        """Where a call came from, as a comment says it."""
        site = call.site if call.site and call.site.path else self.entry.span
        return f"as {self.caller.name} calls it, {site.path}:{site.line}"

    def invented(self, call: Call) -> set[str]:
        """The parameters to which the caller only hands on what gradvet invented."""
        drawn = np.concatenate(
            [np.zeros(0), *(np.ravel(one) for one in self.probe.values if one.dtype.kind == "f")]
        )
        others = [one for one in self.probe.values if one.dtype.kind != "f"]
        numbers = [one.value for one in self.case.inputs.values() if isinstance(one, Fixed)]

        def is_invented(value: Any) -> bool:
            if isinstance(value, Array) and value.dtype.kind == "f":
                return bool(value.data.size and np.isin(value.data, drawn).all())
            if isinstance(value, Array):
                return any(np.array_equal(value.data.ravel(), one.ravel()) for one in others)
            if leaves(value):
                return all(map(is_invented, leaves(value)))
            return any(
                value is one or (type(value) is type(one) is float and value == one) for one in numbers
            )

        return {name for name, value in (call.arguments or {}).items() if is_invented(value)}

    def moved(self) -> set[str]:
        """The caller's own parameters that get a gradient."""
        moved = [
            x for one in self.passes for x, g in zip(one.variables, one.gradients, strict=False) if np.any(g)
        ]
        slots = zip(self.case.slots, self.probe.values, strict=True)
        return {slot.parameter for slot, data in slots if any(np.array_equal(data, x) for x in moved)}

    def untrained(self) -> Iterator[tuple[Call, str]]:
        """The arguments that are made of learned parameters alone, which no pass gives a gradient."""
        learned = {id(root) for root in roots_of([array.tensor for array in self.record.learned])}
        moved = {
            id(x)
            for one in self.passes
            for x, g in zip(one.variables, one.gradients, strict=False)
            if np.any(g)
        }
        for call in self.calls if self.is_whole else ():
            for place in sorted(call.withheld):
                roots = roots_of([call.sources[place]])
                name = call.holders[place]
                if name and all(id(root) in learned and id(root.data) not in moved for root in roots):
                    yield call, name

    def start(self) -> Run:
        """Runs the caller, with gradients flowing as in its framework."""
        self.record = self.recorder()
        self.stop, self.trace, self.steps = self.perform(self.record)
        return self

    def recorder(self, model: Recorder | None = None, every: bool = False) -> Recorder:
        target = self.target
        return Recorder(target.forwards[0].node.span, [one.name for one in target.parameters], model, every)

    def perform(self, watching: Recorder) -> tuple[Stop | None, Trace, int]:
        project, probe, stop, result = self.entry.project, self.probe, None, None
        evaluation = Evaluation(project, WITNESS_STEPS, self.seed, lenient=True, elements=WITNESS_ELEMENTS)
        evaluation.observer, evaluation.resize, evaluation.guesses = watching, self.resizing, True
        evaluation.device, self.entry.is_trained = self.case.device, self.is_trained
        sweep()
        project.world.restore()
        with Entered(evaluation, counts=False) as trace, record():
            tensors = list(map(invented_tensor, self.case.slots, probe.values))
            try:
                arguments = probe.arguments(self.entry, tensors)
                for array in leaves(arguments):
                    # Users pass what a framework makes by default, and modules start in that too.
                    array.dtype = DTYPES["float32"] if array.dtype == WIDEST["f"] else array.dtype
                arguments = map_leaves(lambda array: laid_out(array, self.layout), arguments)
                result = self.entry.forward({**arguments, **self.setting})
            except OutOfTime:
                raise
            except Stop as error:
                stop = error.bare()
            except NotDifferentiableError:
                pass
            if watching.model is None:
                self.own_passes = len(watching.passes)
            if watching.calls and not any(one.reaches for one in self.passes[: self.own_passes]):
                self.differentiate(watching, result)
        return stop, trace, evaluation.steps

    def differentiate(self, watching: Recorder, result: Any) -> None:
        """The backward pass that a user of the caller would make, or else one from the operator's outputs."""
        outputs = [array.tensor for call in watching.calls[:1] for array in call.outputs]
        results = [array.tensor for array in leaves(result)]
        if watching.model is None:
            self.gives_floats = any(one.data.dtype.kind == "f" for one in results)
            behind = set(map(id, history(results)))
            self.is_whole = any(id(one) in behind for one in outputs) or any(
                one.overwrites for one in self.calls
            )
        roots = [
            one for one in (results if self.is_whole and results else outputs) if one.data.dtype.kind in "fc"
        ]
        weights = map(Tensor, draw_cotangents(roots, "random", self.seed))
        try:
            pull_back(list(zip(roots, weights, strict=True)), roots_of(roots))
        except OutOfTime:
            raise
        except (Stop, NotDifferentiableError):
            return  # The call has it on record, if it was the rule's.

    def compare(self) -> Run:
        calls = [call for call in self.calls if not call.is_nested]
        if self.misfits or any(map(self.may_misfit, calls)):
            self.showing = Showing.NOTHING  # Kernels take any arguments, so these may be at fault.
        elif any(call.failure for call in calls):
            self.showing = Showing.FAILS
        elif any(call.pulls or call.overwrites for call in calls):
            self.showing = self.against(every=False)
            # Two operators may be right only as a pair.
            if self.showing is Showing.DIFFERS and len(self.record.outermost) > len(calls):
                self.showing = Showing.AGREES if self.against(every=True) is Showing.AGREES else self.showing
        return self

    def may_misfit(self, call: Call) -> bool:
        """Whether the rule may fail only because an invented array is not what its kernels take."""
        launches = self.own_trace.launches
        if launches is None or call.failure is None or not self.invented(call):
            return False
        has_indices = any(isinstance(slot.spec, Integers) for slot in self.case.slots)
        return isinstance(call.failure, WrongShape) or (
            launches.is_indirect and has_indices and not isinstance(call.failure, Miscount)
        )

    def against(self, every: bool) -> Showing:
        exact = self.recorder(self.record, every)
        self.steps += self.perform(exact)[2]
        changes_input = any(call.overwrites for call in self.calls)
        pairs = [
            (written, true)
            for written, true in zip(self.passes, exact.passes, strict=False)
            if (written.reaches or changes_input)
            and written.order == 1
            and written.gradients
            and true.gradients
        ]
        found = {showing_of(written, true, changes_input) for written, true in pairs[:MOST_PASSES]}
        strictly = (showing_of(written, true, changes_input, EXACT) for written, true in pairs[:MOST_PASSES])
        self.is_loose = Showing.DIFFERS in strictly
        return next((one for one in (Showing.DIFFERS, Showing.AGREES) if one in found), Showing.NOTHING)


def invented_tensor(slot: Slot, data: Data) -> Tensor:
    """One of a family, such as the symmetric matrices, moves only within it."""
    leaf = Tensor(data, requires_grad=data.dtype.kind in "fc")
    project = domain_of(slot.spec).project if isinstance(slot.spec, Floats) else None
    return with_values(project(leaf), data) if project else leaf


def by_variable(one: Pass) -> dict[bytes, Data]:
    """Two runs have other tensors for one variable, but the same values, and make them in the same order."""
    found: dict[bytes, Data] = {}
    for place in np.argsort(one.births):
        value, gradient = one.variables[place], one.gradients[place]
        key = repr(value.shape).encode() + value.tobytes()
        while key in found:
            key += b"'"
        found[key] = np.zeros_like(value) if gradient is None else gradient
    return found


def showing_of(written: Pass, true: Pass, may_lose: bool, relative: float = RELATIVE) -> Showing:
    given, wanted = by_variable(written), by_variable(true)
    wanted = wanted if may_lose else {key: one for key, one in wanted.items() if key in given}
    scale = max((np.abs(one[np.isfinite(one)]).max(initial=0) for one in wanted.values()), default=0)
    if scale < 1e-9:
        return Showing.NOTHING  # Nothing was at stake.
    for key, gradient in wanted.items():
        known = np.isfinite(gradient)
        floor = min(ABSOLUTE, relative) * np.abs(gradient[known]).max(initial=0) + 1e-6 * scale
        error = np.abs(given.get(key, 0) - gradient)
        if not np.all((error <= relative * np.abs(gradient) + floor)[known]):
            return Showing.DIFFERS
    return Showing.AGREES if all(np.isfinite(one).all() for one in wanted.values()) else Showing.NOTHING
