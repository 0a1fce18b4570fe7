"""Handlers for metrics, validation, early stopping and logging."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from autograd_core.training.events import EventHandler

if TYPE_CHECKING:
    from autograd_core.training.estimator import Batches, Estimator


class WeightedMeans:
    """Means over examples, from means over batches of any sizes."""

    def __init__(self) -> None:
        self._examples = 0
        self._totals: dict[str, float] = {}

    def add(self, size: int, means: dict[str, float]) -> None:
        self._examples += size
        for name, mean in means.items() if size else ():
            self._totals[name] = self._totals.get(name, 0.0) + size * mean

    def result(self) -> dict[str, float]:
        return {name: total / self._examples for name, total in self._totals.items()}


def require_positive(name: str, value: int) -> int:
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return value


class MetricHandler(EventHandler):
    """Writes each epoch's training metrics to the history. `fit` adds one if none is given."""

    priority = -20

    def epoch_begin(self, estimator: Estimator) -> None:
        self._means = WeightedMeans()

    def batch_end(self, estimator: Estimator) -> None:
        self._means.add(*estimator.batch)

    def epoch_end(self, estimator: Estimator) -> None:
        estimator.history[-1].update(self._means.result())


class ValidationHandler(EventHandler):
    """Evaluates `data` after every `period` epochs, and writes `val_loss` and so on to the history."""

    priority = -10

    def __init__(self, data: Batches, period: int = 1) -> None:
        self.data = list(data)
        self.period = require_positive("period", period)

    def epoch_end(self, estimator: Estimator) -> None:
        if estimator.epoch % self.period == 0:
            estimator.history[-1].update(
                {f"val_{name}": value for name, value in estimator.evaluate(self.data).items()}
            )


class EarlyStoppingHandler(EventHandler):
    """Stops when `patience` readings of `monitor` in a row have not beaten the best by `min_delta`.

    It keeps no state but the history, so it survives a checkpoint.
    """

    priority = 10

    def __init__(
        self,
        monitor: str = "val_loss",
        patience: int = 3,
        min_delta: float = 0.0,
        mode: Literal["min", "max"] = "min",
    ) -> None:
        if mode not in ("min", "max"):
            raise ValueError(f"mode is 'min' or 'max', not {mode!r}")
        self.monitor = monitor
        self.patience = require_positive("patience", patience)
        self.min_delta = min_delta
        self.mode = mode

    def train_begin(self, estimator: Estimator) -> None:
        self.epoch_end(estimator)

    def epoch_end(self, estimator: Estimator) -> None:
        best, waited = math.inf, 0
        for metrics in estimator.history:
            if self.monitor in metrics:
                value = metrics[self.monitor] if self.mode == "min" else -metrics[self.monitor]
                best, waited = (value, 0) if value < best - self.min_delta else (best, waited + 1)
        if waited >= self.patience:
            estimator.stop_training = True

    def train_end(self, estimator: Estimator) -> None:
        seen = {name for metrics in estimator.history for name in metrics}
        if seen and self.monitor not in seen:
            warnings.warn(
                f"early stopping never saw {self.monitor!r}: "
                f"add a ValidationHandler, or monitor one of {sorted(seen)}",
                stacklevel=2,
            )


class LoggingHandler(EventHandler):
    """Writes one line after every `period` epochs."""

    priority = 20

    def __init__(self, write: Callable[[str], object] = print, period: int = 1) -> None:
        self.write = write
        self.period = require_positive("period", period)

    def epoch_end(self, estimator: Estimator) -> None:
        if estimator.epoch % self.period == 0:
            metrics = ", ".join(f"{name} {value:.6g}" for name, value in estimator.history[-1].items())
            self.write(f"epoch {estimator.epoch}: {metrics}")
