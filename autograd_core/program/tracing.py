"""Writing down the primitives that a function calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from typing import Any

from autograd_core.modes import RECORDING, TRACER, Scope
from autograd_core.program.description import OpDescription, Program, Variable
from autograd_core.tensor import Tensor, TensorLike, as_tensor


class Tracer:
    """Adds each primitive call to a program. When `symbolic`, primitives only infer shapes."""

    def __init__(self, program: Program, symbolic: bool) -> None:
        self.program = program
        self.symbolic = symbolic
        # Holding each tensor keeps its id from being reused.
        self.known = {id(tensor): (tensor, name) for tensor, name in program.captured}

    def declare(self, tensor: Tensor, name: str) -> str:
        self.program.variables[name] = Variable(tensor.shape, tensor.dtype)
        self.known[id(tensor)] = (tensor, name)
        return name

    def unused_name(self, stem: str, number: int) -> str:
        while f"{stem}{number}" in self.program.variables:
            number += 1
        return f"{stem}{number}"

    def name_of(self, tensor: Tensor) -> str:
        """A tensor that the trace has not met is a constant."""
        if id(tensor) not in self.known:
            name = self.declare(tensor, self.unused_name("c", len(self.program.constants)))
            self.program.constants[name] = tensor.data.copy()
        return self.known[id(tensor)][1]

    def note(
        self, type: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], attributes: dict[str, Any]
    ) -> None:
        read = tuple(map(self.name_of, inputs))
        written = tuple(self.declare(y, self.unused_name("t", len(self.program.ops))) for y in outputs)
        self.program.ops.append(OpDescription(type, read, written, attributes, RECORDING.get()))

    def finish(self) -> None:
        if any(op.type == "attach" for op in self.program.ops):
            self.program.captured = list(self.known.values())


def trace(
    function: Callable[..., Any], *arguments: TensorLike, names: Sequence[str] | None = None
) -> Program:
    """Run `function` once and return what it did. Inputs take `names`, or its parameters' names.

    Shapes, Python branches and random draws are fixed as they were in this run.
    """
    if not callable(function):
        raise TypeError("trace takes a function and example arguments; the trace of a matrix is ops.trace")
    names = _parameter_names(function, len(arguments)) if names is None else names
    if len(set(names)) != len(names) or len(names) != len(arguments):
        raise ValueError(f"need {len(arguments)} different names, one for each argument, not {list(names)}")
    tracer = Tracer(Program(), symbolic=False)
    inputs = [Tensor(x.data, requires_grad=x.dtype.kind in "fc") for x in map(as_tensor, arguments)]
    tracer.program.inputs = [tracer.declare(x, name) for x, name in zip(inputs, names, strict=True)]
    with Scope((TRACER, tracer), (RECORDING, True)):
        result = function(*inputs)
    results = result if isinstance(result, (tuple, list)) else [result]
    if not all(isinstance(y, Tensor) for y in results):
        raise TypeError("a traced function must return a tensor, or a tuple or list of tensors")
    tracer.program.outputs = [tracer.name_of(y) for y in results]
    tracer.finish()
    return tracer.program


def _parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = signature(function).parameters.values()
    except ValueError:
        return [f"x{i}" for i in range(count)]
    names = [
        p.name for p in parameters if p.kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
    ]
    return names[:count] if len(names) >= count else [f"x{i}" for i in range(count)]
