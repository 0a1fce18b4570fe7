"""Which operators a change concerns, and which faults are its own."""

import pytest

from analyzers import api
from analyzers.options import Options
from analyzers.results import GRADIENT_RULES
from tests.support import check_source, review_sources, run_here, snapshot_of
from tests.torch_dialect.sources import function, unary

PACKAGE = {
    "pkg/__init__.py": "",
    "pkg/maths/__init__.py": "from .slopes import slope",
    "pkg/maths/constants.py": "TWO = 2\nUNUSED = 1",
    "pkg/maths/slopes.py": """
        from .constants import TWO
        def slope(x):
            return TWO * x
        def other():
            return 1
    """,
    "pkg/ops.py": unary("x * x", "g * slope(x)", name="Square", above="from pkg.maths import slope")
    + unary("x.exp()", "g * y", name="Exp"),
}
WRONG = unary("x.cos()", "g * x.sin()")


def review(base, head):
    return review_sources(base, head, select=list(GRADIENT_RULES))


def edited(path, old, new):
    assert old in PACKAGE[path]
    return {**PACKAGE, path: PACKAGE[path].replace(old, new)}


@pytest.mark.parametrize(
    "head",
    [
        edited("pkg/ops.py", "g * slope", "-g * slope"),
        edited("pkg/maths/slopes.py", "TWO * x", "-TWO * x"),
        edited("pkg/maths/constants.py", "TWO = 2", "TWO = -2"),
    ],
)
def test_a_change_reaches_the_operator_that_uses_it_and_no_other(head):
    report = review(PACKAGE, head)
    assert [(one.name, one.verdict) for one in report.operators] == [("Square", "wrong")]
    assert [(one.rule, one.status) for one in report.findings] == [("wrong-gradient", "new")]


@pytest.mark.parametrize(
    "head",
    [
        edited("pkg/maths/slopes.py", "return 1", "return 5"),
        edited("pkg/maths/constants.py", "UNUSED = 1", "UNUSED = 2"),
    ],
)
def test_an_unrelated_change_concerns_no_operator(head):
    assert review(PACKAGE, head).operators == []


def test_a_deleted_line_is_a_change():
    base = unary("x * x", "g * x").replace("        return g", "        g = 2 * g\n        return g")
    assert review(base, unary("x * x", "g * x")).operators[0].verdict == "wrong"


def test_checking_a_helper_checks_its_operators():
    report = api.check(snapshot_of(PACKAGE), ["pkg/maths/slopes.py"], Options(), runner=run_here)
    assert [one.name for one in report.operators] == ["Square"]


@pytest.mark.parametrize(
    "head",
    [
        {"ops.py": "\n" * 9 + "X = 1\n" + WRONG.replace("g * x.sin()", "x.sin() * g")},
        {"elsewhere.py": WRONG},
    ],
)
def test_an_old_fault_is_not_the_authors(head):
    assert [one.status for one in review({"ops.py": WRONG}, head).findings] == ["existing"]


def test_a_different_fault_in_a_faulty_operator_is_new():
    assert [one.status for one in review(WRONG, WRONG.replace("x.sin()", "x.tan()")).findings] == ["new"]


def test_a_mended_gradient_is_credited():
    report = review(WRONG, WRONG.replace("g * x", "-g * x"))
    assert [(one.verdict, one.mended) for one in report.operators] == [("verified", True)]


def test_added_directives_are_listed():
    report = review(WRONG, unary("x.cos()", "g * x.sin()", above="# gradvet: surrogate"))
    assert [(one.path, one.text) for one in report.directives] == [("ops.py", "gradvet: surrogate")]
    assert [one.verdict for one in report.operators] == ["surrogate"]


def test_a_file_that_does_not_parse_costs_only_itself():
    broken = WRONG.replace("return g *", "return g * *")
    report = check_source({"a.py": broken, "b.py": WRONG})
    line = broken.split("\n").index("        return g * * x.sin()") + 1
    assert [(one.path, one.verdict) for one in report.operators] == [("a.py", "unchecked"), ("b.py", "wrong")]
    assert (report.operators[0].line, report.operators[0].reason) == (
        line,
        f"it does not parse (line {line})",
    )


@pytest.mark.parametrize("pattern", ["vendor", "vendor/", "vendor/*", "**/old.py", "*.py"])
def test_exclude(pattern):
    assert check_source({"vendor/deep/old.py": WRONG}, exclude=[pattern]).operators == []


def test_raising_on_inputs_that_the_base_handled_is_a_finding():
    general, narrow = unary("x * x", "2 * g * x"), unary("x * x", "(2 * g * x).t().t()")
    assert check_source(narrow).operators[0].verdict == "verified"
    assert [one.rule for one in review(general, narrow).findings] == ["backward-contract"]


def test_a_rule_that_now_refuses_what_the_base_handled_is_a_warning():
    base = unary("x * x", "2 * g * x")
    head = base.replace("return 2", "assert g.shape != x.shape\n        return 2")
    assert check_source(head).operators[0].verdict == "unchecked"
    (finding,) = review(base, head).findings
    assert (finding.rule, finding.severity) == ("backward-contract", "warning")
    assert "handled before this change" in finding.message


def test_a_derivative_that_turns_into_a_surrogate_is_a_warning_unless_a_hint_says_so():
    base, head = unary("x.clamp(-1, 1)", "g * (x.abs() < 1)"), unary("x.clamp(-1, 1)", "g")
    assert [(one.rule, one.severity) for one in review(base, head).findings] == [
        ("wrong-gradient", "warning")
    ]
    assert review(base, head.replace("return g", "return g  # straight-through")).findings
    assert review(base, head.replace("return g", "return g  # gradvet: surrogate")).findings == []


def test_a_gradient_that_the_base_gave_may_not_vanish():
    forward = "ctx.save_for_backward(a, b); return a * b"
    base = function("a, b", forward, "a, b = ctx.saved_tensors; return g * b, g * a")
    head = base.replace("g * b, g * a", "g * b, None")
    assert check_source(head).operators[0].verdict == "verified"
    assert [one.rule for one in review(base, head).findings] == ["wrong-gradient"]
