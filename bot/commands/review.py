"""`gradvet review`: what a change touches."""

from __future__ import annotations

import argparse

from analyzers import api
from analyzers.errors import GradvetError
from analyzers.options import Progress
from analyzers.results import Report
from analyzers.source.diffing import open_change
from analyzers.source.on_disk import WorkingTree
from analyzers.source.opening import open_repository
from analyzers.source.snapshot import Snapshot
from bot.commands import local


def run(arguments: argparse.Namespace) -> int:
    if arguments.fix and arguments.head:
        raise GradvetError("--fix changes the files on disk, so it cannot be used with --head")
    repository = open_repository(arguments.repo)
    unreviewed = [open_change(repository, arguments.base, arguments.head, arguments.staged)]
    settings = local.settings_for(arguments, unreviewed[0].head)
    baseline = local.baseline_for(arguments, settings, unreviewed[0].head)

    def review(progress: Progress | None) -> tuple[Report, Snapshot]:
        change = unreviewed.pop() if unreviewed else open_change(repository, arguments.base)
        return api.review(change, settings.options(), progress=progress), change.head

    if arguments.fix:
        report, source = local.run_and_fix(review, baseline, WorkingTree(repository))
    else:
        report, source = local.run_once(review, baseline)
    return local.conclude(arguments.format, report, source, settings, baseline)
