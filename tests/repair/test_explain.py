import json
from dataclasses import asdict

import numpy as np

from analyzers import api
from analyzers.options import Options
from tests.repair.operators import COSINE, LINEAR, planted
from tests.repair.support import unary
from tests.support import run_here, snapshot_of


def explained(source, **extras):
    explanation = api.explain(snapshot_of(source), "ops.py", "Op", Options(), runner=run_here, **extras)
    json.dumps(asdict(explanation), allow_nan=False)
    return explanation


def test_the_sections_tell_what_was_read_derived_and_compared():
    sections = explained(LINEAR).sections
    assert [line.split()[0] for line in sections["What was read"]] == ["forward", "rule"]
    assert "dL/dx = upstream @ weight" in sections["Derived gradient"]
    assert [line[:7] for line in sections["Comparison by order"]] == ["order 1", "order 2"]


def test_the_curves_are_the_written_and_the_true_derivative():
    curves = explained(planted("sign missing"), curves=True).curves
    assert np.allclose(curves["true"], -np.sin(curves["x"]))
    assert np.allclose(curves["written"], np.sin(curves["x"]))


def test_a_curve_stays_in_the_domain():
    curves = explained(unary("torch.log(x)", "return grad / x"), curves=True).curves
    assert min(curves["x"]) > 0 and np.allclose(curves["true"], 1 / np.array(curves["x"]))


def test_a_fit_descends_with_the_true_gradient_and_climbs_with_the_wrong_sign():
    losses = explained(planted("sign missing"), train=True).losses
    assert losses["written"][0] == losses["true"][0]
    assert losses["true"][-1] < losses["true"][0] / 10 and losses["written"][-1] > losses["written"][0]


def test_a_right_gradient_fits_as_the_true_one_does():
    losses = explained(COSINE, train=True).losses
    assert np.allclose(losses["written"], losses["true"])


def test_an_operator_that_cannot_be_read_is_explained_as_far_as_it_goes():
    explanation = explained(
        unary("kernels.run(x)", "return grad * x", helpers="import kernels"), curves=True, train=True
    )
    assert "unchecked" in explanation.sections["Operator"][0]
    assert not explanation.curves and not explanation.losses
