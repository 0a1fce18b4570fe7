"""Functions that do not promote dtypes, and automatic mixed precision on the CPU."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from analyzers.interpreter.arrays import DTYPES, WIDEST, Array, DType, map_leaves
from analyzers.vocabulary.torch.table import TORCH, error
from analyzers.vocabulary.torch.tensors import convert

#: The low dtype, inside `torch.autocast("cpu")`.
AUTOCAST: ContextVar[DType | None] = ContextVar("autocast", default=None)
#: Invented inputs are float64 whatever the callers pass, so as a rule float64 stands for any float.
#: Set this where every dtype is the real one.
EXACT_DTYPES: ContextVar[bool] = ContextVar("exact dtypes", default=False)

_PRODUCTS = """
    mm bmm matmul __matmul__ __rmatmul__ addmm addbmm baddbmm linear tensordot multi_dot vecdot prelu
    conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d
"""
#: All their tensors must have one dtype.
UNMIXED = frozenset(f"{_PRODUCTS} mv addmv dot vdot bilinear cross".split())
#: What autocast runs in the low dtype, and what in float32.
LOWERED = frozenset(f"{_PRODUCTS} scaled_dot_product_attention".split())
RAISED = frozenset(
    [
        "avg_pool3d",
        "binary_cross_entropy",
        "binary_cross_entropy_with_logits",
        "cdist",
        "cholesky",
        "cholesky_inverse",
        "cholesky_solve",
        "cond",
        "cross_entropy",
        "eig",
        "eigh",
        "eigvals",
        "eigvalsh",
        "fft",
        "fft2",
        "fftn",
        "grid_sample",
        "huber_loss",
        "ifft",
        "ifft2",
        "ifftn",
        "inv",
        "inverse",
        "irfft",
        "irfft2",
        "irfftn",
        "kl_div",
        "l1_loss",
        "lstsq",
        "matrix_rank",
        "max_pool3d",
        "mse_loss",
        "nll_loss",
        "pinverse",
        "polar",
        "prod",
        "qr",
        "quantile",
        "rfft",
        "rfft2",
        "rfftn",
        "smooth_l1_loss",
        "soft_margin_loss",
        "solve",
        "svd",
        "svdvals",
        "trace",
        "triangular_solve",
    ]
)


def require_one_dtype(operands: Sequence[Array]) -> None:
    dtypes = {operand.dtype for operand in operands}
    if len(dtypes) > 1:
        kinds = {dtype.kind for dtype in dtypes}
        if len(kinds) == 1 and kinds < {"f", "c"} and not EXACT_DTYPES.get():
            dtypes -= set(WIDEST.values())
        if len(dtypes) > 1:
            names = " and ".join(sorted(dtype.name for dtype in dtypes))
            raise error(f"the tensors must have the same dtype, but are {names}")


def cast_floats(values: Any, dtype: DType) -> Any:
    """Autocast leaves float64 alone."""

    def cast(array: Array) -> Array:
        is_eligible = array.flavor is TORCH and array.dtype.kind == "f" and array.dtype.bits < 64
        return convert(array, dtype) if is_eligible else array

    return map_leaves(cast, values)


def autocast(name: str, values: Any) -> Any:
    """The arguments of the function `name`, as it gets them."""
    low = AUTOCAST.get()
    return values if low is None else cast_floats(values, low if name in LOWERED else DTYPES["float32"])
