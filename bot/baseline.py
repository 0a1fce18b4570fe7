"""A record of known faults, so that a project can adopt gradvet before mending them."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field

from analyzers.errors import GradvetError
from analyzers.results import GRADIENT_RULES, PLAIN, Finding, OperatorResult, Report
from analyzers.source.snapshot import Snapshot
from bot.findings import Identity, identity, is_question, reaches
from bot.settings import Settings

VERSION = 1
_FINDING_FIELDS = ("rule", "path", "operator", "key")
_ANOTHER_FAULT = "\nThe baseline records a fault here, but the code and its results have changed since."
#: How every baseline starts, also one that a merge conflict has spoilt further down.
_START = re.compile(r'\s*\{\s*"baseline":\s*1,\s*"findings":\s*\[')


@dataclass(frozen=True, order=True)
class Record:
    identity: Identity
    #: Digests of the operator's code, and of what the fault does. Only a gradient's finding has them.
    code: str = ""
    behaviour: str = ""

    @classmethod
    def of(cls, finding: Finding) -> Record:
        return cls(identity(finding), **finding.evidence.get("signature", {}))

    @classmethod
    def from_json(cls, row: dict[str, str]) -> Record:
        place = row["rule"], row["path"], row["operator"], row["key"]
        record = cls(place, row.get("code", ""), row.get("behaviour", ""))
        if not all(isinstance(part, str) for part in (*place, record.code, record.behaviour)):
            raise TypeError
        return record

    def to_json(self) -> dict[str, str]:
        signature = {"code": self.code, "behaviour": self.behaviour} if self.code else {}
        return dict(zip(_FINDING_FIELDS, self.identity, strict=True)) | signature

    def is_same_fault(self, other: Record) -> bool:
        """The code alone outlasts a new seed or release, and the behaviour alone outlasts a rewrite."""
        return not self.code or self.code == other.code or self.behaviour == other.behaviour


@dataclass
class Baseline:
    findings: list[Record] = field(default_factory=list)
    #: The path and name of each operator that may stay unchecked.
    unchecked: set[tuple[str, str]] = field(default_factory=set)

    @classmethod
    def of(cls, report: Report) -> Baseline:
        unchecked = {(operator.path, operator.name) for operator in cls().newly_unchecked(report)}
        return cls(list(map(Record.of, report.findings)), unchecked)

    @classmethod
    def parse(cls, text: str | None, name: str) -> Baseline:
        if text is None:
            raise GradvetError(
                f"{name}: no such baseline; write it with `gradvet check --write-baseline {name}`"
            )
        try:
            data = json.loads(text)
            if data["baseline"] != VERSION:
                raise GradvetError(
                    f"{name} is a baseline of version {data['baseline']}, and this gradvet reads {VERSION}"
                )
            findings = list(map(Record.from_json, data["findings"]))
            return cls(findings, {(row["path"], row["operator"]) for row in data["unchecked"]})
        except json.JSONDecodeError as error:
            raise GradvetError(f"{name} is not valid JSON: {error}") from None
        except (KeyError, TypeError):
            raise GradvetError(
                f"{name} is not a baseline; write one with `gradvet check --write-baseline`"
            ) from None

    @classmethod
    def configured(cls, settings: Settings, snapshot: Snapshot) -> Baseline:
        return cls.parse(snapshot.read(settings.baseline), settings.baseline) if settings.baseline else cls()

    def dump(self) -> str:
        findings = [record.to_json() for record in sorted(self.findings)]
        unchecked = [{"path": path, "operator": name} for path, name in sorted(self.unchecked)]
        return (
            json.dumps({"baseline": VERSION, "findings": findings, "unchecked": unchecked}, indent=2) + "\n"
        )

    def apply(self, report: Report) -> Report:
        """Marks the recorded findings as existing. Each record excuses one finding."""
        left: dict[Identity, list[Record]] = defaultdict(list)
        for record in self.findings:
            left[record.identity].append(record)
        for finding in report.findings:
            found = Record.of(finding)
            # What one release reports as a fault, another may only ask about.
            rules = [finding.rule, *(GRADIENT_RULES if is_question(finding) else ())]
            records = [record for rule in rules for record in left[(rule, *found.identity[1:])]]
            if same := next((record for record in records if record.is_same_fault(found)), None):
                left[same.identity].remove(same)
                finding.status = "existing"
            elif records and finding.status == "new" and not finding.message.endswith(_ANOTHER_FAULT):
                finding.message += _ANOTHER_FAULT
        return report

    def newly_unchecked(self, report: Report) -> list[OperatorResult]:
        faulty = {record.identity[1:3] for record in self.findings if record.identity[0] in GRADIENT_RULES}
        asked = {identity(one)[1:3] for one in report.findings if is_question(one) and one.status != "new"}
        excused = self.unchecked | (faulty & asked)
        return [
            operator
            for operator in report.operators
            if operator.verdict == "unchecked" and (operator.path, operator.name) not in excused
            if operator.dialect != PLAIN
        ]


def may_overwrite(text: str) -> bool:
    """Whether a file with this text is empty or a baseline, and holds nothing else."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return not text.strip() or _START.match(text) is not None
    try:
        Baseline.parse(text, "")
    except GradvetError:
        return False
    return set(data) == {"baseline", "findings", "unchecked"}


def failure(report: Report, settings: Settings, baseline: Baseline) -> str | None:
    """Why the run fails, or None if it passes."""
    if reaches(report, settings.fail_on):
        return f"a new finding is at or above `{settings.fail_on}`"
    if settings.fail_on_unchecked and (unchecked := baseline.newly_unchecked(report)):
        return f"`{unchecked[0].name}` is unchecked, and `fail-on-unchecked` is set"
    return None
