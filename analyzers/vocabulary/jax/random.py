"""`jax.random`. As in JAX a key decides its draws, but they are other numbers than JAX's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import DTYPES, Array, tensor_of
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import check_size, run
from analyzers.vocabulary.jax.flavor import JAX, array
from analyzers.vocabulary.lifting import to_int, to_shape
from analyzers.vocabulary.numpy import to_dtype
from analyzers.vocabulary.numpy.binding import Table
from autograd_core import Tensor

WORD = 2**32


def source_of(*keys: Any) -> np.random.Generator:
    run.random()  # counts the draw
    words = np.concatenate([np.ravel(tensor_of(key).data) for key in keys])
    if words.dtype.kind != "i":
        raise Raised("TypeError", "a key must hold integers", inferred=True)
    return np.random.default_rng([run.salt, *(words % WORD).tolist()])


def keys_from(source: np.random.Generator, *shape: int) -> Array:
    check_size(np.prod(shape, dtype=float))
    return Array(Tensor(source.integers(WORD, size=(*shape, 2))), JAX, DTYPES["uint32"])


def new_key() -> Array:
    return keys_from(run.random())


def floats(draw: Callable[..., Any]) -> Callable[..., Array]:
    def sample(key: Any, shape: Any = (), dtype: Any = None) -> Array:
        values = Tensor(draw(source_of(key), size=to_shape(shape)))
        return Array(values, JAX, DTYPES["float32"] if dtype is None else to_dtype(dtype))

    return sample


def uniform(key: Any, shape: Any = (), dtype: Any = None, minval: Any = 0.0, maxval: Any = 1.0) -> Array:
    unit, low = floats(np.random.Generator.uniform)(key, shape, dtype), tensor_of(minval)
    return unit.like(low + unit.tensor * (tensor_of(maxval) - low))


def bernoulli(key: Any, p: Any = 0.5, shape: Any = None) -> Array:
    chance = tensor_of(p).data
    return array(Tensor(source_of(key).random(chance.shape if shape is None else to_shape(shape)) < chance))


def randint(key: Any, shape: Any, minval: Any, maxval: Any, dtype: Any = None) -> Array:
    return array(Tensor(source_of(key).integers(to_int(minval), to_int(maxval), to_shape(shape))))


FUNCTIONS: Table = {
    **dict.fromkeys(
        ("PRNGKey", "key"), lambda seed: Array(Tensor([0, to_int(seed) % WORD]), JAX, DTYPES["uint32"])
    ),
    "bernoulli": bernoulli,
    "fold_in": lambda key, data: keys_from(source_of(key, data)),
    "gumbel": floats(np.random.Generator.gumbel),
    "normal": floats(np.random.Generator.normal),
    "randint": randint,
    "split": lambda key, num=2: keys_from(source_of(key), *to_shape(num)),
    "uniform": uniform,
}
