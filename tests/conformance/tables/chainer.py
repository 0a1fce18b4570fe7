from analyzers.interpreter.arrays import Array
from analyzers.vocabulary.chainer import LIBRARY, VARIABLE
from tests.conformance import inputs
from tests.conformance.inputs import Table, each, lines, under

HEADER = """
import chainer
import chainerx
import numpy
from chainer import backend, utils
from chainer import functions as F
from chainer.backends import cuda, intel64
from chainer.utils import argument, type_check
"""
UNARY = under(
    "F",
    """
        absolute arccos arcsin arctan arctanh ceil cos cosh exp expm1 fix floor log log10 log1p log2 sign
        sin sinh sqrt rsqrt square tan tanh erf erfc erfcx erfinv erfcinv ndtr ndtri log_ndtr lgamma digamma
        relu sigmoid softplus identity flatten
    """,
)
BINARY = under("F", "arctan2 fmod maximum minimum")
REDUCTIONS = under("F", "sum prod max min mean")
CASES = [
    *inputs.unary(UNARY),
    *each(BINARY, "{}(v, w)", "{}(left, right)"),
    *inputs.reductions(REDUCTIONS),
    *each("F.softmax F.log_softmax F.logsumexp F.cumsum F.cumprod", "{}(m)", "{}(t, -1)", "{}(ties, 1)"),
    *each("F.stack F.hstack F.vstack F.dstack", "{}([m, u])", "{}([v, w])"),
    *lines(r"""
        F.where(b, v, w) ;; F.broadcast_to(v, (2, 3)) ;; F.expand_dims(m, -1) ;; F.reshape(t, (3, -1))
        F.flip(m, 1)
        F.fliplr(m) ;; F.flipud(m) ;; F.moveaxis(t, 0, -1) ;; F.rollaxis(t, 1) ;; F.swapaxes(t, 0, 1)
        F.transpose(t, (1, 0, 2))
        F.squeeze(row) ;; F.tile(v, (2, 2)) ;; F.repeat(m, 2, 1) ;; F.repeat(v, (1, 0, 2)) ;; F.diagonal(m, 1)
        F.tensordot(m, q, 1)
        F.einsum('ij,jk->ki', m, q) ;; F.inv(q) ;; F.batch_inv(F.stack([q, spd])) ;; F.det(q)
        F.batch_det(F.stack([q, spd]))
        F.clip(edge, -1.0, 1.5) ;; F.clip(m, x_min=0.0, x_max=1.0) ;; F.concat([m, u]) ;; F.separate(m, 1)
        F.softplus(m, 2.0)
        F.sum_to(m, (1, 3)) ;; F.matmul(m, q) ;; F.matmul(v, w) ;; F.matmul(t, t, transa=True)
        F.batch_matmul(F.cast(m, 'f'), F.cast(u, 'f'), transb=True)
        F.linear(m, q, v) ;; F.linear(t, F.reshape(m, (1, 6))) ;; F.linear(t, q[:, :2], n_batch_axes=2)
        F.broadcast(m, v)
        F.broadcast(v) ;; F.cast(j, 'float64') ;; F.cast(edge, numpy.int32) ;; F.split_axis(edge, [2, 5], 0)
        F.split_axis(m, 1, 0, force_tuple=False) ;; t.reshape(3, -1) ;; t.reshape((3, 4))
        t.transpose(1, 0, 2) ;; t.T
        m.shape, m.ndim, m.size, m.dtype == numpy.float64, m.requires_grad, m.layout
        m.data, m.array, m.raw_array
        w * v.array ;; m.xp.ones(2) ;; m.device.xp.ones(2) ;; m.node.shape ;; chainer.as_array(m)
        chainer.as_variable(m)
        chainer.Variable(v.array) * w ;; chainer.Variable._init_unchecked(v.array)
        isinstance(m, chainer.Variable)
        chainer.is_debug(), chainer.should_use_cudnn('>=auto'), cuda.available, cuda.cudnn_enabled
        chainerx.is_available()
        intel64.should_use_ideep('>=auto'), intel64.is_ideep_available(), intel64.inputs_all_ready((m.array,))
        backend.get_array_module(m).ones(2) ;; cuda.to_cpu(m.array)
        backend.from_chx(m.array) ;; chainer.get_device('@numpy').xp.ones(2)
        backend.get_device_from_array(m.array).send(v.array)
        [isinstance(m.array, kind) for kind in (cuda.ndarray, intel64.mdarray, chainerx.ndarray)]
        isinstance(m.array, chainer.get_array_types()), isinstance(m, chainer.get_cpu_array_types())
        with chainer.using_device('@numpy'):\n    y = v * v\ny
        with cuda.get_device_from_id(None), cuda.get_device(m.array):\n    y = v * v\ny
        with chainer.no_backprop_mode():\n    y = v * v\ny * w
        with chainer.no_backprop_mode(), chainer.force_backprop_mode():\n    y = v * v\ny
        with chainer.using_config('train', True):\n    y = chainer.config.train, chainer.config.debug\ny
        with chainer.using_config('enable_backprop', False):\n    y = v * v\ny * w
        chainer.config.enable_backprop
        argument.parse_kwargs({'x': 1}, ('x', 2), ('y', 3)) ;; argument.assert_kwargs_empty({})\n0
        argument.check_unexpected_kwargs({}, x='gone')\n0 ;; utils.force_array(2.0)
        utils.force_type(m.dtype, j.array)
        utils.size_of_shape((2, 3)) ;; utils.sum_to(m.array, (3,))
        isinstance([], utils.collections_abc.Sequence)
        type_check.eval(type_check.prod((2, 3))), type_check.eval(type_check.make_variable(2, 'x'))
        type_check.same_types(m.array, v.array) ;; type_check.eval(type_check.Constant(2))
        type_check.eval(type_check.Variable(2, 'x')) ;; type_check.expect(type_check.Constant(2) == 2)
        type_check.expect_broadcast_shapes(type_check.Constant((2, 3)), type_check.Constant((3,)))
    """),
]
AWKWARD = [
    *inputs.OPERATORS,
    *inputs.awkward_unary(UNARY),
    *inputs.awkward_binary(BINARY),
    *each(BINARY, "{}(m, v)"),
    *inputs.awkward_reductions(REDUCTIONS),
    *lines("""
        F.where(b, m, v) ;; F.where(v, v, w) ;; F.inv(flat) ;; F.det(flat) ;; F.inv(F.stack([q, q]))
        F.batch_det(q) ;; F.matmul(m, m)
        F.matmul(m, v) ;; F.matmul(t, m) ;; F.clip(v, 1.0, 0.0) ;; F.softmax(v) ;; F.concat([v, w])
        F.split_axis(m, 2, 1)
        F.sum_to(m, (2,)) ;; F.sum(m, [0]) ;; F.linear(m, u.T) ;; m.sum() ;; m.mean() ;; m.astype('f')
        m.copy() ;; m.real
        argument.assert_kwargs_empty({'x': 1}) ;; type_check.expect(type_check.Constant(2) == 3)
        v[0].item()
    """),
]
TABLE = Table(
    HEADER,
    LIBRARY,
    [VARIABLE],
    lambda x: Array(x, VARIABLE),
    CASES,
    AWKWARD,
    absent="cuda.fusion type_check.argname",
    uncompared="""
        cuda.cupy cuda.fuse cuda.memoize utils.nondeterministic utils.experimental chainer.static_code
        chainer.graph_optimizations.static_code type_check._argname chainer.should_use_cudnn_tensor_core
    """,
)
