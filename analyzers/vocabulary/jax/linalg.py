"""`jax.lax.linalg`, `jax.scipy.linalg` and Fourier transforms."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import tensor_of
from analyzers.interpreter.state import run
from analyzers.vocabulary.jax.eras import era_of
from analyzers.vocabulary.jax.flavor import on_tensors
from analyzers.vocabulary.lifting import to_shape
from analyzers.vocabulary.numpy.binding import data, inexact, only, value_only
from autograd_core import Tensor, ops


def symmetrize(x: Any) -> Tensor:
    return ops.add(x, ops.adjoint(x)) / 2


def triangular_solve(
    a: Any,
    b: Any,
    left_side: bool = False,
    lower: bool = False,
    transpose_a: bool = False,
    conjugate_a: bool = False,
    unit_diagonal: bool = False,
) -> Tensor:
    """By substitution, so that a zero on the diagonal gives an infinity and no error."""
    a, b = inexact(a), inexact(b)
    if b.ndim == a.ndim - 1:
        b = ops.expand_dims(b, -1 if left_side else -2)
        solved = triangular_solve(a, b, left_side, lower, transpose_a, conjugate_a, unit_diagonal)
        return ops.squeeze(solved, -1 if left_side else -2)
    size = a.shape[-1]
    if a.shape[-2] != size or b.shape[-2 if left_side else -1] != size or a.shape[:-2] != b.shape[:-2]:
        raise ValueError(f"triangular_solve cannot take shapes {a.shape} and {b.shape}")
    a = ops.conj(a) if conjugate_a else a
    if bool(transpose_a) == bool(left_side):
        a, lower = ops.matrix_transpose(a), not lower
    b = b if left_side else ops.matrix_transpose(b)
    run.spend(size * size)
    rows: dict[int, Tensor] = {}
    for i in range(size) if lower else reversed(range(size)):
        rest = b[..., i, :]
        for j, row in rows.items():
            rest = rest - a[..., i, j, None] * row
        rows[i] = rest if unit_diagonal else rest / a[..., i, i, None]
    return ops.stack([rows[i] for i in range(size)], -2 if left_side else -1)


def lu(x: Any) -> tuple[Any, ...]:
    """L and U in one matrix, the row swaps, and the permutation that they amount to."""
    x = inexact(x)
    order, lower, upper = ops.lu(x)
    height, width = x.shape[-2:]
    rank, batch = min(height, width), [(0, 0)] * (x.ndim - 2)
    packed = ops.pad(ops.tril(lower, -1), [*batch, (0, 0), (0, width - rank)])
    packed = packed + ops.pad(upper, [*batch, (0, height - rank), (0, 0)])
    permutation = np.argmax(np.abs(data(order)), -2)
    pivots = np.zeros((*x.shape[:-2], rank), int)
    for index in np.ndindex(*x.shape[:-2]):
        rows = list(range(height))
        for step in range(rank):
            other = pivots[index][step] = rows.index(permutation[index][step])
            rows[step], rows[other] = rows[other], rows[step]
    return (packed, pivots, permutation) if era_of(run.project).lu_permutes else (packed, pivots)


def lu_pivots_to_permutation(pivots: Any, permutation_size: Any) -> Any:
    swaps = data(pivots)
    rows = np.zeros(to_shape((*swaps.shape[:-1], permutation_size)), int)
    for index in np.ndindex(*swaps.shape[:-1]):
        row = rows[index]
        row[:] = np.arange(row.size)
        for step, other in enumerate(swaps[index]):
            row[step], row[other] = row[other], row[step]
    return rows


def lu_solve(lu: Any, permutation: Any, b: Any, trans: int = 0) -> Tensor:
    is_vector = b.ndim == lu.ndim - 1
    product = (ops.tril(lu, -1) + np.eye(lu.shape[-1])) @ ops.triu(lu)
    a = ops.take_along_axis(product, np.argsort(data(permutation))[..., None], -2)
    a = (a, ops.matrix_transpose(a), ops.adjoint(a))[trans]
    return ops.solve(a, b[..., None])[..., 0] if is_vector else ops.solve(a, b)


def cholesky(x: Any, symmetrize_input: bool = True) -> Tensor:
    return ops.cholesky(symmetrize(inexact(x)) if symmetrize_input else inexact(x))


def eigh(
    x: Any,
    lower: bool = True,
    symmetrize_input: bool = True,
    sort_eigenvalues: bool = True,
    subset_by_index: Any = None,
) -> tuple[Tensor, Tensor]:
    only("eigh", subset_by_index=(subset_by_index, None))
    values, vectors = ops.eigh(symmetrize(inexact(x)) if symmetrize_input else x, "L" if lower else "U")
    return vectors, values


def eig(
    x: Any,
    compute_left_eigenvectors: bool = True,
    compute_right_eigenvectors: bool = True,
    enable_eigvec_derivs: bool = False,
) -> list[Tensor]:
    only("eig", compute_left_eigenvectors=(compute_left_eigenvectors, False))
    return list(ops.eig(inexact(x))) if compute_right_eigenvectors else [ops.eigvals(inexact(x))]


def svd(x: Any, full_matrices: bool = True, compute_uv: bool = True, subset_by_index: Any = None) -> Any:
    only("svd", subset_by_index=(subset_by_index, None))
    return ops.svd(inexact(x), full_matrices, compute_uv)


def qr(x: Any, full_matrices: bool = True, pivoting: bool = False) -> Any:
    only("qr", pivoting=(pivoting, False))
    return ops.qr(inexact(x), "complete" if full_matrices else "reduced")


def schur(x: Any) -> Any:
    """JAX has no derivative for it either."""
    from scipy import linalg

    return value_only("schur", np.vectorize(linalg.schur, signature="(n,n)->(n,n),(n,n)"), inexact(x))


def tridiagonal_solve(dl: Any, d: Any, du: Any, b: Any, perturb_singular: bool = False) -> Tensor:
    size = d.shape[-1]
    bands = zip((dl, d, du), (-1, 0, 1), strict=True)
    below, middle, above = (band[..., None] * np.eye(size, k=offset) for band, offset in bands)
    return ops.solve(below + middle + above, b)


def fft(x: Any, fft_type: str, fft_lengths: Any) -> Tensor:
    transforms: dict[str, Callable[..., Tensor]] = {
        "FFT": ops.fftn,
        "IFFT": ops.ifftn,
        "RFFT": ops.rfftn,
        "IRFFT": ops.irfftn,
    }
    lengths = to_shape(fft_lengths)
    only("fft", fft_type=(fft_type, *transforms, *map(str.lower, transforms)))
    return transforms[fft_type.upper()](tensor_of(x), lengths, tuple(range(-len(lengths), 0)))


def solve_triangular(
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    check_finite: bool = True,
) -> Tensor:
    only("solve_triangular", batch=(a.shape[:-2], b.shape[: a.ndim - 2]))
    return triangular_solve(a, b, True, lower, trans not in (0, "N"), trans in (2, "C"), unit_diagonal)


def cho_solve(c_and_lower: Any, b: Any, check_finite: bool = True) -> Tensor:
    factor, lower = c_and_lower
    half = solve_triangular(factor, b, 0 if lower else 2, lower)
    return solve_triangular(factor, half, 2 if lower else 0, lower)


def upper_or_lower(a: Any, lower: bool = False, check_finite: bool = True) -> Tensor:
    return ops.cholesky(a) if lower else ops.adjoint(ops.cholesky(ops.adjoint(a)))


LAX_LINALG = on_tensors(
    {
        function.__name__: function
        for function in (
            *(cholesky, eig, eigh, lu, lu_pivots_to_permutation, lu_solve, qr, schur, svd, symmetrize),
            *(triangular_solve, tridiagonal_solve),
        )
    }
)
SCIPY_LINALG = on_tensors(
    {
        "cho_factor": lambda a, lower=False, check_finite=True: (upper_or_lower(a, lower), lower),
        "cho_solve": cho_solve,
        "cholesky": upper_or_lower,
        "det": lambda a, check_finite=True: ops.det(inexact(a)),
        "expm": lambda A: ops.expm(inexact(A)),
        "inv": lambda a, check_finite=True: ops.inv(inexact(a)),
        "solve": lambda a, b: ops.solve(inexact(a), inexact(b)),
        "solve_triangular": solve_triangular,
    }
)
