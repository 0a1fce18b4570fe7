"""`scipy.linalg`. The `overwrite` and `check_finite` options change no result."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

from analyzers.interpreter.outcomes import Unsupported
from analyzers.vocabulary.lifting import to_ints, to_shape
from analyzers.vocabulary.numpy import linalg
from analyzers.vocabulary.numpy.binding import Family, inexact, only, plain, value_only
from autograd_core import Tensor, ops


def _matrix(value: Any) -> Tensor:
    """Which functions take batches depends on SciPy's version."""
    a = inexact(value)
    if a.ndim > 2:
        raise Unsupported("a batch of matrices is not modelled for `scipy.linalg`")
    if a.ndim < 2:
        raise ValueError(f"a matrix is expected, not shape {a.shape}")
    return a


def solve(
    a: Any,
    b: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: Any = None,
    transposed: bool = False,
) -> Tensor:
    only("solve", assume_a=(assume_a, None, "gen", "general", "pos", "sym", "her"))
    a = _matrix(a)
    if assume_a in ("pos", "sym", "her"):
        half = ops.tril(a, -1) if lower else ops.triu(a, 1)
        a = half + (half.T if assume_a == "sym" else ops.conj(half.T)) + ops.diag(ops.diag(a))
    return ops.solve(a.T if transposed else a, inexact(b))


def solve_triangular(
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Tensor:
    return ops.solve_triangular(_matrix(a), inexact(b), plain(trans), lower, unit_diagonal)


def solve_banded(
    l_and_u: Any,
    ab: Any,
    b: Any,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Tensor:
    (below, above), ab = to_ints(l_and_u), _matrix(ab)
    if below + above + 1 != len(ab):
        raise ValueError(f"{below} lower and {above} upper diagonals do not fit shape {ab.shape}")
    rows, columns = np.indices(to_shape((ab.shape[1],) * 2))
    band = above + rows - columns
    inside = (band >= 0) & (band < len(ab))
    return ops.solve(ops.where(inside, ab[band * inside, columns], 0.0), inexact(b))


def cholesky(a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Tensor:
    return ops.cholesky(_matrix(a), upper=not lower)


def cho_factor(a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    return cholesky(a, lower), lower


def cho_solve(c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True) -> Tensor:
    factor, lower = c_and_lower
    first, second = ("N", "C") if lower else ("C", "N")
    return solve_triangular(factor, solve_triangular(factor, b, first, lower), second, lower)


def sqrtm(A: Any, disp: bool = True, blocksize: Any = 64) -> Tensor:
    only("sqrtm", disp=(disp, True))
    root = ops.sqrtm(_matrix(A))
    return root if np.isfinite(root.data).all() else ops.sqrtm(ops.astype(A, complex))


def eigh(a: Any, b: Any = None, *, lower: bool = True, eigvals_only: bool = False) -> Any:
    """The signs of SciPy's eigenvectors differ from NumPy's."""
    only("eigh", b=(b, None))
    values, vectors = ops.eigh(_matrix(a), "L" if lower else "U")
    if eigvals_only:
        return values
    only("eigh", a=(vectors.dtype.kind, "f"))
    theirs = import_module("scipy.linalg").eigh(_matrix(a).data, lower=bool(lower))[1]
    return values, vectors * np.sign(np.sum(theirs * vectors.data, 0))


def block_diag(*arrs: Any) -> Tensor:
    blocks = [x if x.ndim == 2 else ops.reshape(x, (1, -1)) for x in map(inexact, arrs)]
    ends = np.cumsum([block.shape[1] for block in blocks])
    return ops.concatenate(
        [
            ops.pad(x, [(0, 0), (end - x.shape[1], ends[-1] - end)])
            for x, end in zip(blocks, ends, strict=True)
        ]
    )


FAMILY = Family(
    computed={
        "solve": solve,
        "solve_triangular": solve_triangular,
        "solve_banded": solve_banded,
        "solve_sylvester": lambda a, b, q: ops.solve_sylvester(_matrix(a), _matrix(b), _matrix(q)),
        **dict.fromkeys(
            ("solve_lyapunov", "solve_continuous_lyapunov"),
            lambda a, q: ops.solve_sylvester(_matrix(a), ops.conj(_matrix(a).T), _matrix(q)),
        ),
        "cholesky": cholesky,
        "cho_factor": cho_factor,
        "cho_solve": cho_solve,
        "inv": lambda a, overwrite_a=False, check_finite=True: ops.inv(_matrix(a)),
        "det": lambda a, overwrite_a=False, check_finite=True: ops.det(inexact(a)),
        "pinv": lambda a: ops.pinv(_matrix(a)),
        "norm": linalg.FAMILY.computed["norm"],
        "sqrtm": sqrtm,
        "expm": lambda A: ops.expm(_matrix(A)),
        "logm": lambda A: value_only("logm", import_module("scipy.linalg").logm, _matrix(A)),
        "eigh": eigh,
        "eigvalsh": lambda a, b=None, *, lower=True: eigh(a, b, lower=lower, eigvals_only=True),
        "svd": lambda a, full_matrices=True, compute_uv=True: ops.svd(_matrix(a), full_matrices, compute_uv),
        "svdvals": lambda a: ops.svdvals(_matrix(a)),
        "block_diag": block_diag,
    }
)
