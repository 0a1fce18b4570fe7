"""Random numbers. The draws are not PyTorch's, but a seed or a saved state repeats them as it does there."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.arrays import WIDEST, Array, tensor_of
from analyzers.interpreter.outcomes import Cause
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Object
from analyzers.vocabulary.lifting import HostFunction, known, to_int, to_number, to_shape
from analyzers.vocabulary.torch.creation import constant, created, factories
from analyzers.vocabulary.torch.in_place import copy_into
from analyzers.vocabulary.torch.table import Table, modelled, require
from autograd_core import Tensor

SEEDS = 2**62


class Generator(Object):
    types = ("torch.Generator",)

    def __init__(self, device: Any = None) -> None:
        self.seed(0)

    def seed(self, seed: Any) -> Generator:
        self.source = np.random.default_rng(to_int(seed) % SEEDS + run.salt)
        return self

    def attribute(self, name: str) -> Any:
        return Builtin("torch.Generator.manual_seed", self.seed) if name == "manual_seed" else MISSING


def _source(generator: Any = None) -> np.random.Generator:
    shared = run.random()  # counts the draw
    modelled(generator is None or isinstance(known(generator), Generator), "this generator")
    return shared if generator is None else generator.source


def _manual_seed(seed: Any) -> None:
    run.pin(to_int(seed) % SEEDS)


def _get_rng_state() -> Array:
    """The state is a seed, from which the draws go on. Every device has the same."""
    seed = run.seed if run.generator is None else int(_source().integers(SEEDS))
    run.pin(seed)
    return created(seed)


def _drawing(name: str, draw: HostFunction) -> Table:
    """`torch.name` and `torch.name_like`, from `draw(source, shape)`."""

    def form(key: str) -> HostFunction:
        def sample(*arguments: Any, generator: Any = None, **options: Any) -> Any:
            source = _source(generator)
            array = factories(name, lambda shape: draw(source, shape))[key](*arguments, **options)
            if array.dtype.kind == "c":
                # A complex normal has a variance of 1 in all.
                both = (array.data + 1j * draw(source, array.shape)) * (0.5**0.5 if name == "randn" else 1)
                return factories(name, lambda shape: both)[key](*arguments, **options)
            modelled(array.dtype.kind == "f", f"`{name}` for the dtype {array.dtype.name}")
            return array

        return sample

    return {key: form(key) for key in (f"torch.{name}", f"torch.{name}_like")}


def _randint(*arguments: Any, generator: Any = None, **options: Any) -> Array:
    size = options.pop("size") if "size" in options else arguments[-1]
    bounds = [bound for bound in arguments if bound is not size]
    bounds += [options.pop(name) for name in ("low", "high") if name in options]
    low, high = map(to_int, [0, *bounds][-2:])
    return created(_source(generator).integers(low, high, to_shape(size)), WIDEST["i"], **options)


def _coins(shape: tuple[int, ...], p: Any, generator: Any) -> Tensor:
    chance = np.broadcast_to(tensor_of(p).data, shape)
    require(
        ((chance >= 0) & (chance <= 1)).all(),
        "probabilities must be between 0 and 1",
        Cause.NOT_A_PROBABILITY,
    )
    return Tensor(_source(generator).random(shape) < chance)


def _normal(
    mean: Any = 0.0, std: Any = 1.0, size: Any = None, *, generator: Any = None, **options: Any
) -> Array:
    centre, spread = tensor_of(mean), tensor_of(std)
    require((spread.data >= 0).all(), "the standard deviation cannot be negative")
    shape = np.broadcast_shapes(centre.shape, spread.shape) if size is None else to_shape(size)
    dtype = next((value.dtype for value in (mean, std) if isinstance(value, Array)), None)
    return created(centre + spread * _source(generator).standard_normal(shape), dtype, **options)


def _multinomial(input: Array, num_samples: Any, replacement: Any = False, *, generator: Any = None) -> Array:
    require(input.ndim in (1, 2) and (input.data >= 0).all(), "expected rows of non-negative weights")
    source, (count,) = _source(generator), to_shape(num_samples)
    rows = [
        source.choice(len(weights), count, bool(replacement), weights / weights.sum())
        for weights in np.atleast_2d(input.data)
    ]
    return created(np.reshape(rows, (*input.shape[:-1], count)))


def _uniform(input: Array, low: Any = 0.0, /, to: Any = 1.0, *, generator: Any = None) -> Array:
    start, end = tensor_of(low), tensor_of(to)
    return _overwritten(input, start + (end - start) * _source(generator).random(input.shape))


def _overwritten(input: Array, values: Tensor) -> Array:
    modelled(input.dtype.kind == "f", f"a continuous draw for the dtype {input.dtype.name}")
    return copy_into(input, constant(values))


TABLE: Table = {
    **_drawing("rand", lambda source, shape: source.random(shape)),
    **_drawing("randn", lambda source, shape: source.standard_normal(shape)),
    "torch.randint": _randint,
    "torch.randint_like": lambda input, *bounds, dtype=None, **options: _randint(
        *bounds, size=input.shape, dtype=dtype or input.dtype, **options
    ),
    "torch.randperm": lambda n, *, generator=None, **options: created(
        _source(generator).permutation(*to_shape(n)), **options
    ),
    "bernoulli": lambda input, p=None, *, generator=None: created(
        _coins(input.shape, input if p is None else p, generator), input.dtype
    ),
    "torch.normal": _normal,
    "torch.poisson": lambda input, generator=None: created(
        _source(generator).poisson(input.data), input.dtype
    ),
    "multinomial": _multinomial,
    ".bernoulli_": lambda input, p=0.5, *, generator=None: copy_into(
        input, _coins(input.shape, p, generator)
    ),
    ".uniform_": _uniform,
    ".normal_": lambda input, mean=0.0, std=1.0, *, generator=None: _overwritten(
        input, _normal(mean, std, input.shape, generator=generator).tensor
    ),
    ".exponential_": lambda input, lambd=1.0, *, generator=None: _overwritten(
        input, Tensor(_source(generator).exponential(1 / to_number(lambd), input.shape))
    ),
    ".random_": lambda input, bound, *more, generator=None: copy_into(
        input, _randint(bound, *more, size=input.shape, generator=generator)
    ),
    "torch.Generator": Generator,
    "torch.manual_seed random.manual_seed": _manual_seed,
    "torch.get_rng_state random.get_rng_state": _get_rng_state,
    "torch.set_rng_state random.set_rng_state": lambda new_state: _manual_seed(new_state),
    "cuda.get_rng_state": lambda device=None: _get_rng_state(),
    "cuda.set_rng_state": lambda new_state, device=None: _manual_seed(new_state),
    "cuda.manual_seed cuda.manual_seed_all": lambda seed: None,
}
