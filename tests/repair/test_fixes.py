import pytest

from analyzers.repair import search
from tests.cpp import test_derivatives_yaml as yaml_entries
from tests.cpp.mxnet_tree import SOURCE, TREE
from tests.cpp.support import swapped
from tests.repair.operators import COSINE, CUBE, SLIPS, SWISH, planted
from tests.repair.support import accusations, applied, finding_on, lines_of, texts_of, torch_operator, unary
from tests.support import check_source, review_sources


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_undone_to_the_letter(name):
    finding = finding_on(planted(name))
    assert applied(planted(name), finding) == texts_of(SLIPS[name][0])
    assert (finding.suggestion.line, finding.suggestion.end_line) == (finding.line, finding.end_line)


@pytest.mark.parametrize(
    ("forward", "backward", "derived"),
    [
        ("torch.log(1 + x * x)", "return grad * torch.exp(x)", "2 * grad * x / (1 + x ** 2)"),
        ("x * torch.sigmoid(x)", "s = torch.sigmoid(x)\nreturn grad * s", "grad * s * (1 + x * (1 - s))"),
        (
            "torch.where(x > 0, torch.log1p(x.abs()), 0)",
            "return grad * x",
            "torch.where(x > 0, grad, 0) * torch.sign(x) / (1 + torch.abs(x))",
        ),
        ("x**3", "return 3 * grad * x**3 / x", "3 * grad * x ** 2"),
    ],
)
def test_where_no_small_edit_helps_the_gradient_is_derived(forward, backward, derived):
    assert finding_on(unary(forward, backward)).suggestion.text == f"        return {derived}"


def test_a_fault_that_no_fix_is_found_for_keeps_its_finding():
    source = unary("torch.logcumsumexp(x, -1)", "scaled = grad * x.exp()\nreturn scaled")
    finding = finding_on(source)
    assert finding.suggestion is None and not finding.edits
    assert "scaled = grad" in lines_of(source, finding)


def test_a_fix_that_fails_on_fresh_probes_is_not_shown(monkeypatch):
    # With only the counterexample to go by, taking the other branch for all inputs looks like a fix.
    monkeypatch.setattr(search, "MOST_SAMPLES", 1)
    source = torch_operator(
        "x, double=False",
        "ctx.double = double\nreturn x * 7 if double else x * 3",
        "return grad * 3, None",
    )
    assert finding_on(source).suggestion is None


def test_a_search_leaves_the_cached_tree_as_it_was():
    first, second = (finding_on(planted("two slips")) for _ in range(2))
    assert first == second


def test_an_operand_that_is_tried_beside_itself_does_not_spoil_the_tree():
    right = unary("x * x / 2", "pair = (grad, x)\nreturn torch.mul(pair[0], x)")
    wrong = right.replace("torch.mul(pair[0], x)", "torch.mul(pair[0], x).exp().log() / 3")
    assert finding_on(wrong) == finding_on(wrong)
    assert not accusations(check_source(applied(wrong, finding_on(wrong))))


def test_a_missing_result_is_the_gradient_where_the_rule_has_it():
    right = torch_operator("x, y", "return (x + y) * 2", "twice = grad * 2\nreturn twice, twice")
    wrong = right.replace("twice, twice", "twice")
    assert applied(wrong, finding_on(wrong)) == texts_of(right)


def test_a_fix_that_gives_an_array_no_gradient_says_so():
    source = torch_operator(
        "x, y", "ctx.save_for_backward(y)\nreturn x * y.exp()", "return grad * ctx.saved_tensors[0].exp()"
    )
    finding = finding_on(source)
    assert finding.suggestion.text.endswith(", None") and "`y` needs no gradient" in finding.message


def test_a_helper_that_others_use_is_left_alone():
    helper = "def minus_sine(x):\n    return -torch.sin(x)\n\ndef other(x):\n    return minus_sine(x) + 1\n"
    source = unary("-torch.cos(x)", "return grad * minus_sine(x)", helpers=helper)
    assert finding_on(source).suggestion.text == "        return -grad * minus_sine(x)"


def test_the_line_that_the_change_added_is_preferred():
    base = unary("torch.cos(x)", "slope = -torch.sin(x)\nreturn grad * slope")
    head = base.replace("return grad * slope", "return slope * grad * (1 - 2)")
    (finding,) = accusations(review_sources(base, head))
    assert "(1 - 2)" in lines_of(head, finding) and finding.suggestion


def test_an_old_fault_gets_no_fix():
    wrong = COSINE.replace("-grad", "grad")
    (finding,) = accusations(
        review_sources(wrong, wrong.replace("grad * torch.sin(x)", "torch.sin(x) * grad"))
    )
    assert (finding.status, finding.suggestion) == ("existing", None)


def test_a_fix_in_another_file_moves_the_finding_there():
    helper, _, operator = SWISH.partition("class ")
    files = {"ops.py": f"import torch\nfrom slopes import slope_of\n\nclass {operator}", "slopes.py": helper}
    finding = finding_on(swapped(files, "1 + x", "1 - x"))
    assert (finding.path, finding.operator_path) == ("slopes.py", "ops.py")
    assert applied(swapped(files, "1 + x", "1 - x"), finding) == texts_of(files)


def test_columns_count_characters():
    right = CUBE.replace("return 3 * grad", "note = 'é∂'; return 3 * grad")
    wrong = right.replace("3 * grad", "4 * grad")
    assert applied(wrong, finding_on(wrong)) == texts_of(right)


HIPS = """
import autograd.numpy as np
from autograd.extend import primitive, defvjp

@primitive
def ratio(a, b):
    return a / b

# gradvet: inputs a=real(3), b=real(3)
defvjp(ratio, lambda ans, a, b: lambda g: g / b, lambda ans, a, b: lambda g: -g * ans / b)
"""
JAX = """
import jax
import jax.numpy as jnp

@jax.custom_jvp
def bump(x):
    return jnp.log1p(x * x)

@bump.defjvp
def bump_jvp(primals, tangents):
    (x,), (t,) = primals, tangents
    return bump(x), 2 * t * x / (1 + x * x)
"""
YAML = {"tools/autograd/derivatives.yaml": yaml_entries.ENTRIES.partition("- name: hypot")[0]}


@pytest.mark.parametrize(
    ("files", "old", "new"),
    [
        ({"ops.py": HIPS}, "-g * ans", "g * ans"),
        ({"ops.py": JAX}, "2 * t * x", "t * x"),
        ({"ops.py": JAX}, "x / (1 + x * x)", "x / (1 - x * x)"),
        (YAML, "self.cos()", "self.sin()"),
        (TREE, "cube_grad, a * a", "cube_grad, -a * a"),
        (TREE, "b * math::cos(a)", "b * math::sin(a)"),
        (TREE, "ElemwiseGradUseOut", "ElemwiseGradUseIn"),
        (TREE, "op.mul(2.0, x)", "op.mul(4.0, x)"),
        (TREE, "op.mul(ograds[0], slope)", "op.mul(ograds[0], x)"),
        (TREE, '{"scalar", "2"}', '{"scalar", "4"}'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_slips_in_other_dialects_are_undone(files, old, new):
    head = swapped(files, old, new)
    finding = accusations(review_sources(files, head))[0]
    assert applied(head, finding) == texts_of(files)


def test_a_graph_is_negated_with_what_its_generator_has():
    head = swapped(swapped(TREE, "cube, THIRD", "cube, -THIRD"), "cube_grad, a * a", "cube_grad, -a * a")
    head = swapped(head, "op.mul(2.0, x)", "op.mul(-2.0, x)")
    finding = accusations(review_sources(TREE, head))[0]
    assert finding.path == SOURCE and "negative" not in finding.suggestion.text
    assert not accusations(check_source(applied(head, finding)))


def test_a_functor_that_belongs_to_another_operator_is_not_edited():
    head = swapped(TREE, '{"_backward_cube"}', '{"_backward_grow"}')
    (finding,) = accusations(review_sources(TREE, head))
    assert finding.path == SOURCE and not finding.edits


EIGH = """
import torch

class Eigh(torch.autograd.Function):
    @staticmethod
    def forward(ctx, a):
        values, vectors = torch.linalg.eigh(a)
        ctx.save_for_backward(values, vectors)
        return values, vectors

    @staticmethod
    def backward(ctx, dvalues, dvectors):
        values, u = ctx.saved_tensors
        gaps = values - values[:, None]
        f = gaps / (gaps * gaps + 1e-12)
        return u @ (torch.diag(dvalues) + f * (u.t() @ dvectors)) @ u.t()
"""


def test_the_note_on_an_overwritten_upstream_has_a_fix():
    source = unary("2 * x", "return grad.mul_(2)")
    (finding,) = check_source(source, select=["backward-contract"]).findings
    assert applied(source, finding) == texts_of(source.replace("mul_", "mul"))


def test_a_fix_may_not_hide_a_fault_in_the_part_that_is_not_compared():
    # `f` is antisymmetric, so `f * (2 + ...)` has the right symmetric part.
    source = EIGH.replace("f * (u.t() @ dvectors)", "f * (2 * (u.t() @ dvectors))")
    assert "2" not in finding_on(source).suggestion.text
