"""The fix for a kernel that takes its upstream gradient to be contiguous."""

from __future__ import annotations

from analyzers.events import VerdictEvent
from analyzers.repair.confirming import confirmation
from analyzers.repair.search import Fix
from analyzers.repair.source import Source
from analyzers.syntax import tree
from analyzers.verify.faults import Fault


def made_contiguous(event: VerdictEvent, fault: Fault) -> Fix | None:
    outcome, rule = fault.outcome, event.operator.rules[0].node
    if outcome is None or not outcome.trace.launches or outcome.problem.probe.upstream_layout == "contiguous":
        return None
    first = rule.body[bool(tree.docstring(rule.body))]
    names = [one.name for one in rule.parameters[1:] if one.kind == "plain"][: len(outcome.outputs)]
    source, indent = Source(event.project, first.span.path), " " * first.span.column
    lines = "".join(f"{name} = {name}.contiguous()\n{indent}" for name in names)
    splices = [source.insertion(source.extent(first)[0], lines)]
    return Fix(splices, ["contiguous"]) if names and confirmation(event, fault, splices) else None
