"""The points at which differentiation tends to go wrong, the most ordinary first."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import combinations

import numpy as np

from analyzers.dialects.sampling import Data
from analyzers.plain.subjects import Sample

MOST_THRESHOLDS = 4
#: Larger matrices are images or weights, and no rotations.
LARGEST_ROTATION = 4


def patterns(data: Data, thresholds: Iterable[float]) -> Iterator[tuple[str, Data]]:
    """Each with its wording, to follow the array's name."""
    shape = data.shape
    last = np.indices(shape)[-1] if shape else np.zeros((), int)
    is_square = 2 <= len(shape) <= 3 and shape[-1] == shape[-2] <= LARGEST_ROTATION
    if is_square:
        yield "is the identity", np.broadcast_to(np.eye(shape[-1]), shape)
        if shape[-1] > 2:
            yield "is a half turn", np.broadcast_to(np.diag([1.0, -1.0, -1.0, 1.0][: shape[-1]]), shape)
    yield "is zero", np.zeros(shape)
    if shape and shape[-1] > 1:
        yield "has a zero coordinate", np.where(last == 0, 0.0, data)
        for axis in dict.fromkeys((0, 1, shape[-1] - 1)) if shape[-1] <= LARGEST_ROTATION else (0,):
            yield "is a unit axis", (last == axis) * 1.0
    yield "is one", np.ones(shape)
    if len(shape) > 1 and shape[-2] > 1:
        yield "holds equal points", np.broadcast_to(data[..., :1, :], shape)
    for threshold in sorted(one for one in thresholds if 0 < abs(one) < 1e6 and one != 1)[:MOST_THRESHOLDS]:
        yield f"is {threshold:g}", np.full(shape, threshold)


def extremes(sample: Sample, at: int, thresholds: Collection[float]) -> Iterator[Sample]:
    """What a caller never makes negative is a colour or a probability, with a range of its own."""
    name, data = sample.floats[at][0], sample.values[at]
    is_signed = min(thresholds, default=1) <= 0 if sample.is_invented else (data < 0).any()
    if is_signed:
        yield sample.at({at: -data}, f"`{name}` changes sign", is_extreme=True)
    first = np.indices(data.shape)[-1] == 0 if data.ndim else True
    for size in (100.0, 1000.0) * bool(is_signed or sample.is_invented) + (-100.0, -1000.0) * bool(is_signed):
        yield sample.at({at: np.where(first, size, data)}, f"`{name}` holds {size:,.0f} in float32", True)


def special_points(sample: Sample, thresholds: Collection[float], has_logits: bool) -> Iterator[Sample]:
    """Minus infinity is an ordinary value only for what goes into an exponential."""
    names, values, varied = [name for name, _ in sample.floats], sample.values, sample.varied
    for mask in sample.masks:
        for at in (one for one in varied if values[one].shape == mask.shape):
            for filling in (1000.0, -np.inf)[: 1 + has_logits]:
                changed = np.where(mask, values[at], filling)
                yield sample.at({at: changed}, f"`{names[at]}` holds {filling:,.0f} under its mask")
    for at, other in combinations(varied, 2):
        if values[other].shape == values[at].shape:
            yield sample.at({at: values[other]}, f"`{names[at]}` equals `{names[other]}`")
    for at in varied:
        for words, data in patterns(values[at], thresholds):
            yield sample.at({at: np.array(data)}, f"`{names[at]}` {words}")
        yield from extremes(sample, at, thresholds)
