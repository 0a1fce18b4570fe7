"""One call of a custom operator, as PyTorch's engine makes it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from analyzers.dialects.returns import return_span
from analyzers.dialects.torch.context import Context
from analyzers.dialects.torch.modes import grad_mode, same_mode
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.attributes import type_name
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Module, Opaque
from analyzers.runtime.contract import Breach, Conventions, Miscount, Offence
from analyzers.runtime.engine import fit, is_inexact
from analyzers.runtime.recording import linked, recorder, watched_call
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.torch.history import (
    Saved,
    check_usable,
    check_writable,
    is_grad_enabled,
    requires_grad,
)
from analyzers.vocabulary.torch.table import require
from autograd_core import Tensor, ops

CONVENTIONS = Conventions(sums_broadcast=True, drops_imaginary=False, has_strides=True)
#: The gradients that the backward pass under way started from. A rule may be handed these very objects.
SEEDS: ContextVar[Sequence[Array]] = ContextVar("seeds", default=())


@dataclass
class Rules:
    """The interpreted callables of one operator. With `setup`, the forward takes no context."""

    forward: Any
    setup: Any = None
    backward: Any = None
    jvp: Any = None
    #: It is an operator of `torch.library`, whose forward takes no context either.
    registered: bool = False
    #: It has both `backward` and `vjp`, which the engine refuses.
    is_ambiguous: bool = False
    #: `custom_op` checks that each output has memory of its own.
    forbids_aliases: bool = False
    #: Why the registration fails on import, worded like a `Breach`.
    refusal: str = ""


def is_tensor(value: Any) -> bool:
    return isinstance(value, Array) and value.flavor.name == "torch"


def needs_gradient(value: Any) -> bool:
    return is_tensor(value) and requires_grad(value)


def is_among(value: Any, values: Sequence[Any]) -> bool:
    return any(value is other for other in values)


def zeros_like(array: Array) -> Array:
    return array.like(Tensor(np.zeros_like(array.data)))


def twin(output: Array) -> Array:
    """A saved output comes back as another object, with the same memory and history."""
    other = output.like(output.tensor)
    other.become(output)
    other.requires_grad, other.sparsity = output.requires_grad, output.sparsity
    return other


def gradient_like(array: Array, gradient: Tensor) -> Array:
    """The core does not know the strides that the engine's formulas give a gradient."""
    for seed in SEEDS.get():
        if seed.tensor is gradient and seed.dtype == array.dtype:
            return seed
    result = array.like(gradient)
    result.has_guessed_strides = True
    return result


def as_results(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple) else [value]


class Invocation:
    def __init__(self, rules: Rules, context: Context, inputs: list[Any], keywords: dict[str, Any]) -> None:
        self.rules = rules
        self.context = context
        #: One entry for each edge of the graph: the arguments, and what the forward returns.
        self.inputs = inputs
        self.results: list[Any] = []
        self.keywords = keywords
        self.is_single = True
        context.attributes["needs_input_grad"] = tuple(map(needs_gradient, inputs))

    def compute(self) -> Any:
        first = [] if self.rules.setup else [self.context]
        return invoke(self.rules.forward, [*first, *self.inputs], self.keywords)

    def set_up(self, outputs: Any) -> None:
        if self.rules.setup:
            call(self.rules.setup, self.context, tuple(self.inputs), outputs)

    def flattened(self, outputs: Any) -> list[Any]:
        return as_results(outputs)

    def outputs(self) -> Any:
        return self.results[0] if self.is_single else tuple(self.results)

    def evaluate(self) -> None:
        """Only computes the results. What the engine refuses is the rule's fault, and rules out no input."""
        with grad_mode(False):
            outputs = self.compute()
            with suppress(Raised):
                self.set_up(outputs)
        self.results = self.flattened(outputs)

    def apply(self, is_tracked: bool | None = None) -> Any:
        """Runs the forward, with the written backward as the gradient of its outputs."""
        tensors = [value for value in self.inputs if is_tensor(value)]
        return watched_call(tensors, lambda: self.applied(tensors, is_tracked))

    def applied(self, tensors: list[Array], is_tracked: bool | None) -> Any:
        sources = [array.tensor for array in tensors]
        if is_tracked is None:
            is_tracked = is_grad_enabled() and any(map(requires_grad, tensors))
        for array in tensors:
            if run.transparent:
                array.requires_grad = requires_grad(array)
            elif is_tracked:
                check_usable(array)
        with grad_mode(False):
            outputs = self.compute()
            if is_tracked or not self.rules.registered:
                self.set_up(outputs)
            self.results, self.is_single = self.flattened(outputs), not isinstance(outputs, tuple)
            saved = [one for one in self.context.noted("to_save") if is_tensor(one)]
            if run.transparent:
                for array in saved:
                    array.requires_grad = requires_grad(array)
            else:
                self.check_forward(is_tracked)
            dirty = self.context.noted("dirty_tensors")
            tracked = [is_tracked and self.is_differentiable(out) for out in self.results]
            for array in filter(is_tensor, dirty):
                array.family.version.count += 1
            self.results = [
                self.alias(out, is_linked) if is_among(out, tensors) else out
                for out, is_linked in zip(self.results, tracked, strict=True)
            ]
        self.link(sources, tracked)
        if is_tracked:
            kept = self.context.noted("to_save")
            self.context.tensors = tuple(
                twin(one) if is_among(one, saved) and is_among(one, self.results) else one for one in kept
            )
            self.context.saved = Saved(saved)
        return self.outputs()

    def check_forward(self, is_tracked: bool) -> None:
        context = self.context
        for value in context.noted("to_save") if is_tracked else ():
            if not (value is None or is_tensor(value) or isinstance(value, Opaque | Module)):
                message = f"only tensors can be saved, not {type_name(value)}"
                raise Raised("TypeError", message, context.noted_at["to_save"])
        dirty = context.noted("dirty_tensors")
        if not all(is_among(known(array), self.results) for array in dirty):
            message = "a tensor that is marked as dirty is not returned"
            raise Raised("RuntimeError", message, context.noted_at["dirty_tensors"])
        for out in self.results if is_tracked and self.rules.setup and not self.rules.registered else ():
            is_passed = (
                self.is_differentiable(out) and is_among(out, self.inputs) and not is_among(out, dirty)
            )
            if is_passed and is_among(out, context.noted("to_save")):
                message = "`setup_context` saves an input that is returned as it is; return a view of it"
                raise Raised("RuntimeError", message, context.noted_at["to_save"])

    def alias(self, input: Array, is_linked: bool) -> Array:
        """What stands for an input that is returned."""
        if is_among(input, self.context.noted("dirty_tensors")) and (is_linked or not requires_grad(input)):
            return input
        alias = input.detached() if requires_grad(input) and not is_linked else input.view(ops.identity)
        alias.sparsity = input.sparsity
        if not self.is_differentiable(input):
            self.context.note("non_differentiable", alias, *self.context.noted("non_differentiable"))
        return alias

    def link(self, sources: list[Tensor], tracked: list[bool]) -> None:
        """Makes the `tracked` results outputs of this node. One that is there twice keeps the last."""
        places = [place for place, is_tracked in enumerate(tracked) if is_tracked]
        dirty = self.context.noted("dirty_tensors")
        if run.transparent:
            for out, is_tracked in zip(self.results, tracked, strict=True):
                if is_tensor(out):
                    out.requires_grad = is_tracked
            return

        def vjp(cotangents: list[Tensor | None]) -> list[Tensor | None]:
            upstream = {
                place: gradient_like(self.results[place], g)
                for place, g in zip(places, cotangents, strict=True)
                if g is not None
            }
            if (watching := recorder()) is not None:
                watching.share(upstream.values())
            pairs = zip(self.inputs, self.backward(upstream), strict=True)
            gradients = [gradient for value, gradient in pairs if is_tensor(value)]
            # The gradient of a dirty view is copied into its base's, which broadcasts.
            is_copied = any(is_tensor(array) and array.base is not None for array in dirty)
            conventions = replace(CONVENTIONS, broadcasts_results=is_copied)
            return [
                fit(gradient.tensor, source, conventions) if gradient and source.requires_grad else None
                for source, gradient in zip(sources, gradients, strict=True)
            ]

        # A view that was made without gradients requires one, though nothing leads back from it.
        anchor = [] if any(source.requires_grad for source in sources) else [Tensor(0.0, requires_grad=True)]
        values = [self.results[place].tensor for place in places]
        outputs = linked(values, sources + anchor, lambda cotangents: vjp(cotangents) + [None] * len(anchor))
        for place, tensor in zip(places, outputs, strict=True):
            out = self.results[place]
            if is_among(out, dirty):
                check_writable(out, tensor)
                require(out.base is None or len(tracked) == 1, "a view that is dirty must be the only output")
                out.write(tensor)
                out.family.version.count -= 1  # Marking it has counted already.
            else:
                out.rebind(tensor)
                out.leaf, out.sealed_at = None, None if out.base is None else out.version
        for out, is_tracked in zip(self.results, tracked, strict=True):
            if is_tensor(out) and not is_tracked and out.tensor.requires_grad and out.base is None:
                out.rebind(out.tensor.detach())

    def is_differentiable(self, out: Any) -> bool:
        return (
            is_tensor(out) and is_inexact(out) and not is_among(out, self.context.noted("non_differentiable"))
        )

    def differentiable(self) -> list[int]:
        """The places of the results that the engine tracks."""
        for out in self.results:
            if isinstance(out, Opaque | list):
                raise Unsupported(getattr(out, "why", "the forward returns a list"))
        return [place for place, out in enumerate(self.results) if self.is_differentiable(out)]

    def backward(self, cotangents: dict[int, Array]) -> list[Array | None]:
        """One gradient for each input, given the cotangents by the places of their results."""
        rules, context = self.rules, self.context
        if rules.backward is None:
            raise Unsupported("an operator that it calls has no backward")
        fills = context.attributes["materialize_grads"]
        upstream = [
            cotangents.get(place) or (zeros_like(out) if fills and is_tensor(out) else None)
            for place, out in enumerate(self.results)
        ]
        try:
            require(not rules.is_ambiguous, "a Function may have `backward` or `vjp`, but not both")
            with run.mode(lenient=False), same_mode():
                gradients = self.pulled(upstream)
        except Raised as error:
            error.span = error.span or return_span(rules.backward)
            raise
        context.saved.release()
        return self.checked(gradients)

    def pulled(self, upstream: list[Array | None]) -> list[Any]:
        return as_results(invoke(self.rules.backward, [self.context, *upstream], {}))

    def checked(self, gradients: list[Any]) -> list[Array | None]:
        count = len(self.inputs)
        for gradient in gradients:
            if isinstance(gradient, Opaque):
                raise Unsupported(gradient.why, return_span(self.rules.backward))
        # The engine forgives extra results if they are None.
        if len(gradients) < count or any(extra is not None for extra in gradients[count:]):
            raise Miscount(len(gradients), count, return_span(self.rules.backward))
        for place, (value, gradient) in enumerate(zip(self.inputs, gradients, strict=False), 1):
            if gradient is None or (is_tensor(value) and is_tensor(gradient)):
                continue
            if is_tensor(value):
                message = f"returns {type_name(gradient)} for argument {place}, not a tensor or None"
            else:
                message = f"returns a gradient for argument {place}, which is not a tensor"
            # Other values may come of an argument that was taken for a number, but a zero stands for None.
            is_zero = is_tensor(value) and type(gradient) in (int, float) and gradient == 0
            raise Breach(
                message,
                return_span(self.rules.backward),
                kind=Offence.COUNT if is_zero else Offence.NOT_AN_ARRAY,
            )
        return gradients[:count]

    def by_argument(self, gradients: list[Array | None]) -> list[Any]:
        return gradients

    def jvp(self, tangents: Sequence[Array | None]) -> list[Any]:
        """The tangent of each differentiable result."""
        context, span = self.context, return_span(self.rules.jvp)
        fills = context.attributes["materialize_grads"]
        filled = [
            tangent or (zeros_like(value) if fills and is_tensor(value) and is_inexact(value) else None)
            for value, tangent in zip(self.inputs, tangents, strict=True)
        ]
        versions = [tangent and tangent.version for tangent in tangents]
        context.tensors, context.saved = context.noted("saved_for_forward"), Saved()
        with same_mode():
            found = as_results(invoke(self.rules.jvp, [context, *filled], {}))
        count = len(self.results)
        if len(found) < count or any(extra is not None for extra in found[count:]):
            raise Breach(f"returns {len(found)} tangents for {count} outputs", span, kind=Offence.COUNT)
        for value, tangent, version in zip(self.inputs, tangents, versions, strict=True):
            is_dirty = tangent is not None and is_among(value, context.noted("dirty_tensors"))
            if is_dirty and tangent and (tangent.version == version or not is_among(tangent, found)):
                raise Breach(
                    "does not change and return the tangent of an input that is marked as dirty", span
                )
        return [found[place] for place in self.differentiable()]
