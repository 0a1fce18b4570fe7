"""Spells a condition on one elementwise input by its thresholds: `x < 6`, and not `relu(x) ** 2 < 36`."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np

_POSITIVE = np.geomspace(1.1e-3, 1.1e3, 25)
GRID = np.concatenate([-_POSITIVE[::-1], _POSITIVE])
BISECTIONS = 30


def thresholds_of(holds: Callable[[float], bool]) -> list[float] | None:
    """Where the answer changes. None unless there are one or two such places, at short numbers."""
    answers = [holds(one) for one in GRID]
    gaps = [
        pair for pair, (left, right) in zip(pairwise(GRID), pairwise(answers), strict=True) if left != right
    ]
    if len(gaps) not in (1, 2):
        return None
    found = []
    for low, high in gaps:
        below = holds(low)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if holds(middle) == below else (low, middle)
        short = float(f"{round(low, 6):.4g}") + 0.0
        if abs(short - low) > 1e-6 * max(abs(low), 1):
            return None
        found.append(short)
    return found


def plain_masks(name: str, holds: Callable[[float], bool]) -> list[str]:
    """The condition and its opposite, each in parentheses, as factors."""
    match thresholds_of(holds):
        case [only]:
            return [f"({name} < {only:g})", f"({name} > {only:g})"]
        case [low, high] if low == -high:
            return [f"(abs({name}) < {high:g})", f"(abs({name}) > {high:g})"]
        case [low, high]:
            return [
                f"({name} > {low:g}) * ({name} < {high:g})",
                f"(({name} < {low:g}) | ({name} > {high:g}))",
            ]
    return []
