"""Looks for the small checked edit that would give a disagreement grounds."""

from __future__ import annotations

from dataclasses import replace

from analyzers.events import VerdictEvent
from analyzers.interpreter.outcomes import OutOfTime
from analyzers.policy import grounds_of
from analyzers.repair.findings import Repair
from analyzers.verify.kernel_memory import RULE

MOST_QUESTIONS = 2


def look_for_slips(event: VerdictEvent) -> None:
    verification = event.verification
    open_ones = [
        one
        for one in verification.questions
        if grounds_of(replace(one.facts, slip=True)) and one.rule != RULE and not one.on_ranks
    ]
    for fault in open_ones[:MOST_QUESTIONS]:
        try:
            fix = Repair(event, fault).fix(small=True)
        except OutOfTime:
            break
        except Exception:
            continue  # The question stands, and so do the operator's other findings.
        fault.fix = fix if fix and fix.is_safe else None
        fault.facts = replace(fault.facts, slip=fix is not None)
    verification.conclude()
