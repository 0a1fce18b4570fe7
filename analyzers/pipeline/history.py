"""Tells new faults from those that the base already had."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from analyzers.dialects.discovery import afresh, operators_in
from analyzers.dialects.operator import Operator
from analyzers.interpreter.outcomes import Stop
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from analyzers.pipeline.edits import WHOLE_FILE, Ranges, merged, overlaps, removed
from analyzers.source.change import Change, FileChange
from analyzers.verify.compare import Status, examine
from analyzers.verify.faults import Fault, Raising, Verification
from analyzers.verify.higher import problem_at
from analyzers.witness.runs import Showing


def old_line(file: FileChange | None, line: int) -> int:
    """Roughly where a line of the head stood at the base."""
    for hunk in reversed(file.hunks if file else []):
        new_end, old_end = hunk.new_start + max(hunk.new_count, 1), hunk.old_start + max(hunk.old_count, 1)
        if line >= new_end:
            return line - new_end + old_end
        if line >= hunk.new_start:
            return hunk.old_start
    return line


def old_places(operator: Operator, change: Change, base: Project) -> Iterator[tuple[str, Ranges]]:
    spans = [operator.span, *operator.related]
    for path in dict.fromkeys(span.path for span in spans):
        file = change.file(path)
        own = [
            (old_line(file, span.line), old_line(file, span.end_line)) for span in spans if span.path == path
        ]
        if old_path := file.old_path if file else path:
            yield old_path, merged([*own, *removed(file)])
    # It may have moved here from another file.
    for file in change.files:
        if file.old_path and file.path != operator.span.path and operator.name in base.text(file.old_path):
            yield file.old_path, removed(file) if file.path else WHOLE_FILE


def counterpart(operator: Operator, change: Change, base: Project) -> Operator | None:
    """The same operator at the base."""
    with suppress(Stop):
        for path, ranges in old_places(operator, change, base):
            found = operators_in(base.afresh(), path, partial(overlaps, ranges))
            alike = [one for one in found if (one.name, one.dialect) == (operator.name, operator.dialect)]
            if alike:
                line = old_line(change.file(operator.span.path), operator.span.line)
                return afresh(min(alike, key=lambda one: abs(one.span.line - line)), path)
    return None


def compare_with_base(head: Verification, base: Verification, has_new_calls: bool = False) -> bool:
    """Marks the faults that are old. True if the change mends the operator."""
    is_exposed = has_new_calls and spoils_a_caller(head, base)
    for fault in head.disagreements:
        if is_exposed and fault.witness:
            continue  # The rule is as it was, but the call that it gets wrong is the change's own.
        if any(is_alike(fault, old) for old in base.disagreements) and not differs_at_base(fault, base):
            fault.status = "existing"
    remaining = [fault for fault in head.faults if fault.severity != "note"]
    return base.is_wrong and head.verdict == "verified" and not remaining


def spoils_a_caller(head: Verification, base: Verification) -> bool:
    """Whether a caller gets a wrong gradient, where at the base it got a right one or all callers did."""

    def callers(side: Verification, *showing: Showing) -> set[tuple[str, str]]:
        return {(run.caller.path, run.caller.name) for run in side.runs if run.showing in showing}

    now, before = (callers(side, Showing.DIFFERS, Showing.FAILS) for side in (head, base))
    return bool((now - before) & callers(base, Showing.AGREES) if before else now)


def is_alike(fault: Fault, old: Fault) -> bool:
    same_rule = (fault.rule, fault.mode, fault.order) == (old.rule, old.mode, old.order)
    errors = [one.error.kind if isinstance(one, Raising) else None for one in (fault.breach, old.breach)]
    return same_rule and fault.offence is old.offence and errors[0] == errors[1]


def differs_at_base(fault: Fault, base: Verification) -> bool:
    """Whether the base gives another answer on the very probe that shows the fault."""
    outcome = fault.outcome
    if fault.on_ranks and not fault.breach:
        return fault.on_ranks.symptoms not in [
            old.on_ranks.symptoms for old in base.disagreements if old.on_ranks
        ]
    if outcome is None or fault.breach:
        return False
    probe = outcome.problem.probe
    if probe.case.inputs.keys() != {parameter.name for parameter in base.operator.parameters}:
        return False
    with suppress(Stop), isolated(base.operator.project):
        known = set(base.differentiated.get(fault.mode, ()))
        old = examine(problem_at(base.operator, probe, fault.mode, fault.order), known)
        if old.status <= Status.RULE_FAILS or outcome.form == "primal" or outcome.status is Status.NOT_FINITE:
            return old.status is Status.AGREES
        was, now = old.written[outcome.variable], outcome.written[outcome.variable]
        if was is None or now is None or was.shape != now.shape:
            return (was is None) != (now is None)
        return old.status is Status.AGREES or not np.allclose(was, now, rtol=1e-4, atol=1e-9, equal_nan=True)
    return False
