"""The Python modules of one snapshot, and the imports between them."""

from __future__ import annotations

import builtins
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any

from analyzers.interpreter.attributes import find_attribute
from analyzers.interpreter.library import lookup, resolved
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.reach import Graph, Place
from analyzers.interpreter.scopes import BlockScope, LazyScope, ModuleScope
from analyzers.interpreter.values import MISSING, Module
from analyzers.interpreter.world import World
from analyzers.limits import FILE_SIZE
from analyzers.source.modules import Located, Modules
from analyzers.source.snapshot import Snapshot
from analyzers.syntax import tree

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
        self.modules = Modules(snapshot)
        self.graph = Graph(self.modules, self._read)

    def afresh(self) -> Project:
        """The same source, with no module's statements run yet."""
        project = copy(self)
        project.registries, project.world, project._modules = {}, World(), {}
        return project

    def _read(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = self.snapshot.read(path)
        return self._texts[path] or ""

    def text(self, path: str) -> str:
        """The file's text; empty if there is no such file."""
        text = self._read(path)
        if len(text) > FILE_SIZE:
            raise Unsupported(
                f"the file is longer than {FILE_SIZE:,} characters", tree.Span.of_lines(path, 1, 1)
            )
        return text

    def module(self, path: str) -> ModuleScope:
        if path not in self._modules:
            self._modules[path] = ModuleScope(self, path, self.modules.name_of(path), self.text(path))
        return self._modules[path]

    def prelude(self, name: str) -> ModuleScope:
        """Its statements have no path, so no finding stands on them."""
        if name not in self._modules:
            self._modules[name] = ModuleScope(self, "", "", (PRELUDES / f"{name}.py").read_text("utf-8"))
        return self._modules[name]

    def source_of(self, node: tree.Import) -> Module:
        """The module that an import statement names."""
        if not node.span.path:
            return Module(node.module)
        name, path = self.modules.source(node.span.path, node.module, node.level)
        return Module(name, path, self) if path else Module(name)

    def submodule(self, package: Module, name: str) -> Module | None:
        inner = self.modules.submodule(Located(package.name, package.path), name)
        return Module(inner.name, inner.path, self) if inner else None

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
        if source.path is None and node.member and node.span.path:
            # A package with no `__init__.py` shows only through the modules in it.
            name, path = self.modules.source(node.span.path, f"{node.module}.{node.member}")
            if path:
                return Module(name, path, self)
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
        own = {Place(span.path, span.line, span.end_line): span for span in spans}
        places = (node for node in self.graph.closure(own) if isinstance(node, Place))
        return [own.get(place) or tree.Span.of_lines(*place) for place in places]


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
