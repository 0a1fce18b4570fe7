"""Matrix factorisations. Leading axes are batch axes.

Values and vectors are separate primitives, so the gradient of the values stays finite where they repeat.
Each rule is the derivative of exactly what the forward returns: the triangle it reads, the phase it picks.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any, Literal, overload

import numpy as np

from autograd_core import ops
from autograd_core.primitive import Primitive, placeholder, same_shape, shaped
from autograd_core.primitives.linalg import _square, adjoint
from autograd_core.tensor import COMPLEX, FLOAT, Array, Tensor, TensorLike, as_tensor


def _identity_mask(n: int) -> Array:
    return np.eye(n, dtype=bool)


def _symmetrized(x: Any) -> Any:
    return 0.5 * (x + (adjoint(x) if isinstance(x, Tensor) else x.mT.conj()))


def _mirrored(x: Tensor, lower: bool) -> Tensor:
    """The Hermitian matrix that one triangle of `x` stands for."""
    strict = ops.tril(x, -1) if lower else ops.triu(x, 1)
    return ops.where(_identity_mask(x.shape[-1]), ops.real(x), strict + adjoint(strict))


def _over_gaps(x: Tensor, values: Tensor) -> Tensor:
    """x[i, j] / (values[j] - values[i]), and zero on the diagonal."""
    diagonal = _identity_mask(x.shape[-1])
    return ops.where(diagonal, 0.0, x / ops.where(diagonal, 1.0, values[..., None, :] - values[..., :, None]))


def _with_fixed_phase(g: Tensor, vectors: Tensor, anchor: TensorLike) -> Tensor:
    """Add to `g` the effect of turning each column so that its `anchor` entry stays real."""
    if vectors.dtype.kind != "c":
        return g
    turn = ops.imag(ops.sum(ops.conj(g) * vectors, -2, keepdims=True))
    usable = ops.logical_and(anchor, abs(vectors) > 1e-8)
    return g + ops.where(usable, 1j * turn / ops.where(usable, ops.real(vectors), 1.0), 0.0)


def _row(vectors: Tensor, index: int) -> Array:
    return np.asarray(np.arange(vectors.shape[-2]) == index)[:, None]


def _cholesky_rule(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    inverse = ops.inv(y)
    return _symmetrized(adjoint(inverse) @ (0.5 * _mirrored(adjoint(y) @ g, lower=True)) @ inverse)  # type: ignore[no-any-return]


def _eigvalsh_rule(g: Tensor, y: Tensor, x: Tensor, UPLO: str) -> Tensor:
    vectors = _eigh_vectors(x, UPLO=UPLO)
    return (vectors * g[..., None, :]) @ adjoint(vectors)


def _eigh_vectors_rule(g: Tensor, y: Tensor, x: Tensor, UPLO: str) -> Tensor:
    g = _with_fixed_phase(g, y, _row(y, 0 if UPLO == "L" else x.shape[-1] - 1))
    return _symmetrized(y @ _over_gaps(adjoint(y) @ g, _eigvalsh(x, UPLO=UPLO)) @ adjoint(y))  # type: ignore[no-any-return]


def _eigvals_rule(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    rows = adjoint(_eig_vectors(x))
    return ops.solve(rows, g[..., :, None] * rows)


def _eig_vectors_rule(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    """LAPACK's eigenvectors have unit length, and their largest entry is real."""
    if not y.size:
        return g
    largest = np.arange(y.shape[-2])[:, None] == ops.argmax(
        ops.where(ops.imag(y) == 0, abs(y), 0.0), -2, keepdims=True
    )
    g = _with_fixed_phase(g, y, largest)
    rows = adjoint(y)
    projected = rows @ (g - y * ops.sum(ops.conj(y) * g, -2, keepdims=True))
    return ops.solve(rows, _over_gaps(projected, ops.conj(eigvals(x))) @ rows)


def _stacked_singular_vectors(x: Array) -> Array:
    """U above V. For a complex matrix, the first row of V is made real."""
    u, _, vh = np.linalg.svd(x, full_matrices=False)
    stacked = np.concatenate([u, vh.mT.conj()], -2)
    if x.dtype.kind == "c" and x.size:
        anchor = stacked[..., x.shape[-2], None, :]
        stacked = stacked * np.where(anchor.imag == 0, 1, np.exp(-1j * np.angle(anchor)))
    return stacked


def _unstacked(stacked: Tensor, x: Tensor) -> list[Tensor]:
    return ops.split(stacked, [x.shape[-2]], -2)


def _svdvals_rule(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    u, v = _unstacked(_singular_vectors(x), x)
    return (u * g[..., None, :]) @ adjoint(v)


def _singular_vectors_rule(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    m, n = x.shape[-2:]
    (u, v), (u_grad, v_grad) = _unstacked(y, x), _unstacked(_with_fixed_phase(g, y, _row(y, m)), x)
    s = svdvals(x)
    across, down = s[..., None, :], s[..., :, None]
    u_inner, v_inner = adjoint(u) @ u_grad, adjoint(v) @ v_grad
    core = _over_gaps(
        (u_inner - adjoint(u_inner)) * across + down * (v_inner - adjoint(v_inner)), ops.square(s)
    )
    if x.dtype.kind == "c":
        core = core + ops.diag_embed(1j * ops.imag(ops.diagonal(u_inner, 0, -2, -1)) / s)
    result = u @ core @ adjoint(v)
    if m > n:
        result = result + ((u_grad - u @ u_inner) / across) @ adjoint(v)
    if n > m:
        result = result + u @ adjoint((v_grad - v @ v_inner) / across)
    return result


def _qr_basis_rule(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    r = ops.triu(adjoint(y) @ x)
    return adjoint(ops.solve(r, adjoint(g - y @ _mirrored(adjoint(g) @ y, lower=True))))


def _pivot_rows(x: Array) -> Array:
    rows = np.empty(x.shape[:-1], int)
    for index in np.ndindex(x.shape[:-2]):
        rows[index] = np.argsort(
            import_module("scipy.linalg").lu(x[index], p_indices=True, check_finite=False)[0]
        )
    return rows


_LIKE_INPUT = shaped(same_shape, FLOAT)

_cholesky = Primitive(
    "cholesky", lambda x: np.linalg.cholesky(_symmetrized(x)), [_cholesky_rule], _LIKE_INPUT
)
_eigvalsh: Primitive = Primitive(
    "eigvalsh",
    lambda x, UPLO: np.linalg.eigh(_symmetrized(x), UPLO)[0],
    [_eigvalsh_rule],
    lambda x, UPLO: placeholder(x.shape[:-1], FLOAT),
)
_eigh_vectors: Primitive = Primitive(
    "eigh_vectors",
    lambda x, UPLO: np.linalg.eigh(_symmetrized(x), UPLO)[1],
    [_eigh_vectors_rule],
    _LIKE_INPUT,
)
eigvals: Primitive = Primitive(
    "eigvals",
    lambda x: np.linalg.eig(x)[0].astype(COMPLEX),
    [_eigvals_rule],
    lambda x: placeholder(x.shape[:-1], COMPLEX),
)
_eig_vectors: Primitive = Primitive(
    "eig_vectors",
    lambda x: np.linalg.eig(x)[1].astype(COMPLEX),
    [_eig_vectors_rule],
    shaped(same_shape, COMPLEX),
)
svdvals: Primitive = Primitive(
    "svdvals",
    np.linalg.svdvals,
    [_svdvals_rule],
    lambda x: placeholder((*x.shape[:-2], min(x.shape[-2:])), FLOAT),
)
_singular_vectors: Primitive = Primitive(
    "singular_vectors",
    _stacked_singular_vectors,
    [_singular_vectors_rule],
    shaped(lambda x: (*x.shape[:-2], sum(x.shape[-2:]), min(x.shape[-2:])), FLOAT),
)
_qr_basis = Primitive("qr_basis", lambda x: np.linalg.qr(x)[0], [_qr_basis_rule], _LIKE_INPUT)
# Any basis of the complement would do, so the rule is right for whatever depends only on its span.
_complement = Primitive(
    "orthogonal_complement",
    lambda x: np.linalg.qr(x, "complete")[0][..., x.shape[-1] :],
    [lambda g, y, x: -y @ adjoint(g) @ adjoint(ops.pinv(x))],
    shaped(lambda x: (*x.shape[:-1], x.shape[-2] - x.shape[-1]), FLOAT),
)
_lu_rows = Primitive("lu_rows", _pivot_rows, (), lambda x: placeholder(x.shape[:-1], int))


def _matrices(x: TensorLike, name: str) -> Tensor:
    x = as_tensor(x)
    if x.ndim < 2:
        raise ValueError(f"{name} needs matrices, not shape {x.shape}")
    return x


def _completed(basis: Tensor) -> Tensor:
    return basis if basis.shape[-1] == basis.shape[-2] else ops.concatenate([basis, _complement(basis)], -1)


def cholesky(x: TensorLike, upper: bool = False) -> Tensor:
    """Reads one triangle of `x`, so only that triangle gets a gradient."""
    factor = _cholesky(_mirrored(_square(x, "cholesky"), lower=not upper))
    return adjoint(factor) if upper else factor


def eigvalsh(x: TensorLike, UPLO: str = "L") -> Tensor:
    return _eigvalsh(_mirrored(_square(x, "eigvalsh"), UPLO.upper() == "L"), UPLO=UPLO.upper())


def eigh(x: TensorLike, UPLO: str = "L") -> tuple[Tensor, Tensor]:
    """Reads one triangle of `x`, so only that triangle gets a gradient."""
    hermitian = _mirrored(_square(x, "eigh"), UPLO.upper() == "L")
    return _eigvalsh(hermitian, UPLO=UPLO.upper()), _eigh_vectors(hermitian, UPLO=UPLO.upper())


def eig(x: TensorLike) -> tuple[Tensor, Tensor]:
    """Always complex, because a dtype may not depend on values."""
    return eigvals(x), _eig_vectors(x)


@overload
def svd(
    x: TensorLike, full_matrices: bool = True, compute_uv: Literal[True] = True
) -> tuple[Tensor, Tensor, Tensor]: ...
@overload
def svd(x: TensorLike, full_matrices: bool = True, compute_uv: bool = True) -> Any: ...
def svd(x: TensorLike, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    x = _matrices(x, "svd")
    if not compute_uv:
        return svdvals(x)
    u, v = _unstacked(_singular_vectors(x), x)
    if full_matrices:
        u, v = _completed(u), _completed(v)
    return u, svdvals(x), adjoint(v)


def qr(x: TensorLike, mode: str = "reduced") -> Any:
    """(Q, R) in mode reduced or complete, and R alone in mode r."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"unknown qr mode {mode!r}: use reduced, complete or r")
    x = _matrices(x, "qr")
    q = _qr_basis(x[..., : min(x.shape[-2:])])
    if mode == "complete":
        q = _completed(q)
    r = ops.triu(adjoint(q) @ x)
    return r if mode == "r" else (q, r)


def lu(x: TensorLike) -> tuple[Tensor, Tensor, Tensor]:
    """(P, L, U) with x = P @ L @ U. Once the rows are in pivot order, elimination is plain arithmetic."""
    x = _matrices(x, "lu")
    x = x if x.dtype.kind in "fc" else ops.astype(x, float)
    m, rank = x.shape[-2], min(x.shape[-2:])
    rows = _lu_rows(x)
    remaining = ops.take_along_axis(x, rows[..., None], -2)
    lower = ops.broadcast_to(np.eye(m, rank, dtype=x.dtype), (*x.shape[:-1], rank))
    for k in range(rank):
        pivot = remaining[..., k, None, k, None]
        below = np.arange(m)[:, None] > k
        multipliers = ops.where(below, remaining[..., k, None] / ops.where(pivot == 0, 1.0, pivot), 0.0)
        lower = lower + multipliers * (np.arange(rank) == k)
        remaining = remaining - multipliers * remaining[..., k, None, :]
    permutation = ops.astype(np.arange(m)[:, None] == rows[..., None, :], float)
    return permutation, lower, ops.triu(remaining[..., :rank, :])
