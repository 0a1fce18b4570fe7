"""Functions whose result shares the memory of their argument."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, Flavor, tensor_of
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import check_size, run
from analyzers.interpreter.values import Namespace
from analyzers.vocabulary.lifting import HostFunction, known, to_axes, to_axis, to_ints, to_shape
from analyzers.vocabulary.numpy.binding import Family, as_array, axes, data, gathered, listed, only
from autograd_core import Tensor, ops


def reshape(flavor: Flavor, a: Any, /, shape: Any = None, order: Any = "C", *, newshape: Any = None) -> Array:
    only("reshape", order=(order, "C", "F", None))
    array, sizes = as_array(flavor, a), to_ints(newshape if shape is None else shape)
    if order == "F":
        return array.view(ops.transpose).reshaped(sizes[::-1]).view(ops.transpose)
    return array.reshaped(sizes)


def rollaxis(a: Tensor, axis: int, start: int = 0) -> Tensor:
    axis = to_axis(axis, a.ndim)
    start = start + a.ndim if start < 0 else start
    if not 0 <= start <= a.ndim:
        raise ValueError(f"start is out of range for an array of rank {a.ndim}")
    return ops.moveaxis(a, axis, start - 1 if axis < start else start)


def _at_least(function: HostFunction) -> HostFunction:
    def at_least(flavor: Flavor, *arys: Any) -> Any:
        arrays = [as_array(flavor, item) for item in arys]
        results = tuple(array.reshaped(function(array.data).shape) for array in arrays)
        return results[0] if len(results) == 1 else results

    return at_least


def array_split(flavor: Flavor, ary: Any, indices_or_sections: Any, axis: Any = 0) -> list[Array]:
    array, cuts = as_array(flavor, ary), listed(indices_or_sections)
    axis = to_axis(axis, array.ndim)
    if not np.ndim(cuts):
        count = int(cuts)
        if count <= 0:
            raise ValueError("the number of sections must be positive")
        run.spend(count)
        each, extra = divmod(array.shape[axis], count)
        cuts = [index * each + min(index, extra) for index in range(1, count)]

    def part(start: int | None, stop: int | None) -> Array:
        return array.view(lambda tensor: tensor[(*[slice(None)] * axis, slice(start, stop))], flavor)

    return [part(*ends) for ends in pairwise([0, *cuts, None])]


def split(flavor: Flavor, ary: Any, indices_or_sections: Any, axis: Any = 0) -> list[Array]:
    cuts, shape = listed(indices_or_sections), data(ary).shape
    if not np.ndim(cuts) and shape[to_axis(axis, len(shape))] % cuts:
        raise ValueError("the split does not give equal parts")
    return array_split(flavor, ary, indices_or_sections, axis)


def vsplit(flavor: Flavor, ary: Any, indices_or_sections: Any) -> list[Array]:
    if data(ary).ndim < 2:
        raise ValueError("vsplit needs two or more axes")
    return split(flavor, ary, indices_or_sections, 0)


def broadcast_arrays(flavor: Flavor, *args: Any) -> tuple[Array, ...]:
    arrays = [as_array(flavor, item) for item in args]
    shape = to_shape(np.broadcast_shapes(*(array.shape for array in arrays)))
    return tuple(array.view(lambda tensor: ops.broadcast_to(tensor, shape), flavor) for array in arrays)


def item_size(array: Array) -> int:
    return array.dtype.bits // 8


def strides_of(array: Array) -> tuple[int, ...]:
    return tuple(stride * item_size(array) for stride in array.strides)


def as_strided(
    flavor: Flavor,
    x: Any,
    shape: Any = None,
    strides: Any = None,
    subok: bool = False,
    writeable: bool = True,
) -> Array:
    array = as_array(flavor, x)
    sizes = array.shape if shape is None else to_shape(shape)
    if strides is None and shape is not None:
        raise Unsupported("`as_strided` with a shape and no strides is not modelled")
    steps = strides_of(array) if strides is None else to_ints(strides)
    if not array.data.size or any(step % item_size(array) for step in steps):
        raise Unsupported("`as_strided` reads between elements")
    view = array.strided(sizes, tuple(step // item_size(array) for step in steps), array.offset)
    if view is None:
        raise Unsupported("`as_strided` reads outside the array")
    return view


def sliding_window_view(x: Tensor, window_shape: Any, axis: Any = None) -> Any:
    check_size(x.size * math.prod(to_ints(window_shape)))
    return gathered(np.lib.stride_tricks.sliding_window_view, x, window_shape, axes(axis))


def transpose(a: Tensor, axes: Any = None) -> Tensor:
    return ops.transpose(a, None if axes is None else to_ints(axes))


def _isscalar(flavor: Flavor, element: Any) -> bool:
    """NumPy's own scalars are arrays of rank 0 here."""
    if isinstance(element, Array):
        return element.flavor is flavor and not element.ndim
    return isinstance(known(element), int | float | complex | str)


def _broadcast(flavor: Flavor, *arrays: Any) -> Namespace:
    shape = np.broadcast_shapes(*(data(array).shape for array in arrays))
    return Namespace({"shape": shape, "ndim": len(shape), "size": math.prod(shape)})


def _shape(a: Any) -> tuple[int, ...]:
    return () if a is None or isinstance(a, str) else tensor_of(a).shape


def _size(a: Any, axis: Any = None) -> int:
    shape = _shape(a)
    return math.prod(shape[index] for index in to_axes(axis, len(shape)))


def _broadcast_shapes(*args: Any) -> tuple[int, ...]:
    return np.broadcast_shapes(*map(to_ints, args))


def _shares_memory(flavor: Flavor, a: Any, b: Any) -> bool:
    a, b = as_array(flavor, a), as_array(flavor, b)
    return a.storage is b.storage and bool(np.intersect1d(a.places, b.places).size)


FAMILY = Family(
    computed={
        "shape": _shape,
        "ndim": lambda a: len(_shape(a)),
        "size": _size,
        "iscomplexobj": lambda x: x is not None and data(x).dtype.kind == "c",
        "isrealobj": lambda x: x is None or data(x).dtype.kind != "c",
        "iterable": lambda y: isinstance(y, list | tuple | str | dict | set) or bool(_shape(y)),
        "broadcast_shapes": _broadcast_shapes,
    },
    views={
        **dict.fromkeys(("transpose", "permute_dims"), transpose),
        "swapaxes": lambda a, axis1, axis2: ops.swapaxes(a, axis1, axis2),
        "matrix_transpose": lambda x: ops.matrix_transpose(x),
        "moveaxis": lambda a, source, destination: ops.moveaxis(a, to_ints(source), to_ints(destination)),
        "rollaxis": rollaxis,
        "expand_dims": lambda a, axis: ops.expand_dims(a, axis),
        "squeeze": lambda a, axis=None: ops.squeeze(a, axis),
        "broadcast_to": lambda array, shape, subok=False: ops.broadcast_to(array, to_shape(shape)),
        "flip": lambda m, axis=None: ops.flip(m, axis),
        "flipud": lambda m: ops.flip(m, 0),
        "fliplr": lambda m: ops.flip(m, 1),
        "rot90": lambda m, k=1, axes=(0, 1): gathered(np.rot90, m, k, axes),
        "diagonal": lambda a, offset=0, axis1=0, axis2=1: ops.diagonal(a, offset, axis1, axis2),
        "lib.stride_tricks.sliding_window_view": sliding_window_view,
    },
    direct={
        "isscalar": _isscalar,
        "broadcast": _broadcast,
        "reshape": reshape,
        "ravel": lambda flavor, a, order="C": reshape(flavor, a, -1, order),
        "atleast_1d": _at_least(np.atleast_1d),
        "atleast_2d": _at_least(np.atleast_2d),
        "atleast_3d": _at_least(np.atleast_3d),
        "array_split": array_split,
        "split": split,
        "vsplit": vsplit,
        "hsplit": lambda flavor, ary, indices_or_sections: split(
            flavor, ary, indices_or_sections, min(data(ary).ndim, 2) - 1
        ),
        "dsplit": lambda flavor, ary, indices_or_sections: split(flavor, ary, indices_or_sections, 2),
        "broadcast_arrays": broadcast_arrays,
        **dict.fromkeys(("shares_memory", "may_share_memory"), _shares_memory),
        "lib.stride_tricks.as_strided": as_strided,
    },
)
