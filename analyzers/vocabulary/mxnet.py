"""MXNet's `NDArray` and the functions of `mxnet.ndarray`."""

from __future__ import annotations

from functools import partial
from typing import Any

from analyzers.interpreter.arrays import WIDEST, Array, Flavor, tensor_of
from analyzers.interpreter.containers import array_item
from analyzers.interpreter.library import Library
from analyzers.interpreter.operations import BINARY
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin
from analyzers.runtime.engine import without_gradient
from analyzers.vocabulary.borrowing import activations, borrow, transposed_product
from analyzers.vocabulary.lifting import lift_all, to_axes, to_ints, to_number, to_shape, variadic
from analyzers.vocabulary.numpy import NUMPY, functions
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.strictness import (
    guard,
    guard_operators,
    of_kind,
    of_rank,
    only_arrays,
    real_or_whole,
    require,
    same_shape,
    unmodelled,
)
from analyzers.vocabulary.wrappers import SILENT, Setting, identity
from autograd_core import Tensor, is_training, ops

NDARRAY = Flavor("mxnet", mutable_scalars=True, rank=1)
_NUMPY = functions(NDARRAY)
_COMPARISONS = {
    "==": "equal",
    "!=": "not_equal",
    "<": "lesser",
    "<=": "lesser_equal",
    ">": "greater",
    ">=": "greater_equal",
}


def _at_least_one_axis(x: Tensor) -> Tensor:
    """An `NDArray` has no rank 0."""
    return x if x.ndim else ops.reshape(x, (1,))


def _reduction(operation: Any) -> Any:
    def reduced(data: Tensor, axis: Any = None, keepdims: bool = False, exclude: bool = False) -> Tensor:
        axes = to_axes(None if axis == () else axis, data.ndim)
        axes = tuple(one for one in range(data.ndim) if one not in axes) if exclude else axes
        return _at_least_one_axis(operation(data, axes, keepdims=keepdims))

    return reduced


def _compare(symbol: str, left: Any, right: Any) -> Array:
    """Its result is 0 or 1, as a float."""
    a, b = tensor_of(left), tensor_of(right)
    run.note_threshold(a, b)
    return Array(ops.astype(BINARY[symbol][2](a, b), float), NDARRAY)


def _reshape(data: Tensor, *sizes: Any, shape: Any = None) -> Tensor:
    wanted = to_ints(variadic(sizes) if shape is None else shape)
    if min(wanted, default=0) < -1:
        raise Unsupported("the codes -2, -3 and -4 in a shape are not modelled")
    return ops.reshape(data, tuple(size or data.shape[axis] for axis, size in enumerate(wanted)))


def _dot(lhs: Tensor, rhs: Tensor, transpose_a: bool = False, transpose_b: bool = False) -> Tensor:
    if max(lhs.ndim, rhs.ndim) > 2 and (transpose_a or transpose_b):
        raise Unsupported("a transposed `dot` is modelled only for matrices")
    a, b = (ops.transpose(x) if flip else x for x, flip in ((lhs, transpose_a), (rhs, transpose_b)))
    return _at_least_one_axis(ops.tensordot(a, b, 1))


def _broadcast_to(data: Tensor, shape: Any) -> Tensor:
    sizes = to_ints(shape)
    require(len(sizes) == data.ndim, "broadcast_to", "a shape of the array's own rank")
    return ops.broadcast_to(data, to_shape([new or old for new, old in zip(sizes, data.shape, strict=True)]))


def _where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Nothing is broadcast, but a vector picks whole rows."""
    require(
        x.shape == y.shape and condition.shape in (x.shape, x.shape[:1]), "where", "operands of one shape"
    )
    return ops.where(condition.data.reshape(condition.shape + (1,) * (x.ndim - condition.ndim)) != 0, x, y)


def _clip(data: Array, a_min: Any, a_max: Any) -> Any:
    require(to_number(a_min) <= to_number(a_max), "clip", "ordered bounds")
    return _NUMPY["clip"](data, a_min, a_max)


def _created(name: str, shape: Any, ctx: Any = None, dtype: Any = None) -> Any:
    return _NUMPY[name](shape, dtype)


def _array(source_array: Any, ctx: Any = None, dtype: Any = None) -> Any:
    """Whatever is not an `NDArray` already becomes floats."""
    is_own = isinstance(source_array, Array) and source_array.flavor is NDARRAY
    return _NUMPY["array"](source_array, dtype or (None if is_own else WIDEST["f"]))


def _remainder(a: Any, b: Any) -> Array:
    divisor = tensor_of(b)
    is_zero = divisor.data == 0
    return Array(ops.where(is_zero, 0.0, tensor_of(a) % ops.where(is_zero, 1.0, divisor)), NDARRAY)


def _item(x: Array, key: Any) -> Array:
    item = array_item(x, key)
    require(item.data.size, "indexing", "a result with elements")
    return item if item.ndim else item.view(_at_least_one_axis)


def _training() -> bool:
    run.trace.reads_training = True
    return is_training()


#: Each is both `nd.f(x)` and `x.f()`.
ON_ARRAYS: Table = {
    **borrow(
        NDARRAY,
        """abs exp expm1 log log2 log10 log1p sqrt cbrt square reciprocal sin cos tan arcsin arccos arctan
        sinh cosh tanh arcsinh arccosh arctanh floor ceil trunc fix expand_dims swapaxes tile repeat
        zeros_like ones_like""",
    ),
    **{name: activations(NDARRAY)[name] for name in ("relu", "rsqrt", "sigmoid")},
    **lift_all(
        {
            **{name: _reduction(vars(ops)[name]) for name in ("sum", "mean", "prod", "max", "min")},
            "softmax": lambda data, axis=-1: ops.softmax(data, axis),
            "log_softmax": lambda data, axis=-1: ops.log_softmax(data, axis),
            "flatten": lambda data: ops.reshape(data, (data.shape[0], -1)),
            "reshape": _reshape,
            "reshape_like": lambda lhs, rhs: ops.reshape(lhs, rhs.shape),
            "broadcast_like": lambda lhs, rhs: _broadcast_to(lhs, rhs.shape),
            "broadcast_to": _broadcast_to,
            "flip": lambda data, axis: ops.flip(data, to_ints(axis)),
            # A half goes down, and the sign of NaN is 0.
            "rint": lambda data: ops.ceil(data - 0.5),
            "sign": lambda data: ops.where(ops.isnan(data), 0.0, ops.sign(data)),
            "squeeze": lambda data, axis=None: _at_least_one_axis(ops.squeeze(data, axis)),
        },
        NDARRAY,
    ),
    "clip": _clip,
    "transpose": lambda data, *order, axes=None: _NUMPY["transpose"](data, axes or variadic(order) or None),
}
FUNCTIONS: Table = {
    **ON_ARRAYS,
    **borrow(
        NDARRAY,
        """add subtract multiply divide power maximum minimum negative cast=astype
        erf=special.erf erfinv=special.erfinv
        elemwise_add=add elemwise_sub=subtract elemwise_mul=multiply elemwise_div=divide broadcast_add=add
        broadcast_sub=subtract broadcast_mul=multiply broadcast_div=divide broadcast_power=power
        broadcast_maximum=maximum broadcast_minimum=minimum gammaln=special.gammaln""",
    ),
    **{name: partial(_created, name) for name in ("zeros", "ones", "empty")},
    "full": lambda shape, val, ctx=None, dtype=None: _NUMPY["full"](shape, val, dtype or WIDEST["f"]),
    "array": _array,
    **{
        prefix + name: partial(_compare, symbol)
        for symbol, name in _COMPARISONS.items()
        for prefix in ("", "broadcast_")
    },
    **lift_all(
        {
            "dot": _dot,
            "where": _where,
            "batch_dot": lambda lhs, rhs, transpose_a=False, transpose_b=False: transposed_product(
                lhs, rhs, transpose_a, transpose_b
            ),
            "concat": lambda *data, dim=1: ops.concatenate(data, dim),
            "stack": lambda *data, axis=0: ops.stack(data, axis),
        },
        NDARRAY,
    ),
}

#: All other functions keep an integer dtype, in ways that are not modelled.
_ANY_KIND = """
    array broadcast_like broadcast_to cast concat empty expand_dims flatten flip full ones ones_like repeat
    reshape reshape_like squeeze stack swapaxes tile transpose where zeros zeros_like
"""
_REAL = of_kind(NDARRAY, "f")
guard(FUNCTIONS, FUNCTIONS.keys() - _ANY_KIND.split(), _REAL)
guard(FUNCTIONS, [name for name in FUNCTIONS if name.startswith("elemwise_")], only_arrays, same_shape)
guard(
    FUNCTIONS, {name for name in FUNCTIONS if name.startswith("broadcast_")} - {"broadcast_to"}, only_arrays
)
guard(FUNCTIONS, "batch_dot", of_rank(3))

NDARRAY.methods = {
    **{name: FUNCTIONS[name] for name in ON_ARRAYS},
    "__mod__": _remainder,
    "__rmod__": lambda x, other: _remainder(other, x),
    "__invert__": partial(unmodelled, "~"),
    **{f"__{BINARY[symbol][0]}__": partial(_compare, symbol) for symbol in _COMPARISONS},
    "as_in_context": lambda x, context: x,
    "__getitem__": _item,
    "asnumpy": lambda x: Array(x.tensor, NUMPY, x.dtype),
    "asscalar": lambda x: Array(ops.reshape(x.tensor, ()), NUMPY, x.dtype),
    "astype": _NUMPY["astype"],
    "copy": _NUMPY["copy"],
    "detach": Array.detached,
    "wait_to_read": lambda x: None,
}
guard_operators(NDARRAY, "+ - *", real_or_whole(NDARRAY))
guard_operators(NDARRAY, "/ % ** < > <= >= == !=", _REAL)
guard_operators(NDARRAY, "// @ & | ^ << >>", unmodelled)
NDARRAY.attributes = {
    "shape": lambda x: x.shape,
    "ndim": lambda x: x.ndim,
    "size": lambda x: x.data.size,
    "dtype": lambda x: x.dtype,
    "T": _NUMPY["transpose"],
    **dict.fromkeys(("context", "ctx"), lambda x: SILENT),
}

LIBRARY = Library(
    {
        "mxnet.ndarray.NDArray": Builtin(
            "NDArray", identity, accepts=lambda x: isinstance(x, Array) and x.flavor is NDARRAY
        )
    },
    aliases={"mxnet.nd": ("mxnet.ndarray",)},
)
LIBRARY.define("mxnet.ndarray", FUNCTIONS)
LIBRARY.define(
    "mxnet",
    {
        "autograd.is_training": _training,
        "autograd.pause": lambda train_mode=False: Setting(without_gradient),
        "cpu": lambda device_id=0: SILENT,
    },
)
