"""Which file a Python import names. The interpreter and the selection of operators share this answer."""

from __future__ import annotations

import posixpath
from collections.abc import Set
from typing import NamedTuple

from analyzers.catalog import library_modules
from analyzers.source.snapshot import Snapshot

#: Folders that commonly hold a repository's packages.
SOURCE_FOLDERS = ("", "src", "python", "lib")


class Located(NamedTuple):
    name: str
    #: None for a module outside the repository. One that ends in `/` is a package with no file.
    path: str | None = None


class Modules:
    """Imports also find the `gone` files, which a change deletes, so that their users can be told."""

    def __init__(self, snapshot: Snapshot, gone: Set[str] = frozenset()) -> None:
        self.snapshot, self.gone = snapshot, gone
        self._files: dict[str, str | None] = {}
        self._names: dict[str, str] = {}
        self._folders: set[str] | None = None
        self._sources: dict[tuple[str, str], Located] = {}

    def exists(self, path: str) -> bool:
        return path in self.gone or self.snapshot.exists(path)

    def name_of(self, path: str) -> str:
        """The dotted name, from the outermost folder that is a package."""
        if path not in self._names:
            parts = posixpath.splitext(path)[0].removesuffix("/__init__").split("/")
            ends = range(1, len(parts))
            packages = (end for end in ends if self.exists("/".join([*parts[:end], "__init__.py"])))
            depth = next(packages, len(parts))
            # A framework's own folder is a package even if its `__init__.py` is generated.
            known = next((end for end in range(1, depth) if library_modules(parts[end - 1])), depth)
            self._names[path] = ".".join(parts[known - 1 :])
        return self._names[path]

    def file_of(self, stem: str) -> str | None:
        """The module at this path without its suffix."""
        if stem not in self._files:
            candidates = (posixpath.join(stem, "__init__.py"), stem + ".py")
            self._files[stem] = next(filter(self.exists, candidates), None)
        return self._files[stem]

    def source(self, importer: str, module: str, level: int = 0) -> Located:
        """The module that `importer` names, after `level` leading dots."""
        if not level:
            if (importer, module) not in self._sources:
                self._sources[importer, module] = Located(module, self._absolute(importer, module.split(".")))
            return self._sources[importer, module]
        own, parts = self.name_of(importer).split("."), module.split(".") if module else []
        package = own[: len(own) + importer.endswith("__init__.py") - level]
        stem = "/".join([*importer.split("/")[:-level], *parts])
        return Located(".".join([*package, *parts]), self.file_of(stem) or stem + "/")

    def _absolute(self, importer: str, parts: list[str]) -> str | None:
        own = self.name_of(importer).split(".")
        # An installed library that has a vocabulary is read from source only by its own files.
        if parts[0] != own[0] and library_modules(parts[0]):
            return None
        paths = (self.file_of(posixpath.join(root, *parts)) for root in self.import_roots(importer))
        return next((path for path in paths if path and (path != importer or len(own) == 1)), None)

    def import_roots(self, importer: str) -> list[str]:
        """The folders above the importer, those that are not packages first."""
        folders = importer.split("/")[:-1]
        above = ["/".join(folders[:end]) for end in range(len(folders), -1, -1)]
        above.sort(key=lambda folder: (self.file_of(folder) or "").endswith("__init__.py"))
        return [*above, *SOURCE_FOLDERS]

    def submodule(self, package: Located, name: str) -> Located | None:
        if package.path is None or not package.path.endswith(("/", "__init__.py")):
            return None
        stem = posixpath.join(posixpath.dirname(package.path), name).lstrip("/")
        path = self.file_of(stem)
        if path is None and name.isidentifier() and self.is_folder(stem):
            path = stem + "/"
        return Located(f"{package.name}.{name}", path) if path else None

    def is_folder(self, stem: str) -> bool:
        if self._folders is None:
            self._folders = set()
            for path in [*self.snapshot.files(), *self.gone]:
                while (path := path.rpartition("/")[0]) and path not in self._folders:
                    self._folders.add(path)
        return stem in self._folders
