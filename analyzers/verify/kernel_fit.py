"""Whether arguments fit each other, where only a kernel reads them.

A kernel checks no shapes. One that is too small shows as a stray access, and one too large as elements
that no program touches.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import prod

import numpy as np

from analyzers.dialects.inputs import Floats
from analyzers.inputs.cases import Case
from analyzers.inputs.evidence import Evidence
from analyzers.inputs.shapes import RELATIONS
from analyzers.verify.compare import Outcome


def left_out(outcome: Outcome) -> dict[str, int]:
    """The arguments of which the forward's kernels touched only a part, with the size of that part."""
    launches, probe = outcome.forward_trace.launches, outcome.problem.probe
    found = {}
    for slot, values in zip(probe.case.slots, probe.values, strict=True) if launches else ():
        assert launches is not None
        uses = [
            marks
            for data, marks in launches.touched.values()
            if data.size == values.size and np.may_share_memory(data, values)
        ]
        if uses and (count := int(np.any(uses, axis=0).sum())) < values.size:
            found[slot.parameter] = count
    return found


def misfits(outcome: Outcome, evidence: Evidence) -> list[str]:
    """Those of them whose shape is only a guess."""
    return [name for name in left_out(outcome) if name not in evidence.witnessed | evidence.settled]


def is_unlike_real_calls(outcome: Outcome, evidence: Evidence) -> bool:
    launches = outcome.trace.launches
    return launches is not None and (launches.is_irregular or bool(misfits(outcome, evidence)))


def tightened(case: Case, name: str, count: int) -> Iterator[Case]:
    """With an argument of as many elements as the kernels used."""
    spec = case.inputs[name]
    for relation, shape_of in RELATIONS.items() if isinstance(spec, Floats) else ():
        assert isinstance(spec, Floats)
        with suppress(IndexError):
            if prod(shape_of(case.main)) == count:
                yield case.changed({name: replace(spec, shape=relation)})
