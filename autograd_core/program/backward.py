"""The backward pass on op descriptions. It calls eager mode's rules, on tensors that have no data."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce

from autograd_core import ops
from autograd_core.custom import Cotangents
from autograd_core.errors import GraphError
from autograd_core.modes import RECORDING, TRACER, Scope
from autograd_core.primitive import PRIMITIVES, placeholder
from autograd_core.program.description import OpDescription, Program
from autograd_core.program.tracing import Tracer
from autograd_core.tensor import Literal, Operation, Tensor


def append_backward(
    program: Program, loss: str | None = None, no_grad: Collection[str] = (), upstream: str | None = None
) -> dict[str, str]:
    """Append the ops for the gradient of `loss`, and return the name of each input's gradient.

    Nothing is computed. `loss` defaults to the only output. No gradient is made for, or through, the
    variables in `no_grad`. The gradient of the loss is all ones, or a new last input named `upstream`.
    """
    if loss is None:
        if len(program.outputs) != 1:
            raise ValueError(f"say which variable is the loss: the outputs are {program.outputs}")
        loss = program.outputs[0]
    blocked = {no_grad} if isinstance(no_grad, str) else set(no_grad)
    program.require([loss, *blocked])
    if program.variables[loss].dtype.kind not in "fc":
        raise GraphError(
            f"the loss {loss} is {program.variables[loss]}; only float or complex values have gradients"
        )
    if upstream in program.variables:
        raise ValueError(f"there is already a variable named {upstream!r}; choose another name for upstream")

    # Work on a copy, so that a rule that raises leaves the program as it was.
    draft = replace(
        program,
        inputs=[*program.inputs],
        ops=[*program.ops],
        variables={**program.variables},
        constants={**program.constants},
    )
    gradients = _BackwardPass(draft).append(loss, blocked, upstream)
    vars(program).update(vars(draft))
    return gradients


def _sources(op: OpDescription) -> Sequence[str]:
    """The inputs that an op's gradient can reach."""
    if op.type == "attach":
        return op.inputs[len(op.outputs) :] if op.recorded else ()
    return op.inputs if op.recorded and PRIMITIVES[op.type].rules else ()


class _BackwardPass:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.tracer = Tracer(program, symbolic=True)
        self.original_ops = len(program.ops)
        self.original_names = set(program.variables)
        self.symbols: dict[str, Tensor] = {}
        self.contributions: dict[str, list[Tensor]] = {}
        self.renamed: dict[str, str] = {}

    def append(self, loss: str, blocked: set[str], upstream: str | None) -> dict[str, str]:
        program = self.program

        def may_vary(name: str) -> bool:
            return name not in blocked and program.variables[name].dtype.kind in "fc"

        parameters = [name for name in program.inputs if may_vary(name)]
        varying = set(parameters)
        steps = []
        for op in program.ops_for([loss]):
            if not varying.isdisjoint(_sources(op)):
                varying.update(filter(may_vary, op.outputs))
                steps.append(op)

        with Scope((TRACER, self.tracer), (RECORDING, True)):
            seed = self._seed(loss, upstream)
            if loss in varying:
                self.contributions[loss] = [seed]
            for op in reversed(steps):
                self._pull_back(op, varying)
            gradients = {name: self._result(name) for name in parameters}
        self._tidy(gradients.values())
        return {name: self.renamed[gradient] for name, gradient in gradients.items()}

    def _symbol(self, name: str) -> Tensor:
        if name not in self.symbols:
            constant = self.program.constants.get(name)
            if constant is None:
                symbol = Tensor(placeholder(*self.program.variables[name]))
            else:
                symbol = Literal(constant) if constant.ndim == 0 else Tensor(constant)
            self.tracer.declare(symbol, name)
            self.symbols[name] = symbol
        return self.symbols[name]

    def _seed(self, loss: str, upstream: str | None) -> Tensor:
        if upstream is None:
            return ops.ones_like(self._symbol(loss))
        self.program.inputs.append(upstream)
        self.program.variables[upstream] = self.program.variables[loss]
        self.original_names.add(upstream)
        return self._symbol(upstream)

    def _pull_back(self, op: OpDescription, varying: set[str]) -> None:
        arrived = Cotangents(
            {i: self._total(name) for i, name in enumerate(op.outputs) if name in self.contributions}
        )
        if not arrived:
            return
        sources = _sources(op)
        custom = op.type == "attach"
        operation: Operation = op.attributes["function"] if custom else PRIMITIVES[op.type]
        gradient = arrived if custom else arrived[0]
        inputs, wanted = [self._symbol(name) for name in sources], [name in varying for name in sources]
        parts = operation.pull_back(gradient, self._symbol(op.outputs[0]), inputs, wanted, op.attributes)
        for name, part in zip(sources, parts, strict=True):
            if part is not None:
                self.contributions.setdefault(name, []).append(part)

    def _total(self, name: str) -> Tensor:
        """Where several ops write one gradient, each writes a name of its own, and these are summed."""
        parts = self.contributions.pop(name)
        if len(parts) > 1:
            for number, part in enumerate(parts):
                self._rename(part, f"{name}@GRAD@RENAME@{number}")
        total = reduce(ops.add, parts)
        self._rename(total, f"{name}@GRAD")
        return total

    def _result(self, name: str) -> str:
        """An input's gradient always has a variable of its own, of zeros if the loss does not reach it."""
        parts = self.contributions.setdefault(name, [ops.zeros_like(self._symbol(name))])
        if len(parts) == 1 and not self._is_unnamed(parts[0]):
            parts[0] = ops.identity(parts[0])
        return self.tracer.name_of(self._total(name))

    def _is_unnamed(self, tensor: Tensor) -> bool:
        name = self.tracer.name_of(tensor)
        return (
            name not in self.original_names
            and name not in self.renamed
            and name not in self.program.constants
        )

    def _rename(self, tensor: Tensor, name: str) -> None:
        if self._is_unnamed(tensor):
            taken = name in self.program.variables
            self.renamed[self.tracer.name_of(tensor)] = (
                self.tracer.unused_name(f"{name}@", 2) if taken else name
            )

    def _tidy(self, results: Collection[str]) -> None:
        """Drop the appended ops that no gradient needs, and give the rest their final names."""
        program, tracer = self.program, self.tracer
        appended = program.ops[self.original_ops :]
        if not any(op.type == "attach" for op in appended):  # a custom gradient may still use any of them
            appended = replace(program, ops=appended).ops_for(results)
            used = self.original_names.union(*(op.inputs + op.outputs for op in appended))
            program.variables = {name: v for name, v in program.variables.items() if name in used}
            program.constants = {name: c for name, c in program.constants.items() if name in used}

        def final(name: str) -> str:
            return self.renamed.get(name, name)

        program.ops[self.original_ops :] = [
            op._replace(inputs=tuple(map(final, op.inputs)), outputs=tuple(map(final, op.outputs)))
            for op in appended
        ]
        tracer.known = {
            key: (x, final(name)) for key, (x, name) in tracer.known.items() if name in program.variables
        }
        program.variables = {final(name): variable for name, variable in program.variables.items()}
        tracer.finish()
