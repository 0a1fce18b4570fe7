"""What every end of the bot asks about a report's findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from analyzers.results import SEVERITIES, Edit, Finding, Report
from analyzers.results import fix_of as fix_of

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
    return finding.rule == "unconfirmed-gradient"


def reaches(report: Report, fail_on: str) -> bool:
    """Whether a new finding is at or above the level."""
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on in SEVERITIES else ()
    return any(finding.severity in failing for finding in new_findings(report))


def suggestible(finding: Finding) -> Edit | None:
    """The edit that is safe to accept by itself. A fix in several parts has none, but a group's may."""
    edits = fix_of(finding)
    if finding.group and finding.suggestion and finding.edits:
        return next((edit for edit in edits if edit not in finding.edits), None)
    return edits[0] if len(edits) == 1 else None
