"""Whether code other than one operator relies on a function, so that an edit to it would reach further."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from analyzers.catalog import PYTHON
from analyzers.repair.watching import Watch
from analyzers.source.kinds import is_test_file
from analyzers.syntax import tree
from analyzers.syntax.outline import Unit, outline

NATIVE = (".h", ".hpp", ".cc", ".cpp", ".cu", ".cuh", ".yaml")
IMPORTS = re.compile(r"^\s*(?:from|import) .*", re.MULTILINE)


class Sharing:
    """It goes by names, and takes a doubtful mention for a use."""

    def __init__(self, watch: Watch) -> None:
        self.watch, self.operator = watch, watch.outcome.problem.operator
        self.project = self.operator.project
        self.declarations = [self.operator.span, *self.operator.related]
        self.known: dict[tree.Lambda, bool] = {}

    def is_rule(self, node: tree.Node) -> bool:
        return any(self.watch.outermost(node) is rule.node for rule in self.operator.rules)

    def is_shared(self, node: tree.Node) -> bool:
        function = self.watch.outermost(node)
        if not isinstance(function, tree.Lambda):
            return False
        if function not in self.known:
            self.known[function] = False  # Until shown otherwise, so that helpers may call each other.
            self.known[function] = self.has_other_users(function)
        return self.known[function]

    def has_other_users(self, function: tree.Lambda) -> bool:
        path, operator = function.span.path, self.operator
        home = self.unit_of(function.span)
        is_part = any(function is one.node for one in [*operator.rules, *operator.forwards])
        # A functor is named by every operator that it serves, and is wrong or right for all of them.
        if home is None or (is_part and not path.endswith(PYTHON)):
            return False
        if not overlaps(path, home, operator.span):
            # A base class with a forward of its own is an operator too.
            is_operator = is_part and re.match(r"(?s)(@.*)?class .*\bdef forward\(", home.code) is not None
            names = {function.name} if function.name in home.defines else set(home.defines)
            return is_operator or any(self.is_foreign(*user) for user in self.users(path, home, names))
        # What names the operator only calls it, but its other methods can be borrowed.
        is_method = not is_part and function.name.isidentifier() and function.name not in home.defines
        users = self.users(path, home, set(home.defines)) if is_method else ()
        return any(function.name in unit.mentions and self.is_foreign(place, unit) for place, unit in users)

    def unit_of(self, span: tree.Span) -> Unit | None:
        units = outline(span.path, self.project.text(span.path)) if span.path else []
        return next((unit for unit in units if overlaps(span.path, unit, span)), None)

    def is_foreign(self, path: str, unit: Unit) -> bool:
        """Whether a statement that uses the function serves anything but this operator."""
        if any(overlaps(path, unit, span) for span in self.declarations):
            return False
        ran = [one for one in self.watch.entered if overlaps(path, unit, one.span)]
        return not ran or any(map(self.is_shared, ran))

    def users(self, path: str, home: Unit, names: set[str]) -> Iterator[tuple[str, Unit]]:
        """The statements that mention one of the names. Tests compute nothing that anyone relies on."""
        yield from self.users_in(path, path, home, names)
        suffixes = (".py",) if path.endswith(PYTHON) else NATIVE
        for other in self.project.snapshot.search(sorted(names), suffixes, words=True) if names else ():
            if other != path and not is_test_file(other):
                yield from self.users_in(other, path, home, names)

    def users_in(self, path: str, origin: str, home: Unit, names: set[str]) -> Iterator[tuple[str, Unit]]:
        units = outline(path, self.project.text(path))
        if path != origin and path.endswith(PYTHON) and not may_import(units, origin, names):
            return
        for unit in units:
            # A plain import and a prototype only pass the name on.
            is_home = (path, unit.line) == (origin, home.line)
            passes_on = names.issubset(unit.defines) and (
                not path.endswith(PYTHON) or IMPORTS.match(unit.code)
            )
            if not (is_home or passes_on or names.isdisjoint(unit.mentions)):
                yield path, unit


def overlaps(path: str, unit: Unit, span: tree.Span) -> bool:
    return path == span.path and unit.line <= span.end_line and span.line <= unit.end_line


def may_import(units: list[Unit], origin: str, names: set[str]) -> bool:
    """Whether a file imports one of the names, or a module or package that could hold it."""
    imported = " ".join(line for unit in units for line in IMPORTS.findall(unit.code))
    words = set(re.findall(r"\w+|\*", imported))
    if any(not names.isdisjoint(unit.defines) and not IMPORTS.search(unit.code) for unit in units):
        return not words.isdisjoint({*names, PurePosixPath(origin).stem})  # It has its own of that name.
    return not words.isdisjoint({"*", *names, *PurePosixPath(origin).with_suffix("").parts})
