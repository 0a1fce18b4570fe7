"""Vector spaces: how autograd describes a value to a rule."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import map_leaves
from analyzers.interpreter.values import Builtin, Namespace
from analyzers.vocabulary.numpy import NUMPY
from analyzers.vocabulary.numpy.binding import as_array
from autograd_core import ops


def zeros_like(value: Any) -> Any:
    return map_leaves(lambda array: array.like(ops.zeros_like(array.tensor)), value)


def vspace(value: Any) -> Namespace:
    if isinstance(value, list | tuple | dict):
        parts = {key: vspace(item) for key, item in value.items()} if isinstance(value, dict) else None
        return Namespace(
            {
                "shape": tuple(map(vspace, value)) if parts is None else parts,
                "iscomplex": False,
                "zeros": Builtin("vspace.zeros", lambda: zeros_like(value)),
            }
        )
    array = as_array(NUMPY, value)
    return Namespace(
        {
            "shape": array.shape,
            "ndim": array.ndim,
            "size": array.data.size * (2 if array.dtype.kind == "c" else 1),
            "dtype": array.dtype,
            "iscomplex": array.dtype.kind == "c",
            "zeros": Builtin("vspace.zeros", lambda: zeros_like(array)),
            "ones": Builtin("vspace.ones", lambda: array.like(ops.ones_like(array.tensor))),
        }
    )
