"""Interpolation, adaptive pooling and sampling on a grid."""

from __future__ import annotations

import math
from itertools import product
from typing import Any

import numpy as np

from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import HostFunction, to_int, to_number, to_shape
from analyzers.vocabulary.torch.elementwise import clamp
from analyzers.vocabulary.torch.spatial import check_rank, per_axis
from analyzers.vocabulary.torch.table import choose, computed, kind_of, modelled, require
from autograd_core import Tensor, ops


def resampled(input: Tensor, matrices: list[Any]) -> Tensor:
    """Each of the last axes is multiplied by its matrix of shape (new length, old length)."""
    check_size(math.prod(input.shape[: -len(matrices)]) * math.prod(len(matrix) for matrix in matrices))
    for axis, matrix in enumerate(matrices, -len(matrices)):
        input = ops.swapaxes(ops.swapaxes(input, axis, -1) @ matrix.T, axis, -1)
    return input


def _area_matrix(old: int, new: int) -> Any:
    check_size(old * new)
    rows, columns = np.arange(new)[:, None], np.arange(old)
    inside = (columns >= rows * old // new) & (columns < -(-(rows + 1) * old // new))
    return inside / inside.sum(1, keepdims=True)


def adaptive_avg_pool(rank: int) -> HostFunction:
    def pool(input: Tensor, output_size: Any) -> Tensor:
        check_rank(input, rank)
        sizes = output_size if isinstance(output_size, list | tuple) else [output_size] * rank
        pairs = zip(input.shape[-rank:], sizes, strict=True)
        return resampled(
            input, [_area_matrix(old, old if new is None else to_int(new)) for old, new in pairs]
        )

    return pool


def _cubic(distance: Any) -> Any:
    a = -0.75
    near, far = (a + 2) * distance**3 - (a + 3) * distance**2 + 1, a * (distance - 1) * (distance - 2) ** 2
    return np.where(distance <= 1, near, far)


def interpolation_matrix(mode: str, old: int, new: int, factor: float | None, align_corners: Any) -> Any:
    if mode == "area":
        return _area_matrix(old, new)
    check_size(old * new)
    step, outputs = 1 / factor if factor else old / new, np.arange(new)
    if mode.startswith("nearest"):
        # PyTorch finds the nearest element in single precision.
        centres = (outputs + 0.5 * (mode != "nearest")).astype(np.float32) * np.float32(step)
        return np.minimum(centres.astype(int), old - 1)[:, None] == np.arange(old)
    centres = outputs * (old - 1) / max(new - 1, 1) if align_corners else (outputs + 0.5) * step - 0.5
    matrix = np.zeros((new, old))
    for offset in (-1, 0, 1, 2) if mode == "bicubic" else (0, 1):
        taps = np.floor(centres).astype(int) + offset
        distance = np.abs(centres - taps)
        matrix[outputs, taps.clip(0, old - 1)] += _cubic(distance) if mode == "bicubic" else 1 - distance
    return matrix


_INTERPOLATION_RANKS = {
    **dict.fromkeys(["nearest", "nearest-exact", "area"], (1, 2, 3)),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
}


def _interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: Any = "nearest",
    align_corners: Any = None,
    recompute_scale_factor: Any = None,
    antialias: Any = False,
) -> Tensor:
    modelled(not antialias and kind_of(input) == "f", "interpolation with antialiasing, or of integers,")
    space, ranks = input.shape[2:], choose("mode", mode, _INTERPOLATION_RANKS)
    require(len(space) in ranks, f"mode {mode} does not take shape {input.shape}")
    require((size is None) != (scale_factor is None), "give either `size` or `scale_factor`")
    require(align_corners is None or len(ranks) == 1, f"`align_corners` does not go with mode {mode}")
    factors: list[Any] = [None] * len(space)
    if size is None:
        given = scale_factor if isinstance(scale_factor, list | tuple) else [scale_factor] * len(space)
        size = [int(old * to_number(factor)) for old, factor in zip(space, given, strict=True)]
        factors = factors if recompute_scale_factor else [to_number(factor) for factor in given]
    axes = list(zip(space, per_axis(size, len(space)), factors, strict=True))
    require(all(new > 0 for _, new, _ in axes), "the output size must be positive")
    is_uneven = any(factor and old * factor != new for old, new, factor in axes if new in (old, 2 * old))
    modelled(not is_uneven, "a scale factor that rounds to 1 or 2, for which PyTorch has shortcuts,")
    return resampled(input, [interpolation_matrix(mode, *axis, align_corners) for axis in axes])


def _pixel_coordinates(place: Tensor, size: int, padding_mode: Any, align_corners: Any) -> Tensor:
    """From -1 and 1, which are the outer pixels' centres if corners are aligned, else their outer edges."""
    start, span = (0.0, size - 1) if align_corners else (-0.5, size)
    place = (place + 1) / 2 * span
    if padding_mode == "reflection" and span:
        place = span - ops.abs(place % (2 * span) - span)
    return place + start if padding_mode == "zeros" else clamp(place + start, 0.0, size - 1.0)


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: Any = "bilinear",
    padding_mode: Any = "zeros",
    align_corners: Any = None,
) -> Tensor:
    is_nearest = choose("mode", mode, {"bilinear": False, "nearest": True})
    choose("padding_mode", padding_mode, dict.fromkeys(["zeros", "border", "reflection"]))
    space = input.shape[2:]
    fits = (
        len(space) in (2, 3)
        and grid.ndim == input.ndim
        and grid.shape[:: grid.ndim - 1] == (len(input), len(space))
    )
    require(fits, f"a grid of shape {grid.shape} does not fit an input of shape {input.shape}")
    taps = []  # for each axis, the pixels that are read and their weights
    for axis, size in enumerate(space):
        place = _pixel_coordinates(grid[..., -1 - axis], size, padding_mode, align_corners)
        low = np.rint(place.data) if is_nearest else np.floor(place.data)
        near = (
            [(low, ops.ones_like(place))] if is_nearest else [(low, low + 1 - place), (low + 1, place - low)]
        )
        taps.append(
            [(at.astype(int).clip(0, size - 1), weight * ((at >= 0) & (at < size))) for at, weight in near]
        )
    batch, pixels = np.indices(grid.shape[:-1])[0], ops.moveaxis(input, 1, -1)
    terms = [
        pixels[(batch, *(at for at, _ in corner))] * math.prod(weight[..., None] for _, weight in corner)
        for corner in product(*taps)
    ]
    return ops.moveaxis(ops.sum(ops.stack(terms), 0), -1, 1)


def affine_grid(theta: Tensor, size: Any, align_corners: Any = None) -> Tensor:
    batch, _, *space = to_shape(size)
    require(theta.shape == (batch, len(space), len(space) + 1), f"`theta` cannot have shape {theta.shape}")
    steps = [np.linspace(-1, 1, count) * (count > 1 if align_corners else 1 - 1 / count) for count in space]
    points = np.stack([*np.meshgrid(*steps, indexing="ij")[::-1], np.ones(space)], -1)
    return ops.einsum("...k,njk->n...j", points, theta)


TABLE = computed(
    {
        **{f"F.adaptive_avg_pool{rank}d": adaptive_avg_pool(rank) for rank in (1, 2, 3)},
        "F.interpolate F.upsample": _interpolate,
        "F.grid_sample": grid_sample,
        "F.affine_grid": affine_grid,
    }
)
