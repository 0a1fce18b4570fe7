"""The Python modules of one snapshot, and the imports between them."""

from __future__ import annotations

import builtins
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any

from analyzers.catalog import library_modules
from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.library import lookup, resolved
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.reach import Reach
from analyzers.interpreter.scopes import BlockScope, LazyScope, ModuleScope
from analyzers.interpreter.values import MISSING, Module
from analyzers.interpreter.world import World
from analyzers.limits import FILE_SIZE
from analyzers.source.snapshot import Snapshot
from analyzers.syntax import tree

#: Folders that commonly hold a repository's packages.
SOURCE_FOLDERS = ("", "src", "python", "lib")
PRELUDES = Path(__file__).parent.parent / "preludes"


class Project:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        #: For dialects and rules to keep what they work out from this snapshot's text.
        self.cache: dict[Any, Any] = {}
        #: For them to keep what holds interpreter values, and so belongs to this run of the modules.
        self.registries: dict[object, Any] = {}
        self.world = World()
        #: The kind of device that its code sees unless a probe picks one, and while its modules load.
        self.device = "cpu"
        self._texts: dict[str, str | None] = {}
        self._modules: dict[str, ModuleScope] = {}
        self._files: dict[str, str | None] = {}
        self._reach = Reach(self)

    def afresh(self) -> Project:
        """The same source, with no module's statements run yet."""
        project = copy(self)
        project.registries, project.world, project._modules = {}, World(), {}
        return project

    def text(self, path: str) -> str:
        """The file's text; empty if there is no such file."""
        if path not in self._texts:
            self._texts[path] = self.snapshot.read(path)
        text = self._texts[path] or ""
        if len(text) > FILE_SIZE:
            raise Unsupported(
                f"the file is longer than {FILE_SIZE:,} characters", tree.Span.of_lines(path, 1, 1)
            )
        return text

    def module(self, path: str) -> ModuleScope:
        if path not in self._modules:
            self._modules[path] = ModuleScope(self, path, self.module_name(path), self.text(path))
        return self._modules[path]

    def prelude(self, name: str) -> ModuleScope:
        """Its statements have no path, so no finding stands on them."""
        if name not in self._modules:
            self._modules[name] = ModuleScope(self, "", "", (PRELUDES / f"{name}.py").read_text("utf-8"))
        return self._modules[name]

    def module_name(self, path: str) -> str:
        """The dotted name, from the outermost folder that is a package."""
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        depth = next(
            (
                end
                for end in range(1, len(parts))
                if self.snapshot.exists("/".join([*parts[:end], "__init__.py"]))
            ),
            len(parts),
        )
        # A framework's own folder is a package even if its `__init__.py` is generated.
        known = next((end for end in range(1, depth) if library_modules(parts[end - 1])), depth)
        return ".".join(parts[known - 1 :])

    def file_of(self, stem: str) -> str | None:
        """The module at this path without its suffix."""
        if stem not in self._files:
            candidates = (posixpath.join(stem, "__init__.py"), stem + ".py")
            self._files[stem] = next(filter(self.snapshot.exists, candidates), None)
        return self._files[stem]

    def source_of(self, node: tree.Import) -> Module:
        """The module that an import statement names."""
        importer, parts = node.span.path, node.module.split(".") if node.module else []
        if not importer:
            return Module(node.module)
        own = self.module(importer).name.split(".")
        if node.level:
            folder = importer.split("/")[: -node.level]
            package = own[: len(own) + importer.endswith("__init__.py") - node.level]
            stem = "/".join([*folder, *parts])
            return Module(".".join([*package, *parts]), self.file_of(stem) or stem + "/", self)
        # An installed library that has a vocabulary is read from source only by its own files.
        if parts[0] == own[0] or not library_modules(parts[0]):
            for root in self.import_roots(importer):
                stem = posixpath.join(root, *parts)
                if (path := self.file_of(stem)) and (path != importer or len(own) == 1):
                    return Module(node.module, path, self)
        return Module(node.module)

    def import_roots(self, importer: str) -> list[str]:
        """The folders above the importer, those that are not packages first."""
        folders = importer.split("/")[:-1]
        above = ["/".join(folders[:end]) for end in range(len(folders), -1, -1)]
        above.sort(key=lambda folder: (self.file_of(folder) or "").endswith("__init__.py"))
        return [*above, *SOURCE_FOLDERS]

    def submodule(self, package: Module, name: str) -> Module | None:
        if package.path is None or not package.path.endswith(("/", "__init__.py")):
            return None
        stem = posixpath.join(posixpath.dirname(package.path), name).lstrip("/")
        path = self.file_of(stem)
        if path is None and name.isidentifier() and self.is_folder(stem):
            path = stem + "/"
        return Module(f"{package.name}.{name}", path, self) if path else None

    def is_folder(self, stem: str) -> bool:
        key = ("folder", stem)
        if key not in self.cache:
            self.cache[key] = bool(self.snapshot.files(stem))
        return bool(self.cache[key])

    def member(self, module: Module, name: str) -> Any:
        """An attribute of a module in this project; a path that ends in `/` is a package with no file."""
        qualified = f"{module.name}.{name}".lstrip(".")
        value = resolved(lookup(qualified))
        if value is not MISSING:
            return value
        inner = self.submodule(module, name)
        if module.path and not module.path.endswith("/"):
            scope = self.module(module.path)
            # `from . import name` in a package means the submodule, not itself.
            if inner is None or any(self.rebinds(one.statement, module) for one in scope.binders(name)):
                value = scope.own(name)
        return (inner or Module(qualified)) if value is MISSING else value

    def rebinds(self, statement: tree.Stmt, package: Module) -> bool:
        return not isinstance(statement, tree.Import) or (
            statement.member is not None and self.source_of(statement).path != package.path
        )

    def imported(self, node: tree.Import) -> Any:
        source = self.source_of(node)
        return source if node.member is None else find_attribute(source, node.member)

    def is_undefined(self, path: str, name: str) -> bool:
        """Whether a name that was not found cannot exist at run time either."""
        if (
            not path.endswith(".py")
            or hasattr(builtins, name)
            or name in ("xrange", "long", "unicode", "reduce")
        ):
            return False
        dynamic = r"(globals|locals|vars|exec|setattr)\(|import\s+\*|sys\.modules"
        binds = rf"{dynamic}|(global|as)\s[^\n]*\b{name}\b|\b{name}\s*:="
        return re.search(binds, self.text(path)) is None

    def sites(
        self, path: str, pattern: str | re.Pattern[str], wanted: Callable[[int, int], bool]
    ) -> Iterator[tuple[tree.Stmt, LazyScope]]:
        """Every statement, at any depth, of the wanted top-level statements that match `pattern`.

        `scope.bound_by(statement)` gives what a definition binds. One that does not parse is skipped:
        the pipeline reports it.
        """
        module = self.module(path)
        for unit in module.units:
            if wanted(unit.line, unit.end_line) and re.search(pattern, unit.text):
                try:
                    statements = module.lower(unit)
                except Unsupported:
                    continue
                yield from nested(statements, module)

    def reach(self, spans: Iterable[tree.Span]) -> list[tree.Span]:
        """The spans, and the top-level statements that they name, directly or through others."""
        return self._reach.closure(spans)


def nested(statements: Sequence[tree.Stmt], scope: LazyScope) -> Iterator[tuple[tree.Stmt, LazyScope]]:
    for statement in statements:
        yield statement, scope
        for block in tree.blocks(statement):
            yield from nested(block, scope)
        if isinstance(statement, tree.Define):
            # A method does not see the names of its class.
            inner = BlockScope(scope, statement.value)
            if isinstance(scope, BlockScope) and isinstance(scope.owner, tree.ClassBody):
                inner.parent, inner.holder = scope.parent, scope.owner
            yield from nested(statement.value.body, inner)
