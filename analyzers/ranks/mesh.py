"""The groups that a project's start-up code would have made. Each is one axis of a grid of ranks.

Nothing runs that code, so a group is handed to the parameters that are named for one, and to the accessors
that are and have none to give.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, Literal

import numpy as np

from analyzers.dialects.operator import Parameter
from analyzers.interpreter.arrays import leaves
from analyzers.interpreter.calls import run_function
from analyzers.interpreter.outcomes import Raised, Stop, Unsupported
from analyzers.interpreter.ranks import this_rank
from analyzers.interpreter.state import run
from analyzers.interpreter.texts import to_literal
from analyzers.interpreter.values import MISSING, Function, Instance, Object, Opaque
from analyzers.vocabulary.torch.distributed.groups import Group

Role = Literal["group", "size", "rank", "global rank", "members", "root"]
#: What a name stands for, by its ending.
ROLES: list[tuple[str, Role]] = [
    (r"ranks_in_group|(group|global)_ranks", "members"),
    (r"(process_|cpu_)?group|pg|parallel_mode", "group"),
    (r"world_size|(?<=parallel_)size|(?<=\b[tsecdm]p_)size", "size"),
    (r"(src|dst|root)_rank|^(src|dst|root)", "root"),
    (r"global_rank", "global rank"),
    (r"(local_)?rank", "rank"),
]
#: These do something, or compute their answer from an accessor's.
NO_ACCESSOR = re.compile(r"(^|_)(is|has|set|add|init\w*|new|create|check|destroy|next|prev|first|last)_")
#: What an accessor says while there is no group.
UNSET: dict[Role, int] = {"size": 1, "rank": 0, "global rank": 0}
MOST_AXES = 3


def role_of(name: str) -> tuple[Role, str] | None:
    """What the name stands for, and the rest of it, which tells one group from another."""
    name = name.strip("_").removeprefix("get_")
    for ending, role in ROLES:
        if found := re.search(rf"(?<![^_])(?:{ending})$", name):
            return role, name[: found.start()].strip("_")
    return None


@dataclass(frozen=True)
class Supplied(Object):
    """In a case, an argument that each rank gets from the mesh."""

    role: Role
    stem: str


def supplied_for(parameter: Parameter) -> Supplied | None:
    role, stem = role_of(parameter.name) or (None, parameter.name)
    if "ProcessGroup" in parameter.annotation and not re.search(r"(?i)list|tuple|dict", parameter.annotation):
        return Supplied("group", stem)
    is_number = parameter.annotation == "int" or type(parameter.default) is int
    if role is None or parameter.has_gradient or "Tensor" in parameter.annotation:
        return None
    return None if is_number and role == "group" else Supplied(role, stem)


class MoreGroups(Stop):
    """The code asks for more groups than the mesh has axes."""


@dataclass
class Groups:
    """The distinct groups that one case uses, in the order of the axes."""

    keys: list[str] = field(default_factory=list)
    #: The accessors that were answered for.
    accessors: dict[str, None] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Mesh:
    groups: Groups
    #: The ranks in each group.
    width: int
    axes: int
    #: How many copies of the grid run side by side. In the second, a group's ranks are not the global ones.
    copies: int = 1

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.copies, *(self.width,) * self.axes)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @cached_property
    def places(self) -> list[tuple[int, ...]]:
        return list(np.ndindex(*self.shape))

    def along(self, rank: int, axes: frozenset[int]) -> list[int]:
        """The ranks that differ from this one only on these axes."""
        own = self.places[rank]
        fixed = [at for at in range(len(own)) if at - 1 not in axes]
        return [one for one, place in enumerate(self.places) if all(place[at] == own[at] for at in fixed)]

    def group(self, key: str) -> Group:
        keys = self.groups.keys
        if key not in keys:
            if len(keys) == MOST_AXES:
                raise Unsupported(f"it uses more than {MOST_AXES} process groups")
            keys.append(key)
        if keys.index(key) >= self.axes:
            raise MoreGroups("")
        return self.on_axis(keys.index(key))

    def on_axis(self, axis: int) -> Group:
        return Group(tuple(self.along(this_rank().index, frozenset([axis]))))

    def argument(self, value: Any) -> Any:
        if not isinstance(value, Supplied):
            return value
        is_named = value.role == "group" or value.stem in self.groups.keys
        return answer(value.role, self.group(value.stem) if is_named else self.on_axis(0))

    def intercept(self, function: Function, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        name, path = function.node.name, function.node.span.path
        named, given = role_of(name), [*arguments, *keywords.values()]
        is_accessor = named and path and not leaves(given) and not NO_ACCESSOR.search(name)
        if not (named and is_accessor and run.project and "distributed" in run.project.text(path)):
            return run_function(function, arguments, keywords)
        (role, stem), rank = named, this_rank()
        asks = rank.asks
        try:
            value = run_function(function, arguments, keywords)
        except (Raised, Unsupported):
            value = None
        is_default = type(value) is int and value == UNSET.get(role, MISSING) and rank.asks == asks
        if not (value is None or isinstance(value, Opaque) or is_default):
            return value
        self.groups.accessors[name] = None
        if role == "global rank":
            return rank.index
        options = [key_of(one) for one in given[function.owner is not None and function.binds is not None :]]
        group = next((one for one in given if isinstance(one, Group)), None)
        return answer(role, group or self.group(" ".join(filter(None, [stem, *options]))))


def key_of(value: Any) -> str:
    """A name or a member of an enumeration picks a group. A flag only says how to ask."""
    name = (
        value.attributes.get("_name_", value.attributes.get("name")) if isinstance(value, Instance) else value
    )
    return "" if isinstance(name, bool | None) else to_literal(name)


def answer(role: Role, group: Group) -> Any:
    members = group.members
    answers = {"group": group, "size": group.size, "rank": group.place, "members": list(members)}
    return {**answers, "root": members[0], "global rank": members[group.place]}[role]
