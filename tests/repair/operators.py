"""Right operators, for the tests to plant slips in."""

from tests.repair.support import torch_operator, unary

LINEAR = torch_operator(
    "x, weight",
    "ctx.save_for_backward(x, weight)\nreturn torch.mm(x, weight.t())",
    """
    x, weight = ctx.saved_tensors
    grad_x = grad @ weight
    grad_weight = grad.t() @ x  # one row for each output
    return grad_x, grad_weight
    """,
)
QUOTIENT = torch_operator(
    "a, b",
    "ctx.save_for_backward(a, b)\nreturn a / b",
    "a, b = ctx.saved_tensors\nreturn grad / b, -grad * a / (b * b)",
)
SOFTMAX = torch_operator(
    "x, dim=-1",
    "y = torch.softmax(x, dim)\nctx.save_for_backward(y)\nctx.dim = dim\nreturn y",
    """
    (y,) = ctx.saved_tensors
    inner = (grad * y).sum(ctx.dim, keepdim=True)
    return y * (grad - inner), None
    """,
)
LEAKY = torch_operator(
    "x, slope=0.3",
    "ctx.save_for_backward(x)\nctx.slope = slope\nreturn torch.where(x > 0, x, slope * x)",
    "(x,) = ctx.saved_tensors\nreturn torch.where(x > 0, grad, ctx.slope * grad), None",
)
SWISH = unary(
    "x * torch.sigmoid(x)",
    "return grad * slope_of(x)",
    helpers="""
    def slope_of(x):
        s = torch.sigmoid(x)
        return s * (
            1 + x * (1 - s)
        )
    """,
)
CUBE = unary("x ** 3", "return 3 * grad * x ** 2")
COSINE = unary("torch.cos(x)", "return -grad * torch.sin(x)")
EXP = torch_operator(
    "x", "y = x.exp()\nctx.save_for_backward(y)\nreturn y", "(y,) = ctx.saved_tensors\nreturn grad * y"
)

#: An operator, a part of it, and what a slip makes of that part. The fix must undo the slip.
SLIPS = {
    "sign missing": (COSINE, "-grad", "grad"),
    "sign extra": (LINEAR, "= grad @", "= -grad @"),
    "sign in a helper": (SWISH, "(1 - s)", "(1 + s)"),
    "constant": (CUBE, "3 * grad", "2 * grad"),
    "exponent": (CUBE, "x ** 2", "x ** 3"),
    "factor missing": (CUBE, "3 * grad", "grad"),
    "operator": (QUOTIENT, "grad / b,", "grad * b,"),
    "operand": (QUOTIENT, "grad * a /", "grad * b /"),
    "results swapped": (QUOTIENT, "grad / b, -grad * a / (b * b)", "-grad * a / (b * b), grad / b"),
    "saved tensors swapped": (QUOTIENT, "a, b = ctx", "b, a = ctx"),
    "sibling": (COSINE, "torch.sin", "torch.cos"),
    "axis fixed": (SOFTMAX, "sum(ctx.dim", "sum(-1"),
    "axis lost": (SOFTMAX, ", keepdim=True", ""),
    "transpose": (LINEAR, "grad.t() @", "grad @"),
    "comparison": (LEAKY, "x > 0, grad", "x < 0, grad"),
    "option forgotten": (LEAKY, "ctx.slope * grad", "grad"),
    "upstream missing": (EXP, "grad * y", "y"),
    "none missing": (LEAKY, "), None", ")"),
    "return missing": (QUOTIENT, "return grad / b", "grad / b"),
    "input saved for the output": (EXP, "backward(y)", "backward(x)"),
    "two slips": (QUOTIENT, "grad / b, -grad", "-grad / b, grad"),
}


def planted(name):
    right, old, new = SLIPS[name]
    assert right.count(old) == 1
    return right.replace(old, new)
