"""Tells which domain an array that a caller made belongs to, beyond what chance would explain."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from analyzers.dialects.sampling import Data, adjoint


def close(left: Data, right: Data | float) -> bool:
    return bool(np.allclose(left, right, rtol=1e-5, atol=1e-7))


def is_square(x: Data) -> bool:
    return x.ndim > 1 and x.shape[-1] == x.shape[-2] > 1


def is_symmetric(x: Data) -> bool:
    return is_square(x) and close(x, adjoint(x))


def is_long(x: Data, axis: int = -1) -> bool:
    return x.ndim > max(axis, 0) and x.shape[axis] > 1


def is_doubled(x: Data) -> bool:
    return x.ndim > 0 and x.shape[-1] > 2 and x.shape[-1] % 2 == 0


#: The narrowest first.
STRUCTURES: dict[str, Callable[[Data], bool]] = {
    "diagonal": lambda x: is_square(x) and close(x * (1 - np.eye(x.shape[-1])), 0),
    "one hot": lambda x: is_long(x) and set(x.flat) == {0, 1} and close(x.sum(-1), 1),
    "binary": lambda x: set(x.flat) == {0, 1},
    "signs": lambda x: set(x.flat) == {-1, 1},
    "positive definite": lambda x: is_symmetric(x) and np.linalg.eigvalsh(x).min() > -1e-9,
    "symmetric": is_symmetric,
    "lower triangular": lambda x: is_square(x) and close(np.triu(x, 1), 0),
    "upper triangular": lambda x: is_square(x) and close(np.tril(x, -1), 0),
    "orthogonal": lambda x: is_square(x) and close(x @ adjoint(x), np.eye(x.shape[-1])),
    "simplex": lambda x: is_long(x) and x.real.min() >= 0 and close(x.sum(-1), 1),
    "channel simplex": lambda x: is_long(x, 1) and x.real.min() >= 0 and close(x.sum(1), 1),
    "unit norm": lambda x: is_long(x) and close(np.linalg.norm(x, axis=-1), 1),
    "equal halves": lambda x: is_doubled(x) and close(*np.split(x, 2, -1)),
    "equal pairs": lambda x: is_doubled(x) and close(x[..., ::2], x[..., 1::2]),
    "palindromic": lambda x: x.size > 2 and close(x, np.flip(x)),
}
RANGES: dict[str, Callable[[Data], bool]] = {
    "unit": lambda x: x.size > 3 and bool(np.all((x >= 0) & (x <= 1))) and np.ptp(x) > 0,
    "positive": lambda x: bool(np.all(x > 0)),
    "negative": lambda x: bool(np.all(x < 0)),
}


def structure_of(values: Data) -> str | None:
    """None for an array that is constant, as one that nothing has filled yet is."""
    if values.size < 2 or not np.isfinite(values).all() or np.all(values == values.flat[0]):
        return None
    return next((name for name, holds in STRUCTURES.items() if holds(values)), None)


def range_of(values: Data) -> str | None:
    is_real = values.size and values.dtype.kind == "f"
    return next((name for name, holds in RANGES.items() if holds(values)), None) if is_real else None
