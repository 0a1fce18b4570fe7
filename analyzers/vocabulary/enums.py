"""Enumerations. `Flag` is left out."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter import objects
from analyzers.interpreter.calls import call
from analyzers.interpreter.containers import get_item
from analyzers.interpreter.library import Library
from analyzers.interpreter.operations import same
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.texts import to_text
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Class,
    Function,
    Instance,
    Module,
    Namespace,
    Stream,
    host_class,
    host_method,
)

AUTO = Namespace()


class IntMember(int, Instance):
    """It is a number to every function that takes one."""


class StrMember(str, Instance):
    pass


def members(cls: Class) -> list[Instance]:
    return [one for name, one in cls.members["__members__"].items() if one.attributes["name"] == name]


def by_value(cls: Class, value: Any) -> Any:
    for member in members(cls):
        if member is value or same(member.attributes["value"], value):
            return member
    missing = objects.read_from_class(cls, "_missing_")
    found = None if missing is MISSING else call(missing, value)
    if found is None:
        raise Raised(
            "ValueError", f"{to_text(value, quoted=True)} is not a valid {cls.name}", deliberate=True
        )
    return found


def new_member(cls: Class, name: str, value: Any) -> Instance:
    member: Instance
    if cls.inherits("builtins.int", "enum.IntEnum") and isinstance(value, int):
        member = int.__new__(IntMember, value)
    elif cls.inherits("builtins.str", "enum.StrEnum") and isinstance(value, str):
        member = str.__new__(StrMember, value)
    elif any(isinstance(base, Builtin) for base in cls.lineage):
        raise Unsupported(f"the members of `{cls.name}` are not modelled")
    else:
        member = Instance(cls)
    Instance.__init__(member, cls, {"name": name, "value": value, "_name_": name, "_value_": value}, value)
    if (initialise := objects.hook(member, "__init__")) is not MISSING:
        call(initialise, *(value if isinstance(value, tuple) else (value,)))
    return member


def gather(cls: Class) -> None:
    if cls.members.keys() & {"__new__", "_generate_next_value_", "_ignore_"}:
        raise Unsupported(f"the way in which `{cls.name}` makes its members is not modelled")
    cls.metaclass = cls.metaclass or ENUM_TYPE
    table: dict[str, Instance] = {}
    last = 0
    for name, value in list(cls.members.items()):
        if (
            name.startswith("__")
            or (name[0] == name[-1] == "_")
            or isinstance(value, Function | objects.Property)
        ):
            continue
        if value is AUTO:
            value = name.lower() if cls.inherits("enum.StrEnum") else last + 1
        last = max(last, value) if isinstance(value, int) else last
        aliased = [one for one in table.values() if same(one.attributes["value"], value)]
        cls.members[name] = table[name] = aliased[0] if aliased else new_member(cls, name, value)
    cls.members["__members__"] = table


def describe(member: Instance) -> str:
    is_plain = member.of.inherits("enum.IntEnum", "enum.StrEnum")
    return to_text(member.payload) if is_plain else f"{member.of.name}.{member.attributes['name']}"


def unmodelled(cls: Class) -> None:
    raise Unsupported("`enum.Flag` is not modelled")


ENUM_TYPE = host_class(
    "EnumType",
    {
        "__call__": by_value,
        "__getitem__": lambda cls, name: get_item(cls.members["__members__"], name),
        "__iter__": lambda cls: Stream(iter(members(cls))),
        "__len__": lambda cls: len(members(cls)),
        "__bool__": lambda cls: True,
    },
)
METHODS: dict[str, Any] = {
    "__str__": describe,
    "__repr__": lambda one: f"<{one.of.name}.{one.attributes['name']}: {to_text(one.payload, quoted=True)}>",
    "__copy__": lambda member: member,
    "__deepcopy__": lambda member, memo: member,
}


def define(library: Library) -> None:
    library.define("enum", {"auto": lambda: AUTO, "unique": lambda cls: cls})
    names = library.names
    names.update({f"enum.Enum.{name}": host_method(name, method) for name, method in METHODS.items()})
    names["enum.Enum.__init_subclass__"] = Builtin("enum.Enum", gather, "class")
    for kind in ("Int", "Str"):
        names[f"enum.{kind}Enum.__bases__"] = (names[f"builtins.{kind.lower()}"], Module("enum.Enum"))
    for flag in ("Flag", "IntFlag"):
        names[f"enum.{flag}.__init_subclass__"] = Builtin("enum.Flag", unmodelled, "class")
