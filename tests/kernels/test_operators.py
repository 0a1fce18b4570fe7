"""Verdicts, blame, fixes and generated tests for operators with kernels. Each fault is one edit."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.kernels.operators import ACTIVATION, HEAD, LOSS, NORM, NORM_FUNCTION, NORM_KERNELS, edited
from tests.repair.support import accusations, applied, finding_on, lines_of
from tests.support import check_source, review_sources

WRONG_SIGN = edited(NORM, "scaled - unit", "scaled + unit")
STRIDED = edited(NORM, "        dy = dy.contiguous()\n", "")


@pytest.mark.parametrize("source", [NORM, LOSS, ACTIVATION], ids=["norm", "loss", "activation"])
def test_a_right_operator_is_verified(source):
    report = check_source(source)
    assert [(one.verdict, one.reason) for one in report.operators] == [("verified", None)]
    assert not accusations(report)


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (NORM, "scaled - unit", "scaled + unit"),
        (
            NORM,
            "r * (scaled - unit * tl.sum(scaled * unit) / n)",
            "scaled - unit * tl.sum(scaled * unit) / n",
        ),
        (ACTIVATION, "tl.cos(x)", "tl.sin(x)"),
    ],
    ids=["sign", "factor", "option that only the kernel names"],
)
def test_a_slip_in_a_kernel_is_blamed_on_its_line_and_mended(source, old, new):
    wrong = edited(source, old, new)
    finding = finding_on(wrong)
    assert (finding.rule, finding.severity) == ("wrong-gradient", "error")
    assert new in lines_of(wrong, finding)
    assert applied(wrong, finding)["ops.py"] == source


@pytest.mark.parametrize(
    ("source", "old", "new", "says"),
    [
        (NORM, "cols, dx, mask=live)", "cols, dx)", "writes outside `DX`"),
        (
            NORM,
            "tl.atomic_add(DW + cols, dy * unit,",
            "tl.store(DW + cols, tl.load(DW + cols, mask=live) + dy * unit,",
            "depends on the order of its programs",
        ),
        (NORM, "cols, dx, mask=live)", "cols, dx, mask=cols < n - 1)", "leaves part of a result unwritten"),
    ],
    ids=["no mask", "race", "short mask"],
)
def test_misused_memory_is_reported_on_its_line(source, old, new, says):
    wrong = edited(source, old, new)
    finding = finding_on(wrong)
    assert (finding.rule, finding.severity) == ("kernel-memory", "error")
    assert says in finding.message
    assert new in lines_of(wrong, finding)


def test_an_accumulator_must_start_at_zero():
    wrong = edited(NORM, "torch.zeros_like(weight)", "torch.empty_like(weight)")
    finding = finding_on(wrong)
    assert "reads elements of `DW` that nothing wrote" in finding.message
    assert "tl.atomic_add" in lines_of(wrong, finding)


def test_a_forward_may_not_overhang_a_size_that_its_launcher_rounds_by_hand():
    source = edited(
        ACTIVATION, 'triton.cdiv(x.numel(), meta["BLOCK"])', '(x.numel() - 1) // meta["BLOCK"] + 1'
    )
    source = edited(source, 'min(triton.next_power_of_2(args["n"]), 128)', "128")
    assert "reads outside `X`" in finding_on(edited(source, "X + at, mask=at < n", "X + at")).message


def test_the_smallest_launch_is_named():
    wrong = edited(NORM, "cols, dx, mask=live)", "cols, dx)")
    headline, launch = finding_on(wrong).message.splitlines()
    assert "writes outside `DX`, at element 3 of 3" in headline
    assert "`norm_backward[(1,)](n=3, BLOCK=4)`" in launch
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    assert f"**{headline}**" in readme and launch in readme


def test_an_upstream_gradient_is_made_contiguous():
    finding = finding_on(STRIDED)
    assert "when the upstream gradient is expanded" in finding.message
    assert applied(STRIDED, finding)["ops.py"] == NORM


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (LOSS, "(at == label)", "(at - start == label)"),
        (LOSS, "x.new_zeros(rows, n)", "x.new_ones(rows, n)"),
        (LOSS, "grad * ctx", "ctx"),
        (ACTIVATION, "200 * tl.load(G + at,", "200 * tl.load(G + at % BLOCK,"),
    ],
    ids=["second pass", "ignored label", "upstream", "second block of a size that is capped"],
)
def test_a_fault_that_needs_a_probe_of_its_own_is_found(source, old, new):
    assert [one.verdict for one in check_source(edited(source, old, new)).operators] == ["wrong"]


def test_blocks_that_fit_only_while_they_are_short_are_reported():
    tuned = (
        '@triton.heuristics({"ROWS": lambda args: 1 + (args["n"] > 1000)})\n@triton.jit\ndef norm_backward'
    )
    source = edited(NORM, "@triton.jit\ndef norm_backward", tuned)
    source = edited(source, "DW, n, BLOCK: tl.constexpr", "DW, n, BLOCK: tl.constexpr, ROWS: tl.constexpr")
    source = edited(source, "dx = r * (", "dx = tl.full((ROWS,), r, tl.float32) * (")
    assert "blocks of shapes (2,) and (2048,)" in finding_on(source).message


def test_a_fault_of_one_tuning_is_found():
    wrong = edited(LOSS, "(at == label)", "(at == label) * (1 + BLOCK // 64)")
    assert "the autotuner takes its largest blocks" in finding_on(wrong).message


def test_a_wrapper_gives_a_kernel_only_arguments_that_fit():
    wrapper = "\ndef norm(x, weight):\n    return Norm.apply(x, weight, 1e-6)\n"
    source = NORM[: NORM.index("class RMSNorm")] + wrapper
    assert [one.verdict for one in check_source(source).operators] == ["verified"]


def test_a_change_to_a_kernel_in_another_file_is_reviewed():
    operator = {"ops.py": HEAD + "from kernels import norm_backward, norm_forward\n" + NORM_FUNCTION}
    wrong = edited(NORM_KERNELS, "scaled - unit", "scaled + unit")
    report = review_sources({**operator, "kernels.py": NORM_KERNELS}, {**operator, "kernels.py": wrong})
    (finding,) = accusations(report)
    assert (finding.path, finding.operator, finding.status) == ("kernels.py", "Norm", "new")


def test_what_is_not_modelled_is_named():
    source = edited(NORM, "tl.rsqrt(", "tl.inline_asm_elementwise(")
    (result,) = check_source(source).operators
    assert result.verdict == "unchecked"
    assert "inline_asm_elementwise" in result.reason


@pytest.mark.frameworks
def test_the_generated_test_fails_under_triton_until_the_fix(tmp_path):
    finding = finding_on(WRONG_SIGN)
    for name, source in {"wrong": WRONG_SIGN, "mended": applied(WRONG_SIGN, finding)["ops.py"]}.items():
        (tmp_path / f"{name}.py").write_text(source)
        (tmp_path / f"test_{name}.py").write_text(
            finding.evidence["test"].replace("from ops", f"from {name}")
        )
    command = [sys.executable, "-m", "pytest", "-q", "-rA", "--tb=no"]
    environment = {**os.environ, "TRITON_INTERPRET": "1"}
    said = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert "FAILED test_wrong.py::test_norm_gradient - assert" in said
    assert "PASSED test_mended.py" in said


@pytest.mark.parametrize(("statement", "is_verified"), [("del extra", True), ("pass", False)])
def test_an_output_is_only_for_logging_if_the_backward_deletes_its_gradient(statement, is_verified):
    source = edited(LOSS, "return loss.sum()", "return loss.sum(), loss.mean()")
    source = edited(source, "backward(ctx, grad):", f"backward(ctx, grad, extra):\n        {statement}")
    (result,) = check_source(source).operators
    assert (result.verdict == "verified") is is_verified


RUNNING_SUM = (
    HEAD
    + """
@triton.jit
def scan(X, Y, n, BACK: tl.constexpr):
    row, carry = tl.program_id(0) * n, 0.0
    for start in range(0, n, 32):
        at = start + tl.arange(0, 32)
        place = row + (n - 1 - at if BACK else at)
        x = tl.load(X + place, mask=at < n, other=0.0)
        tl.store(Y + place, carry + tl.cumsum(x, 0), mask=at < n)
        carry += tl.sum(x)

def launch(x, back):
    rows, n = x.shape
    y = x.new_empty(rows, n)
    scan[(rows,)](x.contiguous(), y, n, back)
    return y

class Op(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return launch(x, False)

    @staticmethod
    def backward(ctx, g):
        return launch(g, True)
"""
)


@pytest.mark.parametrize(("carried", "disagrees"), [("tl.sum(x)", False), ("tl.sum(x) * (1 - BACK)", True)])
def test_a_second_chunk_is_probed_even_past_the_budget(monkeypatch, carried, disagrees):
    monkeypatch.setattr("analyzers.verify.kernel_variants.SIZING_STEPS", 0)
    report = check_source(edited(RUNNING_SUM, "tl.sum(x)", carried))
    assert (report.operators[0].verdict != "verified", bool(report.findings)) == (disagrees, disagrees)


SQUARE = (
    HEAD
    + """
@triton.jit
def doubled_product(X, G, D, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(D + at, 2 * tl.load(X + at, mask=at < n) * tl.load(G + at, mask=at < n), mask=at < n)

class Op(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, g):
        (x,), d = ctx.saved_tensors, g.new_empty(g.shape)
        doubled_product[(1,)](x, g.contiguous(), d, x.numel(), triton.next_power_of_2(x.numel()))
        return d

def square(x):
    return Op.apply(x.contiguous())
"""
)


def test_strides_count_only_if_they_get_through_a_caller():
    assert [one.verdict for one in check_source(SQUARE).operators] == ["verified"]
    assert accusations(check_source(edited(SQUARE, "x.contiguous())", "x)")))


def test_a_masked_block_that_leaves_an_invented_array_is_no_overhang():
    source = """
@triton.jit
def first(X, Y, width, count, COLUMNS: tl.constexpr):
    row, at = tl.program_id(0), tl.arange(0, COLUMNS)
    tl.store(Y + row * count + at, tl.load(X + row * width + at, mask=at < count), mask=at < count)

class Op(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, count: int = 8):
        (rows, ctx.width), y = x.shape, x.new_empty(len(x), count)
        first[(rows, triton.cdiv(ctx.width, 8))](x.contiguous(), y, ctx.width, count, 8)
        return y

    @staticmethod
    def backward(ctx, g):
        return torch.nn.functional.pad(g, (0, ctx.width - g.shape[1])), None
"""
    assert not accusations(check_source(HEAD + source))
