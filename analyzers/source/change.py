"""The difference between two snapshots."""

from __future__ import annotations

from dataclasses import dataclass, field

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

    @property
    def added(self) -> set[int]:
        """The lines of the head that are new or rewritten."""
        return {hunk.new_start + offset for hunk in self.hunks for offset in range(hunk.new_count)}

    def touches(self, line: int, end_line: int) -> bool:
        """Whether the head's lines `line` to `end_line` gained a line, or lost one among them."""
        return any(
            line <= hunk.new_start + max(hunk.new_count - 1, 0) and hunk.new_start <= end_line
            for hunk in self.hunks
        )


@dataclass
class Change:
    base: Snapshot
    head: Snapshot
    files: list[FileChange]

    def file(self, path: str) -> FileChange | None:
        return next((file for file in self.files if file.path == path), None)
