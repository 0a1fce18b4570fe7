"""`mlx.core`, which follows NumPy in most things."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import DTYPES, Array, Flavor, leaves
from analyzers.interpreter.containers import array_item
from analyzers.interpreter.library import Library, lookup
from analyzers.vocabulary.borrowing import activations, borrow
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.strictness import (
    FIRST,
    equip_with,
    guard,
    guard_operators,
    of_kind,
    require,
    unmodelled,
)
from analyzers.vocabulary.wrappers import passes_through

MLX = Flavor("mlx", mutable=False, rank=1)
OF_FLOATS = """
    exp expm1 log log2 log10 log1p sqrt reciprocal sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh
    arccosh arctanh floor ceil arctan2 logaddexp power divide mean var std matmul outer tensordot einsum
"""
OF_ANY = """
    abs negative sign square isnan isinf isfinite add subtract multiply maximum minimum equal not_equal less
    less_equal greater greater_equal logical_and logical_or logical_not where clip sum prod max min all any
    argmax argmin reshape transpose swapaxes moveaxis expand_dims squeeze broadcast_to stack concatenate split
    tile tril triu take take_along_axis zeros ones full eye arange zeros_like ones_like array
"""
FUNCTIONS: Table = {
    **borrow(MLX, f"{OF_FLOATS} {OF_ANY} softmax=special.softmax logsumexp=special.logsumexp", stream=None),
    **{name: activations(MLX)[name] for name in ("erf", "erfinv", "rsqrt", "sigmoid")},
    "stop_gradient": Array.detached,
}
guard(FUNCTIONS, f"{OF_FLOATS} softmax logsumexp erf erfinv rsqrt sigmoid", of_kind(MLX, "f"))
guard(
    FUNCTIONS, "abs negative sign square add subtract multiply sum prod", of_kind(MLX, "if"), operands=FIRST
)


def _item(array: Array, key: Any) -> Any:
    require(all(one.dtype.kind != "b" for one in leaves(key)), "indexing", "keys that are no masks")
    return array_item(array, key)


METHODS = "abs exp log log1p sqrt rsqrt square sin cos reciprocal logsumexp"
MLX.methods = {name: FUNCTIONS[name] for name in METHODS.split()}
# A write changes the array, but none of its views.
MLX.methods["__setitem__"] = lambda *operands: unmodelled("item assignment", operands)
MLX.methods["__getitem__"] = _item
equip_with(MLX, "T shape ndim size dtype astype sum mean max min reshape transpose swapaxes squeeze")
guard_operators(MLX, "// % **", of_kind(MLX, "f"))

LIBRARY = Library(
    {
        **{f"mlx.core.{name}": DTYPES[name] for name in ("float16", "float32", "float64", "int32", "int64")},
        **{f"mlx.core.{name}": lookup(f"math.{name}") for name in ("e", "inf", "pi")},
    }
)
LIBRARY.define("mlx.core", FUNCTIONS | {"compile": passes_through})
