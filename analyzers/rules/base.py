"""What a rule is, and what it is told. Importing this loads neither NumPy nor libcst."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from analyzers.options import Options, PullRequest
from analyzers.results import Finding, OperatorResult, Report, Severity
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


@dataclass(frozen=True)
class Example:
    """A small change, and what a rule says about it. A lone text is the file `ops.py`; texts are dedented."""

    head: str | Mapping[str, str]
    #: The files before the change; by default there were none.
    base: str | Mapping[str, str] = field(default_factory=dict)
    #: For a failing example: a text that the message holds.
    says: str = ""
    #: For a failing example: a text that the finding's lines hold.
    at: str = ""
    pull_request: PullRequest | None = None


class Rule:
    """An event handler. Only the hooks that a subclass overrides are called.

    The first line of its docstring is its summary, and the rest is its manual. `review_begin` and
    `review_end` run in the main process and must not parse reviewed code; the others run in a worker.
    """

    name: ClassVar[str]
    severity: ClassVar[Severity]
    #: Changes that get a finding from this rule, and changes that get none. They are its tests, and the
    #: first of each is shown in the manual.
    failing: ClassVar[Sequence[Example]] = ()
    passing: ClassVar[Sequence[Example]] = ()

    def review_begin(self, event: ReviewEvent) -> Iterable[Finding]:
        return ()

    def file(self, event: FileEvent) -> Iterable[Finding]:
        return ()

    def operator(self, event: OperatorEvent) -> Iterable[Finding]:
        return ()

    def verdict(self, event: VerdictEvent) -> Iterable[Finding]:
        return ()

    def review_end(self, event: ReviewEvent) -> Iterable[Finding]:
        return ()

    def finding(
        self, path: str, line: int, end_line: int, message: str, operator: str | None = None, **more: Any
    ) -> Finding:
        severity = more.pop("severity", self.severity)
        return Finding(self.name, severity, path, line, end_line, operator, message, **more)
