"""Whether a probe of kernels is like a call that someone makes."""

from __future__ import annotations

import numpy as np

from analyzers.dialects.inputs import Integers
from analyzers.inputs.evidence import Evidence
from analyzers.inputs.fitting import left_out
from analyzers.verify.compare import Outcome, Status


def untouched(outcome: Outcome) -> dict[str, int]:
    return left_out(outcome.problem.probe, outcome.forward_trace)


def unfelt(outcome: Outcome) -> dict[str, int]:
    """The same, and where the kernels get a copy, the part on which the outputs depend."""
    pairs = zip(outcome.problem.variables, outcome.reference, strict=False)
    counts = {one.parameter or "": (int(np.count_nonzero(slope)), slope.size) for one, slope in pairs}
    partial = {name: count for name, (count, size) in counts.items() if 0 < count < size}
    return (partial if outcome.status is not Status.AGREES else {}) | untouched(outcome)


def misfits(outcome: Outcome, evidence: Evidence) -> list[str]:
    """The arguments whose shape is only a guess, and of which the forward's kernels touched only a part."""
    return [name for name in untouched(outcome) if name not in evidence.witnessed | evidence.settled]


def is_unlike_real_calls(outcome: Outcome, evidence: Evidence) -> bool:
    launches = outcome.trace.launches
    if launches is None:
        return False
    drawn = {one.parameter for one in outcome.problem.probe.case.slots if isinstance(one.spec, Integers)}
    has_random_bounds = launches.has_bounds and not drawn <= evidence.settled
    return launches.is_irregular or has_random_bounds or bool(misfits(outcome, evidence))
