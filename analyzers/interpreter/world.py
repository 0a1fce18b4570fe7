"""The state of a project's modules, which each evaluation finds as their own statements left it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import is_
from typing import Any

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


def slots_of(thing: object) -> list[str]:
    return [slot for kind in type(thing).__mro__[:-1] for slot in vars(kind)["__slots__"]]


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


class World:
    def __init__(self) -> None:
        self._kept: dict[int, tuple[object, Contents]] = {}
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
                self._kept[id(value)] = value, contents(value)
            self._pending += parts_of(value)

    def restore(self) -> Changes:
        """Undoes what evaluations have done, and gives that."""
        if self._defining:
            return []
        changes = [
            (thing, kept, contents(thing)) for thing, kept in self._kept.values() if not holds(thing, kept)
        ]
        for thing, kept, _ in changes:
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
            for key, (thing, kept) in self._kept.items():
                if not holds(thing, kept):
                    self._kept[key] = thing, contents(thing)
                    self._pending += parts_of(thing)
            self.keep()
            self.redo(changes)
