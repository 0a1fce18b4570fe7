"""What a program is made of, and how it is printed and run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import numpy as np

from autograd_core import ops
from autograd_core.custom import attach
from autograd_core.errors import GraphError
from autograd_core.modes import RECORDING, Scope
from autograd_core.primitive import PRIMITIVES
from autograd_core.tensor import Array, Shape, Tensor, TensorLike, as_tensor


class Variable(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class OpDescription(NamedTuple):
    """One step. `type` names a primitive, or is "attach" for a custom gradient.

    An "attach" reads one value for each of its outputs, then the inputs that its gradient goes to.
    No gradient passes through a step that was not `recorded`.
    """

    type: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any]
    recorded: bool = True


@dataclass(eq=False)
class Program:
    """Ops in running order. Each variable is an input, a constant, or the output of exactly one op."""

    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    ops: list[OpDescription] = field(default_factory=list)
    variables: dict[str, Variable] = field(default_factory=dict)
    constants: dict[str, Array] = field(default_factory=dict)
    # A custom gradient is a closure over tensors of the traced run. This says which variables they are.
    captured: list[tuple[Tensor, str]] = field(default_factory=list, repr=False)

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.variables:
                raise ValueError(
                    f"no variable is named {name!r}; "
                    f"the inputs are {self.inputs} and the outputs {self.outputs}"
                )

    def ops_for(self, names: Iterable[str]) -> list[OpDescription]:
        """The ops that the named variables depend on, in running order."""
        needed = set(names)
        self.require(needed)
        kept = []
        for op in reversed(self.ops):
            if not needed.isdisjoint(op.outputs):
                needed.update(op.inputs)
                kept.append(op)
        return kept[::-1]

    def run(self, *arguments: TensorLike, fetch: str | Sequence[str] | None = None) -> Any:
        """Compute the variable or variables in `fetch`. By default the outputs, or the only output."""
        if fetch is None:
            fetch = self.outputs[0] if len(self.outputs) == 1 else self.outputs
        if len(arguments) != len(self.inputs):
            raise ValueError(f"got {len(arguments)} arguments for the inputs {self.inputs}")
        values = {name: Tensor(data) for name, data in self.constants.items()}
        for name, argument in zip(self.inputs, arguments, strict=True):
            values[name] = self._admit(name, as_tensor(argument))
        for op in self.ops_for([fetch] if isinstance(fetch, str) else fetch):
            with Scope((RECORDING, op.recorded and RECORDING.get())):
                results = _apply(op, [values[name] for name in op.inputs])
            for name, result in zip(op.outputs, results, strict=True):
                values[name] = self._admit(name, result)
        return values[fetch] if isinstance(fetch, str) else [values[name] for name in fetch]

    def _admit(self, name: str, value: Tensor) -> Tensor:
        expected = self.variables[name]
        if value.shape != expected.shape or not np.can_cast(value.dtype, expected.dtype):
            raise ValueError(
                f"{name} was traced as {expected} but is now {Variable(value.shape, value.dtype)}; "
                "trace again with these arguments"
            )
        return value if value.dtype == expected.dtype else ops.astype(value, expected.dtype)

    def __str__(self) -> str:
        lines = ["program(" + ", ".join(f"{name}: {self.variables[name]}" for name in self.inputs) + "):"]
        for op in self.ops:
            arguments = [
                *map(self._operand, op.inputs),
                *(f"{key}={value!r}" for key, value in op.attributes.items()),
            ]
            note = "" if op.recorded else "  # not recorded"
            lines.append(f"  {', '.join(op.outputs)} = {op.type}({', '.join(arguments)}){note}")
        return "\n".join([*lines, "  return " + ", ".join(map(self._operand, self.outputs))])

    def _operand(self, name: str) -> str:
        constant = self.constants.get(name)
        if constant is None:
            return name
        return repr(constant.item()) if constant.ndim == 0 else f"{name}: {self.variables[name]}"


def _apply(op: OpDescription, inputs: list[Tensor]) -> list[Tensor]:
    if op.type != "attach":
        return [PRIMITIVES[op.type](*inputs, **op.attributes)]

    def refuse(cotangents: object) -> NoReturn:
        raise GraphError(
            f"the gradient of {op.attributes['function']} belongs to the traced run; use append_backward"
        )

    return attach(inputs[: len(op.outputs)], inputs[len(op.outputs) :], refuse)
