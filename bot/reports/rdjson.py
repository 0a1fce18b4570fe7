"""reviewdog's diagnostic format."""

from __future__ import annotations

from typing import Any

from analyzers.results import Finding, Report, is_aside
from analyzers.source.snapshot import Snapshot
from bot.causes import one_for_each_cause
from bot.findings import suggestible
from bot.reports import wording
from bot.reports.native import dump

_SEVERITIES = {"error": "ERROR", "warning": "WARNING", "note": "INFO"}


def render(report: Report, source: Snapshot) -> str:
    findings = one_for_each_cause(report.findings, source)
    diagnostics = [_diagnostic(finding) for finding in findings if not is_aside(finding)]
    return dump({"source": {"name": "gradvet"}, "diagnostics": diagnostics})


def _diagnostic(finding: Finding) -> dict[str, Any]:
    location: dict[str, Any] = {"path": finding.path}
    if finding.line:
        location["range"] = _range(finding.line, finding.end_line)
    edit = suggestible(finding)
    whole = [edit] if edit and edit.path == finding.path else []
    return {
        "message": wording.full_message(finding),
        "location": location,
        "severity": _SEVERITIES[finding.severity],
        "code": {"value": finding.rule},
        "suggestions": [{"range": _range(edit.line, edit.end_line), "text": edit.text} for edit in whole],
    }


def _range(line: int, end_line: int) -> dict[str, Any]:
    """With no columns, a range means whole lines."""
    return {"start": {"line": line}, "end": {"line": max(line, end_line)}}
