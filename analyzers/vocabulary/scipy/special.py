"""`scipy.special`."""

from __future__ import annotations

import math
from importlib import import_module
from typing import Any

from analyzers.interpreter.arrays import tensor_of
from analyzers.vocabulary.lifting import HostFunction, to_shape
from analyzers.vocabulary.numpy.binding import Family, Table, axes, inexact, only, value_only
from analyzers.vocabulary.numpy.ufuncs import binary, unary
from autograd_core import Tensor, ops


def _value_only(name: str) -> HostFunction:
    # The name comes from the tables below.
    return lambda *operands: value_only(name, vars(import_module("scipy.special"))[name], *operands)


def _on_floats(operation: HostFunction) -> HostFunction:
    return lambda *operands: operation(*map(inexact, operands))


def _operations(in_core: str, without_derivative: str) -> Table:
    return {
        **{name: _on_floats(vars(ops)[name]) for name in in_core.split()},
        **{name: _value_only(name) for name in without_derivative.split()},
    }


def _rel_entr(x: Tensor, y: Tensor) -> Tensor:
    inside = (x > 0) & (y > 0)
    safe_x, safe_y = ops.where(inside, x, 1.0), ops.where(inside, y, 1.0)
    return ops.where(inside | ((x == 0) & (y >= 0)), safe_x * ops.log(safe_x / safe_y), math.inf)


def _rgamma(x: Tensor) -> Tensor:
    """By reflection on the left, where gamma has its poles and this function its zeros."""
    left = x < 0.5
    reflected = ops.gamma(1 - ops.where(left, x, 0.0)) * x * ops.sinc(x)
    return ops.where(left, reflected, 1 / ops.gamma(ops.where(left, 1.0, x)))


def multigammaln(a: Any, d: Any) -> Tensor:
    a, (d,) = inexact(a), to_shape(d)
    if (a.data <= (d - 1) / 2).any():
        raise ValueError("multigammaln needs a > (d - 1) / 2")
    return ops.multigammaln(a, d)


def logsumexp(
    a: Any, axis: Any = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> Any:
    a, axis = inexact(a), axes(axis)
    if b is None and not return_sign:
        return ops.logsumexp(a, axis, keepdims)
    weights = tensor_of(1.0 if b is None else b)
    only("logsumexp", a=(a.dtype.kind, "f"), b=(weights.dtype.kind, "f", "i", "b"))
    a = a + ops.zeros_like(weights)
    peak = ops.max(a, axis, keepdims=True).detach()
    peak = ops.where(ops.isfinite(peak), peak, 0.0)
    total = ops.sum(weights * ops.exp(a - peak), axis, keepdims)
    peak = ops.reshape(peak, total.shape)
    return (ops.log(abs(total)) + peak, ops.sign(total)) if return_sign else ops.log(total) + peak


UNARY: Table = {
    **_operations(
        "erf erfc erfcx erfi erfinv erfcinv dawsn ndtr log_ndtr ndtri logit expit log_expit gamma gammaln "
        "gammasgn digamma psi expi exp1 spence entr i0 i1 i0e i1e j0 j1 y0 y1 k0 k1 k0e k1e log1p expm1 cbrt",
        "loggamma ndtri_exp ellipk ellipe wofz exprel",
    ),
    "rgamma": _on_floats(_rgamma),
}
BINARY: Table = {
    **_operations(
        "xlogy xlog1py beta betaln gammainc gammaincc gammaincinv gammainccinv owens_t expn "
        "jv yv iv kv ive kve",
        "jve yve poch binom stdtr chdtr chdtrc",
    ),
    "jn": _on_floats(ops.jv),
    # These two take whole orders, and drop a fraction.
    "yn": _on_floats(lambda n, x: ops.yv(ops.trunc(n), x)),
    "kn": _on_floats(lambda n, x: ops.kv(ops.trunc(n), x)),
    "rel_entr": _on_floats(_rel_entr),
    "kl_div": _on_floats(lambda x, y: _rel_entr(x, y) - x + y),
}

FAMILY = Family(
    computed={
        **{name: unary(operation) for name, operation in UNARY.items()},
        **{name: binary(operation) for name, operation in BINARY.items()},
        "polygamma": lambda n, x: ops.polygamma(n, x),
        "zeta": lambda x, q=None: ops.zeta(x, 1.0 if q is None else q),
        "betainc": lambda a, b, x: ops.betainc(a, b, x),
        "betaincinv": lambda a, b, y: ops.betaincinv(a, b, y),
        "hyp1f1": lambda a, b, x: ops.hyp1f1(a, b, x),
        "hyp2f1": lambda a, b, c, z: ops.hyp2f1(a, b, c, z),
        "multigammaln": multigammaln,
        "logsumexp": logsumexp,
        "softmax": lambda x, axis=None: ops.softmax(inexact(x), axes(axis)),
        "log_softmax": lambda x, axis=None: ops.log_softmax(inexact(x), axes(axis)),
    }
)
