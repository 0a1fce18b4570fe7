"""Iteration and indexing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from analyzers.interpreter import attributes, calls, natives
from analyzers.interpreter.arrays import HOST_TYPES, Array, leaves, tensor_of
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Class, Instance, Module, Object
from autograd_core import ops


class DefaultDict(dict[Any, Any]):
    factory: Any = None


def special(value: Any, name: str) -> Any:
    """An instance's method such as `__len__`, or MISSING."""
    if isinstance(value, Instance) and attributes.class_member(value.of, name) is not MISSING:
        return attributes.get_attribute(value, name)
    return MISSING


def refuse(value: Any, what: str) -> Exception:
    if isinstance(value, Module | Instance | Class | Object):
        return calls.translate(
            TypeError(), f"a test of whether {attributes.type_name(value)} {what}", [value]
        )
    return Raised("TypeError", f"{attributes.type_name(value)} {what.replace('is ', 'is not ', 1)}")


def iterate(value: Any) -> Iterator[Any]:
    """Each item costs a step, so no loop is endless."""
    items: Any
    if isinstance(value, tuple | list | range | str):
        items = value
    elif isinstance(value, dict):
        items = list(value)
    elif isinstance(value, set):
        # The host's order for strings differs from run to run.
        items = sorted(
            value, key=lambda item: (0, item) if isinstance(item, int) else (1, natives.to_text(item))
        )
    elif isinstance(value, Array) and value.ndim:
        items = (get_item(value, index) for index in range(value.shape[0]))
    elif isinstance(value, Object):
        items = value.iterate()
    elif (method := special(value, "__iter__")) is not MISSING:
        items = iterate(calls.call(method))
    else:
        raise refuse(value, "is iterable")
    return counted(items)


def counted(items: Any) -> Iterator[Any]:
    for item in items:
        run.spend()
        yield item


def length(value: Any) -> int:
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
    raise refuse(value, "is an integer")


def to_key(value: Any) -> Any:
    """A dictionary key or set member. An integer scalar counts as its number."""
    if isinstance(value, Array) and value.ndim == 0 and value.dtype.kind == "i":
        return to_index(value)
    if isinstance(value, list | dict | set | slice):
        raise Raised("TypeError", f"{attributes.type_name(value)} is not hashable")
    return tuple(map(to_key, value)) if isinstance(value, tuple) else value


def to_set(values: Any) -> set[Any]:
    return {to_key(item) for item in iterate(values)}


def to_dict(values: Any) -> dict[Any, Any]:
    if isinstance(values, dict):
        return dict(values)
    return {to_key(key): item for key, item in (list(iterate(pair)) for pair in iterate(values))}


def plain_slice(key: slice) -> slice:
    return slice(*(None if part is None else to_index(part) for part in (key.start, key.stop, key.step)))


def array_key(key: Any) -> Any:
    """The key as NumPy takes it."""
    # PyTorch and old NumPy read a list that holds slices or index arrays as a tuple.
    if isinstance(key, tuple) or (isinstance(key, list) and any(map(spans_an_axis, key))):
        return tuple(key_part(part) for part in key)
    return key_part(key)


def spans_an_axis(part: Any) -> bool:
    return part is None or isinstance(part, slice) or (isinstance(part, Array) and part.ndim > 0)


def key_part(part: Any) -> Any:
    if part is None or part is ... or isinstance(part, int):
        return part
    if isinstance(part, slice):
        return plain_slice(part)
    if isinstance(part, Array) and part.dtype.name == "uint8" and part.flavor.mutable_scalars:
        return part.data.astype(bool)  # PyTorch's older kind of mask.
    data = tensor_of(part).data
    if data.dtype.kind not in "ib" and data.size:
        raise Raised("IndexError", "an index must be an integer or a mask")
    if data.ndim == 0 and data.dtype.kind == "i":
        return int(data)
    return data if data.dtype.kind in "ib" else data.astype(int)


def get_item(owner: Any, key: Any) -> Any:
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
                raise Raised("KeyError", natives.to_text(key, quoted=True)[:80])
            return owner[key]
    except Exception as error:
        raise calls.translate(error, "this index", [key]) from None
    if isinstance(owner, Object):
        return owner.item(key)
    if (method := special(owner, "__getitem__")) is not MISSING:
        return calls.call(method, key)
    if isinstance(owner, Class | Builtin) or (isinstance(owner, Module) and owner.name.startswith("typing")):
        return owner  # A generic type.
    raise refuse(owner, "is subscriptable")


def array_item(array: Array, key: Any) -> Array:
    key = array_key(key)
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
        elif isinstance(owner, Object):
            owner.set_item(key, value)
        elif (method := special(owner, "__setitem__")) is not MISSING:
            calls.call(method, key, value)
        else:
            raise refuse(owner, "is open to item assignment")
    except Exception as error:
        raise calls.translate(
            error, "this item assignment", [key, *([] if leaves(value) else [value])]
        ) from None


def set_array_item(array: Array, key: Any, value: Any) -> None:
    if not array.flavor.mutable:
        raise Raised("TypeError", f"a {array.flavor.name} array is immutable")
    values, key = tensor_of(value), array_key(key)
    if values.data.dtype.kind != array.dtype.kind:
        values = ops.astype(values, HOST_TYPES[array.dtype.kind])
    # Assignment may drop leading axes of size 1, which broadcasting may not.
    rank = np.ndim(array.data[key]) if values.ndim else 0
    while values.ndim > rank and values.shape[0] == 1:
        values = ops.reshape(values, values.shape[1:])
    array.write(ops.index_put(array.tensor, key, values))
