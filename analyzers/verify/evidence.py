"""What each argument may be, best guess first: from hints, the signature, call sites, usage and names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

from analyzers.dialects.hints import declared_inputs
from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Omitted, Several
from analyzers.dialects.operator import VARIADIC, Operator, Parameter
from analyzers.interpreter.arrays import DTYPES, Array
from analyzers.interpreter.attributes import class_member
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import MISSING, Class, Function, Opaque
from analyzers.verify import naming_clues as clues
from analyzers.verify.call_sites import call_sites
from analyzers.verify.sampling import SQUARE_DOMAINS
from analyzers.verify.shapes import IMAGE_SHAPES, LAYOUT_SIZES, MAIN_SHAPES, Sizes
from analyzers.verify.usage import Reader, Usage


class Support(IntEnum):
    #: Tried only to find inputs that work. Nothing is held against it once something else does.
    FALLBACK = 0
    #: Nothing rules it out: silently wrong is a warning, and raising is an assumption.
    POSSIBLE = 1
    #: An ordinary value of the right kind: silently wrong is an error.
    LIKELY = 2
    #: The evidence names it: raising is an error too.
    STATED = 3


@dataclass(frozen=True)
class Choice:
    input: Input
    support: Support = Support.FALLBACK


@dataclass
class Evidence:
    choices: dict[str, list[Choice]] = field(default_factory=dict)
    #: The parameters whose choices come from a hint or a public signature, and are not second-guessed.
    settled: set[str] = field(default_factory=set)
    hinted: set[str] = field(default_factory=set)
    #: The array whose shape is the main shape.
    primary: str | None = None
    shapes: list[Sizes] = field(default_factory=list)
    #: The ranks that the evidence names; empty if it names none.
    ranks: set[int] = field(default_factory=set)
    axes: set[str] = field(default_factory=set)
    #: The functions that the operator's source calls, by last name.
    called: set[str] = field(default_factory=set)
    #: The code picks out literal places along the last axis, so that axis has one right size.
    fixed_layout: bool = False
    #: The ranks that the code tests for, and so promises to take.
    ranks_tested: set[int] = field(default_factory=set)


def gather(operator: Operator) -> Evidence:
    hints = declared_inputs(operator.project, [operator.span, *operator.related])
    names = [parameter.name for parameter in operator.parameters]
    if unknown := [name for name in hints if name not in names]:
        message = (
            f"the `gradvet: inputs` comment names `{unknown[0]}`, but the parameters are {', '.join(names)}"
        )
        raise Unsupported(message, operator.span)
    evidence = Evidence(hinted=set(hints), shapes=list(operator.shapes or MAIN_SHAPES))
    open_names = [one.name for one in operator.parameters if not one.choices and one.name not in hints]
    reader = Reader(operator) if open_names else None
    sites = call_sites(operator) if open_names else None
    for parameter in operator.parameters:
        name = parameter.name
        if reader is None or sites is None or name not in open_names:
            evidence.choices[name] = [
                Choice(one, Support.STATED) for one in hints.get(name, parameter.choices)
            ]
            evidence.settled.add(name)
        else:
            evidence.called, evidence.fixed_layout = reader.called, bool(reader.sizes) and not operator.public
            passed = [one for values in sites.values.values() for one in values if isinstance(one, Function)]
            evidence.called = evidence.called | {function.node.name for function in passed}
            prose = operator.prose + "\n" + sites.prose
            guess = Guess(
                operator, parameter, reader.usage[name], sites.values.get(name, []), prose, evidence
            )
            evidence.choices[name] = unique(guess.choices(sites.passed.get(name, 0), sites.count))
        if evidence.primary is None and isinstance(evidence.choices[name][0].input, Floats | Several):
            evidence.primary = name
            if reader is not None and sites is not None and name in open_names:
                note_shapes(evidence, reader.usage[name], sites.values.get(name, []), name, operator.prose)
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


@dataclass
class Guess:
    operator: Operator
    parameter: Parameter
    usage: Usage
    #: What call sites pass.
    values: list[Any]
    prose: str
    evidence: Evidence

    @property
    def known(self) -> list[Any]:
        """The plain values that the evidence names."""
        values = [*self.values, self.parameter.default, *self.usage.literals]
        return [one for one in values if one is not MISSING and not isinstance(one, Array | Opaque)]

    def choices(self, passed: int, sites: int) -> Iterator[Choice]:
        """`passed` of the `sites` that call the operator give this argument."""
        kinds = self.kinds()
        optional = self.parameter.default is not MISSING
        never_passed = optional and sites > 0 and not passed and not self.operator.public
        omitted = Choice(Omitted(), Support.STATED if not sites or passed < sites else Support.LIKELY)
        if never_passed or isinstance(self.parameter.default, Opaque):
            yield omitted
        ceiling = Support.POSSIBLE if never_passed else Support.STATED
        arrays = kinds[0] in ("floats", "index", "mask", "sparse")
        stated = [Choice(Fixed(value), min(ceiling, Support.STATED)) for value in self.known]
        if not arrays:
            yield from sorted(
                stated, key=lambda choice: choice.input == Fixed(None) and bool(self.usage.literals)
            )
        for choice in self.of_kind(kinds[0]):
            yield replace(choice, support=min(ceiling, choice.support))
        if arrays and self.evidence.primary is not None:
            yield from stated
        if optional:
            yield omitted
        if "number or array" in self.usage.roles or (self.parameter.has_gradient and not arrays):
            numbers = [one for one in self.known if type(one) in (int, float) and one > 0]
            domain = (0.9 * numbers[0], 1.1 * numbers[0]) if numbers else "positive"
            yield Choice(
                Floats("scalar", domain), Support.LIKELY if self.parameter.has_gradient else Support.FALLBACK
            )
        if "optional" in self.usage.roles:
            yield Choice(Fixed(None), Support.POSSIBLE)
        for kind in kinds[1:]:
            yield from (replace(choice, support=Support.FALLBACK) for choice in self.of_kind(kind))

    def kinds(self) -> list[str]:
        """The kinds that it may be, likeliest first."""
        parameter, roles = self.parameter, self.usage.roles
        named = clues.kind_by_name(parameter.name)
        annotated = clues.kind_by_annotation(parameter.annotation)
        seen = [one for one in self.values if isinstance(one, Array)]
        plain = [one for one in self.known if one is not None]
        is_array = "array" in roles or annotated == "floats" or bool(seen) or self.evidence.primary is None
        if (
            self.evidence.primary is None
            and (annotated not in (None, "floats") or not parameter.differentiable)
        ) or (
            self.evidence.primary is None and (plain or "callable" in roles) and not parameter.has_gradient
        ):
            is_array = "array" in roles
        if "number or array" in roles and self.evidence.primary is not None and (plain or named == "number"):
            is_array = False
        if parameter.annotation == VARIADIC:
            return ["arrays"]
        is_object = bool(self.usage.members - clues.CONTAINER_MEMBERS) and "array" not in roles
        is_known = self.evidence.primary is None or parameter.has_gradient or seen or plain
        if ("callable" in roles or is_object) and not is_known:
            return ["class", "unknown", "number"]
        if "sparse" in roles:
            return ["sparse", "floats"]
        if is_array or (parameter.has_gradient and not plain):
            if "mask" in roles or any(one.dtype.kind == "b" for one in seen):
                return ["mask", "floats"]
            indexes = bool(roles & {"index", "subscript"}) or any(one.dtype.kind == "i" for one in seen)
            if not parameter.has_gradient and (
                indexes or (named == "index" and self.evidence.primary and "arithmetic" not in roles)
            ):
                return ["index", "floats", "mask"]
            if named == "mask" and not parameter.has_gradient:
                return ["mask", "floats"]
            if self.evidence.primary is not None:
                return ["floats", "index", "mask"]
            return ["floats", "arrays"] if "array" not in roles else ["floats"]
        if named == "axis" or roles & {"axis"} or ("maybe axis" in roles and not plain):
            return ["axis"]
        if plain:
            kind = clues.kind_of_value(plain[0], named, annotated, len(self.usage.literals) > 1)
            return [kind, "scalar array"] if kind == "number" else [kind]
        by_role = [kind for role, kind in clues.KIND_BY_ROLE.items() if role in roles]
        named = "floats" if named == "index" and "arithmetic" in roles else named
        likely = [kind for kind in (annotated, *by_role, named) if kind]
        return list(dict.fromkeys([*likely, "number", "floats", "count", "flag", "none"]))

    def of_kind(self, kind: str) -> Iterator[Choice]:
        name = self.parameter.name
        if kind == "floats":
            yield from self.floats()
        elif kind == "sparse":
            domain = self.structure() or "real"
            yield from (Choice(Floats(domain=domain, layout=one), Support.POSSIBLE) for one in ("coo", "csr"))
        elif kind == "arrays":
            yield from (Choice(Several((Floats(),) * count)) for count in (2, 1, 3))
        elif kind == "class":
            yield from (Choice(Fixed(cls), Support.LIKELY) for cls in self.classes_that_fit())
        elif kind == "unknown":
            yield Choice(Fixed(Opaque(f"`{name}` is an object or function that no call site shows")))
        elif kind == "scalar array":
            numbers = [one for one in self.known if type(one) in (int, float) and one > 0]
            yield Choice(Floats("scalar", (0.9 * numbers[0], 1.1 * numbers[0]) if numbers else "positive"))
        elif kind == "index":
            distinct = bool(clues.PERMUTATION.search(name))
            yield Choice(Integers("last" if distinct else "rows", distinct=distinct), Support.LIKELY)
        elif kind == "mask":
            yield Choice(Mask(), Support.LIKELY)
        elif kind == "number":
            yield from self.numbers()
        elif kind == "axis":
            self.evidence.axes.add(name)
            yield from (Choice(Fixed(axis), Support.STATED) for axis in (-1, 0, 1))
            yield from (Choice(Fixed(axis), Support.LIKELY) for axis in (-2, 2))
        elif kind == "count":
            iterations = clues.ITERATIONS.search(name)
            counts = ([] if any(self.known) else [50]) if iterations else [2, 3, 1]
            yield from (Choice(Fixed(count), Support.LIKELY) for count in counts)
            yield from (Choice(Fixed(count)) for count in ([] if iterations else [4, 0, -1]))
        elif kind == "dtype":
            yield Choice(Fixed(DTYPES["float64"]), Support.LIKELY)
        else:
            support = Support.STATED if kind == "flag" else Support.FALLBACK
            yield from (Choice(Fixed(value), support) for value in clues.VALUES.get(kind, ()))

    def classes_that_fit(self) -> Iterator[Class]:
        """The classes of its file that have, as static or class methods, all that is used of it."""
        span, members = self.operator.span, self.usage.members
        if not members or not span.path.endswith(".py"):
            return
        module = self.operator.project.module(span.path)
        if not all(f"def {member}(" in module.text for member in members):
            return
        for unit in module.units:
            cls = module.find(next(iter(unit.defines))) if unit.code.startswith("class ") else None
            if isinstance(cls, Class):
                found = [class_member(cls, member) for member in members]
                if all(isinstance(one, Function) and one.binds != "instance" for one in found):
                    yield cls

    def structure(self) -> str | None:
        """The kind of matrix that the functions which it calls need."""
        called = self.evidence.called
        found = next((domain for names, domain in clues.STRUCTURES if names & called), None)
        return "positive definite" if found == "symmetric" and called & {"sqrt", "rsqrt", "log"} else found

    def floats(self) -> Iterator[Choice]:
        name, first = self.parameter.name, self.evidence.primary is None
        structure = self.structure()
        documented = clues.documented_domain(name, self.prose, first)
        if first and documented in SQUARE_DOMAINS and (structure != "positive definite"):
            structure, documented = documented, None
        domain = documented or clues.domain_by_name(name)
        if first and structure:
            yield Choice(Floats(domain=structure), Support.LIKELY)
        shape = "same" if first else clues.shape_by_name(name)
        if shape == "scalar" and domain == "real":
            domain = "positive"
        yield Choice(Floats(shape, domain), Support.FALLBACK if first and structure else Support.LIKELY)
        if domain in SQUARE_DOMAINS:
            yield Choice(Floats(shape))
        if not first and shape == "last" and self.parameter.has_gradient:
            yield Choice(Floats("same", domain))
        if first and not structure and clues.COMPLEX_CALLS & self.evidence.called:
            yield Choice(Floats(complex=True), Support.POSSIBLE)

    def numbers(self) -> Iterator[Choice]:
        name = self.parameter.name
        known = [one for one in self.known if type(one) in (int, float)]
        low, high = clues.documented_bounds(name, self.prose)
        if clues.EPSILON.search(name):
            # A larger epsilon shows a term that its usual size hides.
            guesses = [(1e-8, Support.LIKELY)] * (not known) + [(0.1, Support.POSSIBLE)]
        elif clues.FRACTION.search(name) or (known and 0 < known[0] < 1):
            guesses = [(0.3, Support.LIKELY), (0.6, Support.LIKELY)]
        elif clues.LOWER.search(name):
            guesses = [(-0.7, Support.LIKELY), (0.4, Support.POSSIBLE)]
        elif known and known[0] not in (0, 1):
            guesses = [(known[0] * 1.15, Support.LIKELY), (known[0] * 0.85, Support.LIKELY)]
        else:
            guesses = [(1.7, Support.LIKELY), (0.6, Support.POSSIBLE if not known else Support.LIKELY)]
        if clues.SIGNED.search(name) and low < 0:
            guesses += [(0.0, Support.POSSIBLE), (-0.6, Support.POSSIBLE)]
        guesses += [(2.5, Support.FALLBACK), (0.1, Support.FALLBACK)]
        yield from (Choice(Fixed(value), support) for value, support in guesses if low < value < high)
