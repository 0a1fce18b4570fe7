"""The operators that differ from NumPy's: indexing, and arithmetic that keeps a tensor sparse."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter import containers
from analyzers.interpreter.arrays import DTYPES, Array, leaves, tensor_of
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import HostFunction
from analyzers.vocabulary.torch.table import Table, require, to_arrays
from autograd_core import ops

EVERYTHING = slice(None)


def _split_key(key: Any) -> tuple[tuple[Any, ...], tuple[Any, ...] | None]:
    """A key that gives a view, and then one with the index arrays, if there are any.

    PyTorch applies integers first, where NumPy would take them for index arrays too and move their axes.
    """
    if isinstance(key, list) and len(key) < 32 and not all(isinstance(part, int) for part in key):
        key = tuple(key)
    viewing: list[Any] = []
    picking: list[Any] = []
    for part in containers.array_key(key if isinstance(key, tuple) else (key,)):
        if isinstance(part, np.ndarray | bool):
            is_mask = isinstance(part, bool) or part.dtype == bool
            viewing += [EVERYTHING] * (np.ndim(part) if is_mask else 1)
            picking.append(part)
            continue
        if isinstance(part, slice) and part.step is not None and part.step <= 0:
            raise Raised("ValueError", "step must be greater than zero")
        viewing.append(part)
        if not isinstance(part, int):
            picking.append(part if part is ... else EVERYTHING)
    has_arrays = any(isinstance(part, np.ndarray | bool) for part in picking)
    return tuple(viewing), tuple(picking) if has_arrays else None


def _get_item(input: Array, key: Any) -> Array:
    viewing, picking = _split_key(key)
    view = input.view(lambda tensor: tensor[viewing])
    return view if picking is None else input.like(view.tensor[picking])


def _set_item(input: Array, key: Any, value: Any) -> None:
    viewing, picking = _split_key(key)
    values = ops.astype(tensor_of(value), input.data.dtype)
    if picking is not None:
        values = ops.index_put(input.tensor[viewing], picking, values)
    input.write(ops.index_put(input.tensor, viewing, values))


def _arithmetic(function: HostFunction) -> HostFunction:
    def operator(left: Any, right: Any) -> Any:
        first, second = tensor_of(left), tensor_of(right)
        if first.size > 1 and second.size > 1 and first.shape != second.shape:
            check_size(np.broadcast(first.data, second.data).size)
        return to_arrays(function(first, second), leaves((left, right)))

    return operator


def _subtract_from(input: Array, other: Any) -> Any:
    """`1 - mask` is a mask in code from the time when comparisons gave uint8. It is an error since."""
    result = _arithmetic(ops.subtract)(other, input)
    return (
        result.cast(DTYPES["uint8"])
        if input.dtype.kind == "b" and type(other) is int and other == 1
        else result
    )


def _negated(input: Array) -> Array:
    require(input.dtype.kind != "b", "a bool tensor cannot be negated; use `~`")
    return input.like(-input.tensor)


TABLE: Table = {
    ".__getitem__": _get_item,
    ".__setitem__": _set_item,
    ".__add__": _arithmetic(ops.add),
    ".__sub__": _arithmetic(ops.subtract),
    ".__mul__ .__rmul__": _arithmetic(ops.multiply),
    ".__rsub__": _subtract_from,
    # In C++, `/` is `cdiv`, and ATen does not truncate integers either.
    ".__truediv__ .__cdiv__": _arithmetic(ops.divide),
    ".__rtruediv__ .__rcdiv__": _arithmetic(lambda input, other: ops.divide(other, input)),
    ".__neg__": _negated,
}
