"""Slopes from function values alone: the witness that owes nothing to any gradient rule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from autograd_core.tensor import Array

EPSILON = float(np.finfo(float).eps)


def flatten(arrays: Sequence[Array]) -> Array:
    """One real vector. A complex element takes two places."""
    return np.concatenate(
        [np.array(array, order="C").reshape(-1).view(float) for array in arrays] or [np.zeros(0)]
    )


def unflatten(vector: Array, like: Sequence[Array]) -> list[Array]:
    parts = np.split(vector, np.cumsum([width(array) for array in like])[:-1])
    return [
        part.copy().view(array.dtype).reshape(array.shape) for part, array in zip(parts, like, strict=True)
    ]


def width(array: Array) -> int:
    return array.size * (2 if array.dtype.kind == "c" else 1)


@dataclass(frozen=True)
class Slopes:
    """The slope from each side. NaN where the function fails or changes shape."""

    left: float
    right: float
    #: How far rounding alone could move them.
    noise: float

    @property
    def central(self) -> float:
        return (self.left + self.right) / 2

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.central))


class Differences:
    """Of the outputs of `function`, weighted and summed. It gives None outside its domain."""

    def __init__(
        self,
        function: Callable[[list[Array]], Sequence[Array] | None],
        arguments: Sequence[Array],
        outputs: Sequence[Array],
        weights: Sequence[Array],
    ) -> None:
        self.function, self.arguments = function, arguments
        self.point, self.value, self.weights = flatten(arguments), flatten(outputs), flatten(weights)

    def slopes(self, direction: Array, step: float) -> Slopes:
        (fall, lower_noise), (rise, upper_noise) = (self.change(side * step * direction) for side in (-1, 1))
        return Slopes(-fall / step, rise / step, max(lower_noise, upper_noise) / step)

    def change(self, offset: Array) -> tuple[float, float]:
        outputs = self.function(unflatten(self.point + offset, self.arguments))
        value = None if outputs is None else flatten(outputs)
        if value is None or value.shape != self.value.shape:
            return np.nan, 0.0
        # Subtracting before summing keeps large outputs that did not move out of the result.
        difference = value - self.value
        noise = 8 * EPSILON * float(np.abs(self.value * self.weights)[difference != 0].sum())
        return float(difference @ self.weights), noise
