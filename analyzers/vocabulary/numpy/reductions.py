"""Reductions, running sums and statistics."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import tensor_of
from analyzers.vocabulary.lifting import HostFunction, to_axes, to_axis
from analyzers.vocabulary.numpy.binding import Family, axes, converted, data, inexact, only, plain
from autograd_core import Tensor, ops


def _masked(a: Tensor, where: Any, neutral: Any) -> Tensor:
    return a if where is True else ops.where(where, a, neutral)


def _count(a: Tensor, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is True:
        return math.prod(a.shape[index] for index in to_axes(axis, a.ndim))
    return ops.sum(ops.broadcast_to(where, a.shape), axes(axis), keepdims)


def _total(reduce: HostFunction, combine: HostFunction, neutral: int) -> HostFunction:
    def total(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        result = reduce(_masked(converted(a, dtype), where, neutral), axes(axis), keepdims)
        return result if initial is None else combine(result, initial)

    return total


def _extremum(reduce: HostFunction, combine: HostFunction) -> HostFunction:
    def extremum(
        a: Any,
        axis: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        if initial is None and where is not True:
            raise ValueError("`where` needs `initial` in a reduction that has no identity")
        a = tensor_of(a)
        only("max", initial=(initial is None or a.size > 0, True))
        result = reduce(_masked(a, where, initial), axes(axis), keepdims)
        return result if initial is None else combine(result, initial)

    return extremum


def mean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Any:
    a = converted(a, dtype)
    return ops.sum(_masked(a, where, 0), axes(axis), keepdims) / _count(a, axis, keepdims, where)


def _spread(finish: HostFunction) -> HostFunction:
    def spread(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
    ) -> Any:
        a = tensor_of(a)
        if where is True:
            return finish(ops.var(a, axes(axis), plain(ddof), keepdims))
        deviation = ops.where(where, a - mean(a, axis, keepdims=True, where=where), 0)
        squares = ops.sum(ops.real(deviation * ops.conj(deviation)), axes(axis), keepdims)
        return finish(squares / ops.maximum(_count(a, axis, keepdims, where) - ddof, 0))

    return spread


def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    a = tensor_of(a)
    weights = inexact(ops.ones_like(a) if weights is None else weights)
    if weights.shape != a.shape:
        only("average", weights=(weights.ndim == 1 and isinstance(axes(axis), int), True))
        trailing = a.ndim - 1 - to_axis(axis, a.ndim)
        weights = ops.broadcast_to(ops.reshape(weights, (-1,) + (1,) * trailing), a.shape)
    scale = ops.sum(weights, axes(axis), keepdims)
    result = ops.sum(a * weights, axes(axis), keepdims) / scale
    return (result, scale) if returned else result


def median(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    a = tensor_of(a)
    reduced = to_axes(axis, a.ndim)
    moved = ops.moveaxis(a, reduced, tuple(range(len(reduced))))
    rows = ops.sort(ops.reshape(moved, (-1, *moved.shape[len(reduced) :])), 0)
    middle = (rows[(len(rows) - 1) // 2] + rows[len(rows) // 2]) / 2
    middle = ops.where(ops.isnan(rows[-1]), math.nan, middle)
    return ops.expand_dims(middle, reduced) if keepdims else middle


def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Tensor:
    only("cov", y=(y, None))
    m = inexact(m)
    rows = ops.reshape(m, (1, -1)) if m.ndim < 2 else m if rowvar else m.T
    centred = rows - ops.mean(rows, 1, keepdims=True)
    freedom = rows.shape[1] - ((0 if bias else 1) if ddof is None else ddof)
    return ops.squeeze(centred @ ops.conj(centred.T) / freedom)


def _present(a: Any) -> Any:
    return ~np.isnan(data(a))


def _nan_extremum(reduce: HostFunction, worst: float) -> HostFunction:
    def extremum(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        if _present(a).all():
            return reduce(a, axes(axis), keepdims)
        result = reduce(ops.where(_present(a), a, worst), axes(axis), keepdims)
        return ops.where(ops.any(_present(a), axes(axis), keepdims), result, math.nan)

    return extremum


def _scan(scan: HostFunction) -> HostFunction:
    return lambda a, axis=None, dtype=None, out=None: scan(converted(a, dtype), axes(axis))


def _plain_reduction(reduce: HostFunction) -> HostFunction:
    return lambda a, axis=None, out=None, keepdims=False: reduce(tensor_of(a), axes(axis), keepdims)


_sum = _total(ops.sum, ops.add, 0)
_prod = _total(ops.prod, ops.multiply, 1)

FAMILY = Family(
    gives_scalars=True,
    computed={
        "sum": _sum,
        **dict.fromkeys(("prod", "product"), _prod),
        **dict.fromkeys(("max", "amax"), _extremum(ops.max, ops.maximum)),
        **dict.fromkeys(("min", "amin"), _extremum(ops.min, ops.minimum)),
        "mean": mean,
        "var": _spread(ops.identity),
        "std": _spread(ops.sqrt),
        "average": average,
        "median": median,
        "cov": cov,
        "ptp": _plain_reduction(lambda *arguments: ops.max(*arguments) - ops.min(*arguments)),
        "any": _plain_reduction(ops.any),
        "all": _plain_reduction(ops.all),
        "argmax": _plain_reduction(ops.argmax),
        "argmin": _plain_reduction(ops.argmin),
        "count_nonzero": lambda a, axis=None, *, keepdims=False: ops.sum(
            tensor_of(a) != 0, axes(axis), keepdims
        ),
        "cumsum": _scan(ops.cumsum),
        "cumprod": _scan(ops.cumprod),
        "nansum": lambda a, axis=None, dtype=None, out=None, keepdims=False: _sum(
            a, axis, dtype, None, keepdims, where=_present(a)
        ),
        "nanprod": lambda a, axis=None, dtype=None, out=None, keepdims=False: _prod(
            a, axis, dtype, None, keepdims, where=_present(a)
        ),
        "nanmean": lambda a, axis=None, dtype=None, out=None, keepdims=False: mean(
            a, axis, dtype, None, keepdims, where=_present(a)
        ),
        "nanmax": _nan_extremum(ops.max, -math.inf),
        "nanmin": _nan_extremum(ops.min, math.inf),
    },
)
