"""Special functions."""

from __future__ import annotations

import math
from typing import Any

from analyzers.vocabulary.lifting import to_int, to_shape
from analyzers.vocabulary.torch.elementwise import binary, clamp, unary
from analyzers.vocabulary.torch.table import computed, modelled, require
from autograd_core import Tensor, ops


def logit(input: Tensor, eps: Any = None) -> Tensor:
    modelled(eps is None or eps <= 0.5, "`logit` with bounds that cross")
    return ops.logit(input if eps is None or eps < 0 else clamp(input, eps, 1 - eps))


def _polygamma(n: Any, input: Tensor) -> Tensor:
    require(to_int(n) >= 0, "`polygamma` does not take a negative order")
    return ops.polygamma(to_int(n), input)


TABLE = computed(
    {
        "erf special.erf": unary(ops.erf),
        "erfc special.erfc": unary(ops.erfc),
        "erfinv special.erfinv": unary(ops.erfinv),
        "special.erfcx": unary(ops.erfcx),
        "special.ndtr": unary(ops.ndtr),
        "special.ndtri": unary(ops.ndtri),
        "special.log_ndtr": unary(ops.log_ndtr),
        "logit special.logit": logit,
        "special.entr": unary(ops.entr),
        "xlogy special.xlogy": binary(ops.xlogy),
        "special.xlog1py": binary(ops.xlog1py),
        "lgamma special.gammaln": unary(ops.gammaln),
        "digamma special.digamma special.psi": unary(ops.digamma),
        "torch.polygamma special.polygamma": _polygamma,
        ".polygamma": lambda input, n: _polygamma(n, input),
        "mvlgamma special.multigammaln": lambda input, p: ops.multigammaln(input, *to_shape(p)),
        "igamma special.gammainc": binary(ops.gammainc),
        "igammac special.gammaincc": binary(ops.gammaincc),
        "special.zeta": binary(ops.zeta),
        "i0 special.i0 special.modified_bessel_i0": unary(ops.i0),
        "special.i0e": unary(ops.i0e),
        "special.i1 special.modified_bessel_i1": unary(ops.i1),
        "special.i1e": unary(ops.i1e),
        "special.bessel_j0": unary(ops.j0),
        "special.bessel_j1": unary(ops.j1),
        "special.bessel_y0": unary(ops.y0),
        "special.bessel_y1": unary(ops.y1),
        "special.modified_bessel_k0": unary(ops.k0),
        "special.modified_bessel_k1": unary(ops.k1),
        "special.scaled_modified_bessel_k0": lambda x: ops.k0e(x),
        "special.scaled_modified_bessel_k1": lambda x: ops.k1e(x),
        "special.spherical_bessel_j0": lambda x: ops.sinc(x / math.pi),
    }
)
