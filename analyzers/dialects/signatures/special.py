"""SciPy's special functions and distributions."""

from __future__ import annotations

from analyzers.dialects.inputs import Floats, Integers
from analyzers.dialects.signatures.calls import (
    CUBE,
    MATRIX,
    SCALAR,
    SQUARE,
    VECTOR,
    Promise,
    call,
    every,
    pointwise,
    real,
    table,
)

_ANY, _POSITIVE, _UNIT = Floats(), Floats(domain="positive"), Floats(domain="unit")
_DEFINITE = real(3, 3, domain="positive definite")


def _of_order(x: Floats, *orders: float) -> Promise:
    return Promise([call(order, x) for order in orders], elementwise=True)


def _distribution(name: str, x: Floats, shapes: int) -> dict[str, Promise]:
    """Whether a location and a scale are given is up to the rules, which may not take them."""
    standard = [x, *[_POSITIVE] * shapes]
    located = [call(*standard, _ANY, _POSITIVE), call(*standard), call(*standard, _ANY)]
    promise = Promise(located if x is _ANY else [call(*standard)], elementwise=True, broadcasts=True)
    return table({"pdf logpdf cdf logcdf sf logsf": promise}, f"scipy.stats.{name}")


PROMISES = {
    **table(
        {
            "erf erfc erfcx erfi dawsn ndtr log_ndtr expit log_expit gamma gammaln gammasgn rgamma digamma "
            "psi i0 i1 i0e i1e j0 j1": pointwise("real"),
            "y0 y1 k0 k1 k0e k1e entr expi exp1 spence": pointwise("positive"),
            "logit ndtri erfcinv": pointwise("unit"),
            "erfinv": pointwise("signed unit"),
            "beta betaln gammainc gammaincc rel_entr kl_div": pointwise("positive", "positive"),
            "xlogy xlog1py": pointwise("real", "positive"),
            "gammaincinv gammainccinv": pointwise("positive", "unit"),
            "owens_t": pointwise("real", "real"),
            "betainc betaincinv": pointwise("positive", "positive", "unit"),
            "zeta": pointwise("above one", "positive"),
            "polygamma expn yn kn": _of_order(_POSITIVE, 1, 0, 2),
            "jn jv iv ive": _of_order(_ANY, 1, 0, 2),
            "yv kv kve": _of_order(_POSITIVE, 1, 0, 2.5),
            "multigammaln": Promise(
                [call(Floats(domain=(1.5, 5.0)), d) for d in (2, 1, 3)], elementwise=True
            ),
            "logsumexp": [
                call(MATRIX),
                call(SCALAR),
                call(MATRIX, keepdims=True),
                call(SQUARE, axis=1),
                *every(CUBE, axis=[0, -1, (0, 2)], keepdims=[False, True]),
                call(MATRIX, axis=1, b=real(2, 3, domain="positive")),
            ],
            "softmax log_softmax": [call(VECTOR), call(MATRIX), *every(CUBE, axis=[0, -1, (0, 2)])],
        },
        "scipy.special",
    ),
    **_distribution("norm", _ANY, 0),
    **_distribution("logistic", _ANY, 0),
    **_distribution("cauchy", _ANY, 0),
    **_distribution("t", _ANY, 1),
    **_distribution("expon", _POSITIVE, 0),
    **_distribution("gamma", _POSITIVE, 1),
    **_distribution("chi2", _POSITIVE, 1),
    **_distribution("beta", _UNIT, 2),
    **table(
        {
            "poisson.pmf poisson.logpmf poisson.cdf": Promise(
                [call(Integers(high=5), _POSITIVE)], elementwise=True, broadcasts=True
            ),
            "dirichlet.pdf dirichlet.logpdf": [call(real(3, domain="simplex"), real(3, domain="above one"))],
            "multivariate_normal.pdf multivariate_normal.logpdf": [
                call(x, real(3), _DEFINITE) for x in (MATRIX, real(3), SQUARE)
            ],
            "multivariate_normal.entropy": [call(real(3), _DEFINITE)],
        },
        "scipy.stats",
    ),
}
