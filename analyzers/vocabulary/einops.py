"""einops, for any framework's arrays. The real library reads the patterns, through its array API."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import partial
from string import ascii_letters
from types import SimpleNamespace
from typing import Any

from einops import EinopsError, array_api

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import call
from analyzers.interpreter.library import Library
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import known, lift, to_int
from autograd_core import ops

REDUCTIONS = {"sum": ops.sum, "mean": ops.mean, "max": ops.max, "min": ops.min, "prod": ops.prod}


@dataclass
class Standard:
    """An interpreter array, with as much of the array API standard as einops needs."""

    array: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def ndim(self) -> int:
        return self.array.ndim

    def __array_namespace__(self) -> SimpleNamespace:
        return NAMESPACE


def viewed(function: Any, x: Standard, axis: Any) -> Standard:
    return Standard(x.array.view(lambda tensor: function(tensor, axis)))


def computed(function: Any, x: Standard, axis: Any) -> Standard:
    return Standard(x.array.like(function(x.array.tensor, axis)))


def broadcast_to(x: Standard, shape: list[int]) -> Standard:
    check_size(math.prod(shape))
    return computed(ops.broadcast_to, x, tuple(shape))


NAMESPACE = SimpleNamespace(
    # The framework's own method knows when the result shares memory.
    reshape=lambda x, shape: Standard(call(get_attribute(x.array, "reshape"), tuple(shape))),
    permute_dims=lambda x, axes: viewed(ops.transpose, x, tuple(axes)),
    expand_dims=partial(viewed, ops.expand_dims),
    broadcast_to=broadcast_to,
    stack=lambda parts: Standard(parts[0].array.like(ops.stack([part.array.tensor for part in parts]))),
    **{name: partial(computed, function) for name, function in REDUCTIONS.items()},
)


def transform(kind: Any, tensor: Any, pattern: Any, /, **lengths: Any) -> Array:
    parts = [known(part) for part in (tensor if isinstance(tensor, list) else [tensor])]
    if not isinstance(pattern, str) or not parts or not all(isinstance(part, Array) for part in parts):
        raise Unsupported("this call of einops is not understood")
    if kind not in ("rearrange", "repeat", *REDUCTIONS):
        raise Unsupported("this reduction of einops is not modelled")
    given: Any = [Standard(part) for part in parts] if isinstance(tensor, list) else Standard(tensor)
    try:
        result: Standard = array_api.reduce(
            given, pattern, kind, **{name: to_int(length) for name, length in lengths.items()}
        )
    except EinopsError:
        raise Raised("RuntimeError", f"the einops pattern '{pattern}' does not fit its arguments") from None
    return result.array


def einsum(*arguments: Any) -> Any:
    """Its pattern comes last, and names an axis with a word."""
    *operands, pattern = map(known, arguments)
    letters = dict(zip(dict.fromkeys(re.findall(r"\w+", pattern)), ascii_letters, strict=False))
    subscripts = re.sub(r"\w+", lambda word: letters[word[0]], pattern).replace(" ", "")
    return lift(ops.einsum, operands[0].flavor)(subscripts, *operands)


LIBRARY = Library(aliases={"einops.einops": ("einops",)})
LIBRARY.define(
    "einops",
    {
        "rearrange": partial(transform, "rearrange"),
        "repeat": partial(transform, "repeat"),
        "reduce": lambda tensor, pattern, reduction, **sizes: transform(reduction, tensor, pattern, **sizes),
        "einsum": einsum,
    },
)
