"""The strides of a result. Those of an axis of size 1 are not modelled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from analyzers.interpreter.arrays import Array

Shape = tuple[int, ...]


def _order(shape: Shape, operands: Sequence[Shape]) -> list[int]:
    """The axes, innermost first, as the strides of the operands have them. An earlier operand decides,
    and a stride of 0 says nothing. That is no total order, so the steps of PyTorch's sort matter."""

    def is_outside(axis: int, other: int) -> bool | None:
        for strides in operands:
            if strides[axis] and strides[other]:
                if strides[axis] != strides[other]:
                    return strides[axis] > strides[other]
                if shape[axis] > shape[other]:
                    return True
        return None

    order = list(reversed(range(len(shape))))
    for moving in range(1, len(order)):
        at = moving
        for earlier in reversed(range(moving)):
            verdict = is_outside(order[earlier], order[at])
            if verdict is False:
                break
            if verdict:
                order[earlier], order[at], at = order[at], order[earlier], earlier
    return order


def _packed(shape: Shape, order: Sequence[int]) -> Shape:
    strides, span = [0] * len(shape), 1
    for axis in order:
        strides[axis], span = span, span * shape[axis]
    return tuple(strides)


def is_dense(array: Array) -> bool:
    """Whether it fills a stretch of memory, with each element once."""
    if array.is_contiguous or not array.is_strided:
        return array.is_contiguous
    shape, strides = array.shape, array.strides
    packed = _packed(shape, sorted(range(array.ndim), key=strides.__getitem__))
    return all(size == 1 or one == other for size, one, other in zip(shape, strides, packed, strict=True))


def is_expanded(array: Array) -> bool:
    if array.is_contiguous or not array.is_strided:
        return False
    return any(size > 1 and not stride for size, stride in zip(array.shape, array.strides, strict=True))


def _broadcast_strides(array: Array, shape: Shape) -> Shape:
    added = len(shape) - array.ndim
    own = zip(array.shape, array.strides, shape[added:], strict=True)
    return (0,) * added + tuple(stride * (size == wanted) for size, stride, wanted in own)


def following(result: Array, operands: Sequence[Array]) -> Array:
    """An elementwise result, with its axes in the order of its operands' axes."""
    if result.ndim < 2 or all(operand.is_plain for operand in operands):
        return result
    shape = result.shape
    is_guess = any(one.has_guessed_strides or not one.is_strided for one in operands if one.ndim > 1)
    if not all(one.is_contiguous or not one.is_strided for one in operands):
        strides = [_broadcast_strides(one, shape) for one in operands if one.is_strided]
        order = _order(shape, strides)
        if order != sorted(order, reverse=True):
            result = result.placed(_packed(shape, order))
        # Between three axes, what is not modelled can tip the sort: an axis of size 1, or the copy that
        # an expanded operand gets when it is converted.
        is_partial = any(0 in one for one in strides)
        is_converted = any(one.dtype != operands[0].dtype and not is_dense(one) for one in operands[1:])
        is_converted |= not is_dense(operands[0]) and any(one.dtype != operands[0].dtype for one in operands)
        is_guess |= is_partial and (is_converted or (1 in shape and len(shape) > 2))
    result.has_guessed_strides = is_guess
    return result


def is_channels_last(memory_format: Any) -> bool:
    return getattr(memory_format, "name", "") in ("channels_last", "channels_last_3d")


def formatted(result: Array, model: Array, memory_format: Any = None) -> Array:
    """A copy of `model`, or a new tensor like it, in the format that was asked for."""
    if memory_format is None or memory_format.name == "preserve_format":
        return result if model.sparsity else following(result, [model])
    result.has_guessed_strides = is_channels_last(memory_format)
    return result
