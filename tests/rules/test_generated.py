"""Generated tests, run on the real frameworks: they pass for right operators and fail for wrong ones.

The operators here are this file's own text.
"""

import runpy
import sys
from textwrap import dedent, indent

import pytest

from analyzers import testgen
from analyzers.dialects.discovery import operators_in
from analyzers.interpreter.project import Project
from analyzers.verify.verifier import verify
from tests.support import check_source, snapshot_of

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]


def torch_operator(parameters, forward, backward):
    return (
        "import torch\n\nclass Op(torch.autograd.Function):\n"
        f"    @staticmethod\n    def forward(ctx, {parameters}):\n{indent(forward, ' ' * 8)}\n"
        f"    @staticmethod\n    def backward(ctx, g, *rest):\n{indent(backward, ' ' * 8)}\n"
    )


def saving(names, result, gradients, parameters=None):
    return torch_operator(
        parameters or names,
        f"ctx.save_for_backward({names})\nreturn {result}",
        f"{names}, = ctx.saved_tensors\nreturn {gradients}",
    )


JAX_JVP = """
import jax, jax.numpy as jnp

@jax.custom_jvp
def op(x):
    return jnp.log1p(jnp.exp(x))

@op.defjvp
def op_jvp(primals, tangents):
    (x,), (t,) = primals, tangents
    return op(x), t * ?
"""
JAX_VJP = """
import jax, jax.numpy as jnp
from functools import partial

@partial(jax.custom_vjp, nondiff_argnums=(0,))
def op(scale, x, y):
    return scale * jnp.sin(x) * y

op.defvjp(lambda scale, x, y: (op(scale, x, y), (x, y)),
          lambda scale, saved, g: (g * scale * jnp.cos(saved[0]) * saved[1], g * scale * ?))
"""
HIPS = """
import autograd.numpy as np
from autograd.extend import primitive, defvjp

@primitive
def op(x):
    return x**3

defvjp(op, lambda ans, x: lambda g: g * ?)
"""

#: The framework, a source with a gap, what is right there, and what is wrong.
OPERATORS = {
    "elementwise": ("torch", saving("x", "x**3", "g * ?"), "3 * x**2", "2 * x**2"),
    "two inputs": ("torch", saving("x, w", "x @ w", "g @ w.t(), ?"), "x.t() @ g", "-x.t() @ g"),
    "scalar output": ("torch", saving("x", "(x * x).sum()", "?"), "2 * x * g", "2 * x"),
    "domain": ("torch", saving("x", "x.log()", "g * ?"), "1 / x", "x"),
    "two outputs": ("torch", saving("x", "x.sin(), x.argmax()", "g * ?"), "x.cos()", "x.sin()"),
    "an output that is no tensor": (
        "torch",
        saving("x", "twice(x)", "g * ?").replace("*rest", "_") + "\ndef twice(x):\n    return 2 * x, None\n",
        "2",
        "3",
    ),
    "indices": (
        "torch",
        saving("x, index", "x.gather(0, index)", "torch.zeros_like(x).scatter_add(0, index, ?), None"),
        "g",
        "-g",
    ),
    "option": (
        "torch",
        torch_operator("x, scale=2.5", "ctx.scale = scale\nreturn x * scale", "return g * ?, None"),
        "ctx.scale",
        "ctx.scale**2",
    ),
    "in place": (
        "torch",
        torch_operator("x", "ctx.mark_dirty(x)\nreturn x.mul_(3)", "return g * ?"),
        "3",
        "2",
    ),
    "far threshold": ("torch", saving("x", "x.clamp(max=20) ** 2", "g * 2 * x * ?"), "(x < 20)", "(x < 30)"),
    "overflow": (
        "torch",
        saving("x", "x.sigmoid()", "g * ?"),
        "x.sigmoid() * (-x).sigmoid()",
        "x.exp() / (1 + x.exp()) ** 2",
    ),
    "matrix": (
        "torch",
        saving("a", "torch.linalg.cholesky(a).diagonal().log().sum()", "g * torch.linalg.inv(a) * ?"),
        "0.5",
        "2",
    ),
    "jax forward mode": ("jax", JAX_JVP, "jax.nn.sigmoid(x)", "jax.nn.sigmoid(-x)"),
    "jax reverse mode": ("jax", JAX_VJP, "jnp.sin(saved[0])", "jnp.cos(saved[0])"),
    "autograd": ("autograd", HIPS, "3 * x**2", "3 * x"),
}
#: The same, with a first derivative that is right in both.
SECOND_ORDER = {
    "torch": ("torch", saving("x", "x**3", "g * 3 * x * ?"), "x", "x.detach()"),
    "jax": ("jax", JAX_JVP, "jax.nn.sigmoid(x)", "jax.lax.stop_gradient(jax.nn.sigmoid(x))"),
}


def verified(source):
    project = Project(snapshot_of({"generated_for/ops.py": source}))
    (operator,) = operators_in(project, "generated_for/ops.py", lambda line, end_line: True)
    return verify(operator, 0, False)


@pytest.fixture
def passes(tmp_path, monkeypatch):
    def run(test, source):
        assert test is not None
        (tmp_path / "generated_for").mkdir(exist_ok=True)
        (tmp_path / "generated_for" / "ops.py").write_text(dedent(source))
        (tmp_path / "generated.py").write_text(test)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        try:
            names = runpy.run_path(str(tmp_path / "generated.py"))
        finally:
            for name in ("generated_for", "generated_for.ops"):
                sys.modules.pop(name, None)
        (function,) = (value for name, value in names.items() if name.startswith("test_"))
        try:
            function()
        except Exception as error:
            if not isinstance(error, AssertionError) and type(error).__name__ != "GradcheckError":
                raise
            return False
        return True

    return run


@pytest.mark.parametrize(("framework", "source", "right", "wrong"), OPERATORS.values(), ids=OPERATORS)
def test_first_order(framework, source, right, wrong, passes):
    pytest.importorskip(framework)
    right, wrong = source.replace("?", right), source.replace("?", wrong)
    good, bad = verified(right), verified(wrong)
    assert passes(testgen.test_for(good), right)
    assert passes(testgen.test_for(good, order=2), right)
    counterexample = testgen.test_for(bad, bad.faults[0])
    assert not passes(counterexample, wrong)
    assert passes(counterexample, right)
    if bad.faults[0].severity == "error":
        assert not passes(testgen.test_for(bad), wrong)


@pytest.mark.parametrize(("framework", "source", "right", "wrong"), SECOND_ORDER.values(), ids=SECOND_ORDER)
def test_second_order(framework, source, right, wrong, passes):
    pytest.importorskip(framework)
    right, wrong = source.replace("?", right), source.replace("?", wrong)
    bad = verified(wrong)
    assert passes(testgen.test_for(bad), wrong)
    for test in (testgen.test_for(bad, order=2), testgen.test_for(bad, bad.faults[0])):
        assert not passes(test, wrong)
        assert passes(test, right)


def test_a_surrogate_is_held_to_its_present_values(passes):
    pytest.importorskip("torch")
    source = saving("x", "x.sign()", "g * (x.abs() < 1)")
    test = testgen.test_for(verified(source))
    assert passes(test, source)
    assert not passes(test, source.replace("g *", "2 * g *"))


def test_an_operator_that_cannot_be_read_gets_a_test_all_the_same(passes):
    pytest.importorskip("torch")
    source = saving("x", "eval('x.sin()')", "g * x.cos()")
    unread = verified(source)
    test = testgen.test_for(unread)
    assert (unread.verdict, "guesses" in test) == ("unchecked", True)
    assert passes(test, source)
    assert not passes(test, source.replace("g *", "2 * g *"))


def test_a_test_takes_no_differences_where_round_numbers_meet_a_kink(passes):
    pytest.importorskip("torch")
    right = saving("x", "(x - x.mean()).relu()", "(lambda h: h - h.mean())(g * (x > x.mean()))")
    (finding,) = check_source({"generated_for/ops.py": right.replace("h - h", "h + h")}).findings
    assert passes(finding.evidence["test"], right)
