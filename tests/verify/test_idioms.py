"""Idioms of everyday operators, whose truth is known from calculus."""

import pytest

from tests.torch_dialect.sources import function, judged, result_of, unary

LOOKUP = "ctx.save_for_backward(indices); ctx.shape, ctx.row = weight.shape, padding_idx; return "
SCATTER = """
    rows = ctx.saved_tensors[0].reshape(-1)
    table = g.new_zeros(ctx.shape).index_add_(0, rows, g.reshape(-1, g.size(-1)))
    if ctx.row is not None:
        table[ctx.row] = 0
    return table, None, None
"""
HALVES = "def turn(x):\n    a, b = x.chunk(2, -1)\n    return torch.cat((-b, a), -1)\n"
PAIRS = "def turn(x):\n    return torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2)\n"
DICTIONARY = """
import jax
import jax.numpy as jnp
@jax.custom_vjp
def dense(params, x):
    return x @ params["w"] + params["b"]
def rule(saved, g):
    params, x = saved
    return {"w": x.T @ g, "b": g.sum(0)}, g @ params["w"].T
dense.defvjp(lambda params, x: (dense(params, x), (params, x)), rule)
"""
RECORD = """
from typing import NamedTuple
import jax
class Line(NamedTuple):
    slope: jax.Array
    height: jax.Array
@jax.custom_vjp
def f(line: Line, x):
    return line.slope * x + line.height
f.defvjp(lambda line, x: (f(line, x), (line, x)), lambda r, g: (Line(g * r[1], g), g * r[0].slope))
"""


def verdict(source):
    return result_of(source).verdict


@pytest.mark.parametrize("default", ["None", "0", "-1"])
@pytest.mark.parametrize("lookup", ["weight[indices]", "F.embedding(indices, weight, padding_idx)"])
def test_the_padding_row_is_not_learned_but_the_others_are_compared(lookup, default):
    source = function(f"weight, indices, padding_idx={default}", LOOKUP + lookup, SCATTER)
    assert verdict(source) == "verified"
    assert verdict(source.replace("return table", "return 2 * table")) == "wrong"


@pytest.mark.parametrize(
    ("turn", "angles"), [(HALVES, "torch.cat([half, half], -1)"), (PAIRS, "half.repeat_interleave(2, -1)")]
)
def test_a_rotary_table_repeats_its_angles(turn, angles):
    forward = "ctx.save_for_backward(cos, sin); return x * cos + turn(x) * sin"
    backward = "cos, sin = ctx.saved_tensors; return g * cos - turn(g) * sin, None, None"
    source = function("x, cos, sin", forward, backward, above=turn)
    assert verdict(source) == "unchecked"
    source += f"def rotate(x):\n    half = torch.arange(x.size(-1) // 2) + 0.5\n    angles = {angles}\n"
    source += "    return Op.apply(x, angles.cos(), angles.sin())\n"
    assert verdict(source) == "verified"
    assert verdict(source.replace("cos - turn", "cos + turn")) == "wrong"


def test_a_kernel_is_smaller_than_the_image_so_a_forgotten_stride_shows():
    forward = "ctx.save_for_backward(weight); ctx.shape = x.shape; return F.conv2d(x, weight, stride=stride)"
    backward = "return torch.nn.grad.conv2d_input(ctx.shape, ctx.saved_tensors[0], g), None, None"
    operator, (finding,) = judged(function("x, weight, stride=1", forward, backward))
    assert operator.verdict == "wrong"
    assert "`stride` is 2" in finding.message


def test_a_forward_mode_rule_may_not_drop_an_input_that_the_backward_differentiates():
    forward = "ctx.save_for_backward(a, b); ctx.save_for_forward(a, b); return a * b"
    source = function("a, b", forward, "a, b = ctx.saved_tensors; return g * b, g * a")
    source += "    @staticmethod\n    def jvp(ctx, da, db):\n        a, b = ctx.saved_tensors\n"
    assert verdict(source + "        return da * b + a * db\n") == "verified"
    assert verdict(source + "        return da * b\n") == "wrong"


def test_two_named_options_that_raise_only_together():
    forward = "ctx.shape, ctx.axis, ctx.keep = x.shape, axis, keepdims; return x.sum(axis, keepdims)"
    backward = "g = g if ctx.keep else g.unsqueeze(ctx.axis); return g.expand(ctx.shape), None, None"
    source = function("x, axis=0, keepdims=False", forward, backward)
    assert verdict(source) == "verified"
    _, (finding,) = judged(source.replace("if ctx.keep", "if ctx.keep and ctx.axis == 0"))
    assert (finding.rule, finding.severity) == ("backward-contract", "error")
    assert "and `keepdims` is True" in finding.message
    assert "only right when" not in finding.message


def test_a_clamp_that_ignores_its_option_is_an_error():
    forward = "ctx.save_for_backward(x); return F.huber_loss(x, 0 * x, reduction='none', delta=delta)"
    backward = "return g * ctx.saved_tensors[0].clamp(-1, 1), None"
    assert judged(function("x, delta=1.0", forward, backward))[1][0].severity == "error"


@pytest.mark.parametrize(
    ("source", "right", "fault"),
    [(DICTIONARY, "g.sum(0)", "g.mean(0)"), (RECORD, "g * r[1], g", "g, g * r[1]")],
)
def test_a_tree_of_parameters_is_found_from_its_use(source, right, fault):
    assert verdict(source) == "verified"
    assert verdict(source.replace(right, fault)) == "wrong"


def test_a_hint_can_give_a_dictionary():
    hint = "    # gradvet: inputs params={'w': real(5, 7), 'b': real(7)}, x=real(2, 5)\n"
    source = DICTIONARY.replace("    return x @", hint + "    assert x.shape == (2, 5)\n    return x @")
    assert verdict(source) == "verified"


def test_no_row_is_masked_throughout_by_accident():
    forward = "y = x.masked_fill(mask, -10000.0).softmax(-1); ctx.save_for_backward(y); return y"
    backward = "(y,) = ctx.saved_tensors; return y * (g - (g * y).sum(-1, True)), None"
    source = function("x, mask", forward, backward)
    assert {judged(source, seed=seed)[0].verdict for seed in range(4)} == {"verified"}


def test_prose_can_give_a_side_matrix_its_structure():
    forward = "ctx.save_for_backward(matrix); return x @ matrix"
    backward = "(matrix,) = ctx.saved_tensors; return g @ matrix.inverse(), None"
    prose = '"""matrix: an orthogonal matrix."""; '
    assert verdict(function("x, matrix", prose + forward, backward)) == "verified"
    assert verdict(function("x, matrix", forward, backward)) != "verified"


def test_an_axis_may_come_before_the_arrays():
    forward = "ctx.dim = dim; ctx.sizes = [x.size(dim) for x in xs]; return torch.cat(xs, dim)"
    assert verdict(function("dim, *xs", forward, "return None, *g.split(ctx.sizes, ctx.dim)")) == "verified"


CONTIGUOUS = """
import functools, inspect
def contiguous(function):
    names = list(inspect.signature(function).parameters)
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        args = [one.contiguous() if torch.is_tensor(one) else one for _, one in zip(names, args)]
        return function(*args, **kwargs)
    return wrapper
"""


@pytest.mark.parametrize(
    ("value", "gradient", "verdict"),
    [
        ("x.cumsum(dim)", "g.flip(ctx.dim).cumsum(ctx.dim).flip(ctx.dim), None", "verified"),
        ("x.cumsum(dim)", "g.flip(-1).cumsum(-1).flip(-1), None", "wrong"),
        ("kernels.run(x, dim)", "kernels.back(g, ctx.dim), None", "unchecked"),
        ("kernels.run(x, dim)", "kernels.back(g, ctx.dim),", "wrong"),
    ],
)
def test_a_decorator_of_the_projects_own_keeps_the_signature(value, gradient, verdict):
    above = "import kernels" + CONTIGUOUS
    source = function("x, dim", f"ctx.dim = dim; return {value}", f"return {gradient}", above=above)
    assert judged(source.replace("@staticmethod", "@staticmethod\n    @contiguous"))[0].verdict == verdict


@pytest.mark.parametrize(("undo", "verdict"), [("... (k n)", "verified"), ("... (n k)", "wrong")])
def test_einops(undo, verdict):
    forward = "rearrange(x, '... (k n) -> ... n k', n=2) ** 2"
    gradient = f"2 * x * rearrange(g, '... n k -> {undo}')"
    assert judged(unary(forward, gradient, above="from einops import rearrange"))[0].verdict == verdict
