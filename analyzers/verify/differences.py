"""Finite differences of a problem's true function, the second witness."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from analyzers.dialects.sampling import Data
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.verify.problems import Problem
from autograd_core import Tensor, pause
from autograd_core.checking.differences import Differences, flatten, unflatten


class ProblemDifferences(Differences):
    def __init__(self, problem: Problem, outputs: Sequence[Data], cotangents: Sequence[Data]) -> None:
        super().__init__(self.truth, problem.point, outputs, cotangents)
        self.problem = problem

    def truth(self, arguments: list[Data]) -> list[Data] | None:
        try:
            with pause():
                return [output.data for output in self.problem.truth([Tensor(one) for one in arguments])]
        except (Raised, Unsupported):
            return None

    def within_domain(self, direction: Data) -> Data:
        tensors: list[Tensor | None] = [Tensor(part) for part in unflatten(direction, self.problem.point)]
        return flatten([one.data for one in self.problem.projected(tensors) if one is not None])

    def axis(self, index: int) -> Data:
        direction = np.zeros_like(self.point)
        direction[index] = 1
        return self.within_domain(direction)
