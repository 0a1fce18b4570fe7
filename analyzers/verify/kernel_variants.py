"""The cases that matter for kernels: more rows than programs, a second block, other tunings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Several
from analyzers.inputs.cases import Case
from analyzers.inputs.evidence import Evidence, Support
from analyzers.inputs.shapes import resolve
from analyzers.interpreter.launches import Launches, Tuning
from analyzers.verify.variants import Variant

#: Odd, and more than twice the device's multiprocessors.
SEVERAL = 11
#: How far into the second block a size reaches.
OVERHANG = 3
#: A size that every block and product may have.
REGULAR = 16
MOST_ELEMENTS = 12_000
TUNINGS = {Tuning.LARGEST: "its largest blocks", Tuning.MIDDLE: "blocks of a middle size"}


def resized(base: Case, old: int, new: int, evidence: Evidence) -> Case | None:
    """With one size changed wherever it stands. None if that is too large to probe."""

    def sizes(shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(new if size == old else size for size in shape)

    def changed(spec: Input) -> Input:
        if isinstance(spec, Several):
            return replace(spec, items=tuple(map(changed, spec.items)))
        if isinstance(spec, Floats | Integers | Mask) and isinstance(spec.shape, tuple):
            return replace(spec, shape=sizes(spec.shape))
        return Fixed(new) if evidence.is_tied and spec == Fixed(old) else spec

    case = replace(
        base, main=sizes(base.main), inputs={name: changed(one) for name, one in base.inputs.items()}
    )
    count = sum(prod(resolve(slot.spec.shape, case.main)) for slot in case.slots)
    return case if count <= MOST_ELEMENTS else None


def kernel_variants(base: Case, evidence: Evidence, seen: Launches | None) -> Iterator[Variant]:
    if seen is None:
        return
    for tuning, words in list(TUNINGS.items())[: max(seen.configurations - 1, 0)]:
        yield Variant(replace(base, tuning=tuning), Support.STATED, f"the autotuner takes {words}", "example")
    if evidence.hinted:
        return
    shapes = [base.main, *(resolve(slot.spec.shape, base.main) for slot in base.slots)]
    present = list(dict.fromkeys(size for shape in shapes for size in reversed(shape) if size > 1))
    # A block that is much longer than every axis is of a fixed length.
    fixed = sorted((one for one in seen.extents if one >= 2 * max(present, default=1)), reverse=True)
    wanted = [[REGULAR] * seen.is_irregular, [SEVERAL], [one + OVERHANG for one in fixed]]
    for options in wanted:
        for old in present:
            cases = (resized(base, old, new, evidence) for new in options if new > old)
            if case := next(filter(None, cases), None):
                yield Variant(case, Support.LIKELY, f"called with {case.describe()}", "example")
