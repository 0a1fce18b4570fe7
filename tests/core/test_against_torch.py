"""Layers, optimisers and the complex convention, against PyTorch itself."""

import numpy as np
import pytest

from autograd_core import SGD, Adam, Tensor, grad, ops, record

pytestmark = pytest.mark.frameworks

IMAGE = (2, 4, 5, 6)
PAIRS = {
    "conv1d": (
        lambda x, w: ops.conv(x, w, 2, 1),
        lambda F, x, w: F.conv1d(x, w, None, 2, 1),
        (2, 3, 7),
        (4, 3, 3),
    ),
    "conv2d": (
        lambda x, w: ops.conv(x, w, (1, 2), (2, 0), (2, 1), 2),
        lambda F, x, w: F.conv2d(x, w, None, (1, 2), (2, 0), (2, 1), 2),
        IMAGE,
        (6, 2, 2, 3),
    ),
    "conv3d": (ops.conv, lambda F, x, w: F.conv3d(x, w), (1, *IMAGE), (3, 2, 2, 2, 2)),
    "conv_transpose": (
        lambda x, w: ops.conv_transpose(x, w, (2, 3), (3, 0), (1, 2), 2, (1, 2)),
        lambda F, x, w: F.conv_transpose2d(x, w, None, (2, 3), (3, 0), (1, 2), 2, (1, 2)),
        IMAGE,
        (4, 3, 2, 3),
    ),
    "max_pool": (
        lambda x: ops.max_pool(x, 2, 2, 1, (1, 2), True),
        lambda F, x: F.max_pool2d(x, 2, 2, 1, (1, 2), True),
        IMAGE,
    ),
    "avg_pool": (
        lambda x: ops.avg_pool(x, 3, 2, 1, True),
        lambda F, x: F.avg_pool2d(x, 3, 2, 1, True),
        IMAGE,
    ),
    "avg_pool inside": (
        lambda x: ops.avg_pool(x, (2, 3), None, 1, True, False),
        lambda F, x: F.avg_pool2d(x, (2, 3), None, 1, True, False),
        IMAGE,
    ),
    "batch_norm": (
        lambda x, w: ops.batch_norm(x, None, None, w, w),
        lambda F, x, w: F.batch_norm(x, None, None, w, w, True),
        IMAGE,
        (4,),
    ),
    "log_softmax": (lambda x: ops.log_softmax(x, 1), lambda F, x: x.log_softmax(1), IMAGE),
    "logcumsumexp": (lambda x: ops.logcumsumexp(x, 2), lambda F, x: x.logcumsumexp(2), IMAGE),
    "complex": (
        lambda a, b: abs(ops.sin(a + 1j * b) @ (b - 2j * a)),
        lambda F, a, b: abs((a + 1j * b).sin() @ (b - 2j * a)),
        (3, 3),
        (3, 3),
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_values_and_gradients(name):
    torch = pytest.importorskip("torch")
    ours, theirs, *shapes = PAIRS[name]
    rng = np.random.default_rng(0)
    arrays = [rng.normal(size=shape) for shape in shapes]
    inputs, torch_inputs = (
        [Tensor(a, True) for a in arrays],
        [torch.tensor(a, requires_grad=True) for a in arrays],
    )
    with record():
        result = ours(*inputs)
    expected = theirs(torch.nn.functional, *torch_inputs)
    upstream = rng.normal(size=result.shape)
    gradients = torch.autograd.grad(expected, torch_inputs, torch.tensor(upstream))
    for a, b in zip([result, *grad(result, inputs, upstream)], [expected, *gradients], strict=True):
        np.testing.assert_allclose(a.data, b.detach().numpy(), atol=1e-10, strict=True)


@pytest.mark.parametrize(("kind", "options"), [(SGD, {"momentum": 0.9}), (Adam, {})])
def test_optimizer_steps(kind, options):
    torch = pytest.importorskip("torch")
    value, parameter = np.ones(3), torch.ones(3, dtype=torch.float64)
    ours, theirs = kind(0.1, **options), getattr(torch.optim, kind.__name__)([parameter], 0.1, **options)
    for gradient in np.random.default_rng(0).normal(size=(5, 3)):
        value = ours.update("w", value, gradient)
        parameter.grad = torch.tensor(gradient)
        theirs.step()
    np.testing.assert_allclose(value, parameter.numpy())
