"""The report for a person at a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from analyzers.results import Finding, Report
from analyzers.source.snapshot import Snapshot
from bot.causes import one_for_each_cause
from bot.console import Line, plain
from bot.findings import fix_of
from bot.reports import wording

_STYLES = {
    "error": "bold red",
    "warning": "bold yellow",
    "note": "bold cyan",
    "verified": "green",
    "wrong": "red",
    "surrogate": "cyan",
    "unchecked": "yellow",
}
_MOST_SOURCE_LINES = 6
_MOST_FIX_LINES = 40
_WIDEST_LINE = 240
_WIDEST_NAME = 36


def render(report: Report, source: Snapshot) -> str:
    return plain(lines(report, source))


def lines(report: Report, source: Snapshot) -> list[Line]:
    blocks = [list(_finding(finding, source)) for finding in one_for_each_cause(report.findings, source)]
    blocks += [list(_existing(report)), list(_directives(report)), list(_operators(report))]
    closing: list[Line] = [
        *([(one, "dim")] for one in wording.scope(report)),
        [(wording.tally(report), "bold")],
    ]
    return [*(line for block in blocks if block for line in (*block, [])), *closing]


def _finding(finding: Finding, source: Snapshot) -> Iterator[Line]:
    yield [
        (wording.place(finding.path, finding.line) + ": ", "bold"),
        (finding.severity, _STYLES[finding.severity]),
        (f": {wording.headline(finding)} ", "bold"),
        (f"[{finding.rule}]", "dim"),
    ]
    quoted = wording.source_lines(source, finding.path, finding.line, finding.end_line)
    for number, text in enumerate(quoted[:_MOST_SOURCE_LINES], finding.line):
        yield [(f"{number:>6} | ", "dim"), (text[:_WIDEST_LINE], "")]
    if len(quoted) > _MOST_SOURCE_LINES:
        yield [("   ... |", "dim")]
    if rows := wording.aligned(wording.table_of(finding)):
        yield []
        yield from ([("    " + row, "" if index else "bold")] for index, row in enumerate(rows))
        yield []
    yield from ([("    " + line, "")] for line in wording.details(finding))
    yield from _fix(finding, source)
    if command := wording.explain_command(finding):
        yield [(f"    Reproduce: {command}", "dim")]


def _fix(finding: Finding, source: Snapshot) -> Iterator[Line]:
    shown = 0
    edits = fix_of(finding)
    for index, edit in enumerate(edits):
        if shown >= _MOST_FIX_LINES:
            yield [
                (f"    ... and {wording.counted(len(edits) - index, 'more edit')}; --fix applies all", "dim")
            ]
            return
        yield [(f"    {'and' if index else 'Fix'} at {wording.place(edit.path, edit.line)}:", "")]
        for line in wording.diff_lines(edit, source):
            shown += 1
            yield [("       " + line, {"+": "green", "-": "red"}.get(line[0], "dim"))]


def _existing(report: Report) -> Iterator[Line]:
    for finding in report.findings:
        if finding.status == "existing":
            where = wording.place(finding.path, finding.line)
            yield [
                (f"{where}: existing {finding.severity}: {wording.headline(finding)} [{finding.rule}]", "dim")
            ]


def _directives(report: Report) -> Iterator[Line]:
    for directive in report.directives:
        yield [(f"{wording.place(directive.path, directive.line)}: adds the comment `{directive.text}`", "")]


def _operators(report: Report) -> Iterator[Line]:
    width = min(max((len(operator.name) for operator in report.operators), default=0), _WIDEST_NAME)
    for operator in report.operators:
        orders = (
            f"  order{'s' * (len(operator.orders) > 1)} {wording.orders(operator)}" if operator.orders else ""
        )
        yield [
            (f"{operator.verdict:<11}", _STYLES[operator.verdict]),
            (f"{operator.name:<{width}}  ", "bold"),
            (wording.place(operator.path, operator.line) + orders, "dim"),
        ]
        yield from ([(" " * 13 + remark, "")] for remark in wording.remarks(operator))
