"""What the PyTorch vocabulary does for the verifier, and where it declines. None of this needs PyTorch."""

import numpy as np
import pytest

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.calls import call
from analyzers.interpreter.operations import binary
from analyzers.interpreter.outcomes import OverBudget, Unsupported
from analyzers.interpreter.state import run
from analyzers.vocabulary.lifting import lift
from analyzers.vocabulary.torch import TORCH, make_sparse
from autograd_core import Tensor, grad, ops, pause, record
from tests.support import evaluate_source
from tests.vocabulary.torch_harness import HEADER, run_gradvet


def function_of_x(expression):
    return evaluate_source(f"{HEADER}result = lambda x: {expression}")


def vector():
    return Array(Tensor([1.0, 2.0], requires_grad=True), TORCH)


@pytest.mark.parametrize(
    "snippet",
    [
        "torch.sum(x, unheard_of=True)",
        "x.sum(0, keepdim=torch.unheard_of)",
        "x.to(torch.float8_e4m3fn)",
        "x.view(torch.int64)",
        "F.gelu(x, approximate='other')",
        "F.interpolate(img, 3, mode='bilinear', antialias=True)",
        "F.embedding(rows, x, max_norm=1.0)",
        "z.real.zero_()",
        "x[:, 1:].add_(x[:, :-1])",
        "x.new((2, 3))",
        "torch.linalg.solve_triangular(A * 0, b, upper=True)",
        "x.to_sparse().exp()",
        "x.to_sparse().add_(y.to_sparse())",
        "x.values()",
        "torch.linspace(0.5, 3, 4, dtype=torch.long)",
        "z.logcumsumexp(0)",
        "torch.linalg.lu_factor(x)",
        "F.pixel_shuffle(img[:, :, :0], 2)",
        "torch.sparse_csr_tensor([0, 2], [1, 0], [1.0, 2.0])",
    ],
)
def test_what_is_not_modelled_is_not_guessed(snippet):
    with pytest.raises(Unsupported):
        run_gradvet(snippet)


@pytest.mark.parametrize(
    "snippet",
    [
        "torch.zeros(10**6, 10**6)",
        "torch.randn(10**10)",
        "torch.arange(10**12)",
        "torch.eye(10**6)",
        "x.repeat(10**5, 10**5)",
        "x.repeat_interleave(10**10)",
        "s.expand(10**12)",
        "F.pad(x, (0, 10**11))",
        "F.one_hot(rows, 10**11)",
        "F.interpolate(img, scale_factor=10**5)",
        "torch.fft.fft(x, 10**11)",
        "torch.ones(10**6, 1) * torch.ones(10**6)",
    ],
)
def test_a_huge_tensor_is_refused_before_it_is_built(snippet):
    with pytest.raises(OverBudget):
        run_gradvet(snippet)


@pytest.mark.parametrize(
    ("snippet", "thresholds"),
    [
        ("x.clamp(-7, 9)", {-7, 9}),
        ("F.relu6(x)", {0, 6}),
        ("F.hardswish(x)", {-3, 3}),
        ("x.ge(4)", {4}),
        ("torch.max(x, torch.tensor(5.0))", {5}),
    ],
)
def test_thresholds_are_noted(snippet, thresholds):
    run_gradvet(snippet)
    assert run.trace.thresholds == thresholds


@pytest.mark.parametrize(
    "cut",
    [
        "x.detach()",
        "x.data",
        "x.clone().detach_()",
        "x.clone().requires_grad_(False)",
        "torch.tensor(x)",
        "torch.tensor([x[0], x[1]])",
        "torch.from_numpy(x.numpy())",
    ],
)
@pytest.mark.parametrize(("transparent", "slope"), [(True, [2, 4]), (False, [1, 2])])
def test_detaching_does_not_cut_the_reference(cut, transparent, slope):
    function, x = function_of_x(f"({cut} * x).sum()"), vector()
    with record(), run.mode(transparent):
        assert grad(call(function, x).tensor, x.tensor).data.tolist() == slope


@pytest.mark.parametrize("expression", ["x.clone()", "x.float()", "x.roll(0)", "x.diff(0)"])
def test_nothing_requires_a_gradient_while_not_recording(expression):
    function = function_of_x(f"({expression}).requires_grad")
    with pause():
        assert call(function, vector()) is False


def test_pinned_draws_repeat():
    function = function_of_x("F.dropout(x.repeat(20)) + torch.randn(40)")
    results = []
    for seed in (1, 1, 2):
        run.pin(seed)
        results.append(call(function, vector()).data.tolist())
    assert results[0] == results[1] != results[2]


def test_division_in_cpp_does_not_truncate():
    three = Array(Tensor(3), TORCH)
    assert [binary("c/", *pair).data.item() for pair in ((three, 2), (2, three))] == [1.5, 2 / 3]


def test_a_sparse_input_gets_gradients_on_its_pattern():
    function, dense = (
        function_of_x("(x.values() ** 2).sum()"),
        Tensor(np.diag([1.0, 3.0]), requires_grad=True),
    )
    with record():
        total = call(function, make_sparse(Array(dense, TORCH), np.eye(2)))
        assert grad(total.tensor, dense).data.tolist() == [[2, 0], [0, 6]]


def test_lifting_lets_no_host_value_escape():
    values, (indices, count) = lift(lambda x: (ops.exp(x), [np.arange(2), np.int64(2)]), TORCH)(vector())
    assert [type(values), type(indices), type(count)] == [Array, Array, Array]
    with pytest.raises(Unsupported):
        lift(lambda: print, TORCH)()


@pytest.mark.parametrize(("mode", "length"), [("zero", 7), ("periodization", 5)])
def test_length_of_wavelet_coefficients(mode, length):
    assert evaluate_source(f"import pywt\nresult = pywt.dwt_coeff_len(9, 6, mode={mode!r})") == length


def test_softmax_backward_of_transformers():
    result = evaluate_source("""
        import torch
        from transformers.pytorch_utils import softmax_backward_data
        class Context:
            dim = 0
        p = torch.tensor([0.25, 0.75])
        result = softmax_backward_data(Context(), torch.tensor([1.0, 0.0]), p, 0, p)
    """)
    assert result.data.tolist() == [0.25 * 0.75, -0.25 * 0.75]
