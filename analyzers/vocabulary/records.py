"""Dataclasses and named tuples."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from analyzers.interpreter import objects
from analyzers.interpreter.arrays import Record
from analyzers.interpreter.attributes import class_member, get_attribute
from analyzers.interpreter.calls import call
from analyzers.interpreter.classes import declared_fields
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.errors import CLASSES, create
from analyzers.interpreter.library import Library
from analyzers.interpreter.operations import compare, same, truth
from analyzers.interpreter.outcomes import Cause, Raised, Unsupported
from analyzers.interpreter.texts import listing
from analyzers.interpreter.values import MISSING, Builtin, Class, Instance, Namespace, host_class, host_method
from analyzers.syntax import tree
from analyzers.vocabulary.copying import deep_copy

#: `dataclasses.MISSING`, which unlike the interpreter's own is a value.
ABSENT = Namespace()
FIELD = ("dataclasses.Field",)
FIELDS = "__dataclass_fields__"
ORDERINGS = {"__lt__": "<", "__le__": "<=", "__gt__": ">", "__ge__": ">="}
FROZEN = host_class("FrozenInstanceError", {})
FROZEN.lineage += CLASSES["AttributeError"].lineage


def matched(
    cls: Class, positional: list[str], names: list[str], given: tuple[Any, ...], named: dict[str, Any]
) -> dict[str, Any]:
    values = dict(zip(positional, given, strict=False))
    if len(given) > len(positional) or named.keys() - names or named.keys() & values:
        raise Raised("TypeError", f"the arguments do not match the fields of {cls.name}")
    return values | named


def lacking(cls: Class, name: str) -> Raised:
    return Raised("TypeError", f"{cls.name}() is missing the argument `{name}`", cause=Cause.MISSING_ARGUMENT)


def field(**options: Any) -> Namespace:
    usual = {"default": ABSENT, "default_factory": ABSENT, "init": True, "repr": True, "compare": True}
    return Namespace({**usual, "metadata": {}, **options}, FIELD)


def own_fields(cls: Class, kw_only: bool) -> dict[str, Namespace]:
    found = {}
    for statement in cls.node.body:
        if not isinstance(statement, tree.Declare) or "ClassVar" in statement.annotation:
            continue
        if statement.annotation.endswith("KW_ONLY"):
            kw_only = True
            continue
        name, given = statement.name, class_member(cls, statement.name)
        if not (isinstance(given, Namespace) and given.types == FIELD):
            given = field(default=ABSENT if given is MISSING else given)
        elif given.values["default"] is ABSENT:
            cls.members.pop(name, None)
        else:
            cls.members[name] = given.values["default"]
        is_stored = "InitVar" not in statement.annotation
        found[name] = Namespace(
            {"kw_only": kw_only, **given.values, "name": name, "stored": is_stored}, FIELD
        )
    return found


def initialise(cls: Class, frozen: bool, instance: Instance, /, *given: Any, **named: Any) -> None:
    specs = {name: one.values for name, one in cls.members[FIELDS].items()}
    taken = [name for name in specs if specs[name]["init"]]
    values = matched(cls, [name for name in taken if not specs[name]["kw_only"]], taken, given, named)
    for name, spec in specs.items():
        if name not in values:
            factory = spec["default_factory"]
            values[name] = spec["default"] if factory is ABSENT else call(factory)
        if values[name] is ABSENT and spec["init"]:
            raise lacking(cls, name)
        if values[name] is not ABSENT and spec["stored"]:
            (objects.write_plainly if frozen else objects.write)(instance, name, values[name])
    if (after := objects.hook(instance, "__post_init__")) is not MISSING:
        call(after, *(values[name] for name in specs if not specs[name]["stored"]))


def table_of(value: Any) -> Any:
    cls = value if isinstance(value, Class) else objects.class_of(value)
    return class_member(cls, FIELDS) if cls else MISSING


def fields(value: Any) -> tuple[Namespace, ...]:
    if table_of(value) is MISSING:
        raise Unsupported("this value is not known to be a dataclass")
    return tuple(one for one in table_of(value).values() if one.values["stored"])


def values_of(instance: Instance, purpose: str = "stored") -> dict[str, Any]:
    names = [one.values["name"] for one in fields(instance) if one.values[purpose]]
    return {name: get_attribute(instance, name) for name in names}


def compared(symbol: str, left: Instance, right: Any) -> Any:
    if not isinstance(right, Instance) or right.of is not left.of:
        return NotImplemented
    for a, b in zip(values_of(left, "compare").values(), values_of(right, "compare").values(), strict=True):
        if not same(a, b):
            return symbol != "==" and truth(compare(symbol, a, b))
    return "=" in symbol


def forbid(cls: Class, instance: Instance, name: str, value: Any = MISSING) -> None:
    if instance.of is cls or name in cls.members[FIELDS]:
        error = Raised(FROZEN.name, f"cannot assign to field '{name}'")
        error.value = create(FROZEN, error.text)
        raise error
    objects.write_plainly(instance, name, value)


def data_class(cls: Any = None, /, **options: Any) -> Any:
    if cls is None:
        return Builtin("dataclasses.dataclass", partial(data_class, **options))
    if not isinstance(cls, Class) or cls.is_shared:
        raise Unsupported("this use of `dataclass` is not understood")
    table: dict[str, Namespace] = {}
    for base in reversed(cls.lineage[1:]):
        table |= base.members.get(FIELDS, {}) if isinstance(base, Class) else {}
    cls.members[FIELDS] = table | own_fields(cls, bool(options.get("kw_only")))
    cls.fields = [one.values["name"] for one in fields(cls)]
    frozen = bool(options.get("frozen"))
    methods: list[tuple[Any, str, Callable[..., Any]]] = [
        (options.get("init", True), "__init__", partial(initialise, cls, frozen)),
        (
            options.get("repr", True),
            "__repr__",
            lambda one: f"{one.of.name}({listing(values_of(one, 'repr'))})",
        ),
        (options.get("eq", True), "__eq__", partial(compared, "==")),
        *((options.get("order"), name, partial(compared, symbol)) for name, symbol in ORDERINGS.items()),
        *((frozen, name, partial(forbid, cls)) for name in ("__setattr__", "__delattr__")),
    ]
    for wanted, name, function in methods:
        if wanted:
            cls.members.setdefault(name, host_method(f"{cls.name}.{name}", function))
    if options.get("slots"):
        cls.members["__slots__"] = tuple(cls.fields)
    return cls


def replaced(instance: Instance, /, **changes: Any) -> Any:
    return call(instance.of, **{**values_of(instance, "init"), **changes})


def converted(build: Callable[[dict[str, Any]], Any], value: Any) -> Any:
    inner = partial(converted, build)
    if isinstance(value, Instance) and table_of(value) is not MISSING:
        return build({name: inner(item) for name, item in values_of(value).items()})
    if isinstance(value, Record):
        return Record(map(inner, value), value.names, value.owner)
    if isinstance(value, tuple | list):
        return type(value)(map(inner, value))
    return {key: inner(item) for key, item in value.items()} if isinstance(value, dict) else deep_copy(value)


def make_tuple_class(cls: Class, names: list[str], defaults: dict[str, Any]) -> Class:
    def build(kind: Class, /, *given: Any, **named: Any) -> Record:
        if any(class_member(kind, name) is not MISSING for name in ("__getitem__", "__iter__", "__len__")):
            raise Unsupported("a named tuple with its own indexing is not modelled")
        values = defaults | matched(cls, names, names, given, named)
        if absent := [name for name in names if name not in values]:
            raise lacking(cls, absent[0])
        return Record([values[name] for name in names], names, kind)

    cls.fields = names
    cls.members.update(
        __new__=host_method(f"{cls.name}.__new__", build),
        _asdict=host_method("_asdict", lambda record: dict(zip(names, record, strict=True))),
        _make=Builtin("_make", lambda kind, items: build(kind, *iterate(items)), "class"),
        _fields=tuple(names),
        _field_defaults=defaults,
    )
    return cls


def named_tuple(typename: str, field_names: Any, defaults: Any = None, module: Any = None) -> Class:
    is_text = isinstance(field_names, str)
    names = field_names.replace(",", " ").split() if is_text else list(iterate(field_names))
    last = dict(zip(reversed(names), reversed(list(iterate(defaults or ()))), strict=False))
    return make_tuple_class(host_class(typename, {}, is_shared=False), names, last)


def typed_tuple(cls: Class) -> None:
    if class_member(cls, "_fields") is MISSING:
        names = declared_fields(cls)
        make_tuple_class(cls, names, {name: cls.members[name] for name in names if name in cls.members})


def define(library: Library) -> None:
    library.define("collections", {"namedtuple": named_tuple})
    library.define(
        "dataclasses",
        {
            "asdict": partial(converted, dict),
            "astuple": partial(converted, lambda values: tuple(values.values())),
            "dataclass": data_class,
            "field": field,
            "fields": fields,
            "is_dataclass": lambda value: table_of(value) is not MISSING,
            "replace": replaced,
        },
    )
    library.names["dataclasses.MISSING"] = ABSENT
    library.names["dataclasses.FrozenInstanceError"] = FROZEN
    library.names["typing.NamedTuple.__init_subclass__"] = Builtin("NamedTuple", typed_tuple, "class")
