"""`jax.nn.initializers`, as source that gradvet interprets and never imports. Scales are rough."""

import jax
import jax.numpy as jnp


def zeros(key, shape, dtype=jnp.float32):
    return jnp.zeros(shape, dtype)


def ones(key, shape, dtype=jnp.float32):
    return jnp.ones(shape, dtype)


def zeros_init():
    return zeros


def ones_init():
    return ones


def constant(value, dtype=jnp.float32):
    return lambda key, shape, dtype=dtype: jnp.full(shape, value, dtype)


def normal(stddev=1e-2, dtype=jnp.float32):
    return lambda key, shape, dtype=dtype: stddev * jax.random.normal(key, shape, dtype)


def uniform(scale=1e-2, dtype=jnp.float32):
    return lambda key, shape, dtype=dtype: scale * jax.random.uniform(key, shape, dtype)


def variance_scaling(*options, **named):
    return lambda key, shape, dtype=jnp.float32: jax.random.normal(key, shape, dtype) / shape[0] ** 0.5


truncated_normal = normal
lecun_normal = lecun_uniform = he_normal = he_uniform = kaiming_normal = kaiming_uniform = variance_scaling
glorot_normal = glorot_uniform = xavier_normal = xavier_uniform = variance_scaling
