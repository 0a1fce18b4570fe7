"""TensorFlow's kind of array, and its static shapes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from analyzers.interpreter.arrays import Array, Flavor
from analyzers.interpreter.containers import get_item, iterate
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.values import MISSING, Builtin, Object, Stream
from analyzers.vocabulary.lifting import Lifting, to_ints
from analyzers.vocabulary.numpy import NUMPY, to_dtype
from analyzers.vocabulary.numpy.binding import KINDS, Table, as_array
from analyzers.vocabulary.strictness import require

TENSORFLOW = Flavor("tensorflow", mutable=False, rank=1)
#: Keywords that leave the mathematics alone.
IGNORED = frozenset(
    ["a_is_sparse", "b_is_sparse", "grad_a", "grad_b", "name", "out_type", "output_type", "validate_indices"]
)


@dataclass(eq=False)
class Shape(Object):
    """A `TensorShape`. Every size is known."""

    sizes: tuple[int, ...]

    def attribute(self, name: str) -> Any:
        methods: Table = {
            "as_list": lambda: list(self.sizes),
            "is_fully_defined": lambda: True,
            "num_elements": lambda: math.prod(self.sizes),
        }
        if name in methods:
            return Builtin(name, methods[name])
        return len(self.sizes) if name in ("rank", "ndims") else MISSING

    def item(self, key: Any) -> Any:
        part = get_item(self.sizes, key)
        return Shape(part) if isinstance(key, slice) else part

    def iterate(self) -> Iterator[Any]:
        return iter(self.sizes)

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        if operator not in ("==", "!=", "+") or not isinstance(other, Shape | list | tuple):
            return NotImplemented
        sizes = to_ints(listed(other))
        if operator == "+":
            return Shape(sizes + self.sizes if reflected else self.sizes + sizes)
        return (sizes == self.sizes) == (operator == "==")


def listed(value: Any) -> Any:
    if isinstance(value, Shape | Stream):
        return list(iterate(value))
    return [listed(item) for item in value] if isinstance(value, list) else value


def tensor(value: Any, dtype: Any = None, dtype_hint: Any = None) -> Array:
    found = as_array(TENSORFLOW, listed(value))
    if dtype is None and not isinstance(value, Array):
        dtype = dtype_hint
    found = Array(found.tensor, TENSORFLOW, found.dtype)
    return found if dtype is None else found.cast(to_dtype(dtype))


LIFTING = Lifting(TENSORFLOW, IGNORED, read=listed)
on_tensors, on_values = LIFTING.all_on_tensors, LIFTING.all_on_values


def to_numpy(x: Any) -> Array:
    found = tensor(x)
    return Array(found.tensor, NUMPY, found.dtype)


def _set_shape(x: Array, shape: Any) -> None:
    sizes = x.shape if shape is None else listed(shape)
    if len(sizes) != x.ndim or any(
        new is not None and to_ints(new) != (old,) for new, old in zip(sizes, x.shape, strict=True)
    ):
        raise Raised("ValueError", f"a tensor of shape {x.shape} cannot be given another")


def converted(value: Any, dtype: Any = None, dtype_hint: Any = None) -> Array:
    """Unlike a cast, a conversion never drops a fraction or changes the kind of a tensor."""
    source, found = tensor(value), tensor(value, dtype, dtype_hint)
    is_own = isinstance(value, Array) and value.flavor is TENSORFLOW
    change = KINDS.index(found.dtype.kind) - KINDS.index(source.dtype.kind)
    if change < 0 and dtype is None:
        return source
    require(
        change == 0 or (change > 0 and not is_own) or not source.data.size,
        "convert_to_tensor",
        "a dtype that fits the value",
    )
    return found


TENSORFLOW.attributes.update(shape=lambda x: Shape(x.shape), dtype=lambda x: x.dtype, ndim=lambda x: x.ndim)
TENSORFLOW.methods.update(
    _shape_tuple=lambda x: x.shape,
    get_shape=lambda x: Shape(x.shape),
    numpy=lambda x: to_numpy(x.detached()),
    set_shape=_set_shape,
)
