"""Each way of declaring a PyTorch operator, once right and once with a wrong factor."""

import pytest

from tests.support import check_source
from tests.torch_dialect.sources import function, judged, unary

#: Each computes a square; FACTOR is 2 when it is right.
FORMS = {
    "aliases": """
        from torch.autograd.function import Function as Base
        from torch import mul as times
        class Op(Base):
            @staticmethod
            def forward(ctx, x):
                ctx.x = x
                return times(x, x)
            @staticmethod
            def backward(ctx, g):
                return FACTOR * g * ctx.x
    """,
    "setup_context": """
        import torch as th
        class Op(th.autograd.Function):
            @staticmethod
            def forward(x, shift=1.0):
                return x * x + shift
            @staticmethod
            def setup_context(ctx, inputs, output):
                x, shift = inputs
                ctx.save_for_backward(x)
            @staticmethod
            def backward(ctx, g):
                return FACTOR * g * ctx.saved_tensors[0], None
    """,
    "classmethods": """
        from torch import autograd
        class Helpers:
            @classmethod
            def slope(cls, x):
                return cls.factor * x
        class Op(Helpers, autograd.Function):
            factor = FACTOR
            @classmethod
            def forward(cls, ctx, x):
                ctx.save_for_backward(x)
                return x.pow(2)
            @classmethod
            def backward(cls, ctx, g):
                return g * cls.slope(*ctx.saved_tensors)
    """,
    "old style": """
        from torch.autograd import Function
        class Op(Function):
            def __init__(self, scale):
                super(Op, self).__init__()
                self.scale = scale
            def forward(self, x):
                self.save_for_backward(x)
                return self.scale * x * x
            def backward(self, g):
                x, = self.saved_variables
                return FACTOR * self.scale * x * g
    """,
    "decorators": """
        import torch
        from torch.autograd.function import once_differentiable
        from torch.cuda.amp import custom_bwd
        @torch.jit.script
        def slope(x):
            return FACTOR * x
        class Op(torch.autograd.Function):
            @staticmethod
            @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float16)
            def forward(ctx, x):
                ctx.save_for_backward(x.half())
                return x * x
            @staticmethod
            @once_differentiable
            @custom_bwd
            def backward(ctx, g):
                with torch.no_grad():
                    return (g * slope(ctx.saved_tensors[0])).to(g.dtype)
    """,
    "several outputs": """
        import torch
        class Op(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                order, signs = x.argsort(), x.sign()
                ctx.mark_non_differentiable(order, signs)
                ctx.save_for_backward(x)
                return x * x, order, signs, 3 * x
            @staticmethod
            def backward(ctx, g, _, __, h):
                return FACTOR * g * ctx.saved_tensors[0] + 3 * h
    """,
    "in place": """
        import torch
        class Op(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x.clone())
                ctx.mark_dirty(x)
                x.view(-1).mul_(x.flatten().clone())
                return x
            @staticmethod
            def backward(ctx, g):
                return g.clone().mul_(ctx.saved_tensors[0]).mul_(FACTOR)
    """,
    "jvp": """
        import torch
        class Op(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                ctx.save_for_forward(x)
                return x * x
            @staticmethod
            def backward(ctx, g):
                return 2 * g * ctx.saved_tensors[0]
            @staticmethod
            def jvp(ctx, tangent):
                return FACTOR * tangent * ctx.saved_tensors[0]
    """,
    "made in a function": """
        import torch
        def make(scale):
            doubled = FACTOR * scale
            class Op(torch.autograd.Function):
                @staticmethod
                def forward(ctx, x):
                    ctx.save_for_backward(x)
                    return scale * x * x
                @staticmethod
                def backward(ctx, g):
                    return doubled * g * ctx.saved_tensors[0]
            return Op.apply
    """,
    "any number of inputs": """
        import torch
        class Op(torch.autograd.Function):
            @staticmethod
            def forward(ctx, *parts):
                ctx.save_for_backward(*parts)
                return sum(part * part for part in parts)
            @staticmethod
            def backward(ctx, g):
                return tuple(FACTOR * g * part for part in ctx.saved_tensors)
    """,
    "recomputed with autograd": """
        import torch
        class Op(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                with torch.no_grad():
                    return x.detach() * x.data
            @staticmethod
            def backward(ctx, g):
                x = ctx.saved_tensors[0].detach().requires_grad_()
                with torch.enable_grad():
                    y = FACTOR / 2 * x * x
                return torch.autograd.grad(y, x, g)
    """,
    "recomputed with backward": """
        import torch
        class Op(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return x * x
            @staticmethod
            def backward(ctx, g):
                x = ctx.saved_tensors[0].detach().requires_grad_(True)
                with torch.enable_grad():
                    (FACTOR / 2 * x * x).backward(g)
                return x.grad
    """,
    "through numpy": """
        import numpy as np
        import torch
        class Op(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.values = x.detach().cpu().numpy()
                return torch.from_numpy(np.square(ctx.values))
            @staticmethod
            def backward(ctx, g):
                return g * torch.as_tensor(FACTOR * ctx.values)
    """,
    "custom_op": """
        import torch
        @torch.library.custom_op("mine::Op", mutates_args=())
        def square(x: torch.Tensor, scale: float) -> torch.Tensor:
            return scale * x * x
        @square.register_fake
        def _(x, scale):
            return torch.empty_like(x)
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(inputs[0])
            ctx.scale = inputs[1]
        def backward(ctx, g):
            return FACTOR * ctx.scale * g * ctx.saved_tensors[0], None
        square.register_autograd(backward, setup_context=setup_context)
    """,
    "registered by name": """
        import torch
        from torch.library import Library, impl, register_autograd
        library = Library("mine", "DEF")
        library.define("Op(Tensor x) -> Tensor")
        @impl(library, "Op", "CPU")
        def square(x):
            return x * x
        @torch.library.custom_op("mine::slope", mutates_args=())
        def slope(x: torch.Tensor) -> torch.Tensor:
            return FACTOR * x
        def keep(ctx, inputs, output):
            ctx.save_for_backward(*inputs)
        register_autograd(
            "mine::Op", lambda ctx, g: g * torch.ops.mine.slope(*ctx.saved_tensors), setup_context=keep
        )
    """,
}


@pytest.mark.parametrize("form", FORMS)
def test_right_form_is_verified(form):
    operator, findings = judged(FORMS[form].replace("FACTOR", "2"))
    assert (operator.name, operator.dialect, operator.verdict, findings) == ("Op", "torch", "verified", [])


@pytest.mark.parametrize("form", FORMS)
def test_wrong_form_is_reported(form):
    operator, findings = judged(FORMS[form].replace("FACTOR", "3"))
    assert (operator.verdict, [finding.rule for finding in findings]) == ("wrong", ["wrong-gradient"])


def test_an_ordinary_class_with_a_backward_is_no_operator():
    source = "class Layer:\n    def forward(self, x): return x\n    def backward(self, g): return -g"
    assert check_source(source).operators == []


def test_saved_inputs_and_outputs_stay_differentiable():
    assert judged(unary("x.exp()", "g * y"))[0].orders == [1, 2]
    assert judged(unary("x.sin()", "g * x.cos()"), deep=True)[0].orders == [1, 2, 3]


def test_a_saved_intermediate_is_a_note_at_second_order():
    source = function(
        "x", "ctx.save_for_backward(x.cos()); return x.sin()", "return g * ctx.saved_tensors[0]"
    )
    report = check_source(source)
    assert (report.operators[0].verdict, report.operators[0].orders) == ("verified", [1])
    assert [(one.rule, one.severity) for one in report.findings] == [("wrong-higher-order", "note")]
    assert "once_differentiable" in report.findings[0].message


def test_a_nested_operator_uses_its_written_rule_at_second_order():
    slope = unary("x.cos()", "g * x.sin()", name="Slope")
    report = check_source(slope + unary("x.sin()", "g * Slope.apply(x)"))
    errors = {(one.operator, one.rule) for one in report.findings if one.severity == "error"}
    assert errors == {("Slope", "wrong-gradient"), ("Op", "wrong-higher-order")}
