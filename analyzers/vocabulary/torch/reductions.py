"""Reductions, norms, scans and sorting."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.interpreter.outcomes import Cause
from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import HostFunction, to_int, to_ints, to_number
from analyzers.vocabulary.torch.elementwise import maximum, minimum
from analyzers.vocabulary.torch.table import (
    along,
    at_least_1d,
    cast,
    choose,
    counting,
    inexact,
    kind_of,
    modelled,
    named,
    require,
    to_dim,
    to_dims,
)
from autograd_core import Tensor, as_tensor, ops


def _reduction(function: HostFunction) -> HostFunction:
    return lambda input, dim=None, keepdim=False, dtype=None: function(
        cast(input, dtype), to_dims(dim, input.ndim), bool(keepdim)
    )


def _logical(function: HostFunction) -> HostFunction:
    """Unlike the others, these reduce over nothing when `dim` is an empty list."""
    return lambda input, dim=None, keepdim=False: function(
        input, () if dim is not None and not to_ints(dim) else to_dims(dim, input.ndim), bool(keepdim)
    )


def _logsumexp(input: Tensor, dim: Any, keepdim: Any = False) -> Tensor:
    require(dim is not None and (to_ints(dim) or keepdim or not input.ndim), "`logsumexp` needs a dimension")
    return ops.logsumexp(input, to_dims(dim, input.ndim), bool(keepdim))


def _selection(function: HostFunction) -> HostFunction:
    def select(input: Tensor, dim: Any = None, keepdim: Any = False) -> Any:
        dims = to_dims(dim, input.ndim)
        require(all(input.shape[axis] for axis in dims), "an empty tensor has no largest or smallest element")
        return function(input, dims, bool(keepdim))

    return select


def _mean(input: Tensor, dims: tuple[int, ...], keepdim: bool) -> Tensor:
    require(kind_of(input) in "fc", "the mean needs a floating point or complex tensor")
    return ops.mean(input, dims, keepdim)


def _nansum(input: Tensor, dims: tuple[int, ...], keepdim: bool) -> Tensor:
    return ops.sum(ops.where(ops.isnan(input), 0, input), dims, keepdim)


def _nanmean(input: Tensor, dims: tuple[int, ...], keepdim: bool) -> Tensor:
    require(kind_of(input) == "f", "`nanmean` needs a floating point tensor")
    return _nansum(input, dims, keepdim) / ops.sum(~ops.isnan(input), dims, keepdim)


def _spread(finish: HostFunction) -> HostFunction:
    """The variance and what is made from it: `finish` takes the variance and the mean."""

    def spread(
        input: Tensor, dim: Any = None, unbiased: Any = None, keepdim: Any = False, *, correction: Any = None
    ) -> Any:
        require(kind_of(input) in "fc", "the variance needs a floating point or complex tensor")
        if isinstance(dim, bool):
            dim, unbiased = None, dim
        if correction is None:
            correction = 1 if unbiased is None else unbiased
        dims = to_dims(dim, input.ndim)
        # As in PyTorch, equal values have a variance of exactly zero, which rounding in a mean would spoil.
        shifted = input - np.max(input.data.real, dims, keepdims=True) if input.size else input
        return finish(ops.var(shifted, dims, to_number(correction), keepdim), ops.mean(input, dims, keepdim))

    return spread


def _root(total: Tensor, p: Any) -> Tensor:
    """As in PyTorch, a norm that is zero has a gradient of zero."""
    zero = total == 0
    return ops.where(zero, 0.0, ops.where(zero, 1.0, total) ** (1 / p)) if p > 0 else total ** (1 / p)


def vector_norm(x: Tensor, ord: Any = 2, dim: Any = None, keepdim: Any = False, dtype: Any = None) -> Tensor:
    x, p = cast(x, dtype), to_number(ord)
    require(kind_of(x) in "fc", "a norm needs a floating point or complex tensor")
    dims = to_dims(dim, x.ndim)
    if p == 0:
        return inexact(ops.sum(x != 0, dims, keepdim))
    if math.isinf(p):
        return (ops.max if p > 0 else ops.min)(ops.abs(x), dims, keepdim)
    # The square is smooth at zero, to any order; the absolute value is not.
    powers = ops.real(x * ops.conj(x)) if p == 2 else ops.abs(x) ** p
    return ops.sum(powers, dims, keepdim) if p == 1 else _root(ops.sum(powers, dims, keepdim), p)


def _picked(input: Tensor, indices: Any, dim: int, keepdim: Any = True) -> Any:
    """The named result for `indices` along `dim`, which came from `at_least_1d(input)`."""
    results = [ops.take_along_axis(at_least_1d(input), indices, dim), Tensor(indices)]
    if not keepdim or input.ndim == 0:
        results = [ops.squeeze(result, dim) for result in results]
    return named("values indices", *results)


def _extremum(overall: HostFunction, locate: HostFunction, pairwise: HostFunction) -> HostFunction:
    def extremum(input: Tensor, dim: Any = None, keepdim: Any = False, *, other: Any = None) -> Any:
        if other is not None or isinstance(dim, Tensor):
            return pairwise(input, dim if other is None else other)
        require(kind_of(input) != "c", "complex numbers have no order")
        if dim is None:
            return _selection(overall)(input)
        dim = to_dim(dim, input.ndim)
        return _picked(input, locate(at_least_1d(input).data, dim, keepdims=True), dim, keepdim)

    return extremum


def _location(locate: HostFunction) -> HostFunction:
    def location(input: Tensor, dim: Any = None, keepdim: Any = False) -> Any:
        axis = None if dim is None else to_dim(dim, input.ndim)
        return locate(input.data, axis if input.ndim else None, keepdims=bool(keepdim))

    return location


def _order(input: Tensor, dim: int, descending: Any = False) -> Any:
    """Equal elements keep their order, in either direction."""
    require(kind_of(input) != "c", "complex numbers have no order")
    data = at_least_1d(input).data
    if not descending:
        return np.argsort(data, dim, kind="stable")
    return data.shape[dim] - 1 - np.flip(np.argsort(np.flip(data, dim), dim, kind="stable"), dim)


def _sort(input: Tensor, dim: Any = -1, descending: Any = False, *, stable: Any = False) -> Any:
    dim = to_dim(dim, input.ndim)
    return _picked(input, _order(input, dim, descending), dim)


def _topk(input: Tensor, k: Any, dim: Any = -1, largest: Any = True, sorted: Any = True) -> Any:
    dim, k = to_dim(-1 if dim is None else dim, input.ndim), to_int(k)
    require(0 <= k <= at_least_1d(input).shape[dim], f"k = {k} is out of range for shape {input.shape}")
    return _picked(input, _order(input, dim, largest)[along(dim, slice(k))], dim)


def _kthvalue(input: Tensor, k: Any, dim: Any = -1, keepdim: Any = False) -> Any:
    dim, k = to_dim(dim, input.ndim), to_int(k)
    require(1 <= k <= at_least_1d(input).shape[dim], f"k = {k} is out of range for shape {input.shape}")
    return _picked(input, _order(input, dim)[along(dim, slice(k - 1, k))], dim, keepdim)


def _median(input: Tensor, dim: Any = None, keepdim: Any = False) -> Any:
    """The lower of the two middle values."""
    modelled(not np.isnan(input.data).any(), "the median of NaN")
    if dim is None:
        return _median(ops.ravel(input), 0)[0]
    return _kthvalue(input, (at_least_1d(input).shape[to_dim(dim, input.ndim)] + 1) // 2, dim, keepdim)


def _quantile(
    input: Tensor, q: Any, dim: Any = None, keepdim: Any = False, *, interpolation: Any = "linear"
) -> Tensor:
    modelled(not np.isnan(input.data).any(), "a quantile of NaN")
    q, dims = inexact(q), to_dims(dim, input.ndim)
    require(
        ((q.data >= 0) & (q.data <= 1)).all(), "quantiles must be between 0 and 1", Cause.NOT_A_PROBABILITY
    )
    rows = ops.sort(ops.ravel(input) if dim is None or not dims else ops.moveaxis(input, dims[0], 0), 0)
    rank = q * (len(rows) - 1)
    ranks = {
        "linear": rank,
        "lower": ops.floor(rank),
        "higher": ops.ceil(rank),
        "nearest": ops.rint(rank),
        "midpoint": (ops.floor(rank) + ops.ceil(rank)) / 2,
    }
    rank = choose("interpolation", interpolation, ranks)
    below, above = np.floor(rank.data).astype(int), np.ceil(rank.data).astype(int)
    weight = ops.reshape(rank - below, q.shape + (1,) * (rows.ndim - 1))
    result = rows[Tensor(below)] + weight * (rows[Tensor(above)] - rows[Tensor(below)])
    return ops.expand_dims(result, [q.ndim + axis for axis in dims]) if keepdim else result


def _scan(function: HostFunction) -> HostFunction:
    def scan(input: Tensor, dim: Any, dtype: Any = None) -> Tensor:
        return ops.reshape(function(cast(input, dtype), to_dim(dim, input.ndim)), input.shape)

    return scan


def _logcumsumexp(input: Tensor, dim: int) -> Tensor:
    modelled(kind_of(input) != "c", "`logcumsumexp` of complex numbers")
    return ops.logcumsumexp(input, dim)


def _running(extremum: np.ufunc) -> HostFunction:
    """`cummax` and `cummin`, where the last of equal elements wins."""

    def running(input: Tensor, dim: Any) -> Any:
        dim, data = to_dim(dim, input.ndim), at_least_1d(input).data
        is_record = (data == extremum.accumulate(data, dim)) | np.isnan(data)
        return _picked(input, np.maximum.accumulate(np.indices(data.shape)[dim] * is_record, dim), dim)

    return running


def _diff(input: Tensor, n: Any = 1, dim: Any = -1, prepend: Any = None, append: Any = None) -> Tensor:
    dim = to_dim(dim, input.ndim)
    if to_int(n):
        input = ops.concatenate([part for part in (prepend, input, append) if part is not None], dim)
    subtract = ops.not_equal if kind_of(input) == "b" else ops.subtract
    for _ in range(min(to_int(n), input.shape[dim])):
        input = subtract(input[along(dim, slice(1, None))], input[along(dim, slice(-1))])
    return input


def _trapezoid(y: Tensor, x: Any = None, *, dx: Any = 1.0, dim: Any = -1) -> Tensor:
    if x is not None:
        dx = _diff(x) if x.ndim == 1 else ops.moveaxis(_diff(x, dim=dim), dim, -1)
    y = ops.moveaxis(y, to_dim(dim, y.ndim), -1)
    return ops.sum((y[..., 1:] + y[..., :-1]) * dx, -1) / 2


def _normalising(function: HostFunction) -> HostFunction:
    return lambda input, dim, dtype=None: function(cast(input, dtype), to_dims(to_int(dim), input.ndim))


softmax, log_softmax = _normalising(ops.softmax), _normalising(ops.log_softmax)


def _unique(
    input: Tensor,
    sorted: Any = True,
    return_inverse: Any = False,
    return_counts: Any = False,
    dim: Any = None,
) -> Any:
    axis = None if dim is None else to_dim(dim, input.ndim)
    _, first, inverse, counts = np.unique(input.data, True, True, True, axis)
    inverse = inverse.reshape(input.shape if axis is None else -1)
    return _with_extras(ops.take(input, first, axis), (inverse, return_inverse), (counts, return_counts))


def _unique_consecutive(
    input: Tensor, return_inverse: Any = False, return_counts: Any = False, dim: Any = None
) -> Any:
    modelled(dim is None or input.ndim == 1, "`unique_consecutive` along a dimension")
    flat = input.data.ravel()
    starts = np.concatenate([[True], flat[1:] != flat[:-1]])[: flat.size]
    inverse = np.cumsum(starts) - 1
    extras = (inverse.reshape(input.shape), return_inverse), (np.bincount(inverse), return_counts)
    return _with_extras(ops.ravel(input)[starts], *extras)


def _with_extras(values: Tensor, *extras: tuple[Any, Any]) -> Any:
    wanted = [extra for extra, is_wanted in extras if is_wanted]
    return (values, *wanted) if wanted else values


def _bincount(input: Tensor, weights: Any = None, minlength: Any = 0) -> Tensor:
    is_valid = input.ndim == 1 and kind_of(input) == "i" and (input.data >= 0).all()
    require(is_valid, "`bincount` takes a vector of non-negative integers")
    length = max(int(input.data.max(initial=-1)) + 1, to_int(minlength))
    check_size(length)
    return ops.index_put(np.zeros(length, int), input, 1 if weights is None else inexact(weights), True)


def _searchsorted(
    sorted_sequence: Tensor, input: Any, *, out_int32: Any = False, right: Any = False, side: Any = None
) -> Any:
    right = choose("side", side, {None: right, "left": False, "right": True})
    edges, values = sorted_sequence.data, as_tensor(input).data[..., None]
    check_size(edges.shape[-1] * values.size)
    edges = edges if edges.ndim == 1 else edges[..., None, :]
    return np.sum(~(edges > values) if right else ~(edges >= values), -1)


TABLE = counting(
    {
        "sum": _reduction(ops.sum),
        "nansum": _reduction(_nansum),
        "mean": _reduction(_mean),
        "nanmean": _reduction(_nanmean),
        "prod": _reduction(ops.prod),
        "amax": _selection(ops.max),
        "amin": _selection(ops.min),
        "aminmax": lambda input, dim=None, keepdim=False: named(
            "min max", *(_selection(function)(input, dim, keepdim) for function in (ops.min, ops.max))
        ),
        "any": _logical(ops.any),
        "all": _logical(ops.all),
        "count_nonzero": lambda input, dim=None: ops.sum(input != 0, to_dims(dim, input.ndim)),
        "logsumexp special.logsumexp": _logsumexp,
        "var": _spread(lambda variance, mean: variance),
        "std": _spread(lambda variance, mean: _root(variance, 2)),
        "torch.var_mean": _spread(lambda variance, mean: (variance, mean)),
        "torch.std_mean": _spread(lambda variance, mean: (_root(variance, 2), mean)),
        "linalg.vector_norm": vector_norm,
        "dist": lambda input, other, p=2: vector_norm(input - other, p),
        "max": _extremum(ops.max, np.argmax, maximum),
        "min": _extremum(ops.min, np.argmin, minimum),
        "argmax": _location(np.argmax),
        "argmin": _location(np.argmin),
        "sort": _sort,
        "msort": lambda input: _sort(input, 0)[0],
        "argsort": lambda input, dim=-1, descending=False, *, stable=False: _sort(input, dim, descending)[1],
        "topk": _topk,
        "kthvalue": _kthvalue,
        "median": _median,
        "quantile": _quantile,
        "cumsum": _scan(ops.cumsum),
        "cumprod": _scan(ops.cumprod),
        "logcumsumexp": _scan(_logcumsumexp),
        "cummax": _running(np.maximum),
        "cummin": _running(np.minimum),
        "diff": _diff,
        "torch.trapezoid torch.trapz": _trapezoid,
        "softmax special.softmax": softmax,
        "log_softmax special.log_softmax": log_softmax,
        "unique": _unique,
        "unique_consecutive": _unique_consecutive,
        "bincount": _bincount,
        "torch.searchsorted": _searchsorted,
        "torch.bucketize": lambda input, boundaries, *, out_int32=False, right=False: _searchsorted(
            boundaries, input, right=right
        ),
        "torch.isin": lambda elements, test_elements, *, assume_unique=False, invert=False: np.isin(
            as_tensor(elements).data, as_tensor(test_elements).data, invert=bool(invert)
        ),
    }
)
