"""What a framework's gradient checker does to a function, without the judging: `gradcheck`, `check_grads`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from analyzers.interpreter.arrays import leaves, map_leaves
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.state import run
from analyzers.runtime.engine import is_inexact, pull_back
from autograd_core import Tensor
from autograd_core.differentiate import variable


def differentiate(outputs: object, variables: Sequence[Tensor], order: int) -> bool:
    """Backward passes with random upstream gradients, each through the one before."""
    results = [array.tensor for array in leaves(outputs) if is_inexact(array)]
    for level in range(1, order + 1):
        pairs = [(one, Tensor(run.random().uniform(0.5, 2, one.shape).astype(one.dtype))) for one in results]
        results = [one for one in pull_back(pairs, variables, create_graph=level < order) if one is not None]
    return True


def check_function(function: Any, arguments: list[Any], keywords: dict[str, Any], order: int) -> None:
    """For every array among the arguments."""
    given = map_leaves(lambda x: x.like(variable(x.tensor)) if is_inexact(x) else x, arguments)
    differentiate(invoke(function, given, keywords), [one.tensor for one in leaves(given)], order)
