"""`keras.ops`, as on Keras's TensorFlow backend."""

from __future__ import annotations

from analyzers.interpreter.library import Library
from analyzers.vocabulary.borrowing import activations, borrow
from analyzers.vocabulary.lifting import lift_all
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.strictness import FIRST, guard, of_kind
from analyzers.vocabulary.tensorflow import FUNCTIONS as OF_TENSORFLOW
from analyzers.vocabulary.tensorflow import TENSORFLOW
from autograd_core import ops

OF_FLOATS = """
    exp expm1 log log2 log10 log1p sqrt reciprocal sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh
    arccosh arctanh floor ceil round logaddexp power divide mean var std matmul outer tensordot einsum abs
    absolute negative sign square add subtract multiply sum prod max min cumsum isnan isinf isfinite
"""
OF_ANY = """
    maximum minimum equal not_equal less less_equal greater greater_equal logical_and logical_or logical_not
    where clip reshape transpose swapaxes expand_dims squeeze broadcast_to stack concatenate tile zeros ones
    eye zeros_like ones_like shape ndim cast=astype convert_to_tensor=asarray
"""
_ALONG_THE_LAST_AXIS: Table = {
    "softmax": lambda x, axis=-1: ops.softmax(x, axis),
    "log_softmax": lambda x, axis=-1: ops.log_softmax(x, axis),
}
FUNCTIONS: Table = {
    **borrow(TENSORFLOW, f"{OF_FLOATS} {OF_ANY} logsumexp=special.logsumexp", x_min="a_min", x_max="a_max"),
    **{name: activations(TENSORFLOW)[name] for name in ("erf", "rsqrt", "sigmoid")},
    **lift_all(_ALONG_THE_LAST_AXIS, TENSORFLOW),
    "relu": lambda x: OF_TENSORFLOW["relu"](x),
    "softplus": lambda x: OF_TENSORFLOW["softplus"](x),
    "stop_gradient": lambda variable: OF_TENSORFLOW["stop_gradient"](variable),
}
guard(
    FUNCTIONS,
    f"{OF_FLOATS} softmax log_softmax logsumexp erf rsqrt sigmoid",
    of_kind(TENSORFLOW, "f"),
    operands=FIRST,
)
guard(FUNCTIONS, "maximum minimum less less_equal greater greater_equal", of_kind(TENSORFLOW, "if"))

LIBRARY = Library()
LIBRARY.define("keras.ops", FUNCTIONS)
