from analyzers.interpreter.arrays import Array
from analyzers.vocabulary.tensorflow import LIBRARY, TENSORFLOW
from tests.conformance import inputs
from tests.conformance.inputs import Table, each, lines, under

HEADER = """
import tensorflow as tf
from tensorflow import linalg, math, nn
from tensorflow.compat import v1
from tensorflow.python.compat import compat
from tensorflow.python.eager import context
from tensorflow.python.framework import ops, tensor_util
from tensorflow.python.ops import array_ops, gen_array_ops, gen_math_ops, gen_nn_ops, math_ops
"""


UNARY = " ".join(
    [
        under(
            "math",
            """
                abs negative sign square reciprocal sqrt rsqrt exp expm1 log log1p sin cos tan asin acos
                atan sinh cosh tanh asinh acosh atanh floor ceil rint round conj is_nan is_inf is_finite erf
                erfc erfinv erfcinv ndtri lgamma digamma sigmoid log_sigmoid angle imag real
                reciprocal_no_nan
            """,
        ),
        under(
            "math.special",
            """dawsn expint spence fresnel_cos fresnel_sin bessel_i0 bessel_i1 bessel_j0 bessel_j1
            bessel_k0 bessel_k1 bessel_y0 bessel_y1 bessel_i0e bessel_i1e bessel_k0e bessel_k1e""",
        ),
        under(
            "nn",
            "elu relu relu6 selu silu swish softplus softsign gelu leaky_relu softmax log_softmax l2_loss",
        ),
        "gen_math_ops.neg gen_math_ops.inv nn.l2_normalize tf.identity tf.zeros_like tf.ones_like",
    ]
)
BINARY = " ".join(
    [
        under(
            "math",
            """
                add subtract multiply divide truediv floordiv floormod mod pow atan2 maximum minimum equal
                not_equal less less_equal greater greater_equal divide_no_nan multiply_no_nan
                squared_difference xdivy xlog1py xlogy
            """,
        ),
        under("gen_math_ops", "add_v2 sub mul floor_div div_no_nan mul_no_nan"),
        "tf.realdiv v1.div tf.complex",
    ]
)
KERNELS = " ".join(
    [
        under("gen_math_ops", "reciprocal_grad inv_grad rsqrt_grad sigmoid_grad sqrt_grad tanh_grad"),
        under(
            "gen_nn_ops",
            "elu_grad relu6_grad relu_grad selu_grad softplus_grad softsign_grad leaky_relu_grad",
        ),
    ]
)
SPECIAL = "math.igamma math.igammac gen_math_ops.igamma_grad_a"
REDUCTIONS = under(
    "math", "reduce_sum reduce_prod reduce_max reduce_min reduce_mean reduce_logsumexp reduce_euclidean_norm"
)
SEGMENTS = under("math", "segment_sum segment_prod segment_max segment_min segment_mean")
UNSORTED = under(
    "math", "unsorted_segment_sum unsorted_segment_prod unsorted_segment_max unsorted_segment_min"
)
SCANS = "math.cumsum math.cumprod math.cumulative_logsumexp"
DTYPES = """
    bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 double complex64
    complex128
"""

CASES = [
    *inputs.unary(UNARY),
    *inputs.binary(BINARY),
    *each(KERNELS, "{}(v, w)", "{}(left, right)"),
    *each(SPECIAL, "{}(u, w)"),
    *inputs.reductions(REDUCTIONS),
    *each(SEGMENTS, "{}(q, [0, 0, 2])", "{}(ties[0], [0, 0, 1])", "{}(ties[1], [0, 0, 0])"),
    *each(UNSORTED, "{}(q, [2, -1, 2], 4)", "{}(ties, [[0, 0, 1], [1, 2, 1]], 3)"),
    *each(SCANS, "{}(m)", "{}(m, -1, exclusive=True)", "{}(ties, 1, reverse=True)", "{}(v, 0, True, True)"),
    *each(DTYPES, "tf.cast(i, tf.{})"),
    *each("math.logical_and math.logical_or math.logical_xor", "{}(b, c)"),
    *each("tf.reduce_all tf.reduce_any", "{}(b)", "{}(m > 0, 1, keepdims=True)"),
    *each("tf.argmax tf.argmin", "{}(m)", "{}(ties, 1)"),
    *each("tf.where array_ops.where_v2", "{}(b, m, v)", "{}(m > 0)", "{}(b, v, 0.0)"),
    *each("v1.where array_ops.where gen_math_ops.select", "{}(b, q, spd)", "{}(b, v, w)"),
    *each(
        "tf.matmul gen_math_ops.mat_mul",
        "{}(m, q)",
        "{}(m, u, transpose_a=True)",
        "{}(m, u, transpose_b=True)",
    ),
    *each("linalg.det v1.matrix_determinant linalg.inv v1.matrix_inverse linalg.trace", "{}(q)"),
    *each("linalg.band_part v1.matrix_band_part", "{}(q, 1, 0)", "{}(t, -1, 0)"),
    *each("linalg.diag v1.matrix_diag linalg.diag_part v1.matrix_diag_part linalg.adjoint", "{}(m)", "{}(t)"),
    *each("linalg.matrix_transpose v1.matrix_transpose", "{}(t)", "{}(z * z[:, None] + z, conjugate=True)"),
    *each("linalg.set_diag v1.matrix_set_diag", "{}(q, v)", "{}(m, v[:2])", "{}(t, m[:, :2])"),
    *each("linalg.solve v1.matrix_solve", "{}(q, spd)", "{}(q, spd, adjoint=True)"),
    *each("linalg.triangular_solve v1.matrix_triangular_solve", "{}(q, spd)", "{}(q, spd, False, True)"),
    *each("tf.broadcast_dynamic_shape", "{}([2, 1], [3])"),
    *each(
        "gen_array_ops.broadcast_gradient_args",
        "{}([2, 1], [4, 2, 3])",
        "{}([1, 2], [1, 2])",
        "{}([1, 1], [1, 3])",
    ),
    *each("tf.reverse gen_array_ops.reverse_v2", "{}(t, [0, -1])"),
    *each("tf.get_static_value tensor_util.constant_value", "{}(j)"),
    *each("tf.is_tensor tensor_util.is_tf_type", "{}(v), {}(1.0)"),
    *each(
        "tf.name_scope('x') tf.device('cpu') tf.control_dependencies([]) ops.colocate_with(None)",
        "with {}:\n    y = m * 2\ny",
    ),
    *each(
        "tf.norm",
        "{}(m)",
        "{}(zero)",
        "{}(ties, 1, 1)",
        "{}(ties, float('inf'), 1, True)",
        "{}(t, axis=(0, 1))",
    ),
    *lines(r"""
        math.logical_not(b) ;; math.scalar_mul(s, m) ;; math.nextafter(v, w) > v ;; math.zeta(w + 1, u)
        math.polygamma(tf.ones_like(tf.stop_gradient(w)), u) ;; math.betainc(w, w + 1, u[0])
        math.polyval([s, s], v)
        tf.raw_ops.IgammaGradA(a=u, x=w) ;; tf.raw_ops.BroadcastGradientArgs(s0=[2, 1], s1=[3])
        tf.clip_by_value(edge, -1.0, 1.5) ;; tf.clip_by_value(v, 1.0, 0.0) ;; tf.clip_by_value(m, -w, w)
        tf.clip_by_norm(m, 1.0) ;; tf.clip_by_norm(m, 3.0, [1]) ;; tf.clip_by_norm(zero, 1.0)
        nn.gelu(m, True) ;; nn.leaky_relu(edge, 0.3) ;; nn.softmax(m, 0) ;; nn.l2_normalize(zero)
        nn.l2_normalize(m, 1)
        tf.matmul(t, m) ;; tf.matmul(z[None], z[None], adjoint_a=True) ;; tf.add_n([v, w, v])
        linalg.cross(v, w)
        tf.einsum('ij,jk->ki', m, q) ;; tf.tensordot(m, t, [[1], [1]]) ;; tf.tensordot(m, q, 1)
        linalg.cholesky(spd + tf.transpose(spd)) ;; linalg.inv(q, adjoint=True) ;; linalg.trace(t)
        tf.broadcast_to(v, [2, 3]) ;; tf.concat([m, u], -1) ;; tf.concat([tf.shape(m), [], [5]], 0)
        tf.expand_dims(m, -1)
        tf.gather(q, [2, 2, 0]) ;; tf.gather(m, i, axis=1) ;; math.invert_permutation(i)
        gen_array_ops.list_diff(i, k)
        tf.rank(t) ;; tf.shape(t) ;; tf.size(t) ;; math_ops.reduced_shape([2, 3, 4], [-1, 0])
        tf.reshape(t, [-1, 3])
        tf.roll(m, 1, 1) ;; tf.roll(m, [1, -1], [0, 1]) ;; tf.squeeze(row) ;; tf.squeeze(row, [0])
        tf.stack([v, w], 1)
        tf.tile(m, [2, 1]) ;; tf.transpose(t) ;; tf.transpose(t, [1, 0, 2]) ;; tf.unstack(m, axis=1)
        tf.cast(edge, tf.int32) ;; tf.cast(edge, tf.bool) ;; tf.cast(z, tf.float64)
        tf.cast(tf.cast(i, tf.bfloat16), tf.float64)
        tf.constant(2.0, shape=[2]) ;; tf.constant([1, 2], tf.float64, [2, 1]) ;; tf.convert_to_tensor([v, w])
        tf.eye(2, 3, [2]) ;; tf.fill([2], s) ;; tf.ones([2]) ;; tf.zeros(m.shape, tf.int32)
        tf.ones_like(m, tf.bool)
        tf.range(3) ;; tf.range(1, 2, 0.25) ;; tf.range(3, 0, -1) ;; tf.stop_gradient(v) * w
        m[:, tf.newaxis]
        tf.cond(s > 0, lambda: v, lambda: w)
        tf.while_loop(lambda n, x: n < 3, lambda n, x: (n + 1, x * x), (0, u))[1]
        tf.nest.flatten({'y': m, 'x': (None, v)}) ;; tf.nest.map_structure(tf.add, (v, [m]), (w, [u]))
        tf.nest.pack_sequence_as((0, [0]), [v, w]) ;; tf.function(lambda x: x * x)(v)
        tf.executing_eagerly()
        compat.forward_compatible(2019, 1, 1) ;; tf.TensorShape([2, 3]).as_list()
        tf.as_dtype('float64') == m.dtype
        isinstance(v, tf.Tensor)
        m.shape.rank, m.ndim, m._shape_tuple(), m.get_shape().num_elements(), m.numpy()
        m.set_shape([2, 3]) ;; tf.debugging.assert_positive(w)\nw
    """),
    *each("abs sign sqrt exp log tanh sigmoid square reciprocal conj angle real imag", "math.{}(z)"),
    *each("squared_difference xlogy xdivy pow", "math.{}(z, z * z)"),
    *each("reciprocal_grad rsqrt_grad sigmoid_grad sqrt_grad tanh_grad", "gen_math_ops.{}(z, z * z)"),
]
AWKWARD = [
    *inputs.OPERATORS,
    *inputs.awkward_unary(UNARY),
    # A number in first place becomes float32, and gradvet does not tell widths apart.
    *(case.replace("(2.5, v)", "(2.5, tf.cast(v, tf.float32))") for case in inputs.awkward_binary(BINARY)),
    *each(KERNELS, "{}(m, w)"),
    *each(f"{SPECIAL} math.zeta math.polygamma", "{}(left, right)"),
    *inputs.awkward_reductions(REDUCTIONS),
    *each(SEGMENTS, "{}(v, [1, 0, 0])", "{}(v, [0, 0])", "{}(j, [0, 0, 2])"),
    *each(UNSORTED, "{}(v, [0, 1, 5], 2)", "{}(j, [0, 0, 1], 3)"),
    *each("linalg.inv linalg.det linalg.cholesky", "{}(flat)", "{}(m)", "{}(-spd)"),
    *lines("""
        math.logical_not(v) ;; math.logical_and(v, w) ;; tf.reduce_all(v) ;; tf.where(v, v, w)
        tf.where(b, v, j)
        v1.where(b, m, v) ;; tf.matmul(m, v) ;; tf.matmul(m, m) ;; tf.add_n([m, v]) ;; tf.gather(v, [3])
        tf.gather(v, [-1])
        tf.gather(v, w) ;; tf.concat([m, v], 0) ;; tf.concat([v, j], 0) ;; tf.stack([v, j])
        tf.reshape(m, [4])
        tf.squeeze(m, [0]) ;; tf.tile(m, [2]) ;; tf.transpose(m, [0]) ;; tf.unstack(m, 3)
        tf.broadcast_to(m, [3])
        linalg.solve(flat, q) ;; linalg.solve(q, v) ;; linalg.triangular_solve(flat, q)
        linalg.set_diag(q, s)
        math.invert_permutation(j) ;; math.scalar_mul(v, w) ;; tf.convert_to_tensor(v, tf.int32)
        tf.constant(2.5, tf.int32)
        tf.range(3, 0) ;; tf.range(0, 3, -1) ;; tf.clip_by_value(v, -u, u) ;; tf.argmax(none)
        math.betainc(w, w, edge[:3])
        j // (k * 0) ;; j ** k ;; math.real(v) * z ;; m.set_shape([3, 2]) ;; tf.cast(v, tf.complex128) * z
        v * 1j
    """),
]
TABLE = Table(
    HEADER,
    LIBRARY,
    [TENSORFLOW],
    lambda x: Array(x, TENSORFLOW),
    CASES,
    AWKWARD,
    absent="array_ops.broadcast_shape",
    # All but the first work only while a caller of an operator is watched.
    uncompared="""context.context tf.GradientTape tf.Variable tf.random.normal tf.random.set_seed
        tf.random.uniform tf.test.compute_gradient""",
    wrong_gradients=("math.xdivy(left, right)",),
    # A number in `complex` must be a float. The rest are faults of TensorFlow's at infinity and NaN.
    differing=(
        "tf.complex(m, 2)",
        *each("erf lgamma angle special.expint special.bessel_k0e special.bessel_k1e", "math.{}(far)"),
    ),
    tolerance=1e-6,
)
