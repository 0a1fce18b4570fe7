"""Equinox, as source that gradvet interprets and never imports."""

import dataclasses

import jax
import jax.numpy as jnp
from _prelude import differentiable, layer_norm


class Module:
    __is_pytree__ = True
    _has_own_init = False

    def __init_subclass__(cls, **options):
        cls._has_own_init = cls._has_own_init or "__init__" in cls.__dict__
        dataclasses.dataclass(cls, init=not cls._has_own_init, eq=False, repr=False)

    def __setattr__(self, name, value):
        object.__setattr__(self, name, differentiable(value))


def is_array(value):
    return isinstance(value, jax.Array)


def filter_grad(fun=None, *, has_aux=False):
    return jax.grad(fun, has_aux=has_aux) if fun else lambda fun: jax.grad(fun, has_aux=has_aux)


def filter_value_and_grad(fun=None, *, has_aux=False):
    if fun is None:
        return lambda fun: jax.value_and_grad(fun, has_aux=has_aux)
    return jax.value_and_grad(fun, has_aux=has_aux)


class Identity(Module):
    def __call__(self, x, *, key=None):
        return x


class Lambda(Module):
    fn: object

    def __call__(self, x, *, key=None):
        return self.fn(x)


class Linear(Module):
    def __init__(self, in_features, out_features, use_bias=True, dtype=None, *, key):
        self.in_features, self.out_features, self.use_bias = in_features, out_features, use_bias
        rows, columns = [1 if size == "scalar" else size for size in (out_features, in_features)]
        first, second = jax.random.split(key)
        self.weight = jax.random.uniform(first, (rows, columns), dtype, -1, 1) / columns**0.5
        self.bias = jax.random.uniform(second, (rows,), dtype, -1, 1) / columns**0.5 if use_bias else None

    def __call__(self, x, *, key=None):
        y = self.weight @ (x[None] if self.in_features == "scalar" else x)
        y = y + self.bias if self.use_bias else y
        return y[0] if self.out_features == "scalar" else y


class Embedding(Module):
    def __init__(self, num_embeddings, embedding_size, *, key):
        self.num_embeddings, self.embedding_size = num_embeddings, embedding_size
        self.weight = jax.random.normal(key, (num_embeddings, embedding_size))

    def __call__(self, x, *, key=None):
        return self.weight[x]


class LayerNorm(Module):
    def __init__(self, shape, eps=1e-5, use_weight=True, use_bias=True, dtype=None):
        self.shape, self.eps = (shape,) if isinstance(shape, int) else tuple(shape), eps
        self.weight = jnp.ones(self.shape, jnp.float32) if use_weight else None
        self.bias = jnp.zeros(self.shape, jnp.float32) if use_bias else None

    def __call__(self, x, *, key=None):
        assert x.shape == self.shape
        return layer_norm(x, None, self.eps, self.weight, self.bias)


class Sequential(Module):
    layers: list

    def __call__(self, x, *, key=None):
        for layer in self.layers:
            x = layer(x, key=key)
        return x


class MLP(Module):
    def __init__(
        self, in_size, out_size, width_size, depth, activation=jax.nn.relu, final_activation=None, *, key
    ):
        sizes, keys = [in_size, *[width_size] * depth, out_size], jax.random.split(key, depth + 1)
        self.layers = tuple(Linear(sizes[at], sizes[at + 1], key=keys[at]) for at in range(depth + 1))
        self.activation, self.final_activation = activation, final_activation or Identity()

    def __call__(self, x, *, key=None):
        for layer in self.layers[:-1]:
            x = self.activation(layer(x))
        return self.final_activation(self.layers[-1](x))
