"""What the name of a parameter, an accessor or an attribute says that it has to do with the ranks."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from analyzers.dialects.inputs import Fixed, Input
from analyzers.dialects.operator import Parameter
from analyzers.interpreter.values import MISSING, Object

#: What a group answers.
Answer = Literal["group", "size", "rank", "global rank", "members", "root", "previous", "next"]
#: The rows that a rank sends to each other one, and those that it gets from each.
Splits = Literal["sent", "received"]
#: The length of the last axis over all ranks, and two shapes of a product that leave its columns open.
Extent = Literal["whole length", "own length", "rows", "columns"]
#: An object of the project's own that holds a group. The axes that it names differ, or are all the first.
Holding = Literal["holder", "holder of one axis"]
Role = Answer | Splits | Extent | Holding

#: By the ending of a name.
ANSWERS: list[tuple[str, Answer]] = [
    (r"ranks_in_group|(group|global)_ranks", "members"),
    (r"(process_|cpu_)?group|pg|parallel_mode", "group"),
    (r"world_size|(?<=parallel_)size|(?<=\b[tsecdm]p_)size", "size"),
    (r"(src|dst|root)_rank|^(src|dst|root)", "root"),
    (r"(from|left|prev|recv)_rank", "previous"),
    (r"(to|right|next|send)_rank", "next"),
    (r"global_rank", "global rank"),
    (r"(local_)?rank", "rank"),
]
#: What an accessor says while there is no group.
UNSET: dict[Role, int] = {"size": 1, "rank": 0, "global rank": 0}
#: The parameters that follow from the shapes, best guess first.
MEASURES: list[tuple[str, tuple[Role, ...]]] = [
    (r"(in|input|send)_(splits?|counts)(_sizes?)?_?$", ("sent",)),
    (r"(out|output|recv)_(splits?|counts)(_sizes?)?_?$", ("received",)),
    (r"(vocab|hidden)_size$|normalized_shape$|num_classes$", ("whole length", "own length")),
    (r"out(put)?_shape$", ("rows", "columns")),
]
GUESSED: tuple[Role, ...] = ("whole length", "own length", "rows", "columns")


def role_of(name: str) -> tuple[Answer, str] | None:
    """What the name stands for, and the rest of it, which tells one group from another."""
    name = name.strip("_").removeprefix("get_")
    for ending, role in ANSWERS:
        if found := re.search(rf"(?<![^_])(?:{ending})$", name):
            return role, name[: found.start()].strip("_")
    return None


@dataclass(frozen=True)
class Supplied(Object):
    """In a case, an argument that each rank gets from the mesh."""

    role: Role
    stem: str = ""


def is_supplied(spec: Input, *roles: Role) -> bool:
    """In one of these roles, or in any if none is named."""
    value = spec.value if isinstance(spec, Fixed) else None
    return isinstance(value, Supplied) and (not roles or value.role in roles)


def supplied_for(parameter: Parameter) -> Supplied | None:
    role, stem = role_of(parameter.name) or (None, parameter.name)
    if "ProcessGroup" in parameter.annotation and not re.search(r"(?i)list|tuple|dict", parameter.annotation):
        return Supplied("group", stem)
    is_number = parameter.annotation == "int" or type(parameter.default) is int
    if role is None or parameter.has_gradient or "Tensor" in parameter.annotation:
        return None
    return None if is_number and role == "group" else Supplied(role, stem)


def measures_for(parameter: Parameter) -> list[Supplied]:
    is_open = not parameter.has_gradient and parameter.default in (MISSING, None)
    roles = next((roles for pattern, roles in MEASURES if re.search(pattern, parameter.name)), ())
    return [Supplied(role) for role in roles if is_open and "Tensor" not in parameter.annotation]
