"""Snapshots whose files are git objects: a revision, and the index."""

from __future__ import annotations

import json
import os
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property

from analyzers.errors import GradvetError
from analyzers.source.decoding import source_of
from analyzers.source.git import Repository
from analyzers.source.searching import SearchedSnapshot, git_grep
from analyzers.source.snapshot import is_under

_TREE_MODE = "40000"


def is_file_mode(mode: str) -> bool:
    """False for a symlink, a submodule, a folder, and the missing side of a diff."""
    return mode.startswith("100")


def locate(repository: Repository) -> dict[str, str]:
    return {"git_dir": repository.git_dir, "root": repository.root or "", "env": json.dumps(repository.env)}


class _Stored(SearchedSnapshot):
    def __init__(self, repository: Repository, where: str) -> None:
        self.repository = repository
        self._where = where

    @abstractmethod
    def _blob(self, path: str) -> str | None: ...

    def _content(self, object_id: str, path: str) -> bytes:
        found = self.repository.object(object_id)
        if found is None:
            raise GradvetError(f"git has no content for {path or 'the root folder'} ({object_id}); fetch it")
        return found[1]

    def read(self, path: str) -> str | None:
        blob = self._blob(path)
        return None if blob is None else source_of(path, self._content(blob, path))

    def exists(self, path: str) -> bool:
        return self._blob(path) is not None

    def _search_folders(
        self, needles: Sequence[str], suffixes: Sequence[str], folders: Sequence[str], words: bool
    ) -> Iterable[str]:
        return git_grep(self.repository, self._where, needles, suffixes, folders, words)


class Revision(_Stored):
    """A commit or a tree, by its full id. Folders are read only when a path goes through them."""

    def __init__(self, repository: Repository, object_id: str) -> None:
        super().__init__(repository, object_id)
        self.object_id = object_id
        self._folders: dict[str, dict[str, tuple[str, str]]] = {}

    def _entry(self, path: str) -> tuple[str, str]:
        """The mode and the object id, both empty if there is nothing at `path`."""
        entry, folder = (_TREE_MODE, self.object_id + "^{tree}"), ""
        for name in path.split("/"):
            if entry[0].lstrip("0") != _TREE_MODE:
                return "", ""
            if folder not in self._folders:
                self._folders[folder] = _parse_tree(self._content(entry[1], folder), len(self.object_id) // 2)
            entry = self._folders[folder].get(name, ("", ""))
            folder += name + "/"
        return entry

    def _blob(self, path: str) -> str | None:
        mode, object_id = self._entry(path)
        return object_id if is_file_mode(mode) else None

    @cached_property
    def _paths(self) -> list[str]:
        records = self.repository.records("ls-tree", "-r", "-z", "--full-tree", self.object_id)
        return sorted(record.partition("\t")[2] for record in records if is_file_mode(record))

    def files(self, under: str = "") -> list[str]:
        if under and self.exists(under):
            return [under]
        return [path for path in self._paths if is_under(path, under)]

    def locator(self) -> dict[str, str]:
        return {"kind": "revision", "id": self.object_id, **locate(self.repository)}


class Index(_Stored):
    """What `git commit` would commit."""

    def __init__(self, repository: Repository) -> None:
        super().__init__(repository, "--cached")

    @cached_property
    def _blobs(self) -> dict[str, str]:
        blobs = {}
        for record in self.repository.records("ls-files", "--stage", "-z"):
            description, _, path = record.partition("\t")
            mode, object_id, stage = description.split()
            if stage != "0":
                raise GradvetError(f"{path} has a merge conflict; resolve it and run `git add`")
            if is_file_mode(mode):
                blobs[path] = object_id
        return blobs

    def _blob(self, path: str) -> str | None:
        return self._blobs.get(path)

    def files(self, under: str = "") -> list[str]:
        return sorted(path for path in self._blobs if is_under(path, under))

    def locator(self) -> dict[str, str]:
        return {"kind": "index", **locate(self.repository)}


def _parse_tree(data: bytes, id_size: int) -> dict[str, tuple[str, str]]:
    entries = {}
    start = 0
    while start < len(data):
        end = data.index(b"\0", start)
        mode, _, name = os.fsdecode(data[start:end]).partition(" ")
        start = end + 1 + id_size
        entries[name] = mode, data[end + 1 : start].hex()
    return entries
