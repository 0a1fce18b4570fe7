"""Finite differences of a problem's true function, the second witness."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.verify.problems import Problem
from analyzers.verify.sampling import Data
from autograd_core import Tensor, pause

EPSILON = float(np.finfo(float).eps)


def flatten(arrays: Sequence[Data]) -> Data:
    """One real vector. A complex element takes two places."""
    return np.concatenate(
        [np.array(array, order="C").reshape(-1).view(float) for array in arrays] or [np.zeros(0)]
    )


def unflatten(vector: Data, like: Sequence[Data]) -> list[Data]:
    parts = np.split(vector, np.cumsum([width(array) for array in like])[:-1])
    return [
        part.copy().view(array.dtype).reshape(array.shape) for part, array in zip(parts, like, strict=True)
    ]


def width(array: Data) -> int:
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
    def __init__(self, problem: Problem, outputs: Sequence[Data], cotangents: Sequence[Data]) -> None:
        self.problem = problem
        self.point = flatten(problem.point)
        self.value = flatten(outputs)
        self.weights = flatten(cotangents)

    def within_domain(self, direction: Data) -> Data:
        tensors: list[Tensor | None] = [Tensor(part) for part in unflatten(direction, self.problem.point)]
        return flatten([one.data for one in self.problem.projected(tensors) if one is not None])

    def axis(self, index: int) -> Data:
        direction = np.zeros_like(self.point)
        direction[index] = 1
        return self.within_domain(direction)

    def slopes(self, direction: Data, step: float) -> Slopes:
        (fall, lower_noise), (rise, upper_noise) = (
            self.change(-step * direction),
            self.change(step * direction),
        )
        return Slopes(-fall / step, rise / step, max(lower_noise, upper_noise) / step)

    def change(self, offset: Data) -> tuple[float, float]:
        moved = [Tensor(part) for part in unflatten(self.point + offset, self.problem.point)]
        try:
            with pause():
                value = flatten([output.data for output in self.problem.truth(moved)])
        except (Raised, Unsupported):
            return np.nan, 0.0
        if value.shape != self.value.shape:
            return np.nan, 0.0
        # Subtracting before summing keeps large outputs that did not move out of the result.
        difference = value - self.value
        noise = 8 * EPSILON * float(np.abs(self.value * self.weights)[difference != 0].sum())
        return float(difference @ self.weights), noise
