"""What the four rules that report the verifier's faults have in common."""

from __future__ import annotations

from collections.abc import Iterator

from analyzers.results import Finding
from analyzers.rules.base import Rule, VerdictEvent


class GradientRule(Rule):
    def verdict(self, event: VerdictEvent) -> Iterator[Finding]:
        for fault in event.verification.faults:
            if fault.rule != self.name:
                continue
            outcome = fault.outcome
            what = fault.breach or (
                outcome and f"{outcome.form}: d/d{outcome.parameter} is {outcome.got}, not {outcome.expected}"
            )
            inputs = outcome and f"{outcome.problem.probe.kind} {outcome.problem.probe.case.describe()}"
            if outcome and not fault.breach and outcome.form != "primal":
                inputs = f"{inputs} at {outcome.problem.point[outcome.variable][outcome.element]}"
            message = f"Order {fault.order} {fault.mode} of `{event.operator.name}` {what} when {fault.condition}; {inputs}"
            span = fault.span
            yield self.finding(
                span.path,
                span.line,
                span.end_line,
                message,
                event.operator.name,
                severity=fault.severity,
                status=fault.status,
                key=fault.key,
            )
