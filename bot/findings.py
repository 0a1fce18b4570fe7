"""What every end of the bot asks about a report's findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from analyzers.results import SEVERITIES, Edit, Finding, Report

Identity = tuple[str, str, str, str]


def identity(finding: Finding) -> Identity:
    """What stays the same across reruns, moved lines and force-pushes."""
    return finding.rule, finding.operator_path or finding.path, finding.operator or "", finding.key


def by_fingerprint(findings: Sequence[Finding]) -> dict[str, Finding]:
    """The findings, in order, under short names. These are stored in comments: keep the recipe stable."""
    from hashlib import sha256

    seen: Counter[Identity] = Counter()
    named = {}
    for finding in findings:
        parts = identity(finding)
        text = "\0".join((*parts, str(seen[parts])))
        named[sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]] = finding
        seen[parts] += 1
    return named


def new_findings(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.status == "new"]


def is_question(finding: Finding) -> bool:
    """It accuses no line, so it is never shown on one."""
    return finding.rule == "unconfirmed-gradient"


def reaches(report: Report, fail_on: str) -> bool:
    """Whether a new finding is at or above the level."""
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on in SEVERITIES else ()
    return any(finding.severity in failing for finding in new_findings(report))


def fix_of(finding: Finding) -> list[Edit]:
    """The finding's whole fix, whichever way it is given."""
    edits = set(finding.edits)
    if suggestion := finding.suggestion:
        edits.add(Edit(finding.path, suggestion.line, suggestion.end_line, suggestion.text))
    return sorted(edits, key=lambda edit: (edit.path, edit.line, edit.end_line))
