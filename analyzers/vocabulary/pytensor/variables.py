"""Symbolic variables and their types. A variable here holds its value, so a graph runs as it is built."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import DTYPES, HOST_TYPES, Array, Flavor, tensor_of
from analyzers.interpreter.containers import array_item, array_key, iterate
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.values import MISSING, Builtin, Namespace, Object
from analyzers.vocabulary.lifting import variadic
from analyzers.vocabulary.numpy import NUMPY, functions, to_dtype
from analyzers.vocabulary.numpy.binding import KINDS, Table, as_array
from analyzers.vocabulary.strictness import equip_with, require
from analyzers.vocabulary.wrappers import identity
from autograd_core import Tensor, ops

SYMBOLIC = Flavor("pytensor", mutable=False, rank=2)
#: A sparse variable, and the SciPy matrix that is its value. Both are held with every element present.
SPARSE = Flavor("pytensor.sparse", mutable=False, rank=3)
MATRIX = Flavor("scipy.sparse", mutable=False, rank=1)
DENSE = functions(SYMBOLIC)
FLOAT = "float64"


@dataclass(eq=False)
class VariableType(Object):
    dtype: str
    #: As in PyTensor, a size is known only where it is 1. None for a scalar type, which fits any array.
    shape: tuple[int | None, ...] | None = None
    flavor: Flavor = SYMBOLIC

    def __post_init__(self) -> None:
        kinds = ["SparseTensorType"] if self.flavor is SPARSE else ["DenseTensorType", "ScalarType"]
        self.types = ("TensorType", *kinds)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, VariableType) or (self.dtype, self.flavor) != (other.dtype, other.flavor):
            return False
        return self.shape is None or other.shape is None or self.shape == other.shape

    def __hash__(self) -> int:
        return hash(self.dtype)

    def attribute(self, name: str) -> Any:
        shape = self.shape or ()
        known = {
            "dtype": self.dtype,
            "numpy_dtype": DTYPES[self.dtype],
            "shape": shape,
            "ndim": len(shape),
            "broadcastable": tuple(size == 1 for size in shape),
            "format": "csr",
            "clone": Builtin("clone", self.clone),
            "make_variable": self,
        }
        return known.get(name, MISSING)

    def clone(self, dtype: Any = None, shape: Any = None, broadcastable: Any = None) -> VariableType:
        given = broadcastable if shape is None else shape
        return tensor_type(dtype or self.dtype, self.shape or () if given is None else given)

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Array:
        """A stand-in for an output. Only its type is ever read."""
        dtype = DTYPES[self.dtype]
        shape = [1 if size == 1 else 2 for size in self.shape or ()]
        return Array(Tensor(np.zeros(shape, HOST_TYPES[dtype.kind])), self.flavor, dtype)


def dtype_name(dtype: Any) -> str:
    if isinstance(dtype, VariableType):
        return dtype.dtype
    return FLOAT if dtype == "floatX" else to_dtype(dtype).name


def tensor_type(
    dtype: Any = None, shape: Any = None, name: Any = None, broadcastable: Any = ()
) -> VariableType:
    sizes = iterate(broadcastable if shape is None else shape)
    return VariableType(dtype_name(dtype), tuple(1 if size == 1 else None for size in sizes))


def type_of(x: Array) -> VariableType:
    return VariableType(x.dtype.name, tuple(1 if size == 1 else None for size in x.shape), x.flavor)


class Absent(Object):
    """A gradient that is zero by construction (`DisconnectedType`), or is not offered (`NullType`)."""

    def __init__(self, kind: str) -> None:
        self.types = (kind,)

    def attribute(self, name: str) -> Any:
        return self if name == "type" else MISSING

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Absent:
        return self

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        return NotImplemented if operator in ("==", "!=") else self


DISCONNECTED, UNDEFINED = Absent("DisconnectedType"), Absent("NullType")


def as_variable(value: Any, name: Any = None, ndim: Any = None, dtype: Any = None) -> Array:
    array = as_array(SYMBOLIC, value)
    if array.flavor not in (SYMBOLIC, SPARSE):
        array = Array(array.tensor, SPARSE if array.flavor is MATRIX else SYMBOLIC, array.dtype)
    if ndim is not None and array.ndim < ndim:
        array = array.like(ops.reshape(array.tensor, (1,) * (ndim - array.ndim) + array.shape))
    return array if dtype is None else cast(array, dtype)


def value_of(variable: Array) -> Array:
    """What `perform` receives for a variable."""
    return Array(variable.tensor, MATRIX if variable.flavor is SPARSE else NUMPY, variable.dtype)


def cast(x: Any, dtype: Any) -> Array:
    array, name = as_variable(x), dtype_name(dtype)
    if array.dtype.kind == "c" != DTYPES[name].kind:
        raise Raised("TypeError", "a complex variable cannot be cast to a real one")
    return array if array.dtype.name == name else array.cast(DTYPES[name])


def dimshuffle(x: Array, *pattern: Any) -> Array:
    order = (
        list(iterate(pattern[0])) if len(pattern) == 1 and isinstance(pattern[0], list | tuple) else pattern
    )
    kept = [axis for axis in order if axis != "x"]
    dropped = [axis for axis in range(x.ndim) if axis not in kept]
    shape = tuple(1 if axis == "x" else x.shape[axis] for axis in order)
    return x.like(ops.reshape(ops.transpose(x.tensor, (*kept, *dropped)), shape))


def _item(x: Array, key: Any) -> Array:
    item = array_item(x, key)
    item.extra = {"<whole>": x, "<key>": key}
    return item


def update(part: Array, values: Any, accumulate: bool) -> Array:
    """The array that `part` was taken from, with `values` set or added there."""
    if not part.extra or "<whole>" not in part.extra:
        raise Raised("TypeError", "only the result of indexing can be set or incremented")
    whole: Array = part.extra["<whole>"]
    key = array_key(part.extra["<key>"])
    fits = KINDS.index(tensor_of(values).dtype.kind) <= KINDS.index(whole.dtype.kind)
    require(fits, "set_subtensor", "values that the array's dtype can hold")
    return whole.like(ops.index_put(whole.tensor, key, tensor_of(values), accumulate=accumulate))


def _filled(name: str) -> Any:
    return lambda x, dtype=None, opt=False: DENSE[name](as_variable(x), dtype and dtype_name(dtype))


def flatten(x: Any, ndim: int = 1, outdim: int | None = None) -> Any:
    return DENSE["reshape"](x, (*x.shape[: (outdim or ndim) - 1], -1))


def transpose(x: Array, *axes: Any) -> Array:
    return x.like(DENSE["transpose"](x, variadic(axes) if axes else None).tensor)


def dot(a: Any, b: Any) -> Any:
    return DENSE["dot"](a, b)


def clip(x: Any, min: Any, max: Any) -> Any:
    """Where the bounds cross, what is below the lower one gets that."""
    if (tensor_of(min).data <= tensor_of(max).data).all():
        return DENSE["clip"](x, min, max)
    return DENSE["where"](DENSE["less"](x, min), min, DENSE["minimum"](x, max))


def _matrix_product(reflected: bool) -> Any:
    """`*` on SciPy's matrices, whose result is sparse only if both operands are."""

    def product(own: Array, other: Any) -> Array:
        result = dot(other, own) if reflected else dot(own, other)
        dense = isinstance(other, Array) and other.ndim > 0 and other.flavor is not MATRIX
        return Array(result.tensor, NUMPY if dense else MATRIX, result.dtype)

    return product


def _dense(x: Array) -> Array:
    return Array(x.tensor, NUMPY if x.flavor is MATRIX else SYMBOLIC, x.dtype)


METHODS: Table = {
    # A variable equals only itself: elements are compared by `eq`.
    "__eq__": lambda x, other: x is other,
    "__ne__": lambda x, other: x is not other,
    # Code tests a variable only to tell it from None.
    "__bool__": lambda x: True,
    "__getitem__": _item,
    "astype": cast,
    "zeros_like": _filled("zeros_like"),
    "ones_like": _filled("ones_like"),
    "dimshuffle": dimshuffle,
    "flatten": flatten,
    "transpose": transpose,
    "reshape": lambda x, shape, ndim=None: DENSE["reshape"](x, shape),
    "clip": clip,
    "sort": DENSE["sort"],
    "fill": lambda x, value: DENSE["broadcast_arrays"](x, as_variable(value))[1],
    "inc": lambda part, values: update(part, values, True),
    "set": lambda part, values: update(part, values, False),
}
ATTRIBUTES: Table = {
    "type": type_of,
    "dtype": lambda x: x.dtype.name,
    "shape": lambda x: Array(Tensor(np.array(x.shape, dtype=int)), SYMBOLIC),
    "size": lambda x: as_variable(x.data.size),
    "broadcastable": lambda x: type_of(x).attribute("broadcastable"),
    "name": lambda x: None,
    "tag": lambda x: Namespace(),
}
_OF_SPARSE: Table = {"format": lambda x: "csr", "T": transpose, "ndim": lambda x: x.ndim}

SYMBOLIC.methods, SYMBOLIC.attributes = METHODS, ATTRIBUTES
equip_with(
    SYMBOLIC,
    """all any argmax argmin argsort choose conj conjugate copy cumprod cumsum diagonal dot max mean min
    nonzero prod ravel repeat round searchsorted squeeze std sum swapaxes take trace var T mT imag
    ndim real""",
)
SPARSE.methods = {name: METHODS[name] for name in ("__eq__", "__ne__", "astype", "transpose")}
SPARSE.methods["toarray"] = _dense
SPARSE.attributes = ATTRIBUTES | _OF_SPARSE
MATRIX.attributes = _OF_SPARSE | {"shape": lambda x: x.shape, "dtype": lambda x: x.dtype}
MATRIX.methods = {
    **dict.fromkeys(("__mul__", "__matmul__", "dot"), _matrix_product(False)),
    **dict.fromkeys(("__rmul__", "__rmatmul__"), _matrix_product(True)),
    **dict.fromkeys(("copy", "tocsr", "tocsc"), identity),
    "toarray": _dense,
    "transpose": transpose,
    "multiply": lambda x, other: x.like(x.tensor * tensor_of(other)),
}
for _flavor in (SYMBOLIC, SPARSE):
    _flavor.setters["name"] = lambda x, name: None
