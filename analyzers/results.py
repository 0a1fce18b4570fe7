"""What a review produces. Plain data: it crosses the worker boundary and becomes the JSON report."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]
Verdict = Literal["verified", "wrong", "surrogate", "unchecked"]
#: Why a disagreement is a finding. docs/verdicts.md says what each means.
Grounds = Literal["witnessed", "regression", "slip", "total", "derivative", "guard"]
Status = Literal["new", "existing"]
Subject = Literal["operator", "file", "hint", "rule"]

SCHEMA = 1
#: The dialect of functions that have no hand-written rule.
PLAIN = "plain"
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
VERDICTS: tuple[Verdict, ...] = ("verified", "wrong", "surrogate", "unchecked")
GRADIENT_RULES = (
    "wrong-gradient",
    "wrong-higher-order",
    "nonfinite-gradient",
    "lost-gradient",
    "backward-contract",
    "kernel-memory",
    "collective-mismatch",
)


@dataclass(frozen=True)
class Suggestion:
    """Whole replacement lines in the finding's file, with no final newline. Empty text deletes them."""

    line: int
    end_line: int
    text: str


@dataclass(frozen=True)
class Edit:
    """A `Suggestion` that names its file."""

    path: str
    line: int
    end_line: int
    text: str


@dataclass
class Finding:
    """One remark about the reviewed code.

    `message` is plain text whose first line is the headline; code in it stands between backticks. It
    may quote reviewed text, so a report must escape it. A finding about the pull request itself has
    an empty `path` and line 0. Reports show these keys of `evidence`, and pass the rest through:

    - `table`: `{"columns": [str], "rows": [[str]]}`, the counterexample
    - `test`: a test that is ready to paste
    """

    rule: str
    severity: Severity
    path: str
    line: int
    end_line: int
    operator: str | None
    message: str
    status: Status = "new"
    evidence: dict[str, Any] = field(default_factory=dict)
    suggestion: Suggestion | None = None
    edits: list[Edit] = field(default_factory=list)
    #: Tells apart findings of one rule in one operator or file. It survives moved lines and new seeds.
    key: str = ""
    #: The file that `explain` finds the operator in, which a faulty helper's file is not.
    operator_path: str | None = None
    #: For a finding about a gradient.
    grounds: Grounds | None = None
    #: The same for the findings of one report that have one cause, or whose fixes touch the same lines.
    group: str | None = None

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Finding:
        suggestion = Suggestion(**data["suggestion"]) if data["suggestion"] else None
        return cls(**{**data, "suggestion": suggestion, "edits": [Edit(**edit) for edit in data["edits"]]})


def fix_of(finding: Finding) -> list[Edit]:
    """The finding's whole fix, whichever way it is given."""
    edits = set(finding.edits)
    if suggestion := finding.suggestion:
        edits.add(Edit(finding.path, suggestion.line, suggestion.end_line, suggestion.text))
    return sorted(edits, key=lambda edit: (edit.path, edit.line, edit.end_line))


def is_aside(finding: Finding) -> bool:
    """It accuses no line, so it is never shown on one: a question, or an order that nothing asks for."""
    is_unasked = finding.rule == "wrong-higher-order" and finding.severity == "note"
    return is_unasked or finding.rule == "unconfirmed-gradient"


@dataclass
class OperatorResult:
    """The verdict on one operator. A file that cannot be read is one too, named after the file."""

    name: str
    path: str
    line: int
    dialect: str
    verdict: Verdict
    orders: list[int] = field(default_factory=list)
    assumes: list[str] = field(default_factory=list)
    reason: str | None = None
    #: Branches and sides of thresholds that no probe reached.
    unreached: list[str] = field(default_factory=list)
    #: It was wrong at the base, and this change makes it right.
    mended: bool = False
    #: The highest order to which a test differentiates it: 0 for no test, None if nobody looked.
    tested_order: int | None = None
    #: Why it is listed, if its own lines are not what the run is about.
    because: str | None = None
    #: What the row stands for. All but an operator are `unchecked`.
    subject: Subject = "operator"


@dataclass(frozen=True)
class Directive:
    """A `gradvet:` comment that the change adds."""

    path: str
    line: int
    text: str


@dataclass
class Report:
    operators: list[OperatorResult] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    directives: list[Directive] = field(default_factory=list)
    #: What the change was compared with; None in `check`.
    base: str | None = None
    #: Where the run stopped short of something that it was not asked about.
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return {"schema": SCHEMA, **asdict(self)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Report:
        return cls(
            [OperatorResult(**operator) for operator in data["operators"]],
            [Finding.from_json(finding) for finding in data["findings"]],
            [Directive(**directive) for directive in data["directives"]],
            data.get("base"),
            data.get("notes", []),
        )


@dataclass
class Explanation:
    """One operator in depth."""

    report: Report
    #: Headings with their lines of plain text, in reading order.
    sections: dict[str, list[str]] = field(default_factory=dict)
    #: A test that is ready to paste.
    test: str | None = None
    #: `x`, `written` and `true`: the derivative along one input. None marks a value that is not finite.
    curves: dict[str, list[float | None]] = field(default_factory=dict)
    #: `written` and `true`: the loss at each step of a fit with that gradient.
    losses: dict[str, list[float | None]] = field(default_factory=dict)
