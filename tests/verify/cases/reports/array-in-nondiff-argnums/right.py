import jax
import jax.numpy as jnp


@jax.custom_vjp
def masked_square(x, mask):
    return jnp.where(mask, x * x, 0.0)


def forward(x, mask):
    return masked_square(x, mask), (x, mask)


def backward(saved, g):
    x, mask = saved
    return (jnp.where(mask, 2 * x * g, 0.0), None)


masked_square.defvjp(forward, backward)


@jax.jit
def step(x):
    return jax.grad(lambda v: masked_square(v, v > 0).sum())(x)
