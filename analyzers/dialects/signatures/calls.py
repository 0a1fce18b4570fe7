"""A short way to write the calls that a function's documentation promises to take."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

from analyzers.dialects.inputs import Fixed, Floats, Input


@dataclass(frozen=True)
class Call:
    arguments: tuple[Input, ...]
    options: dict[str, Input]


@dataclass(frozen=True)
class Promise:
    #: The first is the plainest.
    calls: list[Call]
    elementwise: bool = False
    broadcasts: bool = False
    takes_complex: bool = False
    #: The outputs whose complex phase is arbitrary, such as eigenvectors.
    free_phase: tuple[int, ...] = ()


def _input(value: Any) -> Input:
    return value if isinstance(value, Input) else Fixed(value)


def call(*arguments: Any, **options: Any) -> Call:
    """Anything that does not describe an input is passed as it is."""
    return Call(tuple(map(_input, arguments)), {name: _input(value) for name, value in options.items()})


def every(*arguments: Any, **choices: Iterable[Any]) -> list[Call]:
    """One call for each combination of the options' values."""
    return [
        call(*arguments, **dict(zip(choices, values, strict=True))) for values in product(*choices.values())
    ]


def real(*shape: int, domain: str | tuple[float, float] = "real") -> Floats:
    return Floats(shape, domain)


def complex_(*shape: int) -> Floats:
    return Floats(shape, complex=True)


def table(rows: dict[str, Promise | list[Call]], prefix: str) -> dict[str, Promise]:
    """A row may be for several functions, named with spaces between them."""
    return {
        f"{prefix}.{name}": row if isinstance(row, Promise) else Promise(row)
        for names, row in rows.items()
        for name in names.split()
    }


def pointwise(*domains: str | tuple[float, float], takes_complex: bool = False) -> Promise:
    arguments = [Floats(domain=domain) for domain in domains]
    return Promise([call(*arguments)], True, len(domains) > 1, takes_complex)


VECTOR, MATRIX, SQUARE, CUBE, SCALAR = real(4), real(2, 3), real(3, 3), real(2, 3, 4), real()
