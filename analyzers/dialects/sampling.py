"""Random arrays from each domain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, prod
from typing import Any

import numpy as np

from analyzers.dialects.inputs import Floats, Integers, Mask
from analyzers.dialects.shapes import Sizes, resolve
from autograd_core import Tensor, ops

Data = np.ndarray[Any, Any]
Random = np.random.Generator


@dataclass(frozen=True)
class Domain:
    #: Turns values of both signs, with magnitudes from 0.2 to 2, into members.
    shape: Callable[[Data], Data]
    #: The open interval in which each element may vary freely; None if the elements depend on each other.
    interval: tuple[float, float] | None = None
    #: Removes the part of a gradient that points out of the domain, which no caller can observe.
    project: Callable[[Tensor], Tensor] | None = None


def adjoint(matrix: Data) -> Data:
    return np.conj(np.swapaxes(matrix, -1, -2))


def with_spectrum(matrix: Data, low: float, high: float) -> Data:
    """A Hermitian matrix whose eigenvalues are well apart, in magnitude too."""
    basis = np.linalg.qr(matrix)[0]
    spectrum = np.linspace(low, high, matrix.shape[-1]) + 0.05 * matrix.real[..., 0, :]
    result = (basis * spectrum[..., None, :]) @ adjoint(basis)
    return np.asarray((result + adjoint(result)) / 2)


def with_strong_diagonal(matrix: Data) -> Data:
    steps = 2.0 + np.arange(matrix.shape[-1])
    return np.asarray(0.3 * matrix + steps * np.eye(*matrix.shape[-2:]))


def hermitian_part(gradient: Tensor) -> Tensor:
    return (gradient + ops.conj(ops.swapaxes(gradient, -1, -2))) * 0.5


def diagonal_part(matrix: Tensor) -> Tensor:
    return ops.where(np.eye(matrix.shape[-2], matrix.shape[-1], dtype=bool), matrix, 0.0)


def between(low: float, high: float) -> Domain:
    def spread(values: Data) -> Data:
        share = 0.5 + np.sign(values.real) * (np.abs(values.real) - 0.15) / 4.3
        return np.asarray(
            low + (high - low) * share + (0.3j * values.imag if values.dtype.kind == "c" else 0)
        )

    return Domain(spread, (low, high))


def reversed_copy(values: Data) -> Data:
    return np.flip(values)


DOMAINS: dict[str, Domain] = {
    "real": Domain(lambda x: x, (-inf, inf)),
    "positive": Domain(lambda x: x * np.sign(x.real), (0, inf)),
    "negative": Domain(lambda x: -x * np.sign(x.real), (-inf, 0)),
    "above one": Domain(lambda x: 1 + x * np.sign(x.real), (1, inf)),
    "unit": between(0, 1),
    "signed unit": between(-1, 1),
    "small": Domain(lambda x: 0.15 * x, (-0.35, 0.35)),
    "tiny": Domain(lambda x: 1e-12 * np.abs(x)),
    "simplex": Domain(lambda x: np.abs(x) / np.abs(x).sum(axis=-1, keepdims=True)),
    "channel simplex": Domain(lambda x: np.abs(x) / np.abs(x).sum(axis=1, keepdims=True)),
    "binary": Domain(lambda x: (x.real > 0).astype(float)),
    "one hot": Domain(lambda x: (x.real == x.real.max(axis=-1, keepdims=True)).astype(float)),
    "signs": Domain(lambda x: np.sign(x.real)),
    "unit norm": Domain(lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True)),
    "sorted": Domain(lambda x: np.sort(x, axis=-1)),
    "equal halves": Domain(lambda x: np.tile(x[..., : x.shape[-1] // 2], 2)),
    "equal pairs": Domain(lambda x: np.repeat(x[..., : x.shape[-1] // 2], 2, axis=-1)),
    "palindromic": Domain(lambda x: (x + reversed_copy(x)) / 2 + 0.1),
    "symmetric": Domain(lambda x: with_spectrum(x, -1.1, 2.9), project=hermitian_part),
    "positive definite": Domain(lambda x: with_spectrum(x, 0.7, 3.1), project=hermitian_part),
    "invertible": Domain(lambda x: with_strong_diagonal(x) * np.sign(x.real[..., :1, :])),
    "positive spectrum": Domain(with_strong_diagonal),
    "lower triangular": Domain(lambda x: np.tril(with_strong_diagonal(x)), project=ops.tril),
    "upper triangular": Domain(lambda x: np.triu(with_strong_diagonal(x)), project=ops.triu),
    "diagonal": Domain(lambda x: diagonal_part(Tensor(with_strong_diagonal(x))).data, project=diagonal_part),
    "orthogonal": Domain(lambda x: np.linalg.qr(x)[0]),
}
SQUARE_DOMAINS = ("symmetric", "positive definite")


def domain_of(spec: Floats) -> Domain:
    return DOMAINS[spec.domain] if isinstance(spec.domain, str) else between(*spec.domain)


def signed(shape: Sizes, random: Random, low: float = 0.2) -> Data:
    """Values of both signs, away from zero and from each other."""
    count = prod(shape)
    magnitudes = low + (2 - low) * (random.permutation(count) + random.uniform(0.2, 0.8, count)) / max(
        count, 1
    )
    signs = np.where((random.permutation(count) + random.integers(2)) % 2, -1.0, 1.0)
    return np.asarray(magnitudes * signs).reshape(shape)


def draw(spec: Floats | Integers | Mask, main: Sizes, random: Random) -> Data:
    """Raises IndexError or ValueError if the domain or relation does not apply to this shape."""
    shape = resolve(spec.shape, main)
    if isinstance(spec, Mask):
        return draw_mask(shape, random)
    if isinstance(spec, Integers):
        return draw_integers(spec, shape, main, random)
    if spec.domain in SQUARE_DOMAINS and shape[-1] != shape[-2]:
        raise ValueError("not square")
    values = signed(shape, random)
    if spec.complex:
        values = values + 1j * signed(shape, random)
    values = np.asarray(domain_of(spec).shape(values))
    if values.shape != shape:
        raise ValueError("the domain has no member of this shape")
    if spec.domain in ("simplex", "channel simplex", "unit norm", "orthogonal") and np.all(
        np.abs(values) == 1
    ):
        raise ValueError("the axis is too short for this domain to say anything")
    if spec.layout is not None and spec.domain not in SQUARE_DOMAINS:
        if len(shape) < 2:
            raise ValueError("a sparse array is a matrix")
        values = values * ((random.uniform(size=shape) < 0.7) | np.eye(shape[-2], shape[-1], dtype=bool))
    return np.asarray(values, dtype=complex if spec.complex else float)


def draw_mask(shape: Sizes, random: Random) -> Data:
    """Every row and column holds both values: one that is masked throughout is no ordinary input."""
    places = sum(np.ix_(*map(random.permutation, shape))) if shape else 1
    return np.asarray(places % (2 if len(shape) > 1 and 2 in shape else 3) > 0)


def draw_integers(spec: Integers, shape: Sizes, main: Sizes, random: Random) -> Data:
    """Values repeat only when there are too few to go round."""
    count = prod(shape)
    if spec.distinct:
        high = spec.low + (shape[-1] if shape else 1) if spec.high is None else spec.high
        rows = [
            random.permutation(min(high - spec.low, 10_000))[: shape[-1] if shape else 1]
            for _ in range(prod(shape[:-1]))
        ]
        return np.asarray(np.array(rows) + spec.low).reshape(shape)
    high = max(min(main, default=1), spec.low + 1) if spec.high is None else spec.high
    if high - spec.low > 10_000:
        return np.asarray(random.integers(spec.low, high, shape))
    return np.asarray(np.resize(random.permutation(high - spec.low), count) + spec.low).reshape(shape)


def draw_cotangents(outputs: Sequence[Tensor], style: str, seed: int) -> list[Data]:
    random = np.random.default_rng([seed, 2])
    drawn = []
    for place, output in enumerate(outputs):
        values = signed(output.shape, random, low=0.5)
        # A lone upstream gradient near 1 would hide a missing factor.
        values = (
            np.where(np.abs(np.abs(values) - 1) < 0.2, values * 1.6, values) if values.size < 3 else values
        )
        if output.data.dtype.kind == "c":
            values = values + 1j * signed(output.shape, random, low=0.5)
        if style == "uniform" and values.size:
            values = np.full_like(values, values.flat[0])
        kept = np.arange(values.size).reshape(values.shape) % 2
        scales = {"large": 300, "partly zero": kept}
        scales |= {"first only": place == 0, "last only": place == len(outputs) - 1}
        drawn.append(np.asarray(values * scales.get(style, 1)))
    return drawn
