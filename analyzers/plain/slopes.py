"""The true derivative of a plain function, by differences in float64."""

from __future__ import annotations

import numpy as np

from analyzers.dialects.sampling import Data
from analyzers.plain.engine import Outcome, evaluate

#: The two steps of the differences, how far apart their slopes may be, and the steepest that counts.
STEPS, AGREEMENT, STEEPEST = (1e-5, 1e-7), 0.01, 1e6
#: A finite gradient is another value only if it misses the slope by this share.
MISS = 0.2


def slope_along(outcome: Outcome, place: int, direction: Data, rank: int = 0) -> float | None:
    """Of a rank's weighted outputs, as the first rank's argument moves.

    None unless differences converge from both sides.
    """
    sample, seen = outcome.sample, outcome.on(rank)
    live = np.isfinite(seen.values)

    def values(step: float) -> Data | None:
        moved = sample.at({place: outcome.variables[place].data + step * direction})
        found = evaluate(outcome.subject, moved, differentiates=False).on(rank).values
        return found[live] if found.shape == live.shape and np.isfinite(found[live]).all() else None

    centre, slopes = values(0.0), []
    if centre is None or not np.allclose(centre, seen.values[live], rtol=1e-2, atol=1e-3):
        return None
    for step in (sign * size for size in STEPS for sign in (1, -1)):
        if (beside := values(step)) is None:
            return None
        slopes.append((beside - centre) / step)
        size = np.abs(slopes).max()
        if size > STEEPEST or np.ptp(slopes, axis=0).max() > AGREEMENT * (size + 0.1):
            return None
    return float(slopes[-1] @ seen.weights[live])


def direction_for(shape: tuple[int, ...]) -> Data:
    random = np.random.default_rng(1)
    return np.asarray(random.uniform(0.5, 1.5, shape) * random.choice([-1, 1], shape))


def misses_slope(outcome: Outcome, place: int) -> bool | None:
    """Whether the engine's finite gradient is plainly another value than the derivative; None without one."""
    direction = direction_for(outcome.gradients[place].shape)
    if (true := slope_along(outcome, place, direction)) is None:
        return None
    given = float(np.sum(outcome.gradients[place] * direction))
    # On ranks, either one loss counts or all do.
    other = slope_along(outcome, place, direction, 1) if outcome.peer else None
    return is_far(given, true) and is_far(given, true + (other or 0))


def is_far(given: float, true: float) -> bool:
    return abs(given - true) > MISS * max(abs(given), abs(true)) + 1e-3
