"""The cases next to one on which the code stopped: what to try instead, likeliest first."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Omitted, Several
from analyzers.dialects.operator import Operator
from analyzers.dialects.shapes import BROADCASTS, LAYOUTS, RELATIONS, Sizes
from analyzers.inputs.cases import Case
from analyzers.inputs.evidence import Evidence, Support
from analyzers.interpreter.arrays import DTYPES
from analyzers.interpreter.outcomes import Cause, OutOfReach, Raised, Stop
from analyzers.interpreter.state import Trace
from analyzers.runtime.contract import Breach, Offence, WrongShape
from analyzers.syntax import tree

#: Where a forward that is not finite on all reals may be.
NARROWER = (
    "positive",
    "signed unit",
    "unit",
    "small",
    "above one",
    "negative",
    "positive definite",
    "positive spectrum",
)
DOMAINS_BY_CAUSE: dict[Cause | None, str] = {
    Cause.SINGULAR_MATRIX: "positive definite",
    Cause.NOT_A_PROBABILITY: "unit",
}
#: How arguments that go together, such as a weight and a bias, may all be smaller than the main one.
SHARED_RELATIONS = ("last", "channel", "scalar")
#: What code that refuses a dtype takes instead, where its test does not spell that out.
NARROW_FLOATS = ("float32", "bfloat16")
#: A number in an assertion up to this may be a size that it insists on.
LARGEST_ASSERTED_SIZE = 512


@dataclass(frozen=True)
class Setback:
    stop: Stop | None
    trace: Trace
    #: The forward ran.
    in_rule: bool

    @property
    def is_refusal(self) -> bool:
        return isinstance(self.stop, Raised) and self.stop.deliberate

    @property
    def terms(self) -> list[tree.Node]:
        """The parts of the assertion that failed, or of the test above the `raise`."""
        tests = [one.test for one in list(self.trace.executed)[-2:] if isinstance(one, tree.Assert | tree.If)]
        return list(tree.walk(*tests[-1:])) if self.is_refusal else []


def is_miscount(stop: Stop | None) -> bool:
    """A breach that no other kind or shape of argument would excuse."""
    return (
        isinstance(stop, Breach)
        and not isinstance(stop, WrongShape)
        and stop.kind is not Offence.NOT_AN_ARRAY
    )


def in_turn(*lists: Iterator[Case] | Sequence[Case]) -> Iterator[Case]:
    return filter(None, chain.from_iterable(zip_longest(*lists)))


class Moves:
    def __init__(self, operator: Operator, evidence: Evidence) -> None:
        self.operator, self.evidence = operator, evidence

    def past(self, case: Case, setback: Setback, shapes: Sequence[Sizes]) -> Iterator[Case]:
        stop = setback.stop
        if isinstance(stop, WrongShape) and stop.kind is Offence.COMPLEX:
            yield from self.made_complex(case)
        yield from self.as_asserted(case, setback)
        names = self.suspects_first(case, stop)
        lists = [self.changes(case, name, setback) for name in names]
        if not isinstance(stop, OutOfReach):
            lists.insert(min(1, len(lists)), (replace(case, main=shape) for shape in shapes))
            lists.append(self.sides_together(case))
        yield from in_turn(*lists)
        if setback.in_rule and setback.is_refusal:
            others = (name for name in names if name != self.evidence.primary)
            yield from (replace(case, constant=case.constant | {name}) for name in others)

    def open_arrays(self, case: Case) -> dict[str, Floats]:
        """The float arrays that no hint or signature settles."""
        return {
            name: spec
            for name, spec in case.inputs.items()
            if isinstance(spec, Floats) and name not in self.evidence.settled
        }

    def as_asserted(self, case: Case, setback: Setback) -> Iterator[Case]:
        """With the sizes, dtypes and device that a failed assertion names."""
        for node in setback.terms:
            if isinstance(node, tree.Constant) and type(size := node.value) is int and case.main:
                for axis in (
                    dict.fromkeys((len(case.main) - 1, 0)) if 2 < size <= LARGEST_ASSERTED_SIZE else ()
                ):
                    yield replace(case, main=(*case.main[:axis], size, *case.main[axis + 1 :]))
            elif isinstance(node, tree.Attribute) and node.name in DTYPES and DTYPES[node.name].kind == "f":
                yield self.in_dtype(case, node.name)
        if setback.is_refusal and setback.trace.reads_dtype:
            yield from (self.in_dtype(case, dtype) for dtype in NARROW_FLOATS)
        if setback.trace.reads_device:
            is_on_gpu = (case.device or self.operator.project.device) == "cuda"
            yield replace(case, device="cpu" if is_on_gpu else "cuda")

    def in_dtype(self, case: Case, dtype: str) -> Case:
        arrays = self.open_arrays(case)
        return case.changed({name: replace(spec, dtype=dtype) for name, spec in arrays.items()})

    def suspects_first(self, case: Case, stop: Stop | None) -> list[str]:
        span = stop.span if stop else None
        text = tree.source_of(span, self.operator.project.text(span.path)) if span and span.path else ""
        mentioned = set(re.findall(r"\w+", text))
        return sorted(case.inputs, key=lambda name: (name == self.evidence.primary, name not in mentioned))

    def narrowed(self, case: Case) -> Iterator[Case]:
        free = {
            name: spec
            for name, spec in case.inputs.items()
            if isinstance(spec, Floats)
            and spec.domain in ("real", "symmetric", *NARROWER)
            and name not in self.evidence.hinted
        }
        # Narrowing one argument leaves the others more room than narrowing all.
        for names in [*([name] for name in free), list(free)]:
            for domain in NARROWER:
                if all(
                    (free[name].domain == "symmetric") <= (domain == "positive definite") for name in names
                ):
                    yield case.changed({name: replace(free[name], domain=domain) for name in names})

    def made_complex(self, case: Case) -> Iterator[Case]:
        """A rule that gives complex gradients is meant for complex inputs."""
        arrays = {
            name: replace(spec, complex=True)
            for name, spec in self.open_arrays(case).items()
            if spec.domain == "real"
        }
        yield case.changed(arrays)
        yield from (case.changed({name: spec}) for name, spec in arrays.items())

    def sides_together(self, case: Case) -> Iterator[Case]:
        sides = {name: spec for name, spec in self.open_arrays(case).items() if name != self.evidence.primary}
        for relation in SHARED_RELATIONS if len(sides) > 1 else ():
            yield case.changed({name: replace(spec, shape=relation) for name, spec in sides.items()})

    def changes(self, case: Case, name: str, setback: Setback) -> Iterator[Case]:
        """Other values for one argument, and for it together with its siblings (`h0` with `h1`)."""
        current, stem = case.inputs[name], re.sub(r"\d.*|_.*", "", name)
        siblings = [
            other
            for other, spec in case.inputs.items()
            if spec == current and re.sub(r"\d.*|_.*", "", other) == stem
        ]
        for spec in self.alternatives(name, current, setback):
            is_number = isinstance(spec, Fixed) and type(spec.value) is float
            if len(siblings) > 1 and self.evidence.primary not in siblings and not is_number:
                yield case.changed(dict.fromkeys(siblings, spec))
            yield case.changed({name: spec})

    def alternatives(self, name: str, current: Input, setback: Setback) -> Iterator[Input]:
        stop, known = setback.stop, self.evidence.choices[name]
        choices = [choice.input for choice in known]
        if name in self.evidence.settled:
            yield from choices
        elif isinstance(stop, OutOfReach):
            yield from (one for one in choices if isinstance(one, Fixed | Omitted))
        elif is_miscount(stop) and any(one.support > Support.FALLBACK for one in known):
            counted = Omitted | Several if isinstance(current, Several) else Omitted
            yield from (one for one in choices if isinstance(one, counted))
        elif isinstance(current, Several) and current.keys:
            yield from reshaped_entries(current)
        else:
            others = self.reshaped(name, current)
            if isinstance(current, Floats) and isinstance(stop, Raised):
                others += insisted_on(current, stop)
            if isinstance(current, Integers):
                others.append(replace(current, low=1, high=3))
            for part in (slice(0, 4), slice(0, 2)), (slice(4, None), slice(2, None)):
                yield from filter(None, chain.from_iterable(zip_longest(others[part[0]], choices[part[1]])))

    def reshaped(self, name: str, current: Input) -> list[Input]:
        if not isinstance(current, Floats | Integers | Mask) or name == self.evidence.primary:
            return []
        relations = [one for one in RELATIONS if one not in BROADCASTS[3:]]
        relations[1:1] = LAYOUTS if self.evidence.fixed_layout else ()
        return [replace(current, shape=relation) for relation in relations]


def reshaped_entries(entries: Several) -> Iterator[Several]:
    """A dictionary or named tuple of arrays, with one entry in another shape."""
    for relation in ("right matrix", "last", "other", "linear weight", "square", "scalar", "same"):
        for at, item in enumerate(entries.items):
            if isinstance(item, Floats):
                items = (*entries.items[:at], replace(item, shape=relation), *entries.items[at + 1 :])
                yield replace(entries, items=items)


def insisted_on(spec: Floats, error: Raised) -> list[Input]:
    """The kinds of array that may get past an assertion, or a library's own check of its domain."""
    if error.deliberate:
        domains = (*NARROWER, "symmetric", "lower triangular", "simplex", "binary")
        narrower = [replace(spec, domain=domain) for domain in domains]
        return [replace(spec, dtype="float32"), *narrower, replace(spec, complex=True)]
    domain = DOMAINS_BY_CAUSE.get(error.cause)
    return [replace(spec, domain=domain)] if domain else []
