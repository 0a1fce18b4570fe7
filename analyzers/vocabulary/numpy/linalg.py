"""`numpy.linalg`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Record
from analyzers.vocabulary.lifting import to_int
from analyzers.vocabulary.numpy.binding import Family, axes, constant, inexact, only, plain
from autograd_core import Tensor, ops


def eig(a: Any) -> Record:
    """Real when the matrix and all its eigenvalues are."""
    a = inexact(a)
    values, vectors = ops.eig(a)
    if a.dtype.kind != "c" and not values.data.imag.any():
        values, vectors = ops.real(values), ops.real(vectors)
    return Record((values, vectors), ("eigenvalues", "eigenvectors"))


def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    only("svd", hermitian=(hermitian, False))
    result = ops.svd(inexact(a), full_matrices, compute_uv)
    return Record(result, ("U", "S", "Vh")) if compute_uv else result


def qr(a: Any, mode: str = "reduced") -> Any:
    only("qr", mode=(mode, "reduced", "complete", "r"))
    result = ops.qr(inexact(a), mode)
    return result if mode == "r" else Record(result, ("Q", "R"))


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Tensor:
    only("pinv", hermitian=(hermitian, False))
    return ops.pinv(inexact(a), next(plain(cut) for cut in (rcond, rtol, 1e-15) if cut is not None))


def lstsq(a: Any, b: Any, rcond: Any = None) -> tuple[Any, ...]:
    a, b = inexact(a), inexact(b)
    _, residuals, rank, _ = constant(np.linalg.lstsq, a, b, rcond)
    only("lstsq", rank=(int(rank), min(a.shape)))
    solution = ops.pinv(a) @ b
    if residuals.size:
        error = a @ solution - b
        residuals = ops.ravel(ops.sum(ops.real(error * ops.conj(error)), 0))
    return solution, residuals, rank, ops.svdvals(a)


FAMILY = Family(
    computed={
        "inv": lambda a: ops.inv(inexact(a)),
        "det": lambda a: ops.det(inexact(a)),
        "slogdet": lambda a: Record(ops.slogdet(inexact(a)), ("sign", "logabsdet")),
        "solve": lambda a, b: ops.solve(inexact(a), inexact(b)),
        "pinv": pinv,
        "lstsq": lstsq,
        "cholesky": lambda a, *, upper=False: ops.cholesky(inexact(a), upper),
        "eigh": lambda a, UPLO="L": Record(ops.eigh(inexact(a), UPLO), ("eigenvalues", "eigenvectors")),
        "eigvalsh": lambda a, UPLO="L": ops.eigvalsh(inexact(a), UPLO),
        "eig": eig,
        "eigvals": lambda a: eig(a)[0],
        "svd": svd,
        "svdvals": lambda x: ops.svdvals(inexact(x)),
        "qr": qr,
        "norm": lambda x, ord=None, axis=None, keepdims=False: ops.norm(
            inexact(x), plain(ord), axes(axis), keepdims
        ),
        "matrix_power": lambda a, n: ops.matrix_power(a, to_int(n)),
        "matrix_rank": lambda A, tol=None: constant(np.linalg.matrix_rank, A, tol),
        "multi_dot": lambda arrays: functools.reduce(ops.dot, arrays),
    }
)
