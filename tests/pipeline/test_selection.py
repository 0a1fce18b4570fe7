"""However far a change lies from an operator, and whatever else it edits, the operator is reviewed."""

import pytest

from analyzers import api
from analyzers.options import Options
from analyzers.results import GRADIENT_RULES
from tests.support import check_source, review_sources, run_here, snapshot_of
from tests.torch_dialect.sources import function, unary

RIGHT = "def slope(x):\n    return 2 * x\n"
WRONG = RIGHT.replace("2", "-2")
APART = "WIDTH = 1\n"


def square(imports, slope="slope(x)"):
    return unary("x * x", f"g * {slope}", above=imports)


def numbered(template, count):
    return "".join(template.format(index, index + 1) for index in range(count))


def files(template, count):
    return {f"caller{index}.py": template.format(index, index + 1) for index in range(count)}


OPS = {"ops.py": square("from helpers import slope"), "helpers.py": RIGHT}
HUB = "from helpers import slope\nclass Hub:\n    @staticmethod\n    def get(x):\n        return slope(x)\n"
#: The change flips the sign in `slope`, and turns each 'before' into 'after'.
LAYOUTS = {
    "another edit with many users": {
        **OPS,
        "noise.py": "def noise():\n    return 'before'\n",
        **files("from noise import noise\ndef use():\n    return noise()\n", 160),
    },
    "many users": {**OPS, **files("from helpers import slope\ndef use(x):\n    return slope(x)\n", 160)},
    "many edits beside a re-export": {
        "ops.py": square("from pkg import slope"),
        "pkg/__init__.py": "from .helpers import *\n",
        "pkg/helpers.py": numbered("def other{0}():\n    return 'before'\n", 45) + RIGHT,
    },
    "many names between": {
        **OPS,
        "ops.py": square("from middle import use44", "use44(x)"),
        "middle.py": "from helpers import slope\n" + numbered("def use{0}(x):\n    return slope(x)\n", 45),
    },
    "a long class between": {
        **OPS,
        "ops.py": square("from hub import Hub", "Hub.get(x)"),
        "hub.py": HUB + numbered("    a{0} = 0\n", 220),
    },
    "nine files away": {
        **files("from caller{1} import slope as inner\ndef slope(x):\n    return inner(x)\n", 9),
        "caller9.py": RIGHT,
        "ops.py": square("from caller0 import slope"),
    },
    "a long table": {
        "ops.py": square(
            RIGHT
            + numbered("def f{0}(x):\n    return x\n", 450)
            + f"def last(x):\n    return slope(x)\nTABLE = [{numbered('f{0}, ', 450)}last]",
            "TABLE[-1](x)",
        )
    },
    **{
        path: {path: OPS["ops.py"], "helpers.py": RIGHT}
        for path in ("pkg/testing/ops.py", "pkg/test_time_adaptation.py", "pkg/ab_test.py")
    },
    "from the package": {"pkg/__init__.py": RIGHT, "pkg/ops.py": square("from . import slope")},
    "from the package above": {"pkg/__init__.py": RIGHT, "pkg/a/ops.py": square("from .. import slope")},
    "from the package, which re-exports it": {
        "pkg/__init__.py": "from .helpers import slope\n",
        "pkg/helpers.py": RIGHT,
        "pkg/ops.py": square("from . import slope"),
    },
    "all of the package, in a module that is handed on": {
        "pkg/__init__.py": RIGHT,
        "pkg/hub.py": "from . import *\n",
        "ops.py": square("import pkg.hub as names", "getattr(names, 'sl' + 'ope')(x)"),
    },
    "a continued import": {
        "pkg/__init__.py": "",
        "pkg/helpers.py": RIGHT,
        "ops.py": square("from pkg import \\\n    helpers", "helpers.slope(x)"),
    },
    "two spellings of one name": {
        "helpers.py": RIGHT + "def \u00b5(x):\n    return slope(x)\n",
        "ops.py": square("from helpers import \u03bc", "\u00b5(x)"),
    },
}


def review(base, head):
    return review_sources(base, head, select=list(GRADIENT_RULES))


def flipped(base):
    return {path: text.replace(RIGHT, WRONG).replace("'before'", "'after'") for path, text in base.items()}


def said(report):
    return [one.verdict for one in report.operators], [(one.rule, one.status) for one in report.findings]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_flipped_sign_is_found(layout):
    base = LAYOUTS[layout]
    assert said(review(base, flipped(base))) == (["wrong"], [("wrong-gradient", "new")])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (RIGHT, RIGHT.replace("slope", "gradient")),
        (RIGHT, ""),
        (WRONG + APART + RIGHT + APART, WRONG + APART + APART),
    ],
    ids=["renamed", "deleted", "a wrong one exposed"],
)
def test_a_helper_that_goes_is_a_change(before, after):
    assert said(review(square(before), square(after)))[0] == ["wrong"]


def test_a_helpers_file_that_goes_is_a_change():
    assert said(review(OPS, {"ops.py": OPS["ops.py"]}))[0] == ["unchecked"]


def test_a_check_of_a_helper_says_which_users_it_leaves_out():
    users = {f"caller{index}.py": square("from ops import slope") for index in range(6)}
    snapshot = snapshot_of({**users, "ops.py": square(RIGHT)})
    report = api.check(snapshot, ["ops.py"], Options(select=["pr-checklist"]), runner=run_here)
    assert [one.path for one in report.operators] == ["ops.py"]
    assert "6 other files" in report.notes[0]


def test_a_real_gradcheck_counts_among_many_tests_of_the_forward():
    start = "import torch\nfrom ops import Op\ndef test_it():\n    x = torch.ones(3, requires_grad=True)\n"
    tests = {f"tests/test_a{index}.py": start + "    assert Op.apply(x).shape\n" for index in range(60)}
    tests["tests/test_z.py"] = start + "    assert torch.autograd.gradcheck(Op.apply, (x,))\n"
    head = {**tests, "ops.py": unary("x * x", "2 * g * x")}
    assert review_sources(tests, head, select=["missing-gradient-test"]).findings == []


#: Right only along the last axis.
SOFTMAX = function(
    "x, dim",
    "y = x.softmax(dim); ctx.save_for_backward(y); return y",
    "(y,) = ctx.saved_tensors; return y * (g - (g * y).sum(-1, keepdim=True)), None",
)
MODEL = """
import torch
from ops import Op
AXIS = -1
def attend():
    scores = torch.randn(3, 4, requires_grad=True)
    axis = AXIS
    return Op.apply(scores, axis)
def other():
    return 1
"""


@pytest.mark.parametrize(
    ("old", "new"), [("scores, axis", "scores, 0"), ("axis = AXIS", "axis = 0"), ("AXIS = -1", "AXIS = 0")]
)
def test_a_change_to_a_call_alone_has_changed_the_operator(old, new):
    base = {"ops.py": SOFTMAX, "model.py": MODEL}
    report = review(base, {**base, "model.py": MODEL.replace(old, new)})
    assert said(report) == (["wrong"], [("wrong-gradient", "new")])
    assert report.findings[0].grounds == "witnessed"


def test_a_caller_that_was_wrong_already_brings_no_fault():
    base = {"ops.py": SOFTMAX, "model.py": MODEL.replace("AXIS = -1", "AXIS = 0")}
    report = review(base, {**base, "model.py": base["model.py"].replace("attend", "weigh")})
    assert all(one.status == "existing" for one in report.findings)
    report = review(base, {**base, "model.py": base["model.py"].replace("(3, 4", "(5, 4")})
    assert said(report) == (["wrong"], [("wrong-gradient", "existing")])


def test_a_call_that_is_only_respelt_brings_no_fault():
    base = {"ops.py": SOFTMAX, "model.py": MODEL}
    report = review(base, {**base, "model.py": MODEL.replace("scores, axis", "scores, -1")})
    assert report.operators
    assert [one for one in report.findings if one.status == "new"] == []


def test_a_change_beside_a_call_concerns_no_operator():
    base = {"ops.py": SOFTMAX, "model.py": MODEL}
    assert review(base, {**base, "model.py": MODEL.replace("return 1", "return 2")}).operators == []


def test_two_spellings_are_one_name():
    source = function("x", "\u00b5 = 3.0; ctx.\u00b5 = \u03bc; return \u03bc * x", "return ctx.\u03bc * g")
    assert said(check_source(source, select=list(GRADIENT_RULES))) == (["verified"], [])
