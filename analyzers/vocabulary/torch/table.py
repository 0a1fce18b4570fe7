"""What the families' tables are made of.

A table maps names to host functions. A key lists, with spaces between them, every name of one function:

    sum           both `torch.sum` and the method
    .view         only the method
    torch.zeros   only the function; so are `linalg.eigh`, `special.i0` and `F.relu`

Parameters have PyTorch's names and defaults. A keyword that is not listed makes the call `unchecked`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import (
    DTYPES,
    HOST_TYPES,
    WIDEST,
    Array,
    DType,
    Record,
)
from analyzers.interpreter.outcomes import Cause, Raised, Unsupported
from analyzers.interpreter.values import Builtin
from analyzers.vocabulary.lifting import (
    HostFunction,
    Lifting,
    Promoting,
    to_axis,
    to_ints,
)
from autograd_core import Tensor, as_tensor, is_recording, ops

Table = dict[str, HostFunction]

#: What a result is when no operand of its kind says otherwise.
DEFAULT_DTYPES = {**WIDEST, "f": DTYPES["float32"], "c": DTYPES["complex64"]}
PYTHON_TYPES = {"bool": "b", "int": "i", "float": "f", "complex": "c"}


def error(message: str, cause: Cause | None = None) -> Raised:
    return Raised("RuntimeError", message, cause=cause)


def require(condition: object, message: str, cause: Cause | None = None) -> None:
    """Raises what PyTorch raises on such arguments."""
    if not condition:
        raise error(message, cause)


def modelled(condition: object, what: str) -> None:
    if not condition:
        raise Unsupported(f"{what} is not modelled")


def choose(name: str, value: Any, options: dict[Any, Any]) -> Any:
    """What the option `name` selects."""
    modelled(isinstance(value, str | int | float | None) and value in options, f"this value of `{name}`")
    return options[value]


def to_dtype(value: Any) -> DType:
    if isinstance(value, DType):
        return value
    if isinstance(value, Builtin) and (kind := PYTHON_TYPES.get(value.name.removeprefix("builtins."))):
        return WIDEST[kind]
    raise Unsupported(getattr(value, "why", "this dtype is not modelled"))


def kind_of(tensor: Tensor) -> str:
    return tensor.data.dtype.kind


def cast(input: Any, dtype: Any) -> Tensor:
    """`input` as the kind of `dtype`, if one is given."""
    return as_tensor(input) if dtype is None else ops.astype(input, HOST_TYPES[to_dtype(dtype).kind])


def inexact(input: Any) -> Tensor:
    input = as_tensor(input)
    return input if kind_of(input) in "fc" else ops.astype(input, float)


def to_dim(dim: Any, ndim: int) -> int:
    """PyTorch lets a scalar have the dimensions 0 and -1."""
    return to_axis(dim, max(ndim, 1))


def to_dims(dim: Any, ndim: int) -> tuple[int, ...]:
    """The axes to reduce over: all of them for None, and for an empty list too."""
    dims = () if dim is None else tuple(to_dim(one, ndim) for one in to_ints(dim))
    require(len(set(dims)) == len(dims), f"a dimension appears twice in {dims}")
    return dims if dims and ndim else tuple(range(ndim))


def to_position(index: int, size: int) -> int:
    if not -size <= index < size:
        raise Raised("IndexError", f"index {index} is out of bounds for a dimension of size {size}")
    return index


def broadcast_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise error(f"shapes {' and '.join(map(str, shapes))} cannot be broadcast together") from None


def along(dim: int, index: Any) -> tuple[Any, ...]:
    """The key that applies `index` to one axis."""
    return (*[slice(None)] * dim, index)


def at_least_1d(input: Tensor) -> Tensor:
    return input if input.ndim else ops.reshape(input, (1,))


def named(names: str, *items: Any) -> Record:
    return Record(items, names.split())


def promoted(first: DType, second: DType) -> DType:
    """`torch.promote_types`."""
    if first == second:
        return first
    low, high = sorted((first, second), key=lambda dtype: "bifc".index(dtype.kind))
    if low.kind in "bi" and high.kind in "fc":
        return high
    if "bfloat16" in (low.name, high.name):
        low, high = (DTYPES["float32"] if dtype.name == "bfloat16" else dtype for dtype in (low, high))
    return DTYPES[np.promote_types(low.name, high.name).name]


def nominal_dtype(kind: str, operands: Iterable[Array]) -> DType:
    """The dtype of a result of `kind`. An operand with axes counts for more than a scalar."""
    best: DType | None = None
    has_axes = False
    for operand in operands:
        dtype = operand.dtype
        if dtype.kind != kind:
            if dtype.kind not in "fc" or kind not in "fc":
                continue
            dtype = DTYPES[f"float{dtype.bits // 2}" if kind == "f" else f"complex{max(dtype.bits * 2, 64)}"]
        if best is None or (operand.ndim and not has_axes):
            best, has_axes = dtype, operand.ndim > 0
        elif dtype is not best and (operand.ndim or not has_axes):
            best = promoted(best, dtype)
    return best or DEFAULT_DTYPES[kind]


TORCH = Promoting(
    "torch",
    type_name="torch.Tensor",
    shape_error="RuntimeError",
    byte_masks=True,
    lists_as_tuples=True,
    mutable_scalars=True,
    rank=1,
    promote=nominal_dtype,
)


def finished(result: Any, dtype: Any = None) -> Any:
    """Gives computed arrays the `dtype` that was asked for, and the range of their own."""
    if isinstance(result, Array):
        tensor = result.tensor
        if tensor.requires_grad and not is_recording():
            result = result.like(tensor.detach())  # an operand that was handed back as it came
        if isinstance(dtype, DType) and dtype.kind == result.dtype.kind:
            return result.cast(dtype)
        return result.cast(result.dtype) if result.dtype.bits < 64 and result.dtype.kind == "i" else result
    if isinstance(result, list | tuple):
        items = [finished(item, dtype) for item in result]
        return Record(items, result.names) if isinstance(result, Record) else tuple(items)
    return result


def _check(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    if arguments and arguments[0] is None:
        raise Raised("TypeError", "None is used where a tensor is needed")


def _explain(error: Exception, operands: list[Array]) -> None:
    """NumPy refuses many empty arrays that PyTorch takes."""
    modelled(all(operand.data.size for operand in operands), "this use of an empty tensor")


on_tensors = Lifting(TORCH, check=_check, explain=_explain, options=("dtype",), finish=finished).on_tensors


def computed(table: Table, integers: DType | None = None) -> Table:
    return {names: on_tensors(function, integers) for names, function in table.items()}


def counting(table: Table) -> Table:
    """Like `computed`, for sums and indices, which are int64 whatever the operands are."""
    return computed(table, WIDEST["i"])
