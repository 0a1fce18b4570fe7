"""A verdict depends on nothing that ran before it."""

import pytest

from analyzers import api
from analyzers.interpreter.calls import call
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import evaluating, isolated
from analyzers.options import Options
from tests.support import check_source, evaluate_source, run_here, snapshot_of
from tests.torch_dialect.sources import function, result_of, unary

READS = "ctx.save_for_backward(x); return STATE['scale'] * x.sin()"
SINE = function("x", READS, "return g * ctx.saved_tensors[0].cos()", name="Reader")
#: Ways in which a neighbour changes the table, while it runs and while it is declared.
NEIGHBOURS = [
    function("x", "STATE['scale'] = 2.0; return 3 * x", "return 3 * g", name="Writer"),
    function("x", "global STATE; STATE = {'scale': 2.0}; return 3 * x", "return 3 * g", name="Writer"),
    "def spoil():\n    STATE['scale'] = 2.0\n    return 3\nTHREE = spoil()\n"
    + function("x", "return THREE * x", "return 3 * g", name="Writer"),
]


@pytest.mark.parametrize("neighbour", NEIGHBOURS)
def test_check_and_explain_agree_whatever_a_neighbour_writes(neighbour):
    source = "STATE = {'scale': 1.0}\n" + neighbour + SINE
    verdicts = {one.name: one.verdict for one in check_source(source, select=["pr-checklist"]).operators}
    assert verdicts == {"Writer": "verified", "Reader": "verified"}
    explained = api.explain(snapshot_of(source), "ops.py", "Reader", Options(), runner=run_here)
    assert explained.report.operators[0].verdict == "verified"


@pytest.mark.parametrize(
    ("state", "change", "read"),
    [
        ("count = 0", "global count; count += 1", "count"),
        ("log = []", "log.append(1)", "len(log)"),
        ("table = {'inner': [0]}", "table['inner'][0] += 1", "table['inner'][0]"),
        ("seen = set()", "seen.add(len(seen))", "len(seen)"),
        ("class Kept:\n    count = 0", "Kept.count += 1", "Kept.count"),
        ("import torch\nbuffer = torch.zeros(2)", "buffer[1:].add_(1)", "int(buffer.sum())"),
        ("def cell(items=[]):\n    return items", "cell().append(1)", "len(cell())"),
    ],
)
def test_each_evaluation_starts_from_the_state_on_import(state, change, read):
    project = Project(snapshot_of(f"{state}\ndef bump():\n    {change}\n    return {read}\n"))
    with isolated(project):
        bump = project.module("ops.py").find("bump")
        for _ in range(2):
            with evaluating(project):
                assert [call(bump), call(bump)] == [1, 2]


def test_a_statement_that_runs_late_sees_nothing_of_the_evaluation():
    source = (
        "table = {'a': 1}\ncopied = table['a']\ndef f():\n    table['a'] = 5\n    return copied, table['a']"
    )
    project = Project(snapshot_of(source))
    with isolated(project), evaluating(project):
        assert call(project.module("ops.py").find("f")) == (1, 5)


def test_one_function_sees_the_global_that_another_assigns():
    source = "group = None\ndef start():\n    global group\n    group = 3\ndef get():\n    return group\n"
    assert evaluate_source(source + "def f():\n    start()\n    return get()\nresult = f()") == 3


def test_a_guard_that_needs_what_it_guards_ends():
    sources = {
        "ops.py": "import other\nif other.flag:\n    ready = True\nelse:\n    ready = True\nresult = ready",
        "other.py": "import ops\nif ops.ready:\n    flag = 1\nelse:\n    flag = 2",
    }
    assert evaluate_source(sources) is True


@pytest.mark.parametrize("root", ["torch.sqrt(y)", "y ** 0.5"])
def test_how_a_root_is_spelt_does_not_switch_probes_off(root):
    forward = f"y = x.amax(-1, keepdim=True).exp(); z = {root}; ctx.save_for_backward(x, z); return z"
    backward = "x, z = ctx.saved_tensors; return g * z / 2 * (x == x.amax(-1, keepdim=True))"
    assert result_of(function("x", forward, backward)).verdict == "wrong"


@pytest.mark.parametrize(
    ("tangent", "verdict"), [("dx", "verified"), ("dx * dx", "wrong"), ("dx.abs()", "wrong")]
)
def test_a_forward_mode_rule_is_probed_with_random_tangents(tangent, verdict):
    source = unary("x.sin(); ctx.save_for_forward(x)", "g * x.cos()")
    source += (
        f"    @staticmethod\n    def jvp(ctx, dx):\n        return ctx.saved_tensors[0].cos() * {tangent}\n"
    )
    assert result_of(source).verdict == verdict
