import pytest

from tests.python_frameworks.verdicts import changed, outcomes, reason
from tests.support import review_sources

KEPT_AXES = "shape = [1 if i in axis else s for i, s in enumerate(ps)]"


def repository(*rows, definitions=KEPT_AXES):
    table = "".join(f"    {row},\n" for row in rows)
    return {
        "tinygrad/__init__.py": "",
        "tinygrad/uop/ops.py": definitions,
        "tinygrad/rules.py": "from tinygrad.uop.ops import Ops, PatternMatcher, UPat\n"
        f"gradients = PatternMatcher([\n{table}])\n",
    }


ROOT = '(UPat(Ops.SQRT, name="y"), lambda ctx, y: (0.5 * ctx * y.reciprocal(),))'
PRODUCT = '(UPat(Ops.MUL, src=(UPat.var("a"), UPat.var("b"))), lambda ctx, a, b: (ctx * b, ctx * a))'


def test_each_row_is_an_operator():
    assert outcomes(repository(ROOT, PRODUCT)) == {"SQRT": "verified", "MUL": "verified"}
    wrong = repository(changed(ROOT, "0.5", "2"), changed(PRODUCT, "(ctx * b, ctx * a)", "(ctx * b,)"))
    assert outcomes(wrong) == {"SQRT": {"wrong-gradient"}, "MUL": {"backward-contract"}}


def test_only_the_changed_row_is_reviewed():
    report = review_sources(repository(ROOT, PRODUCT), repository(changed(ROOT, "0.5", "2"), PRODUCT))
    assert [(one.name, one.verdict) for one in report.operators] == [("SQRT", "wrong")]


def test_each_reduction_is_an_operator():
    row = '(UPat(Ops.REDUCE, name="y"), lambda ctx, y: (ctx.expand(y.src[0].shape),))'
    assert outcomes(repository(row)) == {
        "REDUCE(ADD)": "verified",
        "REDUCE(MAX)": {"wrong-gradient"},
        "REDUCE(MUL)": {"wrong-gradient"},
    }


@pytest.mark.parametrize(
    ("definitions", "after", "is_right"),
    [
        ("", "n - b", True),
        ("[o for s,(o,sz) in zip(ps, self.marg)]", "n - a - b", True),
        ("[o for s,(o,sz) in zip(ps, self.marg)]", "n - b", False),
    ],
)
def test_an_argument_means_what_this_version_defines(definitions, after, is_right):
    widths = f"[(a, {after}) for n, (a, b) in zip(y.src[0].shape, y.marg)]"
    row = f'(UPat(Ops.SHRINK, name="y"), lambda ctx, y: (ctx.pad({widths}), None, None))'
    assert (outcomes(repository(row, definitions=definitions)) == {"SHRINK": "verified"}) == is_right


def test_an_unknown_form_or_op_is_unchecked():
    row = '(UPat(Ops.PAD, name="y"), lambda ctx, y: (ctx.shrink(y.marg),))'
    assert "is not known" in reason(repository(row, definitions="marg = None"))
    cube = '(UPat(Ops.CUBE, name="y"), lambda ctx, y: (3 * ctx * y.src[0] * y.src[0],))'
    assert "gradvet: forward" in reason(repository(cube))
    assert outcomes(repository(f"# gradvet: forward lambda x: x * x * x\n    {cube}")) == {"CUBE": "verified"}


@pytest.mark.parametrize(("factor", "expected"), [(2, "verified"), (1, {"wrong-gradient"})])
def test_function_classes(factor, expected):
    source = f"""
        from tinygrad.ops import BinaryOps
        from tinygrad.tensor import Function

        class Twice(Function):
            def forward(self, x):
                self.x = x
                return x.e(BinaryOps.MUL, x)

            def backward(self, grad):
                return grad.e(BinaryOps.MUL, self.x).e(BinaryOps.MUL, grad.const({factor}))
    """
    assert outcomes(source) == {"Twice": expected}
