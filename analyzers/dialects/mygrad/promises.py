"""The calls that MyGrad's own functions promise to take. Most of them mirror NumPy's."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from analyzers.dialects import signatures
from analyzers.dialects.inputs import Floats, Integers
from analyzers.dialects.signatures.calls import CUBE, MATRIX, VECTOR, Promise, call, every, real, table
from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.values import Builtin, Class, Function
from analyzers.syntax import tree

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

LABELS = Integers((2,), high=3)
FILTERED = [(real(2, 2, 4, 3), real(3, 2, 2, 1)), (real(2, 3, 6), real(2, 3, 2))]
KEYS = [1, (slice(None), -1), (..., slice(None, None, -2)), [0, 1, 0], ([1, 1], [2, 2])]

PROMISES = table(
    {
        "conv_nd conv2d": [
            call(x, w, stride=stride, **more)
            for x, w in FILTERED
            for stride, more in [(1, {}), (2, {"padding": 1}), (1, {"dilation": 2})]
        ],
        "max_pool": [call(real(2, 4, 4), (2, 2), 2), call(real(2, 5), (3,), 1), call(CUBE, (2, 2), (1, 2))],
        "batchnorm": [call(x, gamma=real(3), beta=real(3), eps=0.1) for x in (real(4, 3), CUBE)]
        + every(CUBE, eps=[1e-8, 0.1]),
        "softmax_crossentropy multiclass_hinge": [call(MATRIX, LABELS), call(MATRIX, LABELS, hinge=0.5)],
        "focal_loss": every(real(2, 3, domain="unit"), LABELS, alpha=[0.7], gamma=[2.0, 0, 0.5, 1]),
        "margin_ranking_loss": [
            call(VECTOR, VECTOR, real(4, domain="signs"), 0.5),
            call(MATRIX, MATRIX, 1, 0.5),
        ],
        "softmax logsoftmax": [call(MATRIX), call(VECTOR), *every(CUBE, axis=[0, None, (0, 2)])],
        "elu": [call(MATRIX, alpha) for alpha in (1.0, 0.5, 0.0, -1.5)],
        "norm": [call(VECTOR), *every(CUBE, ord=[None, 1, 3, 0.5], axis=[1, -1], keepdims=[False, True])],
        "getitem": [call(MATRIX, key) for key in KEYS],
        "setitem": [call(MATRIX, real(3), 1), call(MATRIX, real(3, 3), [0, 1, 0]), call(MATRIX, real(), 0)],
    },
    "mygrad",
)


def documented(name: str) -> Promise | None:
    promise = PROMISES.get(f"mygrad.{name}") or signatures.PROMISES.get(f"numpy.{name}")
    if promise is None:
        return None
    # MyGrad has no complex numbers.
    calls = [
        one for one in promise.calls if not any(isinstance(x, Floats) and x.complex for x in one.arguments)
    ]
    return replace(promise, calls=calls)


def promise_for(cls: Class, entry: Function | None) -> Promise | None:
    if entry is not None:
        return documented(entry.node.name)
    ufunc = find_attribute(cls, "numpy_ufunc")
    return documented(ufunc.name.removeprefix("numpy.") if isinstance(ufunc, Builtin) else cls.name.lower())


def public_function(project: Project, cls: Class) -> Function | None:
    """The documented function that applies the operation. It is in its file or in `funcs.py` beside it."""
    own = cls.node.span.path
    for path in (own, posixpath.join(posixpath.dirname(own), "funcs.py")):
        module = project.module(path)
        for unit in module.units:
            if re.search(rf"\._op\(\s*{cls.name}\b", unit.code) and any(map(documented, unit.defines)):
                for statement in module.lower(unit):
                    if isinstance(statement, tree.Define) and isinstance(statement.value, tree.Lambda):
                        # Its decorators only register it with NumPy.
                        function: Function = evaluate(statement.value, module)
                        return function
    return None
