"""Plain-text phrases that several formats share. Code stands between backticks."""

from __future__ import annotations

import shlex
from collections import Counter
from difflib import SequenceMatcher

from analyzers.results import GRADIENT_RULES, SEVERITIES, VERDICTS, Edit, Finding, OperatorResult, Report
from analyzers.source.snapshot import Snapshot
from bot.findings import new_findings

NOTHING_TO_REVIEW = "No gradient code to review."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def is_empty(report: Report) -> bool:
    return not (report.operators or report.findings or report.directives)


def tally(report: Report) -> str:
    """The closing count. What was not checked comes first, so that it cannot read as a pass."""
    if is_empty(report):
        return NOTHING_TO_REVIEW
    verdicts = Counter[str](one.verdict for one in report.operators if one.verdict != "unchecked")
    checked = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in VERDICTS if verdicts[verdict])
    severities = Counter(finding.severity for finding in new_findings(report))
    existing = len(report.findings) - severities.total()
    findings = ", ".join(counted(severities[level], level) for level in SEVERITIES if severities[level])
    none, old = ("No new findings", f"; {existing} existing.") if existing else ("No findings", ".")
    missed = Counter(one.subject for one in report.operators if one.verdict == "unchecked")
    if not missed:
        count = counted(verdicts.total(), "operator")
        return f"{count}{f': {checked}' if checked else ''}. {findings or none}{old}"
    parts = [counted(number, subject) for subject, number in missed.items() if subject != "operator"]
    if number := missed["operator"]:
        parts.insert(0, f"{number} of {counted(number + verdicts.total(), 'operator')}")
    start = f"Not checked: {', '.join(parts)}."
    if checked:
        return f"{start} Checked: {checked}. {findings or none + ' there'}{old}"
    return f"{start} {findings or none}{old}" if report.findings else start


def scope(report: Report) -> list[str]:
    """What was compared, and what was left out."""
    return [*([f"Compared with `{report.base}`."] if report.base else []), *report.notes]


def headline(finding: Finding) -> str:
    return finding.message.partition("\n")[0]


def details(finding: Finding) -> list[str]:
    return [line for line in finding.message.split("\n")[1:] if line.strip()]


def place(path: str, line: int) -> str:
    return (f"{path}:{line}" if line else path) if path else "pull request"


def table_of(finding: Finding) -> list[list[str]]:
    """The counterexample with its heading row first, or no rows."""
    table = finding.evidence.get("table")
    if not table or not table["rows"]:
        return []
    rows = [[str(cell) for cell in row] for row in (table["columns"], *table["rows"])]
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def full_message(finding: Finding) -> str:
    """For formats that take one piece of plain text."""
    return "\n".join([headline(finding), *aligned(table_of(finding)), *details(finding)])


def explain_command(finding: Finding) -> str | None:
    if finding.operator is None or finding.rule not in GRADIENT_RULES:
        return None
    command = "check" if finding.evidence.get("plain") else "explain"
    return f"gradvet {command} " + shlex.quote(f"{finding.operator_path or finding.path}::{finding.operator}")


def orders(operator: OperatorResult) -> str:
    return ", ".join(map(str, operator.orders))


def remarks(operator: OperatorResult) -> list[str]:
    """What qualifies a verdict."""
    return [
        *([f"listed because {operator.because}"] if operator.because else []),
        *(["mended by this change"] if operator.mended else []),
        *([operator.reason] if operator.reason else []),
        *(f"assumes {assumption}" for assumption in operator.assumes),
        *(f"not reached: {branch}" for branch in operator.unreached),
    ]


def source_lines(source: Snapshot, path: str, line: int, end_line: int) -> list[str]:
    return (source.read(path) or "").split("\n")[line - 1 : end_line] if path and line else []


def diff_lines(edit: Edit, source: Snapshot) -> list[str]:
    old = source_lines(source, edit.path, edit.line, edit.end_line)
    new = edit.text.split("\n") if edit.text else []
    lines = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        lines += [f"{' ' if kind == 'equal' else '-'} {line}" for line in old[start:end]]
        lines += [f"+ {line}" for line in new[new_start:new_end] if kind != "equal"]
    return lines
