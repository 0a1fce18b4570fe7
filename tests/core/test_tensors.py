import subprocess
import sys

import numpy as np
import pytest

import autograd_core
from autograd_core import Tensor, ops


@pytest.mark.parametrize(
    ("given", "held"), [("float16", float), ("uint8", int), ("complex64", complex), ("bool", bool)]
)
def test_dtypes_are_widened(given, held):
    assert Tensor(np.ones(2, given)).dtype == held


@pytest.mark.parametrize("data", ["text", None, [object()]])
def test_other_data_is_refused(data):
    with pytest.raises(TypeError, match="holds numbers"):
        Tensor(data)


def test_integers_cannot_require_a_gradient():
    with pytest.raises(TypeError, match=r"write 1\.0"):
        Tensor(1, requires_grad=True)


def test_booleans_are_computed_in_double_precision():
    assert ops.sin(True).item() == np.sin(1.0)


def test_operators_work_from_either_side():
    x = Tensor([1.0, 2.0])
    assert (np.array([3.0, 4.0]) - x).data.tolist() == [2, 2]
    assert (np.float64(2) ** x).data.tolist() == [2, 4]
    assert (~(x > 1) | (x == 5)).data.tolist() == [True, False]
    assert ops.sum([x[0], 5.0]).item() == 6


def test_an_extra_argument_is_not_overwritten():
    x = Tensor([1.0])
    with pytest.raises(TypeError):
        ops.exp([2.0], x)
    assert x.item() == 1


@pytest.mark.parametrize(
    "view",
    [
        lambda m, x: x[::-1, None, 1:],
        lambda m, x: m.reshape(x, (6, 4)),
        lambda m, x: m.moveaxis(x, 0, -1),
        lambda m, x: m.squeeze(m.transpose(x)[:1]),
        lambda m, x: m.expand_dims(m.swapaxes(x, 0, 1), 1),
        lambda m, x: m.broadcast_to(x, (5, 2, 3, 4)),
        lambda m, x: m.diagonal(x, 1, 1, 2),
    ],
)
def test_views_keep_numpys_strides(view):
    x = np.arange(24.0).reshape(2, 3, 4)
    result = view(ops, Tensor(x)).data
    assert np.shares_memory(result, x)
    assert result.strides == view(np, x).strides


def test_index_put_leaves_its_input_alone():
    x = Tensor([1, 2, 3])
    assert ops.index_put(x, [0, 0], [0.5, 1.5]).data.tolist() == [1.5, 2, 3]
    assert ops.index_put(x, [0, 0], 1, accumulate=True).data.tolist() == [3, 2, 3]
    assert x.data.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x + np.ones(2),
        lambda x: x @ x,
        lambda x: ops.sum_to(x, (2,)),
        lambda x: ops.einsum("ij,ij->k", x, x),
        lambda x: ops.einsum("ij,ji", x, x),
        lambda x: ops.tensordot(x, x, 1),
        lambda x: ops.index_put(x, [0, 1], np.ones(2)),
        lambda x: ops.split(x, 2, 1),
        lambda x: ops.cholesky(x),
        lambda x: ops.conv(x[None], np.ones((1, 5, 2))),
        lambda x: ops.max_pool(x[None], 4),
    ],
)
def test_a_shape_mismatch_is_a_value_error(call):
    with pytest.raises(ValueError, match=r"\w"):
        call(Tensor(np.ones((2, 3))))


@pytest.mark.parametrize("key", [2, [0, 5], (0, 0, 0), np.array([True]), 0.5, np.array([0.5])])
def test_a_bad_index_is_an_index_error(key):
    with pytest.raises(IndexError):
        Tensor(np.ones((2, 3)))[key]
    with pytest.raises(IndexError):
        ops.index_put(np.ones((2, 3)), key, 0.0)


def test_every_public_name_exists():
    assert set(ops.__all__) <= set(autograd_core.__all__)
    assert all(hasattr(autograd_core, name) for name in autograd_core.__all__)


def test_common_work_loads_nothing_heavy():
    script = (
        "import sys, autograd_core as a; a.erf(1.0); a.ndtr(1.0); a.gammaln(2.5);"
        "print([m for m in ('scipy', 'autograd_core.training', 'autograd_core.program') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
