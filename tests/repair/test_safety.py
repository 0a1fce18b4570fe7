"""A fix is right beyond the probes that found it, and changes nothing else."""

import pytest

from analyzers.interpreter.outcomes import OutOfTime
from analyzers.repair.findings import Repair
from analyzers.rules.unconfirmed_gradient import CROSS_ENTROPY
from bot.findings import fix_of
from tests.repair.support import accusations, applied, finding_on, lines_of, torch_operator, unary
from tests.support import check_source, review_sources


def hinted(hint, source):
    return source.replace("class Op", f"# gradvet: inputs {hint}\nclass Op")


def is_right(source):
    return [one.verdict for one in check_source(source, select=["wrong-gradient"]).operators] == ["verified"]


@pytest.mark.parametrize(
    ("hint", "other", "parameters", "forward", "backward"),
    [
        ("x=real(3, 4), b=real(4)", "x=real(5, 2), b=real(2)", "x, b", "x + b", "grad, grad.mean(0)"),
        ("x=real(4, 4), b=real(4)", "x=real(5, 5), b=real(5)", "x, b", "x + b", "grad, grad.mean(0)"),
        ("x=real(2, 5)", "x=real(3, 7)", "x", "x.mean(0)", "grad.expand(x.shape)"),
        ("x=real(6), k=2.5", "x=real(6), k=0.3", "x, k", "k * x.sin()", "grad * x.cos(), None"),
    ],
)
def test_a_fix_holds_at_other_sizes_and_numbers(hint, other, parameters, forward, backward):
    saving = "ctx.save_for_backward(x)\nctx.n = x.shape[0]\n" + "ctx.k = k\n" * ("k" in parameters)
    source = torch_operator(
        parameters, f"{saving}return {forward}", f"(x,) = ctx.saved_tensors\nreturn {backward}"
    )
    source = hinted(hint, source)
    assert is_right(applied(source, finding_on(source))["ops.py"].replace(hint, other))


def test_a_size_that_the_forward_spells_out_may_be_in_the_fix():
    source = hinted("x=real(5, 3)", unary("x.sum(-1) / 3", "return grad[:, None].expand(x.shape) / 2"))
    assert "/ 3" in finding_on(source).suggestion.text


HELPER = "import torch\n\ndef slope(x):\n    return -torch.sin(x)\n"
COSINE = unary("torch.cos(x)", "return grad * slope(x)", helpers="HEAD\n")
BESIDE, IMPORTING = COSINE.replace("HEAD", HELPER), COSINE.replace("HEAD", "from slopes import slope")
LOSS = "\ndef loss(x):\n    return slope(x).sum()\n"
THROUGH = BESIDE.replace("grad * slope(x)", "grad * outer(x)") + "\ndef outer(x):\n    return slope(x)\n"
METHOD = unary("torch.cos(x)", "return grad * Op.slope(x)") + (
    "\n    @staticmethod\n    def slope(x):\n        return -torch.sin(x)\n"
)


def flipped(files):
    return {path: text.replace("return -torch.sin", "return torch.sin") for path, text in files.items()}


@pytest.mark.parametrize(
    "files",
    [
        {"ops.py": BESIDE + LOSS},
        {"ops.py": BESIDE + "\nTABLE = {'sine': slope}\n"},
        {"ops.py": BESIDE, "train.py": "from ops import slope as s\n\ndef loss(x):\n    return s(x)\n"},
        {"ops.py": BESIDE, "train.py": "import ops\n" + LOSS.replace("slope", "ops.slope")},
        {"ops.py": IMPORTING, "slopes.py": HELPER + LOSS},
        {"ops.py": THROUGH + LOSS.replace("slope", "outer")},
        {"ops.py": METHOD + LOSS.replace("slope", "Op.slope")},
    ],
)
def test_a_helper_that_others_use_is_blamed_but_not_edited(files):
    head = flipped(files)
    (finding,) = accusations(review_sources(files, head, select=["wrong-gradient"]))
    assert "return torch.sin" in lines_of(head, finding)
    fixed = applied(head, finding)
    assert "return torch.sin" in "".join(fixed.values())
    assert is_right(fixed)


@pytest.mark.parametrize(
    "others",
    [
        {"test_slopes.py": "from slopes import slope\n" + LOSS},
        {"__init__.py": "from slopes import slope\n"},
        {"lines.py": "def slope(x):\n    return x\n" + LOSS},
    ],
)
def test_a_test_a_reexport_and_a_namesake_are_no_users(others):
    files = {"ops.py": IMPORTING, "slopes.py": HELPER, **others}
    (finding,) = accusations(review_sources(files, flipped(files), select=["wrong-gradient"]))
    assert applied(flipped(files), finding)["slopes.py"] == HELPER


def test_an_inherited_backward_stays_right_for_its_own_class():
    negated = (
        "\nclass Negated(Op):\n    @staticmethod\n    def forward(ctx, x):\n"
        "        ctx.save_for_backward(x)\n        return -torch.sin(x)\n"
    )
    finding = finding_on(unary("torch.sin(x)", "return grad * torch.cos(x)") + negated)
    assert (finding.operator, fix_of(finding)) == ("Negated", [])


def test_a_rule_that_two_operators_register_is_not_edited():
    source = (
        "import jax\nimport jax.numpy as jnp\n\ndef backward(x, g):\n    return (g * jnp.cos(x),)\n"
        + "".join(
            f"\n@jax.custom_vjp\ndef {name}(x):\n    return {body}\n\n"
            f"{name}.defvjp(lambda x: ({name}(x), x), backward)\n"
            for name, body in (("up", "jnp.sin(x)"), ("down", "-jnp.sin(x)"))
        )
    )
    finding = finding_on(source)
    assert (finding.operator, fix_of(finding)) == ("down", [])


@pytest.mark.parametrize(
    ("forward", "backward"),
    [
        ("torch.sin(x)", "return (\n    grad  # first\n    * torch.cos(x)  # second\n    * x  # third\n)"),
        (
            "torch.sin(x) * x",
            "return (\n    grad  # first\n    * torch.exp(x)  # second\n    + x  # third\n)",
        ),
    ],
)
def test_no_comment_is_lost(forward, backward):
    source = unary(forward, backward)
    fixed = applied(source, finding_on(source))["ops.py"]
    assert [fixed.count(f"# {word}") for word in ("first", "second", "third")] == [1, 1, 1]
    assert is_right(fixed)


@pytest.mark.parametrize("error", [OutOfTime("too slow"), MemoryError(), KeyError("x")])
def test_a_finding_survives_the_search_for_its_fix(monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(Repair, "fix", fail)
    finding = finding_on(unary("torch.cos(x)", "return grad * torch.sin(x)"))
    assert "cut short" in finding.message
    assert "table" in finding.evidence
    assert "unconfirmed-gradient" in [one.rule for one in check_source(CROSS_ENTROPY).findings]


FUSED = """
lse = torch.logsumexp(x, -1, keepdim=True)
loss = (lse + z * lse.square()).sum()
slope = torch.softmax(x, -1) * (1 + z * lse)
kept = slope.clone()
ctx.save_for_backward(kept)
return loss
"""


def test_a_gradient_that_the_forward_works_out_is_mended_there():
    source = torch_operator("x, z=0.0", FUSED, "(kept,) = ctx.saved_tensors\nreturn grad * kept, None")
    finding = finding_on(source)
    assert "slope =" in lines_of(source, finding)
    assert is_right(applied(source, finding))


def test_a_missing_mask_is_added_to_what_the_author_wrote():
    source = unary("torch.relu(x).square().clamp(max=36.0)", "return grad * 2 * torch.relu(x)")
    finding = finding_on(source)
    assert finding.suggestion.text.strip() == "return grad * 2 * torch.relu(x) * (x < 6)"
    assert is_right(applied(source, finding))


def test_an_edit_that_is_not_offered_still_shows_a_slip():
    source = """
        import jax
        import jax.numpy as jnp

        def backward(saved, g):
            x, w = saved
            return g @ w.T, jnp.abs(x).T @ g

        @jax.custom_vjp
        def product(x, w):
            return x @ w

        product.defvjp(lambda x, w: (x @ w, (x, w)), backward)

        def saliency(x, w, g):
            return backward((x, w), g)
    """
    finding = finding_on(source)
    assert (finding.grounds, fix_of(finding)) == ("slip", [])


def test_a_factor_too_many_is_dropped_and_not_cancelled():
    source = unary("x.sin()", "slope = 2 * x.cos()\nreturn grad * slope")
    assert finding_on(source).suggestion.text.strip() == "slope = x.cos()"


def test_the_line_that_was_right_is_offered_back():
    right = "inner = (grad * y).sum(-1, keepdim=True)"
    base = unary("x.softmax(-1)", f"y = x.softmax(-1)\n{right}\nreturn y * (grad - inner)")
    head = base.replace(right, "inner = torch.tanh(grad).amax(-1, keepdim=True)  # faster")
    (finding,) = accusations(review_sources(base, head, select=["wrong-gradient"]))
    assert applied(head, finding)["ops.py"] == base.replace(right, f"# faster\n        {right}")


@pytest.mark.parametrize(
    ("forward", "backward", "at"),
    [
        (
            "x.softmax(-1)",
            "y = x.softmax(-1)\nz = (grad * y).sum(-1, keepdim=True)\nd = grad\nreturn y * d",
            "d = ",
        ),
        ("x.softmax(-1)", "y = x.softmax(-1)\nz = grad * y\nreturn y * (grad - z)", "z"),
        ("x ** 3.5", "k = 3.5\nslope = k * x**k\nreturn grad * slope", "slope ="),
    ],
)
def test_what_was_left_out_is_put_back(forward, backward, at):
    source = unary(forward, backward)
    finding = finding_on(source)
    assert at in lines_of(source, finding)
    assert is_right(applied(source, finding))


def test_a_forgotten_save_is_put_back():
    right = unary("x.sin()", "return grad * x.cos()")
    source = right.replace("        ctx.save_for_backward(x)\n", "")
    assert applied(source, finding_on(source))["ops.py"] == right


def test_a_fix_does_not_steer_around_the_fault():
    backward = "if x.dim() > 2:\n    return grad.sum() * x.tan().exp()\nreturn grad * x.cos()"
    assert "dim()" not in "".join(one.text for one in fix_of(finding_on(unary("x.sin()", backward))))
