"""What a rule is. Importing this loads neither NumPy nor libcst."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from analyzers.events import FileEvent as FileEvent
from analyzers.events import OperatorEvent as OperatorEvent
from analyzers.events import ReviewEvent as ReviewEvent
from analyzers.events import VerdictEvent as VerdictEvent
from analyzers.options import PullRequest
from analyzers.results import Finding, Severity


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
