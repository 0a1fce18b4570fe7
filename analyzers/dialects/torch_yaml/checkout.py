"""Where a copy of PyTorch keeps things, as a source tree or as an installed wheel."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from analyzers.dialects.torch_yaml.entries import Listing, listing
from analyzers.dialects.torch_yaml.schemas import Schema, read_schema

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

#: In a source tree, and in a wheel.
_DERIVATIVES = ("tools/autograd/derivatives.yaml", "torchgen/packaged/autograd/derivatives.yaml")
_FUNCTIONS = (
    "aten/src/ATen/native/native_functions.yaml",
    "torchgen/packaged/ATen/native/native_functions.yaml",
)
_HELPERS = "torch/csrc/autograd/FunctionsManual.cpp"
_FUNCTION = re.compile(r"^- func: ((\w+).*)((?:\n .*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Native:
    """An item of `native_functions.yaml`."""

    schema: Schema
    text: str

    def field(self, name: str) -> str:
        found = re.search(rf"^  {name}: *([\w.]+)", self.text, re.MULTILINE)
        return found[1] if found else ""

    @cached_property
    def dispatch(self) -> dict[str, str]:
        """The C++ function for each dispatch key."""
        rows = re.findall(r"^    ([\w, ]+): *(\w+)", self.text, re.MULTILINE)
        table = {key.strip(): function for keys, function in rows for key in keys.split(",")}
        is_implicit = not table and not self.field("structured_delegate")
        return {"CompositeImplicitAutograd": self.schema.name} if is_implicit else table


@lru_cache(maxsize=4)
def _functions(text: str) -> dict[str, list[tuple[str, str]]]:
    index: dict[str, list[tuple[str, str]]] = {}
    for schema, name, body in _FUNCTION.findall(text):
        index.setdefault(name, []).append((schema, body))
    return index


class Checkout:
    def __init__(self, project: Project, derivatives: str) -> None:
        self.project, self.derivatives = project, derivatives
        roots = (derivatives.removesuffix(each) for each in _DERIVATIVES if derivatives.endswith(each))
        #: With a slash at its end, unless it is the repository's.
        self.root = next(roots, "")
        self.native_folder = self.root + posixpath.dirname(_FUNCTIONS[0])
        self._natives: dict[str, list[Native]] = {}

    @staticmethod
    def of(project: Project, derivatives: str) -> Checkout:
        checkout: Checkout = project.cache.setdefault((Checkout, derivatives), Checkout(project, derivatives))
        return checkout

    @staticmethod
    def around(project: Project, path: str) -> Checkout | None:
        """The copy that this file is part of."""
        roots = ["", *(path[: slash.end()] for slash in re.finditer("/", path))]
        paths = (root + each for root in roots for each in _DERIVATIVES)
        found = next(filter(project.snapshot.exists, paths), None)
        return Checkout.of(project, found) if found else None

    def text(self, path: str) -> str:
        return self.project.text(self.root + path)

    def beside(self, name: str) -> str:
        return posixpath.join(posixpath.dirname(self.derivatives), name)

    @cached_property
    def listing(self) -> Listing:
        return listing(self.derivatives, self.project.text(self.derivatives))

    @cached_property
    def helpers(self) -> str:
        path = self.root + _HELPERS
        return path if self.project.snapshot.exists(path) else self.beside(posixpath.basename(_HELPERS))

    @cached_property
    def _index(self) -> dict[str, list[tuple[str, str]]]:
        return _functions(next(filter(None, map(self.text, _FUNCTIONS)), ""))

    def natives(self, name: str) -> list[Native]:
        """The overloads of an operator."""
        if name not in self._natives:
            found = [(read_schema(schema), body) for schema, body in self._index.get(name, ())]
            self._natives[name] = [Native(schema, body) for schema, body in found if schema]
        return self._natives[name]

    def implemented_by(self, function: str) -> set[str]:
        """The operators that dispatch to a C++ function."""
        own = {function.removesuffix("_out")} & self._index.keys()
        return own | {
            name
            for name, items in self._index.items()
            if any(function in body and re.search(rf": {function}\b", body) for _, body in items)
        }

    @cached_property
    def complex_operators(self) -> set[str]:
        """Those that autograd lets take complex numbers. Empty if the list is not there."""
        text = self.project.text(self.beside("gen_variable_type.py"))
        listed = re.search(r"GRADIENT_IMPLEMENTED_FOR_COMPLEX = \{([^}]*)", text)
        return set(re.findall(r"\w+", listed[1])) if listed else set()
