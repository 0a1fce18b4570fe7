from analyzers.rules.base import Example
from analyzers.rules.gradient import GradientRule, torch_example

_CUBE = """\
import torch

class CubeBackward(torch.autograd.Function):
    @staticmethod
    def forward(ctx, grad, x):
        ctx.save_for_backward(grad, x)
        return 3 * grad * x**2

    @staticmethod
    def backward(ctx, head):
        grad, x = ctx.saved_tensors
        return 3 * head * x**2, FACTOR * head * grad * x

class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(ctx, grad):
        return CubeBackward.apply(grad, *ctx.saved_tensors)
"""


class WrongHigherOrder(GradientRule):
    """The first derivative is right, but the second or third is not.

    It is an error where a higher order was promised: the source has a rule for it, the framework
    differentiates rules by default (JAX, HIPS autograd, Chainer, PyTensor), or a test uses it. Both
    results are checked, the one for the input and the one for the incoming gradient.

    A PyTorch backward that reads a saved intermediate or detaches an input is right once, and silently
    wrong when it is differentiated again. If nothing does that, it gets one note, which is never an inline
    comment. Decorating it with `once_differentiable` turns the wrong number into an error, and ends the note.
    """

    name = "wrong-higher-order"
    severity = "error"
    failing = (
        Example(_CUBE.replace("FACTOR", "-6"), says="Second derivative of `Cube` has the wrong sign"),
        Example(torch_example("Square", "x * x", "2 * grad * x.detach()"), says="once_differentiable"),
    )
    passing = (Example(_CUBE.replace("FACTOR", "6")),)
