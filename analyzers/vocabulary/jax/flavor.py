"""JAX's kind of array, and what every JAX function has in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import DTYPES, HOST_TYPES, WIDEST, Array, DType, Flavor, Record, tensor_of
from analyzers.interpreter.containers import array_item, array_key, iterate
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.values import MISSING, Builtin, Object, Stream
from analyzers.vocabulary.lifting import HostFunction, Lifting, Promoting, known
from analyzers.vocabulary.numpy.binding import as_array, only
from autograd_core import Tensor, ops


def promote(kind: str, operands: Iterable[Any]) -> DType:
    """Rank does not count, and an integer never widens a float. A scalar of the widest dtype may have come
    from a Python number, and is taken to be weakly typed."""
    arrays = [one for one in operands if isinstance(one, Array)]
    if len(arrays) == 1 and arrays[0].dtype.kind == kind:
        return arrays[0].dtype
    kinds = "fc" if kind in "fc" else kind
    found = {
        one.dtype
        for one in arrays
        if one.dtype.kind in kinds and (one.ndim or one.dtype is not WIDEST[one.dtype.kind])
    }
    if not found or WIDEST[kind] in found:
        return WIDEST[kind]
    if len(found) == 1 and (only_one := next(iter(found))).kind == kind:
        return only_one
    if kind == "i":
        common = DTYPES[np.result_type(*(one.name for one in found)).name]
        return common if common.kind == "i" else WIDEST[kind]
    bits = max(32, *(one.bits // 2 if one.kind == "c" else one.bits for one in found))
    return DTYPES[f"float{bits}" if kind == "f" else f"complex{2 * bits}"]


JAX: Flavor = Promoting(
    "jax", shape_error="TypeError", clamps_indices=True, mutable=False, rank=1, promote=promote
)
#: The dtype of an integer's tangent.
FLOAT0 = DType("float0", "f", 0)
#: An array of that dtype that the engine made. It outranks the others, so that no operator escapes it.
FLOAT0S = Flavor("numpy", mutable=False, rank=2)
#: Keywords about speed, rounding and placement, which leave the mathematics alone.
IGNORED = frozenset(
    """
    accuracy algorithm device implementation indices_are_sorted is_stable out_dtype out_sharding precision
    preferred_element_type sharding stable unique_indices unroll use_magma weak_type
    """.split()  # noqa: SIM905
)
#: Keywords for which None means the default.
OPTIONAL = frozenset(["where", "initial", "keepdims"])


def array(value: Any) -> Array:
    """`value` as a JAX array."""
    found = as_array(JAX, value)
    return found if found.flavor is JAX else Array(found.tensor, JAX, found.dtype)


def zeros_like(value: Any) -> Array:
    found = array(value)
    return found.like(Tensor(np.zeros_like(found.data)))


def _listed(value: Any) -> Any:
    return list(iterate(value)) if isinstance(value, Stream) else value


def _check(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    if isinstance(keywords.get("initial"), Array) and keywords["initial"].ndim:
        raise Raised("ValueError", "`initial` must be a scalar")


def _explain(error: Exception, operands: list[Array]) -> None:
    """JAX's functions do not raise over the values in an array: they clamp an index, or give NaN."""
    if isinstance(error, np.linalg.LinAlgError):
        raise Unsupported("JAX's result for a singular or indefinite matrix is not modelled") from None
    if isinstance(error, IndexError) and str(error).startswith("index") and "out of bounds" in str(error):
        raise Unsupported("JAX's result for an index out of bounds is not modelled") from None


LIFTING = Lifting(JAX, IGNORED, OPTIONAL, _listed, _check, _explain)
total, on_tensors, on_values = LIFTING.on_values, LIFTING.all_on_tensors, LIFTING.all_on_values


def record_type(name: str, fields: str, required: int) -> Builtin:
    """A named tuple whose fields after the `required` ones default to `()`."""
    names = fields.split()

    def build(*arguments: Any, **keywords: Any) -> Record:
        given = dict.fromkeys(names[required:], ()) | dict(zip(names, arguments, strict=False)) | keywords
        if given.keys() != set(names):
            raise Unsupported(f"these fields of `{name}` are not understood")
        return Record([tuple(iterate(given[field])) for field in names], names, kind)

    kind = Builtin(name, build, accepts=lambda value: isinstance(value, Record) and value.owner is kind)
    return kind


def combine_at(target: Tensor, places: np.ndarray[Any, Any], values: Any, how: HostFunction | None) -> Tensor:
    """`target` with `values` combined into it at these flat places; `how=None` overwrites."""
    if tensor_of(values).dtype.kind != target.dtype.kind:
        values = ops.astype(values, HOST_TYPES[target.dtype.kind])
    flat, values, places = (
        ops.ravel(target),
        ops.ravel(ops.broadcast_to(values, places.shape)),
        places.ravel(),
    )
    if how is ops.add:
        return ops.reshape(ops.index_put(flat, places, values, accumulate=True), target.shape)
    pending = np.arange(places.size)
    while pending.size:
        # Each pass takes the first update that is left for every place.
        run.spend()
        distinct, first = np.unique(places[pending], return_index=True)
        taken = values[pending[first]]
        flat = ops.index_put(flat, distinct, taken if how is None else how(flat[distinct], taken))
        pending = np.delete(pending, first)
    return ops.reshape(flat, target.shape)


UPDATES: dict[str, HostFunction | None] = {
    "set": None,
    "add": ops.add,
    "subtract": ops.subtract,
    "multiply": ops.multiply,
    "mul": ops.multiply,
    "divide": ops.divide,
    "power": ops.power,
    "min": ops.minimum,
    "max": ops.maximum,
}


def update(how: HostFunction | None, x: Any, key: Any, values: Any, mode: Any = None) -> Array:
    target = array(x)
    only("at", mode=(known(mode), None, "drop", "fill", "clip", "promise_in_bounds"))
    places = np.asarray(np.arange(target.data.size).reshape(target.shape)[array_key(key)])
    return target.like(combine_at(target.tensor, places, tensor_of(values), how))


@dataclass(eq=False)
class At(Object):
    """`x.at`, and `x.at[key]`."""

    target: Array
    key: Any = MISSING

    def item(self, key: Any) -> Any:
        return At(self.target, key)

    def attribute(self, name: str) -> Any:
        method: Callable[..., Any]
        if name == "get":
            method = lambda mode=None, fill_value=None: array_item(self.target, self.key)  # noqa: E731
        elif name in UPDATES:
            method = partial(update, UPDATES[name], self.target, self.key)
        else:
            return MISSING
        return Builtin(f"jax.at.{name}", total(method))
