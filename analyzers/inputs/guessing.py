"""What one argument may be, best guess first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from analyzers.dialects.inputs import Fixed, Floats, Integers, Mask, Omitted, Several
from analyzers.dialects.operator import VARIADIC, Operator, Parameter
from analyzers.dialects.sampling import SQUARE_DOMAINS
from analyzers.inputs import naming_clues as clues
from analyzers.inputs.evidence import Choice, Evidence, Support
from analyzers.inputs.objects import listed_values, made_up_functions, objects_that_fit
from analyzers.inputs.usage import Usage
from analyzers.interpreter.arrays import DTYPES, Array, leaves
from analyzers.interpreter.values import MISSING, Class, Opaque, Value


@dataclass
class Guess:
    operator: Operator
    parameter: Parameter
    usage: Usage
    #: What witnessed calls pass.
    values: list[Any]
    evidence: Evidence

    @property
    def known(self) -> list[Any]:
        """The plain values that the evidence names."""
        values = [*self.values, self.parameter.default, *self.usage.literals]
        return [
            one for one in values if one is not MISSING and not isinstance(one, Opaque) and not leaves(one)
        ]

    @property
    def plain(self) -> list[Any]:
        return [one for one in self.known if one is not None]

    @property
    def arrays(self) -> list[Array]:
        """The arrays that callers pass."""
        return [one for one in self.values if isinstance(one, Array)]

    @property
    def is_first(self) -> bool:
        """Whether no earlier parameter is an array."""
        return self.evidence.primary is None

    @property
    def named(self) -> str | None:
        """The kind that its name suggests. A target that is computed with holds values, not indices."""
        kind = clues.kind_by_name(self.parameter.name)
        return "floats" if kind == "index" and (self.is_first or "arithmetic" in self.usage.roles) else kind

    def choices(self) -> Iterator[Choice]:
        if tree := self.tree():
            yield Choice(tree, Support.LIKELY)
            return
        if listed := self.listed():
            yield from (Choice(Fixed(one), Support.STATED) for one in [*self.known, *listed])
            return
        kinds = self.kinds()
        optional = self.parameter.default is not MISSING
        omitted = Choice(Omitted(), Support.STATED)
        if isinstance(self.parameter.default, Opaque):
            yield omitted
        arrays = kinds[0] in ("floats", "index", "mask", "sparse", "arrays")
        stated = [Choice(Fixed(value), Support.STATED) for value in self.known]
        if not arrays:
            yield from sorted(
                stated, key=lambda choice: choice.input == Fixed(None) and bool(self.usage.literals)
            )
        yield from self.of_kind(kinds[0])
        if arrays and self.evidence.primary is not None:
            # `y == 0` tests the elements of an array, and does not ask for a number.
            passed = [*self.values, self.parameter.default]
            yield from (
                choice
                for choice, value in zip(stated, self.known, strict=True)
                if type(value) not in (int, float) or any(value is one for one in passed)
            )
        if optional:
            yield omitted
        may_learn = self.parameter.differentiable and self.parameter.has_gradient is None and not self.plain
        if not arrays and (self.parameter.has_gradient or (may_learn and kinds[0] == "number")):
            yield Choice(self.scalar_array(), Support.LIKELY)
        elif "number or array" in self.usage.roles:
            yield Choice(self.scalar_array())
        if "optional" in self.usage.roles:
            yield Choice(Fixed(None), Support.POSSIBLE)
        for kind in kinds[1:]:
            yield from (replace(choice, support=Support.FALLBACK) for choice in self.of_kind(kind))

    def listed(self) -> list[Value]:
        """All the values that its annotation allows, if it lists them."""
        annotation = self.parameter.annotation
        is_other = clues.kind_by_annotation(annotation) or self.parameter.has_gradient or self.arrays
        # Reading a class costs its parsing, and an enumeration's members are seldom looked into.
        return (
            []
            if is_other or self.usage.members - {"name", "value"}
            else listed_values(self.operator, annotation)
        )

    def kinds(self) -> list[str]:
        """The kinds that it may be, likeliest first."""
        parameter, roles = self.parameter, self.usage.roles
        has_members = bool(self.usage.members - clues.CONTAINER_MEMBERS)
        is_object = has_members and "array" not in roles
        is_unstated = parameter.has_gradient is None and not parameter.annotation
        may_be_array = is_unstated or clues.kind_by_annotation(parameter.annotation) == "floats"
        is_main = self.is_first and may_be_array and "callable" not in roles
        is_known = is_main or parameter.has_gradient or self.arrays or self.plain
        if parameter.annotation == VARIADIC:
            return ["arrays"]
        if ("callable" in roles or is_object) and not is_known:
            return ["object", "function", "unknown", "number"]
        if "unpacked" in roles and self.is_first and not ("array" in roles or self.arrays):
            return ["unknown"]  # A tuple, whose items could be anything.
        if "sparse" in roles:
            return ["sparse", "floats"]
        kinds = self.array_kinds() if self.is_array() else self.option_kinds()
        # What has members that no array has may be an object after all.
        return [*kinds, "unknown"] if has_members and not self.values else kinds

    def is_array(self) -> bool:
        parameter, roles = self.parameter, self.usage.roles
        annotated = clues.kind_by_annotation(parameter.annotation)
        if parameter.has_gradient and not self.plain:
            return True
        if self.is_first:
            is_option = annotated not in (None, "floats") or not parameter.differentiable
            is_option |= parameter.name in ("dim", "axis") and not parameter.has_gradient
            is_option |= bool(self.plain or "callable" in roles) and not parameter.has_gradient
            return "array" in roles or not is_option
        if "number or array" in roles and (self.plain or self.named == "number"):
            return False
        return "array" in roles or annotated == "floats" or bool(self.arrays)

    def array_kinds(self) -> list[str]:
        roles, passed = self.usage.roles, {array.dtype.kind for array in self.arrays}
        constant = not self.parameter.has_gradient
        is_named_mask = constant and self.named == "mask" and "i" not in passed
        if "mask" in roles or "b" in passed or is_named_mask:
            return ["mask", "floats"]
        if constant and (roles & {"index", "subscript"} or "i" in passed or self.named == "index"):
            return ["index", "floats", "mask"]
        if not self.is_first:
            return ["floats", "index", "mask"]
        return ["floats"] if "array" in roles else ["floats", "arrays"]

    def option_kinds(self) -> list[str]:
        roles, annotated = self.usage.roles, clues.kind_by_annotation(self.parameter.annotation)
        if self.named == "axis" or "axis" in roles or ("maybe axis" in roles and not self.plain):
            return ["axis"]
        if clues.PADDING_ROW.search(self.parameter.name):
            return ["row"]
        if self.plain:
            kind = clues.kind_of_value(self.plain[0], self.named, annotated, len(self.usage.literals) > 1)
            return [kind, "scalar array"] if kind == "number" else [kind]
        by_role = [kind for role, kind in clues.KIND_BY_ROLE.items() if role in roles]
        likely = [kind for kind in (annotated, *by_role, self.named) if kind]
        if likely[:1] == ["device"]:
            return ["device"]
        # As a number it would get no gradient, and its rule would go unchecked.
        may_learn = self.parameter.differentiable and self.parameter.has_gradient is None
        rest = (
            ["floats", "number"] if may_learn and self.parameter.default is MISSING else ["number", "floats"]
        )
        return list(dict.fromkeys([*likely, *rest, "count", "flag", "none"]))

    def of_kind(self, kind: str) -> Iterator[Choice]:
        name = self.parameter.name
        if kind == "floats":
            yield from self.floats()
        elif kind == "sparse":
            domain = self.structure() or "real"
            yield from (Choice(Floats(domain=domain, layout=one), Support.POSSIBLE) for one in ("coo", "csr"))
        elif kind == "arrays":
            yield from (Choice(Several((Floats(),) * count)) for count in (2, 1, 3))
        elif kind == "object":
            objects = objects_that_fit(self.operator, self.parameter.annotation, self.usage.members)
            yield from (Choice(Fixed(one), Support.LIKELY) for one in objects)
        elif kind == "function":
            # Where it is optional, the code has a function of its own to fall back on.
            is_needed = "callable" in self.usage.roles and self.parameter.default is MISSING
            functions = made_up_functions(name) if is_needed else []
            yield from (Choice(Fixed(one)) for one in functions)
        elif kind == "unknown":
            yield Choice(Fixed(Opaque(f"`{name}` is an object or function that no caller shows")))
        elif kind == "scalar array":
            yield Choice(self.scalar_array())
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
        elif kind == "row":
            yield Choice(Fixed(1), Support.LIKELY)
        elif kind == "dtype":
            yield Choice(Fixed(DTYPES["float64"]), Support.LIKELY)
        else:
            support = Support.STATED if kind == "flag" else Support.FALLBACK
            yield from (Choice(Fixed(value), support) for value in clues.VALUES.get(kind, ()))

    def scalar_array(self) -> Floats:
        numbers = [one for one in self.known if type(one) in (int, float) and one > 0]
        return Floats("scalar", (0.9 * numbers[0], 1.1 * numbers[0]) if numbers else "positive")

    def tree(self) -> Several | None:
        """The dictionary or named tuple of arrays that the code takes this argument for."""
        if not (self.operator.takes_trees and self.parameter.differentiable) or self.operator.public:
            return None
        record, annotation = None, self.parameter.annotation.strip("'\"")
        keys = sorted(self.usage.keys)
        if annotation.isidentifier() and self.usage.members:
            cls = self.operator.project.module(self.operator.span.path).find(annotation)
            if isinstance(cls, Class) and cls.inherits("typing.NamedTuple") and cls.fields:
                record, keys = cls, cls.fields
        if any(clues.kind_by_name(key) not in (None, "floats", "number") for key in keys):
            return None  # Some of its entries are settings.
        items = tuple(Floats(clues.shape_by_name(key), clues.domain_by_name(key)) for key in keys)
        return Several(items, tuple(keys), record) if keys else None

    def structure(self) -> str | None:
        """The kind of matrix that the functions which it calls need."""
        called = self.evidence.called
        found = next((domain for names, domain in clues.STRUCTURES if names & called), None)
        return "positive definite" if found == "symmetric" and called & {"sqrt", "rsqrt", "log"} else found

    def floats(self) -> Iterator[Choice]:
        name, first = self.parameter.name, self.evidence.primary is None
        structure = self.structure()
        documented = clues.documented_domain(name, self.operator.prose, first)
        if first and documented in SQUARE_DOMAINS and (structure != "positive definite"):
            structure, documented = documented, None
        domain = documented or clues.domain_by_name(name)
        if first and structure:
            yield Choice(Floats(domain=structure), Support.LIKELY)
        if not first and clues.ORTHOGONAL.search(clues.about(name, self.operator.prose)):
            yield Choice(Floats("square", "orthogonal"), Support.LIKELY)
        shape = "same" if first else clues.shape_by_name(name)
        if not first and clues.KERNEL.search(name) and self.evidence.called & {"conv1d", "conv2d", "conv3d"}:
            # A kernel as large as the image would run too, but leave stride and dilation nothing to do.
            shape = "kernel" if shape == "same" else shape
        if not first and domain == "real" and (bound := clues.interval_by_name(name)):
            yield Choice(Floats(shape, bound), Support.LIKELY)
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
        low, high = clues.documented_bounds(name, self.operator.prose)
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
        # Two invented numbers that are equal make a special case by accident.
        specs = (one.input for some in self.evidence.choices.values() for one in some)
        taken = [one.value for one in specs if isinstance(one, Fixed) and type(one.value) is float]
        for value, support in guesses:
            while not known and value and support > Support.FALLBACK and value in taken:
                value = float(f"{value * 1.1:.3g}")
            if low < value < high:
                yield Choice(Fixed(value), support)
