"""Every call that the table promises is one that the function takes."""

import numpy as np
import pytest

from analyzers.dialects import signatures
from analyzers.dialects.inputs import Fixed, Floats, Mask, Omitted
from analyzers.dialects.operator import Operator
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.library import lookup
from analyzers.vocabulary.numpy import NUMPY
from autograd_core import Tensor


def value_of(described):
    if isinstance(described, Fixed):
        return described.value
    shape = (2,) if isinstance(described.shape, str) else described.shape
    if not isinstance(described, Floats):
        return Array(Tensor(np.ones(shape, bool if isinstance(described, Mask) else int)), NUMPY)
    x = np.random.default_rng(0).uniform(0.1, 0.3, shape)
    if described.domain == "simplex":
        x = x / x.sum()
    elif described.domain == "above one" or isinstance(described.domain, tuple):
        x = x + 2
    elif len(shape) > 1 and shape[-1] == shape[-2]:
        x = x + np.eye(shape[-1]) / 2
    return Array(Tensor(x * (1 + 1j) if described.complex else x), NUMPY)


@pytest.mark.parametrize("name", signatures.PROMISES)
def test_promised_calls_give_finite_arrays(name):
    for call in signatures.PROMISES[name].calls:
        options = {option: value_of(described) for option, described in call.options.items()}
        outputs = leaves(invoke(lookup(name), list(map(value_of, call.arguments)), options))
        assert outputs
        assert all(np.isfinite(output.data).all() for output in outputs)


def test_describe_names_the_arguments():
    operator = Operator(None, "roll", None)
    assert signatures.describe(operator, "numpy.roll")
    assert {parameter.name: parameter.choices for parameter in operator.parameters} == {
        "a": [Floats((2, 3))],
        "shift": [Fixed(1)],
        "axis": [Omitted()],
    }
    assert Fixed(-1) in [example["axis"] for example in operator.examples]
    assert not signatures.describe(operator, "numpy.no_such_function")
