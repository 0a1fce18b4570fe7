"""Each way of writing a rule is verified when it is right, and wrong with one fault put in."""

import pytest

from analyzers.pipeline.selection import Selector
from tests.support import change_of, check_source, review_sources

HEADER = """
from functools import partial
import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import Primitive
from jax.interpreters import ad, mlir, xla
"""
CUBE = HEADER + "@jax.custom_jvp\ndef f(x):\n    return x ** 3\n"
SCALED = HEADER + "@jax.custom_vjp\ndef f(x, y):\n    return jnp.sin(x) * y\n"
TRIPLE = HEADER + "f_p = Primitive('f')\nf_p.def_impl(lambda x: 3 * x[::-1])\n"

#: The source, then a text in it and the fault that replaces that text.
FORMS = {
    "defjvp": (CUBE + "@f.defjvp\ndef rule(p, t):\n    return f(p[0]), 3 * p[0]**2 * t[0]", "3 * p", "2 * p"),
    "the primal": (CUBE + "f.defjvp(lambda p, t: (p[0]**3, 3 * p[0]**2 * t[0]))", "(p[0]**3", "(-p[0]**3"),
    "the primal's shape": (
        CUBE + "f.defjvp(lambda p, t: (f(p[0]), 3 * p[0]**2 * t[0]))",
        "f(p[0])",
        "f(p[0])[None]",
    ),
    "defjvps": (CUBE + "f.defjvps(lambda g, ans, x: 3 * g * x**2)", "3 * g", "g"),
    "second order": (
        CUBE + "f.defjvps(lambda g, ans, x: 3 * g * x * (x))",
        "* (x)",
        "* lax.stop_gradient(x)",
    ),
    "second order behind a guard at zero": (
        HEADER + "@jax.custom_jvp\ndef f(x):\n    return jnp.cos(x)\n"
        "f.defjvps(lambda g, ans, x: g * jnp.where(x == 0, -x, -jnp.sin(x)))",
        "0, -x",
        "0, 0.0",
    ),
    "jvp in a rule": (
        CUBE + "f.defjvp(lambda p, t: jax.jvp(lambda x: x * x * x, p, t))",
        "x * x * x",
        "x * x",
    ),
    "nondiff_argnums": (
        HEADER + "@partial(jax.custom_jvp, nondiff_argnums=(1,))\ndef f(x, axis=0):\n    return x.sum(axis)\n"
        "f.defjvp(lambda axis, p, t: (f(p[0], axis), f(t[0], axis)))",
        "f(t[0], axis)",
        "f(t[0], 0)",
    ),
    "symbolic zeros": (
        HEADER + "@jax.custom_jvp\ndef f(x, y):\n    return x + y\n"
        "def rule(p, t):\n"
        "    live = [g for g in t if not isinstance(g, jax.custom_derivatives.SymbolicZero)]\n"
        "    return f(*p), sum(live)\nf.defjvp(rule, symbolic_zeros=True)",
        "sum(live)",
        "live[0] + live[1]",
    ),
    "defvjp": (
        SCALED + "f.defvjp(lambda x, y: (f(x, y), (x, y)), "
        "lambda r, g: (g * jnp.cos(r[0]) * r[1], g * jnp.sin(r[0])))",
        "g * jnp.sin(r[0])",
        "g * jnp.sin(r[1])",
    ),
    "the number of gradients": (
        SCALED + "f.defvjp(lambda x, y: (f(x, y), (x, y)), lambda r, g: (g * jnp.cos(r[0]) * r[1], None))",
        "None))",
        "))",
    ),
    "a divisor in reverse mode": (
        HEADER + "@jax.custom_vjp\ndef f(a, b):\n    return a / b\n"
        "f.defvjp(lambda a, b: (a / b, (a, b)), lambda r, g: (g / r[1], -g * r[0] / r[1] ** 2))",
        "-g *",
        "g *",
    ),
    "a divisor in forward mode": (
        HEADER + "@jax.custom_jvp\ndef f(a, b):\n    return a / b\n@f.defjvp\ndef rule(primals, tangents):\n"
        "    (a, b), (da, db) = primals, tangents\n    return a / b, da / b - db * a / b**2",
        "- db",
        "+ db",
    ),
    "a pytree": (
        HEADER + "@jax.custom_vjp\ndef f(x):\n    return {'a': 2 * x, 'b': (jnp.exp(x),)}\n"
        "f.defvjp(lambda x: (f(x), x), lambda x, g: (2 * g['a'] + jnp.exp(x) * g['b'][0],))",
        "2 * g['a']",
        "g['a']",
    ),
    "a closure": (
        HEADER
        + "def make(scale=2.0):\n    @jax.custom_jvp\n    def f(x):\n        return jnp.exp(scale * x)\n"
        "    f.defjvps(lambda g, ans, x: g * scale * ans)\n    return f",
        "g * scale",
        "g * 2.0",
    ),
    "custom_gradient": (
        HEADER
        + "@jax.custom_gradient\ndef f(x):\n    return jnp.exp(2 * x), lambda g: 2 * g * jnp.exp(2 * x)",
        "2 * g",
        "g",
    ),
    "primitive_jvps": (
        TRIPLE + "ad.primitive_jvps[f_p] = lambda p, t: (f_p.bind(*p), f_p.bind(t[0]))",
        "f_p.bind(t[0])",
        "3 * t[0]",
    ),
    "deflinear2": (TRIPLE + "ad.deflinear2(f_p, lambda t, x: [3 * t[::-1]])", "t[::-1]", "t"),
    "primitive_transposes": (
        TRIPLE + "ad.primitive_transposes[f_p] = lambda t, x: [3 * t[::-1].reshape(x.aval.shape)]",
        "[3 * t",
        "[2 * t",
    ),
    "defbilinear": (
        HEADER + "f_p = Primitive('f')\nmlir.register_lowering(f_p, mlir.lower_fun(product))\n"
        "def product(x, y):\n    return 2 * x * y\n"
        "ad.defbilinear(f_p, lambda t, x, y: 2 * t * y, lambda t, x, y: 2 * t * x)",
        "2 * t * x",
        "t * x",
    ),
    "a declared forward": (
        HEADER + "f_p = Primitive('f')\n# gradvet: forward lambda x: jnp.exp(2 * x)\n"
        "ad.defjvp2(f_p, lambda g, ans, x: 2 * g * ans)",
        "2 * g",
        "g",
    ),
}

#: Rules for lax's own primitives, whose forwards come from gradvet's table.
OWN = {
    "rem": (
        "ad.defjvp(rem_p, None, lambda g, x, y: -g * div(x - rem(x, y), y))",
        "div(x - rem(x, y), y)",
        "floor(div(x, y))",
    ),
    "integer_pow": (
        "ad.defjvp(integer_pow_p, lambda g, x, *, y: _zeros(g) if y == 0 else y * g * integer_pow(x, y - 1))",
        "_zeros(g)",
        "g",
    ),
    "imag": ("ad.deflinear2(imag_p, lambda t, x: [complex_p.bind(_zeros(t), neg(t))])", "neg(t)", "t"),
    "transpose": (
        "ad.deflinear2(transpose_p, "
        "lambda t, x, permutation: [transpose(t, [permutation.index(i) for i in range(3)])])",
        "[permutation.index(i) for i in range(3)]",
        "permutation",
    ),
    "ceil": ("ad.defjvp_zero(ceil_p)", "ceil_p", "square_p"),
}


def in_jax(rules, path="jax/_src/lax/lax.py", **others):
    return {"jax/__init__.py": "", path: "from jax._src.interpreters import ad\n" + rules + "\n", **others}


def verdict(sources):
    (operator,) = check_source(sources).operators
    return operator.verdict


@pytest.mark.parametrize("form", FORMS)
def test_form(form):
    source, right, fault = FORMS[form]
    assert verdict(source) == "verified"
    assert verdict(source.replace(right, fault)) == "wrong"


@pytest.mark.parametrize("name", OWN)
def test_primitive_of_lax(name):
    rules, right, fault = OWN[name]
    assert verdict(in_jax(rules)) == "verified"
    assert verdict(in_jax(rules.replace(right, fault))) == "wrong"


def test_a_forward_is_never_guessed():
    source = HEADER + "f_p = Primitive('sin')\nf_p.def_impl(partial(xla.apply_primitive, f_p))\n"
    (operator,) = check_source(source + "ad.defjvp(f_p, lambda g, x: g * jnp.cos(x))").operators
    assert operator.verdict == "unchecked"
    assert "gradvet: forward" in operator.reason


def test_jax_s_own_function_is_read_from_source_though_the_vocabulary_has_it():
    source = "import jax\n@jax.custom_jvp\ndef softplus(x):\n    return 2 * x * x\n"
    source += "softplus.defjvps(lambda g, y, x: 4 * g * x)"
    assert verdict(in_jax(source, "jax/_src/nn/functions.py")) == "verified"


def test_python_s_builtins_are_not_hidden_in_a_module_that_does_not_bind_them():
    rules = "from jax._src.lax import lax\nad.defjvp(lax.neg_p, lambda g, x: g * min([-1, 5]))"
    assert verdict(in_jax(rules, "jax/_src/lax/slicing.py")) == "verified"


def test_the_first_transposes_got_none_for_a_linear_operand():
    rules = """
from .interpreters import ad
def rule(t, x, y):
    assert x is None
    return [div(t, y), None]
ad.primitive_transposes[div_p] = rule
"""
    old = {"jax/__init__.py": "", "jax/interpreters/ad.py": "def backward_pass(): pass\n"}
    assert verdict({**old, "jax/lax.py": rules}) == "verified"
    moved = {**old, "jax/_src/interpreters/ad.py": "def backward_pass(): pass\nclass UndefinedPrimal: pass\n"}
    assert verdict({**moved, "jax/lax.py": rules.replace("x is None", "x.aval.ndim >= 0")}) == "verified"
    assert verdict({**old, "jax/lax.py": rules.replace("div(t, y)", "mul(t, y)")}) == "wrong"


def test_review_takes_only_the_changed_primitive_with_all_its_rules():
    rules = """
from functools import partial
ad.defjvp(sin_p, lambda g, x, accuracy: mul(g, cos(x)))
def helper(t):
    return neg(t)
ad.primitive_jvps[neg_p] = partial(ad.linear_jvp, neg_p)
ad.primitive_transposes[neg_p] = lambda t, x: [helper(t)]
"""
    report = review_sources(in_jax(rules), in_jax(rules.replace("return neg(t)", "return t")))
    assert [(one.name, one.verdict) for one in report.operators] == [("neg", "wrong")]


def test_a_changed_registration_does_not_spread_to_the_others_through_ad():
    rules = "ad.defjvp(sin_p, lambda g, x: g * cos(x))\nad.defjvp(exp_p, lambda g, x: g * exp(x))"
    change = change_of(in_jax(rules), in_jax(rules.replace("g * cos(x)", "cos(x) * g")))
    affected = Selector(change.head).of_change(change).candidates
    assert affected == {"jax/_src/lax/lax.py": [(2, 2)]}
