"""Special functions, with SciPy's names. SciPy is slow to import, so `math` serves where it can."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from autograd_core import ops
from autograd_core.primitive import PRIMITIVES, Forward, Primitive, Rule, elementwise, flat
from autograd_core.tensor import FLOAT, Array, Tensor, TensorLike

_ERF_SLOPE = 2 / math.sqrt(math.pi)
_ROOT_2, _ROOT_2PI = math.sqrt(2), math.sqrt(2 * math.pi)


def _scipy(name: str) -> Forward:
    return lambda *arrays: getattr(import_module("scipy.special"), name)(*arrays)


def _via_math(name: str, function: Callable[[float], float]) -> Forward:
    def forward(x: Array) -> Any:
        if x.dtype.kind != "c":
            try:
                return np.fromiter(map(function, x.ravel().tolist()), FLOAT, x.size).reshape(x.shape)
            except (ValueError, OverflowError):
                pass  # at a pole `math` raises, where SciPy gives inf or nan
        return _scipy(name)(x)

    return forward


def _real(name: str, *rules: Rule | None, forward: Forward | None = None) -> Primitive:
    """A function whose rules hold for real arguments only."""
    compute = forward or _scipy(name)

    def checked(*arrays: Array) -> Any:
        if len(arrays) != len(rules) or any(a.dtype.kind == "c" for a in arrays):
            raise TypeError(f"{name} takes {len(rules)} real argument(s)")
        return compute(*(a.astype(FLOAT, copy=False) for a in arrays))

    return elementwise(name, checked, *rules)


def _analytic(name: str, *rules: Rule | None, forward: Forward | None = None) -> Primitive:
    compute = forward or _scipy(name)

    def checked(*arrays: Array) -> Any:
        if len(arrays) != len(rules):
            raise TypeError(f"{name} takes {len(rules)} argument(s)")
        return compute(*(a.astype(np.result_type(a, FLOAT), copy=False) for a in arrays))

    return elementwise(name, checked, *rules, holomorphic=True)


def _expn(n: Array, x: Array) -> Any:
    """Continued to negative orders, which derivatives reach: E(n) = (exp(-x) - n E(n + 1)) / x."""
    value = _scipy("expn")(np.maximum(n, 0), x)
    for order in range(-1, int(n.min(initial=0)) - 1, -1):
        value = np.where(n <= order, (np.exp(-x) - order * value) / x, value)
    return value


def _zero_times(log: Forward) -> Forward:
    return lambda x, y: x * log(np.where((x == 0) & ~np.isnan(y), 1.0, y))


def _ratio(x: Tensor, y: Tensor) -> Tensor:
    """x / y, with 0 / 0 = 0."""
    return x / ops.where((x == 0) & (y == 0), 1.0, y)


def _logit(x: Array) -> Any:
    return np.where(
        np.abs(x - 0.5) < 0.25, 2 * np.arctanh(2 * np.clip(x, 0.25, 0.75) - 1), np.log(x / (1 - x))
    )


def _gaussian(x: Tensor) -> Tensor:
    return ops.exp(-ops.square(x))


def _normal_density(x: Tensor) -> Tensor:
    return ops.exp(-0.5 * ops.square(x)) / _ROOT_2PI


def _gamma_density(a: Tensor, x: Tensor) -> Tensor:
    return ops.exp(xlogy(a - 1, x) - x - gammaln(a))


def _beta_density(a: Tensor, b: Tensor, x: Tensor) -> Tensor:
    return ops.exp(xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b))


def _spence_rule(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    """log(x) / (1 - x), by its series near the removable singularity at 1."""
    near = abs(1 - x) < 0.5
    far = ops.where(near, 2.0, x)
    return g * ops.where(near, -hyp2f1(1, 1, 2, ops.where(near, 1 - x, 0.0)), ops.log(far) / (1 - far))


def _neighbours(name: str, v: Tensor, x: Tensor, sign: int) -> Tensor:
    """Every Bessel function's derivative is half the sum, or the difference, of the orders next to it."""
    below, above = (PRIMITIVES[name](v + step, x) for step in (-1, 1))
    return 0.5 * (below + above if sign > 0 else below - above)


erf = _analytic("erf", lambda g, y, x: g * _ERF_SLOPE * _gaussian(x), forward=_via_math("erf", math.erf))
erfc = _analytic("erfc", lambda g, y, x: -g * _ERF_SLOPE * _gaussian(x), forward=_via_math("erfc", math.erfc))
erfcx = _analytic("erfcx", lambda g, y, x: g * (2 * x * y - _ERF_SLOPE))
erfi = _analytic("erfi", lambda g, y, x: g * _ERF_SLOPE * ops.exp(ops.square(x)))
dawsn = _analytic("dawsn", lambda g, y, x: g * (1 - 2 * x * y))
erfinv = _real("erfinv", lambda g, y, x: g / _ERF_SLOPE * ops.exp(ops.square(y)))
erfcinv = _real("erfcinv", lambda g, y, x: -g / _ERF_SLOPE * ops.exp(ops.square(y)))
ndtr = _analytic(
    "ndtr",
    lambda g, y, x: g * _normal_density(x),
    forward=lambda x: erfc.forward(np.asarray(-x / _ROOT_2)) / 2,
)
log_ndtr = _real("log_ndtr", lambda g, y, x: g * ops.exp(-0.5 * ops.square(x) - y) / _ROOT_2PI)
ndtri = _real("ndtri", lambda g, y, x: g / _normal_density(y))
owens_t = _real(
    "owens_t",
    lambda g, y, h, a: -0.5 * g * _normal_density(h) * erf(a * h / _ROOT_2),
    lambda g, y, h, a: g * _normal_density(h) * _normal_density(a * h) / (1 + ops.square(a)),
)

logit = _real("logit", lambda g, y, x: g / (x * (1 - x)), forward=_logit)
xlogy = _analytic(
    "xlogy",
    lambda g, y, a, b: g * ops.log(ops.astype(b, y.dtype)),
    lambda g, y, a, b: g * _ratio(a, b),
    forward=_zero_times(np.log),
)
xlog1py = _analytic(
    "xlog1py",
    lambda g, y, a, b: g * ops.log1p(b),
    lambda g, y, a, b: g * _ratio(a, 1 + b),
    forward=_zero_times(np.log1p),
)

gamma = _real("gamma", lambda g, y, x: g * y * digamma(x), forward=_via_math("gamma", math.gamma))
gammaln = _real("gammaln", lambda g, y, x: g * digamma(x), forward=_via_math("gammaln", math.lgamma))
gammasgn = _real("gammasgn", flat)
digamma: Primitive = _real("digamma", lambda g, y, x: g * polygamma(1, x))
polygamma: Primitive = _real("polygamma", None, lambda g, y, n, x: g * polygamma(n + 1, x))
betaln = _real(
    "betaln",
    lambda g, y, a, b: g * (digamma(a) - digamma(a + b)),
    lambda g, y, a, b: g * (digamma(b) - digamma(a + b)),
)
gammainc = _real("gammainc", None, lambda g, y, a, x: g * _gamma_density(a, x))
gammaincc = _real("gammaincc", None, lambda g, y, a, x: -g * _gamma_density(a, x))
gammaincinv = _real("gammaincinv", None, lambda g, y, a, p: g / _gamma_density(a, y))
gammainccinv = _real("gammainccinv", None, lambda g, y, a, p: -g / _gamma_density(a, y))
betainc = _real("betainc", None, None, lambda g, y, a, b, x: g * _beta_density(a, b, x))
betaincinv = _real("betaincinv", None, None, lambda g, y, a, b, p: g / _beta_density(a, b, y))
_zeta = _real("zeta", None, lambda g, y, s, q: -g * s * zeta(s + 1, q))

expi = _analytic("expi", lambda g, y, x: g * ops.exp(x) / x)
exp1 = _analytic("exp1", lambda g, y, x: -g * ops.exp(-x) / x)
expn: Primitive = _real("expn", None, lambda g, y, n, x: -g * expn(n - 1, x), forward=_expn)
spence = _real("spence", _spence_rule)
hyp1f1: Primitive = _real("hyp1f1", None, None, lambda g, y, a, b, x: g * a / b * hyp1f1(a + 1, b + 1, x))
hyp2f1: Primitive = _real(
    "hyp2f1", None, None, None, lambda g, y, a, b, c, x: g * a * b / c * hyp2f1(a + 1, b + 1, c + 1, x)
)

jv = _analytic("jv", None, lambda g, y, v, x: g * _neighbours("jv", v, x, -1))
yv = _analytic("yv", None, lambda g, y, v, x: g * _neighbours("yv", v, x, -1))
iv = _analytic("iv", None, lambda g, y, v, x: g * _neighbours("iv", v, x, 1))
kv = _analytic("kv", None, lambda g, y, v, x: -g * _neighbours("kv", v, x, 1))
ive = _real("ive", None, lambda g, y, v, x: g * (_neighbours("ive", v, x, 1) - ops.sign(x) * y))
kve = _analytic("kve", None, lambda g, y, v, x: g * (y - _neighbours("kve", v, x, 1)))
i0 = _real("i0", lambda g, y, x: g * i1(x))
i1: Primitive = _real("i1", lambda g, y, x: 0.5 * g * (i0(x) + iv(2, x)))
i0e = _real("i0e", lambda g, y, x: g * (i1e(x) - ops.sign(x) * y))
i1e: Primitive = _real("i1e", lambda g, y, x: g * (0.5 * (i0e(x) + ive(2, x)) - ops.sign(x) * y))

j0, j1, y0, y1 = partial(jv, 0), partial(jv, 1), partial(yv, 0), partial(yv, 1)
k0, k1, k0e, k1e = partial(kv, 0), partial(kv, 1), partial(kve, 0), partial(kve, 1)
psi = digamma


def zeta(x: TensorLike, q: TensorLike = 1.0) -> Tensor:
    return _zeta(x, q)


def beta(a: TensorLike, b: TensorLike) -> Tensor:
    return gammasgn(a) * gammasgn(b) * gammasgn(ops.add(a, b)) * ops.exp(betaln(a, b))


def multigammaln(a: TensorLike, d: int) -> Tensor:
    terms = gammaln(ops.expand_dims(a, -1) - np.arange(d) / 2)
    return ops.sum(terms, -1) + d * (d - 1) / 4 * math.log(math.pi)


def entr(x: TensorLike) -> Tensor:
    negative = ops.less(x, 0)
    safe = ops.where(negative, 1.0, x)
    return ops.where(negative, -math.inf, -xlogy(safe, safe))


def log_expit(x: TensorLike) -> Tensor:
    return -ops.softplus(ops.negative(x))
