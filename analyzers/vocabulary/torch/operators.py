"""Indexing, and the operators, each of which is the function of the same meaning."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.interpreter import containers
from analyzers.interpreter.arrays import Array, leaves, tensor_of
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import HostFunction, wrap
from analyzers.vocabulary.torch.elementwise import (
    bitwise,
    floor_divide,
    invert,
    negative,
    power,
    remainder,
    subtract,
)
from analyzers.vocabulary.torch.in_place import overwrite
from analyzers.vocabulary.torch.precision import require_one_dtype
from analyzers.vocabulary.torch.products import matmul
from analyzers.vocabulary.torch.table import (
    TORCH,
    Table,
    broadcast_shape,
    finished,
    modelled,
    on_tensors,
    require,
)
from autograd_core import Tensor, as_tensor, ops

EVERYTHING = slice(None)


def _split_key(key: Any) -> tuple[tuple[Any, ...], tuple[Any, ...] | None]:
    """A key that gives a view, and then one with the index arrays, if there are any.

    PyTorch applies integers first, where NumPy would take them for index arrays too and move their axes.
    """
    if isinstance(key, list) and len(key) < 32 and not all(isinstance(part, int) for part in key):
        key = tuple(key)
    viewing: list[Any] = []
    picking: list[Any] = []
    for part in containers.array_key(key if isinstance(key, tuple) else (key,)):
        if isinstance(part, np.ndarray | bool):
            is_mask = isinstance(part, bool) or part.dtype == bool
            viewing += [EVERYTHING] * (np.ndim(part) if is_mask else 1)
            picking.append(part)
            continue
        if isinstance(part, slice) and part.step is not None and part.step <= 0:
            raise Raised("ValueError", "step must be greater than zero")
        viewing.append(part)
        if not isinstance(part, int):
            picking.append(part if part is ... else EVERYTHING)
    has_arrays = any(isinstance(part, np.ndarray | bool) for part in picking)
    return tuple(viewing), tuple(picking) if has_arrays else None


def _viewed(input: Array, viewing: tuple[Any, ...]) -> Array:
    try:
        return input.view(lambda tensor: tensor[viewing])
    except IndexError as problem:
        # NumPy and PyTorch refuse the same integers and slices.
        raise Raised("IndexError", str(problem)) from None


def _picked(view: Array, picking: tuple[Any, ...]) -> Tensor:
    try:
        return view.tensor[picking]
    except IndexError as problem:
        modelled(view.data.size, "this use of an empty tensor")
        raise Raised("IndexError", str(problem)) from None


def _get_item(input: Array, key: Any) -> Array:
    viewing, picking = _split_key(key)
    view = _viewed(input, viewing)
    if picking is None:
        return view
    result = input.like(_picked(view, picking))
    result.has_guessed_strides = not all(array.is_plain for array in [input, *leaves(key)])
    return result


def _set_item(input: Array, key: Any, value: Any) -> None:
    viewing, picking = _split_key(key)
    view, values = _viewed(input, viewing), tensor_of(value)
    shape = view.shape if picking is None else _picked(view, picking).shape
    while values.ndim > len(shape) and values.shape[0] == 1:
        values = values[0]
    problem = f"a value of shape {values.shape} cannot be assigned to shape {shape}"
    require(broadcast_shape(values.shape, shape) == shape, problem)
    sources = [value] if isinstance(value, Array) else []
    if picking is None:
        overwrite(view, values, sources, may_repeat=not values.ndim)
        return
    if values.size > 1:
        require_one_dtype([input, *sources])
    overwrite(view.view(lambda tensor: tensor[picking]), values, may_repeat=True)


def _arithmetic(function: HostFunction) -> HostFunction:
    def operator(left: Any, right: Any) -> Any:
        first, second = tensor_of(left), as_tensor(right) if type(right) in (int, float) else tensor_of(right)
        if first.size > 1 and second.size > 1 and first.shape != second.shape and function is not matmul:
            check_size(math.prod(broadcast_shape(first.shape, second.shape)))
        return finished(
            wrap(function(first, second), TORCH, (left, right) if isinstance(right, Array) else (left,))
        )

    return operator


def _reflected(function: HostFunction) -> HostFunction:
    return _arithmetic(lambda input, other: function(other, input))


#: In C++, `/` is `cdiv`, and ATen does not truncate integers either.
_ARITHMETIC: Table = {
    "add": ops.add,
    "sub": subtract,
    "mul": ops.multiply,
    "truediv": ops.divide,
    "cdiv": ops.divide,
    "floordiv": floor_divide,
    "mod": remainder,
    "pow": power,
    "and": bitwise(ops.bitwise_and),
    "or": bitwise(ops.bitwise_or),
    "xor": bitwise(ops.bitwise_xor),
    "lshift": bitwise(ops.left_shift),
    "rshift": bitwise(ops.right_shift),
}
_COMPARISONS: Table = {
    "lt": ops.less,
    "le": ops.less_equal,
    "gt": ops.greater,
    "ge": ops.greater_equal,
    "eq": ops.equal,
    "ne": ops.not_equal,
}
#: Those that have a form like `+=`.
AUGMENTED = list(_ARITHMETIC)
POINTWISE = [
    *(f"__{form}{name}__" for name in _ARITHMETIC for form in ("", "r")),
    *(f"__{name}__" for name in (*_COMPARISONS, "neg", "invert")),
]

TABLE: Table = {
    ".__getitem__": _get_item,
    ".__setitem__": _set_item,
    **{f".__{name}__": _arithmetic(function) for name, function in (_ARITHMETIC | _COMPARISONS).items()},
    **{f".__r{name}__": _reflected(function) for name, function in _ARITHMETIC.items()},
    ".__matmul__": _arithmetic(matmul),
    ".__rmatmul__": lambda input, other: on_tensors(matmul)(tensor_of(other), input),
    ".__neg__": on_tensors(negative),
    ".__invert__": on_tensors(invert),
}
