"""The calls that lax's primitives promise to take, and the parameters that they are bound with."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from analyzers.dialects.inputs import Floats, Integers, Mask, Several
from analyzers.dialects.signatures import PROMISES
from analyzers.dialects.signatures.calls import (
    CUBE,
    MATRIX,
    SCALAR,
    SQUARE,
    VECTOR,
    Call,
    Promise,
    call,
    every,
    real,
)
from analyzers.dialects.signatures.calls import complex_ as imaginary
from analyzers.interpreter.arrays import DTYPES, Array
from analyzers.vocabulary.jax.primitives import PRIMITIVES
from analyzers.vocabulary.jax.slicing import GATHER_NUMBERS, SCATTER_NUMBERS
from analyzers.vocabulary.jax.windows import CONV_NUMBERS


@dataclass(frozen=True)
class Signature:
    #: A name that starts with `*` stands for any number of operands.
    operands: list[str]
    #: The first is the plainest. One with an option that the reviewed revision lacks is left out.
    calls: list[Call]
    #: The groups of operands in which it is linear: all of them if empty, unknown if None.
    linear: tuple[str, ...] | None = ()
    defaults: dict[str, Any] = field(default_factory=dict)
    elementwise: bool = False
    #: Its public function makes the operand symmetric first.
    symmetric: bool = False
    #: A pattern that the file matches ever since the primitive took this form.
    since: str = ""
    #: Further calls, each promised only by a file that holds the text that it is listed under.
    later: dict[str, list[Call]] = field(default_factory=dict)


def implied(operands: list[Array]) -> dict[str, Any]:
    """Parameters that only repeat what the operands show, or that do not touch the mathematics."""
    first, last = operands[0], operands[-1]
    unset = """
        accuracy algorithm implementation mode out_dtype out_sharding precision precision_config
        preferred_element_type sharding subset_by_index update_jaxpr use_magma
    """
    return {
        **dict.fromkeys(unset.split()),
        **dict.fromkeys(("indices_are_sorted", "unique_indices", "weak_type"), False),
        **dict.fromkeys(("input_shape", "lhs_shape", "old_sizes", "operand_shape"), first.shape),
        **dict.fromkeys(("rhs_shape", "updates_shape"), last.shape),
        **dict.fromkeys(("input_dtype", "old_dtype"), first.dtype),
        **dict.fromkeys(("base_dilation", "window_dilation"), (1,) * last.ndim),
        "operand_shapes": tuple(operand.shape for operand in operands),
        "update_consts": (),
        "update_shape": operands[:2][-1].shape,
    }


def pointwise(operands: str, *domains: Any, also: str = "", linear: tuple[str, ...] = ()) -> Signature:
    """`also` may hold `complex`, and `accuracy` for a rule that has a more accurate variant."""
    plain = [Floats(domain=domain) for domain in domains or ["real"] * len(operands.split())]
    calls = [call(*plain)]
    if "complex" in also:
        calls.append(call(*[Floats(complex=True)] * len(plain)))
    if "accuracy" in also:
        calls.append(call(*plain, accuracy="HIGHEST"))
    if len(plain) == 2:
        shapes = [((2, 3), ()), ((), (2, 3)), ((2, 1), (1, 3))]
        calls += [call(*(replace(x, shape=s) for x, s in zip(plain, two, strict=True))) for two in shapes]
    return Signature(operands.split(), calls, linear, elementwise=True)


def takes(operands: str, *calls: Call, **more: Any) -> Signature:
    return Signature(operands.split(), list(calls), **more)


def several(*items: Any) -> Several:
    return Several(call(*items).arguments)


def _dot(lhs: Floats, rhs: Floats, *axes: tuple[int, ...]) -> Call:
    return call(lhs, rhs, dimension_numbers=(axes[:2], axes[2:] or ((), ())))


def _conv(lhs: Floats, rhs: Floats, layout: Any = None, **options: Any) -> Call:
    rank = len(lhs.shape)
    ones, numbers = (1,) * (rank - 2), CONV_NUMBERS.function(*(layout or [range(rank)] * 3))
    usual = {
        "window_strides": ones,
        "padding": ((0, 0),) * (rank - 2),
        "lhs_dilation": ones,
        "rhs_dilation": ones,
    }
    return call(lhs, rhs, **usual | options, dimension_numbers=numbers)


def _pool(*operands: Floats, **options: Any) -> Call:
    usual = {"window_dimensions": (2, 2), "window_strides": (1, 2), "padding": ((0, 0), (0, 0))}
    return call(*operands, **usual | options)


def _slice(operand: Floats, *bounds: tuple[int, ...] | None) -> Call:
    return call(operand, **dict(zip(("start_indices", "limit_indices", "strides"), bounds, strict=True)))


GRID, TALL, Z = real(3, 4), real(3, 2), imaginary(2, 3)
INVERTIBLE, TRIANGULAR = real(3, 3, domain="invertible"), real(3, 3, domain="positive spectrum")
ROWS, DISTINCT, OUTSIDE = [[2], [0], [2]], [[2], [0]], [[1], [7]]
BY_ROW, BY_WINDOW, BATCHED = ((1,), (0,), (0,)), ((1, 2), (), (1,)), ((), (1,), (1,), (0,), (0,))
PADDED = {"padding": ((1, 0), (1, 1))}
POOLS: list[dict[str, Any]] = [
    {},
    PADDED,
    {"window_dilation": (2, 1)},
    {"base_dilation": (2, 1), "window_strides": (2, 1)},
]
GE, LE = PRIMITIVES["ge"], PRIMITIVES["le"]
FLAGS = [False, True]
SOLVE_OPTIONS = {"lower": FLAGS, "transpose_a": FLAGS, "conjugate_a": [False]}


def _scatter(indices: Any, updates: Floats, numbers: Any = BY_ROW, **options: Any) -> Call:
    return call(GRID, indices, updates, dimension_numbers=SCATTER_NUMBERS.function(*numbers), **options)


def _gather(indices: Any, sizes: tuple[int, ...], numbers: Any = BY_ROW, **options: Any) -> Call:
    return call(
        GRID, indices, dimension_numbers=GATHER_NUMBERS.function(*numbers), slice_sizes=sizes, **options
    )


UNIQUE_SCATTERS = [
    _scatter(DISTINCT, real(2, 4), unique_indices=True),
    _scatter(DISTINCT, real(2, 2), unique_indices=True),
    _scatter(DISTINCT, real(2, 3, 2), BY_WINDOW, unique_indices=True),
    _scatter(ROWS, real(3), BATCHED, unique_indices=True),
    _scatter(OUTSIDE, real(2, 4), unique_indices=True, mode="fill"),
]
SCATTERS = [_scatter(ROWS, GRID), _scatter([[0], [1]], real(2, 3, 2), BY_WINDOW), *UNIQUE_SCATTERS]

ROWS_BY_NAMES: dict[str, Signature] = {
    "neg exp2 square sin cos tan sinh cosh atan asinh abs conj copy": pointwise("x", also="complex"),
    "exp expm1 tanh logistic": pointwise("x", also="complex accuracy"),
    "log sqrt rsqrt": pointwise("x", "positive", also="complex"),
    "log1p": pointwise("x", (-0.9, 3), also="complex"),
    "asin acos atanh": pointwise("x", "signed unit", also="complex"),
    "acosh": pointwise("x", "above one", also="complex"),
    "cbrt sign floor ceil erf erfc bessel_i0e bessel_i1e": pointwise("x"),
    "round": replace(pointwise("x"), defaults={"rounding_method": 0}),
    "erf_inv": pointwise("x", "signed unit"),
    "lgamma digamma": pointwise("x", "positive"),
    "add sub": pointwise("x y", also="complex"),
    "mul": pointwise("x y", also="complex", linear=("x", "y")),
    "div": pointwise("x y", also="complex", linear=("x",)),
    "atan2 rem max min complex nextafter": pointwise("x y"),
    "igamma igammac": pointwise("a x", "positive", "positive"),
    "zeta": pointwise("x q", "above one", "positive"),
    "regularized_incomplete_beta": pointwise("a b x", "positive", "positive", "unit"),
    "polygamma": takes(
        "m x", *(call(m, Floats(domain="positive")) for m in (1.0, 0.0, 3.0)), elementwise=True
    ),
    "pow": replace(
        power := pointwise("x y", "positive", "real", also="complex"),
        calls=[*power.calls, *(call(Floats(), whole) for whole in (2.0, 3.0, 1.0))],
        later={"def _pow_dtype_rule": [call(real(3), y) for y in (0, 3, [0, 1, 2])] + [call(SCALAR, [0, 2])]},
    ),
    "integer_pow": takes(
        "x", *every(Floats(), y=[3, 0, 1, 2, -1, -2]), call(Floats(complex=True), y=3), elementwise=True
    ),
    "real imag": takes("x", call(Z)),
    "clamp": takes(
        "min x max",
        *(
            call(real(*shape, domain="negative"), MATRIX, real(*shape, domain="positive"))
            for shape in [(2, 3), ()]
        ),
    ),
    "convert_element_type": takes(
        "x",
        *every(MATRIX, new_dtype=[DTYPES["float32"], DTYPES["complex128"]]),
        call(Z, new_dtype=DTYPES["complex64"]),
    ),
    "select": takes(
        "pred on_true on_false", call(Mask((2, 3)), MATRIX, MATRIX), call(Mask(()), MATRIX, MATRIX)
    ),
    "select_n": takes(
        "which *cases",
        call(Mask((2, 3)), several(MATRIX, MATRIX)),
        call(Integers((2, 3), 0, 3), several(MATRIX, MATRIX, MATRIX)),
        call(Mask(()), several(MATRIX, MATRIX)),
    ),
    "dot": takes("x y", call(MATRIX, GRID), call(GRID, VECTOR), call(real(3), GRID), call(VECTOR, VECTOR)),
    "dot_general": takes(
        "x y",
        _dot(MATRIX, GRID, (1,), (0,)),
        _dot(imaginary(3, 2), imaginary(4, 3), (0,), (1,)),
        _dot(CUBE, real(2, 4, 5), (2,), (1,), (0,), (0,)),
        _dot(CUBE, real(4, 5, 3), (1, 2), (2, 0)),
        _dot(CUBE, real(4, 3, 2), (0,), (2,), (2, 1), (0, 1)),
        _dot(VECTOR, MATRIX, (), ()),
    ),
    "conv_general_dilated": takes(
        "lhs rhs",
        _conv(real(2, 2, 5), real(3, 2, 2)),
        _conv(real(1, 2, 6), real(3, 2, 3), window_strides=(2,), padding=((2, 1),)),
        _conv(real(1, 2, 6), real(1, 2, 2), rhs_dilation=(3,), padding=((-1, 2),)),
        _conv(real(1, 1, 4), real(2, 1, 3), lhs_dilation=(2,), padding=((1, 0),)),
        _conv(real(1, 4, 3, 2), real(2, 2, 2, 3), [(0, 3, 1, 2), (3, 2, 0, 1), (0, 3, 1, 2)]),
        _conv(real(2, 4, 1), real(3, 2, 2), [(2, 0, 1), (0, 2, 1), (1, 2, 0)]),
        _conv(real(2, 4, 3), real(6, 2, 2), feature_group_count=2),
        _conv(real(4, 2, 3), real(6, 2, 2), batch_group_count=2),
        defaults={"feature_group_count": 1, "batch_group_count": 1},
    ),
    "broadcast": takes("x", *every(MATRIX, sizes=[(4,), (1, 2), ()])),
    "broadcast_in_dim": takes(
        "x",
        call(MATRIX, shape=(2, 4, 3), broadcast_dimensions=(0, 2)),
        call(SCALAR, shape=(2, 3), broadcast_dimensions=()),
        call(real(1, 3), shape=(4, 1, 3), broadcast_dimensions=(1, 2)),
    ),
    "reshape": takes(
        "x",
        *every(CUBE, new_sizes=[(6, 4), (24,)], dimensions=[None, (2, 0, 1)]),
        defaults={"dimensions": None},
    ),
    "transpose": takes("x", *every(CUBE, permutation=[(2, 0, 1), (0, 2, 1)])),
    "rev": takes("x", *every(CUBE, dimensions=[(1,), (0, 2), ()])),
    "squeeze": takes("x", *every(real(1, 3, 1), dimensions=[(0,), (0, 2), (2,)])),
    "tile": takes("x", *every(MATRIX, reps=[(3, 2), (1, 2)])),
    "concatenate": takes(
        "*xs",
        call(several(MATRIX, real(1, 3), SQUARE), dimension=0),
        call(several(MATRIX, real(2, 1)), dimension=1),
        call(several(MATRIX), dimension=0),
    ),
    "stack": takes("*xs", *every(several(MATRIX, MATRIX), axis=[0, 1, 2])),
    "unstack": takes("x", *every(MATRIX, axis=[0, 1])),
    "split": takes("x", call(GRID, sizes=(1, 2), axis=0), call(GRID, sizes=(2, 1, 1), axis=1)),
    "pad": takes(
        "x padding_value",
        *every(
            MATRIX,
            SCALAR,
            padding_config=[((1, 2, 0), (0, 1, 0)), ((1, 0, 2), (2, 1, 1)), ((0, 0, 0), (-1, 2, 1))],
        ),
    ),
    "slice": takes(
        "x",
        _slice(GRID, (1, 0), (3, 3), None),
        _slice(GRID, (0, 1), (3, 4), (2, 2)),
        _slice(real(7), (1,), (6,), (3,)),
        _slice(real(7), (0,), (7,), (1,)),
    ),
    "dynamic_slice": takes(
        "x *starts",
        *(call(GRID, several(*starts), slice_sizes=(2, 2)) for starts in [(1, 1), (0, 9)]),
        linear=("x",),
        since=r"\*start_indices",
    ),
    "dynamic_update_slice": takes(
        "x update *starts",
        *(call(GRID, MATRIX, several(*starts)) for starts in [(1, 0), (0, 9)]),
        since=r"\*start_indices",
    ),
    "gather": takes(
        "x indices",
        _gather(ROWS, (1, 4)),
        _gather(ROWS, (1, 2)),
        _gather([[0], [1]], (3, 2), BY_WINDOW),
        _gather(ROWS, (1, 1), BATCHED),
        _gather(OUTSIDE, (1, 4), mode="fill", fill_value=2.0),
        _gather(OUTSIDE, (1, 4), mode="clip"),
        defaults={"fill_value": None},
    ),
    "scatter_add scatter_sub scatter_min scatter_max": takes("x indices updates", *SCATTERS),
    "scatter": takes("x indices updates", *UNIQUE_SCATTERS),
    "scatter_mul": takes("x indices updates", *UNIQUE_SCATTERS, linear=("x", "updates")),
    "reduce_sum reduce_prod reduce_max reduce_min": takes(
        "x",
        *every(CUBE, axes=[(1,), (0, 2), (0, 1, 2)]),
        call(real(5), axes=(0,)),
        call(real(1, 3), axes=(0,)),
    ),
    "cumsum cumprod cummax cummin cumlogsumexp": takes(
        "x", *every(GRID, axis=[0, 1]), *every(GRID, axis=[0, 1], reverse=[True]), defaults={"reverse": False}
    ),
    "reduce_window_sum reduce_window_max reduce_window_min": takes(
        "x", *(_pool(GRID, **one) for one in POOLS)
    ),
    "select_and_gather_add": takes(
        "tangents x",
        *(_pool(GRID, GRID, select_prim=GE, **one) for one in POOLS[:2]),
        _pool(GRID, GRID, select_prim=LE),
        _pool(GRID, GRID, select_prim=GE, **POOLS[3]),
        linear=("tangents",),
    ),
    "select_and_scatter_add": takes(
        "source x",
        _pool(real(2, 2), GRID, select_prim=GE),
        _pool(SQUARE, GRID, select_prim=LE, **PADDED),
        linear=("source",),
    ),
    "sort": takes(
        "*xs",
        *every(several(GRID), dimension=[1, 0]),
        call(several(GRID, GRID), dimension=1),
        defaults={"is_stable": True, "num_keys": 1},
        since=r"sort_p\.bind\(\s*\*",
    ),
    "sort_key_val": takes("keys values", *every(GRID, GRID, dimension=[1, 0]), linear=("values",)),
    "top_k": takes("x", *every(GRID, k=[2, 1]), call(GRID, k=2, axis=0), defaults={"axis": 1}),
    "approx_top_k": takes(
        "x",
        *every(GRID, k=[2], reduction_dimension=[1, 0, -1], is_max_k=FLAGS),
        defaults={"recall_target": 0.95, "reduction_input_size_override": -1, "aggregate_to_topk": True},
    ),
    "optimization_barrier": takes("*xs", call(several(GRID, TALL))),
    "shard_alike": takes("x y", call(GRID, GRID)),
    "stage": takes("x", call(GRID)),
    "xla_metadata_value": takes("x", call(GRID)),
    "fft": takes(
        "x",
        *every(Z, fft_type=["FFT", "IFFT"], fft_lengths=[(3,), (2, 3)]),
        later={
            "IRFFT": [
                *every(GRID, fft_type=["RFFT"], fft_lengths=[(4,), (3, 4)]),
                call(MATRIX, fft_type="RFFT", fft_lengths=(3,)),
                *every(Z, fft_type=["IRFFT"], fft_lengths=[(4,), (5,), (2, 4)]),
            ]
        },
    ),
    "cholesky": takes(
        "x",
        *(call(real(*shape, domain="positive definite")) for shape in [(3, 3), (2, 3, 3)]),
        call(Floats((3, 3), "positive definite", complex=True)),
        symmetric=True,
    ),
    "eig": takes(
        "x",
        call(imaginary(3, 3), compute_left_eigenvectors=False, compute_right_eigenvectors=False),
        defaults={"enable_eigvec_derivs": False},
        since="compute_left_eigenvectors",
    ),
    "eigh": takes(
        "x",
        *every(SQUARE, lower=[True, False]),
        call(real(2, 3, 3), lower=True),
        defaults={"sort_eigenvalues": True},
        symmetric=True,
    ),
    "lu": takes("x", *(call(x) for x in (INVERTIBLE, MATRIX, TALL, real(2, 3, 3), imaginary(3, 3)))),
    "qr": takes(
        "x",
        *(call(x, full_matrices=False) for x in (TALL, INVERTIBLE, real(2, 3, 2), imaginary(3, 2), MATRIX)),
        defaults={"pivoting": False},
    ),
    "svd": takes(
        "x",
        *(call(x, full_matrices=False, compute_uv=True) for x in (SQUARE, TALL, MATRIX, real(2, 3, 2))),
        later={"(s,), (ds,)": [call(x, full_matrices=False, compute_uv=False) for x in (MATRIX, Z)]},
    ),
    "triangular_solve": takes(
        "a b",
        *every(TRIANGULAR, TALL, left_side=[True], **SOLVE_OPTIONS),
        *every(TRIANGULAR, MATRIX, left_side=[False], **SOLVE_OPTIONS),
        *every(TRIANGULAR, GRID, left_side=[True], **SOLVE_OPTIONS, unit_diagonal=[True]),
        *every(TRIANGULAR, real(4, 3), left_side=[False], **SOLVE_OPTIONS | {"lower": [True]}),
        *every(imaginary(3, 3), imaginary(3, 2), left_side=[True], **SOLVE_OPTIONS | {"conjugate_a": FLAGS}),
        call(real(2, 3, 3), real(2, 3, 2), left_side=True, lower=True, transpose_a=False, conjugate_a=False),
        linear=("b",),
        defaults={"unit_diagonal": False},
    ),
    "tridiagonal_solve": takes(
        "dl d du b",
        call(real(3, domain="unit"), real(3, domain=(3, 5)), real(3, domain="unit"), TALL),
        linear=("b",),
        defaults={"perturb_singular": False},
    ),
}
SIGNATURES = {name: signature for names, signature in ROWS_BY_NAMES.items() for name in names.split()}

#: The libraries whose functions JAX copies, by a part of the name of JAX's module.
COPIED = {"numpy.linalg": "numpy.linalg", "scipy.linalg": "scipy.linalg", "scipy.special": "scipy.special"}


def promise_for_function(module: str, name: str) -> Promise | None:
    """What is promised of a function with a custom rule in JAX itself."""
    copied = (
        COPIED.get(module.removeprefix("jax.").removeprefix("_src.")) if module.startswith("jax.") else None
    )
    promise = PROMISES.get(f"{copied}.{name.lstrip('_')}")
    if promise is not None and name.lstrip("_") in ("det", "slogdet"):
        return replace(
            promise, calls=[*promise.calls, call(real(1, 1)), call(real(3, 1, 1)), call(real(2, 2, 2))]
        )
    # Most of JAX's special functions take only real numbers.
    return promise and replace(promise, takes_complex=False)
