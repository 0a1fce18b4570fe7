"""What a framework's gradient checker does to a function, without the judging: `gradcheck`, `check_grads`."""

from __future__ import annotations

from collections.abc import Sequence

from analyzers.interpreter.arrays import leaves
from analyzers.interpreter.state import run
from analyzers.runtime.engine import is_inexact, pull_back
from autograd_core import Tensor


def differentiate(outputs: object, variables: Sequence[Tensor], order: int) -> bool:
    """Backward passes with random upstream gradients, each through the one before."""
    results = [array.tensor for array in leaves(outputs) if is_inexact(array)]
    for level in range(1, order + 1):
        pairs = [(one, Tensor(run.random().uniform(0.5, 2, one.shape).astype(one.dtype))) for one in results]
        results = [one for one in pull_back(pairs, variables, create_graph=level < order) if one is not None]
    return True
