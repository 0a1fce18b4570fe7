"""The arrays of a replayed test, and arithmetic on them."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_core import Tensor

#: The most elements that an array may have.
LARGEST = 2000


@dataclass(eq=False)
class Value:
    tensor: Tensor
    #: How many times the framework differentiated to get it.
    order: int = 0
    #: The statement that last named it.
    statement: ast.stmt | None = None
    gradient: Value | None = None
    #: Code that is not understood holds it, and may change its gradient.
    has_escaped: bool = False


def cut(value: Value) -> Value:
    return Value(Tensor(value.tensor.data), value.order, value.statement)


def number(value: Any) -> Value | None:
    """A float or a flat list of them as an array."""
    items = value if isinstance(value, list) and value else [value]
    if all(isinstance(item, float) for item in items):
        return Value(Tensor(np.array(value, dtype=float)))
    return value if isinstance(value, Value) else None


def combine(function: Any, *given: Any) -> Any:
    values = [None if isinstance(one, list) else number(one) for one in given]
    known = [one for one in values if one]
    if len(known) < len(given):
        return None
    try:
        if np.prod(np.broadcast_shapes(*(one.tensor.shape for one in known))) > LARGEST:
            return None
    except ValueError:
        return None
    result: Tensor = function(*(one.tensor for one in known))
    if all(isinstance(one, float) for one in given):
        return float(result.data)
    return Value(result, max(one.order for one in known))
