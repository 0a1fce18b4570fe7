from analyzers.interpreter.arrays import Array
from analyzers.vocabulary.mxnet import LIBRARY, NDARRAY
from tests.conformance import inputs
from tests.conformance.inputs import Table, as_method, each, lines, under

HEADER = "import mxnet as mx\nfrom mxnet import nd"
OF_ONE = """
    abs exp expm1 log log2 log10 log1p sqrt rsqrt cbrt square reciprocal sin cos tan arcsin arccos arctan
    sinh cosh tanh arcsinh arccosh arctanh floor ceil trunc rint fix sign relu sigmoid softmax log_softmax
    zeros_like ones_like flatten
"""
UNARY = under("nd", f"{OF_ONE} negative erf erfinv gammaln")
COMPARISONS = "equal not_equal lesser lesser_equal greater greater_equal"
BINARY = under("nd", f"add subtract multiply divide power maximum minimum {COMPARISONS}")
BROADCAST = " ".join(each(f"add sub mul div power maximum minimum {COMPARISONS}", "nd.broadcast_{}"))
ELEMWISE = " ".join(each("add sub mul div", "nd.elemwise_{}"))
REDUCTIONS = under("nd", "sum mean prod max min")
CALLS = """
    clip(edge, -1.0, 1.5) ;; expand_dims(m, -1) ;; swapaxes(t, 0, 1) ;; tile(v, (2, 2)) ;; repeat(m, 2)
    repeat(m, 2, 1)
    flip(m, 1) ;; squeeze(row) ;; squeeze(row[0:1,0:1]) ;; broadcast_to(row, (2, 3))
    sum(t, 1, exclude=True) ;; mean(m, 0) ;; prod(ties, 1) ;; max(ties, 1) ;; min(m) ;; softmax(m, axis=0)
    reshape(t, (0, -1)) ;; reshape(m, shape=(3, 2)) ;; reshape_like(m, u.T) ;; broadcast_like(row, m)
    transpose(t)
    transpose(t, axes=(1, 0, 2))
"""
CASES = [
    *inputs.unary(UNARY),
    *inputs.binary(f"{BINARY} {BROADCAST}"),
    *each(ELEMWISE, "{}(left, right)"),
    *inputs.reductions(REDUCTIONS),
    *each(OF_ONE, "u.{}()"),
    *(f"nd.{call}" for call in lines(CALLS)),
    *map(as_method, lines(CALLS)),
    *lines(r"""
        nd.broadcast_to(row, (2, 0)) ;; nd.where(m > 0, m, u) ;; nd.where(ties[1], q, spd) ;; nd.zeros((2,))
        nd.ones(2, dtype='int32') ;; nd.full((2,), 3)
        nd.zeros((2,), m.context) ;; nd.ones((2,), ctx=mx.cpu()) ;; nd.empty((2, 3)).shape ;; nd.array([1, 2])
        nd.array(j)
        nd.array([1, 2], dtype='int32') ;; nd.cast(edge, 'int32') ;; nd.dot(m, q) ;; nd.dot(v, w)
        nd.dot(t, m)
        nd.dot(m, u, transpose_a=True) ;; nd.batch_dot(t, t, transpose_b=True) ;; nd.concat(m, u)
        nd.concat(v, w, dim=0)
        nd.stack(v, w, axis=1) ;; m.as_in_context(m.context) ;; m.as_in_context(m.ctx) ;; m.asnumpy()
        v[0].asscalar()
        j.astype('float64') ;; m.copy() ;; v.detach() * w ;; m.wait_to_read()
        m.shape, m.ndim, m.size, m.dtype == u.dtype
        t.T ;; v.T ;; isinstance(m, nd.NDArray) ;; mx.autograd.is_training()
        with mx.autograd.pause():\n    y = v * v\ny * w
    """),
]
AWKWARD = [
    *inputs.OPERATORS,
    *each(UNARY, "{}(far)", "{}(j)"),
    *each(BINARY, "{}(j, k)", "{}(v, k)", "{}(m, 2)", "{}(2.5, v)", "{}(far, far * 0)", "{}(m, edge)"),
    *each(ELEMWISE, "{}(m, v)"),
    *each(REDUCTIONS, "{}(j)", "{}(m, 2)", "{}(m, ())", "{}(far)"),
    *lines("""
        nd.where(v, m, u) ;; nd.where(m, m, v) ;; nd.broadcast_add(m, 2) ;; nd.dot(m, m) ;; nd.batch_dot(m, q)
        nd.reshape(t, (-3, 0))
        nd.broadcast_to(v, (2, 3)) ;; v.broadcast_to((2, 3)) ;; nd.broadcast_like(v, m)
        nd.clip(v, 1.0, 0.0) ;; m.asscalar()
        nd.squeeze(m, 0) ;; nd.flip(m) ;; m.negative() ;; m.erf() ;; m.erfinv() ;; m.reshape((4,))
        m.reshape(3, 2)
    """),
]
# An `NDArray` is never boolean.
AWKWARD = [case for case in AWKWARD if "b" not in inputs.named_in(case)]
# At minus infinity, SciPy and MXNet give `gammaln` opposite signs.
TABLE = Table(
    HEADER,
    LIBRARY,
    [NDARRAY],
    lambda x: Array(x, NDARRAY),
    CASES,
    AWKWARD,
    wrong_gradients=("left % right",),
    differing=("nd.gammaln(far)",),
    tolerance=1e-6,
)
