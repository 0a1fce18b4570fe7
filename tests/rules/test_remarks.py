"""Names, dividers, seeds, and which files are spoken about."""

import subprocess
import sys

import pytest

from analyzers.rules.missing_tests import CUBE, cube_tested_by
from analyzers.rules.naming_consistency import BACKWARD, ENGINE, RULES
from analyzers.rules.unseeded_test import UNSEEDED
from analyzers.source.kinds import is_gradient_code
from tests.support import review_sources


def fixed(text, finding):
    lines, fix = text.lstrip("\n").split("\n"), finding.suggestion
    lines[fix.line - 1 : fix.end_line] = fix.text.split("\n") if fix.text else []
    return "\n".join(lines)


def remarks(base, added, path="autograd.py", **options):
    return review_sources({path: base}, {path: base + added}, **options).findings


NEW_RULE = """
def scale_backward(self, x, upstream):
    grad_x = upstream * self.grad_x  # grad_x is é
    log("é grad_x", f"{grad_x}", grad_x=grad_x)
    return [grad_x * one for one in x]
"""
RENAMED = """
def scale_backward(self, x, upstream):
    x_grad = upstream * self.grad_x  # x_grad is é
    log("é grad_x", f"{x_grad}", grad_x=x_grad)
    return [x_grad * one for one in x]
"""


def test_a_rename_touches_every_use_and_nothing_else():
    (finding,) = remarks(RULES, NEW_RULE)
    assert "2 of 2" in finding.message
    assert fixed(RULES + NEW_RULE, finding) == (RULES + RENAMED).lstrip("\n")


def test_no_rename_to_a_name_that_is_taken():
    assert remarks(RULES, NEW_RULE.replace("upstream *", "x_grad *")) == []


def test_a_mixed_file_has_no_convention():
    assert remarks(RULES.replace("w_grad", "grad_w"), NEW_RULE) == []


def test_the_folder_speaks_for_a_new_file():
    base = {"autograd/a.py": RULES, "autograd/b.py": RULES}
    (finding,) = review_sources(base, {**base, "autograd/c.py": NEW_RULE}).findings
    assert "this folder, 4 of 4" in finding.message


def test_the_setting_overrides_the_file():
    assert remarks(RULES, NEW_RULE, naming="grad_x") == []
    assert "should be `dx`" in remarks(RULES, NEW_RULE, naming="dx")[0].message


def test_a_parameter_is_renamed_at_its_calls_too():
    added = (
        BACKWARD.replace("NAME", "is_train")
        + "\ndef step(y):\n    backward(y, is_train=False)\n    run(is_train=1)\n"
    )
    (finding,) = remarks(ENGINE, added)
    assert [one.text.strip() for one in finding.edits] == [
        "def backward(heads, train_mode=True):",
        "run_backward(heads, train_mode)",
        "backward(y, train_mode=False)",
    ]


def test_a_parameter_in_cpp():
    base = "void Record(bool train_mode) {}\nvoid Pause(bool train_mode) {}\n"
    added = "void Backward(Graph* g, bool is_train) {\n  g->is_train = is_train;\n}\n"
    (finding,) = remarks(base, added, "src/autograd.cc")
    assert finding.suggestion.text.endswith("bool train_mode) {\n  g->is_train = train_mode;")


def test_a_divider_is_deleted():
    (finding,) = remarks(ENGINE, "# ==========\n")
    assert fixed(ENGINE + "# ==========\n", finding) == ENGINE.lstrip("\n")


def test_the_seed_clears_its_finding():
    (finding,) = review_sources({}, {"test_a.py": UNSEEDED}).findings
    assert review_sources({}, {"test_a.py": fixed(UNSEEDED, finding)}).findings == []


def test_a_folder_that_goes_unseeded_is_left_alone():
    base = {"tests/test_a.py": UNSEEDED, "tests/test_b.py": UNSEEDED}
    assert review_sources(base, {**base, "tests/test_c.py": UNSEEDED}).findings == []


def test_a_complete_change_gets_no_finding():
    assert review_sources({}, cube_tested_by("torch.autograd.gradgradcheck(Cube.apply, (x,))")).findings == []


@pytest.mark.parametrize("prose", ["", "It is twice differentiable."])
def test_a_new_operator_with_no_test_gets_one_remark_with_a_test_to_the_order_that_matters(prose):
    (finding,) = review_sources({}, CUBE.replace("Function):", f'Function):\n    """{prose}"""')).findings
    assert (finding.rule, finding.severity) == ("missing-gradient-test", "warning")
    assert ("gradgradcheck" in finding.evidence["test"]) == bool(prose)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("python/mxnet/autograd.py", "def backward(heads): ...", True),
        ("paddle/framework/backward.cc", "void Backward() {}", True),
        ("tests/test_ops.py", "gradcheck(f, x)", True),
        ("tests/test_training.py", "loss.backward()", False),
        ("trainer.py", "class Trainer:\n    def backward(self, loss):\n        loss.backward()", False),
        ("engine.py", "def backward(loss):\n    optimizer.step()", False),
        ("colours/gradient.py", "def gradient(a, b): ...", False),
        ("backward_compat.py", "# For backward compatibility.", False),
    ],
)
def test_scope(path, text, expected):
    assert is_gradient_code(path, text) == expected


def test_loading_the_rules_loads_nothing_heavy():
    program = "import sys, analyzers.rules.registry as r; r.all_rules();"
    program += "print({'numpy', 'libcst'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
