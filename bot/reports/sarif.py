"""SARIF 2.1.0, for code scanning and editors."""

from __future__ import annotations

import os
from itertools import groupby
from typing import Any
from urllib.parse import quote

from analyzers.results import Edit, Finding, Report
from analyzers.source.snapshot import Snapshot
from bot import __version__
from bot.findings import by_fingerprint, fix_of, is_question
from bot.reports import wording
from bot.reports.native import dump

_ROOT = "%SRCROOT%"
_LONGEST_DESCRIPTION = 1024  # Code scanning's limit.


def render(report: Report, source: Snapshot, reviewed: bool = True) -> str:
    # Code scanning rejects a result with no location, which a remark on the pull request itself is.
    named = by_fingerprint(report.findings)
    located = {name: finding for name, finding in named.items() if finding.path and not is_question(finding)}
    notifications = [
        _notification(
            "note", f"{operator.name} is unchecked: {operator.reason}", operator.path, operator.line
        )
        for operator in report.operators
        if operator.verdict == "unchecked"
    ]
    notifications += [
        _notification(finding.severity, finding.message, finding.path, finding.line)
        for name, finding in named.items()
        if name not in located
    ]
    if not reviewed:
        notifications.append(_notification("warning", "This run reviewed nothing.", "", 0))
    rules = _rules({finding.rule for finding in located.values()})
    run = {
        "tool": {"driver": {"name": "gradvet", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "originalUriBaseIds": {_ROOT: {"description": {"text": "The root of the repository."}}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(name, finding, source) for name, finding in located.items()],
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
            "fullDescription": {"text": page.text[:_LONGEST_DESCRIPTION]},
            "help": {"text": page.text, "markdown": page.text},
            "defaultConfiguration": {"level": page.severity},
        }
        for page in rule_pages()
        if page.name in used
    ]


def _result(fingerprint: str, finding: Finding, source: Snapshot) -> dict[str, Any]:
    is_new = finding.status == "new"
    location = _location(finding.path, finding.line, finding.end_line)
    region = location["physicalLocation"]["region"]
    last = "".join(wording.source_lines(source, finding.path, region["endLine"], region["endLine"]))
    region |= {"startColumn": 1, "endColumn": len(last) + 1}
    result = {
        "ruleId": finding.rule,
        # Code scanning does not read `baselineState`, and would hold an old error against this change.
        "level": finding.severity if is_new else "note",
        "message": _message(wording.full_message(finding)),
        "locations": [location],
        # Code scanning reads only the second, and its uploader can work that out only from a checkout.
        "partialFingerprints": {"gradvet/v1": fingerprint, "primaryLocationLineHash": f"{fingerprint}:1"},
        "baselineState": "new" if is_new else "unchanged",
        "properties": {"severity": finding.severity, "group": finding.group},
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
    return {"uri": quote(os.fsencode(path)), "uriBaseId": _ROOT}


def _location(path: str, line: int, end_line: int) -> dict[str, Any]:
    region = {"startLine": max(line, 1), "endLine": max(line, end_line, 1)}
    return {"physicalLocation": {"artifactLocation": _artifact(path), "region": region}}


def _replacement(edit: Edit) -> dict[str, Any]:
    region = {"startLine": edit.line, "startColumn": 1, "endLine": edit.end_line + 1, "endColumn": 1}
    return {"deletedRegion": region, "insertedContent": {"text": edit.text + "\n" if edit.text else ""}}
