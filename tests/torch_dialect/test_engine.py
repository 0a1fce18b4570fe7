"""What PyTorch's engine allows and refuses. Each verdict is what PyTorch 2.13 and its `gradcheck` say."""

import pytest

from tests.support import check_source
from tests.torch_dialect.sources import HEADER, block, function, unary

SAVE = "ctx.save_for_backward(x); return x.sin()"
LOAD = "(x,) = ctx.saved_tensors; "
SAVE_BOTH = "ctx.save_for_backward(x, w); return (x * w).sin()"
DETACH = "x, w = x.detach().requires_grad_(), w.detach().requires_grad_()"


def method(name, parameters, body):
    return f"\n    @staticmethod\n    def {name}({parameters}):\n{block(body)}\n"


def sine(backward):
    return function("x", SAVE, LOAD + backward)


def recording(*statements):
    return "with torch.enable_grad():" + "".join(f"\n    {one}" for one in statements) + "\n"


def recomputed(result, first=DETACH):
    body = recording(first, "y = (x * w).sin()")
    return function("x, w", SAVE_BOTH, f"x, w = ctx.saved_tensors\n{body}return {result}")


def on_leaf(*statements):
    return sine(recording("z = x.detach().requires_grad_()", *statements) + "return z.grad")


def with_setup(value, setup, backward):
    rules = [("forward", "x", f"return {value}"), ("setup_context", "ctx, inputs, output", setup)]
    methods = "".join(method(*rule) for rule in [*rules, ("backward", "ctx, g", backward)])
    return f"{HEADER}class Op(torch.autograd.Function):{methods}"


def custom_op(signature, value, gradient, setup="pass", names="inputs, output", mutated="()"):
    return f"""{HEADER}from torch import Tensor
@torch.library.custom_op("demo::Op", mutates_args={mutated})
def op{signature}:
    return {value}
def setup(ctx, {names}):
    {setup}
def backward(ctx, g):
    return {gradient}
op.register_autograd(backward, setup_context=setup)
"""


def scaled(gradient):
    signature, keep = "(x: Tensor, *, k: float = 3.0) -> Tensor", "ctx.k = keyword_only_inputs['k']"
    return custom_op(signature, "x * k", gradient, keep, "inputs, keyword_only_inputs, output")


def doubled_in_place(jvp):
    source = function("x", "ctx.mark_dirty(x); return x.mul_(2)", "return 2 * g")
    return source + method("jvp", "ctx, t", f"return {jvp}")


LIST = "(xs: list[Tensor]) -> Tensor", "xs[0] * 2 + xs[1] * 3"
ONE = "(x: Tensor) -> Tensor"
RIGHT = {
    "a list of inputs": custom_op(*LIST, "[2 * g, 3 * g]"),
    "a list and a number": custom_op(
        "(xs: list[Tensor], scale: float) -> Tensor", "scale * xs[0] * xs[1]",
        "[ctx.scale * g * x for x in ctx.saved_tensors[::-1]], None",
        "ctx.save_for_backward(*inputs[0]); ctx.scale = inputs[1]",
    ),
    "a list of outputs": custom_op("(x: Tensor) -> list[Tensor]", "[x * 2, x * 3]", "2 * g[0] + 3 * g[1]"),
    "a keyword-only argument": scaled("g * ctx.k"),
    "a bare switch": sine(
        "torch.set_grad_enabled(True); x = x.detach().requires_grad_(); "
        "return torch.autograd.grad(x.sin(), x, g)"
    ),
    "inference mode off": sine(
        "with torch.inference_mode(False):\n    y = x.sin()\nreturn torch.autograd.grad(y, x, g)"
    ),
    "one output twice": function("x", "y = x * 2; return y, y", "return 2 * a + 2 * b", upstream="a, b"),
    "a cast that does nothing": function(
        "x, r", "y = x + r; return y, y.to(r.dtype)", "return a + b, a + b", upstream="a, b"
    ),
    "to_save": function("x", "ctx.to_save = (x,); return x * x", LOAD + "return 2 * g * x"),
    "a view requires a gradient": function(
        "x", "x = x.view(x.shape)\nif x.requires_grad: ctx.save_for_backward(x)\nreturn x * x",
        LOAD + "return 2 * g * x",
    ),
    "so does an output": unary("x.exp()", "g * y if y.requires_grad else 0 * g"),
    "materialize_grads": recomputed("torch.autograd.grad(y, (x, w), g, materialize_grads=True)"),
    "a zeroed grad": on_leaf("z.cos().backward(g)", "z.grad.zero_()", "z.sin().backward(g)"),
    "None among the gradients": on_leaf("torch.autograd.backward([z.sum() * 0, z.sin()], [None, g])"),
    "func.vjp": sine("return torch.func.vjp(torch.sin, x)[1](g)[0]"),
    "func.grad_and_value": sine(
        "slope, (total, same) = torch.func.grad_and_value(lambda z: (z.sin().sum(), z), has_aux=True)(x); "
        "return g * (slope + total - same.sin().sum())"
    ),
    "func.grad": sine("return g * torch.func.grad(lambda z: z.sin().sum())(x)"),
    "functional.vjp": sine("return torch.autograd.functional.vjp(torch.sin, x, g)[1]"),
    "a tangent in place": doubled_in_place("t.mul_(2)"),
}  # fmt: skip
WRONG = {
    "a wrong item in a list": custom_op(*LIST, "[2 * g, 4 * g]"),
    "a wrong keyword-only factor": scaled("g * ctx.k * 2"),
    "mutates_args": custom_op(
        "(x: Tensor, out: Tensor) -> Tensor", "x * 2", "2 * g, None", mutated="['out']"
    ),
    "an output that aliases": custom_op(ONE, "x.view(-1).view(x.shape)", "g"),
    "setup's parameter names": custom_op(ONE, "x * 2", "2 * g", names="inputs, outputs"),
    "a dropped default": custom_op(
        "(x: Tensor, b: Tensor | None = None) -> Tensor", "x * 2 if b is None else x * 2 + b",
        "g * 2, g if ctx.needs_input_grad[1] else None",
    ),
    "a saved number": function(
        "x, k=2.0", "ctx.save_for_backward(x, k); return x * k", "return g * ctx.saved_tensors[1], None"
    ),
    "a saved shape": function("x", "ctx.save_for_backward(x.shape); return x * 2", "return 2 * g"),
    "a saved tuple": with_setup("x * 2", "ctx.save_for_backward(inputs)", "return 2 * g"),
    "a saved input that is returned": with_setup("x", "ctx.save_for_backward(*inputs)", "return g"),
    "a number for a gradient": function("x, w", "return x * 2 + 0 * w.sum()", "return 2 * g, 0"),
    "a product with a mask": function(
        "x", "return x.cumsum(-1)", "n = g.shape[-1]; return g @ torch.ones(n, n, dtype=torch.bool).tril()"
    ),
    "one minus a mask": unary("torch.where(x > 0, x, 0.1 * x)", "g * ((x > 0) + 0.1 * (1 - (x > 0)))"),
    "bytes that wrap": unary("x.abs()", "g * (2 * (x > 0).byte() - 1)"),
    "a freed graph": recomputed("torch.autograd.grad(y, x, g)[0], torch.autograd.grad(y, w, g)[0]"),
    "a frozen input": recomputed("torch.autograd.grad(y, (x, w), g, allow_unused=True)", first="pass"),
    "a helper on ctx": sine("return g * ctx.slope(x)") + method("slope", "x", "return x.cos()"),
    "backward and vjp": sine("return g * x.cos()") + method("vjp", "ctx, g", "return g"),
    "custom_bwd alone": sine("return g * x.cos()").replace(
        "def backward", "@torch.amp.custom_bwd(device_type='cuda')\n    def backward"
    ),
    "a write that a copy loses": function(
        "x", "ctx.save_for_backward(x); return x.t().sin()",
        LOAD + "out = torch.zeros_like(x.t()); "
        "out.reshape(-1).copy_((g * x.t().cos()).reshape(-1)); return out.t()",
    ),
    "a dirty input that is not returned": function(
        "x", "ctx.mark_dirty(x); return x.mul_(2) * 1", "return 2 * g"
    ),
    "a tangent out of place": doubled_in_place("t * 2"),
    "a tangent that is None": function(
        "x, w", "ctx.set_materialize_grads(False); ctx.kept = x, w; return x * w",
        "return g * ctx.kept[1], g * ctx.kept[0]",
    ) + method("jvp", "ctx, tx, tw", "return tx * ctx.kept[1] + ctx.kept[0] * tw"),
}  # fmt: skip


def checked(source):
    """The verdict is reached whichever rules are selected, and this one searches for no fix."""
    (operator,) = check_source(source, select=["naming-consistency"]).operators
    return operator


@pytest.mark.parametrize("name", RIGHT)
def test_what_the_engine_allows_is_verified(name):
    assert checked(RIGHT[name]).verdict == "verified"


@pytest.mark.parametrize("name", WRONG)
def test_what_fails_in_the_engine_is_wrong(name):
    assert checked(WRONG[name]).verdict == "wrong"


def test_a_gradient_from_an_inner_backward_is_detached():
    assert checked(on_leaf("z.sin().backward(g)")).orders == [1]


def test_a_dirty_input_that_is_saved_is_the_output():
    forward = "ctx.mark_dirty(x); ctx.save_for_backward(x); return x.exp_()"
    assert checked(function("x", forward, LOAD + "return g * x")).orders == [1, 2]
