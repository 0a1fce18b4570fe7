from analyzers.interpreter.arrays import Array
from analyzers.vocabulary.pytensor import LIBRARY
from analyzers.vocabulary.pytensor.variables import SYMBOLIC
from tests.conformance import inputs
from tests.conformance.inputs import Table, as_method, each, lines, under

HEADER = """
import pytensor
from pytensor import gradient, graph, sparse
from pytensor import scalar as ps
from pytensor import tensor as pt
from pytensor.tensor import linalg
"""
OF_ONE = """
    exp exp2 expm1 log log2 log10 log1p sqrt sqr square sin cos tan arcsin arccos arctan sinh cosh tanh
    arcsinh arccosh arctanh deg2rad rad2deg floor ceil trunc sign neg reciprocal isnan isinf real imag conj
    angle sigmoid expit erf erfc erfcx erfinv erfcinv gamma gammaln psi digamma j0 j1 i0 i1 softplus
    tri_gamma abs
"""
OF_TWO = "add sub mul true_div int_div mod maximum minimum arctan2 eq neq lt le gt ge power pow second fill"
INCOMPLETE = under("pt", "gammainc gammaincc gammaincinv gammainccinv")
BESSEL = under("pt", "owens_t jv iv ive kv kve")
UNARY, BINARY = under("pt", OF_ONE), under("pt", OF_TWO)
REDUCTIONS = "sum prod mean max min var std all any argmax argmin"
CALLS = """
    sum(m, 0) ;; prod(ties, 1) ;; mean(m) ;; max(ties, 1) ;; min(m) ;; var(m, 1) ;; std(m) ;; all(b)
    any(m > 0, 1)
    argmax(m) ;; argmin(m, 1) ;; argsort(m) ;; sort(m) ;; clip(edge, -1.0, 1.5) ;; conj(z) ;; cumsum(m)
    cumprod(ties, 1)
    diagonal(m, 1) ;; dot(m, v) ;; dot(t, m) ;; dot(s, m) ;; repeat(m, 2, 1) ;; squeeze(row)
    swapaxes(t, 0, 1) ;; take(m, i, 1)
    trace(q) ;; reshape(t, (3, -1)) ;; transpose(t, (1, 0, 2)) ;; transpose(t) ;; flatten(t) ;; flatten(t, 2)
    zeros_like(m)
    ones_like(j, 'float64')
"""
CASES = [
    *inputs.unary(UNARY),
    *inputs.binary(BINARY),
    *each(f"{INCOMPLETE} {BESSEL}", "{}(w, u)"),
    *inputs.reductions(under("pt", f"{REDUCTIONS} logsumexp")),
    *(f"pt.{call}" for call in lines(CALLS)),
    *map(as_method, lines(CALLS)),
    *each("pt.switch pt.where", "{}(b, m, v)", "{}(edge, edge, 1)"),
    *each("pt.and_ pt.or_", "{}(b, c)", "{}(j, k)"),
    *each("pt.as_tensor_variable pt.as_tensor pt.constant", "{}([1, 2])", "{}(2.5, dtype='float64', ndim=1)"),
    *each(
        """
        dscalar fscalar iscalar lscalar scalar dvector fvector ivector lvector vector dmatrix fmatrix
        imatrix lmatrix matrix
        """,
        "pt.{}().dtype, pt.{}().ndim",
    ),
    *each("d f i l", "pt.{}tensor3().dtype, pt.{}tensor3().ndim, pt.{}tensor4().dtype, pt.{}tensor4().ndim"),
    *each(
        "int uint integer discrete float complex continuous all",
        "sorted(pt.type.{}_dtypes)",
        "sorted(one.dtype for one in ps.{}_types)",
    ),
    *each(
        """
        int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128
        basic.bool
        """,
        "ps.{}.dtype",
    ),
    *each(
        "'int8' 'uint8' 'int64' 'float32' 'bool' 'complex64'",
        "[ps.upcast({}, one) for one in ('int8', 'int32', 'float32', 'uint64')]",
    ),
    *each("gradient.zero_grad gradient.disconnected_grad", "{}(v) * w"),
    *lines(r"""
        pt.special.betaln(w, u) ;; pt.invert(b) ;; pt.invert(j) ;; pt.add(v, w, m) ;; pt.mul(v, w, m)
        pt.cast(edge, 'int32') ;; pt.complex(v, w) ;; pt.polygamma(1, u)
        pt.betainc(w, w + 1, u) ;; pt.betaincinv(w, w + 1, u) ;; pt.hyp2f1(1.5, 0.5, 2.5, u[0])
        pt.zeros((2,)) ;; pt.ones((2,), 'int32')
        pt.full((2,), s) ;; pt.eye(2, 3, 1) ;; pt.tri(2, 3) ;; pt.arange(3) ;; pt.arange(1, 2, 0.25)
        pt.tril(m) ;; pt.triu(q, 1)
        pt.diag(v) ;; pt.diag(q, 1) ;; pt.moveaxis(t, 0, -1) ;; pt.expand_dims(m, (0, -1))
        pt.broadcast_to(v, (2, 3))
        pt.broadcast_arrays(m, v) ;; pt.atleast_1d(s) ;; pt.atleast_2d(v) ;; pt.concatenate([m, u], 1)
        pt.tile(v, (2, 2))
        pt.roll(m, 1, 1) ;; pt.flip(m, 1) ;; pt.take_along_axis(v, i, 0) ;; pt.diff(m) ;; pt.outer(v, w)
        pt.tensordot(m, q, 1)
        pt.matmul(t, m) ;; linalg.kron(m, q) ;; pt.matrix_transpose(t) ;; linalg.matrix_inverse(q)
        linalg.pinv(m) ;; linalg.det(q)
        pt.specify_shape(m, (2, 3)) ;; pt.specify_broadcastable(row, 0) ;; pt.alloc(v, 2, 3)
        pt.identity_like(m) ;; pt.join(1, m, u)
        pt.inc_subtensor(m[0], v) ;; pt.inc_subtensor(v[[0, 0]], s) ;; pt.set_subtensor(m[:, 1], s)
        m[0].inc(v) ;; m[0].set(v)
        linalg.matrix_dot(m, q, spd) ;; pt.shape_padleft(v, 2) ;; pt.shape_padright(v)
        pt.shape_padaxis(m, 1) ;; pt.stack([v, w], 1)
        linalg.solve_triangular(q, v, lower=True, b_ndim=1) ;; linalg.solve_triangular(q, spd, trans=1)
        pt.split(edge, [3, 7], n_splits=2)
        pt.elemwise.Elemwise(ps.sin)(m)
        pt.tensor3().ndim, pt.tensor4(dtype='int8').dtype
        pt.tensor(dtype='int8', shape=(1, None)).broadcastable
        pt.TensorType('float64', (1, None)) == row.type
        ps.ScalarType('int8').dtype, ps.get_scalar_type('int8').dtype ;; sorted(ps.discrete_dtypes)
        pytensor.config.floatX, pytensor.config.cast_policy
        isinstance(m, graph.Variable), isinstance(m, graph.Constant), isinstance(m, pt.TensorVariable)
        [isinstance(one.type, gradient.DisconnectedType) for one in (m, gradient.disconnected_type())]
        isinstance(gradient.grad_undefined(None, 0, m).type, gradient.NullType)
        isinstance(gradient.grad_not_implemented(None, 0, m).type, gradient.NullType)
        t.dimshuffle(1, 'x', 0, 2) ;; row.dimshuffle([1]) ;; m.astype('int64') ;; m.copy() ;; m.ravel()
        edge.round() ;; z.conjugate()
        ties.nonzero() ;; i.choose([v, w, v]) ;; pt.sort(w).searchsorted(v) ;; m.fill(2.0) ;; z.real, z.imag
        t.T, t.mT
        m.shape, m.ndim, m.size, m.dtype, m.name, row.broadcastable, row.type.shape
        hasattr(m.tag, 'test_value')
        ps.scalar_maximum(ps.as_scalar(s), 1.0), ps.scalar_minimum(ps.as_scalar(s), 1.0)
        sparse.SparseTensorType('csr', 'float64').ndim ;; sparse.as_sparse_or_tensor_variable(m)
        sparse.basic._is_sparse_variable(m), sparse.basic._is_dense_variable(m)
        ps.as_scalar(s) ;; ps.abs(ps.as_scalar(s)), ps.basic.abs(ps.as_scalar(s)), ps.constant(2)
    """),
]
AWKWARD = [
    *inputs.OPERATORS,
    *inputs.awkward_unary(UNARY),
    *inputs.awkward_binary(BINARY),
    *each(BESSEL, "{}(left, right)"),
    # At these points the series for their gradients do not end.
    *each(
        INCOMPLETE,
        "{}(pt.as_tensor([0, 0, 1, -1, 1, 2], dtype='float64'), pt.as_tensor([0, 1, 0, 1, -1, 1]))",
    ),
    *inputs.awkward_reductions(under("pt", REDUCTIONS)),
    *lines("""
        linalg.matrix_inverse(flat) ;; linalg.det(flat) ;; linalg.pinv(flat) ;; pt.specify_shape(m, (3, 2))
        pt.specify_broadcastable(m, 0)
        m.dimshuffle(1) ;; pt.split(edge, [3, 3], n_splits=2) ;; pt.clip(v, 1.0, 0.0) ;; pt.dot(m, m)
        pt.set_subtensor(v, w) ;; pt.cast(z, 'float64')
        pt.sum(j, dtype='float64') ;; pt.set_subtensor(j[0], s) ;; pt.second(v, m) ;; m.tolist() ;; s.item()
        m.strides ;; pt.squeeze(m, 0)
        sparse.as_sparse_variable(m)
    """),
]
TABLE = Table(
    HEADER,
    LIBRARY,
    [SYMBOLIC],
    lambda x: Array(x, SYMBOLIC),
    CASES,
    AWKWARD,
    absent="""
        ps.Scalar ps.sgn ps.abs_ sparse.SparseType pytensor._asarray pt.addbroadcast pt.unbroadcast
        pt.patternbroadcast linalg.solve_lower_triangular linalg.solve_upper_triangular
    """,
    uncompared="""pytensor.scan pytensor.function pytensor.grad gradient.grad ps.Composite ps.ScalarLoop
        ps.math._make_scalar_loop pytensor.utils.lazy_scipy_module sparse.as_sparse_variable
        sparse.basic._is_sparse sparse.basic._is_dense""",
    # `len` and iteration take any array here, and PyTensor's `iv` is a product that is NaN at a pole.
    differing=("len(m)", "[one for one in m]", "pt.iv(left, right)"),
)
