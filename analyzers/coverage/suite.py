"""A repository's tests, with their helpers, fixtures and base classes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from analyzers.coverage.blocks import Block, blocks_of
from analyzers.limits import FILE_SIZE
from analyzers.source.kinds import TEST_FOLDER, is_test_file

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

#: How many ancestors of a test's class are read.
ANCESTORS = 5
#: Searching more folders than this one by one is slower than searching everything.
MOST_FOLDERS = 30
#: Outside test files, only a function with such a name is taken for a helper of tests.
CHECKER = re.compile(r"\ndef (_?(?:check|assert|verify|validate|compare)\w*)")
DEFINED = re.compile(r"\n(?:def |class |(?=\w+ = ))(\w+)")
Placed = tuple[str, Block]


class Suite:
    def __init__(self, project: Project) -> None:
        self.snapshot = project.snapshot
        self._texts: dict[str, str] = {}
        self._definitions: dict[str, dict[str, list[Block]]] = {}
        self._offers: dict[str, dict[str, list[str]]] = {}

    @classmethod
    def of(cls, project: Project) -> Suite:
        if cls not in project.cache:
            project.cache[cls] = cls(project)
        suite: Suite = project.cache[cls]
        return suite

    def text(self, path: str) -> str:
        if path not in self._texts:
            text = self.snapshot.read(path) or ""
            self._texts[path] = text if len(text) <= FILE_SIZE else ""
        return self._texts[path]

    def blocks(self, path: str) -> list[Block]:
        return blocks_of(path, self.text(path))

    @cached_property
    def sources(self) -> list[str]:
        return [path for path in self.snapshot.files() if path.endswith(".py")]

    @cached_property
    def files(self) -> list[str]:
        return list(filter(is_test_file, self.sources))

    @cached_property
    def folders(self) -> list[str]:
        """Where to search for tests; empty for everywhere."""
        found = {path[: one.end() - 1] if (one := TEST_FOLDER.search(path)) else path for path in self.files}
        return sorted(found) if len(found) <= MOST_FOLDERS else []

    def mentioning(self, names: Iterable[str]) -> list[str]:
        found = self.snapshot.search(sorted(names), [".py"], self.folders, words=True) if self.files else []
        return [path for path in found if is_test_file(path)]

    def definitions(self, path: str) -> dict[str, list[Block]]:
        """The file's functions, classes and tables by name; its imports are under `import`."""
        if path not in self._definitions:
            table = self._definitions[path] = {}
            for block in self.blocks(path):
                if block.owner is None:
                    for name in ["import"] if block.is_import else block.names:
                        table.setdefault(name, []).append(block)
        return self._definitions[path]

    def lookup(self, path: str, name: str) -> list[Placed]:
        """What a name means in a test file, if it is defined there or in a file that it imports."""
        if own := self.definitions(path).get(name):
            return [(path, block) for block in own]
        return [
            (source, block)
            for source in self.offers(path).get(name, ())
            for block in self.definitions(source).get(name, ())
        ]

    def offers(self, path: str) -> dict[str, list[str]]:
        """The helpers that a file may have imported, with their files. It outlines none of those."""
        if path not in self._offers:
            table = self._offers[path] = {}
            for source in self.imports(path):
                for name in helpers_in(source, self.text(source)):
                    table.setdefault(name, []).append(source)
        return self._offers[path]

    @cached_property
    def by_stem(self) -> dict[str, list[str]]:
        table: dict[str, list[str]] = {}
        for path in self.sources:
            stem = posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
            table.setdefault(stem, []).append(path)
        return table

    def imports(self, path: str) -> list[str]:
        """The files that this one imports, and its `conftest.py`; of several with one name, the nearest."""
        words = {word for block in self.definitions(path).get("import", ()) for word in block.words}
        nearest = [
            max(self.by_stem[word], key=lambda one: len(posixpath.commonprefix([one, path])))
            for word in sorted({*words, "conftest"} & self.by_stem.keys())
        ]
        return [one for one in nearest if one != path]

    def lineage(self, path: str, owner: Block, depth: int = ANCESTORS) -> Iterator[Placed]:
        """A class and those of its ancestors that are in test files."""
        yield path, owner
        for base in owner.bases if depth else ():
            for place, block in self.lookup(path, base.rpartition(".")[2]):
                if block is not owner:
                    yield from self.lineage(place, block, depth - 1)

    def helpers(self, path: str, block: Block) -> list[Placed]:
        """The functions, methods and classes of the suite that a block names."""
        called = set(re.findall(r"(\w+)\(", block.code)) | (block.words & self.definitions(path).keys())
        found = [one for name in sorted(called & block.words) for one in self.lookup(path, name)]
        for place, ancestor in self.lineage(path, block.owner) if block.owner else ():
            found += [(place, method) for method in ancestor.methods if method.name in block.words]
        return [(place, helper) for place, helper in found if helper is not block]

    def unread_bases(self, path: str, owner: Block) -> set[str]:
        """The ancestors of a class whose source is not among the tests, but for unittest's own."""
        bases = {base for _, one in self.lineage(path, owner) for base in one.bases}
        plain = {"object", "unittest.TestCase", *["TestCase"] * ("from unittest import" in self.text(path))}
        return {base for base in bases - plain if not self.lookup(path, base.rpartition(".")[2])}


@lru_cache(maxsize=256)
def helpers_in(path: str, text: str) -> list[str]:
    return (DEFINED if is_test_file(path) else CHECKER).findall("\n" + text)
