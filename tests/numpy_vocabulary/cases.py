"""Expressions that gradvet and the real libraries must agree on. The last `;` part of a line is its value."""

import numpy as np

from analyzers.vocabulary.numpy import ufuncs
from analyzers.vocabulary.scipy import special, stats


def variables():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(3, 3))
    return {
        "s": np.array(0.7),
        "v": rng.normal(size=3),
        "w": rng.normal(size=6),
        "m": rng.normal(size=(2, 3)),
        "n": rng.normal(size=(2, 3)),
        "t": rng.normal(size=(2, 4, 3)),
        "u": rng.uniform(0.1, 0.9, size=(2, 3)),
        "p": rng.uniform(1.2, 3.0, size=3),
        "q": rng.normal(size=(3, 3)) + 3 * np.eye(3),
        "spd": root @ root.T + np.eye(3),
        "z": rng.normal(size=(2, 3)) + 1j * rng.normal(size=(2, 3)),
        "i": np.array([2, 0, 2]),
        "b": np.array([[True, False, True], [False, True, True]]),
    }


def _unary(name):
    operand = "i" if name in ("invert", "bitwise_not") else "p" if name.endswith("cosh") else "u"
    return f"np.{name}({operand})"


def _binary(name):
    if name.startswith("bitwise") or name.endswith("shift") or name in ("gcd", "lcm"):
        return f"np.{name}(i, 3)"
    return "np.ldexp(m, i)" if name == "ldexp" else f"np.{name}(u, v)"


def _method(name):
    ufunc, method = name.split(".")
    x = "b" if ufunc.startswith("logical") else "m"
    return {
        "reduce": f"np.{name}({x}), np.{name}({x}, -1, keepdims=True)",
        "accumulate": f"np.{name}({x}), np.{name}({x}, 1)",
        "outer": f"np.{name}(u, v)",
        "at": f"x = w.copy(); np.{name}(x, i, v); x",
    }[method]


def _special_binary(name):
    whole = name in ("expn", "jn", "yn", "kn")
    return f"special.{name}(i, u)" if whole else f"special.{name}(np.array([1.5, 2.0, 2.5]), u)"


def _distribution(name, law, method):
    shapes = "".join(f", {2.5 + index}" for index, _ in enumerate(law.shapes))
    return f"stats.{name}.{method}(u{shapes}), stats.{name}.{method}(m{shapes}, -s, scale=p)"


def _each(names, *templates):
    return [template.replace("F", name) for name in names.split() for template in templates]


WRITTEN = """
np.exp(z), np.abs(z), np.sqrt(z), np.angle(z), np.angle(z, True), np.real(z), np.imag(z), np.imag(m)
np.sqrt(i), np.fabs(i), np.add(1, 2), np.divide(i, 2), np.power(i, 2), np.add(i, i, dtype=float)
x = np.zeros((2, 3)); np.multiply(m, v, out=x); np.exp(x, x); x
x = np.ones((2, 3)); np.divide(m, n * b, out=x[:], where=b); x
np.clip(m, -0.5, 0.5), np.clip(m, None, v), np.clip(m, 0.0, None), m.clip(min=0), np.clip(m, 1, -1)
np.where(b, m, v), np.where(b), np.where(m, m, 1.0), np.select([m > 0, b], [m, n], 3.0)
np.around(m, 1), np.round(m), np.fix(m * 3), np.modf(m * 3), np.divmod(m, p), np.sinc(m)
np.real_if_close(m + 0j), np.real_if_close(z), np.nan_to_num(m + np.array([np.nan, 0, 0]), nan=2.0)
np.nan_to_num(np.array([np.inf, -np.inf, 1])), np.isposinf(m), np.isneginf(m), np.isreal(z), np.iscomplex(z)
np.isclose(m, n), np.allclose(m, m), np.array_equal(m, n), np.array_equiv(v, v[None])
np.polyval(v, m), np.interp(w, [-1, 0, 1], v), np.interp(w, [-1, 0, 1], v, 5, 6)
np.diff(t), np.diff(t, 2, 1), np.diff(m, 5), np.diff(m, 0), np.diff(b), np.diff(m, prepend=0, append=n)
np.gradient(w), np.gradient(m), np.gradient(t, 2.0, axis=(0, -1)), np.gradient(m, 2.0, 3.0)
np.trapezoid(m), np.trapezoid(m, v), np.trapezoid(m, n, axis=0), np.trapezoid(m, dx=2.0)
np.sum(m, where=b, initial=2), np.prod(m, 1, where=b), np.sum(b), np.prod((2, 3)), np.prod(()), np.sum(m, ())
np.max(m, 0, initial=0.1, where=b), np.mean(m, 1, where=b), np.var(m, 1, where=b), np.std(z, 1, ddof=1)
np.sum(m * 5, dtype=int), np.mean(i), np.count_nonzero(b, 1), np.cov(m), np.cov(m, rowvar=False, bias=True)
np.average(m, 1, p), np.average(m, weights=u, returned=True), np.average(t, 0, keepdims=True)
np.shape(m), np.ndim([1, 2]), np.size(m), np.size(m, 1), np.shape(2.0), np.broadcast_shapes((2, 1), 3)
np.isscalar(2.0), np.isscalar((2,)), np.isscalar(m), np.isscalar(np.sum(m)), np.iterable(m), np.iterable(2)
np.iscomplexobj(z), np.iscomplexobj(1.0), np.isrealobj(m)
np.transpose(t), np.transpose(t, (1, -1, 0)), np.permute_dims(t, np.argsort([2, 0, 1])), np.swapaxes(t, 0, -1)
np.matrix_transpose(t), np.moveaxis(t, 0, -1), np.moveaxis(t, [0, 1], [2, 0])
np.rollaxis(t, 2), np.rollaxis(t, 0, 3), np.rollaxis(t, -1, -2), np.rollaxis(t, 1, 2)
np.expand_dims(m, -1), np.expand_dims(m, (0, 2)), np.squeeze(t[:1, :1]), np.squeeze(t[:1, :1], 1)
np.broadcast_to(v, (2, 3)), np.broadcast_arrays(v, m), np.flip(t), np.flip(t, (0, 2)), np.flip((1, 2))
np.flipud(m), np.fliplr(m), np.rot90(m), np.rot90(t, -1, (1, 2)), np.diagonal(t, 1, 1, 2), np.diagonal(m)
np.reshape(t, (4, -1)), np.reshape(t, (3, 8), order="F"), np.reshape(m, 6, order=None), np.ravel(m, "F")
np.atleast_1d(s), np.atleast_2d(v, s), np.atleast_3d(m), np.atleast_3d(v)
np.array_split(w, 4), np.split(w, [1, 4]), np.split(t, 2, 1), np.vsplit(m, 2), np.hsplit(m, 3)
np.dsplit(t, 3)
np.hsplit(w, 2), np.shares_memory(m, m[0]), np.may_share_memory(m, n), np.shares_memory(m[0], m[1])
np.lib.stride_tricks.as_strided(w, (4, 3), w.strides * 2), np.lib.stride_tricks.sliding_window_view(w, 2)
x = t[:, 1::2, ::-1]; x.strides, np.lib.stride_tricks.as_strided(x, (2, 3), x.strides[1:])
x = m.copy(); x.T[0] = 5; x.reshape(6)[1] = s; np.split(x, 3, 1)[2][0] += 1; np.flip(x)[0, 0] *= 2; x
x = m.copy(); x.T.reshape(6)[0] = 9; x.flatten()[1] = 9; x.flat[2] = 7; np.asarray(x)[1, 0] = 3; x
x = m.copy(); np.array(x)[0] = 1; x.astype(float)[0] = 1; x.astype(float, copy=False)[1, 1] = 4; x
np.concatenate([m, n]), np.concat((m, n), -1), np.concatenate((m, v), None), np.concatenate((i, (1, 2)))
np.stack([m, n], 1), np.vstack([m, v]), np.hstack([m, n]), np.hstack([v, s, 1]), np.dstack([m, n])
np.column_stack([v, q]), np.block([[m, n], [q, spd]]), np.append(m, v), np.append(m, n, 0)
np.insert(w, 2, s), np.insert(m, 1, v, 0), np.delete(t, [0, 2], 1), np.delete(w, 1)
np.tile(m, 2), np.tile(v, (2, 1, 2)), np.repeat(m, 2), np.repeat(m, i, -1), np.roll(m, 1), np.roll(t, -2, 1)
np.pad(m, 1), np.pad(m, ((1, 0), (0, 2)), "constant", constant_values=2), np.pad(m, (1, 2), "reflect")
np.meshgrid(v, w), np.meshgrid(v, w, sparse=True, indexing="ij"), np.diag(v, -1), np.diag(m, 1)
np.diagflat(m)
np.tril(t, -1), np.triu(m, 1), np.tril(v), np.take(m, i), np.take(m, [7], 1, mode="wrap"), np.take(w, 1)
np.take_along_axis(m, i[None], 1), np.compress([True, False], m, 0), np.choose(i, [v, p, m[0]])
np.sort(m), np.sort(m, None), np.argsort(t, 1), np.partition(w, 2), np.argpartition(w, 2), np.unique(m)
np.unique(i, True, True, True), np.bincount(i), np.bincount(i, v, 5)
x = m.copy(); np.copyto(x, v, where=b); np.put(x, [0, 4], s); np.fill_diagonal(x, p[:2]); x
x = m.copy(); y = n.copy(); np.putmask(x, b, v); np.place(y, b, v); x, y
x = m.copy(); np.put_along_axis(x, i[None, :2], s, 1); x
np.nonzero(b), np.flatnonzero(b), np.argwhere(b), np.searchsorted([0, 1], v), np.digitize(v, [0, 1])
np.isin(i, [0]), np.setdiff1d(range(4), i), np.indices((2, 3)), np.ix_(i, [0, 1]), list(np.ndindex(2, 2))
np.unravel_index(i, (2, 3)), np.ravel_multi_index((i, i), (3, 3)), np.diag_indices(3), np.diag_indices_from(q)
np.tril_indices(3), np.triu_indices(3, 1, 4), np.tril_indices_from(m, -1), np.triu_indices_from(m)
np.lib.array_utils.normalize_axis_index(-1, 3), np.lib.array_utils.normalize_axis_tuple((0, -1), 3)
m[np.s_[:, 1:]], m[np.index_exp[0]], np.r_[v, 1.0, 0:3], np.c_[v, p], np.ogrid[:2, :3], np.mgrid[:2, 1:3]
np.zeros(3), np.ones((2, 1), int), np.empty((2, 0)), np.full((2, 3), v), np.full(2, 1), np.full(2, 1, float)
np.zeros_like(i), np.ones_like(z), np.empty_like(m).shape, np.full_like(i, 2.5)
np.zeros_like(m, bool, shape=2)
np.arange(3), np.arange(1, 2, 0.25), np.arange(5, 0, -2), np.arange(3, dtype=float), np.arange(s, 3)
np.linspace(s, 2, 4), np.linspace(v, p, 3, False, True, axis=1), np.linspace(0, 1, 1), np.logspace(0, s, 3)
np.eye(2, 3, 1), np.eye(2, dtype=bool), np.tri(3, k=-1), np.identity(2)
np.array([v, p]), np.array(v, ndmin=3), np.array([[1, 2]], float), np.asanyarray([]), np.copy(m)
np.ascontiguousarray(m.T), np.ascontiguousarray(s), np.asfortranarray(m), np.astype(m * 3, int), np.float64(2)
np.dot(t, v), np.dot(m, s), np.dot(m, t.mT[:, :, :2]), np.matmul(t, q), np.vdot(z, z), np.vecdot(z, v)
np.inner(t, m), np.inner(s, v), np.outer(m, v), np.kron(m, v), np.kron(t, m), np.trace(q)
np.trace(t, 1, 1, 2)
np.tensordot(m, n), np.tensordot(m, q, 1), np.tensordot(t, m, ([0, -1], range(2)))
np.tensordot(v, m, ([], []))
np.einsum("ij,kj", m, n), np.einsum("...j,j->...", t, v), np.einsum("ii", q), np.einsum(m, [30, 1], v, [0])
np.einsum(t, [..., 0], v, [0], [...]), np._core.einsumfunc._parse_einsum_input(("ij,jk", m, q))[:2]
np.cross(m, v), np.cross(m.T, n.T, axis=0), np.cross(m.T, n, 0, 1, 0)
np.piecewise(m, [m < 0], [lambda x: -x * x, np.exp]), np.piecewise(v, [v < 0, v > 1], [2, lambda x: x])
np.vectorize(lambda x, y: x * y if x > 0 else y)(m, v), np.apply_along_axis(np.sort, 1, t)
np.apply_along_axis(np.sum, 0, m), np.apply_along_axis(np.diag, 1, t)
np.dtype("f").name, np.result_type(i, 1.0).name, np.result_type(np.float32, 1.0).name, np.finfo(float).eps
np.promote_types("f4", np.int64).name, np.can_cast(int, float), np.iinfo(np.int32).max, np.finfo(m.dtype).tiny
np.issubdtype(m.dtype, np.floating), np.issubdtype(np.uint8, np.signedinteger), np.issubdtype(i.dtype, int)
isinstance(m, np.ndarray), isinstance(2.0, np.ndarray), isinstance(i[0], np.integer), np.pi, np.newaxis
np.linalg.inv(q), np.linalg.det(q), np.linalg.slogdet(-q), np.linalg.solve(q, v), np.linalg.solve(q, m.T)
np.linalg.pinv(m), np.linalg.lstsq(m.T, v), np.linalg.cholesky(spd), np.linalg.cholesky(spd, upper=True)
np.linalg.eigh(q), np.linalg.eigh(q, "U").eigenvalues, np.linalg.eigvalsh(q), np.linalg.eigvals(q)
np.linalg.eig(spd), np.linalg.eig(q - q.T + np.diag(v)), np.linalg.qr(m.T), np.linalg.qr(q, "r")
np.linalg.svd(m, False), np.linalg.svd(t, compute_uv=False), np.linalg.svdvals(z), np.linalg.matrix_rank(m)
np.linalg.norm(t), np.linalg.norm(z, "nuc"), np.linalg.norm(m, 3, 1, True), np.linalg.norm(t, 2, (2, 0))
np.linalg.matrix_power(q, -2), np.linalg.multi_dot([m, q, v]), np.fft.fftfreq(4, s), np.fft.rfftfreq(5)
np.fft.fftshift(t), np.fft.ifftshift(t, 2)
t.reshape(4, 6), t.reshape((-1,)), t.transpose(), t.transpose(1, 0, 2), t.transpose([2, 0, 1]), t.view()
t.size, t.ndim, t.itemsize, t.nbytes, t.T.flags.c_contiguous, t.T.flags.f_contiguous, z.real, z.imag
isinstance(m.sum(), np.ndarray), isinstance(np.asarray(m.sum()), np.ndarray), np.broadcast(m, v).shape
m.T.flags["C_CONTIGUOUS"], m.T.flags["F_CONTIGUOUS"], m.sum().is_integer(), m.setflags(write=True)
x = m[1:]; x.shape = (3, 1); x, linalg.det(t[:, 1:])
s.item(), m.item(4), m.item(1, 0), m.tolist(), i.tolist(), m.sum(1), m.max(axis=0, keepdims=True), m.dot(v)
x = m.copy(); y = n.copy(); x.fill(s); y.sort(); y.shape = (3, 2); x, y
special.polygamma(i, u), special.zeta(2.5, p), special.zeta(3), special.multigammaln(p, 3)
special.rgamma(m - 1)
special.betainc(2, 3, u), special.betaincinv(2, 3, u), special.hyp1f1(1, 2.5, m), special.hyp2f1(1, 2, 3.5, u)
special.logsumexp(t, (0, 2)), special.logsumexp(m, 1, p, True), special.logsumexp(m, b=v, return_sign=True)
special.softmax(m), special.log_softmax(m, 0), special.beta(p, u), special.xlogy(m, u), special.rel_entr(m, u)
linalg.solve(q, v), linalg.solve(q, m.T, transposed=True), linalg.solve(spd, v, True, assume_a="pos")
linalg.solve(q, v, assume_a="sym"), linalg.solve_triangular(q, v)
linalg.solve_triangular(q, m.T, "T", True, True)
linalg.solve_banded((1, 1), q, v), linalg.solve_banded((0, 1), m, q), linalg.solve_banded((1, 0), m, v)
linalg.solve_sylvester(q[:2, :2], q, m), linalg.solve_continuous_lyapunov(q, spd), linalg.cholesky(spd)
linalg.cholesky(spd, True), linalg.cho_solve(linalg.cho_factor(spd), v), linalg.cho_solve((q, True), v)
linalg.inv(q), linalg.det(q), linalg.pinv(m), linalg.norm(m, 1), linalg.sqrtm(q), linalg.expm(q)
linalg.eigh(spd), linalg.eigvalsh(q, lower=False), linalg.svd(m, False), linalg.svdvals(m)
linalg.block_diag(m, v, s)
linalg.logm(spd)
stats.norm.logcdf(m - 40), stats.norm.logsf(m + 40), stats.t.logpdf(m, p), stats.beta.pdf(u, p, s)
stats.t.cdf(0 * s, 3)
stats.poisson.logpmf(i, p), stats.poisson.pmf([0.5, -1, 2], p), stats.poisson.cdf([0.5, -1, 2], p)
stats.dirichlet.logpdf(u[0] / u[0].sum(), p), stats.dirichlet.pdf(u[0, :2] / 2, p)
stats.multivariate_normal.logpdf(m, v, spd), stats.multivariate_normal.pdf(p, v, spd)
stats.multivariate_normal.entropy(v, spd)
"""

CASES = [
    *WRITTEN.strip().splitlines(),
    *map(_unary, ufuncs.UNARY),
    *map(_binary, ufuncs.BINARY),
    *(_method(name) for name in (*ufuncs.FAMILY.computed, *ufuncs.FAMILY.direct) if "." in name),
    *_each(
        "sum prod max amax min amin mean var std median ptp any all nansum nanprod nanmean nanmax nanmin",
        "np.F(t), np.F(t, -1), np.F(t, axis=(0, 2), keepdims=True)",
    ),
    *_each("nansum nanprod nanmean nanmax nanmin", "np.F(np.where(b, m, np.nan), 1)"),
    *_each("argmax argmin cumsum cumprod", "np.F(t), np.F(t, 1), t.F(axis=-1)"),
    *_each(
        "full same valid", "np.convolve(w, v[:2], 'F'), np.convolve(v, w, 'F'), np.convolve(w[:4], w, 'F')"
    ),
    *_each("full same valid", "np.correlate(w, z[0, :2], 'F'), np.correlate(z[0, :2], w, 'F')"),
    *_each("full same valid", "signal.convolve(t[0], m, 'F'), signal.convolve(m, t[0], 'F')"),
    *_each("full same valid", "signal.correlate(t[0], z, 'F'), signal.correlate(v[:2], w, 'F')"),
    *_each("full same valid", "signal.convolve2d(t[0], m, 'F'), signal.convolve2d(m, t[0], 'F')"),
    *_each("full valid", "signal.correlate2d(t[0], z, 'F'), signal.correlate2d(m, t[0], 'F')"),
    *_each("fft ifft rfft irfft hfft ihfft", "np.fft.F(t), np.fft.F(t, 5, 1, 'ortho'), np.fft.F(t, n=2)"),
    *_each("fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn", "np.fft.F(t), np.fft.F(t, (3, 2), (2, 1))"),
    *(f"special.{name}(u)" for name in special.UNARY if name != "ndtri_exp"),
    "special.ndtri_exp(-u)",
    *map(_special_binary, special.BINARY),
    *(
        _distribution(name, law, method)
        for name, law in stats.CONTINUOUS.items()
        for method in ("pdf", "logpdf", "cdf", "logcdf", "sf", "logsf")
    ),
]

#: Names that today's libraries have dropped, and the ones that they meant.
RETIRED = {
    "np.round_(m, 1)": "np.round(m, 1)",
    "np.trapz(m)": "np.trapezoid(m)",
    "np.product(m, 1)": "np.prod(m, 1)",
    "np.row_stack([m, v])": "np.vstack([m, v])",
    "np.msort(m)": "np.sort(m, axis=0)",
    "linalg.solve_lyapunov(q, spd)": "linalg.solve_continuous_lyapunov(q, spd)",
}

#: Each draw, then its mean and standard deviation.
DRAWS = {
    "np.random.random(4000)": (0.5, 12**-0.5),
    "np.random.random_sample((40, 100))": (0.5, 12**-0.5),
    "np.random.rand(40, 100)": (0.5, 12**-0.5),
    "np.random.standard_normal(4000)": (0, 1),
    "np.random.randn(40, 100)": (0, 1),
    "np.random.uniform(1, 3, 4000)": (2, 3**-0.5),
    "np.random.normal(np.ones(4000), 0.5)": (1, 0.5),
    "np.random.gumbel(size=4000)": (np.euler_gamma, np.pi / 6**0.5),
    "np.random.exponential(0.5, 4000)": (0.5, 0.5),
    "np.random.binomial(4, 0.5, 4000)": (2, 1),
    "np.random.randint(2, size=4000)": (0.5, 0.5),
    "np.random.choice([1, 3], 4000)": (2, 1),
    "np.random.permutation(np.arange(4000) % 2)": (0.5, 0.5),
    "np.random.seed(1); np.random.RandomState(0).randn(4000)": (0, 1),
    "np.random.default_rng(0).integers(0, 2, 4000)": (0.5, 0.5),
}
