"""Workflow commands, which GitHub's runner turns into annotations."""

from __future__ import annotations

from collections import Counter

from analyzers.results import Finding, Report, is_aside
from analyzers.source.snapshot import Snapshot
from bot.causes import one_for_each_cause
from bot.console import inert, printable
from bot.reports import wording

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_MOST_PER_SEVERITY = 10  # The runner drops the rest.
_LONGEST_MESSAGE = 4000


def render(report: Report, source: Snapshot) -> str:
    seen: Counter[str] = Counter()
    lines = []
    for finding in one_for_each_cause(report.findings, source):
        seen[finding.severity] += not is_aside(finding)
        if seen[finding.severity] <= _MOST_PER_SEVERITY and not is_aside(finding):
            lines.append(_annotation(finding))
        else:
            where = wording.place(finding.path, finding.line)
            lines.append(inert(f"{where}: {finding.severity}: {wording.headline(finding)} [{finding.rule}]"))
    return "\n".join([*lines, wording.tally(report)]) + "\n"


def _annotation(finding: Finding) -> str:
    properties = {"file": finding.path} if finding.path else {}
    if finding.path and finding.line:
        properties |= {"line": str(finding.line), "endLine": str(max(finding.line, finding.end_line))}
    properties["title"] = f"gradvet {finding.rule}"
    listed = ",".join(
        f"{name}={_escape(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    # The runner writes the unescaped message to the log, so each of its lines must be harmless too.
    message = inert(wording.full_message(finding))[:_LONGEST_MESSAGE]
    return f"::{_COMMANDS[finding.severity]} {listed}::{_escape(message)}"


def _escape(text: str) -> str:
    return printable(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")).replace(
        "##[", "## ["
    )
