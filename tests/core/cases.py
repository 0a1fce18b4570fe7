"""Valid inputs for every primitive, and for the operations composed from them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from autograd_core import ops

ANY, POSITIVE, UNIT, SIGNED_UNIT, ABOVE_ONE = (-2.0, 2.0), (0.3, 3.0), (0.1, 0.9), (-0.85, 0.85), (1.3, 4.0)
INTEGER, ORDER = range(4), (0.5,)

# The domain of each argument. A pair is an interval; a range or a single value is held constant.
_ELEMENTWISE = {
    (ANY,): """identity negative square floor ceil trunc rint sign abs conj real imag angle exp exp2 expm1
        sigmoid softplus sin cos arctan sinc sinh cosh tanh sech arcsinh erf erfc erfcx erfi dawsn ndtr
        log_ndtr i0 i1 i0e i1e isnan isinf isfinite signbit logical_not""",
    (POSITIVE,): "reciprocal sqrt cbrt log log2 log10 log1p gamma gammaln gammasgn digamma expi exp1 spence",
    (UNIT,): "erfcinv ndtri logit",
    (SIGNED_UNIT,): "tan arcsin arccos arctanh erfinv",
    (ABOVE_ONE,): "arccosh",
    (ANY, ANY): """add subtract multiply hypot arctan2 logaddexp logaddexp2 maximum minimum fmax fmin copysign
        heaviside nextafter owens_t equal not_equal less less_equal greater greater_equal logical_and
        logical_or logical_xor""",
    (ANY, POSITIVE): "divide floor_divide remainder fmod xlogy xlog1py",
    (POSITIVE, ANY): "power",
    (POSITIVE, POSITIVE): "betaln",
    (ANY, INTEGER): "ldexp",
    (INTEGER,): "invert",
    (INTEGER, INTEGER): "bitwise_and bitwise_or bitwise_xor left_shift right_shift gcd lcm",
    (INTEGER, POSITIVE): "polygamma expn",
    (ORDER, POSITIVE): "jv yv iv kv ive kve gammainc gammaincc",
    ((2.5,), POSITIVE): "zeta",
    ((2.5,), UNIT): "gammaincinv gammainccinv",
    (ORDER, (2.5,), UNIT): "betainc betaincinv hyp1f1",
    (ORDER, ORDER, (2.5,), SIGNED_UNIT): "hyp2f1",
    (range(2), ANY, ANY): "where",
}
ELEMENTWISE = {name: domains for domains, names in _ELEMENTWISE.items() for name in names.split()}
# Beyond the holomorphic primitives, which say so themselves.
ALSO_COMPLEX = {
    "identity",
    "negative",
    "add",
    "subtract",
    "sign",
    "abs",
    "conj",
    "real",
    "imag",
    "angle",
    "where",
}


class Case(NamedTuple):
    """`call(namespace, *arrays)` works on `ops` and, if `in_numpy`, on NumPy too."""

    call: Callable
    shapes: list[tuple[int, ...]]
    in_numpy: bool = True
    complex: bool = True


def own(call, *shapes, complex=True):
    return Case(lambda _, *arrays: call(*arrays), list(shapes), False, complex)


def shared(call, *shapes, complex=True):
    return Case(call, list(shapes), True, complex)


def dominant(x):
    """Far from singular, with eigenvalues and singular values far apart."""
    m, n = x.shape[-2:]
    return 0.25 * x + np.eye(m, n) * (2.0 + 2 * np.arange(n))


def projector(basis):
    return basis @ ops.adjoint(basis)


BOX, SQUARES, TALL, WIDE = (2, 3, 4), (2, 3, 3), (4, 2), (2, 2, 3)
MASK = np.array([[True, False, True], [False, True, True]])

CASES = {
    "sum": shared(lambda m, x: (m.sum(x), m.sum(x, (0, -1)), m.sum(x, 1, keepdims=True), m.sum(x, ())), BOX),
    "prod": shared(
        lambda m, x: (m.prod(x, (2, 0)), m.prod(x, 1, keepdims=True), m.prod(x[0, 0, 0], -1)), BOX
    ),
    "extrema": shared(
        lambda m, x: (m.max(x, (0, 2)), m.min(x, -1, keepdims=True), m.max(x)), BOX, complex=False
    ),
    "positions": shared(
        lambda m, x: (x, m.argmax(x, 1), m.argmin(x), m.any(x > 1, 0), m.all(x > -1)), BOX, complex=False
    ),
    "moments": shared(
        lambda m, x: (m.mean(x, 0), m.var(x, (0, 1), ddof=1), m.std(x, -1, keepdims=True)), BOX
    ),
    "softmax": own(lambda x: (ops.softmax(x, 1), ops.log_softmax(x, -1), ops.logsumexp(x, (0, 2))), BOX),
    "scans": shared(lambda m, x: (m.cumsum(x, 1), m.cumsum(x), m.cumprod(x, 0), m.cumprod(x, -1)), BOX),
    "logcumsumexp": own(lambda x: ops.logcumsumexp(x, 1), BOX, complex=False),
    "sort": shared(lambda m, x: (m.sort(x, 1), m.sort(x, None), m.argsort(x)), BOX, complex=False),
    "clip": shared(lambda m, x: (m.clip(x, -0.5, 0.7), m.deg2rad(x), m.rad2deg(x)), BOX, complex=False),
    "astype": own(lambda x: (ops.astype(x, complex), ops.astype(x, float), ops.astype(x, bool)), BOX),
    "reshape": shared(lambda m, x: (m.reshape(x, (4, -1)), m.squeeze(m.expand_dims(x, (0, -1)), 0)), BOX),
    "transpose": shared(
        lambda m, x: (x.T, m.transpose(x, (1, -1, 0)), m.swapaxes(x, 0, -2), m.moveaxis(x, (0, 1), (-1, 0))),
        BOX,
    ),
    "broadcast": shared(lambda m, x: m.broadcast_to(x, BOX), (3, 1)),
    "sum_to": own(lambda x: (ops.sum_to(x, (3, 1)), ops.sum_to(x, ()), ops.sum_to(x, (1, 2, 1, 4))), BOX),
    "join": shared(
        lambda m, a, b: (m.concatenate([a, b, a], -1), m.stack([b, b], 1), m.concatenate([a, b], None)),
        (2, 1),
        (2, 3),
    ),
    "split": shared(lambda m, x: (*m.split(x, 2, -1), *m.split(x, [1, 2], 1)), BOX),
    "copies": shared(
        lambda m, x: (m.flip(x, 1), m.roll(x, (1, -2), (0, 2)), m.tile(x, (2, 1)), m.repeat(x, [0, 2, 1], 1)),
        BOX,
    ),
    "pad": shared(
        lambda m, x: (
            m.pad(x, ((1, 0), (2, 3)), constant_values=((1, 2), (3, 4))),
            *(m.pad(x, 3, mode) for mode in ("edge", "reflect", "wrap", "symmetric")),
        ),
        (2, 3),
    ),
    "diagonals": shared(
        lambda m, x: (
            m.diagonal(x, 1, 2, 1),
            m.diagonal(x, -1),
            m.trace(x),
            m.diag(x[0], 1),
            m.diag(x[0, 0], -1),
        ),
        BOX,
    ),
    "triangles": shared(lambda m, x: (m.tril(x, 1), m.triu(x), m.triu(x[0, 0], 1)), BOX),
    "basic keys": shared(lambda m, x: (x[1], x[..., ::-2, None], x[0, 1, 2], x[:, 3:]), BOX),
    "array keys": shared(lambda m, x: (x[[0, 0, 1]], x[[1, 0], :, [[2], [2]]], x[MASK], x[True], x[[]]), BOX),
    "take": shared(
        lambda m, x: (
            m.take(x, [5, 5, 0]),
            m.take(x, [[1], [1]], -1),
            m.take_along_axis(x, np.ones((2, 2, 1), int), 1),
        ),
        BOX,
    ),
    "index_put": own(
        lambda x, v: [
            ops.index_put(x, key, v, accumulate)
            for key in (0, MASK, ([0, 1, 0], [2, 1, 2]))
            for accumulate in (False, True)
        ],
        BOX,
        (1, 4),
    ),
    "matmul": shared(lambda m, a, b, v: (a @ b, v @ b, a @ v, v @ v), (2, 1, 2, 3), (2, 3, 4), (3,)),
    "products": shared(
        lambda m, a, b: (m.dot(a, b), m.outer(a, b), m.kron(a, b), m.tensordot(a, b, ([0, 1], [0, -2]))),
        (2, 3),
        BOX,
    ),
    "einsum": shared(
        lambda m, a, b: (
            m.einsum("bii->b", a),
            m.einsum("...ij,...jk", a, b),
            m.einsum("aii,aij,bkj->kb", a, b, b),
            m.einsum("bij,bik", a[:1], b),
        ),
        SQUARES,
        BOX,
    ),
    "solve": shared(
        lambda m, a, b: (m.solve(dominant(a), b), m.solve(dominant(a), b[:, 0]), m.inv(dominant(a))),
        SQUARES,
        (3, 2),
    ),
    "solve_triangular": own(
        lambda a, b: (
            ops.solve_triangular(dominant(a), b, 2, True),
            ops.solve_triangular(a, b, unit_diagonal=True),
        ),
        SQUARES,
        (3, 2),
    ),
    "det": shared(lambda m, x: (m.det(x), *m.slogdet(dominant(x)), m.matrix_power(dominant(x), -3)), SQUARES),
    "pinv": shared(lambda m, a, b: (m.pinv(dominant(a)), m.pinv(dominant(b))), TALL, WIDE),
    "vector norms": shared(
        lambda m, x: [m.norm(x, p, 1) for p in (None, 0, 1, 3, 4, np.inf, -np.inf, -1)], (2, 3)
    ),
    "matrix norms": shared(
        lambda m, x: [m.norm(dominant(x), p, (2, 1)) for p in ("fro", "nuc", 1, -1, 2, -2, np.inf)], WIDE
    ),
    "matrix functions": own(lambda x: (ops.expm(0.5 * x), ops.sqrtm(dominant(x))), (2, 2, 2)),
    "sylvester": own(
        lambda a, b, q: ops.solve_sylvester(dominant(a), dominant(b), q), (2, 2), SQUARES, (2, 3)
    ),
    "cholesky": shared(lambda m, x: (m.cholesky(dominant(x)), m.cholesky(dominant(x), upper=True)), SQUARES),
    "eigh": own(
        lambda x: (*ops.eigh(dominant(x)), *ops.eigh(dominant(x), "U"), ops.eigvalsh(dominant(x))), SQUARES
    ),
    "eig": own(
        lambda x: (*ops.eig(dominant(x)), *ops.eig(0.2 * x[0, :2, :2] + np.array([[0, 3], [-1, 0]]))), SQUARES
    ),
    "svd": own(lambda a, b: (*ops.svd(dominant(a), False), *ops.svd(dominant(b), False)), TALL, WIDE),
    "qr": shared(
        lambda m, a, b: (*m.qr(dominant(a)), *m.qr(dominant(b)), m.qr(dominant(a), "r")), TALL, WIDE
    ),
    "full bases": own(
        lambda x: (
            projector(ops.svd(dominant(x))[0][:, 2:]),
            projector(ops.qr(dominant(x), "complete")[0][:, 2:]),
        ),
        TALL,
    ),
    "lu": own(lambda a, b: (*ops.lu(dominant(a)[::-1]), *ops.lu(dominant(b))), TALL, WIDE),
    "fft": shared(
        lambda m, x: (
            m.fft(x),
            m.ifft(x, 5, 1, "ortho"),
            m.fft2(x, (2, 5)),
            m.ifftn(x, norm="forward"),
            m.fftshift(x),
            m.ifftshift(x, 1),
        ),
        BOX,
    ),
    "real fft": shared(
        lambda m, x: (m.rfft(x), m.rfft(x, 5, 0), m.rfftn(x), m.ihfft(x, norm="ortho")), BOX, complex=False
    ),
    "inverse real fft": shared(
        lambda m, x: (m.irfft(x), m.irfft(x, 3), m.irfft(x, 9, 1), m.irfft2(x), m.hfft(x)), BOX
    ),
    "conv": own(
        lambda x, w: ops.conv(x, w, (2, 1), ((1, 0), (1, 1)), (1, 2), groups=2), (2, 4, 3, 4), (2, 2, 2, 2)
    ),
    "conv_transpose": own(
        lambda x, w: ops.conv_transpose(x, w, 2, 1, 2, 2, output_padding=1), (2, 4, 3), (4, 1, 2)
    ),
    "pooling": own(
        lambda x: (ops.max_pool(x, 2, 1, 1), ops.avg_pool(x, (2, 3), 2, 1, True, False)),
        (1, *BOX),
        complex=False,
    ),
    "batch_norm": own(lambda x, w: ops.batch_norm(x, weight=w, bias=w), BOX, (3,), complex=False),
    "composed specials": own(
        lambda x: (
            ops.beta(x + 5, 2),
            ops.multigammaln(x + 6, 3),
            ops.entr(x + 5),
            ops.log_expit(x),
            ops.j1(x),
        ),
        (3,),
        complex=False,
    ),
}
