"""The work on reviewed code. It runs in a worker process, one job at a time."""

from __future__ import annotations

import math
import os
import traceback
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial

from analyzers.dialects.discovery import afresh, operators_in
from analyzers.dialects.operator import Operator
from analyzers.directives import directives_at
from analyzers.interpreter.outcomes import Stop
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from analyzers.pipeline.history import compare_with_base, counterpart
from analyzers.pipeline.jobs import Job, Reply, Request
from analyzers.pipeline.selection import is_touched, overlaps
from analyzers.results import GRADIENT_RULES, Finding, OperatorResult
from analyzers.rules.base import FileEvent, OperatorEvent, VerdictEvent
from analyzers.rules.registry import listeners
from analyzers.source.snapshot import is_under
from analyzers.syntax.python import host_error_line
from analyzers.syntax.tree import Span
from analyzers.verify.verifier import verify


class Session:
    def __init__(self, request: Request, restart_clock: Callable[[], None] = lambda: None) -> None:
        self.request = request
        self.options, self.change = request.options, request.change
        self.project = Project(request.head)
        self.base = Project(request.change.base) if request.change else None
        #: Gives the next stage of a job its own time, so that a slow one cannot cost the verdict.
        self.restart_clock = restart_clock
        self.found: dict[str, list[Operator]] = {}

    def handle(self, job: Job) -> Reply:
        reply = Reply()
        handlers: dict[str, Callable[[Job, Reply], object]] = {
            "discover": self.discover,
            "operator": self.check,
            "file": self.remark,
            "explain": self.explain,
        }
        try:
            handlers[job.kind](job, reply)
        except Exception as error:
            reply.fail(job, describe_failure(error, job.path))
        return reply

    def operators(self, job: Job) -> list[Operator]:
        if job.path not in self.found:
            found = operators_in(self.project.afresh(), job.path, partial(overlaps, job.ranges))
            self.found[job.path] = [operator for operator in found if self.is_concerned(operator)]
        return self.found[job.path]

    def is_concerned(self, operator: Operator) -> bool:
        return any(map(self.is_of_interest, [operator.span, *operator.related])) or any(
            map(self.is_of_interest, operator.reach())
        )

    def is_of_interest(self, span: Span) -> bool:
        if self.change is None:
            return any(is_under(span.path, folder) for folder in self.request.paths)
        file = self.change.file(span.path)
        return file is not None and is_touched(file, self.project.text(span.path), span.line, span.end_line)

    def discover(self, job: Job, reply: Reply) -> None:
        for index, operator in enumerate(self.operators(job)):
            place = operator.span.path, operator.span.line
            reply.jobs.append(
                Job("operator", job.path, job.ranges, index, operator.name, operator.dialect, place)
            )
        for stop in self.parse_errors(job.path):
            line = stop.span.line if stop.span else 1
            reason = f"{stop.message} (line {line})"
            reply.report.operators.append(
                OperatorResult(job.path, job.path, line, "python", "unchecked", reason=reason)
            )

    def parse_errors(self, path: str) -> Iterator[Stop]:
        if not path.endswith(".py"):
            return
        module = self.project.module(path)
        for unit in module.units:
            concerned = self.is_of_interest(Span.of_lines(path, unit.line, unit.end_line))
            # libcst is slow, so it gets only what the host's parser rejects.
            if concerned and host_error_line(unit.text):
                try:
                    module.lower(unit)
                except Stop as stop:
                    yield stop

    def check(self, job: Job, reply: Reply) -> VerdictEvent:
        operator = afresh(self.operators(job)[job.index], job.path)
        options, span = self.options, operator.span
        before = None
        if self.change and self.base and (earlier := counterpart(operator, self.change, self.base)):
            self.restart_clock()
            before = verify(earlier, options.seed, options.deep)
        self.restart_clock()
        verification = verify(operator, options.seed, options.deep, before, self.change)
        result = OperatorResult(operator.name, span.path, span.line, operator.dialect, verification.verdict)
        about = OperatorEvent(options, self.change, operator.project, self.base, span.path, operator, before)
        event = VerdictEvent(**vars(about), verification=verification, result=result)
        if verification.questions:
            from analyzers.repair.slips import look_for_slips

            self.restart_clock()
            with isolated(operator.project, math.inf):
                look_for_slips(event)
        result.verdict, result.orders, result.assumes = (
            verification.verdict,
            verification.orders,
            verification.assumes,
        )
        result.reason, result.unreached = verification.reason, verification.unreached
        result.mended = before is not None and compare_with_base(verification, before)
        findings = self.dispatch("operator", about, reply)
        findings += self.dispatch("verdict", event, reply)
        if any(one.rule in GRADIENT_RULES and one.severity != "note" for one in findings):
            result.verdict, result.reason = "wrong", None
        for finding in findings:
            finding.operator_path = finding.operator_path or span.path
        reply.report.operators.append(result)
        reply.report.findings += [one for one in findings if not self.is_ignored(one, operator)]
        return event

    def remark(self, job: Job, reply: Reply) -> None:
        event = FileEvent(self.options, self.change, self.project.afresh(), self.base, job.path)
        reply.report.findings += [
            one for one in self.dispatch("file", event, reply) if not self.is_ignored(one)
        ]

    def explain(self, job: Job, reply: Reply) -> None:
        from analyzers.explain import explain_operator

        reply.names = [operator.name for operator in self.operators(job)]
        if job.name in reply.names:
            event = self.check(replace(job, index=reply.names.index(job.name)), reply)
            self.restart_clock()
            with isolated(event.project, math.inf):
                reply.explanation = asdict(explain_operator(event, reply.report, **job.extras))

    def dispatch(self, hook: str, event: FileEvent, reply: Reply) -> list[Finding]:
        findings: list[Finding] = []
        for rule in listeners(hook, self.options):
            self.restart_clock()
            try:
                with isolated(event.project, math.inf):
                    for finding in getattr(rule, hook)(event):
                        findings.append(finding)
            except Stop:
                continue  # The code that it reads cannot be interpreted, so it has nothing to say.
            except Exception as error:
                reply.problems.append(
                    f"the rule {rule.name} on {event.path}: {describe_failure(error, event.path)}"
                )
        return findings

    def is_ignored(self, finding: Finding, operator: Operator | None = None) -> bool:
        """By a comment on the finding's lines, or at the head of its operator."""
        places = [(finding.path, finding.line, finding.end_line)]
        # What silences a fault also silences the question whether it is one.
        names = {finding.rule, finding.evidence.get("unconfirmed", finding.rule)}
        if operator is not None:
            heads = [operator.span, *(rule.node.span for rule in operator.rules)]
            places += [(span.path, span.line, span.line) for span in heads]
            if not names.isdisjoint(GRADIENT_RULES):
                places.append((operator.span.path, operator.span.line, operator.span.end_line))
        return any(
            any(map(comment.ignores, names))
            for path, line, end_line in places
            if path
            for comment in directives_at(self.project.text(path), line, end_line)
        )


def describe_failure(error: Exception, path: str) -> str:
    if isinstance(error, Stop):
        where = f" (line {error.span.line})" if error.span and error.span.path == path else ""
        return error.message + where
    if isinstance(error, MemoryError | RecursionError):
        return "it needs more memory or deeper nesting than the budget allows"
    if os.environ.get("GRADVET_DEBUG"):
        traceback.print_exception(error)
    return f"gradvet failed on it ({type(error).__name__}: {str(error)[:200]})"
