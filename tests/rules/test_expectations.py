"""Closed-form derivatives in tests."""

import math
from textwrap import indent

import pytest

from analyzers.rules.missing_tests import CUBE
from tests.support import review_sources

HEADER = """
import math, torch, jax, pytest
import jax.numpy as jnp
import numpy as np
import torch.nn.functional as F
from mxnet import autograd, nd
from mxnet.test_utils import assert_almost_equal, random_arrays
from ops import Cube, helper

def check_order(order, f, formula, point=(0.3, 1.2)):
    x = nd.array(point)
    x.attach_grad()
    weight = 1
    with autograd.record():
        y = f(x)
        for _ in range(order):
            upstream = nd.random.normal(shape=x.shape)
            y = autograd.grad(y, x, upstream, create_graph=True)[0]
            weight = weight * upstream
    assert_almost_equal(y.asnumpy(), (formula(x) * weight).asnumpy())

def test_it():
"""
X = "x = torch.randn(3, 4, requires_grad=True)\n"
OPS = CUBE + "\ndef helper(x):\n    return x + (x.round() - x).detach()\n"


def findings_on(body, ops=OPS):
    files = {"ops.py": ops}
    head = {**files, "test_ops.py": HEADER + indent(body, "    ")}
    return review_sources(files, head, select=["wrong-test-expectation"]).findings


FORMS = {
    "backward": (
        X + "Cube.apply(x).sum().backward()\nassert torch.allclose(x.grad, ?)",
        "3 * x**2",
        "2 * x**2",
    ),
    "upstream": (
        X + "g = torch.randn_like(x)\nx.sin().backward(g)\ntorch.testing.assert_close(x.grad, ?)",
        "g * x.cos()",
        "x.cos()",
    ),
    "second order": (
        X + "(g,) = torch.autograd.grad(torch.asinh(x).sum(), x, create_graph=True)\n"
        "h = torch.autograd.grad(g.sum(), x)[0]\nassert torch.allclose(h, ?)",
        "-x / (1 + x**2) ** 1.5",
        "x / (1 + x**2) ** 1.5",
    ),
    "vocabulary": (
        X + "F.silu(x).sum().backward()\ns = torch.sigmoid(x)\nassert torch.allclose(x.grad, ?)",
        "s * (1 + x * (1 - s))",
        "s * (1 - x * (1 - s))",
    ),
    "number": (
        "x = torch.tensor(2.0, requires_grad=True)\nCube.apply(x).backward()\n"
        "assert x.grad.item() == pytest.approx(?)",
        "12",
        "8",
    ),
    "jax": (
        "x = jnp.linspace(0.1, 2, 5)\nh = jax.vmap(jax.grad(jax.grad(jnp.log)))(x)\n"
        "np.testing.assert_allclose(h, ?)",
        "-1 / x**2",
        "1 / x**2",
    ),
    "handed to a helper": (
        "def op(x):\n    return nd.log2(x)\ndef grad_grad_op(x):\n    return ?\n"
        "for size in range(1, 3):\n    check_order(2, op, grad_grad_op, random_arrays((size,)) + 300)",
        "-1 / (x**2 * math.log(2))",
        "-1 / x**2",
    ),
    "mxnet": (
        "x = nd.array([1, 2])\nx.attach_grad()\nwith autograd.record():\n    y = x * x\ny.backward()\n"
        "assert (x.grad.asnumpy() == np.array(?)).all()",
        "[2, 4]",
        "[1, 2]",
    ),
    "a reduction": (X + "(x * x).mean().backward()\nassert torch.allclose(x.grad, ?)", "x / 6", "x / 2"),
    "lambdas": ("check_order(1, lambda x: nd.tan(x), lambda x: ?)", "1 / nd.cos(x) ** 2", "1 / nd.cos(x)"),
}


@pytest.mark.parametrize(("body", "right", "wrong"), FORMS.values(), ids=FORMS)
def test_forms(body, right, wrong, capsys):
    assert findings_on(body.replace("?", right)) == []
    assert [one.status for one in findings_on(body.replace("?", wrong))] == ["new"]
    assert capsys.readouterr().err == ""


SILENT = {
    "kink": "x = torch.tensor([0.0], requires_grad=True)\nx.abs().sum().backward()\nassert x.grad == 0.5",
    "detach": X + "helper(x).sum().backward()\nassert torch.allclose(x.grad, torch.ones_like(x))",
    "denied": X + "x.sin().sum().backward()\nassert not torch.allclose(x.grad, x)",
    "accumulated": X + "x.sum().backward()\nx.sum().backward()\nassert torch.allclose(x.grad, 2)",
    "changed by a call": X + "x.sum().backward()\nclip(x)\nassert torch.allclose(x.grad, 0.1)",
    "changed by a hook": X + "h = x.register_hook(f)\nx.sum().backward()\nassert torch.allclose(x.grad, 0.1)",
    "changed by a step": X + "opt = SGD([x])\nx.sum().backward()\nopt.zero_grad()\nassert x.grad == 0",
    "depends on the shape": X + "torch.mean(x).backward()\nassert torch.allclose(x.grad, 1 / 12)",
    "sums over the shape": X
    + "b = torch.tensor(1.0, requires_grad=True)\n(x + b).sum().backward()\nassert b.grad == 12",
    "tolerance": X + "x.sin().sum().backward()\nassert torch.allclose(x.grad, 0.9 * x.cos(), atol=0.2)",
    "an unknown helper": "check_gradient(lambda x: nd.tan(x), lambda x: nd.sin(x))",
    "one seed": "torch.manual_seed(0)\nx = torch.randn(1, requires_grad=True)\nx.sin().backward()\n"
    "assert x.grad.item() == pytest.approx(0.0298, abs=1e-4)",
    "two gradients": X + "(g,) = torch.autograd.grad(x.sin().sum(), x)\nx.cos().sum().backward()\n"
    "assert torch.allclose(x.grad, g)",
    "no gradient": X + "x.sum().backward()\nassert torch.allclose(x.sin(), x)",
}


@pytest.mark.parametrize("body", SILENT.values(), ids=SILENT)
def test_silence(body, capsys):
    assert findings_on(body) == []
    assert capsys.readouterr().err == ""


def test_a_test_that_shares_the_fault_of_its_operator():
    (finding,) = findings_on(FORMS["backward"][0].replace("?", "2 * x**2"), OPS.replace("3 * x", "2 * x"))
    assert "`Cube` gives the same wrong value" in finding.message


TABLE = """
import pytest, torch

@pytest.mark.parametrize("f, slope", [
    (torch.sin, torch.cos),
    (torch.cos, lambda x: torch.sin(x)),
])
def test_slopes(f, slope):
    x = torch.randn(5, requires_grad=True)
    f(x).sum().backward()
    assert torch.allclose(x.grad, slope(x))
"""


def test_the_wrong_row_of_a_table():
    (finding,) = review_sources({}, {"test_a.py": TABLE}, select=["wrong-test-expectation"]).findings
    assert finding.line == 5


def test_the_finding_is_on_the_formula_and_leaves_the_upstream_gradient_out():
    body = "def slope(x):\n    return nd.sin(x)\ncheck_order(1, nd.cos, slope)"
    (finding,) = findings_on(body)
    assert finding.line == HEADER.count("\n")
    assert (
        f"At x = 0.3 it expects {math.sin(0.3):.5g}, but the true value is {-math.sin(0.3):.5g}"
        in finding.message
    )


def test_a_surrogate_may_be_expected():
    ops = OPS.replace("x**3", "x.round()").replace("grad * 3 * x**2", "grad")
    assert findings_on(FORMS["backward"][0].replace("?", "torch.ones_like(x)"), ops) == []


def test_an_old_wrong_expectation_is_not_new():
    old = HEADER + indent(FORMS["lambdas"][0].replace("?", "x") + "\npass", "    ")
    report = review_sources({"test_a.py": old}, {"test_a.py": old.replace("pass", "print(1)")})
    assert [one.status for one in report.findings] == ["existing"]


@pytest.mark.parametrize(("formula", "count"), [("x.cos()", 0), ("-x.cos()", 1)])
def test_the_input_may_come_from_a_fixture(formula, count):
    source = (
        "import pytest, torch\n@pytest.fixture\ndef x():\n    return torch.randn(5, requires_grad=True)\n"
        f"def test_it(x):\n    x.sin().sum().backward()\n    assert torch.allclose(x.grad, {formula})\n"
    )
    report = review_sources({}, {"test_ops.py": source}, select=["wrong-test-expectation"])
    assert len(report.findings) == count
