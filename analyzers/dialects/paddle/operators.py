"""One gradient functor with its forward. The names of a functor's parameters say what it is given."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from analyzers.dialects.functors import FunctorOperator, compiled, functions_in
from analyzers.dialects.inputs import Fixed, Floats
from analyzers.dialects.operator import Arguments, Parameter, Pullback
from analyzers.dialects.paddle.attributes import values_for
from analyzers.dialects.paddle.framework import DEVICE
from analyzers.interpreter.arrays import Array
from analyzers.interpreter.calls import call
from analyzers.interpreter.outcomes import Unsupported
from analyzers.runtime.engine import FlatPullback, apply_custom, pull_back, with_gradient
from analyzers.syntax.cpp.declarations import Declaration
from analyzers.syntax.cpp.headers import Slot
from analyzers.syntax.cpp.tokens import spell
from analyzers.syntax.tree import Span
from analyzers.vocabulary.cpp.entities import Instance, Struct
from analyzers.vocabulary.cpp.numbers import COMPLEX, DOUBLE, over_elements
from analyzers.vocabulary.cpp.reach import reached
from analyzers.vocabulary.cpp.scopes import scope_of
from analyzers.vocabulary.cpp.sources import Definition, File
from analyzers.vocabulary.cpp.values import Place
from autograd_core import Tensor, ops

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

#: Other spellings of a role, after case, underscores and a leading `arg` are dropped.
_SYNONYMS = {"d": "device", "dev": "device", "fakeout": "out", "dz": "dout", "p": "x"}
#: What each level's results are gradients of, by the names of its output parameters.
_SECOND_RESULTS = {"dx": "x", "dout": "out", "doutnew": "out", "ddout": "dout"}
_THIRD_RESULTS = {"dxnew": "x", "doutnew": "out", "ddout": "dout", "dddx": "ddx"}
_THIRD_UPSTREAM = {"x": "ddxnew", "out": "ddoutnew", "dout": "dddout"}


class Family(NamedTuple):
    """The names of the functors, empty where there is none."""

    forward: str
    gradient: str
    second: str
    third: str
    #: What follows `Grad` in the gradient's name, and the sibling variants that are for a negative attribute.
    variant: str
    negative_variants: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return list(filter(None, self[:4]))


def role_of(slot: Slot) -> str:
    name = re.sub("^arg", "", slot.name.lower().replace("_", ""))
    return _SYNONYMS.get(name, name)


@dataclass(eq=False)
class Functor:
    struct: Struct

    @cached_property
    def method(self) -> Definition:
        methods = self.struct.members("operator()")
        if len(methods) != 1:
            raise Unsupported(f"`{self.struct.definition.name}` has no single `operator()`")
        return methods[0]

    @cached_property
    def slots(self) -> list[Slot]:
        return self.method.header.parameters

    @cached_property
    def attributes(self) -> list[str]:
        """The fields that something else must set, and the parameters of a fixed float type."""
        unset = [name for name, field in self.struct.fields.items() if "=" not in spell(field.tokens)]
        is_eigen = any(role_of(slot) == "device" for slot in self.slots)
        return [
            *unset,
            *(slot.name for slot in self.slots if is_eigen and spell(slot.type) in ("float", "double")),
        ]

    def run(
        self, given: dict[str, Array], roles: Sequence[str], results: Sequence[str], settings: dict[str, Any]
    ) -> dict[str, Array | None]:
        """`roles` has an entry for each parameter. A result is written to a parameter, or else returned."""
        instance = Instance(self.struct)
        for name in self.attributes:
            instance.set_attribute(name, settings[name])
        unknown = [role for role in roles if role not in (*given, *results, *settings, "device")]
        if unknown:
            raise Unsupported(
                f"the name `{unknown[0].removeprefix('>')}` does not say what it holds", self.method.span
            )

        def on_one(*values: Any) -> list[Any]:
            places = {name: Place() for name in results if name in roles}
            known = {**settings, "device": DEVICE, **dict(zip(given, values, strict=True)), **places}
            returned = call(instance, *(known[role] for role in roles))
            if places:
                return [places[name].value if name in places else None for name in results]
            returned = returned if isinstance(returned, list) else [returned]
            if len(returned) != len(results):
                raise Unsupported("what this functor returns is not understood", self.method.span)
            return list(returned)

        with compiled():
            return dict(zip(results, over_elements(on_one, list(given.values())), strict=True))

    def run_higher(
        self, given: dict[str, Array], results: dict[str, str], settings: dict[str, Any]
    ) -> dict[str, Any]:
        """For a functor on tensor pointers, where one name may be an input here and an output there."""
        roles = [">" * slot.is_output + role_of(slot) for slot in self.slots]
        written = self.run(given, roles, [">" + name for name in results if ">" + name in roles], settings)
        return {results[name[1:]]: value for name, value in written.items() if value is not None}


class PaddleOperator(FunctorOperator):
    dialect = "paddle"

    def __init__(
        self, project: Project, file: File, declaration: Declaration, family: Family, is_complex: bool
    ) -> None:
        name = family.gradient + "(complex)" * is_complex
        super().__init__(project, name, file.source.span(declaration.start, declaration.end))
        self.file = file
        self.namespace = declaration.namespace
        self.family = family
        self.takes_complex = is_complex

    def instantiate(self, name: str) -> Functor:
        struct = scope_of(self.file, self.namespace).find(name)
        if not isinstance(struct, Struct):
            raise Unsupported(f"`{name}` is not understood", self.span)
        template = struct.definitions[0].header.template or []
        kind = COMPLEX if self.takes_complex else DOUBLE
        # A flag asks for one of the gradients.
        given = [True if spell(slot.type) == "bool" else kind for slot in template if not slot.default]
        return Functor(struct.item(tuple(given)))

    @cached_property
    def functors(self) -> list[Functor]:
        """The forward, the gradient, and the higher orders that are written for this number type."""
        if not self.family.forward:
            raise Unsupported("no forward functor goes with its name", self.span)
        with compiled():
            functors = [self.instantiate(name) for name in self.family.names]
            usable = [
                not self.takes_complex or bool(each.struct.definition.header.pattern) for each in functors[2:]
            ]
        return functors[: 2 + [*usable, False].index(False)] if self.family.second else functors[:2]

    def find_definitions(self) -> list[Definition]:
        own = [each.struct.definition for each in self.functors]
        used = [
            definition
            for each in own
            for definition in reached(
                self.file, [*each.header.body, *(t for b in each.header.bases for t in b)], self.namespace
            )
            if definition.name not in self.family.names
        ]
        self.related = [each.span for each in own if not self.span.holds(each.span)]
        return list(dict.fromkeys([*own, *used]))

    def prepare(self) -> None:
        forward, gradient, *higher = self.functors
        is_eigen = any(role_of(slot) == "device" for slot in forward.slots)
        self.inputs = ["x"] if is_eigen or len(forward.slots) == 1 else ["x", "y"]
        if not is_eigen and len(forward.slots) != len(self.inputs):
            raise Unsupported("its forward takes more than two arguments", self.span)
        self.forward_roles = [role_of(slot) for slot in forward.slots] if is_eigen else self.inputs
        self.gradient_roles = [role_of(slot) for slot in gradient.slots]
        for_one = {"X": ["x"], "Dx": ["x"], "Y": ["y"], "Dy": ["y"]}
        self.targets = for_one.get(self.family.variant, self.inputs) if self.inputs[1:] else self.inputs
        self.parameters = [
            Parameter(name, choices=[Floats(complex=self.takes_complex)]) for name in self.inputs
        ]
        names = list(dict.fromkeys(name for each in self.functors for name in each.attributes))
        for name in names:
            choices = [Fixed(value) for value in self.values_of(name, names)]
            self.parameters.append(Parameter(name, choices=list(choices), differentiable=False))
        self.higher_order, self.order = ("written", 1 + len(higher)) if higher else ("none", 1)
        if self.inputs[1:] and "dout" not in self.gradient_roles:
            self.infer_roles()
        self.forwards = functions_in([forward.method])
        self.rules = functions_in([each.method for each in (gradient, *higher)])

    def infer_roles(self) -> None:
        """For parameters such as `a, b, c`, which the kernel fills: the reading that fits at one point."""
        x, y, upstream = (
            Tensor(value + 0.4j if self.takes_complex else value, requires_grad=True)
            for value in (0.7, 1.9, 1.3)
        )
        given = {"x": Array(x, self.flavor), "y": Array(y, self.flavor), "dout": Array(upstream, self.flavor)}
        with with_gradient():
            given["out"] = self.forward({name: given[name] for name in self.inputs})
        true = dict(zip(self.inputs, pull_back([(given["out"].tensor, upstream)], [x, y]), strict=True))
        self.targets = self.targets if self.family.variant else ["x"]
        for rest in permutations(["x", "y", "out"], len(self.gradient_roles[1:])):
            self.gradient_roles = ["dout", *rest]
            written = self.first(given, {})
            if all(
                np.allclose(written[name].data, (true[name] or Tensor(0.0)).data) for name in self.targets
            ):
                return
        raise Unsupported(
            "its parameters' names do not say what they hold, and no reading of them fits", self.span
        )

    def values_of(self, name: str, names: list[str]) -> Sequence[float]:
        gradient = self.functors[1]
        if name not in gradient.attributes:
            # The kernel sets the forward's attribute to the constant that the gradient holds under its name.
            code = spell(gradient.struct.definition.tokens)
            if constant := re.search(rf"\b{name}=(?:static_cast<\w+>\()?(-?[0-9]+\.?[0-9]*)f?\)?;", code):
                return [float(constant[1])]
            raise Unsupported(
                f"only the forward has the attribute `{name}`, whose value is set elsewhere", self.span
            )
        values = values_for(name, names, spell(self.functors[0].method.tokens))
        if f"Negative{name.title()}" in self.family.negative_variants:
            is_negative = self.family.variant in self.family.negative_variants
            return [value for value in values if value and (value < 0) == is_negative]
        return values

    def rule_span(self, mode: str, parameter: str | None, order: int) -> Span:
        return self.functors[min(order, len(self.functors) - 1)].method.span

    def forward(self, arguments: Arguments) -> Any:
        given = {name: arguments[name] for name in self.inputs}
        result = self.functors[0].run(given, self.forward_roles, ["out"], self.settings(arguments))["out"]
        if result is None:
            raise Unsupported("the forward functor writes nothing", self.span)
        return result.cast(COMPLEX.dtype) if self.takes_complex else result

    def settings(self, arguments: Arguments) -> dict[str, Any]:
        return {name: value for name, value in arguments.items() if name not in self.inputs}

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        inputs = {name: arguments[name] for name in self.inputs}
        settings = self.settings(arguments)

        def pullback(out: Array) -> FlatPullback:
            return lambda upstream: [
                *map(self.first({**inputs, "out": out, "dout": upstream[0]}, settings).get, inputs)
            ]

        out = apply_custom(list(inputs.values()), lambda: self.forward(arguments), pullback, self.conventions)
        return out, lambda upstream: self.first({**inputs, "out": out, "dout": upstream[0]}, settings)

    def first(self, given: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
        def compute() -> dict[str, Any]:
            results = self.functors[1].run(
                given, self.gradient_roles, ["d" + name for name in self.targets], settings
            )
            return {name[1:]: value for name, value in results.items()}

        def pullback(results: dict[str, Array]) -> FlatPullback:
            return lambda upstream: [
                *map(self.second({**given, "dx": results["x"], "ddx": upstream[0]}, settings).get, given)
            ]

        if not self.functors[2:]:
            return compute()
        results: dict[str, Any] = apply_custom(list(given.values()), compute, pullback, self.conventions)
        return results

    def second(self, given: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
        def compute() -> dict[str, Any]:
            return self.functors[2].run_higher(given, _SECOND_RESULTS, settings)

        def pullback(results: dict[str, Array]) -> FlatPullback:
            def pull(upstream: list[Array | None]) -> list[Any]:
                more = {
                    _THIRD_UPSTREAM[name]: each for name, each in zip(results, upstream, strict=True) if each
                }
                zero = given["x"].like(ops.zeros_like(given["x"].tensor))
                known = {**dict.fromkeys(_THIRD_UPSTREAM.values(), zero), **given, **more}
                return [*map(self.functors[3].run_higher(known, _THIRD_RESULTS, settings).get, given)]

            return pull

        if not self.functors[3:]:
            return compute()
        results: dict[str, Any] = apply_custom(list(given.values()), compute, pullback, self.conventions)
        return results
