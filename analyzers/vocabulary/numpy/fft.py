"""`numpy.fft`."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.arrays import tensor_of
from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import HostFunction, to_int, to_ints, to_shape
from analyzers.vocabulary.numpy.binding import Family, listed, plain
from autograd_core import ops


def _along_one(transform: HostFunction) -> HostFunction:
    def along_one(a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Any:
        a = tensor_of(a)
        check_size(0 if n is None else a.size * to_int(n))
        return transform(a, plain(n), to_int(axis), plain(norm))

    return along_one


def _along_several(transform: HostFunction, default_axes: Any) -> HostFunction:
    def along_several(a: Any, s: Any = None, axes: Any = default_axes, norm: Any = None) -> Any:
        if s is not None:
            to_shape([abs(size) for size in to_ints(s)])
        return transform(tensor_of(a), listed(s), listed(axes), plain(norm))

    return along_several


_OVER_AXES = {"fft": ops.fftn, "ifft": ops.ifftn, "rfft": ops.rfftn, "irfft": ops.irfftn}

FAMILY = Family(
    computed={
        **{name: _along_one(vars(ops)[name]) for name in (*_OVER_AXES, "hfft", "ihfft")},
        **{f"{name}2": _along_several(transform, (-2, -1)) for name, transform in _OVER_AXES.items()},
        **{f"{name}n": _along_several(transform, None) for name, transform in _OVER_AXES.items()},
        "fftshift": lambda x, axes=None: ops.fftshift(tensor_of(x), listed(axes)),
        "ifftshift": lambda x, axes=None: ops.ifftshift(tensor_of(x), listed(axes)),
        "fftfreq": lambda n, d=1.0: ops.divide(np.fft.fftfreq(to_shape(n)[0]), d),
        "rfftfreq": lambda n, d=1.0: ops.divide(np.fft.rfftfreq(to_shape(n)[0]), d),
    }
)
