"""Generated tests as text. `test_generated.py` runs those whose framework is at hand."""

import ast

import pytest

from analyzers.rules.missing_tests import CUBE
from tests.support import review_sources

CHAINER = """
import chainer

class Cube(chainer.FunctionNode):
    def forward(self, inputs):
        self.retain_inputs((0,))
        return (inputs[0] ** 3,)

    def backward(self, indexes, grad_outputs):
        (x,) = self.get_retained_inputs()
        return (grad_outputs[0] * 3 * x**2,)
"""
PYTENSOR = """
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op

class Cube(Op):
    def make_node(self, x):
        return Apply(self, [x], [x.type()])

    def perform(self, node, inputs, outputs):
        outputs[0][0] = inputs[0] ** 3

    def grad(self, inputs, gradients):
        return [gradients[0] * 3 * inputs[0] ** 2]
"""
TENSORFLOW = """
import tensorflow as tf

@tf.custom_gradient
def cube(x):
    return x**3, lambda grad: grad * 3 * x**2
"""
PADDLE = """
import paddle

class Cube(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, w):
        ctx.save_for_backward(x, w)
        return w * x**3

    @staticmethod
    def backward(ctx, grad):
        x, w = ctx.saved_tensor()
        return grad * w * 3 * x**2, grad * x**3
"""
MYGRAD = """
from mygrad.operation_base import Operation

class Cube(Operation):
    def __call__(self, x):
        self.variables = (x,)
        return x.data**3

    def backward_var(self, grad, index, **kwargs):
        return grad * 3 * self.variables[0].data**2
"""


def pasted(files):
    (finding,) = review_sources({}, files, select=["missing-gradient-test"]).findings
    return finding.evidence.get("test")


@pytest.mark.parametrize(
    ("files", "module"),
    [
        ({"ops.py": CUBE}, "ops"),
        ({"src/pkg/__init__.py": "", "src/pkg/ops.py": CUBE}, "pkg.ops"),
        ({"layers/ops.py": CUBE}, "layers.ops"),
    ],
)
def test_the_import(files, module):
    assert f"from {module} import Cube\n" in pasted(files)


def test_no_test_for_what_cannot_be_imported():
    assert pasted({"my-ops.py": CUBE}) is None


@pytest.mark.parametrize(
    ("source", "call", "check"),
    [
        (CHAINER, "Cube().apply((", "check_backward(function"),
        (PYTENSOR, "Cube()(", "verify_grad(function"),
        (TENSORFLOW, "cube(x)", "compute_gradient(function"),
        (PADDLE, "Cube.apply(x, w)", "assert_allclose"),
        (MYGRAD, "mg.execute_op(Cube, x)", "assert_allclose"),
    ],
    ids=["chainer", "pytensor", "tensorflow", "paddle", "mygrad"],
)
def test_other_frameworks(source, call, check):
    test = pasted(source)
    assert ast.parse(test).body[-1].name == "test_cube_gradient"
    assert call in test
    assert check in test
