"""The distributions of `scipy.stats`, each given by its standard form."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from inspect import Parameter, Signature
from typing import Any

import numpy as np

from analyzers.interpreter.outcomes import Unsupported
from analyzers.vocabulary.lifting import HostFunction
from analyzers.vocabulary.numpy.binding import Family, Table, inexact, only, value_only
from autograd_core import Tensor, attach, ops

_LOG_2PI = math.log(2 * math.pi)
Formula = Callable[..., Tensor]


@dataclass(frozen=True)
class Distribution:
    """The formulas take a point inside the support, then the shape parameters, which are positive."""

    shapes: tuple[str, ...]
    log_density: Formula
    cdf: Formula
    sf: Formula
    support: tuple[float, float] = (-math.inf, math.inf)
    #: For a symmetric distribution whose tails need more care than `log(cdf)`.
    log_cdf: Formula | None = None


def _t_log_density(z: Tensor, df: Tensor) -> Tensor:
    return -ops.betaln(df / 2, 0.5) - 0.5 * ops.log(df) - (df + 1) / 2 * ops.log1p(z * z / df)


def _t_cdf(z: Tensor, df: Tensor) -> Tensor:
    """The closed form has a kink at zero that cancels, so the slope is given as the density."""
    value = value_only("stdtr", import_module("scipy.special").stdtr, df, z.detach())

    def pull_back(cotangents: list[Any]) -> list[Tensor]:
        return [cotangents[0], cotangents[0] * ops.exp(_t_log_density(z, df))]

    return attach([value], [value, z], pull_back)[0]


CONTINUOUS = {
    "norm": Distribution(
        (), lambda z: -(z * z + _LOG_2PI) / 2, ops.ndtr, lambda z: ops.ndtr(-z), log_cdf=ops.log_ndtr
    ),
    "logistic": Distribution(
        (),
        lambda z: ops.log_expit(z) + ops.log_expit(-z),
        ops.expit,
        lambda z: ops.expit(-z),
        log_cdf=ops.log_expit,
    ),
    "cauchy": Distribution(
        (),
        lambda z: -math.log(math.pi) - ops.log1p(z * z),
        lambda z: ops.arctan2(1.0, -z) / math.pi,
        lambda z: ops.arctan2(1.0, z) / math.pi,
    ),
    "t": Distribution(("df",), _t_log_density, _t_cdf, lambda z, df: _t_cdf(-z, df)),
    "expon": Distribution((), lambda z: -z, lambda z: -ops.expm1(-z), lambda z: ops.exp(-z), (0, math.inf)),
    "gamma": Distribution(
        ("a",),
        lambda z, a: ops.xlogy(a - 1, z) - z - ops.gammaln(a),
        lambda z, a: ops.gammainc(a, z),
        lambda z, a: ops.gammaincc(a, z),
        (0, math.inf),
    ),
    "chi2": Distribution(
        ("df",),
        lambda z, df: ops.xlogy(df / 2 - 1, z / 2) - z / 2 - ops.gammaln(df / 2) - math.log(2),
        lambda z, df: ops.gammainc(df / 2, z / 2),
        lambda z, df: ops.gammaincc(df / 2, z / 2),
        (0, math.inf),
    ),
    "beta": Distribution(
        ("a", "b"),
        lambda z, a, b: ops.xlogy(a - 1, z) + ops.xlog1py(b - 1, -z) - ops.betaln(a, b),
        lambda z, a, b: ops.betainc(a, b, z),
        lambda z, a, b: ops.betainc(b, a, 1 - z),
        (0, 1),
    ),
}


def _methods(law: Distribution) -> dict[str, tuple[Formula, float, float]]:
    """Each method's formula in (z, scale, *shapes), and its values below and above the support."""
    log_cdf = law.log_cdf
    return {
        "logpdf": (lambda z, scale, *p: law.log_density(z, *p) - ops.log(scale), -math.inf, -math.inf),
        "pdf": (lambda z, scale, *p: ops.exp(law.log_density(z, *p)) / scale, 0, 0),
        "cdf": (lambda z, scale, *p: law.cdf(z, *p), 0, 1),
        "sf": (lambda z, scale, *p: law.sf(z, *p), 1, 0),
        "logcdf": (lambda z, scale, *p: log_cdf(z) if log_cdf else ops.log(law.cdf(z, *p)), -math.inf, 0),
        "logsf": (lambda z, scale, *p: log_cdf(-z) if log_cdf else ops.log(law.sf(z, *p)), 0, -math.inf),
    }


def _located(law: Distribution, formula: Formula, below: float, above: float) -> HostFunction:
    defaults = {**dict.fromkeys(("x", *law.shapes), Parameter.empty), "loc": 0, "scale": 1}
    signature = Signature(
        [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=value) for name, value in defaults.items()]
    )

    def method(*arguments: Any, **keywords: Any) -> Tensor:
        bound = signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        x, *shapes, loc, scale = map(inexact, bound.args)
        z, (low, high) = (x - loc) / scale, law.support
        result = formula(ops.where((z < low) | (z > high), 0.5, z), scale, *shapes)
        result = ops.where(z < low, below, ops.where(z > high, above, result))
        for parameter in (scale, *shapes):
            result = ops.where(parameter > 0, result, math.nan)
        return result

    vars(method)["__signature__"] = signature
    return method


def _poisson_logpmf(k: Any, mu: Any, loc: Any = 0) -> Tensor:
    k, mu = inexact(k) - loc, inexact(mu)
    possible = (k >= 0) & (k == ops.floor(k))
    k = ops.where(possible, k, 0.0).detach()
    result = ops.where(possible, ops.xlogy(k, mu) - mu - ops.gammaln(k + 1), -math.inf)
    return ops.where(mu >= 0, result, math.nan)


def _poisson_cdf(k: Any, mu: Any, loc: Any = 0) -> Tensor:
    counts = np.floor((inexact(k) - loc).data)
    return ops.where(counts < 0, 0.0, ops.gammaincc(np.maximum(counts, 0) + 1, mu))


def _dirichlet_logpdf(x: Any, alpha: Any) -> Tensor:
    x, alpha = inexact(x), inexact(alpha)
    if x.ndim == 1 and x.size == alpha.size - 1:
        x = ops.concatenate([x, ops.reshape(1 - ops.sum(x), 1)])
    only("dirichlet", x=(x.ndim, 1))
    if (
        x.shape != alpha.shape
        or (alpha.data <= 0).any()
        or (x.data < 0).any()
        or abs(x.data.sum() - 1) > 1e-9
    ):
        raise ValueError("`x` must lie on the simplex, and `alpha` must be positive and as long")
    return ops.gammaln(ops.sum(alpha)) + ops.sum(ops.xlogy(alpha - 1, x) - ops.gammaln(alpha))


def _covariance_factor(mean: Any, cov: Any) -> Tensor:
    """SciPy reads the lower triangle of the covariance."""
    cov = inexact(cov)
    if mean is None or cov.ndim != 2 or inexact(mean).shape != cov.shape[:1]:
        raise Unsupported("`multivariate_normal` is modelled for a mean vector and a covariance matrix")
    return ops.cholesky(cov)


def _normal_logpdf(x: Any, mean: Any = None, cov: Any = 1, allow_singular: bool = False) -> Tensor:
    factor, x = _covariance_factor(mean, cov), inexact(x)
    if len(factor) == 1 and x.ndim < 2:
        x = ops.reshape(x, (-1, 1))
    white = (x - mean) @ ops.inv(factor).T
    normaliser = len(factor) * _LOG_2PI / 2 + ops.sum(ops.log(ops.diag(factor)))
    return ops.squeeze(-ops.sum(white * white, -1) / 2 - normaliser)


def _normal_entropy(mean: Any = None, cov: Any = 1) -> Tensor:
    factor = _covariance_factor(mean, cov)
    return len(factor) * (1 + _LOG_2PI) / 2 + ops.sum(ops.log(ops.diag(factor)))


_OTHERS: Table = {
    "poisson.logpmf": _poisson_logpmf,
    "poisson.pmf": lambda k, mu, loc=0: ops.exp(_poisson_logpmf(k, mu, loc)),
    "poisson.cdf": _poisson_cdf,
    "dirichlet.logpdf": _dirichlet_logpdf,
    "dirichlet.pdf": lambda x, alpha: ops.exp(_dirichlet_logpdf(x, alpha)),
    "multivariate_normal.logpdf": _normal_logpdf,
    "multivariate_normal.pdf": lambda x, mean=None, cov=1, allow_singular=False: ops.exp(
        _normal_logpdf(x, mean, cov)
    ),
    "multivariate_normal.entropy": _normal_entropy,
}

FAMILY = Family(
    computed=_OTHERS
    | {
        f"{name}.{method}": _located(law, *definition)
        for name, law in CONTINUOUS.items()
        for method, definition in _methods(law).items()
    }
)
