"""Functions that take a function of the reviewed code."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, Flavor, tensor_of
from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin
from analyzers.vocabulary.lifting import known, to_axis, to_shape
from analyzers.vocabulary.numpy.binding import Family, as_array, data, only
from analyzers.vocabulary.numpy.dtypes import to_dtype
from autograd_core import ops


def piecewise(flavor: Flavor, x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    x = as_array(flavor, x)
    masks = data(condlist).astype(bool)
    conditions = [masks] if masks.ndim == x.ndim else list(masks)
    if len(funclist) == len(conditions) + 1:
        conditions.append(~np.any(conditions, axis=0))
    result = x.like(ops.zeros_like(x.tensor))
    for condition, piece in zip(conditions, funclist, strict=True):
        if not np.any(condition):
            continue
        if not isinstance(known(piece), Array | int | float | complex):
            piece = call(piece, x.like(x.tensor[condition]), *args, **kw)
        result.write(ops.index_put(result.tensor, condition, tensor_of(piece)))
    return result


def vectorize(
    flavor: Flavor, pyfunc: Any, otypes: Any = None, doc: Any = None, *, signature: Any = None
) -> Builtin:
    only("vectorize", signature=(signature, None))

    def vectorized(*arguments: Any) -> Array:
        arrays = [as_array(flavor, argument) for argument in arguments]
        shape = to_shape(np.broadcast_shapes(*(array.shape for array in arrays)))
        tensors = [ops.broadcast_to(array.tensor, shape) for array in arrays]
        results = []
        for index in np.ndindex(*shape):
            run.spend()
            results.append(call(pyfunc, *(Array(tensor[index], flavor) for tensor in tensors)))
        if not results or isinstance(results[0], tuple):
            raise Unsupported("`vectorize` is modelled only for one result per element")
        dtype = to_dtype(otypes[0]) if otypes else as_array(flavor, results[0]).dtype
        return Array(ops.reshape(tensor_of(results), shape), flavor).cast(dtype)

    return Builtin("numpy.vectorize()", vectorized)


def apply_along_axis(flavor: Flavor, func1d: Any, axis: Any, arr: Any, *args: Any, **kwargs: Any) -> Array:
    array = as_array(flavor, arr)
    axis = to_axis(axis, array.ndim)
    moved = ops.moveaxis(array.tensor, axis, -1)
    rest = moved.shape[:-1]
    run.spend(moved.size // max(moved.shape[-1], 1))
    rows = tensor_of([call(func1d, array.like(moved[index]), *args, **kwargs) for index in np.ndindex(*rest)])
    stacked, added = ops.reshape(rows, rest + rows.shape[1:]), range(rows.ndim - 1)
    return array.like(ops.moveaxis(stacked, [len(rest) + i for i in added], [axis + i for i in added]))


FAMILY = Family(direct={"piecewise": piecewise, "vectorize": vectorize, "apply_along_axis": apply_along_axis})
