"""What JAX's engine refuses is wrong, and what it takes is not. The expected values are real JAX's."""

from textwrap import dedent

import numpy as np
import pytest

from analyzers.interpreter.outcomes import Unsupported
from tests.jax_dialect.engine_cases import RIGHT, WRONG
from tests.support import check_source, evaluate_source

HEADER = "from functools import partial\nimport jax\nimport jax.numpy as jnp\nfrom jax import lax\n"


def verdict(sources):
    """No fix is searched for when only this rule is selected."""
    (operator,) = check_source(sources, select=["naming-consistency"]).operators
    return operator.verdict


@pytest.mark.parametrize("name", WRONG)
def test_wrong(name):
    assert verdict(HEADER + dedent(WRONG[name])) == "wrong"


@pytest.mark.parametrize("name", RIGHT)
def test_right(name):
    assert verdict(HEADER + dedent(RIGHT[name])) == "verified"


@pytest.mark.parametrize(("version", "expected"), [("0.3.15", "verified"), ("0.10.2", "wrong")])
def test_an_earlier_copy_of_jax_is_spared_today_s_checks(version, expected):
    sources = {
        "jax/__init__.py": "",
        "jax/version.py": f'__version__ = "{version}"\n',
        "jax/_src/extras.py": HEADER + dedent(WRONG["an integer tangent"]),
    }
    assert verdict(sources) == expected


@pytest.mark.parametrize(
    ("function", "slope"),
    [
        ("jnp.abs(x)", 1),
        ("lax.abs(x)", 1),
        ("jnp.linalg.norm(x[None])", np.nan),
        ("jnp.linalg.norm(x[None], 1)", 1),
        ("jnp.hypot(x, 0.0)", 0.5),
        ("jax.nn.leaky_relu(x)", 1),
        ("jax.nn.relu6(x + 6)", 0),
        ("jax.nn.hard_tanh(x - 1)", 1),
        ("lax.clamp(0.0, x, 1.0)", 0),
    ],
)
def test_jax_s_own_slope_at_zero(function, slope):
    found = evaluate_source(f"{HEADER}result = jax.grad(lambda x: {function})(0.0)")
    np.testing.assert_equal(found.data, slope)


@pytest.mark.parametrize(
    ("expression", "dtype"),
    [
        ("jnp.ones(2, jnp.bfloat16) * jnp.ones(2, jnp.float16)", "float32"),
        ("jnp.add(jnp.ones(2, jnp.uint8), jnp.ones(2, jnp.int8))", "int16"),
        ("jnp.ones(2, jnp.float16) + jnp.ones((), jnp.float32)", "float32"),
        ("jnp.ones(2, jnp.float32) * jnp.arange(2) * jnp.sqrt(2.0)", "float32"),
        ("jnp.ones(2, jnp.complex64) - jnp.ones(2)", "complex128"),
        ("jnp.abs(jnp.ones(2, jnp.complex64))", "float32"),
        ("jax.nn.one_hot(1, 3, dtype=jnp.int32)", "int32"),
        ("jax.nn.one_hot(1, 3, dtype=bool)", "bool"),
    ],
)
def test_dtype(expression, dtype):
    assert evaluate_source(f"{HEADER}result = {expression}").dtype.name == dtype


@pytest.mark.parametrize("expression", ["jnp.sum([x, x])", "x[[0, 1]]", "x * [1, 2]"])
def test_a_list_is_no_array(expression):
    source = f"{HEADER}def attempt(x):\n try:\n  {expression}\n except TypeError:\n  return 'raises'\n"
    assert evaluate_source(source + "result = attempt(jnp.ones(2))") == "raises"


def test_an_integer_division_by_zero_is_refused():
    with pytest.raises(Unsupported):
        evaluate_source(f"{HEADER}result = jnp.arange(3) // 0")
