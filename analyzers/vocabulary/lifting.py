"""Turns functions on core tensors into functions on interpreter values, and reads their arguments."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, DType, Flavor, Record, leaves, result_dtype
from analyzers.interpreter.outcomes import Cause, Raised, Unsupported
from analyzers.interpreter.state import check_size
from analyzers.interpreter.values import Module, Opaque
from autograd_core import Tensor

HostFunction = Callable[..., Any]


@dataclass(eq=False)
class Promoting(Flavor):
    """A kind of array whose framework does not promote dtypes as `result_dtype` does."""

    #: The nominal dtype of a result of some kind, from the operands.
    promote: Callable[[str, Iterable[Any]], DType] = field(kw_only=True)


def unwrap(value: Any) -> Any:
    """`value` with a core tensor for each array, also inside lists and tuples.

    A value that is not understood stops here, since the host would take it for true, or for a mistake
    of the reviewed code.
    """
    if isinstance(value, Array):
        return value.tensor
    if isinstance(value, list):
        return [unwrap(item) for item in value]
    if isinstance(value, tuple):
        return tuple(unwrap(item) for item in value)
    if isinstance(value, range):
        check_size(len(value))
        return list(value)
    return known(value)


def known(value: Any) -> Any:
    """`value`, unless it could not be worked out."""
    if isinstance(value, Opaque):
        raise Unsupported(value.why)
    if isinstance(value, Module):
        raise Unsupported(f"the value of `{value.name}` is not known")
    return value


def wrap(value: Any, flavor: Flavor, operands: Iterable[Any] = (), dtype: DType | None = None) -> Any:
    """The interpreter value for what a host function returned.

    Tensors and ndarrays become arrays of `dtype` if that is of their kind, else of the dtype that the
    flavor promotes `operands` to. NumPy scalars become numbers, unless
    the library has none.
    """
    if isinstance(value, np.ndarray) or (isinstance(value, np.generic) and flavor.mutable_scalars):
        if value.dtype.kind not in "biufc":
            raise Unsupported("an array that is not numeric is not modelled")
        value = Tensor(value)
    if isinstance(value, Tensor):
        kind = value.data.dtype.kind
        if dtype is None or dtype.kind != kind:
            dtype = (flavor.promote if isinstance(flavor, Promoting) else result_dtype)(kind, operands)
        return Array(value, flavor, dtype)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        operands = list(operands)
        items = [wrap(item, flavor, operands, dtype) for item in value]
        if isinstance(value, Record):
            return Record(items, value.names, value.owner)
        if isinstance(value, list):
            return items
        # The core's named results are host named tuples.
        return Record(items, value._fields) if hasattr(value, "_fields") else tuple(items)
    if isinstance(value, dict):
        operands = list(operands)
        return {key: wrap(item, flavor, operands, dtype) for key, item in value.items()}
    if callable(value):
        raise Unsupported("a library function that returns a function is not modelled")
    return value


@dataclass(frozen=True)
class Lifting:
    """Makes host functions into functions on a library's arrays. Libraries differ only in these fields."""

    #: None for that of the first array given; without an array, the result is then a plain number.
    flavor: Flavor | None
    #: Keywords that leave the mathematics alone, and those for which None means the default.
    ignored: frozenset[str] = frozenset()
    optional: frozenset[str] = frozenset()
    #: Applied to each argument first, as to list an iterator.
    read: Callable[[Any], Any] | None = None
    #: Gets the arguments and the keywords, and raises where the library refuses them.
    check: Callable[[tuple[Any, ...], dict[str, Any]], None] | None = None
    #: Gets a host error and the arrays given, and raises something else where the library would not fail.
    explain: Callable[[Exception, list[Array]], None] | None = None
    #: Parameters that are about the result, such as `dtype` and `out`, and so are no operands.
    options: tuple[str, ...] = ()
    #: Makes the final result from the computed one, with the `options` that were given as keywords.
    finish: HostFunction | None = None

    def on_values(self, function: HostFunction) -> HostFunction:
        """`function` receives interpreter values, and returns one."""
        ignored, optional = self.ignored, self.optional
        read, check, explain = self.read, self.check, self.explain
        if not (ignored or optional or read or check or explain):
            return function

        def guarded(*arguments: Any, **keywords: Any) -> Any:
            if keywords:
                keywords = {
                    name: read(value) if read else value
                    for name, value in keywords.items()
                    if name not in ignored and not (value is None and name in optional)
                }
            if read:
                arguments = tuple(map(read, arguments))
            if check:
                check(arguments, keywords)
            try:
                return function(*arguments, **keywords)
            except (ValueError, IndexError) as error:
                if explain:
                    explain(error, leaves([arguments, keywords]))
                raise

        return with_signature(guarded, function)

    def on_tensors(self, function: HostFunction, dtype: DType | None = None) -> HostFunction:
        """`function` receives tensors where it is given arrays. Results of the kind of `dtype` get that."""
        flavor, options, finish = self.flavor, self.options, self.finish
        code = getattr(function, "__code__", None) if options else None
        names = code.co_varnames[: code.co_argcount] if code else ()
        places = {name: place for place, name in enumerate(names) if name in options}
        first_option = min(places.values(), default=math.inf)

        def lifted(*arguments: Any, **keywords: Any) -> Any:
            chosen: dict[str, Any] = {}
            if keywords or len(arguments) > first_option:
                given = dict(enumerate(arguments)) | keywords
                chosen = {name: given.pop(name) for name in options if name in given}
                chosen |= {name: given.pop(place) for name, place in places.items() if place in given}
                operands = leaves(given)
                named = {name: unwrap(value) for name, value in keywords.items()}
                result = function(*map(unwrap, arguments), **named)
            else:
                operands = leaves(arguments)
                result = function(*map(unwrap, arguments))
            if flavor is None and not operands:
                return result.item()
            result = wrap(result, flavor or operands[0].flavor, operands, dtype)
            return finish(result, **chosen) if finish else result

        return self.on_values(with_signature(lifted, function))

    def all_on_values(self, table: Mapping[str, HostFunction]) -> dict[str, HostFunction]:
        return {name: self.on_values(function) for name, function in table.items()}

    def all_on_tensors(self, table: Mapping[str, HostFunction]) -> dict[str, HostFunction]:
        return {name: self.on_tensors(function) for name, function in table.items()}


def lift(function: HostFunction, flavor: Flavor) -> HostFunction:
    """`function` receives tensors where it is given arrays. Numbers and all else reach it unchanged."""
    return Lifting(flavor).on_tensors(function)


def lift_all(table: Mapping[str, HostFunction], flavor: Flavor) -> dict[str, HostFunction]:
    return Lifting(flavor).all_on_tensors(table)


def with_signature(wrapper: HostFunction, function: HostFunction) -> HostFunction:
    """Lets `inspect.signature` see through `wrapper`, at less cost than `functools.wraps`."""
    wrapper.__dict__["__wrapped__"] = function
    return wrapper


def to_number(value: Any) -> Any:
    """A host number from a number, or from an array or tensor of one element. It carries no gradient."""
    if isinstance(value, Array | Tensor):
        if value.data.size != 1:
            raise Raised("TypeError", f"an array of shape {value.shape} is used where a number is needed")
        return value.data.item()
    if isinstance(value, int | float | complex):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | list | tuple):
        raise Raised("TypeError", f"a {type(value).__name__} is used where a number is needed")
    raise Unsupported(getattr(known(value), "why", "a value that is not numeric is used as a number"))


def to_int(value: Any) -> int:
    """A host integer from an integer, or from an integer array or tensor of one element."""
    number = to_number(value)
    if not isinstance(number, int):
        message = f"a {type(number).__name__} is used where an integer is needed"
        raise Raised("TypeError", message, cause=Cause.MISFIT)
    return int(number)


def to_ints(value: Any) -> tuple[int, ...]:
    """Host integers from one integer, a sequence of them, or an integer vector."""
    if isinstance(value, Array | Tensor) and value.ndim == 1:
        value = value.data.tolist()
    if isinstance(value, list | tuple | range):
        check_size(len(value))
        return tuple(to_int(item) for item in value)
    return (to_int(value),)


def to_axis(value: Any, ndim: int) -> int:
    """An axis of an array of rank `ndim`, counted from the front."""
    axis = to_int(value)
    if not -ndim <= axis < ndim:
        problem = f"axis {axis} is out of range for an array of rank {ndim}"
        raise Raised("IndexError", problem, cause=Cause.NO_SUCH_AXIS)
    return axis % ndim


def to_axes(value: Any, ndim: int) -> tuple[int, ...]:
    """Distinct axes, counted from the front. None means all of them."""
    if value is None:
        return tuple(range(ndim))
    axes = tuple(to_axis(axis, ndim) for axis in to_ints(value))
    if len(set(axes)) != len(axes):
        raise Raised("ValueError", f"an axis is repeated in {axes}")
    return axes


def to_shape(value: Any) -> tuple[int, ...]:
    """The shape of an array that is about to be built, checked against the size budget."""
    shape = to_ints(value)
    if any(size < 0 for size in shape):
        raise Raised("ValueError", f"the shape {shape} has a negative size")
    check_size(math.prod(size or 1 for size in shape))
    return shape


def variadic(arguments: tuple[Any, ...]) -> Any:
    """The sequence that was given either as `f(2, 3)` or as `f((2, 3))`."""
    return arguments[0] if len(arguments) == 1 else arguments
