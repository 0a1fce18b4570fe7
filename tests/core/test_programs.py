import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograd_core import (
    GraphError,
    NotDifferentiableError,
    Tensor,
    append_backward,
    custom_function,
    grad,
    ops,
    pause,
    record,
    trace,
)
from autograd_core.primitive import PRIMITIVES


def paused(a, b):
    with pause():
        constant = a * b
    return constant + b


STEPS = [
    ops.add,
    ops.multiply,
    ops.maximum,
    paused,
    lambda a, b: ops.tanh(a @ b),
    lambda a, b: ops.sin(a) - b[0],
    lambda a, b: a.detach() * b.T,
    lambda a, b: ops.where(a > b, a, ops.softmax(b, 0)),
    lambda a, b: ops.sort(a) / (1 + ops.sum(b * b)),
    lambda a, b: ops.index_put(a, ops.argmax(b, 0), b),
    custom_function(lambda g, y, a, b: (g * y * 2, g * a))(lambda a, b: ops.cos(a + b)),
]
GRAPHS = st.lists(
    st.tuples(st.sampled_from(STEPS), st.integers(0, 99), st.integers(0, 99)), min_size=1, max_size=12
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(graph=GRAPHS, no_grad=st.sets(st.sampled_from("yz")), seed=st.integers(0, 99))
def test_append_backward_equals_eager_mode(graph, no_grad, seed):
    def function(x, y, z):
        values = [x, y, z]
        for step, first, second in graph:
            values.append(step(values[-1 - first % 3], values[second % len(values)]))
        return ops.sum(ops.sin(values[-1] + values[-2]))

    traced_at, run_at = np.random.default_rng(seed).uniform(-1, 1, (2, 3, 2, 2))
    program = trace(function, *traced_at)
    inputs = {name: Tensor(x, name not in no_grad) for name, x in zip("xyz", run_at, strict=True)}
    with record():
        eager = function(*inputs.values())
    loss = None
    for _ in range(2):
        names = append_backward(program, loss, no_grad)
        assert set(names) == set("xyz") - no_grad
        found = grad(eager, [inputs[name] for name in names], create_graph=True, allow_unused=True)
        expected = [Tensor(np.zeros((2, 2))) if g is None else g for g in found]
        np.testing.assert_allclose(program.run(*run_at, fetch=list(names.values())), expected, atol=1e-10)
        loss, eager = names["x"], expected[0]


def test_printing_shows_renamed_and_summed_gradients():
    program = trace(lambda x: ops.sin(x) * x, 1.0)
    assert append_backward(program, upstream="g") == {"x": "x@GRAD"}
    assert str(program).splitlines() == [
        "program(x: float64[], g: float64[]):",
        "  t0 = sin(x)",
        "  t1 = multiply(t0, x)",
        "  t0@GRAD = multiply(g, x)",
        "  x@GRAD@RENAME@0 = multiply(g, t0)",
        "  t4 = cos(x)",
        "  x@GRAD@RENAME@1 = multiply(t0@GRAD, t4)",
        "  x@GRAD = add(x@GRAD@RENAME@0, x@GRAD@RENAME@1)",
        "  return t1",
    ]


def test_no_grad_prunes_and_missing_gradients_are_zeros():
    program = trace(lambda x, w, unused: ops.sin(w) * x, 1.0, 2.0, [3.0, 4.0])
    names = append_backward(program, no_grad={"t0"})
    assert "cos" not in [op.type for op in program.ops]
    gradients = program.run(1.0, 2.0, [3.0, 4.0], fetch=list(names.values()))
    assert [g.data.tolist() for g in gradients] == [np.sin(2.0), 0, [0, 0]]


def test_append_backward_runs_nothing(monkeypatch):
    program = trace(lambda a, b: ops.sum(ops.solve(a, b)[[0, 0]]), np.eye(2), [1.0, 2.0])
    with monkeypatch.context() as patch:
        for primitive in PRIMITIVES.values():
            patch.setattr(primitive, "forward", None)
        names = append_backward(program)
    assert program.run(2 * np.eye(2), [1.0, 2.0], fetch=names["b"]).data.tolist() == [1, 0]


def test_a_long_chain_needs_no_recursion():
    def chain(x):
        for _ in range(100_000):
            x = ops.identity(x)
        return x * x

    program = trace(chain, 1.0)
    assert program.run(3.0, fetch=append_backward(program)["x"]).item() == 6


def test_a_run_can_be_differentiated_and_a_gradient_traced():
    program = trace(lambda x: grad(x**4, x, create_graph=True), 1.0)
    x = Tensor(2.0, requires_grad=True)
    with record():
        slope = program.run(x)
    assert (slope.item(), grad(slope, x).item()) == (32, 48)


def test_a_mask_is_recomputed_and_must_select_as_many():
    program = trace(lambda x: ops.sum(x[x > 0] ** 3), [1.0, -1.0])
    second = append_backward(program, append_backward(program)["x"])["x"]
    assert program.run([-1.0, 2.0], fetch=second).data.tolist() == [0, 12]
    with pytest.raises(ValueError, match="trace again"):
        program.run([1.0, 2.0])


def test_a_failure_leaves_the_program_unchanged():
    program = trace(lambda a, x: ops.exp(ops.gammainc(a, x)), 1.0, 2.0)
    before = str(program), dict(program.variables)
    with pytest.raises(NotDifferentiableError):
        append_backward(program, upstream="g")
    assert (str(program), program.variables) == before
    assert list(append_backward(program, no_grad=["a"])) == ["x"]


def test_bad_requests_are_named():
    program = trace(lambda x: (x * 2, x > 0), [1.0])
    with pytest.raises(ValueError, match="which variable is the loss"):
        append_backward(program)
    with pytest.raises(ValueError, match="no variable is named 'w'"):
        append_backward(program, "t0", no_grad=["w"])
    with pytest.raises(GraphError, match="bool"):
        append_backward(program, "t1")
    with pytest.raises(ValueError, match=r"traced as float64\[1\]"):
        program.run([1.0, 2.0])
    with pytest.raises(TypeError, match=r"ops\.trace"):
        trace(np.eye(2))
