"""Matrix and tensor products, and distances."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from analyzers.interpreter.outcomes import Cause
from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import HostFunction, to_axis, to_int, to_ints
from analyzers.vocabulary.torch.reductions import vector_norm
from analyzers.vocabulary.torch.table import broadcast_shape, computed, kind_of, modelled, require
from autograd_core import Tensor, ops


def matmul(input: Tensor, other: Tensor) -> Tensor:
    require(input.ndim and other.ndim, "both arguments of a matrix product must have a dimension")
    inner = other.shape[-min(other.ndim, 2)]
    require(input.shape[-1] == inner, f"shapes {input.shape} and {other.shape} cannot be multiplied")
    require("b" not in (kind_of(input), kind_of(other)), "a matrix product does not take bool tensors")
    if input.ndim > 2 and other.ndim > 2:
        broadcast_shape(input.shape[:-2], other.shape[:-2])
    return ops.matmul(input, other)


def _ranked(name: str, a: Tensor, b: Tensor, ranks: tuple[int, int]) -> None:
    problem = f"`{name}` needs tensors of {ranks[0]} and {ranks[1]} dimensions, not {a.shape} and {b.shape}"
    require((a.ndim, b.ndim) == ranks, problem)


def mm(input: Tensor, mat2: Tensor) -> Tensor:
    _ranked("mm", input, mat2, (2, 2))
    return matmul(input, mat2)


def _bmm(input: Tensor, mat2: Tensor) -> Tensor:
    _ranked("bmm", input, mat2, (3, 3))
    require(len(input) == len(mat2), f"`bmm` does not broadcast batches of {len(input)} and {len(mat2)}")
    return matmul(input, mat2)


def _mv(input: Tensor, vec: Tensor) -> Tensor:
    _ranked("mv", input, vec, (2, 1))
    return matmul(input, vec)


def _dot(input: Tensor, tensor: Tensor) -> Tensor:
    _ranked("dot", input, tensor, (1, 1))
    return matmul(input, tensor)


def _outer(input: Tensor, vec2: Tensor) -> Tensor:
    _ranked("outer", input, vec2, (1, 1))
    check_size(input.size * vec2.size)
    return ops.outer(input, vec2)


def _kron(input: Tensor, other: Tensor) -> Tensor:
    check_size(input.size * other.size)
    return ops.kron(input, other)


def _accumulate(input: Tensor, product: Tensor, beta: Any, alpha: Any) -> Tensor:
    """With a `beta` of zero, not even a NaN in `input` comes through."""
    input = ops.broadcast_to(input, product.shape)
    result = ops.multiply(alpha, product) if beta == 0 else ops.add(beta * input, alpha * product)
    modelled(result.dtype == product.dtype, "a scaled product that changes the dtype")
    return result


def _batch_adding(finish: HostFunction) -> HostFunction:
    return lambda input, batch1, batch2, *, beta=1, alpha=1: _accumulate(
        input, finish(_bmm(batch1, batch2)), beta, alpha
    )


def _tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    is_count = isinstance(dims, int) or (isinstance(dims, Tensor) and dims.size == 1)
    if is_count:
        dims = range(-to_int(dims), 0), range(to_int(dims))
    left, right = (to_ints(axes) for axes in dims)
    for one, other in zip(left, right, strict=True):
        # A contracted axis of size one broadcasts.
        if a.shape[one] == 1:
            b = ops.sum(b, other, keepdims=True)
        elif b.shape[other] == 1:
            a = ops.sum(a, one, keepdims=True)
    return ops.tensordot(a, b, (left, right))


def _einsum(equation: Any, *operands: Any) -> Tensor:
    modelled(isinstance(equation, str), "`einsum` with lists of subscripts")
    if len(operands) == 1 and isinstance(operands[0], list | tuple):
        operands = tuple(operands[0])
    terms, arrow, output = equation.replace(" ", "").partition("->")
    if "." not in terms:
        _check_terms(terms.split(","), operands, output if arrow else "")
    return ops.einsum(equation, *operands)


def _check_terms(terms: list[str], operands: Sequence[Tensor], output: str) -> None:
    shapes = [operand.shape for operand in operands]
    problem = f"the subscripts {','.join(terms)} do not fit the shapes {shapes}"
    require(list(map(len, terms)) == list(map(len, shapes)), problem, Cause.MISFIT)
    sizes = [dict(zip(term, shape, strict=True)) for term, shape in zip(terms, shapes, strict=True)]
    for letter in set("".join(terms)):
        found = [one[letter] for one in sizes if one.get(letter, 1) != 1]
        require(len(set(found)) <= 1, problem)
        if len(found) == len(terms) == 2 and letter not in output:
            is_alike = kind_of(operands[0]) == kind_of(operands[1])
            require(is_alike, "both operands of a contraction must have the same dtype")


def _cross(input: Tensor, other: Tensor, dim: Any = None) -> Tensor:
    require(input.ndim == other.ndim, "both arguments of `cross` must have as many dimensions")
    axis = input.shape.index(3) if dim is None else to_axis(dim, input.ndim)
    require(input.shape[axis] == other.shape[axis] == 3, "`cross` needs a dimension of size 3")
    (a1, a2), (b1, b2) = ([ops.roll(x, -steps, axis) for steps in (1, 2)] for x in (input, other))
    return a1 * b2 - a2 * b1


def _trace(input: Tensor) -> Tensor:
    require(input.ndim == 2, f"`trace` needs a matrix, not {input.ndim} dimensions")
    return ops.trace(input)


def _linear(input: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
    require(weight.ndim <= 2, "the weight of `linear` must be a matrix or a vector")
    product = matmul(input, weight.T)
    return product if bias is None else product + bias


def _bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
    product = ops.einsum("...i,oij,...j->...o", input1, weight, input2)
    return product if bias is None else product + bias


def _cov(input: Tensor, *, correction: Any = 1) -> Tensor:
    require(input.ndim <= 2, "`cov` needs two dimensions at most")
    rows = ops.reshape(input, (-1, input.shape[-1] if input.ndim else 1))
    centred = rows - ops.mean(rows, 1, keepdims=True)
    return ops.squeeze(centred @ ops.adjoint(centred) / max(rows.shape[1] - to_int(correction), 0))


def _cdist(x1: Tensor, x2: Tensor, p: Any = 2.0, compute_mode: Any = None) -> Tensor:
    require(min(x1.ndim, x2.ndim) >= 2 and x1.shape[-1] == x2.shape[-1], "`cdist` needs rows of one length")
    require(kind_of(x1) == "f", "`cdist` needs floating point tensors")
    return vector_norm(x1[..., :, None, :] - x2[..., None, :, :], p, -1)


TABLE = computed(
    {
        "matmul linalg.matmul": matmul,
        "mm torch.spmm torch.dsmm": mm,
        "bmm": _bmm,
        "mv": _mv,
        "dot": _dot,
        "vdot": lambda input, other: _dot(ops.conj(input), other),
        "inner": lambda input, other: (
            ops.tensordot(input, other, (-1, -1)) if input.ndim and other.ndim else input * other
        ),
        "linalg.vecdot": lambda x, y, *, dim=-1: ops.sum(ops.conj(x) * y, to_int(dim)),
        "outer ger": _outer,
        "kron": _kron,
        "addmm": lambda input, mat1, mat2, *, beta=1, alpha=1: _accumulate(
            input, mm(mat1, mat2), beta, alpha
        ),
        "addmv": lambda input, mat, vec, *, beta=1, alpha=1: _accumulate(input, _mv(mat, vec), beta, alpha),
        "addr": lambda input, vec1, vec2, *, beta=1, alpha=1: _accumulate(
            input, _outer(vec1, vec2), beta, alpha
        ),
        "baddbmm": _batch_adding(ops.identity),
        "addbmm": _batch_adding(lambda products: ops.sum(products, 0)),
        "linalg.multi_dot": lambda tensors: reduce(matmul, tensors),
        "torch.chain_matmul": lambda *matrices: reduce(mm, matrices),
        "torch.tensordot": _tensordot,
        "torch.einsum": _einsum,
        "cross": _cross,
        "linalg.cross": lambda input, other, *, dim=-1: _cross(input, other, dim),
        "trace": _trace,
        "F.linear": _linear,
        "F.bilinear": _bilinear,
        "cov": _cov,
        "torch.cdist": _cdist,
    }
)
