"""Python's attribute protocol, for the classes of the reviewed code and their instances."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from analyzers.interpreter import calls
from analyzers.interpreter.arrays import Record
from analyzers.interpreter.library import lookup
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Class,
    Function,
    Instance,
    Module,
    Object,
    Opaque,
    Partial,
)
from analyzers.syntax.tree import docstring

ACCESSORS = {"getter": "fget", "setter": "fset", "deleter": "fdel"}


@dataclass(eq=False)
class Property(Object):
    fget: Any = None
    fset: Any = None
    fdel: Any = None
    doc: Any = None
    types: tuple[str, ...] = field(default=("builtins.property",), kw_only=True)

    def attribute(self, name: str) -> Any:
        if name in ACCESSORS:
            return Builtin(f"property.{name}", lambda function: replace(self, **{ACCESSORS[name]: function}))
        if name in ("__get__", "__set__"):
            accessor = self.fget if name == "__get__" else self.fset
            return Builtin(name, lambda *given: calls.call(accessor, *given[: 1 if name == "__get__" else 2]))
        return vars(self)[name] if name in ACCESSORS.values() else MISSING


@dataclass(eq=False)
class Super(Object):
    owner: Class
    receiver: Any

    def attribute(self, name: str) -> Any:
        receiver = self.receiver
        on_class = isinstance(receiver, Class) and self.owner in receiver.lineage
        cls = receiver if on_class else class_of(receiver)
        if cls is None or self.owner not in cls.lineage:
            raise Unsupported("this use of `super()` is not understood")
        member = search(cls.lineage[cls.lineage.index(self.owner) + 1 :], name)
        if member is MISSING:
            member = lookup(f"builtins.object.{name}")
        return bound(member, cls, MISSING if on_class else receiver)


def class_of(value: object) -> Class | None:
    if isinstance(value, Instance):
        return value.of
    if isinstance(value, Record):
        return value.owner if isinstance(value.owner, Class) else None
    return value.metaclass if isinstance(value, Class) else None


def search(lineage: list[Any], name: str) -> Any:
    for ancestor in lineage:
        if isinstance(ancestor, Class):
            member = ancestor.members.get(name, MISSING)
        else:
            member = lookup(f"{ancestor.name}.{name}") if isinstance(ancestor, Module | Builtin) else MISSING
        if member is not MISSING:
            return member
    return MISSING


def hook(value: object, name: str) -> Any:
    """A method such as `__len__`, which Python looks for on the class alone, or MISSING."""
    cls = class_of(value)
    return MISSING if cls is None else bound(search(cls.lineage, name), cls, value)


def bound(member: Any, cls: Class, instance: Any) -> Any:
    """What reading a member gives. `instance` is MISSING when it is read from the class."""
    if isinstance(member, Function | Builtin):
        if member.binds == "class":
            return Partial(member, (cls,))
        return member if member.binds is None or instance is MISSING else Partial(member, (instance,))
    if isinstance(member, Property) and instance is not MISSING:
        return calls.call(accessor(member.fget, "getter"), instance)
    if isinstance(member, Instance) and (get := hook(member, "__get__")) is not MISSING:
        return calls.call(get, None if instance is MISSING else instance, cls)
    return member


def accessor(function: Any, role: str) -> Any:
    if function is None:
        raise Raised("AttributeError", f"the property has no {role}")
    return function


def is_data_descriptor(member: object) -> bool:
    if isinstance(member, Instance):
        return any(search(member.of.lineage, name) is not MISSING for name in ("__set__", "__delete__"))
    return isinstance(member, Property)


def is_absence(error: Raised) -> bool:
    lineage = error.value.of.lineage if error.value else []
    return not error.inferred and (
        error.kind == "AttributeError" or lookup("builtins.AttributeError") in lineage
    )


def read(value: Any, cls: Class, name: str) -> Any:
    """An attribute of an instance of `cls`, or MISSING."""
    try:
        own = search(cls.lineage, "__getattribute__")
        found = read_plainly(value, name) if own is MISSING else calls.call(bound(own, cls, value), name)
    except Raised as error:
        if not is_absence(error) or search(cls.lineage, "__getattr__") is MISSING:
            raise
        found = MISSING
    if found is MISSING and (fallback := hook(value, "__getattr__")) is not MISSING:
        return calls.call(fallback, name)
    return found


def read_plainly(value: Any, name: str) -> Any:
    """`object.__getattribute__`."""
    cls = class_of(value)
    if cls is None:
        raise Unsupported("this use of `__getattribute__` is not understood")
    member = search(cls.lineage, name)
    if isinstance(value, Instance):
        if name in value.attributes and not (
            is_data_descriptor(member)
            and (isinstance(member, Property) or hook(member, "__get__") is not MISSING)
        ):
            return value.attributes[name]
        if name == "__dict__":
            return value.attributes
    elif isinstance(value, Record) and name in value.names and not is_data_descriptor(member):
        return value[value.names.index(name)]
    if member is not MISSING:
        return bound(member, cls, value)
    return cls if name == "__class__" else MISSING


def read_from_class(cls: Class, name: str) -> Any:
    if name in ("__name__", "__qualname__"):
        return cls.members.get(name, cls.name)
    member = search(cls.lineage, name)
    if cls.metaclass and (member is MISSING or is_data_descriptor(search(cls.metaclass.lineage, name))):
        found = read(cls, cls.metaclass, name)
        if found is not MISSING:
            return found
    if member is not MISSING or not name.startswith("__"):
        return bound(member, cls, MISSING)
    root = lookup("builtins.object")
    known = {
        "__mro__": (*cls.lineage, root),
        "__bases__": tuple(cls.bases) or (root,),
        "__dict__": dict(cls.members),
        "__doc__": docstring(cls.node.body) or None,
    }
    return known.get(name, lookup(f"builtins.object.{name}"))


def write(target: Instance | Class, name: str, value: Any = MISSING) -> None:
    """Sets an attribute, or with no value deletes it."""
    if value is MISSING and (own := hook(target, "__delattr__")) is not MISSING:
        calls.call(own, name)
    elif value is not MISSING and (own := hook(target, "__setattr__")) is not MISSING:
        calls.call(own, name, value)
    else:
        write_plainly(target, name, value)


def write_plainly(target: Any, name: str, value: Any = MISSING) -> None:
    """`object.__setattr__` and `object.__delattr__`."""
    if not isinstance(target, Instance | Class) or (isinstance(target, Class) and target.is_shared):
        raise Unsupported(f"changing `.{name}` of this value is not understood")
    cls = class_of(target)
    member = search(cls.lineage, name) if cls else MISSING
    given = [target] if value is MISSING else [target, value]
    table = target.attributes if isinstance(target, Instance) else target.members
    if isinstance(member, Opaque):
        raise Unsupported(member.why)  # It may be a descriptor.
    if isinstance(member, Property):
        calls.invoke(
            accessor(member.fdel, "deleter") if value is MISSING else accessor(member.fset, "setter"),
            given,
            {},
        )
    elif is_data_descriptor(member):
        method = hook(member, "__delete__" if value is MISSING else "__set__")
        if method is MISSING:
            raise Raised("AttributeError", f"the descriptor of `{name}` does not allow this")
        calls.invoke(method, given, {})
    elif value is MISSING:
        if table.pop(name, MISSING) is MISSING:
            raise Raised("AttributeError", f"there is no attribute `{name}` to delete")
    elif name == "__dict__" and isinstance(target, Instance) and isinstance(value, dict):
        target.attributes = value
    elif name in ("__class__", "__dict__", "__bases__"):
        raise Unsupported(f"setting `.{name}` is not modelled")
    elif isinstance(target, Instance) and not has_room(target.of, name):
        raise Raised("AttributeError", f"`{name}` is not in the slots of {target.of.name}")
    else:
        table[name] = value


def has_room(cls: Class, name: str) -> bool:
    for ancestor in cls.lineage:
        slots = ancestor.members.get("__slots__") if isinstance(ancestor, Class) else None
        names = (slots,) if isinstance(slots, str) else slots
        if not isinstance(names, tuple | list) or name in names or "__dict__" in names:
            return True
    return False
