"""Attributes and types of interpreter values. Every attribute comes from a table, never from the host."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from analyzers.interpreter import calls, classes, failures, natives, objects, operations, plumbing
from analyzers.interpreter.arrays import Array, DType, Record
from analyzers.interpreter.library import conventions, external, lookup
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
    Value,
)
from analyzers.syntax.tree import docstring, source_of


def type_name(value: object) -> str:
    if isinstance(value, Instance):
        return f"a {value.of.name}"
    names: dict[type, str] = {type(None): "None", Array: "an array", int: "an int", Record: "a tuple"}
    return names.get(type(value), f"a {type(value).__name__.lower()}")


def get_attribute(value: Value, name: str) -> Any:
    found = find_attribute(value, name)
    if run.of_unset and (value is None or plumbing.is_unknown(found)):
        supplied = run.of_unset(None if value is None else found, name)
        found = found if supplied is MISSING else supplied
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
    if not isinstance(value, Instance) or run.project is None or not value.of.node.span.path:
        return False
    span = value.of.node.span
    if f".{name} = " in source_of(span, run.project.text(span.path)):
        return False
    key = "set from outside", name
    if key not in run.project.cache:
        others = "".join(f"(?<!{receiver})" for receiver in conventions().receivers)
        own = re.search(rf"{others}\.{re.escape(name)} = ", run.project.text(span.path))
        settings = [f"{handle}.{name} = " for handle in conventions().handles]
        run.project.cache[key] = bool(own or run.project.snapshot.search(settings, [".py"]))
    return bool(run.project.cache[key])


def find_attribute(value: Value, name: str) -> Any:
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
        return objects.read(value, value.of, name)
    if isinstance(value, Class):
        return objects.read_from_class(value, name)
    if isinstance(value, Partial):
        return partial_attribute(value, name)
    if isinstance(value, Function):
        known = {"__name__": value.node.name, "__doc__": docstring(value.node.body), "__func__": value}
        known["__qualname__"] = f"{value.owner.name}.{value.node.name}" if value.owner else value.node.name
        return value.attributes.get(name, known.get(name, MISSING))
    if isinstance(value, Builtin):
        return value.name.rpartition(".")[2] if name == "__name__" else lookup(f"{value.name}.{name}")
    if isinstance(value, DType):
        getter = conventions().dtype_attributes.get(name)
        return getter(value) if getter else MISSING
    if isinstance(value, Record):
        if (
            isinstance(value.owner, Class)
            and (found := objects.read(value, value.owner, name)) is not MISSING
        ):
            return found
        if name in value.names:
            return value[value.names.index(name)]
    if run.as_block is not None and isinstance(value, int | float):
        return run.as_block(value).attribute(name)
    return natives.native_attribute(value, name)


def array_attribute(array: Array, name: str) -> Any:
    flavor = array.flavor
    if method := flavor.methods.get(name):
        return Builtin(f"{flavor.name}.{name}", partial(method, array))
    if getter := flavor.attributes.get(name) or flavor.engine.get(name):
        try:
            return getter(array)
        except Exception as error:
            raise failures.translate(error, f"`.{name}`", [array]) from None
    return array.extra.get(name, MISSING) if array.extra else MISSING


def partial_attribute(value: Partial, name: str) -> Any:
    known = {"func": value.function, "args": value.arguments, "keywords": value.keywords}
    if isinstance(value.function, Function) and value.function.owner and len(value.arguments) == 1:
        # A bound method shows the attributes of its function.
        known |= {"__self__": value.arguments[0]}
        return known[name] if name in known else find_attribute(value.function, name)
    return known.get(name, MISSING)


def class_member(cls: Class, name: str) -> Any:
    """The member as it was defined, not bound to anything, or MISSING."""
    return objects.search(cls.lineage, name)


def delete_attribute(target: Value, name: str) -> None:
    if not isinstance(target, Instance | Class):
        raise Unsupported(f"deleting `.{name}` of {type_name(target)} is not understood")
    objects.write(target, name)


def set_attribute(target: Value, name: str, value: Value) -> None:
    if name.startswith("<"):
        raise Raised("AttributeError", "not an attribute name")
    if isinstance(target, Opaque):
        plumbing.result_of(target, [value])
    elif isinstance(target, Object):
        target.set_attribute(name, value)
    elif isinstance(target, Instance | Class):
        objects.write(target, name, value)
    elif isinstance(target, Function):
        target.attributes[name] = value
    elif isinstance(target, Array) and name in target.flavor.setters:
        target.flavor.setters[name](target, value)
    elif isinstance(target, Array) and name not in target.flavor.attributes:
        target.extra = {**(target.extra or {}), name: value}
    elif name not in ("__name__", "__doc__", "__module__", "__qualname__"):
        raise Unsupported(f"setting `.{name}` of {type_name(target)} is not understood")


def is_instance(value: Value, kind: Value) -> bool:
    if isinstance(kind, tuple):
        return any(is_instance(value, one) for one in kind)
    for unknown in (value, kind):
        if isinstance(unknown, Opaque):
            raise Unsupported(unknown.why)
    if kind is None:
        return value is None
    if isinstance(kind, Builtin) and kind.accepts is not None and kind.accepts(value):
        return True
    if isinstance(kind, Class) and (check := objects.hook(kind, "__instancecheck__")) is not MISSING:
        return operations.truth(calls.call(check, value))
    if isinstance(kind, Builtin) and kind.name.startswith("numbers.") and isinstance(value, Array):
        return value.ndim == 0 and value.flavor.scalars_are_numbers and is_instance(value.data.item(), kind)
    if isinstance(kind, DType):
        return isinstance(value, Array) and value.ndim == 0 and value.dtype == kind
    if cls := objects.class_of(value):
        return kind in cls.lineage
    return isinstance(value, Object) and isinstance(kind, Module | Builtin) and kind.name in value.types
