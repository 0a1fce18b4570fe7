"""Small operators for the tests that use the real engine. d/dx exp(-x) is -exp(-x)."""

OPS = """\
import torch

from slopes import decay_slope


class Decay(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return torch.exp(-x)

    @staticmethod
    def backward(ctx, grad_output):
        (x,) = ctx.saved_tensors
        return grad_output * decay_slope(x)
"""
RIGHT = "import torch\n\n\ndef decay_slope(x):\n    return -torch.exp(-x)\n"
WRONG = RIGHT.replace("return -", "return ")
SLOPE_LINE = 5
TEST = """\
import torch

from ops import Decay


def test_decay():
    x = torch.ones(3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(Decay.apply, (x,))
    assert torch.autograd.gradgradcheck(Decay.apply, (x,))
"""
PROJECT = {"ops.py": OPS, "slopes.py": RIGHT, "test_ops.py": TEST}
