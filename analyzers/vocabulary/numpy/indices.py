"""Functions that build or search for indices."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Flavor
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.values import Object, Stream
from analyzers.vocabulary.lifting import HostFunction, to_ints, to_shape, variadic
from analyzers.vocabulary.numpy.binding import Family, constant, data, listed, plain


class Subscripted(Object):
    """A function that is called with square brackets, such as `s_`."""

    def __init__(self, function: HostFunction) -> None:
        self.function = function

    def item(self, key: Any) -> Any:
        return self.function(key)


def subscripted(functions: dict[str, HostFunction]) -> dict[str, Subscripted]:
    def pieces(key: Any) -> list[Any]:
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(part, str) for part in parts):
            raise Unsupported("a directive in `r_` or `c_` is not modelled")
        return [
            functions["arange"](part.start or 0, part.stop, part.step or 1)
            if isinstance(part, slice)
            else part
            for part in parts
        ]

    def grid(key: Any, sparse: bool) -> Any:
        if not isinstance(key, tuple):
            return pieces(key)[0]
        grids = functions["meshgrid"](*pieces(key), sparse=sparse, indexing="ij")
        return grids if sparse else functions["stack"](grids)

    return {
        "s_": Subscripted(lambda key: key),
        "index_exp": Subscripted(lambda key: key if isinstance(key, tuple) else (key,)),
        "r_": Subscripted(
            lambda key: functions["concatenate"]([functions["atleast_1d"](part) for part in pieces(key)])
        ),
        "c_": Subscripted(lambda key: functions["column_stack"](pieces(key))),
        "ogrid": Subscripted(lambda key: grid(key, sparse=True)),
        "mgrid": Subscripted(lambda key: grid(key, sparse=False)),
    }


def _triangle(function: HostFunction) -> HostFunction:
    def indices(n: Any, k: Any = 0, m: Any = None) -> Any:
        rows, columns = to_shape((n, n if m is None else m))
        return function(rows, plain(k), columns)

    return indices


def _ndindex(flavor: Flavor, *shape: Any) -> Stream:
    return Stream(iter(np.ndindex(*to_shape(variadic(shape)))))


_tril_indices, _triu_indices = _triangle(np.tril_indices), _triangle(np.triu_indices)

FAMILY = Family(
    computed={
        "nonzero": lambda a: np.nonzero(data(a)),
        "flatnonzero": lambda a: np.flatnonzero(data(a)),
        "argwhere": lambda a: np.argwhere(data(a)),
        "searchsorted": lambda a, v, side="left", sorter=None: constant(np.searchsorted, a, v, side, sorter),
        "digitize": lambda x, bins, right=False: constant(np.digitize, x, bins, right),
        "isin": lambda element, test_elements: constant(np.isin, element, test_elements),
        "setdiff1d": lambda ar1, ar2: constant(np.setdiff1d, to_ints(ar1), to_ints(ar2)).astype(int),
        "indices": lambda dimensions, dtype=None, sparse=False: np.indices(
            to_shape(dimensions), sparse=plain(sparse)
        ),
        "ix_": lambda *args: constant(np.ix_, *args),
        "unravel_index": lambda indices, shape, order="C": constant(np.unravel_index, indices, shape, order),
        "ravel_multi_index": lambda multi_index, dims, mode="raise", order="C": constant(
            np.ravel_multi_index, multi_index, dims, mode, order
        ),
        "tril_indices": _tril_indices,
        "triu_indices": _triu_indices,
        "tril_indices_from": lambda arr, k=0: _tril_indices(arr.shape[-2], k, arr.shape[-1]),
        "triu_indices_from": lambda arr, k=0: _triu_indices(arr.shape[-2], k, arr.shape[-1]),
        "diag_indices": lambda n, ndim=2: (np.arange(*to_shape(n)),) * to_shape(ndim)[0],
        "diag_indices_from": lambda arr: np.diag_indices_from(data(arr)),
        "lib.array_utils.normalize_axis_index": lambda axis, ndim: constant(
            np.lib.array_utils.normalize_axis_index, axis, ndim
        ),
        "lib.array_utils.normalize_axis_tuple": lambda axis, ndim: constant(
            np.lib.array_utils.normalize_axis_tuple, listed(axis), ndim
        ),
    },
    direct={"ndindex": _ndindex},
)
