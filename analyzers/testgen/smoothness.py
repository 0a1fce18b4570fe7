"""Whether finite differences can be trusted at a probe, so that a test may take them there."""

from __future__ import annotations

import numpy as np

from analyzers.dialects.sampling import Data
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.verify.compare import Outcome
from analyzers.verify.problems import HigherOrder
from autograd_core import Tensor, pause
from autograd_core.checking.differences import flatten

#: The largest step that a generated test takes.
STEP = 1e-3
ALLOWED = 0.02


def is_smooth(outcome: Outcome) -> bool:
    """Along one direction, four short steps must change the outputs by about the same."""
    problem, generator = outcome.problem, np.random.default_rng(0)
    while isinstance(problem, HigherOrder):
        problem = problem.inner
    directions = [Tensor(np.asarray(generator.uniform(-1, 1, one.shape), one.dtype)) for one in problem.point]
    kept = [one.data for one in problem.projected(list(directions)) if one is not None]

    def outputs(step: float) -> Data:
        moved = [Tensor(x + step * direction) for x, direction in zip(problem.point, kept, strict=True)]
        with pause():
            return flatten([one.data for one in problem.truth(moved)])

    try:
        changes = np.diff([outputs(step) for step in np.linspace(-STEP, STEP, 5)], axis=0)
    except OutOfTime:
        raise
    except (Stop, ValueError):
        return False
    return bool(
        np.ptp(changes, axis=0).max(initial=0) <= ALLOWED * np.abs(changes).max(initial=0) + 10 * STEP**2
    )
