"""Functions with a gradient of your own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeAlias

from autograd_core import ops
from autograd_core.modes import RECORDING, TRACER, Scope
from autograd_core.primitive import conform
from autograd_core.tensor import Tensor, TensorLike, as_tensor

Vjp: TypeAlias = Callable[[list[Tensor | None]], Sequence[Tensor | None]]


class Cotangents(dict[int, Tensor]):
    """The gradients that have reached a custom function so far, by output position."""

    def __add__(self, other: Cotangents) -> Cotangents:
        return Cotangents(self | other)


class Junction:
    """The hidden node between a custom function's inputs and all its outputs."""

    __slots__ = ("name", "output_count", "vjp")

    def __init__(self, name: str, vjp: Vjp, output_count: int) -> None:
        self.name = name
        self.vjp = vjp
        self.output_count = output_count

    def __repr__(self) -> str:
        return self.name

    def pull_back(
        self,
        gradient: Cotangents,
        output: Tensor,
        inputs: Sequence[Tensor],
        wanted: Sequence[bool],
        attributes: dict[str, Any],
    ) -> list[Tensor | None]:
        results = self.vjp([gradient.get(position) for position in range(self.output_count)])
        if len(results) != len(inputs):
            raise ValueError(
                f"the gradient of {self.name} returned {len(results)} values for {len(inputs)} inputs; "
                "return one for each, or None"
            )
        return [
            self._conform(as_tensor(result), x) if is_wanted and result is not None else None
            for result, x, is_wanted in zip(results, inputs, wanted, strict=True)
        ]

    def _conform(self, gradient: Tensor, x: Tensor) -> Tensor:
        try:
            return conform(gradient, x)
        except ValueError:
            raise ValueError(
                f"the gradient of {self.name} has shape {gradient.shape} for an input of shape {x.shape}"
            ) from None


class _Outlet:
    """Hands one output's gradient to its junction."""

    def pull_back(
        self,
        gradient: Tensor,
        output: Tensor,
        inputs: Sequence[Tensor],
        wanted: Sequence[bool],
        attributes: dict[str, Any],
    ) -> list[Cotangents]:
        return [Cotangents({attributes["position"]: gradient})]


def attach(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], vjp: Vjp, name: str = "custom"
) -> list[Tensor]:
    """New tensors with the data of `outputs`, whose gradient for `inputs` is `vjp(cotangents)`.

    `vjp` runs once per backward pass, with None for an output that got no gradient.
    """
    outputs, inputs = [as_tensor(y) for y in outputs], [as_tensor(x) for x in inputs]
    junction = Junction(name, vjp, len(outputs))
    hub = Tensor(0.0, requires_grad=True)
    hub.origin = (junction, inputs, {})
    results = [Tensor(y.data) for y in outputs]
    if RECORDING.get() and any(x.requires_grad for x in inputs):
        for position, result in enumerate(results):
            if result.dtype.kind in "fc":
                result.requires_grad = True
                result.origin = (_Outlet(), [hub], {"position": position})
    if (tracer := TRACER.get()) is not None:
        tracer.note("attach", [*outputs, *inputs], results, {"function": junction})
    return results


def custom_function(vjp: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a function whose gradient is `vjp(g, y, *inputs, **options)`, one result per input.

    Positional arguments are tensors and keyword arguments are options. If the function returns a tuple,
    `g` and `y` are tuples, and `g` has zeros for unused outputs.
    """

    def decorate(forward: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(forward)
        def function(*arguments: TensorLike, **options: Any) -> Any:
            inputs = [as_tensor(x) for x in arguments]
            with Scope((RECORDING, False)):
                value = forward(*inputs, **options)
            several = isinstance(value, (tuple, list))

            def pack(tensors: list[Tensor]) -> Any:
                return tuple(tensors) if several else tensors[0]

            def pull_back(cotangents: list[Tensor | None]) -> Sequence[Tensor | None]:
                filled = [
                    ops.zeros_like(y) if g is None else g for g, y in zip(cotangents, outputs, strict=True)
                ]
                gradients = vjp(pack(filled), pack(outputs), *inputs, **options)
                return gradients if isinstance(gradients, (tuple, list)) else [gradients]

            outputs = attach(value if several else [value], inputs, pull_back, function.__name__)
            return pack(outputs)

        return function

    return decorate
