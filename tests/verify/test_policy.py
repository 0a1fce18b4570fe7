"""The verdict policy, on operators whose truth is known from calculus."""
# ruff: noqa: E501 (a table of one-line sources reads best unwrapped)

from textwrap import indent

import pytest

from analyzers.results import GRADIENT_RULES
from tests.support import check_source
from tests.torch_dialect.sources import function, judged, unary

SOFTMAX = "y = torch.softmax(x, dim); ctx.save_for_backward(y); ctx.dim = dim; return y"
CROSS_ENTROPY = """
    logs = logits.log_softmax(-1)
    keep = target != ignore_index
    safe = target.masked_fill(~keep, 0)
    ctx.save_for_backward(logs, safe, keep)
    return -logs.gather(1, safe.unsqueeze(1)).squeeze(1) * keep
"""
CROSS_ENTROPY_RULE = "logs, safe, keep = ctx.saved_tensors; d = logs.exp() - F.one_hot(safe, logs.size(1)); "
LINEAR = "ctx.save_for_backward(x, weight); return x @ weight.t() + bias"
PAIR = "ctx.save_for_backward(a, b); return "
SELECT = "ctx.save_for_backward(index); ctx.shape = x.shape; return x.index_select(0, index)"
REDUCE = """
    ctx.save_for_backward(x)
    ctx.reduction = reduction
    if reduction == "mean":
        return (x * x).mean()
    return (x * x).sum() if reduction == "sum" else x * x
"""
DROPOUT = """
    ctx.mask = (torch.rand_like(x) > p) / (1 - p) if training else torch.ones_like(x)
    ctx.p = p
    return x * ctx.mask
"""

RIGHT = {
    "a rounded constant": unary("torch.erf(x)", "g * 1.1284 * torch.exp(-x * x)"),
    "either slope at a kink": unary("x.clamp(-1, 2)", "g * ((x > -1) & (x <= 2))"),
    "a slope between at a kink": unary("x.abs()", "g * x.sign()"),
    "a narrow domain": unary("x.acos()", "-g / (1 - x * x).sqrt()"),
    "a root": unary("x.sqrt()", "g / (2 * y)"),
    "an epsilon in the rule": unary("x.norm()", "g * x / (y + 1e-8)"),
    "a stable softplus": unary("F.softplus(x)", "g * torch.sigmoid(x)"),
    "saturation": unary("x.tanh()", "g * (1 - y * y)"),
    "extra Nones": unary("x * x", "2 * g * x, None, None"),
    "an axis": function(
        "x, dim", SOFTMAX, "(y,) = ctx.saved_tensors; return y * (g - (g * y).sum(ctx.dim, True)), None"
    ),
    "an ignored label": function(
        "logits, target, ignore_index=-100",
        CROSS_ENTROPY,
        CROSS_ENTROPY_RULE + "return d * (g * keep)[:, None], None, None",
    ),
    "a matrix product, for matrices only": function(
        "x, weight, bias", LINEAR, "x, weight = ctx.saved_tensors; return g.mm(weight), g.t().mm(x), g.sum(0)"
    ),
    "a broadcast that the engine sums": function("x, bias", "return x + bias", "return g, g"),
    "an input with no gradient by design": function(
        "a, b", PAIR + "a * b", "return g * ctx.saved_tensors[1], None"
    ),
    "ties shared": function(
        "a, b",
        PAIR + "torch.maximum(a, b)",
        "a, b = ctx.saved_tensors; return g * (a >= b), g * (a < b)",
    ),
    "repeated indices": function(
        "x, index", SELECT, "return g.new_zeros(ctx.shape).index_add_(0, ctx.saved_tensors[0], g), None"
    ),
    "option strings": function(
        'x, reduction="mean"',
        REDUCE,
        '(x,) = ctx.saved_tensors; return 2 * x * g / (x.numel() if ctx.reduction == "mean" else 1), None',
    ),
    "pinned random draws": function("x, p=0.5, training=True", DROPOUT, "return g * ctx.mask, None, None"),
    "a median shared among ties": unary("x.median()", "g * (x == y) / (x == y).sum()"),
    "classes on the second axis": function(
        "logits, label, smooth=0.1",
        "hot = torch.full_like(logits, smooth / logits.size(1)).scatter_add_(1, label.unsqueeze(1), torch.full_like(logits, 1 - smooth)); ctx.save_for_backward(logits, hot); return -(hot * logits.log_softmax(1)).sum(1)",
        "logits, hot = ctx.saved_tensors; return (logits.softmax(1) - hot) * g.unsqueeze(1), None, None",
    ),
    "a clamp that only guards the domain": unary(
        "x.clamp(1e-7, 1 - 1e-7).logit()", "g / (x.clamp(1e-7, 1 - 1e-7) * (1 - x.clamp(1e-7, 1 - 1e-7)))"
    ),
    "a guard that is an option": function(
        "x, eps=1e-6",
        "y = x.tanh().clamp(eps - 1, 1 - eps); ctx.save_for_backward(y); return y",
        "return g * (1 - ctx.saved_tensors[0] ** 2), None",
    ),
    "the engine run on a saved input": function(
        "x",
        "ctx.save_for_backward(x); return x.softmax(-1)",
        "(x,) = ctx.saved_tensors\nwith torch.enable_grad():\n    return torch.autograd.grad(x.softmax(-1), x, g)[0]",
    ),
    "a buffer that other code attaches": function(
        "x, fused=False",
        "ctx.fused = fused; ctx.buffer = getattr(x, 'main_grad', None); return 2 * x",
        "if ctx.fused:\n    g = g.to(ctx.buffer.dtype)\nreturn 2 * g, None",
    ),
    "a path for each version": function(
        "x",
        "return 2 * x",
        "return 2 * g if parse(torch.__version__) >= parse('1.10') else g",
        above="from packaging.version import parse",
    ),
    "a clamp against overflow": unary("x.clamp(max=80.0).exp()", "g * y"),
    "a floor under a sum that underflows": unary(
        "(4 * x - 12).exp().sum().clamp(min=1e-6).log()", "4 * g * (4 * x - 12 - y).exp()"
    ),
    "a mask that is used as a subscript": function(
        "x, mask",
        "ctx.mask = mask; return x[mask]",
        "return g.new_zeros(ctx.mask.shape).masked_scatter_(ctx.mask, g), None",
    ),
    "an inverse": unary("torch.linalg.inv(x)", "-y.mT @ g @ y.mT"),
    "a positive definite matrix": unary(
        "torch.linalg.cholesky(x).diagonal().log().sum()", "g * x.inverse() / 2"
    ),
    "a bisection": function(
        "x",
        """
        low, high = torch.full_like(x, -20), torch.full_like(x, 20)
        for _ in range(55):
            y = (low + high) / 2
            low, high = torch.where(y**3 + y < x, y, low), torch.where(y**3 + y < x, high, y)
        ctx.save_for_backward(y)
        return y
        """,
        "return g / (3 * ctx.saved_tensors[0] ** 2 + 1)",
    ),
    "a trip through a host number": unary(
        "x / x.abs().sum().item()", "(g - (g * y).sum() * x.sign()) / x.abs().sum()"
    ),
}

WRONG = {
    "a sign": (unary("x.cos()", "g * x.sin()"), "wrong-gradient"),
    "a small term": (unary("x + 0.01 * x**3", "g * (1 + 0.02 * x * x)"), "wrong-gradient"),
    "negative inputs only": (unary("x * x.abs()", "2 * g * x"), "wrong-gradient"),
    "the negative half of a narrow domain": (unary("x.asin()", "g * x.sign() / (1 - x * x).sqrt()"), "wrong-gradient"),
    "inside a guarded domain": (unary("x.clamp(min=1e-7).log()", "2 * g / x.clamp(min=1e-7)"), "wrong-gradient"),
    "beyond a threshold": (unary("x.clamp(0, 6)", "g * (x > 0)"), "wrong-gradient"),
    "beyond a far threshold": (unary("x.clamp(max=250.0) ** 2", "2 * g * y.sqrt() * x.sign()"), "wrong-gradient"),
    "between two thresholds": (unary("F.hardswish(x)", "g * torch.where(x > 2.9, 1, (x > -3) * (x / 3 + 0.5))"), "wrong-gradient"),
    "only the last axis": (
        function("x, dim=-1", SOFTMAX, "(y,) = ctx.saved_tensors; return y * (g - (g * y).sum(-1, True)), None"),
        "wrong-gradient",
    ),
    "only matrices": (unary("x.softmax(-1)", "y * (g - (g * y).sum(1, True))"), "wrong-gradient"),
    "only symmetric matrices": (unary("torch.linalg.inv(x)", "-y @ g @ y"), "wrong-gradient"),
    "only the default": (
        function("x, beta=1.0", "ctx.save_for_backward(x); ctx.beta = beta; return (beta * x).sin()",
                 "return g * (ctx.beta * ctx.saved_tensors[0]).cos(), None"),
        "wrong-gradient",
    ),
    "only a positive slope": (
        function("x, slope=0.01", "y = torch.where(x > 0, x, slope * x); ctx.save_for_backward(y); ctx.slope = slope; return y",
                 "return torch.where(ctx.saved_tensors[0] > 0, g, ctx.slope * g), None"),
        "wrong-gradient",
    ),
    "one option string": (
        function('x, reduction="sum"', REDUCE, "return 2 * ctx.saved_tensors[0] * g, None"),
        "wrong-gradient",
    ),
    "an ignored label": (
        function("logits, target, ignore_index=-100", CROSS_ENTROPY, CROSS_ENTROPY_RULE + "return d * g[:, None], None, None"),
        "wrong-gradient",
    ),
    "ties counted twice": (
        function("a, b", PAIR + "torch.maximum(a, b)", "a, b = ctx.saved_tensors; return g * (a >= b), g * (b >= a)"),
        "wrong-gradient",
    ),
    "ties in a reduction": (unary("x.max()", "g * (x == y)"), "wrong-gradient"),
    "swapped results": (function("a, b", PAIR + "a * b", "a, b = ctx.saved_tensors; return g * a, g * b"), "wrong-gradient"),
    "operands of opposite sign": (
        function("a, b", PAIR + "torch.fmod(a, b)", "a, b = ctx.saved_tensors; return g, -g * (a / b).floor()"),
        "wrong-gradient",
    ),
    "lost when alone": (
        function("a, b", PAIR + "a * b", "a, b = ctx.saved_tensors\nif ctx.needs_input_grad[0]:\n    return g * b, g * a\nreturn None, None"),
        "wrong-gradient",
    ),
    "when not training": (
        function("x, p=0.5, training=True", DROPOUT, "return g * (ctx.mask > 0) / (1 - ctx.p), None, None"),
        "wrong-gradient",
    ),
    "a path through a host number": (unary("x / x.abs().sum().item()", "g / x.abs().sum()"), "wrong-gradient"),
    "an added upstream": (unary("x * x", "g + 2 * x"), "wrong-gradient"),
    "a zero": (unary("x.prod()", "g * y / x"), "nonfinite-gradient"),
    "zero at a kink": (unary("x.abs()", "g * x / y"), "nonfinite-gradient"),
    "overflow": (unary("F.softplus(x)", "g * x.exp() / (1 + x.exp())"), "nonfinite-gradient"),
    "an ignored upstream": (unary("(x * x).sum()", "2 * x"), "backward-contract"),
    "a squared upstream": (unary("x * x", "2 * x * g * g"), "backward-contract"),
    "too few results": (function("x, scale", "ctx.scale = scale; return x * scale", "return g * ctx.scale"), "backward-contract"),
    "a wrong shape": (unary("x.sum(-1)", "g"), "backward-contract"),
    "a missing transpose": (
        function("x, weight, bias", LINEAR, "x, weight = ctx.saved_tensors; return g.mm(weight), g.mm(x), g.sum(0)"),
        None,
    ),
    "state never saved": (function("x, scale", "return x * scale", "return g * ctx.scale, None"), "backward-contract"),
    "a name from the forward": (function("x", "return x * x", "return 2 * x * g"), "backward-contract"),
    "arithmetic on a tuple": (unary("x * x", "(g * x,) / 0.5"), "backward-contract"),
    "a misspelt name": (unary("x * x", "2 * x * grad"), "backward-contract"),
}  # fmt: skip

#: Each is wrong on some inputs, but nothing shows that they occur or that it is a mistake.
QUESTIONS = {
    "a large epsilon": function(
        "x, eps=1e-6",
        "n = x.norm() + eps; ctx.save_for_backward(x, n); return x / n",
        "x, n = ctx.saved_tensors; return g / n - x * (g * x).sum() / n**3, None",
    ),
    "repeated indices": function(
        "x, index", SELECT, "out = g.new_zeros(ctx.shape); out[ctx.saved_tensors[0]] = g; return out, None"
    ),
    "an argument only for the rule": function(
        "x, beta=4.0",
        "ctx.save_for_backward(x); ctx.beta = beta; return x.relu()",
        "return g * (ctx.beta * ctx.saved_tensors[0]).sigmoid(), None",
    ),
    "a smooth forward passed through": unary("x.tanh()", "g"),
    "a capped slope": unary("x.exp()", "g * x.clamp(-15, 15).exp()"),
    "a leaky slope": unary("x.clamp(0, 1)", "torch.where((x < 0) | (x > 1), 0.01 * g, g)"),
    "labels that sum to 1": function(
        "x, targets",
        "ctx.save_for_backward(x, targets); return -(targets * x.log_softmax(-1)).sum(-1)",
        "x, t = ctx.saved_tensors; return g.unsqueeze(-1) * (x.softmax(-1) - t), None",
    ),
    "a symmetric matrix": function(
        "x, matrix",
        "ctx.save_for_backward(x, matrix); return (x @ matrix * x).sum()",
        "x, m = ctx.saved_tensors; return 2 * g * x @ m, g * x.t() @ x",
    ),
}

SURROGATES = {
    "rounding": unary("x.round()", "g"),
    "a step with a smooth slope": unary("(x > 0).float()", "g / (1 + x.abs()) ** 2"),
    "reversal": function(
        "x, weight=1.0", "ctx.weight = weight; return x.view_as(x)", "return -ctx.weight * g, None"
    ),
    "clipping": unary("x.clone()", "g.clamp(-5, 5)"),
    "a clamp passed through": unary("x.clamp(-1, 1)", "g"),
    "a test of the upstream's sign": unary("x.relu()", "g * (x > 0) * (g > 0)"),
    "noise": unary("x * x", "2 * x * g + 0.1 * torch.randn_like(g)"),
    "sampling": unary("torch.bernoulli(x.sigmoid())", "g * x.sigmoid() * (1 - x.sigmoid())"),
    "scaled rounding": unary("(x / x.abs().max() * 7).round() * x.abs().max() / 7", "g"),
    "another geometry": function("x", '"""Gives the natural gradient."""; return x.exp()', "return g * 2"),
    "an extra loss attached to an identity": function(
        "x, loss", "assert loss.numel() == 1; return x", "return g, torch.ones(1)"
    ),
    "relevance": function(
        "x", '"""Propagates relevance (LRP)."""; ctx.x = x; return x.exp()', "return g * ctx.x"
    ),
    "a comment": unary("x * x", "g * x", above="# gradvet: surrogate"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_operator_is_verified(name):
    operator, findings = judged(RIGHT[name])
    assert (operator.verdict, operator.reason, findings) == ("verified", None, [])


@pytest.mark.parametrize("name", WRONG)
def test_wrong_operator_is_caught(name):
    source, rule = WRONG[name]
    operator, findings = judged(source)
    assert operator.verdict == "wrong", operator
    assert rule is None or {finding.rule for finding in findings} == {rule}


@pytest.mark.parametrize("name", SURROGATES)
def test_surrogate_is_spared(name):
    operator, findings = judged(SURROGATES[name])
    assert (operator.verdict, findings) == ("surrogate", [])


@pytest.mark.parametrize("name", QUESTIONS)
def test_without_grounds_it_is_a_question_that_shows_a_hint(name):
    report = check_source(QUESTIONS[name], select=[*GRADIENT_RULES, "unconfirmed-gradient"])
    assert [one.verdict for one in report.operators] == ["unchecked"]
    assert {(one.rule, one.severity, one.grounds) for one in report.findings} == {
        ("unconfirmed-gradient", "note", None)
    }
    assert "# gradvet: " in report.findings[0].message


@pytest.mark.parametrize(
    ("name", "call", "verdict"),
    [
        ("labels that sum to 1", "Op.apply(x, other.softmax(-1).detach())", "verified"),
        ("labels that sum to 1", "Op.apply(x, other.sigmoid().detach())", "wrong"),
        ("a symmetric matrix", "Op.apply(x, other.t() @ other)", "verified"),
        ("a symmetric matrix", "Op.apply(x, other.t() @ other.sin())", "wrong"),
        ("repeated indices", "Op.apply(x, torch.tensor([2, 0, 1]))", "verified"),
        ("repeated indices", "Op.apply(x, torch.tensor([2, 0, 2]))", "wrong"),
    ],
)
def test_a_caller_settles_a_question(name, call, verdict):
    operator, findings = judged(f"{QUESTIONS[name]}\ndef block(x, other):\n    return {call}\n")
    assert operator.verdict == verdict
    assert {one.grounds for one in findings} == ({"witnessed"} if verdict == "wrong" else set())


def test_an_overwritten_upstream_is_a_note_until_a_caller_shows_the_damage():
    source = unary("x * x", "g.mul_(2 * x)")
    assert [one.severity for one in check_source(source, select=["backward-contract"]).findings] == ["note"]
    _, (finding,) = judged(source + "\ndef block(x):\n    return x.sin() + Op.apply(x)\n")
    assert (finding.rule, finding.grounds) == ("backward-contract", "witnessed")


@pytest.mark.parametrize("forward", ["y = kernels.run(x)", "y = (x > 0).float()"])
@pytest.mark.parametrize(
    ("gradient", "says"),
    [("g * x", "1 gradient for 2"), ("x.cos(), None", "ignores the upstream"), ("g * g * x, None", "twice")],
)
def test_contracts_hold_without_a_reference(forward, gradient, says):
    saving = f"ctx.save_for_backward(x); {forward}; return y"
    source = function(
        "x, mode", saving, f"(x,) = ctx.saved_tensors; return {gradient}", above="import kernels"
    )
    _, (finding,) = judged(source)
    assert finding.rule == "backward-contract"
    assert says in finding.message


def test_a_surrogate_option_that_nothing_reads():
    forward = "ctx.save_for_backward(x); ctx.alpha = alpha; return (x > 0).float()"
    _, (finding,) = judged(function("x, alpha", forward, "return g / (1 + ctx.saved_tensors[0].abs()), None"))
    assert "`alpha`" in finding.message


def test_an_opaque_forward_is_unchecked_with_its_name_and_line():
    source = unary("kernels.square(x)", "2 * g * x", above="import kernels")
    operator, findings = judged(source)
    line = source.split("\n").index("        y = kernels.square(x)") + 1
    assert (operator.verdict, findings) == ("unchecked", [])
    assert "`kernels.square`" in operator.reason
    assert f"line {line}" in operator.reason


def test_a_shortcut_does_not_vouch_for_the_rest():
    forward = "if group is None:\n    return x\nreturn torch.distributed.all_reduce(x, group=group)"
    assert judged(function("x, group=None", forward, "return g, None"))[0].verdict == "unchecked"


def test_a_branch_that_no_probe_reaches_is_named():
    operator, _ = judged(
        unary("x * x", "2 * g * x").replace(
            "        y =", "        if x.is_meta:\n            x = x + 0\n        y ="
        )
    )
    assert operator.verdict == "verified"
    assert "branch" in operator.unreached[0]


@pytest.mark.parametrize("name", ["a root", "an axis", "ties shared"])
def test_verdicts_do_not_depend_on_the_seed(name):
    assert {judged(RIGHT[name], seed=seed)[0].verdict for seed in range(5)} == {"verified"}


def test_an_index_that_only_the_backward_reads_must_fit_so_nothing_is_said():
    forward = "ctx.inverse = inverse_index; return x.index_select(0, index)"
    operator, findings = judged(
        function("x, index, inverse_index", forward, "return g.index_select(0, ctx.inverse), None, None")
    )
    assert (operator.verdict, findings) == ("unchecked", [])


def test_a_flag_may_switch_a_gradient_off():
    forward = "ctx.save_for_backward(x, weight); ctx.defer = defer; return x @ weight"
    backward = "x, w = ctx.saved_tensors; return g @ w.t(), None if ctx.defer else x.t() @ g, None"
    for default in (True, False):
        operator, findings = judged(function(f"x, weight, defer={default}", forward, backward))
        assert (operator.verdict, findings) == ("verified", [])
        assert "`weight` needs no gradient when `defer` is True" in operator.assumes
    assert judged(function("x, weight, defer", forward, backward.replace("x.t() @ g", "-x.t() @ g")))[1]


def test_a_gradient_that_one_option_string_forgets_is_missing_whatever_the_shape():
    forward = "ctx.save_for_backward(a, b); ctx.mode = mode; return a * b if mode == 'product' else a + b"
    backward = (
        "a, b = ctx.saved_tensors; return (g * b, g * a, None) if ctx.mode == 'product' else (g, None, None)"
    )
    _, (finding,) = judged(function("a, b, mode='sum'", forward, backward))
    assert "`b` is missing" in finding.message
    assert "shape" not in finding.message


@pytest.mark.parametrize("result", ["()", "None"])
def test_an_opaque_operator_that_never_gives_a_gradient_owes_none(result):
    source = function(
        "points, mask", "return kernels.sort(points, mask)", f"return {result}", above="import kernels"
    )
    operator, findings = judged(source)
    assert (operator.verdict, findings) == ("unchecked", [])


def test_a_guard_at_zero_that_has_the_wrong_slope():
    # expm1(x) / x is 1 + x / 2 + ..., so its slope at zero is 1/2.
    value = "torch.where(x == 0, 1.0, x.expm1() / torch.where(x == 0, 1.0, x))"
    rule = "g * torch.where(x.abs() < 1e-6, SLOPE, (x.exp() - y) / x)"
    assert judged(unary(value, rule.replace("SLOPE", "0.5")))[0].verdict == "verified"
    _, (finding,) = judged(unary(value, rule.replace("x.abs() < 1e-6, SLOPE", "x == 0, 0.0")))
    assert "at `x` = 0" in finding.message


def test_an_unused_output_is_none_if_the_context_says_so():
    forward = "ctx.set_materialize_grads(False); return x * 2, x * 3"
    careful = "return (0 if a is None else 2 * a) + (0 if b is None else 3 * b)"
    assert judged(function("x", forward, careful, upstream="a, b"))[0].verdict == "verified"
    _, (finding,) = judged(function("x", forward, "return 2 * a + 3 * b", upstream="a, b"))
    assert "only its first output is used" in finding.message


@pytest.mark.parametrize(("guard", "count"), [(0, 1), (1, 0)])
def test_a_nested_gradient_under_another_inputs_guard(guard, count):
    backward = f"""
        dw = None
        with torch.no_grad():
            if ctx.needs_input_grad[{guard}]:
                dw = kernels.weight_gradient(g)
        return kernels.input_gradient(g), dw
    """
    _, findings = judged(function("x, w", "return kernels.run(x, w)", backward, above="import kernels"))
    assert len(findings) == count


@pytest.mark.parametrize(
    "source",
    [
        function("pair", "x, scale = pair; ctx.scale = scale; return x * 1", "return g * ctx.scale"),
        function("*args", "assert len(args) in (1, 2); return kernels.run(args[-1])", "return 2 * g", above="import kernels"),
        function(
            "a, s, t", "ctx.save_for_backward(a, s, t); return s[:, :, None] * a * t[None]",
            "a, s, t = ctx.saved_tensors; return None, torch.einsum('kbj,kvj,bj->kb', g, a, t), torch.einsum('kbj,kvj,kb->bj', g, a, s)",
        ),
        function("x, k", "ctx.save_for_backward(x); return kernels.run(x, k)", "raise NotImplementedError; (x,) = ctx.saved_tensors; return x", above="import kernels"),
        function("x", "return 2 * x", "return tracked(g)", above="class Tracker: pass\ndef tracked(g):\n    return Tracker().scale * g"),
        function("x, where", "ctx.save_for_backward(where); return x * 1", "return g.flip(ctx.saved_tensors[0].item()), None"),
    ],
)  # fmt: skip
def test_a_misfitting_guess_dead_code_or_missing_set_up_is_not_held_against_the_rule(source):
    assert judged(source)[1] == []


def test_a_complex_gradient_needs_a_complex_input():
    # PyTorch raises if a real input is given a complex gradient.
    source = unary("torch.fft.fft(x)", "torch.fft.ifft(g, norm='forward')")
    operator, findings = judged(source)
    assert (operator.verdict, operator.assumes, findings) == ("verified", ["`x` is complex"], [])
    _, (finding,) = judged(source.replace("class Op", "# gradvet: inputs x=real(4)\nclass Op"))
    assert "should be real" in finding.message


def test_a_rule_that_a_test_declares_may_be_wrong_on_purpose():
    source = unary("x.sin()", "2 * g")
    nested = "def test_rule_is_used():\n" + indent(source, "    ")
    assert judged({"test_ops.py": nested})[0].verdict == "surrogate"
    assert judged({"test_ops.py": source})[0].verdict == judged({"ops.py": nested})[0].verdict == "wrong"


def test_a_forward_mode_rule_may_read_saved_for_forward():
    source = function("x", "ctx.save_for_forward(x); ctx.x = x; return x.sin()", "return g * ctx.x.cos()")
    source += "\n    @staticmethod\n    def jvp(ctx, t):\n        return t * ctx.saved_for_forward[0].cos()\n"
    operator, findings = judged(source)
    assert (operator.verdict, operator.assumes, findings) == ("verified", [], [])
