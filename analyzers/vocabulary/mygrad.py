"""MyGrad's tensor as an operation sees it, and the calls that its layers promise to take."""

from __future__ import annotations

from typing import Any

from analyzers.dialects.inputs import Integers
from analyzers.dialects.signatures.calls import CUBE, MATRIX, SQUARE, VECTOR, Promise, call, every, real
from analyzers.interpreter.arrays import Array, Flavor
from analyzers.interpreter.library import Library
from analyzers.interpreter.values import Builtin
from analyzers.vocabulary.borrowing import recast
from analyzers.vocabulary.numpy import NUMPY, equip, functions
from analyzers.vocabulary.numpy.binding import as_array

#: Where a tensor keeps the gradient that `backward` was called with.
RECEIVED = "<gradient>"


def _backward(tensor: Array, grad: Any = None, **options: Any) -> None:
    tensor.extra = {RECEIVED: grad}


TENSOR = Flavor(
    "mygrad",
    methods={"backward": _backward},
    attributes={
        "data": lambda tensor: recast(tensor, NUMPY),
        "constant": lambda tensor: tensor.dtype.kind != "f",
    },
    rank=1,
)
equip(TENSOR, functions(NUMPY))


def as_tensor(value: Any, **options: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(as_tensor, value))
    return None if value is None else recast(as_array(NUMPY, value), TENSOR)


def is_tensor(value: Any) -> bool:
    return isinstance(value, Array) and value.flavor is TENSOR


LIBRARY = Library(
    {
        "mygrad.Tensor": Builtin("mygrad.Tensor", as_tensor, accepts=is_tensor),
        "mygrad._numpy_version.NP_IS_V2": True,
    },
    aliases={"mygrad.tensor_base": ("mygrad",)},
)

_LABELS = Integers((2,), high=3)
_WINDOWS = [(real(2, 2, 4, 3), real(3, 2, 2, 1)), (real(2, 3, 6), real(2, 3, 2))]
_KEYS = [1, (slice(None), -1), (..., slice(None, None, -2)), [0, 1, 0], ([1, 1], [2, 2])]
_ROWS = {
    "convnd": [
        call(x, w, stride=stride, **more)
        for x, w in _WINDOWS
        for stride, more in [(1, {}), (2, {"padding": 1}), (1, {"dilation": 2})]
    ],
    "maxpoolnd": [
        call(real(2, 4, 4), (2, 2), 2),
        call(real(2, 5), (3,), 1),
        call(real(3, 4), (2, 2), (1, 2)),
    ],
    "batchnorm": [call(x, real(3), real(3), eps=eps) for x in (real(4, 3), CUBE) for eps in (1e-8, 0.1)]
    + [call(CUBE, None, None, eps=0.1)],
    "softmaxcrossentropy multiclasshinge": [call(MATRIX, _LABELS), call(MATRIX, _LABELS, hinge=0.5)],
    "focalloss": [call(real(2, 3, domain="unit"), _LABELS, 0.7, gamma) for gamma in (2.0, 0, 0.5, 1)],
    "marginranking": [call(x, x, y, 0.5) for x, y in [(VECTOR, real(4, domain="signs")), (MATRIX, 1)]],
    "softmax logsoftmax": [call(MATRIX), call(VECTOR), *every(CUBE, axis=[0, None, (0, 2)])],
    "elu": [call(MATRIX, alpha) for alpha in (1.0, 0.5, 0.0, -1.5)],
    "getitem": [call(MATRIX, key) for key in _KEYS],
    "norm": [call(VECTOR), *every(CUBE, ord=[None, 1, 3, 0.5], axis=[1, -1], keepdims=[False, True])],
    "sum mean prod max min": [call(MATRIX), call(real()), call(SQUARE, axis=1)]
    + every(CUBE, axis=[None, 0, -1, (0, 2), (-1, 0)], keepdims=[False, True]),
    "variance stddev": every(CUBE, axis=[None, 0, -1, (0, 2)], keepdims=[False, True], ddof=[0, 1]),
}
#: By the name of the class, in lower case.
PROMISES = {name: Promise(calls) for names, calls in _ROWS.items() for name in names.split()}
