"""Finds the code that may reach an operator, nearest first. It reads text, and parses nothing."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from typing import Literal

from analyzers.dialects.operator import Operator
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.project import Project
from analyzers.source.kinds import is_product, is_test_file
from analyzers.source.notebooks import NOTEBOOK
from analyzers.syntax.outline import DEFINITION, IDENTIFIER, Unit

Kind = Literal["function", "method", "module", "test", "script", "example"]
#: The methods that run when an object is called.
ENTRIES = ("forward", "__call__", "call")
#: Of the files that mention a name, only the nearest are read.
MOST_FILES = 12
MOST_NAMES = 30
MAIN = re.compile(r"if __name__\s*==")


@dataclass(frozen=True, eq=False)
class Caller:
    kind: Kind
    path: str
    #: The top-level statement that holds it.
    unit: Unit
    #: The function or class, and the method.
    owner: str = ""
    member: str = ""

    @property
    def name(self) -> str:
        """As a comment calls it."""
        if self.kind == "script":
            return f"the script `{posixpath.basename(self.path)}`"
        code = f"`{'.'.join(filter(None, [self.owner, self.member]))}`"
        return f"the example in {code}" if self.kind == "example" else code

    @property
    def is_product(self) -> bool:
        """Whether the project ships it. A test shows how an operator may be called, but rules nothing out."""
        return self.kind in ("function", "method", "module") and is_product(self.path)


def methods_of(unit: Unit) -> dict[str, set[str]]:
    """Each method of a class, with the names that it mentions."""
    found: dict[str, set[str]] = {}
    current, depth = set[str](), 0
    for line in unit.code.split("\n"):
        code = line.lstrip()
        indent = len(line) - len(code)
        depth = depth or indent
        if indent == depth:
            method = DEFINITION.match(code)
            current = found.setdefault(method[1], set()) if method else found.setdefault("", set())
        current.update(IDENTIFIER.findall(code))
    return found


def users_in_class(methods: dict[str, set[str]], names: Set[str]) -> list[str]:
    """The methods that mention one of the names, then those that mention one of those methods."""
    found = [name for name, mentions in methods.items() if not names.isdisjoint(mentions)]
    for name in found:
        found += [other for other, mentions in methods.items() if name in mentions and other not in found]
    return found


def callers_in_class(path: str, unit: Unit, owner: str, names: Set[str]) -> Iterator[Caller]:
    methods = methods_of(unit)
    users = users_in_class(methods, names)
    # What a constructor or the class body picks, any method may use.
    is_kept = any(name in users for name in ("", "__init__", "build", "setUp", "setup", "setup_method"))
    if tests := [name for name in methods if name.startswith("test") and is_test_file(path)]:
        yield from (Caller("test", path, unit, owner, name) for name in tests if is_kept or name in users)
    elif "backward" in methods and "ctx" in unit.mentions:
        return  # Another operator, which only its own callers can run.
    elif entry := next((name for name in ENTRIES if name in methods and (is_kept or name in users)), None):
        yield Caller("module", path, unit, owner, entry)
    elif users and is_kept:
        yield Caller("module", path, unit, owner, ENTRIES[0])  # It inherits its entry.
    else:
        yield from (Caller("method", path, unit, owner, name) for name in users[:2])


class Finder:
    def __init__(self, operator: Operator, changed: Iterable[str] = ()) -> None:
        self.operator, self.project = operator, operator.project
        #: Files to read before others that are as near.
        self.changed = set(changed)
        self.seen: set[Unit] = set()
        self.known: set[str] = set()
        #: The operator's other names, such as `swish` after `swish = Swish.apply`.
        self.aliases: set[str] = set()

    def levels(self) -> Iterator[list[Caller]]:
        """Those that name the operator, then those that name one of them, and so on."""
        operator = self.operator
        names = {spelling.partition(".")[0] for spelling in operator.called_as}
        homes = {operator.span.path, *(span.path for span in operator.related)}
        while names:
            is_first = not self.known
            self.known |= names
            callers: list[Caller] = []
            outer: dict[str, str] = {}
            pending = names
            while pending:
                aliases: dict[str, str] = {}
                for path in self.files(pending, homes):
                    callers += self.read(path, pending, path in homes, aliases, outer)
                pending = aliases.keys() - self.known
                self.known |= pending
                self.aliases |= pending if is_first else set()
                homes |= set(aliases.values())
            yield sorted(callers, key=lambda one: (one.path not in self.changed, one.kind == "script"))
            names = set(sorted(outer.keys() - self.known)[:MOST_NAMES])
            homes = {outer[name] for name in names}

    def files(self, names: Set[str], homes: Set[str]) -> list[str]:
        found = [
            *users_of(self.project, tuple(sorted(names))),
            *(one for one in homes if one.endswith(NOTEBOOK)),
        ]

        def distance(path: str) -> tuple[bool, bool, int]:
            shared = max(len(posixpath.commonprefix([path, home])) for home in homes)
            return path not in homes, path not in self.changed, -shared

        tests, others = ([one for one in found if is_test_file(one) is wanted] for wanted in (True, False))
        return [one for some in (others, tests) for one in sorted(some, key=distance)[:MOST_FILES]]

    def read(
        self, path: str, names: Set[str], is_home: bool, aliases: dict[str, str], outer: dict[str, str]
    ) -> Iterator[Caller]:
        """Notes in `aliases` the other names for the same thing, and in `outer` the names of its users."""
        try:
            module = self.project.module(path)
        except Unsupported:
            return
        if not is_home:
            # A definition of the same name in another file is another thing.
            own = {name for name in names for unit in module.defining.get(name, ()) if not is_import(unit)}
            names = names - own
        renamed = r"\b(?:{})\s+as\s+(\w+)".format("|".join(names))
        names = {*names, *re.findall(renamed, module.text)} if names else names
        for unit in module.units:
            if unit in self.seen or is_import(unit):
                continue
            owner = next(iter(sorted(unit.defines)), "")
            definition = re.search(r"^(?:async\s+)?(def|class)\b", unit.code, re.MULTILINE)
            if definition and ">>>" in unit.text and any(name in unit.text for name in names):
                yield Caller("example", path, unit, owner)
            if names.isdisjoint(unit.mentions) or self.declares_operator(path, unit, owner):
                continue
            self.seen.add(unit)
            if MAIN.match(unit.code):
                yield Caller("script", path, unit)
            elif definition is None:
                aliases.update(dict.fromkeys(unit.defines, path))
            elif definition[1] == "class":
                outer[owner] = path
                yield from callers_in_class(path, unit, owner, names)
            elif owner.startswith("test") and is_test_file(path):
                yield Caller("test", path, unit, owner)
            else:
                outer[owner] = path
                yield Caller("function", path, unit, owner)

    def declares_operator(self, path: str, unit: Unit, owner: str) -> bool:
        """Whether it is the operator or one of its rules. A function around the operator is a caller."""
        operator = self.operator
        spans = [
            operator.span,
            *operator.related,
            *(one.node.span for one in operator.forwards + operator.rules),
        ]
        inside = [one for one in spans if one.path == path and unit.line <= one.line <= unit.end_line]
        return bool(inside) and not (
            operator.span in inside and operator.span.column and owner != operator.name
        )


def users_of(project: Project, names: tuple[str, ...]) -> list[str]:
    key = "users", names
    if key not in project.cache:
        project.cache[key] = project.snapshot.search(names, [".py"], words=True)
    found: list[str] = project.cache[key]
    return found


def is_import(unit: Unit) -> bool:
    return unit.code.startswith(("import ", "from ")) or (
        unit.code.startswith("try") and re.search(r"^\s+(def|class) |=", unit.code, re.MULTILINE) is None
    )
