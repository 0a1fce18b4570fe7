"""A read-only view of a repository's files at one moment."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence


class Snapshot(ABC):
    """Paths are relative to the repository and use `/`. Symlinks and submodules are not files."""

    @abstractmethod
    def read(self, path: str) -> str | None:
        """The decoded text with `\\n` line ends and no BOM, or None if there is no such file."""

    @abstractmethod
    def exists(self, path: str) -> bool:
        """Whether `path` is a file. Cheap: import resolution asks often."""

    @abstractmethod
    def files(self, under: str = "") -> list[str]:
        """The files in or below `under` (a file or a folder), sorted."""

    @abstractmethod
    def search(
        self, needles: Sequence[str], suffixes: Sequence[str], under: Sequence[str] = (), words: bool = False
    ) -> list[str]:
        """The files with one of `suffixes` that hold any of the literal `needles`, sorted.

        `under` limits the search to those files and folders; `words` matches whole identifiers only.
        """

    @abstractmethod
    def locator(self) -> dict[str, str]:
        """What `analyzers.source.opening.reopen` needs to open this snapshot in another process."""


class Overlay(Snapshot):
    """Texts in memory, on top of another snapshot or of nothing. A fix is tried on one of these."""

    def __init__(self, texts: dict[str, str], below: Snapshot | None = None) -> None:
        self.texts = texts
        self.below = below

    def read(self, path: str) -> str | None:
        if path in self.texts or self.below is None:
            return self.texts.get(path)
        return self.below.read(path)

    def exists(self, path: str) -> bool:
        return path in self.texts or (self.below is not None and self.below.exists(path))

    def files(self, under: str = "") -> list[str]:
        own = {path for path in self.texts if is_under(path, under)}
        return sorted(own.union(self.below.files(under) if self.below else ()))

    def search(
        self, needles: Sequence[str], suffixes: Sequence[str], under: Sequence[str] = (), words: bool = False
    ) -> list[str]:
        below = self.below.search(needles, suffixes, under, words) if self.below else []
        own = {
            path
            for path, text in self.texts.items()
            if path.endswith(tuple(suffixes))
            and any(is_under(path, folder) for folder in under or [""])
            and holds_any(text, needles, words)
        }
        return sorted(own.union(path for path in below if path not in self.texts))

    def locator(self) -> dict[str, str]:
        raise NotImplementedError("an overlay lives in one process")


def is_under(path: str, folder: str) -> bool:
    return folder in ("", path) or path.startswith(folder + "/")


def holds_any(text: str, needles: Sequence[str], words: bool = False) -> bool:
    return any(
        needle in text and (not words or re.search(rf"(?<!\w){re.escape(needle)}(?!\w)", text))
        for needle in needles
    )
