"""Cases for the libraries that spell their functions as NumPy does. `xp` stands for the library."""

from tests.conformance import inputs
from tests.conformance.inputs import lines, under

OF_ONE = under(
    "xp",
    """exp expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan arcsin arccos arctan sinh cosh tanh
    arcsinh arccosh arctanh floor ceil abs negative sign square isnan isinf isfinite erf sigmoid softmax
    zeros_like ones_like stop_gradient""",
)
OF_TWO = under(
    "xp",
    """logaddexp power divide add subtract multiply maximum minimum equal not_equal less less_equal greater
    greater_equal""",
)
REDUCTIONS = under("xp", "mean var std sum prod max min logsumexp")
CASES = [
    *inputs.unary(OF_ONE),
    *inputs.binary(OF_TWO),
    *inputs.reductions(REDUCTIONS),
    *lines("""
        xp.matmul(m, q) ;; xp.outer(v, w) ;; xp.tensordot(m, q, 1) ;; xp.einsum('ij,jk->ki', m, q)
        xp.logical_and(b, c) ;; xp.logical_or(b, c) ;; xp.logical_not(b) ;; xp.where(b, m, v)
        xp.clip(edge, -1.0, 1.5) ;; xp.reshape(t, (3, -1)) ;; xp.transpose(t) ;; xp.transpose(t, (1, 0, 2))
        xp.swapaxes(t, 0, 1) ;; xp.expand_dims(m, -1) ;; xp.squeeze(row) ;; xp.broadcast_to(v, (2, 3))
        xp.stack([v, w], 1) ;; xp.concatenate([m, u]) ;; xp.concatenate([m, u], axis=1) ;; xp.tile(v, (2, 2))
        xp.zeros((2,)) ;; xp.ones((2, 3)) ;; xp.eye(2) ;; xp.softmax(m, axis=0)
    """),
]
AWKWARD = [
    *inputs.awkward_unary(OF_ONE),
    *inputs.awkward_binary(OF_TWO),
    *inputs.awkward_reductions(REDUCTIONS),
]
