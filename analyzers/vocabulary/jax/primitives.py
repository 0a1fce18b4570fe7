"""Primitives. The forward of one of lax's own is an XLA lowering, so its meaning comes from this table."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Object, Partial
from analyzers.runtime.contract import FORWARD_HINT
from analyzers.vocabulary.jax import elementwise, shapes, slicing, transforms, windows
from analyzers.vocabulary.jax.flavor import array
from analyzers.vocabulary.jax.linalg import LAX_LINALG
from analyzers.vocabulary.jax.linearity import trusted
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.wrappers import SILENT

LAX: Table = elementwise.LAX | shapes.LAX | slicing.LAX | windows.LAX | transforms.LAX


@dataclass(eq=False)
class Primitive(Object):
    """One that the reviewed code makes. Its forward is what `def_impl` or a comment gives it."""

    name: str
    forward: Any = None
    multiple_results: bool = False
    types = ("jax.core.Primitive",)

    def bind(self, *operands: Any, **params: Any) -> Any:
        if self.forward is None:
            raise Unsupported(f"the forward of the primitive `{self.name}` is not known; {FORWARD_HINT}")
        # Its transpose is a rule of its own, whatever its forward does.
        with trusted():
            return invoke(self.forward, list(operands), params)

    def define(self, forward: Any) -> Any:
        # `partial(apply_primitive, p)` runs the compiled lowering, which says nothing about it.
        if not (isinstance(forward, Partial) and any(one is self for one in forward.arguments)):
            self.forward = forward
        return forward

    def attribute(self, name: str) -> Any:
        known = {"name": self.name, "multiple_results": self.multiple_results}
        if name in ("bind", "def_impl"):
            return Builtin(f"{self.name}_p.{name}", self.bind if name == "bind" else self.define)
        return SILENT if name.startswith("def_") else known.get(name, MISSING)

    def set_attribute(self, name: str, value: Any) -> None:
        if name == "multiple_results":
            self.multiple_results = value is True


class LaxPrimitive(Primitive):
    """Shared by every review, so nothing may change it."""

    @cached_property
    def options(self) -> frozenset[str]:
        return frozenset(inspect.signature(self.forward).parameters)

    def bind(self, *operands: Any, **params: Any) -> Any:
        kept = {name: value for name, value in params.items() if name in self.options}
        return self.forward(*operands, **kept)

    def define(self, forward: Any) -> Any:
        return forward

    def set_attribute(self, name: str, value: Any) -> None:
        pass


def _svd(x: Any, full_matrices: bool, compute_uv: bool) -> list[Any]:
    found = LAX_LINALG["svd"](x, full_matrices, compute_uv)
    return [found[1], found[0], found[2]] if compute_uv else [found]


def _exact_top_k(operand: Any, k: int, reduction_dimension: int, is_max_k: bool) -> list[Any]:
    """What `approx_top_k` falls back to on a CPU."""
    sign = array if is_max_k else LAX["neg"]
    values, indices = LAX["top_k"](sign(operand), k, reduction_dimension)
    return [sign(values), indices]


def _starts(indices: tuple[Any, ...]) -> Any:
    """Early JAX had one vector of them."""
    return indices[0] if len(indices) == 1 else indices


SAME_NAME = """
    abs acos acosh add asin asinh atan atan2 atanh bessel_i0e bessel_i1e broadcast broadcast_in_dim cbrt ceil
    clamp complex conj conv_general_dilated cos cosh cumlogsumexp cummax cummin cumprod cumsum digamma div dot
    dot_general eq erf erf_inv erfc exp exp2 expm1 fft floor gather ge gt igamma igamma_grad_a igammac imag
    integer_pow le lgamma log log1p logistic lt max min mul ne neg nextafter pad polygamma pow real reduce_max
    reduce_min reduce_prod reduce_sum rem reshape rev round rsqrt scatter scatter_add scatter_max scatter_min
    scatter_mul scatter_sub select select_n sign sin sinh slice sort_key_val split sqrt square squeeze sub tan
    tanh tile top_k transpose unstack zeta
"""
UNDERSCORED = (
    "reduce_window_max reduce_window_min reduce_window_sum select_and_gather_add select_and_scatter_add"
)
FORWARDS: Table = {
    **{name: LAX[name] for name in SAME_NAME.split()},
    **{name: LAX[f"_{name}"] for name in UNDERSCORED.split()},
    **{name: LAX_LINALG[name] for name in ("eig", "lu", "qr", "triangular_solve", "tridiagonal_solve")},
    "cholesky": lambda x: LAX_LINALG["cholesky"](x, False),
    "concatenate": lambda *operands, dimension: LAX["concatenate"](operands, dimension),
    "convert_element_type": lambda operand, new_dtype: LAX["convert_element_type"](operand, new_dtype),
    "copy": array,
    "dynamic_slice": lambda x, *starts, slice_sizes: LAX["dynamic_slice"](x, _starts(starts), slice_sizes),
    "dynamic_update_slice": lambda x, update, *starts: LAX["dynamic_update_slice"](
        x, update, _starts(starts)
    ),
    "eigh": lambda x, lower: LAX_LINALG["eigh"](x, lower, False),
    "regularized_incomplete_beta": LAX["betainc"],
    "sort": lambda *operands, dimension, num_keys=1: LAX["sort"](operands, dimension, True, num_keys),
    "stack": lambda *operands, axis: LAX["stack"](operands, axis),
    "svd": _svd,
}
#: Those that only JAX's own source can name.
PRIVATE_FORWARDS: Table = {
    "approx_top_k": _exact_top_k,
    "optimization_barrier": lambda *operands: list(operands),
    "shard_alike": lambda x, y: [x, y],
    "stage": array,
    "xla_metadata_value": array,
}
SEVERAL_RESULTS = """
    approx_top_k eig eigh lu optimization_barrier qr shard_alike sort sort_key_val split svd top_k unstack
"""
PRIMITIVES, PRIVATE_PRIMITIVES = (
    {name: LaxPrimitive(name, forward, name in SEVERAL_RESULTS.split()) for name, forward in table.items()}
    for table in (FORWARDS, PRIVATE_FORWARDS)
)
