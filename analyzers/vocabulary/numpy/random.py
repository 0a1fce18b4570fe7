"""`numpy.random`. Every draw comes from the run's pinned generator, whatever seed the code sets."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Flavor, tensor_of
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Builtin, Namespace
from analyzers.vocabulary.lifting import to_int, to_shape
from analyzers.vocabulary.numpy.binding import Family, data, plain
from autograd_core import Tensor


def _size(size: Any, *parameters: Any) -> tuple[int, ...]:
    return to_shape(np.broadcast_shapes(*(data(p).shape for p in parameters)) if size is None else size)


def _unit(size: Any = None, dtype: Any = None) -> Tensor:
    return Tensor(run.random().random(_size(size)))


def _standard_normal(size: Any = None, dtype: Any = None) -> Tensor:
    return Tensor(run.random().standard_normal(_size(size)))


def _integers(low: Any, high: Any = None, size: Any = None, dtype: Any = None) -> Any:
    return run.random().integers(plain(low), plain(high), _size(size))


def _pool(a: Any) -> Tensor:
    return tensor_of(a) if data(a).ndim else Tensor(np.arange(*to_shape(to_int(a))))


def _choice(a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Tensor:
    pool = _pool(a)
    return pool[np.asarray(run.random().choice(len(pool), _size(size), plain(replace), plain(p)))]


def _generator(flavor: Flavor, seed: Any = None) -> Namespace:
    draws = Family(computed=_DRAWS).bind(flavor)
    draws["integers"] = draws["randint"]
    return Namespace({name: Builtin(f"numpy.random.{name}", draw) for name, draw in draws.items()})


_DRAWS: dict[str, Any] = {
    **dict.fromkeys(("random", "random_sample"), _unit),
    "rand": lambda *shape: _unit(shape),
    "standard_normal": _standard_normal,
    "randn": lambda *shape: _standard_normal(shape),
    "uniform": lambda low=0.0, high=1.0, size=None: (
        (tensor_of(high) - low) * _unit(_size(size, low, high)) + low
    ),
    "normal": lambda loc=0.0, scale=1.0, size=None: _standard_normal(_size(size, loc, scale)) * scale + loc,
    "gumbel": lambda loc=0.0, scale=1.0, size=None: (
        Tensor(run.random().gumbel(size=_size(size, loc, scale))) * scale + loc
    ),
    "exponential": lambda scale=1.0, size=None: (
        Tensor(run.random().exponential(size=_size(size, scale))) * scale
    ),
    "binomial": lambda n, p, size=None: run.random().binomial(plain(n), plain(p), _size(size, n, p)),
    "randint": _integers,
    "choice": _choice,
    "permutation": lambda x: _pool(x)[run.random().permutation(len(_pool(x)))],
    "seed": lambda seed=None: None,
}

FAMILY = Family(computed=_DRAWS, direct=dict.fromkeys(("RandomState", "default_rng"), _generator))
