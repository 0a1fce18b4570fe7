"""How each framework spells the parts of a gradient test.

Templates are gradvet's own text. `$inputs` stands for the differentiated arguments and `$tuple` and
`$list` for the same in brackets; `function` is the operator as a function of those alone.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Framework:
    imports: tuple[str, ...]
    set_up: tuple[str, ...]
    #: An array of `$values` and `$dtype`.
    array: str
    #: The checks against finite differences, for each order that it can check.
    checks: dict[int, str]
    #: Sets `gradient` to that of the scalar function `total` for `$input`, which is at `$place`.
    gradient: str = ""
    #: What `array` is given as `$more` when the array is differentiated.
    tracked: str = ""
    #: The module that has `tril`, `swapaxes`, `isfinite` and the dtypes.
    arrays: str = "np"
    needs_one_output: bool = False


NUMPY_ARRAY = "np.array($values, dtype=np.$dtype)"
NUMPY_SEED = "np.random.seed(0)"

TORCH_CHECK = "assert torch.autograd.gradcheck(function, $tuple$options)"
JAX_CHECK = "check_grads(function, $tuple, order=$order, modes=$modes)"
HIPS_CHECK = "check_grads(function, argnum=$places, order=$order, modes=$modes)($inputs)"
CHAINER_CHECK = """\
upstream = tuple(np.asarray(np.random.randn(*shape)) for shape in $shapes)
gradient_check.check_backward(function, $tuple, upstream, eps=1e-6)"""
CHAINER_SECOND = """
directions = tuple(np.asarray(np.random.randn(*one.shape)) for one in $tuple)
gradient_check.check_double_backward(function, $tuple, upstream, directions, eps=1e-6)"""
MXNET_CHECK = """\
def derivative(order, inputs, place):
    for one in inputs:
        one.attach_grad()
    with mx.autograd.record():
        result = function(*inputs)
        if order == 2:
            (result,) = mx.autograd.grad(result, [inputs[place]], create_graph=True)
    if order == 0:
        return result.asnumpy()
    result.backward()
    return inputs[place].grad.asnumpy()

# The operator works element by element, so all elements can be moved at once.
for place in $places:
    above, below = (
        derivative($lower, [one + step * (at == place) for at, one in enumerate($list)], place)
        for step in (1e-6, -1e-6)
    )
    written = derivative($order, $list, place)
    np.testing.assert_allclose(written, (above - below) / 2e-6, rtol=1e-4, atol=1e-6)"""
TENSORFLOW_CHECK = """\
for written, true in zip(*tf.test.compute_gradient(function, $list, delta=1e-6)):
    np.testing.assert_allclose(written, true, rtol=1e-4, atol=1e-6)"""
#: For a framework with no checker of its own. MAKE is its constructor.
ALONG_A_DIRECTION = """\
inputs = $list
result = function(*inputs)
upstream = MAKE(np.asarray(np.random.randn(*result.shape)))
(result * upstream).sum().backward()
for place, written in enumerate([np.array(one.grad) for one in inputs]):
    direction = np.asarray(np.random.randn(*written.shape))
    above, below = (
        function(*inputs[:place], MAKE(np.array(inputs[place]) + step), *inputs[place + 1 :])
        for step in (1e-6 * direction, -1e-6 * direction)
    )
    true = np.array((above - below) * upstream).sum() / 2e-6
    np.testing.assert_allclose((written * direction).sum(), true, rtol=1e-4, atol=1e-6)"""

FRAMEWORKS = {
    "torch": Framework(
        ("import torch",),
        ("torch.manual_seed(0)",),
        "torch.tensor($values, dtype=torch.$dtype$more)",
        {
            1: TORCH_CHECK,
            2: TORCH_CHECK + "\nassert torch.autograd.gradgradcheck(function, $tuple$tolerance)",
        },
        "(gradient,) = torch.autograd.grad(total($inputs), $input)",
        ", requires_grad=True",
        "torch",
    ),
    "jax": Framework(
        (
            "import jax",
            "import jax.numpy as jnp",
            "import numpy as np",
            "from jax.test_util import check_grads",
        ),
        ('jax.config.update("jax_enable_x64", True)', NUMPY_SEED),
        "jnp.array($values, dtype=jnp.$dtype)",
        {1: JAX_CHECK, 2: JAX_CHECK},
        "gradient = jax.grad(total, argnums=$place)($inputs)",
        arrays="jnp",
    ),
    "autograd": Framework(
        ("import autograd", "import autograd.numpy as np", "from autograd.test_util import check_grads"),
        (NUMPY_SEED,),
        NUMPY_ARRAY,
        {1: HIPS_CHECK, 2: HIPS_CHECK},
        "gradient = autograd.grad(total, $place)($inputs)",
    ),
    "mxnet": Framework(
        ("import mxnet as mx", "import numpy as np"),
        ("mx.random.seed(0)",),
        'mx.nd.array($values, dtype="$dtype")',
        {1: MXNET_CHECK, 2: MXNET_CHECK},
    ),
    "chainer": Framework(
        ("import numpy as np", "from chainer import gradient_check"),
        (NUMPY_SEED,),
        NUMPY_ARRAY,
        {1: CHAINER_CHECK, 2: CHAINER_CHECK + CHAINER_SECOND},
    ),
    "tensorflow": Framework(
        ("import numpy as np", "import tensorflow as tf"),
        ("tf.random.set_seed(0)",),
        "tf.constant($values, dtype=tf.$dtype)",
        {1: TENSORFLOW_CHECK},
        needs_one_output=True,
    ),
    "paddle-pylayer": Framework(
        ("import numpy as np", "import paddle"),
        (NUMPY_SEED, "paddle.seed(0)"),
        'paddle.to_tensor($values, dtype="$dtype"$more)',
        {1: ALONG_A_DIRECTION.replace("MAKE", "paddle.to_tensor")},
        tracked=", stop_gradient=False",
        needs_one_output=True,
    ),
    "mygrad": Framework(
        ("import mygrad as mg", "import numpy as np"),
        (NUMPY_SEED,),
        "mg.tensor($values, dtype=np.$dtype)",
        {1: ALONG_A_DIRECTION.replace("MAKE", "mg.tensor")},
    ),
    "pytensor": Framework(
        ("import numpy as np", "from pytensor.gradient import verify_grad"),
        (),
        NUMPY_ARRAY,
        {1: "verify_grad(function, $list, rng=np.random.default_rng(0))"},
    ),
}
