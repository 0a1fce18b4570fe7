"""gradvet and PyTorch run the same generated operators, and must agree unless gradvet refuses.

For a long run on a fresh seed, set `GRADVET_EXAMPLES=20000` and pass `-s`. `GRADVET_SEED` repeats one.
"""

import os
import secrets
import warnings
from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from analyzers.runtime.contract import Breach
from analyzers.vocabulary.torch import TORCH
from analyzers.vocabulary.torch.precision import EXACT_DTYPES
from autograd_core import Tensor, record
from autograd_core.modes import Scope
from tests.differential.torch_operators import operator
from tests.support import snapshot_of

pytestmark = pytest.mark.frameworks

#: Quarters are exact in every float. There are zeros and ties, within each matrix and between them.
INPUTS = [
    np.array(rows) / 4
    for rows in (
        [[0, 3, -5], [0, 3, 2], [0, -4, 6]],
        [[0, 3, 1], [-2, 5, 0], [7, -3, -1]],
        [[2, -3, 5], [1, 7, -6], [-4, 9, 3]],
    )
]


class Failure:
    def __init__(self, error):
        self.error = error

    def __repr__(self):
        return f"raises {self.error!r}"


def in_torch(source):
    import torch

    scope = {"__name__": "generated"}
    try:
        with warnings.catch_warnings(action="ignore"), torch.enable_grad():
            exec(source, scope)
            return scope["drive"](*map(torch.tensor, INPUTS))
    except Exception as error:
        return Failure(error)


def in_gradvet(source):
    """May raise `Unsupported`. A view of guessed strides might be a copy, which counts as that too."""
    can_view = Array.can_view

    def checked_view(array, shape):
        if array.has_guessed_strides and shape != array.shape:
            raise Unsupported("the strides are a guess")
        return can_view(array, shape)

    project = Project(snapshot_of(source))
    with (
        isolated(project),
        record(),
        Scope((EXACT_DTYPES, True)),
        patch.object(Array, "can_view", checked_view),
    ):
        try:
            return invoke(
                project.module("ops.py").find("drive"), [Array(Tensor(x), TORCH) for x in INPUTS], {}
            )
        except (Raised, Breach) as error:
            if isinstance(error, Raised) and error.inferred:
                raise Unsupported(error.message) from None
            return Failure(error)


def assert_same(got, real, where="result"):
    if isinstance(got, Failure) or isinstance(real, Failure):
        ends = [one if isinstance(one, Failure) else "runs" for one in (got, real)]
        assert "runs" not in ends, f"gradvet {ends[0]}, PyTorch {ends[1]}"
    elif isinstance(real, tuple | list):
        assert isinstance(got, tuple | list) and len(got) == len(real), f"{where}: {got}, not {real}"
        for at, (one, other) in enumerate(zip(got, real, strict=True)):
            assert_same(one, other, f"{where}[{at}]")
    elif isinstance(got, Array) and real is not None:
        found = got.shape, f"torch.{got.dtype.name}"
        assert found == (real.shape, str(real.dtype)), f"{where}: {found}, not {real!r}"
        is_close = np.allclose(got.data, real.detach().double().numpy(force=True), 1e-4, 1e-4, equal_nan=True)
        assert is_close, f"{where}: {got.data}, not {real}"
        if not got.has_guessed_strides:
            assert got.strides == real.stride(), f"{where}: strides {got.strides}, not {real.stride()}"
    else:
        assert got is real, f"{where}: {got}, not {real}"


def compare(source):
    """What became of one operator."""
    try:
        got = in_gradvet(source)
    except Unsupported:
        return "refused"
    assert_same(got, in_torch(source))
    return "raises" if isinstance(got, Failure) else "runs"


def test_generated_operators_agree():
    count = int(os.environ.get("GRADVET_EXAMPLES", 0))
    start = int(os.environ.get("GRADVET_SEED", secrets.randbits(32) if count else 0))
    outcomes = {}

    @seed(start)
    @settings(
        max_examples=count or 120, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    @given(st.randoms(use_true_random=True).map(operator))
    def agree(source):
        outcomes[source] = compare(source)

    agree()
    tally = Counter(outcomes.values())
    print(f"seed {start}: {len(outcomes)} distinct operators, {dict(tally)}")
    assert tally["refused"] < 0.1 * len(outcomes) < min(tally["runs"], tally["raises"])


PRODUCT = """
import torch
class Op(torch.autograd.Function):
    @staticmethod
    {}
    def forward(ctx, x, w):
        ctx.save_for_backward(x, w)
        return torch.mm(x, w)
    @staticmethod
    {}
    def backward(ctx, g):
        x, w = ctx.saved_tensors
        return g @ w.t(), x.t() @ g
def drive(a, b, c):
    x, w = a.float().requires_grad_(), b.float().requires_grad_()
    with torch.autocast("cpu", dtype=torch.bfloat16):
        y = Op.apply(x, w)
        others = a @ b, x + y, y.prod(), x.matmul(y.sign()), torch.is_autocast_cpu_enabled()
    return y, others, torch.autograd.grad(y, (x, w), c.sign().to(y.dtype))
"""
FORWARD, BACKWARD = "@torch.amp.custom_fwd(device_type='cpu')", "@torch.amp.custom_bwd(device_type='cpu')"


@pytest.mark.parametrize(
    ("above_forward", "above_backward", "outcome"),
    [
        ("", "", "raises"),
        (FORWARD, "", "raises"),
        ("", BACKWARD, "raises"),
        (FORWARD, BACKWARD, "runs"),
        (FORWARD.replace(")", ", cast_inputs=torch.float32)"), BACKWARD, "runs"),
    ],
)
def test_autocast_agrees(above_forward, above_backward, outcome):
    assert compare(PRODUCT.format(above_forward, above_backward)) == outcome
