"""`gradvet check`: every operator with code in some paths."""

from __future__ import annotations

import argparse
import os

from analyzers import api
from analyzers.errors import GradvetError
from analyzers.options import Progress
from analyzers.results import Report
from analyzers.source.on_disk import Folder
from analyzers.source.opening import open_paths
from analyzers.source.snapshot import Snapshot
from bot.baseline import Baseline, may_overwrite
from bot.commands import local
from bot.console import say
from bot.reports.wording import counted


def run(arguments: argparse.Namespace) -> int:
    targets = [path.partition("::") for path in arguments.paths]
    snapshot, paths = open_paths([path for path, _, _ in targets], arguments.repo, arguments.rev)
    named = [(path, name) for path, (_, mark, name) in zip(paths, targets, strict=False) if mark]
    if named and len(named) < len(targets):
        raise GradvetError("name either files and folders, or operators as FILE::NAME, but not both")
    settings = local.settings_for(arguments, snapshot)
    if arguments.write_baseline:
        _refuse_to_overwrite_other_files(arguments.write_baseline)
    baseline = Baseline() if arguments.write_baseline else local.baseline_for(arguments, settings, snapshot)

    def check(progress: Progress | None) -> tuple[Report, Snapshot]:
        options = settings.options()
        if named:
            return api.check_named(snapshot, named, options, progress), snapshot
        return api.check(snapshot, paths, options, progress, autograd=arguments.autograd), snapshot

    if not arguments.fix:
        report, _ = local.run_once(check, baseline)
    elif isinstance(snapshot, Folder):
        report, _ = local.run_and_fix(check, baseline, snapshot)
    else:
        raise GradvetError("--fix changes the files on disk, so it cannot be used on a revision")
    if arguments.write_baseline:
        baseline = _write_baseline(report, arguments.write_baseline)
    return local.conclude(arguments.format, baseline.apply(report), snapshot, settings, baseline)


def _refuse_to_overwrite_other_files(path: str) -> None:
    """`--write-baseline ops.py` is an easy slip, since the option's FILE looks like the command's PATH."""
    if os.path.isdir(path):
        raise GradvetError(f"{path} is a folder; --write-baseline takes the name of the file to write")
    if os.path.isfile(path) and not may_overwrite(local.read_text(path)):
        raise GradvetError(f"{path} is not a baseline, so it is left alone; name another file")


def _write_baseline(report: Report, path: str) -> Baseline:
    from bot.files import replace_file

    baseline = Baseline.of(report)
    replace_file(path, baseline.dump().encode())
    unchecked = counted(len(baseline.unchecked), "unchecked operator")
    say(f"Recorded {counted(len(report.findings), 'finding')} and {unchecked} in {path}.")
    return baseline
