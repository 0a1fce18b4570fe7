"""TensorIterator, and the loops that run a kernel's lambda over it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from analyzers.dialects.torch_yaml.settings import is_set
from analyzers.dialects.torch_yaml.vectors import VECTORS
from analyzers.interpreter.arrays import Array, DType, leaves
from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Function, Object
from analyzers.vocabulary.cpp.numbers import common_shape, over_elements
from analyzers.vocabulary.cpp.values import builtins
from analyzers.vocabulary.torch import in_place
from analyzers.vocabulary.torch.table import TORCH, nominal_dtype
from autograd_core import Tensor, ops

#: Of a configuration, these choose checks and casts.
_SWITCHES = (
    "set_check_mem_overlap allow_cpu_scalars promote_inputs_to_common_dtype cast_common_dtype_to_outputs "
    "enforce_safe_casting_to_output check_all_same_dtype check_all_same_device resize_outputs "
    "promote_integer_inputs_to_float build"
)
_BUILDERS = [
    f"{borrowing}{arity}{kind}_op"
    for borrowing in ("", "borrowing_")
    for arity in ("unary", "binary")
    for kind in ("", "_float")
]


class TensorIterator(Object):
    """It is its own configuration too."""

    def __init__(self) -> None:
        self.inputs: list[Array] = []
        self.outputs: list[Array] = []

    def add_input(self, tensor: Any) -> TensorIterator:
        if not isinstance(tensor, Array):
            raise Unsupported("an input of a TensorIterator is no tensor")
        self.inputs.append(tensor)
        return self

    def add_output(self, tensor: Array | None) -> TensorIterator:
        self.outputs.append(tensor or Array(Tensor(np.zeros(0)), TORCH))
        return self

    def over(self, output: Array | None, *inputs: Array) -> TensorIterator:
        for each in inputs:
            self.add_input(each)
        return self.add_output(output)

    def dtype(self, place: int = 0) -> DType:
        return nominal_dtype(max((each.dtype.kind for each in self.inputs), key="bifc".index), self.inputs)

    def members(self) -> dict[str, Any]:
        """What the functions of a structured operator can name."""
        functions: dict[str, Callable[..., Any]] = {
            " ".join(f"build_{name}" for name in _BUILDERS): self.over,
            "build": lambda other: vars(self).update(vars(other)),
            "maybe_get_output device_type": lambda *place: None,
        }
        return {"this": self, **builtins(functions)}

    def attribute(self, name: str) -> Any:
        methods: dict[str, Callable[..., Any]] = {
            _SWITCHES: lambda *flags: self,
            "add_input add_const_input add_owned_input add_owned_const_input": self.add_input,
            "add_output add_owned_output": self.add_output,
            "dtype common_dtype input_dtype": self.dtype,
            "output": lambda place=0: self.outputs[place],
            "device_type": lambda: None,
            "numel": lambda: int(np.prod(common_shape(self.inputs))),
        }
        return builtins(methods).get(name, MISSING)

    def store(self, results: list[Any], shape: tuple[int, ...]) -> None:
        for output, result in zip(self.outputs, results, strict=True):
            fill(output, Array(ops.reshape(result.tensor, shape), TORCH, self.dtype()))


def fill(output: Array, result: Array) -> None:
    """An output of the right shape may be a view, and any other is resized."""
    in_place.write(output, result, ()) if output.shape == result.shape else output.become(result)


def _loop(iterator: TensorIterator, scalar: Function, vector: Function | None = None, *grain: Any) -> None:
    shape = common_shape(iterator.inputs)
    if vector is not None and is_set("vectorized"):
        size = int(np.prod(shape))
        # A vector has an even length, so that it can be widened into two.
        lanes = np.arange(size + size % 2) % max(size, 1)
        spread = [ops.ravel(ops.broadcast_to(each.tensor, shape))[lanes] for each in iterator.inputs]
        found = leaves(call(vector, *(Array(each, VECTORS, iterator.dtype()) for each in spread)))
        iterator.store(
            [each.like(ops.broadcast_to(each.tensor, lanes.shape)[:size]) for each in found], shape
        )
        return

    def results(*elements: Any) -> Any:
        value = call(scalar, *elements)
        return value if isinstance(value, list | tuple) else [value]

    iterator.store(over_elements(results, iterator.inputs), shape)


def _built(*operands: Any) -> TensorIterator:
    return TensorIterator().over(*operands)


NAMES: dict[str, Any] = {
    "TensorIteratorConfig": Builtin("TensorIteratorConfig", partial(TensorIterator)),
    **builtins(
        {
            " ".join(f"TensorIterator::{name}" for name in _BUILDERS): _built,
            "cpu_kernel cpu_kernel_vec cpu_serial_kernel cpu_kernel_multiple_outputs": _loop,
            "gpu_kernel gpu_kernel_with_scalars gpu_kernel_multiple_outputs": _loop,
        }
    ),
}
