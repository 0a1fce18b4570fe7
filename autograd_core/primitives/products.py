"""Matrix and tensor products, all composed from `matmul`."""

from __future__ import annotations

import math
from collections import Counter
from string import ascii_letters
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd_core import ops
from autograd_core.errors import RankError
from autograd_core.primitive import Primitive, shaped
from autograd_core.tensor import Array, Shape, Tensor, TensorLike, as_tensor


def _product_shape(a: Array, b: Array) -> Shape:
    columns = b.shape[-1:] if b.ndim > 1 else ()
    return (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *columns)


def _left_rule(g: Tensor, y: Tensor, a: Tensor, b: Tensor) -> Tensor:
    if b.ndim == 1:
        return g[..., None] * b
    return (g[..., None, :] if a.ndim == 1 else g) @ ops.matrix_transpose(b)


def _right_rule(g: Tensor, y: Tensor, a: Tensor, b: Tensor) -> Tensor:
    if b.ndim == 1:
        return g[..., None] * a
    return a[:, None] * g[..., None, :] if a.ndim == 1 else ops.matrix_transpose(a) @ g


matmul = Primitive(
    "matmul", lambda a, b: a @ b, [_left_rule, _right_rule], shaped(_product_shape), holomorphic=True
)


def dot(a: TensorLike, b: TensorLike) -> Tensor:
    a, b = as_tensor(a), as_tensor(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return a @ b if b.ndim <= 2 else tensordot(a, b, (-1, -2))


def outer(a: TensorLike, b: TensorLike) -> Tensor:
    return ops.reshape(a, (-1, 1)) * ops.ravel(b)


def kron(a: TensorLike, b: TensorLike) -> Tensor:
    a, b = as_tensor(a), as_tensor(b)
    rank = max(a.ndim, b.ndim)
    sizes = list(zip((1,) * (rank - a.ndim) + a.shape, (1,) * (rank - b.ndim) + b.shape, strict=True))
    blocks = ops.reshape(a, [size for m, _ in sizes for size in (m, 1)])
    entries = ops.reshape(b, [size for _, n in sizes for size in (1, n)])
    return ops.reshape(blocks * entries, [m * n for m, n in sizes])


def tensordot(a: TensorLike, b: TensorLike, axes: Any = 2) -> Tensor:
    a, b = as_tensor(a), as_tensor(b)
    if isinstance(axes, (int, np.integer)):
        axes = (tuple(range(-axes, 0)), tuple(range(axes)))
    left, right = normalize_axis_tuple(axes[0], a.ndim), normalize_axis_tuple(axes[1], b.ndim)
    if [a.shape[i] for i in left] != [b.shape[i] for i in right]:
        raise ValueError(f"tensordot cannot pair axes {left} of shape {a.shape} with {right} of {b.shape}")
    rows, columns = [i for i in range(a.ndim) if i not in left], [i for i in range(b.ndim) if i not in right]
    product = _grouped(a, rows, list(left)) @ _grouped(b, list(right), columns)
    return ops.reshape(product, [*(a.shape[i] for i in rows), *(b.shape[i] for i in columns)])


def _grouped(x: Tensor, *groups: list[int]) -> Tensor:
    """`x` with each group of axes merged into one."""
    ordered = ops.transpose(x, [axis for group in groups for axis in group])
    return ops.reshape(ordered, [math.prod(x.shape[axis] for axis in group) for group in groups])


def einsum(subscripts: str, *operands: TensorLike) -> Tensor:
    """Einstein summation, contracting the operands from left to right."""
    tensors = [as_tensor(x) for x in operands]
    terms, result = _parse(subscripts, tensors)
    total, labels = _without_repeats(tensors[0], terms[0])
    for position in range(1, len(tensors)):
        needed = result + "".join(terms[position + 1 :])
        total, labels = _contract(
            total, labels, *_without_repeats(tensors[position], terms[position]), needed
        )
    total, labels = _sum_out(total, labels, result)
    return total if labels == result else ops.transpose(total, [labels.index(label) for label in result])


def _parse(subscripts: str, tensors: list[Tensor]) -> tuple[list[str], str]:
    """One label per axis of each operand and of the result. The axes of an ellipsis get Greek letters."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(tensors):
        raise ValueError(f"einsum {subscripts!r} names {len(terms)} operands but got {len(tensors)}")
    if any(letter not in ascii_letters for term in [*terms, right] for letter in term.replace("...", "", 1)):
        raise ValueError(f"einsum {subscripts!r}: subscripts are letters, with at most one ellipsis each")
    spans = [x.ndim - len(term.replace("...", "")) for term, x in zip(terms, tensors, strict=True)]
    if any(span < 0 or (span > 0 and "..." not in term) for span, term in zip(spans, terms, strict=True)):
        raise RankError(f"einsum {subscripts!r} does not fit shapes {[x.shape for x in tensors]}")
    batch = "".join(chr(0x3B1 + i) for i in range(max(spans)))
    terms = [term.replace("...", batch[len(batch) - span :]) for term, span in zip(terms, spans, strict=True)]
    uses = Counter("".join(terms))
    if not arrow:
        return terms, batch + "".join(
            sorted(label for label in uses if uses[label] == 1 and label not in batch)
        )
    result = right.replace("...", batch)
    if len(set(result)) != len(result) or not set(result) <= set(uses):
        raise ValueError(f"einsum {subscripts!r}: each output label must appear once, and in an operand")
    return terms, result


def _without_repeats(x: Tensor, labels: str) -> tuple[Tensor, str]:
    for label in sorted(set(labels)):
        while labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            if x.shape[first] != x.shape[second]:
                raise ValueError(f"einsum: the axes labelled {label!r} differ in length in shape {x.shape}")
            x, labels = ops.diagonal(x, 0, first, second), labels.replace(label, "", 2) + label
    return x, labels


def _sum_out(x: Tensor, labels: str, needed: str) -> tuple[Tensor, str]:
    axes = tuple(axis for axis, label in enumerate(labels) if label not in needed)
    return ops.sum(x, axes) if axes else x, "".join(label for label in labels if label in needed)


def _contract(a: Tensor, left: str, b: Tensor, right: str, needed: str) -> tuple[Tensor, str]:
    a, left = _sum_out(a, left, needed + right)
    b, right = _sum_out(b, right, needed + left)
    sizes = dict(zip(left, a.shape, strict=True))
    for label, size in zip(right, b.shape, strict=True):
        if size != 1 and sizes.get(label, 1) not in (1, size):
            raise ValueError(f"einsum: label {label!r} has lengths {sizes[label]} and {size}")
        sizes[label] = size if sizes.get(label, 1) == 1 else sizes[label]
    batch = [label for label in left if label in right and label in needed]
    inner = [label for label in left if label in right and label not in needed]
    rows, columns = (
        [label for label in left if label not in right],
        [label for label in right if label not in left],
    )

    def as_matrices(x: Tensor, labels: str, *groups: list[str]) -> Tensor:
        x = ops.broadcast_to(x, [sizes[label] for label in labels])
        return _grouped(x, *([labels.index(label) for label in group] for group in groups))

    product = as_matrices(a, left, batch, rows, inner) @ as_matrices(b, right, batch, inner, columns)
    labels = "".join(batch + rows + columns)
    return ops.reshape(product, [sizes[label] for label in labels]), labels
