"""MXNet's blobs, mshadow's expressions and kernel launches, for code that goes element by element."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, Flavor, tensor_of
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Builtin, Namespace, Object
from analyzers.vocabulary.cpp.numbers import SCALARS, on_numbers, over_elements
from analyzers.vocabulary.cpp.standard import on_lists, same_value
from analyzers.vocabulary.cpp.values import ContainerType, Template, builtins, templates
from analyzers.vocabulary.lifting import to_shape
from autograd_core import Tensor, ops

HAND_WRITTEN = "it is a hand-written kernel"
#: MXNet's `kWriteTo`, which is the only request that is made.
WRITE = 1


def _flat(blob: Array, *stream: Any) -> Array:
    return blob.reshaped((blob.data.size,))


#: A `TBlob`, an mshadow tensor, a pointer to either's elements, or an expression of them.
BLOBS = Flavor(
    "mshadow",
    methods={
        "ndim": lambda blob: blob.ndim,
        "Size": lambda blob: blob.data.size,
        "size": lambda blob, axis: blob.shape[axis],
        "dptr": _flat,
        "FlatTo1D": _flat,
        "FlatTo2D": lambda blob, *stream: blob.reshaped((-1, blob.shape[-1])),
        "get": lambda blob, *stream: blob,
        "get_with_shape": lambda blob, shape, *stream: blob.reshaped(to_shape(shape)),
        "reshape": lambda blob, shape: blob.reshaped(to_shape(shape)),
        "__getitem__": lambda blob, key: _refuse(),
        "__setitem__": lambda blob, key, value: _refuse(),
    },
    attributes={"shape_": lambda blob: list(blob.shape), "dptr_": _flat, "type_flag_": lambda blob: 0},
    rank=1,
)


def _refuse() -> None:
    raise Unsupported(HAND_WRITTEN)


def blob_of(array: Array) -> Array:
    blob = Array(array.tensor, BLOBS, array.dtype)
    blob.storage.label = "blob"
    return blob


def blank(like: Array, shape: tuple[int, ...]) -> Array:
    return blob_of(like.like(Tensor(np.zeros(shape))))


def contents(blob: Array) -> Array:
    if not blob.writes:
        raise Unsupported(f"{HAND_WRITTEN}, or leaves an output unwritten")
    return Array(blob.tensor, SCALARS, blob.dtype)


def _is_memory(value: Any) -> bool:
    return isinstance(value, Array) and bool(value.storage.label)


def write(target: Any, value: Any) -> None:
    if not _is_memory(target):
        raise Unsupported("this assignment is not understood")
    target.write(tensor_of(value))


def _assign(old: Any, new: Any) -> Any:
    """Assigning a tensor points to its memory; assigning an expression computes it."""
    if _is_memory(new) or not _is_memory(old):
        return new
    write(old, new)
    return old


def mapped(functor: Any, operands: Sequence[Any]) -> Array:
    """`functor::Map` on each element."""
    method = get_attribute(functor, "Map")
    (result,) = over_elements(lambda *values: [call(method, *values)], operands)
    if result is None:
        raise Unsupported("a functor returns nothing")
    return Array(result.tensor, BLOBS, result.dtype)


def functor(function: Callable[..., Any]) -> Namespace:
    return Namespace({"Map": Builtin("Map", function)})


class _Index(Object):
    """The position of the element that a kernel is working on."""

    why = HAND_WRITTEN

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        raise Unsupported(self.why)


@dataclass(eq=False)
class _Pointer(Object):
    """A kernel's view of an array, in which it may touch only its own element."""

    value: Any
    is_written: bool = False

    def item(self, key: Any) -> Any:
        if not isinstance(key, _Index):
            _refuse()
        return self.value

    def set_item(self, key: Any, value: Any) -> None:
        self.item(key)
        self.value, self.is_written = value, True


def launch(kernel: Any, stream: Any, count: Any, *arguments: Any) -> None:
    method = get_attribute(kernel, "Map")
    is_pointer = [_is_memory(argument) for argument in arguments]
    if any(pointer and blob.data.size != count for pointer, blob in zip(is_pointer, arguments, strict=True)):
        _refuse()

    def on_one(*values: Any) -> list[Any]:
        given = [
            _Pointer(value) if pointer else value for pointer, value in zip(is_pointer, values, strict=True)
        ]
        call(method, _Index(), *given)
        return [each.value if isinstance(each, _Pointer) and each.is_written else None for each in given]

    for target, result in zip(arguments, over_elements(on_one, arguments), strict=True):
        if result is not None:
            write(target, result)


def _with_request(operation: Any, request: Any) -> Namespace:
    def assign(index: _Index, out: _Pointer, *operands: Any) -> None:
        values = [each.item(index) if isinstance(each, _Pointer) else each for each in operands]
        out.set_item(index, call(get_attribute(operation, "Map"), *values))

    return functor(assign)


def _times_gradient(derivative: Any) -> Namespace:
    multiply = on_numbers(ops.multiply)
    return functor(
        lambda upstream, *values: multiply(upstream, call(get_attribute(derivative, "Map"), *values))
    )


def _kernel(kernel: Any, device: Any) -> Namespace:
    return Namespace(builtins({"Launch LaunchTuned": lambda *arguments: launch(kernel, *arguments)}))


def _along(axis: int, vector: Array, shape: list[int]) -> Array:
    column = ops.reshape(vector.tensor, [-1 if index == axis else 1 for index in range(len(shape))])
    return vector.like(ops.broadcast_to(column, to_shape(shape)))


def _sum_except(axis: int, array: Array) -> Array:
    return array.like(ops.sum(array.tensor, tuple(index for index in range(array.ndim) if index != axis)))


def _shape(sizes: Any = (), fill: Any = 1) -> list[Any]:
    return [fill] * to_shape(sizes)[0] if isinstance(sizes, int) else list(sizes)


def _broadcast_rank(left: list[int], right: list[int], *results: Any) -> int:
    if left != right:
        raise Unsupported("broadcasting inside a kernel is not understood")
    return 0


def _bound(name: str, function: Callable[..., Any]) -> Template:
    """A function template whose first argument is all that matters."""
    return Template(name, lambda first, *rest: Builtin(name, lambda *arguments: function(first, *arguments)))


NAMES: dict[str, Any] = {
    "kNullOp": 0,
    "kWriteTo": WRITE,
    "kWriteInplace": 2,
    "kAddTo": 3,
    "TShape": ContainerType(_shape),
    "F": _bound("F", lambda operation, *operands: mapped(operation, operands)),
    "broadcast": _bound("broadcast", _along),
    "sumall_except_dim": _bound("sumall_except_dim", _sum_except),
    "scalar": _bound("scalar", lambda kind, value: value),
    "ScalarExp": _bound("ScalarExp", lambda kind, value: value),
    "mshadow::op::plus": functor(on_numbers(ops.add)),
    "mshadow::op::minus": functor(on_numbers(ops.subtract)),
    "mshadow::op::mul": functor(on_numbers(ops.multiply)),
    "mshadow::op::div": functor(on_numbers(ops.divide)),
    "mshadow::op::identity": functor(same_value),
    **templates(
        {
            "Kernel": _kernel,
            "op_with_req": _with_request,
            "unary_bwd backward_grad backward_grad_tuned": _times_gradient,
            "DataType": lambda kind: Namespace({"kLanes": 1}),
        }
    ),
    **builtins(
        {
            "<assign>": _assign,
            "gradvet_write": write,
            "Shape1 Shape2 Shape3 Shape4 Shape5": lambda *sizes: list(sizes),
            "minthree": lambda *sizes: min(map(int, sizes)),
            "BinaryBroadcastShapeCompact": _broadcast_rank,
        }
    ),
}

#: A shape is a list.
METHODS = {"ndim": on_lists(len), "Size": on_lists(lambda shape: int(np.prod(to_shape(shape))))}
