"""What a tensor tells about itself, and its conversions."""

from __future__ import annotations

import math
from typing import Any

from analyzers.interpreter import natives
from analyzers.interpreter.arrays import Array, DType
from analyzers.interpreter.state import run
from analyzers.interpreter.storage import with_values
from analyzers.interpreter.values import Builtin
from analyzers.vocabulary.lifting import HostFunction, to_axis
from analyzers.vocabulary.torch.history import requires_grad, set_requires_grad
from analyzers.vocabulary.torch.layouts import formatted
from analyzers.vocabulary.torch.objects import CLASS_NAMES, CONVERSIONS, Device, Size, is_on
from analyzers.vocabulary.torch.table import Table, modelled, require, to_dtype
from autograd_core import Tensor, ops


def _set_data(input: Array, value: Array) -> None:
    """The tensor takes other memory but keeps its place in the graph."""
    old, new = input.tensor, value.detached(versioned=False)
    if old.requires_grad and not run.transparent and value.dtype.kind in "fc":
        is_alike = old.shape == new.shape
        new.rebind(with_values(old, new.data) if is_alike else Tensor(new.data, requires_grad=True))
    input.become(new)


def convert(input: Array, dtype: DType, copy: Any = False, memory_format: Any = None) -> Array:
    if dtype == input.dtype and not copy:
        return input
    return formatted(input.like(ops.identity(input.tensor)).cast(dtype), input, memory_format)


def _to(
    input: Array,
    *targets: Any,
    dtype: Any = None,
    device: Any = None,
    non_blocking: Any = False,
    copy: Any = False,
    memory_format: Any = None,
) -> Array:
    flags = [target for target in targets if isinstance(target, bool)]
    for target in targets:
        if isinstance(target, Array):
            dtype = target.dtype
        elif not isinstance(target, Device | str | int | None):
            dtype = target
    copy = copy or flags[1:] == [True]
    return convert(input, input.dtype if dtype is None else to_dtype(dtype), copy, memory_format)


def _type(input: Array, dtype: Any = None, non_blocking: Any = False) -> Any:
    if dtype is None:
        modelled(input.dtype in CLASS_NAMES, f"the class name of a {input.dtype.name} tensor")
        return CLASS_NAMES[input.dtype]
    name = dtype.name if isinstance(dtype, Builtin) else dtype
    name = (
        name.replace(".cuda", "").replace("torch.Tensor", "torch.FloatTensor")
        if isinstance(name, str)
        else ""
    )
    named = [candidate for candidate, class_name in CLASS_NAMES.items() if class_name == name]
    return convert(input, named[0] if named else to_dtype(dtype))


def _converter(dtype: DType) -> HostFunction:
    return lambda input, memory_format=None: convert(input, dtype, False, memory_format)


def _item(input: Array) -> Any:
    require(input.data.size == 1, f"a tensor with {input.data.size} elements cannot be converted to a number")
    return natives.to_number(input)


def _tolist(input: Array) -> Any:
    run.spend(input.data.size // 8)
    run.note_cut(input.tensor, "number")
    return input.data.tolist()


def _numpy(input: Array, *, force: Any = False) -> Array:
    from analyzers.vocabulary.numpy import NUMPY

    return input.detached(NUMPY, versioned=False)


def _size(input: Array, dim: Any = None) -> Any:
    return Size(input.shape) if dim is None else input.shape[to_axis(dim, input.ndim)]


def _stride(input: Array, dim: Any = None) -> Any:
    return input.strides if dim is None else input.strides[to_axis(dim, input.ndim)]


def _itemsize(input: Array) -> int:
    return input.dtype.bits // 8


TABLE: Table = {
    ".size": _size,
    ".dim .ndimension": lambda input: input.ndim,
    "numel .nelement": lambda input: math.prod(input.shape),
    ".stride": _stride,
    ".storage_offset": lambda input: input.offset,
    # Only its alignment, and whether it equals another, mean anything.
    ".data_ptr": lambda input: (id(input.storage) << 16) + input.offset * _itemsize(input),
    ".element_size": _itemsize,
    "is_floating_point": lambda input: input.dtype.kind == "f",
    "is_complex": lambda input: input.dtype.kind == "c",
    "is_same_size": lambda input, other: input.shape == other.shape,
    "is_nonzero": lambda input: bool(_item(input)),
    ".get_device": lambda input: 0 if is_on("cuda") else -1,
    ".item": _item,
    ".tolist": _tolist,
    ".numpy": _numpy,
    ".to": _to,
    ".type": _type,
    ".type_as": lambda input, other: convert(input, other.dtype),
    **{f".{name}": _converter(dtype) for name, dtype in CONVERSIONS.items()},
    ".cpu .cuda .pin_memory": lambda input, device=None, non_blocking=False: input,
    ".requires_grad_": set_requires_grad,
    "clone": lambda input, memory_format=None: convert(input, input.dtype, True, memory_format),
}

ATTRIBUTES: Table = {
    "shape": _size,
    "ndim": lambda input: input.ndim,
    "dtype": lambda input: input.dtype,
    "itemsize": _itemsize,
    "device": lambda input: Device(run.device_kind),
    "requires_grad": requires_grad,
    "_version": lambda input: input.version,
    "is_cpu": lambda input: is_on("cpu"),
    "is_cuda": lambda input: is_on("cuda"),
    **dict.fromkeys(["is_mps", "is_xpu", "is_meta", "is_quantized", "is_nested"], lambda input: False),
}

SETTERS: Table = {"requires_grad": set_requires_grad, "data": _set_data}
