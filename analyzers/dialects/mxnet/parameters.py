"""An operator's attributes, from the `DMLC_DECLARE_FIELD` chains of its parameter struct."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from typing import Any

from analyzers.dialects.inputs import Fixed
from analyzers.dialects.mxnet.registrations import Registration
from analyzers.dialects.operator import Parameter
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Opaque
from analyzers.syntax.cpp.tokens import Tokens, closing, inside, separate, spell
from analyzers.vocabulary.cpp.scopes import value_in
from analyzers.vocabulary.cpp.sources import Definition

#: The attribute that makes one operator into several.
CASE_FIELD = "act_type"
#: Tried for a float attribute that may take them.
SCALARS = (1.5, -0.7, 2.0, 0.0)


@dataclass
class Field:
    struct: Definition
    name: str
    calls: list[tuple[str, list[Tokens]]] = field(default_factory=list)

    def arguments(self, method: str) -> list[Any]:
        given = next((arguments for name, arguments in self.calls if name == method), [])
        return [self.evaluate(tokens) for tokens in given]

    def evaluate(self, tokens: Tokens) -> Any:
        try:
            return value_in(self.struct.file, self.struct.declaration.namespace, tokens)
        except Unsupported as stop:
            return Opaque(stop.message)

    @property
    def cases(self) -> dict[str, Tokens]:
        """Each value's public name, and its C++."""
        pairs = (arguments for name, arguments in self.calls if name == "add_enum" and len(arguments) == 2)
        return {spell(label).strip('"'): value for label, value in pairs}

    @property
    def default(self) -> Any:
        return next(
            iter(self.arguments("set_default")), Opaque(f"the attribute `{self.name}` has no default")
        )

    def as_parameter(self) -> Parameter | None:
        """None unless it is a float."""
        member = self.struct.members.get(self.name)
        if not member or member[0].tokens[0].text not in ("float", "double", "real_t"):
            return None
        bounds = self.arguments("set_range") or self.arguments("set_lower_bound")
        low, high = [*bounds, math.inf][:2] if bounds else (-math.inf, math.inf)
        values = [self.default] if isinstance(self.default, int | float) else []
        if isinstance(low, int | float) and isinstance(high, int | float):
            values += [value for value in (*SCALARS, 0.4) if low <= value <= high]
        return scalar_parameter(self.name, values)


def scalar_parameter(name: str, values: list[float]) -> Parameter:
    return Parameter(
        name, choices=[Fixed(float(value)) for value in dict.fromkeys(values)], differentiable=False
    )


def fields_of(struct: Definition) -> list[Field]:
    tokens = struct.tokens
    fields = []
    for start, token in enumerate(tokens[:-4]):
        if token.text == "DMLC_DECLARE_FIELD":
            fields.append(Field(struct, tokens[start + 2].text))
            index = start + 4
            while index + 2 < len(tokens) and tokens[index].text == "." and tokens[index + 2].text == "(":
                fields[-1].calls.append((tokens[index + 1].text, separate(inside(tokens, index + 2))))
                index = closing(tokens, index + 2) + 1
    return fields


def fields_named(registration: Registration, struct: str) -> list[Field]:
    found = registration.file.find(struct, registration.namespace) if struct else []
    return next((fields_of(each) for each in found if each.kind == "struct"), [])


def registered_fields(registration: Registration) -> list[Field]:
    """Those of the `P` in `add_arguments(P::__FIELDS__())` or in `ParamParser<P>`."""
    listed = re.match(r"([\w:]+)::__FIELDS__", spell(registration.tokens("add_arguments")))
    named = listed or re.fullmatch(
        r"[\w:]*ParamParser<([\w:]+)>", spell(registration.tokens("set_attr_parser"))
    )
    return fields_named(registration, named[1] if named else "")


def cases_of(fields: list[Field]) -> list[str]:
    return next((list(each.cases) for each in fields if each.name == CASE_FIELD), [])
