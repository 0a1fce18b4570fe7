"""What a class inherits from `object`, `type`, `dict`, `list` and `str`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from analyzers.interpreter import classes, containers, natives, objects, operations, texts
from analyzers.interpreter.calls import call
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Class,
    Instance,
    Stream,
    host_class,
    host_method,
)


def plain(value: Any) -> Any:
    return value.payload if isinstance(value, Instance) and value.payload is not None else value


def on_payload(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda own, /, *given, **named: function(plain(own), *given, **named)


def read_plainly(value: Any, name: str) -> Any:
    found = objects.read_plainly(value, name)
    if found is not MISSING:
        return found
    if not isinstance(value, Instance) or not classes.is_understood(value.of):
        raise Unsupported(f"whether there is an attribute `{name}` is not known")
    raise Raised("AttributeError", f"a {value.of.name} has no attribute `{name}`")


def entry(table: Any, key: Any) -> Any:
    missing = objects.hook(table, "__missing__")
    if missing is not MISSING and not operations.contains(plain(table), key):
        return call(missing, key)
    return containers.get_item(plain(table), key)


def cached(descriptor: Instance, instance: Any, owner: Any = None) -> Any:
    if instance is None:
        return descriptor
    value = instance.attributes[descriptor.attributes["attrname"]] = call(
        descriptor.attributes["func"], instance
    )
    return value


def allocator(kind: type) -> Callable[..., Instance]:
    def allocate(cls: Class, /, *given: Any, **named: Any) -> Instance:
        return Instance(cls, payload=kind())

    return allocate


def refill(items: list[Any], given: Any = ()) -> None:
    items[:] = containers.iterate(given)


def extended(items: Any, more: Any) -> Any:
    natives.extend(plain(items), more)
    return items


def refuse_registration(cls: Class, other: Any) -> None:
    raise Unsupported("virtual subclasses are not modelled")


CACHED_PROPERTY = host_class(
    "cached_property",
    {
        "__init__": lambda own, func: own.attributes.update(func=func),
        "__set_name__": lambda own, owner, name: own.attributes.update(attrname=name),
        "__get__": cached,
    },
)
CONTAINER: dict[str, Callable[..., Any]] = {
    "__getitem__": containers.get_item,
    "__setitem__": containers.set_item,
    "__delitem__": containers.delete_item,
    "__contains__": operations.contains,
    "__len__": containers.length,
    "__iter__": lambda items: Stream(containers.iterate(items)),
    "__eq__": lambda items, other: operations.same(items, plain(other)),
    "__repr__": texts.to_text,
}
INHERITED: dict[str, dict[str, Callable[..., Any]]] = {
    "dict": {**CONTAINER, **natives.METHODS[dict], "__init__": natives.METHODS[dict]["update"]},
    "list": {
        **CONTAINER,
        **natives.METHODS[list],
        "__init__": refill,
        "__add__": lambda items, other: operations.binary("+", items, plain(other)),
    },
    "str": natives.METHODS[str],
}
OWN: dict[str, Callable[..., Any]] = {
    "object.__new__": classes.allocate,
    "object.__init__": lambda *given, **named: None,
    "object.__getattribute__": read_plainly,
    "object.__setattr__": lambda target, name, value: objects.write_plainly(target, name, value),
    "object.__delattr__": lambda target, name: objects.write_plainly(target, name),
    "type.__call__": lambda cls, /, *given, **named: classes.instantiate(cls, list(given), named),
    "dict.__new__": allocator(dict),
    "dict.__getitem__": entry,
    "list.__new__": allocator(list),
    "list.__iadd__": extended,
}


def define(library: Library) -> None:
    names = library.names
    for kind, methods in INHERITED.items():
        for name, method in methods.items():
            names[f"builtins.{kind}.{name}"] = Builtin(
                f"{kind}.{name}", on_payload(method), "instance", is_pythons=True
            )
    names.update({f"builtins.{name}": host_method(name, method) for name, method in OWN.items()})
    names["builtins.object.__init_subclass__"] = Builtin(
        "__init_subclass__", lambda cls, **named: None, "class"
    )
    names["abc.ABC.register"] = Builtin("register", refuse_registration, "class")
    names["abc.ABCMeta.__bases__"] = (names["builtins.type"],)
    names["collections.OrderedDict.__bases__"] = (names["builtins.dict"],)
    names["functools.cached_property"] = CACHED_PROPERTY
    library.define(
        "builtins.dict",
        {
            "fromkeys": lambda keys, value=None: dict.fromkeys(
                map(containers.to_key, containers.iterate(keys)), value
            )
        },
    )
