import pytest

from tests.python_frameworks.verdicts import changed, outcomes, reason
from tests.support import review_sources

FUNCTION = """
import mxnet as mx

class Leak(mx.autograd.Function):
    def __init__(self, slope=0.1):
        super().__init__()
        self.slope = slope

    def forward(self, x):
        self.save_for_backward(x > 0)
        return mx.nd.relu(x) - self.slope * mx.nd.relu(-x)

    def backward(self, dy):
        above, = self.saved_tensors
        return dy * (above + self.slope * (1 - above))
"""
CUSTOM = """
import mxnet as mx

class Energy(mx.operator.CustomOp):
    def __init__(self, gain):
        self.gain = gain

    def forward(self, is_train, req, in_data, out_data, aux):
        x = in_data[0].asnumpy()
        self.assign(out_data[0], req[0], mx.nd.array(self.gain * (x * x).sum(axis=1)))

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], 2 * self.gain * in_data[0] * out_grad[0].reshape((-1, 1)))

@mx.operator.register("energy")
class EnergyProp(mx.operator.CustomOpProp):
    def __init__(self, gain="1.5"):
        super().__init__(need_top_grad=True)
        self.gain = float(gain)

    def infer_shape(self, in_shape):
        rows, columns = in_shape[0]
        return in_shape, [[rows]], []

    def create_operator(self, ctx, shapes, dtypes):
        return Energy(self.gain)
"""


def test_autograd_functions():
    assert outcomes(FUNCTION) == {"Leak": "verified"}
    assert outcomes(changed(FUNCTION, "above + self", "above - self")) == {"Leak": {"wrong-gradient"}}


@pytest.mark.parametrize(("new", "expected"), [("2 * self.gain", "verified"), ("2", {"wrong-gradient"})])
def test_a_custom_op_is_built_by_its_properties(new, expected):
    assert outcomes(changed(CUSTOM, "2 * self.gain", new)) == {"Energy": expected}


def test_a_loss_layer_is_not_compared():
    assert "loss layer" in reason(changed(CUSTOM, "need_top_grad=True", "need_top_grad=False"))


def test_a_change_to_the_properties_reviews_the_op():
    report = review_sources(CUSTOM, changed(CUSTOM, '"1.5"', '"2.5"'))
    assert [one.name for one in report.operators] == ["Energy"]
