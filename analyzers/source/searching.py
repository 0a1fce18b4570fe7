"""What the snapshots share about searching."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence

from analyzers.source.git import Repository
from analyzers.source.snapshot import Snapshot, holds_any

# Both keep a command line short enough for every system.
_NEEDLES_PER_RUN = 400
_FOLDERS_PER_RUN = 40


class SearchedSnapshot(Snapshot):
    """Reads the files that a search names, which is cheaper than a process, and delegates folders."""

    def search(
        self, needles: Sequence[str], suffixes: Sequence[str], under: Sequence[str] = (), words: bool = False
    ) -> list[str]:
        if not needles or not suffixes:
            return []
        named = {path for path in under if self.exists(path)}
        folders = [path for path in under if path not in named] if under else [""]
        found = set(self._holding(named, needles, suffixes, words))
        if folders:
            found.update(self._search_folders(needles, suffixes, folders, words))
        return sorted(found)

    def _holding(
        self, paths: Iterable[str], needles: Sequence[str], suffixes: Sequence[str], words: bool
    ) -> list[str]:
        endings = tuple(suffixes)
        return [
            path
            for path in paths
            if path.endswith(endings) and holds_any(self.read(path) or "", needles, words)
        ]

    @abstractmethod
    def _search_folders(
        self, needles: Sequence[str], suffixes: Sequence[str], folders: Sequence[str], words: bool
    ) -> Iterable[str]: ...


def git_grep(
    repository: Repository,
    where: str,
    needles: Sequence[str],
    suffixes: Sequence[str],
    folders: Sequence[str],
    words: bool,
) -> set[str]:
    """`where` is an object id, `--cached` or `--untracked`."""
    found: set[str] = set()
    options = ["-l", "-z", "-E", "--text", "--no-color", "--no-textconv", *(["-w"] if words else [])]
    for some_needles in _batches(needles, _NEEDLES_PER_RUN):
        # One pattern takes one pass over each file, where a pattern for each needle takes one each.
        patterns = ["-e", "|".join(re.sub(r"[.[()*+?{|^$\\]", r"\\\g<0>", needle) for needle in some_needles)]
        for some_folders in _batches(folders, _FOLDERS_PER_RUN):
            globs = [_glob(folder, suffix) for folder in some_folders for suffix in suffixes]
            names = repository.records("grep", *options, *patterns, where, "--", *globs, allow=1)
            found.update(name.removeprefix(where + ":") for name in names)
    return found


def _batches(items: Sequence[str], size: int) -> list[Sequence[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _glob(folder: str, suffix: str) -> str:
    prefix = re.sub(r"[][*?\\]", r"\\\g<0>", folder + "/") if folder else ""
    return f":(top){prefix}*{suffix}"
