"""What a rule is told. Importing this loads neither NumPy nor libcst."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from analyzers.options import Options, PullRequest
from analyzers.results import OperatorResult, Report
from analyzers.source.change import Change

if TYPE_CHECKING:
    from analyzers.dialects.operator import Operator
    from analyzers.interpreter.project import Project
    from analyzers.verify.faults import Verification


@dataclass
class ReviewEvent:
    options: Options
    #: None in `check`.
    change: Change | None
    pull_request: PullRequest | None
    #: Empty when the review begins.
    report: Report


@dataclass
class FileEvent:
    options: Options
    change: Change | None
    project: Project
    #: The project at the base; None in `check`.
    base: Project | None
    path: str

    @property
    def text(self) -> str:
        return self.project.text(self.path)

    @property
    def base_path(self) -> str | None:
        """The file's path before the change; None if it is new, and in `check`."""
        file = self.change.file(self.path) if self.change else None
        return file.old_path if file else self.path if self.change else None

    @property
    def base_text(self) -> str:
        return self.base.text(self.base_path) if self.base and self.base_path else ""

    def added(self, path: str | None = None) -> set[int]:
        """The lines that the change adds to this file or another; none in `check`."""
        file = self.change.file(path or self.path) if self.change else None
        return file.added if file else set()

    def reworded(self, path: str | None = None) -> set[int]:
        """The added lines, less those in which only the spacing has changed."""
        file = self.change.file(path or self.path) if self.change else None
        if file is None or file.path is None or file.old_path is None or self.base is None:
            return self.added(path)
        old, new = self.base.text(file.old_path).split("\n"), self.project.text(file.path).split("\n")
        found = set()
        for hunk in file.hunks:
            removed = {"".join(line.split()) for line in old[hunk.old_start - 1 :][: hunk.old_count]}
            lines = enumerate(new[hunk.new_start - 1 :][: hunk.new_count], hunk.new_start)
            found |= {number for number, line in lines if "".join(line.split()) not in removed}
        return found


@dataclass
class OperatorEvent(FileEvent):
    #: Prepared, unless its verdict is that it cannot be read.
    operator: Operator
    #: The same operator at the base; None if it is new, and in `check`.
    before: Verification | None


@dataclass
class VerdictEvent(OperatorEvent):
    verification: Verification
    #: What the report will say. A rule may add to it.
    result: OperatorResult
