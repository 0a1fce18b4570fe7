"""What the functions of `gradvet` return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal


class GradvetError(Exception):
    """gradvet could not run. The message names the cause."""


@dataclass(frozen=True)
class Edit:
    """Replaces whole lines. Empty text deletes them."""

    path: str
    line: int
    end_line: int
    text: str


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Literal["error", "warning", "note"]
    path: str
    line: int
    operator: str | None
    message: str
    status: Literal["new", "existing"]
    #: The edits of its checked fix, if it has one.
    fix: list[Edit]
    #: Whether it fails the run, under the settings and the baseline.
    fails: bool

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.severity}: [{self.rule}] {self.message}"


@dataclass(frozen=True)
class Operator:
    name: str
    path: str
    line: int
    verdict: Literal["verified", "wrong", "surrogate", "unchecked"]
    #: The orders of derivative that agreed.
    orders: list[int]
    assumes: list[str]
    #: Why it is unchecked or a surrogate.
    reason: str | None
    findings: list[Finding]
    #: Whether a finding of its own fails the run, or it is unchecked and that does.
    fails: bool
    #: Its part of the text report.
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Report:
    #: Whether the command would exit 0. Operators may be unchecked all the same.
    passed: bool
    summary: str
    operators: list[Operator]
    findings: list[Finding]
    #: What a review was compared with.
    base: str | None
    #: The folder from which the paths start; None for a revision.
    root: str | None
    text: str = field(repr=False)
    #: What `--format json` prints.
    json: dict[str, Any] = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Explanation:
    report: Report
    #: Headings with their lines, in reading order.
    sections: dict[str, list[str]]
    #: A test that is ready to paste.
    test: str | None
