"""Equinox, Keras, MLX and TensorFlow's variables."""

import pytest

from analyzers.results import GRADIENT_RULES
from tests.forms.operators import FORMS, KERAS, TF
from tests.support import review_sources
from tests.torch_dialect.sources import result_of


@pytest.mark.parametrize("form", FORMS)
def test_a_right_rule_is_verified(form):
    result = result_of(FORMS[form][0])
    assert (result.verdict, result.reason) == ("verified", None)


@pytest.mark.parametrize("form", FORMS)
def test_a_wrong_rule_is_found(form):
    source, old, new = FORMS[form]
    assert source.count(old) == 1
    assert result_of(source.replace(old, new)).verdict == "wrong"


@pytest.mark.parametrize(
    ("form", "old", "new"),
    [("equinox vjp", "), rate * x", "), -rate * x"), ("mlx with both rules", "3 * x * x * t", "x * t")],
)
def test_a_change_to_any_one_rule_is_reviewed(form, old, new):
    source = FORMS[form][0]
    report = review_sources(source, source.replace(old, new), select=list(GRADIENT_RULES))
    assert [one.verdict for one in report.operators] == ["wrong"]


@pytest.mark.parametrize("parameters", ["x, upstream", "*args, upstream"])
def test_a_keras_rule_for_the_pytorch_backend(parameters):
    rule = f"    def grad({parameters}):\n        return upstream * ops.cos(x)\n"
    source = f"{KERAS}@ops.custom_gradient\ndef sine(x):\n{rule}    return ops.sin(x), grad\n"
    assert result_of(source).verdict == "verified"


@pytest.mark.parametrize(
    ("variables", "value"),
    [
        ("a = tf.Variable(2.0, trainable=False)", "a * x"),
        ("a = tf.Variable(2.0)\nb = tf.Variable(1.0)", "a * x + b"),
    ],
)
def test_variables_that_cannot_be_placed_are_unchecked(variables, value):
    rule = "    def grad(g, variables=None):\n        return g * a, [g, g]\n"
    source = f"{TF}{variables}\n@tf.custom_gradient\ndef f(x):\n{rule}    return {value}, grad\n"
    assert result_of(source).verdict == "unchecked"
