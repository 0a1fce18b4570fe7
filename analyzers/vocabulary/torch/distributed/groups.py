"""Process groups, and the questions that code asks about them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.ranks import simulated_rank, this_rank
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Object
from analyzers.vocabulary.lifting import known, to_int, to_ints

GROUP = "torch.distributed.ProcessGroup"


@dataclass(frozen=True)
class Group(Object):
    #: The global ranks of its members, in order; None for all that there are.
    listed: tuple[int, ...] | None = None
    types = (GROUP,)

    @property
    def members(self) -> tuple[int, ...]:
        everyone = tuple(range(this_rank().ranks.size))
        return self.listed or everyone

    @property
    def place(self) -> int:
        """This rank's number within the group, or -1 outside it."""
        index, members = this_rank().index, self.members
        return members.index(index) if index in members else -1

    @property
    def size(self) -> int:
        return -1 if self.place < 0 else len(self.members)

    def attribute(self, name: str) -> Any:
        methods = {"rank": lambda: self.place, "size": lambda: self.size}
        return Builtin(f"{GROUP}.{name}", methods[name]) if name in methods else MISSING


WORLD = Group()


def group_of(value: Any) -> Group:
    this_rank()
    if known(value) is None:
        return WORLD
    if not isinstance(value, Group):
        raise Unsupported("a value that is no process group is used as one")
    return value


def group_rank(group: Any, global_rank: Any) -> int:
    members, rank = group_of(group).members, to_int(global_rank)
    if rank not in members:
        raise Raised("ValueError", f"global rank {rank} is not part of the group {list(members)}")
    return members.index(rank)


def global_rank(group: Any, group_rank: Any) -> int:
    members, place = group_of(group).members, to_int(group_rank)
    if not 0 <= place < len(members):
        raise Raised("ValueError", f"group rank {place} is not part of the group {list(members)}")
    return members[place]


def peer(group: Group, rank: Any, place: Any, default: int | None = None) -> int:
    """The place in the group of a rank that a call names, either globally or within the group."""
    if place is not None:
        return group_rank(group, global_rank(group, place))
    if rank is None and default is None:
        raise Unsupported("a message with no named peer is not modelled")
    return group_rank(group, default if rank is None else rank)


def new_group(ranks: Any = None, timeout: Any = None, backend: Any = None, **options: Any) -> Group:
    listed = WORLD.members if ranks is None else tuple(sorted(to_ints(ranks)))
    if not listed or options.get("sort_ranks") is False or not set(listed) <= set(WORLD.members):
        raise Unsupported("this group of ranks is not modelled")
    return Group(listed)


def backend(group: Any = None) -> str:
    group_of(group)
    run.trace.reads_device = True
    return "gloo" if run.device == "cpu" else "nccl"


TABLE: dict[str, Callable[..., Any]] = {
    "is_available": lambda: True,
    "is_initialized": lambda: simulated_rank() is not None,
    "get_rank": lambda group=None: group_of(group).place,
    "get_world_size": lambda group=None: group_of(group).size,
    "get_group_rank": group_rank,
    "get_global_rank _get_global_rank": global_rank,
    "get_process_group_ranks": lambda group: list(group_of(group).members),
    "get_backend": backend,
    "_get_default_group": lambda: group_of(None),
    "new_group": new_group,
}
