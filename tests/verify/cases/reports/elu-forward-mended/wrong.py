from functools import partial

import jax
import jax.numpy as jnp


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def exp_linear(x, alpha):
    tail = alpha * jnp.expm1(jnp.minimum(x, 0))
    return jnp.maximum(x, 0) + jnp.minimum(tail, 0)


@exp_linear.defjvp
def exp_linear_jvp(alpha, primals, tangents):
    (x,), (dx,) = primals, tangents
    slope = jnp.where(x > 0, 1.0, alpha * jnp.exp(jnp.minimum(x, 0)))
    return exp_linear(x, alpha), slope * dx
