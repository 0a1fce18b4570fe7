"""`copy.copy` and `copy.deepcopy`."""

from __future__ import annotations

from copy import copy
from typing import Any

from analyzers.interpreter.arrays import Array, Record
from analyzers.interpreter.calls import call
from analyzers.interpreter.objects import hook
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Instance, Namespace


def shallow_copy(value: Any) -> Any:
    if (own := hook(value, "__copy__")) is not MISSING:
        return call(own)
    if isinstance(value, Instance):
        return Instance(value.of, dict(value.attributes), copy(value.payload))
    if isinstance(value, Namespace) and not value.types:
        return Namespace(dict(value.values))
    if isinstance(value, Array):
        return value.like(value.tensor)
    return copy(value) if isinstance(value, list | dict | set) else value


def deep_copy(value: Any, memo: dict[int, Any] | None = None) -> Any:
    run.spend()
    memo = {} if memo is None else memo
    if id(value) in memo:
        return memo[id(value)]
    if (own := hook(value, "__deepcopy__")) is not MISSING:
        return call(own, memo)
    if isinstance(value, tuple):
        items = tuple(deep_copy(item, memo) for item in value)
        return Record(items, value.names, value.owner) if isinstance(value, Record) else items
    made = memo[id(value)] = shallow_copy(value)
    if made is value:
        return made
    if isinstance(made, Instance):
        made.attributes, made.payload = deep_copy(value.attributes, memo), deep_copy(value.payload, memo)
    elif isinstance(made, Namespace):
        made.values = deep_copy(value.values, memo)
    elif isinstance(made, list):
        made[:] = [deep_copy(item, memo) for item in value]
    elif isinstance(made, dict):
        made.update({key: deep_copy(item, memo) for key, item in value.items()})
    return made
