"""What JAX demands of the values that cross the border of a custom rule."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import Array, DType, Record
from analyzers.interpreter.attributes import type_name
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Builtin, Class, Function
from analyzers.runtime.contract import Breach, Offence, WrongShape
from analyzers.syntax.tree import Span
from analyzers.vocabulary.jax.avals import Aval, SymbolicZero, aval_of
from analyzers.vocabulary.jax.flavor import FLOAT0
from analyzers.vocabulary.jax.linearity import Flaw
from analyzers.vocabulary.jax.trees import Closure, children, keys_of, known_leaves
from analyzers.vocabulary.lifting import known

NUMERIC = Array | int | float | complex
#: What can be no leaf of a traced value.
STATIC = (str, DType, slice, range, set)
CODE = (Function, Class, Builtin)


def not_linear(flaw: Flaw) -> Breach:
    return Breach(f"{flaw.deed}, so it is not linear, and `jax.grad` cannot transpose it", flaw.span)


def check_arguments(arguments: list[Any], span: Span | None) -> None:
    """A function is let through, since its caller may have made a pytree of it."""
    for leaf in known_leaves(arguments):
        if isinstance(leaf, STATIC):
            message = (
                f"gets {type_name(leaf)}, which is no JAX type, as an argument outside `nondiff_argnums`"
            )
            raise Breach(message, span)


def check_residuals(residuals: Any, arguments: list[Any], span: Span | None) -> None:
    for leaf in known_leaves(residuals):
        is_own_code = isinstance(leaf, CODE) and not any(leaf is one for one in known_leaves(arguments))
        if isinstance(leaf, STATIC) or (is_own_code and not isinstance(leaf, Closure)):
            raise Breach(f"keeps {type_name(leaf)}, which is no JAX type, among its residuals", span)


def _are_alike(one: Any, other: Any, any_sequence: bool) -> bool:
    """Whether two containers are the same node of a pytree."""
    if isinstance(one, dict) and isinstance(other, dict):
        return keys_of(one) == keys_of(other)
    if isinstance(one, tuple | list) and isinstance(other, tuple | list):
        names = [part.names if isinstance(part, Record) else type(part) for part in (one, other)]
        return len(one) == len(other) and (any_sequence or names[0] == names[1])
    return one is None and other is None


def _aval(value: Any, what: str, span: Span | None) -> Aval:
    if isinstance(value, (*STATIC, *CODE)):
        raise Breach(f"returns {type_name(value)} as {what}", span, kind=Offence.NOT_AN_ARRAY)
    return aval_of(value)


def _misshapen(what: str, found: Aval, wanted: Aval, span: Span | None) -> WrongShape:
    message = f"returns {what} that has shape {found.shape}, but should have shape {wanted.shape}"
    breach = WrongShape(message, span)
    breach.shapes = found.shape, wanted.shape
    return breach


def _holds_sequence(tree: Any) -> bool:
    return (
        any(map(_holds_sequence, tree.values())) if isinstance(tree, dict) else isinstance(tree, tuple | list)
    )


def check_tangents(outputs: Any, tangents: Any, arguments: list[Any], span: Span | None) -> None:
    parts, given = children(outputs), children(tangents)
    if parts is not None or given is not None:
        if parts is None or given is None or not _are_alike(outputs, tangents, any_sequence=False):
            if _are_alike(outputs, tangents, any_sequence=True) and any(map(_holds_sequence, arguments)):
                # One of the two may have its type from an argument, which is up to the caller.
                raise Unsupported("whether an argument is a list or a tuple is not known", span)
            message = f"returns {type_name(tangents)} as the tangent of {type_name(outputs)}"
            raise Breach(f"{message}, but the two must be the same pytree", span, kind=Offence.COUNT)
        for part, tangent in zip(parts, given, strict=True):
            check_tangents(part, tangent, arguments, span)
        return
    output, tangent = _aval(outputs, "an output", span), _aval(tangents, "a tangent", span)
    if tangent.shape != output.shape:
        raise _misshapen("a tangent", tangent, output, span)
    if output.dtype.kind not in "fc":
        if tangent.dtype is not FLOAT0:
            raise Breach("returns a tangent for an integer output that is not of dtype float0", span)
    elif tangent.dtype is FLOAT0 or tangent.dtype.kind != output.dtype.kind:
        raise Breach(f"returns a tangent of {tangent.dtype.name} for an output of {output.dtype.name}", span)


def gradients_for(argument: Any, gradient: Any, live: list[Array], span: Span | None) -> Any:
    """`gradient` nested like `argument`: None or one array may stand for a whole subtree.

    A list passes for a tuple, since only the caller knows which the argument is. The shapes for `live`
    arrays are left to whoever uses their gradients.
    """
    if gradient is None:
        return None
    if isinstance(argument, dict | list | tuple | None):
        parts = children(argument) or []
        given = children(gradient)
        if given is not None and not _are_alike(argument, gradient, any_sequence=True):
            message = f"returns {type_name(gradient)} for {type_name(argument)} that is nested differently"
            raise Breach(message, span, kind=Offence.COUNT)
        pairs = zip(parts, given or [gradient] * len(parts), strict=True)
        found = [gradients_for(part, one, live, span) for part, one in pairs]
        return dict(zip(keys_of(argument), found, strict=True)) if isinstance(argument, dict) else found
    if not isinstance(argument, NUMERIC):
        return gradient
    if isinstance(known(gradient), dict | list | tuple):
        raise Breach(f"returns {type_name(gradient)} as the gradient of an array", span)
    wanted = aval_of(argument)
    if wanted.dtype.kind not in "fc":
        return None
    found_aval = _aval(gradient, "a gradient", span)
    if found_aval.dtype is FLOAT0:
        raise Unsupported("a float0 gradient for a float argument is not modelled")
    is_zero = isinstance(gradient, SymbolicZero)
    if found_aval.shape != wanted.shape and (is_zero or not any(argument is one for one in live)):
        raise _misshapen("a gradient", found_aval, wanted, span)
    return None if is_zero else gradient
