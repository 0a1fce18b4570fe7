"""The three kinds of table entry, and how each becomes a function on one flavor's arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import HOST_TYPES, Array, Flavor, leaves, tensor_of
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import HostFunction, Lifting, known, with_signature, wrap
from analyzers.vocabulary.numpy.dtypes import to_dtype
from autograd_core import NotDifferentiableError, Tensor, attach, ops

Table = dict[str, HostFunction]
KINDS = "bifc"
_SCALAR = "<scalar>"


@dataclass(frozen=True)
class Family:
    #: Take tensors for arrays and return new ones. Parameters named `out` and `dtype` are applied here.
    computed: Mapping[str, HostFunction] = field(default_factory=dict)
    #: Pick and arrange the elements of their first argument; the result shares its memory.
    views: Mapping[str, HostFunction] = field(default_factory=dict)
    #: Take the flavor, then interpreter values.
    direct: Mapping[str, HostFunction] = field(default_factory=dict)
    #: Whether a computed result of rank 0 is one of NumPy's scalars, and so not an `ndarray`.
    gives_scalars: bool = False

    def bind(self, flavor: Flavor, prefix: str = "") -> Table:
        finish = _finish_scalar if self.gives_scalars else _finish
        lifting = Lifting(flavor, options=("dtype", "out"), finish=finish)
        return {
            **{prefix + name: lifting.on_tensors(function) for name, function in self.computed.items()},
            **{prefix + name: _view(function, flavor) for name, function in self.views.items()},
            **{prefix + name: partial(function, flavor) for name, function in self.direct.items()},
        }


def _finish(result: Any, dtype: Any = None, out: Any = None) -> Any:
    if dtype is not None and isinstance(result, Array):
        result = result.cast(to_dtype(dtype))
    return result if out is None else write_out(out, result)


def _finish_scalar(result: Any, dtype: Any = None, out: Any = None) -> Any:
    result = _finish(result, dtype, out)
    if out is None and isinstance(result, Array) and not result.ndim:
        result.extra = {_SCALAR: True}
    return result


def _view(function: HostFunction, flavor: Flavor) -> HostFunction:
    def lifted(a: Any, /, *arguments: Any, **keywords: Any) -> Array:
        options = [listed(value) for value in arguments]
        named = {name: listed(value) for name, value in keywords.items()}
        return as_array(flavor, a).view(lambda tensor: function(tensor, *options, **named), flavor)

    return with_signature(lifted, function)


def is_scalar(array: Array) -> bool:
    return _SCALAR in (array.extra or ())


def write_out(out: Any, result: Any) -> Array:
    if isinstance(out, tuple) and len(out) == 1:
        out = out[0]
    if not isinstance(out, Array) or not isinstance(result, Array):
        raise Unsupported("`out` is modelled only as one array")
    if KINDS.index(result.dtype.kind) > KINDS.index(out.dtype.kind):
        raise Raised("TypeError", f"a {result.dtype.name} result cannot be written to {out.dtype.name}")
    out.write(result.tensor)
    return out


def as_array(flavor: Flavor, value: Any) -> Array:
    if isinstance(value, Array):
        return value
    tensor = tensor_of(known(value))
    result: Array = wrap(tensor, flavor, leaves(value))
    return result


def plain(value: Any) -> Any:
    """An option as NumPy itself can take it: data without gradients, and nothing of the interpreter's."""
    if isinstance(value, Array | Tensor):
        return value.data.item() if value.ndim == 0 else value.data.copy()
    if isinstance(value, range):
        check_size(len(value))
        return list(value)
    if isinstance(value, list | tuple):
        items = [plain(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, slice):
        return slice(plain(value.start), plain(value.stop), plain(value.step))
    if value is None or value is Ellipsis or isinstance(value, int | float | complex | str | np.ndarray):
        return value
    raise Unsupported(getattr(known(value), "why", "this kind of value is not modelled as an option"))


def listed(value: Any) -> Any:
    """A `plain` option, with a list in place of an array."""
    option = plain(value)
    return option.tolist() if isinstance(option, np.ndarray) else option


def data(value: Any) -> np.ndarray[Any, Any]:
    return tensor_of(value).data


def axes(axis: Any) -> Any:
    """None, an integer or a tuple, as NumPy's `axis` takes them."""
    axis = listed(axis)
    return tuple(axis) if isinstance(axis, list) else axis


def constant(function: Callable[..., Any], *arguments: Any) -> Any:
    """What NumPy gives for a function whose result is never differentiated, such as indices or truths."""
    result = function(*plain(arguments))
    return np.asarray(result) if isinstance(result, np.generic) else result


def gathered(function: Callable[..., Any], a: Any, *options: Any) -> Any:
    """A NumPy function that only copies elements, applied to their positions so that gradients follow."""
    a = tensor_of(a)
    positions = function(np.arange(a.size).reshape(a.shape), *plain(options))
    return ops.ravel(a)[np.asarray(positions)]


def value_only(name: str, function: Callable[..., Any], *operands: Any) -> Any:
    """The value of a function that the core cannot differentiate. Asking for its gradient is an error."""
    inputs = [tensor_of(operand) for operand in operands]
    result = function(*(tensor.data for tensor in inputs))

    def refuse(cotangents: list[Tensor | None]) -> list[Tensor | None]:
        raise NotDifferentiableError(f"the derivative of {name} is not modelled")

    several = isinstance(result, tuple)
    outputs = attach([Tensor(part) for part in (result if several else [result])], inputs, refuse, name)
    return tuple(outputs) if several else outputs[0]


def inexact(value: Any) -> Tensor:
    tensor = tensor_of(value)
    return tensor if tensor.dtype.kind in "fc" else ops.astype(tensor, float)


def converted(value: Any, dtype: Any) -> Tensor:
    """An operand in the kind that a function's `dtype` argument asks it to compute in."""
    tensor = tensor_of(value)
    return tensor if dtype is None else ops.astype(tensor, HOST_TYPES[to_dtype(dtype).kind])


def only(function: str, **options: tuple[Any, ...]) -> None:
    """Each option is given as its value, then the values that are modelled."""
    for name, (value, *modelled) in options.items():
        if isinstance(value, Array | Tensor) or value not in modelled:
            raise Unsupported(f"this value of `{name}` is not modelled for `{function}`")
