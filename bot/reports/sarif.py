"""SARIF 2.1.0, for code scanning and editors."""

from __future__ import annotations

import os
from itertools import groupby
from typing import Any
from urllib.parse import quote

from analyzers.results import Edit, Finding, Report
from analyzers.source.snapshot import Snapshot
from bot import __version__
from bot.findings import by_fingerprint, fix_of
from bot.reports import wording
from bot.reports.native import dump


def render(report: Report, source: Snapshot) -> str:
    # Code scanning rejects a result with no location, which a remark on the pull request itself is.
    located = {name: finding for name, finding in by_fingerprint(report.findings).items() if finding.path}
    notifications = [
        _notification(
            "note", f"{operator.name} is unchecked: {operator.reason}", operator.path, operator.line
        )
        for operator in report.operators
        if operator.verdict == "unchecked"
    ]
    notifications += [
        _notification(finding.severity, finding.message, "", 0)
        for finding in report.findings
        if not finding.path
    ]
    rules = _rules({finding.rule for finding in located.values()})
    run = {
        "tool": {"driver": {"name": "gradvet", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(name, finding) for name, finding in located.items()],
    }
    return dump(
        {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    )


def _rules(used: set[str]) -> list[dict[str, Any]]:
    if not used:
        return []
    from bot.manual import rule_pages

    return [
        {
            "id": page.name,
            "shortDescription": {"text": page.summary},
            "help": {"text": page.text, "markdown": page.text},
            "defaultConfiguration": {"level": page.severity},
        }
        for page in rule_pages()
        if page.name in used
    ]


def _result(fingerprint: str, finding: Finding) -> dict[str, Any]:
    result = {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message(wording.full_message(finding)),
        "locations": [_location(finding.path, finding.line, finding.end_line)],
        "partialFingerprints": {"gradvet/v1": fingerprint},
        "baselineState": "new" if finding.status == "new" else "unchanged",
    }
    if edits := fix_of(finding):
        changes = [
            {"artifactLocation": _artifact(path), "replacements": list(map(_replacement, group))}
            for path, group in groupby(edits, lambda edit: edit.path)
        ]
        result["fixes"] = [{"artifactChanges": changes}]
    return result


def _notification(level: str, text: str, path: str, line: int) -> dict[str, Any]:
    return {
        "level": level,
        "message": _message(text),
        "locations": [_location(path, line, line)] if path else [],
    }


def _message(text: str) -> dict[str, str]:
    """`[text](target)` in a message would be a link."""
    return {"text": text.replace("](", "] (")}


def _artifact(path: str) -> dict[str, str]:
    return {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"}


def _location(path: str, line: int, end_line: int) -> dict[str, Any]:
    region = {"startLine": max(line, 1), "endLine": max(line, end_line, 1)}
    return {"physicalLocation": {"artifactLocation": _artifact(path), "region": region}}


def _replacement(edit: Edit) -> dict[str, Any]:
    region = {"startLine": edit.line, "startColumn": 1, "endLine": edit.end_line + 1, "endColumn": 1}
    return {"deletedRegion": region, "insertedContent": {"text": edit.text + "\n" if edit.text else ""}}
