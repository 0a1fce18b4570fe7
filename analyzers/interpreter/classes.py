"""Building classes and their instances."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter import attributes, calls, evaluation, execution
from analyzers.interpreter.arrays import Record
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import MISSING, Builtin, Class, Function, Instance, Module, Opaque, Scope
from analyzers.syntax import tree

ENUMS = ("enum.Enum", "enum.Flag")


class ClassScope(Scope):
    """A class body. Functions defined in it do not see its names."""

    __slots__ = ()


def build_class(node: tree.ClassBody, scope: Scope) -> Class:
    bases = [evaluation.evaluate_or_opaque(base, scope) for base in node.bases]
    built = Class(node, bases, {})
    built.lineage = linearize(built)
    body = ClassScope(scope, built.members)
    body.values["<class>"] = built
    for statement in node.body:
        # One member that cannot be read must not hide the others.
        try:
            execution.execute([statement], body)
        except (Raised, Unsupported) as stop:
            body.values.update(dict.fromkeys(tree.bound_names(statement), Opaque(str(stop))))
    if built.inherits("typing.NamedTuple"):
        built.fields = declared_fields(built)
    if built.inherits(*ENUMS):
        for name, value in built.members.items():
            if name[0] not in "_<" and not isinstance(value, Function):
                plain = built.inherits("builtins.str", "builtins.int")
                built.members[name] = value if plain else Instance(built, {"name": name, "value": value})
    return built


def declared_fields(cls: Class) -> list[str]:
    names = [
        statement.name
        for ancestor in reversed(cls.lineage)
        if isinstance(ancestor, Class)
        for statement in ancestor.node.body
        if isinstance(statement, tree.Declare) and "ClassVar" not in statement.annotation
    ]
    return list(dict.fromkeys(names))


def linearize(cls: Class) -> list[Any]:
    """Python's C3 order."""
    chains = [list(base.lineage) if isinstance(base, Class) else [base] for base in cls.bases]
    chains.append(list(cls.bases))
    order: list[Any] = [cls]
    while chains := [chain for chain in chains if chain]:
        heads = [chain[0] for chain in chains]
        head = next((one for one in heads if not any(one in chain[1:] for chain in chains)), heads[0])
        order.append(head)
        chains = [[item for item in chain if item != head] for chain in chains]
    return order


def is_understood(cls: Class) -> bool:
    """Whether everything that it inherits is known, so that a missing attribute is truly missing."""
    return all(
        isinstance(base, Class)
        or (isinstance(base, Builtin) and (base.name == "builtins.object" or "builtins." not in base.name))
        or (isinstance(base, Module) and base.name.startswith(("abc.", "typing.")))
        for base in cls.lineage
    )


def instantiate(cls: Class, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    if cls.inherits(*ENUMS) and len(arguments) == 1:
        return enum_member(cls, arguments[0])
    if cls.inherits("typing.NamedTuple"):
        values = field_values(cls, arguments, keywords)
        return Record(values.values(), values, cls)
    instance = Instance(cls)
    if cls.fields is not None and "__init__" not in cls.members:
        instance.attributes.update(field_values(cls, arguments, keywords))
        if attributes.class_member(cls, "__post_init__") is not MISSING:
            calls.call(attributes.get_attribute(instance, "__post_init__"))
    elif attributes.class_member(cls, "__init__") is not MISSING:
        calls.invoke(attributes.get_attribute(instance, "__init__"), arguments, keywords)
    return instance


def enum_member(cls: Class, value: Any) -> Any:
    for member in cls.members.values():
        if member == value or (isinstance(member, Instance) and member.attributes["value"] == value):
            return member
    raise Raised("ValueError", f"not a valid {cls.name}", deliberate=True)


def field_values(cls: Class, arguments: list[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    names = cls.fields or []
    given = {**dict(zip(names, arguments, strict=False)), **keywords}
    values = {name: given[name] if name in given else attributes.class_member(cls, name) for name in names}
    if (
        len(arguments) > len(names)
        or given.keys() - names
        or any(value is MISSING for value in values.values())
    ):
        raise Raised("TypeError", f"the arguments do not match the fields of {cls.name}")
    return values
