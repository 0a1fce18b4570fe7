"""What TensorFlow's callers use: variables, random tensors, `GradientTape` and the gradient checker."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import DTYPES, Array, leaves, map_leaves
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.operations import truth
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Object, Opaque
from analyzers.runtime.checkers import check_function
from analyzers.runtime.engine import is_inexact, pull_back
from analyzers.runtime.recording import Recorder, recorder
from analyzers.vocabulary.lifting import known, to_number, to_shape
from analyzers.vocabulary.numpy import to_dtype
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.tensorflow.flavor import TENSORFLOW, listed, tensor
from autograd_core import Tensor
from autograd_core.differentiate import variable
from autograd_core.modes import Scope

#: How many tapes are recording.
TAPES = ContextVar("tapes", default=0)


def in_caller(what: str) -> Recorder:
    watching = recorder()
    if watching is None or watching.is_inside_operator:
        raise Unsupported(f"{what} is modelled only in the callers of an operator")
    return watching


def make_variable(initial_value: Any, trainable: Any = True, *, dtype: Any = None, name: Any = None) -> Array:
    watching, array = in_caller("`tf.Variable`"), tensor(initial_value, dtype)
    if truth(trainable) and is_inexact(array):
        array = array.like(Tensor(array.data, requires_grad=True))
        watching.learn(array)
    return array


class Tape(Object):
    """Everything is recorded anyway, so it only has to mark what it watches."""

    def __init__(self, persistent: Any = False) -> None:
        in_caller("`GradientTape`")

    @contextmanager
    def manage(self) -> Iterator[Tape]:
        with Scope((TAPES, TAPES.get() + 1)):
            yield self

    def attribute(self, name: str) -> Any:
        methods: Table = {"gradient": gradient, "watch": watch}
        return Builtin(name, methods[name]) if name in methods else MISSING


def watch(tensor: Any) -> None:
    for array in leaves(known(tensor)):
        if is_inexact(array) and not array.tensor.requires_grad:
            array.rebind(variable(array.tensor))


def gradient(target: Any, sources: Any, output_gradients: Any = None) -> Any:
    results = [one.tensor for one in leaves(known(target))]
    seeds = [one.tensor for one in leaves(output_gradients)] or [
        Tensor(np.ones_like(y.data)) for y in results
    ]
    variables = [one.tensor for one in leaves(known(sources))]
    found = iter(pull_back(list(zip(results, seeds, strict=True)), variables, create_graph=TAPES.get() > 0))
    return map_leaves(lambda x: None if (one := next(found)) is None else x.like(one), sources)


def compute_gradient(f: Any, x: Any, delta: Any = None) -> tuple[Opaque, Opaque]:
    check_function(f, [tensor(one) for one in iterate(x)], {}, 1)
    return Opaque("the checker's Jacobians are not computed"), Opaque(
        "the checker's Jacobians are not computed"
    )


def drawn(values: Any, dtype: Any) -> Array:
    kind = DTYPES["float32"] if dtype is None else to_dtype(dtype)
    return Array(Tensor(np.floor(values) if kind.kind == "i" else values), TENSORFLOW).cast(kind)


def normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None) -> Array:
    return drawn(run.random().normal(to_number(mean), to_number(stddev), to_shape(listed(shape))), dtype)


def uniform(shape: Any, minval: Any = 0, maxval: Any = None, dtype: Any = None, seed: Any = None) -> Array:
    limits = to_number(minval), 1 if maxval is None else to_number(maxval)
    return drawn(run.random().uniform(*limits, to_shape(listed(shape))), dtype)


FUNCTIONS: Table = {
    "GradientTape": Tape,
    "Variable": make_variable,
    "random.normal": normal,
    "random.set_seed": lambda seed: None,
    "random.uniform": uniform,
    "test.compute_gradient": compute_gradient,
}
