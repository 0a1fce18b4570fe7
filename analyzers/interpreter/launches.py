"""What the kernels of one evaluation did, as far as verification asks."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from analyzers.interpreter.outcomes import Raised
from analyzers.syntax.tree import Span
from autograd_core.tensor import Array as Data

#: Only the latest are kept, so that a long trace does not hold every array.
MOST_STORAGES = 200


class Tuning(Enum):
    """Which of an autotuner's configurations an evaluation takes, by the size of their blocks."""

    SMALLEST = auto()
    #: The same, and loops over blocks are tried with yet smaller ones.
    REHEARSED = auto()
    MIDDLE = auto()
    LARGEST = auto()


class Hazard(NamedTuple):
    span: Span | None
    #: Worded to follow "The backward of `op`".
    words: str
    #: The kernel, its grid and its integer arguments.
    launch: str


class StrayAccess(Raised):
    """A kernel reaches outside a storage. Invented inputs may just not fit, so alone it accuses nobody."""

    def __init__(self, hazard: Hazard, is_overhang: bool) -> None:
        super().__init__("IndexError", f"a kernel {hazard.words}", hazard.span, inferred=True)
        self.hazard = hazard
        #: It is the unmasked end of a block that the launcher rounded a size up to, so no shape is to blame.
        self.is_overhang = is_overhang


class BlockMismatch(Raised):
    """Two blocks cannot be broadcast together, which the compiler refuses too."""

    def __init__(self, left: tuple[int, ...], right: tuple[int, ...]) -> None:
        super().__init__("CompilationError", f"blocks of shapes {left} and {right} cannot be combined")


@dataclass(slots=True, eq=False)
class Launches:
    #: The lengths of the blocks that were made.
    extents: set[int] = field(default_factory=set)
    #: Each size that was rounded up to whole blocks, with the length of those.
    rounded: set[tuple[int, int]] = field(default_factory=set)
    #: The most configurations that an autotuner could choose from.
    configurations: int = 0
    #: The first place where what a launch leaves in memory depends on the order of its programs.
    race: Hazard | None = None
    #: The first load of memory that nothing wrote, in an evaluation with `dirty_memory`.
    stale: Hazard | None = None
    #: In the same, the last store to a buffer that it left partly unwritten.
    unfilled: Hazard | None = None
    #: A block has a size that the compiler refuses, so no real call is like this one.
    is_irregular: bool = False
    #: An address was worked out from integers in memory.
    is_indirect: bool = False
    #: A length was worked out as the difference of two numbers in memory, as for packed sequences.
    has_bounds: bool = False
    #: A launch had no programs.
    is_idle: bool = False
    #: An argument was not contiguous.
    takes_strides: bool = False
    #: For each storage of floats: what it held at its first launch, and which elements kernels touched.
    touched: dict[object, tuple[Data, Data]] = field(default_factory=dict)

    def absorb(self, inner: Launches) -> None:
        self.extents |= inner.extents
        self.rounded |= inner.rounded
        self.configurations = max(self.configurations, inner.configurations)
        self.race, self.stale = self.race or inner.race, self.stale or inner.stale
        self.unfilled = inner.unfilled or self.unfilled
        self.is_irregular |= inner.is_irregular
        self.is_indirect |= inner.is_indirect
        self.has_bounds |= inner.has_bounds
        self.is_idle |= inner.is_idle
        self.takes_strides |= inner.takes_strides
        self.touched = dict([*self.touched.items(), *inner.touched.items()][-MOST_STORAGES:])
