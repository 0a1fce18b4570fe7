"""Chooses an entry's inputs: from its family, its schema, its OpInfo, and the formulas that call it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Any

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Several
from analyzers.dialects.operator import Arguments
from analyzers.dialects.torch_yaml.arguments import Shape, layouts, sample, values_for
from analyzers.dialects.torch_yaml.aten import Aten
from analyzers.dialects.torch_yaml.examples import examples_for
from analyzers.dialects.torch_yaml.formulas import Formulas, Saved
from analyzers.dialects.torch_yaml.opinfo import OpInfo
from analyzers.dialects.torch_yaml.samples import samples_of
from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import MISSING
from analyzers.runtime.engine import is_inexact

Call = dict[str, Input]
_MOST_GUESSES = 12
#: Of an OpInfo's samples, and of the calls that other formulas make.
_MOST_WITNESSED = 8


@dataclass
class Inputs:
    base: Call
    #: The main shapes, where sizes follow one.
    shapes: list[Shape] = field(default_factory=list)
    #: For each option, the other values that the forward takes with the rest of `base`.
    options: dict[str, list[Input]] = field(default_factory=dict)
    examples: list[Call] = field(default_factory=list)

    @property
    def main(self) -> Shape:
        return self.shapes[0] if self.shapes else ()

    def calls(self) -> Iterator[Call]:
        yield self.base
        yield from self.examples
        yield from (self.base | {name: value} for name, values in self.options.items() for value in values)


def sampled(call: Call, main: Shape = ()) -> Arguments:
    return {name: sample(kind, main) for name, kind in call.items()}


class Chooser:
    def __init__(self, formulas: Formulas, opinfos: Iterable[OpInfo] = ()) -> None:
        self.formulas, self.opinfos = formulas, opinfos
        self.entry, self.schema, self.checkout = formulas.entry, formulas.schema, formulas.aten.checkout
        #: Why the forward could not be run, where that may be no fault of the arguments.
        self.gap: Unsupported | None = None

    def result(self, call: Call, main: Shape = ()) -> list[Array]:
        """Empty if the forward does not take these arguments."""
        try:
            outputs = self.formulas.outputs(self.formulas.given(sampled(call, main)))
        except Unsupported as stop:
            self.gap = self.gap or stop
            return []
        except (Raised, IndexError, ValueError):
            return []
        return leaves(self.formulas.live(outputs))

    def choose(self) -> Inputs:
        if next(self.formulas.aten.implementations(self.schema), None) is None:
            raise Unsupported(
                f"the forward `{self.schema.name}` has no code that gradvet can read", self.entry.span
            )
        family = self.valid(filter(None, map(self.completed, examples_for(self.schema))))
        inputs = self.with_flags(family) if family else self.guessed()
        witnessed = self.valid(
            self.called_by_formulas() if "backward" in self.schema.name else self.from_opinfos()
        )
        if inputs is None and not witnessed:
            raise self.gap or Unsupported("no arguments were found that its forward takes", self.entry.span)
        inputs = inputs or Inputs(witnessed[0])
        inputs.examples += witnessed
        return inputs

    def valid(self, calls: Iterable[Call]) -> list[Call]:
        distinct = {repr(call): call for call in calls}
        return [call for call in distinct.values() if self.result(call)]

    def completed(self, example: Call) -> Call | None:
        call = {}
        for each in self.schema.arguments:
            spare = [*values_for(each, self.entry), *[None] * each.type.endswith("?")]
            if each.name not in example and not spare:
                return None
            call[each.name] = example.get(each.name) or Fixed(
                spare[0] if each.default is not MISSING or not each.type.endswith("?") else None
            )
        return None if self.schema.bind([], sampled(call)) is None else call

    def with_flags(self, family: list[Call]) -> Inputs:
        """A flag that the family does not name may be set freely."""
        named = {name for example in examples_for(self.schema) for name in example}
        flags = {
            each.name: [not spec.value]
            for each in self.schema.arguments
            if each.type == "bool"
            and each.name not in named
            and isinstance(spec := family[0][each.name], Fixed)
            if len(values_for(each, self.entry)) > 1
        }
        return Inputs(family[0], [], self.accepted(flags, family[0], ()), family[1:])

    def accepted(self, options: dict[str, list[Any]], base: Call, main: Shape) -> dict[str, list[Input]]:
        return {
            name: [
                one
                for one in map(Fixed, values)
                if one != base[name] and self.result(base | {name: one}, main)
            ]
            for name, values in options.items()
        }

    def guessed(self) -> Inputs | None:
        arguments, entry = self.schema.arguments, self.entry
        options = {each.name: values_for(each, entry) for each in arguments if not each.is_tensor}
        # What a backward operator takes besides its variables has to come from the forward.
        is_tied = any(
            each.is_list or (each.is_tensor and each.name not in entry.differentiated) for each in arguments
        )
        if not all(options.values()) or ("backward" in entry.name and is_tied):
            return None
        guesses = [
            dict(zip(options, map(Fixed, each), strict=True))
            for each in islice(product(*options.values()), _MOST_GUESSES)
        ]
        for main, tensors in layouts(entry):
            for guess in guesses:
                base: Call = {**tensors, **guess}
                if self.result(base, main):
                    base = {each.name: base[each.name] for each in arguments}
                    shapes = [
                        one for one, same in layouts(entry) if same == tensors and self.result(base, one)
                    ]
                    return Inputs(base, shapes, self.accepted(options, base, main))
        return None

    def from_opinfos(self) -> list[Call]:
        """Some of each, since an OpInfo's variants differ in their options."""
        usable = [info for info in self.opinfos if not info.is_known_to_fail]
        found = []
        for info in usable:
            calls = samples_of(self.checkout, info, self.entry)
            calls = [one for one in calls if any(isinstance(spec, Floats | Several) for spec in one.values())]
            found += _spread(calls, max(_MOST_WITNESSED // len(usable), _MOST_WITNESSED // 2))
        return found

    def called_by_formulas(self) -> list[Call]:
        aten = Aten(self.checkout)
        for entry in islice(self.checkout.listing.callers(self.schema.name), 2):
            caller = Formulas(aten, entry)
            with suppress(Raised, Unsupported):
                inputs = Chooser(caller).choose()
                calls = (
                    self.watched(caller, call, inputs.main)
                    for call in islice(inputs.calls(), _MOST_WITNESSED)
                )
                if found := [each for some in calls for each in some]:
                    return found
        return []

    def watched(self, caller: Formulas, call: Call, main: Shape) -> Iterator[Call]:
        """The calls of this operator that the backward of another makes."""
        seen = caller.aten.watched[self.schema.name] = []
        arguments = sampled(call, main)
        outputs = caller.outputs(arguments)
        with suppress(Raised, Unsupported):
            upstream = [
                each.like(each.tensor) if is_inexact(each) else None for each in leaves(caller.live(outputs))
            ]
            caller.pullback(arguments, arguments, outputs, frozenset(arguments))(upstream)
        for named in (named for schema, named in seen if schema.overload == self.schema.overload):
            if named.keys() != {each.name for each in self.schema.arguments}:
                continue
            shared = {
                own: name
                for name, value in named.items()
                for own in arguments
                if isinstance(value, Array) and value is arguments[own]
            }
            found: Call = {name: Fixed(value) for name, value in named.items()}
            for name, value in named.items():
                if not isinstance(value, Array) or not is_inexact(value):
                    continue
                own = next((call[own] for own in shared if shared[own] == name), None)
                if name in self.entry.differentiated:
                    found[name] = (
                        replace(own, shape=value.shape) if isinstance(own, Floats) else Floats(value.shape)
                    )
                elif output := next((key for key, each in outputs.items() if each is value), None):
                    found[name] = Fixed(Saved(caller, output, arguments, shared))
            yield found


def _spread(calls: list[Call], count: int) -> list[Call]:
    """A few, from all along the list. One with an empty tensor has no value to compare, but may raise."""
    empty = [
        call
        for call in calls
        if any(
            isinstance(spec, Floats) and 0 in spec.shape
            for spec in call.values()
            if not isinstance(getattr(spec, "shape", ()), str)
        )
    ]
    full = [call for call in calls if not any(call is each for each in empty)]
    return [*full[:: -(-len(full) // count) or 1], *empty[:1]]


def as_complex(call: Call, names: Iterable[str]) -> Call:
    def changed(spec: Input) -> Input:
        if isinstance(spec, Several):
            return replace(spec, items=tuple(map(changed, spec.items)))
        return replace(spec, complex=True) if isinstance(spec, Floats) else spec

    return call | {name: changed(call[name]) for name in names}


def emptied(base: Call, main: Shape) -> Call | None:
    """With nothing along the first axis. Every operator takes that, if its forward does."""
    floats = {name: spec for name, spec in base.items() if isinstance(spec, Floats) and spec.shape == "same"}
    empty = {name: replace(spec, shape=(0, *main[1:])) for name, spec in floats.items()}
    return base | empty if empty and len(main) > 1 else None


def with_complex_operand(base: Call, floats: list[str], options: dict[str, list[Input]]) -> list[Call]:
    """Beside a complex operand, a real one may take values that the real function does not."""
    alone = [as_complex(base, [name]) for name in floats]
    negatives = [
        {name: spec}
        for name, specs in options.items()
        for spec in specs
        if isinstance(spec, Fixed) and isinstance(spec.value, float) and spec.value < 0
    ]
    return [*alone[: len(alone) * (len(alone) > 1)], *(call | each for call in alone for each in negatives)]


def with_integer_operand(base: Call) -> list[Call]:
    return [base | {"other": Integers(low=low, high=low + 3)} for low in (1, -3)]
