"""Derivatives of functions of one number, and whether a claimed one is plainly wrong."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from analyzers.dialects.sampling import Data
from analyzers.runtime.engine import pull_back
from autograd_core import Tensor, ops, record

Curve = Callable[[Tensor], Tensor]
#: On both sides of 0 and of 1, and at no round number.
POINTS = np.array([1.3, 0.4, 2.2, 0.8, 0.15, 4.5, -0.2, -0.6, -1.7, -3.1, 3.3])
ORDINALS = {1: "derivative", 2: "second derivative", 3: "third derivative"}


class Mismatch(NamedTuple):
    x: float
    claimed: float
    true: float
    is_negated: bool

    @property
    def wording(self) -> str:
        return "has the wrong sign" if self.is_negated else "is wrong"

    @property
    def correction(self) -> float | None:
        """The factor that makes the claim right at this point."""
        return -1.0 if self.is_negated else round(self.true / self.claimed, 5) if self.claimed else None

    def table(self, claimant: str) -> dict[str, object]:
        pattern = "sign" if self.is_negated else "value"
        row = [f"{value + 0.0:.5g}" for value in (self.x, self.claimed, self.true)]
        return {"table": {"columns": ["x", claimant, "true"], "rows": [row]}, "pattern": pattern}


def derivative(curve: Curve, order: int) -> Curve:
    """Of a function that works element by element."""

    def derived(x: Tensor) -> Tensor:
        with record():
            own = ops.identity(x) if x.requires_grad else Tensor(x.data, requires_grad=True)
            value = curve(own)
            for _ in range(order):
                (slope,) = pull_back([(value, Tensor(np.ones_like(value.data)))], [own], create_graph=True)
                value = Tensor(np.zeros_like(own.data)) if slope is None else slope
            return value

    return derived


def at_points(curve: Curve) -> Data:
    return np.broadcast_to(curve(Tensor(POINTS)).data, POINTS.shape)


def true_derivative(curve: Curve, order: int) -> Data:
    """At `POINTS`; NaN where the function itself is not defined."""
    return np.where(np.isfinite(at_points(curve)), at_points(derivative(curve, order)), np.nan)


def differ(claimed: Data, true: Data) -> Data:
    """Beyond what a rounded constant explains."""
    return np.asarray(np.abs(claimed - true) > 5e-3 * np.maximum(np.abs(claimed), np.abs(true)) + 1e-12)


def mismatch(claimed: Data, true: Data) -> Mismatch | None:
    """A claim that is right on a stretch may be meant only for there, so it must be wrong throughout."""
    usable = np.flatnonzero(np.isfinite(claimed) & np.isfinite(true))
    wrong = usable[differ(claimed[usable], true[usable])]
    # Two different curves may cross at one point.
    if len(wrong) < max(3, len(usable) - (len(usable) > 8 and not is_tail(usable, wrong))):
        return None
    is_negated = not differ(-claimed[usable], true[usable]).any()
    return Mismatch(float(POINTS[wrong[0]]), float(claimed[wrong[0]]), float(true[wrong[0]]), is_negated)


def is_tail(usable: Data, wrong: Data) -> bool:
    """Whether the curves agree at an outermost point, as where one is the other's limit."""
    return bool(np.ptp(POINTS[wrong]) < np.ptp(POINTS[usable])) if len(wrong) else True
