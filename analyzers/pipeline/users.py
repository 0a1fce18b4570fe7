"""The Python statements that lead to a change. Two walks of one graph give them, and neither leaves any out.

Most changes have few users, so the walk from the change comes first. If it spreads far, the walk from the
operators takes over, whose cost does not depend on the change.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from analyzers.catalog import PYTHON
from analyzers.interpreter.reach import QUOTED_NAME, REGISTERS, File, Graph, Name, Node, Place
from analyzers.pipeline.edits import Ranges, overlaps
from analyzers.source.kinds import is_test_file
from analyzers.syntax.imports import is_import, without_imports
from analyzers.syntax.outline import Unit

#: Where the walk from the change gives way to the other.
MOST_FILES = 60
MOST_WORDS = 150
MOST_SEARCHES = 6
#: It does so sooner if few files hold operators: past this many hits of its searches for each of those.
HITS_PER_HOME = 15

TEST = re.compile(r"^[ \t]*(?:async )?def test", re.MULTILINE)
CHECKS = re.compile(r"assert|gradcheck|check_grad|pytest|unittest")
TOP_LEVEL_OPERATOR = re.compile(
    r"^(?:class \w+\([\w.]*Function\)|@[\w.]*custom_|[\w.@]*(?:def[jv][jv]p|register_autograd))", re.MULTILINE
)
BARE_STARS = (". import *", ".import *", ". import*")
ATTRIBUTE = re.compile(r"[.:](\w+)")
IMPORTED = re.compile(r"import\b(?:\s*\([^)]*|.*(?:(?<=\\)\n.*)*)")


class Users(NamedTuple):
    statements: list[Place]
    #: The statements on their way that name something which the change takes away.
    orphans: list[Place]


def is_only_tests(path: str, text: str) -> bool:
    """Its name alone does not tell: `testing/ops.py` and `test_time_adaptation.py` hold real operators."""
    return bool(
        is_test_file(path)
        and TEST.search(text)
        and CHECKS.search(text)
        and not TOP_LEVEL_OPERATOR.search(text)
    )


def may_declare(path: str, unit: Unit, lines: dict[str, Ranges]) -> bool:
    """An operator inside an unchanged test is that test's own, and no part of the library."""
    if is_import(unit):
        return False
    is_test = is_test_file(path) and TEST.search(unit.code)
    return not is_test or overlaps(lines.get(path, []), unit.line, unit.end_line)


def from_operators(graph: Graph, homes: Iterable[str], lines: dict[str, Ranges]) -> Users:
    files = [graph.file(path) for path in homes if path in lines or not is_only_tests(path, graph.read(path))]
    roots = [file.place(unit) for file in files for unit in file.units if may_declare(file.path, unit, lines)]
    nodes = graph.closure(roots)
    users: dict[Node, list[Node]] = defaultdict(list)
    for node in nodes:
        for near in graph.neighbours(node):
            users[near].append(node)

    def upstream(starts: Sequence[Node], through: tuple[type, ...]) -> set[Node]:
        found, pending = set(starts), list(starts)
        for node in pending:
            fresh = [user for user in users.get(node, ()) if user not in found]
            found.update(fresh)
            pending += [user for user in fresh if isinstance(user, through)]
        return found

    lost = [node for node in nodes if isinstance(node, Name) and graph.is_lost(node)]
    orphans = [node for node in upstream(lost, (Name,)) if isinstance(node, Place)]
    places = [node for node in nodes if isinstance(node, Place)]
    edited = [one for one in places if overlaps(lines.get(one.path, []), one.line, one.end_line)]
    affected = upstream([*edited, *orphans], (Name, Place))
    return Users([root for root in roots if root in affected], orphans)


class FromChange:
    """A search for a changed name gives its possible users, and their edges tell the real ones."""

    def __init__(self, graph: Graph, lines: dict[str, Ranges], homes: Callable[[], list[str]]) -> None:
        self.graph, self.lines, self.homes = graph, lines, homes
        self.hits = 0
        self.dirty: dict[Place, Unit] = {}
        self.orphans: dict[Place, None] = {}
        #: The names that may have changed meaning, and those among them that await a search.
        self.known: set[Name] = set()
        self.fresh: list[Name] = []
        self.indexes: dict[str, dict[str, list[Unit]]] = {}
        #: For each node that a followed statement leads to through names alone, the nodes that lead to it.
        self.waiting: dict[Node, list[Node]] = defaultdict(list)
        self.followed: set[Node] = set()
        self.tainted: set[Node] = set()

    def users(self, changed: Sequence[str]) -> Users | None:
        """None if it spreads too far."""
        graph = self.graph
        for file in map(graph.file, changed):
            own, lost = self.lines.get(file.path, []), graph.lost.get(file.path, ())
            edited = [unit for unit in file.units if overlaps(own, unit.line, unit.end_line)]
            imports = [one for unit in edited for some in file.imports(unit).values() for one in some]
            names = {one.alias for one in imports if any(overlaps(own, at, at) for at in one.lines)}
            if "*" in names or "*" in lost or file.is_too_long:
                return None
            for name in [*names, *lost, *["*"] * (file.path in graph.modules.gone)]:
                self.learn(Name(file.path, name))
            self.taint([file.place(unit) for unit in edited if not is_import(unit)])
        for _ in range(MOST_SEARCHES):
            self.settle()
            if not self.fresh:
                break
            if not self.search(len(changed) + MOST_FILES):
                return None
        if self.fresh:
            return None
        found = [place for place, unit in self.dirty.items() if may_declare(place.path, unit, self.lines)]
        return Users(found, list(self.orphans))

    def learn(self, name: Name) -> None:
        if name not in self.known:
            self.known.add(name)
            self.fresh.append(name)

    def settle(self) -> None:
        """Follows each fresh name within its own file, which may give more of them."""
        for name in self.fresh:
            self.visit(name.path, [name.name])

    def search(self, most_files: int) -> bool:
        names, self.fresh = self.fresh, []
        words = {one.name for one in names} - {"*"}
        stems = {posixpath.basename(one.path[:-3].removesuffix("/__init__")) for one in names}
        # A name outside ASCII has several spellings, which a search does not know.
        if len(words | stems) > MOST_WORDS or not all(map(str.isascii, words)):
            return False
        graph = self.graph
        found = graph.modules.snapshot.search(sorted(words | stems), PYTHON, words=True)
        self.hits += len(found)
        if self.hits > MOST_FILES and self.hits > HITS_PER_HOME * len(self.homes()):
            return False
        uses = Uses(words, stems, any(one.path in graph.modules.gone for one in names))
        paths = [path for path in found if path in self.indexes or uses.may_be_in(graph.read(path))]
        paths = [path for path in paths if path in self.lines or not is_only_tests(path, graph.read(path))]
        if len(self.indexes.keys() | set(paths)) > most_files:
            return False
        for path in paths:
            self.visit(path, [*words, *stems])
        self.follow_bare_stars({one.path for one in names})
        return True

    def follow_bare_stars(self, sources: set[str]) -> None:
        """`from . import *` takes a package's names, and spells neither them nor the package."""
        packages = [posixpath.dirname(path) for path in sorted(sources) if path.endswith("__init__.py")]
        snapshot = self.graph.modules.snapshot
        found = snapshot.search(BARE_STARS, PYTHON, packages * all(packages)) if packages else []
        self.follow(Name(path, "*") for path in found)

    def visit(self, path: str, words: Iterable[str]) -> None:
        file = self.graph.file(path)
        if path not in self.indexes:
            self.indexes[path] = defaultdict(list)
            for unit in file.units:
                for word in {*unit.mentions, *registered_names(unit)}:
                    self.indexes[path][word].append(unit)
        for word in words:
            for unit in self.indexes[path].pop(word, ()):
                self.follow(Name(path, alias) for alias in renamed(file, unit, word))
                self.follow([] if is_import(unit) else [file.place(unit)])

    def follow(self, starts: Iterable[Node]) -> None:
        """Notes what the nodes name. They are tainted as soon as any of that is."""
        pending = [node for node in starts if node not in self.followed]
        self.followed.update(pending)
        for node in pending:
            for near in self.graph.neighbours(node):
                self.waiting[near].append(node)
                if isinstance(near, Name) and near not in self.followed:
                    self.followed.add(near)
                    pending.append(near)
                if near in self.tainted or self.is_edited(near):
                    self.taint([near, node])
        for node in pending:
            if isinstance(node, Place) and self.names_something_lost(node):
                self.orphans[node] = None

    def is_edited(self, node: Node) -> bool:
        if isinstance(node, Name):
            return self.graph.is_lost(node)
        return overlaps(self.lines.get(node.path, []), node.line, node.end_line)

    def names_something_lost(self, place: Place) -> bool:
        names = [node for node in self.graph.neighbours(place) if isinstance(node, Name)]
        nodes = self.graph.closure(names, lambda node: isinstance(node, Name))
        return any(isinstance(node, Name) and self.graph.is_lost(node) for node in nodes)

    def taint(self, nodes: list[Node]) -> None:
        for node in nodes:
            if node in self.tainted:
                continue
            self.tainted.add(node)
            nodes += self.waiting.pop(node, ())
            file = self.graph.file(node.path)
            if isinstance(node, Name):
                if not node.rest and node.name in file.defining:
                    self.learn(node)
            elif (unit := file.unit_at(node.line)) and not is_import(unit) and node == file.place(unit):
                self.dirty[node] = unit
                # `ad.defjvp(...)` calls into a module; it does not amend it.
                amended = [one for one in unit.amends if not all(map(is_import, file.defining.get(one, ())))]
                for name in [*unit.defines, *amended, *registered_names(unit)]:
                    self.learn(Name(node.path, name))


class Uses:
    """A quick test of whether a text takes one of the words from another module, or hands a module on."""

    def __init__(self, words: set[str], stems: set[str], is_any_use: bool) -> None:
        self.words, self.stems, self.is_any_use = words, stems, is_any_use
        self.value = re.compile(r"\b(?:{})\b(?!\.)".format("|".join(map(re.escape, stems))))

    def may_be_in(self, text: str) -> bool:
        imported = " ".join(IMPORTED.findall(text))
        names = set(re.findall(r"\w+", imported))
        if self.is_any_use or names & self.words or "*" in imported:
            return True
        if not self.words.isdisjoint(ATTRIBUTE.findall(text)):
            return True
        if names.isdisjoint(self.stems):
            return False
        aliased = set(re.findall(r"(\w+)\s+as\b", imported))
        return bool(aliased & self.stems or self.value.search(without_imports(text)))


def registered_names(unit: Unit) -> list[str]:
    return QUOTED_NAME.findall(unit.text) if REGISTERS.search(unit.code) else []


def renamed(file: File, unit: Unit, word: str) -> Iterator[str]:
    """The module-level names under which the statement imports the word."""
    for alias, imports in file.imports(unit).items():
        sources = (one.member if one.member not in (None, "*") else one.module for one in imports)
        if alias in unit.defines and any(word == str(source).rpartition(".")[2] for source in sources):
            yield alias
