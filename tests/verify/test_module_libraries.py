"""Equinox modules, Flax modules and Keras layers are witnessed as `nn.Module`s are."""

from textwrap import dedent

import pytest

from tests.support import check_source, review_sources

#: Each is right only where the rows of `p` sum to 1.
JAX = """
import jax, jax.numpy as jnp

@jax.custom_vjp
def loss(x, p):
    return -(p * jax.nn.log_softmax(x)).sum(-1)

loss.defvjp(
    lambda x, p: (loss(x, p), (x, p)),
    lambda saved, g: (g[..., None] * (jax.nn.softmax(saved[0]) - saved[1]), None),
)
"""
TENSORFLOW = """
import tensorflow as tf

@tf.custom_gradient
def loss(x, p):
    def grad(g):
        return g[..., None] * (tf.nn.softmax(x) - p), None
    return -tf.reduce_sum(p * tf.nn.log_softmax(x), -1), grad
"""
IMPORTS = {
    JAX: "import jax, jax.numpy as jnp, equinox as eqx, flax.linen as nn\nfrom flax import nnx\n",
    TENSORFLOW: "import tensorflow as tf\nfrom tensorflow import keras\n",
}
#: The operator, a module that passes weights of `SUM` in each row, and a test that differentiates it.
MODULES = {
    "equinox": (
        JAX,
        """
        class Head(eqx.Module):
            body: eqx.nn.MLP
            width: int = eqx.field(static=True)
            def __init__(self, width: int, *, key):
                self.body, self.width = eqx.nn.MLP(width, width, 5, 1, jax.nn.tanh, key=key), width
            def __call__(self, x):
                y = jax.vmap(self.body)(x)
                return loss(y, jnp.full(y.shape, SUM / self.width))
        """,
        "eqx.filter_grad(lambda model: model(jnp.ones((2, 3))).sum())(Head(3, key=jax.random.key(0)))",
    ),
    "equinox fields": (
        JAX,
        """
        class Head(eqx.Module):
            scale: float = 2.0
            def __call__(self, x):
                return loss(self.scale * x, jnp.full(x.shape, SUM / x.shape[-1]))
        """,
        "from jax.test_util import check_grads; check_grads(Head(), (jnp.ones((2, 3)),), 1, ['rev'])",
    ),
    "linen, compact": (
        JAX,
        """
        class Head(nn.Module):
            width: int
            @nn.compact
            def __call__(self, x):
                y = nn.Dense(self.width)(nn.tanh(nn.LayerNorm()(x)))
                y = y * self.param("gain", nn.initializers.ones, (self.width,))
                return loss(y, jnp.full(y.shape, SUM / self.width))
        """,
        "x = jnp.eye(3); params = Head(4).init(jax.random.key(0), x); "
        "assert set(params['params']) == {'Dense_0', 'LayerNorm_0', 'gain'}; "
        "jax.grad(lambda params: Head(4).apply(params, x).sum())(params)",
    ),
    "linen, setup": (
        JAX,
        """
        class Head(nn.Module):
            width: int = 4096
            def setup(self):
                self.body = nn.Sequential([nn.Dense(self.width), nn.tanh])
            def __call__(self, x):
                y = self.body(x)
                return loss(y, jnp.full(y.shape, SUM / self.width))
        """,
        "x = jnp.eye(3); params = Head(4).init(jax.random.key(0), x); "
        "assert params['params']['body']['layers_0']['kernel'].shape == (3, 4); "
        "jax.grad(lambda params: Head(4).apply(params, x).sum())(params)",
    ),
    "nnx": (
        JAX,
        """
        class Head(nnx.Module):
            def __init__(self, width: int, rngs: nnx.Rngs):
                self.body = nnx.Linear(width, width, rngs=rngs)
                self.gain = nnx.Param(jnp.ones(width))
            def __call__(self, x):
                y = self.body(x) * self.gain.value
                return loss(y, jnp.full(y.shape, SUM / y.shape[-1]))
        """,
        "nnx.grad(lambda model: model(jnp.eye(3)).sum())(Head(3, nnx.Rngs(0)))",
    ),
    "keras": (
        TENSORFLOW,
        """
        class Head(keras.layers.Layer):
            def __init__(self, units, **options):
                super().__init__(**options)
                self.units, self.body = units, keras.layers.Dense(units, activation="tanh")
            def build(self, input_shape):
                self.gain = self.add_weight(name="gain", shape=(self.units,), initializer="ones")
            def call(self, inputs):
                y = self.body(inputs) * self.gain
                return loss(y, tf.ones_like(y) * SUM / self.units)
        """,
        "head = Head(3)\n    with tf.GradientTape() as tape:\n        y = head(tf.random.normal((2, 4)))\n"
        "    assert len(tape.gradient(y, head.trainable_variables)) == 3",
    ),
}
each_library = pytest.mark.parametrize(("operator", "module", "test"), MODULES.values(), ids=MODULES)


def model_of(operator, module, total):
    return IMPORTS[operator] + "from ops import loss\n" + dedent(module).replace("SUM", total)


@each_library
def test_a_module_is_a_witness(operator, module, test):
    (finding,) = check_source({"ops.py": operator, "model.py": model_of(operator, module, "3.0")}).findings
    assert (finding.rule, finding.grounds) == ("wrong-gradient", "witnessed")
    assert "as `Head." in finding.message


@each_library
def test_a_module_that_meets_the_precondition_is_not_accused(operator, module, test):
    report = check_source({"ops.py": operator, "model.py": model_of(operator, module, "1.0")})
    assert [one for one in report.findings if one.severity != "note"] == []


@each_library
def test_a_test_of_the_module_differentiates_the_operator(operator, module, test):
    files = {
        "ops.py": operator,
        "model.py": model_of(operator, module, "1.0"),
        "test_model.py": f"{IMPORTS[operator]}from model import Head\ndef test_it():\n    {test}\n",
    }
    (result,) = review_sources({}, files, select=["missing-gradient-test"]).operators
    assert result.tested_order == 1
