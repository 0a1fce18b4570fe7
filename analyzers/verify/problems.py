"""An operator at one probe, as a function of flat tensors with a true and a written derivative.

The check of order n + 1 is the check of order 1 on the written derivative of order n.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from analyzers.dialects.inputs import Floats, Input, Several
from analyzers.dialects.operator import Arguments, Operator
from analyzers.dialects.sampling import Data, domain_of, draw_cotangents
from analyzers.inputs.cases import Feature, Probe, laid_out
from analyzers.interpreter.arrays import Array, leaves, map_leaves, tensor_of
from analyzers.interpreter.attributes import type_name
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import Trace, evaluating, run, traced
from analyzers.interpreter.values import Module, Object
from analyzers.limits import STEPS
from analyzers.runtime.contract import Breach, Offence, WrongShape
from analyzers.runtime.engine import convert, fit, is_inexact, pull_back, with_gradient
from analyzers.syntax.tree import Span
from autograd_core import Tensor, is_recording, ops, pause, predict_mode, train_mode

Gradients = list[Tensor | None]


@dataclass(frozen=True)
class Variable:
    """One array that is differentiated."""

    label: str
    #: None for an upstream gradient, which is a variable at higher order.
    parameter: str | None
    project: Callable[[Tensor], Tensor] | None = None


class Problem:
    operator: Operator
    probe: Probe
    mode: str
    order: int
    variables: list[Variable]
    point: list[Data]

    def truth(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """The float outputs. Nothing in them cuts or bends the core's derivative."""
        raise NotImplementedError

    def written(self, tensors: Sequence[Tensor], cotangents: Sequence[Tensor]) -> Gradients:
        """What the reviewed rules give for each variable, in the core's complex convention."""
        raise NotImplementedError

    def cotangents(self, outputs: Sequence[Tensor]) -> list[Data]:
        return draw_cotangents(outputs, "random", self.probe.seed + 7919 * self.order)

    def projected(self, gradients: Gradients) -> Gradients:
        return [
            variable.project(gradient) if variable.project and gradient is not None else gradient
            for variable, gradient in zip(self.variables, gradients, strict=True)
        ]


class FirstOrder(Problem):
    order = 1

    def __init__(self, operator: Operator, probe: Probe, mode: str = "vjp") -> None:
        self.operator, self.probe, self.mode = operator, probe, mode
        names = {parameter.name for parameter in operator.parameters if parameter.differentiable}
        names = (names & operator.tangent_parameters() if mode == "jvp" else names) - probe.case.constant
        slots = probe.case.slots
        #: The slots that are variables.
        self.places = [
            at for at, slot in enumerate(slots) if isinstance(slot.spec, Floats) and slot.parameter in names
        ]
        self.variables = [
            Variable(slots[at].label, slots[at].parameter, self.projection(at)) for at in self.places
        ]
        self.point = [probe.values[at] for at in self.places]
        self.needed = frozenset(slots[at].parameter for at in self.places)
        #: After `written`: the parameters that have no rule, the outputs as the rule's side gave them,
        #: and what the rule overwrote, with the statement that did it.
        self.unruled: set[str] = set()
        self.primal: list[Data] = []
        self.overwritten: tuple[str, Span | None] | None = None

    def projection(self, at: int) -> Callable[[Tensor], Tensor] | None:
        spec, pattern = self.probe.case.slots[at].spec, self.probe.patterns.get(at)
        if pattern is not None and not pattern.all():
            return lambda gradient: ops.where(pattern, gradient, 0.0)
        return domain_of(spec).project if isinstance(spec, Floats) else None

    def cotangents(self, outputs: Sequence[Tensor]) -> list[Data]:
        upstream = self.probe.upstream
        drawn = draw_cotangents(outputs, upstream, self.probe.seed) if isinstance(upstream, str) else upstream
        is_logged = self.operator.logs_later_outputs and self.mode == "vjp"
        return [np.zeros_like(one) if at and is_logged else one for at, one in enumerate(drawn)]

    def arguments(self, tensors: Sequence[Tensor]) -> Arguments:
        given = dict(zip(self.places, tensors, strict=True))
        every = [given[at] if at in given else Tensor(value) for at, value in enumerate(self.probe.values)]
        return self.probe.arguments(self.operator, every)

    @contextmanager
    def evaluation(self, dirty_memory: bool = False) -> Iterator[Trace]:
        probe = self.probe
        with (
            evaluating(
                self.operator.project,
                probe.seed,
                STEPS,
                probe.kind == "single",
                dirty_memory,
                probe.case.device,
                probe.case.tuning,
            ) as trace,
            train_mode() if probe.training else predict_mode(),
        ):
            yield trace

    def truth(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        with self.evaluation(), run.mode(transparent=True):
            outputs = self.operator.forward(self.arguments(tensors))
            if isinstance(outputs, Object | Module):
                tensor_of(outputs)
            return [output.tensor for output in leaves(outputs) if is_inexact(output)]

    def written(self, tensors: Sequence[Tensor], cotangents: Sequence[Tensor]) -> Gradients:
        with self.evaluation(dirty_memory=self.probe.feature is Feature.DIRTY_MEMORY):
            if self.mode == "vjp":
                return self.projected(self.pulled(tensors, lambda outputs: cotangents))
            return self.projected(self.transposed(tensors, cotangents))

    def pulled(
        self, tensors: Sequence[Tensor], upstream: Callable[[list[Tensor]], Sequence[Tensor]]
    ) -> Gradients:
        conventions = self.operator.conventions
        arguments = self.arguments(tensors)
        if self.probe.layout != "contiguous":
            arguments = map_leaves(
                lambda x: laid_out(x, self.probe.layout) if is_inexact(x) else x, arguments
            )
        outputs, pull = self.operator.vjp(arguments, self.needed)
        arrays = leaves(outputs)
        results = [array.tensor for array in arrays if is_inexact(array)]
        self.primal = [result.data for result in results]
        cotangents = upstream(results)
        if [one.shape for one in results] != [one.shape for one in cotangents]:
            raise WrongShape("gives outputs whose number or shapes differ from the forward's")

        def fresh_upstream() -> list[Array | None]:
            supply = (convert(one, conventions) for one in cotangents)
            return [self.upstream(array, next(supply)) if is_inexact(array) else None for array in arrays]

        if self.probe.feature is Feature.SECOND_BACKWARD:
            pull(fresh_upstream())
        given = fresh_upstream()
        # What the forward itself overwrote is its own.
        shared = [
            (f"the input `{name}`", array) for name, value in arguments.items() for array in leaves(value)
        ]
        shared = [(what, array) for what, array in shared if not array.writes]
        shared += [("the output", array) for array in arrays]
        shared += [("the upstream gradient", array) for array in given if array is not None]
        versions = [array.writes for _, array in shared]
        gradients = pull(given)
        for (what, array), version in zip(shared, versions, strict=True):
            if array.writes != version and conventions.shares_buffers:
                self.overwritten = what, array.storage.written_at
        self.unruled = set(self.needed - gradients.keys())
        inputs = self.probe.case.inputs
        flat = [
            one
            for name, spec in inputs.items()
            for one in by_slot(name, spec, gradients.get(name), name in self.needed)
        ]
        return [
            None if flat[at] is None else convert(self.fitted(flat[at], tensor, variable.label), conventions)
            for at, tensor, variable in zip(self.places, tensors, self.variables, strict=True)
        ]

    def upstream(self, output: Array, cotangent: Tensor) -> Array:
        array = output.like(cotangent)
        if output.sparsity is None:
            return laid_out(array, self.probe.upstream_layout)
        layouts = [slot.spec.layout for slot in self.probe.case.slots if isinstance(slot.spec, Floats)]
        return self.operator.sparse(array, output.sparsity.pattern, next(filter(None, layouts), "coo"))

    def fitted(self, result: Any, like: Tensor, label: str | None) -> Tensor:
        what = f"a gradient for `{label}`" if label else "a tangent"
        if isinstance(result, tuple | list | dict | str):
            raise Breach(f"returns {type_name(result)} as {what}")
        try:
            return fit(tensor_of(result), like, self.operator.conventions)
        except WrongShape as breach:
            raise breach.reworded(f"returns {what} that {breach.message}") from None

    def pushed(
        self, tensors: Sequence[Tensor], tangents: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> Gradients:
        """The written tangents of the float outputs, which are shaped like `outputs`."""
        given = {name: value for name, value in self.arguments(tangents).items() if name in self.needed}
        primal, results = self.operator.jvp(self.arguments(tensors), given)
        self.primal = [array.data for array in leaves(primal) if is_inexact(array)]
        for given_output, like in zip(self.primal, outputs, strict=False):
            if given_output.shape != like.shape:
                message = (
                    f"returns an output of shape {given_output.shape}, but the forward's is {like.shape}"
                )
                raise WrongShape(message)
        flat = tangents_of(primal, results)
        if len(flat) != len(outputs):
            raise Breach(f"returns {len(flat)} tangents for {len(outputs)} outputs", kind=Offence.COUNT)
        return [
            None if one is None else self.fitted(one, like, None)
            for one, like in zip(flat, outputs, strict=True)
        ]

    def transposed(self, tensors: Sequence[Tensor], cotangents: Sequence[Tensor]) -> Gradients:
        """A forward-mode rule is linear in its tangents, so the core can turn it into a gradient."""
        higher = is_recording()
        tangents = [
            Tensor(data, requires_grad=True)
            for data in draw_cotangents(tensors, "random", self.probe.seed + 1)
        ]
        tangents = [
            Tensor(one.data, requires_grad=True) for one in self.projected(list(tangents)) if one is not None
        ]
        with with_gradient():
            results = self.pushed(tensors, tangents, cotangents)
        pairs = [(result, g) for result, g in zip(results, cotangents, strict=True) if result is not None]
        gradients = pull_back(pairs, tangents, create_graph=higher)
        direct = inner_product(results, cotangents)
        implied = inner_product(gradients, tangents)
        scale = sum(float(np.abs(result.data * g.data).sum()) for result, g in pairs)
        if higher or not np.isfinite(direct) or abs(direct - implied) <= 1e-9 * scale:
            return gradients
        measured = [self.by_basis(tensors, cotangents, place) for place in range(len(tensors))]
        if abs(direct - inner_product(measured, tangents)) > 1e-6 * scale:
            raise Breach("is not linear in its tangents", kind=Offence.NOT_LINEAR)
        return list(measured)

    def by_basis(self, tensors: Sequence[Tensor], cotangents: Sequence[Tensor], place: int) -> Tensor:
        """One element at a time, for a rule that the core cannot transpose."""
        like = tensors[place].data
        gradient = np.zeros_like(like)
        for index in np.ndindex(like.shape):
            for unit in (1, 1j) if like.dtype.kind == "c" else (1,):
                tangents = [np.zeros_like(tensor.data) for tensor in tensors]
                tangents[place][index] = unit
                with self.evaluation(), pause(train_mode=self.probe.training):
                    results = self.pushed(tensors, [Tensor(tangent) for tangent in tangents], cotangents)
                gradient[index] += unit * inner_product(results, cotangents)
        return Tensor(gradient)


def inner_product(left: Sequence[Tensor | None], right: Sequence[Tensor]) -> float:
    return sum(float(np.vdot(a.data, b.data).real) for a, b in zip(left, right, strict=True) if a is not None)


def by_slot(name: str, spec: Input, gradient: Any, needed: bool) -> list[Any]:
    """A nested gradient as one entry for each slot."""
    if not isinstance(spec, Several):
        return [gradient] if hasattr(spec, "shape") else []
    if gradient is None or not needed:
        parts = [None] * len(spec.items)
    elif isinstance(gradient, dict) and spec.keys and set(gradient) == set(spec.keys):
        parts = [gradient[key] for key in spec.keys]
    elif isinstance(gradient, tuple | list) and len(gradient) == len(spec.items):
        parts = list(gradient)
    elif isinstance(gradient, Object | Module):
        raise Unsupported(getattr(gradient, "why", "a gradient is not understood"))
    else:
        raise WrongShape(f"returns a gradient for `{name}` that is not nested like the argument")
    return [
        one for item, part in zip(spec.items, parts, strict=True) for one in by_slot(name, item, part, needed)
    ]


def tangents_of(primal: Any, tangent: Any) -> list[Any]:
    """One entry for each float array in `primal`."""
    if isinstance(primal, Array):
        return [tangent] if is_inexact(primal) else []
    if isinstance(primal, dict):
        primal, tangent = (
            list(primal.values()),
            [tangent.get(key) for key in primal] if isinstance(tangent, dict) else tangent,
        )
    if not isinstance(primal, tuple | list):
        return []
    parts = [None] * len(primal) if tangent is None else tangent
    if not isinstance(parts, tuple | list) or len(parts) != len(primal):
        raise Breach("returns tangents that are not nested like the outputs")
    return [one for item, part in zip(primal, parts, strict=True) for one in tangents_of(item, part)]


class HigherOrder(Problem):
    """The written derivative of `inner`, as a function of its variables and its upstream gradient."""

    def __init__(self, inner: Problem, upstream: Sequence[Data]) -> None:
        self.inner = inner
        self.operator, self.probe, self.mode, self.order = (
            inner.operator,
            inner.probe,
            inner.mode,
            inner.order + 1,
        )
        stem = "upstream" if inner.order == 1 else f"upstream of order {inner.order}"
        labels = [stem] if len(upstream) == 1 else [f"{stem}[{index}]" for index in range(len(upstream))]
        self.variables = [*inner.variables, *(Variable(label, None) for label in labels)]
        self.point = [*inner.point, *upstream]

    def derivative(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        count = len(self.inner.variables)
        gradients = self.inner.written(tensors[:count], tensors[count:])
        return [
            Tensor(np.zeros_like(x.data)) if one is None else one
            for one, x in zip(gradients, tensors, strict=False)
        ]

    def truth(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        with run.mode(transparent=True):
            return self.derivative(tensors)

    def written(self, tensors: Sequence[Tensor], cotangents: Sequence[Tensor]) -> Gradients:
        higher = is_recording()
        with with_gradient():
            own = [
                ops.identity(one) if one.requires_grad else Tensor(one.data, requires_grad=True)
                for one in tensors
            ]
            outputs = self.derivative(own)
        with traced(STEPS), train_mode() if self.probe.training else predict_mode():
            return self.projected(
                pull_back(list(zip(outputs, cotangents, strict=True)), own, create_graph=higher)
            )
