"""Each way of writing a rule is verified when it is right, and wrong with one fault put in."""

import pytest

from tests.support import check_source, review_sources

HEADER = """
import numpy as onp
import scipy.special
import autograd.numpy as np
from autograd.extend import *
from autograd.extend import primitive, defvjp, defjvp
from autograd.numpy.numpy_vjps import unbroadcast_f
"""
SCALED = HEADER + "@primitive\ndef f(x, y):\n    return onp.sin(x) * y\n"
CUBE = HEADER + "@primitive\ndef f(x):\n    return x ** 3\n"
SLOPES = "[np.cos(x) * y, np.sin(x)]"
BY_ARGS = "[np.cos(args[0]) * args[1], np.sin(args[0])]"

#: The source, then a text in it and the fault that replaces that text.
FORMS = {
    "defvjp": (CUBE + "defvjp(f, lambda ans, x: lambda g: 3 * g * x**2)", "3 * g", "2 * g"),
    "defjvp": (CUBE + "defjvp(f, lambda g, ans, x: 3 * g * x**2)", "3 * g", "2 * g"),
    "argnums": (SCALED + "defvjp(f, lambda ans, x, y: lambda g: g * np.sin(x), argnums=[1])", "[1]", "[0]"),
    "none and same": (SCALED + "defjvp(f, None, 'same')", "'same'", "lambda g, ans, x, y: g * x"),
    "defvjp_argnum": (
        SCALED + f"defvjp_argnum(f, lambda n, ans, args, kwargs: lambda g: g * {BY_ARGS}[n])",
        "[n]",
        "[0]",
    ),
    "defvjp_argnums": (
        SCALED + f"defvjp_argnums(f, lambda ns, ans, args, kw: lambda g: [g * {BY_ARGS}[n] for n in ns])",
        "[n]",
        "[0]",
    ),
    "defjvp_argnum": (
        SCALED + f"defjvp_argnum(f, lambda n, g, ans, args, kwargs: g * {BY_ARGS}[n])",
        "[n]",
        "[1]",
    ),
    "defjvp_argnums": (
        SCALED
        + f"defjvp_argnums(f, lambda ns, gs, a, args, kw: sum(g * {BY_ARGS}[n] for n, g in zip(ns, gs)))",
        "[n]",
        "[0]",
    ),
    "def_linear": (HEADER + "def_linear(np.dot)", "np.dot", "np.add"),
    "method": (
        CUBE + "f.defvjp(lambda g, ans, vs, gvs, x: np.full(vs.shape, 3) * g * x * x)",
        ", 3)",
        ", 2)",
    ),
    "defvjps": (
        SCALED + f"f.defvjps(lambda n, g, ans, vs, gvs, x, y: g * {SLOPES}[n], [0, 1])",
        "[n]",
        "[0]",
    ),
    "defgrad": (SCALED + "f.defgrad(lambda ans, x, y: lambda g: g * np.sin(x), argnum=1)", "=1", "=0"),
    "defgrads": (
        SCALED + f"f.defgrads(lambda n, ans, x, y: lambda g: g * {SLOPES}[n], [0, 1])",
        "[n]",
        "[1]",
    ),
    "function with spaces": (
        CUBE + "defvjp(f, lambda ans, vs, gvs, x: lambda g: 3 * g * x * x)",
        "3 *",
        "2 *",
    ),
    "wrapped scipy": (
        HEADER
        + "f = primitive(scipy.special.expit)\ndefvjp(f, lambda ans, x: lambda g: g * ans * (1 - ans))",
        "1 - ans",
        "1 - x",
    ),
    "broadcasts are not summed": (
        HEADER + "defvjp(np.multiply, lambda ans, x, y: unbroadcast_f(x, lambda g: g * y))",
        "unbroadcast_f(x, lambda g: g * y)",
        "lambda g: g * y",
    ),
    "negative axes": (
        HEADER
        + "def rule(ans, x, axes=None):\n"
        + "    return lambda g: np.transpose(g, axes and np.argsort(np.array(axes) % x.ndim))\n"
        + "defvjp(np.transpose, rule)",
        " % x.ndim",
        "",
    ),
    "an ignored option": (
        HEADER + "defvjp(np.tril, lambda ans, x, k=0: lambda g: np.tril(g, k))",
        "(g, k)",
        "(g)",
    ),
    "second order": (CUBE + "defvjp(f, lambda ans, x: lambda g: 3 * g * x * x)", "x * x", "x * getval(x)"),
    "none is no zero": (CUBE + "defvjp(f, lambda ans, x: lambda g: 3 * g * x * x)", "3 * g * x * x", "None"),
}


def verdicts(source):
    return {operator.name: operator.verdict for operator in check_source(source).operators}


@pytest.mark.parametrize("form", FORMS)
def test_a_right_rule_is_verified(form):
    assert list(verdicts(FORMS[form][0]).values()) == ["verified"]


@pytest.mark.parametrize("form", FORMS)
def test_a_wrong_rule_is_found(form):
    source, right, wrong = FORMS[form]
    assert list(verdicts(wrong.join(source.rsplit(right, 1))).values()) == ["wrong"]


def test_an_option_that_the_rule_does_not_take_is_not_offered():
    assert verdicts(HEADER + "defvjp(np.tril, lambda ans, x: lambda g: np.tril(g))") == {"tril": "verified"}


def test_a_rule_that_divides_by_its_input_is_not_finite_at_zero():
    report = check_source(HEADER + "defvjp(np.prod, lambda ans, x: lambda g: g * ans / x)")
    assert "nonfinite-gradient" in {finding.rule for finding in report.findings}


def test_an_unknown_forward_is_not_guessed():
    source = (
        HEADER + "import native\nf = primitive(native.sin)\ndefvjp(f, lambda ans, x: lambda g: g * np.cos(x))"
    )
    (operator,) = check_source(source).operators
    assert operator.verdict == "unchecked"
    assert "native.sin" in operator.reason


def test_a_nested_primitive_follows_its_written_rule():
    source = CUBE + (
        "@primitive\ndef slope(x):\n    return 3 * x * x\n"
        "defvjp(slope, lambda ans, x: lambda g: 5 * g * x)\n"
        "defvjp(f, lambda ans, x: lambda g: g * slope(x))\n"
    )
    found = {(finding.operator, finding.rule) for finding in check_source(source).findings}
    assert {("slope", "wrong-gradient"), ("f", "wrong-higher-order")} <= found


def own_repository(helper):
    """The layout of autograd's repository, in which names come from wrapped namespaces."""
    return {
        "autograd/__init__.py": "",
        "autograd/numpy/__init__.py": "",
        "autograd/numpy/numpy_wrapper.py": "import numpy\nwrap_namespace(numpy.__dict__, globals())\n",
        "autograd/numpy/numpy_vjps.py": f"def unbroadcast_f(x, f):\n    return {helper}\n",
        "autograd/numpy/rules.py": (
            "from ..extend import defvjp\n"
            "from . import numpy_wrapper as anp\n"
            "from .numpy_vjps import unbroadcast_f\n"
            "defvjp(anp.sinh, lambda ans, x: unbroadcast_f(x, lambda g: g * anp.cosh(x)))\n"
        ),
    }


def test_its_own_helpers_are_read_from_source():
    assert verdicts(own_repository("f")) == {"sinh": "verified"}
    report = review_sources(own_repository("f"), own_repository("lambda g: -f(g)"))
    assert [(operator.name, operator.verdict) for operator in report.operators] == [("sinh", "wrong")]


def test_a_helper_in_a_loop_declares_each_primitive():
    source = HEADER + (
        "def register(function, slope):\n"
        "    defvjp(function, lambda ans, x: lambda g: g * slope(x))\n"
        "for function, slope in [(np.sin, np.cos), (np.cos, np.sin)]:\n"
        "    register(function, slope)\n"
        "register(np.sinh, slope=np.cosh)\n"
    )
    assert verdicts(source) == {"sin": "verified", "cos": "wrong", "sinh": "verified"}


def test_a_rule_made_in_a_loop_sees_the_last_pass():
    source = HEADER + (
        "for function, slope in [(np.sin, np.cos), (np.sinh, np.cosh)]:\n"
        "    defvjp(function, lambda ans, x: lambda g: g * slope(x))\n"
    )
    assert verdicts(source) == {"sin": "wrong", "sinh": "verified"}


def test_only_autograd_itself_is_held_to_complex_numbers():
    right = HEADER + "defvjp(np.exp, lambda ans, x: lambda g: g * ans)"
    conjugated = right.replace("* ans", "* np.conj(ans)")
    assert verdicts({"autograd/rules.py": right}) == {"exp": "verified"}
    assert verdicts({"autograd/rules.py": conjugated}) == {"exp": "wrong"}
    assert verdicts(conjugated) == {"exp": "verified"}


def test_another_library_is_not_held_to_batches():
    source = HEADER + "defvjp(np.linalg.inv, lambda ans, x: lambda g: -np.dot(np.dot(ans.T, g), ans.T))"
    assert verdicts(source) == {"inv": "verified"}
    assert verdicts({"autograd/rules.py": source}) == {"inv": "wrong"}
