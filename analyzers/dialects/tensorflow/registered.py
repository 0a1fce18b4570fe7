"""A function under `RegisterGradient`, as the rule of that op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from analyzers.dialects import signatures
from analyzers.dialects.hints import declared_forward
from analyzers.dialects.jax.custom import named_parameters
from analyzers.dialects.operator import Arguments, Operator, Parameter, Pullback
from analyzers.dialects.returns import return_span
from analyzers.dialects.tensorflow.promises import OPS
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.calls import call, invoke
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.scopes import LazyScope
from analyzers.interpreter.values import MISSING, Builtin, Namespace
from analyzers.runtime.contract import FORWARD_HINT, Conventions, Miscount
from analyzers.syntax import tree
from analyzers.vocabulary.lifting import known
from analyzers.vocabulary.tensorflow import TENSORFLOW
from analyzers.vocabulary.tensorflow.flavor import tensor

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

CONVENTIONS = Conventions(shares_buffers=False)


class RegisteredOperator(Operator):
    dialect = "tensorflow"
    flavor = TENSORFLOW
    conventions = CONVENTIONS

    def __init__(self, project: Project, name: str, statement: tree.Define, scope: LazyScope) -> None:
        super().__init__(project, name, statement.span)
        self.statement, self.scope = statement, scope
        self.higher_order = "composed"
        self.inputs: list[str] = []
        self.function: Any = None

    def prepare(self) -> None:
        self.function = declared_forward(self.project, [self.span])
        if self.function is not None:
            # In a declared forward, a parameter with a default is an attribute.
            self.parameters = named_parameters(self.function)
            for parameter in self.parameters:
                parameter.differentiable = parameter.default is MISSING
            self.inputs = [one.name for one in self.parameters if one.differentiable]
        elif (op := OPS.get(self.name)) is not None:
            self.function, self.inputs = Builtin(self.name, op.forward), op.inputs
            attributes = [Parameter(name, differentiable=False) for name in op.promise.calls[0].options]
            signatures.apply(
                self, op.promise, [*(Parameter(name.lstrip("*")) for name in op.inputs), *attributes]
            )
        else:
            raise Unsupported(f"the forward of this op is not known; {FORWARD_HINT}", self.span)
        self.rules = [evaluate(self.statement.value, self.scope)]
        self.prose = tree.docstring(self.statement.value.body)

    def operands(self, arguments: Arguments) -> list[tuple[str, Array]]:
        return [
            (name.lstrip("*"), tensor(value))
            for name in self.inputs
            for value in (arguments[name[1:]] if name.startswith("*") else [arguments[name]])
        ]

    def attributes(self, arguments: Arguments) -> dict[str, Any]:
        return {
            one.name: arguments.get(one.name, one.default)
            for one in self.parameters
            if not one.differentiable
        }

    def forward(self, arguments: Arguments) -> Any:
        return invoke(
            self.function, [value for _, value in self.operands(arguments)], self.attributes(arguments)
        )

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        operands, attributes, outputs = (
            self.operands(arguments),
            self.attributes(arguments),
            self.forward(arguments),
        )

        def get_attr(name: str) -> Any:
            if name not in attributes:
                raise Unsupported(f"the attribute `{name}` of the op is not known")
            return attributes[name]

        op = {
            "get_attr": Builtin("get_attr", get_attr),
            "inputs": [value for _, value in operands],
            "name": self.name,
            "outputs": leaves(outputs),
            "skip_input_indices": [place for place, (name, _) in enumerate(operands) if name not in needed],
            "type": self.name,
        }

        def pull(cotangents: Sequence[Array | None]) -> Arguments:
            result = known(call(self.rules[0], Namespace(op), *cotangents))
            gradients = list(result) if isinstance(result, list | tuple) else [result]
            if result is None:
                return {name: None for name, _ in operands}
            if len(gradients) != len(operands):
                raise Miscount(len(gradients), len(operands), return_span(self.rules[0]))
            named: Arguments = {}
            for (name, _), gradient in zip(operands, gradients, strict=True):
                named[name] = (*named.get(name, ()), gradient) if f"*{name}" in self.inputs else gradient
            return named

        return outputs, pull
