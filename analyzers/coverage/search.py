"""Follows an operator's name through wrappers, modules and tables to the tests that use it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable

from analyzers.coverage.blocks import Block
from analyzers.coverage.suite import Suite
from analyzers.coverage.tally import Tally
from analyzers.source.kinds import checks_gradients, is_product, is_test_file
from analyzers.syntax.outline import outline

#: How many files may lie between an operator and its test.
HOPS = 3
MOST_FILES = 40
MOST_WRAPPERS = 20
MOST_NAMES = 100
#: The name under which a decorator files a definition.
REGISTERED = re.compile(r"""^@[\w.]*register\w*\((?:name=)?["'](\w+)""", re.MULTILINE)


class Search:
    def __init__(self, suite: Suite, home: str, tally: Tally) -> None:
        self.suite, self.tally = suite, tally
        #: The operator's file, if Python code there can wrap it.
        self.home = home
        self.names: set[str] = set()

    def follow(self, names: set[str], changed: Iterable[str]) -> None:
        fresh = names | (self.wrappers(self.home, names) if self.home else set())
        self.names = set(fresh)
        # The change's own tests usually settle it, with no search.
        nearby = [path for path in changed if path.endswith(".py") and is_test_file(path)]
        self.read_tests([*nearby, *filter(None, [self.home])])
        for hop in range(HOPS + 1):
            if self.tally.is_settled or not fresh:
                break
            needles = sorted(fresh)[:MOST_NAMES]
            users = self.suite.snapshot.search(needles, [".py"], words=True) if self.home else []
            tests = filter(is_test_file, users) if self.home else self.suite.mentioning(needles)
            fresh = self.read_tests(self.nearest(tests))
            # A distant test may be an operator's only one, but is not one of its second derivative.
            if hop < (1 if self.tally.order or self.tally.is_in_doubt else HOPS):
                for path in self.nearest(filter(is_product, users))[:MOST_WRAPPERS]:
                    fresh |= self.wrappers(path, self.names)
            fresh -= self.names
            self.names |= fresh

    def nearest(self, paths: Iterable[str]) -> list[str]:
        """The likeliest files: those that check gradients, those named after it, then those beside it."""
        clues = [name.lower().strip("_") for name in sorted(self.names)[:10]] + ["grad"]

        def distance(path: str) -> tuple[bool, bool, int]:
            named = any(clue in posixpath.basename(path).lower() for clue in clues)
            checks = is_test_file(path) and checks_gradients(self.suite.text(path))
            return not checks, not named, -len(posixpath.commonprefix([path, self.home]))

        return sorted(paths, key=distance)[:MOST_FILES]

    def wrappers(self, path: str, names: set[str]) -> set[str]:
        """The top-level names of a source file that lead to `names`."""
        units, found = outline(path, self.suite.text(path)), set(names)
        if path != self.home:
            # A function of the same name in another file is another function.
            found -= {
                name for unit in units if unit.code.startswith(("def ", "class ")) for name in unit.defines
            }
        count = 0
        while count != len(found):
            count = len(found)
            for unit in units:
                if found.isdisjoint(unit.mentions):
                    continue
                if unit.code.startswith(("import ", "from ")):
                    found |= aliases(unit.code, found)
                elif not unit.code.startswith(("if __name__", "for ", "with ")):
                    found.update(REGISTERED.findall(unit.text))
                    found |= {name for name in unit.defines if name != "main" and not name.startswith("__")}
        return found - {"*"}

    def read_tests(self, paths: Iterable[str]) -> set[str]:
        """Adds them to the tally. Gives the helpers, fixtures and tables that other test files may use."""
        shared: set[str] = set()
        for path in paths:
            if self.tally.is_settled:
                break
            blocks = self.reached(path)
            self.tally.add(path, blocks)
            if is_test_file(path) and not re.search(r"(?:^|/)test_\w+\.py$|_test\.py$", path):
                shared.update(name for block in blocks if not block.owner for name in block.names)
        return shared

    def reached(self, path: str) -> list[Block]:
        """The blocks of a file that use the operator, directly or through others."""
        text = self.suite.text(path)
        names = {name for name in self.names if name in text}
        pending = [block for block in self.suite.blocks(path) if not block.is_skipped] if names else []
        found: list[Block] = []
        fresh = set(names)
        while fresh:
            users = [one for one in pending if any(name in one.text for name in fresh) and fresh & one.words]
            fresh = set()
            for block in users:
                pending.remove(block)
                if block.is_import:
                    fresh |= aliases(block.code, names)
                    continue
                found.append(block)
                if block.owner and is_set_up(block):
                    found.append(block.owner)
                    fresh |= block.owner.names
                elif not block.is_test:
                    fresh |= block.names
            fresh -= names
            names |= fresh
        return found


def is_set_up(method: Block) -> bool:
    """Whether a method supplies the operator to tests that never name the method."""
    owner = method.owner
    is_called = owner is not None and any(
        method.name in other.words for other in owner.methods if other.is_test
    )
    return not method.is_test and not is_called


def aliases(code: str, names: set[str]) -> set[str]:
    return {alias for name, alias in re.findall(r"(\w+)\s+as\s+(\w+)", code) if name in names}
