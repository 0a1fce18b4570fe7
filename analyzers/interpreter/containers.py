"""Iteration and indexing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count
from operator import is_
from typing import Any

import numpy as np

from analyzers.interpreter import attributes, calls, failures, objects, plumbing, texts
from analyzers.interpreter.arrays import HOST_TYPES, Array, leaves, tensor_of
from analyzers.interpreter.outcomes import Raised, Stop, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import (
    MISSING,
    Builtin,
    Class,
    FrozenSet,
    Instance,
    Module,
    Object,
    Opaque,
    Value,
)
from autograd_core import ops


class DefaultDict(dict[Any, Any]):
    factory: Any = None


def special(value: Any, name: str) -> Any:
    """An instance's method such as `__len__`, or MISSING."""
    return objects.hook(value, name)


def refuse(value: Any, what: str) -> Exception:
    if isinstance(value, Module | Instance | Class | Object):
        unclear = f"a test of whether {attributes.type_name(value)} {what} is not understood"
        return failures.unknown_among(value) or Unsupported(unclear)
    return Raised("TypeError", f"{attributes.type_name(value)} {what.replace('is ', 'is not ', 1)}")


def iterate(value: Value) -> Iterator[Any]:
    """Each item costs a step, so no loop is endless."""
    items: Any
    if isinstance(value, tuple | list | range | str):
        items = value
    elif isinstance(value, dict):
        items = list(value)
    elif isinstance(value, set):
        # The host's order for strings differs from run to run.
        items = sorted(
            value, key=lambda item: (0, item) if isinstance(item, int) else (1, texts.to_text(item))
        )
    elif isinstance(value, Array) and value.ndim:
        items = (get_item(value, index) for index in range(value.shape[0]))
    elif isinstance(value, Object):
        items = value.iterate()
    elif (method := special(value, "__iter__")) is not MISSING:
        iterator = calls.call(method)
        step = special(iterator, "__next__")
        if step is MISSING and isinstance(iterator, Instance):
            raise refuse(iterator, "is an iterator")
        items = iterate(iterator) if step is MISSING else until("StopIteration", lambda _: calls.call(step))
    elif isinstance(value, Instance) and special(value, "__getitem__") is not MISSING:
        items = until("IndexError", lambda index: get_item(value, index))
    else:
        raise refuse(value, "is iterable")
    return counted(items)


def until(end: str, produce: Callable[[int], Any]) -> Iterator[Any]:
    for index in count():
        try:
            item = produce(index)
        except Raised as error:
            if error.kind != end or error.inferred:
                raise
            return
        yield item


def counted(items: Any) -> Iterator[Any]:
    for item in items:
        run.spend()
        yield item


def length(value: Value) -> int:
    if isinstance(value, tuple | list | range | str | dict | set):
        return len(value)
    if isinstance(value, Array) and value.ndim:
        return value.shape[0]
    if (method := special(value, "__len__")) is not MISSING:
        return to_index(calls.call(method))
    if isinstance(value, Object):
        return sum(1 for _ in iterate(value))
    raise refuse(value, "is sized")


def to_index(value: Any) -> int:
    if isinstance(value, int):
        return value
    if isinstance(value, Array) and value.dtype.kind in "ib" and value.data.size == 1:
        return int(value.data.item())
    if (method := special(value, "__index__")) is not MISSING:
        return to_index(calls.call(method))
    raise refuse(value, "is an integer")


def to_key(value: Any) -> Any:
    """A dictionary key or set member. An integer scalar counts as its number."""
    if isinstance(value, Array) and value.ndim == 0 and value.dtype.kind == "i":
        return to_index(value)
    if isinstance(value, Instance) and special(value, "__eq__") is not MISSING:
        raise Unsupported(f"{attributes.type_name(value)}, which has its own `==`, is not modelled as a key")
    if isinstance(value, list | dict | set | slice) and not isinstance(value, FrozenSet):
        raise Raised("TypeError", f"{attributes.type_name(value)} is not hashable")
    if not isinstance(value, tuple):
        return value
    parts = tuple(map(to_key, value))
    return value if all(map(is_, parts, value)) else parts


def cache_key(value: Any) -> Any:
    """The key of a cached function's arguments. Unlike a dictionary's, it is never given back."""
    if (
        isinstance(value, Instance)
        and value.of.fields is not None
        and special(value, "__eq__") is not MISSING
    ):
        return value.of, cache_key(tuple(value.attributes.get(name) for name in value.of.fields))
    if isinstance(value, list | dict):
        raise Unsupported("a cached function is given a value that cannot be a key")
    return tuple(map(cache_key, value)) if isinstance(value, tuple) else to_key(value)


def to_set(values: Any) -> set[Any]:
    return {to_key(item) for item in iterate(values)}


def to_dict(values: Any) -> dict[Any, Any]:
    if isinstance(values, dict):
        return dict(values)
    if (keys := special(values, "keys")) is not MISSING:
        return {to_key(key): get_item(values, key) for key in iterate(calls.call(keys))}
    pairs = [list(iterate(pair)) for pair in iterate(values)]
    if any(len(pair) != 2 for pair in pairs):
        raise Unsupported("a dictionary is made of something other than pairs")
    return {to_key(key): item for key, item in pairs}


def plain_slice(key: slice) -> slice:
    return slice(*(None if part is None else to_index(part) for part in (key.start, key.stop, key.step)))


def array_key(key: Any, lists_as_tuples: bool = False) -> Any:
    """The key as NumPy takes it."""
    if isinstance(key, tuple) or (lists_as_tuples and isinstance(key, list) and any(map(spans_an_axis, key))):
        return tuple(key_part(part) for part in key)
    return key_part(key)


def spans_an_axis(part: Any) -> bool:
    return part is None or isinstance(part, slice) or (isinstance(part, Array) and part.ndim > 0)


def key_part(part: Any) -> Any:
    if part is None or part is ... or isinstance(part, int):
        return part
    if isinstance(part, slice):
        return plain_slice(part)
    if isinstance(part, Array) and part.dtype.name == "uint8" and part.flavor.byte_masks:
        return part.data.astype(bool)
    data = tensor_of(part).data
    if data.dtype.kind not in "ib" and data.size:
        raise Raised("IndexError", "an index must be an integer or a mask")
    if data.ndim == 0 and data.dtype.kind == "i":
        return int(data)
    return data if data.dtype.kind in "ib" else data.astype(int)


def get_item(owner: Value, key: Any) -> Any:
    try:
        if isinstance(owner, Array):
            own = owner.flavor.methods.get("__getitem__")
            return own(owner, key) if own else array_item(owner, key)
        if isinstance(owner, tuple | list | str | range):
            return owner[plain_slice(key) if isinstance(key, slice) else to_index(key)]
        if isinstance(owner, dict):
            key = to_key(key)
            if isinstance(owner, DefaultDict) and key not in owner:
                owner[key] = calls.call(owner.factory)
            if key not in owner:
                raise Raised("KeyError", texts.to_text(key, quoted=True)[:80])
            return owner[key]
    except Exception as error:
        raise failed_index(error, owner, key) from None
    if isinstance(owner, Object):
        return owner.item(key)
    if (method := special(owner, "__getitem__")) is not MISSING:
        return calls.call(method, key)
    if (
        isinstance(owner, Class)
        and (method := objects.read_from_class(owner, "__class_getitem__")) is not MISSING
    ):
        return calls.call(method, key)
    if isinstance(owner, Class | Builtin) or (isinstance(owner, Module) and owner.name.startswith("typing")):
        return owner  # A generic type.
    raise refuse(owner, "is subscriptable")


def failed_index(error: Exception, owner: Value, key: Any, value: Value = None) -> Stop:
    stop = failures.translate(error, "this index", [key, *([] if leaves(value) else [value])], suited=False)
    if stop is error or not isinstance(stop, Raised):
        return stop
    if not isinstance(owner, Array):
        return failures.as_raised(error)  # The host's own sequence objected.
    try:
        return failures.check_index(owner, array_key(key, owner.flavor.lists_as_tuples), value) or stop
    except (Stop, ValueError):
        return stop


def delete_item(owner: Value, key: Any) -> None:
    if isinstance(owner, list | dict):
        get_item(owner, key)
        del owner[plain_slice(key) if isinstance(key, slice) else to_key(key)]
    elif (method := special(owner, "__delitem__")) is not MISSING:
        calls.call(method, key)
    else:
        raise Unsupported("this `del` is not understood")


def array_item(array: Array, key: Any) -> Array:
    key = array_key(key, array.flavor.lists_as_tuples)
    if any(isinstance(part, np.ndarray | bool) for part in (key if isinstance(key, tuple) else (key,))):
        return array.like(ops.getitem(array.tensor, key))
    view = array.view(lambda tensor: ops.getitem(tensor, key))
    return view if view.ndim or array.flavor.mutable_scalars else array.like(view.tensor)


def set_item(owner: Any, key: Any, value: Any) -> None:
    try:
        if isinstance(owner, Array):
            store: Callable[..., Any] = owner.flavor.methods.get("__setitem__") or set_array_item
            store(owner, key, value)
        elif isinstance(owner, list):
            if isinstance(key, slice):
                owner[plain_slice(key)] = list(iterate(value))
            else:
                owner[to_index(key)] = value
        elif isinstance(owner, dict):
            owner[to_key(key)] = value
        elif isinstance(owner, Opaque):
            plumbing.result_of(owner, [key, value])
        elif isinstance(owner, Object):
            owner.set_item(key, value)
        elif (method := special(owner, "__setitem__")) is not MISSING:
            calls.call(method, key, value)
        else:
            raise refuse(owner, "is open to item assignment")
    except Exception as error:
        raise failed_index(error, owner, key, value) from None


def set_array_item(array: Array, key: Any, value: Any) -> None:
    if not array.flavor.mutable:
        raise Raised("TypeError", f"a {array.flavor.name} array is immutable")
    values, key = tensor_of(value), array_key(key, array.flavor.lists_as_tuples)
    if values.data.dtype.kind != array.dtype.kind:
        values = ops.astype(values, HOST_TYPES[array.dtype.kind])
    # Assignment may drop leading axes of size 1, which broadcasting may not.
    rank = np.ndim(array.data[key]) if values.ndim else 0
    while values.ndim > rank and values.shape[0] == 1:
        values = ops.reshape(values, values.shape[1:])
    array.write(ops.index_put(array.tensor, key, values))
