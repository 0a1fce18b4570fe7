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

from analyzers.dialects.inputs import Fixed, Floats
from analyzers.dialects.operator import Operator
from analyzers.dialects.sampling import Data
from analyzers.dialects.shapes import RELATIONS
from analyzers.inputs.cases import Case, Probe
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import Trace


def used_part(values: Data, trace: Trace) -> int | None:
    """How many elements kernels touched, if that is some but not all."""
    touched = trace.launches.touched.values() if trace.launches else ()
    uses = [
        marks for data, marks in touched if data.size == values.size and np.may_share_memory(data, values)
    ]
    count = int(np.any(uses, axis=0).sum())
    return count if uses and count < values.size else None


def left_out(probe: Probe, trace: Trace) -> dict[str, int]:
    """The arguments of which kernels touched only a part, with the size of that part."""
    pairs = zip(probe.case.slots, probe.values, strict=True) if trace.launches else ()
    counts = ((slot.parameter, used_part(values, trace)) for slot, values in pairs)
    return {name: count for name, count in counts if count is not None}


def invented_bounds(operator: Operator, case: Case, trace: Trace) -> Unsupported | None:
    """Random numbers are no bounds of packed sequences, so an optional array is better left out."""
    optional = {one.name for one in operator.parameters if one.default is None and not one.choices}
    is_packed = trace.launches and (trace.launches.has_bounds or trace.launches.is_idle)
    if is_packed and any(one.parameter in optional for one in case.slots):
        return Unsupported("its kernels take the bounds of sequences from an invented array")
    return None


def tightened(case: Case, name: str, count: int) -> Iterator[Case]:
    """With an argument of as many elements as the kernels used, or a size that is that many."""
    spec = case.inputs[name]
    if isinstance(spec, Fixed) and count:
        yield case.changed({name: Fixed(count)})
    for relation, shape_of in RELATIONS.items() if isinstance(spec, Floats) else ():
        assert isinstance(spec, Floats)
        with suppress(IndexError):
            if prod(shape_of(case.main)) == count:
                yield case.changed({name: replace(spec, shape=relation)})
