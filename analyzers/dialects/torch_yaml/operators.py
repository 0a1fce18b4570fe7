"""One entry of `derivatives.yaml` as an operator."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import yaml

from analyzers.dialects.functors import functions_in
from analyzers.dialects.inputs import Fixed, Floats, Integers, Several
from analyzers.dialects.operator import Arguments, Operator, Parameter, Pullback, Unreadable, Wanted
from analyzers.dialects.torch_yaml.aten import Aten
from analyzers.dialects.torch_yaml.checkout import Checkout
from analyzers.dialects.torch_yaml.choosing import (
    Call,
    Chooser,
    Inputs,
    as_complex,
    emptied,
    sampled,
    with_complex_operand,
    with_integer_operand,
)
from analyzers.dialects.torch_yaml.formulas import Formulas, automatic
from analyzers.dialects.torch_yaml.opinfo import OpInfo, has_opinfos, is_mentioned, opinfos_of
from analyzers.dialects.torch_yaml.settings import SETTINGS
from analyzers.interpreter.arrays import leaves
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.runtime.contract import Conventions
from analyzers.runtime.engine import is_inexact
from analyzers.syntax.cpp.tokens import spell
from analyzers.syntax.tree import Span
from analyzers.vocabulary.cpp.sources import Definition, spans_of
from analyzers.vocabulary.torch import TORCH

if TYPE_CHECKING:
    from analyzers.interpreter.project import Project

#: Operators whose rule is not meant to be the derivative of the forward at every input, and why.
_NO_REFERENCE = {
    "nextafter": "it moves its input by less than differences can see",
    "linalg_eig": "its eigenvectors are complex, and their phase is arbitrary",
    "normal": "its draws get no gradient, though they move with its arguments",
}
#: Their vectors have an arbitrary phase on complex inputs, and so no one derivative.
_UP_TO_PHASE = ("_linalg_svd", "_linalg_eigh", "symeig")


def discover(project: Project, path: str, wanted: Wanted) -> Iterator[Operator]:
    checkout = Checkout.of(project, path)
    listing = checkout.listing
    for item in listing.items:
        span = listing.plain.span(*item.span())
        if not wanted(span.line, span.end_line):
            continue
        try:
            entry = listing.entry(item)
        except (yaml.YAMLError, RecursionError):
            name = re.match(r"- name: (\w+)", item[0])
            yield Unreadable(
                project, name[1] if name else "?", span, "torch-yaml", "the entry is not valid YAML"
            )
            continue
        if entry:
            yield YamlOperator(project, entry.name, span, Formulas(Aten(checkout), entry))


class YamlOperator(Operator):
    dialect = "torch-yaml"
    flavor = TORCH
    conventions = Conventions(sums_broadcast=True)

    def __init__(self, project: Project, name: str, span: Span, formulas: Formulas) -> None:
        super().__init__(project, name, span)
        self.formulas, self.entry, self.checkout = formulas, formulas.entry, formulas.aten.checkout
        self.public = True
        self.higher_order = "none"
        # Its tests are its OpInfo, which has rules of its own.
        self.has_own_tests = not has_opinfos(self.checkout)

    @cached_property
    def opinfos(self) -> list[OpInfo]:
        return opinfos_of(self.checkout, self.entry.schema.name)

    @property
    def definitions(self) -> list[Definition]:
        return self.formulas.definitions

    def reach(self) -> list[Span]:
        with suppress(Unsupported):
            return [self.span, *spans_of(self.definitions)]
        return [self.span]

    def prepare(self) -> None:
        formulas = self.formulas
        if reason := _NO_REFERENCE.get(self.entry.schema.name):
            raise Unsupported(reason, self.span)
        chooser = Chooser(formulas, self.opinfos)
        inputs = chooser.choose()
        self.take(inputs, chooser)
        self.modes = ("vjp", "jvp") if formulas.forward else ("vjp",)
        written = [*formulas.backward.values(), *formulas.forward.values()]
        self.rules = [*(each for each in written if not automatic(each)), *functions_in(self.definitions)]
        # A forward-mode formula alone does not make an entry verified.
        given = sampled(inputs.base, inputs.main)
        with suppress(Raised):
            outputs, pull = self.vjp(given, frozenset(given))
            pull([each if is_inexact(each) else None for each in leaves(outputs)])

    def take(self, inputs: Inputs, chooser: Chooser) -> None:
        base, main = inputs.base, inputs.main
        # The first example is the main case.
        self.shapes, self.examples = inputs.shapes, [base, *inputs.examples]
        self.parameters = [
            Parameter(
                name,
                choices=[spec, *inputs.options.get(name, ())],
                differentiable=name in self.entry.differentiated,
            )
            for name, spec in base.items()
        ]
        self.parameters += [
            Parameter(name, False, choices=[Fixed(False), Fixed(True)], differentiable=False)
            for name in self.settings()
        ]
        if not inputs.shapes:
            self.elementwise = False
        if (empty := emptied(base, main)) and chooser.result(empty, main):
            self.examples.append(empty)
        self.add_dtypes(inputs, chooser)
        if base.get("other") == Floats() and chooser.result(base | {"other": Floats((1,))}, main):
            # A binary operator promotes its operands, in shape and in dtype.
            self.broadcasts = True
            if chooser.result(base | {"other": Integers()}, main):
                self.examples += with_integer_operand(base)

    def add_dtypes(self, inputs: Inputs, chooser: Chooser) -> None:
        """Code is written apart for complex and for half precision, so each is crossed with the settings."""
        base, main = inputs.base, inputs.main
        switches: list[Call] = [{name: Fixed(True)} for name in self.settings() if name != "half_precision"]
        if "half_precision" in self.settings():
            self.examples += [base | each | {"half_precision": Fixed(True)} for each in switches]
        floats = [name for name, spec in base.items() if isinstance(spec, Floats | Several)]
        # An operator that makes complex numbers is listed as complex, but takes their real parts.
        makes_complex = any(each.dtype.kind == "c" for each in chooser.result(base, main)[:1])
        if self.promises_complex() and not makes_complex and chooser.result(as_complex(base, floats), main):
            self.takes_complex = bool(inputs.shapes)
            self.examples += [as_complex(base, floats) | each for each in switches]
            if inputs.shapes:
                self.examples += with_complex_operand(base, floats, inputs.options)
            else:
                self.examples += [as_complex(call, floats) for call in [base, *inputs.examples[:3]]]

    def settings(self) -> list[str]:
        formulas = [*self.entry.backward.values(), *(each.tokens for each in self.definitions)]
        words = {token.text for tokens in formulas for token in tokens}
        return [name for name, signs in SETTINGS.items() if not words.isdisjoint(signs)]

    def promises_complex(self) -> bool:
        listed = self.checkout.complex_operators
        name = self.entry.schema.name
        if name in _UP_TO_PHASE or (listed and name.rstrip("_") not in listed):
            return False
        if self.opinfos:
            return any(each.promises_complex for each in self.opinfos)
        return bool(listed) or any("conj" in spell(tokens) for tokens in self.entry.backward.values())

    @property
    def is_once_differentiable(self) -> bool:
        return {each.value("supports_gradgrad") for each in self.opinfos} == {"False"}

    def test_gap(self, order: int) -> tuple[str, Span] | None:
        name = self.entry.schema.name
        if order == 1:
            # A private or backward operator is tested through the public one that calls it.
            is_public = not name.startswith("_") and "backward" not in name
            if is_public and has_opinfos(self.checkout) and not is_mentioned(self.checkout, name):
                return "It has no OpInfo, so none of PyTorch's generic gradient tests runs on it.", self.span
        elif self.is_once_differentiable and self.formulas.can_be_differentiated:
            why = "Its OpInfo has `supports_gradgrad=False`, but all that its formula calls has a derivative."
            return why, self.opinfos[0].span("supports_gradgrad")
        return None

    def rule_span(self, mode: str, parameter: str | None, order: int) -> Span:
        own = self.formulas.forward if mode == "jvp" else self.formulas.backward
        return next(
            (each.node.span for names, each in own.items() if mode == "jvp" or parameter in names), self.span
        )

    def forward(self, arguments: Arguments) -> Any:
        return self.formulas.live(self.formulas.outputs(self.formulas.given(arguments)))

    def vjp(self, arguments: Arguments, needed: frozenset[str]) -> tuple[Any, Pullback]:
        named = self.formulas.given(arguments)
        outputs = self.formulas.outputs(named)
        return self.formulas.live(outputs), self.formulas.pullback(arguments, named, outputs, needed)

    def jvp(self, arguments: Arguments, tangents: Arguments) -> tuple[Any, Any]:
        return self.formulas.jvp(arguments, tangents)
