"""Operators on which real JAX raises or gives a wrong gradient, and some on which it does neither."""

WRONG = {
    "residuals come back with sorted keys": """
        @jax.custom_vjp
        def bad_residual_dict_values(x, w):
            return x * w
        def fwd(x, w):
            return x * w, {'x': x, 'w': w}
        def bwd(res, g):
            x, w = res.values()
            return g * w, g * x
        bad_residual_dict_values.defvjp(fwd, bwd)
    """,
    "perturbed is false for a constant": """
        @jax.custom_vjp
        def vjp_perturbed(x, w):
            return x * w
        def fwd(x, w):
            return x.value * w.value, (x.value if x.perturbed else None, w.value if w.perturbed else None)
        def bwd(res, g):
            x, w = res
            return (None if w is None else g * w), (None if x is None else g * x)
        vjp_perturbed.defvjp(fwd, bwd, symbolic_zeros=True)
    """,
    "arithmetic on a symbolic zero": """
        @jax.custom_jvp
        def jvp_symbolic_unhandled(x, w):
            return x * w
        @partial(jvp_symbolic_unhandled.defjvp, symbolic_zeros=True)
        def rule(primals, tangents):
            (x, w), (tx, tw) = primals, tangents
            return x * w, tx * w + x * tw
    """,
    "a string as a residual": """
        @jax.custom_vjp
        def vjp_res_string(x):
            return jnp.sin(x)
        def fwd(x):
            return jnp.sin(x), (x, 'sin')
        def bwd(res, g):
            return (g * jnp.cos(res[0]),)
        vjp_res_string.defvjp(fwd, bwd)
    """,
    "a function as a residual": """
        @jax.custom_vjp
        def vjp_res_function(x):
            return jnp.sin(x)
        def fwd(x):
            return jnp.sin(x), lambda g: g * jnp.cos(x)
        def bwd(res, g):
            return (res(g),)
        vjp_res_function.defvjp(fwd, bwd)
    """,
    "a string as an argument": """
        @jax.custom_vjp
        def vjp_string_arg(x, mode='sin'):
            return jnp.sin(x) if mode == 'sin' else jnp.exp(x)
        def fwd(x, mode='sin'):
            return vjp_string_arg(x, mode), (jnp.cos(x) if mode == 'sin' else jnp.exp(x))
        def bwd(res, g):
            return g * res, None
        vjp_string_arg.defvjp(fwd, bwd)
    """,
    "an integer as nondiff_argnums": """
        @partial(jax.custom_vjp, nondiff_argnums=1)
        def vjp_nondiff_int(x, k):
            return k * x
        def fwd(x, k):
            return k * x, None
        def bwd(k, res, g):
            return (g * k,)
        vjp_nondiff_int.defvjp(fwd, bwd)
    """,
    "arithmetic on a float0 cotangent": """
        @jax.custom_vjp
        def vjp_int_output(x):
            return jnp.sin(x), jnp.argmax(x)
        def fwd(x):
            return vjp_int_output(x), x
        def bwd(res, g):
            gy, gi = g
            return (gy * jnp.cos(res) + gi,)
        vjp_int_output.defvjp(fwd, bwd)
    """,
    "abs of a tangent": """
        @jax.custom_jvp
        def jvp_nonlinear(x):
            return jnp.abs(x)
        @jvp_nonlinear.defjvp
        def rule(primals, tangents):
            (x,), (t,) = primals, tangents
            return jnp.abs(x), jnp.where(x * t > 0, jnp.abs(t), -jnp.abs(t))
    """,
    "where on a tangent": """
        @jax.custom_jvp
        def jvp_where_tangent(x):
            return jnp.sin(x)
        @jvp_where_tangent.defjvp
        def rule(primals, tangents):
            (x,), (t,) = primals, tangents
            return jnp.sin(x), jnp.where(t == 0, 0.0, t * jnp.cos(x))
    """,
    "clip of a tangent": """
        @jax.custom_jvp
        def jvp_clip_tangent(x):
            return jnp.sin(x)
        @jvp_clip_tangent.defjvp
        def rule(primals, tangents):
            (x,), (t,) = primals, tangents
            return jnp.sin(x), jnp.clip(t * jnp.cos(x), -1e30, 1e30)
    """,
    "an integer tangent": """
        @jax.custom_jvp
        def jvp_int_output(x):
            return jnp.sin(x), jnp.argmax(x)
        @jvp_int_output.defjvp
        def rule(primals, tangents):
            (x,), (t,) = primals, tangents
            y, k = jvp_int_output(x)
            return (y, k), (t * jnp.cos(x), jnp.zeros_like(k))
    """,
    "None as a tangent": """
        @jax.custom_jvp
        def jvp_none_tangent(x):
            return jnp.sin(x), jnp.floor(x)
        @jvp_none_tangent.defjvp
        def rule(primals, tangents):
            (x,), (t,) = primals, tangents
            return jvp_none_tangent(x), (t * jnp.cos(x), None)
    """,
    "too few defjvps": """
        @jax.custom_jvp
        def jvps_too_few(x, w):
            return x * jnp.floor(w)
        jvps_too_few.defjvps(lambda t, y, x, w: t * jnp.floor(w))
    """,
    "defvjp on a custom_jvp": """
        @jax.custom_jvp
        def vjp_on_jvp_object(x):
            return jnp.sin(x)
        vjp_on_jvp_object.defvjp(lambda x: (jnp.sin(x), x), lambda x, g: (g * jnp.cos(x),))
    """,
    "defvjp after jit": """
        @jax.jit
        @jax.custom_vjp
        def vjp_after_jit(x):
            return jnp.sin(x)
        vjp_after_jit.defvjp(lambda x: (jnp.sin(x), x), lambda x, g: (g * jnp.cos(x),))
    """,
    "a tuple for a dictionary": """
        @jax.custom_vjp
        def affine(params, x):
            return params["gain"] * x + params["shift"]
        def affine_fwd(params, x):
            return affine(params, x), (params, x)
        def affine_bwd(saved, g):
            params, x = saved
            return (g * x, g), g * params["gain"]
        affine.defvjp(affine_fwd, affine_bwd)
    """,
    "nan_to_num of a tangent": """
        @jax.custom_jvp
        def soft_abs(x):
            return jnp.sqrt(x * x + 1)
        @soft_abs.defjvp
        def soft_abs_jvp(primals, tangents):
            (x,), (dx,) = primals, tangents
            y = soft_abs(x)
            return y, jnp.nan_to_num(dx * x / y)
    """,
    "a product of tangents": """
        @partial(jax.custom_jvp, nondiff_argnums=(1,))
        def cube_root(a, steps=30):
            def refine(r, _):
                return (2 * r + a / r**2) / 3, None
            return jax.lax.scan(refine, jnp.ones_like(a), None, length=steps)[0]
        @cube_root.defjvp
        def cube_root_jvp(steps, primals, tangents):
            (a,), (da,) = primals, tangents
            r = cube_root(a, steps)
            change = da / (3 * r**2)
            return r, change * da
    """,
    "a tangent in while_loop": """
        def series(x, first):
            def more(state):
                n, term, total = state
                return n + 1, term * x / n, total + term * x / n
            return jax.lax.while_loop(lambda state: state[0] < 25, more, (1, first, first))[2]
        @jax.custom_jvp
        def series_exp(x):
            return series(x, jnp.ones_like(x))
        @series_exp.defjvp
        def series_exp_jvp(primals, tangents):
            (x,), (dx,) = primals, tangents
            y = series_exp(x)
            return y, series(x, dx)
    """,
    "a bare gradient": """
        @jax.custom_vjp
        def softsign(x):
            return x / jnp.sqrt(1 + x * x)
        def softsign_fwd(x):
            return softsign(x), x
        def softsign_bwd(x, g):
            return g * (1 + x * x) ** -1.5
        softsign.defvjp(softsign_fwd, softsign_bwd)
    """,
}

RIGHT = {
    "cotangents come with sorted keys": """
        @jax.custom_vjp
        def ok_dict_values(x):
            return {'b': 2 * x, 'a': 3 * x}
        def fwd(x):
            return ok_dict_values(x), None
        def bwd(res, g):
            a, b = g.values()
            return (3 * a + 2 * b,)
        ok_dict_values.defvjp(fwd, bwd)
    """,
    "outputs are matched by key": """
        @jax.custom_vjp
        def ok_fwd_dict_reordered(x):
            return {'b': 2 * x, 'a': 3 * x}
        def fwd(x):
            return {'a': 3 * x, 'b': 2 * x}, None
        def bwd(res, g):
            return (3 * g['a'] + 2 * g['b'],)
        ok_fwd_dict_reordered.defvjp(fwd, bwd)
    """,
    "a dictionary for a dictionary": """
        @jax.custom_vjp
        def affine(params, x):
            return params["gain"] * x + params["shift"]
        def affine_fwd(params, x):
            return affine(params, x), (params, x)
        def affine_bwd(saved, g):
            params, x = saved
            return {"gain": g * x, "shift": g}, g * params["gain"]
        affine.defvjp(affine_fwd, affine_bwd)
    """,
    "nan_to_num of a slope": """
        @jax.custom_jvp
        def soft_abs(x):
            return jnp.sqrt(x * x + 1)
        @soft_abs.defjvp
        def soft_abs_jvp(primals, tangents):
            (x,), (dx,) = primals, tangents
            y = soft_abs(x)
            return y, dx * jnp.nan_to_num(x / y)
    """,
}
