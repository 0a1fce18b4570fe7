"""What an error of the host, inside gradvet's own code, says about the reviewed code.

It is the reviewed code's error only if a check of that code's own operands shows it. The checks run after
the host has failed, so they cost nothing on the way that works.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.library import conventions
from analyzers.interpreter.outcomes import Cause, OutOfReach, OverBudget, Raised, Stop, Unsupported
from analyzers.interpreter.values import Builtin, Module, Opaque
from autograd_core.errors import GraphError, RankError

#: The tests turn this on, so that gradvet's own bugs escape.
strict = False

#: Errors about values rather than kinds, most specific first.
VALUE_ERRORS = (IndexError, KeyError, ZeroDivisionError, OverflowError, ValueError)
CAUSES = {RankError: Cause.MISFIT, np.linalg.LinAlgError: Cause.SINGULAR_MATRIX}
#: The interpreter values that suit a vocabulary function's parameter, by its annotation.
TAKES: dict[str, Any] = {
    "Array": Array, "Tensor": Array, "bool": bool, "float": int | float, "int": int, "str": str,
    "None": type(None),
}  # fmt: skip


class Defect(BaseException):
    """A bug in gradvet. It is no `Exception`, so that nothing which contains a failure hides it."""


def defect(error: Exception, what: str) -> Unsupported:
    if strict:
        raise Defect(what) from error
    return Unsupported(f"gradvet failed on {what} ({type(error).__name__})")


def unknown_among(*operands: object) -> Unsupported | None:
    for operand in operands:
        if isinstance(operand, Module):
            return OutOfReach(operand.name)
        if isinstance(operand, Opaque):
            return Unsupported(operand.why)
    return None


def translate(error: Exception, what: str, operands: Sequence[object], suited: bool | None = None) -> Stop:
    """`suited` says whether the operands are of the kinds that `what` takes; arrays and numbers are."""
    if isinstance(error, Stop):
        return error
    if isinstance(error, MemoryError | RecursionError):
        return OverBudget("it needs more memory than the budget allows")
    if unknown := unknown_among(*operands):
        return unknown
    if isinstance(error, VALUE_ERRORS):
        return as_raised(error, inferred=True)
    if suited is None:
        suited = all(isinstance(one, Array) and one.dtype.kind == "f" for one in operands)
    is_misfit = isinstance(error, TypeError | AttributeError) and not suited
    if is_misfit or isinstance(error, NotImplementedError | GraphError):
        return Unsupported(f"{what} is not understood")
    return defect(error, what)


def as_raised(error: Exception, inferred: bool = False) -> Raised:
    kind = next(kind for kind in VALUE_ERRORS if isinstance(error, kind))
    cause = next((cause for source, cause in CAUSES.items() if isinstance(error, source)), None)
    return Raised(kind.__name__, str(error).partition("\n")[0][:160], cause=cause, inferred=inferred)


def failed_call(error: Exception, builtin: Builtin, arguments: list[Any], keywords: dict[str, Any]) -> Stop:
    if isinstance(error, Stop):
        return error
    function, operands = builtin.function, [*arguments, *keywords.values()]
    suited = isinstance(error, TypeError | AttributeError) and suits(function, arguments, keywords)
    stop = translate(error, f"this call of `{builtin.name}`", operands, suited)
    if not isinstance(stop, Raised):
        return stop
    if builtin.is_pythons:
        return as_raised(error)
    check = conventions().checks.get(builtin.name.rpartition(".")[2])
    bound = function.args if isinstance(function, partial) else ()
    given = [*(one for one in bound if isinstance(one, Array)), *arguments]
    found = check(given, keywords) if check else None
    if found is not None:
        found.cause = stop.cause
    return found or stop


def suits(function: Callable[..., Any], arguments: list[Any], keywords: dict[str, Any]) -> bool:
    """Whether the call fits the signature, and each value is of a kind that its parameter declares."""
    try:
        signature = inspect.signature(function)
        given = signature.bind(*arguments, **keywords).arguments
    except (TypeError, ValueError):
        return False
    return all(
        any(
            isinstance(value, TAKES.get(kind, ()))
            for kind in str(signature.parameters[name].annotation).split(" | ")
        )
        for name, value in given.items()
    )


def misfit(array: Array, message: str) -> Raised:
    return Raised(array.flavor.shape_error, message)


def broadcasts(*shapes: tuple[int, ...]) -> bool:
    rank = max(map(len, shapes), default=0)
    padded = [(1,) * (rank - len(shape)) + shape for shape in shapes]
    return all(len(set(sizes) - {1}) <= 1 for sizes in zip(*padded, strict=True))


def check_broadcast(operands: Sequence[object]) -> Raised | None:
    arrays = [one for one in operands if isinstance(one, Array)]
    if broadcasts(*(one.shape for one in arrays)):
        return None
    shapes = " ".join(str(one.shape) for one in arrays)
    return misfit(arrays[0], f"operands could not be broadcast together with shapes {shapes}")


def check_product(operands: Sequence[object]) -> Raised | None:
    left, right, *_ = *operands, None, None
    if not (isinstance(left, Array) and isinstance(right, Array)):
        return None
    a, b = left.shape, right.shape
    if a and b and a[-1] == b[-2 if len(b) > 1 else 0] and broadcasts(a[:-2], b[:-2]):
        return None
    return misfit(left, f"matmul cannot multiply shapes {a} and {b}")


def check_index(array: Array, key: Any, value: object = None) -> Raised | None:
    """Tries a key, as NumPy takes it, on nothing but the array's shape."""
    try:
        picked = np.shape(np.broadcast_to(False, array.shape)[key])
    except IndexError as error:
        # Where positions out of range are clamped, only the number of axes is sure to be wrong.
        parts = key if isinstance(key, tuple) else (key,)
        too_many = sum(part is not None and part is not ... for part in parts) > array.ndim
        return as_raised(error) if too_many or not array.flavor.clamps_indices else None
    except ValueError:
        return None
    if isinstance(value, Array):
        pairs = zip(reversed(value.shape), (*reversed(picked), *(1,) * value.ndim), strict=False)
        if any(size not in (1, room) for size, room in pairs):
            return misfit(array, f"could not broadcast shape {value.shape} into shape {picked}")
    return None
