"""Runs gradvet in this process on sources given as text."""

from collections import deque
from textwrap import dedent

from analyzers import api
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from analyzers.interpreter.values import Opaque
from analyzers.options import Options
from analyzers.pipeline.session import Session
from analyzers.source.change import Change, FileChange
from analyzers.source.diffing import diff_texts
from analyzers.source.snapshot import Overlay


def run_here(request, jobs):
    """Stands in for the pool of workers."""
    session, pending = Session(request), deque(jobs)
    while pending:
        job = pending.popleft()
        reply = session.handle(job)
        pending.extendleft(reversed(reply.jobs))
        yield job, reply, len(pending)


def snapshot_of(sources):
    files = {"ops.py": sources} if isinstance(sources, str) else sources
    return Overlay({path: dedent(text).lstrip("\n") for path, text in files.items()})


def evaluate_source(sources, name="result", path="ops.py"):
    """The value of a module-level name. What stops its evaluation is raised as `Unsupported`."""
    project = Project(snapshot_of(sources))
    with isolated(project):
        value = project.module(path).find(name)
    if isinstance(value, Opaque):
        raise Unsupported(value.why)
    return value


def check_source(sources, **options):
    """The report on a text, taken as `ops.py`, or on a dictionary of paths and texts."""
    return api.check(snapshot_of(sources), [""], Options(**options), runner=run_here)


def change_of(base_sources, head_sources, renames=None):
    """`renames` has the old path of each file that moved."""
    base, head = snapshot_of(base_sources), snapshot_of(head_sources)
    renames = renames or {}
    paths = {*base.files(), *head.files()} - set(renames.values())
    pairs = [(path, renames.get(path, path)) for path in sorted(paths)]
    files = [
        FileChange(
            path if head.exists(path) else None,
            old if base.exists(old) else None,
            diff_texts(base.read(old) or "", head.read(path) or ""),
        )
        for path, old in pairs
        if path != old or base.read(old) != head.read(path)
    ]
    return Change(base, head, files)


def review_sources(base_sources, head_sources, pull_request=None, **options):
    return api.review(
        change_of(base_sources, head_sources), Options(**options), pull_request, runner=run_here
    )
