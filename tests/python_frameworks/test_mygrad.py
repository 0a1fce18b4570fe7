import pytest

from tests.python_frameworks.verdicts import changed, outcomes

BLEND = """
import numpy as np
from mygrad.operation_base import Operation

class Blend(Operation):
    def __call__(self, a, b, weight=0.25):
        self.variables = (a, b)
        self.weight = weight
        return weight * np.sin(a.data) * b.data

    def backward_var(self, grad, index, **kwargs):
        a, b = self.variables
        slope = np.cos(a.data) * b.data if index == 0 else np.sin(a.data)
        return self.weight * grad * slope
"""
TOTAL = """
import numpy as np
from mygrad.operation_base import Operation
from mygrad.tensor_base import Tensor

class Total(Operation):
    def __call__(self, a, axes):
        self.variables, self.axes = (a,), axes
        return a.data.sum(axes)

    def backward_var(self, grad, index, **kwargs):
        return np.broadcast_to(np.expand_dims(grad, self.axes), self.variables[0].shape)

def sum(x, axis=None):
    axes = tuple(range(x.ndim)) if axis is None else axis
    return Tensor._op(Total, x, op_args=(axes,))
"""
RESULT = "return self.weight * grad * slope"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (RESULT, "verified"),
        ("self.variables[index].backward(self.weight * grad * slope, **kwargs)", "verified"),
        ("return grad * slope", {"wrong-gradient"}),
        ("self.variables[index].backward(grad * slope)", {"wrong-gradient"}),
        ("self.weight * grad * slope", {"backward-contract"}),
        ("return self.wieght * grad * slope", {"backward-contract"}),
    ],
)
def test_a_gradient_is_returned_or_passed_on(new, expected):
    assert outcomes(changed(BLEND, RESULT, new)) == {"Blend": expected}


def test_an_override_of_backward_runs_first():
    override = """return self.scaled * slope

    def backward(self, grad, **kwargs):
        self.scaled = self.weight * grad
        super().backward(grad, **kwargs)"""
    assert outcomes(changed(BLEND, RESULT, override)) == {"Blend": "verified"}


def test_in_mygrad_an_operation_takes_what_numpy_takes():
    def package(source):
        return {"mygrad/__init__.py": "", "mygrad/totals.py": source}

    assert outcomes(package(TOTAL)) == {"Total": "verified"}
    assert outcomes(package(changed(TOTAL, "np.expand_dims(grad, self.axes)", "grad")))["Total"] & {
        "wrong-gradient",
        "backward-contract",
    }


def test_an_input_that_the_forward_overwrites_is_put_back_for_the_rule():
    in_place = "data = a.data\n        data[...] = weight * np.sin(data) * b.data\n        return data"
    assert outcomes(changed(BLEND, "return weight * np.sin(a.data) * b.data", in_place)) == {
        "Blend": "verified"
    }
