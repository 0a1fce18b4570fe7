"""Dtypes, the abstract types above them, and their limits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import DTYPES, WIDEST, Array, DType, tensor_of
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Builtin, Namespace, Object
from analyzers.vocabulary.lifting import known

_OTHER_NAMES = {
    "bool": "bool_ bool8",
    "int8": "byte",
    "uint8": "ubyte",
    "int16": "short",
    "int32": "intc",
    "int64": "int int_ intp long longlong",
    "uint64": "uint uintp ulonglong",
    "float16": "half",
    "float32": "single",
    "float64": "float float_ double longdouble",
    "complex64": "csingle",
    "complex128": "complex complex_ cdouble cfloat",
}
NAMED = {
    **{name: dtype for name, dtype in DTYPES.items() if name != "bfloat16"},
    **{other: DTYPES[name] for name, others in _OTHER_NAMES.items() for other in others.split()},
}
_CODES = {
    "?": "bool",
    "b": "int8",
    "B": "uint8",
    "i": "int32",
    "l": "int64",
    "q": "int64",
    "e": "float16",
    "f": "float32",
    "d": "float64",
    "F": "complex64",
    "D": "complex128",
    "i4": "int32",
    "i8": "int64",
    "f2": "float16",
    "f4": "float32",
    "f8": "float64",
    "c8": "complex64",
    "c16": "complex128",
}
#: Each abstract type, and the kinds under it. `u` is an unsigned integer.
ABSTRACT = {
    "generic": "biufc",
    "number": "iufc",
    "integer": "iu",
    "signedinteger": "i",
    "unsignedinteger": "u",
    "inexact": "fc",
    "floating": "f",
    "complexfloating": "c",
}


def to_dtype(value: Any) -> DType:
    """The dtype meant by a dtype, its name, or a Python number type. None means float64."""
    if isinstance(value, DType):
        return value
    if value is None:
        return WIDEST["f"]
    if isinstance(value, Object) and isinstance(named := value.attribute("dtype"), str):
        value = named
    name = value.name.removeprefix("builtins.") if isinstance(value, Builtin) else known(value)
    if isinstance(name, str) and (found := NAMED.get(name) or DTYPES.get(_CODES.get(name, name))):
        return found
    raise Unsupported("this dtype is not modelled")


def _host(dtype: DType) -> np.dtype[Any]:
    return np.dtype("float16" if dtype.name == "bfloat16" else dtype.name)


def _is_dtype(value: Any) -> bool:
    return isinstance(value, DType | Builtin | str)


def result_type(*arrays_and_dtypes: Any) -> DType:
    def promoted(value: Any) -> Any:
        if isinstance(value, int | float | complex):
            return value
        if isinstance(value, Array):
            return _host(value.dtype)
        return _host(to_dtype(value)) if _is_dtype(value) else tensor_of(value).dtype

    return DTYPES[np.result_type(*map(promoted, arrays_and_dtypes)).name]


def issubdtype(arg1: Any, arg2: Any) -> bool:
    dtype = to_dtype(arg1)
    if isinstance(arg2, Builtin) and (kinds := ABSTRACT.get(arg2.name.rpartition(".")[2])):
        return _host(dtype).kind in kinds
    return dtype == to_dtype(arg2)


def finfo(dtype: Any) -> Namespace:
    dtype = dtype.dtype if isinstance(dtype, Array) else to_dtype(dtype)
    if dtype.name == "bfloat16":
        raise Unsupported("the limits of bfloat16 are not modelled")
    limits = np.finfo(dtype.name)
    floats = {
        "eps": limits.eps,
        "epsneg": limits.epsneg,
        "max": limits.max,
        "min": limits.min,
        "tiny": limits.tiny,
        "smallest_normal": limits.tiny,
        "resolution": limits.resolution,
    }
    counts = {"bits": limits.bits, "nmant": limits.nmant, "maxexp": limits.maxexp, "minexp": limits.minexp}
    return Namespace(
        {
            **{name: float(value) for name, value in floats.items()},
            **counts,
            "dtype": DTYPES[limits.dtype.name],
        }
    )


def iinfo(int_type: Any) -> Namespace:
    dtype = to_dtype(int_type)
    limits = np.iinfo(dtype.name)
    return Namespace({"min": limits.min, "max": limits.max, "bits": limits.bits, "dtype": dtype})


def abstract_type(name: str, kinds: str) -> Builtin:
    """NumPy's scalars are arrays of rank 0 here."""

    def construct(*arguments: Any) -> None:
        raise Unsupported(f"`{name}` is abstract")

    return Builtin(
        name,
        construct,
        accepts=lambda x: isinstance(x, Array) and not x.ndim and _host(x.dtype).kind in kinds,
    )


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "dtype": lambda dtype: to_dtype(dtype),
    "result_type": result_type,
    "promote_types": lambda type1, type2: result_type(to_dtype(type1), to_dtype(type2)),
    "can_cast": lambda from_, to, casting="safe": bool(
        np.can_cast(_host(result_type(from_)), _host(to_dtype(to)), known(casting))
    ),
    "issubdtype": issubdtype,
    "finfo": finfo,
    "iinfo": iinfo,
}
