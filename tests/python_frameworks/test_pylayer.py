import pytest

from tests.python_frameworks.verdicts import changed, outcomes

GATE = """
import paddle
from paddle.autograd import PyLayer

class Gate(PyLayer):
    @staticmethod
    def forward(ctx, x: paddle.Tensor, scale: float, y: paddle.Tensor):
        t = paddle.tanh(x)
        ctx.save_for_backward(t, y)
        ctx.scale = scale
        return (scale * t * y).sum(axis=-1, keepdim=True)

    @staticmethod
    def backward(ctx, dy):
        t, y = ctx.saved_tensor()
        dy = dy.expand(t.shape) * ctx.scale
        return dy * y * (1 - paddle.square(t)), dy * t
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("dy * t\n", "dy * t\n", "verified"),
        ("1 - paddle", "1 + paddle", {"wrong-gradient"}),
        # Unlike PyTorch, Paddle takes no gradient for an argument that is not a tensor.
        (", dy * t", ", None, dy * t", {"backward-contract"}),
    ],
)
def test_one_gradient_for_each_tensor(old, new, expected):
    assert outcomes(changed(GATE, old, new)) == {"Gate": expected}
