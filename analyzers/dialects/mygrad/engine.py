"""What MyGrad's base class does for an operation."""

from __future__ import annotations

from typing import Any

from analyzers.dialects.classes import method, send
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import Builtin, Instance
from analyzers.runtime.contract import Breach
from analyzers.vocabulary.mygrad import RECEIVED, is_constant, is_tensor, receive

OPERATION = "mygrad.Operation"
#: `backward_a` and `backward_b` are the oldest spelling.
RULES = ("backward_var", "backward_a", "backward_b")
BASES = """
    operation_base.Operation operation_base.BroadcastableOp operations.Operation
    operations.operation_base.Operation operations.multivar_operations.MultiVarOperation
"""


def backward(operation: Instance, upstream: Array, **options: Any) -> None:
    """Gives each variable its gradient. In old versions the rule does that itself, and returns nothing."""
    state = operation.attributes
    for index, variable in enumerate(state.get("variables") or [state.get("a"), state.get("b")]):
        if not is_tensor(variable) or is_constant(variable):
            continue
        try:
            if method(operation.of, "backward_var"):
                result = send(operation, "backward_var", upstream, index)
            else:
                result = send(operation, RULES[1 + index], upstream)
        except Raised as error:
            if error.kind == "SkipGradient":
                continue
            if error.deliberate and error.kind == "NotImplementedError":
                raise Unsupported("its gradient is not implemented for these inputs", error.span) from None
            raise
        if result is not None:
            receive(variable, result)
        elif variable.extra[RECEIVED] is None:
            raise Breach("returns None instead of a gradient")


LIBRARY = Library(
    {
        **{f"mygrad.{name}": Builtin(OPERATION, lambda: None) for name in BASES.split()},
        f"{OPERATION}.backward": Builtin("backward", backward, "instance"),
        f"{OPERATION}.where": True,
    }
)
