"""What a piece of Python may depend on: a graph of statements and names, across imports.

It reads text only, and has no limit. Each file is read once, when an edge first leads into it.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from analyzers.catalog import PYTHON, library_modules
from analyzers.limits import FILE_SIZE
from analyzers.source.modules import Located, Modules
from analyzers.syntax.imports import Import, imports_in, is_import, without_imports
from analyzers.syntax.outline import STRING_OR_COMMENT, Unit, blank, outline

DOTTED = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)*")
#: `torch.library` joins an operator's parts by its name in a string.
REGISTRY_MARKERS = ("torch.library", "import library", "custom_op")
REGISTERS = re.compile(r"\b(?:custom_op|triton_op|impl|register_kernel|register_autograd)\(")
REGISTERED_NAME = re.compile(r"""::(\w+)["']|\bops\.\w+\.(\w+)""")
QUOTED_NAME = re.compile(r"""["':](\w+)["']""")


class Place(NamedTuple):
    """Whole lines: a top-level statement, or a part of one."""

    path: str
    line: int
    end_line: int


class Name(NamedTuple):
    """A module-level name, with the attributes that are then read from it. `*` is the whole module."""

    path: str
    name: str
    rest: tuple[str, ...] = ()


Node = Place | Name


class File:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.is_too_long = len(text) > FILE_SIZE
        self.units = [] if self.is_too_long else outline(path, text)
        self.starts = [unit.line for unit in self.units]
        self.defining: dict[str, list[Unit]] = {}
        self.amending: dict[str, list[Unit]] = {}
        self._imports: dict[Unit, dict[str, list[Import]]] = {}
        for unit in self.units:
            for name in unit.defines:
                self.defining.setdefault(name, []).append(unit)
            for name in unit.amends:
                self.amending.setdefault(name, []).append(unit)

    def place(self, unit: Unit) -> Place:
        return Place(self.path, unit.line, unit.end_line)

    def unit_at(self, line: int) -> Unit | None:
        index = bisect_right(self.starts, line) - 1
        return self.units[index] if index >= 0 and line <= self.units[index].end_line else None

    def imports(self, unit: Unit) -> dict[str, list[Import]]:
        """By the name that each binds."""
        if unit not in self._imports:
            self._imports[unit] = {}
            for one in imports_in(unit):
                self._imports[unit].setdefault(one.alias, []).append(one)
        return self._imports[unit]


class Graph:
    """`lost` has, for each file, the names that a change unbinds. Their mentions keep an edge to them."""

    def __init__(
        self, modules: Modules, read: Callable[[str], str], lost: Mapping[str, Set[str]] | None = None
    ) -> None:
        self.modules, self.read, self.lost = modules, read, lost or {}
        self._files: dict[str, File] = {}
        self._next: dict[Node, list[Node]] = {}

    def file(self, path: str) -> File:
        if path not in self._files:
            self._files[path] = File(path, self.read(path))
        return self._files[path]

    def closure(self, starts: Iterable[Node], is_passed: Callable[[Node], bool] = bool) -> list[Node]:
        """The starts and all that they lead to, nearest first. Only nodes that `is_passed` lead on."""
        found = list(dict.fromkeys(starts))
        seen = set(found)
        for node in found:
            fresh = [near for near in self.neighbours(node) if near not in seen] if is_passed(node) else []
            seen.update(fresh)
            found += fresh
        return found

    def neighbours(self, node: Node) -> list[Node]:
        if node not in self._next:
            edges = self.mentioned(node) if isinstance(node, Place) else self.bindings(node)
            self._next[node] = list(dict.fromkeys(edges)) if node.path.endswith(PYTHON) else []
        return self._next[node]

    def is_lost(self, node: Name) -> bool:
        lost = self.lost.get(node.path, ())
        if node.path in self.modules.gone or node.name in lost or (lost and node.name == "*"):
            return True
        return "*" in lost and node.name not in self.file(node.path).defining

    def mentioned(self, place: Place) -> Iterator[Node]:
        file = self.file(place.path)
        unit = file.unit_at(place.line)
        if unit is None or is_import(unit):
            return
        text, code = unit.text, unit.code
        if place != file.place(unit):
            text = "\n".join(text.split("\n")[place.line - unit.line : place.end_line - unit.line + 1])
            code = STRING_OR_COMMENT.sub(blank, text)
        yield from self.named_in(file, unit, code)
        for quoted, called in REGISTERED_NAME.findall(text) if "::" in text or "ops." in text else ():
            yield from self.registrations.get(quoted or called, ())

    def named_in(self, file: File, unit: Unit, code: str) -> Iterator[Node]:
        """What the names in this part of the unit stand for."""
        local = file.imports(unit)
        for dotted in dict.fromkeys(DOTTED.findall(without_imports(code))):
            head, *rest = dotted.split(".")
            yield from self.name(file, head, rest)
            for one in local.get(head, ()):
                yield from self.through(file.path, one, rest)

    def name(self, file: File, name: str, rest: Sequence[str]) -> Iterator[Name]:
        """A node, unless the file cannot have the name."""
        node = Name(file.path, name, tuple(rest))
        if name in file.defining or "*" in file.defining or file.is_too_long or self.is_lost(node):
            yield node

    def bindings(self, node: Name) -> Iterator[Node]:
        file, name = self.file(node.path), node.name
        if file.is_too_long:
            yield Place(file.path, 1, FILE_SIZE)
        if name == "*":
            yield from (Name(file.path, one) for one in file.defining)
        units = file.defining.get(name, [])
        if self.is_modelled(file.path, name, units):
            return
        for unit in units:
            for one in file.imports(unit).get(name, ()):
                yield from (Place(file.path, line, line) for line in one.lines)
                yield from self.through(file.path, one, node.rest)
        if not all(map(is_import, units)):
            if node.rest:
                yield Name(file.path, name)  # All uses share the edges to its statements.
            else:
                own = [unit for unit in units if not is_import(unit)]
                yield from map(file.place, [*own, *file.amending.get(name, ())])
        # `slope = wrap(slope)` may take its first `slope` from a star.
        if not any(unit.code.startswith(("def ", "class ")) or is_import(unit) for unit in units):
            for unit in file.defining.get("*", ()):
                for star in file.imports(unit).get("*", ()):
                    yield Place(file.path, star.lines[0], star.lines[0])
                    yield from self.through(file.path, star._replace(member=name), node.rest)

    def through(self, path: str, one: Import, rest: Sequence[str]) -> Iterator[Node]:
        names = [one.member, *rest] if one.member else list(rest)
        module = self.modules.source(path, one.module, one.level)
        # A package with no `__init__.py` shows only through the modules in it.
        while module.path is None and names and not library_modules(module.name.partition(".")[0]):
            module = self.modules.source(path, f"{module.name}.{names.pop(0)}")
        yield from self.inside(module, names)

    def inside(self, module: Located, names: list[str]) -> Iterator[Node]:
        if module.path is None:
            return
        has_file = not module.path.endswith("/")
        if not names or names == ["*"]:
            # The module is passed around, as to `getattr`. A framework's would lead to all the framework.
            if has_file and not library_modules(module.name.partition(".")[0]):
                yield Name(module.path, "*")
        elif not has_meaning(module.name, names[0]):
            inner = self.modules.submodule(module, names[0])
            if has_file:
                yield from self.name(self.file(module.path), names[0], names[1:])
            if inner and not (has_file and self.hides(module.path, names[0])):
                yield from self.inside(inner, names[1:])

    def hides(self, package: str, name: str) -> bool:
        """Whether a package binds a submodule's name to something else, as `from .slope import slope`."""
        file = self.file(package)
        imports = (one for unit in file.defining.get(name, ()) for one in file.imports(unit).get(name, ()))
        return any(one.member and one.module.rpartition(".")[2] == name for one in imports)

    def is_modelled(self, path: str, name: str, units: list[Unit]) -> bool:
        """Whether the interpreter takes the name from a vocabulary, and never reads these statements."""
        module = self.modules.name_of(path)
        if not has_meaning(module, name):
            return False
        from analyzers.interpreter.library import is_read_from_source

        return not any(is_read_from_source(module, unit.code) for unit in units)

    @cached_property
    def registrations(self) -> dict[str, list[Place]]:
        found = defaultdict(list)
        for file in map(self.file, self.modules.snapshot.search(REGISTRY_MARKERS, [".py"])):
            for unit in file.units:
                for name in set(QUOTED_NAME.findall(unit.text)) if REGISTERS.search(unit.code) else ():
                    found[name].append(file.place(unit))
        return found


def has_meaning(module: str, name: str) -> bool:
    if not library_modules(module.partition(".")[0]):
        return False
    # Only a framework's own repository gets this far, and pays for NumPy.
    from analyzers.interpreter.library import lookup
    from analyzers.interpreter.values import MISSING

    return lookup(f"{module}.{name}") is not MISSING
