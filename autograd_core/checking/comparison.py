"""Compares recorded gradients with finite differences, along random directions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from autograd_core import ops
from autograd_core.checking.differences import Differences, flatten
from autograd_core.differentiate import grad
from autograd_core.modes import GENERATOR, RECORDING, Scope
from autograd_core.tensor import Array, Tensor, as_tensor

_Function: TypeAlias = Callable[[list[Tensor]], list[Tensor]]
# Long steps suffer less from rounding and short ones less from curvature, so no one step suits all.
_STEPS = (1e-4, 1e-3, 1e-5, 1e-6, 1e-7, 1e-8)


class GradientMismatch(AssertionError):
    """A derivative of some `order`, for one `argument`, disagrees with finite differences."""

    def __init__(self, order: int, argument: int, computed: float, expected: float) -> None:
        super().__init__(
            f"the derivative of order {order} for argument {argument} is wrong: along a random direction "
            f"the rules give {computed:.8g} and finite differences give {expected:.8g}"
        )
        self.order, self.argument, self.computed, self.expected = order, argument, computed, expected


def check_grads(
    f: Callable[..., Any],
    args: Sequence[Any],
    order: int = 1,
    *,
    probes: int = 2,
    seed: int = 0,
    rtol: float = 1e-6,
    atol: float = 1e-9,
) -> None:
    """Raise `GradientMismatch` unless the derivatives of `f(*args)` are right up to `order`.

    Float and complex arguments reach `f` as tensors, and are checked. Others reach it unchanged.
    `f` returns a tensor, or a tuple or list of them.
    """
    if not isinstance(args, (tuple, list)):
        raise TypeError("args is a tuple or list of arguments: write check_grads(f, (x,))")
    if order < 1 or probes < 1:
        raise ValueError("order and probes must be at least 1")
    points = {
        i: x.data for i, x in enumerate(map(_tensor_or_none, args)) if x is not None and x.dtype.kind in "fc"
    }
    if not points:
        raise ValueError("no argument is float or complex, so there is nothing to check; write 1.0 for 1")

    def function(inputs: list[Tensor]) -> list[Tensor]:
        given = dict(zip(points, inputs, strict=True))
        with Scope((GENERATOR, np.random.default_rng(seed))):
            result = f(*(given.get(i, argument) for i, argument in enumerate(args)))
        outputs = [
            y
            for y in map(as_tensor, result if isinstance(result, (tuple, list)) else [result])
            if y.dtype.kind in "fc"
        ]
        if not outputs:
            raise ValueError("the function returns no float or complex value, so there is nothing to check")
        return outputs

    check = _Check(points, np.random.default_rng(seed), rtol, atol)
    with Scope((RECORDING, True)):
        for _ in range(probes):
            derivative: _Function = function
            for level in range(1, order + 1):
                derivative = check.one_order(derivative, level)


def _tensor_or_none(argument: Any) -> Tensor | None:
    try:
        return as_tensor(argument)
    except (TypeError, ValueError):
        return None


@dataclass
class _Check:
    points: dict[int, Array]
    rng: np.random.Generator
    rtol: float
    atol: float

    def one_order(self, function: _Function, order: int) -> _Function:
        """Check the gradient of `function`, and return that gradient as the next function to check."""
        outputs = function(self._inputs())
        if not all(np.isfinite(y.data).all() for y in outputs):
            raise ValueError("the function is not finite at these arguments; check it inside its domain")
        if not all(
            np.array_equal(a.data, b.data) for a, b in zip(outputs, function(self._inputs()), strict=True)
        ):
            raise ValueError("the function gave two results for the same arguments; seed its random draws")
        weights = [self._random_like(y.data) for y in outputs]

        def gradient(inputs: list[Tensor]) -> list[Tensor]:
            found = grad(function(inputs), inputs, weights, create_graph=True, allow_unused=True)
            return [ops.zeros_like(x) if g is None else g for g, x in zip(found, inputs, strict=True)]

        for argument, g in zip(self.points, gradient(self._inputs()), strict=True):
            point = self.points[argument]
            direction = self._random_like(point) * np.maximum(np.abs(point), 1)
            terms = (g.data.conj() * direction).real
            computed, tolerance = float(terms.sum()), self.atol + self.rtol * float(np.abs(terms).sum())
            seen = []
            for slope, noise in self._slopes(function, outputs, weights, argument, direction):
                if np.isfinite(computed) and abs(slope - computed) <= tolerance + noise:
                    break
                seen.append(slope)
            else:
                if not seen:
                    raise ValueError(
                        f"argument {argument} is on the edge of the function's domain; move it inside"
                    )
                raise GradientMismatch(order, argument, computed, seen[0])
        return gradient

    def _slopes(
        self,
        function: _Function,
        outputs: list[Tensor],
        weights: list[Array],
        argument: int,
        direction: Array,
    ) -> Iterator[tuple[float, float]]:
        """The slope to fourth order and its noise, for each step that stays inside the domain."""

        def moved(points: list[Array]) -> list[Array] | None:
            try:
                return [y.data for y in function(self._inputs({argument: points[0]}))]
            except np.linalg.LinAlgError:
                return None

        differences = Differences(moved, [self.points[argument]], [y.data for y in outputs], weights)
        for step in _STEPS:
            with np.errstate(all="ignore"):
                near, far = (differences.slopes(flatten([direction]), one) for one in (step, 2 * step))
            if near.finite and far.finite:
                yield (4 * near.central - far.central) / 3, near.noise

    def _inputs(self, moved: dict[int, Array] | None = None) -> list[Tensor]:
        return [Tensor(x, requires_grad=True) for x in (self.points | (moved or {})).values()]

    def _random_like(self, x: Array) -> Array:
        real, imaginary = self.rng.standard_normal((2, *x.shape))
        return np.asarray(real + 1j * imaginary if x.dtype.kind == "c" else real)
