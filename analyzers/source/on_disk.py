"""Snapshots whose files are on disk: a plain folder, and a working tree."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from analyzers.errors import GradvetError
from analyzers.source.decoding import source_of
from analyzers.source.git import Repository
from analyzers.source.searching import SearchedSnapshot, git_grep
from analyzers.source.snapshot import is_under
from analyzers.source.stored import Index, is_file_mode, locate

_NOT_SOURCE = frozenset({"__pycache__", "node_modules", "site-packages"})


class Folder(SearchedSnapshot):
    """Listings skip hidden folders and virtual environments, except for what is `named` or asked for.

    A `crowded` root holds unrelated projects, so its listing has only its own files and what is named.
    """

    def __init__(self, root: str, named: Sequence[str] = (), crowded: bool = False) -> None:
        self.root = root
        self.crowded = crowded
        self.named = list(named)
        self._is_folder = {"": True}
        self._walks: dict[str, list[str]] = {}

    def _mode(self, path: str) -> int:
        """The file type, or 0 if the way to `path` leaves the root or goes through a symlink."""
        folder, slash, name = path.rpartition("/")
        if name in ("", ".", "..", ".git") or (slash and not folder) or not self.is_folder(folder):
            return 0
        if os.sep != "/" and (os.sep in name or ":" in name):
            return 0
        try:
            return os.lstat(os.path.join(self.root, path)).st_mode
        except (OSError, ValueError):
            return 0

    def is_folder(self, path: str) -> bool:
        if path not in self._is_folder:
            self._is_folder[path] = stat.S_ISDIR(self._mode(path))
        return self._is_folder[path]

    def exists(self, path: str) -> bool:
        return stat.S_ISREG(self._mode(path))

    def read(self, path: str) -> str | None:
        if not self.exists(path):
            return None
        try:
            with open(os.path.join(self.root, path), "rb") as file:
                return source_of(path, file.read())
        except OSError as error:
            raise GradvetError(f"cannot read {path}: {error.strerror}") from None

    def files(self, under: str = "") -> list[str]:
        if self.exists(under):
            return [under]
        return sorted({*self._listed(under), *self._named_files([under])})

    def _listed(self, under: str) -> list[str]:
        return self._walked(under)

    def _named_files(self, folders: Sequence[str]) -> list[str]:
        paths = (path for top in self.named for path in ([top] if self.exists(top) else self._walked(top)))
        return [path for path in paths if any(is_under(path, folder) for folder in folders)]

    def _walked(self, under: str) -> list[str]:
        if under not in self._walks:
            self._walks[under] = list(self._walk(under)) if self.is_folder(under) else []
        return self._walks[under]

    def _walk(self, under: str) -> Iterator[str]:
        pending = [under]
        while pending:
            folder = pending.pop()
            try:
                entries = list(os.scandir(os.path.join(self.root, folder)))
            except OSError:
                continue
            if folder != under and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
                continue
            for entry in entries:
                path = f"{folder}/{entry.name}" if folder else entry.name
                if entry.is_file(follow_symlinks=False) and entry.name != ".git":
                    yield path
                elif entry.is_dir(follow_symlinks=False) and not _is_skipped(entry.name):
                    pending += [path] if folder or not self.crowded else []

    def _search_folders(
        self, needles: Sequence[str], suffixes: Sequence[str], folders: Sequence[str], words: bool
    ) -> Iterable[str]:
        paths = {path for folder in folders for path in self.files(folder)}
        return self._holding(paths, needles, suffixes, words)

    def _holding(
        self, paths: Iterable[str], needles: Sequence[str], suffixes: Sequence[str], words: bool
    ) -> list[str]:
        # Somebody else's unreadable file must not end a search.
        endings = tuple(suffixes)
        readable = (
            p for p in paths if p.endswith(endings) and os.access(os.path.join(self.root, p), os.R_OK)
        )
        return super()._holding(readable, needles, suffixes, words)

    def locator(self) -> dict[str, str]:
        named, crowded = json.dumps(self.named), json.dumps(self.crowded)
        return {"kind": "folder", "root": self.root, "named": named, "crowded": crowded}


class WorkingTree(Folder):
    """Tracked and new files. Ignored ones can be read, but are listed only if `named` or asked for.

    Those that a sparse checkout leaves out are read from the index.
    """

    def __init__(self, repository: Repository, named: Sequence[str] = ()) -> None:
        if repository.root is None:
            raise GradvetError(f"{repository.git_dir} has no working tree; name a revision")
        super().__init__(repository.root, named)
        self.repository = repository

    @cached_property
    def _index(self) -> Index:
        return Index(self.repository)

    @cached_property
    def _left_out(self) -> set[str]:
        if not os.path.exists(os.path.join(self.repository.git_dir, "info", "sparse-checkout")):
            return set()
        records = (
            one.split(maxsplit=4) for one in self.repository.records("ls-files", "-z", "-t", "--stage")
        )
        skipped = (path for tag, mode, _, _, path in records if tag == "S" and is_file_mode(mode))
        return {path for path in skipped if not self._mode(path)}

    def exists(self, path: str) -> bool:
        return super().exists(path) or path in self._left_out

    def read(self, path: str) -> str | None:
        return self._index.read(path) if path in self._left_out else super().read(path)

    @cached_property
    def _paths(self) -> list[str]:
        known = self.repository.records("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return [path for path in known if self.exists(path)]

    def _listed(self, under: str) -> list[str]:
        listed = [path for path in self._paths if is_under(path, under)]
        return listed if listed or not under else self._walked(under)

    def _search_folders(
        self, needles: Sequence[str], suffixes: Sequence[str], folders: Sequence[str], words: bool
    ) -> Iterable[str]:
        # `git grep --untracked` passes over a tracked file that an ignore pattern matches.
        found = git_grep(self.repository, "--untracked", needles, suffixes, folders, words)
        if self._left_out:
            found |= git_grep(self.repository, "--cached", needles, suffixes, folders, words) & self._left_out
        forced = [path for path in self._tracked_but_ignored if any(is_under(path, top) for top in folders)]
        found.update(self._holding([*forced, *self._named_files(folders)], needles, suffixes, words))
        return [path for path in found if self.exists(path)]

    @cached_property
    def _tracked_but_ignored(self) -> list[str]:
        return self.repository.records("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")

    def locator(self) -> dict[str, str]:
        return {**super().locator(), **locate(self.repository), "kind": "working tree"}


def _is_skipped(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name in _NOT_SOURCE
