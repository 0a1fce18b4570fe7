"""Making arrays. The `order` of their memory is not modelled."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, Flavor, tensor_of
from analyzers.interpreter.state import check_size
from analyzers.interpreter.storage import unwritten
from analyzers.vocabulary.lifting import HostFunction, to_int, to_number, to_shape
from analyzers.vocabulary.numpy.binding import Family, as_array, inexact, is_scalar
from analyzers.vocabulary.numpy.dtypes import to_dtype
from autograd_core import Tensor, ops


def asarray(flavor: Flavor, a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Array:
    result = as_array(flavor, a)
    if dtype is not None and to_dtype(dtype) != result.dtype:
        result, copy = result.cast(to_dtype(dtype)), True
    if copy or is_scalar(result):
        return Array(result.tensor, flavor, result.dtype)
    return result if result.flavor is flavor else result.view(ops.identity, flavor)


def array(
    flavor: Flavor,
    object: Any,
    dtype: Any = None,
    *,
    copy: Any = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: Any = 0,
) -> Array:
    result = asarray(flavor, object, dtype, copy=copy)
    missing = min(to_int(ndmin), 65) - result.ndim
    return result.reshaped((1,) * missing + result.shape) if missing > 0 else result


def ascontiguousarray(flavor: Flavor, a: Any, dtype: Any = None) -> Array:
    return array(flavor, a, dtype, copy=not as_array(flavor, a).is_contiguous, ndmin=1)


def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Tensor:
    return ops.broadcast_to(tensor_of(fill_value), to_shape(shape))


def full_like(
    flavor: Flavor,
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
) -> Array:
    model = as_array(flavor, a)
    filled = Array(full(model.shape if shape is None else shape, fill_value), flavor)
    return filled.cast(model.dtype if dtype is None else to_dtype(dtype))


def _filled(value: float) -> HostFunction:
    return lambda shape, dtype=None, order="C": np.full(to_shape(shape), value)


def _filled_like(value: float) -> HostFunction:
    return lambda flavor, a, dtype=None, order="K", subok=True, shape=None: full_like(
        flavor, a, value, dtype, shape=shape
    )


def arange(start: Any = 0, stop: Any = None, step: Any = None, dtype: Any = None) -> Any:
    start, stop = (0, start) if stop is None else (start, stop)
    step = 1 if step is None else step
    first, last, stride = map(to_number, (start, stop, step))
    check_size((last - first) / stride)
    values = np.arange(first, last, stride)
    if any(isinstance(end, Tensor) and end.requires_grad for end in (start, step)):
        return start + step * Tensor(np.arange(values.size))
    return values


def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: Any = 0,
) -> Any:
    start, stop, (count,) = inexact(start), inexact(stop), to_shape(num)
    span = stop - start
    shares = np.linspace(0.0, 1.0, count, endpoint=bool(endpoint)).reshape((count,) + (1,) * span.ndim)
    values = ops.moveaxis(start + span * shares, 0, to_int(axis))
    if dtype is not None and to_dtype(dtype).kind == "i":
        values = ops.floor(values)
    return (values, span / (count - 1 if endpoint else count)) if retstep else values


def _matrix(function: HostFunction) -> HostFunction:
    return lambda N, M=None, k=0, dtype=None: function(*to_shape((N, N if M is None else M)), to_int(k))


FAMILY = Family(
    computed={
        "zeros": _filled(0.0),
        "empty": lambda shape, dtype=None, order="C": unwritten(to_shape(shape)),
        "ones": _filled(1.0),
        "full": full,
        "arange": arange,
        "linspace": linspace,
        "logspace": lambda start, stop, num=50, endpoint=True, base=10.0, dtype=None: ops.power(
            base, linspace(start, stop, num, endpoint)
        ),
        "eye": _matrix(np.eye),
        "tri": _matrix(np.tri),
        "identity": lambda n, dtype=None: np.eye(to_shape((n, n))[0]),
    },
    direct={
        "array": array,
        **dict.fromkeys(("asarray", "asanyarray"), asarray),
        "ascontiguousarray": ascontiguousarray,
        "asfortranarray": lambda flavor, a, dtype=None: array(flavor, a, dtype, ndmin=1),
        "copy": lambda flavor, a, order="K", subok=False: asarray(flavor, a, copy=True),
        "astype": lambda flavor, x, dtype, *, copy=True: asarray(flavor, x, to_dtype(dtype), copy=copy),
        "full_like": full_like,
        "zeros_like": _filled_like(0),
        "empty_like": lambda flavor, *given, **named: _filled_like(unwritten(()).item())(
            flavor, *given, **named
        ),
        "ones_like": _filled_like(1),
    },
)
