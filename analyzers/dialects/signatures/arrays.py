"""NumPy's elementwise functions, reductions and rearrangements."""

from __future__ import annotations

from analyzers.dialects.inputs import Floats, Mask
from analyzers.dialects.signatures.calls import (
    CUBE,
    MATRIX,
    SCALAR,
    SQUARE,
    VECTOR,
    Call,
    Promise,
    call,
    complex_,
    every,
    pointwise,
    real,
    table,
)

_ANY = Floats()
_EVEN = real(3, 3, 3)


def _reductions(*more: Call) -> list[Call]:
    return [
        call(MATRIX),
        call(VECTOR),
        call(SCALAR),
        call(MATRIX, keepdims=True),
        call(SQUARE, axis=1),
        call(real(2, 1), axis=1),
        *every(CUBE, axis=[0, -1, (0, 2)], keepdims=[False, True]),
        call(_EVEN, axis=(-1, -2)),
        *more,
    ]


def _splits(axis: int) -> list[Call]:
    shape = [2, 3, 2]
    shape[axis] = 4
    return [call(real(*shape), 2), call(real(*shape), [1, 3])]


PROMISES = table(
    {
        "negative positive abs absolute reciprocal square exp exp2 expm1 sin cos tan sinh cosh tanh arctan "
        "arcsinh conj conjugate real imag": pointwise("real", takes_complex=True),
        "fabs cbrt sinc sign floor ceil rint trunc deg2rad rad2deg degrees radians nan_to_num "
        "real_if_close": pointwise("real"),
        "sqrt log log2 log10 log1p": pointwise("positive", takes_complex=True),
        "arcsin arccos arctanh": pointwise("signed unit", takes_complex=True),
        "arccosh": pointwise("above one", takes_complex=True),
        "angle": [call(complex_(2, 3)), call(MATRIX)],
        "add subtract multiply divide true_divide": Promise(
            [call(_ANY, _ANY), call(MATRIX, complex_(3)), call(complex_(3), MATRIX)], True, True, True
        ),
        "maximum minimum fmax fmin logaddexp logaddexp2 mod remainder fmod arctan2 hypot copysign": pointwise(
            "real", "real"
        ),
        "power float_power": Promise(
            [
                call(Floats(domain="positive"), _ANY),
                call(0.0, Floats(domain="above one")),
                *(call(_ANY, n) for n in (0, 1, 2, 3, -1, 2.0)),
            ],
            True,
            True,
        ),
        "clip": Promise([call(_ANY, -0.5, 0.7), call(_ANY, 0.0, None), call(_ANY, None, 0.5)], True),
        "where": [
            call(Mask((2, 3)), MATRIX, MATRIX),
            call(Mask((2, 3)), real(3), MATRIX),
            call(Mask((2, 3)), MATRIX, SCALAR),
        ],
        "sum mean prod": _reductions(call(complex_(2, 3), axis=0)),
        "max min amax amin median ptp nansum nanmean nanmax nanmin": _reductions(),
        "var std": _reductions(
            call(complex_(2, 3), axis=1), call(MATRIX, ddof=1), call(CUBE, axis=1, ddof=1)
        ),
        "cumsum cumprod": [call(VECTOR), call(MATRIX), call(SQUARE, axis=1), *every(CUBE, axis=[0, 1, -1])],
        "diff": [call(VECTOR), call(real(1, 2), axis=0), *every(CUBE, n=[0, 1, 2, 3], axis=[1, -1])],
        "gradient": [call(real(5)), call(real(4, 5)), *every(real(4, 5), axis=[0, -1, (1, 0)])],
        "sort": [call(real(5)), call(SQUARE), call(MATRIX, axis=0)],
        "msort": [call(real(5))],
        "partition": [call(real(5), 2), call(SQUARE, 1)],
        "reshape": [call(MATRIX, (3, 2)), call(CUBE, (-1,)), call(CUBE, (4, 6), order="F")],
        "ravel": [call(MATRIX), call(CUBE, order="F")],
        "squeeze": [call(real(1, 3, 1)), *every(real(1, 3, 1), axis=[0, -1, (0, 2)])],
        "expand_dims": [call(MATRIX, axis) for axis in (0, 1, -1)],
        "atleast_1d atleast_2d atleast_3d": [call(x) for x in (VECTOR, SCALAR, MATRIX, CUBE)],
        "broadcast_to": [call(real(1, 3), (2, 3)), call(real(2, 1, 1), (2, 3, 1)), call(real(3), (2, 3))],
        "transpose": [call(MATRIX), call(CUBE), *every(CUBE, axes=[(1, 2, 0), (0, 2, 1), (-1, 0, 1)])],
        "swapaxes": [call(CUBE, 0, 1), call(CUBE, -1, 0), call(_EVEN, 1, 2)],
        "moveaxis": [call(CUBE, 0, 2), call(_EVEN, -1, 0), call(CUBE, (0, 1), (2, 0))],
        "rollaxis": [call(CUBE, 2), *(call(CUBE, axis, start) for axis in (0, 1, 2, -1) for start in (1, 3))],
        "roll": [call(MATRIX, 1), call(CUBE, -1, axis=1), call(CUBE, 5, axis=-1)],
        "flip": [call(MATRIX), *every(CUBE, axis=[1, -1, (0, 2)])],
        "flipud fliplr": [call(MATRIX), call(CUBE)],
        "rot90": [call(MATRIX), call(SQUARE), *every(CUBE, k=[2, -1]), call(CUBE, axes=(1, 2))],
        "split": [*_splits(0), call(CUBE, 2, axis=-1), call(CUBE, [1], axis=1)],
        "array_split": [*_splits(0), call(real(5), 3), call(CUBE, 2, axis=1)],
        "vsplit": _splits(0),
        "hsplit": _splits(1),
        "dsplit": _splits(2),
        "repeat": [
            call(MATRIX, 2),
            call(real(1, 3), 2, axis=0),
            *every(MATRIX, 2, axis=[0, 1, -1]),
            call(MATRIX, 1, axis=1),
        ],
        "tile": [
            call(real(3), 2),
            call(MATRIX, (2, 3)),
            call(real(3), (2, 2)),
            call(MATRIX, 2),
            call(SCALAR, 2),
        ],
        "pad": [
            call(MATRIX, width, "constant")
            for width in (1, 0, (2,), (1, 2), (1, 0), ((1, 2),), ((0, 2), (1, 0)))
        ]
        + [call(MATRIX, 1, "constant", constant_values=2.0), call(MATRIX, 1, "edge")],
        "diag": [
            call(VECTOR),
            call(SQUARE),
            *every(VECTOR, k=[1, -2]),
            *every(SQUARE, k=[1, -1]),
            call(MATRIX),
        ],
        "diagonal": [call(SQUARE), call(real(2, 3, 3), 0, -1, -2), call(CUBE, 1, 1, 2)],
        "trace": [
            call(SQUARE),
            call(MATRIX),
            call(CUBE),
            *every(MATRIX, offset=[1, -1]),
            call(CUBE, 0, 1, 2),
        ],
        "tril triu": [call(SQUARE), call(CUBE), *every(MATRIX, k=[1, -1])],
        "take": [call(VECTOR, [2, 0, 2]), *every(CUBE, [1, 1, 0], axis=[None, 1, -1])],
        "full": [call((2, 3), SCALAR), call(3, SCALAR), call((2, 3), real(3))],
        "linspace": [call(SCALAR, SCALAR, count) for count in (4, 1, 0)]
        + [call(SCALAR, SCALAR, 4, endpoint=False)],
        "copy": [call(MATRIX)],
        "astype": [call(MATRIX, "float32"), call(MATRIX, "complex128")],
    },
    "numpy",
)
