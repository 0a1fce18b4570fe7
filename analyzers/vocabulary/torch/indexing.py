"""Reading and writing at indices and masks."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.arrays import HOST_TYPES
from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import to_axis, to_int
from analyzers.vocabulary.torch.table import (
    along,
    at_least_1d,
    broadcast_shape,
    choose,
    computed,
    counting,
    kind_of,
    modelled,
    require,
    to_dim,
)
from autograd_core import Tensor, as_tensor, ops


def checked_indices(index: Tensor, size: int, negative: bool = False) -> Any:
    """The integers in `index`, which must lie on an axis of `size`."""
    require(kind_of(index) == "i" or index.size == 0, "an index tensor must have an integer dtype")
    data = index.data.astype(int)
    outside = data[(data >= size) | (data < (-size if negative else 0))]
    require(
        outside.size == 0, f"index {outside[:1].tolist()} is out of bounds for a dimension of size {size}"
    )
    return data


def _like(values: Any, target: Tensor) -> Tensor:
    return ops.astype(values, HOST_TYPES[kind_of(target)])


def _source(values: Any, target: Tensor) -> Tensor:
    """A number is converted, but a tensor must already be of the target's kind."""
    is_alike = not isinstance(values, Tensor) or kind_of(values) == kind_of(target)
    require(is_alike, "the source and the destination must have the same dtype")
    return _like(values, target)


def _mask(mask: Tensor) -> Tensor:
    require(kind_of(mask) == "b", "a mask must be a bool tensor")
    return mask


def _places(input: Tensor, dim: Any, index: Tensor) -> tuple[Any, ...]:
    """The key of the elements that `gather` reads and `scatter` writes. The index does not broadcast."""
    input, index, dim = at_least_1d(input), at_least_1d(index), to_dim(dim, input.ndim)
    require(index.ndim == input.ndim, f"the index has {index.ndim} dimensions, but the input {input.ndim}")
    fits = all(index.shape[axis] <= size for axis, size in enumerate(input.shape) if axis != dim)
    require(fits, f"an index of shape {index.shape} does not fit shape {input.shape} apart from dim {dim}")
    key = list(np.indices(index.shape, sparse=True))
    key[dim] = checked_indices(index, input.shape[dim])
    return tuple(key)


def gather(input: Tensor, dim: Any, index: Tensor, *, sparse_grad: Any = False) -> Tensor:
    if index.size == 0:
        return Tensor(np.zeros(index.shape, input.dtype))
    return ops.reshape(at_least_1d(input)[_places(input, dim, index)], index.shape)


def _reduce_at(input: Tensor, key: tuple[Any, ...], values: Tensor, reduce: Any, include_self: Any) -> Tensor:
    """Combines `values` into `input` at `key`, where a place may occur several times."""
    if reduce == "sum" and include_self:
        return ops.index_put(input, key, values, accumulate=True)
    reducers = {"sum": ops.sum, "mean": ops.sum, "prod": ops.prod, "amax": ops.max, "amin": ops.min}
    reducer = choose("reduce", reduce, reducers)
    modelled(
        kind_of(input) == "f" or (kind_of(input) == "i" and reduce != "mean"), "this scattered reduction"
    )
    # One row for each element of the result, and one column for each number that may go into it.
    places = np.arange(input.size).reshape(input.shape)[key]
    check_size(input.size * places.size)
    hits = np.arange(input.size)[:, None] == places.ravel()
    counts = np.concatenate([~hits.any(1, keepdims=True) | bool(include_self), hits], 1)
    spread = ops.broadcast_to(ops.ravel(ops.broadcast_to(values, places.shape)), hits.shape)
    numbers = ops.concatenate([ops.reshape(input, (-1, 1)), spread], 1)
    largest = np.inf if kind_of(input) == "f" else 2**62
    neutral = {"prod": 1, "amax": -largest, "amin": largest}.get(reduce, 0)
    result = reducer(ops.where(counts, numbers, neutral), 1)
    return ops.reshape(result / counts.sum(1) if reduce == "mean" else result, input.shape)


def _scatter_reduce(
    input: Tensor, dim: Any, index: Tensor, src: Any, reduce: Any, *, include_self: Any = True
) -> Tensor:
    if index.size == 0:
        return input
    key, values = _places(input, dim, index), _source(src, input)
    if isinstance(src, Tensor):
        values, shape = at_least_1d(values), at_least_1d(index).shape
        fits = values.ndim == len(shape) and all(a <= b for a, b in zip(shape, values.shape, strict=True))
        require(fits, f"an index of shape {index.shape} does not fit a source of shape {src.shape}")
        values = values[tuple(slice(size) for size in shape)]
    target = at_least_1d(input)
    if reduce is None:
        return ops.reshape(ops.index_put(target, key, values), input.shape)
    return ops.reshape(_reduce_at(target, key, values, reduce, include_self), input.shape)


def _scatter(
    input: Tensor, dim: Any, index: Tensor, src: Any = None, *, value: Any = None, reduce: Any = None
) -> Tensor:
    values = src if value is None else value
    if isinstance(values, Tensor) and values.ndim == 0 and index.size > 1:
        modelled(not values.requires_grad, "scattering a scalar tensor")
        values = values.item()  # older versions took it as a number
    reduce = choose("reduce", reduce, {None: None, "add": "sum", "multiply": "prod"})
    return _scatter_reduce(input, dim, index, values, reduce)


def _rows(input: Tensor, dim: Any, index: Tensor, negative: bool = False) -> tuple[Any, ...]:
    require(index.ndim <= 1, "the index must be a vector")
    dim = to_dim(dim, input.ndim)
    return along(dim, checked_indices(at_least_1d(index), at_least_1d(input).shape[dim], negative))


def _index_select(input: Tensor, dim: Any, index: Tensor) -> Tensor:
    result = at_least_1d(input)[_rows(input, dim, index)]
    return result if input.ndim else ops.reshape(result, ())


def _index_reduce(
    input: Tensor, dim: Any, index: Tensor, source: Tensor, reduce: Any, *, include_self: Any = True
) -> Tensor:
    key, target, values = _rows(input, dim, index), at_least_1d(input), at_least_1d(_source(source, input))
    shape = target.data[key].shape
    require(values.shape == shape, f"the source has shape {source.shape}, but should have shape {shape}")
    if reduce is None:
        return ops.reshape(ops.index_put(target, key, values), input.shape)
    return ops.reshape(_reduce_at(target, key, values, reduce, include_self), input.shape)


def _index_fill(input: Tensor, dim: Any, index: Tensor, value: Any) -> Tensor:
    filled = ops.index_put(at_least_1d(input), _rows(input, dim, index, negative=True), _like(value, input))
    return ops.reshape(filled, input.shape)


def _index_put(input: Tensor, indices: Any, values: Tensor, accumulate: Any = False) -> Tensor:
    require(isinstance(indices, list | tuple), "the indices must be a tuple of tensors")
    key = tuple(slice(None) if index is None else index for index in indices)
    return ops.index_put(input, key, _source(values, input), accumulate)


def _put(input: Tensor, index: Tensor, source: Tensor, accumulate: Any = False) -> Tensor:
    require(index.size == source.size, "the index and the source must have as many elements")
    places = checked_indices(index, input.size, negative=True).ravel()
    return ops.reshape(_index_put(ops.ravel(input), [places], ops.ravel(source), accumulate), input.shape)


def _masked_fill(input: Tensor, mask: Tensor, value: Any) -> Tensor:
    require(as_tensor(value).ndim == 0, "`masked_fill` only takes a 0-dimensional value")
    broadcast_shape(input.shape, mask.shape)
    return ops.where(_mask(mask), _like(value, input), input)


def _with_mask(input: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    shape = broadcast_shape(input.shape, mask.shape)
    return ops.broadcast_to(input, shape), ops.broadcast_to(_mask(mask), shape)


def _masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    input, mask = _with_mask(input, mask)
    count = int(mask.data.sum())
    require(count <= source.size, "the source has fewer elements than the mask selects")
    return ops.index_put(input, mask, ops.ravel(_source(source, input))[:count])


def _nonzero(input: Tensor, *, as_tuple: Any = False) -> Any:
    return np.nonzero(at_least_1d(input).data) if as_tuple else np.argwhere(input.data)


def _take_along_dim(input: Tensor, indices: Tensor, dim: Any = None) -> Tensor:
    if dim is None:
        input, indices, dim = ops.ravel(input), ops.ravel(indices), 0
    dim = to_axis(dim, input.ndim)
    return ops.take_along_axis(input, checked_indices(indices, input.shape[dim], negative=True), dim)


def _embedded(input: Tensor, places: Any, src: Tensor) -> Tensor:
    """`input` with `src` at the flat positions `places`."""
    require(np.shape(places) == src.shape, f"the source has shape {src.shape}, not {np.shape(places)}")
    return ops.reshape(ops.index_put(ops.ravel(input), Tensor(places), _like(src, input)), input.shape)


def _positions(input: Tensor) -> Any:
    return np.arange(input.size).reshape(input.shape)


def slice_scatter(
    input: Tensor, src: Tensor, dim: Any = 0, start: Any = None, end: Any = None, step: Any = 1
) -> Tensor:
    part = slice(*(None if bound is None else to_int(bound) for bound in (start, end, step)))
    return _embedded(input, _positions(input)[along(to_axis(dim, input.ndim), part)], src)


def select_scatter(input: Tensor, src: Tensor, dim: Any, index: Any) -> Tensor:
    return _embedded(input, _positions(input).take(to_int(index), to_axis(dim, input.ndim)), src)


def diagonal_scatter(input: Tensor, src: Tensor, offset: Any = 0, dim1: Any = 0, dim2: Any = 1) -> Tensor:
    return _embedded(input, _positions(input).diagonal(to_int(offset), to_int(dim1), to_int(dim2)), src)


def _one_hot(input: Tensor, num_classes: Any = -1) -> Any:
    classes = to_int(num_classes)
    classes = int(input.data.max()) + 1 if classes == -1 else classes
    check_size(classes * max(input.size, 1))
    return (checked_indices(input, classes)[..., None] == np.arange(classes)).astype(int)


def _embedding(input: Tensor, weight: Tensor, padding_idx: Any = None) -> Tensor:
    indices = checked_indices(input, len(weight))
    rows = weight[Tensor(indices)]
    if padding_idx is None:
        return rows
    return ops.where(indices[..., None] == to_axis(padding_idx, len(weight)), rows.detach(), rows)


TABLE = computed(
    {
        "gather": gather,
        "scatter": _scatter,
        "scatter_add": lambda input, dim, index, src: _scatter_reduce(input, dim, index, src, "sum"),
        "scatter_reduce": _scatter_reduce,
        "index_select": _index_select,
        "index_add": lambda input, dim, index, source, *, alpha=1: _index_reduce(
            input, dim, index, source if alpha == 1 else source * alpha, "sum"
        ),
        "index_copy": lambda input, dim, index, source: _index_reduce(input, dim, index, source, None),
        "index_reduce": _index_reduce,
        "index_fill": _index_fill,
        "index_put": _index_put,
        "take": lambda input, index: ops.take(input, checked_indices(index, input.size, negative=True)),
        "put": _put,
        "take_along_dim": _take_along_dim,
        "masked_fill": _masked_fill,
        "masked_select": lambda input, mask: ops.getitem(*_with_mask(input, mask)),
        "masked_scatter": _masked_scatter,
        "slice_scatter": slice_scatter,
        "select_scatter": select_scatter,
        "diagonal_scatter": diagonal_scatter,
        "F.embedding": _embedding,
    }
) | counting(
    {
        "nonzero": _nonzero,
        "argwhere": lambda input: _nonzero(input),
        "F.one_hot": _one_hot,
    }
)
