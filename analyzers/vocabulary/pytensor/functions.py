"""The functions that build graphs from variables."""

from __future__ import annotations

from functools import partial, reduce
from typing import Any

from analyzers.interpreter.arrays import Array, tensor_of
from analyzers.interpreter.calls import call
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.operations import binary
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.vocabulary.borrowing import borrow
from analyzers.vocabulary.lifting import lift_all, to_axes, to_int, to_ints
from analyzers.vocabulary.numpy.binding import Table
from analyzers.vocabulary.pytensor.variables import (
    DENSE,
    FLOAT,
    METHODS,
    SYMBOLIC,
    as_variable,
    cast,
    clip,
    dimshuffle,
    dot,
    flatten,
    update,
)
from analyzers.vocabulary.strictness import guard, kinds_in, require
from analyzers.vocabulary.wrappers import identity
from autograd_core import Tensor, ops

#: Passes after which a series in a gradient is given up.
MOST_TERMS = 400


def _folded(symbol: str) -> Any:
    return lambda *operands: reduce(partial(binary, symbol), map(as_variable, operands))


def _inexact(function: Any) -> Any:
    return lambda x: function(x if as_variable(x).dtype.kind in "fc" else cast(x, FLOAT))


def _specified(x: Any, shape: Any) -> Any:
    sizes = list(iterate(shape)) if isinstance(shape, list | tuple) or as_variable(shape).ndim else [shape]
    pairs = zip(sizes, as_variable(x).shape, strict=True)
    if any(size is not None and to_int(size) != found for size, found in pairs):
        raise Raised("AssertionError", f"the shape {as_variable(x).shape} is not the specified one")
    return x


def _broadcastable(x: Any, *axes: Any) -> Any:
    if any(as_variable(x).shape[to_int(axis)] != 1 for axis in axes):
        raise Raised("AssertionError", "an axis that is specified as broadcastable is longer than 1")
    return x


def _second(model: Any, values: Any) -> Any:
    return DENSE["broadcast_arrays"](model, values)[1]


def _stack(*tensors: Any, axis: Any = 0) -> Any:
    listed = isinstance(tensors[0], list | tuple)
    return DENSE["stack"](*tensors, *[axis][: len(tensors) == 1]) if listed else DENSE["stack"](tensors)


def _padded(x: Any, before: int, after: int) -> Any:
    return dimshuffle(x, ["x"] * before + list(range(x.ndim)) + ["x"] * after)


def _split(x: Any, splits_size: Any, n_splits: Any = None, axis: Any = 0) -> Any:
    sizes = to_ints(splits_size)
    if sum(sizes) != as_variable(x).shape[to_int(axis)]:
        raise Raised("ValueError", f"the sizes {sizes} do not add up to that of the axis")
    return DENSE["split"](x, [sum(sizes[: end + 1]) for end in range(len(sizes) - 1)], axis)


def _solve_triangular(a: Any, b: Any, *, b_ndim: Any = None, **options: Any) -> Any:
    return _SOLVE_TRIANGULAR(a, b, **options)


def _reduction(name: str) -> Any:
    def reduced(
        x: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False, acc_dtype: Any = None
    ) -> Any:
        return DENSE[name](x if dtype is None else cast(x, dtype), axis, keepdims=keepdims)

    return reduced


def _position(name: str) -> Any:
    """Several axes count as one, in their order in the array."""

    def position(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
        x = as_variable(x)
        axes = sorted(to_axes(axis, x.ndim))
        kept = [one for one in range(x.ndim) if one not in axes]
        rows = DENSE["reshape"](DENSE["transpose"](x, kept + axes), [*(x.shape[one] for one in kept), -1])
        found = DENSE[name](rows, -1)
        return DENSE["expand_dims"](found, tuple(axes)) if keepdims else found

    return position


def scalar_loop(
    n_steps: Any, init: Any, constant: Any, inner_loop_fn: Any, name: str, loop_op: Any = None
) -> Any:
    """Each element is updated until its own test holds. The last result is that test."""
    states = [None if x is None else as_variable(x) for x in init]
    constants = [as_variable(x) for x in constant]
    limit, done = tensor_of(n_steps).data, Tensor(False)
    for step in range(MOST_TERMS):
        active = ~done.data & (step < limit)
        if not active.any():
            return [*(x for x in states if x is not None), Array(done, SYMBOLIC)]
        updates, until = call(inner_loop_fn, *states, *constants)
        states = [
            old and old.like(ops.where(active, tensor_of(new), old.tensor))
            for old, new in zip(states, updates, strict=True)
        ]
        done = ops.where(active, tensor_of(until), done)
    raise Unsupported(f"a series needs more than {MOST_TERMS} terms")


_SOLVE_TRIANGULAR = borrow(SYMBOLIC, "f=linalg.solve_triangular")["f"]

ELEMENTWISE: Table = {
    **borrow(
        SYMBOLIC,
        """exp exp2 expm1 log log2 log10 log1p sqrt sqr=square square sin cos tan arcsin arccos arctan
        arctan2 sinh cosh tanh arcsinh arccosh arctanh deg2rad rad2deg sign sgn=sign abs_=abs
        neg=negative sub=subtract true_div=divide int_div=floor_divide mod maximum minimum
        scalar_maximum=maximum scalar_minimum=minimum switch=where where eq=equal neq=not_equal lt=less
        le=less_equal gt=greater ge=greater_equal isnan isinf and_=bitwise_and or_=bitwise_or invert real imag
        conj angle power sigmoid=special.expit expit=special.expit""",
    ),
    **borrow(
        SYMBOLIC,
        " ".join(
            f"{name}=special.{name}"
            for name in [
                "erf",
                "erfc",
                "erfcx",
                "erfinv",
                "erfcinv",
                "gamma",
                "gammaln",
                "psi",
                "digamma",
                "polygamma",
                "gammainc",
                "gammaincc",
                "gammaincinv",
                "gammainccinv",
                "betainc",
                "betaincinv",
                "betaln",
                "hyp2f1",
                "owens_t",
                "j0",
                "j1",
                "jv",
                "i0",
                "i1",
                "iv",
                "ive",
                "kv",
                "kve",
            ]
        ),
    ),
    **lift_all({"softplus": ops.softplus, "tri_gamma": lambda x: ops.polygamma(1, x)}, SYMBOLIC),
    **{name: _inexact(DENSE[name]) for name in ("floor", "ceil", "trunc", "reciprocal")},
    "clip": clip,
    "add": _folded("+"),
    "mul": _folded("*"),
    "second": _second,
    "cast": cast,
    "constant": as_variable,
}
guard(
    ELEMENTWISE,
    "sqr square conj int_div mod softplus",
    lambda name, operands: require(kinds_in(operands, SYMBOLIC) != {"b"}, name, "numbers"),
)
TENSOR: Table = {
    **ELEMENTWISE,
    **borrow(
        SYMBOLIC,
        """zeros ones full eye tri arange tril triu diag diagonal trace transpose swapaxes moveaxis squeeze
        expand_dims broadcast_to broadcast_arrays atleast_1d atleast_2d concatenate tile repeat roll flip take
        take_along_axis cumsum cumprod diff outer tensordot matmul kron argsort sort var std
        matrix_transpose matrix_inverse=linalg.inv pinv=linalg.pinv det=linalg.det
        logsumexp=special.logsumexp""",
    ),
    **dict.fromkeys(("as_tensor_variable", "as_tensor"), as_variable),
    **dict.fromkeys(("addbroadcast", "unbroadcast", "patternbroadcast"), lambda x, *pattern: x),
    "specify_broadcastable": _broadcastable,
    "specify_shape": _specified,
    **{name: METHODS[name] for name in ("zeros_like", "ones_like", "reshape")},
    **{name: _reduction(name) for name in ("prod", "mean")},
    **{name: _position(name) for name in ("argmax", "argmin")},
    "alloc": lambda value, *shape: DENSE["broadcast_to"](value, shape),
    "dot": dot,
    "fill": _second,
    "flatten": flatten,
    "identity_like": lambda x: DENSE["eye"](*x.shape),
    "inc_subtensor": lambda part, values: update(part, values, True),
    "set_subtensor": lambda part, values: update(part, values, False),
    "join": lambda axis, *tensors: DENSE["concatenate"](tensors, axis),
    "matrix_dot": lambda *matrices: reduce(dot, matrices),
    "shape_padleft": lambda x, n_ones=1: _padded(x, n_ones, 0),
    "shape_padright": lambda x, n_ones=1: _padded(x, 0, n_ones),
    "shape_padaxis": DENSE["expand_dims"],
    "solve_triangular": _solve_triangular,
    "solve_lower_triangular": partial(_solve_triangular, lower=True),
    "solve_upper_triangular": partial(_solve_triangular, lower=False),
    "split": _split,
    "stack": _stack,
    # An operator on scalars or matrices is only ever given those, or applied element by element.
    **dict.fromkeys(("Elemwise", "Blockwise"), identity),
}
#: These hide Python's own names, so they count only in the modules that really define them.
SHADOWING_SCALAR: Table = {
    **borrow(SYMBOLIC, "abs pow=power"),
    **lift_all({"complex": lambda real, imag: real + 1j * imag}, SYMBOLIC),
}
SHADOWING_TENSOR: Table = {
    **SHADOWING_SCALAR,
    **borrow(SYMBOLIC, "max min all any"),
    "sum": _reduction("sum"),
}
