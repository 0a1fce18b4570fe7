"""Products of arrays, and convolution."""

from __future__ import annotations

import math
from collections import Counter
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import tensor_of
from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import HostFunction, to_int, to_ints
from analyzers.vocabulary.numpy.binding import Family, data, listed, only
from autograd_core import Tensor, ops

_LABELS = ascii_uppercase + ascii_lowercase


def _subscripts(operands: tuple[Any, ...]) -> tuple[str, list[Tensor]]:
    """Either way of calling `einsum`, as a string and its operands."""
    if isinstance(operands[0], str):
        return operands[0].replace(" ", ""), [tensor_of(operand) for operand in operands[1:]]

    def term(labels: Any) -> str:
        return "".join("..." if label is Ellipsis else _LABELS[label] for label in listed(labels))

    result = f"->{term(operands[-1])}" if len(operands) % 2 else ""
    return ",".join(map(term, operands[1::2])) + result, [tensor_of(operand) for operand in operands[:-1:2]]


def einsum(*operands: Any, out: Any = None, dtype: Any = None, optimize: Any = False) -> Tensor:
    subscripts, tensors = _subscripts(operands)
    left, arrow, right = subscripts.partition("->")
    terms = zip(left.split(","), tensors, strict=True)
    if arrow and "..." not in right and any("..." in term and x.ndim > len(term) - 3 for term, x in terms):
        raise ValueError("the operands have axes under an ellipsis, but the output has no ellipsis")
    return ops.einsum(subscripts, *tensors)


def parse_einsum_input(operands: Any) -> tuple[str, str, list[Tensor]]:
    """The input and output subscripts, with unused letters in place of each ellipsis."""
    subscripts, tensors = _subscripts(tuple(operands))
    left, arrow, right = subscripts.partition("->")
    terms = list(zip(left.split(","), tensors, strict=True))
    spans = [x.ndim - len(term) + 3 if "..." in term else 0 for term, x in terms]
    batch = "".join(label for label in _LABELS if label not in subscripts)[: max(spans)]
    inputs = [term.replace("...", batch[len(batch) - n :]) for (term, _), n in zip(terms, spans, strict=True)]
    if not arrow:
        uses = Counter(label for label in left if label in _LABELS)
        right = "..." + "".join(sorted(label for label, count in uses.items() if count == 1))
    return ",".join(inputs), right.replace("...", batch), tensors


def tensordot(a: Any, b: Any, axes: Any = 2) -> Tensor:
    axes = listed(axes)
    if not isinstance(axes, int):
        left, right = axes
        axes = [to_ints(listed(left)), to_ints(listed(right))]
    return ops.tensordot(tensor_of(a), tensor_of(b), axes)


def inner(a: Any, b: Any) -> Tensor:
    a, b = tensor_of(a), tensor_of(b)
    return ops.tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


def _all_pairs(product: HostFunction, a: Any, b: Any) -> Any:
    check_size(data(a).size * data(b).size)
    return product(tensor_of(a), tensor_of(b))


def cross(a: Any, b: Any, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None) -> Tensor:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = ops.moveaxis(tensor_of(a), to_int(axisa), 0), ops.moveaxis(tensor_of(b), to_int(axisb), 0)
    if not {len(a), len(b)} <= {2, 3}:
        raise ValueError("a cross product needs vectors of length 2 or 3")
    (a0, a1, a2), (b0, b1, b2) = ([*vector, 0][:3] for vector in (a, b))
    if len(a) == len(b) == 2:
        return tensor_of(a0 * b1 - a1 * b0)
    return ops.stack([a1 * b2 - a2 * b1, a2 * b0 - a0 * b2, a0 * b1 - a1 * b0], to_int(axisc))


def full_convolution(a: Tensor, b: Tensor) -> Tensor:
    """Of two arrays of the same rank, along every axis."""
    if a.ndim != b.ndim or not a.size or not b.size:
        raise ValueError(f"shapes {a.shape} and {b.shape} cannot be convolved")
    products = _all_pairs(ops.outer, a, b)
    shape = tuple(m + n - 1 for m, n in zip(a.shape, b.shape, strict=True))
    starts, steps = (np.ravel_multi_index(tuple(np.indices(x.shape)), shape).ravel() for x in (a, b))
    flat = np.zeros(math.prod(shape), products.dtype)
    return ops.reshape(ops.index_put(flat, starts[:, None] + steps, products, accumulate=True), shape)


def centre(x: Tensor, shape: list[int]) -> Tensor:
    starts = [(size - kept) // 2 for size, kept in zip(x.shape, shape, strict=True)]
    return x[tuple(slice(start, start + kept) for start, kept in zip(starts, shape, strict=True))]


def convolve(a: Any, v: Any, mode: str = "full") -> Tensor:
    only("convolve", mode=(mode, "full", "same", "valid"))
    a, v = (x if x.ndim else x[None] for x in (tensor_of(a), tensor_of(v)))
    if a.ndim > 1:
        raise ValueError("`convolve` takes vectors")
    full = full_convolution(a, v)
    sizes = {"full": full.size, "same": max(a.size, v.size), "valid": abs(a.size - v.size) + 1}
    return centre(full, [sizes[mode]])


def correlate(a: Any, v: Any, mode: str = "valid") -> Tensor:
    a, v = tensor_of(a), ops.conj(tensor_of(v))
    return convolve(a, v[::-1], mode) if a.size >= v.size else convolve(v, a[::-1], mode)[::-1]


FAMILY = Family(
    computed={
        "dot": lambda a, b, out=None: ops.dot(tensor_of(a), tensor_of(b)),
        "matmul": lambda x1, x2, /, out=None, *, dtype=None: ops.matmul(tensor_of(x1), tensor_of(x2)),
        "vdot": lambda a, b: ops.conj(ops.ravel(tensor_of(a))) @ ops.ravel(tensor_of(b)),
        "vecdot": lambda x1, x2, *, axis=-1: ops.sum(
            ops.moveaxis(ops.conj(x1), to_int(axis), -1) * ops.moveaxis(x2, to_int(axis), -1), -1
        ),
        "inner": inner,
        "outer": lambda a, b, out=None: _all_pairs(ops.outer, a, b),
        "kron": lambda a, b: _all_pairs(ops.kron, a, b),
        "tensordot": tensordot,
        "einsum": einsum,
        "_core.einsumfunc._parse_einsum_input": parse_einsum_input,
        "cross": cross,
        "trace": lambda a, offset=0, axis1=0, axis2=1, dtype=None, out=None: ops.trace(
            tensor_of(a), *to_ints((offset, axis1, axis2))
        ),
        "convolve": convolve,
        "correlate": correlate,
    }
)
