"""What the main process and a worker say to each other. It travels as JSON, one message a line."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from analyzers.options import Options
from analyzers.pipeline.edits import Ranges
from analyzers.pipeline.unread import unchecked
from analyzers.results import Report, Subject
from analyzers.source.change import Change, FileChange, Hunk
from analyzers.source.opening import reopen
from analyzers.source.snapshot import Snapshot


@dataclass
class Request:
    """The run that all jobs belong to: a review of `change`, or a check of `paths`."""

    options: Options
    head: Snapshot
    change: Change | None = None
    paths: list[str] = field(default_factory=list)
    #: In a review: the lines that count as changed, and the definitions whose calls changed.
    touched: dict[str, Ranges] = field(default_factory=dict)
    called: dict[str, Ranges] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        files = self.change.files if self.change else []
        return {
            "options": asdict(self.options),
            "head": self.head.locator(),
            "base": self.change.base.locator() if self.change else None,
            "files": [[file.path, file.old_path, [asdict(hunk) for hunk in file.hunks]] for file in files],
            "paths": self.paths,
            "touched": self.touched,
            "called": self.called,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Request:
        head = reopen(data["head"])
        files = [
            FileChange(path, old, [Hunk(**hunk) for hunk in hunks]) for path, old, hunks in data["files"]
        ]
        change = Change(reopen(data["base"]), head, files) if data["base"] else None
        return cls(Options(**data["options"]), head, change, data["paths"], data["touched"], data["called"])


@dataclass
class Job:
    kind: Literal["discover", "operator", "plain", "file", "explain"]
    path: str
    #: The statements of the file in which to look for operators.
    ranges: Ranges = field(default_factory=list)
    #: Which of the operators found there, and how to report it if its worker dies.
    index: int = 0
    name: str = ""
    dialect: str = ""
    place: tuple[str, int] | None = None
    extras: dict[str, Any] = field(default_factory=dict)


@dataclass
class Reply:
    report: Report = field(default_factory=Report)
    #: The jobs that follow from this one.
    jobs: list[Job] = field(default_factory=list)
    #: Why an explanation is missing.
    problems: list[str] = field(default_factory=list)
    #: For `explain`: the explanation, and the names of the file's operators.
    explanation: dict[str, Any] | None = None
    names: list[str] = field(default_factory=list)

    def fail(self, job: Job, reason: str) -> None:
        """What the job had found by then stands."""
        path, line = job.place or (job.path, 1)
        if job.kind == "explain" and self.report.operators:
            self.problems.append(f"the explanation of {job.name}: {reason}")
        elif job.kind == "file" or (job.kind == "operator" and self.report.operators):
            self.report.operators.append(
                unchecked("rule", f"the remarks on {job.name or path}", path, line, reason)
            )
        else:
            subject: Subject = "operator" if job.name else "file"
            self.report.operators.append(
                unchecked(subject, job.name or path, path, line, reason, job.dialect)
            )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Reply:
        jobs = [Job(**job) for job in data["jobs"]]
        return cls(
            Report.from_json(data["report"]), jobs, data["problems"], data["explanation"], data["names"]
        )
