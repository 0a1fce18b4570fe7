"""Linear algebra and Fourier transforms, with the factors that ATen keeps for the backward."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array
from analyzers.vocabulary.lifting import HostFunction, to_ints, with_signature
from analyzers.vocabulary.torch import linalg
from analyzers.vocabulary.torch.reductions import vector_norm
from analyzers.vocabulary.torch.table import choose, computed, kind_of, modelled, on_tensors, require
from autograd_core import Tensor, as_tensor, ops


def _lu_factor(A: Tensor, pivot: Any = True) -> Any:
    """The pivots are LAPACK's: the row, counted from one, that each row was swapped with in turn."""
    *batch, height, width = linalg.matrices(A, square=False).shape
    rows, columns = np.arange(height)[:, None], np.arange(width)
    pivots = np.zeros((*batch, min(height, width)), int)
    for step in range(min(height, width)):
        column = A.data[..., step:, step]
        best = step + (np.abs(column.real) + np.abs(column.imag)).argmax(-1) * bool(pivot)
        pivots[..., step], best = best + 1, np.asarray(best)[..., None, None]
        order = np.where(rows == step, best, np.where(rows == best, step, rows))
        A = ops.take_along_axis(A, np.broadcast_to(order, A.shape), -2)
        corner = A[..., step : step + 1, step : step + 1]
        factors = A[..., step : step + 1] / ops.where(corner.data == 0, 1.0, corner)
        below = ops.where(
            columns == step, factors, A - factors * A[..., step : step + 1, :] * (columns > step)
        )
        A = ops.where(rows > step, below, A)
    return A, pivots


def _lu(A: Tensor, pivot: Any) -> Any:
    factors, pivots = map(as_tensor, _lu_factor(A, pivot))
    return _lu_unpack(factors, pivots, True, pivot)


def _lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: Any = True, unpack_pivots: Any = True) -> Any:
    height, width = linalg.matrices(LU_data, square=False).shape[-2:]
    rank = min(height, width)
    permutation = np.broadcast_to(
        np.eye(height, dtype=LU_data.dtype), (*LU_pivots.shape[:-1], height, height)
    ).copy()
    for *batch, step in np.ndindex(LU_pivots.shape):
        swapped, matrix = [step, LU_pivots.data[(*batch, step)] - 1], permutation[tuple(batch)]
        matrix[:, swapped] = matrix[:, swapped[::-1]]
    factors = ops.tril(LU_data[..., :rank], -1) + np.eye(height, rank), ops.triu(LU_data[..., :rank, :])
    nothing = np.zeros(0, LU_data.dtype)
    return permutation if unpack_pivots else nothing, *(factors if unpack_data else (nothing, nothing))


def _with_factors(function: HostFunction, info: bool = False) -> HostFunction:
    """ATen factors the transpose of a real matrix whose rows are contiguous, which saves it a copy."""

    def factors(A: Tensor, is_contiguous: bool) -> Any:
        A = A.detach()
        pair = _lu_factor(ops.matrix_transpose(A) if is_contiguous and kind_of(A) == "f" else A)
        return (*pair, np.zeros(A.shape[:-2], int)) if info else pair

    def factored(A: Array, **rest: Any) -> Any:
        return *on_tensors(function)(A, **rest), *on_tensors(factors)(A, A.is_contiguous)

    return with_signature(factored, function)


def _svd(A: Tensor, full_matrices: Any, compute_uv: Any, driver: Any) -> Any:
    modelled(compute_uv, "singular values without their vectors")
    return tuple(ops.svd(linalg.matrices(A, square=False), bool(full_matrices)))


def _eigh(A: Tensor, UPLO: Any, compute_v: Any) -> Any:
    modelled(compute_v, "eigenvalues without their vectors")
    return linalg.eigh(A, UPLO)


def _pinv(input: Tensor, hermitian: Any, atol: Any = None, rtol: Any = None, rcond: Any = None) -> Tensor:
    modelled(atol is None and not hermitian, "this pseudoinverse")
    return linalg.pinv(input, rcond, rtol=rtol)


def _reflections(vectors: Tensor, tau: Tensor) -> Tensor:
    """The square product of the Householder reflections below the diagonal."""
    height, width = linalg.matrices(vectors, square=False).shape[-2:]
    require(
        tau.shape[:-1] == vectors.shape[:-2] and tau.shape[-1] <= min(height, width), "`tau` does not fit"
    )
    vectors, result = ops.tril(vectors, -1) + np.eye(height, width), Tensor(np.eye(height))
    for step in range(tau.shape[-1]):
        vector = vectors[..., step : step + 1]
        result = result - tau[..., step, None, None] * (result @ vector) @ ops.adjoint(vector)
    return result


def _ormqr(input: Tensor, input2: Tensor, input3: Tensor, left: Any, transpose: Any) -> Tensor:
    matrix = ops.adjoint(_reflections(input, input2)) if transpose else _reflections(input, input2)
    return matrix @ input3 if left else input3 @ matrix


def _norm(normalization: Any, forward: Any) -> str:
    """ATen says how far to scale this transform, and NumPy which direction is scaled."""
    modes = ["backward", "ortho", "forward"]
    return str(choose("normalization", normalization, dict(enumerate(modes if forward else modes[::-1]))))


def _fft_c2c(input: Tensor, dim: Any, normalization: Any, forward: Any) -> Tensor:
    require(kind_of(input) == "c", "expected a complex tensor")
    transform = ops.fftn if forward else ops.ifftn
    return transform(input, None, to_ints(dim), _norm(normalization, forward)) if dim else ops.identity(input)


def _fft_r2c(input: Tensor, dim: Any, normalization: Any, onesided: Any) -> Tensor:
    require(kind_of(input) == "f", "expected a real tensor")
    return (ops.rfftn if onesided else ops.fftn)(input, None, to_ints(dim), _norm(normalization, True))


def _fft_c2r(input: Tensor, dim: Any, normalization: Any, last_dim_size: Any) -> Tensor:
    require(kind_of(input) == "c", "expected a complex tensor")
    require(input.shape[dim[-1]] == last_dim_size // 2 + 1, "the last dimension has another size")
    sizes = (*(input.shape[axis] for axis in dim[:-1]), last_dim_size)
    return ops.irfftn(input, sizes, to_ints(dim), _norm(normalization, False))


def _trilinear(
    i1: Tensor, i2: Tensor, i3: Tensor, expand1: Any, expand2: Any, expand3: Any, sumdim: Any, unroll_dim: Any
) -> Any:
    pairs = (i1, expand1), (i2, expand2), (i3, expand3)
    return ops.sum(math.prod(ops.expand_dims(each, to_ints(axes)) for each, axes in pairs), to_ints(sumdim))


def _pdist(input: Tensor, p: Any) -> Tensor:
    require(input.ndim == 2, "expected a matrix")
    first, second = np.triu_indices(len(input), 1)
    return vector_norm(input[first] - input[second], p, -1)


TABLE = {
    "_linalg_det": _with_factors(lambda A: [ops.det(linalg.matrices(A))]),
    "_linalg_slogdet": _with_factors(lambda A: list(ops.slogdet(linalg.matrices(A)))),
    "_linalg_solve_ex": _with_factors(lambda A, B, left: [linalg.solve(A, B, left=left)], info=True),
} | computed(
    {
        "linalg_lu_factor": _lu_factor,
        "linalg_lu_factor_ex": lambda A, pivot: (*_lu_factor(A, pivot), np.zeros(A.shape[:-2], int)),
        "linalg_lu": _lu,
        "lu_unpack": _lu_unpack,
        "_linalg_svd": _svd,
        "_linalg_eigh": _eigh,
        "linalg_pinv": _pinv,
        "linalg_householder_product": lambda input, tau: _reflections(input, tau)[..., : input.shape[-1]],
        "ormqr": _ormqr,
        "_fft_c2c": _fft_c2c,
        "_fft_r2c": _fft_r2c,
        "_fft_c2r": _fft_c2r,
        "_trilinear": _trilinear,
        "_pdist_forward": _pdist,
        "_cdist_forward": lambda x1, x2, p, compute_mode: vector_norm(
            x1[..., None, :] - x2[..., None, :, :], p, -1
        ),
    }
)
