"""`gradvet review`: what a change touches."""

from __future__ import annotations

import argparse
import os

from analyzers import api
from analyzers.errors import GradvetError
from analyzers.options import Progress
from analyzers.pipeline.selection import code_suffixes
from analyzers.pipeline.unread import holds_declaration
from analyzers.results import Report
from analyzers.source.diffing import open_change
from analyzers.source.git import Repository
from analyzers.source.on_disk import WorkingTree
from analyzers.source.opening import open_repository
from analyzers.source.snapshot import Overlay, Snapshot
from bot.commands import check, local
from bot.reports import print_report


def run(arguments: argparse.Namespace) -> int:
    if arguments.fix and arguments.head:
        raise GradvetError("--fix changes the files on disk, so it cannot be used with --head")
    repository = open_repository(arguments.repo)
    if arguments.files and not arguments.staged:
        raise GradvetError("only `review --staged` takes files; `gradvet check PATH` checks them whole")
    start, end = (os.environ.get(f"PRE_COMMIT_{side}_REF") for side in ("FROM", "TO"))
    if arguments.staged and start and end:
        # `pre-commit run --from-ref`, where nothing is staged.
        arguments.base, arguments.head, arguments.staged = start, None if arguments.fix else end, False
    elif arguments.files and not _are_being_committed(repository, arguments):
        return _check_whole(arguments)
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


def _are_being_committed(repository: Repository, arguments: argparse.Namespace) -> bool:
    """pre-commit tells `--all-files` and `--files` from a commit only by the files that it passes."""
    listing = ("diff", "--name-only", "--no-renames", "--no-relative", "-z")
    # In a merge it passes the files that had conflicts, whichever way they were resolved.
    sides = [(), *((parent,) for parent in repository.merging())]
    staged = {path for side in sides for path in repository.records(*listing, "--cached", *side)}
    staged.difference_update(repository.records(*listing))
    folder = os.path.realpath(arguments.repo or ".")
    paths = (os.path.relpath(os.path.join(folder, one), repository.root) for one in arguments.files)
    return all(path.replace(os.sep, "/") in staged for path in paths)


def _check_whole(arguments: argparse.Namespace) -> int:
    # pre-commit chose them by their type, so one that gradvet does not read was not named by anybody.
    arguments.paths = [
        path for path in arguments.files if _may_matter(os.path.join(arguments.repo or ".", path), path)
    ]
    arguments.rev, arguments.write_baseline, arguments.autograd = None, None, False
    if not arguments.paths:
        print_report(arguments.format, Report(), Overlay({}))
        return 0
    return check.run(arguments)


def _may_matter(place: str, path: str) -> bool:
    return path.endswith(code_suffixes()) or holds_declaration(local.read_text(place))
