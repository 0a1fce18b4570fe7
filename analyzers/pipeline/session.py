"""The work on reviewed code. It runs in a worker process, one job at a time."""

from __future__ import annotations

import math
import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial

from analyzers.catalog import PYTHON
from analyzers.dialects.discovery import afresh, operators_in
from analyzers.dialects.operator import Operator
from analyzers.directives import directives_at
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.interpreter.project import Project
from analyzers.interpreter.state import isolated
from analyzers.pipeline.clock import Clock, Result
from analyzers.pipeline.concern import concerned_part, is_called, is_of_interest, why_listed
from analyzers.pipeline.edits import merged, overlaps
from analyzers.pipeline.history import compare_with_base, counterpart
from analyzers.pipeline.jobs import Job, Reply, Request
from analyzers.pipeline.sides import Sides
from analyzers.pipeline.unread import misspelt_hints, unchecked, unread_declaration
from analyzers.results import GRADIENT_RULES, Finding, OperatorResult, Report
from analyzers.rules.base import FileEvent, OperatorEvent, Rule, VerdictEvent
from analyzers.rules.registry import listeners
from analyzers.syntax.python import host_error_line
from analyzers.syntax.tree import Span
from analyzers.verify.faults import Fault

#: All that is said of an operator whose calls alone have changed.
RULES_ABOUT_CALLS = (*GRADIENT_RULES, "unconfirmed-gradient")


class Session:
    def __init__(
        self, request: Request, clock: Clock | None = None, save: Callable[[Reply], None] = lambda reply: None
    ) -> None:
        self.request = request
        self.options, self.change = request.options, request.change
        self.project = Project(request.head)
        self.base = Project(request.change.base) if request.change else None
        self.clock = clock or Clock()
        #: Hands over what a job has found so far, which stands if this process dies.
        self.save = save
        self.declared: dict[str, list[Operator]] = {}
        self.found: dict[str, list[Operator]] = {}

    def handle(self, job: Job) -> Reply:
        reply = Reply()
        handlers: dict[str, Callable[[Job, Reply], object]] = {
            "discover": self.discover,
            "operator": self.check,
            "plain": self.examine,
            "file": self.remark,
            "explain": self.explain,
        }
        try:
            handlers[job.kind](job, reply)
        except Exception as error:
            reply.fail(job, describe_failure(error, job.path))
        return reply

    def operators(self, job: Job) -> list[Operator]:
        def find() -> list[Operator]:
            found = operators_in(self.project.afresh(), job.path, partial(overlaps, job.ranges))
            self.declared[job.path] = found
            return [one for one in found if concerned_part(self.request, one) or is_called(self.request, one)]

        if job.path not in self.found:
            self.found[job.path] = self.clock.run(find)
        return self.found[job.path]

    def discover(self, job: Job, reply: Reply) -> None:
        for index, operator in enumerate(self.operators(job)):
            if job.name not in ("", operator.name):
                continue
            place = operator.span.path, operator.span.line
            reply.jobs.append(
                Job("operator", job.path, job.ranges, index, operator.name, operator.dialect, place)
            )
        if job.path.endswith(PYTHON):
            unread = self.clock.run(lambda: list(self.unread(job)))
            reply.report.operators += [
                one for one in unread if job.name in ("", one.name) or one.name == job.path
            ]

    def unread(self, job: Job) -> Iterator[OperatorResult]:
        """The statements that do not parse, and the declarations that gave no operator."""
        path, module = job.path, self.project.module(job.path)
        spans = [span for one in self.declared[path] for span in (one.span, *one.related)]
        covered = merged((span.line, span.end_line) for span in spans if span.path == path)
        names = {one.name for one in self.declared[path]}
        for unit in module.units:
            span = Span.of_lines(path, unit.line, unit.end_line)
            is_own = is_of_interest(self.request, span)
            # libcst is slow, so it gets only what the host's parser rejects.
            if is_own and host_error_line(unit.text):
                try:
                    module.lower(unit)
                except Stop as stop:
                    line = stop.span.line if stop.span else 1
                    yield unchecked("file", path, path, line, f"{stop.message} (line {line})")
                    continue
            if overlaps(job.ranges, unit.line, unit.end_line) and not overlaps(
                covered, unit.line, unit.end_line
            ):
                result = unread_declaration(path, unit)
                if result and result.name not in names:
                    near = [span] if is_own else self.project.reach([span])
                    if any(is_of_interest(self.request, one) for one in near):
                        names.add(result.name)
                        yield result

    def stage(self, project: Project, work: Callable[[], Result]) -> Result:
        with isolated(project, math.inf):
            return self.clock.run(work)

    def check(self, job: Job, reply: Reply) -> VerdictEvent:
        options, run = self.options, self.clock.run
        operator = run(partial(afresh, self.operators(job)[job.index], job.path))
        span, part = operator.span, concerned_part(self.request, self.operators(job)[job.index])
        earlier = (
            run(partial(counterpart, operator, self.change, self.base)) if self.change and self.base else None
        )
        verification, before = Sides(operator, earlier, self.change, options, run).measure(part is not None)
        result = OperatorResult(operator.name, span.path, span.line, operator.dialect, verification.verdict)
        about = OperatorEvent(options, self.change, operator.project, self.base, span.path, operator, before)
        event = VerdictEvent(**vars(about), verification=verification, result=result)
        if verification.questions:
            from analyzers.repair.slips import look_for_slips

            # With no slip found they stay questions, and the other faults stand.
            with suppress(Stop):
                self.stage(operator.project, partial(look_for_slips, event))
        result.verdict, result.orders = verification.verdict, verification.orders
        result.assumes, result.reason = verification.assumes, verification.reason
        result.unreached = verification.unreached
        has_new_calls = is_called(self.request, operator)
        if before is not None:
            result.mended = run(partial(compare_with_base, verification, before, has_new_calls))
        result.because = why_listed(self.request, operator, part)
        reply.report.operators.append(result)
        for one in [span, *operator.related]:
            comments = directives_at(self.project.text(one.path), one.line, one.end_line)
            reply.report.operators += misspelt_hints(one.path, comments)
        self.report(event, about, reply, None if part else RULES_ABOUT_CALLS)
        return event

    def report(
        self, event: VerdictEvent, about: OperatorEvent, reply: Reply, only: Sequence[str] | None
    ) -> None:
        operator, faults = event.operator, event.verification.faults
        findings: list[Finding] = []

        def keep(finding: Finding) -> None:
            finding.operator_path = finding.operator_path or operator.span.path
            findings.append(finding)
            if finding.rule in GRADIENT_RULES and finding.severity != "note":
                event.result.verdict, event.result.reason = "wrong", None
                shown = [one for one in findings if not self.is_ignored(one, operator)]
                self.save(Reply(Report(reply.report.operators, shown)))

        for hook, told in (("operator", about), ("verdict", event)):
            for rule in listeners(hook, self.options):
                if only is not None and rule.name not in only:
                    continue
                count = len(findings)
                if not (failure := self.consult(rule, hook, told, keep)):
                    continue
                own = [fault for fault in faults if fault.rule == rule.name]
                if not own:
                    reply.report.operators.append(unchecked_by(rule, operator.span, failure))
                elif len(findings) == count:
                    for fault in own:
                        keep(bare_finding(operator, fault, failure))
        reply.report.findings += [one for one in findings if not self.is_ignored(one, operator)]

    def examine(self, job: Job, reply: Reply) -> None:
        from analyzers.pipeline.plain import examined, new_flaws, result_of
        from analyzers.plain.findings import finding_of, offer_fix
        from analyzers.plain.samples import NoOperator

        try:
            examination = self.stage(
                self.project, partial(examined, job, self.project, self.base, self.change)
            )
        except NoOperator:
            if job.extras:
                raise
            return
        flaws = self.stage(self.project, lambda: list(new_flaws(examination, self.change)))
        pairs = [(finding_of(examination, one), one) for one in flaws if self.options.runs(one.rule)]
        pairs = [pair for pair in pairs if not self.is_ignored(pair[0], examination.subject.target)]
        reply.report.operators.append(
            self.stage(self.project, partial(result_of, examination, bool(pairs), bool(self.change)))
        )
        for finding, flaw in pairs:
            reply.report.findings.append(finding)
            with suppress(Stop):
                self.stage(self.project, partial(offer_fix, finding, examination, flaw))

    def remark(self, job: Job, reply: Reply) -> None:
        event = FileEvent(self.options, self.change, self.project.afresh(), self.base, job.path)
        findings: list[Finding] = []
        for rule in listeners("file", self.options):
            if failure := self.consult(rule, "file", event, findings.append):
                reply.report.operators.append(unchecked_by(rule, Span.of_lines(job.path, 1, 1), failure))
        reply.report.findings += [one for one in findings if not self.is_ignored(one)]

    def explain(self, job: Job, reply: Reply) -> None:
        from analyzers.explain import explain_operator

        reply.names = [operator.name for operator in self.operators(job)]
        if job.name in reply.names:
            event = self.check(replace(job, index=reply.names.index(job.name)), reply)
            work = partial(explain_operator, event, reply.report, **job.extras)
            reply.explanation = asdict(self.stage(event.project, work))

    def consult(self, rule: Rule, hook: str, event: FileEvent, keep: Callable[[Finding], None]) -> str | None:
        """Keeps each finding as soon as the rule gives it. Says why, if the rule did not finish."""

        def work() -> None:
            for finding in getattr(rule, hook)(event):
                keep(finding)

        try:
            self.stage(event.project, work)
        except (Exception, SystemExit) as error:
            # A rule that only remarks has nothing to say about code that cannot be interpreted.
            if isinstance(error, OutOfTime) or not isinstance(error, Stop) or rule.name in GRADIENT_RULES:
                return describe_failure(error, event.path)
        return None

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


def unchecked_by(rule: Rule, span: Span, failure: str) -> OperatorResult:
    return unchecked("rule", f"the rule {rule.name}", span.path, span.line, failure)


def bare_finding(operator: Operator, fault: Fault, failure: str) -> Finding:
    """For a fault whose own wording failed."""
    span, message = fault.span, f"`{operator.name}` has a faulty gradient\nThere are no details: {failure}."
    finding = Finding(fault.rule, fault.severity, span.path, span.line, span.end_line, operator.name, message)
    return replace(finding, status=fault.status, key=fault.key, grounds=fault.grounds)


def describe_failure(error: BaseException, path: str) -> str:
    if isinstance(error, Stop):
        where = f" (line {error.span.line})" if error.span and error.span.path == path else ""
        return error.message + where
    if isinstance(error, MemoryError | RecursionError):
        return "it needs more memory or deeper nesting than the budget allows"
    if os.environ.get("GRADVET_DEBUG"):
        traceback.print_exception(error)
    return f"gradvet failed on it ({type(error).__name__}: {str(error)[:200]})"
