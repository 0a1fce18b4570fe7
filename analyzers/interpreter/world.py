"""The state of a project's modules, which each evaluation finds as their own statements left it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from operator import is_
from typing import Any, cast

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.storage import Family, Storage, Version
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Class,
    Function,
    Instance,
    Object,
    Partial,
    Scope,
    Stream,
)

#: What a mutable thing holds: a copy of a container, or the values of an object's slots.
Contents = dict[Any, Any] | list[Any] | set[Any]
#: What an evaluation has changed: each thing, what it held at first, and what it holds now.
Changes = list[tuple[object, Contents, Contents]]
SLOTTED = (Array, Family, Storage, Version)
SHELF_SIZE = 48


@cache
def slots_in(kind: type) -> list[str]:
    return [slot for base in kind.__mro__[:-1] for slot in vars(base)["__slots__"]]


def slots_of(thing: object) -> list[str]:
    return slots_in(cast(Hashable, type(thing)))


def contents(thing: object) -> Contents:
    if isinstance(thing, dict):
        return dict(thing)
    if isinstance(thing, list | set):
        return thing.copy()
    return [getattr(thing, slot) for slot in slots_of(thing)]


def holds(thing: object, kept: Contents) -> bool:
    """By identity, since `==` on what the reviewed code holds may be costly or no truth value."""
    if isinstance(thing, dict) and isinstance(kept, dict):
        return (
            len(thing) == len(kept)
            and all(map(is_, thing.values(), kept.values()))
            and (all(map(is_, thing, kept)))
        )
    if isinstance(thing, set):
        return thing == kept
    now = thing if isinstance(thing, list) else contents(thing)
    return len(now) == len(kept) and all(map(is_, now, kept))


def refill(thing: object, kept: Contents) -> None:
    if isinstance(thing, dict | set):
        thing.clear()
        thing.update(kept)
    elif isinstance(thing, list):
        thing[:] = kept
    else:
        for slot, value in zip(slots_of(thing), kept, strict=True):
            setattr(thing, slot, value)


def parts_of(value: object) -> Iterable[object]:
    """What reviewed code can get to from a value."""
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple | set):
        return value
    if isinstance(value, SLOTTED):
        return contents(value)
    if isinstance(value, Class | Function | Partial):
        return () if isinstance(value, Class) and value.is_shared else vars(value).values()
    if isinstance(value, Instance | Object):
        return [vars(value)]
    if isinstance(value, Builtin):
        return [vars(value).get("inner")]
    # A closure's variables. A module's scope is kept when it is made.
    return (value.values, value.parent) if isinstance(value, Scope) and type(value) is Scope else ()


class Shelf:
    """Some mutable things. Few of a world's thousands ever change, so a shelf is looked over in one pass."""

    def __init__(self) -> None:
        self.entries: list[tuple[object, Contents]] = []
        self._blank: list[object] = []
        self._containers: list[Any] = []
        self._dictionaries: list[dict[Any, Any]] = []
        self._others: list[object] = []
        #: All that they held when each last held what is kept of it.
        self._seen: list[object] | None = None

    def add(self, thing: object) -> None:
        self.entries.append((thing, contents(thing)))
        self._seen = None

    def _held(self) -> list[object]:
        parts = chain(self._containers, map(dict.values, self._dictionaries), map(contents, self._others))
        return [*map(len, self._containers), *chain.from_iterable(parts)]

    def _is_as_seen(self) -> bool:
        if self._seen is None or any(self._blank):
            return False
        held = self._held()
        return len(held) == len(self._seen) and all(map(is_, held, self._seen))

    def changed(self) -> Iterator[int]:
        """The places of the entries that differ. Whoever takes one must make it agree again."""
        if self._is_as_seen():
            return
        yield from [at for at, entry in enumerate(self.entries) if not holds(*entry)]
        # Most are empty and stay so, which is quick to see.
        self._blank = [thing for thing, kept in self.entries if not kept]
        self._others = [thing for thing, _ in self.entries if isinstance(thing, SLOTTED)]
        self._containers = [thing for thing, kept in self.entries if kept and not isinstance(thing, SLOTTED)]
        self._dictionaries = [thing for thing in self._containers if isinstance(thing, dict)]
        self._seen = self._held()


class World:
    def __init__(self) -> None:
        self._shelves = [Shelf()]
        #: Holding what was visited keeps its `id` from being used again.
        self._visited: dict[int, object] = {}
        self._pending: list[object] = []
        self._defining = False
        #: A module's own statement drew random numbers, which no evaluation's seed changes.
        self.has_drawn = False

    @property
    def is_defining(self) -> bool:
        return self._defining

    def keep(self, *values: object) -> None:
        """Makes these values, and all that they hold, part of the state that evaluations start from."""
        self._pending += values
        while self._pending and not self._defining:
            value = self._pending.pop()
            if isinstance(value, Stream):
                value.is_shared = True
            if value is None or type(value) in (int, float, str, bool) or id(value) in self._visited:
                continue
            self._visited[id(value)] = value
            if isinstance(value, (dict, list, set, *SLOTTED)):
                if len(self._shelves[-1].entries) == SHELF_SIZE:
                    self._shelves.append(Shelf())
                self._shelves[-1].add(value)
            self._pending += parts_of(value)

    def restore(self) -> Changes:
        """Undoes what evaluations have done, and gives that."""
        if self._defining:
            return []
        changes: Changes = []
        for shelf in self._shelves:
            for thing, kept in map(shelf.entries.__getitem__, shelf.changed()):
                changes.append((thing, kept, contents(thing)))
                refill(thing, kept)
        return changes

    def redo(self, changes: Changes) -> None:
        for thing, before, after in changes:
            if not (isinstance(thing, dict) and isinstance(before, dict) and isinstance(after, dict)):
                refill(thing, after)
                continue
            # Entry by entry, since a module's statement may have added others meanwhile.
            for key in before.keys() - after.keys():
                thing.pop(key, None)
            thing.update({key: one for key, one in after.items() if before.get(key, MISSING) is not one})

    @contextmanager
    def defining(self) -> Iterator[None]:
        """A module's statement runs late, but as it would on import: it sees nothing that the evaluation
        around it did, and what it does itself lasts."""
        if self._defining:
            yield
            return
        changes, self._defining = self.restore(), True
        try:
            yield
        finally:
            self._defining = False
            for shelf in self._shelves:
                for at in shelf.changed():
                    thing = shelf.entries[at][0]
                    shelf.entries[at] = thing, contents(thing)
                    self._pending += parts_of(thing)
            self.keep()
            self.redo(changes)
