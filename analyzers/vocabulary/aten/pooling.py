"""Pooling. An index counts the elements of one plane."""

from __future__ import annotations

import math
from itertools import product
from typing import Any

import numpy as np

from analyzers.interpreter.state import run
from analyzers.vocabulary.lifting import HostFunction, to_ints, to_shape
from analyzers.vocabulary.torch import resampling, spatial
from analyzers.vocabulary.torch.indexing import checked_indices
from analyzers.vocabulary.torch.table import Table, computed, require
from autograd_core import Tensor, ops


def _largest(input: Tensor, sizes: tuple[int, ...], window: HostFunction) -> Any:
    """`window(plane, axis, position)` is the range along that axis that one result looks at."""
    spatial.check_rank(input, len(sizes))
    space = input.shape[-len(sizes) :]
    planes = ops.reshape(input, (-1, math.prod(space)))
    numbered = np.arange(planes.shape[1]).reshape(space)
    winners = np.zeros(to_shape((len(planes), *sizes)), int)
    run.spend(winners.size // 8)
    for plane, *place in product(*map(range, winners.shape)):
        seen = numbered[tuple(slice(*window(plane, axis, at)) for axis, at in enumerate(place))].ravel()
        winners[(plane, *place)] = seen[planes.data[plane, seen].argmax()]
    shape = (*input.shape[: -len(sizes)], *sizes)
    values = ops.take_along_axis(planes, winners.reshape(len(planes), -1))
    return ops.reshape(values, shape), winners.reshape(shape)


def _adaptive_max_pool(input: Tensor, output_size: Any) -> Any:
    sizes = to_shape(output_size)
    space = input.shape[-len(sizes) :]

    def window(plane: int, axis: int, at: int) -> tuple[int, int]:
        return at * space[axis] // sizes[axis], -(-(at + 1) * space[axis] // sizes[axis])

    return _largest(input, sizes, window)


def _fractional_max_pool(input: Tensor, kernel_size: Any, output_size: Any, random_samples: Tensor) -> Any:
    sizes, kernel = to_shape(output_size), to_ints(kernel_size)
    space, samples = input.shape[-len(sizes) :], random_samples.data.reshape(-1, len(sizes))
    samples = samples[:, ::-1] if len(sizes) == 2 else samples

    def window(plane: int, axis: int, at: int) -> tuple[int, int]:
        start = space[axis] - kernel[axis]
        if at < sizes[axis] - 1:
            step, sample = start / (sizes[axis] - 1), samples[plane, axis]
            start = int((at + sample) * step) - int(sample * step)
        return start, start + kernel[axis]

    return _largest(input, sizes, window)


def _to_winners(rank: int) -> HostFunction:
    """The backward of any pooling that keeps its indices, which leave nothing for the geometry to say."""

    def backward(grad: Tensor, input: Tensor, indices: Tensor, **geometry: Any) -> Tensor:
        require(grad.shape == indices.shape, f"the gradient should have shape {indices.shape}")
        planes, area = math.prod(input.shape[:-rank]), math.prod(input.shape[-rank:])
        key = np.arange(planes)[:, None], checked_indices(indices, area).reshape(planes, -1)
        sums = ops.index_put(np.zeros((planes, area)), key, ops.reshape(grad, (planes, -1)), True)
        return ops.reshape(sums, input.shape)

    return backward


def _ranked(rank: int) -> Table:
    pool = spatial.max_pool(rank)
    return {
        f"avg_pool{rank}d": spatial.avg_pool(rank),
        f"_adaptive_avg_pool{rank}d": resampling.adaptive_avg_pool(rank),
        f"max_pool{rank}d mkldnn_max_pool{rank}d": pool,
        f"max_pool{rank}d_with_indices": lambda input, **geometry: pool(
            input, **geometry, return_indices=True
        ),
        f"adaptive_max_pool{rank}d": _adaptive_max_pool,
        f"fractional_max_pool{rank}d": _fractional_max_pool,
        f"""max_pool{rank}d_with_indices_backward adaptive_max_pool{rank}d_backward
        fractional_max_pool{rank}d_backward""": _to_winners(rank),
    }


TABLE = computed({**_ranked(2), **_ranked(3)})
