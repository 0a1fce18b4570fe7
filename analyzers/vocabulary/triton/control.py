"""Loops, assertions and hints to the compiler, and what Python's own functions mean inside a kernel."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from analyzers.interpreter.calls import call
from analyzers.interpreter.library import lookup
from analyzers.interpreter.operations import truth
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.values import Builtin, Stream
from analyzers.vocabulary.triton.blocks import Block, agreed, to_block
from analyzers.vocabulary.triton.dtypes import INT32, plain, promoted
from analyzers.vocabulary.triton.elementwise import maximum, minimum
from analyzers.vocabulary.triton.shapes import to_constant
from autograd_core import Tensor


def bounds(arg1: Any, arg2: Any, step: Any) -> tuple[Any, ...]:
    return *((0, arg1) if arg2 is None else (arg1, arg2)), 1 if step is None else step


def loop(arg1: Any, arg2: Any = None, step: Any = None, *stages: Any, **hints: Any) -> Stream:
    """Programs stay together if they make as many passes, wherever each starts."""
    blocks = [to_block(one) for one in bounds(arg1, arg2, step)]
    type = reduce(promoted, (one.type for one in blocks), INT32)
    start, end, stride = (one.tensor.data for one in blocks)
    if type.kind == "f" or any(one.shape for one in blocks) or not stride.all():
        raise Raised("TypeError", "a loop in a kernel needs integer bounds and a step", inferred=True)
    count = agreed(np.maximum(-((start - end) // stride), 0))
    return Stream(Block(Tensor(start + at * stride), type) for at in range(count))


def static_range(arg1: Any, arg2: Any = None, step: Any = None) -> range:
    return range(*map(to_constant, bounds(arg1, arg2, step)))


def static_assert(cond: Any, msg: Any = "") -> None:
    if not truth(cond):
        raise Raised("CompileTimeAssertionFailure", msg if isinstance(msg, str) else "", deliberate=True)


def on_constants(name: str, otherwise: Callable[..., Block] | None = None) -> Builtin:
    """Python's function, unless an argument is known only at run time."""
    own = lookup(f"builtins.{name}")

    def function(*arguments: Any) -> Any:
        if otherwise is not None and any(isinstance(one, Block) for one in arguments):
            return reduce(otherwise, arguments)
        return call(own, *map(plain, arguments))

    return Builtin(own.name, function, accepts=own.accepts)


def nothing(*arguments: Any, **options: Any) -> None:
    return None


BUILTINS = {
    "range": Builtin("range", loop),
    "print": Builtin("print", nothing),
    "min": on_constants("min", minimum),
    "max": on_constants("max", maximum),
    "float": on_constants("float"),
    "int": on_constants("int"),
}
TABLE: dict[str, Callable[..., Any]] = {
    "range": loop,
    "static_range": static_range,
    "static_assert": static_assert,
    **dict.fromkeys(("multiple_of", "max_contiguous", "max_constancy"), lambda input, values: input),
    **dict.fromkeys(("assume", "debug_barrier", "device_assert", "device_print", "static_print"), nothing),
}
