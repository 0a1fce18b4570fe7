"""The convolutions of `scipy.signal`."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import tensor_of
from analyzers.vocabulary.lifting import HostFunction
from analyzers.vocabulary.numpy.binding import Family, only
from analyzers.vocabulary.numpy.products import centre, full_convolution
from autograd_core import Tensor, ops


def convolve(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Tensor:
    only("convolve", mode=(mode, "full", "same", "valid"))
    a, b = tensor_of(in1), tensor_of(in2)
    full = full_convolution(a, b)
    if mode != "valid":
        return full if mode == "full" else centre(full, list(a.shape))
    margins = [m - n for m, n in zip(a.shape, b.shape, strict=True)]
    if min(margins) < 0 < max(margins):
        raise ValueError("in mode valid, one array must be at least as large as the other on every axis")
    return centre(full, [abs(margin) + 1 for margin in margins])


def correlate(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Tensor:
    return convolve(in1, ops.conj(ops.flip(tensor_of(in2))), mode)


def _planar(function: HostFunction, *modes: str) -> HostFunction:
    def planar(in1: Any, in2: Any, mode: str = "full", boundary: str = "fill", fillvalue: Any = 0) -> Any:
        only("convolve2d", mode=(mode, *modes), boundary=(boundary, "fill"), fillvalue=(fillvalue, 0))
        if tensor_of(in1).ndim != 2:
            raise ValueError("both arrays must have two axes")
        return function(in1, in2, mode)

    return planar


FAMILY = Family(
    computed={
        "convolve": convolve,
        "correlate": correlate,
        "convolve2d": _planar(convolve, "full", "same", "valid"),
        "correlate2d": _planar(correlate, "full", "valid"),
    }
)
