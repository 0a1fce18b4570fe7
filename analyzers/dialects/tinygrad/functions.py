"""The `Function` classes that tinygrad had before its table of gradients."""

from __future__ import annotations

from typing import Any

from analyzers.dialects.contexts import ContextOperator
from analyzers.dialects.inputs import Floats, Mask
from analyzers.dialects.operator import Arguments
from analyzers.dialects.signatures.calls import CUBE, MATRIX, SQUARE, Call, call, every, real
from analyzers.dialects.tinygrad.patterns import ARGUMENTS
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.library import Library
from analyzers.interpreter.values import Builtin, Instance, Module
from analyzers.vocabulary.tinygrad import BUFFER, METHODS

FUNCTION = "tinygrad.tensor.Function"
REDUCTIONS = [
    *every(CUBE, axis=[(0,), (0, 2), (0, 1, 2)]),
    *every(CUBE, new_shape=[(1, 3, 4), (1, 3, 1), (1, 1, 1)]),
    call(SQUARE, axis=(1,)),
]
#: By the name of the class, in capitals.
PROMISES: dict[str, list[Call]] = {
    **{op: [call(x, argument) for x, argument in calls] for op, calls in ARGUMENTS.items()},
    **dict.fromkeys(("SUM", "MAX", "PROD"), REDUCTIONS),
    "FLIP": [call(MATRIX, (1,)), call(CUBE, (0, 2))],
    "TRANSPOSE": [call(CUBE, (1, 2, 0))],
    "WHERE": [call(Mask((2, 3)), MATRIX, MATRIX)],
    "MATMUL": [call(MATRIX, real(3, 4))],
}


def _on_context(name: str) -> Builtin:
    return Builtin(name, lambda context, op, x, *others: METHODS[name](x, op, *others), "instance")


def _save(context: Instance, *saved: Any) -> None:
    context.attributes["saved_tensors"] += saved


LIBRARY = Library(
    {
        FUNCTION: Module(FUNCTION),
        f"{FUNCTION}.save_for_backward": Builtin("save_for_backward", _save, "instance"),
        **{
            f"{FUNCTION}.{kind}_op": _on_context(f"{kind}_op")
            for kind in ("unary", "binary", "reduce", "movement")
        },
    }
)


class FunctionOperator(ContextOperator):
    dialect = "tinygrad"
    flavor = BUFFER
    pads_gradients = True

    def prepare(self) -> None:
        super().prepare()
        if self.package == "tinygrad":
            examples = self.signature.examples(PROMISES.get(self.name.upper(), []))
            if examples:
                self.promise(examples)
            # Only what `Tensor` passes is promised, and that is arrays of one shape unless listed here.
            self.public = bool(examples) or len(self.parameters) == 1
            for parameter in self.parameters if not examples else []:
                if parameter.name in ("x", "y", "z"):
                    parameter.choices = [Floats()]

    def context(self, arguments: Arguments, inputs: list[Array], needed: list[bool]) -> Instance:
        # Early versions set each option as an attribute.
        options = {one.name: arguments.get(one.name, one.default) for one in self.signature.parameters}
        state = {name: value for name, value in options.items() if not isinstance(value, Array)}
        return Instance(self.cls, {**state, "saved_tensors": [], "needs_input_grad": needed, "device": "CPU"})
