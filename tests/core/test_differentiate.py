import numpy as np
import pytest

from autograd_core import (
    GradientMismatch,
    GraphError,
    Tensor,
    attach,
    backward,
    check_grads,
    custom_function,
    grad,
    is_recording,
    jvp,
    ops,
    record,
    train_mode,
)


def leaf(value):
    return Tensor(value, requires_grad=True)


def test_any_order():
    with record():
        x = leaf(1.0)
        y = ops.arcsinh(x)
        for expected in (2**-0.5, -(2**-1.5), 2**-2.5, 3 * 2**-3.5):
            y = grad(y, x, create_graph=True)
            assert y.item() == pytest.approx(expected)


def test_several_outputs_weights_and_intermediate_inputs():
    x = leaf([1.0, 2.0])
    with record():
        hidden = x * 3
        y = hidden * hidden
    for _ in range(2):  # the graph is kept
        x_grad, hidden_grad = grad([y, hidden], [x, hidden], [[1.0, 0.0], None])
        assert (x_grad.data.tolist(), hidden_grad.data.tolist()) == ([21, 3], [7, 1])


def test_backward_accumulates_in_leaves():
    x = leaf(3.0)
    with record():
        y = x * x
    backward(y)
    backward(y, 2.0)
    assert x.grad.item() == 18
    assert y.grad is None


def test_a_real_input_gets_a_real_gradient():
    x, z = leaf(2.0), leaf(1 + 2j)
    with record():
        loss = ops.imag(x * z)
    assert [g.item() for g in grad(loss, [x, z])] == [2.0, 2j]
    assert grad(loss, x).dtype == float


def test_errors_say_what_to_do():
    x, unused = leaf([1.0]), leaf(1.0)
    with pytest.raises(GraphError, match=r"with record\(\)"):
        grad(x * 2, x)
    assert grad(x * 2, x, allow_unused=True) is None
    with record():
        y = x * 2
    with pytest.raises(GraphError, match="allow_unused"):
        grad(y, unused)
    assert grad(y, [x, unused], allow_unused=True)[1] is None
    with pytest.raises(GraphError, match="requires_grad=True"):
        grad(y, Tensor(1.0))
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        grad(y, x, np.ones(2))
    with pytest.raises(TypeError, match="must be tensors"):
        grad(y, np.ones(1))


def test_a_long_chain_needs_no_recursion():
    y = x = leaf(1.0)
    with record():
        for _ in range(100_000):
            y = -y
    assert grad(y, x).item() == 1


def test_jvp():
    (product, root), (product_slope, root_slope) = jvp(
        lambda a, b: (a * b, ops.sqrt(b)), (3.0, 4.0), (1.0, 2.0)
    )
    assert [y.item() for y in (product, root, product_slope, root_slope)] == [12, 2, 10, 0.5]
    assert jvp(ops.square, 1 + 1j, 2j)[1].item() == 2 * (1 + 1j) * 2j
    assert jvp(ops.floor, 1.5, 1.0)[1].item() == 0


def test_jvp_nests():
    assert jvp(lambda x: jvp(ops.sin, x, 1.0)[1], 0.5, 1.0)[1].item() == pytest.approx(-np.sin(0.5))
    check_grads(lambda x, t: jvp(ops.tanh, x, t), (0.3, 0.7), order=2)


def test_attach_calls_its_rule_once_and_only_when_needed():
    x, other, calls = leaf(2.0), leaf(1.0), []

    def vjp(cotangents):
        calls.append(([g if g is None else g.item() for g in cotangents], is_recording()))
        return [cotangents[0] * 10]

    with record():
        a, _, c = attach([x, x, x], [x], vjp)
        y = a * 2 + a + c * other
    assert grad(y, other).item() == 2
    assert grad(y, x).item() == grad(y, x, create_graph=True).item() == 30
    assert calls == [([3, None, 1], False), ([3, None, 1], True)]


def test_attach_is_reentrant():
    x = leaf(2.0)
    with record():
        inner = x**3
        [y] = attach([inner], [x], lambda g: [grad(inner, x, g[0], create_graph=is_recording())])
    assert grad(grad(y, x, create_graph=True), x).item() == 12


@pytest.mark.parametrize(
    ("vjp", "error", "message"),
    [
        (lambda g: {}["lost"], KeyError, "lost"),
        (lambda g: [], ValueError, "0 values for 1"),
        (lambda g: [np.ones(3)], ValueError, "shape"),
    ],
)
def test_a_faulty_custom_rule_is_reported(vjp, error, message):
    x = leaf([1.0, 2.0])
    with record():
        [y] = attach([x], [x], vjp)
    with pytest.raises(error, match=message):
        grad(y, x, create_graph=True)
    assert not is_recording()


def test_custom_function_with_options_and_several_outputs():
    @custom_function(lambda g, y, x, rate: rate * (g[0] * y[1] - g[1] * y[0]))
    def wave(x, rate):
        return np.sin(rate * x.data), np.cos(rate * x.data)

    check_grads(lambda x: wave(x, rate=2.0)[0], [[0.3, 1.0]], order=3)


def test_check_grads_finds_a_wrong_sign_at_second_order():
    @custom_function(lambda g, y, x: g * x * y**3)
    def slope(x):
        return 1 / ops.sqrt(1 + x * x)

    arcsinh = custom_function(lambda g, y, x: g * slope(x))(lambda x: ops.arcsinh(x))
    check_grads(arcsinh, [1.0])
    with pytest.raises(GradientMismatch) as caught:
        check_grads(arcsinh, [1.0], order=2)
    assert caught.value.order == 2
    assert caught.value.computed == pytest.approx(-caught.value.expected)


@pytest.mark.parametrize(
    "rule", [lambda g, y: g * y * 1.0001, lambda g, y: y, lambda g, y: g * np.nan, lambda g, y: None]
)
def test_check_grads_names_the_faulty_argument(rule):
    function = custom_function(lambda g, y, a, b: (g * y, rule(g, y)))(lambda a, b: ops.exp(a + b))
    with pytest.raises(GradientMismatch, match="argument 2"):
        check_grads(lambda axis, a, b: ops.sum(function(a, b), axis), (0, np.zeros(3), np.ones(3)))


def test_check_grads_pins_dropout_and_refuses_what_it_cannot_judge():
    with train_mode():
        check_grads(lambda x: ops.dropout(x * x), [np.ones(9)], order=2)
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="seed"):
        check_grads(lambda x: x * rng.random(), [1.0])
    with pytest.raises(ValueError, match="nothing to check"):
        check_grads(ops.sin, [1])
    with pytest.raises(ValueError, match="domain"), np.errstate(all="ignore"):
        check_grads(ops.log, [-1.0])
