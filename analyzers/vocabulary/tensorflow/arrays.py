"""TensorFlow's functions that create, arrange, reduce and multiply tensors."""

from __future__ import annotations

import functools
import math
import sys
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, tensor_of
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import check_size
from analyzers.vocabulary import numpy
from analyzers.vocabulary.jax.flavor import combine_at
from analyzers.vocabulary.jax.shapes import tile
from analyzers.vocabulary.lifting import HostFunction, to_axes, to_axis, to_int, to_ints, to_number, to_shape
from analyzers.vocabulary.numpy import elementwise
from analyzers.vocabulary.numpy.binding import Table, data, inexact, only
from analyzers.vocabulary.strictness import require
from analyzers.vocabulary.tensorflow.flavor import TENSORFLOW, converted, on_tensors, on_values, tensor
from autograd_core import Tensor, ops

INHERITED = numpy.functions(TENSORFLOW)


def _reduction(reduce: HostFunction) -> HostFunction:
    def reduction(input_tensor: Any, axis: Any = None, keepdims: Any = False, keep_dims: Any = False) -> Any:
        x = tensor_of(input_tensor)
        return reduce(x, to_axes(axis, x.ndim), bool(keepdims or keep_dims))

    return reduction


def _norm(x: Tensor, axes: Any, keepdims: bool) -> Tensor:
    """The gradient at zero is zero."""
    squares = ops.sum(x * ops.conj(x), axes, keepdims)
    return ops.where(squares == 0, 0.0, ops.sqrt(ops.where(squares == 0, 1.0, squares)))


def _extreme(reduce: HostFunction, of_nothing: float) -> HostFunction:
    def extreme(x: Tensor, axes: Any, keepdims: bool) -> Any:
        require(x.size or x.dtype.kind == "f", "reduce_max", "integer tensors that have elements")
        return reduce(x, axes, keepdims) if x.size else ops.sum(x, axes, keepdims) + of_nothing

    return extreme


def _scan(scan: HostFunction, neutral: float) -> HostFunction:
    def cumulative(x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False) -> Tensor:
        axis = to_axis(axis, tensor_of(x).ndim)
        rows = ops.moveaxis(x, axis, 0)[:: -1 if reverse else 1]
        rows = scan(rows, 0)
        if exclusive:
            rows = ops.concatenate([ops.zeros_like(rows[:1]) + neutral, rows[:-1]])
        return ops.moveaxis(rows[:: -1 if reverse else 1], 0, axis)

    return cumulative


def _segments(how: HostFunction, neutral: float, is_sorted: bool) -> HostFunction:
    """A negative id drops its row. An empty segment of a sorted maximum or minimum is zero."""

    def reduce(values: Any, segment_ids: Any, num_segments: Any = None) -> Tensor:
        values, ids = tensor_of(values), data(segment_ids)
        if is_sorted and (np.diff(ids, prepend=0) < 0).any():
            raise Raised("ValueError", "the segment ids are not sorted")
        count = int(ids.max()) + 1 if num_segments is None else num_segments
        shape = to_shape((count, *values.shape[ids.ndim :]))
        places = np.arange(math.prod(shape)).reshape(shape)[ids[ids >= 0]]
        start = np.full(shape, neutral, values.dtype if abs(neutral) <= 1 else float)
        if is_sorted and abs(neutral) > 1:
            start[np.setdiff1d(np.arange(shape[0]), ids)] = 0
        rows = ops.reshape(values, (ids.size, *shape[1:]))[np.flatnonzero(ids >= 0)]
        return combine_at(Tensor(start), places, rows, how)

    return reduce


SEGMENTS = {
    "sum": (ops.add, 0),
    "prod": (ops.multiply, 1),
    "max": (ops.maximum, -sys.float_info.max),
    "min": (ops.minimum, sys.float_info.max),
}


def _segment_mean(values: Any, segment_ids: Any) -> Any:
    total = _segments(ops.add, 0, True)
    return total(values, segment_ids) / ops.maximum(total(ops.ones_like(values), segment_ids), 1)


def _broadcast_gradient_args(s0: Any, s1: Any) -> tuple[Any, ...]:
    shapes = to_shape(s0), to_shape(s1)
    rank = len(np.broadcast_shapes(*shapes))
    if shapes[0] == shapes[1]:
        return np.zeros(0, int), np.zeros(0, int)
    return tuple(np.flatnonzero(np.array((1,) * (rank - len(shape)) + shape) == 1) for shape in shapes)


def _reduced_shape(input_shape: Any, axes: Any) -> Any:
    shape = to_ints(input_shape)
    reduced = to_axes(ops.ravel(tensor_of(axes)), len(shape))
    return np.array([1 if axis in reduced else size for axis, size in enumerate(shape)], int)


def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    return np.argwhere(data(condition)) if x is None and y is None else elementwise.where(condition, x, y)


def _select(condition: Any, x: Any = None, y: Any = None) -> Any:
    """The first `where`: nothing is broadcast, but a vector picks whole rows."""
    if x is None:
        return _where(condition)
    mask, x, y = data(condition), tensor_of(x), tensor_of(y)
    if x.shape != y.shape or mask.shape not in ((), x.shape[:1], x.shape):
        raise Raised("ValueError", f"`where` cannot take shapes {mask.shape}, {x.shape} and {y.shape}")
    return ops.where(mask.reshape(mask.shape + (1,) * (x.ndim - mask.ndim)), x, y)


def _matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
) -> Tensor:
    a, b = tensor_of(a), tensor_of(b)
    if min(a.ndim, b.ndim) < 2:
        raise ValueError("`matmul` needs matrices")
    a = ops.adjoint(a) if adjoint_a else ops.matrix_transpose(a) if transpose_a else a
    return ops.matmul(a, ops.adjoint(b) if adjoint_b else ops.matrix_transpose(b) if transpose_b else b)


def _gather(params: Any, indices: Any, *, axis: Any = None, batch_dims: Any = 0) -> Tensor:
    only("gather", batch_dims=(batch_dims, 0))
    if (data(indices) < 0).any():
        raise IndexError("`gather` takes no negative index")
    return ops.take(tensor_of(params), data(indices).astype(int), to_int(axis or 0))


def _list_diff(x: Any, y: Any, out_idx: Any = None) -> tuple[Any, Any]:
    places = np.flatnonzero(~np.isin(data(x), data(y)))
    return data(x)[places], places


def _concat(values: Any, axis: Any) -> Tensor:
    parts = [tensor_of(part) for part in values]
    return ops.concatenate([part for part in parts if part.shape != (0,)] or parts, to_int(axis))


def _band_part(input: Any, num_lower: Any, num_upper: Any) -> Tensor:
    lower, upper = to_int(num_lower), to_int(num_upper)
    kept = input if lower < 0 else ops.triu(input, -lower)
    return tensor_of(kept if upper < 0 else ops.tril(kept, upper))


def _eye(num_rows: Any, num_columns: Any = None, batch_shape: Any = None, dtype: Any = None) -> Any:
    matrix = INHERITED["eye"](num_rows, num_columns, 0, dtype)
    batch = () if batch_shape is None else to_ints(batch_shape)
    return matrix.like(ops.broadcast_to(matrix.tensor, to_shape(batch + matrix.shape)))


def _constant(value: Any, dtype: Any = None, shape: Any = None) -> Array:
    found = converted(value, dtype)
    arrange = ops.broadcast_to if found.ndim == 0 else ops.reshape
    return found if shape is None else found.like(arrange(found.tensor, to_shape(shape)))


def _filled(value: int) -> HostFunction:
    return lambda shape, dtype=None: _constant(tensor(float(value), dtype), None, shape)


def _filled_like(value: int) -> HostFunction:
    return lambda input, dtype=None: _constant(
        tensor(value, dtype or tensor(input).dtype), None, tensor(input).shape
    )


def _reshape(tensor: Any, shape: Any) -> Tensor:
    check_size(abs(math.prod(to_ints(shape))))
    return ops.reshape(tensor_of(tensor), to_ints(shape))


def _last_axis(function: HostFunction) -> HostFunction:
    return lambda logits, axis=None: function(inexact(logits), -1 if axis is None else to_int(axis))


def _vector_norm(tensor: Any, ord: Any = "euclidean", axis: Any = None, keepdims: Any = None) -> Tensor:
    x = tensor_of(tensor)
    axes = tuple(range(x.ndim)) if axis is None else to_ints(axis)
    is_matrix = axis is not None and len(axes) > 1
    if ord in ("euclidean", "fro") or (ord == 2 and not is_matrix):
        return _norm(x, axes, bool(keepdims))
    if is_matrix or ord not in (1, math.inf):
        raise Unsupported("this order of `tf.norm` is outside gradvet's vocabulary")
    return (ops.sum if ord == 1 else ops.max)(ops.abs(x), axes, bool(keepdims))


def _l2_normalize(x: Tensor, axis: Any = None, epsilon: Any = 1e-12) -> Tensor:
    squares = ops.sum(x * ops.conj(x), None if axis is None else to_ints(axis), True)
    return x / ops.sqrt(ops.maximum(squares, epsilon))


def _clip_by_norm(t: Tensor, clip_norm: Any, axes: Any = None) -> Tensor:
    return ops.divide(t * clip_norm, ops.maximum(_vector_norm(t, axis=axes, keepdims=True), clip_norm))


def _invert_permutation(x: Any) -> Any:
    if sorted(data(x).tolist()) != list(range(len(data(x)))):
        raise Raised("ValueError", "`invert_permutation` needs a permutation")
    return np.argsort(data(x))


def _tile(input: Any, multiples: Any) -> Any:
    if len(to_ints(multiples)) != tensor_of(input).ndim:
        raise Raised("ValueError", "`tile` needs one multiple for each axis")
    return tile(tensor_of(input), multiples)


def _unstack(value: Tensor, num: Any = None, axis: Any = 0) -> list[Tensor]:
    parts = list(ops.moveaxis(value, to_int(axis), 0))
    if num is not None and to_int(num) != len(parts):
        raise Raised("ValueError", f"an axis of size {len(parts)} cannot be unstacked into {to_int(num)}")
    return parts


def _range(start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None) -> Any:
    start, limit = (0, start) if limit is None else (start, limit)
    if (to_number(limit) - to_number(start)) * to_number(delta) < 0:
        raise Raised("ValueError", "the step of `range` leads away from its limit")
    return INHERITED["arange"](start, limit, delta, dtype=dtype)


def _set_diag(input: Tensor, diagonal: Tensor) -> Tensor:
    *batch, rows, columns = input.shape
    if diagonal.shape != (*batch, min(rows, columns)):
        raise Raised("ValueError", f"the shape {diagonal.shape} is not that of the diagonal of {input.shape}")
    spread = diagonal[..., None, :] if rows > columns else diagonal[..., None]
    return ops.where(np.eye(rows, columns, dtype=bool), spread, input)


def _cholesky(input: Tensor) -> Tensor:
    """Where NumPy's raises, some versions give NaN."""
    try:
        return ops.cholesky(input)
    except np.linalg.LinAlgError:
        raise Unsupported("`cholesky` is modelled only for positive definite matrices") from None


def _triangular_solve(matrix: Tensor, rhs: Tensor, lower: bool = True, adjoint: bool = False) -> Tensor:
    require(np.diagonal(matrix.data, 0, -2, -1).all(), "triangular_solve", "invertible matrices")
    return ops.solve_triangular(matrix, rhs, 2 * adjoint, lower)


REDUCTIONS: Table = {
    **{name: vars(ops)[name] for name in ("all", "any", "logsumexp", "prod", "sum")},
    "max": _extreme(ops.max, -math.inf),
    "min": _extreme(ops.min, math.inf),
    "euclidean_norm": _norm,
    "mean": lambda x, axes, keepdims: ops.astype(ops.mean(x, axes, keepdims), x.dtype),
}
FUNCTIONS: Table = {
    **on_tensors(
        {
            **{f"reduce_{name}": _reduction(reduce) for name, reduce in REDUCTIONS.items()},
            **{f"segment_{name}": _segments(*how, True) for name, how in SEGMENTS.items()},
            **{f"unsorted_segment_{name}": _segments(*how, False) for name, how in SEGMENTS.items()},
            **dict.fromkeys(("matmul", "mat_mul"), _matmul),
            **dict.fromkeys(("where", "where_v2"), _where),
            "add_n": lambda inputs: functools.reduce(ops.add, inputs),
            "argmax": lambda input, axis=None: ops.argmax(input, to_int(axis or 0)),
            "argmin": lambda input, axis=None: ops.argmin(input, to_int(axis or 0)),
            "broadcast_dynamic_shape": lambda x, y: np.array(
                np.broadcast_shapes(to_shape(x), to_shape(y)), int
            ),
            "broadcast_gradient_args": _broadcast_gradient_args,
            "broadcast_to": lambda input, shape: ops.broadcast_to(tensor_of(input), to_shape(shape)),
            "clip_by_norm": _clip_by_norm,
            "concat": _concat,
            "cumprod": _scan(ops.cumprod, 1),
            "cumsum": _scan(ops.cumsum, 0),
            "cumulative_logsumexp": _scan(ops.logcumsumexp, -math.inf),
            "expand_dims": lambda input, axis: ops.expand_dims(tensor_of(input), to_int(axis)),
            "gather": _gather,
            "invert_permutation": _invert_permutation,
            "l2_loss": lambda t: ops.sum(t * t) / 2,
            "l2_normalize": _l2_normalize,
            "list_diff": _list_diff,
            "log_softmax": _last_axis(ops.log_softmax),
            "norm": _vector_norm,
            "rank": lambda input: np.array(tensor_of(input).ndim),
            "reduced_shape": _reduced_shape,
            "reshape": _reshape,
            "reverse": lambda tensor, axis: ops.flip(tensor, to_ints(axis)),
            "roll": lambda input, shift, axis: ops.roll(input, to_ints(shift), to_ints(axis)),
            "segment_mean": _segment_mean,
            "select": _select,
            "shape": lambda input: np.array(tensor_of(input).shape, int),
            "size": lambda input: np.array(tensor_of(input).size),
            "softmax": _last_axis(ops.softmax),
            "squeeze": lambda input, axis=None: ops.squeeze(
                input, to_ints(() if axis is None else axis) or None
            ),
            "stack": lambda values, axis=0: ops.stack([*map(tensor_of, values)], to_int(axis)),
            "tile": _tile,
            "transpose": lambda a, perm=None, conjugate=False: ops.transpose(
                ops.conj(a) if conjugate else a, None if perm is None else to_ints(perm)
            ),
            "unstack": _unstack,
        }
    ),
    **on_values(
        {
            "cast": lambda x, dtype: tensor(x, dtype),
            "constant": _constant,
            "convert_to_tensor": converted,
            "cross": lambda a, b: INHERITED["cross"](a, b),
            "einsum": INHERITED["einsum"],
            "eye": _eye,
            "fill": lambda dims, value: _constant(value, None, dims),
            "identity": lambda input: tensor(input),
            "ones": _filled(1),
            "ones_like": _filled_like(1),
            "range": _range,
            "stop_gradient": lambda input: tensor(input).detached(),
            "tensordot": INHERITED["tensordot"],
            "zeros": _filled(0),
            "zeros_like": _filled_like(0),
        }
    ),
}
LINALG: Table = on_tensors(
    {
        "adjoint": ops.adjoint,
        "band_part": _band_part,
        "cholesky": _cholesky,
        "det": lambda input: ops.det(input),
        "diag": lambda diagonal: ops.diag_embed(diagonal),
        "diag_part": lambda input: ops.diagonal(input, 0, -2, -1),
        "inv": lambda input, adjoint=False: ops.inv(ops.adjoint(input) if adjoint else input),
        "matrix_transpose": lambda a, conjugate=False: (ops.adjoint if conjugate else ops.matrix_transpose)(
            a
        ),
        "set_diag": _set_diag,
        "solve": lambda matrix, rhs, adjoint=False: ops.solve(
            ops.adjoint(matrix) if adjoint else matrix, rhs
        ),
        "trace": lambda x: ops.trace(x, 0, -2, -1),
        "triangular_solve": _triangular_solve,
    }
)
