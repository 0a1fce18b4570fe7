"""Every public JAX name agrees with real JAX in value, shape, dtype kind and gradient."""

import re
import warnings
from importlib import import_module

import numpy as np
import pytest

from analyzers.interpreter.arrays import Array, DType
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.library import lookup
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import Module, Scope
from analyzers.syntax.python import lower
from analyzers.vocabulary.jax import JAX, PUBLIC
from autograd_core import Tensor, grad, ops, record
from tests.jax_dialect.cases import BORROWED, CASES
from tests.numpy_vocabulary.cases import variables
from tests.numpy_vocabulary.test_conformance import pairs

pytestmark = pytest.mark.frameworks
jax = pytest.importorskip("jax")

MODULES = {
    "jax": "jax",
    "jnp": "jax.numpy",
    "lax": "jax.lax",
    "private": "jax._src.lax.linalg",
    "windowed": "jax._src.lax.windowed_reductions",
}
BUILTINS = ("int", "float", "bool", "complex", "list", "range", "isinstance")
#: Real JAX compiles every new call, so each borrowed name gets only this many.
CALLS_PER_NAME = 2
STEP = 1e-6


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64(True), np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


def real(case, values):
    scope = {short: import_module(name) for short, name in MODULES.items()}
    return eval(case, scope | {name: jax.device_put(value) for name, value in values.items()})


def interpreted(case, tensors):
    names = {short: Module(name) for short, name in MODULES.items()}
    names |= {name: lookup(f"builtins.{name}") for name in BUILTINS}
    names |= {name: Array(tensor, JAX) for name, tensor in tensors.items()}
    return evaluate(lower("case.py", 1, case)[0].value, Scope(None, names))


def compare(case):
    """The derivative along one direction is compared with differences of real JAX's values."""
    rng, values = np.random.default_rng(1), variables()
    moves = {name: rng.normal(size=x.shape) for name, x in values.items() if x.dtype.kind in "fc"}
    moves["z"] = moves["z"] * (1 + 2j)
    moves["spd"] += moves["spd"].T
    theirs, ahead, behind = (
        real(case, {name: x + step * moves[name] if name in moves else x for name, x in values.items()})
        for step in (0, STEP, -STEP)
    )
    time = Tensor(0.0, requires_grad=True)
    with record():
        ours = interpreted(
            case, {name: x + time * moves[name] if name in moves else Tensor(x) for name, x in values.items()}
        )
        rows = zip(pairs(ours, theirs), pairs(ours, ahead), pairs(ours, behind), strict=True)
        for (one, other), (_, high), (_, low) in rows:
            if isinstance(one, DType):
                assert one.name == np.dtype(other).name, case
            elif isinstance(one, str | None):
                assert one == other, case
            else:
                assert_same(one, np.asarray(other), (np.asarray(high) * 1 - np.asarray(low) * 1), time, case)


def assert_same(one, other, change, time, case):
    value = np.asarray(one.data if isinstance(one, Array) else one)
    assert (value.shape, value.dtype.kind) == (other.shape, other.dtype.kind.replace("u", "i")), case
    is_double = other.dtype.name in ("float64", "complex128")
    np.testing.assert_allclose(value, other, rtol=1e-8 if is_double else 1e-6, atol=1e-11, err_msg=case)
    if isinstance(one, Array) and is_double:
        finite = np.isfinite(change)
        weights = np.where(finite, np.random.default_rng(2).normal(size=one.shape), 0) * (1 + 1j)
        total = ops.sum(ops.real(ops.where(finite, one.tensor, 0) * weights))
        found = grad(total, time, allow_unused=True) if total.requires_grad else None
        expected = np.nansum((change * weights).real) / (2 * STEP)
        assert (0 if found is None else found.item()) == pytest.approx(expected, rel=1e-5, abs=1e-6), case


def accepted(case):
    try:
        real(case, variables())
    except (TypeError, ValueError, AttributeError, NotImplementedError):
        return False
    return True


def spelled(text):
    return set(re.findall(r"[\w.]+(?=\()", text))


def short_names():
    full = [f"{module}.{name}" for module, table in PUBLIC.items() for name in table]
    renamed = {
        "jax.numpy.": "jnp.",
        "jax.lax._": "windowed._",
        "jax.lax.linalg.sym": "private.sym",
        "jax.lax.linalg.lu_solve": "private.lu_solve",
        "jax.lax.": "lax.",
    }
    for prefix, short in renamed.items():
        full = [name.replace(prefix, short) for name in full]
    return full


@pytest.mark.parametrize("case", CASES)
def test_written_case(case):
    compare(case)


@pytest.mark.parametrize("name", sorted(set(short_names()) - spelled("\n".join(CASES))))
def test_every_other_name_has_a_numpy_case(name):
    candidates = (case for case in BORROWED if case.startswith(f"{name}(") and accepted(case))
    cases = [case for _, case in zip(range(CALLS_PER_NAME), candidates, strict=False)]
    assert cases, f"no case calls {name}"
    for case in cases:
        compare(case)


@pytest.mark.parametrize(
    "case",
    [
        "lax.add(m, v)",
        "lax.select(b, m, s)",
        "lax.clamp(v, m, s)",
        "jnp.expand_dims(m, None)",
        "jax.grad(jnp.sin)(v)",
    ],
)
def test_raises_where_jax_does(case):
    assert not accepted(case)
    with pytest.raises(Raised):
        interpreted(case, {name: Tensor(x) for name, x in variables().items()})


@pytest.mark.parametrize("case", ["v[i + 5]", "v.at[7].set(0)", "jnp.linalg.cholesky(-spd)"])
def test_what_jax_tolerates_is_never_taken_for_an_error(case):
    assert accepted(case)
    with pytest.raises(Unsupported):
        interpreted(case, {name: Tensor(x) for name, x in variables().items()})
