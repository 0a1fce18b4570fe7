"""Every NumPy and SciPy name agrees with the real library in value, shape, dtype kind and gradient."""

import inspect
import re
import warnings

import numpy as np
import pytest
from scipy import linalg, signal, special, stats

from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.execution import execute
from analyzers.interpreter.library import lookup
from analyzers.interpreter.outcomes import OverBudget, Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import Module, Scope
from analyzers.syntax.python import lower
from analyzers.vocabulary import numpy as numpy_vocabulary
from analyzers.vocabulary import scipy as scipy_vocabulary
from analyzers.vocabulary.numpy import NUMPY
from autograd_core import NotDifferentiableError, Tensor, grad, ops, record
from tests.numpy_vocabulary.cases import CASES, DRAWS, RETIRED, variables

REAL = {"np": np, "linalg": linalg, "signal": signal, "special": special, "stats": stats}
WITHOUT_DERIVATIVE = re.compile(
    r"loggamma|ndtri_exp|ellip[ke]|wofz|exprel|[jy]ve|poch|binom|stdtr|chdtr|logm"
)
STEP = 1e-6


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def program(case):
    *steps, value = case.split("; ")
    return "\n".join([*steps, f"result = {value}"])


def real(case, values):
    scope = REAL | {name: value.copy() for name, value in values.items()}
    exec(program(case), scope)
    return scope["result"]


def interpreted(case, tensors=None):
    tensors = tensors or {name: Tensor(value) for name, value in variables().items()}
    scope = Scope(
        None,
        {name: Module(module.__name__) for name, module in REAL.items()}
        | {
            name: lookup(f"builtins.{name}")
            for name in ("int", "float", "bool", "list", "range", "isinstance")
        }
        | {name: Array(tensor, NUMPY) for name, tensor in tensors.items()},
    )
    execute(lower("case.py", 1, program(case)), scope)
    return scope.values["result"]


def pairs(ours, theirs):
    if isinstance(theirs, list | tuple):
        assert isinstance(ours, list | tuple)
        return [pair for one, other in zip(ours, theirs, strict=True) for pair in pairs(one, other)]
    return [(ours, theirs)]


def assert_same(ours, theirs):
    for one, other in pairs(ours, theirs):
        if other is None or isinstance(other, str):
            assert one == other
            continue
        one, other = np.asarray(one.data if isinstance(one, Array) else one), np.asarray(other)
        assert (one.shape, one.dtype.kind) == (other.shape, other.dtype.kind.replace("u", "i"))
        np.testing.assert_allclose(one, other, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("case", CASES)
def test_value(case):
    assert_same(interpreted(case), real(case, variables()))


@pytest.mark.parametrize("case", RETIRED)
def test_retired_name(case):
    assert_same(interpreted(case), real(RETIRED[case], variables()))


@pytest.mark.parametrize("case", [case for case in CASES if not WITHOUT_DERIVATIVE.search(case)])
def test_gradient_against_differences_of_the_real_library(case):
    rng, values = np.random.default_rng(1), variables()
    moves = {name: rng.normal(size=x.shape) for name, x in values.items() if x.dtype.kind in "fc"}
    moves["z"] = moves["z"] * (1 + 2j)
    moves["spd"] += moves["spd"].T
    ahead, behind = (
        real(
            case,
            {name: np.asarray(x + sign * moves[name]) if name in moves else x for name, x in values.items()},
        )
        for sign in (STEP, -STEP)
    )
    time = Tensor(0.0, requires_grad=True)
    with record():
        ours = interpreted(
            case, {name: x + time * moves[name] if name in moves else Tensor(x) for name, x in values.items()}
        )
        for (one, high), (_, low) in zip(pairs(ours, ahead), pairs(ours, behind), strict=True):
            if not isinstance(one, Array) or one.dtype.kind not in "fc":
                continue
            slope = (np.asarray(high) - low) / (2 * STEP)
            weights = np.where(np.isfinite(slope), rng.normal(size=one.shape), 0) * (1 + 1j)
            total = ops.sum(ops.real(ops.where(np.isfinite(slope), one.tensor, 0) * weights))
            found = grad(total, time).item() if total.requires_grad else 0
            assert found == pytest.approx(np.nansum((slope * weights).real), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("case", [case for case in CASES if WITHOUT_DERIVATIVE.search(case)])
def test_a_value_without_a_derivative_is_not_a_constant(case):
    tensors = {name: Tensor(x, requires_grad=x.dtype.kind == "f") for name, x in variables().items()}
    with record(), pytest.raises(NotDifferentiableError):
        (result,) = leaves(interpreted(case, tensors))
        grad(ops.sum(ops.real(result.tensor)), [tensors["u"], tensors["spd"]], allow_unused=True)


@pytest.mark.parametrize("case", DRAWS)
def test_draws_are_pinned_and_rightly_distributed(case):
    first = interpreted(case).data
    run.pin(0)
    assert np.array_equal(interpreted(case).data, first)
    assert (first.mean(), first.std()) == pytest.approx(DRAWS[case], abs=0.08)


def test_error_state_changes_nothing():
    case = "np.seterr(all='raise'); with np.errstate(divide='raise'): x = np.log(0.0); x"
    assert interpreted(case).data == -np.inf


def test_every_name_has_a_case():
    text = "\n".join([*CASES, *RETIRED, *DRAWS, inspect.getsource(test_error_state_changes_nothing)])
    spelled = set(re.findall(r"[\w.]+(?=\()", text))
    names = {f"np.{name}" for name in numpy_vocabulary.functions(NUMPY)} | set(
        scipy_vocabulary.functions(NUMPY)
    )
    assert names - spelled == set()


@pytest.mark.parametrize(
    "case",
    [
        "np.pad(m, 1, 'mean')",
        "np.ravel(m, 'K')",
        "np.exp(m, where=b)",
        "np.gradient(w, edge_order=2)",
        "np.sum(m, no_such_option=1)",
        "np.zeros(3, 'U4')",
        "np.lib.stride_tricks.as_strided(w, (9,), w.strides)",
        "m.view(np.int64)",
        "np.load('x.npy')",
        "m.tofile('x')",
    ],
)
def test_what_is_not_modelled_is_not_guessed(case):
    with pytest.raises(Unsupported):
        interpreted(case)


@pytest.mark.parametrize(
    "case",
    ["np.sum(m, 2)", "np.split(w, 4)", "np.add(m, w)", "np.add(i, 0.5, out=i)", "np.einsum('...j->j', m)"],
)
def test_raises_where_numpy_does(case):
    with pytest.raises((ValueError, TypeError)):
        real(case, variables())
    with pytest.raises(Raised):
        interpreted(case)


@pytest.mark.parametrize(
    "case",
    ["np.zeros((10**5, 10**5))", "np.arange(1e12)", "np.tile(m, 10**9)", "np.pad(m, 10**6)", "np.eye(10**6)"],
)
def test_huge_arrays_are_refused_before_they_are_built(case):
    with pytest.raises(OverBudget):
        interpreted(case)


def test_clipping_notes_its_thresholds():
    interpreted("np.clip(m, -2, 3.5), np.maximum(0.25, m), np.greater(m, 7)")
    assert run.trace.thresholds == {-2, 3.5, 0.25, 7}


def test_signatures_have_the_real_names_and_defaults():
    functions = numpy_vocabulary.functions(NUMPY) | scipy_vocabulary.functions(NUMPY)
    assert list(inspect.signature(functions["std"]).parameters)[:5] == ["a", "axis", "dtype", "out", "ddof"]
    assert inspect.signature(functions["split"]).parameters["axis"].default == 0
    assert str(inspect.signature(functions["stats.t.pdf"])) == "(x, df, loc=0, scale=1)"
