"""The reference: slopes from function values alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

# Long steps suffer less from rounding and short ones less from curvature, so no one step suits all.
STEPS = (1e-4, 1e-3, 1e-5, 1e-6, 1e-7, 1e-8)
_STENCIL = {-2: 1 / 12, -1: -8 / 12, 1: 8 / 12, 2: -1 / 12}


class Slope(NamedTuple):
    value: float
    rounding: float


def slopes(line: Callable[[float], float]) -> Iterator[Slope]:
    """Fourth-order central differences of `line` at 0, for each step that stays inside its domain."""
    for step in STEPS:
        try:
            with np.errstate(all="ignore"):
                terms = [weight * line(offset * step) / step for offset, weight in _STENCIL.items()]
        except np.linalg.LinAlgError:
            continue
        if all(map(math.isfinite, terms)):
            yield Slope(math.fsum(terms), 4 * math.ulp(1.0) * sum(map(abs, terms)))
