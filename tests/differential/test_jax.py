"""gradvet and real JAX agree on generated operators: on values, on gradients, and on whether they raise.

`GRADVET_EXAMPLES=5000 GRADVET_SEED=1 pytest -s -m frameworks tests/differential/test_jax.py` is a long run.
"""

import os
import warnings
from collections import Counter

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings

from analyzers.dialects.jax import discover
from analyzers.dialects.jax.custom import per_leaf
from analyzers.interpreter.arrays import Array, leaves, map_leaves, tensor_of
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from analyzers.runtime.contract import Breach
from analyzers.runtime.engine import fit, is_inexact, transpose
from analyzers.vocabulary.jax import JAX
from autograd_core import Tensor
from tests.differential.jax_operators import HEADER, operators
from tests.support import snapshot_of

pytestmark = pytest.mark.frameworks
jax = pytest.importorskip("jax")

EXAMPLES = int(os.environ.get("GRADVET_EXAMPLES", 100))
SEED = int(os.environ.get("GRADVET_SEED", 0))
UPSTREAM = [np.array([0.9, -0.4, 1.7]), np.array([-1.1, 0.6, 0.2])]


def converted(value, make):
    """Unlike JAX's own map, this keeps a dictionary's order."""
    if isinstance(value, dict):
        return {key: converted(item, make) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(converted(item, make) for item in value)
    return make(value) if isinstance(value, np.ndarray) else value


def floats(tree):
    return [leaf for leaf in jax.tree.leaves(tree) if jax.numpy.result_type(leaf).kind == "f"]


def in_jax(case):
    """The float outputs, then the gradients of the float arrays that are needed."""
    module = {}
    exec(case.source, module)
    arguments = converted(case.arguments, jax.numpy.asarray)

    def loss(chosen):
        outputs = floats(module["f"](**arguments | chosen))
        return outputs[: 1 if case.uses_one else None], outputs

    used, pull, outputs = jax.vjp(loss, {name: arguments[name] for name in case.needed}, has_aux=True)
    (gradients,) = pull(UPSTREAM[: len(used)])
    found = jax.tree.leaves([gradients[name] for name in case.needed])
    return outputs + [one for one in map(np.asarray, found) if one.dtype != jax.float0]


def in_gradvet(case):
    project = Project(snapshot_of(case.source))
    with isolated(project):
        (operator,) = discover(project, "ops.py", lambda line, end_line: True)
        operator.prepare()
        arguments = converted(case.arguments, lambda data: Array(Tensor(data), JAX))
        chosen = [jax.tree.map(lambda leaf: leaf, arguments[name]) for name in case.needed]
        inputs, found = leaves(chosen), {}

        def upstream(outputs):
            supply = iter([UPSTREAM[0], UPSTREAM[1] * (not case.uses_one)])
            return [y.like(Tensor(next(supply))) if is_inexact(y) else None for y in leaves(outputs)]

        def linear(tangents):
            supply = iter(tangents)
            nested = map_leaves(lambda leaf: next(supply), chosen)
            found["outputs"], pushed = operator.jvp(arguments, dict(zip(case.needed, nested, strict=True)))
            return per_leaf(found["outputs"], pushed)

        if operator.modes == ("vjp",):
            found["outputs"], pull = operator.vjp(arguments, frozenset(case.needed))
            named = pull(upstream(found["outputs"]))
            gradients = per_leaf(chosen, [named[name] for name in case.needed])
        else:
            gradients = transpose(linear, inputs, operator.conventions)(upstream(operator.forward(arguments)))
        return [y.data for y in leaves(found["outputs"]) if is_inexact(y)] + [
            np.zeros(x.shape) if g is None else fit(tensor_of(g), x.tensor, operator.conventions).data
            for x, g in zip(inputs, gradients, strict=True)
            if is_inexact(x)
        ]


def compare(case):
    """How it ended: `refused`, `raises` or `runs`."""
    try:
        ours = in_gradvet(case)
    except Unsupported:
        return "refused"
    except (Raised, Breach) as stop:
        if getattr(stop, "inferred", False):
            return "refused"
        ours = stop
    try:
        theirs = in_jax(case)
    except Exception as error:
        theirs = error
    story = f"{case.source.removeprefix(HEADER)}\n{case.arguments} {case.needed} {case.uses_one=}"
    story += f"\ngradvet: {ours!r}\nJAX: {theirs!r:.400}"
    assert isinstance(ours, Exception) == isinstance(theirs, Exception), story
    if isinstance(ours, Exception):
        return "raises"
    assert [one.shape for one in ours] == [one.shape for one in theirs], story
    for one, other in zip(ours, theirs, strict=True):
        assert np.allclose(one, other, rtol=1e-9, atol=1e-12, equal_nan=True), story
    return "runs"


def test_generated_operators():
    endings, disagreements = {}, []

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operators())
    def agrees(case):
        if repr(case) not in endings:
            try:
                endings[repr(case)] = compare(case)
            except AssertionError as error:
                # A long run goes on, so that it finds them all.
                endings[repr(case)] = "disagrees"
                disagreements.append(str(error))

    with jax.enable_x64(True), warnings.catch_warnings(action="ignore"):
        agrees()
    counts = Counter(endings.values())
    print(f"{len(endings)} distinct operators: {dict(counts)}")
    assert not disagreements, "\n\n".join(disagreements[:10])
    assert counts["runs"] > len(endings) / 5
    assert counts["raises"] > len(endings) / 5
    assert counts["refused"] < len(endings) / 10
