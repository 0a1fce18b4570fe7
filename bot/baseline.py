"""A record of known faults, so that a project can adopt gradvet before mending them."""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import dataclass, field

from analyzers.errors import GradvetError
from analyzers.results import OperatorResult, Report
from analyzers.source.snapshot import Snapshot
from bot.findings import Identity, identity, reaches
from bot.settings import Settings

VERSION = 1
_FINDING_FIELDS = ("rule", "path", "operator", "key")
#: How every baseline starts, also one that a merge conflict has spoilt further down.
_START = re.compile(r'\s*\{\s*"baseline":\s*1,\s*"findings":\s*\[')


@dataclass
class Baseline:
    findings: Counter[Identity] = field(default_factory=Counter)
    #: The path and name of each operator that may stay unchecked.
    unchecked: set[tuple[str, str]] = field(default_factory=set)

    @classmethod
    def of(cls, report: Report) -> Baseline:
        unchecked = {(operator.path, operator.name) for operator in cls().newly_unchecked(report)}
        return cls(Counter(map(identity, report.findings)), unchecked)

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
            findings = Counter(
                (row["rule"], row["path"], row["operator"], row["key"]) for row in data["findings"]
            )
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
        findings = [dict(zip(_FINDING_FIELDS, row, strict=True)) for row in sorted(self.findings.elements())]
        unchecked = [{"path": path, "operator": name} for path, name in sorted(self.unchecked)]
        return (
            json.dumps({"baseline": VERSION, "findings": findings, "unchecked": unchecked}, indent=2) + "\n"
        )

    def apply(self, report: Report) -> Report:
        """Marks the recorded findings as existing. Each record excuses one finding."""
        left = self.findings.copy()
        for finding in report.findings:
            if left[identity(finding)] > 0:
                left[identity(finding)] -= 1
                finding.status = "existing"
        return report

    def newly_unchecked(self, report: Report) -> list[OperatorResult]:
        return [
            operator
            for operator in report.operators
            if operator.verdict == "unchecked" and (operator.path, operator.name) not in self.unchecked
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
