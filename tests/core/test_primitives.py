"""Every primitive against finite differences to third order, and against NumPy's values."""

from types import SimpleNamespace

import numpy as np
import pytest
import scipy.linalg
import scipy.special
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from autograd_core import Tensor, append_backward, check_grads, grad, ops, record, trace
from autograd_core.primitive import PRIMITIVES, placeholder
from tests.core.cases import ALSO_COMPLEX, CASES, ELEMENTWISE

NUMPY = SimpleNamespace(**(vars(np.fft) | vars(np.linalg) | vars(np) | {"fft": np.fft.fft}))
SEEDS = st.integers(0, 2**32 - 1)
VARIANTS = [
    (name, kind) for name, case in CASES.items() for kind in (float, complex) if kind is float or case.complex
]


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, phases=[Phase.generate]
    )


def draw(rng, domain, shape, kind=float):
    if isinstance(domain, range) or len(domain) == 1:
        return np.asarray(rng.choice(domain, shape))
    values = np.asarray(rng.uniform(*domain, shape))
    return (
        values + 1j * rng.uniform(0.1, 0.6, shape) * rng.choice([-1, 1], shape) if kind is complex else values
    )


def arguments_of(name, seed, kind):
    rng = np.random.default_rng(seed)
    return [draw(rng, (-1.5, 1.5), shape, kind) for shape in CASES[name].shapes]


def listed(result):
    return list(result) if isinstance(result, (tuple, list)) else [result]


@pytest.mark.parametrize("name", ELEMENTWISE)
@seeded(4)
@given(data=st.data(), seed=SEEDS)
def test_elementwise_primitive(name, data, seed):
    primitive, domains, rng = PRIMITIVES[name], ELEMENTWISE[name], np.random.default_rng(seed)
    shapes = data.draw(
        mutually_broadcastable_shapes(num_shapes=len(domains), max_dims=2, max_side=3)
    ).input_shapes
    reference = getattr(np, name, None) or getattr(scipy.special, name, None)
    for kind in (float, complex) if primitive.holomorphic or name in ALSO_COMPLEX else (float,):
        arrays = [draw(rng, domain, shape, kind) for domain, shape in zip(domains, shapes, strict=True)]
        result = primitive(*arrays)
        inferred = primitive.infer(*(placeholder(np.shape(a), a.dtype) for a in arrays))
        assert (inferred.shape, inferred.dtype) == (result.shape, result.dtype)
        if reference is not None and name != "identity":
            np.testing.assert_allclose(result.data, reference(*arrays), rtol=1e-12)
        if not primitive.rules:
            assert result.dtype.kind in "bi"
            continue
        free = [i for i, domain in enumerate(domains) if isinstance(domain, tuple) and len(domain) == 2]

        def function(*xs, arrays=arrays, free=free):
            return primitive(*(xs[free.index(i)] if i in free else a for i, a in enumerate(arrays)))

        check_grads(function, [arrays[i] for i in free], order=3, probes=1, seed=seed)


@pytest.mark.parametrize(("name", "kind"), VARIANTS)
@seeded(2)
@given(seed=SEEDS)
def test_operation_to_third_order(name, kind, seed):
    case, arrays = CASES[name], arguments_of(name, seed, kind)
    if case.in_numpy:
        results = listed(case.call(ops, *map(Tensor, arrays)))
        for result, expected in zip(results, listed(case.call(NUMPY, *arrays)), strict=True):
            np.testing.assert_allclose(result.data, expected, atol=1e-12, strict=True)
    check_grads(lambda *xs: case.call(ops, *xs), arrays, order=3, probes=1, seed=seed)


@pytest.mark.parametrize(("name", "kind"), VARIANTS)
def test_programs_share_the_rules(name, kind):
    """Run at a new point: a rule that read data, or a wrong inferred shape or dtype, would show."""

    def loss(*xs):
        return sum(ops.sum(ops.sin(ops.real(y * (0.3 + 0.2j)))) for y in listed(CASES[name].call(ops, *xs)))

    program = trace(loss, *arguments_of(name, 0, kind))
    first = append_backward(program)["x0"]
    second = append_backward(program, first)["x0"]
    xs = [Tensor(a, requires_grad=True) for a in arguments_of(name, 1, kind)]
    with record():
        slope = grad(loss(*xs), xs[0], create_graph=True)
    for result, expected in zip(
        program.run(*xs, fetch=[first, second]), [slope, grad(slope, xs[0])], strict=True
    ):
        np.testing.assert_allclose(result.data, expected.data, rtol=1e-8, atol=1e-9, strict=True)
    for op in program.ops:
        inferred = PRIMITIVES[op.type].infer(
            *(placeholder(*program.variables[x]) for x in op.inputs), **op.attributes
        )
        assert (inferred.shape, inferred.dtype) == program.variables[op.outputs[0]], op.type


def test_no_primitive_goes_untested():
    covered = set(ELEMENTWISE)
    programs = [trace(lambda x: ops.sum(ops.sinc(x)), 0.5)]
    for name, case in CASES.items():
        programs.append(
            trace(
                lambda *xs, case=case: sum(ops.sum(y) for y in listed(case.call(ops, *xs))),
                *arguments_of(name, 0, float),
            )
        )
    for program in programs:
        append_backward(program)  # some primitives appear only in rules
        covered.update(op.type for op in program.ops)
    assert covered == set(PRIMITIVES), "add the missing primitives to tests/core/cases.py"


@pytest.mark.parametrize("kind", [float, complex])
@pytest.mark.parametrize("shape", [(3, 3), (4, 2), (2, 5)])
def test_factors_multiply_back(shape, kind):
    x = draw(np.random.default_rng(0), (-2, 2), shape, kind)
    u, s, vh = (factor.data for factor in ops.svd(x))
    np.testing.assert_allclose(u @ scipy.linalg.diagsvd(s, *shape) @ vh, x, atol=1e-12)
    for basis in (u, vh):
        np.testing.assert_allclose(basis @ basis.conj().T, np.eye(len(basis)), atol=1e-12)
    for ours, theirs in zip(
        [*ops.lu(x), *ops.qr(x, "complete")], [*scipy.linalg.lu(x), *np.linalg.qr(x, "complete")], strict=True
    ):
        np.testing.assert_allclose(ours.data, theirs, atol=1e-12)


@pytest.mark.parametrize("kind", [float, complex])
def test_matrix_functions_match_scipy(kind):
    rng = np.random.default_rng(0)
    a, b = (draw(rng, (-1, 1), (3, 3), kind) + 4 * np.eye(3) for _ in range(2))
    calls = [
        ("expm", a),
        ("sqrtm", a),
        ("solve_sylvester", a, b, a),
        ("solve_triangular", a, b, 2, True),
        ("solve_triangular", a, b[0], 1, False, True),
    ]
    for name, *arguments in calls:
        np.testing.assert_allclose(
            getattr(ops, name)(*arguments).data, getattr(scipy.linalg, name)(*arguments)
        )
    for name, *arguments in [("eig", a), ("eigh", a), ("eigh", a, "U")]:
        for ours, theirs in zip(
            getattr(ops, name)(*arguments), getattr(np.linalg, name)(*arguments), strict=True
        ):
            np.testing.assert_allclose(ours.data, theirs, atol=1e-12)
