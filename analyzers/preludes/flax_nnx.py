"""`flax.nnx`, as source that gradvet interprets and never imports. A variable is its array."""

import jax
import jax.numpy as jnp
from _prelude import layer_norm, learned
from jax.nn import initializers

_usual = initializers.lecun_normal()


def Variable(value, **metadata):
    array = jnp.array(value)
    array.value = array
    return array


def Param(value, **metadata):
    array = learned(jnp.array(value))
    array.value = array
    return array


class Module:
    __is_pytree__ = True

    def __init__(self):
        pass


class Linear(Module):
    def __init__(
        self, in_features, out_features, *, use_bias=True, dtype=None, param_dtype=jnp.float32,
        kernel_init=_usual, bias_init=initializers.zeros, rngs,
    ):  # fmt: skip
        self.in_features, self.out_features, self.use_bias = in_features, out_features, use_bias
        self.kernel = Param(kernel_init(rngs.params(), (in_features, out_features), param_dtype))
        self.bias = Param(bias_init(rngs.params(), (out_features,), param_dtype)) if use_bias else None

    def __call__(self, inputs):
        return inputs @ self.kernel + self.bias if self.use_bias else inputs @ self.kernel


class Embed(Module):
    def __init__(self, num_embeddings, features, *, dtype=None, rngs):
        self.num_embeddings, self.features = num_embeddings, features
        self.embedding = Param(jax.random.normal(rngs.params(), (num_embeddings, features)))

    def __call__(self, inputs):
        return self.embedding[inputs]


class LayerNorm(Module):
    def __init__(self, num_features, *, epsilon=1e-6, dtype=None, use_bias=True, use_scale=True, rngs):
        self.num_features, self.epsilon = num_features, epsilon
        self.scale = Param(jnp.ones(num_features, jnp.float32)) if use_scale else None
        self.bias = Param(jnp.zeros(num_features, jnp.float32)) if use_bias else None

    def __call__(self, x):
        return layer_norm(x, -1, self.epsilon, self.scale, self.bias)


class Sequential(Module):
    def __init__(self, *layers):
        self.layers = list(layers)

    def __call__(self, x):
        for layer in self.layers:
            x = layer(x)
        return x
