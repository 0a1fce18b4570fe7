"""Operators that take objects and functions which no caller shows. The truth is known from calculus."""

import pytest

from tests.torch_dialect.sources import function, judged, result_of

HOOK = """
    ctx.module.pending -= 1
    if ctx.module.pending == 0:
        ctx.module.done = True
    first, last = ctx.module.bounds()
    ctx.module.log[first] = last
    for hook in ctx.module.hooks:
        hook()
    return None, {}
"""
COUNT = """
    ctx.module = module
    if not hasattr(module, "pending"):
        module.pending = 0
    module.pending += 1
    return {}
"""
CHECKPOINT = """
import torch
from torch.utils.checkpoint import detach_variable

class Op(torch.autograd.Function):
    @staticmethod
    def forward(ctx, layer, x, y):
        ctx.layer, ctx.states = layer, (torch.get_rng_state(), torch.cuda.get_rng_state())
        ctx.save_for_backward(x, y)
        with torch.no_grad():
            return layer(x * torch.rand_like(x), y)

    @staticmethod
    def backward(ctx, g):
        x, y = detach_variable(ctx.saved_tensors)
        with torch.random.fork_rng(), torch.enable_grad():
            torch.cuda.set_rng_state(ctx.states[1])
            torch.set_rng_state(ctx.states[0])
            out = ctx.layer(x * torch.rand_like(x), y)
        torch.autograd.backward(out, g)
        return None, x.grad, y.grad
"""
POWERS = """
import enum
from typing import Literal
import torch

class Power(enum.Enum):
    SQUARE = enum.auto()
    CUBE = enum.auto()
EXPONENTS = {Power.SQUARE: 2, Power.CUBE: 3, "square": 2, "cube": 3}

class Op(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, power: KIND):
        ctx.save_for_backward(x)
        ctx.n = EXPONENTS[power]
        return x**ctx.n

    @staticmethod
    def backward(ctx, g):
        return g * ctx.n * ctx.saved_tensors[0] ** (ctx.n - 1), None
"""


def hooked(output, gradient):
    return function("module, x", COUNT.format(output), HOOK.format(gradient))


@pytest.mark.parametrize(("output", "gradient"), [("x.view_as(x)", "g"), ("3 * x", "3 * g")])
def test_bookkeeping_on_an_unknown_object_does_not_stop_the_check(output, gradient):
    result = result_of(hooked(output, gradient))
    assert (result.verdict, result.reason) == ("verified", None)
    assert any("looped once" in one for one in result.assumes)


def test_a_slip_beside_bookkeeping_is_found():
    assert result_of(hooked("3 * x", "-3 * g")).verdict == "wrong"


@pytest.mark.parametrize(
    "forward",
    [
        "return x * module.scale",
        "return x * getattr(module, 'scale', 1.0)",
        "for scale in module.scales:\n    x = x * scale\nreturn x",
        "module.last = x; module.update(); return x",
        "module.register(ctx); return x",
        "scale = 1\nif module.is_on:\n    scale = 2\nreturn x * scale",
        "if module.is_on:\n    return 2 * x\nreturn x",
    ],
)
def test_a_number_that_may_depend_on_an_unknown_object_is_not_verified(forward):
    result, findings = judged(function("module, x", "module.calls += 1; " + forward, "return None, g"))
    assert (result.verdict, findings) == ("unchecked", [])


def test_a_recomputed_forward_is_checked_with_a_made_up_function():
    result = result_of(CHECKPOINT)
    assert (result.verdict, result.reason) == ("verified", None)
    assert "`layer` is a smooth function that gradvet made up" in result.assumes


@pytest.mark.parametrize(
    ("old", "new"),
    [("x.grad, y.grad", "y.grad, x.grad"), ("ctx.states[", "[1, 2]["), ("(out, g)", "(out, -g)")],
)
def test_a_wrong_recomputation_is_not_verified(old, new):
    assert result_of(CHECKPOINT.replace(old, new)).verdict != "verified"


def test_a_wrapper_that_hands_on_any_arguments_does_not_leave_it_without_arrays():
    source = function(
        "layer, *inputs",
        "ctx.layer = layer; ctx.save_for_backward(*inputs); return layer(*inputs)",
        """
        inputs = [x.detach().requires_grad_() for x in ctx.saved_tensors]
        with torch.enable_grad():
            return None, *torch.autograd.grad(ctx.layer(*inputs), inputs, g)
        """,
    )
    result = result_of(source + "def checkpoint(layer, *inputs):\n    return Op.apply(layer, *inputs)\n")
    assert (result.verdict, result.reason) == ("verified", None)


def test_a_wrappers_own_function_is_not_passed_over_for_one_that_runs_on_any_shape():
    source = function(
        "a, b, solve",
        "ctx.solve = solve; x = solve(a, b); ctx.save_for_backward(a, x); return x",
        """
        a, x = ctx.saved_tensors
        d = ctx.solve(a.T, g)
        return -d.reshape(len(a), -1) @ x.reshape(len(a), -1).T, d, None
        """,
    )
    wrapper = "def solved(a, b, solve=None):\n    solve = torch.linalg.solve if solve is None else solve\n"
    assert result_of(source + wrapper + "    return Op.apply(a, b, solve)\n").verdict == "verified"


def test_a_made_up_function_accuses_nobody():
    """The rule is right for every symmetric linear map."""
    source = function("matvec, x", "ctx.matvec = matvec; return matvec(x)", "return None, ctx.matvec(g)")
    assert result_of(source).verdict == "unchecked"


@pytest.mark.parametrize("kind", ["Power", "Literal['square', 'cube']"])
def test_each_value_that_an_annotation_lists_is_tried(kind):
    source = POWERS.replace("KIND", kind)
    assert result_of(source).verdict == "verified"
    assert result_of(source.replace(" ** (ctx.n - 1)", "")).verdict == "wrong"


def test_a_refused_dtype_is_changed_for_all_arrays():
    forward = "assert x.dtype in TAKEN and x.dtype == y.dtype; ctx.save_for_backward(x, y); return x * y"
    source = function("x, y", forward, "x, y = ctx.saved_tensors; return g * y, g * x")
    assert result_of(source + "\nTAKEN = (torch.bfloat16,)\n").verdict == "verified"
