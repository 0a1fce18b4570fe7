"""The job on one function that has no hand-written rule."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.project import Project
from analyzers.pipeline.edits import removed
from analyzers.pipeline.jobs import Job
from analyzers.plain.examination import Examination, Flaw
from analyzers.plain.functions import functions_in
from analyzers.plain.subjects import Subject
from analyzers.results import PLAIN, OperatorResult
from analyzers.source.change import Change


def subject_in(project: Project, path: str, name: str) -> Subject | None:
    block = functions_in(path, project.text(path)).get(name)
    return Subject(project.afresh(), path, block) if block else None


def examined(job: Job, project: Project, base: Project | None, change: Change | None) -> Examination:
    file, earlier = change.file(job.path) if change else None, None
    if base and file and file.old_path:
        with suppress(Raised, Unsupported):
            earlier = subject_in(base, file.old_path, job.name)
    subject = subject_in(project, job.path, job.name)
    assert subject is not None
    return Examination(subject, earlier).examine()


def new_flaws(examination: Examination, change: Change | None) -> Iterator[Flaw]:
    """The first of each kind. A review leaves old ones out, since they would come up on every edit."""
    kinds = set()
    for flaw in examination.flaws:
        if flaw.kind not in kinds and (change is None or is_new(examination, flaw, change)):
            kinds.add(flaw.kind)
            yield flaw


def is_new(examination: Examination, flaw: Flaw, change: Change) -> bool:
    spans = [cause.site.span for cause in flaw.causes] or [flaw.span]
    return flaw.grounds == "regression" or (
        any(is_written(change, span.path, span.line, span.end_line) for span in spans)
        and not examination.is_old(flaw)
    )


def is_written(change: Change, path: str, first: int, last: int) -> bool:
    """Whether the change wrote one of these lines, and did not only move it."""
    file, lines = change.file(path), (change.head.read(path) or "").split("\n")
    fresh = (
        {"".join(lines[line - 1].split()) for line in file.added if first <= line <= last} if file else set()
    )
    for other in change.files if fresh else ():
        old = (change.base.read(other.old_path) or "").split("\n") if other.old_path else []
        gone = [line for start, end in removed(other) for line in old[start - 1 : end]] if other.path else old
        fresh -= {"".join(line.split()) for line in gone}
    return bool(fresh)


def result_of(examination: Examination, is_wrong: bool, in_review: bool) -> OperatorResult:
    subject = examination.subject
    result = OperatorResult(subject.name, subject.path, subject.span.line, PLAIN, "wrong")
    if not is_wrong:
        result.mended = not examination.flaws and examination.is_mended
        # A review does not list it otherwise.
        result.reason = examination.doubt() if result.mended or not in_review else None
        result.verdict, result.orders = ("unchecked", []) if result.reason else ("verified", [1])
        result.unreached = examination.unreached()
        singular = (one.sample.condition for one in examination.outcomes if not one.has_gradients)
        if condition := next(filter(None, singular), None):
            result.assumes = [
                f"it is not differentiated where its gradient is not finite, as when {condition}"
            ]
    if (is_wrong or result.mended) and examination.alters_values:
        remark = "this change alters its values as well as its gradient"
        result.reason = "; ".join(filter(None, [result.reason, remark]))
    return result
