"""The discrete Fourier transforms, composed from one unscaled complex transform."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd_core import ops
from autograd_core.primitive import Primitive, same_shape, shaped
from autograd_core.primitives.shapes import _rearranged
from autograd_core.tensor import COMPLEX, Tensor, TensorLike, as_tensor

_Sizes = Sequence[int] | None
_Transform = Callable[[TensorLike, int | None, int, str | None], Tensor]

# The power of the length that divides the forward transform; the inverse takes the rest.
_FORWARD_SHARE = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}

_dft: Primitive = Primitive(
    "dft",
    lambda x, inverse: np.fft.ifft(x, norm="forward") if inverse else np.fft.fft(x),
    [lambda g, y, x, inverse: _dft(g, inverse=not inverse)],
    shaped(same_shape, COMPLEX),
)


def _length(x: TensorLike, axis: int) -> int:
    shape = as_tensor(x).shape
    return shape[normalize_axis_index(axis, len(shape))]


def _transform(x: TensorLike, n: int | None, axis: int, norm: str | None, inverse: bool) -> Tensor:
    if norm not in _FORWARD_SHARE:
        raise ValueError(f"unknown norm {norm!r}: use backward, ortho or forward")
    n = _length(x, axis) if n is None else n
    if n < 1:
        raise ValueError(f"a Fourier transform needs at least one point, not {n}")
    x = ops.swapaxes(x, axis, -1)[..., :n]
    result = _dft(ops.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, n - x.shape[-1])]), inverse=inverse)
    share = 1 - _FORWARD_SHARE[norm] if inverse else _FORWARD_SHARE[norm]
    return ops.swapaxes(result / n**share if share else result, axis, -1)


def fft(x: TensorLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Tensor:
    return _transform(x, n, axis, norm, inverse=False)


def ifft(x: TensorLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Tensor:
    return _transform(x, n, axis, norm, inverse=True)


def rfft(x: TensorLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Tensor:
    if as_tensor(x).dtype.kind == "c":
        raise TypeError("rfft takes real numbers; use fft for complex ones")
    full = fft(x, n, axis, norm)
    return ops.take(full, np.arange(full.shape[axis] // 2 + 1), axis)


def irfft(x: TensorLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Tensor:
    n = 2 * (_length(x, axis) - 1) if n is None else n
    half = ops.swapaxes(x, axis, -1)[..., : n // 2 + 1]
    frequencies = np.arange(half.shape[-1])
    # Each frequency also stands for its mirror image, unless it is its own.
    weights = np.where((frequencies == 0) | (2 * frequencies == n), 1.0, 2.0)
    return ops.swapaxes(ops.real(ifft(half * weights, n, -1, norm)), axis, -1)


def _opposite(norm: str | None) -> str | None:
    return {None: "forward", "backward": "forward", "forward": "backward"}.get(norm, norm)


def hfft(x: TensorLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Tensor:
    return irfft(ops.conj(x), n, axis, _opposite(norm))


def ihfft(x: TensorLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Tensor:
    return ops.conj(rfft(x, n, axis, _opposite(norm)))


def _over_axes(
    on_last: _Transform,
    on_others: _Transform,
    default_axes: _Sizes,
    x: TensorLike,
    s: _Sizes = None,
    axes: _Sizes = None,
    norm: str | None = None,
) -> Tensor:
    x = as_tensor(x)
    if axes is None:
        axes = default_axes or range(-(x.ndim if s is None else len(s)), 0)
    if s is not None and len(s) != len(axes):
        raise ValueError(f"got {len(s)} lengths for {len(axes)} axes")
    steps = [
        (on_last if i == len(axes) - 1 else on_others, None if s is None else s[i], axis)
        for i, axis in enumerate(axes)
    ]
    # The real transform must see real numbers: first going forward, last going back.
    for transform, n, axis in steps if on_last is irfft else reversed(steps):
        x = transform(x, x.shape[axis] if n == -1 else n, axis, norm)
    return x


fftn, fft2 = partial(_over_axes, fft, fft, None), partial(_over_axes, fft, fft, (-2, -1))
ifftn, ifft2 = partial(_over_axes, ifft, ifft, None), partial(_over_axes, ifft, ifft, (-2, -1))
rfftn, rfft2 = partial(_over_axes, rfft, fft, None), partial(_over_axes, rfft, fft, (-2, -1))
irfftn, irfft2 = partial(_over_axes, irfft, ifft, None), partial(_over_axes, irfft, ifft, (-2, -1))


def fftshift(x: TensorLike, axes: int | Sequence[int] | None = None) -> Tensor:
    return _rearranged(x, np.fft.fftshift, axes)


def ifftshift(x: TensorLike, axes: int | Sequence[int] | None = None) -> Tensor:
    return _rearranged(x, np.fft.ifftshift, axes)
