"""`torch.fft`."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.vocabulary.lifting import HostFunction, to_int, to_ints, to_number, to_shape
from analyzers.vocabulary.torch.table import computed
from autograd_core import ops


def _optional_ints(value: Any) -> tuple[int, ...] | None:
    return None if value is None else to_ints(value)


def _frequencies(function: HostFunction) -> HostFunction:
    return lambda n, d=1.0, *, dtype=None, device=None: function(*to_shape(n), to_number(d))


def _over_one(transform: HostFunction) -> HostFunction:
    return lambda input, n=None, dim=-1, norm=None: transform(
        input, None if n is None else to_shape(n)[0], to_int(dim), norm
    )


def _over_several(transform: HostFunction, default: tuple[int, ...] | None = None) -> HostFunction:
    def over_several(input: Any, s: Any = None, dim: Any = default, norm: Any = None) -> Any:
        sizes = _optional_ints(s)
        to_shape([abs(size) for size in sizes or ()])
        return transform(input, sizes, _optional_ints(dim), norm)

    return over_several


TABLE = computed(
    {
        "fft.fft": _over_one(ops.fft),
        "fft.ifft": _over_one(ops.ifft),
        "fft.rfft": _over_one(ops.rfft),
        "fft.irfft": _over_one(ops.irfft),
        "fft.hfft": _over_one(ops.hfft),
        "fft.ihfft": _over_one(ops.ihfft),
        "fft.fft2": _over_several(ops.fftn, (-2, -1)),
        "fft.ifft2": _over_several(ops.ifftn, (-2, -1)),
        "fft.rfft2": _over_several(ops.rfftn, (-2, -1)),
        "fft.irfft2": _over_several(ops.irfftn, (-2, -1)),
        "fft.fftn": _over_several(ops.fftn),
        "fft.ifftn": _over_several(ops.ifftn),
        "fft.rfftn": _over_several(ops.rfftn),
        "fft.irfftn": _over_several(ops.irfftn),
        "fft.fftshift": lambda input, dim=None: ops.fftshift(input, _optional_ints(dim)),
        "fft.ifftshift": lambda input, dim=None: ops.ifftshift(input, _optional_ints(dim)),
        "fft.fftfreq": _frequencies(np.fft.fftfreq),
        "fft.rfftfreq": _frequencies(np.fft.rfftfreq),
    }
)
