"""A scene is one probe of a distributed operator: a case, how many ranks run it, and what is unusual."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Omitted
from analyzers.dialects.operator import Operator
from analyzers.dialects.sampling import Data, draw
from analyzers.dialects.shapes import OTHER, Sizes, resolve
from analyzers.inputs.cases import Case, Layout, Slot, describe
from analyzers.ranks.mesh import Mesh
from analyzers.ranks.roles import Supplied

#: The axes of the mesh along which a tensor is one variable, equal on all ranks.
Shared = frozenset[int]
#: Sizes count in multiples of a group's width, so that any axis can be split.
BATCHES: list[Sizes] = [(2, 3), (2, 3, 4)]
SHAPES: list[Sizes] = [*BATCHES, (3,), (2, 1, 3, 4), (2, 2), (1, 2), (1, 2, 3), ()]
OTHER_SIZE = 5


@dataclass(frozen=True, eq=False)
class Scene:
    case: Case
    width: int = 2
    #: What is unusual, worded to follow "when".
    condition: str = ""
    copies: int = 1
    #: The axis of the main shape that is longer on each further rank.
    ragged: int | None = None
    upstream_layout: Layout = "contiguous"
    upstream_scale: float = 1
    #: All ranks get one upstream gradient, whether or not their outputs are equal.
    same_upstream: bool = False
    #: Only the first output has an upstream gradient.
    first_only: bool = False
    #: A second call comes between the forward and its backward.
    twice: bool = False
    dirty_memory: bool = False
    #: Integer arrays are equal on all ranks, unless they are each rank's `own`. `wide` ones index an axis
    #: that is split over the ranks.
    integers: Literal["narrow", "wide", "own"] = "narrow"
    #: A label that some of them hold.
    sentinel: int | None = None
    #: The label of an input that is zero, and on how many ranks.
    zeros: tuple[str, int] = ("", 0)
    #: Is added to the float inputs, for finite differences.
    nudge: float = field(default=0, repr=False)

    @property
    def floats(self) -> list[Slot]:
        return [slot for slot in self.case.slots if isinstance(slot.spec, Floats)]

    def key(self, operator: Operator) -> str:
        """Equal at two revisions, even if one has a further option that is left to its default."""
        given = {
            one.name: shown(spec, self.case)
            for one in operator.parameters
            if not is_default(spec := self.case.inputs[one.name], one.default)
        }
        return f"{sorted(given.items())} {self.case.device} {self.width} {self.condition}"

    def values(self, mesh: Mesh, shared: dict[str, Shared], rank: int, seed: int) -> list[Data]:
        """One array for each slot."""
        found = []
        for number, slot in enumerate(self.case.slots):
            is_own = isinstance(slot.spec, Floats) or self.integers == "own"
            axes = shared.get(slot.label, frozenset()) if is_own else frozenset(range(mesh.axes))
            owner = mesh.along(rank, axes)[0]
            data = self.drawn(slot, self.main(owner), np.random.default_rng([seed, number, owner]))
            is_zero = slot.label == self.zeros[0] and rank < self.zeros[1]
            found.append(np.zeros_like(data) if is_zero else data)
        return found

    def main(self, rank: int) -> Sizes:
        main = [size * self.width for size in self.case.main]
        if self.ragged is not None:
            main[self.ragged] += rank
        return tuple(main)

    def drawn(self, slot: Slot, main: Sizes, random: np.random.Generator) -> Data:
        spec = slot.spec
        if isinstance(spec.shape, str):
            pairs = zip(resolve(spec.shape, main), resolve(spec.shape, (0,) * len(main)), strict=True)
            spec = replace(
                spec, shape=tuple(OTHER_SIZE * self.width if own == OTHER else size for size, own in pairs)
            )
        if isinstance(spec, Integers) and spec.high is None and not spec.distinct and main:
            spec = replace(spec, high=main[-1] * self.width) if self.integers == "wide" else spec
        data = draw(spec, main, random)
        if isinstance(spec, Integers) and self.sentinel is not None and data.size > 1:
            data.flat[1] = self.sentinel
        if isinstance(spec, Floats) and self.nudge:
            data = np.asarray(data + self.nudge * random.normal(size=data.shape))
        return data


def is_default(spec: Input, default: object) -> bool:
    if isinstance(spec, Fixed) and isinstance(default, int | float | str | None):
        return type(spec.value) is type(default) and spec.value == default
    return isinstance(spec, Omitted) or (isinstance(spec, Fixed) and spec.value is default)


def shown(spec: Input, case: Case) -> str:
    if isinstance(spec, Fixed) and isinstance(spec.value, Supplied):
        return f"the {spec.value.role}"
    return describe(spec, case.main)
