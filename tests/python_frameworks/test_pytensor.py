import pytest

from tests.python_frameworks.verdicts import changed, outcomes, reason

SCALAR = """
import numpy as np
from pytensor.gradient import grad_not_implemented
from pytensor.scalar.basic import BinaryScalarOp, complex_types, exp, switch, upgrade_to_float

class Bent(BinaryScalarOp):
    def impl(self, x, k):
        return k * np.expm1(x) if x < 0 else k * x

    def pullback(self, inputs, outputs, gout):
        x, k = inputs
        (gz,) = gout
        if x.type in complex_types:
            raise NotImplementedError()
        return [gz * k * switch(x < 0, exp(x), 1), grad_not_implemented(self, 1, k)]

bent = Bent(upgrade_to_float, name="bent")
"""
TENSOR = """
import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply, Op

class Gram(Op):
    def __init__(self, scale=2.0):
        self.scale = scale

    def make_node(self, x):
        x = pt.as_tensor_variable(x)
        assert x.ndim == 2
        return Apply(self, [x], [x.type()])

    def perform(self, node, inputs, storage):
        storage[0][0] = np.asarray(self.scale * inputs[0].T @ inputs[0], node.outputs[0].dtype)

    def L_op(self, inputs, outputs, grads):
        return [self.scale * pt.dot(inputs[0], grads[0] + grads[0].T)]

    def R_op(self, inputs, points):
        if not points[0]:
            return [None]
        half = pt.dot(inputs[0].T, points[0])
        return [self.scale * (half + half.dimshuffle(1, 0))]
"""
BLACK_BOX = """
import pytensor.tensor as pt

class Energy(pt.Op):
    itypes = [pt.dvector]
    otypes = [pt.dscalar]

    def perform(self, node, inputs, outputs):
        (theta,) = inputs
        outputs[0][0] = (theta**3).sum()

    def grad(self, inputs, g):
        return [g[0] * 3 * inputs[0] ** 2]
"""
COMPILED = """
from theano.scalar import UnaryScalarOp, cos

class Wave(UnaryScalarOp):
    def c_code(self, node, name, inputs, outputs, sub):
        return "..."

    def grad(self, inputs, gout):
        (x,) = inputs
        return [gout[0] * cos(x)]
"""


@pytest.mark.parametrize("package", ["pytensor", "aesara", "theano"])
def test_a_scalar_op_may_branch_and_leave_a_gradient_out(package):
    assert outcomes(SCALAR.replace("pytensor", package)) == {"Bent": "verified"}


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("exp(x), 1)", "exp(-x), 1)", "wrong-gradient"),
        (", grad_not_implemented(self, 1, k)", "", "backward-contract"),
        # `==` on variables asks whether they are the same one, so this is never true.
        ("switch(x < 0,", "switch((x < 0) == 1,", "wrong-gradient"),
    ],
)
def test_faults_in_a_scalar_op(old, new, rule):
    assert outcomes(changed(SCALAR, old, new)) == {"Bent": {rule}}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("class Gram", "class Gram", "verified"),
        ("grads[0] + grads[0].T", "2 * grads[0]", {"wrong-gradient"}),
        ("half + half.dimshuffle(1, 0)", "2 * half", {"wrong-gradient"}),
    ],
)
def test_both_modes_of_a_tensor_op(old, new, expected):
    assert outcomes(changed(TENSOR, old, new)) == {"Gram": expected}


def test_itypes_give_the_ranks():
    assert outcomes(BLACK_BOX) == {"Energy": "verified"}
    assert outcomes(changed(BLACK_BOX, "* 3 *", "* 2 *")) == {"Energy": {"wrong-gradient"}}


def test_a_rule_that_calls_make_node_gets_values():
    linear = changed(TENSOR, "inputs[0].T @ inputs[0]", "inputs[0].T")
    linear = changed(linear, "pt.dot(inputs[0], grads[0] + grads[0].T)", "grads[0].T")
    linear = changed(
        linear, "[self.scale * (half + half.dimshuffle(1, 0))]", "self.make_node(*points).outputs"
    )
    assert outcomes(linear) == {"Gram": "verified"}


def test_an_unknown_forward_is_not_guessed_but_can_be_declared():
    assert "gradvet: forward" in reason(COMPILED)
    for function, expected in [("sin", "verified"), ("tan", {"wrong-gradient"})]:
        hint = f"import numpy\n# gradvet: forward lambda x: numpy.{function}(x)\nclass Wave"
        assert outcomes(changed(COMPILED, "class Wave", hint)) == {"Wave": expected}


def test_in_pytensor_an_op_with_a_known_name_is_still_read_from_source():
    source = """
        import numpy as np
        from .basic import UnaryScalarOp

        class Sigmoid(UnaryScalarOp):
            def impl(self, x):
                return 1 / (1 + np.exp(x))

            def pullback(self, inputs, outputs, grads):
                y = sigmoid(inputs[0])
                return [grads[0] * y * (1 - y)]

        sigmoid = Sigmoid()
    """
    files = {"pytensor/__init__.py": "", "pytensor/scalar/math.py": source}
    assert outcomes(files) == {"Sigmoid": {"wrong-gradient"}}


def test_theano_and_the_numpy_of_its_day():
    source = """
        import numpy as np
        import theano

        class Spread(theano.Op):
            itypes, otypes = [theano.tensor.dvector], [theano.tensor.dmatrix]
            gain = 3

            def perform(self, node, inputs, storage, params):
                (x,) = inputs
                result, places = np.zeros((len(x), len(x))), np.arange(len(x))
                result[[places, places]] = params.gain * x + np.float64()
                storage[0][0] = result

            def grad(self, inputs, gout):
                return [np.cast[inputs[0].type](self.gain) * gout[0].diagonal()]
    """
    assert outcomes(source) == {"Spread": "verified"}
