"""Rules that are right only on fresh, contiguous memory. What is expected is what PyTorch does."""

import pytest

from tests.torch_dialect.sources import function, judged, result_of

FIRST_ROW = "ctx.shape = x.shape; return 2 * x[:1]"


@pytest.mark.parametrize(
    "make", ["torch.empty(ctx.shape)", "g.new_empty(ctx.shape)", "torch.Tensor(*ctx.shape)"]
)
def test_a_gradient_may_not_hold_memory_that_nothing_wrote(make):
    _, (finding,) = judged(function("x", FIRST_ROW, f"out = {make}; out[:1] = 2 * g; return out"))
    assert "memory that nothing wrote" in finding.message
    whole = f"out = {make}; out[:1] = 2 * g; out[1:] = 0; return out"
    assert result_of(function("x", FIRST_ROW, whole)).verdict == "verified"


def test_a_rule_may_not_take_the_upstream_gradient_to_be_dense():
    backward = "return 2 * g.as_strided(g.shape, torch.empty(g.shape).stride())"
    _, (finding,) = judged(function("x", "return 2 * x", backward))
    assert "upstream gradient is not contiguous" in finding.message
    assert (
        result_of(function("x", "return 2 * x", backward.replace("g.as", "g.contiguous().as"))).verdict
        == "verified"
    )


@pytest.mark.parametrize(
    ("backward", "assumption"),
    [
        ("return (2 * g.view(-1)).view(g.shape)", "the upstream gradient is not contiguous"),
        ("return ctx.slope.mul_(g)", "a second time through a kept graph"),
        ("return 2 * g.reshape(g.shape[0], -1).reshape(g.shape)", "has shape (0, 4)"),
    ],
)
def test_memory_that_the_rule_cannot_take_is_named(backward, assumption):
    forward = "assert x.dim() == 2; ctx.slope = torch.full_like(x, 2); return 2 * x"
    assert assumption in " ".join(result_of(function("x", forward, backward)).assumes)
