"""The calls that autograd's own primitives take, where NumPy has no function to say so."""

from __future__ import annotations

from analyzers.dialects.inputs import Integers, Mask
from analyzers.dialects.signatures.calls import CUBE, MATRIX, SCALAR, VECTOR, call, every, real, table

_MODES = ["full", "valid"]
_CONTRACTED = [1, ([1], [0]), (-1, 0)]

PROMISES = table(
    {
        "concatenate_args": [
            call(0, MATRIX, real(1, 3)),
            call(-1, MATRIX, real(2, 1), real(2, 2)),
            call(0, VECTOR),
        ],
        "__getitem__ take": [
            call(CUBE, key)
            for key in (
                1,
                slice(None, None, -1),
                (..., 0),
                (0, None),
                [1, 0, 1],
                Integers((4,), 0, 2),
                Mask((2, 3)),
            )
        ],
        "make_diagonal": [call(x, 0, -1, -2) for x in (VECTOR, MATRIX)],
        "truncate_pad": [call(MATRIX, shape) for shape in ((1, 4), (2, 3))],
        "convolve": [
            *every(VECTOR, real(2), mode=[*_MODES, "same"]),
            *every(real(2), VECTOR, mode=[*_MODES, "same"]),
            *every(real(3, 4), real(3, 2), mode=_MODES),
            *every(CUBE, real(3, 2), axes=[([2], [1])], dot_axes=[([1], [0])], mode=_MODES),
        ],
        "array_from_args": [call((), {}, MATRIX, MATRIX), call((), {}, SCALAR, SCALAR, SCALAR)],
        "_array_from_scalar_or_array": [call((), options, MATRIX) for options in ({}, {"ndmin": 4})],
        "tensordot_adjoint_0": [call(real(3, 4), real(2, 4), axes, 2, 2) for axes in _CONTRACTED],
        "tensordot_adjoint_1": [call(MATRIX, real(2, 4), axes, 2, 2) for axes in _CONTRACTED],
        "_astype": [call(MATRIX, "float32"), call(SCALAR, "complex128")],
    },
    "autograd",
)
