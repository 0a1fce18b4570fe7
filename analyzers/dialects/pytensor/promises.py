"""The inputs that PyTensor's documented ops take, where neither NumPy's table nor their source tells."""

from __future__ import annotations

from analyzers.dialects.inputs import Floats, Integers, Mask
from analyzers.dialects.signatures.calls import CUBE, MATRIX, SQUARE, VECTOR, Call, call, every, real

ANY, POSITIVE = Floats(), Floats(domain="positive")
DEFINITE, INVERTIBLE = real(3, 3, domain="positive definite"), real(3, 3, domain="invertible")
ORDER = Integers((3,), high=3, distinct=True)
SYMMETRIC = real(3, 3, domain="symmetric")

REDUCTIONS = [*every(CUBE, axis=[None, (0,), (2,), (0, 2)]), call(SQUARE, axis=(1,))]

_ROWS: dict[str, list[Call]] = {
    "Clip": [call(ANY, Floats(domain=(-1.0, -0.2)), Floats(domain=(0.2, 1.0)))],
    "Switch": [call(Mask(), ANY, ANY)],
    "Chi2SF GammaU GammaL": [call(POSITIVE, POSITIVE)],
    "Hyp2F1": [call(POSITIVE, POSITIVE, Floats(domain=(2.0, 4.0)), Floats(domain=(-0.5, 0.5)))],
    "Dot": [
        call(MATRIX, real(3, 4)),
        call(SQUARE, SQUARE),
        call(MATRIX, real(3)),
        call(real(2), MATRIX),
        call(real(3), real(3)),
    ],
    "StructuredDot TrueDot": [call(MATRIX, real(3, 4)), call(SQUARE, SQUARE)],
    "BatchedDot": [call(CUBE, real(2, 4, 2))],
    "MatrixInverse Det": [call(INVERTIBLE)],
    "MatrixPinv": [*every(MATRIX, hermitian=[False]), call(INVERTIBLE), call(real(3, 2))],
    "Cholesky": [call(DEFINITE), *every(DEFINITE, lower=[True, False])],
    "Eigh": [call(SYMMETRIC), *every(SYMMETRIC, UPLO=["L", "U"])],
    "Solve": [
        call(INVERTIBLE, b, **more) for b in (real(3), real(3, 2)) for more in ({"b_ndim": len(b.shape)}, {})
    ],
    "SolveTriangular CholeskySolve": [
        call(INVERTIBLE, b, lower=lower, b_ndim=len(b.shape))
        for b in (real(3), real(3, 2))
        for lower in (True, False)
    ],
    "PermuteRowElements": [
        *every(SQUARE, ORDER, inverse=[False, True]),
        call(SQUARE, ORDER, 0),
        call(SQUARE, ORDER, 1),
    ],
    "CumOp": every(CUBE, axis=[0, 2], mode=["add", "mul"]) + every(VECTOR, axis=[0], mode=["add", "mul"]),
    "Repeat": [
        call(MATRIX, Integers((3,), 1, 3), axis=1),
        *every(CUBE, Integers((), 1, 4), axis=[0, 1, None]),
    ],
    "RepeatOp": every(CUBE, Integers((), 1, 4), axis=[0, 1, -1, None]),
    "MaxAndArgmax": every(CUBE, axis=[[0], [2], [0, 2], (1,)]),
}
#: By the name of the class. Options go to its constructor.
PROMISES = {name: calls for names, calls in _ROWS.items() for name in names.split()}
