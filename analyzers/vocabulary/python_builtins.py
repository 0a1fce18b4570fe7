"""Python's built-in functions and types, without those that reach outside: `open`, `eval`, `globals`..."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from analyzers.interpreter import attributes, classes, containers, errors, natives, objects, texts
from analyzers.interpreter.arrays import Array, DType, Record
from analyzers.interpreter.calls import call
from analyzers.interpreter.containers import iterate, to_index
from analyzers.interpreter.generators import Generator
from analyzers.interpreter.library import Library, has_members, lookup
from analyzers.interpreter.natives import to_number
from analyzers.interpreter.operations import binary, compare, truth
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.plumbing import result_of
from analyzers.interpreter.state import run
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Class,
    FrozenSet,
    Function,
    Instance,
    Module,
    Namespace,
    Object,
    Opaque,
    Partial,
    Stream,
)
from analyzers.vocabulary.lifting import known
from autograd_core import ops

#: Name: the host type of its instances, and its constructor.
TYPES: dict[str, tuple[type, Callable[..., Any]]] = {
    "bool": (bool, lambda value=False: truth(value)),
    "int": (int, lambda value=0: int(to_number(value))),
    "float": (float, lambda value=0.0: float(to_number(value))),
    "complex": (complex, lambda *parts: complex(*map(to_number, parts))),
    "str": (str, lambda value="": texts.to_text(value)),
    "tuple": (tuple, lambda items=(): tuple(iterate(items))),
    "list": (list, lambda items=(): list(iterate(items))),
    "set": (set, lambda items=(): containers.to_set(items)),
    "frozenset": (FrozenSet, lambda items=(): FrozenSet(containers.to_set(items))),
    "dict": (dict, lambda items=(), /, **more: {**containers.to_dict(items), **more}),
    "slice": (slice, slice),
    "range": (range, lambda *bounds: range(*map(to_index, bounds))),
    "object": (object, Namespace),
}
#: Those whose errors about a value are Python's own.
EXACT = ("chr", "complex", "float", "int", "range", "round")


def type_of(value: Any) -> Any:
    if isinstance(value, Instance):
        return value.of
    if isinstance(value, Class):
        return value.metaclass or lookup("builtins.type")
    if isinstance(value, Opaque):
        raise Unsupported(value.why)
    if isinstance(value, Array):
        name = value.flavor.type_name or f"{value.flavor.name}.Array"
        return Module(name) if lookup(name) is MISSING else lookup(name)
    if value is None:
        return NONE_TYPE
    if isinstance(value, Record) and value.owner is not None:
        return value.owner
    if isinstance(value, Object) and value.types and lookup(value.types[0]) is not MISSING:
        return lookup(value.types[0])
    return lookup("builtins." + next(name for name, (kind, _) in TYPES.items() if isinstance(value, kind)))


def extreme(symbol: str, *values: Any, key: Any = None, default: Any = MISSING) -> Any:
    items = list(iterate(values[0])) if len(values) == 1 else list(values)
    if not items:
        if default is MISSING:
            raise Raised("ValueError", "the sequence is empty")
        return default
    keyed = [(item if key is None else call(key, item), item) for item in items]
    return reduce(lambda best, other: other if truth(compare(symbol, other[0], best[0])) else best, keyed)[1]


def absolute(value: Any) -> Any:
    if isinstance(value, Array) and "__abs__" not in value.flavor.methods:
        run.note_threshold(value.tensor, 0)
        return value.like(ops.abs(value.tensor))
    return abs(value) if isinstance(value, int | float | complex) else call(get_named(value, "__abs__"))


def get_named(value: Any, name: str, default: Any = MISSING) -> Any:
    if default is MISSING:
        return attributes.get_attribute(value, name)
    found = look_for(value, name)
    return default if found is MISSING else found


def look_for(value: Any, name: str) -> Any:
    """The attribute, or MISSING if there is surely none."""
    run.trace.tests_attributes = True
    try:
        found = attributes.find_attribute(value, name)
    except Raised as error:
        if objects.is_absence(error) or isinstance(value, Array):
            return MISSING
        raise
    cls = value.of if isinstance(value, Instance) else value
    unknown = Opaque(f"whether there is an attribute `{name}` is not known")
    if found is MISSING and isinstance(cls, Class):
        return found if classes.is_understood(cls) or is_pythons_own(cls, name) else known(unknown)
    is_outside = isinstance(found, Module) and found.path is None and not has_members(found.name)
    return result_of(unknown, []) if is_outside or isinstance(found, Opaque) else found


def is_pythons_own(cls: Class, name: str) -> bool:
    """Whether its other bases are built-in types, none of which has the attribute."""
    bases = [base for base in cls.lineage if not isinstance(base, Class)]
    kinds = [
        TYPES.get(base.name.removeprefix("builtins.")) if isinstance(base, Builtin) else None
        for base in bases
    ]
    return bool(kinds) and all(kind and name not in dir(kind[0]) for kind in kinds)


def has_named(value: Any, name: str) -> bool | Opaque:
    run.trace.tests_attributes = True
    if name in ("__len__", "__iter__", "__getitem__") and isinstance(value, Array):
        return True
    if type(value) in (tuple, list, dict, set, str, range):
        return name in dir(type(value)) or look_for(value, name) is not MISSING
    if isinstance(value, Record) and name in dir(tuple):
        return True
    found = look_for(value, name)
    return found if isinstance(found, Opaque) else found is not MISSING


@dataclass(eq=False)
class Names(Object):
    """What `dir` gives. It can only be asked whether it holds a name."""

    owner: Any

    def holds(self, item: Any) -> bool:
        return isinstance(item, str) and bool(known(has_named(self.owner, item)))


def advance(stream: Any, default: Any = MISSING) -> Any:
    try:
        if isinstance(stream, Generator):
            return stream.advance()
        if isinstance(stream, Instance):
            return call(attributes.get_attribute(stream, "__next__"))
        for item in iterate(stream):
            return item
        raise Raised("StopIteration", "")
    except Raised as error:
        if default is MISSING or error.kind != "StopIteration":
            raise
        return default


def iterator(items: Any) -> Any:
    own = objects.hook(items, "__iter__")
    return call(own) if own is not MISSING else items if isinstance(items, Stream) else Stream(iterate(items))


def variables(value: Any) -> Any:
    return value.values if isinstance(value, Namespace) else attributes.get_attribute(value, "__dict__")


def is_callable(value: Any) -> bool:
    is_function = isinstance(value, Function | Builtin | Partial | Class | DType)
    return is_function or bool(known(has_named(value, "__call__")))


def is_subclass(cls: Any, parents: Any) -> bool:
    lineage = [*classes.lineage_of(cls), lookup("builtins.object")]
    return any(parent in lineage for parent in (parents if isinstance(parents, tuple) else (parents,)))


def rebound(binds: Any, function: Any) -> Any:
    return replace(function, binds=binds) if isinstance(function, Function | Builtin) else function


def zipped(*iterables: Any, strict: bool = False) -> Stream:
    def rows(columns: list[Iterator[Any]]) -> Iterator[tuple[Any, ...]]:
        try:
            yield from zip(*columns, strict=strict)
        except ValueError:
            raise Raised("ValueError", "the arguments of zip() differ in length") from None

    return Stream(rows([iterate(one) for one in iterables]))


NONE_TYPE = Builtin("builtins.NoneType", lambda: None, accepts=lambda value: value is None)
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": absolute,
    "all": lambda items: all(map(truth, iterate(items))),
    "any": lambda items: any(map(truth, iterate(items))),
    "callable": is_callable,
    "chr": chr,
    "classmethod": partial(rebound, "class"),
    "delattr": attributes.delete_attribute,
    "dir": Names,
    "divmod": lambda left, right: (binary("//", left, right), binary("%", left, right)),
    "enumerate": lambda items, start=0: Stream(enumerate(iterate(items), to_index(start))),
    "filter": lambda test, items: Stream(
        item for item in iterate(items) if truth(item if test is None else call(test, item))
    ),
    "format": lambda value, spec="": texts.formatted(value, spec),
    "getattr": get_named,
    "hasattr": has_named,
    "id": id,
    "isinstance": attributes.is_instance,
    "issubclass": is_subclass,
    "iter": iterator,
    "len": containers.length,
    "map": lambda function, *columns: Stream(call(function, *row) for row in zipped(*columns).items),
    "max": partial(extreme, ">"),
    "min": partial(extreme, "<"),
    "next": advance,
    "ord": ord,
    "pow": partial(binary, "**"),
    "print": lambda *values, **options: None,
    "property": objects.Property,
    "repr": partial(texts.to_text, quoted=True),
    "reversed": lambda items: Stream(reversed(list(iterate(items)))),
    "round": lambda value, digits=None: round(to_number(value), digits and max(-400, to_index(digits))),
    "setattr": attributes.set_attribute,
    "sorted": natives.sorted_values,
    "staticmethod": partial(rebound, None),
    "sum": lambda items, start=0: reduce(partial(binary, "+"), iterate(items), start),
    "super": objects.Super,
    "type": type_of,
    "vars": variables,
    "xrange": TYPES["range"][1],
    "zip": zipped,
}


def define(library: Library) -> None:
    library.define("builtins", FUNCTIONS)
    library.names.update({f"builtins.{name}": cls for name, cls in errors.CLASSES.items()})
    library.names["builtins.type"].accepts = lambda value: (
        isinstance(value, Class) or (isinstance(value, Builtin) and value.accepts is not None)
    )
    for name, (kind, construct) in TYPES.items():
        accepts = partial(lambda kind, value: isinstance(value, kind), kind)
        library.names[f"builtins.{name}"] = Builtin(f"builtins.{name}", construct, accepts=accepts)
    for name in EXACT:
        library.names[f"builtins.{name}"].is_pythons = True
    library.names.update({"builtins.NotImplemented": NotImplemented, "builtins.Ellipsis": ...})
