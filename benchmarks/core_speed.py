"""Gradients of small arrays: autograd_core beside HIPS autograd, on the same functions.

Run `python benchmarks/core_speed.py` with the `frameworks` extra installed. It exits with status 1 if the
core is slower on any function.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from functools import partial
from timeit import Timer
from typing import Any

import numpy as np

from autograd_core import Tensor, grad, ops, record

ROUNDS, CALLS = 15, 40

_rng = np.random.default_rng(0)
VECTOR, MATRIX, BATCH = _rng.normal(size=8), _rng.normal(size=(8, 8)), _rng.normal(size=(16, 8))


def scalar_chain(m: Any, x: Any) -> Any:
    for _ in range(20):
        x = m.sin(x) * 1.1 + 0.1
    return x


def gelu(m: Any, x: Any) -> Any:
    return m.sum(0.5 * x * (1 + m.tanh(0.79788456 * (x + 0.044715 * x**3))))


def rosenbrock(m: Any, x: Any) -> Any:
    return m.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def layer_norm(m: Any, x: Any) -> Any:
    centred = x - m.mean(x, axis=1, keepdims=True)
    return m.sum(BATCH * centred / m.sqrt(m.mean(centred**2, axis=1, keepdims=True) + 1e-5))


def network(m: Any, w: Any) -> Any:
    scores = m.matmul(m.tanh(m.matmul(BATCH, w)), w)
    return m.sum(m.log(m.sum(m.exp(scores), axis=1)) - scores[:, 0])


def arcsinh(m: Any, x: Any) -> Any:
    return m.arcsinh(x)


# Each function takes the library's namespace, and is differentiated at a point to some order.
WORKLOADS = [
    (scalar_chain, 0.5, 1),
    (gelu, VECTOR, 1),
    (rosenbrock, VECTOR, 1),
    (layer_norm, BATCH, 1),
    (network, MATRIX, 1),
    (arcsinh, 1.0, 3),
]


def core_derivative(function: Callable[..., Any], point: Any, order: int) -> Any:
    x = Tensor(point, requires_grad=True)
    with record():
        y = function(ops, x)
        for remaining in reversed(range(order)):
            y = grad(y, x, create_graph=remaining > 0)
    return y.data


def microseconds(*calls: Callable[[], Any]) -> list[float]:
    """The best CPU time of each call. They take turns, so that a busy machine slows all alike."""
    timers = [Timer(call, timer=time.process_time) for call in calls]
    rounds = [[timer.timeit(CALLS) for timer in timers] for _ in range(ROUNDS)]
    return [1e6 * min(times) / CALLS for times in zip(*rounds, strict=True)]


def main() -> int:
    try:
        import autograd
        import autograd.numpy
    except ImportError:
        print("HIPS autograd is not installed: pip install '.[frameworks]'", file=sys.stderr)
        return 2

    print(f"{'function':<14}{'order':>6}{'core (us)':>12}{'HIPS (us)':>12}{'speed-up':>10}")
    slower = False
    for function, point, order in WORKLOADS:
        hips_derivative = partial(function, autograd.numpy)
        for _ in range(order):
            hips_derivative = autograd.grad(hips_derivative)
        core, hips = partial(core_derivative, function, point, order), partial(hips_derivative, point)
        np.testing.assert_allclose(core(), hips(), rtol=1e-9)
        ours, theirs = microseconds(core, hips)
        print(f"{function.__name__:<14}{order:>6}{ours:>12.0f}{theirs:>12.0f}{theirs / ours:>9.2f}x")
        slower |= ours > theirs
    return int(slower)


if __name__ == "__main__":
    sys.exit(main())
