"""Reading and writing at any NumPy key.

The arrays in a key are inputs of the primitive, so a program recomputes them. The rest is an attribute.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd_core import ops
from autograd_core.primitive import Primitive, placeholder
from autograd_core.tensor import Array, Tensor, TensorLike, as_tensor

_Key: TypeAlias = tuple[Any, ...]


class IndexInput(NamedTuple):
    """Stands in a key for the next index array. `selected` counts a mask's true elements."""

    selected: int | None = None

    def __repr__(self) -> str:
        return "indices" if self.selected is None else "mask"


def _separate(key: object) -> tuple[_Key, list[Tensor]]:
    template: list[object] = []
    indices = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            ends = (part.start, part.stop, part.step)
            template.append(slice(*(end.item() if isinstance(end, Tensor) else end for end in ends)))
        elif isinstance(part, (Tensor, np.ndarray, list, tuple, range, bool, np.bool_)):
            index = as_tensor(part)
            if index.size == 0 and isinstance(part, Sequence):
                index = ops.astype(index, int)
            template.append(
                IndexInput(int(np.count_nonzero(index.data)) if index.dtype.kind == "b" else None)
            )
            indices.append(index)
        else:
            template.append(part)
    return tuple(template), indices


def _assemble(key: _Key, indices: Sequence[Array]) -> _Key:
    remaining = iter(indices)
    return (
        tuple(next(remaining) if isinstance(part, IndexInput) else part for part in key) if indices else key
    )


def _read(x: Array, *indices: Array, key: _Key) -> Any:
    # With an ellipsis, even a single element is a view.
    return x[_assemble(key, indices)] if indices or ... in key else x[(*key, ...)]


def _infer_read(x: Array, *indices: Array, key: _Key) -> Array:
    slots = [part for part in key if isinstance(part, IndexInput)]
    stand_ins = [
        index if slot.selected is None else np.arange(index.size).reshape(index.shape) < slot.selected
        for slot, index in zip(slots, indices, strict=True)
    ]
    return placeholder(_read(x, *stand_ins, key=key).shape, x.dtype)


def _write(x: Array, values: Array, *indices: Array, key: _Key, accumulate: bool) -> Array:
    result = x.astype(np.result_type(x, values), order="C")
    if not indices:
        result[key] = result[key] + _spread(values, np.shape(result[key])) if accumulate else values
        return result
    # Through flat positions, because NumPy promises no order among the writes of a general key.
    positions = np.asarray(np.arange(x.size).reshape(x.shape)[_assemble(key, indices)])
    spread = _spread(values, positions.shape).ravel()
    if accumulate:
        np.add.at(result.reshape(-1), positions.ravel(), spread)
    else:
        result.reshape(-1)[positions.ravel()] = spread
    return result


def _spread(values: Array, shape: tuple[int, ...]) -> Array:
    """Broadcast as assignment does, which also drops leading axes of length one."""
    if values.shape == shape:
        return values
    spread = np.empty(shape, values.dtype)
    spread[...] = values
    return spread


def _getitem_rule(g: Tensor, y: Tensor, x: Tensor, *indices: Tensor, key: _Key) -> Tensor:
    return _index_put(ops.zeros_like(x), g, *indices, key=key, accumulate=True)


def _target_rule(
    g: Tensor, y: Tensor, x: Tensor, values: Tensor, *indices: Tensor, key: _Key, accumulate: bool
) -> Tensor:
    return g if accumulate else _index_put(g, 0.0, *indices, key=key, accumulate=False)


def _values_rule(
    g: Tensor, y: Tensor, x: Tensor, values: Tensor, *indices: Tensor, key: _Key, accumulate: bool
) -> Tensor:
    gradient = _getitem(g, *indices, key=key)
    if accumulate or all(index.dtype.kind == "b" for index in indices):
        return gradient
    # An index may repeat. Number the writes, and see which ones survive.
    writes = np.arange(gradient.size).reshape(gradient.shape)
    survivors = _index_put(np.zeros(x.shape, int), writes, *indices, key=key, accumulate=False)
    return ops.where(_getitem(survivors, *indices, key=key) == writes, gradient, 0.0)


_getitem: Primitive = Primitive("getitem", _read, [_getitem_rule], _infer_read)
_index_put: Primitive = Primitive(
    "index_put",
    _write,
    [_target_rule, _values_rule],
    lambda x, values, *indices, key, accumulate: placeholder(x.shape, np.result_type(x, values)),
)


def getitem(x: TensorLike, key: object) -> Tensor:
    template, indices = _separate(key)
    return _getitem(x, *indices, key=template)


def index_put(x: TensorLike, key: object, values: TensorLike, accumulate: bool = False) -> Tensor:
    """A copy of `x` with `values` written, or added, at `key`. Its dtype is wide enough for both.

    Where an index repeats and nothing accumulates, the last write wins.
    """
    template, indices = _separate(key)
    return _index_put(x, values, *indices, key=template, accumulate=bool(accumulate))


def take(x: TensorLike, indices: TensorLike, axis: int | None = None) -> Tensor:
    x = ops.ravel(x) if axis is None else as_tensor(x)
    if isinstance(indices, (Tensor, np.ndarray)) and indices.dtype.kind == "b":
        indices = ops.astype(indices, int)
    return x[(*[slice(None)] * normalize_axis_index(axis or 0, x.ndim), indices)]


def take_along_axis(x: TensorLike, indices: TensorLike, axis: int | None = -1) -> Tensor:
    x, indices = ops.ravel(x) if axis is None else as_tensor(x), as_tensor(indices)
    if indices.ndim != x.ndim:
        raise ValueError(
            f"indices of shape {indices.shape} need as many axes as the array of shape {x.shape}"
        )
    key: list[object] = list(np.indices(x.shape, sparse=True))
    key[normalize_axis_index(axis or 0, x.ndim)] = indices
    return x[tuple(key)]
