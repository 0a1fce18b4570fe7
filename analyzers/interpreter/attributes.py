"""Attributes and types of interpreter values. Every attribute comes from a table, never from the host."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial
from typing import Any

from analyzers.interpreter import calls, classes, natives
from analyzers.interpreter.arrays import Array, DType, Record
from analyzers.interpreter.library import external, lookup
from analyzers.interpreter.outcomes import Cause, Raised, Unsupported
from analyzers.interpreter.state import run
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
from analyzers.syntax.tree import docstring, source_of

NO_OPERATION = Builtin("object.__init__", lambda *arguments, **keywords: None)


@dataclass(eq=False)
class Super(Object):
    owner: Class
    receiver: Any

    def attribute(self, name: str) -> Any:
        cls = self.receiver.of if isinstance(self.receiver, Instance) else self.receiver
        if not isinstance(cls, Class) or self.owner not in cls.lineage:
            raise Unsupported("this use of `super()` is not understood")
        member = search(cls.lineage[cls.lineage.index(self.owner) + 1 :], name)
        if member is MISSING and name == "__init__":
            return NO_OPERATION
        return bound(member, cls, self.receiver if self.receiver is not cls else MISSING)


def type_name(value: Any) -> str:
    if isinstance(value, Instance):
        return f"a {value.of.name}"
    names: dict[type, str] = {type(None): "None", Array: "an array", int: "an int", Record: "a tuple"}
    return names.get(type(value), f"a {type(value).__name__.lower()}")


def get_attribute(value: Any, name: str) -> Any:
    found = find_attribute(value, name)
    if found is not MISSING:
        return found
    if isinstance(value, Array):
        raise Unsupported(f"`.{name}` of a {value.flavor.name} array is outside gradvet's vocabulary")
    cls = value.of if isinstance(value, Instance) else value
    certain = natives.lacks(value, name) or (isinstance(cls, Class) and classes.is_understood(cls))
    if certain and not name.startswith("__") and not is_set_from_outside(value, name):
        cause = Cause.ATTRIBUTE_OF_NONE if value is None else None
        error = Raised("AttributeError", f"{type_name(value)} has no attribute `{name}`", cause=cause)
        error.owner = cls.name if isinstance(cls, Class) else ""
        raise error
    raise Unsupported(f"`.{name}` of {type_name(value)} is not understood")


def is_set_from_outside(value: Any, name: str) -> bool:
    """Whether the class never sets the attribute, but other code in the project does."""
    if not isinstance(value, Instance) or run.project is None:
        return False
    span = value.of.node.span
    if f".{name} = " in source_of(span, run.project.text(span.path)):
        return False
    key = "set from outside", name
    if key not in run.project.cache:
        own = re.search(rf"(?<!self)(?<!ctx)\.{re.escape(name)} = ", run.project.text(span.path))
        run.project.cache[key] = bool(own or run.project.snapshot.search([f"grad_fn.{name} = "], [".py"]))
    return bool(run.project.cache[key])


def find_attribute(value: Any, name: str) -> Any:
    """The attribute, or MISSING."""
    if name.startswith("<"):
        return MISSING
    if isinstance(value, Array):
        return array_attribute(value, name)
    if isinstance(value, Module):
        if value.project is not None:
            return value.project.member(value, name)
        return external(f"{value.name}.{name}")
    if isinstance(value, Object):
        return value.attribute(name)
    if isinstance(value, Instance):
        return instance_attribute(value, name)
    if isinstance(value, Class):
        if name in ("__name__", "__qualname__"):
            return value.name
        return bound(class_member(value, name), value, MISSING)
    if isinstance(value, Function):
        known = {"__name__": value.node.name, "__doc__": docstring(value.node.body), "__func__": value}
        return value.attributes.get(name, known.get(name, MISSING))
    if isinstance(value, Builtin):
        return value.name.rpartition(".")[2] if name == "__name__" else lookup(f"{value.name}.{name}")
    if isinstance(value, DType):
        return dtype_attribute(value, name)
    if isinstance(value, Record):
        if name in value.names:
            return value[value.names.index(name)]
        if isinstance(value.owner, Class) and (member := class_member(value.owner, name)) is not MISSING:
            return bound(member, value.owner, value)
    return natives.native_attribute(value, name)


def array_attribute(array: Array, name: str) -> Any:
    flavor = array.flavor
    if method := flavor.methods.get(name):
        return Builtin(f"{flavor.name}.{name}", partial(method, array))
    if getter := flavor.attributes.get(name) or flavor.engine.get(name):
        try:
            return getter(array)
        except Exception as error:
            raise calls.translate(error, f"`.{name}`", []) from None
    return array.extra.get(name, MISSING) if array.extra else MISSING


def dtype_attribute(dtype: DType, name: str) -> Any:
    known = {
        "name": dtype.name,
        "kind": "u" if dtype.name.startswith("u") else dtype.kind,
        "itemsize": dtype.bits // 8,
        "is_floating_point": dtype.kind == "f",
        "is_floating": dtype.kind == "f",
        "is_integer": dtype.kind == "i",
        "is_complex": dtype.kind == "c",
    }
    if name in ("type", "dtype", "base_dtype", "as_numpy_dtype"):
        return dtype
    return known.get(name, MISSING)


def instance_attribute(instance: Instance, name: str) -> Any:
    if name in instance.attributes:
        return instance.attributes[name]
    member = class_member(instance.of, name)
    if member is not MISSING:
        return bound(member, instance.of, instance)
    if name == "__class__":
        return instance.of
    if name == "__dict__":
        return instance.attributes
    fallback = class_member(instance.of, "__getattr__")
    return MISSING if fallback is MISSING else calls.call(fallback, instance, name)


def class_member(cls: Class, name: str) -> Any:
    """The member as it was defined, not bound to anything, or MISSING."""
    return search(cls.lineage, name)


def search(lineage: list[Any], name: str) -> Any:
    for ancestor in lineage:
        if isinstance(ancestor, Class):
            member = ancestor.members.get(name, MISSING)
        else:
            member = lookup(f"{ancestor.name}.{name}") if isinstance(ancestor, Module | Builtin) else MISSING
        if member is not MISSING:
            return member
    return MISSING


def bound(member: Any, cls: Class, instance: Any) -> Any:
    if not isinstance(member, Function | Builtin) or member.binds is None:
        return member
    if member.binds == "class":
        return Partial(member, (cls,))
    if instance is MISSING:
        return member
    return calls.call(member, instance) if member.binds == "property" else Partial(member, (instance,))


def set_attribute(target: Any, name: str, value: Any) -> None:
    if name.startswith("<"):
        raise Raised("AttributeError", "not an attribute name")
    if isinstance(target, Object):
        target.set_attribute(name, value)
    elif isinstance(target, Instance | Function):
        target.attributes[name] = value
    elif isinstance(target, Class):
        target.members[name] = value
    elif isinstance(target, Array) and name in target.flavor.setters:
        target.flavor.setters[name](target, value)
    elif isinstance(target, Array) and name not in target.flavor.attributes:
        target.extra = {**(target.extra or {}), name: value}
    elif name not in ("__name__", "__doc__", "__module__", "__qualname__"):
        raise Unsupported(f"setting `.{name}` of {type_name(target)} is not understood")


def is_instance(value: Any, kind: Any) -> bool:
    if isinstance(kind, tuple):
        return any(is_instance(value, one) for one in kind)
    for unknown in (value, kind):
        if isinstance(unknown, Opaque):
            raise Unsupported(unknown.why)
    if kind is None:
        return value is None
    if isinstance(kind, Builtin) and kind.accepts is not None and kind.accepts(value):
        return True
    if isinstance(kind, Builtin) and kind.name.startswith("numbers.") and isinstance(value, Array):
        # A NumPy scalar, such as an element of an array, is a number.
        return value.ndim == 0 and value.flavor.name == "numpy" and is_instance(value.data.item(), kind)
    if isinstance(kind, DType):
        return isinstance(value, Array) and value.ndim == 0 and value.dtype == kind
    cls = value.of if isinstance(value, Instance) else value.owner if isinstance(value, Record) else None
    if isinstance(cls, Class):
        return kind in cls.lineage
    return isinstance(value, Object) and isinstance(kind, Module | Builtin) and kind.name in value.types
