"""The structs, functions, enums and constants of reviewed C++, as interpreter values."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from analyzers.interpreter import evaluation
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Function, Object, Opaque, Scope
from analyzers.syntax.cpp.headers import read_slot, read_template
from analyzers.syntax.cpp.tokens import find, inside, separate
from analyzers.vocabulary.cpp import overloading
from analyzers.vocabulary.cpp.numbers import INT, NumberType
from analyzers.vocabulary.cpp.overloading import type_in
from analyzers.vocabulary.cpp.sources import Definition
from analyzers.vocabulary.cpp.values import Template

#: Bases of bases, beyond which a struct is taken to inherit from itself.
_DEEPEST_INHERITANCE = 12


def value_of(name: str, definitions: Sequence[Definition], scope: Scope) -> Any:
    """What the definitions of one name in `scope` amount to."""
    first = next((each for each in definitions if name in each.declaration.names), None)
    if first is None:
        return MISSING
    if first.kind == "struct":
        return Struct(definitions, scope)
    if first.kind == "function":
        return Overloads([each for each in definitions if each.kind == "function"], scope)
    if first.kind == "enum":
        return _enumerator(name, first, scope)
    template, tokens = read_template(first.tokens)
    tokens = tokens[:-1]
    slot = read_slot(tokens)
    if first.kind == "alias":
        aliased = slot.default or slot.type[1:]
        if template is None:
            return type_in(first, aliased, scope)
        names = [parameter.name for parameter in template]
        return Template(
            name, lambda *given: type_in(first, aliased, Scope(scope, dict(zip(names, given, strict=False))))
        )
    brace = find(tokens, "{", "(")
    initial = slot.default or (inside(tokens, brace) if brace < len(tokens) else ())
    if not initial:
        return Opaque(f"the value of `{name}` is not known")
    value = evaluation.evaluate_or_opaque(first.file.lower(initial), scope)
    kind = type_in(first, slot.type if slot.default else tokens[: brace - 1], scope)
    return kind.convert(value) if isinstance(kind, NumberType) and not isinstance(value, Opaque) else value


def _enumerator(name: str, definition: Definition, scope: Scope) -> Any:
    value: Any = -1
    for item in separate(inside(definition.tokens, find(definition.tokens, "{")), "({"):
        if item:
            value = evaluation.evaluate(definition.file.lower(item[2:]), scope) if item[2:] else value + 1
            if not isinstance(value, int):
                raise Unsupported(f"the value of `{name}` is not known")
            if item[0].text == name:
                return value
    return INT


class Overloads(Object):
    """The functions of one name, with the template arguments that are given so far."""

    def __init__(self, definitions: Sequence[Definition], scope: Scope, given: tuple[Any, ...] = ()) -> None:
        self.definitions = definitions
        self.scope = scope
        self.given = given
        self._instances: dict[tuple[Any, ...], Overloads] = {}
        self._chosen: dict[tuple[Any, ...], tuple[Function, list[overloading.Conversion]]] = {}

    def item(self, key: Any) -> Any:
        if _identity(key) not in self._instances:
            self._instances[_identity(key)] = Overloads(self.definitions, self.scope, key)
        return self._instances[_identity(key)]

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        kinds = overloading.kinds_of(arguments)
        if kinds not in self._chosen:
            definition, scope, types = overloading.choose(self.definitions, self.scope, self.given, kinds)
            self._chosen[kinds] = evaluation.function(definition.node, scope), types
        function, types = self._chosen[kinds]
        converted = [
            kind.convert(value) if kind else value for kind, value in zip(types, arguments, strict=True)
        ]
        return invoke(function, converted, {})


def _identity(key: Any) -> tuple[Any, ...]:
    if not isinstance(key, tuple):
        raise Unsupported("this subscript is not understood")
    return tuple(part if isinstance(part, NumberType | int) else id(part) for part in key)


class Struct(Object):
    """A struct or class. A template is instantiated by `item`; used bare, its parameters are `double`."""

    def __init__(self, definitions: Sequence[Definition], outer: Scope, given: tuple[Any, ...] = ()) -> None:
        self.definitions = definitions
        self.outer = outer
        self.given = given
        self._instances: dict[tuple[Any, ...], Struct] = {}

    @property
    def why(self) -> str:
        return f"this use of `{self.definition.name}` is not understood"

    @cached_property
    def _specialised(self) -> tuple[Definition, Scope]:
        structs = [each for each in self.definitions if each.kind == "struct"]
        return overloading.specialise(structs, self.outer, self.given)

    @property
    def definition(self) -> Definition:
        return self._specialised[0]

    @cached_property
    def statics(self) -> MemberScope:
        return MemberScope(self, None)

    @cached_property
    def lineage(self) -> list[Struct]:
        """Itself and the bases that are in the source."""
        structs = [self]
        for struct in structs:
            definition, scope = struct._specialised
            bases = [type_in(definition, base, scope) for base in definition.header.bases]
            if len(structs) < _DEEPEST_INHERITANCE:
                structs += [base for base in bases if isinstance(base, Struct)]
        return structs

    def own(self, name: str) -> list[Definition]:
        outside = [each for each in self.definitions if each.declaration.owner and each.name == name]
        return [*self.definition.members.get(name, ()), *outside]

    def members(self, name: str) -> list[Definition]:
        return next((found for struct in self.lineage if (found := struct.own(name))), [])

    def item(self, key: Any) -> Any:
        if _identity(key) not in self._instances:
            self._instances[_identity(key)] = Struct(self.definitions, self.outer, key)
        return self._instances[_identity(key)]

    def attribute(self, name: str) -> Any:
        return self.statics.member(name)

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        run.spend()
        name = self.definition.name
        if len(arguments) == 1 and isinstance(arguments[0], Instance) and arguments[0].struct is self:
            return arguments[0]
        if not arguments and not self.fields and not self.own(name):
            return self._stateless
        instance = Instance(self)
        if self.own(name):
            invoke(instance.attribute(name), arguments, {})
        elif len(arguments) > len(self.fields):
            raise Unsupported(self.why)
        else:
            instance.fields.update(zip(self.fields, arguments, strict=False))
        return instance

    @cached_property
    def _stateless(self) -> Instance:
        return Instance(self)

    @cached_property
    def fields(self) -> dict[str, Definition]:
        return {
            name: found[0]
            for struct in reversed(self.lineage)
            for name, found in struct.definition.members.items()
            if found[0].kind == "variable" and found[0].tokens[0].text != "static"
        }


class MemberScope(Scope):
    """What a struct's methods see: its members, then its template parameters."""

    def __init__(self, struct: Struct, instance: Instance | None) -> None:
        super().__init__(struct._specialised[1], {"this": instance} if instance else {})
        self.struct = struct
        self.instance = instance
        self._members: dict[str, Any] = {}

    def resolve(self, name: str) -> Any:
        # Inside a struct, its own name is the type and not the constructor.
        own = self.struct.definition.name
        return MISSING if name == own else self.member(name.removeprefix(own + "::"))

    def member(self, name: str) -> Any:
        if self.instance and name in self.instance.fields:
            return self.instance.fields[name]
        if name not in self._members:
            self._members[name] = MISSING
            owner = next((struct for struct in self.struct.lineage if struct.own(name)), None)
            if owner is self.struct:
                self._members[name] = value_of(name, self.struct.own(name), self)
            elif owner:
                self._members[name] = MemberScope(owner, self.instance).member(name)
        return self._members[name]


class Instance(Object):
    def __init__(self, struct: Struct) -> None:
        self.struct = struct
        self.fields: dict[str, Any] = {}
        self.scope = MemberScope(struct, self)

    @property
    def why(self) -> str:
        return self.struct.why

    def attribute(self, name: str) -> Any:
        return self.scope.member(name)

    def set_attribute(self, name: str, value: Any) -> None:
        field = self.struct.fields.get(name)
        kind = field and type_in(field, read_slot(field.tokens[:-1]).type, self.scope)
        self.fields[name] = kind.convert(value) if isinstance(kind, NumberType) else value

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        method = self.attribute("operator()")
        if method is MISSING:
            raise Unsupported(self.why)
        return invoke(method, arguments, keywords)
