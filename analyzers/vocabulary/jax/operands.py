"""The operands that `jax.numpy` refuses, though NumPy takes them."""

from __future__ import annotations

from functools import partial
from typing import Any

from analyzers.interpreter.arrays import Array, tensor_of
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.vocabulary.jax.avals import SymbolicZero
from analyzers.vocabulary.jax.eras import era_of
from analyzers.vocabulary.jax.flavor import FLOAT0, JAX
from analyzers.vocabulary.lifting import HostFunction, Lifting
from analyzers.vocabulary.numpy import ufuncs

#: How many of a function's first arguments are numbers that it computes with.
COMPUTING = {
    **dict.fromkeys(ufuncs.UNARY.keys() - {"spacing", "positive"}, 1),
    **dict.fromkeys(ufuncs.BINARY, 2),
    **dict.fromkeys("cross dot inner kron matmul outer tensordot vdot vecdot".split(), 2),  # noqa: SIM905
    **dict.fromkeys(
        """
        amax amin argmax argmin cumprod cumsum diff linalg.norm max mean median min nan_to_num nanmean
        nansum prod round sort std sum trace var
        """.split(),  # noqa: SIM905
        1,
    ),
    **dict.fromkeys(("clip", "where"), 3),
}
#: These only arrange or inspect their first argument, which still must not be a list.
ARRANGING = """
    all any broadcast_to diag diagonal expand_dims flip full_like ones_like pad ravel repeat reshape roll
    split squeeze take take_along_axis tile transpose tril triu zeros_like
"""
INTEGER_DIVISIONS = ("floor_divide", "fmod", "mod", "remainder")


def refuse_sequence(name: str, operand: Any) -> None:
    if isinstance(operand, list | tuple) and era_of(run.project).is_strict:
        raise Raised("TypeError", f"`{name}` takes arrays and numbers, not a list or tuple")


def _check_computing(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    for operand in arguments[: COMPUTING[name]]:
        if isinstance(operand, Array):
            if operand.dtype is FLOAT0 and era_of(run.project).is_strict:
                raise Raised("TypeError", f"`{name}` does not take float0, the dtype of an integer's tangent")
        elif isinstance(operand, SymbolicZero):
            raise Raised("TypeError", f"`{name}` does not take a SymbolicZero")
        else:
            refuse_sequence(name, operand)
    if name in INTEGER_DIVISIONS and len(arguments) == 2:
        dividend, divisor = (tensor_of(one).data for one in arguments)
        if dividend.dtype.kind in "bi" and divisor.dtype.kind in "bi" and not divisor.all():
            raise Unsupported("JAX's result for an integer division by zero is not modelled")


def _check_arranging(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    refuse_sequence(name, arguments[0] if arguments else None)


def checked(name: str, function: HostFunction) -> HostFunction:
    if name in COMPUTING:
        return Lifting(JAX, check=partial(_check_computing, name)).on_values(function)
    if name in ARRANGING.split():
        return Lifting(JAX, check=partial(_check_arranging, name)).on_values(function)
    return function
