"""Helps a framework's vocabulary to borrow NumPy's and SciPy's functions under its own names."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import Array, Flavor
from analyzers.vocabulary import numpy, scipy
from analyzers.vocabulary.lifting import HostFunction, lift_all
from analyzers.vocabulary.numpy.binding import Table
from autograd_core import Tensor, ops


def borrow(flavor: Flavor, names: str, **keywords: str | None) -> Table:
    """The functions in `names`, each written as `exp` or as `own_name=numpy_name`.

    `keywords` maps the framework's name for a keyword to NumPy's, or to None if it changes nothing.
    """
    known = numpy.functions(flavor) | scipy.functions(flavor)
    pairs = [entry.partition("=") for entry in names.split()]
    return {own: renamed(known[theirs or own], **keywords) for own, _, theirs in pairs}


def renamed(function: HostFunction, **keywords: str | None) -> HostFunction:
    if not keywords:
        return function

    def translated(*arguments: Any, **named: Any) -> Any:
        spelled = {keywords.get(name, name): value for name, value in named.items()}
        return function(*arguments, **{name: value for name, value in spelled.items() if name})

    return translated


def recast(array: Array, flavor: Flavor) -> Array:
    """The same memory, seen as another library's array."""
    return array.view(ops.identity, flavor)


def in_place(function: HostFunction) -> HostFunction:
    def write(array: Array, *arguments: Any, **keywords: Any) -> Array:
        array.write(function(array, *arguments, **keywords).tensor)
        return array

    return write


def transposed_product(a: Tensor, b: Tensor, transa: bool = False, transb: bool = False) -> Tensor:
    a, b = (ops.matrix_transpose(x) if flip and x.ndim > 1 else x for x, flip in ((a, transa), (b, transb)))
    return ops.matmul(a, b)


def _relu(x: Tensor) -> Tensor:
    return ops.where(x.data <= 0, 0.0, x)


def activations(flavor: Flavor) -> Table:
    """What every neural-network library adds to NumPy under the same name."""
    table: Table = {
        "relu": _relu,
        "sigmoid": ops.sigmoid,
        "rsqrt": lambda x: 1 / ops.sqrt(x),
        "erf": ops.erf,
        "erfinv": ops.erfinv,
    }
    return lift_all(table, flavor)
