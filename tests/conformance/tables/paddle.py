from analyzers.interpreter.arrays import Array
from analyzers.vocabulary.paddle import LIBRARY, PADDLE
from tests.conformance import inputs
from tests.conformance.inputs import Table, as_method, each, lines, under

HEADER = "import paddle\nfrom paddle.nn import functional as F"
OF_ONE = """
    abs exp expm1 log log2 log10 log1p sqrt rsqrt square reciprocal sin cos tan asin acos atan sinh cosh
    tanh asinh acosh atanh floor ceil trunc round sign neg isnan isinf isfinite lgamma digamma erf erfinv
    sigmoid clone
"""
OF_TWO = """
    add subtract multiply divide maximum minimum atan2 pow equal not_equal less_than less_equal greater_than
    greater_equal logical_and logical_or
"""
UNARY = f"""{under("paddle", OF_ONE)} paddle.logical_not paddle.zeros_like paddle.ones_like paddle.assign
    {under("F", "relu sigmoid tanh softplus silu softmax log_softmax")}"""
REDUCTIONS = under("paddle", "sum mean prod max min")
#: The name, then the arguments. Each is called as a function, and as a method of its first argument.
CALLS = """
    where(b, m, v) ;; cumsum(m) ;; cumsum(ties, 1) ;; tile(v, [2, 2]) ;; flip(t, [0, -1]) ;; roll(m, 1)
    roll(m, 1, 1)
    moveaxis(t, 0, -1) ;; tril(q) ;; triu(m, 1) ;; outer(v, w) ;; broadcast_to(v, [2, 3])
    broadcast_to(v, [2, -1])
    unsqueeze(m, -1) ;; unsqueeze(m, [0, 2]) ;; unsqueeze(m, [1, 0]) ;; mm(m, q)
    bmm(t, t.transpose([0, 2, 1]))
    cast(edge, 'int64') ;; cast(j, paddle.float64) ;; inverse(q) ;; all(b) ;; any(m > 0, 1, True) ;; argmax(m)
    argmin(ties, 1) ;; argmax(ties, 1, True) ;; matmul(m, v) ;; matmul(m, u, transpose_y=True)
    matmul(t, t, True)
    scale(m, 2.0, 0.5) ;; dot(v, w) ;; dot(m, u) ;; expand(row, [2, -1]) ;; expand_as(v, m) ;; flatten(t)
    flatten(t, 1)
    reshape(t, [0, -1]) ;; squeeze(row) ;; squeeze(row, [0, 1]) ;; t(m) ;; t(v) ;; clip(edge, -1.0, 1.5)
    clip(edge, max=0.0)
    sum(m, 1) ;; sum(b) ;; mean(m, 0, True) ;; prod(ties, 1) ;; max(ties, 1) ;; min(m)
    transpose(t, [1, 0, 2])
    split(m, 3, 1) ;; split(edge, [2, -1, 3]) ;; chunk(edge, 2) ;; numel(t) ;; logical_not(b)
"""


CASES = [
    *inputs.unary(UNARY),
    *inputs.binary(under("paddle", OF_TWO)),
    *inputs.reductions(REDUCTIONS, "keepdim"),
    *each(OF_ONE, "u.{}()"),
    *each(OF_TWO, "u.{}(w)"),
    *(f"paddle.{call}" for call in lines(CALLS)),
    *map(as_method, lines(CALLS)),
    *each("add_(w) subtract_(w) multiply_(w) scale_(2.0) clip_(0.0,1.0) exp_()", "y = m * 1\ny.{}\ny"),
    *each(
        "bool int8 int16 int32 int64 uint8 float16 float32 float64 complex64 complex128",
        "i.astype(paddle.{})",
    ),
    *each("uint16 uint32 uint64 bfloat16", "paddle.{} == m.dtype"),
    *lines(r"""
        paddle.zeros([2]) ;; paddle.ones([2], 'int64') ;; paddle.full([2], 3) ;; paddle.full([2], 3, 'int32')
        paddle.full_like(m, 2)
        paddle.eye(2, 3) ;; paddle.eye(2, 3, 'int32') ;; paddle.arange(3)
        paddle.arange(1, 2, 0.25, 'float64') ;; paddle.concat([m, u], 1)
        paddle.stack([v, w], -1) ;; paddle.einsum('ij,jk->ki', m, q) ;; paddle.to_tensor([1, 2], 'float64')
        paddle.to_tensor(v) * w ;; F.linear(m, q, v) ;; F.linear(m, q) ;; F.softmax(m, 0)
        paddle.in_dynamic_mode()
        m.contiguous() ;; v.detach() * w ;; m.dim(), m.ndim, m.size, m.shape, m.numpy() ;; t.T
        isinstance(m, paddle.Tensor)
        with paddle.no_grad():\n    y = v * v\ny * w ;; with paddle.amp.auto_cast(False):\n    y = v * v\ny
        with paddle.no_grad(), paddle.enable_grad():\n    y = v * v\ny
    """),
]
AWKWARD = [
    *inputs.OPERATORS,
    *inputs.awkward_unary(UNARY),
    *inputs.awkward_binary(under("paddle", OF_TWO)),
    *inputs.awkward_reductions(REDUCTIONS),
    *lines("""
        paddle.inverse(flat) ;; paddle.t(t) ;; paddle.dot(m, v) ;; paddle.bmm(m, q) ;; paddle.mm(m, m)
        paddle.split(m, 2, 1)
        paddle.split(edge, [2, 3]) ;; paddle.chunk(edge, 3) ;; paddle.reshape(m, [4]) ;; paddle.where(v, v, w)
        paddle.where(b)
        paddle.clip(v, 1.0, 0.0) ;; paddle.expand(m, [3, 3]) ;; paddle.concat([v, j]) ;; paddle.tril(v)
        paddle.flatten(s)
        paddle.cumsum(b) ;; paddle.scale(j, 0.5) ;; paddle.outer(m, v) ;; paddle.sum(m, [])
        paddle.round(m, 1) ;; paddle.all(v)
        m.relu() ;; m.zeros_like() ;; m.ones_like() ;; m.full_like(1) ;; F.erf(m) ;; F.rsqrt(u) ;; F.erfinv(u)
    """),
]
# SciPy gives minus infinity for the one, and Paddle loses the sign of a zero in the other.
TABLE = Table(
    HEADER,
    LIBRARY,
    [PADDLE],
    lambda x: Array(x, PADDLE),
    CASES,
    AWKWARD,
    differing=("paddle.lgamma(far)", "paddle.divide(far, far * 0)"),
)
