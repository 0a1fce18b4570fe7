"""Linear algebra, with the older names that PyTorch has since removed."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import DTYPES
from analyzers.vocabulary.lifting import to_axes, to_int, to_ints, to_number
from analyzers.vocabulary.torch.reductions import vector_norm
from analyzers.vocabulary.torch.table import cast, choose, computed, kind_of, modelled, named, require
from autograd_core import Tensor, ops


def matrices(input: Tensor, square: bool = True) -> Tensor:
    require(kind_of(input) in "fc", "expected a floating point or complex tensor")
    require(input.ndim >= 2, f"expected matrices, not shape {input.shape}")
    require(not square or input.shape[-1] == input.shape[-2], f"expected square matrices, not {input.shape}")
    return input


def _hermitian(input: Tensor) -> Tensor:
    """The same value. PyTorch reads one triangle, but spreads the gradient over both."""
    symmetric = (matrices(input) + ops.adjoint(input)) / 2
    return symmetric + (input - symmetric).detach()


def _is_upper(UPLO: Any) -> bool:
    return bool(choose("UPLO", UPLO, {"L": False, "l": False, "U": True, "u": True}))


def eigh(input: Tensor, UPLO: Any = "L") -> Any:
    return named("eigenvalues eigenvectors", *ops.eigh(_hermitian(input), "U" if _is_upper(UPLO) else "L"))


def _symeig(input: Tensor, eigenvectors: Any = False, upper: Any = True) -> Any:
    values, vectors = eigh(input, "U" if upper else "L")
    return named("eigenvalues eigenvectors", values, vectors if eigenvectors else np.zeros(0))


def _old_eig(input: Tensor, eigenvectors: Any = False) -> Any:
    """Each eigenvalue is a row of its real and its imaginary part."""
    values, vectors = ops.eig(matrices(input))
    modelled(
        kind_of(input) == "f" and not (eigenvectors and values.data.imag.any()), "complex results of `eig`"
    )
    parts = ops.stack([ops.real(values), ops.imag(values)], -1)
    return named("eigenvalues eigenvectors", parts, ops.real(vectors) if eigenvectors else np.zeros(0))


def _cholesky(input: Tensor, upper: Any = False) -> Tensor:
    return ops.cholesky(_hermitian(input), bool(upper))


def _no_errors(input: Tensor) -> Any:
    """The `info` of an `_ex` function that succeeded."""
    return np.zeros(input.shape[:-2], int)


def _cholesky_ex(input: Tensor, *, upper: Any = False, check_errors: Any = False) -> Any:
    try:
        return named("L info", _cholesky(input, upper), _no_errors(input))
    except np.linalg.LinAlgError:
        modelled(check_errors, "what `cholesky_ex` gives for a matrix that is not positive definite")
        raise


def _inv_ex(A: Tensor, *, check_errors: Any = False) -> Any:
    modelled(check_errors or np.linalg.det(matrices(A).data).all(), "`inv_ex` of a singular matrix")
    return named("inverse info", ops.inv(A), _no_errors(A))


def solve(A: Tensor, B: Tensor, *, left: Any = True) -> Tensor:
    matrices(A)
    if B.ndim == 1 or B.shape == A.shape[:-1]:
        require(left, "`left=False` does not take a vector")
        return ops.solve(A, B[..., None])[..., 0]
    return _solve_matrices(A, B, left)


def _solve_ex(A: Tensor, B: Tensor, *, left: Any = True, check_errors: Any = False) -> Any:
    modelled(check_errors or np.linalg.det(matrices(A).data).all(), "`solve_ex` of a singular matrix")
    return named("result info", solve(A, B, left=left), _no_errors(A))


def _solve_matrices(A: Tensor, B: Tensor, left: Any = True) -> Tensor:
    matrices(B, square=False)
    if left:
        return ops.solve(matrices(A), B)
    return ops.matrix_transpose(ops.solve(ops.matrix_transpose(matrices(A)), ops.matrix_transpose(B)))


def _triangle(A: Tensor, upper: Any, unitriangular: Any = False) -> Tensor:
    triangle = ops.triu(matrices(A)) if upper else ops.tril(matrices(A))
    if unitriangular:
        return ops.where(np.eye(A.shape[-1], dtype=bool), 1.0, triangle)
    # PyTorch divides by the zero and does not raise.
    modelled(triangle.data.diagonal(0, -2, -1).all(), "a singular triangular system")
    return triangle


def _triangular_solve(
    input: Tensor, A: Tensor, upper: Any = True, transpose: Any = False, unitriangular: Any = False
) -> Any:
    triangle = _triangle(A, upper, unitriangular)
    solution = _solve_matrices(ops.matrix_transpose(triangle) if transpose else triangle, input)
    return named(
        "solution cloned_coefficient", solution, ops.broadcast_to(A, solution.shape[:-2] + A.shape[-2:])
    )


def _from_factor(factor: Tensor, upper: Any) -> Tensor:
    triangle = _triangle(factor, upper)
    return ops.adjoint(triangle) @ triangle if upper else triangle @ ops.adjoint(triangle)


def _lu_factor(A: Tensor, *, pivot: Any = True) -> Any:
    """The pivots are LAPACK's: the row, counted from one, that each row was swapped with in turn."""
    modelled(pivot and len(set(A.shape[-2:])) == 1, "LU without pivoting, or of a rectangle,")
    permutation, lower, upper = ops.lu(matrices(A))
    sources = permutation.data.argmax(-2)
    pivots = np.zeros(sources.shape, int)
    for batch in np.ndindex(sources.shape[:-1]):
        rows = list(range(A.shape[-1]))
        for step, source in enumerate(sources[batch]):
            other = rows.index(source)
            rows[step], rows[other] = rows[other], rows[step]
            pivots[(*batch, step)] = other + 1
    return named("LU pivots", ops.tril(lower, -1) + upper, pivots)


def _lu_unpack(LU_data: Tensor, LU_pivots: Tensor) -> Any:
    modelled(len(set(LU_data.shape[-2:])) == 1, "LU of a rectangle")
    size = matrices(LU_data).shape[-1]
    permutation = np.broadcast_to(np.eye(size), (*LU_pivots.shape, size)).copy()
    for *batch, step in np.ndindex(LU_pivots.shape):
        columns, matrix = [step, LU_pivots.data[(*batch, step)] - 1], permutation[tuple(batch)]
        matrix[:, columns] = matrix[:, columns[::-1]]
    lower = _triangle(LU_data, upper=False, unitriangular=True)
    return named("P L U", permutation.astype(LU_data.dtype), lower, ops.triu(LU_data))


def _lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, *, left: Any = True, adjoint: Any = False) -> Tensor:
    permutation, lower, upper = _lu_unpack(LU, pivots)
    matrix = permutation @ lower @ upper
    return _solve_matrices(ops.adjoint(matrix) if adjoint else matrix, B, left)


def _lu(A: Tensor, *, pivot: Any = True) -> Any:
    modelled(pivot, "LU without pivoting")
    permutation, lower, upper = ops.lu(matrices(A, square=False))
    return named("P L U", ops.astype(permutation, A.dtype), lower, upper)


def _svd(A: Tensor, full_matrices: Any = True, *, driver: Any = None) -> Any:
    return named("U S Vh", *ops.svd(matrices(A, square=False), bool(full_matrices)))


def _old_svd(input: Tensor, some: Any = True, compute_uv: Any = True) -> Any:
    left, values, right = _svd(input, not (some and compute_uv))
    if not compute_uv:
        left, right = ops.zeros_like(left), ops.zeros_like(right)
    return named("U S V", left, values, ops.adjoint(right))


def _qr(A: Tensor, mode: Any = "reduced") -> Any:
    shape = choose("mode", mode, {"reduced": "reduced", "r": "reduced", "complete": "complete"})
    q, r = ops.qr(matrices(A, square=False), shape)
    return named("Q R", np.zeros(0, q.dtype) if mode == "r" else q, r)


def _tolerance(input: Tensor, relative: Any) -> float:
    return sys.float_info.epsilon * max(input.shape[-2:]) if relative is None else float(to_number(relative))


def pinv(input: Tensor, rcond: Any = None, hermitian: Any = False, *, rtol: Any = None) -> Tensor:
    modelled(not hermitian or np.allclose(input.data, ops.adjoint(input).data), "reading one triangle here")
    return ops.pinv(matrices(input, square=False), _tolerance(input, rcond if rtol is None else rtol))


def _lstsq(input: Tensor, b: Tensor, rcond: Any = None) -> Any:
    """As with the default driver on a CPU, the residuals and singular values are empty."""
    inverse = pinv(input, rcond)
    is_vector = b.ndim == 1 or b.shape == input.shape[:-1]
    solution = (inverse @ b[..., None])[..., 0] if is_vector else inverse @ b
    rank = np.linalg.matrix_rank(input.data)
    return named("solution residuals rank singular_values", solution, np.zeros(0), rank, np.zeros(0))


def _cond(input: Tensor, p: Any = None) -> Tensor:
    if p is None or p == 2:
        values = ops.svdvals(matrices(input, square=False))
        return values[..., 0] / values[..., -1]
    return _matrix_norm(input, p) * _matrix_norm(ops.inv(matrices(input)), p)


def _renorm(input: Tensor, p: Any, dim: Any, maxnorm: Any) -> Tensor:
    require(input.ndim > 1, "`renorm` needs at least 2 dimensions")
    others = [axis for axis in range(input.ndim) if axis not in to_axes(dim, input.ndim)]
    lengths = vector_norm(input, p, others, keepdim=True)
    return input * ops.where(lengths > maxnorm, maxnorm / (lengths + 1e-7), 1.0)


def _slogdet(input: Tensor) -> Any:
    return named("sign logabsdet", *ops.slogdet(matrices(input)))


def _logdet(input: Tensor) -> Tensor:
    sign, magnitude = ops.slogdet(matrices(input))
    return magnitude + ops.log(sign)


def _matrix_norm(
    input: Tensor, ord: Any = "fro", dim: Any = (-2, -1), keepdim: Any = False, *, dtype: Any = None
) -> Tensor:
    axes = to_axes(dim, matrices(cast(input, dtype), square=False).ndim)
    require(len(axes) == 2, "a matrix norm is over two dimensions")
    return ops.norm(cast(input, dtype), ord, axes, bool(keepdim))


def _linalg_norm(
    input: Tensor, ord: Any = None, dim: Any = None, keepdim: Any = False, *, dtype: Any = None
) -> Tensor:
    rank = input.ndim if dim is None else len(to_ints(dim))
    require(rank in (1, 2) or (ord is None and dim is None), "this norm is over one or two dimensions")
    if ord is None or (rank == 1 and not isinstance(ord, str)):
        return vector_norm(input, 2 if ord is None else ord, dim, keepdim, dtype)
    return _matrix_norm(input, ord, (0, 1) if dim is None else dim, keepdim, dtype=dtype)


def _norm(input: Tensor, p: Any = "fro", dim: Any = None, keepdim: Any = False, dtype: Any = None) -> Tensor:
    """Unlike in `linalg.norm`, a number always means a vector norm."""
    if isinstance(p, str) and p != "fro":
        return _linalg_norm(input, p, dim, keepdim, dtype=dtype)
    return vector_norm(input, 2 if p is None or isinstance(p, str) else p, dim, keepdim, dtype)


TABLE = computed(
    {
        "norm": _norm,
        "linalg.norm": _linalg_norm,
        "linalg.matrix_norm": _matrix_norm,
        "linalg.cond": _cond,
        "renorm": _renorm,
        "inverse": lambda input: ops.inv(matrices(input)),
        "linalg.inv": lambda A: ops.inv(matrices(A)),
        "pinverse": lambda input, rcond=1e-15: pinv(input, rcond),
        "linalg.pinv": pinv,
        "det": lambda input: ops.det(matrices(input)),
        "linalg.det": lambda A: ops.det(matrices(A)),
        "slogdet": _slogdet,
        "linalg.slogdet": lambda A: _slogdet(A),
        "logdet": _logdet,
        "linalg.matrix_rank": lambda input: np.linalg.matrix_rank(matrices(input, square=False).data),
        "matrix_power linalg.matrix_power": lambda input, n: ops.matrix_power(input, to_int(n)),
        "matrix_exp linalg.matrix_exp": lambda input: ops.expm(matrices(input)),
        "linalg.solve": solve,
        "linalg.solve_triangular": lambda input, B, *, upper, left=True, unitriangular=False: _solve_matrices(
            _triangle(input, upper, unitriangular), B, left
        ),
        "triangular_solve": _triangular_solve,
        "linalg.lstsq": _lstsq,
        "cholesky linalg.cholesky": _cholesky,
        "cholesky_solve": lambda input, input2, upper=False: _solve_matrices(
            _from_factor(input2, upper), input
        ),
        "cholesky_inverse": lambda input, upper=False: ops.inv(_from_factor(input, upper)),
        "linalg.lu": _lu,
        "linalg.lu_solve": _lu_solve,
        "lu_solve": lambda input, LU_data, LU_pivots: _lu_solve(LU_data, LU_pivots, input),
        "torch.lu_unpack": _lu_unpack,
        "linalg.eigh": eigh,
        "linalg.eigvalsh": lambda input, UPLO="L": eigh(input, UPLO)[0],
        "linalg.eig": lambda input: named("eigenvalues eigenvectors", *ops.eig(matrices(input))),
        "linalg.eigvals": lambda input: ops.eigvals(matrices(input)),
        "linalg.svd": _svd,
        "linalg.svdvals": lambda A, *, driver=None: ops.svdvals(matrices(A, square=False)),
        "svd": _old_svd,
        "linalg.qr": _qr,
        "qr": lambda input, some=True: _qr(input, "reduced" if some else "complete"),
        # Removed from PyTorch, but still in the code that is reviewed.
        "torch.eig": _old_eig,
        "symeig": _symeig,
        "solve gesv": lambda input, A: named("solution LU", _solve_matrices(A, input), _lu_factor(A)[0]),
        "potrf": lambda input, upper=True: _cholesky(input, upper),
        "potrs": lambda input, input2, upper=True: _solve_matrices(_from_factor(input2, upper), input),
        "trtrs": _triangular_solve,
    }
) | computed(
    {
        "linalg.solve_ex": _solve_ex,
        "linalg.inv_ex": _inv_ex,
        "linalg.cholesky_ex": _cholesky_ex,
        "linalg.lu_factor": _lu_factor,
        "lu": lambda A, pivot=True: tuple(_lu_factor(A, pivot=pivot)),
    },
    integers=DTYPES["int32"],
)
