"""Solving, determinants, matrix functions and norms. Leading axes are batch axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd_core import ops
from autograd_core.primitive import Forward, Primitive, flat, placeholder, same_shape, shaped
from autograd_core.tensor import FLOAT, Array, Tensor, TensorLike, as_tensor


def adjoint(x: TensorLike) -> Tensor:
    """The conjugate transpose of each matrix."""
    transposed = ops.matrix_transpose(x)
    return ops.conj(transposed) if transposed.dtype.kind == "c" else transposed


def _square(x: TensorLike, name: str) -> Tensor:
    x = as_tensor(x)
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise ValueError(f"{name} needs square matrices, not shape {x.shape}")
    return x


def _scipy_per_matrix(name: str) -> Forward:
    def forward(x: Array) -> Array:
        function = getattr(import_module("scipy.linalg"), name)
        result = np.full(x.shape, np.nan, np.result_type(x, FLOAT))
        for index in np.ndindex(x.shape[:-2]):
            if np.isfinite(x[index]).all():
                value = function(x[index].astype(result.dtype))
                if x.dtype.kind == "c" or np.allclose(value.imag, 0):
                    result[index] = value if x.dtype.kind == "c" else value.real
        return result

    return forward


def _cofactors(x: Array) -> Any:
    """det(x) * inv(x).T, through the SVD, which also holds for a singular matrix."""
    finite = np.isfinite(x).all((-2, -1), keepdims=True)
    u, s, vh = np.linalg.svd(np.where(finite, x, 0.0))
    others = np.prod(np.where(np.eye(x.shape[-1], dtype=bool), 1.0, s[..., None, :]), -1)
    phase = np.asarray(np.linalg.det(u) * np.linalg.det(vh))[..., None, None]
    return np.where(finite, phase * np.conj((u * others[..., None, :]) @ vh), np.nan)


def _cofactor_rule(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    """Each cofactor is the signed determinant of a minor."""
    n = x.shape[-1]
    if n <= 1:
        return flat(g)
    without = np.array([np.delete(np.arange(n), i) for i in range(n)])
    minors = (..., without[:, None, :, None], without[None, :, None, :])
    signs = (-1.0) ** np.add.outer(np.arange(n), np.arange(n))
    return ops.index_put(
        ops.zeros_like(x), minors, (g * signs)[..., None, None] * _cofactor(x[minors]), accumulate=True
    )


def _determinant_sign_rule(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    if x.dtype.kind != "c":
        return flat(x)
    return 1j * ops.imag(ops.conj(y) * g)[..., None, None] * adjoint(inv(x))


def _pinv_rule(g: Tensor, y: Tensor, x: Tensor, rcond: float) -> Tensor:
    """For a change that keeps the rank."""
    g_h, y_h = adjoint(g), adjoint(y)
    left, right = g_h @ y @ y_h, y_h @ y @ g_h
    return left - x @ (y @ left) + right - (right @ y) @ x - y_h @ g @ y_h


def _expm_rule(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    """The derivative is a corner of the exponential of a block triangular matrix."""
    n, transposed = x.shape[-1], ops.matrix_transpose(x)
    rows = [ops.concatenate([transposed, g], -1), ops.concatenate([ops.zeros_like(g), transposed], -1)]
    return expm(ops.concatenate(rows, -2))[..., :n, n:]


def _solve_rule(g: Tensor, y: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return _solve(ops.matrix_transpose(a), g)


_LIKE_INPUT = shaped(same_shape, FLOAT)
_ONE_PER_MATRIX = shaped(lambda x: x.shape[:-2], FLOAT)

_solve: Primitive = Primitive(
    "solve",
    np.linalg.solve,
    [lambda g, y, a, b: -_solve_rule(g, y, a, b) @ ops.matrix_transpose(y), _solve_rule],
    shaped(lambda a, b: (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]), FLOAT),
    holomorphic=True,
)
inv = Primitive(
    "inv",
    np.linalg.inv,
    [lambda g, y, x: -ops.matrix_transpose(y) @ g @ ops.matrix_transpose(y)],
    _LIKE_INPUT,
    holomorphic=True,
)
_cofactor: Primitive = Primitive("cofactor", _cofactors, [_cofactor_rule], _LIKE_INPUT, holomorphic=True)
det = Primitive(
    "det",
    np.linalg.det,
    [lambda g, y, x: g[..., None, None] * _cofactor(x)],
    _ONE_PER_MATRIX,
    holomorphic=True,
)
_determinant_sign = Primitive(
    "det_sign", lambda x: np.linalg.slogdet(x)[0], [_determinant_sign_rule], _ONE_PER_MATRIX
)
_log_abs_det = Primitive(
    "log_abs_det",
    lambda x: np.linalg.slogdet(x)[1],
    [lambda g, y, x: g[..., None, None] * adjoint(inv(x))],
    lambda x: placeholder(x.shape[:-2], FLOAT),
)
_pinv = Primitive("pinv", np.linalg.pinv, [_pinv_rule], shaped(lambda x, rcond: x.mT.shape, FLOAT))
_expm = Primitive("expm", _scipy_per_matrix("expm"), [_expm_rule], _LIKE_INPUT, holomorphic=True)
_sqrtm = Primitive(
    "sqrtm",
    _scipy_per_matrix("sqrtm"),
    [lambda g, y, x: solve_sylvester(ops.matrix_transpose(y), ops.matrix_transpose(y), g)],
    _LIKE_INPUT,
    holomorphic=True,
)


def solve(a: TensorLike, b: TensorLike) -> Tensor:
    """`b` is one vector if it has one axis, and otherwise matrices."""
    b = as_tensor(b)
    return _solve(a, b[:, None])[..., 0] if b.ndim == 1 else _solve(a, b)


def solve_triangular(
    a: TensorLike, b: TensorLike, trans: int | str = 0, lower: bool = False, unit_diagonal: bool = False
) -> Tensor:
    a = _square(a, "solve_triangular")
    a = ops.tril(a) if lower else ops.triu(a)
    if unit_diagonal:
        a = ops.where(np.eye(a.shape[-1], dtype=bool), 1.0, a)
    if trans not in (0, "N", 1, "T", 2, "C"):
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    return solve(a if trans in (0, "N") else ops.matrix_transpose(a) if trans in (1, "T") else adjoint(a), b)


def solve_sylvester(a: TensorLike, b: TensorLike, q: TensorLike) -> Tensor:
    """The x with a @ x + x @ b = q, as one linear system in its entries."""
    a, b, q = _square(a, "solve_sylvester"), _square(b, "solve_sylvester"), as_tensor(q)
    m, n = a.shape[-1], b.shape[-1]
    if q.shape[-2:] != (m, n):
        raise ValueError(f"solve_sylvester needs a right-hand side of shape {(m, n)}, not {q.shape}")
    left = a[..., :, None, :, None] * np.eye(n)[:, None, :]
    system = left + np.eye(m)[:, None, :, None] * ops.matrix_transpose(b)[..., None, :, None, :]
    x = _solve(
        ops.reshape(system, (*system.shape[:-4], m * n, m * n)), ops.reshape(q, (*q.shape[:-2], m * n, 1))
    )
    return ops.reshape(x, (*x.shape[:-2], m, n))


def slogdet(x: TensorLike) -> tuple[Tensor, Tensor]:
    return _determinant_sign(x), _log_abs_det(x)


def pinv(x: TensorLike, rcond: float = 1e-15) -> Tensor:
    return _pinv(x, rcond=rcond)


def expm(x: TensorLike) -> Tensor:
    return _expm(_square(x, "expm"))


def sqrtm(x: TensorLike) -> Tensor:
    """The principal root. As with `sqrt`, a real input that has no real root gives NaN."""
    return _sqrtm(_square(x, "sqrtm"))


def matrix_power(x: TensorLike, n: int) -> Tensor:
    x = _square(x, "matrix_power")
    if n < 0:
        return matrix_power(inv(x), -n)
    if n == 0:
        return ops.broadcast_to(np.eye(x.shape[-1], dtype=x.dtype), x.shape)
    if n == 1:
        return x
    half = matrix_power(x, n // 2)
    return half @ half @ x if n % 2 else half @ half


def norm(
    x: TensorLike,
    ord: float | str | None = None,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
) -> Tensor:
    """NumPy's vector and matrix norms. At zero the gradient is zero."""
    x = as_tensor(x)
    x = x if x.dtype.kind in "fc" else ops.astype(x, float)
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    if ord is None or (ord == "fro" and len(axes) == 2):
        result = _vector_norm(x, 2, axes)
    elif len(axes) == 1 and not isinstance(ord, str):
        result = _vector_norm(x, ord, axes)
    elif len(axes) == 2 and ord in (2, -2, "nuc"):
        values = ops.svdvals(ops.moveaxis(x, axes, (-2, -1)))
        result = ops.expand_dims({2: ops.max, -2: ops.min, "nuc": ops.sum}[ord](values, -1), axes)
    elif len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        summed, compared = axes if ord in (1, -1) else axes[::-1]
        extremum = ops.max if ord in (1, math.inf) else ops.min
        result = extremum(ops.sum(abs(x), summed, keepdims=True), compared, keepdims=True)
    else:
        raise ValueError(f"there is no norm of order {ord!r} over {len(axes)} axes")
    return result if keepdims else ops.squeeze(result, axes)


def _vector_norm(x: Tensor, p: float, axes: tuple[int, ...]) -> Tensor:
    if math.isinf(p):
        return (ops.max if p > 0 else ops.min)(abs(x), axes, keepdims=True)
    if p in (0, 1):
        return ops.sum(abs(x) if p else ops.astype(x != 0, float), axes, keepdims=True)
    # Even powers go without abs, whose kink would spoil the second derivative at zero.
    squares = ops.real(x * ops.conj(x)) if x.dtype.kind == "c" else ops.square(x)
    total = ops.sum(
        squares if p == 2 else squares ** (p / 2) if p % 2 == 0 else abs(x) ** p, axes, keepdims=True
    )
    if p < 0:
        return total ** (1 / p)
    safe = ops.where(total == 0, 1.0, total)
    return ops.where(total == 0, 0.0, ops.sqrt(safe) if p == 2 else safe ** (1 / p))
