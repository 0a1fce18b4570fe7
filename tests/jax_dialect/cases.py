"""Expressions that gradvet and real JAX must agree on, over the variables of the NumPy cases."""

import ast

from analyzers.vocabulary.jax import elementwise
from tests.numpy_vocabulary.cases import CASES as NUMPY_CASES

OPERANDS = {
    **dict.fromkeys(
        ["bitwise_and", "bitwise_or", "bitwise_xor", "shift_left", "shift_right_arithmetic"], "i, i"
    ),
    **dict.fromkeys(
        ["add", "sub", "mul", "div", "rem", "atan2", "nextafter", "max", "min", "complex"], "m, n[:1]"
    ),
    **dict.fromkeys(["eq", "ne", "ge", "gt", "le", "lt"], "m, s"),
    **dict.fromkeys(["pow", "igamma", "igammac", "igamma_grad_a"], "u, 2 * u[::-1]"),
    **dict.fromkeys(["real", "imag", "conj", "abs"], "z"),
    "acosh": "p",
    "betainc": "jnp.full(3, 1.5), jnp.full(3, 2.5), u[0]",
    "bitwise_not": "i",
    "clamp": "-s, m, s",
    "polygamma": "2.0, u",
    "zeta": "2.5, p",
}
SCIPY_OPERANDS = {
    **dict.fromkeys(["beta", "betaln", "kl_div", "rel_entr", "xlog1py", "xlogy"], "u, p"),
    "betainc": "1.5, 2.5, u",
    "exp1": "u[0]",
    "polygamma": "2, u",
    "zeta": "2.5, p",
}

WRITTEN = """
jnp.array(m, ndmin=3), jnp.asarray(i, float), jnp.asarray(2), jnp.empty((2,)), jnp.empty_like(m)
jnp.sum(m, where=None), jnp.max(m, 1, where=b, initial=-9.0), jnp.dot(m, v, precision=lax.Precision.HIGHEST)
jnp.sort(m, descending=True), jnp.sort(m, None), m.sort(0), jnp.argsort(m, 0, descending=True)
jnp.frexp(m), jnp.i0(m), jnp.take_along_axis(m, i[None], axis=1), jnp.expand_dims(m, -1)
jnp.piecewise(v, [v > -9, v > 0], [jnp.sin, lambda x: x * x]), jnp.piecewise(v, [v > 0], [2.0, jnp.exp])
jnp.vectorize(lambda x, y: x * y)(m, v)
jnp.vectorize(lambda x, y: (x @ y, x), signature='(n),(n)->(),(n)')(m, v)
jnp.linalg.cholesky(spd + jnp.tril(q) / 9), jnp.linalg.cholesky(spd, upper=True), jnp.linalg.eigvalsh(q)
jnp.linalg.eigh(q)[0], jnp.abs(jnp.linalg.eigh(q, 'U', False)[1]), jnp.linalg.eig(spd)[0].sum()
jnp.linalg.eigvals(q).prod(), jnp.linalg.pinv(m), jnp.linalg.pinv(q, hermitian=True), jnp.linalg.slogdet(-q)
jnp.linalg.solve(q, v), jnp.linalg.solve(q, m.T), jnp.linalg.svd(m, compute_uv=False), jnp.linalg.svd(m)[1]
w.at[i].add(v), w.at[i].multiply(v), w.at[i].min(v), w.at[i].max(v), w.at[1:4].set(v), m.at[:, 1].get()
w.at[i].subtract(v), w.at[i].divide(p), u.at[0].power(p), i.at[0].set(1), m.astype(int), m.mT, m.reshape(-1)
jnp.stack([m, n], 1), jnp.concatenate([m, n], 1), jnp.concat([v, w]), jnp.vstack([m, v]), jnp.hstack([v, w])
jnp.permute_dims(t, (2, 0, 1)), jnp.searchsorted(jnp.sort(w), v, side="right")
jnp.ix_(i, i), jnp.append(m, v), jnp.choose(i, [v, p, -v]), jnp.compress(b[0], v), jnp.take(w, i)
jnp.ravel_multi_index((i, i), (3, 3)), jnp.unravel_index(i, (2, 2)), jnp.polyval(v, m), jnp.isin(i, i[1:2])
jnp.delete(w, 1), jnp.insert(w, 1, s), jnp.digitize(v, jnp.sort(w)), jnp.interp(v, jnp.sort(w), w)
lax.div(i - 7, 2), lax.rem(i - 7, 3), lax.integer_pow(m, -2), lax.integer_pow(m, 0), lax.sign(m), lax.abs(m)
lax.round(jnp.arange(-5, 6) / 2), lax.round(jnp.arange(-5, 6) / 2, lax.RoundingMethod.TO_NEAREST_EVEN)
lax.select(b, m, n), lax.select(b[0, 0], m, n), lax.select_n(i, v, p, -v), lax.stop_gradient(i)
lax.argmax(m, 1, int), lax.argmin(m, 0, int), lax.batch_matmul(t, t.mT), lax.broadcast(v, (2, 1))
lax.broadcast_in_dim(m[:1], (4, 2, 3), (0, 2)), lax.broadcast_shapes((2, 1), (3,)), lax.concatenate([m, n], 1)
lax.cumlogsumexp(m, 1), lax.cummax(w), lax.cummin(w, reverse=True), lax.cumprod(m, 1, True), lax.cumsum(m)
lax.dot(m, v), lax.dot(v, q), lax.dot_general(t, m, (((2,), (1,)), ((0,), (0,)))), lax.expand_dims(m, (0, 2))
lax.dot_general(m, t, (((), ()), ((1, 0), (2, 0)))), lax.dot_general(q, t, (((0,), (2,)), ((), ())))
lax.fft(z, lax.FftType.FFT, (2, 3)), lax.fft(z, 'ifft', (3,)), lax.fft(t, 'rfft', (4, 3))
lax.fft(z, 'irfft', (5,))
lax.pad(m, s, [(1, 0, 1), (-1, 2, 2)]), lax.reshape(t, (6, 4), (2, 0, 1)), lax.rev(t, (0, 2))
lax.reduce_and(b, (0,)), lax.reduce_or(b, (1,)), lax.reduce_max(t, (0, 2)), lax.reduce_min(t, (1,))
lax.reduce_prod(t, (1,)), lax.reduce_sum(t, ()), lax.reduce(t, 0.0, lax.add, (0, 2)), lax.squeeze(m[:1], (0,))
lax.sort(m), lax.sort((m, n), 0), lax.sort((i, v), num_keys=2), lax.sort_key_val(m, n), lax.top_k(t, 2)
lax.split(w, (1, 3, 2)), lax.stack([m, n], axis=1), lax.unstack(m, axis=1), lax.tile(m, (2, 3))
lax.transpose(t, (2, 0, 1))
lax.broadcasted_iota(float, (2, 3), 1), lax.iota(int, 3), lax.convert_element_type(m, int)
lax.dtype(m) == m.dtype
lax.full((2,), s), lax.full((2,), 1, float), lax.full_like(m, 2), lax.full_like(i, 0, float, (4,))
lax.slice(t, (0, 1, 0), (2, 4, 3), (1, 2, 2)), lax.slice_in_dim(t, 1, None, axis=1)
lax.index_in_dim(t, -1, 1)
lax.dynamic_slice(t, (1, 9, -2), (1, 2, 2)), lax.dynamic_update_slice(w, v, (5,))
lax.dynamic_slice_in_dim(t, 1, 2, 1)
lax.dynamic_index_in_dim(t, 2, 1, False), lax.dynamic_update_slice_in_dim(q, m, 1, 0)
lax.optimization_barrier((m, v))
lax.gather(q, i[:, None], lax.GatherDimensionNumbers((0,), (0,), (0,)), (1, 2))
lax.gather(q, i[:, None], lax.GatherDimensionNumbers((1, 2), (), (1,)), (2, 2), mode='fill', fill_value=4.0)
lax.gather(q, i[:, None], lax.GatherDimensionNumbers((1, 2), (), (1,)), (2, 2), mode='clip')
lax.gather(q, i[:, None], lax.GatherDimensionNumbers((), (1,), (1,), (0,), (0,)), (1, 1))
lax.scatter(q, i[:2, None], m, lax.ScatterDimensionNumbers((1,), (0,), (0,)))
lax.scatter_add(w, 3 * i[:, None], m.T, lax.ScatterDimensionNumbers((1,), (), (0,)))
lax.scatter_sub(w, 3 * i[:, None], m, lax.ScatterDimensionNumbers((0,), (), (0,)), mode='clip')
lax.scatter_mul(q, i[:, None], v, lax.ScatterDimensionNumbers((), (1,), (1,), (0,), (0,)))
lax.scatter_min(w, i[:, None], v, lax.ScatterDimensionNumbers((), (0,), (0,)))
lax.scatter_max(w, i[:, None], v, lax.ScatterDimensionNumbers((), (0,), (0,)))
lax.conv(t, t[:, :, :2], (1,), 'SAME'), lax.padtype_to_pads((7, 4), (3, 2), (2, 1), 'SAME')
lax.conv_general_dilated(t, t[:, :2, :2], (2,), [(3, -1)], (2,), (2,), feature_group_count=2)
lax.conv_general_dilated(t, t[:, :, 1:], (1,), 'VALID', batch_group_count=2)
lax.conv_general_dilated(t, t[:, :3], (1,), 'SAME', dimension_numbers=('NHC', 'HIO', 'CNH'))
lax.conv_dimension_numbers((1, 2, 3, 4), (1, 2, 3, 4), ('NHWC', 'WHIO', 'NCHW'))
lax.reduce_window(t, 0.0, lax.add, (1, 2, 2), (1, 2, 1), 'SAME')
lax.reduce_window(w, -jnp.inf, lax.max, (2,), (1,), [(1, 2)], (2,), (3,))
lax.associative_scan(lax.mul, m, True, 1), lax.cond(s > 0, jnp.sin, jnp.cos, m)
lax.switch(7, [jnp.sin, jnp.cos], m)
lax.fori_loop(1, 4, lambda k, x: x * k + v, v)
lax.while_loop(lambda c: c[0] < 3, lambda c: (c[0] + 1, c[1] * v), (0, v))
lax.scan(lambda c, x: (c * x, c + x), v, m, reverse=True), lax.scan(lambda c, x: (c * c, c), s, length=2)
lax.map(jnp.sum, m)
lax.linalg.cholesky(spd + jnp.tril(q) / 9), lax.linalg.eig(q, compute_left_eigenvectors=False)[0].sum()
lax.linalg.eigh(q)[1], lax.linalg.eigh(q, lower=False, symmetrize_input=False)[1]
lax.linalg.svd(m, compute_uv=False)
lax.linalg.schur(jnp.arange(9.0).reshape(3, 3) ** 2 + 1j)
lax.linalg.lu(t), lax.linalg.lu(m), lax.linalg.lu_pivots_to_permutation(i.astype(jnp.int32), 4)
lax.linalg.qr(t, full_matrices=False), lax.linalg.qr(z.T, full_matrices=False), private.symmetrize(q)
private.lu_solve(q, jnp.array([2, 0, 1]), v), private.lu_solve(q, jnp.array([2, 0, 1]), m.T, 1)
lax.linalg.triangular_solve(q, m)
lax.linalg.triangular_solve(q, m.T, left_side=True, lower=True, transpose_a=True)
lax.linalg.triangular_solve(q * (1 + 1j), z, lower=True, conjugate_a=True)
lax.linalg.triangular_solve(q, v, left_side=True, unit_diagonal=True)
lax.linalg.triangular_solve(q, m, transpose_a=True)
lax.linalg.tridiagonal_solve(v.at[0].set(0), p + 3, u[0].at[2].set(0), m.T)
jax.scipy.linalg.cho_solve(jax.scipy.linalg.cho_factor(spd), v), jax.scipy.linalg.cho_solve((q, True), m.T)
jax.scipy.linalg.cholesky(spd), jax.scipy.linalg.cholesky(spd, True), jax.scipy.linalg.det(q)
jax.scipy.linalg.inv(q)
jax.scipy.linalg.expm(q), jax.scipy.linalg.solve(q, v), jax.scipy.linalg.solve_triangular(q, m.T, 'T', True)
jax.scipy.special.gammainc(p, u), jax.scipy.special.gammaincc(p, u), jax.scipy.special.log_ndtr(m)
jax.scipy.special.logsumexp(m), jax.scipy.special.logsumexp(m, 1, n, True, True)
jax.nn.logsumexp(m, 1, where=b)
jax.nn.softmax(m), jax.nn.softmax(m, 0, b), jax.nn.log_softmax(m), jax.nn.log_softmax(m, where=b)
jax.nn.one_hot(i, 4, axis=0)
jax.nn.gelu(m, False), jax.nn.elu(m, 0.5), jax.nn.celu(m, 2.0), jax.nn.leaky_relu(m, negative_slope=0.3)
jax.jit(jnp.sin)(m), jax.checkpoint(jnp.sin)(m), jax.remat(jnp.sin)(m), jax.named_call(jnp.sin)(m)
jax.grad(lambda x, y: jnp.sum(x * x * y), 1)(m, v)
jax.value_and_grad(lambda x: (x @ x, 2 * x), has_aux=True)(v)
jax.grad(lambda x: jnp.abs(x * x * 1j + x).sum())(z), jax.vjp(jnp.exp, z)[1](z)
jax.jvp(lambda x: x * x.conj(), (z,), (2j * z,))
jax.jvp(lambda x, y: (x * y, y), (m, v), (n, p)), jax.linearize(jnp.sin, v)[1](p)
jax.linear_transpose(lambda x: m @ x, v)(v[:2])
jax.hessian(jnp.prod)(v)
jnp.ones(jax.eval_shape(lambda x, y: x @ y, m, v).shape)
jax.jacfwd(jnp.cumprod)(v), jax.jacrev(lambda x: x @ q)(m), jax.jacobian(jnp.dot, (0, 1))(m, v)
jax.vmap(jnp.dot, (0, None))(m, v), jax.vmap(lambda x: (x, x * x), 1, (0, 1))(t)
jax.vmap(lambda x, y: x + y['k'])(m, y={'k': n})
jax.tree.map(jnp.add, (m, [v, None]), (n, [p, None])), jax.tree.leaves({'b': m, 'a': (v, None)})
jax.tree.reduce(jnp.add, [m, n])
jax.tree.unflatten(jax.tree.structure((m, [v])), jax.tree.flatten([p, s])[0])
jax.tree_util.Partial(jnp.add, m)(v)
jax.tree_util.tree_map(jnp.sin, [m]), jax.tree_util.tree_leaves((m, 2))
jax.tree_util.tree_reduce(jnp.add, [m], 1.0)
jax.tree_util.tree_unflatten(jax.tree_util.tree_structure([v]), jax.tree_util.tree_flatten((m,))[0])
lax.concatenate_p.bind(m, n, dimension=1), lax.sort_p.bind(m, n, dimension=1, is_stable=True, num_keys=1)
lax.dynamic_slice_p.bind(q, 1, 0, slice_sizes=(2, 2)), lax.dynamic_update_slice_p.bind(q, m, 1, 0)
lax.linalg.svd_p.bind(m, full_matrices=False, compute_uv=True, subset_by_index=None, algorithm=None)[0]
windowed._reduce_window_sum(q, (2, 2), (1, 1), ((1, 0), (0, 1)), (2, 1), (1, 2))
windowed._reduce_window_max(q, (2, 2), (1, 1), ((1, 0), (0, 1)))
windowed._reduce_window_min(q, (2, 1), (1, 2), ((1, 1), (0, 0)))
windowed._select_and_scatter_add(q[:2, :2], spd, lax.le_p, (2, 2), (1, 1), ((0, 0), (0, 0)))
windowed._select_and_gather_add(w, w * w, lax.ge_p, (2,), (1,), ((1, 0),), (2,), (1,))
"""


def parts(case):
    """The items of a tuple, each as a case of its own."""
    node = ast.parse(case, mode="eval").body
    return [ast.unparse(item) for item in (node.elts if isinstance(node, ast.Tuple) else [node])]


CASES = [
    *WRITTEN.strip().split("\n"),
    *(f"lax.{name}({OPERANDS.get(name, 'u')})" for name in elementwise.OPERATIONS),
    *(f"jax.nn.{name}(4 * m)" for name in elementwise.ACTIVATIONS),
    *(
        f"jax.scipy.{name}({SCIPY_OPERANDS.get(name.rpartition('.')[2], 'u')})"
        for name in elementwise.AS_IN_SCIPY.split()
    ),
]
#: NumPy's cases, respelled. JAX refuses some of them, such as those that give a list for an array.
BORROWED = [
    part.replace("np.", "jnp.")
    for case in NUMPY_CASES
    if "; " not in case and case.startswith("np.")
    for part in parts(case)
]
