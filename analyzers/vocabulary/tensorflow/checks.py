"""The dtypes and shapes that TensorFlow's kernels take. It promotes no tensor to another kind."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.arrays import Array, leaves
from analyzers.interpreter.containers import array_item
from analyzers.interpreter.outcomes import Raised
from analyzers.vocabulary.numpy.binding import KINDS, Table
from analyzers.vocabulary.strictness import (
    BOTH,
    FIRST,
    KIND_NAMES,
    guard,
    guard_operators,
    kinds_in,
    of_kind,
    of_rank,
    require,
    same_shape,
)
from analyzers.vocabulary.tensorflow import elementwise
from analyzers.vocabulary.tensorflow.flavor import TENSORFLOW

BOOLEAN, INTEGER, INEXACT = (of_kind(TENSORFLOW, kinds) for kinds in ("b", "i", "fc"))
NUMBERS, ALIKE = of_kind(TENSORFLOW, "ifc"), of_kind(TENSORFLOW, "bifc")
#: The elementwise functions that take integers too. All others need real or complex numbers.
ON_INTEGERS = """
    abs negative neg sign square conj real imag add add_v2 subtract sub multiply mul scalar_mul divide
    truediv floordiv floor_div floormod mod pow maximum minimum less less_equal greater greater_equal div
    squared_difference clip_by_value polyval
"""
LOGICAL = "logical_not logical_and logical_or logical_xor"
PYTHON_KINDS = {bool: "b", int: "i", float: "f", complex: "c"}


def unmixed(name: str, operands: list[Any]) -> None:
    """Tensors of two kinds never meet, and a Python number becomes a tensor like the other operand."""
    kinds = sorted(kinds_in(operands, TENSORFLOW), key=KINDS.index)
    if len(kinds) > 1 and not (name in ("*", "multiply", "mul") and "b" in kinds):
        words = " and ".join(KIND_NAMES[kind] for kind in kinds)
        raise Raised("TypeError", f"`{name}` cannot mix {words} tensors without a `cast`")
    numbers = [PYTHON_KINDS[type(one)] for one in operands if type(one) in PYTHON_KINDS]
    fits = not kinds or all(KINDS.index(kind) <= KINDS.index(kinds[0]) for kind in numbers)
    require(fits, name, "a number that the tensor's dtype can hold")


def _nonzero_divisor(name: str, operands: list[Any]) -> None:
    integers = [x for x in leaves(operands) if x.dtype.kind == "i"]
    require(
        len(integers) < 2 or all(x.data.all() for x in integers[1:]), name, "integer divisors other than 0"
    )


def _item(x: Array, key: Any) -> Array:
    """A tensor is indexed by slices and scalars, or by one mask."""
    is_mask = isinstance(key, Array) and key.dtype.kind == "b"
    parts = key if isinstance(key, tuple) else (key,)
    is_basic = not any(isinstance(part, list) or (isinstance(part, Array) and part.ndim) for part in parts)
    require(is_mask or is_basic, "indexing", "slices, scalars and a mask")
    return array_item(x, key)


def restrict(functions: Table) -> None:
    pointwise = elementwise.FUNCTIONS.keys() - {"equal", "not_equal", *LOGICAL.split()}
    guard(functions, pointwise - set(ON_INTEGERS.split()), INEXACT)
    guard(functions, ON_INTEGERS, NUMBERS)
    guard(functions, LOGICAL, BOOLEAN)
    guard(functions, [*elementwise.BINARY], unmixed)
    guard(functions, [name for name in pointwise if name.endswith("_grad")], same_shape, operands=BOTH)
    guard(functions, "scalar_mul", of_rank(0), operands=FIRST)
    guard(functions, "reduce_all reduce_any where where_v2 select", BOOLEAN, operands=FIRST)
    guard(functions, "where where_v2 select", ALIKE, operands=slice(1, 3))
    guard(functions, "reduce_sum reduce_prod reduce_max reduce_min reduce_mean", NUMBERS, operands=FIRST)
    guard(
        functions,
        """
            reduce_logsumexp reduce_euclidean_norm softmax log_softmax l2_loss l2_normalize segment_max
            segment_min segment_mean unsorted_segment_max unsorted_segment_min
        """,
        INEXACT,
        operands=FIRST,
    )
    guard(functions, "gather", INTEGER, operands=slice(1, 2))
    guard(functions, "concat stack add_n", ALIKE, operands=FIRST)
    guard(functions, "add_n", same_shape)
    guard(functions, "matmul mat_mul", unmixed, operands=BOTH)
    guard(functions, "linalg.solve linalg.triangular_solve", MATRICES, operands=BOTH)


MATRICES = of_rank(*range(2, 9))
guard_operators(TENSORFLOW, "+ - * / // % ** @", NUMBERS)
guard_operators(TENSORFLOW, "//", _nonzero_divisor)
guard_operators(TENSORFLOW, "@", MATRICES)
guard_operators(TENSORFLOW, "+ - * / // % ** @ < <= > >= == !=", unmixed)
TENSORFLOW.methods["__getitem__"] = _item
