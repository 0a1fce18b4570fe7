"""The evidence on an operator's arguments: hints, the signature, witnessed calls, usage and names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from typing import Any

from analyzers.dialects.hints import declared_inputs
from analyzers.dialects.inputs import Fixed, Floats, Several
from analyzers.dialects.operator import Arguments, Operator
from analyzers.dialects.shapes import IMAGE_SHAPES, LAYOUT_SIZES, MAIN_SHAPES
from analyzers.inputs import naming_clues as clues
from analyzers.inputs.evidence import Choice, Evidence, Support
from analyzers.inputs.guessing import Guess
from analyzers.inputs.usage import Reader, Usage
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.outcomes import Unsupported


def gather(operator: Operator, calls: Sequence[Arguments] = (), tied: Set[str] = frozenset()) -> Evidence:
    """`calls` hold what witnessed calls pass, and `tied` the integers among that which equal a size."""
    hints = declared_inputs(operator.project, [operator.span, *operator.related])
    names = [parameter.name for parameter in operator.parameters]
    if unknown := [name for name in hints if name not in names]:
        message = (
            f"the `gradvet: inputs` comment names `{unknown[0]}`, but the parameters are {', '.join(names)}"
        )
        raise Unsupported(message, operator.span)
    evidence = Evidence(hinted=set(hints), shapes=list(operator.shapes or MAIN_SHAPES))
    evidence.is_tied = bool(tied)
    open_names = [one.name for one in operator.parameters if not one.choices and one.name not in hints]
    reader = Reader(operator) if open_names else None
    for parameter in operator.parameters:
        name = parameter.name
        values = [call[name] for call in calls if name in call]
        if reader is None or name not in open_names:
            evidence.choices[name] = [
                Choice(one, Support.STATED) for one in hints.get(name, parameter.choices)
            ]
            evidence.settled.add(name)
        else:
            evidence.called, evidence.fixed_layout = reader.called, bool(reader.sizes) and not operator.public
            evidence.side_ranks[name] = reader.usage[name].ranks_tested | reader.derived_ranks
            options = unique(Guess(operator, parameter, reader.usage[name], values, evidence).choices())
            doubtful = [replace(one, support=min(one.support, Support.POSSIBLE)) for one in options]
            evidence.choices[name] = doubtful if name in tied else options
        if evidence.primary is None and isinstance(evidence.choices[name][0].input, Floats | Several):
            evidence.primary = name
            if reader is not None and name in open_names:
                note_shapes(evidence, reader.usage[name], values, name, operator.prose)
    firsts = {name: some[0].input for name, some in evidence.choices.items()}
    if isinstance(tree := firsts.get(evidence.primary or ""), Several) and tree.keys:
        # The main shape is that of the data, not of a tree of parameters before it.
        data = (name for name, spec in firsts.items() if isinstance(spec, Floats) and spec.shape == "same")
        evidence.primary = next(data, evidence.primary)
    return evidence


def note_shapes(evidence: Evidence, usage: Usage, values: list[Any], name: str, prose: str) -> None:
    seen = [
        tuple(min(size, 4 + axis) for axis, size in enumerate(one.shape))
        for one in values
        if isinstance(one, Array)
    ]
    stated = usage.rank or clues.documented_rank(name, prose)
    evidence.ranks = {stated} if stated else set()
    preferred = evidence.ranks or {len(shape) for shape in seen}
    evidence.ranks_tested = usage.ranks_tested
    preferred = preferred or usage.ranks_tested
    layouts = [(2, size) for size in LAYOUT_SIZES[1:]] * evidence.fixed_layout
    images = IMAGE_SHAPES * any(clues.CONVOLVES.search(name) for name in evidence.called)
    evidence.shapes = list(dict.fromkeys([*images, *layouts, *evidence.shapes, *seen]))
    evidence.shapes.sort(key=lambda shape: len(shape) not in preferred)


def unique(choices: Iterable[Choice]) -> list[Choice]:
    """The first of each, with the best support that any of them has."""
    found: dict[str, Choice] = {}
    for choice in choices:
        key = (
            repr(choice.input) if not isinstance(choice.input, Fixed) else clues.value_key(choice.input.value)
        )
        earlier = found.get(key, choice)
        found[key] = replace(earlier, support=max(earlier.support, choice.support))
    return list(found.values())
