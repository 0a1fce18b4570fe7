"""Formulas and labels in comments."""

import math
import random

import numpy as np
import pytest

from analyzers.rules.reading.claims import refutations
from analyzers.rules.reading.comments import Comment
from analyzers.rules.reading.formulas import READINGS, NotAFormula, value_of
from autograd_core import as_tensor
from tests.support import check_source, review_sources

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X = 0.7


def symbol(name):
    if name != "x":
        raise NotAFormula(name)
    return as_tensor(X)


def wrong_lines(text):
    comments = [Comment(line, one.strip(), "alone") for line, one in enumerate(text.split("|"), 1)]
    return [one.claim.comment.line for one in refutations(comments, None)]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("2x(1 - x)", [2 * X * (1 - X)]),
        ("-x^2", [-(X**2)]),
        ("2^x^2", [2 ** (X**2)]),
        ("sech^2(x)", [math.cosh(X) ** -2]),
        ("np.exp(-x**2) / sqrt(2π)", [math.exp(-(X**2)) / math.sqrt(2 * math.pi)]),
        ("e^{-2x}", [math.exp(-2 * X)]),
        ("x^1/2", [math.sqrt(X), X / 2]),
        ("1/2x", [1 / (2 * X), X / 2]),
    ],
)
def test_readings(text, values):
    found = {round(float(value_of(text, symbol, reading=one).data), 9) for one in READINGS}
    assert found == {round(value, 9) for value in values}


@pytest.mark.parametrize(
    "text", ["", "x +", "(x", "g(x)", "sin^-1(x)", "x if x else 0", "(" * 99 + "x", "x.y"]
)
def test_what_is_no_formula(text):
    with pytest.raises(NotAFormula):
        value_of(text, symbol)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("f(x) = arcsinh(x) | n: f'(x) = 1/(x^2 + 1)^1/2 | f''(x) = x/(x^2 + 1)^(3/2)", [3]),
        ("f(x) = y = log(x) | f'(x) = 1/x | f''(x) = -1 * (f'(x) * f'(x))", []),
        ("y = tanh(x) | dy/dx = 1 + y^2 | d^2y/dx^2 = -2y(1 - y^2)", [2]),
        ("d/dx sin(x) = -cos(x)", [1]),
        ("d/dx [x^3] = 3x^2", []),
        ("d(x^3)/dx = 2x^2", [1]),
        ("sigmoid'(x) = sigmoid(x) * (1 + sigmoid(x))", [1]),
        ("s = sigmoid(x) | f(x) = x * s | f'(x) = s + x*s*(1 - s)", []),
        ("s = sigmoid(x) | f(x) = x * s | f'(x) = s + x*s*(1 + s)", [3]),
        ("f(x) = exp(alpha * x) | f'(x) = exp(alpha * x)", [2]),
        ("f(x) = exp(alpha * x) | f'(x) = alpha * f(x)", []),
        ("f(x) = abs(x) | f'(x) = 1", []),
        ("f(x) = softplus(x) | for large x: | f'(x) = 1", []),
        ("f(x) = x * exp(x) | f'(x) = exp(x) | + x * exp(x)", []),
        ("f(x) = x^2 | dL/dx = g * f'(x) = 2 * g * x", []),
        ("f(x) = x^2 | 2 * f'(x) = 4x", []),
        ("f(x) = round(x) | f'(x) = 1", []),
        ("f(x) = f(x) + 1 | f'(x) = 2", []),
    ],
)
def test_claims(text, lines):
    assert wrong_lines(text) == lines


def test_any_text_is_a_value_or_no_formula():
    rng = random.Random(0)
    pieces = [
        *"xxxy2e^^*/+-(())[]{} .,='",
        "f(x)",
        "f'(x)",
        "sin",
        "log(",
        "1e999",
        "0",
        "alpha",
        "²",
        "é",
        "**",
    ]
    values = 0
    for _ in range(1500):
        first, second = ("".join(rng.choices(pieces, k=rng.randint(0, 7))) for _ in range(2))
        with np.errstate(all="ignore"):
            assert set(wrong_lines(f"f(x) = {first}|f''(x) = {second}|y = x^3|y' = {first}")) <= {1, 2, 3, 4}
            try:
                values += value_of(first, symbol, reading=rng.choice(READINGS)).shape == ()
            except NotAFormula:
                continue
    assert values > 30


SECOND_ORDER = """
NNVM_REGISTER_OP(_backward_cube)
.set_attr<nnvm::FGradient>("FGradient", [](const NodePtr& n, const Entries& ograds) {
  // ograds[0]: incoming (dL/dLABEL)
  // inputs[0]: dL/dy
  return Zero(n);
});
"""


@pytest.mark.parametrize(
    ("label", "fixes"), [("y_grad", ["  // ograds[0]: incoming (dL/dx_grad)"]), ("xgrad", [])]
)
def test_the_label_of_what_a_second_order_rule_receives(label, fixes):
    report = review_sources(
        {}, {"cube.cc": SECOND_ORDER.replace("LABEL", label)}, select=["derivative-comment"]
    )
    assert [one.suggestion.text for one in report.findings] == fixes


PRODUCT = """
import torch

class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w):
        ctx.save_for_backward(x, w)
        return x * w

    @staticmethod
    def backward(ctx, g):
        x, w = ctx.saved_tensors
        # dL/dx
        grad_x = g * w
        grad_w = g * x  # dL/dx
        # d/dx log(x) = x
        return grad_x, grad_w
"""


def test_a_label_on_another_variable_and_a_formula():
    report = review_sources({}, PRODUCT, select=["derivative-comment"])
    assert [one.line for one in report.findings] == [14, 15]
    assert report.findings[0].suggestion.text.endswith("# dL/dw")


def test_only_added_comments_count_in_a_review_and_only_formulas_in_a_check():
    assert review_sources(PRODUCT, PRODUCT.replace("g * w", "w * g")).findings == []
    assert [one.line for one in check_source(PRODUCT).findings] == [15]
