from analyzers.interpreter.arrays import Array
from analyzers.vocabulary.tinygrad import LIBRARY, UOP
from tests.conformance import inputs
from tests.conformance.inputs import Table, each, lines

HEADER = """
from tinygrad import dtype, helpers
from tinygrad.dtype import dtypes
from tinygrad.uop import ops
from tinygrad.uop.ops import Ops
"""
OF_ONE = """
    neg reciprocal exp log exp2 log2 sin cos sqrt sign trunc relu square contiguous contiguous_backward
    logical_not
"""
OF_TWO = "add sub mul div pow maximum minimum eq ne"
CASES = [
    *each(OF_ONE, "v.{}()", "edge.{}()"),
    *each(OF_TWO, "w.{}(v)", "left.{}(right)"),
    *each("EXP2 LOG2 SIN SQRT RECIPROCAL NEG TRUNC CONTIGUOUS", "edge.alu(Ops.{})"),
    *each("ADD SUB MUL POW MAX CMPLT CMPNE CMPEQ", "left.alu(Ops.{}, right)"),
    *each("ADD MAX MUL", "t._rop(Ops.{}, (0, 2))", "ties._rop(Ops.{}, (1,))"),
    *lines("""
        b.where(v, w) ;; b.where(v, 0) ;; b.alu(Ops.WHERE, v, w) ;; v.alu(Ops.MULACC, w, v)
        t.reshape((3, -1)) ;; row.expand((2, 3))
        row.expand(2, -1) ;; v._broadcast_to((2, 3)) ;; t.permute((1, 0, 2)) ;; m.pad(((1, 0), (0, 2)))
        m.shrink(((0, 1), (1, 3)))
        m.shrink((None, (1, 2))) ;; m.flip((1,)) ;; m.flip(0) ;; v.const_like(2) * v
        edge.cast(dtypes.int32) ;; b.cast(dtypes.float)
        v.detach() * w ;; m.shape, m.ndim, m.dtype == dtypes.float64
        dtypes.is_float(m.dtype), dtypes.is_float(j.dtype)
        b.cast(dtype.sum_acc_dtype(b.dtype)) ;; helpers.argsort((2, 0, 1))
        ops.resolve(True), ops.resolve(False)
    """),
]
AWKWARD = [
    *inputs.OPERATORS,
    *each(OF_ONE, "far.{}()", "j.{}()", "b.{}()"),
    *each(OF_TWO, "j.{}(k)", "v.{}(k)", "b.{}(c)", "m.{}(2)", "m.{}(v)", "m.{}(edge)"),
    *lines(
        """
        m.reshape((4,)) ;; m.expand((3, 3)) ;; m.shrink(((0, 3), (0, 1)))
        m.pad(((-1, 0), (0, 0))) ;; m.flip((0, 0)) ;; m.max() ;; ties.max(1)
        """
    ),
]
TABLE = Table(
    HEADER,
    LIBRARY,
    [UOP],
    lambda x: Array(x, UOP),
    CASES,
    AWKWARD,
    absent="""
        .stride .recip .lt .gt .e .r .unary_op .binary_op .ternary_op .movement_op .reduce_op ops.UnaryOps
        ops.BinaryOps ops.TernaryOps ops.ReduceOps ops.MovementOps ops.MetaOps
    """,
    uncompared="ops.UOp ops.UPat ops.PatternMatcher .const .max",
    # `abs` and `len` take any array here.
    differing=("abs(edge)", "len(m)"),
    reads=("uop/ops.py",),
)
