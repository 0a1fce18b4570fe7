"""What array libraries have in common: the attributes of a dtype, and calls that none of them accepts.

A check is asked only after gradvet's own function has failed. It looks at the reviewed code's arguments,
and gives an error only if they are wrong in every library that has a function of that name.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from analyzers.interpreter.arrays import Array, DType
from analyzers.interpreter.failures import broadcasts, check_broadcast, check_product, misfit
from analyzers.interpreter.outcomes import Raised

Check = Callable[[list[Any], dict[str, Any]], Raised | None]

DTYPE_ATTRIBUTES: dict[str, Callable[[DType], Any]] = {
    **dict.fromkeys(("type", "dtype", "base_dtype", "as_numpy_dtype"), lambda dtype: dtype),
    **dict.fromkeys(("is_floating_point", "is_floating"), lambda dtype: dtype.kind == "f"),
    "name": lambda dtype: dtype.name,
    "kind": lambda dtype: "u" if dtype.name.startswith("u") else dtype.kind,
    "itemsize": lambda dtype: dtype.bits // 8,
    "is_integer": lambda dtype: dtype.kind == "i",
    "is_complex": lambda dtype: dtype.kind == "c",
}
SCALAR_MAKER = "numpy.asarray"
#: A context is `ctx` to its own operator, and `grad_fn` to the code that holds the result.
RECEIVERS, HANDLES = ("self", "ctx"), ("grad_fn",)


def sizes_in(given: list[Any]) -> tuple[int, ...] | None:
    """The sizes after an array: one by one, as a sequence, or as another array's."""
    sizes = given[1] if len(given) == 2 and not isinstance(given[1], int) else given[1:]
    is_plain = isinstance(sizes, tuple | list) and all(isinstance(size, int) for size in sizes)
    return tuple(sizes) if is_plain and len(given) > 1 and isinstance(given[0], Array) else None


def like_another(check: Check) -> Check:
    return lambda given, named: check(
        [*given[:1], *(one.shape for one in given[1:] if isinstance(one, Array))], named
    )


def check_reshape(given: list[Any], named: dict[str, Any]) -> Raised | None:
    sizes = sizes_in(given)
    # Some libraries give 0 and numbers below -1 a meaning.
    if sizes is None or any(size == 0 or size < -1 for size in sizes):
        return None
    count, room = math.prod(given[0].shape), abs(math.prod(sizes))
    if count % room == 0 if -1 in sizes else count == room:
        return None
    return misfit(given[0], f"cannot reshape array of size {count} into shape {sizes}")


def check_expansion(given: list[Any], named: dict[str, Any]) -> Raised | None:
    sizes = sizes_in(given)
    if sizes is None:
        return None
    shape = given[0].shape
    pairs = zip(reversed(shape), reversed(sizes), strict=False)
    if len(shape) <= len(sizes) and all(size in (1, room) or room <= 0 for size, room in pairs):
        return None
    return misfit(given[0], f"cannot broadcast shape {shape} to {sizes}")


def axis_in(given: list[Any], named: dict[str, Any]) -> Any:
    return named.get("axis", named.get("dim", given[1] if len(given) > 1 else None))


def check_axis(given: list[Any], named: dict[str, Any]) -> Raised | None:
    axes = axis_in(given, named)
    if given and isinstance(given[0], Array):
        rank = max(given[0].ndim, 1)
        for axis in axes if isinstance(axes, tuple | list) else [axes]:
            if isinstance(axis, int) and not -rank <= axis < rank:
                return Raised(
                    "IndexError", f"axis {axis} is out of range for an array of rank {given[0].ndim}"
                )
    return None


def check_joining(free_axes: int) -> Check:
    """The arrays may differ along this many axes."""

    def check(given: list[Any], named: dict[str, Any]) -> Raised | None:
        parts = given[0] if given and isinstance(given[0], tuple | list) else []
        shapes = [one.shape for one in parts if isinstance(one, Array) and one.data.size]
        axis = axis_in(given, named) or 0
        if len(shapes) != len(parts) or not isinstance(axis, int):
            return None
        rest = {
            (len(shape), *(size for at, size in enumerate(shape) if not free_axes or at != axis % len(shape)))
            for shape in shapes
        }
        return misfit(parts[0], f"cannot join shapes {shapes}") if len(rest) > 1 else None

    return check


def check_dot(given: list[Any], named: dict[str, Any]) -> Raised | None:
    if named or len(given) != 2 or not all(isinstance(one, Array) and one.ndim for one in given):
        return None
    left, right = given
    # MXNet pairs the last axis with the first, and the others with the last but one.
    paired = 0 if right.ndim == 1 or right.flavor.name == "mxnet" else -2
    fits = left.shape[-1] == right.shape[paired]
    return None if fits else misfit(left, f"dot cannot multiply shapes {left.shape} and {right.shape}")


def check_tensordot(given: list[Any], named: dict[str, Any]) -> Raised | None:
    if len(given) < 2 or not all(isinstance(one, Array) for one in given[:2]):
        return None
    axes = given[2] if len(given) > 2 else named.get("axes", named.get("dims", 2))
    sides = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    if not isinstance(sides, tuple | list) or len(sides) != 2:
        return None
    sizes = []
    for array, side in zip(given, sides, strict=False):
        places = side.data.ravel().tolist() if isinstance(side, Array) else side
        places = places if isinstance(places, tuple | list | range) else [places]
        if not all(isinstance(place, int) for place in places):
            return None
        if error := check_axis([array, list(places)], {}):
            return error
        sizes.append([(array.shape or (1,))[place] for place in places])
    fits = len(sizes[0]) == len(sizes[1]) and broadcasts(*map(tuple, sizes))
    return None if fits else misfit(given[0], f"tensordot cannot pair sizes {sizes[0]} with {sizes[1]}")


def check_order(given: list[Any], named: dict[str, Any]) -> Raised | None:
    """Two loose axes are swapped; a sequence is a whole new order."""
    axes = sizes_in(given)
    if not axes:
        return None
    error, rank = check_axis([given[0], axes], {}), given[0].ndim
    if error or len(given) == 3 or not rank or sorted(axis % rank for axis in axes) == list(range(rank)):
        return error
    return misfit(given[0], f"the axes {axes} are no order for an array of rank {rank}")


def check_einsum(given: list[Any], named: dict[str, Any]) -> Raised | None:
    if (
        len(given) < 2
        or not isinstance(given[0], str)
        or not all(isinstance(one, Array) for one in given[1:])
    ):
        return None
    lengths: dict[str, list[tuple[int, ...]]] = {}
    for term, array in zip(given[0].replace(" ", "").partition("->")[0].split(","), given[1:], strict=False):
        before, dots, after = term.partition("...")
        if len(before + after) > array.ndim or (not dots and len(before) < array.ndim):
            return misfit(array, f"einsum subscripts `{term}` do not fit shape {array.shape}")
        pairs = [*zip(before, array.shape, strict=False), *zip(after[::-1], array.shape[::-1], strict=False)]
        for label, size in pairs:
            lengths.setdefault(label, []).append((size,))
    uneven = [label for label, sizes in lengths.items() if not broadcasts(*sizes)]
    return misfit(given[1], f"einsum: the axes labelled `{uneven[0]}` differ in length") if uneven else None


ELEMENTWISE = """
    add addcdiv addcmul atan2 arctan2 div divide eq equal ge greater gt le lerp less logical_and logical_or lt
    masked_fill maximum minimum mul multiply ne pow power sub subtract true_divide where
"""
BY_NAMES: dict[str, Check] = {
    ELEMENTWISE: lambda given, named: None if "axis" in named else check_broadcast(given),
    "matmul mm bmm mv": lambda given, named: None if named or len(given) != 2 else check_product(given),
    "dot": check_dot,
    "tensordot": check_tensordot,
    "permute swapaxes transpose": check_order,
    "einsum": check_einsum,
    "reshape view": check_reshape,
    "reshape_as view_as": like_another(check_reshape),
    "broadcast_to expand": check_expansion,
    "expand_as": like_another(check_expansion),
    "cumsum mean prod size softmax squeeze sum": check_axis,
    "cat concatenate": check_joining(1),
    "stack": check_joining(0),
}
CHECKS = {
    name + suffix: check
    for names, check in BY_NAMES.items()
    for name in names.split()
    for suffix in ("", "_")
}
