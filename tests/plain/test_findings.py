import json

import pytest

from bot.cli import main
from tests.plain.cases import NONFINITE, QUIET, SOFTPLUS, source
from tests.support import review_sources

ROOT, _, _ = NONFINITE["a dropped root"]
SAFE = QUIET["a safe operand"]
CUT = source("torch", "return torch.tensor([x.sum(), x.prod()])")
TEST = "import torch\nfrom ops import f\ndef test_f():\n"
TEST += "    f(torch.rand(3, requires_grad=True)).sum().backward()\n"


@pytest.mark.parametrize(("text", "grounds", "has_fix"), NONFINITE.values(), ids=NONFINITE)
def test_a_gradient_that_is_not_finite(text, grounds, has_fix):
    report = review_sources({}, text)
    (finding,) = report.findings
    assert (finding.rule, finding.severity, finding.grounds) == ("nonfinite-gradient", "warning", grounds)
    assert bool(finding.suggestion) == has_fix
    assert [(one.name, one.dialect, one.verdict) for one in report.operators] == [("f", "plain", "wrong")]


@pytest.mark.parametrize("text", QUIET.values(), ids=QUIET)
def test_nothing_at_all_is_said(text):
    report = review_sources({}, text)
    assert (report.findings, report.operators) == ([], [])


def test_kinks_that_cancel():
    (finding,) = review_sources({}, SOFTPLUS).findings
    assert (finding.rule, finding.grounds) == ("lost-gradient", "derivative")


def test_a_singular_point_counts_if_the_base_had_a_gradient_there():
    (finding,) = review_sources(source("torch", "return x.norm()"), QUIET["a plain root"]).findings
    assert finding.grounds == "regression"


def test_an_old_fault_is_left_alone():
    assert review_sources(ROOT, ROOT.replace("x.sqrt()", "torch.sqrt(x)")).findings == []
    assert review_sources({"old.py": ROOT}, {"new.py": ROOT}).findings == []


def test_a_mend_that_alters_the_values_says_so():
    (same,) = review_sources(ROOT, SAFE).operators
    (other,) = review_sources(ROOT, SAFE.replace(".sqrt()", ".sqrt() / 2")).operators
    assert (same.mended, same.reason, other.mended) == (True, None, True)
    assert "alters its values" in other.reason


def test_a_cut_counts_where_a_test_differentiates():
    assert review_sources({}, CUT).findings == []
    (finding,) = review_sources({}, {"ops.py": CUT, "test_ops.py": TEST}, select=["lost-gradient"]).findings
    assert finding.grounds == "witnessed"
    assert finding.suggestion.text == "    return torch.stack([x.sum(), x.prod()])"


def test_a_write_in_place_gets_the_other_form():
    base = source("torch", "y = x.exp()\ny = y + 1\nreturn y")
    (finding,) = review_sources(base, base.replace("y = y + 1", "y += 1")).findings
    assert finding.suggestion.text == "    y = y + 1"


def test_a_module_is_made_and_called():
    text = """
        import torch
        class Root(torch.nn.Module):
            def __init__(self, limit=1.0):
                super().__init__()
                self.limit = limit
            def forward(self, x):
                return torch.where(x > self.limit, x.sqrt(), x)
    """
    assert [one.operator for one in review_sources({}, text).findings] == ["Root.forward"]


def test_a_fault_is_reported_once():
    (finding,) = review_sources({}, ROOT + "def halved(x):\n    return f(x) / 2\n").findings
    assert finding.operator == "f"


HELPERS = """
def _root(x):
    return LIBRARY.where(x > 0.5, LIBRARY.sqrt(x), x)
def _doubled(x):
    return 2 * _root(x)
"""
BEHIND_A_RULE = {
    "jax": "import jax\nimport jax.numpy as jnp\n"
    + HELPERS.replace("LIBRARY", "jnp")
    + "@jax.custom_jvp\ndef root(x):\n    return _doubled(x)\n",
    "jax's rule": "import jax\nimport jax.numpy as jnp\n"
    + HELPERS.replace("LIBRARY", "jnp")
    + "def _pull(x, g):\n    return (g * _doubled(x),)\n"
    + "root = jax.custom_vjp(lambda x: x)\nroot.defvjp(lambda x: (x, x), _pull)\n",
    "torch": "import torch\n"
    + HELPERS.replace("LIBRARY", "torch")
    + "class Root(torch.autograd.Function):\n"
    + "    def forward(ctx, x):\n        return _doubled(x)\n"
    + "    def backward(ctx, grad):\n        raise NotImplementedError\n",
}


@pytest.mark.parametrize("text", BEHIND_A_RULE.values(), ids=BEHIND_A_RULE)
def test_a_helper_behind_a_rule_counts_only_if_other_code_uses_it(text):
    assert review_sources({}, text, select=["nonfinite-gradient"]).findings == []
    shared = text + "def other(x):\n    return _doubled(x)\n"
    (finding,) = review_sources({}, shared, select=["nonfinite-gradient"]).findings
    assert finding.operator == "_root"


def test_an_example_gives_the_shape_and_the_range():
    body = (
        '"""\n>>> f(torch.rand(7, 11))\n"""\nassert x.shape == (7, 11)\nreturn torch.where(x > 0.5, CALL, x)'
    )
    assert len(review_sources({}, source("torch", body.replace("CALL", "x.sqrt()"))).findings) == 1
    assert review_sources({}, source("torch", body.replace("CALL", "(x + 1).sqrt()"))).findings == []


def test_one_setting_or_a_comment_turns_it_off():
    assert review_sources({}, ROOT, autograd=False).findings == []
    assert (
        review_sources({}, ROOT.replace(", x)", ", x)  # gradvet: ignore[nonfinite-gradient]")).findings == []
    )


def test_the_command_line(tmp_path, capsys):
    (tmp_path / "ops.py").write_text(ROOT + "def g(x):\n    return unknown.solve(x)\n")

    def check(*arguments):
        status = main(["check", "--repo", str(tmp_path), "--format=json", "--fail-on-unchecked", *arguments])
        printed = capsys.readouterr()
        return status, printed.err if status == 2 else [
            one["name"] for one in json.loads(printed.out)["operators"]
        ]

    assert check("ops.py") == (0, [])
    assert check("--autograd", "ops.py") == (0, ["f", "g"])
    assert check("--fail-on=warning", "ops.py::f") == (1, ["f"])
    status, error = check("ops.py::ff")
    assert (status, "did you mean f?" in error) == (2, True)
