"""Paddle's Python tensors and the functions on them."""

from __future__ import annotations

import math
from functools import partial, reduce
from typing import Any

from analyzers.interpreter.arrays import DTYPES, WIDEST, Array, Flavor
from analyzers.interpreter.library import Library
from analyzers.interpreter.operations import BINARY, binary
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.values import Builtin
from analyzers.runtime.engine import with_gradient, without_gradient
from analyzers.vocabulary.borrowing import activations, borrow, in_place, transposed_product
from analyzers.vocabulary.lifting import lift_all, to_axis, to_ints, to_number, to_shape
from analyzers.vocabulary.numpy import NUMPY, functions
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.strictness import (
    BOTH,
    FIRST,
    guard,
    guard_operators,
    of_kind,
    of_rank,
    only_arrays,
    require,
    same_shape,
)
from analyzers.vocabulary.wrappers import IDLE, Setting, identity
from autograd_core import Tensor, ops

PADDLE = Flavor("paddle", mutable_scalars=True, rank=1)
_NUMPY = functions(PADDLE)


def _reshape(x: Tensor, shape: Any) -> Tensor:
    """A 0 keeps the size of that axis."""
    return ops.reshape(x, tuple(size or x.shape[axis] for axis, size in enumerate(to_ints(shape))))


def _expand(x: Tensor, shape: Any) -> Tensor:
    sizes = to_ints(shape)
    return ops.broadcast_to(
        x, to_shape([x.shape[at - len(sizes)] if n == -1 else n for at, n in enumerate(sizes)])
    )


def _flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1) -> Tensor:
    first, last = (to_axis(axis, max(x.ndim, 1)) for axis in (start_axis, stop_axis))
    return ops.reshape(x, (*x.shape[:first], -1, *x.shape[last + 1 :]))


def _squeeze(x: Tensor, axis: Any = None) -> Tensor:
    axes = range(x.ndim) if axis is None else to_ints(axis)
    return ops.squeeze(x, tuple(one for one in axes if x.shape[one] == 1))


def _split(x: Any, num_or_sections: Any, axis: Any = 0) -> Any:
    if isinstance(num_or_sections, int):
        return _NUMPY["split"](x, num_or_sections, axis)
    sizes = to_ints(num_or_sections)
    sizes = tuple(x.shape[axis] - sum(sizes) - 1 if size == -1 else size for size in sizes)
    if sum(sizes) != x.shape[axis]:
        raise Raised("ValueError", f"the sections {sizes} do not add up to {x.shape[axis]}")
    return _NUMPY["split"](x, [sum(sizes[:end]) for end in range(1, len(sizes))], axis)


def _axes(axis: Any) -> Any:
    """No axes means all of them."""
    return None if isinstance(axis, list | tuple) and not axis else axis


def _reduction(name: str) -> Any:
    return lambda x, axis=None, keepdim=False: _NUMPY[name](x, _axes(axis), keepdims=keepdim)


def _clip(x: Array, min: Any = None, max: Any = None) -> Any:
    require(min is None or max is None or to_number(min) <= to_number(max), "clip", "ordered bounds")
    return _NUMPY["clip"](x, min, max)


def _to_tensor(data: Any, dtype: Any = None, **options: Any) -> Any:
    return _NUMPY["array"](data.detached() if isinstance(data, Array) else data, dtype)


#: Each is both `paddle.f(x)` and `x.f()`.
ON_TENSORS: Table = {
    **borrow(
        PADDLE,
        """abs exp expm1 log log2 log10 log1p sqrt square reciprocal sin cos tan asin acos atan atan2 sinh
        cosh tanh asinh acosh atanh floor ceil trunc round sign neg=negative add subtract multiply divide
        maximum minimum equal not_equal less_than=less less_equal greater_than=greater greater_equal
        logical_and logical_or logical_not isnan isinf isfinite where cumsum tile flip roll moveaxis tril triu
        outer mm=matmul bmm=matmul clone=copy cast=astype astype zeros_like
        ones_like full_like lgamma=special.gammaln digamma=special.digamma inverse=linalg.inv""",
        name=None,
    ),
    **{name: activations(PADDLE)[name] for name in ("erf", "rsqrt", "sigmoid")},
    **{name: _reduction(name) for name in ("mean", "prod", "max", "min", "all", "any", "argmax", "argmin")},
    **lift_all(
        {
            "matmul": lambda x, y, transpose_x=False, transpose_y=False: transposed_product(
                x, y, transpose_x, transpose_y
            ),
            "pow": lambda x, y: x**y,
            "scale": lambda x, scale=1.0, bias=0.0: x * scale + bias,
            "dot": lambda x, y: ops.sum(x * y, -1),
            **dict.fromkeys(("broadcast_to", "expand"), _expand),
            "erfinv": lambda x: ops.erfinv(ops.where(abs(x) > 1, ops.sign(x), x)),
            "unsqueeze": lambda x, axis: reduce(ops.expand_dims, to_ints(axis), x),
            "expand_as": lambda x, y: ops.broadcast_to(x, y.shape),
            "flatten": _flatten,
            "reshape": _reshape,
            "squeeze": _squeeze,
            "t": ops.transpose,
        },
        PADDLE,
    ),
    "clip": _clip,
    "sum": lambda x, axis=None, dtype=None, keepdim=False: _NUMPY["sum"](
        x, _axes(axis), dtype, keepdims=keepdim
    ),
    "transpose": lambda x, perm: _NUMPY["transpose"](x, perm),
    "split": _split,
    "chunk": lambda x, chunks, axis=0: _split(x, chunks, axis),
    "numel": lambda x: math.prod(x.shape),
}
ACTIVATIONS: Table = {
    **lift_all(
        {
            "relu": lambda x: ops.where(x.data > 0, x, 0.0),
            "sigmoid": ops.sigmoid,
            "tanh": ops.tanh,
            "softplus": lambda x: ops.softplus(x),
            "silu": lambda x: x * ops.sigmoid(x),
            "softmax": lambda x, axis=-1: ops.softmax(x, axis),
            "log_softmax": lambda x, axis=-1: ops.log_softmax(x, axis),
            "linear": lambda x, weight, bias=0.0: ops.matmul(x, weight) + (0.0 if bias is None else bias),
        },
        PADDLE,
    ),
}

_REAL, _NUMBERS, _ALIKE = of_kind(PADDLE, "fc"), of_kind(PADDLE, "ifc"), of_kind(PADDLE, "bifc")
_OF_TWO = """
    add subtract multiply divide maximum minimum atan2 not_equal less_than less_equal greater_than
    greater_equal logical_and logical_or
"""
guard(ACTIVATIONS, ACTIVATIONS, _REAL)
guard(ON_TENSORS, "atan2 mean pow reciprocal scale", _REAL, operands=BOTH)
guard(
    ON_TENSORS,
    """
        abs exp expm1 log log2 log10 log1p sqrt rsqrt square sin cos tan asin acos atan sinh cosh tanh asinh
        acosh atanh floor ceil trunc round isnan isinf isfinite lgamma digamma erf erfinv sigmoid prod max
        min cumsum
    """,
    _NUMBERS,
    operands=FIRST,
)
guard(ON_TENSORS, "divide maximum minimum", _NUMBERS)
guard(ON_TENSORS, _OF_TWO, only_arrays, _ALIKE, operands=BOTH)
guard(ON_TENSORS, "equal pow", only_arrays, operands=FIRST)
guard(ON_TENSORS, "equal", _ALIKE)
guard(ON_TENSORS, "where", of_kind(PADDLE, "b"), operands=FIRST)
guard(ON_TENSORS, "dot", same_shape, of_rank(1, 2))
guard(ON_TENSORS, "t", of_rank(0, 1, 2))
guard(ON_TENSORS, "bmm", of_rank(3))
guard(ON_TENSORS, "tril triu", of_rank(*range(2, 10)), operands=FIRST)
JOINS = borrow(PADDLE, "concat stack", name=None)
guard(JOINS, JOINS, _ALIKE, operands=FIRST)

PADDLE.methods = {
    **{name: one for name, one in ON_TENSORS.items() if not name.endswith("_like")},
    # `+=` builds a new tensor.
    **{f"__i{name}__": partial(binary, symbol) for symbol, (name, _, _) in BINARY.items()},
    **{
        f"{name}_": in_place(ON_TENSORS[name])
        for name in ("add", "subtract", "multiply", "scale", "clip", "exp")
    },
    "contiguous": identity,
    "detach": Array.detached,
    "dim": lambda x: x.ndim,
    "numpy": lambda x: Array(x.detached().tensor, NUMPY, x.dtype),
}
guard_operators(PADDLE, "+ - * // % < <= > >= == !=", _ALIKE)
guard_operators(PADDLE, "/", _NUMBERS)
guard_operators(PADDLE, "**", _REAL)
PADDLE.attributes = {
    "shape": lambda x: list(x.shape),
    "ndim": lambda x: x.ndim,
    "size": lambda x: x.data.size,
    "dtype": lambda x: x.dtype,
    "T": _NUMPY["transpose"],
}

LIBRARY = Library(
    {
        **{f"paddle.{name}": dtype for name, dtype in DTYPES.items()},
        "paddle.Tensor": Builtin(
            "paddle.Tensor", identity, accepts=lambda x: isinstance(x, Array) and x.flavor is PADDLE
        ),
    }
)
LIBRARY.define("paddle", {name: one for name, one in ON_TENSORS.items() if name != "astype"})
LIBRARY.define("paddle", JOINS | borrow(PADDLE, "zeros ones arange einsum assign=copy", name=None))
LIBRARY.define("paddle.nn.functional", ACTIVATIONS)
LIBRARY.define(
    "paddle",
    {
        "to_tensor": _to_tensor,
        "eye": lambda num_rows, num_columns=None, dtype=None: _NUMPY["eye"](num_rows, num_columns, 0, dtype),
        "full": lambda shape, fill_value, dtype=None: _NUMPY["full"](
            shape, fill_value, dtype or (None if isinstance(fill_value, bool | complex) else WIDEST["f"])
        ),
        "no_grad": lambda: Setting(without_gradient),
        "enable_grad": lambda: Setting(with_gradient),
        "amp.auto_cast": lambda *arguments, **options: IDLE,
        "in_dynamic_mode": lambda: True,
    },
)
