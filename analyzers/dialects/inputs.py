"""Descriptions of an operator's arguments, from which probes are drawn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

#: Either sizes, or a key of `analyzers.dialects.shapes.RELATIONS` that derives them from the main shape.
Shape = tuple[int, ...] | str


@dataclass(frozen=True)
class Floats:
    """A float or complex array."""

    shape: Shape = "same"
    #: A key of `analyzers.dialects.sampling.DOMAINS`, such as `real`, `positive`, `unit` (0 to 1), `signed
    #: unit`, `above one`, `simplex`, `binary`, `symmetric`, `positive definite`, `invertible`, `positive
    #: spectrum`, `lower triangular`; or the two ends of an interval. Where the forward is not finite the
    #: search narrows `real` by itself.
    domain: str | tuple[float, float] = "real"
    complex: bool = False
    #: The nominal dtype, where the code insists on one.
    dtype: str | None = None
    #: The name of a sparse layout, for an operator whose `Operator.sparse` can build it.
    layout: str | None = None


@dataclass(frozen=True)
class Integers:
    """An integer array from `low` up to but not including `high`.

    With no `high`, the values are valid indices into every axis of the main shape.
    """

    shape: Shape = "same"
    low: int = 0
    high: int | None = None
    #: No value comes twice.
    distinct: bool = False


@dataclass(frozen=True)
class Mask:
    shape: Shape = "same"


@dataclass(frozen=True)
class Fixed:
    """An interpreter value that is passed as it is, and not differentiated."""

    value: Any


@dataclass(frozen=True)
class Omitted:
    """The argument is left to its default."""


@dataclass(frozen=True)
class Several:
    """A tuple of arguments, or a dictionary of them if there are `keys`."""

    items: tuple[Input, ...]
    keys: tuple[str, ...] | None = None
    #: The reviewed named tuple class whose fields the `keys` are.
    record: Any = None
    is_list: bool = False


Input = Floats | Integers | Mask | Fixed | Omitted | Several
