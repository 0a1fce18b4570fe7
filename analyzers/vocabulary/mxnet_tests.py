"""What MXNet's tests use: `mxnet.autograd`, random arrays and `mxnet.test_utils`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin
from analyzers.runtime.engine import pull_back, with_gradient
from analyzers.runtime.recording import roots_of
from analyzers.vocabulary.lifting import known, to_int
from analyzers.vocabulary.mxnet import NDARRAY
from analyzers.vocabulary.numpy import NUMPY, functions
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.wrappers import Setting
from autograd_core import Tensor


def attach_grad(x: Array) -> None:
    x.leaf = Tensor(x.data, requires_grad=True)
    x.leaf.grad = Tensor(np.zeros_like(x.data))
    x.rebind(x.leaf)


def pulled(heads: Any, head_grads: Any, variables: Sequence[Tensor], create_graph: bool) -> list[Tensor]:
    results = [one.tensor for one in leaves(known(heads))]
    seeds = [one.tensor for one in leaves(known(head_grads))] or [
        Tensor(np.ones_like(y.data)) for y in results
    ]
    found = pull_back(list(zip(results, seeds, strict=True)), variables, create_graph)
    return [Tensor(np.zeros_like(x.data)) if g is None else g for x, g in zip(variables, found, strict=True)]


def grad(
    heads: Any, variables: Any, head_grads: Any = None, retain_graph: Any = None, create_graph: bool = False
) -> list[Array]:
    sources = [one.tensor for one in leaves(known(variables))]
    return [Array(one, NDARRAY) for one in pulled(heads, head_grads, sources, create_graph)]


def backward(head: Any, out_grad: Any = None, retain_graph: Any = False) -> None:
    """It replaces each gradient, and adds to none."""
    variables = roots_of([one.tensor for one in leaves(head)])
    for variable, gradient in zip(variables, pulled(head, out_grad, variables, False), strict=True):
        variable.grad = gradient


def random_arrays(*shapes: Any) -> Any:
    arrays = [functions(NUMPY)["random.standard_normal"](shape) for shape in shapes]
    return arrays[0] if len(arrays) == 1 else arrays


def random_shape(num_dim: Any, dim: Any = 10) -> tuple[int, ...]:
    return tuple(run.random().integers(1, to_int(dim) + 1, min(to_int(num_dim), 32)).tolist())


def draw(name: str, first: Any, second: Any, shape: Any) -> Any:
    return functions(NDARRAY)[f"random.{name}"](first, second, shape)


FUNCTIONS: Table = {
    "autograd.backward": backward,
    "autograd.grad": grad,
    "autograd.record": lambda: Setting(with_gradient),
    "ndarray.random.normal": lambda loc=0.0, scale=1.0, shape=1: draw("normal", loc, scale, shape),
    "ndarray.random.uniform": lambda low=0.0, high=1.0, shape=1: draw("uniform", low, high, shape),
    "random.seed": lambda seed_state: None,
    "test_utils.rand_shape_nd": random_shape,
    "test_utils.random_arrays": random_arrays,
}
NDARRAY.engine |= {
    "attach_grad": lambda x: Builtin("mxnet.attach_grad", partial(attach_grad, x)),
    "backward": lambda x: Builtin("mxnet.backward", partial(backward, x)),
    "grad": lambda x: x.like(x.leaf.grad) if x.leaf is not None and x.leaf.grad is not None else None,
}
