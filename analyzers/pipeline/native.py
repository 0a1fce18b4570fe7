"""Which C++ and YAML statements may use changed code. With no imports to follow, it goes by names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from analyzers.interpreter.reach import Graph, Place
from analyzers.pipeline.edits import Ranges, overlaps
from analyzers.syntax.outline import Unit

#: Past these, it is cheaper to ask every operator what it uses.
MOST_NAMES = 200
MOST_FILES = 100


def native_users(
    graph: Graph, changed: Sequence[str], lines: dict[str, Ranges], suffixes: Sequence[str]
) -> tuple[list[Place], list[Place], bool]:
    """The users, the statements that name something lost, and whether the users are all there."""
    dirty: dict[Unit, str] = {}
    indexes: dict[str, dict[str, list[Unit]]] = {}

    def soil(path: str, units: list[Unit], names: set[str]) -> set[str]:
        """Marks the units and what in the file uses them or the names. Gives what other files can use."""
        if path not in indexes:
            indexes[path] = defaultdict(list)
            for unit in graph.file(path).units:
                for name in unit.mentions:
                    indexes[path][name].append(unit)
        units = [*units, *(unit for name in names for unit in indexes[path].pop(name, ()))]
        defined: set[str] = set()
        for unit in units:
            if unit not in dirty:
                dirty[unit] = path
                defined.update(unit.defines)
                units += [user for name in unit.defines for user in indexes[path].pop(name, ())]
        if path.endswith((".cc", ".cu")):
            # Of a source file's names, others can use only those that it registers.
            return defined.intersection(re.findall(r"REGISTER\w*\(\s*(\w+)", graph.read(path)))
        return defined

    fresh: set[str] = set()
    lost: set[str] = set()
    for path in changed:
        units, names = graph.file(path).units, set(graph.lost.get(path, ()))
        edited = [unit for unit in units if overlaps(lines.get(path, []), unit.line, unit.end_line)]
        fresh |= soil(path, edited, names)
        lost |= names.difference(*(unit.defines for unit in units))
    fresh |= lost
    known = set(fresh)
    while fresh and len(known) <= MOST_NAMES:
        users = graph.modules.snapshot.search(sorted(fresh), suffixes, words=True)
        if len(indexes.keys() | set(users)) > MOST_FILES + len(changed):
            break
        fresh = {name for path in users for name in soil(path, [], fresh)} - known
        known |= fresh
    places = {unit: Place(path, unit.line, unit.end_line) for unit, path in dirty.items()}
    return list(places.values()), [places[unit] for unit in dirty if lost & unit.mentions], not fresh
