"""The part of `jax.lax` that creates, arranges, reduces and multiplies arrays."""

from __future__ import annotations

import itertools
import math
import string
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, tensor_of
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import check_size, run
from analyzers.vocabulary.jax.avals import aval_of
from analyzers.vocabulary.jax.flavor import JAX, array, on_tensors, on_values
from analyzers.vocabulary.jax.linalg import fft
from analyzers.vocabulary.lifting import HostFunction, to_axes, to_axis, to_int, to_ints, to_shape
from analyzers.vocabulary.numpy import to_dtype
from analyzers.vocabulary.numpy.binding import Table, data
from autograd_core import Tensor, ops


def pick(operand: Any, places: np.ndarray[Any, Any], fill: Any) -> Tensor:
    """The elements of `operand` at these flat places, with `fill` where the place is -1."""
    return ops.concatenate([ops.ravel(operand), ops.reshape(fill, (1,))])[places]


def padded_places(shape: tuple[int, ...], config: Any) -> np.ndarray[Any, Any]:
    """For each element of a padded array, its flat place in the operand or -1. Negative padding crops."""
    places = np.arange(math.prod(shape)).reshape(shape)
    for axis, (size, triple) in enumerate(zip(shape, config, strict=True)):
        low, high, interior = to_ints(triple)
        (length,) = to_shape(low + high + size + max(size - 1, 0) * interior)
        check_size(places.size // max(size, 1) * length)
        source, gap = np.divmod(np.arange(length) - low, interior + 1)
        inside = (gap == 0) & (source >= 0) & (source < size)
        widths = [(0, int(other == axis)) for other in range(len(shape))]
        places = np.take(np.pad(places, widths, constant_values=-1), np.where(inside, source, -1), axis)
    return places


def broadcast_in_dim(operand: Any, shape: Any, broadcast_dimensions: Any) -> Tensor:
    operand, shape, dimensions = tensor_of(operand), to_shape(shape), to_ints(broadcast_dimensions)
    sizes = dict(zip(dimensions, operand.shape, strict=True))
    ordered = ops.transpose(operand, tuple(np.argsort(dimensions).tolist())) if dimensions else operand
    return ops.broadcast_to(
        ops.reshape(ordered, tuple(sizes.get(axis, 1) for axis in range(len(shape)))), shape
    )


def reshape(operand: Any, new_sizes: Any, dimensions: Any = None) -> Tensor:
    ordered = operand if dimensions is None else ops.transpose(operand, to_ints(dimensions))
    return ops.reshape(ordered, to_shape(new_sizes))


def dot_general(lhs: Any, rhs: Any, dimension_numbers: Any) -> Tensor:
    lhs, rhs = tensor_of(lhs), tensor_of(rhs)
    (left_summed, right_summed), (left_batch, right_batch) = (
        map(to_ints, pair) for pair in dimension_numbers
    )
    left, right = string.ascii_lowercase[: lhs.ndim], list(string.ascii_uppercase[: rhs.ndim])
    for one, other in zip(left_summed + left_batch, right_summed + right_batch, strict=True):
        if lhs.shape[one] != rhs.shape[other]:
            raise Raised("TypeError", f"`dot_general` cannot pair these axes of {lhs.shape} and {rhs.shape}")
        right[other] = left[one]
    free = [letter for letter in [*left, *right] if (letter in left) != (letter in right)]
    output = "".join([*(left[axis] for axis in left_batch), *free])
    return ops.einsum(f"{left},{''.join(right)}->{output}", lhs, rhs)


def dot(lhs: Any, rhs: Any, precision: Any = None, *, dimension_numbers: Any = None) -> Tensor:
    return ops.dot(lhs, rhs) if dimension_numbers is None else dot_general(lhs, rhs, dimension_numbers)


def _reduction(reduce: HostFunction) -> HostFunction:
    return lambda operand, axes: reduce(operand, to_axes(axes, tensor_of(operand).ndim))


def _cumulative(scan: HostFunction) -> HostFunction:
    def cumulative(operand: Any, axis: Any = 0, reverse: bool = False) -> Any:
        axis = to_axis(axis, operand.ndim)
        return ops.flip(scan(ops.flip(operand, axis), axis), axis) if reverse else scan(operand, axis)

    return cumulative


def _running(combine: HostFunction) -> HostFunction:
    def scan(operand: Tensor, axis: int) -> Tensor:
        run.spend(operand.shape[axis])
        return ops.stack(list(itertools.accumulate(ops.moveaxis(operand, axis, 0), combine)), axis)

    return scan


def sort(operand: Any, dimension: Any = -1, is_stable: bool = True, num_keys: int = 1) -> Any:
    operands = list(operand) if isinstance(operand, list | tuple) else [operand]
    axis = to_axis(dimension, operands[0].ndim)
    order = np.lexsort([data(key) for key in reversed(operands[:num_keys])], axis)
    results = tuple(ops.take_along_axis(one, order, axis) for one in operands)
    return results if isinstance(operand, list | tuple) else results[0]


def top_k(operand: Any, k: Any, axis: Any = -1) -> tuple[Any, Any]:
    axis = to_axis(axis, operand.ndim)
    order = np.take(np.argsort(-data(operand), axis, kind="stable"), np.arange(*to_shape(k)), axis)
    return ops.take_along_axis(operand, order, axis), order


def split(operand: Any, sizes: Any, axis: Any = 0) -> list[Tensor]:
    ends, axis = np.cumsum(to_shape(sizes)).tolist(), to_axis(axis, operand.ndim)
    if ends[-1] != operand.shape[axis]:
        raise ValueError(f"the sizes of a split must add up to {operand.shape[axis]}")
    return list(ops.split(operand, ends[:-1], axis))


def tile(operand: Any, reps: Any) -> Tensor:
    check_size(operand.size * math.prod(to_shape(reps)))
    return ops.tile(operand, to_shape(reps))


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Array:
    value = array(fill_value) if dtype is None else array(fill_value).cast(to_dtype(dtype))
    return value.like(ops.broadcast_to(value.tensor, to_shape(shape)))


def full_like(x: Any, fill_value: Any, dtype: Any = None, shape: Any = None) -> Array:
    model = aval_of(x)
    return full(model.shape if shape is None else shape, fill_value, model.dtype if dtype is None else dtype)


def broadcasted_iota(dtype: Any, shape: Any, dimension: Any) -> Array:
    sizes = to_shape(shape)
    return Array(Tensor(np.indices(sizes)[to_axis(dimension, len(sizes))]), JAX).cast(to_dtype(dtype))


def convert_element_type(operand: Any, new_dtype: Any = None, *rest: Any, **warnings: Any) -> Array:
    return array(operand) if new_dtype is None else array(operand).cast(to_dtype(new_dtype))


LAX: Table = {
    **on_tensors(
        {
            "argmax": lambda operand, axis, index_dtype: ops.argmax(operand, to_int(axis)),
            "argmin": lambda operand, axis, index_dtype: ops.argmin(operand, to_int(axis)),
            "batch_matmul": lambda lhs, rhs: ops.matmul(lhs, rhs),
            "broadcast": lambda operand, sizes: ops.broadcast_to(
                operand, to_shape((*to_ints(sizes), *tensor_of(operand).shape))
            ),
            "broadcast_in_dim": broadcast_in_dim,
            "broadcast_shapes": lambda *shapes: np.broadcast_shapes(*map(to_shape, shapes)),
            "concatenate": lambda operands, dimension: ops.concatenate(operands, to_int(dimension)),
            "cumlogsumexp": _cumulative(ops.logcumsumexp),
            "cummax": _cumulative(_running(ops.maximum)),
            "cummin": _cumulative(_running(ops.minimum)),
            "cumprod": _cumulative(ops.cumprod),
            "cumsum": _cumulative(ops.cumsum),
            "dot": dot,
            "dot_general": lambda lhs, rhs, dimension_numbers, precision=None: dot_general(
                lhs, rhs, dimension_numbers
            ),
            "expand_dims": lambda array, dimensions: ops.expand_dims(array, to_ints(dimensions)),
            "fft": fft,
            "pad": lambda operand, padding_value, padding_config: pick(
                operand, padded_places(operand.shape, padding_config), padding_value
            ),
            "reduce_and": _reduction(ops.all),
            "reduce_max": _reduction(ops.max),
            "reduce_min": _reduction(ops.min),
            "reduce_or": _reduction(ops.any),
            "reduce_prod": _reduction(ops.prod),
            "reduce_sum": _reduction(ops.sum),
            "reshape": reshape,
            "rev": lambda operand, dimensions: ops.flip(operand, to_ints(dimensions)),
            "sort": sort,
            "sort_key_val": lambda keys, values, dimension=-1: sort((keys, values), dimension),
            "split": split,
            "squeeze": lambda array, dimensions: ops.squeeze(array, to_ints(dimensions)),
            "stack": lambda operands, axis=0: ops.stack(operands, to_int(axis)),
            "tile": tile,
            "top_k": top_k,
            "transpose": lambda operand, permutation: ops.transpose(operand, to_ints(permutation)),
            "unstack": lambda x, axis=0: tuple(ops.moveaxis(x, to_int(axis), 0)),
        }
    ),
    **on_values(
        {
            "broadcasted_iota": broadcasted_iota,
            "convert_element_type": convert_element_type,
            "dtype": lambda x: aval_of(x).dtype,
            "full": full,
            "full_like": full_like,
            "iota": lambda dtype, size: broadcasted_iota(dtype, (size,), 0),
        }
    ),
}
