import json
import math

import pytest

from tests.repair.operators import LINEAR, planted
from tests.repair.support import finding_on, lines_of, torch_operator, unary
from tests.support import check_source

BIAS = """
import autograd.numpy as np
from autograd.extend import primitive, defvjp

@primitive
def shift(x, bias):
    return x + bias

# gradvet: inputs x=real(3, 4), bias=real(4)
defvjp(shift, lambda ans, x, bias: lambda g: g, lambda ans, x, bias: lambda g: g)
"""
SQUARE_MATRIX = torch_operator(
    "x", "assert x.ndim == 2 and x.shape[0] == x.shape[1]\nreturn 2 * x.t()", "return 2 * grad"
)
PEAK = unary("x.max()", "return grad * (x == x.max())")


@pytest.mark.parametrize(
    ("source", "pattern", "says"),
    [
        (planted("sign missing"), "sign", "Gradient of `Op` has the wrong sign"),
        (planted("constant"), "factor", "off by a factor of 2/3"),
        (planted("results swapped"), "swapped", "is swapped with the one for"),
        (planted("upstream missing"), "upstream", "only right when the upstream gradient is 1"),
        (planted("option forgotten"), "value", "is wrong when `x` is negative"),
        (planted("axis fixed"), "value", "only right when `dim` is -1"),
        (BIAS, "broadcast", "not summed"),
        (SQUARE_MATRIX, "transposed", "is transposed"),
        (torch_operator("x", "return 2 * x.flip(0)", "return 2 * grad"), "permuted", "in the wrong places"),
        (unary("x.sin().flip(0)", "return grad * x.cos()"), "uneven", "elements differ"),
        (unary("x.sin().sum(0)", "return grad * x.cos() / len(x)"), "factor", "changes with the sizes"),
        (PEAK, "tie", "tied elements"),
        (unary("x.abs()", "return grad * (x.sign() + 5 * (x == 0))"), "kink", "kink at `x` = 0"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_the_pattern_is_named(source, pattern, says):
    finding = finding_on(source)
    assert finding.evidence["pattern"] == pattern
    assert says in finding.message


def test_an_elementwise_counterexample_is_one_round_number():
    evidence = finding_on(planted("sign missing")).evidence
    assert evidence["table"] == {
        "columns": ["x", "upstream", "this code", "true"],
        "rows": [["1", "1", "0.84147", "-0.84147"]],
    }
    assert (evidence["inputs"], evidence["upstream"], evidence["order"]) == ({"x": [1.0]}, [[1.0]], 1)
    assert evidence["true"] == pytest.approx(-math.sin(1))
    assert "gradcheck" in evidence["test"]


def test_numbers_that_hide_the_fault_are_passed_over():
    # At x = 1 a wrong exponent gives the right value, and with an upstream gradient of 1 so does none.
    assert finding_on(planted("exponent")).evidence["table"]["rows"] == [["2", "1", "24", "12"]]
    assert finding_on(planted("upstream missing")).evidence["upstream"] == [[2.0]]


def test_a_matrix_counterexample_is_small_and_true():
    evidence = finding_on(LINEAR.replace("= grad @", "= -grad @")).evidence
    (row,), (weight,), (upstream,) = (
        evidence["inputs"]["x"],
        [evidence["inputs"]["weight"]],
        evidence["upstream"],
    )
    assert len(row) == 2 and all(value == round(value) for value in row)
    column = evidence["element"][1]
    assert evidence["true"] == sum(g * w[column] for g, w in zip(upstream[0], weight, strict=True))


def test_a_nan_is_blamed_on_the_operation_that_makes_it_and_is_valid_json():
    source = unary(
        "torch.sinc(x)", "top = torch.cos(torch.pi * x) - torch.sinc(x)\nq = top / x\nreturn grad * q"
    )
    finding = finding_on(source)
    assert lines_of(source, finding).strip() == "q = top / x"
    assert json.loads(json.dumps(finding.evidence, allow_nan=False))["written"] == "nan"


ONCE = unary("x * x", "return 2 * grad * x.detach()", name="Square")
TWICE_TESTED = """
import torch
from ops import Square

def test_square():
    x = torch.tensor([1.0], dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradgradcheck(Square.apply, (x,))
"""


def test_a_backward_that_is_only_once_differentiable_gets_a_note_and_no_fix():
    (finding,) = check_source(ONCE, select=["wrong-higher-order"]).findings
    assert (finding.severity, finding.suggestion) == ("note", None)
    assert "once_differentiable" in finding.message


def test_it_is_an_error_when_a_test_differentiates_twice():
    report = check_source({"ops.py": ONCE, "tests/test_ops.py": TWICE_TESTED}, select=["wrong-higher-order"])
    (finding,) = report.findings
    assert (finding.severity, report.operators[0].verdict) == ("error", "wrong")
    assert finding.suggestion.text == "        return 2 * grad * x"
