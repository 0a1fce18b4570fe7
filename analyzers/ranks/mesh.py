"""The groups that a project's start-up code would have made. Each is one axis of a grid of ranks.

Nothing runs that code, so a group is handed to the parameters that are named for one, and to the accessors
that are and have none to give.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np

from analyzers.dialects.shapes import Sizes
from analyzers.interpreter.arrays import leaves
from analyzers.interpreter.calls import invoke, run_function
from analyzers.interpreter.outcomes import Raised, Stop, Unsupported
from analyzers.interpreter.ranks import simulated_rank, this_rank
from analyzers.interpreter.state import run
from analyzers.interpreter.texts import to_literal
from analyzers.interpreter.values import MISSING, Builtin, Function, Instance, Module, Opaque
from analyzers.ranks.holders import Holder, is_called
from analyzers.ranks.roles import UNSET, Role, Supplied, role_of
from analyzers.syntax import tree
from analyzers.vocabulary.torch.distributed import VALUES
from analyzers.vocabulary.torch.distributed.exchange import REDUCE_OPS
from analyzers.vocabulary.torch.distributed.groups import Group

#: These do something, or compute their answer from an accessor's.
NO_ACCESSOR = re.compile(r"(^|_)(is|has|set|add|init\w*|new|create|check|destroy|next|prev|first|last)_")
#: No tensor has a method of such a name.
COLLECTIVE = re.compile(r"all_\w+|reduce_scatter\w*|broadcast|barrier")
MOST_AXES = 3


class MoreGroups(Stop):
    """The code asks for more groups than the mesh has axes."""


@dataclass
class Groups:
    """The distinct groups that one case uses, in the order of the axes."""

    keys: list[str] = field(default_factory=list)
    #: The accessors that were answered for.
    accessors: dict[str, None] = field(default_factory=dict)
    #: By holder: the stem of the first group that it was asked about.
    first_asked: dict[str, str] = field(default_factory=dict)
    #: The axes that holders were asked for, by attribute.
    made_up: dict[str, int] = field(default_factory=dict)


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
        """The ranks of the first group are neighbours, as is usual."""
        return [(copy, *reversed(rest)) for copy, *rest in np.ndindex(*self.shape)]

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

    def argument(self, name: str, value: Any, main: Sizes) -> Any:
        """`main` is the shape of this rank's main argument."""
        if not isinstance(value, Supplied):
            return value
        role, last = value.role, main[-1] if main else 1
        if role in ("group", "holder", "holder of one axis"):
            listed = self.group(value.stem).listed if role == "group" else None
            return Holder(listed, mesh=self, given=value, ndim=len(main), name=name)
        group = self.group(value.stem) if value.stem in self.groups.keys else self.on_axis(0)
        if role in ("sent", "received"):
            # One row more goes to itself and one fewer to the next, so on three ranks the two lists differ.
            steps = [(place - group.place) * (1 if role == "sent" else -1) for place in range(self.width)]
            share = (main[0] if main else 0) // self.width
            return [share + {0: 1, 1: -1}.get(step % self.width, 0) for step in steps]
        extents = {"whole length": last * self.width, "own length": last}
        shapes = {"rows": (*main[:-1], -1), "columns": (last, -1)}
        return extents.get(role) or shapes.get(role) or self.answer(role, group)

    @staticmethod
    def answer(role: Role, group: Group) -> Any:
        members = group.members
        answers = {"group": group, "size": group.size, "rank": group.place, "members": list(members)}
        steps = {"global rank": 0, "previous": -1, "next": 1}
        near = {name: members[(group.place + step) % len(members)] for name, step in steps.items()}
        return {**answers, "root": members[0], **near}[role]

    def of_unset(self, unknown: object, name: str) -> Any:
        """An accessor or a backend that lies in another package, or in a variable that start-up would set."""
        if simulated_rank() is None or (isinstance(unknown, Module) and unknown.name.startswith("torch.")):
            return MISSING
        if unknown is None and COLLECTIVE.fullmatch(name) and name in VALUES:
            self.groups.accessors[name] = None
            return Builtin(name, partial(on_backend, VALUES[name]))
        role, stem = role_of(name) or (None, "")
        # With no source to go by, a bare `group` may be a match's, and a `rank` a matrix's.
        is_plain = name.startswith("get_") or (
            stem and (role in ("group", "size") or stem in self.groups.keys)
        )
        if role is None or not is_plain or NO_ACCESSOR.search(name):
            return MISSING
        if not is_called(name):
            return self.answered(name, role, stem, [])
        return Builtin(
            name, lambda *given, **named: self.answered(name, role, stem, [*given, *named.values()])
        )

    def intercept(self, function: Function, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        name, path = function.node.name, function.node.span.path
        named, given = role_of(name), [*arguments, *keywords.values()]
        is_accessor = named and path and not leaves(given) and not NO_ACCESSOR.search(name)
        if not (named and is_accessor and run.project and "distributed" in run.project.text(path)):
            return run_function(function, arguments, keywords)
        if not any(isinstance(one, tree.Return) for one in tree.walk(*function.node.body)):
            return run_function(function, arguments, keywords)  # Such as `log_on_rank`.
        (role, stem), rank = named, this_rank()
        asks = rank.asks
        try:
            value = run_function(function, arguments, keywords)
        except (Raised, Unsupported):
            value = None
        is_default = type(value) is int and value == UNSET.get(role, MISSING) and rank.asks == asks
        if not (value is None or isinstance(value, Opaque) or is_default):
            return value
        return self.answered(
            name, role, stem, given[function.owner is not None and function.binds is not None :]
        )

    def answered(self, name: str, role: Role, stem: str, given: list[Any]) -> Any:
        if leaves(given):
            raise Unsupported(f"`{name}` is given an array")
        self.groups.accessors[name] = None
        if role == "global rank":
            return this_rank().index
        group = next((one for one in given if isinstance(one, Group)), None)
        return self.answer(role, group or self.group(" ".join(filter(None, [stem, *map(key_of, given)]))))


def on_backend(collective: Builtin, /, *arguments: Any, **keywords: Any) -> Any:
    """Such a layer has an enumeration of reductions of its own."""

    def known(value: Any) -> Any:
        return REDUCE_OPS.get(name_of(value), value) if isinstance(value, Instance) else value

    return invoke(collective, list(map(known, arguments)), {key: known(one) for key, one in keywords.items()})


def name_of(member: Instance) -> Any:
    return member.attributes.get("_name_", member.attributes.get("name"))


def key_of(value: Any) -> str:
    """A name or a member of an enumeration picks a group. A flag only says how to ask."""
    name = name_of(value) if isinstance(value, Instance) else value
    return "" if isinstance(name, bool | None) else to_literal(name)
