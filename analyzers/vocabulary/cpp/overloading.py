"""Picks the overload or the specialisation that C++ would, as far as number types decide it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.evaluation import evaluate_or_opaque
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Opaque, Scope
from analyzers.syntax.cpp.headers import Slot, bare
from analyzers.syntax.cpp.tokens import Tokens, spell
from analyzers.vocabulary.cpp.numbers import DOUBLE, FLOAT, NumberType, type_of
from analyzers.vocabulary.cpp.sources import Definition

#: What overloading can tell about an argument: a number's type, or else the sort of value.
Kind = NumberType | str

_COMPLEX_OF = re.compile(r"(?:\w+::)*(?:complex|ComplexType)<(\w+)>")
#: How the names of parameter types end, for the sorts of value that are not numbers.
_SORTS = {
    "array": r"(Tensor|Entry|TBlob)>?$",
    "list": r"(vector|ArrayRef|List)\b",
    "none": r"^(\w+::)?optional",
}
_SORT_OF: dict[type, str] = {Array: "array", list: "list", tuple: "list", type(None): "none"}
_EXACT, _DEDUCED, _PROMOTED, _CONVERTED, _UNLIKELY = 8, 7, 4, 2, 0


class _AsList:
    """One number makes an `ArrayRef`."""

    def convert(self, value: Any) -> list[Any]:
        return [value]


Conversion = NumberType | _AsList | None


def kinds_of(arguments: Sequence[Any]) -> tuple[Kind, ...]:
    """A constant does not remember its precision, and is taken to have that of the other arguments."""
    kinds = [type_of(each) or _SORT_OF.get(type(each), "other") for each in arguments]
    if FLOAT in kinds:
        return tuple(
            FLOAT if type(each) is float else kind for each, kind in zip(arguments, kinds, strict=True)
        )
    return tuple(kinds)


def type_in(definition: Definition, tokens: Tokens, scope: Scope) -> Any:
    words = bare(tokens)
    return evaluate_or_opaque(definition.file.lower(words), scope) if words else Opaque("a type is missing")


def choose(
    definitions: Sequence[Definition], outer: Scope, given: tuple[Any, ...], kinds: Sequence[Kind]
) -> tuple[Definition, Scope, list[Conversion]]:
    """The best function, the scope of its template parameters, and what each argument is converted to."""
    ranked = []
    for definition in definitions:
        slots = definition.header.parameters
        if slots and slots[-1].is_pack:
            slots = [*slots[:-1], *slots[-1:] * (len(kinds) - len(slots) + 1)]
        if len(kinds) > len(slots) or not all(slot.default for slot in slots[len(kinds) :]):
            continue
        scope = _deduce(definition, outer, given, list(zip(slots, kinds, strict=False)))
        if scope is None:
            continue
        fits = [_fit(definition, slot, kind, scope) for slot, kind in zip(slots, kinds, strict=False)]
        scores = [score for score, _ in fits]
        # A full specialisation is used only where its template would have exactly its types.
        least = _EXACT if definition.header.template == [] and len(definitions) > 1 else _UNLIKELY
        numeric = [score for score, kind in zip(scores, kinds, strict=True) if isinstance(kind, NumberType)]
        if min(scores, default=0) >= 0:
            rank = (min(numeric, default=least) >= least, sum(scores), not definition.header.template)
            ranked.append((rank, definition, scope, [kind for _, kind in fits]))
    if not ranked:
        raise Unsupported(f"no definition of `{definitions[0].name}` fits these {len(kinds)} arguments")
    return max(ranked, key=lambda entry: entry[0])[1:]


def _deduce(
    definition: Definition, outer: Scope, given: tuple[Any, ...], arguments: list[tuple[Slot, Kind]]
) -> Scope | None:
    """None if the function is not a candidate."""
    header = definition.header
    scope = Scope(outer)
    template = header.template or []
    if header.pattern and any(
        type_in(definition, part, outer) != value for part, value in zip(header.pattern, given, strict=False)
    ):
        return None
    scope.values.update((slot.name, value) for slot, value in zip(template, given, strict=False))
    open_names = {slot.name for slot in template[len(given) :]}
    for slot, kind in arguments:
        name = spell(bare(slot.type))
        if name in open_names and isinstance(kind, NumberType):
            scope.values.setdefault(name, kind)
    _fill_defaults(definition, template, scope)
    holds = [evaluate_or_opaque(definition.file.lower(tokens), scope) for tokens in header.conditions]
    return scope if all(isinstance(value, Opaque) or value for value in holds) else None


def _fill_defaults(definition: Definition, template: Sequence[Slot], scope: Scope) -> None:
    for slot in template:
        if slot.name and slot.name not in scope.values:
            is_type = slot.type[0].text in ("typename", "class")
            fallback = DOUBLE if is_type else Opaque(f"the value of `{slot.name}` is not known")
            scope.values[slot.name] = type_in(definition, slot.default, scope) if slot.default else fallback


def _fit(definition: Definition, slot: Slot, kind: Kind, scope: Scope) -> tuple[int, Conversion]:
    """How well an argument fits (negative if it cannot), and the type that it has to be converted to."""
    name = spell(bare(slot.type))
    is_generic = any(name == parameter.name for parameter in definition.header.template or ())
    if not isinstance(kind, NumberType):
        if is_generic or any(token.text == "*" for token in slot.type):
            return _DEDUCED, None
        if kind in _SORTS and re.search(_SORTS[kind], name):
            return _EXACT, None
        is_number = kind != "other" and isinstance(type_in(definition, slot.type, scope), NumberType)
        return -1 if is_number else _UNLIKELY, None
    if name.endswith("ArrayRef"):
        return _UNLIKELY, _AsList()
    wanted = type_in(definition, slot.type, scope)
    if not isinstance(wanted, NumberType) or slot.is_pack:
        return _DEDUCED if is_generic or re.search(
            "Scalar|optional|Sym(Int|Float)$", name
        ) else _UNLIKELY, None
    if wanted == kind:
        return _DEDUCED if is_generic else _EXACT, None
    if wanted.dtype.kind == kind.dtype.kind:
        return _PROMOTED if wanted.dtype.bits >= 32 else _UNLIKELY, wanted
    if "c" in (wanted.dtype.kind, kind.dtype.kind):
        return (_UNLIKELY, wanted) if wanted.dtype.kind == "c" else (_UNLIKELY if is_generic else -1, None)
    return _CONVERTED if wanted.dtype.kind == "f" and wanted.dtype.bits >= 32 else _UNLIKELY, wanted


def specialise(
    structs: Sequence[Definition], outer: Scope, given: tuple[Any, ...]
) -> tuple[Definition, Scope]:
    """The definition of a struct for these template arguments, and the scope that binds its parameters."""
    primary = next((each for each in structs if not each.header.pattern), structs[0])
    template = primary.header.template or []
    scope = Scope(outer, {slot.name: value for slot, value in zip(template, given, strict=False)})
    _fill_defaults(primary, template, scope)
    arguments = [scope.values.get(slot.name) for slot in template]
    matches = [
        (each, bound) for each in structs if each.header.pattern and (bound := _match(each, outer, arguments))
    ]
    return min(matches, key=lambda match: len(match[1].values), default=(primary, scope))


def _match(struct: Definition, outer: Scope, arguments: list[Any]) -> Scope | None:
    scope = Scope(outer)
    names = {slot.name for slot in struct.header.template or ()}
    for part, argument in zip(struct.header.pattern, arguments, strict=False):
        text = spell(bare(part))
        complex_of = _COMPLEX_OF.fullmatch(text)
        if text in names:
            scope.values[text] = argument
        elif complex_of and complex_of[1] in names:
            if not isinstance(argument, NumberType) or argument.dtype.kind != "c":
                return None
            scope.values[complex_of[1]] = DOUBLE
        elif type_in(struct, part, scope) != argument:
            return None
    return scope
