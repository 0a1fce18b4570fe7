"""The methods and attributes of an array."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import Array, Flavor, tensor_of
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin, Namespace
from analyzers.vocabulary.lifting import to_ints, variadic
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.numpy.dtypes import to_dtype
from analyzers.vocabulary.numpy.views import item_size, strides_of
from autograd_core import ops

#: The methods that are the function of the same name.
FORWARDED = (
    "all any argmax argmin argpartition argsort choose clip conj conjugate copy cumprod cumsum diagonal dot "
    "max mean min nonzero prod put ravel repeat round searchsorted squeeze std sum swapaxes take trace var"
)


def _item(a: Array, *index: Any) -> Any:
    """A number cannot carry a gradient, so an element that has one stays an array."""
    key = to_ints(variadic(index))
    tensor = (ops.ravel(a.tensor) if len(key) == 1 else a.tensor)[key]
    number = tensor.item()
    return a.like(ops.reshape(tensor, ())) if tensor.requires_grad else number


def _tolist(a: Array) -> Any:
    run.spend(a.data.size // 8)
    if not a.tensor.requires_grad:
        return a.data.tolist()
    return [_tolist(a.like(row)) for row in a.tensor] if a.ndim else _item(a)


def _view(a: Array, dtype: Any = None) -> Array:
    is_array_type = isinstance(dtype, Builtin) and dtype.name.endswith("ndarray")
    if dtype is not None and not is_array_type and to_dtype(dtype) != a.dtype:
        raise Unsupported("reading an array's bytes as another dtype is not modelled")
    return a.view(ops.identity)


class _Flags(Namespace):
    def item(self, key: Any) -> Any:
        return get_attribute(self, str.lower(key) if isinstance(key, str) else "")


def _flags(a: Array) -> Namespace:
    c_order, f_order = a.is_contiguous, a.view(ops.transpose).is_contiguous
    return _Flags(
        {"c_contiguous": c_order, "contiguous": c_order, "f_contiguous": f_order, "writeable": True}
    )


def _set_shape(a: Array, shape: Any) -> None:
    sizes = to_ints(shape)
    if not a.can_view(sizes):
        raise Raised("AttributeError", "this shape cannot be set without a copy")
    a.become(a.reshaped(sizes))


def equip(flavor: Flavor, functions: Table) -> None:
    """Gives `flavor` NumPy's methods and attributes, where it has none of that name."""
    methods: Table = {
        **{name: functions[name] for name in FORWARDED.split()},
        "reshape": lambda a, *shape, order="C": functions["reshape"](a, variadic(shape), order),
        "transpose": lambda a, *axes: functions["transpose"](a, variadic(axes) if axes else None),
        "flatten": lambda a, order="C": functions["copy"](functions["ravel"](a, order)),
        "astype": lambda a, dtype, order="K", casting="unsafe", subok=True, copy=True: functions["astype"](
            a, dtype, copy=copy
        ),
        "fill": lambda a, value: a.write(tensor_of(value)),
        "sort": lambda a, axis=-1, kind=None: a.write(functions["sort"](a, axis).tensor),
        "setflags": lambda a, write=None, align=None, uic=None: None,
        "is_integer": lambda a: float(a.data.item()).is_integer(),
        "item": _item,
        "tolist": _tolist,
        "view": _view,
    }
    attributes: Table = {
        "shape": lambda a: a.shape,
        "ndim": lambda a: a.ndim,
        "size": lambda a: a.data.size,
        "dtype": lambda a: a.dtype,
        "itemsize": item_size,
        "nbytes": lambda a: a.data.size * item_size(a),
        "strides": strides_of,
        "flags": _flags,
        "base": lambda a: a.base,
        "flat": lambda a: a.view(ops.ravel),
        "T": functions["transpose"],
        "mT": functions["matrix_transpose"],
        "real": functions["real"],
        "imag": functions["imag"],
    }
    flavor.methods = methods | flavor.methods
    flavor.attributes = attributes | flavor.attributes
    flavor.setters.setdefault("shape", _set_shape)
