"""The difference between two snapshots."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from analyzers.source.snapshot import Snapshot


@dataclass(frozen=True)
class Hunk:
    """A run of changed lines with no context, as in `git diff -U0`.

    A side with a count of 0 starts at the line before the gap.
    """

    old_start: int
    old_count: int
    new_start: int
    new_count: int


@dataclass
class FileChange:
    """`old_path` is None for a new file, and `path` is None for a deleted one."""

    path: str | None
    old_path: str | None
    hunks: list[Hunk] = field(default_factory=list)

    @cached_property
    def added(self) -> set[int]:
        """The lines of the head that are new or rewritten."""
        return {hunk.new_start + offset for hunk in self.hunks for offset in range(hunk.new_count)}


@dataclass
class Change:
    base: Snapshot
    head: Snapshot
    files: list[FileChange]
    #: What a report calls the base.
    base_name: str | None = None
    #: During a merge, the changes from the commits that are being merged in.
    others: list[Change] = field(default_factory=list)

    @cached_property
    def _by_path(self) -> dict[str | None, FileChange]:
        return {file.path: file for file in self.files}

    def file(self, path: str) -> FileChange | None:
        return self._by_path.get(path)
