"""What every framework's engine does with a custom operator that is called inside other code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, leaves, map_leaves, tensor_of
from analyzers.interpreter.state import run
from analyzers.runtime.contract import Conventions, Offence, WrongShape
from analyzers.runtime.recording import linked, recorder, watched_call
from autograd_core import Tensor, grad, is_recording, is_training, ops, pause, record

#: From one cotangent per output array (None for an integer one) to one gradient or None per input array.
FlatPullback = Callable[[list[Array | None]], Sequence[Any]]


def is_inexact(array: Array) -> bool:
    return array.dtype.kind in "fc"


def without_gradient() -> AbstractContextManager[Any]:
    """A framework's `no_grad`, which does not cut the reference."""
    return nullcontext() if run.transparent else pause(train_mode=is_training())


def with_gradient() -> AbstractContextManager[Any]:
    return record(train_mode=is_training())


def fit(result: Tensor, like: Tensor, conventions: Conventions) -> Tensor:
    """A rule's result as the engine would use it for a value `like` this. Else `WrongShape`."""
    if result.shape != like.shape:
        try:
            common = np.broadcast_shapes(result.shape, like.shape)
        except ValueError:
            common = None
        if common == result.shape and conventions.sums_broadcast:
            result = ops.sum_to(result, like.shape)
        elif common == like.shape and conventions.broadcasts_results:
            result = ops.broadcast_to(result, like.shape)
        else:
            breach = WrongShape(f"has shape {result.shape}, but should have shape {like.shape}")
            breach.shapes = result.shape, like.shape
            raise breach
    if like.data.dtype.kind == "c":
        return ops.astype(result, complex) if result.data.dtype.kind != "c" else result
    if result.data.dtype.kind == "c":
        if not conventions.drops_imaginary:
            raise WrongShape("is complex, but should be real", kind=Offence.COMPLEX)
        return ops.real(result)
    return result if result.data.dtype.kind == "f" else ops.astype(result, float)


def without_unused(cotangents: Sequence[Array | None]) -> list[Array | None]:
    """None for each output that the loss does not use, which a probe marks by a gradient of all zeros."""
    return [g if g is not None and (g.data.any() or g.tensor.requires_grad) else None for g in cotangents]


def convert(tensor: Tensor, conventions: Conventions) -> Tensor:
    """Turns a cotangent in the core's complex convention into the framework's, or back."""
    return ops.conj(tensor) if tensor.data.dtype.kind == "c" and not conventions.conjugates else tensor


def apply_custom(
    inputs: Sequence[Array],
    forward: Callable[[], Any],
    pullback: Callable[[Any], FlatPullback],
    conventions: Conventions,
) -> Any:
    """Runs `forward` so that gradients of its outputs come from `pullback(outputs)`.

    What the forward computes on the way stays constant, and its output objects become differentiable in
    place, so a saved output is too. In the reference, the forward itself is differentiated.
    """
    return watched_call(inputs, lambda: applied(inputs, forward, pullback, conventions))


def applied(
    inputs: Sequence[Array],
    forward: Callable[[], Any],
    pullback: Callable[[Any], FlatPullback],
    conventions: Conventions,
) -> Any:
    if run.transparent or not is_recording():
        return forward()
    sources = [array.tensor for array in inputs]
    with without_gradient():
        outputs = forward()
    if not any(source.requires_grad for source in sources):
        return outputs
    outputs = map_leaves(
        lambda out: out.view(ops.identity) if any(out is x for x in inputs) else out, outputs
    )
    arrays = leaves(outputs)
    inexact = [array for array in arrays if is_inexact(array)]
    results = [array.tensor for array in inexact]

    def vjp(cotangents: list[Tensor | None]) -> list[Tensor | None]:
        filled = {
            id(array): array.like(
                Tensor(np.zeros_like(result.data)) if g is None else convert(g, conventions)
            )
            for array, result, g in zip(inexact, results, cotangents, strict=True)
        }
        gradients = pullback(outputs)([filled.get(id(array)) for array in arrays])
        return [
            None
            if gradient is None or not source.requires_grad
            else convert(fit(tensor_of(gradient), source, conventions), conventions)
            for source, gradient in zip(sources, gradients, strict=True)
        ]

    for array, tensor in zip(inexact, linked(results, sources, vjp), strict=True):
        array.rebind(tensor)
    return outputs


def transpose(
    linear: Callable[[list[Array]], Sequence[Any]], inputs: Sequence[Array], conventions: Conventions
) -> FlatPullback:
    """The pullback of a forward-mode rule: `linear` maps a tangent per input to one per output array."""

    def pull(cotangents: list[Array | None]) -> list[Any]:
        higher = is_recording()
        tangents = [Tensor(np.zeros_like(x.data), requires_grad=is_inexact(x)) for x in inputs]
        with with_gradient():
            results = linear([x.like(tangent) for x, tangent in zip(inputs, tangents, strict=True)])
            pairs = [
                (
                    fit(tensor_of(result), cotangent.tensor, conventions),
                    convert(cotangent.tensor, conventions),
                )
                for result, cotangent in zip(results, cotangents, strict=True)
                if result is not None and cotangent is not None
            ]
        gradients = pull_back(pairs, tangents, create_graph=higher)
        return [
            None if gradient is None else x.like(convert(gradient, conventions))
            for x, gradient in zip(inputs, gradients, strict=True)
        ]

    return pull


def pull_back(
    pairs: Sequence[tuple[Tensor, Tensor]], inputs: Sequence[Tensor], create_graph: bool = False
) -> list[Tensor | None]:
    """The core's gradients of (output, cotangent) `pairs`, with None for an input that is not reached."""
    if (watching := recorder()) is None:
        return gradients_of(pairs, inputs, create_graph)
    return watching.during_pass(
        pairs, inputs, create_graph, lambda: gradients_of(pairs, inputs, create_graph)
    )


def gradients_of(
    pairs: Sequence[tuple[Tensor, Tensor]], inputs: Sequence[Tensor], create_graph: bool
) -> list[Tensor | None]:
    live = [(output, cotangent) for output, cotangent in pairs if output.requires_grad]
    wanted = [tensor for tensor in inputs if tensor.requires_grad]
    if not live or not wanted:
        return [None] * len(inputs)
    outputs, cotangents = zip(*live, strict=True)
    found = iter(grad(list(outputs), wanted, list(cotangents), create_graph=create_graph, allow_unused=True))
    return [next(found) if tensor.requires_grad else None for tensor in inputs]
