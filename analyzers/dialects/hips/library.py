"""Autograd's names: its wrapped NumPy and SciPy, its engine, and the helpers that other libraries borrow."""

from __future__ import annotations

import math
from typing import Any

from analyzers.dialects.hips.primitives import Primitive
from analyzers.dialects.hips.registrations import FUNCTIONS
from analyzers.dialects.hips.spaces import vspace
from analyzers.interpreter.arrays import Array, map_leaves, tensor_of
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.library import Library, lookup
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin, Function
from analyzers.runtime.checkers import check_function
from analyzers.runtime.engine import pull_back, with_gradient
from analyzers.vocabulary import scipy
from analyzers.vocabulary.lifting import to_axes, to_ints
from analyzers.vocabulary.numpy import NUMPY, functions
from analyzers.vocabulary.numpy.binding import as_array
from autograd_core import ops
from autograd_core.differentiate import variable


def _getval(value: Any) -> Any:
    return map_leaves(Array.detached, value)


def _untraced(function: Any) -> Builtin:
    return Builtin("untraced", lambda *args, **kwargs: invoke(function, _getval(list(args)), kwargs))


def _expand_dims(a: Any, axis: Any) -> Any:
    if isinstance(axis, int) and axis > tensor_of(a).ndim:
        raise Unsupported("whether `expand_dims` takes an axis beyond the last depends on NumPy's version")
    return functions(NUMPY)["expand_dims"](a, axis)


def _metadata(value: Any) -> tuple[Any, ...]:
    array = as_array(NUMPY, value)
    return array.shape, array.ndim, array.dtype, array.dtype.kind == "c"


def _match_complex(target: Any, x: Any) -> Array:
    return Array(ops.astype(tensor_of(x), complex if _metadata(target)[3] else float), NUMPY)


def _unbroadcast(x: Any, target_meta: Any) -> Array:
    """It only sums, so a gradient that is too small stays so."""
    shape, ndim, _, is_complex = target_meta
    tensor = tensor_of(x)
    tensor = ops.sum(tensor, tuple(range(tensor.ndim - ndim)))
    tensor = ops.sum(tensor, tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)
    return Array(tensor if is_complex else ops.real(tensor), NUMPY)


def _repeat_to_match_shape(g: Any, shape: Any, dtype: Any, axis: Any, keepdims: Any) -> tuple[Array, int]:
    sizes = to_ints(shape)
    reduced = to_axes(axis, len(sizes))
    aligned = ops.reshape(tensor_of(g), [1 if index in reduced else size for index, size in enumerate(sizes)])
    return Array(ops.broadcast_to(aligned, sizes), NUMPY), math.prod(sizes[index] for index in reduced)


def _gradient(function: Any, argnum: int = 0) -> Builtin:
    """Of the sum of the function's result, as `grad` and `elementwise_grad` both are."""

    def derived(*arguments: Any, **keywords: Any) -> Array:
        given = list(arguments)
        with with_gradient(), run.mode(transparent=False):
            x = given[argnum] = Array(variable(tensor_of(given[argnum])), NUMPY)
            y = tensor_of(invoke(function, given, keywords))
            (slope,) = pull_back([(y, ops.ones_like(y).detach())], [x.tensor], create_graph=True)
        return x.like(ops.zeros_like(x.tensor) if slope is None else slope)

    return Builtin("autograd.grad()", derived)


def _check_grads(function: Any, argnum: int = 0, modes: Any = None, order: int = 2) -> Builtin:
    def check(*arguments: Any, **keywords: Any) -> None:
        chosen = Builtin(
            "function", lambda x: call(function, *arguments[:argnum], x, *arguments[argnum + 1 :], **keywords)
        )
        check_function(chosen, [as_array(NUMPY, arguments[argnum])], {}, order)

    return Builtin("check_grads()", check)


_ENGINE = ("autograd.extend",)
LIBRARY = Library(
    aliases={
        **dict.fromkeys(("autograd", "autograd.core", "autograd.tracer", "autograd.vspace"), _ENGINE),
        "autograd.numpy": ("numpy",),
        "autograd.numpy.numpy_wrapper": ("autograd.numpy",),
        "autograd.scipy.linalg": ("scipy.linalg",),
        "autograd.builtins": ("builtins",),
        # Older rules were written for Python 2 as well.
        "future.utils": ("six",),
    }
)
LIBRARY.define(
    "autograd.extend",
    {
        # Registrations are read from the source, so running one does nothing.
        **dict.fromkeys(FUNCTIONS, lambda *arguments, **options: None),
        "primitive": lambda function: Primitive(function) if isinstance(function, Function) else function,
        **dict.fromkeys(("notrace_primitive", "nograd_primitive"), _untraced),
        "getval": _getval,
        "vspace": vspace,
        "SparseObject": lambda vs, mut_add: call(mut_add, call(get_attribute(vs, "zeros"))),
    },
)
LIBRARY.define(
    "autograd", {"grad": _gradient, "elementwise_grad": _gradient, "test_util.check_grads": _check_grads}
)
LIBRARY.define("autograd.util", {"func": lambda method: method})
LIBRARY.define("autograd.numpy", {"expand_dims": _expand_dims})

_BORROWED = Library()
_BORROWED.define(
    "autograd.scipy", {name: f for name, f in scipy.functions(NUMPY).items() if "signal" not in name}
)
_BORROWED.define("autograd.numpy", {"metadata": _metadata})
_BORROWED.define(
    "autograd.numpy.numpy_vjps",
    {
        "match_complex": _match_complex,
        "unbroadcast": _unbroadcast,
        "unbroadcast_f": lambda target, f: Builtin(
            "unbroadcast_f", lambda g: _unbroadcast(call(f, g), _metadata(target))
        ),
        "repeat_to_match_shape": _repeat_to_match_shape,
    },
)
# In autograd's own repository these are read from source, since a fault may be in one of them.
LIBRARY.stand_ins = _BORROWED.names | {"autograd.scipy.misc.logsumexp": lookup("scipy.special.logsumexp")}
