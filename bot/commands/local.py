"""What `review`, `check` and `explain` share."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from analyzers.options import Progress
from analyzers.results import Report
from analyzers.source.decoding import decode
from analyzers.source.on_disk import Folder
from analyzers.source.snapshot import Snapshot
from bot.baseline import Baseline, failure
from bot.console import progress_bar, say, write
from bot.findings import new_findings, reaches
from bot.reports import print_report
from bot.settings import Settings, load_settings, parse_settings

_MOST_ROUNDS_OF_FIXES = 6

#: Reviews the files as they are now, and gives the report with the snapshot that it is about.
Run = Callable[[Progress | None], tuple[Report, Snapshot]]


def read_text(path: str) -> str:
    with open(path, "rb") as file:
        return decode(file.read())


def settings_for(arguments: argparse.Namespace, snapshot: Snapshot) -> Settings:
    if arguments.config:
        return parse_settings(read_text(arguments.config), arguments.config).overridden(arguments)
    return load_settings(snapshot.read).overridden(arguments)


def baseline_for(arguments: argparse.Namespace, settings: Settings, snapshot: Snapshot) -> Baseline:
    if not arguments.baseline:
        return Baseline.configured(settings, snapshot)
    try:
        return Baseline.parse(read_text(arguments.baseline), arguments.baseline)
    except FileNotFoundError:
        return Baseline.parse(None, arguments.baseline)


def run_once(run: Run, baseline: Baseline) -> tuple[Report, Snapshot]:
    with progress_bar() as progress:
        report, source = run(progress)
    return baseline.apply(report), source


def run_and_fix(run: Run, baseline: Baseline, disk: Folder) -> tuple[Report, Snapshot]:
    """Fixes and reviews in turn, and gives what is left."""
    from bot.fixes import apply_fixes

    report, source = run_once(run, baseline)
    for _ in range(_MOST_ROUNDS_OF_FIXES):
        fixed = apply_fixes(new_findings(report), source, disk)
        for finding in fixed:
            say(f"fixed {finding.path}:{finding.line} ({finding.rule})")
        if not fixed:
            break
        if not isinstance(source, Folder):
            say("The fixes are not staged: look them over and run `git add`.")
            break
        report, source = run_once(run, baseline)
    return report, source


def print_for_api(
    report: Report, source: Snapshot, settings: Settings, baseline: Baseline, **more: object
) -> None:
    from bot.embedding import for_api
    from bot.reports.native import dump

    write(dump(for_api(report, source, settings, baseline) | more))


def conclude(
    format_name: str, report: Report, source: Snapshot, settings: Settings, baseline: Baseline
) -> int:
    if format_name == "api":
        print_for_api(report, source, settings, baseline)
    else:
        print_report(format_name, report, source)
    reason = failure(report, settings, baseline)
    if reason and not reaches(report, settings.fail_on):
        say(f"gradvet: {reason}")  # Nothing in the report itself looks like a failure.
    return 1 if reason else 0
