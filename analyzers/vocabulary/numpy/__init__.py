"""NumPy's names. A library that copies NumPy gets the same tables for its own flavor:

JAX = Flavor("jax", mutable=False, rank=1)
JNP = functions(JAX)  # "sum", "linalg.solve", "add.at", ... to host functions
equip(JAX, JNP)  # methods and attributes
LIBRARY = Library(names("jax.numpy", JAX))  # with dtypes and constants
"""

from __future__ import annotations

import math
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, Flavor
from analyzers.interpreter.library import Library
from analyzers.interpreter.operations import binary
from analyzers.interpreter.values import Builtin, Object
from analyzers.vocabulary.numpy import (
    copies,
    creation,
    dtypes,
    elementwise,
    fft,
    functional,
    indices,
    linalg,
    products,
    random,
    reductions,
    ufuncs,
    views,
)
from analyzers.vocabulary.numpy.binding import Table, is_scalar
from analyzers.vocabulary.numpy.dtypes import to_dtype
from analyzers.vocabulary.numpy.methods import equip

__all__ = ["LIBRARY", "NUMPY", "equip", "functions", "names", "to_dtype"]

CONSTANTS = {
    "pi": math.pi,
    "e": math.e,
    "euler_gamma": np.euler_gamma,
    "newaxis": None,
    "NINF": -math.inf,
    **dict.fromkeys(("inf", "Inf", "infty"), math.inf),
    **dict.fromkeys(("nan", "NaN"), math.nan),
}


class _Casts(Object):
    """`cast[dtype](x)`, which NumPy 2 no longer has."""

    def item(self, key: Any) -> Any:
        return to_dtype(key)


class _Quiet(Object):
    """`errstate`: floating-point warnings are never raised here."""

    def manage(self) -> AbstractContextManager[Any]:
        return nullcontext()


class _Version(Object):
    """`lib.NumpyVersion`, which compares with text."""

    def __init__(self, text: str) -> None:
        self.text = text

    def operate(self, operator: str, other: Any, reflected: bool) -> Any:
        texts = (self.text, other.text if isinstance(other, _Version) else other)
        mine, theirs = (tuple(map(int, text.split("."))) for text in texts)
        return binary(operator, theirs, mine) if reflected else binary(operator, mine, theirs)


@cache
def functions(flavor: Flavor) -> Table:
    """Each function by its name under `numpy`, giving arrays of `flavor`. Do not change the table."""
    table: Table = {**dtypes.FUNCTIONS, "errstate": lambda **modes: _Quiet(), "seterr": lambda **modes: {}}
    for module in (ufuncs, elementwise, reductions, views, copies, indices, creation, products, functional):
        table |= module.FAMILY.bind(flavor)
    for prefix, module in {"linalg.": linalg, "fft.": fft, "random.": random}.items():
        table |= module.FAMILY.bind(flavor, prefix)
    return table


def names(prefix: str, flavor: Flavor) -> dict[str, Any]:
    """Every name, dotted under `prefix`, with its interpreter value."""
    table = functions(flavor)
    values: dict[str, Any] = {
        **CONSTANTS,
        **dtypes.NAMED,
        **{name: dtypes.abstract_type(f"{prefix}.{name}", kinds) for name, kinds in dtypes.ABSTRACT.items()},
        **{name: Builtin(f"{prefix}.{name}", function) for name, function in table.items()},
        **indices.subscripted(table),
        "cast": _Casts(),
        "ndarray": Builtin(
            f"{prefix}.ndarray",
            table["empty"],
            accepts=lambda x: (
                isinstance(x, Array) and x.flavor is flavor and (flavor is not NUMPY or not is_scalar(x))
            ),
        ),
    }
    return {f"{prefix}.{name}": value for name, value in values.items()}


NUMPY = Flavor("numpy", type_name="numpy.ndarray", scalars_are_numbers=True, lists_as_tuples=True)
equip(NUMPY, functions(NUMPY))

LIBRARY = Library(
    {
        **names("numpy", NUMPY),
        "numpy.__version__": "2.0.0",
        "numpy.lib.NumpyVersion": Builtin("numpy.lib.NumpyVersion", _Version),
    },
    aliases={
        "numpy.core": ("numpy._core",),
        "numpy._core.numeric": ("numpy", "numpy.lib.array_utils"),
        "numpy._core.multiarray": ("numpy", "numpy.lib.array_utils"),
        "numpy._core.umath": ("numpy",),
    },
)
