"""What is known about an operator's arguments, and how firmly."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum

from analyzers.dialects.inputs import Input
from analyzers.dialects.shapes import Sizes
from analyzers.inputs.cases import Case


class Support(IntEnum):
    #: Tried only to find inputs that work. Nothing is held against it once something else does.
    FALLBACK = 0
    #: Nothing rules it out: silently wrong is a warning, and raising is an assumption.
    POSSIBLE = 1
    #: An ordinary value of the right kind: silently wrong is an error.
    LIKELY = 2
    #: The evidence names it: raising is an error too.
    STATED = 3


@dataclass(frozen=True)
class Choice:
    input: Input
    support: Support = Support.FALLBACK


@dataclass
class Evidence:
    choices: dict[str, list[Choice]] = field(default_factory=dict)
    #: The parameters whose choices come from a hint or a public signature, and are not second-guessed.
    settled: set[str] = field(default_factory=set)
    hinted: set[str] = field(default_factory=set)
    #: The array whose shape is the main shape.
    primary: str | None = None
    shapes: list[Sizes] = field(default_factory=list)
    #: The ranks that the evidence names; empty if it names none.
    ranks: set[int] = field(default_factory=set)
    axes: set[str] = field(default_factory=set)
    #: The functions that the operator's source calls, by last name.
    called: set[str] = field(default_factory=set)
    #: The code picks out literal places along the last axis, so that axis has one right size.
    fixed_layout: bool = False
    #: The ranks that the code tests for, and so promises to take.
    ranks_tested: set[int] = field(default_factory=set)
    #: The same for each of the other arguments.
    side_ranks: dict[str, set[int]] = field(default_factory=dict)
    #: The parameters whose kind and shape in the main case are those that a caller passes.
    witnessed: set[str] = field(default_factory=set)
    #: A caller passes an integer that equals a size, so sizes and options may not vary apart.
    is_tied: bool = False
    #: The cases on which it was right at the base, by key.
    proven: dict[str, Case] = field(default_factory=dict)
