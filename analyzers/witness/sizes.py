"""Shrinks the sizes in a caller, keeping what was equal equal, divisible divisible and odd odd."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from analyzers.syntax import tree

#: For each attempt: the largest size that is left alone, and the largest power of two that remains.
STRENGTHS = ((8, 16), (8, 8), (4, 4))


def shrunk(size: int, kept: int, most_even: int) -> int:
    if size <= kept:
        return size
    even = size & -size
    odd = size // even
    small = next((factor for factor in (3, 5) if odd % factor == 0), min(odd, 7 if kept >= 7 else 3))
    return (even if even <= kept else min(most_even, max(even // 8, kept))) * small


@dataclass
class Resizing:
    """Gives the value of each constant. One that divides the size of a too large array is a size."""

    #: The operator's own code, which keeps its numbers.
    own: Sequence[tree.Span]
    too_large: list[int] = field(default_factory=list)

    def __call__(self, node: tree.Constant) -> object:
        value = node.value
        if type(value) is not int or value < 2 or all(count % value for count in self.too_large):
            return value
        if any(span.holds(node.span) for span in self.own):
            return value
        return shrunk(value, *STRENGTHS[min(len(self.too_large), len(STRENGTHS)) - 1])
