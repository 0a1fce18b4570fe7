"""What an ATen schema's types and conventional names say about valid arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Input, Integers, Mask, Several
from analyzers.dialects.sampling import draw
from analyzers.dialects.torch_yaml.entries import Entry
from analyzers.dialects.torch_yaml.schemas import Argument
from analyzers.interpreter.arrays import Array, map_leaves
from analyzers.interpreter.values import MISSING
from analyzers.vocabulary.torch import TORCH
from autograd_core import Tensor

Shape = tuple[int, ...]

#: The shapes that the first tensor is tried with. The others have the same, or their entry in `_RANKED`.
_MAIN_SHAPES: list[Shape] = [(2, 3), (3, 3), (3,), (2, 3, 3), (3, 2), (1, 4, 4, 4), (), (2, 1, 3)]
#: Operands whose name gives their rank. These fit a `self` of shape (3, 3), (3,) or (2, 3, 3).
_RANKED: dict[str, Shape] = {
    "value": (),
    "mat": (3, 3),
    "vec": (3,),
    "vec1": (3,),
    "vec2": (3,),
    "batch1": (2, 3, 3),
    "batch2": (2, 3, 3),
}

#: By the argument's name, and then by its type.
_BY_NAME: dict[str, list[Any]] = {
    "dim0": [0, -1], "dim1": [0, 1, -2], "dim2": [1, -1], "offset": [0, 1, -1], "diagonal": [0, 1, -1],
    "index": [1, 0], "start": [0, 1], "end": [2, 3], "step": [1, 2], "n": [1, 2], "k": [1, 2],
    "min": [-0.4, 0.0], "max": [0.6], "min_val": [-1.0, -0.4], "max_val": [1.0, 0.6],
    "lambd": [0.5, 1.2], "delta": [1.0, 0.4], "eps": [0.05], "p": [2.0, 3.0, 1.0, 0.5],
    "reduction": [0, 1, 2], "correction": [1, 0], "decimals": [1],
    "approximate": ["none", "tanh"], "rounding_mode": [None, "floor", "trunc"],
    "upscale_factor": [2], "downscale_factor": [2], "half_to_float": [False], "self_is_result": [False],
    "check_errors": [False], "implicit": [False], "sparse_grad": [False], "non_blocking": [False],
}  # fmt: skip
_BY_TYPE: dict[str, list[Any]] = {
    "bool": [False, True],
    "int": [0, 1, -1],
    "int[]": [[0], [-1], [1, 0]],
    "Scalar": [1.5, -0.7, 2, 0.0],
    "float": [0.7, 1.5],
    "Generator": [None],
}


def values_for(argument: Argument, entry: Entry) -> list[Any]:
    """The values of an argument that is not a tensor. Its default comes first."""
    if argument.name == "reduction" and entry.schema.name.endswith("_backward"):
        return [0]  # Only without a reduction has the incoming gradient the shape of the input.
    kind = argument.kind + "[]" * argument.is_list
    named = _BY_NAME.get(argument.name, []) if "[" not in kind else []
    values = [] if argument.default is MISSING else [argument.taking(argument.default)]
    for value in named or _BY_TYPE.get(kind, []):
        if value not in values:
            values.append(value)
    return values


def _tensor(argument: Argument, shape: Shape | str, entry: Entry) -> Input:
    if argument.name in ("mask", "condition"):
        return Mask(shape)
    if argument.name in ("index", "indices") and argument.name not in entry.differentiated:
        return Integers(shape, distinct=_overwrites(entry))
    return Floats(shape, "positive" if argument.name == "abs" else "real")


def _overwrites(entry: Entry) -> bool:
    """Whether it writes a source to indices. PyTorch leaves the result undefined if one of them repeats."""
    names = {argument.name for argument in entry.schema.arguments}
    return "index" in names and bool(names & {"src", "source"}) and not re.search("add|reduce", entry.name)


def layouts(entry: Entry) -> Iterator[tuple[Shape, dict[str, Input]]]:
    """Guesses at a main shape and the tensors that go with it. The forward decides which are valid."""
    tensors = [argument for argument in entry.schema.arguments if argument.is_tensor]
    if _overwrites(entry) and any(each.name == "index" for each in tensors):
        yield (3,), {each.name: _tensor(each, "same", entry) for each in tensors}
        return
    for main in _MAIN_SHAPES:
        same = {each.name: _tensor(each, _RANKED.get(each.name, "same"), entry) for each in tensors}
        yield main, same
    for each in tensors[1:]:
        # One operand is a vector, a single value, or lacks the first axis.
        for shape in ((2,), (3,), ()):
            for main in _MAIN_SHAPES[:2]:
                yield main, {**same, each.name: _tensor(each, shape, entry)}


def sample(kind: Input, main: Shape) -> Any:
    """A plain value of this kind, to see whether the forward takes it."""
    if isinstance(kind, Several):
        return [sample(item, main) for item in kind.items]
    if not isinstance(kind, Floats | Integers | Mask):
        return (
            map_leaves(lambda array: array.like(array.tensor), kind.value)
            if isinstance(kind, Fixed)
            else None
        )
    if not isinstance(kind.shape, str) and not (isinstance(kind, Floats) and kind.domain == "real"):
        return Array(Tensor(draw(kind, main or kind.shape, np.random.default_rng(0))), TORCH)
    shape = main if isinstance(kind.shape, str) else kind.shape
    values = np.random.default_rng(len(shape)).uniform(0.1, 0.9, shape)
    if isinstance(kind, Floats):
        return Array(Tensor(values + 0.3j if kind.complex else values), TORCH)
    return Array(Tensor(values > 0.5 if isinstance(kind, Mask) else np.zeros(shape, int)), TORCH)
