"""New tensors: filled, counted out, or made from data."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import HOST_TYPES, Array, DType, leaves, tensor_of
from analyzers.interpreter.state import check_size, run
from analyzers.interpreter.storage import unwritten
from analyzers.interpreter.values import Builtin
from analyzers.vocabulary.lifting import HostFunction, known, to_int, to_number, to_shape, variadic
from analyzers.vocabulary.torch.history import set_requires_grad
from analyzers.vocabulary.torch.layouts import formatted
from analyzers.vocabulary.torch.objects import CLASS_NAMES, STRIDED, Size
from analyzers.vocabulary.torch.table import (
    DEFAULT_DTYPES,
    TORCH,
    Table,
    kind_of,
    modelled,
    nominal_dtype,
    require,
    to_dtype,
)
from analyzers.vocabulary.torch.tensors import convert
from autograd_core import Tensor, as_tensor, ops


def constant(tensor: Tensor) -> Tensor:
    """What PyTorch does not differentiate. That does not cut the reference."""
    return tensor if run.transparent else tensor.detach()


def created(
    values: Any,
    default: DType | None = None,
    *,
    dtype: Any = None,
    layout: Any = None,
    device: Any = None,
    requires_grad: Any = False,
    pin_memory: Any = False,
    memory_format: Any = None,
    model: Array | None = None,
) -> Array:
    """A tensor of `values`, under the options that every factory takes. It is laid out like `model`."""
    modelled(layout in (None, STRIDED), "creating a tensor of this layout")
    tensor = constant(as_tensor(values))
    dtype = default or DEFAULT_DTYPES[kind_of(tensor)] if dtype is None else to_dtype(dtype)
    array = Array(tensor, TORCH).cast(dtype)
    array = array if model is None else formatted(array, model, memory_format)
    return set_requires_grad(array, True) if known(requires_grad) else array


def factories(name: str, build: HostFunction, forms: str = "plain like new") -> Table:
    """`torch.name`, `torch.name_like` and `Tensor.new_name`, from `build(shape)`."""

    def plain(*sizes: Any, size: Any = None, **options: Any) -> Array:
        shape = to_shape(variadic(sizes) if size is None else size)
        return created(build(shape), DEFAULT_DTYPES["f"], **options)

    def like(input: Array, **options: Any) -> Array:
        return created(build(tensor_of(input).shape), input.dtype, model=input, **options)

    def new(input: Array, *sizes: Any, dtype: Any = None, **options: Any) -> Array:
        return plain(*sizes, dtype=dtype or input.dtype, **options)

    table = {
        "plain": (f"torch.{name}", plain),
        "like": (f"torch.{name}_like", like),
        "new": (f".new_{name}", new),
    }
    return dict(table[form] for form in forms.split())


def left_unwritten(make: HostFunction) -> HostFunction:
    def empty(*arguments: Any, requires_grad: Any = False, **options: Any) -> Array:
        model = make(*arguments, **options)
        values = unwritten(model.shape, model.dtype.kind)
        return created(values, model.dtype, requires_grad=requires_grad, model=model)

    return empty


def _filled(size: Any, fill_value: Any) -> Tensor:
    value = tensor_of(fill_value)
    require(value.size == 1, "the fill value must be a number")
    return ops.broadcast_to(ops.reshape(value, ()), to_shape(size))


def _tensor(data: Any, default: DType | None = None, **options: Any) -> Array:
    values = tensor_of(data)
    run.note_cut(values, "copy")
    if isinstance(data, list | tuple):
        # A tensor of one element counts as a number here.
        sizes = {array.data.size for array in leaves(data) if array.flavor is TORCH}
        require(sizes <= {1}, "only tensors of one element can be converted to Python numbers")
        values = ops.reshape(values, _nesting(data)) if sizes else values
    return created(values, default or nominal_dtype(kind_of(values), leaves(data)), **options)


def _nesting(data: Any) -> tuple[int, ...]:
    return (len(data), *_nesting(data[0])) if isinstance(data, list | tuple) else ()


def _from_numpy(ndarray: Array, /) -> Array:
    require(getattr(ndarray, "flavor", None) is not TORCH, "`from_numpy` takes an ndarray, not a tensor")
    return ndarray.detached(TORCH, versioned=False)


def _as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Array:
    if not isinstance(data, Array):
        return _tensor(data, dtype=dtype)
    array = data if data.flavor is TORCH else _from_numpy(data)
    return array if dtype is None else convert(array, to_dtype(dtype))


def _from_sizes_or_data(dtype: DType, *arguments: Any, device: Any = None) -> Array:
    """`torch.Tensor(...)` and `Tensor.new(...)`."""
    first = arguments[0] if arguments else []
    if len(arguments) > 1 or isinstance(first, int | Size):
        return created(unwritten(to_shape(variadic(arguments)), dtype.kind), dtype)
    if isinstance(first, Array) and first.flavor is TORCH:
        return convert(first.view(ops.identity), dtype)
    # Adding to a `Size` gives a plain tuple here, so a tuple of integers could be either.
    is_ambiguous = isinstance(first, tuple) and all(isinstance(item, int) for item in first)
    modelled(not is_ambiguous, "a tuple that could be a shape or data")
    return _tensor(first, dtype)


def _arange(start: Any = 0, end: Any = None, step: Any = 1, **options: Any) -> Array:
    start, end, step = map(to_number, (0, start, step) if end is None else (start, end, step))
    require(step != 0 and (end - start) * step >= 0, "the bounds are inconsistent with the step's sign")
    count = math.ceil((end - start) / step)
    check_size(count)
    kind = "i" if all(isinstance(number, int) for number in (start, end, step)) else "f"
    return _series(start + step * np.arange(count, dtype=HOST_TYPES[kind]), **options)


def _series(values: Any, **options: Any) -> Array:
    array = created(values, **options)
    # PyTorch would round the bounds first.
    modelled(np.allclose(array.data, values), "a series of fractions with an integer dtype")
    return array


def _spaced(start: Any, end: Any, steps: Any) -> Tensor:
    first, last, (count,) = tensor_of(start), tensor_of(end), to_shape(steps)
    return first + (last - first) * np.arange(count) / max(count - 1, 1)


def _eye(n: Any, m: Any = None, **options: Any) -> Array:
    rows, columns = to_shape((n, n if m is None else m))
    return created(np.eye(rows, columns), **options)


def _triangle_indices(find: HostFunction) -> HostFunction:
    def indices(row: Any, col: Any, offset: Any = 0, **options: Any) -> Array:
        rows, columns = to_shape((row, col))
        return created(np.stack(find(rows, to_int(offset), columns)), **options)

    return indices


def _tensor_class(name: str, dtype: DType | None) -> Builtin:
    def accepts(value: Any) -> bool:
        return isinstance(value, Array) and value.flavor is TORCH and dtype in (None, value.dtype)

    def construct(*arguments: Any, device: Any = None) -> Array:
        is_alias = dtype is None and len(arguments) == 1 and accepts(arguments[0])
        return _from_sizes_or_data(
            arguments[0].dtype if is_alias else dtype or DEFAULT_DTYPES["f"], *arguments
        )

    return Builtin(name, construct, accepts=accepts)


CLASSES = {name: _tensor_class(name, dtype) for dtype, name in [(None, "torch.Tensor"), *CLASS_NAMES.items()]}

TABLE: Table = {
    **factories("zeros", np.zeros),
    **factories("ones", np.ones),
    **{names: left_unwritten(make) for names, make in factories("empty", np.zeros).items()},
    "torch.full": lambda size, fill_value, **options: created(_filled(size, fill_value), **options),
    "torch.full_like": lambda input, fill_value, **options: created(
        _filled(input.shape, fill_value), input.dtype, model=input, **options
    ),
    ".new_full": lambda input, size, fill_value, **options: created(
        _filled(size, fill_value), input.dtype, **options
    ),
    "torch.scalar_tensor": lambda s, **options: created(_filled((), s), DEFAULT_DTYPES["f"], **options),
    "torch.tensor": lambda data, **options: _tensor(data, **options),
    ".new_tensor": lambda input, data, **options: _tensor(data, input.dtype, **options),
    ".new": lambda input, *arguments, device=None: _from_sizes_or_data(input.dtype, *arguments),
    "torch.as_tensor": _as_tensor,
    "torch.asarray": lambda obj, *, dtype=None, device=None: _as_tensor(obj, dtype),
    "torch.from_numpy": _from_numpy,
    "torch.is_tensor": lambda obj, /: isinstance(known(obj), Array) and obj.flavor is TORCH,
    "torch.arange": _arange,
    "torch.linspace": lambda start, end, steps=100, **options: _series(_spaced(start, end, steps), **options),
    "torch.logspace": lambda start, end, steps, base=10.0, **options: _series(
        to_number(base) ** _spaced(start, end, steps), **options
    ),
    "torch.eye": _eye,
    "torch.tril_indices": _triangle_indices(np.tril_indices),
    "torch.triu_indices": _triangle_indices(np.triu_indices),
}
