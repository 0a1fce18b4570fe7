"""The methods of numbers, strings and containers that reviewed code may use."""

from __future__ import annotations

from collections.abc import Callable
from functools import cmp_to_key, partial
from math import prod
from typing import Any

from analyzers.interpreter import calls, containers, operations, texts
from analyzers.interpreter.arrays import Array, Record
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import check_size, run
from analyzers.interpreter.values import MISSING, Builtin


def join(separator: str, parts: Any) -> str:
    pieces = list(containers.iterate(parts))
    check_size(sum(len(piece) + len(separator) for piece in pieces))
    return separator.join(pieces)


def replace(text: str, old: str, new: str, count: int = -1) -> str:
    check_size(text.count(old) * len(new))
    return text.replace(old, new, count)


def sorted_values(values: Any, key: Any = None, reverse: bool = False) -> list[Any]:
    def order(left: tuple[Any, Any], right: tuple[Any, Any]) -> int:
        return -1 if operations.truth(operations.compare("<", left[0], right[0])) else 0

    keyed = [(item if key is None else calls.call(key, item), item) for item in containers.iterate(values)]
    return [item for _, item in sorted(keyed, key=cmp_to_key(order), reverse=bool(reverse))]


def sort_in_place(items: list[Any], **options: Any) -> None:
    items[:] = sorted_values(items, **options)


def extend(items: list[Any], more: Any) -> None:
    items.extend(list(containers.iterate(more)))
    check_size(len(items))


def position(items: Any, wanted: Any) -> int:
    return [operations.same(item, wanted) for item in items].index(True)


def replace_fields(record: Record, **changes: Any) -> Record:
    items = [changes.get(name, item) for name, item in zip(record.names, record, strict=True)]
    return Record(items, record.names, record.owner)


def keyed(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda own, key, *rest: method(own, containers.to_key(key), *rest)


def with_sets(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda own, *others: method(own, *(containers.to_set(other) for other in others))


SEQUENCE_METHODS: dict[str, Callable[..., Any]] = {
    "index": position,
    "count": lambda items, wanted: sum(operations.same(item, wanted) for item in items),
}
METHODS: dict[type, dict[str, Callable[..., Any]]] = {
    str: {
        "capitalize": str.capitalize, "count": str.count, "endswith": str.endswith, "find": str.find,
        "format": lambda text, /, *given, **named: texts.format_fields(text, *given, **named),
        "index": str.index, "isalpha": str.isalpha, "isdigit": str.isdigit,
        "join": join, "lower": str.lower, "lstrip": str.lstrip, "partition": str.partition,
        "removeprefix": str.removeprefix, "removesuffix": str.removesuffix, "replace": replace,
        "rpartition": str.rpartition, "rsplit": str.rsplit, "rstrip": str.rstrip, "split": str.split,
        "startswith": str.startswith, "strip": str.strip, "upper": str.upper, "title": str.title,
        "splitlines": str.splitlines, "isidentifier": str.isidentifier, "rfind": str.rfind,
    },
    list: {
        **SEQUENCE_METHODS,
        "append": list.append, "clear": list.clear, "copy": list.copy, "extend": extend,
        "insert": lambda items, at, item: items.insert(containers.to_index(at), item),
        "pop": lambda items, at=-1: items.pop(containers.to_index(at)),
        "remove": lambda items, item: items.__delitem__(position(items, item)),
        "reverse": list.reverse, "sort": sort_in_place,
    },
    # A shape is a tuple, and some libraries' shapes have methods.
    tuple: {**SEQUENCE_METHODS, "numel": prod, "as_list": list, "_replace": replace_fields},
    range: SEQUENCE_METHODS,
    dict: {
        "clear": dict.clear, "copy": dict.copy, "get": keyed(dict.get), "pop": keyed(dict.pop),
        "popitem": dict.popitem,
        "items": lambda table: list(table.items()), "keys": list, "setdefault": keyed(dict.setdefault),
        "update": lambda table, other=(), **more: table.update(containers.to_dict(other), **more),
        "values": lambda table: list(table.values()),
    },
    set: {
        "add": keyed(set.add), "copy": set.copy, "discard": keyed(set.discard), "remove": keyed(set.remove),
        "difference": with_sets(set.difference), "intersection": with_sets(set.intersection),
        "issubset": with_sets(set.issubset), "union": with_sets(set.union), "update": with_sets(set.update),
    },
    slice: {"indices": slice.indices},
    int: {"bit_length": int.bit_length, "conjugate": int.conjugate},
    float: {"conjugate": float.conjugate, "is_integer": float.is_integer},
    complex: {"conjugate": complex.conjugate},
}  # fmt: skip
NUMBER_PARTS: dict[str, Callable[[Any], Any]] = {"real": lambda z: z.real, "imag": lambda z: z.imag}
SLICE_PARTS: dict[str, Callable[[Any], Any]] = {
    "start": lambda part: part.start,
    "stop": lambda part: part.stop,
    "step": lambda part: part.step,
}
FIELDS = {
    int: NUMBER_PARTS,
    float: NUMBER_PARTS,
    complex: NUMBER_PARTS,
    slice: SLICE_PARTS,
    range: SLICE_PARTS,
}


def native_type(value: Any) -> type | None:
    return next((kind for kind in METHODS if isinstance(value, kind)), None)


def native_attribute(value: Any, name: str) -> Any:
    kind = native_type(value)
    if kind is None:
        return MISSING
    if method := METHODS[kind].get(name):
        return Builtin(f"{kind.__name__}.{name}", partial(method, value), is_pythons=True)
    field = FIELDS.get(kind, {}).get(name)
    return field(value) if field else MISSING


def lacks(value: Any, name: str) -> bool:
    """Whether real Python is sure to find no such attribute.

    Not so for numbers: where the interpreter has a plain one, NumPy may have a scalar with methods.
    """
    kind = type(value)
    return value is None or (kind in (str, list, dict, set, tuple) and name not in dir(kind))


def to_number(value: Any) -> Any:
    """A host number. The core cannot follow a gradient through it, but finite differences can."""
    if isinstance(value, Array):
        run.note_cut(value.tensor, "number")
        return value.data.item()
    if isinstance(value, int | float | complex | str):
        return value
    for name in ("__float__", "__int__", "__index__"):
        if (method := containers.special(value, name)) is not MISSING:
            return to_number(calls.call(method))
    raise Unsupported(getattr(value, "why", "a value that is not numeric is used as a number"))
