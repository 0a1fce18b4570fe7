"""The real frameworks reproduce each finding, accept each fix, and agree at singular points."""

import math
import sys
from types import ModuleType

import numpy as np
import pytest

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from analyzers.pipeline.plain import subject_in
from analyzers.plain.engine import evaluate
from analyzers.plain.subjects import Sample
from autograd_core import Tensor
from tests.plain.cases import NONFINITE, SOFTPLUS, source
from tests.support import review_sources, snapshot_of

pytestmark = pytest.mark.frameworks


def loaded(text):
    module = ModuleType("ops")
    exec(text, vars(module))
    return module


@pytest.mark.parametrize(
    "text", [*(one[0] for one in NONFINITE.values()), SOFTPLUS], ids=[*NONFINITE, "softplus"]
)
def test_the_pasted_test_fails_until_the_fix(text, monkeypatch):
    (finding,) = review_sources({}, text).findings
    monkeypatch.setitem(sys.modules, "ops", loaded(text))
    with pytest.raises((AssertionError, RuntimeError), match=r"^$|Jacobian mismatch"):
        loaded(finding.evidence["test"]).test_f_gradient()
    if fix := finding.suggestion:
        lines = text.split("\n")
        lines[fix.line - 1 : fix.end_line] = [fix.text]
        monkeypatch.setitem(sys.modules, "ops", loaded("\n".join(lines)))
        loaded(finding.evidence["test"]).test_f_gradient()


BOTH = """
    m.abs(x); m.sqrt(x); x ** 0.5; x ** 2; x ** 0; x ** x; m.linalg.norm(x); m.linalg.norm(x) ** 2
    m.atan2(x, x * 2); m.hypot(x, x); m.maximum(x, x * 0); x.max(); m.sqrt(m.maximum(x, x * 0))
    m.clip(x, 0, 1)
    m.sqrt(m.clip(x, 0, 1)); m.acos(m.clip(x, -1, 1)); m.floor(m.sqrt(x)) + x; m.where(x > 0, x, m.exp(x))
    1 / (1 + m.exp(x)); m.where(x > 0, m.log(x), x); m.where(x == 0, x, 1 / x); m.sign(x) * m.sqrt(m.abs(x))
"""


def real_gradient(framework, function, point, weights):
    if framework == "torch":
        import torch

        x = torch.tensor(point, requires_grad=True)
        return torch.autograd.grad((function(x).flatten() * torch.tensor(weights)).sum(), x)[0].numpy()
    import jax

    total = jax.grad(lambda x: (function(x).ravel() * weights.astype("float32")).sum())
    return np.asarray(total(np.array(point, "float32")))


@pytest.mark.parametrize("framework", ["torch", "jax"])
@pytest.mark.parametrize("expression", [one.strip() for one in BOTH.strip().replace("\n", ";").split(";")])
def test_singular_points(framework, expression):
    text = source(
        framework, "return " + expression.replace("m.", "torch." if framework == "torch" else "jnp.")
    )
    project = Project(snapshot_of(text))
    for point in ([0.0, 0.0], [1.0, 0.0], [-1.0, 1.0], [100.0, 2.0]):
        with isolated(project, math.inf):
            subject = subject_in(project, "ops.py", "f")
            outcome = evaluate(subject, Sample({"x": Array(Tensor(point), subject.entry.flavor)}))
        assert outcome.refusal is None
        if outcome.is_finite:
            true = real_gradient(framework, loaded(text).f, point, outcome.weights)
            np.testing.assert_allclose(outcome.gradients[0], true, rtol=1e-4, atol=1e-6, err_msg=str(point))
