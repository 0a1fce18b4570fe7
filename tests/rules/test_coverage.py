"""Which tests reach an operator, and to what order."""

import pytest

from analyzers.coverage.spellings import in_derivatives_yaml, in_mxnet, in_paddle
from analyzers.rules.missing_tests import CUBE
from tests.support import check_source, review_sources

JAX = """
import jax

@jax.custom_jvp
def cube(x):
    return x**3

cube.defjvps(lambda t, y, x: t * 3 * x**2)
"""

WRAPPED = CUBE + "\ndef cube(x):\n    return Cube.apply(x)\n"
HEADER = """
import pytest, torch, unittest
from pytest import fixture
from torch import sin
from torch.autograd import gradcheck, gradgradcheck
from pkg.ops import Cube, cube
parametrize = pytest.mark.parametrize
x = torch.linspace(1, 2, 3, dtype=torch.float64, requires_grad=True)
"""
LAYER = """
from torch.nn import Module
from pkg.ops import cube as cubed

class Layer(Module):
    def forward(self, x):
        return cubed(x)
"""


def order_with(others):
    base = {path: HEADER * ("test" in path) + text for path, text in others.items()} | {"pkg/__init__.py": ""}
    report = review_sources(base, {**base, "pkg/ops.py": WRAPPED})
    return report.operators[0].tested_order


SUITES = {
    "comment": (0, "def test_a():\n    # Cube\n    '''Like cube.'''\n    gradcheck(sin, x)"),
    "only imported": (0, "from pkg.ops import cube\ndef test_a():\n    gradcheck(sin, x)"),
    "forward only": (0, "def test_a():\n    with torch.no_grad():\n        cube(x.requires_grad_())"),
    "a neighbour differentiates": (0, "def test_a():\n    cube(x)\ndef test_b():\n    gradgradcheck(sin, x)"),
    "a neighbouring method differentiates": (
        0,
        "class TestAll:\n  def test_a(self):\n    cube(x)\n  def test_b(self):\n    gradcheck(sin, x)",
    ),
    "skipped": (0, "@pytest.mark.skip(reason='slow')\ndef test_a():\n    gradcheck(cube, x)"),
    "a helper's name is no evidence": (
        0,
        "def check_grad(f):\n    f(x)\ndef test_a():\n    check_grad(cube)",
    ),
    "under a guard": (
        1,
        "try:\n  import scipy\nexcept ImportError:\n  pass\nelse:\n  def test_a(): gradcheck(cube, x)\n"
        "  class TestB:\n    def test_b(self):\n      gradgradcheck(sin, x)",
    ),
    "wrapper": (1, "def test_a():\n    cube(x).sum().backward()"),
    "alias": (1, "from pkg.ops import cube as f\ndef test_a():\n    gradcheck(f, x)"),
    "skipped on some machines": (
        1,
        "@pytest.mark.skipif(not torch.cuda.is_available())\ndef test_a():\n    gradcheck(cube, x)",
    ),
    "parametrised": (2, "@parametrize('f', [\n    Cube.apply,\n])\ndef test_a(f):\n    gradgradcheck(f, x)"),
    "parametrised by checker": (
        2,
        "@parametrize('check', [gradcheck, gradgradcheck])\ndef test_a(check):\n    check(cube, x)",
    ),
    "table of names": (
        1,
        "from pkg import ops\nOPS = ['cube']\n"
        "def test_a():\n    for op in OPS:\n        gradcheck(getattr(ops, op), x)",
    ),
    "helper": (2, "def check(f):\n    gradgradcheck(f, x)\ndef test_a():\n    check(cube)"),
    "fixture": (1, "@fixture\ndef op():\n    return cube\ndef test_a(op):\n    gradcheck(op, x)"),
    "set-up": (
        1,
        "class TestA(unittest.TestCase):\n  def setUp(self):\n    self.f = cube\n"
        "  def test_a(self):\n    gradcheck(self.f, x)",
    ),
    "base class": (
        2,
        "class Base:\n  def test_a(self):\n    gradgradcheck(self.f, x)\n"
        "class TestCube(Base):\n  f = staticmethod(cube)",
    ),
    "another function is differentiated": (0, "def test_a():\n    cube(x)\n    gradgradcheck(sin, x)"),
    "a graph that is kept": (
        1,
        "def test_a():\n    torch.autograd.grad(cube(x).sum(), x, create_graph=True)",
    ),
    "a graph that is used": (
        2,
        "def test_a():\n    torch.autograd.grad(cube(x).sum(), x, create_graph=True)[0].sum().backward()",
    ),
    "an unknown checker": (None, "import kit\ndef test_a():\n    assert kit.examine(cube(x))"),
    "an unknown checker calls it": (None, "import kit\ndef test_a():\n    kit.examine(cube)"),
    "an unknown base class": (None, "import kit\nclass TestA(kit.OpTest):\n    f = cube"),
    "on another device": (
        None,
        "def test_a():\n    y = cube(x)\n"
        "    if torch.backends.mps.is_available():\n        y.sum().backward()",
    ),
}


@pytest.mark.parametrize(("order", "text"), SUITES.values(), ids=SUITES)
def test_one_file(order, text):
    assert order_with({"tests/test_ops.py": text}) == order


def test_through_a_module_in_another_file():
    test = "from pkg.layers import Layer\ndef test_a():\n    Layer()(x).sum().backward()"
    assert order_with({"pkg/layers.py": LAYER, "tests/test_layers.py": test}) == 1


def test_a_name_in_a_registry_may_lead_to_a_test():
    files = {"pkg/layers.py": LAYER.replace("class", "@LAYERS.register('cubic')\nclass")}
    assert order_with({**files, "test_a.py": "def test_a():\n    gradcheck(build('cubic'), x)"}) is None


def test_the_variables_of_an_example_lead_to_no_test():
    test = "def test_a(model):\n    gradgradcheck(model, x)"
    assert order_with({"examples/demo.py": "model = cube(x)", "tests/test_a.py": test}) == 0


def test_a_training_script_is_no_test():
    assert order_with({"train.py": "def train():\n    cube(x).sum().backward()"}) == 0


def test_through_a_table_and_a_helper_in_other_files():
    files = {
        "tests/table.py": "OPS = [cube]",
        "tests/helpers.py": "def check(op):\n    gradgradcheck(op, x)",
        "tests/test_all.py": "from table import OPS\nimport helpers\n"
        "@parametrize('op', OPS)\ndef test_a(op):\n    helpers.check(op)",
    }
    assert order_with(files) == 2


def test_through_a_fixture_or_the_package_s_own_checker():
    fixture = "@fixture\ndef examine():\n    return lambda f: gradgradcheck(f, x)"
    assert order_with({"conftest.py": fixture, "test_a.py": "def test_a(examine):\n    examine(cube)"}) == 2
    test = "from pkg.tools import check_op\ndef test_a():\n    check_op(cube)"
    assert (
        order_with(
            {
                "pkg/tools.py": "import torch\ndef check_op(f):\n"
                "    f(torch.ones(2, requires_grad=True)).sum().backward()",
                "test_a.py": test,
            }
        )
        == 1
    )


def test_check_does_not_look():
    report = check_source(CUBE)
    assert (report.operators[0].tested_order, report.findings) == (None, [])


JAX_HEADER = (
    "import jax\nfrom jax.test_util import check_grads\nfrom ops import cube as f\ndef test_a():\n    "
)
HIPS = """
from autograd.extend import defvjp, primitive

@primitive
def cube(x):
    return x**3

defvjp(cube, lambda ans, x: lambda g: g * 3 * x**2)
"""
HIPS_HEADER = JAX_HEADER.replace("import jax", "from autograd import grad").replace("jax.", "autograd.")


@pytest.mark.parametrize(
    ("order", "code"),
    [
        (0, "jax.jit(f)(1.5)"),
        (1, "check_grads(f, (1.5,), order=1)"),
        (2, "check_grads(f, (1.5,), 2)"),
        (1, "jax.grad(f)(1.5), jax.grad(f)(2.5)"),
        (1, "jax.jvp(f, (1.5,), (1.0,))"),
        (2, "jax.jvp(jax.grad(f), (1.5,), (1.0,))"),
        (2, "jax.grad(jax.grad(f))(1.5)"),
        (2, "jax.hessian(f)(1.5)"),
    ],
)
def test_orders_in_jax(order, code):
    report = review_sources(
        {}, {"ops.py": JAX, "test_a.py": JAX_HEADER + code}, select=["missing-gradient-test"]
    )
    assert report.operators[0].tested_order == order


@pytest.mark.parametrize(
    ("order", "code"),
    [
        (1, "grad(f)(1.5)"),
        (2, "grad(grad(f))(1.5)"),
        (2, "check_grads(f)(1.5)"),
        (1, "check_grads(f, order=1)(1.5)"),
    ],
)
def test_orders_in_hips_autograd(order, code):
    report = review_sources(
        {}, {"ops.py": HIPS, "test_a.py": HIPS_HEADER + code}, select=["missing-gradient-test"]
    )
    assert report.operators[0].tested_order == order


def test_python_names_of_compiled_operators():
    assert "arcsinh" in in_mxnet("_npi_arcsinh", "")
    assert in_mxnet("Activation(mish)", "") == {"mish"}
    assert "minus" in in_mxnet("sub", '.add_alias("_minus")')
    assert in_paddle("CudaHardSwishGradFunctor(complex)", "") == {"hardswish", "hard_swish"}
    assert "erfcx" in in_derivatives_yaml("special_erfcx.out", "")
