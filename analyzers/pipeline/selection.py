"""Which files may hold an operator that a run is about. Text only: this decides whether a worker starts."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from analyzers.catalog import CPP, all_dialects
from analyzers.directives import directives_at
from analyzers.limits import FILE_SIZE
from analyzers.source.change import FileChange
from analyzers.source.kinds import is_test_file
from analyzers.source.snapshot import Snapshot, is_under
from analyzers.syntax.outline import Unit, outline

#: First and last lines.
Ranges = list[tuple[int, int]]
WHOLE_FILE: Ranges = [(1, 10**9)]
#: How many files a helper may lie away from the operator that uses it.
HOPS = 4
MOST_USERS = 150
#: Once a change has reached this many names in other files, whatever lies further is not about it.
MOST_NAMES = 40
HUB_LINES = 200
MOST_NEEDLES = 12
IMPORTS = re.compile(r"^[ \t]*(?:from|import)\b(?:[^\n(]+|\([^)]*)*+", re.MULTILINE)


def code_suffixes() -> tuple[str, ...]:
    return tuple(dict.fromkeys(suffix for entry in all_dialects() for suffix in entry.suffixes))


def is_excluded(path: str, patterns: Sequence[str]) -> bool:
    """A pattern matches a whole path, or a folder that holds it."""
    cleaned = [pattern.removeprefix("./").strip("/") for pattern in patterns]
    return any(
        is_under(path, one) or fnmatchcase(path, one) or fnmatchcase(path, f"{one}/*")
        for pattern in cleaned
        for one in {pattern, pattern.removeprefix("**/")}
    )


def declares_operators(path: str, text: str) -> bool:
    return any(entry.matches(path, text) for entry in all_dialects())


def overlaps(ranges: Ranges, line: int, end_line: int) -> bool:
    return any(first <= end_line and line <= last for first, last in ranges)


def is_touched(file: FileChange, text: str, line: int, end_line: int) -> bool:
    """Whether these lines changed, or a `gradvet:` comment above them did."""
    first = min([line, *(comment.line for comment in directives_at(text, line, line))])
    return file.touches(first, end_line)


def marked_files(snapshot: Snapshot, under: Sequence[str]) -> list[str]:
    markers = list(dict.fromkeys(marker for entry in all_dialects() for marker in entry.markers))
    found = snapshot.search(
        markers, code_suffixes(), [folder for folder in under if folder] if all(under) else ()
    )
    return [path for path in found if declares_operators(path, snapshot.read(path) or "")]


class Spread:
    """Follows changed names to the statements that mention them, within a file and into its users."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.texts: dict[str, str] = {}
        #: The words in each file's import statements.
        self.imported: dict[str, set[str]] = {}
        self.dirty: dict[str, set[Unit]] = {}

    def text(self, path: str) -> str:
        if path not in self.texts:
            self.texts[path] = self.snapshot.read(path) or ""
        return self.texts[path]

    def units(self, path: str) -> list[Unit]:
        text = self.text(path)
        return outline(path, text) if len(text) <= FILE_SIZE else []

    def affected(self, seeds: dict[str, Callable[[int, int], bool]], hops: int = HOPS) -> dict[str, Ranges]:
        """The statements that may have changed meaning, in the files that may declare operators."""
        fresh = {path: self.seed(path, touches) for path, touches in seeds.items()}
        for hop in range(hops):
            fresh = {path: names for path, names in fresh.items() if names}
            python = sum(len(names) for path, names in fresh.items() if path.endswith(".py"))
            if hop and python > MOST_NAMES:
                break
            fresh = self.next_hop(fresh)
        return {
            path: sorted((unit.line, unit.end_line) for unit in units)
            for path, units in sorted(self.dirty.items())
            if any(not is_import(unit) for unit in units) and declares_operators(path, self.text(path))
        }

    def seed(self, path: str, touches: Callable[[int, int], bool]) -> set[str]:
        units = [unit for unit in self.units(path) if touches(unit.line, unit.end_line)]
        # In a long list of imported names, only those on the changed lines are new.
        imported = {
            name
            for unit in filter(is_import, units)
            for number, line in enumerate(unit.text.split("\n"), unit.line)
            if touches(number, number)
            for name in (
                unit.defines if number == unit.line else set(unit.defines) & set(re.findall(r"\w+", line))
            )
        }
        others = [unit for unit in self.units(path) if not is_import(unit)]
        return imported | self.soil(
            path, [unit for unit in others if unit in units or imported & unit.mentions], units
        )

    def soil(self, path: str, units: Iterable[Unit], changed: Sequence[Unit] = ()) -> set[str]:
        """Marks the units and all in the file that depend on them. Gives the names that are newly dirty."""
        dirty = self.dirty.setdefault(path, set())
        pending = [unit for unit in units if unit not in dirty]
        names: set[str] = set()
        # `ad.defjvp(...)` calls into a module; it does not amend it.
        imported = {name for unit in self.units(path) if is_import(unit) for name in unit.defines}
        while pending:
            dirty.update(pending)
            telling = [unit for unit in pending if unit in changed or not is_hub(unit)]
            defined = {name for unit in telling for name in names_changed_by(unit, imported)} - names
            names |= defined
            pending = [
                one for one in self.units(path) if one not in dirty and not defined.isdisjoint(one.mentions)
            ]
        return {name for name in names if not name.startswith("__")}

    def next_hop(self, sources: dict[str, set[str]]) -> dict[str, set[str]]:
        fresh: dict[str, set[str]] = {}
        for suffixes in ((".py",), (*CPP, ".yaml")):
            own = {
                path: self.exported(path, names) for path, names in sources.items() if path.endswith(suffixes)
            }
            own = {path: names for path, names in own.items() if names}
            needles = sorted({name for names in own.values() for name in names} - {"*"})
            if not needles:
                continue
            is_python = suffixes == (".py",)
            # A module's name is rarer than the names in it.
            stems = sorted({module_stem(path) for path in own})
            if is_python or len(needles) <= MOST_NEEDLES:
                users = self.snapshot.search(stems if is_python else needles, suffixes, words=True)
            else:
                # A search costs time for each name, so take the includers and all that declare operators.
                markers = [
                    one for entry in all_dialects() if entry.suffixes != (".py",) for one in entry.markers
                ]
                users = self.snapshot.search([*stems[:MOST_NEEDLES], *markers], suffixes)
            if is_python and len(users) > MOST_USERS:
                users = sorted(set(users).intersection(self.snapshot.search(needles, suffixes, words=True)))
            # An unchanged test's own operators are not what a change to the library is about.
            users = [user for user in users if not is_test_file(user)]
            folders = [posixpath.dirname(path) for path in own]
            users.sort(key=lambda user: -max(len(posixpath.commonprefix([user, one])) for one in folders))
            further = (
                []
                if is_python
                else [one for one in users[MOST_USERS:] if declares_operators(one, self.text(one))]
            )
            for user in [*users[:MOST_USERS], *further]:
                names = {name for path, some in own.items() if self.uses(user, path) for name in some}
                fresh.setdefault(user, set()).update(self.infect(user, names))
        return fresh

    def exported(self, path: str, names: set[str]) -> set[str]:
        """Of a C++ source file's names, others can use only those that it registers."""
        if not path.endswith((".cc", ".cu")):
            return names
        return names.intersection(re.findall(r"REGISTER\w*\(\s*(\w+)", self.text(path)))

    def uses(self, user: str, path: str) -> bool:
        if user == path or not path.endswith(".py"):
            return user != path
        if user not in self.imported:
            self.imported[user] = set(re.findall(r"\w+", " ".join(IMPORTS.findall(self.text(user)))))
        return module_stem(path) in self.imported[user]

    def infect(self, path: str, names: set[str]) -> set[str]:
        text = self.text(path)
        passed_on = names if path.endswith("__init__.py") and re.search(r"import\s+\*", text) else set()
        if not any(name in text for name in names):
            return passed_on
        units = [unit for unit in self.units(path) if not names.isdisjoint(unit.mentions)]
        # An import passes on only the names that changed, under their aliases.
        imported = {
            alias or name
            for unit in units
            if is_import(unit)
            for name, alias in re.findall(r"(\w+)(?:\s+as\s+(\w+))?", unit.code)
            if name in names
        }
        users = [
            one
            for one in self.units(path)
            if not is_import(one) and (one in units or imported & one.mentions)
        ]
        return (
            self.soil(path, users)
            | passed_on
            | (imported if path.endswith("__init__.py") or not users else set())
        )


def is_hub(unit: Unit) -> bool:
    """A class this large, such as a framework's tensor, mentions every function and is used everywhere."""
    return unit.end_line - unit.line > HUB_LINES and unit.code.startswith(("class ", "@"))


def is_import(unit: Unit) -> bool:
    return unit.code.startswith(("import ", "from "))


def names_changed_by(unit: Unit, imported: set[str]) -> set[str]:
    """What it defines, and the object that a statement such as `f.defjvp(...)` amends."""
    amended = re.match(r"(\w+)(?:\.def\w+\(|\.register_\w+\(|\[.*\]\s*=|\.\w+\s*=)|@(\w+)\.def", unit.code)
    return {*unit.defines, *(set(filter(None, amended.groups())) - imported if amended else ())}


def module_stem(path: str) -> str:
    return posixpath.basename(posixpath.splitext(path)[0].removesuffix("/__init__"))
