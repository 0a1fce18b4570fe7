"""The forwards that are read from PyTorch's wheel, or written for ATen's own operators, against PyTorch."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from analyzers.dialects.discovery import operators_in
from analyzers.dialects.torch_yaml.aten import in_python
from analyzers.dialects.torch_yaml.choosing import Chooser, sampled
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.outcomes import Stop
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from analyzers.source.on_disk import Folder

pytestmark = pytest.mark.frameworks
#: These draw random numbers.
RANDOM = ("rrelu", "dropout", "bernoulli", "normal", "uniform", "random", "cauchy", "geometric")
#: The sign of each of their vectors is arbitrary.
UP_TO_SIGN = ("_linalg_svd", "_linalg_eigh")
#: The wheel's decomposition counts labels after the first -1, also when PyTorch itself runs it.
DIFFERING = {"multilabel_margin_loss_forward"}


@cache
def entries():
    snapshot = Folder(str(Path(find_spec("torch").origin).parents[1]))
    return operators_in(Project(snapshot), "torchgen/packaged/autograd/derivatives.yaml", lambda *lines: True)


def real(value):
    import torch

    if isinstance(value, list):
        return [real(item) for item in value]
    return torch.tensor(value.data.copy()) if isinstance(value, Array) else value


def comparisons(operator):
    """Both results of each call that gradvet can run, and that PyTorch can on a CPU."""
    import torch

    schema = operator.entry.schema
    overload = getattr(getattr(torch.ops.aten, schema.name), schema.overload[1:] or "default")
    inputs = Chooser(operator.formulas).choose()
    for call in inputs.calls():
        named = operator.formulas.given(sampled(call, inputs.main))
        try:
            expected = overload(**{name: real(value) for name, value in named.items()})
        except (RuntimeError, TypeError):
            continue
        expected = dict(zip(schema.outputs, expected if schema.outputs[1:] else [expected], strict=True))
        found = operator.formulas.outputs(named)
        for name in operator.entry.live_outputs:
            theirs = expected[name] if isinstance(expected[name], list) else [expected[name]]
            yield from zip(leaves(found[name]), theirs, strict=False)


def test_forwards_agree_with_the_real_operators():
    compared, differing = set(), set()
    for operator in entries():
        name = operator.entry.schema.name
        if in_python(name) or any(word in name for word in RANDOM):
            continue
        try:
            with isolated(operator.project, np.inf):
                pairs = list(comparisons(operator))
        except Stop:
            continue
        for ours, theirs in pairs:
            compared.add(operator.name)
            theirs = theirs.resolve_conj().resolve_neg().to_dense().numpy()
            ours, theirs = (abs(one) if name in UP_TO_SIGN else one for one in (ours.data, theirs))
            if ours.shape != theirs.shape or not np.allclose(ours, theirs, atol=1e-6, equal_nan=True):
                differing.add(operator.name)
    assert differing == DIFFERING
    assert len(compared) > 120
