"""Turns a fault into a finding."""

from __future__ import annotations

from analyzers.repair.counterexample import evidence_of
from analyzers.repair.patterns import pattern_of
from analyzers.repair.shrinking import shrink
from analyzers.repair.wording import message_of
from analyzers.results import Finding
from analyzers.rules.base import VerdictEvent
from analyzers.verify.faults import Fault


def first_draft(event: VerdictEvent, fault: Fault) -> Finding:
    verification, span = event.verification, fault.span
    pattern = pattern_of(verification, fault)
    message = message_of(verification, fault, pattern)
    finding = Finding(
        fault.rule, fault.severity, span.path, span.line, span.end_line, event.operator.name, message
    )
    finding.status, finding.key, finding.evidence = fault.status, fault.key, {"pattern": pattern.name}
    return finding


def refine(finding: Finding, event: VerdictEvent, fault: Fault) -> None:
    if small := shrink(event.verification, fault):
        finding.evidence |= evidence_of(small)
