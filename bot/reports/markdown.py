"""Markdown: the whole report, and the pieces that comments on GitHub are made of."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from analyzers.results import Explanation, Finding, Report
from analyzers.source.snapshot import Snapshot
from bot.causes import causes_of
from bot.findings import by_fingerprint, fix_of, suggestible
from bot.reports import wording
from bot.reports.escaping import code, fenced, prose, table

_WORST_FIRST = ("wrong", "unchecked", "surrogate", "verified")
_ROWS_PER_TABLE = 50
_MOST_ROWS_OF_EVIDENCE = 12
_LONGEST_BLOCK = 12_000
_CUT_SHORT = "*There is more than fits here. `gradvet pr` prints all of it.*"


def render(report: Report, source: Snapshot) -> str:
    return "\n\n".join(summary_blocks(report, source)) + "\n"


def fit(blocks: Iterable[str], limit: int) -> str:
    """The blocks that fit in `limit` bytes. A cut inside one could leave reviewed text unfenced."""
    kept, room, cut = [], limit - len(_CUT_SHORT), False
    for block in blocks:
        size = len(block.encode(errors="replace")) + 2
        if size <= room:
            kept.append(block)
            room -= size
        else:
            cut = True
    return "\n\n".join([*kept, _CUT_SHORT] if cut else kept)


def finding_blocks(finding: Finding, source: Snapshot, suggest: bool = False, where: str = "") -> list[str]:
    """With `suggest`, the comment stands on exactly the range that can be a suggestion."""
    blocks = [f"{_title(finding)}{where}"]
    if rows := wording.table_of(finding):
        blocks.append(table([[prose(cell) for cell in row] for row in rows[: _MOST_ROWS_OF_EVIDENCE + 1]]))
    blocks += map(prose, wording.details(finding))
    own = suggestible(finding) if suggest else None
    diff = [
        line
        for edit in fix_of(finding)
        if edit != own
        for line in (f"@@ {wording.place(edit.path, edit.line)} @@", *wording.diff_lines(edit, source))
    ]
    fix = [fenced(own.text, "suggestion")] if own else []
    fix += ["With it go these edits. `gradvet review --fix` applies them all."] * bool(own and diff)
    fix += [fenced("\n".join(diff), "diff")] if diff else []
    blocks += fix if sum(map(len, fix)) < _LONGEST_BLOCK else ["`gradvet review --fix` applies a fix."]
    if (test := finding.evidence.get("test")) and len(test) < _LONGEST_BLOCK:
        blocks.append(_folded("A test to paste", fenced(test.rstrip("\n"), "python")))
    if command := wording.explain_command(finding):
        blocks.append(f"Reproduce: {code(command)}")
    return blocks


def summary_blocks(
    report: Report,
    source: Snapshot,
    findings: Mapping[str, Finding] | None = None,
    inline: Iterable[str] = (),
) -> Iterator[str]:
    """On a pull request, `findings` are shown with their names, and the `inline` ones get only a line."""
    named = by_fingerprint(report.findings) if findings is None else findings
    commented = set(inline)
    new = {name: finding for name, finding in named.items() if finding.status == "new"}
    yield " ".join([f"### gradvet\n\n{wording.tally(report)}", *map(prose, wording.scope(report))])
    # What silences the bot comes first, so that no flood of findings can push it out of a full comment.
    yield from _listed(
        "Comments that steer gradvet, added by this change",
        [f"{code(wording.place(item.path, item.line))}: {code(item.text)}" for item in report.directives],
    )
    tables = list(_operator_tables(report))
    yield from tables[:1]
    yield from _listed("Commented in the diff", [_brief(new[name]) for name in new if name in commented])
    for name, cause in causes_of({name: new[name] for name in new if name not in commented}, source).items():
        finding = cause.finding
        where = f" at {code(wording.place(finding.path, finding.line))}" if finding.path else ""
        label = [] if findings is None else [f"<sub>Finding {name}</sub>"]
        yield "\n\n".join(["---", *finding_blocks(finding, source, where=where), *label])
    existing = [_brief(finding) for finding in named.values() if finding.status == "existing"]
    yield from _listed("Already there before this change", existing)
    yield from tables[1:]


def explanation_blocks(explanation: Explanation, source: Snapshot) -> Iterator[str]:
    yield from _operator_tables(explanation.report)
    for heading, lines in explanation.sections.items():
        yield f"**{prose(heading)}**\n\n" + fenced("\n".join(lines), "text")
    for finding in explanation.report.findings:
        yield "\n\n".join(finding_blocks(finding, source))
    if explanation.test and not any("test" in finding.evidence for finding in explanation.report.findings):
        yield _folded("A test to paste", fenced(explanation.test.rstrip("\n"), "python"))


def _title(finding: Finding) -> str:
    return f"**{prose(wording.headline(finding))}** ({finding.severity}, {code(finding.rule)})"


def _brief(finding: Finding) -> str:
    where = code(wording.place(finding.path, finding.line))
    return f"{where}: {prose(wording.headline(finding))} ({finding.severity}, {code(finding.rule)})"


def _listed(heading: str, items: list[str]) -> Iterator[str]:
    for start in range(0, len(items), _ROWS_PER_TABLE):
        rows = "\n".join(f"- {item}" for item in items[start : start + _ROWS_PER_TABLE])
        yield rows if start else f"**{heading}**\n\n{rows}"


def _operator_tables(report: Report) -> Iterator[str]:
    rows = [
        [
            code(operator.name),
            code(wording.place(operator.path, operator.line)),
            "**wrong**" if operator.verdict == "wrong" else operator.verdict,
            wording.orders(operator),
            prose("; ".join(wording.remarks(operator))),
        ]
        for operator in sorted(report.operators, key=lambda operator: _WORST_FIRST.index(operator.verdict))
    ]
    for start in range(0, len(rows), _ROWS_PER_TABLE):
        yield table(
            [["operator", "where", "verdict", "orders", "notes"], *rows[start : start + _ROWS_PER_TABLE]]
        )


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"
