"""Watches one operator while other code runs: its calls, and the backward passes that go through them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, leaves, map_leaves
from analyzers.interpreter.outcomes import Stop
from analyzers.interpreter.state import Trace, run
from analyzers.interpreter.values import MISSING, Function
from analyzers.syntax.tree import Span
from autograd_core import Tensor, attach, is_recording
from autograd_core.custom import Vjp
from autograd_core.tensor import Array as Data
from autograd_core.tensor import tick


@dataclass(eq=False)
class Call:
    """One call of a custom operator."""

    #: The statement that makes it.
    site: Span | None
    inputs: Sequence[Array]
    #: The inputs as they were on entry.
    sources: list[Tensor]
    #: It is made by another operator's forward or rule.
    is_nested: bool
    #: By parameter, as they were on entry; None if this is not the operator being watched.
    arguments: dict[str, Any] | None = None
    #: The parameter that holds each input.
    holders: list[str | None] = field(default_factory=list)
    #: Some input is not contiguous.
    is_strided: bool = False
    outputs: list[Array] = field(default_factory=list)
    #: What the rule was first given, for each output that has a gradient.
    upstream: list[Data] = field(default_factory=list)
    #: How often the rule ran.
    pulls: int = 0
    #: The places of the inputs that required a gradient, and never got one.
    withheld: set[int] = field(default_factory=set)
    #: What stopped the forward, and what stopped the rule.
    refusal: Stop | None = None
    failure: Stop | None = None
    #: The statement of the forward or the rule that wrote to an input, an output or the upstream gradient.
    overwrites: Span | None = None
    #: While the rule runs: what it shares with others, each with its values and its count of writes before.
    shared: list[tuple[Array, Tensor, int]] = field(default_factory=list)


@dataclass(eq=False)
class Pass:
    """One backward pass that the running code asked for."""

    #: The values that it differentiates for, and their gradients.
    variables: list[Data]
    births: list[int]
    gradients: list[Data | None] = field(default_factory=list)
    #: It ran the rule of the operator being watched, or went through a pass that did.
    reaches: bool = False
    order: int = 1
    keeps_history: bool = False
    #: Its upstream gradient is not all ones.
    is_weighted: bool = False
    #: The core's clock when it began and ended; what it computed was born between.
    times: tuple[int, int] = (0, 0)
    upstream: Sequence[Tensor] = ()


@dataclass(eq=False)
class Comparison:
    """Two values that a test asserts to be equal."""

    site: Span | None
    sides: tuple[Data, Data]
    #: The relative and the absolute difference that the test allows.
    relative: float
    absolute: float


def history(roots: Sequence[Tensor]) -> list[Tensor]:
    """The recorded tensors behind these, oldest first."""
    found = {id(root): root for root in roots if root.requires_grad}
    pending = list(found.values())
    while pending:
        origin = pending.pop().origin
        for tensor in origin[1] if origin else ():
            if tensor.requires_grad and id(tensor) not in found:
                found[id(tensor)] = tensor
                pending.append(tensor)
    return sorted(found.values(), key=lambda tensor: tensor.born)


def roots_of(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [
        one for one in history(tensors) if not (one.origin and any(x.requires_grad for x in one.origin[1]))
    ]


def frozen(array: Array) -> Array:
    copy = array.like(Tensor(array.data))
    copy.extra, copy.sparsity = array.extra, array.sparsity
    return copy


class Recorder:
    def __init__(
        self,
        forward: Span | None,
        parameters: Sequence[str],
        model: Recorder | None = None,
        every: bool = False,
    ) -> None:
        """With a `model`, which is the record of the same run, the watched operator is differentiated through
        its forward instead of by its rule; with `every`, so are all the others."""
        self.forward, self.parameters, self.model, self.every = forward, parameters, model, every
        #: The calls that the running code makes itself, of any custom operator.
        self.outermost: list[Call] = []
        #: The calls of the watched operator.
        self.calls: list[Call] = []
        self.passes: list[Pass] = []
        #: The arrays that the code declares as parameters to learn.
        self.learned: list[Array] = []
        #: Is applied to those that it declares from here on.
        self.train: Callable[[Array], None] | None = None
        #: What the watched operator did.
        self.trace = Trace()
        self._open: list[Call] = []
        self._pass: Pass | None = None

    @property
    def is_inside_operator(self) -> bool:
        return bool(self._open)

    def learn(self, array: Array) -> None:
        self.learned.append(array)
        if self.train:
            self.train(array)

    def enter(self, function: Function, values: Mapping[str, Any]) -> None:
        """Told of every function that starts."""
        call = self._open[-1] if self._open else None
        if function.node.span != self.forward or call is None or call.arguments is not None or call.pulls:
            return
        # A parameter that the forward does not take itself belongs to the function around it.
        given = {
            name: values[name] if name in values else function.scope.find(name) for name in self.parameters
        }
        given = {name: value for name, value in given.items() if value is not MISSING}
        holders = {id(array): name for name, value in given.items() for array in leaves(value)}
        call.holders = [holders.get(id(array)) for array in call.inputs]
        call.is_strided = not all(array.is_contiguous for array in call.inputs)
        call.arguments = {name: map_leaves(frozen, value) for name, value in given.items()}
        self.calls.append(call)

    def around(self, inputs: Sequence[Array], perform: Callable[[], Any]) -> Any:
        """Around one call of a custom operator, which the engine makes with `perform`."""
        call = Call(run.span, inputs, [array.tensor for array in inputs], bool(self._open))
        earlier = self._counterpart(call)
        writes = [array.writes for array in inputs]
        with self._inside(call):
            try:
                outputs = exactly(perform, inputs, earlier) if earlier and is_recording() else perform()
            except Stop as stop:
                call.refusal = stop
                raise
        call.outputs = leaves(outputs)
        for array, count in zip(inputs, writes, strict=True):
            call.overwrites = array.storage.written_at if array.writes != count else call.overwrites
        return outputs

    def _counterpart(self, call: Call) -> Call | None:
        if call.is_nested or self._pass is not None:
            return None
        self.outermost.append(call)
        known = self.model.outermost[len(self.outermost) - 1 :] if self.model else []
        return known[0] if known and (self.every or known[0].arguments is not None) else None

    @contextmanager
    def _inside(self, call: Call) -> Iterator[None]:
        """What a caller may skip, an operator may not."""
        self._open.append(call)
        outer, run.trace = run.trace, Trace()
        try:
            with run.mode(lenient=False):
                yield
        finally:
            inner, run.trace = run.trace, outer
            outer.absorb(inner)
            if call.arguments is not None:
                self.trace.absorb(inner)
            self._open.pop()

    def watching(self, vjp: Vjp, outputs: Sequence[Tensor]) -> Vjp:
        """The rule of the call that is being made, with a record of what it does."""
        call = self._open[-1]

        def watched(cotangents: list[Tensor | None]) -> Sequence[Tensor | None]:
            if not call.pulls:
                pairs = zip(outputs, cotangents, strict=True)
                call.upstream = [np.zeros_like(y.data) if g is None else g.data for y, g in pairs]
                call.withheld = {place for place, source in enumerate(call.sources) if source.requires_grad}
            call.pulls += 1
            if self._pass is not None and call.arguments is not None:
                self._pass.reaches = True
            call.shared = []
            self.share([*call.inputs, *call.outputs], call)
            try:
                with self._inside(call):
                    gradients = vjp(cotangents)
            except Stop as stop:
                call.failure = stop
                raise
            call.withheld &= {place for place, gradient in enumerate(gradients) if gradient is None}
            for array, tensor, writes in call.shared if call.arguments is not None else ():
                if array.writes != writes:
                    # The engine's other rules hold the same memory, so they must see the write too.
                    call.overwrites, old = array.storage.written_at, tensor.data
                    for holder in [tensor, *history([tensor, *call.sources])]:
                        if holder.data.shape == old.shape and np.may_share_memory(holder.data, old):
                            holder.data = array.data
            return gradients

        return watched

    def compared(self, comparison: Comparison) -> None:
        """Told of what a test asserts."""

    def share(self, arrays: Iterable[Array], call: Call | None = None) -> None:
        """The rule that is running gets these, and is not the only one to hold them."""
        for owner in [call] if call else self._open[-1:]:
            owner.shared += [(array, array.tensor, array.writes) for array in arrays]

    def during_pass(
        self,
        pairs: Sequence[tuple[Tensor, Tensor]],
        variables: Sequence[Tensor],
        keeps_history: bool,
        pull: Callable[[], list[Tensor | None]],
    ) -> list[Tensor | None]:
        if self._open or self._pass is not None:
            return pull()
        this = Pass([variable.data for variable in variables], [variable.born for variable in variables])
        this.keeps_history = keeps_history
        this.is_weighted = any((cotangent.data != 1).any() for _, cotangent in pairs)
        this.upstream = [cotangent for _, cotangent in pairs]
        births = [tensor.born for tensor in history([output for output, _ in pairs])]
        for other in self.passes:
            if other.reaches and any(other.times[0] < born < other.times[1] for born in births):
                # Forward mode differentiates a pass for its upstream gradient, which is no higher order.
                is_forward = set(map(id, variables)) <= set(map(id, other.upstream))
                this.reaches, this.order = True, max(this.order, other.order + (not is_forward))
        self.passes.append(this)
        self._pass, start = this, tick()
        try:
            gradients = pull()
        finally:
            self._pass, this.times = None, (start, tick())
        this.gradients = [None if one is None else one.data for one in gradients]
        return gradients


def exactly(perform: Callable[[], Any], inputs: Sequence[Array], earlier: Call) -> Any:
    """Makes a call so that the core differentiates its forward, for the inputs that its rule covers."""
    told = [array.requires_grad for array in inputs]
    cut = [(inputs[place], inputs[place].tensor) for place in earlier.withheld if place < len(inputs)]
    for array, tensor in cut:
        array.rebind(tensor.detach())
    with run.mode(transparent=True):
        outputs = perform()
    for array, tensor in cut:
        if array.data is tensor.data:
            array.rebind(tensor)
    for array, answer in zip(inputs, told, strict=True):
        array.requires_grad = answer
    for output, model in zip(leaves(outputs), earlier.outputs, strict=False):
        if not model.tensor.requires_grad:
            output.rebind(output.tensor.detach())
    return outputs


def watched_call(inputs: Sequence[Array], perform: Callable[[], Any]) -> Any:
    """An engine makes each call of a custom operator through this, and links its outputs with `linked`."""
    watching = recorder()
    return perform() if watching is None else watching.around(inputs, perform)


def linked(outputs: Sequence[Tensor], sources: Sequence[Tensor], vjp: Vjp) -> list[Tensor]:
    watching = recorder()
    return attach(outputs, sources, vjp if watching is None else watching.watching(vjp, outputs))


def recorder() -> Recorder | None:
    """The one that watches the current evaluation."""
    return run.observer if isinstance(run.observer, Recorder) else None
