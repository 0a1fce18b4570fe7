"""The shapes that are tried. Every array's shape derives from one main shape, so they change together."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from analyzers.dialects.inputs import Shape

Sizes = tuple[int, ...]

#: Best first. No two axes are equal and none is 1 where that can be avoided, so nothing fits by accident.
MAIN_SHAPES: list[Sizes] = [
    (3, 4), (5,), (2, 3, 4), (4, 4), (2, 3, 4, 6), (4, 3), (2, 3, 3), (1, 3, 8, 8), (3, 2),
    (), (2, 3, 2, 4, 3),
]  # fmt: skip
#: The other shapes that are probed once one works: each rank, then equal sizes and axes of size 1.
PLAIN_SHAPES: list[Sizes] = [(3, 4), (4, 3), (5,), (2, 3, 4), (2, 3, 4, 5), ()]
SPECIAL_SHAPES: list[Sizes] = [(3, 3), (1, 4), (3, 1), (1,), (3, 3, 3), (2, 1, 4), (3, 1, 1), (2, 3, 3)]
#: The size of an axis that is not one of the main shape's.
OTHER = 2

#: Best first. A relation that raises IndexError does not apply to that rank.
RELATIONS: dict[str, Callable[[Sizes], Sizes]] = {
    "same": lambda main: main,
    "last": lambda main: (main[-1],),
    "rows": lambda main: main[:-1],
    "scalar": lambda main: (),
    "right matrix": lambda main: (main[-1], OTHER),
    "linear weight": lambda main: (OTHER, main[-1]),
    "first": lambda main: (main[0],),
    "channel": lambda main: (main[1],),
    "other": lambda main: (OTHER,),
    "rows kept": lambda main: (*main[:-1], 1),
    "without channel": lambda main: (main[0], *main[2:]),
    "square": lambda main: (main[-1], main[-1]),
    "batched right": lambda main: (*main[:-2], main[-1], OTHER),
    "kernel": lambda main: (OTHER, main[1], *(3 for _ in main[2:])),
    "channel kept": lambda main: (1, main[1], *(1 for _ in main[2:])),
    "single kernel": lambda main: (1, 1, 3, *(1 for _ in main[3:])),
    "one": lambda main: (1,),
    "first is one": lambda main: (1, *main[1:]),
    "wider": lambda main: (OTHER, *main),
}
#: For code that picks out literal places along the last axis.
LAYOUT_SIZES = range(2, 10)
LAYOUTS = {f"rows of {size}": partial(lambda size, main: (*main[:-1], size), size) for size in LAYOUT_SIZES}
#: Large enough to be halved a few times.
IMAGE_SHAPES: list[Sizes] = [(1, 2, 8, 8), (1, 2, 8), (1, 3, 16, 16)]
#: How one argument may be smaller or larger than the others, where broadcasting is promised.
BROADCASTS = ("scalar", "last", "rows kept", "first is one", "wider")


def resolve(shape: Shape, main: Sizes) -> Sizes:
    return (RELATIONS.get(shape) or LAYOUTS[shape])(main) if isinstance(shape, str) else shape


def relation_to(main: Sizes, shape: Sizes) -> Shape:
    for name, relation in RELATIONS.items():
        with suppress(IndexError):
            if relation(main) == shape:
                return name
    return shape
