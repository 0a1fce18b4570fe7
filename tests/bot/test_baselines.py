"""A baseline excuses the fault that it recorded, and not another in the same operator."""

import json

import pytest

from analyzers.results import GRADIENT_RULES
from bot.baseline import Baseline
from tests.repair.support import accusations, torch_operator
from tests.support import check_source

# The gradients of x**2 * y are 2 * x * y and x**2. This has 3 for the 2.
RECORDED = torch_operator(
    "x, y",
    "ctx.save_for_backward(x, y)\nreturn x * x * y",
    "x, y = ctx.saved_tensors\nreturn 3 * grad * x * y, grad * x * x",
)


@pytest.fixture(scope="module")
def stored():
    return Baseline.of(check_source(RECORDED, select=list(GRADIENT_RULES))).dump()


def status_under(text, source, seed=0):
    report = check_source(source, select=list(GRADIENT_RULES), seed=seed)
    (finding,) = accusations(Baseline.parse(text, "known.json").apply(report))
    return finding.status


@pytest.mark.parametrize(
    ("old", "new", "seed", "status"),
    [
        ("        x, y =", "\n        # A comment\n        x, y =", 5, "existing"),
        ("return 3 * grad * x * y,", "slope = y * x * 3\n        return slope * grad,", 0, "existing"),
        ("3 * grad", "-3 * grad", 0, "new"),
        ("3 * grad", "4 * grad", 0, "new"),
        ("grad * x * x", "-grad * x * x", 0, "new"),
        ("3 * grad * x * y", "3 * grad * x * y * (x != 0) + (x == 0)", 0, "new"),
    ],
)
def test_only_the_recorded_fault_is_excused(stored, old, new, seed, status):
    assert old in RECORDED
    assert status_under(stored, RECORDED.replace(old, new), seed) == status


def test_a_released_baseline_excuses_by_name(stored):
    data = json.loads(stored)
    data["findings"] = [
        {name: row[name] for name in ("rule", "path", "operator", "key")} for row in data["findings"]
    ]
    assert status_under(json.dumps(data), RECORDED.replace("3 * grad", "4 * grad")) == "existing"
