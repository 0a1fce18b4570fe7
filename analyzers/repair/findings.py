"""Turns a fault into a finding."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from analyzers.coverage import tested_order
from analyzers.events import VerdictEvent
from analyzers.repair.blame import Blame
from analyzers.repair.counterexample import evidence_of
from analyzers.repair.patterns import pattern_of
from analyzers.repair.search import Fix, Search
from analyzers.repair.shrinking import shrink
from analyzers.repair.source import line_edits
from analyzers.repair.watching import Watch
from analyzers.repair.wording import message_of
from analyzers.results import Finding, Suggestion
from analyzers.runtime.contract import Offence
from analyzers.syntax.tree import Span
from analyzers.testgen import test_for
from analyzers.verify.compare import Status
from analyzers.verify.faults import Fault


def first_draft(event: VerdictEvent, fault: Fault) -> Finding:
    """The finding as far as it takes no search."""
    verification, span = event.verification, fault.span
    promised = fault.severity == "note" and tested_order(event) >= fault.order
    pattern = pattern_of(verification, fault)
    message = message_of(verification, fault, pattern, promised)
    severity = "error" if promised else fault.severity
    finding = Finding(fault.rule, severity, span.path, span.line, span.end_line, event.operator.name, message)
    finding.status, finding.key, finding.evidence = fault.status, fault.key, {"pattern": pattern.name}
    return finding


def refine(finding: Finding, event: VerdictEvent, fault: Fault) -> None:
    """Adds the counterexample, moves the finding to the expression at fault, and looks for a fix."""
    verification, outcome = event.verification, fault.outcome
    small = shrink(verification, fault)
    if outcome is None or small is None:
        return
    if outcome.status is not Status.AGREES:
        finding.evidence |= evidence_of(small)
    if finding.severity != "note" and outcome.status is not Status.AGREES:
        test = test_for(verification, replace(fault, outcome=small), fault.order)
        finding.evidence |= {"test": test} if test else {}
    is_added = partial(adds, event)
    blame = Blame(Watch(outcome), is_added)
    span = (Blame(Watch(small), is_added) if outcome.status is Status.NOT_FINITE else blame).span()
    # What raises or overwrites has its place already.
    placed = outcome.stop is not None or fault.offence in (Offence.OVERWRITES, Offence.UNWRITTEN)
    borrowed = not placed and span is not None and not is_added(span) and is_borrowed(event, fault, span)
    if span and span.path and not placed and not borrowed:
        finding.path, finding.line, finding.end_line = span.path, span.line, span.end_line
    if finding.status == "new" and finding.severity != "note":
        search = Search(event, fault, is_added)
        fix = search.rewiring if borrowed else search.extend(blame, pattern_of(verification, fault))
        if fix:
            offer(finding, event, fix)


def adds(event: VerdictEvent, span: Span) -> bool:
    return bool(span.path) and not event.added(span.path).isdisjoint(range(span.line, span.end_line + 1))


def is_borrowed(event: VerdictEvent, fault: Fault, blamed: Span) -> bool:
    """Whether the dialect blames the declaration that picks the rule, which is another operator's."""
    rules = [rule.node.span for rule in event.operator.rules]
    is_rule = any(fault.span.holds(rule) or rule.holds(fault.span) for rule in rules)
    return bool(rules) and not is_rule and not fault.span.holds(blamed) and not blamed.path.endswith(".py")


def offer(finding: Finding, event: VerdictEvent, fix: Fix) -> None:
    edits = line_edits(event.project, fix.splices)
    first = edits[0]
    finding.path, finding.line, finding.end_line = first.path, first.line, first.end_line
    finding.evidence["fix"] = fix.kinds
    if "count" in fix.kinds:
        finding.message += f"\nThe fix assumes that {' and '.join(fix.assumes)}." * bool(fix.assumes)
    if len(edits) == 1:
        finding.suggestion = Suggestion(first.line, first.end_line, first.text)
    else:
        finding.edits = edits
