"""Reviews, checks and explanations. The main process reads text only; workers parse and interpret."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice

from analyzers.catalog import DIALECTS, PYTHON
from analyzers.coverage.blocks import Block
from analyzers.directives import directives_in
from analyzers.errors import GradvetError
from analyzers.limits import FILE_SIZE
from analyzers.options import Options, Progress, PullRequest
from analyzers.pipeline.edits import WHOLE_FILE, Ranges
from analyzers.pipeline.jobs import Job, Reply, Request
from analyzers.pipeline.pool import head_start, run_jobs
from analyzers.pipeline.selection import Selector, code_suffixes, is_excluded
from analyzers.pipeline.unread import holds_declaration, misspelt_hints, unchecked, unread_file
from analyzers.plain.functions import changed_functions, function_named, functions_in
from analyzers.results import PLAIN, SEVERITIES, Directive, Explanation, Finding, Report, fix_of
from analyzers.rules.base import ReviewEvent
from analyzers.rules.registry import listeners
from analyzers.source.change import Change
from analyzers.source.kinds import (
    DECLARATION_MARKERS,
    UNREAD_SUFFIXES,
    declares_operators,
    is_gradient_code,
    is_product,
)
from analyzers.source.notebooks import NOTEBOOK
from analyzers.source.snapshot import Snapshot

Runner = Callable[[Request, Iterable[Job]], Iterator[tuple[Job, Reply, int]]]
#: A check of files with operators of their own leaves out their users, if those are more than this.
MOST_USERS_OF_OPERATORS = 5
MOST_PLAIN_FUNCTIONS = 100
MOST_GLANCES = 20
PLAIN_RULES = ("nonfinite-gradient", "lost-gradient")


def may_hold_gradient_code(path: str) -> bool:
    return path.endswith((*code_suffixes(), *UNREAD_SUFFIXES))


def review(
    change: Change,
    options: Options,
    pull_request: PullRequest | None = None,
    progress: Progress | None = None,
    runner: Runner = run_jobs,
) -> Report:
    """Reviews the operators and the gradient code that a change touches."""
    modules = expected_modules(change) if runner is run_jobs else []
    with head_start(modules) if modules else nullcontext():
        report = review_against_base(change, options, pull_request, progress, runner)
    for other in change.others:
        if report.operators or report.findings or report.directives:
            keep_common(report, review_against_base(other, options, None, progress, runner))
    return finish(report, options) if change.others else report


def expected_modules(change: Change) -> list[str]:
    """What it takes to read the first changed file that may declare operators, if one comes soon."""
    paths = (file.path for file in change.files if file.path and file.path.endswith(code_suffixes()))
    for path in islice(paths, MOST_GLANCES):
        text = change.head.read(path) or ""
        if modules := [entry.module for entry in DIALECTS if entry.matches(path, text)]:
            return modules + ["analyzers.syntax.python"] * path.endswith(PYTHON)
    return []


def review_against_base(
    change: Change,
    options: Options,
    pull_request: PullRequest | None,
    progress: Progress | None,
    runner: Runner,
) -> Report:
    report = Report(base=change.base_name)
    selector = Selector(change.head, options.exclude)
    for file in change.files:
        path = file.path or ""
        if path.endswith(UNREAD_SUFFIXES) and not is_excluded(path, options.exclude):
            report.operators += [unread_file(path)] * holds_declaration(selector.text(path))
    files = [file for file in change.files if (file.path or file.old_path or "").endswith(code_suffixes())]
    change = replace(change, files=files)
    changed = {file.path: file for file in files if file.path}
    selection = selector.of_change(change)
    affected = selection.candidates
    kept = [path for path in changed if not is_excluded(path, options.exclude)]
    remarked = [path for path in kept if is_gradient_code(path, selector.text(path)) and changed[path].added]
    # A file that is too large to outline is reported, not passed over.
    large = [path for path in kept if len(selector.text(path)) > FILE_SIZE]
    affected |= {path: WHOLE_FILE for path in large if path in remarked or selector.declares(path)}
    jobs = discoveries(affected, options)
    if jobs:
        jobs += [Job("discover", path) for path in kept if path not in affected and path.endswith(".py")]
    jobs += [Job("file", path) for path in remarked]
    if options.autograd and any(map(options.runs, PLAIN_RULES)):
        plain = [plain_job(path, *one) for path in kept for one in changed_functions(change, path)]
        jobs += plain[:MOST_PLAIN_FUNCTIONS]
        if rest := plain[MOST_PLAIN_FUNCTIONS:]:
            first = f"`{rest[0].path}::{rest[0].name}`"
            report.notes.append(
                f"{len(rest)} changed functions with no hand-written rule were left out, from {first} on."
            )
    for path in kept:
        comments = [one for one in directives_in(selector.text(path)) if one.line in changed[path].added]
        report.directives += [
            Directive(path, one.line, f"gradvet: {one.verb} {one.rest}".strip()) for one in comments
        ]
        report.operators += misspelt_hints(path, comments)
    if not jobs:
        return report
    request = Request(options, change.head, change, touched=selection.touched, called=selection.called)
    return conduct(request, jobs, report, pull_request, progress, runner)


def keep_common(report: Report, other: Report) -> None:
    """A merge is answerable only for what is new to every one of its parents."""
    operators = {(one.path, one.line, one.name) for one in other.operators}
    findings = {(one.rule, one.path, one.operator, one.key) for one in other.findings if one.status == "new"}
    report.operators = [one for one in report.operators if (one.path, one.line, one.name) in operators]
    report.directives = [one for one in report.directives if one in other.directives]
    for one in report.findings:
        if (one.rule, one.path, one.operator, one.key) not in findings:
            one.status = "existing"


def check(
    snapshot: Snapshot,
    paths: Sequence[str],
    options: Options,
    progress: Progress | None = None,
    runner: Runner = run_jobs,
    *,
    autograd: bool = False,
) -> Report:
    """Checks every operator with code in `paths`; the empty path stands for everything.

    With `autograd`, the functions that have no hand-written rule are operators too.
    """
    found, notes = operator_files(snapshot, paths, options.exclude)
    files = [path for path in paths if snapshot.exists(path)]
    named = [path for path in files if path.endswith(PYTHON)]
    jobs = discoveries({**{path: [] for path in named}, **found}, options)
    whole = (path for path, ranges in found.items() if ranges == WHOLE_FILE)
    own = [path for path in dict.fromkeys([*named, *whole]) if not is_excluded(path, options.exclude)]
    jobs += [Job("file", path) for path in own if is_gradient_code(path, snapshot.read(path) or "")]
    for path in dict.fromkeys(file for one in paths for file in snapshot.files(one)) if autograd else ():
        if (
            path.endswith(".py")
            and (path in named or is_product(path))
            and not is_excluded(path, options.exclude)
        ):
            jobs += [plain_job(path, *one) for one in functions_in(path, snapshot.read(path) or "").items()]
    foreign = snapshot.search(DECLARATION_MARKERS, UNREAD_SUFFIXES, paths if all(paths) else ())
    unread = {path for path in foreign if holds_declaration(snapshot.read(path) or "")}
    unread.update(path for path in files if not path.endswith(code_suffixes()))
    report = Report(
        [unread_file(one) for one in unread if not is_excluded(one, options.exclude)], notes=notes
    )
    for path in own:
        report.operators += misspelt_hints(path, directives_in(snapshot.read(path) or ""))
    return conduct(Request(options, snapshot, paths=list(paths)), jobs, report, None, progress, runner)


def check_named(
    snapshot: Snapshot,
    targets: Sequence[tuple[str, str]],
    options: Options,
    progress: Progress | None = None,
    runner: Runner = run_jobs,
) -> Report:
    """Checks the operators of these files and names, with a hand-written rule or without."""
    jobs: list[Job] = []
    for path, name in targets:
        if not snapshot.exists(path):
            raise GradvetError(f"{path or '.'} is a folder; name the file that holds `{name}`")
        files = {path: WHOLE_FILE} if path.endswith(PYTHON) else operator_files(snapshot, [path])[0]
        plain = function_named(path, snapshot.read(path) or "", name)
        jobs += [replace(job, name=name) for job in discoveries(files, Options())]
        jobs += [replace(plain_job(path, *plain), extras={"named": True})] if plain else []
    request = Request(options, snapshot, paths=[path for path, _ in targets])
    report = conduct(request, jobs, Report(), None, progress, runner)
    for path, name in targets:
        if all(name not in (one.name, one.name.partition(".")[0]) for one in report.operators):
            near = get_close_matches(name, functions_in(path, snapshot.read(path) or ""), n=3)
            cure = f"did you mean {', '.join(near)}?" if near else "`gradvet check --autograd` lists them"
            raise GradvetError(f"{path} has no operator `{name}`; {cure}")
    return report


def plain_job(path: str, name: str, block: Block) -> Job:
    return Job("plain", path, name=name, dialect=PLAIN, place=(path, block.line))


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
    if not path.endswith(code_suffixes()):
        raise GradvetError(f"{path}: {unread_file(path).reason}")
    own = declares_operators(path, snapshot.read(path) or "")
    jobs = discoveries({path: WHOLE_FILE} if own else operator_files(snapshot, [path])[0], Options())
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


def operator_files(
    snapshot: Snapshot, paths: Sequence[str], exclude: Sequence[str] = ()
) -> tuple[dict[str, Ranges], list[str]]:
    """The files in `paths` that may declare operators, those elsewhere that use them, and notes on that."""
    selector = Selector(snapshot, exclude)
    found = dict.fromkeys(selector.marked(code_suffixes(), paths), WHOLE_FILE)
    if not all(paths):
        return found, []
    inside = [file for path in paths for file in snapshot.files(path) if file.endswith(code_suffixes())]
    users = selector.of_files(inside).candidates
    # A framework's base module has operators of its own, and is used by all the others.
    if found and len(others := sorted(users.keys() - found)) > MOST_USERS_OF_OPERATORS:
        files = f"{len(others)} other files, such as `{others[0]}`"
        return found, [f"Operators in {files}, may use this code. Name those files to check them too."]
    return {**users, **found}, []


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
    consult("review_begin", event)
    for done, (job, reply, left) in enumerate(runner(request, jobs) if jobs else (), 1):
        # A review lists a plain function only if it has something to say of it.
        is_quiet = job.kind == "plain" and request.change is not None
        report.operators += [
            one for one in reply.report.operators if not is_quiet or one.verdict == "wrong" or one.mended
        ]
        report.findings += reply.report.findings
        if progress:
            progress(done, done + left, job.name or job.path)
    # Several jobs can come upon the same misspelt hint, or the same file that cannot be read.
    distinct = {repr(one) if one.verdict == "unchecked" else id(one): one for one in report.operators}
    report.operators = sorted(distinct.values(), key=lambda one: (one.path, one.line, one.name, one.dialect))
    consult("review_end", event)
    if finish(report, options).findings:
        from analyzers.repair.grouping import assign_groups

        assign_groups(report.findings, request.head)
    return report


def consult(hook: str, event: ReviewEvent) -> None:
    for rule in listeners(hook, event.options):
        try:
            event.report.findings += list(getattr(rule, hook)(event))
        except GradvetError:
            raise
        except (Exception, SystemExit) as error:
            reason = f"gradvet failed on it ({type(error).__name__}: {str(error)[:200]})"
            event.report.operators.append(
                unchecked("rule", f"the rule {rule.name}", "", 0, reason, "unknown")
            )


def warn(reply: Reply) -> None:
    for problem in reply.problems:
        # It may quote reviewed text, and a CI runner obeys `##[...]` anywhere in a log line.
        print(f"gradvet: skipped {ascii(problem)[1:-1].replace('##[', '## [')}", file=sys.stderr)


def keep_out_of_notebooks(finding: Finding) -> None:
    """An edit holds lines of Python, which would spoil a notebook's JSON. So that fix is only shown."""
    edits = fix_of(finding)
    if any(edit.path.endswith(NOTEBOOK) for edit in edits):
        for edit in edits:
            code = ", then ".join(f"`{line.strip()}`" for line in edit.text.split("\n") if line.strip())
            finding.message += f"\nFix by hand at `{edit.path}:{edit.line}`: {code or 'delete it'}"
        finding.edits, finding.suggestion = [], None


def once_each(findings: list[Finding]) -> list[Finding]:
    """A plain function's fault shows in its callers too. The function that holds it reports it."""
    plain = [one for kind in ("called", "own") for one in findings if one.evidence.get("plain") == kind]
    kept = {(one.rule, one.path, one.line): one for one in plain}
    return [*(one for one in findings if "plain" not in one.evidence), *kept.values()]


def finish(report: Report, options: Options) -> Report:
    """Applies the settings, drops repeats, and puts the worst first."""
    unique = {
        (one.rule, one.path, one.line, one.operator or "", one.key, one.message): one
        for one in report.findings
        if not is_excluded(one.path, options.exclude)
    }
    findings = once_each([unique[key] for key in sorted(unique)])
    for finding in findings:
        finding.severity = options.severity.get(finding.rule, finding.severity)
        keep_out_of_notebooks(finding)
    report.findings = sorted(
        findings, key=lambda one: (one.status != "new", SEVERITIES.index(one.severity), one.path, one.line)
    )
    return report
