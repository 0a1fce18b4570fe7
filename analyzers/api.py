"""Reviews, checks and explanations. The main process reads text only; workers parse and interpret."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial

from analyzers.directives import directives_in
from analyzers.errors import GradvetError
from analyzers.limits import FILE_SIZE
from analyzers.options import Options, Progress, PullRequest
from analyzers.pipeline.jobs import Job, Reply, Request
from analyzers.pipeline.pool import run_jobs
from analyzers.pipeline.selection import (
    WHOLE_FILE,
    Ranges,
    Spread,
    code_suffixes,
    declares_operators,
    is_excluded,
    is_touched,
    marked_files,
)
from analyzers.results import SEVERITIES, Directive, Explanation, Report
from analyzers.rules.base import ReviewEvent
from analyzers.rules.registry import listeners
from analyzers.source.change import Change
from analyzers.source.kinds import is_gradient_code
from analyzers.source.snapshot import Snapshot

Runner = Callable[[Request, Iterable[Job]], Iterator[tuple[Job, Reply, int]]]
#: A check of more files than this does not look for operators elsewhere that use them.
MOST_FILES_TO_FOLLOW = 30
MOST_USERS_OF_OPERATORS = 5


def may_hold_gradient_code(path: str) -> bool:
    return path.endswith(code_suffixes())


def review(
    change: Change,
    options: Options,
    pull_request: PullRequest | None = None,
    progress: Progress | None = None,
    runner: Runner = run_jobs,
) -> Report:
    """Reviews the operators and the gradient code that a change touches."""
    files = [file for file in change.files if may_hold_gradient_code(file.path or file.old_path or "")]
    change = replace(change, files=files)
    changed = {file.path: file for file in files if file.path}
    spread = Spread(change.head)
    affected = spread.affected(
        {path: partial(is_touched, file, spread.text(path)) for path, file in changed.items()}
    )
    kept = [path for path in changed if not is_excluded(path, options.exclude)]
    remarked = [path for path in kept if is_gradient_code(path, spread.text(path)) and changed[path].added]
    # A file that is too large to outline is reported, not passed over.
    affected |= {path: WHOLE_FILE for path in remarked if len(spread.text(path)) > FILE_SIZE}
    jobs = discoveries(affected, options)
    if jobs:
        jobs += [Job("discover", path) for path in kept if path not in affected and path.endswith(".py")]
    jobs += [Job("file", path) for path in remarked]
    report = Report()
    for path in kept:
        comments = [
            comment for comment in directives_in(spread.text(path)) if comment.line in changed[path].added
        ]
        report.directives += [
            Directive(path, one.line, f"gradvet: {one.verb} {one.rest}".strip()) for one in comments
        ]
    if not jobs:
        return report
    return conduct(Request(options, change.head, change), jobs, report, pull_request, progress, runner)


def check(
    snapshot: Snapshot,
    paths: Sequence[str],
    options: Options,
    progress: Progress | None = None,
    runner: Runner = run_jobs,
) -> Report:
    """Checks every operator with code in `paths`; the empty path stands for everything."""
    found = operator_files(snapshot, paths)
    named = [path for path in paths if path.endswith(".py") and snapshot.exists(path)]
    jobs = discoveries({**{path: [] for path in named}, **found}, options)
    own = dict.fromkeys([*named, *(path for path, ranges in found.items() if ranges == WHOLE_FILE)])
    remarked = [path for path in own if is_gradient_code(path, snapshot.read(path) or "")]
    jobs += [Job("file", path) for path in remarked if not is_excluded(path, options.exclude)]
    return conduct(Request(options, snapshot, paths=list(paths)), jobs, Report(), None, progress, runner)


def explain(
    snapshot: Snapshot,
    path: str,
    operator: str,
    options: Options,
    *,
    curves: bool = False,
    train: bool = False,
    runner: Runner = run_jobs,
) -> Explanation:
    own = declares_operators(path, snapshot.read(path) or "")
    jobs = discoveries({path: WHOLE_FILE} if own else operator_files(snapshot, [path]), Options())
    names: list[str] = []
    request = Request(options, snapshot, paths=[path])
    extras = {"curves": curves, "train": train}
    for _, reply, _ in runner(
        request, [replace(job, kind="explain", name=operator, extras=extras) for job in jobs]
    ):
        names += reply.names
        if reply.report.operators:
            warn(reply)
            report = finish(reply.report, options)
            return Explanation(**{**(reply.explanation or {}), "report": report})
    near = get_close_matches(operator, names, n=3, cutoff=0.3) or names[:5]
    cure = f"did you mean {', '.join(near)}?" if near else "it has no operator that gradvet can read"
    raise GradvetError(f"{path} has no operator `{operator}`; {cure}")


def operator_files(snapshot: Snapshot, paths: Sequence[str]) -> dict[str, Ranges]:
    """The files in `paths` that may declare operators, and those elsewhere whose operators may use them."""
    found = dict.fromkeys(marked_files(snapshot, paths), WHOLE_FILE)
    inside = [
        file for path in paths if all(paths) for file in snapshot.files(path) if may_hold_gradient_code(file)
    ]
    if len(inside) > MOST_FILES_TO_FOLLOW:
        return found
    users = Spread(snapshot).affected(
        dict.fromkeys(inside, lambda line, end_line: True), hops=1 if found else 2
    )
    # A framework's base module has operators of its own, and is used by all the others.
    return found if found and len(users.keys() - found) > MOST_USERS_OF_OPERATORS else {**users, **found}


def discoveries(files: dict[str, Ranges], options: Options) -> list[Job]:
    return [
        Job("discover", path, ranges)
        for path, ranges in sorted(files.items())
        if not is_excluded(path, options.exclude)
    ]


def conduct(
    request: Request,
    jobs: list[Job],
    report: Report,
    pull_request: PullRequest | None,
    progress: Progress | None,
    runner: Runner,
) -> Report:
    options = request.options
    event = ReviewEvent(options, request.change, pull_request, report)
    for rule in listeners("review_begin", options):
        report.findings += list(rule.review_begin(event))
    for done, (job, reply, left) in enumerate(runner(request, jobs) if jobs else (), 1):
        report.operators += reply.report.operators
        report.findings += reply.report.findings
        warn(reply)
        if progress:
            progress(done, done + left, job.name or job.path)
    report.operators.sort(key=lambda one: (one.path, one.line, one.name, one.dialect))
    for rule in listeners("review_end", options):
        report.findings += list(rule.review_end(event))
    return finish(report, options)


def warn(reply: Reply) -> None:
    for problem in reply.problems:
        # It may quote reviewed text, and a CI runner obeys `##[...]` anywhere in a log line.
        print(f"gradvet: skipped {ascii(problem)[1:-1].replace('##[', '## [')}", file=sys.stderr)


def finish(report: Report, options: Options) -> Report:
    """Applies the settings, drops repeats, and puts the worst first."""
    unique = {
        (one.rule, one.path, one.line, one.operator or "", one.key, one.message): one
        for one in report.findings
        if not is_excluded(one.path, options.exclude)
    }
    findings = [unique[key] for key in sorted(unique)]
    for finding in findings:
        finding.severity = options.severity.get(finding.rule, finding.severity)
    report.findings = sorted(
        findings, key=lambda one: (one.status != "new", SEVERITIES.index(one.severity), one.path, one.line)
    )
    return report
