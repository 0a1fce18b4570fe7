import pytest

from tests.python_frameworks.verdicts import changed, outcomes, reason
from tests.support import review_sources

GROWTH = """
import numpy
import chainer
import chainer.functions as F
from chainer.utils import type_check

class Growth(chainer.FunctionNode):
    def __init__(self, rate=0.5):
        self.rate = rate

    def check_type_forward(self, in_types):
        type_check.expect(in_types.size() == 1, in_types[0].dtype == numpy.float32)

    def forward_cpu(self, inputs):
        x, = inputs
        self.retain_inputs((0,))
        self.cached = numpy.exp(self.rate * x)
        return self.cached,

    def backward(self, indexes, grad_outputs):
        x, = self.get_retained_inputs()
        return GrowthGrad(self.rate, self.cached).apply((x, grad_outputs[0]))

class GrowthGrad(chainer.FunctionNode):
    def __init__(self, rate, y):
        self.rate, self.y = rate, y

    def forward_cpu(self, inputs):
        self.retain_inputs((0, 1))
        return self.rate * self.y * inputs[1],

    def backward(self, indexes, grad_outputs):
        x, gy = self.get_retained_inputs()
        slope = self.rate * F.exp(self.rate * x) * grad_outputs[0]
        return self.rate * slope * gy, slope
"""
OLD_STYLE = """
from chainer import cuda, function

class Weighted(function.Function):
    def check_type_forward(self, in_types):
        assert in_types[0].ndim == 3

    def forward(self, inputs):
        x, w = inputs
        return cuda.get_array_module(x).sin(x) * w,

    def backward_cpu(self, inputs, gy):
        x, w = inputs
        xp = cuda.get_array_module(x)
        return gy[0] * w * xp.cos(x), gy[0] * xp.sin(x)
"""
SWAP = """
from ... import function_node
from .. import swapaxes as public_swapaxes

class Exchange(function_node.FunctionNode):
    def __init__(self, pair):
        self.pair = pair

    def forward(self, xs):
        return xs[0].swapaxes(*self.pair),

    def backward(self, indexes, gys):
        return public_swapaxes(gys[0], *self.pair),

def swapaxes(x, axis1, axis2):
    return Exchange((axis1, axis2)).apply((x,))[0]
"""


def test_a_grad_node_gets_the_state_of_its_forward_node():
    assert outcomes(GROWTH) == {"Growth": "verified", "GrowthGrad": "verified"}


def test_a_fault_in_a_grad_node_is_its_own_and_a_second_derivative():
    assert outcomes(changed(GROWTH, "self.rate * slope * gy", "slope * gy")) == {
        "Growth": {"wrong-higher-order"},
        "GrowthGrad": {"wrong-gradient"},
    }


def test_raw_arrays_in_a_backward_cut_the_second_derivative():
    old = "GrowthGrad(self.rate, self.cached).apply((x, grad_outputs[0]))"
    found = outcomes(changed(GROWTH, old, "self.rate * self.cached * grad_outputs[0],"))
    assert found["Growth"] == {"wrong-higher-order"}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("xp.cos(x),", "xp.cos(x),", "verified"),
        ("xp.cos(x),", "-xp.cos(x),", {"wrong-gradient"}),
        ("gy[0] * xp.sin(x)", "gy[0] * xp.sin(x, out=x)", {"backward-contract"}),
        (", gy[0] * xp.sin(x)", ",", {"backward-contract"}),
    ],
)
def test_old_style_functions(old, new, expected):
    assert outcomes(changed(OLD_STYLE, old, new)) == {"Weighted": expected}


def in_chainer(source):
    packages = {f"chainer/{folder}__init__.py": "" for folder in ("", "functions/", "functions/array/")}
    return {**packages, "chainer/functions/array/exchange.py": source}


def test_in_chainer_a_node_is_reached_through_the_public_function():
    assert outcomes(in_chainer(SWAP)) == {"Exchange": "verified"}
    wrong = changed(SWAP, "gys[0], *self.pair", "gys[0], 0, 1")
    assert outcomes(in_chainer(wrong)) == {"Exchange": {"wrong-gradient"}}


def test_a_change_to_the_grad_node_reviews_both():
    report = review_sources(GROWTH, changed(GROWTH, "slope * gy, slope", "slope * gy, -slope"))
    assert {one.name: one.verdict for one in report.operators} == {"Growth": "wrong", "GrowthGrad": "wrong"}


def test_a_gpu_kernel_is_unchecked():
    assert "GPU" in reason(changed(OLD_STYLE, "def forward(", "def forward_gpu("))


POLAR = """
import numpy
import chainer
import chainer.functions as F

class SinCos(chainer.FunctionNode):
    def forward(self, inputs):
        self.retain_inputs((0,))
        return numpy.sin(inputs[0]), numpy.cos(inputs[0])

    def backward(self, indexes, grad_outputs):
        x, = self.get_retained_inputs()
        gs, gc = [0 if g is None else g for g in grad_outputs]
        return gs * F.cos(x) - gc * F.sin(x),
"""


def test_an_unused_output_has_none_for_its_upstream_gradient():
    assert outcomes(POLAR) == {"SinCos": "verified"}
    assert outcomes(changed(POLAR, "0 if g is None else g", "g")) == {"SinCos": {"backward-contract"}}


def test_a_node_may_be_applied_to_a_generator():
    source = changed(GROWTH, "apply((x, grad_outputs[0]))", "apply(one for one in (x, grad_outputs[0]))")
    assert outcomes(source) == {"Growth": "verified", "GrowthGrad": "verified"}
