"""Why a rule that meets no convention may be right all the same."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Omitted
from analyzers.inputs import naming_clues as clues
from analyzers.inputs.cases import Case
from analyzers.inputs.evidence import Evidence
from analyzers.interpreter.arrays import DType
from analyzers.ranks.bench import Bench, Play, is_same, shapes_of
from analyzers.ranks.conventions import Result, Search, Shown, agree, examine
from analyzers.ranks.roles import GUESSED, is_supplied
from analyzers.ranks.scenes import BATCHES, is_default, shown
from autograd_core.primitive import Trait

#: The structure that a caller may give an array without saying so.
DOMAINS = ("positive", "unit", "simplex", "unit norm", "binary", "symmetric")


def same_outputs(one: Play, other: Play) -> bool:
    if one.stop or other.stop or shapes_of(one.outputs) != shapes_of(other.outputs):
        return False
    return all(all(map(is_same, *pair)) for pair in zip(one.outputs, other.outputs, strict=True))


def suits_replicas(met: Shown) -> bool:
    """Whether a forward that is given equal inputs passes them on, or exchanges nothing at all."""
    forward = met.forward
    is_passed_on = all(any(is_same(y, x) for x in forward.values[0]) for y in forward.outputs[0])
    return not forward.has_messages and (not forward.met or (is_passed_on and not forward.gathers))


def is_negated(miss: Shown) -> bool:
    ratio = miss.ratio(miss.label) if miss.label else None
    return ratio is not None and bool(np.isclose(ratio, -1))


def intents(bench: Bench, miss: Shown) -> Iterator[str]:
    """The signs that it is not meant to be the derivative."""
    assert miss.label is not None and miss.backward is not None
    forward, scene, (written, wanted) = miss.forward, miss.scene, miss.pooled(miss.label)
    if not wanted.any() or Trait.PIECEWISE_CONSTANT in forward.trace.traits:
        yield "the forward rounds, or is flat"
    if not written.any():
        yield "the backward gives zeros, as for a gradient that is stored elsewhere"
    if miss.backward.trace.draws:
        yield "it draws random numbers"
    passed_on = (
        any(is_same(output, value) for value in forward.values[rank])
        for rank, some in enumerate(forward.outputs)
        for output in some
    )
    if all(passed_on) and np.isfinite(written).all():
        yield "the forward only passes its input on"
    scaled = examine(bench, replace(scene, upstream_scale=-30), miss.convention)
    if miss.label in scaled.labels and np.isfinite(written).all():
        other = scaled.pooled(miss.label)[0]
        if not agree(other, -30 * written).all() and not agree(other, written).all():
            yield "the backward is not linear in the upstream gradient"
    for name, spec in scene.case.inputs.items():
        if isinstance(spec, Fixed) and type(spec.value) in (int, float):
            moved = replace(scene, case=scene.case.changed({name: Fixed(spec.value * 2 + 1)}))
            again = examine(bench, moved, miss.convention)
            is_felt = miss.label in again.labels and not is_same(again.pooled(miss.label)[0], written)
            if is_felt and same_outputs(forward, again.forward):
                yield f"only the backward depends on `{name}`"


def inventions(bench: Bench, evidence: Evidence, miss: Shown) -> Iterator[str]:
    """What gradvet had to make up, and may have made up wrongly."""
    case, play = miss.scene.case, miss.backward or miss.forward
    if play.mesh.axes > 1:
        yield f"how its {play.mesh.axes} groups lie to each other"
    yield from (f"the outcome of line {span.line}" for span in play.trace.guessed)
    yield from (f"`{name}` = {axis}" for name, axis in play.mesh.groups.made_up.items())
    indices = [slot for slot in case.slots if not isinstance(slot.spec, Floats)]
    for parameter in bench.operator.parameters:
        name, spec = parameter.name, case.inputs[parameter.name]
        if name in evidence.hinted | evidence.witnessed or is_default(spec, parameter.default):
            continue
        kind = clues.kind_by_name(name)
        if isinstance(spec, Fixed) and type(spec.value) is int:
            is_plain = kind == "sentinel" or (evidence.axes == {name} and spec.value >= 0)
        elif is_supplied(spec):
            is_plain = not is_supplied(spec, *GUESSED)
        elif isinstance(spec, Fixed):
            is_plain = isinstance(spec.value, bool | float | str | DType | None)
        elif isinstance(spec, Floats):
            # What gets no gradient may be a count, or a statistic of another input.
            is_plain = name in miss.labels if miss.wanted else len(miss.scene.floats) == 1
        else:
            is_plain = not indices or (len(indices) == 1 and kind in ("index", "mask"))
        if not is_plain:
            yield f"`{name}`" + f" = {shown(spec, case)}" * isinstance(spec, Fixed | Omitted)


def rescue(bench: Bench, evidence: Evidence, miss: Shown) -> str | None:
    """The narrower inputs on which it does meet a convention, worded to follow "when"."""
    for words, case in narrower(evidence, miss.scene.case):
        scene = replace(miss.scene, case=case)
        if case.main == miss.scene.case.main:
            found = [examine(bench, scene, miss.convention)]
        else:
            found = Search(bench, [replace(scene, width=2), replace(scene, width=3)]).find() or []
        if (
            found
            and found[0].result is Result.AGREES
            and any(some.any() for some in found[0].wanted[0].values())
        ):
            return words
    return None


def narrower(evidence: Evidence, case: Case) -> Iterator[tuple[str, Case]]:
    for shape in BATCHES if evidence.primary not in evidence.hinted else ():
        if len(shape) != len(case.main):
            yield f"`{evidence.primary}` has {len(shape)} axes", replace(case, main=shape)
    for name, spec in case.inputs.items():
        others: list[tuple[str, Input]] = []
        if isinstance(spec, Floats) and spec.domain == "real":
            others = [(clues.domain_in_words(name, one), replace(spec, domain=one)) for one in DOMAINS]
        elif isinstance(spec, Integers):
            others = [(f"`{name}` is a permutation", replace(spec, distinct=True))]
        yield from (
            (words, case.changed({name: one})) for words, one in others if name not in evidence.hinted
        )
