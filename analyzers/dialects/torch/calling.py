"""One call of a custom operator, as PyTorch's engine makes it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from analyzers.dialects.returns import return_span
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.attributes import type_name
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Instance, Opaque
from analyzers.runtime.contract import Breach, Conventions, Miscount, Offence
from analyzers.runtime.engine import apply_custom, is_inexact, without_unused
from autograd_core import Tensor

CONVENTIONS = Conventions(sums_broadcast=True, drops_imaginary=False, has_strides=True)


@dataclass
class Rules:
    """The interpreted callables of one operator. With `setup`, the forward takes no context."""

    forward: Any
    setup: Any = None
    backward: Any = None
    jvp: Any = None
    #: `torch.library` passes `setup` its arguments by keyword, and wants exactly one gradient for each.
    registered: bool = False


def is_tensor(value: Any) -> bool:
    return isinstance(value, Array) and value.flavor.name == "torch"


def zeros_like(array: Array) -> Array:
    return array.like(Tensor(np.zeros_like(array.data)))


def requires_grad(value: Any) -> bool:
    return is_tensor(value) and bool((value.extra or {}).get("requires_grad", value.tensor.requires_grad))


def save(key: str, context: Instance, *tensors: Any) -> None:
    for tensor in tensors:
        if not (tensor is None or is_tensor(tensor) or isinstance(tensor, Opaque)):
            raise Raised("TypeError", f"only tensors can be saved, not {type_name(tensor)}")
    context.attributes[key] = tensors


class Invocation:
    def __init__(self, rules: Rules, context: Instance, inputs: list[Any], keywords: dict[str, Any]) -> None:
        self.rules = rules
        self.context = context
        self.inputs = inputs
        self.keywords = keywords
        self.outputs: Any = None
        context.attributes["needs_input_grad"] = tuple(map(requires_grad, inputs))

    def forward(self) -> Any:
        rules, context = self.rules, self.context
        if rules.setup is None and not rules.registered:
            return invoke(rules.forward, [context, *self.inputs], self.keywords)
        outputs = invoke(rules.forward, self.inputs, self.keywords)
        if rules.registered and rules.setup is not None:
            extra = {"keyword_only_inputs": self.keywords} if self.keywords else {}
            call(rules.setup, ctx=context, inputs=tuple(self.inputs), output=outputs, **extra)
        elif rules.setup is not None:
            call(rules.setup, context, tuple(self.inputs), outputs)
        return outputs

    def apply(self) -> Any:
        """Runs the forward, with the written backward as the gradient of its outputs."""
        places = [place for place, value in enumerate(self.inputs) if is_tensor(value)]

        def pull(cotangents: list[Array | None]) -> list[Any]:
            flowing = [out for out in self.results() if isinstance(out, Array)]
            gradients = self.backward(dict(zip(map(id, flowing), cotangents, strict=False)))
            return [gradients[place] for place in places]

        inputs = [self.inputs[place] for place in places]
        self.outputs = apply_custom(inputs, self.forward, lambda outputs: pull, CONVENTIONS)
        return self.outputs

    def results(self) -> list[Any]:
        return list(self.outputs) if isinstance(self.outputs, tuple) else [self.outputs]

    def differentiable(self) -> list[Array]:
        """The outputs that the engine tracks."""
        marked = self.context.attributes.get("<non_differentiable>", ())
        for out in self.results():
            if isinstance(out, Opaque | list):
                raise Unsupported(getattr(out, "why", "the forward returns a list"))
        return [
            out
            for out in self.results()
            if is_tensor(out) and is_inexact(out) and not any(out is other for other in marked)
        ]

    def expose(self, key: str) -> None:
        saved = self.context.attributes.get(key, ())
        for array in filter(requires_grad, saved):
            if not array.tensor.requires_grad:
                # A saved input is part of the graph, so the rule may differentiate with respect to it.
                array.rebind(Tensor(array.data, requires_grad=True))
        self.context.attributes.update(saved_tensors=saved, saved_variables=saved)

    def backward(self, cotangents: dict[int, Array | None]) -> list[Any]:
        """One gradient for each input, given the cotangents by the `id` of their outputs."""
        if self.rules.backward is None:
            raise Unsupported("an operator that it calls has no backward")
        fills = self.context.attributes.get("<materialize>", True)
        upstream = [
            cotangents.get(id(out)) or (zeros_like(out) if fills else None) if is_tensor(out) else None
            for out in self.results()
        ]
        if not fills and len(upstream) > 1:
            upstream = without_unused(upstream)
        self.expose("<for_backward>")
        try:
            with run.mode(lenient=False):
                result = invoke(self.rules.backward, [self.context, *upstream], {})
        except Raised as error:
            error.span = error.span or return_span(self.rules.backward)
            raise
        return self.checked(list(result) if isinstance(result, tuple) else [result])

    def checked(self, gradients: list[Any]) -> list[Any]:
        count, span = len(self.inputs), return_span(self.rules.backward)
        for gradient in gradients:
            if isinstance(gradient, Opaque):
                raise Unsupported(gradient.why, span)
        # The engine forgives extra results if they are None.
        if len(gradients) < count or any(extra is not None for extra in gradients[count:]):
            raise Miscount(len(gradients), count, span)
        for place, (value, gradient) in enumerate(zip(self.inputs, gradients, strict=False), 1):
            if gradient is None or isinstance(value, list):
                continue
            if not is_tensor(value):
                message = f"returns a gradient for argument {place}, which is not a tensor"
                raise Breach(message, span, kind=Offence.NOT_AN_ARRAY)
            if not is_tensor(gradient) and requires_grad(value):
                message = f"returns {type_name(gradient)} for argument {place}, not a tensor or None"
                raise Breach(message, span, kind=Offence.NOT_AN_ARRAY)
        return [gradient if is_tensor(gradient) else None for gradient in gradients[:count]]

    def jvp(self, tangents: Sequence[Array | None]) -> list[Any]:
        """The tangent of each differentiable output."""
        filled = [
            tangent or (zeros_like(value) if is_tensor(value) and is_inexact(value) else None)
            for value, tangent in zip(self.inputs, tangents, strict=True)
        ]
        self.expose("saved_for_forward")
        result = invoke(self.rules.jvp, [self.context, *filled], {})
        found = list(result) if isinstance(result, tuple) else [result]
        outputs, tracked = self.results(), self.differentiable()
        if len(found) < len(outputs) or any(extra is not None for extra in found[len(outputs) :]):
            message = f"returns {len(found)} tangents for {len(outputs)} outputs"
            raise Breach(message, return_span(self.rules.jvp))
        return [
            tangent
            for out, tangent in zip(outputs, found, strict=False)
            if any(out is one for one in tracked)
        ]
