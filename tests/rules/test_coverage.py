"""Which tests reach an operator, and to what order."""

import pytest

from analyzers.coverage.orders import order_of
from analyzers.coverage.spellings import in_derivatives_yaml, in_mxnet, in_paddle
from analyzers.rules.missing_tests import CUBE
from tests.support import check_source, review_sources

WRAPPED = CUBE + "\ndef cube(x):\n    return Cube.apply(x)\n"
LAYER = """
from pkg.ops import cube as cubed

class Layer(Module):
    def forward(self, x):
        return cubed(x)
"""


def order_with(others):
    base = {"pkg/__init__.py": "", **others}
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
    "skipped on some machines": (1, "@pytest.mark.skipif(NO_GPU)\ndef test_a():\n    gradcheck(cube, x)"),
    "parametrised": (2, "@parametrize('f', [\n    Cube.apply,\n])\ndef test_a(f):\n    gradgradcheck(f, x)"),
    "parametrised by checker": (
        2,
        "@parametrize('check', [gradcheck, gradgradcheck])\ndef test_a(check):\n    check(cube, x)",
    ),
    "table of names": (1, "OPS = ['cube']\ndef test_a():\n    for op in OPS:\n        gradcheck(get(op), x)"),
    "helper": (2, "def check(f):\n    gradgradcheck(f, x)\ndef test_a():\n    check(cube)"),
    "fixture": (1, "@fixture\ndef op():\n    return cube\ndef test_a(op):\n    gradcheck(op, x)"),
    "set-up": (
        1,
        "class TestA(Case):\n  def setUp(self):\n    self.f = cube\n"
        "  def test_a(self):\n    gradcheck(self.f, x)",
    ),
    "base class": (
        2,
        "class Base:\n  def test_a(self):\n    gradgradcheck(self.f, x)\nclass TestCube(Base):\n  f = cube",
    ),
}


@pytest.mark.parametrize(("order", "text"), SUITES.values(), ids=SUITES)
def test_one_file(order, text):
    assert order_with({"tests/test_ops.py": text}) == order


def test_through_a_module_in_another_file():
    test = "def test_a():\n    Layer()(x).sum().backward()"
    assert order_with({"pkg/layers.py": LAYER, "tests/test_layers.py": test}) == 1


def test_through_the_name_in_a_registry():
    files = {"pkg/layers.py": LAYER.replace("class", "@LAYERS.register('cubic')\nclass")}
    assert order_with({**files, "test_a.py": "def test_a():\n    gradcheck(build('cubic'), x)"}) == 1


def test_the_variables_of_an_example_lead_to_no_test():
    test = "def test_a(model):\n    gradgradcheck(model, x)"
    assert order_with({"examples/demo.py": "model = cube(x)", "tests/test_a.py": test}) == 0


def test_a_training_script_is_no_test():
    assert order_with({"train.py": "def train():\n    cube(x).sum().backward()"}) == 0


def test_through_a_table_and_a_helper_in_other_files():
    files = {
        "tests/table.py": "OPS = [Info(cube)]",
        "tests/helpers.py": "def check(op):\n    gradgradcheck(op, x)",
        "tests/test_all.py": "from table import OPS\nimport helpers\n"
        "@ops(OPS)\ndef test_a(op):\n    helpers.check(op)",
    }
    assert order_with(files) == 2


def test_through_a_fixture_or_the_package_s_own_checker():
    fixture = "@fixture\ndef examine():\n    return lambda f: gradgradcheck(f, x)"
    assert order_with({"conftest.py": fixture, "test_a.py": "def test_a(examine):\n    examine(cube)"}) == 2
    test = "from pkg.tools import check_op\ndef test_a():\n    check_op(cube)"
    assert order_with({"pkg/tools.py": "def check_op(f):\n    gradcheck(f, x)", "test_a.py": test}) == 1


def test_check_does_not_look():
    report = check_source(CUBE)
    assert (report.operators[0].tested_order, report.findings) == (None, [])


@pytest.mark.parametrize(
    ("order", "code"),
    [
        (0, "x.requires_grad_()\noptimizer.zero_grad()\nupgrade(x)"),
        (1, "check_grads(f, (x,), order=1)"),
        (1, "check_grads(f, (x,), 1)"),
        (2, "check_grads(f, (x,), 2)"),
        (2, "check_grads(f)(x)"),
        (1, "jax.grad(f)(x)\njax.grad(g)(x)"),
        (2, "jax.grad(jax.grad(f))(x)"),
        (2, "jax.jacfwd(jax.vmap(jax.grad(f)))(x)"),
        (2, "first = grad(f)\nsecond = grad(first)"),
        (1, "g = autograd.grad(y, x, create_graph=True)"),
        (2, "g = autograd.grad(y, x, create_graph=True)\ng.backward()"),
        (2, "gradient_check.check_double_backward(f, x)"),
        (1, "check_numeric_gradient(symbol, x)"),
    ],
)
def test_orders(order, code):
    assert order_of(code) == order


def test_python_names_of_compiled_operators():
    assert "arcsinh" in in_mxnet("_npi_arcsinh", "")
    assert in_mxnet("Activation(mish)", "") == {"mish"}
    assert "minus" in in_mxnet("sub", '.add_alias("_minus")')
    assert in_paddle("CudaHardSwishGradFunctor(complex)", "") == {"hardswish", "hard_swish"}
    assert "erfcx" in in_derivatives_yaml("special_erfcx.out", "")
