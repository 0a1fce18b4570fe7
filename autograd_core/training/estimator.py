"""The training loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from autograd_core import ops
from autograd_core.differentiate import grad
from autograd_core.errors import GraphError
from autograd_core.modes import GENERATOR, Scope, pause, record
from autograd_core.tensor import Tensor, TensorLike, as_tensor
from autograd_core.training.events import EventHandler, subscriptions
from autograd_core.training.handlers import MetricHandler, WeightedMeans
from autograd_core.training.optimizers import SGD, Optimizer

Batches: TypeAlias = Iterable[tuple[Any, Any]]
Metric: TypeAlias = Callable[[Any, Any], TensorLike]


class BatchResult(NamedTuple):
    size: int
    metrics: dict[str, float]


class Estimator:
    """Fits `parameters` so that the mean of `loss(model(parameters, inputs), targets)` is small.

    Handlers read `epoch` and `step` (how many are complete), `batch` (the latest result) and `history`
    (the metrics of each epoch). They end a run by setting `stop_training`.
    """

    def __init__(
        self,
        model: Callable[[dict[str, Tensor], Any], Any],
        loss: Metric,
        parameters: Mapping[str, TensorLike],
        optimizer: Optimizer | None = None,
        metrics: Mapping[str, Metric] | None = None,
        seed: int = 0,
    ) -> None:
        if not isinstance(parameters, Mapping) or not parameters:
            raise ValueError("parameters must map at least one name to its starting value")
        if metrics and "loss" in metrics:
            raise ValueError("the metric name 'loss' is taken by the loss; choose another")
        self.model = model
        self.loss = loss
        self.parameters = {name: Tensor(np.array(x), requires_grad=True) for name, x in parameters.items()}
        self.optimizer = optimizer or SGD()
        self.metrics = dict(metrics or {})
        self.seed = seed
        self.epoch = 0
        self.step = 0
        self.batch = BatchResult(0, {})
        self.history: list[dict[str, float]] = []
        self.stop_training = False

    def fit(
        self, data: Batches | Callable[[int], Batches], epochs: int = 1, handlers: Iterable[EventHandler] = ()
    ) -> list[dict[str, float]]:
        """Train until `epochs` epochs are complete in all, and return the history.

        `data` holds (inputs, targets) batches, or is a function from the epoch's number to them.
        """
        handlers = list(handlers)
        if not any(isinstance(handler, MetricHandler) for handler in handlers):
            handlers.append(MetricHandler())
        hooks = subscriptions(handlers)

        def announce(hook: str) -> None:
            for method in hooks[hook]:
                method(self)

        self.stop_training = False
        announce("train_begin")
        while self.epoch < epochs and not self.stop_training:
            announce("epoch_begin")
            for inputs, targets in _checked(data(self.epoch) if callable(data) else data):
                if self.stop_training:
                    break  # an unfinished epoch does not count
                announce("batch_begin")
                self._descend(inputs, targets)
                announce("batch_end")
            else:
                self.epoch += 1
                self.history.append({})
                announce("epoch_end")
        announce("train_end")
        return self.history

    def evaluate(self, data: Batches) -> dict[str, float]:
        """The loss and the metrics in predict mode, averaged over all examples."""
        means = WeightedMeans()
        with pause():
            for inputs, targets in _checked(data):
                prediction = self.model(self.parameters, inputs)
                means.add(*self._measure(prediction, targets, ops.mean(self.loss(prediction, targets))))
        return means.result()

    def _descend(self, inputs: Any, targets: Any) -> None:
        # Draws depend only on the seed and the step, so a resumed run repeats them.
        with record(), Scope((GENERATOR, np.random.default_rng([self.seed, self.step]))):
            prediction = self.model(self.parameters, inputs)
            loss = ops.mean(self.loss(prediction, targets))
            if not loss.requires_grad:
                raise GraphError(
                    "the loss does not depend on the parameters: use those that the model is given"
                )
            gradients = grad(loss, list(self.parameters.values()), allow_unused=True)
        with pause():
            self.batch = self._measure(prediction, targets, loss)
        self.parameters = {
            name: x if g is None else Tensor(self.optimizer.update(name, x.data, g.data), requires_grad=True)
            for (name, x), g in zip(self.parameters.items(), gradients, strict=True)
        }
        self.step += 1

    def _measure(self, prediction: Any, targets: Any, loss: Tensor) -> BatchResult:
        metrics = {
            name: float(ops.mean(metric(prediction, targets))) for name, metric in self.metrics.items()
        }
        first = as_tensor(prediction[0] if isinstance(prediction, (tuple, list)) else prediction)
        return BatchResult(len(first) if first.ndim else 1, {"loss": float(loss), **metrics})


def _checked(data: Batches) -> Batches:
    empty = True
    for batch in data:
        if not isinstance(batch, (tuple, list)) or len(batch) != 2:
            raise ValueError(
                "each batch must be an (inputs, targets) pair; for one batch, pass [(inputs, targets)]"
            )
        empty = False
        yield batch
    if empty:
        raise ValueError(
            "the data has no batches; an iterator lasts for one epoch, so pass a list or a function"
        )
