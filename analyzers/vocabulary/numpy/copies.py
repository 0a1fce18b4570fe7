"""Joining, repeating, padding, picking and sorting: new arrays made of the elements of others."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, Flavor, tensor_of
from analyzers.interpreter.containers import iterate
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import check_size
from analyzers.interpreter.values import Stream
from analyzers.vocabulary.lifting import HostFunction, to_int, to_ints, unwrap
from analyzers.vocabulary.numpy.binding import Family, axes, constant, data, gathered, listed, only, plain
from autograd_core import Tensor, ops


def _parts(arrays: Any) -> list[Tensor]:
    parts = [tensor_of(unwrap(item)) for item in (iterate(arrays) if isinstance(arrays, Stream) else arrays)]
    check_size(sum(part.size for part in parts))
    return parts


def _merged(function: Callable[[list[Any]], Any], arrays: Any) -> Tensor:
    """A NumPy function that only copies the elements of several arrays, applied to their positions."""
    parts = _parts(arrays)
    starts = np.cumsum([0, *(part.size for part in parts)])
    places = [np.arange(part.size).reshape(part.shape) + starts[index] for index, part in enumerate(parts)]
    return ops.concatenate(parts, None)[np.asarray(function(places))]


def _stacker(function: HostFunction) -> HostFunction:
    return lambda tup: _merged(function, tup)


def block(arrays: Any) -> Tensor:
    def flat(item: Any) -> list[Any]:
        return [leaf for part in item for leaf in flat(part)] if isinstance(item, list) else [item]

    def nested(item: Any, places: list[Any]) -> Any:
        return [nested(part, places) for part in item] if isinstance(item, list) else places.pop(0)

    return _merged(lambda places: np.block(nested(arrays, places)), flat(arrays))


def tile(A: Any, reps: Any) -> Any:
    check_size(data(A).size * math.prod(to_ints(reps)))
    return gathered(np.tile, A, to_ints(reps))


def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    check_size(data(a).size * int(data(repeats).max(initial=0)))
    return gathered(np.repeat, a, repeats, axis)


def pad(array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = 0) -> Tensor:
    only("pad", mode=(mode, "constant", "edge", "reflect", "symmetric", "wrap"))
    array, widths = tensor_of(array), data(pad_width)
    if widths.dtype.kind != "i":
        raise Raised("TypeError", "`pad_width` must be of integral type")
    widths = np.broadcast_to(widths, (array.ndim, 2))
    check_size(math.prod(size + sum(pair) for size, pair in zip(array.shape, widths.tolist(), strict=True)))
    return ops.pad(array, widths, mode, constant_values)


def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Tensor, ...]:
    vectors = [ops.ravel(tensor_of(x)) for x in xi]
    check_size(math.prod(vector.size for vector in vectors))
    grids = np.meshgrid(*(np.arange(v.size) for v in vectors), sparse=plain(sparse), indexing=plain(indexing))
    return tuple(vector[grid] for vector, grid in zip(vectors, grids, strict=True))


def diag(v: Any, k: Any = 0) -> Tensor:
    v, k = tensor_of(v), to_int(k)
    check_size((v.size + abs(k)) ** 2 if v.ndim == 1 else 0)
    return ops.diag(v, k)


def argsort(a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None) -> Tensor:
    only("argsort", order=(order, None))
    return ops.argsort(tensor_of(a), axes(axis))


def sort(a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None) -> Tensor:
    return ops.take_along_axis(tensor_of(a), argsort(a, axis, kind, order), axes(axis))


def argpartition(a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None) -> Any:
    return constant(np.argpartition, a, kth, axis, kind, order)


def partition(a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None) -> Tensor:
    return ops.take_along_axis(tensor_of(a), argpartition(a, kth, axis, kind, order), axes(axis))


def unique(
    ar: Any, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    _, first, inverse, counts = np.unique(data(ar), True, True, True)
    extras = [(return_index, first), (return_inverse, inverse), (return_counts, counts)]
    results = (ops.ravel(tensor_of(ar))[first], *(extra for wanted, extra in extras if wanted))
    return results if len(results) > 1 else results[0]


def bincount(x: Any, weights: Any = None, minlength: Any = 0) -> Any:
    check_size(max(int(data(x).max(initial=0)), to_int(minlength)))
    counts = np.bincount(data(x), minlength=to_int(minlength))
    return counts if weights is None else ops.index_put(counts * 0.0, data(x), weights, accumulate=True)


def _in_place(a: Any, values: Any, change: Callable[[Any, Any], None]) -> None:
    """A NumPy function that writes `values` into `a`, applied to the positions of both."""
    if not isinstance(a, Array):
        raise Raised("TypeError", "only an array can be written to")

    def changed(places: list[Any]) -> Any:
        target = np.array(places[0])
        change(target, places[1])
        return target

    a.write(_merged(changed, [a.tensor, values]))


def copyto(flavor: Flavor, dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    _in_place(dst, src, lambda target, places: np.copyto(target, places, where=plain(where)))


FAMILY = Family(
    computed={
        **dict.fromkeys(
            ("concatenate", "concat"),
            lambda arrays, axis=0, out=None, *, dtype=None: ops.concatenate(_parts(arrays), axes(axis)),
        ),
        "stack": lambda arrays, axis=0, out=None, *, dtype=None: ops.stack(_parts(arrays), to_int(axis)),
        **dict.fromkeys(("vstack", "row_stack"), _stacker(np.vstack)),
        "hstack": _stacker(np.hstack),
        "dstack": _stacker(np.dstack),
        "column_stack": _stacker(np.column_stack),
        "block": block,
        "append": lambda arr, values, axis=None: ops.concatenate(_parts([arr, values]), axes(axis)),
        "insert": lambda arr, obj, values, axis=None: _merged(
            lambda places: np.insert(places[0], plain(obj), places[1], axes(axis)), [arr, values]
        ),
        "delete": lambda arr, obj, axis=None: gathered(np.delete, arr, listed(obj), axis),
        "tile": tile,
        "repeat": repeat,
        "roll": lambda a, shift, axis=None: gathered(np.roll, a, shift, axis),
        "pad": pad,
        "meshgrid": meshgrid,
        "diag": diag,
        "diagflat": lambda v, k=0: diag(ops.ravel(tensor_of(v)), k),
        "tril": lambda m, k=0: ops.tril(tensor_of(m), to_int(k)),
        "triu": lambda m, k=0: ops.triu(tensor_of(m), to_int(k)),
        "take": lambda a, indices, axis=None, out=None, mode="raise": gathered(
            np.take, a, indices, axis, None, mode
        ),
        "take_along_axis": lambda arr, indices, axis=-1: gathered(np.take_along_axis, arr, indices, axis),
        "compress": lambda condition, a, axis=None: gathered(
            lambda places: np.compress(plain(condition), places, axes(axis)), a
        ),
        "choose": lambda a, choices, out=None, mode="raise": _merged(
            lambda places: np.choose(data(a), places, mode=plain(mode)), choices
        ),
        "sort": sort,
        "msort": lambda a: sort(a, 0),
        "argsort": argsort,
        "partition": partition,
        "argpartition": argpartition,
        "unique": unique,
        "bincount": bincount,
    },
    direct={
        "copyto": copyto,
        "put": lambda flavor, a, ind, v, mode="raise": _in_place(
            a, v, lambda target, places: np.put(target, plain(ind), places, plain(mode))
        ),
        "putmask": lambda flavor, a, mask, values: _in_place(
            a, values, lambda target, places: np.putmask(target, plain(mask), places)
        ),
        "place": lambda flavor, arr, mask, vals: _in_place(
            arr, vals, lambda target, places: np.place(target, plain(mask), places)
        ),
        "put_along_axis": lambda flavor, arr, indices, values, axis: _in_place(
            arr, values, lambda target, places: np.put_along_axis(target, data(indices), places, axes(axis))
        ),
        "fill_diagonal": lambda flavor, a, val, wrap=False: _in_place(
            a, val, lambda target, places: np.fill_diagonal(target, places, plain(wrap))
        ),
    },
)
