"""Writes small JAX operators, right and faulty: `f(x, p)` is a function of `x` times a factor from `p`."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

HEADER = """
from functools import partial
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.custom_derivatives import SymbolicZero

def dense(t):
    return jnp.zeros(t.shape) if isinstance(t, SymbolicZero) else t
"""
#: Every array has this shape or none, so that XLA compiles each primitive once.
POINTS = [np.array([0.7, -1.3, 0.4]), np.array([0.0, 1.1, -0.6]), np.zeros(3)]
W, V, N = np.array([1.5, -0.5, 2.0]), np.array([0.3, 0.9, -1.2]), np.array([2, 0, 1])

#: A function of `x`, and ways to write its slope.
CURVES = {
    "jnp.sin(x)": ["jnp.cos(x)", "jax.grad(lambda v: jnp.sin(v).sum())(x)", "-jnp.cos(x)"],
    "x * x": ["2 * x", "x", "jax.jvp(lambda v: v * v, (x,), (jnp.ones_like(x),))[1]", "x * [2, 2, 2]"],
    "jnp.abs(x)": ["jnp.sign(x)", "jax.grad(lambda v: jnp.abs(v).sum())(x)", "jax.grad(jnp.linalg.norm)(x)"],
    "jnp.hypot(x, x)": ["jax.grad(lambda v: jnp.hypot(v, v).sum())(x)", "jnp.sum([x, x], 0)", "x[[0, 1, 2]]"],
    "jax.nn.leaky_relu(x)": [
        "jnp.where(x > 0, 1.0, 0.01)",
        "jax.grad(lambda v: jax.nn.leaky_relu(v).sum())(x)",
        "jax.nn.one_hot(0, 3, dtype=jnp.int32) // 2",
    ],
}


class Second(NamedTuple):
    """A kind of second argument. Its rules read its tangent `dp`, and `h`, the factor's gradient."""

    value: object
    factor: str
    tangents: list[str]
    gradients: list[str]
    is_static: bool = False


ZERO = "jnp.zeros(3)"
SECONDS = [
    Second(W, "p", ["dp", "dense(dp)"], ["h", "None", "0.0", "h.sum()", "(h,)", "h[None]", "'none'"]),
    Second(np.array(0.8), "p", ["dp", "dense(dp)"], ["h.sum()", "h", "0.0", "0", "None"]),
    Second(1.5, "p", ["dp", "dense(dp)", ZERO], ["None", "h.sum()", "h", "0.0"]),
    Second(
        N,
        "p",
        [ZERO, "dp", "jnp.zeros(dp.shape)", "jnp.zeros(3) * (dp.dtype == jax.float0)", "jnp.sum(dp)"],
        ["None", "h", "0", "np.zeros(3, jax.float0)", "jnp.zeros_like(p)", "(h,)"],
    ),
    Second(2, "p", [ZERO, "dp"], ["None", "h", "0"]),
    Second(N > 0, "jnp.where(p, 2.0, 1.0)", [ZERO, "jnp.where(p, dp, 0.0)"], ["None", "h"]),
    Second(
        {"b": W, "a": V},
        "(p['a'] + 2 * p['b'])",
        ["(dense(dp['a']) + 2 * dense(dp['b']))", "list(dp.values())[0]", "dp['b']"],
        ["{'b': 2 * h, 'a': h}", "(h, 2 * h)", "{'a': h}", "{'a': None, 'b': h}", "None", "h"],
    ),
    Second(
        {"b": W, "a": V},
        "list(p.values())[0]",
        ["dense(dp['a'])", "dense(list(dp.values())[1])"],
        ["dict(zip(p, (h, None)))", "{'a': h, 'b': h, 'c': h}"],
    ),
    Second(
        (W, N),
        "(p[0] * p[1])",
        ["(dense(dp[0]) * p[1])", "(dp[0] * p[1] + p[0] * dp[1])"],
        ["(h * p[1], None)", "(h * p[1], h)", "(h,)", "None", "{'a': h, 'b': h}"],
    ),
    Second(None, "1.0", [ZERO], ["None", "h", "(None,)"]),
    Second("twice", "len(p)", [ZERO], ["None"]),
    Second("twice", "len(p)", [ZERO], [""], is_static=True),
    Second(3, "p", [ZERO], ["", "None"], is_static=True),
]


class Result(NamedTuple):
    """A kind of output, made of `y` and `z = 3 * x`. `upstream` sets `gy` and `gz` from `g`."""

    outputs: list[str]
    tangents: list[str]
    upstream: list[str]


RESULTS = [
    Result(["y"], ["dy", "(dy,)", "None", "dy.sum()", "0.0", "dy * 1j"], ["gy, gz = g, 0.0"]),
    Result(
        ["(y, z)"],
        ["(dy, dz)", "[dy, dz]", "(dy, None)", "(dy,)", "(dy, jnp.zeros(3, int))", "(dy, jnp.zeros(3))"],
        ["gy, gz = dense(g[0]), dense(g[1])", "gy, gz = g", "gz, gy = g"],
    ),
    Result(["[y, z]"], ["[dy, dz]", "(dy, dz)"], ["gy, gz = map(dense, g)", "gy, gz = g"]),
    Result(
        ["{'b': y, 'a': z}", "{'a': z, 'b': y}"],
        ["{'a': dz, 'b': dy}", "{'b': dy, 'a': dz}", "{'b': dy}", "(dz, dy)"],
        ["gy, gz = dense(g['b']), dense(g['a'])", "gz, gy = g.values()", "gy, gz = g.values()"],
    ),
    Result(
        ["(y, jnp.argmax(x))"],
        [
            "(dy, np.zeros((), jax.float0))",
            "(dy, jnp.zeros_like(jnp.argmax(x)))",
            "(dy, None)",
            "(dy, 0.0)",
            "(dy, np.zeros(3, jax.float0))",
            "(dy, jnp.zeros((), jax.dtypes.float0))",
        ],
        ["gy, gz = g[0], 0.0", "gy, gz = g", "gy, gz = g[0], 1.0 * (g[1].dtype == jax.float0) * g[0]"],
    ),
    Result(["(y, None)"], ["(dy, None)", "(dy, dz)"], ["gy, gz = g[0], 0.0"]),
]

#: What may be done to a tangent `t` and leave the rule linear.
LINEAR_STEPS = [
    "-t",
    "t / (2 + x * x)",
    "t[::-1]",
    "jnp.cumsum(t)",
    "t - t.mean()",
    "jnp.where(x > 0, t, 0.0)",
    "jnp.where(x > 0, t, 2 * t)",
    "t * jnp.nan_to_num(x / x)",
    "x * jnp.dot(x, t)",
    "t.at[0].set(0.0)",
    "t.at[1].multiply(x[0])",
    "t + 1",
    "t * jnp.ones_like(t)",
    "(jnp.abs(t), t)[1]",
    "jnp.linalg.solve(jnp.eye(3) + jnp.outer(x, x), t)",
    "jax.jvp(jnp.tanh, (x,), (t,))[1]",
    "jax.vjp(jnp.tanh, x)[1](t)[0]",
    "lax.select(x > 0, t, -t)",
]
NONLINEAR_STEPS = [
    "jnp.nan_to_num(t)",
    "jnp.where(t == 0, 0.0, t)",
    "lax.select(t > 0, t, -t)",
    "jnp.clip(t, -9.0, 9.0)",
    "jnp.abs(t)",
    "t * t",
    "x * jnp.dot(t, t)",
    "x / (t + 9)",
    "t ** 1",
    "jnp.maximum(t, x)",
    "jnp.sin(t)",
    "lax.stop_gradient(t)",
    "t * jnp.isfinite(t)",
]
#: JAX compiles each loop anew, so these are drawn less often.
LOOPS = [
    "lax.while_loop(lambda c: c[0] < 2, lambda c: (c[0] + 1, c[1] * x), (0, t))[1]",
    "lax.fori_loop(0, 2, lambda i, c: c * x, t)",
]
#: What the forward saves, and how the backward gets `x` and `p` back.
RESIDUALS = [
    ("(x, p)", "x, p = saved"),
    ("{'x': x, 'p': p}", "x, p = saved['x'], saved['p']"),
    ("{'x': x, 'p': p}", "p, x = saved.values()"),
    ("[x, p, None, x.shape]", "x, p = saved[:2]"),
    ("(x, p, jax.vjp(jnp.sin, x)[1])", "x, p, _ = saved"),
    ("(x, p, jax.tree_util.Partial(jnp.add, x))", "x, p, _ = saved"),
    ("(x, p, x.dtype)", "x, p, _ = saved"),
    ("(x, p, 'mode')", "x, p, _ = saved"),
    ("(x, p, lambda: x)", "x, p, _ = saved"),
    ("(x, p, jnp.sin)", "x, p, _ = saved"),
]


@dataclass
class Operator:
    source: str
    arguments: dict
    #: The parameters that are differentiated.
    needed: tuple[str, ...]
    #: Whether the loss uses the first float output alone.
    uses_one: bool


def mostly_first(draw, options):
    """One fault hides the next, so most parts of an operator are the first, which is right."""
    return options[0] if draw(st.integers(0, 9)) < 6 else draw(st.sampled_from(options))


def rarely(draw):
    return draw(st.sampled_from(range(30))) == 17


def decorator(draw, name, second):
    places = "(1,)" if second.is_static else "()"
    usual = [f"@partial(jax.{name}, nondiff_argnums={places})"]
    usual += [f"@partial(jax.{name}, nondiff_argnames=('p',))" if second.is_static else f"@jax.{name}"]
    other = "custom_vjp" if name == "custom_jvp" else "custom_jvp"
    faulty = [
        f"@jax.{name}(nondiff_argnums={places})",
        f"@partial(jax.{name}, nondiff_argnums=1)",
        f"@jax.jit\n{usual[0]}",
        usual[0].replace(name, other),
    ]
    return draw(st.sampled_from(faulty if rarely(draw) else usual))


def tangent_steps(draw):
    steps = draw(st.lists(st.sampled_from(LINEAR_STEPS), max_size=2))
    if draw(st.sampled_from(range(6))) == 3:
        steps.insert(draw(st.integers(0, len(steps))), draw(st.sampled_from(NONLINEAR_STEPS)))
    return [*steps, draw(st.sampled_from(LOOPS))] if rarely(draw) else steps


def block(head, *lines):
    return "\n    ".join([head, *lines]) + "\n"


def with_jvp(draw, curve, slope, second, result):
    symbolic = draw(st.booleans())
    head, unpack = "def rule(primals, tangents):", "(x, p), (t, dp) = primals, tangents"
    if second.is_static:
        head, unpack = "def rule(p, primals, tangents):", "(x,), (t,) = primals, tangents"
    outputs = draw(st.sampled_from(["f(x, p)", *result.outputs]))
    rule = block(
        head,
        unpack,
        mostly_first(draw, ["t = dense(t)", "pass"]),
        *(f"t = {step}" for step in tangent_steps(draw)),
        f"y, z = {curve} * {second.factor}, 3 * x",
        f"dy = ({slope}) * {second.factor} * t + {curve} * {mostly_first(draw, second.tangents)}",
        "dz = 3 * t",
        f"return {outputs}, {mostly_first(draw, result.tangents)}",
    )
    return rule + f"f.defjvp(rule, symbolic_zeros={symbolic})\n"


def with_jvps(draw, curve, slope, second, result):
    tangent = mostly_first(draw, result.tangents)
    first = block(
        "def first(t, out, x, p):",
        *(f"t = {step}" for step in tangent_steps(draw)),
        f"dy, dz = ({slope}) * {second.factor} * t, 3 * t",
        f"return {tangent}",
    )
    factor = mostly_first(draw, [f"{curve} * ", ""])
    other = block(
        "def other(dp, out, x, p):",
        f"dy, dz = {factor}{mostly_first(draw, second.tangents)}, jnp.zeros(3)",
        f"return {tangent}",
    )
    rules = mostly_first(draw, ["first, other", "first, None", "None, other", "first", "first, other, None"])
    return f"{first}{other}f.defjvps({rules})\n"


def backward_lines(draw, curve, slope, second, result):
    gradients = f"gx, {mostly_first(draw, second.gradients)}"
    return [
        mostly_first(draw, result.upstream),
        f"gx, h = ({slope}) * {second.factor} * gy + 3 * gz, {curve} * gy",
        "return " + mostly_first(draw, [f"({gradients})", f"[{gradients}]", "gx", f"(None, {gradients})"]),
    ]


def with_vjp(draw, curve, slope, second, result):
    symbolic = draw(st.booleans())
    saved, restore = mostly_first(draw, RESIDUALS)
    lines = []
    if symbolic:
        lines = [mostly_first(draw, ["x = x.value", "x = x.value * (1 + x.perturbed)"])]
        if not second.is_static:
            read = mostly_first(draw, ["a.value", "a.value if a.perturbed else 2 * a.value"])
            lines.append(f"p = jax.tree.map(lambda a: {read}, p)")
    if second.is_static:
        saved, restore = mostly_first(draw, [("x", "x = saved"), (saved, restore)])
    forward = block(
        "def forward(x, p):",
        *lines,
        f"y, z = {curve} * {second.factor}, 3 * x",
        f"return {draw(st.sampled_from(['f(x, p)', *result.outputs]))}, {saved}",
    )
    head = f"def backward({'p, ' * second.is_static}saved, g):"
    backward = block(head, restore, *backward_lines(draw, curve, slope, second, result))
    return f"{forward}{backward}f.defvjp(forward, backward, symbolic_zeros={symbolic})\n"


FORMS = [("custom_jvp", with_jvp), ("custom_vjp", with_vjp)] * 2 + [("custom_jvp", with_jvps)]


@st.composite
def operators(draw):
    name, write = draw(st.sampled_from(FORMS))
    curve = draw(st.sampled_from(list(CURVES)))
    second, result = draw(st.sampled_from(SECONDS)), draw(st.sampled_from(RESULTS))
    function = block(
        "def f(x, p):", f"y, z = {curve} * {second.factor}, 3 * x", f"return {result.outputs[0]}"
    )
    rules = write(draw, curve, mostly_first(draw, CURVES[curve]), second, result)
    is_float = isinstance(second.value, dict | tuple) or getattr(second.value, "dtype", None) == np.float64
    return Operator(
        f"{HEADER}\n{decorator(draw, name, second)}\n{function}{rules}",
        {"x": draw(st.sampled_from(POINTS)), "p": second.value},
        draw(st.sampled_from([("x", "p"), ("x",), ("p",)] if is_float else [("x",)])),
        draw(st.booleans()),
    )
