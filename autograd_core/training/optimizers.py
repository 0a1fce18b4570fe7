"""Optimisers: from a parameter and its gradient to the next parameter."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from autograd_core.tensor import Array


class Optimizer(ABC):
    """Whatever must outlive a step goes in `state`, which checkpoints save."""

    def __init__(self, learning_rate: float) -> None:
        if not learning_rate > 0:
            raise ValueError(f"the learning rate must be positive, not {learning_rate}")
        self.learning_rate = learning_rate
        self.state: dict[str, Array] = {}

    @abstractmethod
    def update(self, name: str, value: Array, gradient: Array) -> Array:
        """The next value of the parameter called `name`."""

    def accumulate(self, key: str, decay: float, term: Array | float) -> Array:
        """Decay a running sum in `state`, which starts at zero, and add `term`."""
        self.state[key] = np.asarray(decay * self.state.get(key, 0.0) + term)
        return self.state[key]


def _decay_rate(name: str, value: float) -> float:
    if not 0 <= value < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {value}")
    return value


class SGD(Optimizer):
    def __init__(self, learning_rate: float = 0.01, momentum: float = 0.0) -> None:
        super().__init__(learning_rate)
        self.momentum = _decay_rate("momentum", momentum)

    def update(self, name: str, value: Array, gradient: Array) -> Array:
        if self.momentum:
            gradient = self.accumulate(f"velocity/{name}", self.momentum, gradient)
        return value - self.learning_rate * gradient


class Adam(Optimizer):
    def __init__(
        self, learning_rate: float = 0.001, beta1: float = 0.9, beta2: float = 0.999, eps: float = 1e-8
    ) -> None:
        super().__init__(learning_rate)
        self.beta1 = _decay_rate("beta1", beta1)
        self.beta2 = _decay_rate("beta2", beta2)
        self.eps = eps

    def update(self, name: str, value: Array, gradient: Array) -> Array:
        steps = self.accumulate(f"steps/{name}", 1.0, 1.0)
        mean = self.accumulate(f"mean/{name}", self.beta1, (1 - self.beta1) * gradient)
        power = self.accumulate(f"power/{name}", self.beta2, (1 - self.beta2) * np.abs(gradient) ** 2)
        size = np.sqrt(power / (1 - self.beta2**steps)) + self.eps
        return np.asarray(value - self.learning_rate * mean / (1 - self.beta1**steps) / size)
