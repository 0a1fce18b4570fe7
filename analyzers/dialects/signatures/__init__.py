"""What NumPy's and SciPy's manuals promise, for operators with one of their functions as forward."""

from __future__ import annotations

import inspect
from collections.abc import Sequence

from analyzers.dialects.inputs import Input, Omitted
from analyzers.dialects.operator import Operator, Parameter
from analyzers.dialects.signatures import algebra, arrays, special
from analyzers.dialects.signatures.calls import Call, Promise
from analyzers.interpreter.library import lookup
from analyzers.interpreter.values import MISSING, Builtin

__all__ = ["PROMISES", "Call", "Promise", "apply", "describe", "signature_of"]

#: By dotted name, such as `numpy.linalg.solve`.
PROMISES = arrays.PROMISES | algebra.PROMISES | special.PROMISES


def signature_of(function: Builtin, count: int) -> tuple[list[Parameter], int]:
    """A library function's parameters, and how many of them can be given by position.

    A variadic parameter `xs` becomes `xs0`, `xs1` and so on, up to `count` positions in all.
    """
    ordered: list[Parameter] = []
    named: list[Parameter] = []
    for name, known in inspect.signature(function.function).parameters.items():
        if known.kind is known.VAR_POSITIONAL:
            ordered += [Parameter(f"{name}{index}") for index in range(count - len(ordered))]
        elif known.kind is not known.VAR_KEYWORD:
            default = MISSING if known.default is known.empty else known.default
            (named if known.kind is known.KEYWORD_ONLY else ordered).append(Parameter(name, default))
    return ordered + named, len(ordered)


def apply(operator: Operator, promise: Promise, parameters: Sequence[Parameter]) -> None:
    """Gives `operator` these parameters, in the function's order, and the promised calls as its examples."""
    names = [parameter.name for parameter in parameters]
    examples: list[dict[str, Input]] = [
        {**dict.fromkeys(names, Omitted()), **dict(zip(names, call.arguments, strict=False)), **call.options}
        for call in promise.calls
        if len(call.arguments) <= len(names) and call.options.keys() <= set(names)
    ]
    if not examples:
        return
    for parameter in parameters:
        parameter.choices = [examples[0][parameter.name]]
    operator.parameters, operator.examples, operator.public = list(parameters), examples, True
    operator.elementwise, operator.broadcasts = promise.elementwise, promise.broadcasts
    operator.takes_complex = promise.takes_complex


def describe(operator: Operator, name: str) -> bool:
    """Fills in `operator` for the function of this dotted name. False if nothing is promised of it."""
    promise, function = PROMISES.get(name), lookup(name)
    if promise is None:
        return False
    apply(operator, promise, signature_of(function, max(len(call.arguments) for call in promise.calls))[0])
    return True
