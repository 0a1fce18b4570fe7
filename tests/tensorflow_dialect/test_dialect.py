"""Each way of writing a rule is verified when it is right, and wrong with one fault put in."""

import pytest

from tests.support import check_source

HEADER = """
import tensorflow as tf
from tensorflow.python.framework import ops
from tensorflow.python.ops import array_ops, gen_array_ops, math_ops
from tensorflow_probability.python.internal import custom_gradient as tfp
"""
BOTH = """
def naive(x):
    return tf.where(tf.abs(x) < 9, x * x * x, 1 / tf.pow(x, -3))
@tfp.custom_gradient(
    vjp_fwd=lambda x: (f(x), x),
    vjp_bwd=lambda x, g: 3 * g * x * x,
    jvp_fn=lambda p, t: (f(p[0]), 3 * t[0] * p[0] * p[0]))
def f(x):
    return naive(x)
"""
BROADCAST = """
@ops.RegisterGradient("Sub")
def rule(op, grad):
    sx, sy = array_ops.shape(op.inputs[0]), array_ops.shape(op.inputs[1])
    rx, ry = gen_array_ops.broadcast_gradient_args(sx, sy)
    gx = array_ops.reshape(math_ops.reduce_sum(grad, rx), sx)
    return gx, array_ops.reshape(math_ops.reduce_sum(-grad, ry), sy)
"""
CUMSUM = """
@ops.RegisterGradient("Cumsum")
def rule(op, grad):
    options = {"exclusive": op.get_attr("exclusive"), "reverse": not op.get_attr("reverse")}
    return math_ops.cumsum(grad, op.inputs[1], **options), None
"""
PRODUCT = """
@tf.custom_gradient
def f(x, y):
    def grad(upstream):
        return upstream * y * tf.cos(x), upstream * tf.sin(x)
    return tf.sin(x) * y, grad
"""

#: The source, then a text in it and the fault that replaces that text.
FORMS = {
    "a formula": (
        '@ops.RegisterGradient("Lgamma")\ndef rule(op, g):\n    return g * tf.math.digamma(op.inputs[0])',
        "g * ",
        "-g * ",
    ),
    "the conjugate": (
        '@ops.RegisterGradient("Exp")\ndef rule(op, g):\n    return g * tf.math.conj(op.outputs[0])',
        "tf.math.conj",
        "",
    ),
    "broadcasting": (BROADCAST, "return gx,", "return grad,"),
    "an attribute": (CUMSUM, 'op.get_attr("exclusive")', "False"),
    "the number of gradients": (CUMSUM, ", None", ""),
    "a declared forward": (
        '# gradvet: forward lambda x, rate=2.0: tf.exp(rate * x)\n@tf.RegisterGradient("Grow")\n'
        'def rule(op, g):\n    return g * op.get_attr("rate") * op.outputs[0]',
        'op.get_attr("rate") * ',
        "",
    ),
    "custom_gradient": (PRODUCT, "upstream * tf.sin(x)", "upstream * tf.sin(y)"),
    "too few custom gradients": (PRODUCT, ", upstream * tf.sin(x)", ""),
    "the reverse mode of both": (BOTH, "3 * g", "2 * g"),
    "the forward mode of both": (BOTH, "3 * t[0]", "t[0]"),
    "a second derivative through a branch not taken": (
        BOTH,
        "3 * g * x * x",
        "3 * g * x * x + 0 * g * naive(x)",
    ),
}


def verdict(source):
    (operator,) = check_source(HEADER + source).operators
    return operator.verdict


@pytest.mark.parametrize("form", FORMS)
def test_form(form):
    source, right, fault = FORMS[form]
    assert verdict(source) == "verified"
    assert verdict(source.replace(right, fault)) == "wrong"


def test_a_forward_is_never_guessed():
    (operator,) = check_source(
        HEADER + '@ops.RegisterGradient("Mine")\ndef rule(op, g):\n    return g'
    ).operators
    assert (operator.name, operator.verdict) == ("Mine", "unchecked")
    assert "gradvet: forward" in operator.reason


def test_a_straight_through_estimator_is_a_surrogate():
    assert verdict("@tf.custom_gradient\ndef f(x):\n    return tf.round(x), lambda g: g") == "surrogate"
