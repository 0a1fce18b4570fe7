"""Callers give an operator its inputs, and its findings their grounds. The truth is known from calculus."""

from textwrap import dedent, indent

import pytest

from analyzers.policy import Facts, grounds_of
from analyzers.witness.sizes import STRENGTHS, shrunk
from tests.support import check_source, review_sources
from tests.torch_dialect.sources import function, judged, result_of, unary

#: Right only where the rows of `p` sum to 1.
LOSS = function(
    "x, p",
    "ctx.save_for_backward(x, p); return -(p * x.log_softmax(-1)).sum(-1)",
    "x, p = ctx.saved_tensors; return g.unsqueeze(-1) * (x.softmax(-1) - p), None",
)
IMPORTS = "import unittest\nimport pytest, torch\nfrom torch import nn\nfrom ops import Op\n"
#: Each calls it with rows that do not.
CALLERS = {
    "`Head.forward`": """
        class Head(nn.Module):
            def __init__(self, width=4096):
                super().__init__()
                self.body = nn.Sequential(nn.Linear(width, width), nn.Tanh())
                self.register_buffer("prior", torch.rand(width))
            def forward(self, x):
                return Op.apply(self.body(x), self.prior.expand_as(x)).mean()
    """,
    "`test_it`": """
        @pytest.fixture
        def weights():
            return torch.rand(3, 5)
        @pytest.mark.parametrize("rows", [3])
        def test_it(rows, weights):
            torch.autograd.gradcheck(Op.apply, (torch.randn(rows, 5, requires_grad=True), weights))
    """,
    "`Case.test_it`": """
        class Case(unittest.TestCase):
            def setUp(self):
                self.x = torch.randn(512, 1024, requires_grad=True)
            def test_it(self):
                Op.apply(self.x, torch.rand(512, 1024)).sum().backward()
    """,
    "the example in `demo`": '''
        def demo():
            """
            >>> x = torch.randn(2, 3, requires_grad=True)
            >>> Op.apply(x, torch.rand(2, 3)).sum().backward()
            """
    ''',
}


@pytest.mark.parametrize("name", CALLERS)
def test_a_finding_says_who_makes_the_call(name):
    path = "test_use.py" if "test" in name else "use.py"
    _, (finding,) = judged({"ops.py": LOSS, path: IMPORTS + dedent(CALLERS[name])})
    assert finding.grounds == "witnessed"
    assert f"{name} calls it, {path}:" in finding.message


def test_a_wrapper_that_only_hands_on_its_arguments_is_no_witness():
    assert result_of(LOSS + "def loss(x, p):\n    return Op.apply(x, p)\n").verdict == "unchecked"


def test_a_wrapper_does_not_undo_the_structure_that_a_module_shows():
    source = unary("x @ x", "g @ x + x @ g") + "def square(x):\n    return Op.apply(x)\n"
    assert result_of(source + "def pool(z):\n    return Op.apply(z.t() @ z)\n").verdict == "verified"


def test_agreement_does_not_steer_the_inputs():
    source = function("x, denom", "ctx.denom = denom; return x / denom", "return g * ctx.denom, None")
    assert result_of(source).verdict == "wrong"


def test_a_batch_is_compared_though_the_test_has_none():
    backward = "x, w = ctx.saved_tensors; return g * w, (g * x).mean(0)"
    source = function("x, weight", "ctx.save_for_backward(x, weight); return x * weight", backward)
    test = "def test_it():\n    w = torch.randn(4, requires_grad=True)\n"
    test += "    Op.apply(torch.randn(1, 4), w).sum().backward()\n"
    assert result_of({"ops.py": source, "test_ops.py": IMPORTS + test}).verdict == "wrong"


def test_a_parameter_that_is_never_trained():
    source = function("x, bias", "return x + bias", "return g, None") + dedent("""
        class Shift(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.bias = torch.nn.Parameter(torch.zeros(4))
            def forward(self, x):
                return Op.apply(x, self.bias)
    """)
    _, (finding,) = judged(source)
    assert "never trained" in finding.message


def test_a_gradient_penalty_needs_the_second_derivative():
    source = function("x", "ctx.slope = x.cos(); return x.sin()", "return g * ctx.slope")
    assert result_of(source).verdict == "verified"
    source += (
        "def penalty(x):\n    return torch.autograd.grad(Op.apply(x).sum(), x, create_graph=True)[0].norm()\n"
    )
    assert [one.rule for one in judged(source)[1]] == ["wrong-higher-order"]


def test_plumbing_leaves_a_verdict_standing():
    forward = "log.info('in %s', x.shape)\nwith tracing.span(settings.NAME):\n    return 3 * x"
    source = function("x", forward, "return 3 * g", above="from elsewhere import log, settings, tracing")
    assert result_of(source).verdict == "verified"
    assert result_of(source.replace("3 * g", "-3 * g")).verdict == "wrong"


def test_a_changed_line_that_never_ran_is_not_verified():
    base = function(
        "x", "ctx.x = x; return x * x", "if g.is_meta:\n    return 2 * g * ctx.x\nreturn ctx.x * g * 2"
    )
    (operator,) = review_sources(base, base.replace("2 * g", "-2 * g")).operators
    assert operator.verdict == "unchecked"
    assert "none ran the changed code" in operator.reason


@pytest.mark.parametrize(
    ("prose", "gradient", "verdict"),
    [
        ("Avoids a memory spike.", "g * x", "wrong"),
        ("The gradient is only an approximation.", "g * x", "surrogate"),
        ("The gradient is only an approximation.", "-2 * g * x", "wrong"),
        ("The gradient is not an approximation.", "g * x", "wrong"),
    ],
)
def test_a_statement_counts_and_a_word_does_not(prose, gradient, verdict):
    source = unary("x * x", gradient).replace("        y =", f'        """{prose}"""\n        y =')
    assert result_of(source).verdict == verdict


@pytest.mark.parametrize(
    ("facts", "grounds"),
    [
        ("", None),
        ("witnessed ruled_out", "witnessed"),
        ("slip total ruled_out", None),
        ("slip may_be_ruled_out", None),
        ("regression ruled_out may_be_meant", "regression"),
        ("witnessed may_be_meant", None),
        ("slip may_be_meant is_faint", "slip"),
        ("total may_be_meant is_no_approximation", "total"),
    ],
)
def test_policy(facts, grounds):
    assert grounds_of(Facts(**dict.fromkeys(facts.split(), True))) == grounds


@pytest.mark.parametrize("strength", STRENGTHS)
def test_shrinking_keeps_odd_and_divisible(strength):
    assert all(shrunk(size, *strength) % 2 == size % 2 for size in range(1, 5000))
    assert all(
        shrunk(a, *strength) % shrunk(b, *strength) == 0 for a, b in [(4096, 128), (768, 12), (320, 5)]
    )


def test_a_rule_may_count_on_the_arguments_that_its_wrapper_always_passes():
    backward = "return g * ctx.k, (g * ctx.x).sum() if ctx.needs_input_grad[1] else None"
    source = function("x, k=2.0", "ctx.x, ctx.k = x, k; return x * k", backward)
    assert result_of(source).verdict == "wrong"
    assert result_of(source + "def scale(x):\n    return Op.apply(x, 3.0)\n").verdict == "verified"


RIGHT_AS_MEANT = {
    "an item of *args that needs no gradient": function(
        "*args", "x, y, k = args; ctx.k = k; return x * k + y", "return g * ctx.k, g, None"
    ),
    "a jvp that is only a docstring": unary("x * x", "2 * x * g")
    + '\n    @staticmethod\n    def jvp(ctx, t):\n        """Not written."""\n',
    "a last axis of two": function(
        "z",
        "ctx.z, ctx.r = z, (z[..., 0] ** 2 + z[..., 1] ** 2).sqrt(); return ctx.r",
        "return ctx.z * (g / ctx.r).unsqueeze(-1)",
    ),
    "a solver that stops at a tolerance": function(
        "x",
        "y = x\nwhile (y - x - 0.3 * y.sin()).abs().max() > 0.02:\n    y = x + 0.3 * y.sin()\n"
        "ctx.y = y; return y",
        "return g / (1 - 0.3 * ctx.y.cos())",
    ),
}


@pytest.mark.parametrize("name", RIGHT_AS_MEANT)
def test_a_misreading_of_the_arguments_accuses_nobody(name):
    assert result_of(RIGHT_AS_MEANT[name]).verdict != "wrong"
    assert (
        result_of(
            RIGHT_AS_MEANT[name]
            .replace("return g", "return -g")
            .replace("z * (g", "z * (-g")
            .replace("2 * x", "-2 * x")
        ).verdict
        == "wrong"
    )


@pytest.mark.parametrize(("factor", "verdict"), [("self.k", "verified"), ("self.k**2", "wrong")])
def test_an_operator_inside_a_method_gets_the_object_from_its_caller(factor, verdict):
    inner = function("x", "return x * self.k", f"return g * {factor}").partition("class")
    source = (
        f"{inner[0]}class Layer(torch.nn.Module):\n    def __init__(self):\n        self.k = 3.0\n"
        f"    def forward(self, x):\n{indent('class' + inner[2], ' ' * 8)}        return Op.apply(x)\n"
    )
    assert result_of(source).verdict == verdict


@pytest.mark.parametrize(("sign", "verdict"), [("", "verified"), ("-", "wrong")])
def test_a_function_that_numba_compiles_is_read(sign, verdict):
    above = """
        import numba, numpy as np
        @numba.njit(parallel=True)
        def squares(x):
            y = np.empty_like(x)
            for i in numba.prange(len(x)):
                y[i] = x[i] ** 2
            return y
    """
    source = unary("torch.from_numpy(squares(x.detach().numpy()))", f"{sign}2 * x * g", above=above)
    assert result_of(source).verdict == verdict


NOT_ACCUSED = {
    "a ball that a clamp shows": function(
        "x",
        "ctx.x, ctx.n = x, (x * x).sum(-1, True).clamp(0, 1 - 1e-5); return -(1 - ctx.n).log()",
        "return 2 * g * ctx.x / (1 - ctx.n)",
    ),
    "an edge that a clamp keeps to": function(
        "x", "ctx.x = x.clamp(min=1 + 1e-7); return ctx.x.acosh()", "return g / (ctx.x**2 - 1).sqrt()"
    )
    + "def distance(a, b):\n    return Op.apply(a * b)\n",
    "feedback through other weights": function(
        "x, w, b", "ctx.x, ctx.b = x, b; return x @ w", "return g @ ctx.b.t(), ctx.x.t() @ g, 0 * ctx.b"
    ),
    "an estimator": function(
        "x", "ctx.x = 2 * x * (torch.rand_like(x) < 0.5); return x * x", "return 2 * g * ctx.x"
    ),
    "an update rule": function(
        "x, centre",
        "ctx.d = x - centre; return (ctx.d**2).sum() / 2",
        "return g * ctx.d, -ctx.d / (1 + ctx.d.abs())",
    ),
}


@pytest.mark.parametrize("name", NOT_ACCUSED)
def test_what_is_meant_or_outside_the_domain_is_not_accused(name):
    assert result_of(NOT_ACCUSED[name]).verdict != "wrong"


def test_a_forgotten_upstream_gradient_is_no_update_rule():
    assert result_of(NOT_ACCUSED["an update rule"].replace(" / (1 + ctx.d.abs())", "")).verdict == "wrong"


@pytest.mark.parametrize(("column", "verdict"), [("y.unsqueeze(-1)", "verified"), ("y", "wrong")])
def test_a_side_argument_is_a_vector_where_the_code_tests_for_one(column, verdict):
    backward = f"""
        a, y = ctx.saved_tensors
        if y.ndim == 1:
            return g.unsqueeze(-1) * {column}.t() * {2 - (column != "y")}, a.t() @ g
        return g @ y.t(), a.t() @ g
    """
    source = function("a, b", "ctx.save_for_backward(a, b + 0); return a @ b", backward)
    assert result_of(source).verdict == verdict


@pytest.mark.parametrize(("arguments", "is_wrong"), [("x, 2.0", False), ("x, 2.0, 1.0", True)])
def test_a_count_of_gradients_is_held_to_calls_that_cannot_be_run(arguments, is_wrong):
    source = function("x, k=1.0, b=0.0", "ctx.k = k; return x * k + b", "return g * ctx.k, None")
    caller = f"affine = Op.apply\ndef layer(x):\n    assert False\n    return affine({arguments})\n"
    assert (result_of(source + caller).verdict == "wrong") is is_wrong


def test_what_a_caller_hands_on_may_be_one_number():
    source = function(
        "x, t", "ctx.t = t; return (x * t).flip(-1)", "return g.flip(-1) * ctx.t.flip(-1), None"
    )
    caller = "def mix(a, t):\n    return Op.apply(a @ a.t(), t.clone())\n"
    assert result_of(source + caller).verdict != "wrong"


def test_a_caller_that_is_too_costly_to_set_up_does_not_hide_a_fault():
    caller = """
class Model:
    def __init__(self):
        self.scale = sum(1 for _ in range(10**7))

def run(model: Model, x):
    return Op.apply(x * model.scale)
"""
    assert result_of(unary("x * x", "-2 * g * x") + caller).verdict == "wrong"


def test_a_number_as_a_gradient_is_found_behind_an_error_that_other_shapes_avoid():
    source = function(
        "x, index",
        "ctx.save_for_backward(index); ctx.rows = x.shape[0]; return x[index]",
        "(index,) = ctx.saved_tensors; return g.new_zeros(ctx.rows, *g.shape[1:]).index_add(0, index, g), 0",
    )
    assert result_of(source).verdict == "wrong"
    assert result_of(source.replace("g), 0", "g), None")).verdict == "verified"


COLOUR = """
import torch

class Energy(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, pooled):
        ctx.pooled = pooled
        ctx.save_for_backward(x, weight)
        if pooled:
            return (x[:, 0] ** 2 + x[:, 1] ** 2 + x[:, 2] ** 2) * weight.sum()
        return x**2 * weight.sum()

    @staticmethod
    def backward(ctx, grad):
        x, weight = ctx.saved_tensors
        if ctx.pooled:
            grad = torch.stack(SPREAD, 1)
        return 2 * x * grad * weight.sum(), None, None
"""
COLOUR_TEST = """
import torch, tables
from ops import Energy

def test_each():
    Energy.apply(torch.rand(2, 5, requires_grad=True), tables.load(), False).sum().backward()

def test_pooled():
    Energy.apply(torch.rand(2, 3, requires_grad=True), tables.load(), True).sum().backward()
"""


@pytest.mark.parametrize(("spread", "is_wrong"), [("[grad] * 3", False), ("[grad] * 2", True)])
def test_an_option_is_judged_at_the_size_that_calls_give_it(spread, is_wrong):
    report = check_source({"ops.py": COLOUR.replace("SPREAD", spread), "test_ops.py": COLOUR_TEST})
    assert (report.operators[0].verdict == "wrong") == is_wrong


def test_rows_that_are_invented_for_a_caller_and_go_unused_accuse_nobody():
    """Each row is picked equally often, if there are as many as the caller's table has."""
    source = function(
        "x, picks",
        "ctx.picks, ctx.rows = picks, len(x); return x[picks]",
        "return g[ctx.picks.argsort()].view(ctx.rows, -1, g.shape[-1]).sum(1), None",
    )
    caller = "def spread(x):\n    return Op.apply(x, torch.arange(2).repeat(3))\n"
    assert judged(source + caller)[1] == []


def test_functions_that_callers_pass_together_are_not_mixed():
    source = function("x, f, slope", "ctx.slope = slope(x); return f(x)", "return g * ctx.slope, None, None")
    callers = """
def wave(x):
    return Op.apply(x, lambda x: x.sin(), lambda x: x.cos())
def square(x):
    return Op.apply(x, lambda x: x * x, lambda x: 2 * x)
"""
    assert result_of(source + callers).verdict == "verified"
    assert result_of(source + callers.replace("2 * x", "3 * x")).verdict == "wrong"


@pytest.mark.parametrize(("flag", "verdict"), [("False", "unchecked"), ("True", "wrong")])
def test_an_error_accuses_only_an_operator_that_would_be_defined(flag, verdict):
    source = unary("x * x", "fused(x, g)").replace("class Op", "\0class Op").split("\0")
    guarded = f"{source[0]}HAS_FUSER, fused = {flag}, None\nif HAS_FUSER:\n{indent(source[1], '    ')}"
    assert result_of(guarded).verdict == verdict
