"""PyTorch's own Python, read one definition at a time.

Its files are too long to outline for one function, and lead through decorators and `torch._ops` into the
dispatcher. So a definition is found by its text, and decorators, which register it or cast its dtypes, are
left out.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from analyzers.interpreter import evaluation, execution
from analyzers.interpreter.library import external, lookup
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Object, Opaque, Scope
from analyzers.syntax import tree

if TYPE_CHECKING:
    from analyzers.dialects.torch_yaml.checkout import Checkout

#: A top-level statement goes on over indented lines, comments and closing brackets.
_REST = re.compile(r'(?:"""(?s:.*?)"""|[^\n]|\n(?![^\s#)\]}]))*+')
_DEFINITION = re.compile(r"^(?:(?:def|class) (\w+)|(\w+) *(?::[^=\n]*)?=)", re.MULTILINE)
_FROM = re.compile(r"^ *from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
_IMPORT = re.compile(r"^import ([\w.]+)(?: as (\w+))?", re.MULTILINE)
_LAYERS = ("torch._refs", "torch._prims_common", "torch._decomp", "torch.testing._internal")


@lru_cache(maxsize=64)
def _names(text: str) -> tuple[dict[str, int], dict[str, str]]:
    """Where each name is last defined, and the dotted name that each imported one stands for."""
    imported = {
        alias or name.split(".")[0]: name if alias else name.split(".")[0]
        for name, alias in _IMPORT.findall(text)
    }
    for module, members in _FROM.findall(text):
        for name, alias in re.findall(r"(\w+)(?: as (\w+))?", re.sub("#.*", "", members)):
            imported[alias or name] = f"{module}.{name}"
    return {found[1] or found[2]: found.start() for found in _DEFINITION.finditer(text)}, imported


def statement_at(path: str, text: str, start: int, end: int | None = None) -> tree.Stmt:
    from analyzers.syntax.python import ParseError, lower

    rest = _REST.match(text, start)
    code = text[start : end or (rest.end() if rest else start)]
    try:
        return lower(path, text.count("\n", 0, start) + 1, code)[0]
    except ParseError as error:
        raise Unsupported(error.message, tree.Span.of_lines(path, error.line, error.line)) from None


class Modules:
    """`known` gives some names a meaning wherever they stand, and `spare` those of `torch` that have none."""

    def __init__(self, checkout: Checkout, known: Mapping[str, Any], spare: Callable[[str], Any]) -> None:
        self.checkout, self.known, self.spare = checkout, known, spare
        self._scopes: dict[str, FileScope] = {}

    def file(self, path: str) -> FileScope:
        if path not in self._scopes:
            self._scopes[path] = FileScope(self, path)
        return self._scopes[path]

    def _source_of(self, module: str) -> FileScope | None:
        stem = self.checkout.root + module.replace(".", "/")
        paths = (f"{stem}.py", f"{stem}/__init__.py") if module.startswith(_LAYERS) else ()
        return next((self.file(path) for path in paths if self.checkout.project.snapshot.exists(path)), None)

    def named(self, dotted: str) -> Any:
        module, _, name = dotted.rpartition(".")
        if dotted.partition(".")[0] != "torch":
            return external(dotted)
        if name in self.known:
            return self.known[name]
        # The references and primitives that have an operator's name compute what it does.
        plain = re.sub(r"^torch\._(refs|prims)\b", "torch", dotted)
        if (value := lookup(plain)) is not MISSING:
            return value
        if (source := self._source_of(module)) and (value := source.own(name)) is not MISSING:
            return value
        value = self.spare(name) if module in ("torch", "torch._C._nn") else MISSING
        return Package(self, dotted) if value is MISSING else value


@dataclass(eq=False)
class Package(Object):
    modules: Modules
    name: str

    @property
    def why(self) -> str:
        return f"`{self.name}` is outside gradvet's vocabulary"

    def attribute(self, name: str) -> Any:
        return self.modules.named(f"{self.name}.{name}")

    def truth(self) -> bool:
        raise Unsupported(self.why)


class FileScope(Scope):
    def __init__(self, modules: Modules, path: str) -> None:
        super().__init__(None)
        self.modules, self.path, self.project = modules, path, modules.checkout.project
        self.text = self.project.text(path)
        self.defined, self.imported = _names(self.text)
        self._functions: dict[int, Any] = {}

    def resolve(self, name: str) -> Any:
        value = self.own(name)
        return lookup(f"builtins.{name}") if value is MISSING else value

    def own(self, name: str) -> Any:
        if name not in self.values:
            if name not in self.modules.known and name not in self.defined and name not in self.imported:
                return MISSING
            self.values[name] = Opaque("a definition depends on itself")
            try:
                value = self._meaning(name)
            finally:
                del self.values[name]
            self.values[name] = value
        return self.values[name]

    def _meaning(self, name: str) -> Any:
        if name in self.modules.known:
            return self.modules.known[name]
        if name not in self.defined:
            return self.modules.named(self.imported[name])
        if self.path.endswith("_refs/__init__.py") and isinstance(known := lookup(f"torch.{name}"), Builtin):
            return known
        return self.defined_at(self.defined[name], name)

    def function_at(self, start: int, name: str) -> Any:
        """The same function each time, though a later one may have its name."""
        if start not in self._functions:
            self._functions[start] = self.defined_at(start, name)
        return self._functions[start]

    def defined_at(self, start: int, name: str) -> Any:
        statement = statement_at(self.path, self.text, start)
        if isinstance(statement, tree.Define) and isinstance(node := statement.value, tree.Lambda):
            # What a function imports for itself is found as the file's imports are.
            body = [each for each in node.body if not isinstance(each, tree.Import)]
            return evaluation.function(
                node if len(body) == len(node.body) else replace(node, body=body), self
            )
        scope = Scope(self)
        execution.execute([statement], scope)
        return scope.values.get(name, MISSING)
