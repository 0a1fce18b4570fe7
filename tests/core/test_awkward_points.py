"""Zeros, ties, singular matrices, branch cuts and extreme sizes, against calculus and mpmath."""

import mpmath as mp
import numpy as np
import pytest

from autograd_core import NotDifferentiableError, Tensor, check_grads, grad, ops, record


def derivative(function, point, order=1):
    x = Tensor(point, requires_grad=True)
    with record(), np.errstate(over="ignore", under="ignore"):
        y = function(x)
        for _ in range(order):
            y = grad(y, x, create_graph=True)
    return y.data


SLOPES = {
    ops.tanh: lambda x: mp.sech(x) ** 2,
    ops.sigmoid: lambda x: mp.sech(x / 2) ** 2 / 4,
    ops.softplus: lambda x: 1 / (1 + mp.exp(-x)),
    ops.arcsinh: lambda x: 1 / mp.sqrt(1 + x * x),
    ops.arctan: lambda x: 1 / (1 + x * x),
    ops.expm1: mp.exp,
    ops.log_ndtr: lambda x: mp.npdf(x) / mp.ncdf(x),
    ops.sinc: lambda x: (mp.cospi(x) - mp.sincpi(x)) / x,
    lambda x: ops.logaddexp(x, 3.0): lambda x: 1 / (1 + mp.exp(3 - x)),
    lambda x: ops.hypot(x, 1e-20): lambda x: x / mp.hypot(x, 1e-20),
}


@pytest.mark.parametrize("function", SLOPES)
def test_slopes_keep_their_relative_precision(function):
    points = [
        sign * size for size in (1e-20, 1e-8, 0.3, 0.63, 0.64, 20.0, 50.0, 700.0, 1e3) for sign in (1, -1)
    ]
    with mp.workdps(80):
        expected = [float(SLOPES[function](mp.mpf(x))) for x in points]
    np.testing.assert_allclose(derivative(function, points), expected, rtol=1e-9, atol=1e-300)


@pytest.mark.parametrize("function", [ops.tanh, ops.sigmoid, ops.softplus, ops.arcsinh, ops.sinc])
def test_third_derivatives_stay_finite(function):
    assert np.isfinite(derivative(function, [-1e3, -1e-20, 0.0, 1e-20, 1e3], 3)).all()


@pytest.mark.parametrize(
    ("function", "point", "order", "expected"),
    [
        (ops.sinc, 0.0, 1, 0),
        (ops.sinc, 0.0, 2, -(np.pi**2) / 3),
        (ops.sinc, 0.0, 4, np.pi**4 / 5),
        (ops.spence, 1.0, 1, -1),
        (ops.spence, 1.0, 2, 0.5),
        (ops.i1, 0.0, 1, 0.5),
        (ops.i0, 0.0, 2, 0.5),
        (lambda x: x**0, 0.0, 1, 0),
        (lambda x: x**2, 0.0, 2, 2),
        (lambda x: x**2, 0.0, 4, 0),
        (lambda x: x ** np.array([0.0, 1.0, 2.0]), [0.0, 0.0, 0.0], 1, [0, 1, 0]),
        (lambda x: x ** np.array([0, 1, 3]), [0.0, 0.0, 0.0], 3, [0, 0, 6]),
        (lambda t: 0.0**t, 2.0, 1, 0),
        (lambda y: ops.xlogy(0.0, y), 0.0, 1, 0),
        (ops.prod, [2.0, 0.0, 3.0], 1, [0, 6, 0]),
        (ops.prod, [0.0, 0.0, 3.0], 2, [3, 3, 0]),
        (ops.cumprod, [2.0, 0.0, 3.0], 1, [1, 8, 0]),
        (ops.det, [[1.0, 2.0], [2.0, 4.0]], 1, [[4, -2], [-2, 1]]),
        (ops.max, [1.0, 3.0, 3.0], 1, [0, 0.5, 0.5]),
        (lambda x: ops.maximum(x, 1.0), [0.0, 1.0, 2.0], 1, [0, 0.5, 1]),
        (lambda x: ops.fmax(x, np.nan), 1.0, 1, 1),
        (lambda x: ops.fmod(1.0, x), 0.1, 1, -9),
        (ops.norm, [0.0, 0.0], 1, [0, 0]),
        (ops.eigvalsh, np.eye(2), 1, np.eye(2)),
        (ops.logsumexp, [1e3, 1e3, -np.inf], 1, [0.5, 0.5, 0]),
        (ops.logcumsumexp, [-np.inf, 0.0, 0.0], 1, [0, 1.5, 0.5]),
        (lambda v: ops.index_put(np.zeros(2), [1, 1, 0], v), [1.0, 2.0, 3.0], 1, [0, 1, 1]),
        (ops.abs, 3 + 4j, 1, 0.6 + 0.8j),
    ],
)
def test_exact_derivative(function, point, order, expected):
    np.testing.assert_allclose(derivative(function, point, order), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("function", "point"),
    [
        (ops.prod, [0.0, 2.0, 0.0, -1.0]),
        (ops.cumprod, [1.5, 0.0, 2.0, 0.0]),
        (ops.det, np.zeros((3, 3))),
        (ops.det, np.outer([1.0, 2.0, 3.0], [1.0, -1.0, 2j])),
        (ops.norm, [0.0, 1.0]),
        (ops.arccosh, [-2 + 0.5j, -0.5 - 1j]),
        (ops.arcsin, [2 + 0.5j, -3 - 0.1j]),
        (ops.arcsinh, [0.1 + 3j, -0.1 - 3j]),
        (ops.gammaln, [-0.5, -2.3]),
        (ops.cbrt, -8.0),
        (lambda x: x[0] ** x[1], [2.0, 0.0]),
        (lambda t: (-2.0) ** t, 0.5 + 1j),
    ],
)
def test_to_third_order_at(function, point):
    check_grads(function, [point], order=3)


def test_an_argument_without_a_rule_raises_only_when_wanted():
    a, x = Tensor(1.0, requires_grad=True), Tensor(2.0, requires_grad=True)
    with record():
        y = ops.gammainc(a, x)
    assert grad(y, x).item() == pytest.approx(np.exp(-2))
    with pytest.raises(NotDifferentiableError, match=r"gammainc .* argument 1"):
        grad(y, a)


def test_gammaln_at_a_pole_is_infinite():
    np.testing.assert_allclose(ops.gammaln([0.0, 3.0]).data, [np.inf, np.log(2)])
