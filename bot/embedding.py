"""What the `gradvet` package reads from a command: the report, its text, and what in it fails the run."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from analyzers.results import Finding, Report
from analyzers.source.on_disk import Folder
from analyzers.source.snapshot import Snapshot
from bot.baseline import Baseline, failure
from bot.findings import fix_of
from bot.reports import text, wording
from bot.settings import Settings


def for_api(report: Report, source: Snapshot, settings: Settings, baseline: Baseline) -> dict[str, Any]:
    def fails(part: Report) -> bool:
        return failure(part, settings, baseline) is not None

    owned = defaultdict(list)
    for index, finding in enumerate(report.findings):
        owned[_owner(report, finding)].append(index)
    operators = []
    for index, operator in enumerate(report.operators):
        part = Report([operator], [report.findings[at] for at in owned[index]])
        extras = {"findings": owned[index], "fails": fails(part), "text": text.render(part, source)}
        operators.append(asdict(operator) | extras)
    return {
        "passed": not fails(report),
        "summary": wording.tally(report),
        "operators": operators,
        "findings": [
            asdict(one) | {"fix": list(map(asdict, fix_of(one))), "fails": fails(Report([], [one]))}
            for one in report.findings
        ],
        "base": report.base,
        "root": source.root if isinstance(source, Folder) else None,
        "text": text.render(report, source),
        "json": report.to_json(),
    }


def _owner(report: Report, finding: Finding) -> int | None:
    """Of several operators with its name, the last that starts before it."""
    name = finding.operator_path or finding.path, finding.operator
    alike = [at for at, one in enumerate(report.operators) if (one.path, one.name) == name]
    earlier = [at for at in alike if report.operators[at].line <= finding.line]
    return earlier[-1] if earlier else next(iter(alike), None)
