"""Paddle's Python tensors and the functions on them."""

from __future__ import annotations

import math
from typing import Any

from analyzers.interpreter.arrays import DTYPES, Array, Flavor
from analyzers.interpreter.library import Library
from analyzers.interpreter.values import Builtin
from analyzers.runtime.engine import with_gradient, without_gradient
from analyzers.vocabulary.borrowing import activations, borrow, in_place, transposed_product
from analyzers.vocabulary.lifting import lift_all, to_axis, to_ints
from analyzers.vocabulary.numpy import NUMPY, functions
from analyzers.vocabulary.numpy.binding import Table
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
        x, tuple(x.shape[at - len(sizes)] if n == -1 else n for at, n in enumerate(sizes))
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
    return _NUMPY["split"](x, [sum(sizes[:end]) for end in range(1, len(sizes))], axis)


def _reduction(name: str) -> Any:
    return lambda x, axis=None, keepdim=False: _NUMPY[name](x, axis, keepdims=keepdim)


#: Each is both `paddle.f(x)` and `x.f()`.
ON_TENSORS: Table = {
    **borrow(
        PADDLE,
        """abs exp expm1 log log2 log10 log1p sqrt square reciprocal sin cos tan asin acos atan atan2 sinh
        cosh tanh asinh acosh atanh floor ceil trunc round sign neg=negative add subtract multiply divide
        maximum minimum equal not_equal less_than=less less_equal greater_than=greater greater_equal
        logical_and logical_or logical_not isnan isinf isfinite where cumsum tile flip roll moveaxis tril triu
        outer broadcast_to unsqueeze=expand_dims mm=matmul bmm=matmul clone=copy cast=astype astype zeros_like
        ones_like full_like lgamma=special.gammaln digamma=special.digamma inverse=linalg.inv""",
        name=None,
    ),
    **activations(PADDLE),
    **{name: _reduction(name) for name in ("mean", "prod", "max", "min", "all", "any", "argmax", "argmin")},
    **lift_all(
        {
            "matmul": lambda x, y, transpose_x=False, transpose_y=False: transposed_product(
                x, y, transpose_x, transpose_y
            ),
            "pow": lambda x, y: x**y,
            "scale": lambda x, scale=1.0, bias=0.0: x * scale + bias,
            "dot": lambda x, y: ops.sum(x * y, -1),
            "expand": _expand,
            "expand_as": lambda x, y: ops.broadcast_to(x, y.shape),
            "flatten": _flatten,
            "reshape": _reshape,
            "squeeze": _squeeze,
            "t": ops.transpose,
        },
        PADDLE,
    ),
    "clip": lambda x, min=None, max=None: _NUMPY["clip"](x, min, max),
    "sum": lambda x, axis=None, dtype=None, keepdim=False: _NUMPY["sum"](x, axis, dtype, keepdims=keepdim),
    "transpose": lambda x, perm: _NUMPY["transpose"](x, perm),
    "split": _split,
    "chunk": lambda x, chunks, axis=0: _split(x, chunks, axis),
    "numel": lambda x: math.prod(x.shape),
}
ACTIVATIONS: Table = {
    **activations(PADDLE),
    **lift_all(
        {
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

PADDLE.methods = {
    **ON_TENSORS,
    **{
        f"{name}_": in_place(ON_TENSORS[name])
        for name in ("add", "subtract", "multiply", "scale", "clip", "exp")
    },
    "contiguous": identity,
    "detach": Array.detached,
    "dim": lambda x: x.ndim,
    "numpy": lambda x: Array(x.detached().tensor, NUMPY, x.dtype),
}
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
LIBRARY.define("paddle", {name: one for name, one in ON_TENSORS.items() if name not in ("relu", "astype")})
LIBRARY.define(
    "paddle", borrow(PADDLE, "zeros ones full eye arange concat stack einsum assign=copy", name=None)
)
LIBRARY.define("paddle.nn.functional", ACTIVATIONS)
LIBRARY.define(
    "paddle",
    {
        "to_tensor": lambda data, dtype=None, **options: _NUMPY["array"](data, dtype),
        "no_grad": lambda: Setting(without_gradient),
        "enable_grad": lambda: Setting(with_gradient),
        "amp.auto_cast": lambda *arguments, **options: IDLE,
        "in_dynamic_mode": lambda: True,
    },
)
