"""Products, linear algebra and Fourier transforms."""

from __future__ import annotations

import math

from analyzers.dialects.signatures.calls import (
    CUBE,
    MATRIX,
    SQUARE,
    VECTOR,
    Call,
    Promise,
    call,
    complex_,
    every,
    real,
    table,
)

_INVERTIBLE, _INVERTIBLES = real(3, 3, domain="invertible"), real(2, 3, 3, domain="invertible")
_DEFINITE, _SPECTRUM = real(3, 3, domain="positive definite"), real(3, 3, domain="positive spectrum")
_TALL, _ROW = real(3, 2), real(3)


def _pairs(*shapes: tuple[tuple[int, ...], tuple[int, ...]]) -> list[Call]:
    """Real operands of these shapes, then the first pair with one or both complex."""
    left, right = shapes[0]
    return [
        *(call(real(*a), real(*b)) for a, b in shapes),
        call(complex_(*left), complex_(*right)),
        call(real(*left), complex_(*right)),
        call(complex_(*left), real(*right)),
    ]


def _along_one(x: object, other: object) -> list[Call]:
    return [call(x), call(other), call(x, axis=0), *every(x, n=[2, 8]), *every(x, norm=["ortho", "forward"])]


def _along_several(x: object, other: object) -> list[Call]:
    return [
        call(x),
        call(other),
        *every(x, s=[(2, 2), (3, 6)], axes=[(-2, -1)]),
        call(x, axes=(2, 0)),
        call(x, norm="ortho"),
    ]


_MATRIX_PAIRS = [((2, 3), (3, 4)), ((3, 3), (3, 3)), ((3,), (3,)), ((2, 3), (3,)), ((3,), (3, 2))]

PROMISES = table(
    {
        "dot": _pairs(*_MATRIX_PAIRS, ((), (2, 3)), ((3,), ()), ((2, 2, 3), (4, 3, 2)), ((3,), (2, 3, 2))),
        "matmul": _pairs(
            *_MATRIX_PAIRS,
            ((2, 2, 3), (2, 3, 2)),
            ((2, 1, 2, 3), (3, 3, 2)),
            ((2, 2, 3), (3, 2)),
            ((3,), (2, 3, 2)),
            ((2, 2, 3), (3,)),
        ),
        "inner": _pairs(((2, 3), (4, 3)), ((3,), (3,)), ((), (3,)), ((2, 2, 3), (3,))),
        "outer": _pairs(((2,), (3,)), ((3,), (3,))),
        "vdot": _pairs(((3,), (3,)), ((2, 3), (2, 3))),
        "kron": _pairs(
            ((2, 3), (3, 2)),
            ((2,), (3,)),
            ((2, 2), (3,)),
            ((3,), (2, 2)),
            ((), (2, 3)),
            ((2, 2, 2), (2, 2, 2)),
        ),
        "tensordot": [
            *_pairs(((2, 3, 2), (3, 2, 4))),
            call(MATRIX, _TALL, axes=1),
            call(MATRIX, VECTOR, axes=0),
            *every(
                CUBE, real(4, 3, 2), axes=[([0], [2]), ([2, 0], [0, 2]), ([-1, 1], [0, -2]), (1, 1), ([2], 0)]
            ),
        ],
        "einsum": [
            call("ij,jk->ik", MATRIX, _TALL),
            call("ij,jk", MATRIX, _TALL),
            call("ij,kj->k", MATRIX, SQUARE),
            call("ij,ij->", MATRIX, MATRIX),
            call("ij,k->i", SQUARE, _ROW),
            call("...j,...j->...", MATRIX, _ROW),
            call("...ij,...jk->...ik", real(2, 2, 3), real(1, 3, 2)),
            call("i...,i...->...", MATRIX, real(2)),
            call("ii,i->i", SQUARE, _ROW),
            call(MATRIX, [0, 1], _TALL, [1, 2], [0, 2]),
            call(MATRIX, [..., 0], _ROW, [..., 0], [...]),
        ],
        "cross": [
            call(_ROW, _ROW),
            call(MATRIX, MATRIX),
            call(_TALL, _TALL, axis=0),
            call(MATRIX, _TALL, axisb=0),
        ],
        "convolve correlate": [
            call(a, b, mode)
            for mode in ("full", "same", "valid")
            for a, b in [(VECTOR, _ROW), (real(2), VECTOR)]
        ],
        "linalg.inv linalg.det": [call(_INVERTIBLE), call(_INVERTIBLES), call(complex_(3, 3))],
        "linalg.slogdet": [call(_INVERTIBLE), call(_INVERTIBLES)],
        "linalg.solve": [
            call(_INVERTIBLE, _TALL),
            call(_INVERTIBLE, _ROW),
            call(_INVERTIBLES, real(2, 3, 2)),
        ],
        "linalg.pinv": [call(_TALL), call(MATRIX), call(_INVERTIBLE), call(real(2, 3, 2))],
        "linalg.cholesky": [call(_DEFINITE), call(real(2, 3, 3, domain="positive definite"))],
        "linalg.eigh linalg.eigvalsh": Promise(
            [
                call(real(3, 3, domain="symmetric")),
                call(real(2, 3, 3, domain="symmetric")),
                *every(SQUARE, UPLO=["L", "U"]),
                call(complex_(3, 3)),
            ],
            free_phase=(1,),
        ),
        "linalg.eig linalg.eigvals": Promise([call(_SPECTRUM), call(complex_(3, 3))], free_phase=(1,)),
        "linalg.svd": Promise(
            [
                *(call(x, full_matrices=False) for x in (MATRIX, SQUARE, _TALL, real(2, 2, 3))),
                *(call(x, full_matrices=False) for x in (complex_(2, 3), complex_(3, 2))),
                *(call(x, compute_uv=False) for x in (MATRIX, real(2, 3, 2), complex_(3, 3))),
            ],
            free_phase=(0, 2),
        ),
        "linalg.qr": [call(_TALL), call(_INVERTIBLE), call(MATRIX)],
        "linalg.matrix_power": [call(_INVERTIBLE, n) for n in (3, 0, -2)],
        "linalg.norm": [
            call(VECTOR),
            call(CUBE),
            *every(VECTOR, ord=[2, 3, 1.5, 1, math.inf]),
            *every(MATRIX, ord=["fro", "nuc", 2]),
            *every(CUBE, ord=[None, 3], axis=[1, -1]),
            *every(CUBE, ord=["fro", "nuc"], axis=[(0, 1), (2, 0), (-2, -1)]),
            call(SQUARE, axis=1, keepdims=True),
            *every(complex_(4), ord=[None, 3]),
        ],
        "fft.fft fft.ifft": _along_one(complex_(2, 4), real(5)),
        "fft.rfft": _along_one(real(2, 4), real(5)),
        "fft.irfft": _along_one(complex_(2, 3), real(4)),
        "fft.fft2 fft.ifft2 fft.fftn fft.ifftn": _along_several(complex_(2, 3, 4), MATRIX),
        "fft.rfft2 fft.rfftn": _along_several(CUBE, real(2, 3)),
        "fft.irfft2 fft.irfftn": _along_several(complex_(2, 2, 3), MATRIX),
        "fft.fftshift fft.ifftshift": [call(real(5)), call(complex_(3, 4)), *every(CUBE, axes=[1, (0, 1)])],
    },
    "numpy",
) | table(
    {
        "sqrtm logm": [call(_SPECTRUM), call(_DEFINITE)],
        "expm": [call(SQUARE)],
        "inv det": [call(_INVERTIBLE)],
        "cholesky": every(_DEFINITE, lower=[False, True]),
        "solve": [call(_INVERTIBLE, _TALL), call(_INVERTIBLE, _ROW)],
        "solve_triangular": [
            call(_SPECTRUM, _ROW),
            call(_SPECTRUM, _TALL),
            *every(_SPECTRUM, _TALL, trans=[0, 1, "N", "T"], lower=[False, True]),
            call(_SPECTRUM, _ROW, unit_diagonal=True),
        ],
        "solve_banded": [
            call(bands, real(sum(bands) + 1, 4, domain="above one"), VECTOR)
            for bands in [(1, 1), (0, 1), (1, 0), (2, 1)]
        ]
        + [call((1, 1), real(3, 4, domain="above one"), real(4, 2))],
        "solve_sylvester": [call(real(2, 2, domain="positive spectrum"), _SPECTRUM, MATRIX)],
        "solve_lyapunov solve_continuous_lyapunov": [call(_SPECTRUM, SQUARE)],
    },
    "scipy.linalg",
)
