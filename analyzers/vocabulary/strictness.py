"""Narrows what a vocabulary borrows from NumPy to what its own framework takes.

What a framework rejects, or treats in a way of its own, often differs between its versions. So a check here
refuses, and only a vocabulary that knows better raises.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from analyzers.interpreter.arrays import Array, Flavor, leaves
from analyzers.interpreter.operations import SPECIAL
from analyzers.interpreter.outcomes import Unsupported
from analyzers.vocabulary.lifting import HostFunction, with_signature
from analyzers.vocabulary.numpy import equip, functions
from analyzers.vocabulary.numpy.binding import Table

#: Takes a function's name and its operands, and raises if they will not do.
Check = Callable[[str, list[Any]], None]
KIND_NAMES = {"b": "boolean", "i": "integer", "f": "real", "c": "complex"}


def require(holds: object, name: str, operands: str) -> None:
    if not holds:
        raise Unsupported(f"`{name}` is modelled only for {operands}")


def kinds_in(operands: list[Any], flavor: Flavor) -> set[str]:
    return {x.dtype.kind for x in leaves(operands) if x.flavor is flavor}


def of_kind(flavor: Flavor, allowed: str) -> Check:
    """The operands that are the framework's own arrays are all of one of these kinds."""
    words = f"operands that are all {' or all '.join(KIND_NAMES[kind] for kind in allowed)}"

    def check(name: str, operands: list[Any]) -> None:
        kinds = kinds_in(operands, flavor)
        require(len(kinds) < 2 and kinds <= set(allowed), name, words)

    return check


def real_or_whole(flavor: Flavor) -> Check:
    """For a framework that casts the other operand to an integer array's dtype, dropping its fraction."""
    real = of_kind(flavor, "f")

    def check(name: str, operands: list[Any]) -> None:
        if not all(x.dtype.kind == "i" if isinstance(x, Array) else isinstance(x, int) for x in operands):
            real(name, operands)

    return check


def same_shape(name: str, operands: list[Any]) -> None:
    require(len({x.shape for x in leaves(operands)}) < 2, name, "operands of one shape")


def only_arrays(name: str, operands: list[Any]) -> None:
    require(all(isinstance(x, Array) for x in operands), name, "arrays")


def of_rank(*ranks: int) -> Check:
    words = f"arrays of rank {' or '.join(map(str, ranks))}"
    return lambda name, operands: require(all(x.ndim in ranks for x in leaves(operands)), name, words)


def guard(table: Table, names: str | Iterable[str], *checks: Check, operands: slice = slice(None)) -> None:
    """Makes these functions of `table` check those of their positional arguments that are `operands`."""

    def checked(name: str, function: HostFunction) -> HostFunction:
        def call(*arguments: Any, **keywords: Any) -> Any:
            for check in checks:
                check(name, list(arguments[operands]))
            return function(*arguments, **keywords)

        return with_signature(call, function)

    for name in names.split() if isinstance(names, str) else list(names):
        table[name] = checked(name, table[name])


def guard_operators(flavor: Flavor, symbols: str, *checks: Check) -> None:
    """Makes these binary operators check their operands, on whichever side the flavor's array stands."""
    for symbol in symbols.split():
        for name in set(SPECIAL[symbol]):
            table = {symbol: flavor.methods.get(name, lambda own, other: NotImplemented)}
            guard(table, symbol, *checks)
            flavor.methods[name] = table[symbol]


def unmodelled(name: str, operands: object) -> None:
    raise Unsupported(f"`{name}` is not modelled for this framework's arrays")


def equip_with(flavor: Flavor, names: str) -> None:
    """Gives `flavor` those of NumPy's methods and attributes that its framework has too."""
    whole = Flavor(flavor.name)
    equip(whole, functions(flavor))
    for name in names.split():
        source, target = (
            (whole.methods, flavor.methods)
            if name in whole.methods
            else (whole.attributes, flavor.attributes)
        )
        target.setdefault(name, source[name])


#: The operands of a function of one array, and of two.
FIRST, BOTH = slice(1), slice(2)
