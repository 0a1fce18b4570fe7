"""Sparse tensors: a dense array, with a `Sparsity` that says which elements are stored.

A function takes sparse arguments only if it is listed here.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import HOST_TYPES, WIDEST, Array, Sparsity, leaves, tensor_of
from analyzers.interpreter.outcomes import Unsupported
from analyzers.vocabulary.lifting import HostFunction, to_axis, to_int, to_shape
from analyzers.vocabulary.torch.history import set_requires_grad
from analyzers.vocabulary.torch.objects import COO, CSC, CSR, LAYOUTS, STRIDED, Symbol
from analyzers.vocabulary.torch.products import mm
from analyzers.vocabulary.torch.table import (
    TORCH,
    Table,
    modelled,
    nominal_dtype,
    on_tensors,
    require,
    to_dtype,
)
from autograd_core import Tensor, ops


def make_sparse(
    array: Array, pattern: Any, layout: Symbol = COO, entries: tuple[Any, Array] | None = None
) -> Array:
    """Marks `array`, which must be zero outside `pattern`, as sparse, and returns it.

    `pattern` is a bool ndarray. If it covers only the leading axes, the others are dense.
    """
    array.sparsity = Sparsity(np.asarray(pattern, bool), layout.name, entries)
    return array


def pattern_of(array: Array) -> Any:
    """The pattern, or None for a dense tensor."""
    return array.sparsity.pattern if array.sparsity else None


def layout_of(array: Array) -> Symbol:
    return LAYOUTS[array.sparsity.layout] if array.sparsity else STRIDED


def is_sparse(value: Any) -> bool:
    return isinstance(value, Array) and pattern_of(value) is not None


def _expect(input: Array, *layouts: Symbol) -> Any:
    # A gradient may be sparse in PyTorch and dense here, so this is never blamed on the reviewed code.
    modelled(layout_of(input) in layouts, f"this use of a tensor of layout {layout_of(input).name}")
    return pattern_of(input)


def _integers(values: Any) -> Array:
    return Array(Tensor(values), TORCH, WIDEST["i"])


def _stored(input: Array) -> tuple[Any, Array]:
    """The indices and the values, in the order that they are stored."""
    pattern = _expect(input, COO, CSR)
    if input.sparsity and input.sparsity.entries:
        modelled(not input.writes, "reading the entries of an uncoalesced tensor after a write")
        return input.sparsity.entries
    return np.argwhere(pattern).T, input.view(lambda tensor: tensor[pattern])


def _is_coalesced(input: Array) -> bool:
    return input.sparsity is None or input.sparsity.entries is None


def _coalesced(input: Array) -> Array:
    require(_is_coalesced(input), "an uncoalesced tensor has no indices or values; call .coalesce() first")
    return input


def _coalesce(input: Array) -> Array:
    pattern = _expect(input, COO)
    return input if _is_coalesced(input) else make_sparse(input.like(ops.identity(input.tensor)), pattern)


def _by_batch(input: Array, entries: Array) -> Array:
    """A CSR tensor has a row of entries for each matrix in its batch."""
    pattern = pattern_of(input)
    if layout_of(input) == COO or pattern.ndim == 2:
        return entries
    modelled(np.ptp(pattern.sum((-2, -1))) == 0, "a batch of CSR matrices with unequal numbers of entries")
    return entries.reshaped((*pattern.shape[:-2], -1, *entries.shape[1:]))


def _crow_indices(input: Array) -> Array:
    counts = _expect(input, CSR).sum(-1)
    return _integers(np.insert(counts.cumsum(-1), 0, 0, -1))


def _from_entries(indices: Any, values: Array, shape: tuple[int, ...], layout: Symbol) -> Array:
    sparse_shape, dense_shape = shape[: len(indices)], shape[len(indices) :]
    expected = (indices.shape[1], *dense_shape)
    require(len(indices) <= len(shape), f"{len(indices)} rows of indices do not fit the size {shape}")
    require(
        values.shape == expected, f"the values have shape {values.shape}, but should have shape {expected}"
    )
    # PyTorch does not check this unless it is asked to.
    modelled(((indices.T >= 0) & (sparse_shape > indices.T)).all(), "a sparse index that is out of bounds")
    pattern = np.zeros(sparse_shape, bool)
    pattern[tuple(indices)] = True
    dense = ops.index_put(np.zeros(shape, values.data.dtype), tuple(indices), values.tensor, accumulate=True)
    return make_sparse(values.like(dense), pattern, layout)


def _as_values(values: Any, dtype: Any) -> Array:
    tensor = ops.identity(tensor_of(values))
    array = Array(tensor, TORCH, nominal_dtype(tensor.data.dtype.kind, leaves(values)))
    return array if dtype is None else array.cast(to_dtype(dtype))


def _sparse_coo_tensor(
    indices: Any,
    values: Any,
    size: Any = None,
    *,
    dtype: Any = None,
    device: Any = None,
    requires_grad: Any = False,
    check_invariants: Any = None,
    is_coalesced: Any = None,
) -> Array:
    places, entries = tensor_of(indices).data.astype(int), _as_values(values, dtype)
    require(places.ndim == 2, f"the indices must be sparse_dim x nnz, not {places.shape}")
    shape = to_shape([*(places.max(1, initial=-1) + 1), *entries.shape[1:]] if size is None else size)
    result = _from_entries(places, entries, shape, COO)
    if is_coalesced:
        modelled(np.array_equal(places, _stored(result)[0]), "`is_coalesced=True` on unsorted indices")
    elif places.shape[1] > 1:
        make_sparse(result, pattern_of(result), COO, (places, entries))
    return set_requires_grad(result) if requires_grad else result


def _sparse_csr_tensor(
    crow_indices: Any,
    col_indices: Any,
    values: Any,
    size: Any = None,
    *,
    dtype: Any = None,
    device: Any = None,
    requires_grad: Any = False,
    check_invariants: Any = None,
) -> Array:
    starts, columns = (tensor_of(indices).data.astype(int) for indices in (crow_indices, col_indices))
    entries, counts = _as_values(values, dtype), np.diff(starts)
    shape = to_shape([*counts.shape, columns.max(initial=-1) + 1] if size is None else size)
    is_valid = counts.shape == shape[:-1] and entries.shape == columns.shape and (counts >= 0).all()
    modelled(is_valid and counts.sum() == columns.size, "a CSR tensor whose parts do not fit together")
    rows = np.repeat(np.indices(counts.shape).reshape(counts.ndim, -1), counts.ravel(), 1)
    places = np.vstack([rows, columns.ravel()])
    result = _from_entries(places, entries.reshaped((columns.size,)), shape, CSR)
    modelled(np.array_equal(places, _stored(result)[0]), "a CSR tensor with unsorted or repeated columns")
    return set_requires_grad(result) if requires_grad else result


def _to_layout(input: Array, layout: Symbol, sparse_dim: Any = None) -> Array:
    if layout_of(input) == layout:
        return input
    pattern = pattern_of(input)
    if pattern is None:
        dense_axes = range(input.ndim if sparse_dim is None else to_int(sparse_dim), input.ndim)
        pattern = (input.data != 0).any(tuple(dense_axes))
    return make_sparse(input.like(ops.identity(input.tensor)), pattern, layout)


def _to_dense(input: Array) -> Array:
    return input.like(_masked(input.tensor, pattern_of(input))) if is_sparse(input) else input


def _masked(tensor: Tensor, pattern: Any) -> Tensor:
    mask = pattern.reshape(pattern.shape + (1,) * (tensor.ndim - pattern.ndim))
    return ops.where(mask, tensor, HOST_TYPES[tensor.data.dtype.kind](0))


def _sparse_mask(input: Array, mask: Array) -> Array:
    pattern = _expect(mask, COO, CSR)
    require(input.shape == mask.shape, f"the mask has shape {mask.shape}, but the tensor {input.shape}")
    modelled(_is_coalesced(mask), "an uncoalesced mask")
    return make_sparse(input.like(_masked(input.tensor, pattern)), pattern, layout_of(mask))


def _sparse_mm(mat1: Array, mat2: Array, /) -> Array:
    product: Array = on_tensors(mm)(_to_dense(mat1), _to_dense(mat2))
    if is_sparse(mat1) and is_sparse(mat2):
        return make_sparse(product, pattern_of(mat1) @ pattern_of(mat2), layout_of(mat1))
    return product


def _sparse_dim(input: Array) -> int:
    return 0 if not is_sparse(input) else pattern_of(input).ndim if layout_of(input) == COO else 2


def _nnz(input: Array) -> int:
    batch = pattern_of(input).shape[:-2] if layout_of(input) == CSR else ()
    return int(_stored(input)[0].shape[1]) // math.prod(batch)


def _densely(function: HostFunction, *arguments: Any, **keywords: Any) -> Any:
    """For a dense result, or one that is not a tensor."""
    modelled(sum(map(is_sparse, arguments)) == 1, "this function of several sparse tensors")
    return function(*(_to_dense(value) if is_sparse(value) else value for value in arguments), **keywords)


def _unchanged(function: HostFunction, *arguments: Any, **keywords: Any) -> Any:
    return function(*arguments, **keywords)


def _keeping_zeros(function: HostFunction, input: Any, *arguments: Any, **keywords: Any) -> Any:
    """For a function that maps each stored value to another, and zero to zero."""
    if not is_sparse(input) and len(arguments) == 1:  # a factor on the left
        return _keeping_zeros(lambda right, left: function(left, right), arguments[0], input)
    result = function(input, *arguments, **keywords)
    if result is input or not isinstance(result, Array):
        return result
    modelled(result.shape == input.shape and not any(map(is_sparse, arguments)), "this sparse product")
    make_sparse(result, pattern_of(input), layout_of(input))
    if not _is_coalesced(input):
        # PyTorch keeps the entries through a linear function, and coalesces before any other.
        modelled(not any(array.ndim for array in leaves(arguments)), "this use of an uncoalesced tensor")
        indices, values = _stored(input)
        make_sparse(result, pattern_of(input), COO, (indices, function(values, *arguments, **keywords)))
    return result


def _coalescing(function: HostFunction, input: Array, *arguments: Any, **keywords: Any) -> Any:
    return _keeping_zeros(
        function, _coalesce(input) if layout_of(input) == COO else input, *arguments, **keywords
    )


def _summing(function: HostFunction, input: Any, other: Any, **keywords: Any) -> Any:
    modelled(isinstance(input, Array) and isinstance(other, Array), "adding a number to a sparse tensor")
    result = function(_to_dense(input), _to_dense(other), **keywords)
    if not (is_sparse(input) and is_sparse(other)):
        return result
    modelled(_is_coalesced(input) and _is_coalesced(other), "adding uncoalesced tensors")
    return make_sparse(result, pattern_of(input) | pattern_of(other), layout_of(input))


def _adding_to_dense(function: HostFunction, input: Array, other: Array, **keywords: Any) -> Any:
    modelled(not is_sparse(input), "adding to a sparse tensor in place")
    return function(input, _to_dense(other), **keywords)


def _raising(function: HostFunction, input: Array, exponent: Any) -> Any:
    modelled(isinstance(exponent, int | float) and exponent > 0, "this power of a sparse tensor")
    return _coalescing(function, input, exponent)


def _transposing(function: HostFunction, input: Array, *arguments: Any, **keywords: Any) -> Any:
    """The entries of a COO tensor keep their order, so it is no longer coalesced."""
    pattern, result = pattern_of(input), function(input, *arguments, **keywords)
    modelled(pattern.ndim == input.ndim, "rearranging a tensor with dense dimensions")
    places = function(_integers(np.arange(pattern.size).reshape(pattern.shape)), *arguments, **keywords).data
    make_sparse(result, pattern.ravel()[places], {CSR: CSC, CSC: CSR, COO: COO}[layout_of(input)])
    if layout_of(input) == COO:
        indices, values = _stored(input)
        moved = np.argsort(places, None)[np.ravel_multi_index(tuple(indices), pattern.shape)]
        make_sparse(
            result, pattern_of(result), COO, (np.array(np.unravel_index(moved, places.shape)), values)
        )
    return result


def _selecting(function: HostFunction, input: Array, *arguments: Any) -> Any:
    """For one matrix out of a batch."""
    pattern, result = _expect(input, COO, CSR), function(input, *arguments)
    is_batch_item = isinstance(arguments[-1], int) and arguments[:-1] in ((), (0,))
    modelled(is_batch_item and pattern.ndim > 2 and _is_coalesced(input), "this index into a sparse tensor")
    return make_sparse(result, pattern[arguments[-1]], layout_of(input))


def _stacking(function: HostFunction, tensors: Any, dim: Any = 0) -> Any:
    patterns = [_expect(tensor, COO) for tensor in tensors]
    pattern = np.stack(patterns, to_axis(dim, tensors[0].ndim + 1))
    return make_sparse(function(tensors, dim), pattern)


_TREATMENTS: dict[HostFunction, str] = {
    _unchanged: """size dim ndimension numel nelement is_floating_point is_complex requires_grad_ cpu cuda
        is_tensor new_zeros new_ones new_empty new_full new_tensor get_device element_size""",
    _densely: "mm spmm dsmm bmm mv matmul addmm triangular_solve __matmul__ __rmatmul__",
    _keeping_zeros: """clone detach data to type type_as float double half neg negative mul multiply div
        divide conj __mul__ __rmul__ __truediv__ __neg__ __imul__ __itruediv__""",
    _coalescing: "abs sign sgn sqrt sin sinh tan tanh asin atan expm1 log1p relu square",
    _adding_to_dense: "add_ sub_ __iadd__ __isub__",
    _raising: "__pow__",
    _summing: "add sub subtract __add__ __sub__",
    _transposing: "t transpose permute T mT",
    _selecting: "select __getitem__",
    _stacking: "stack",
}
TREATMENTS = {name: treatment for treatment, names in _TREATMENTS.items() for name in names.split()}


def apply_to_sparse(name: str, function: HostFunction, *arguments: Any, **keywords: Any) -> Any:
    """Calls a dense function, some of whose arguments are sparse."""
    if name not in TREATMENTS:
        raise Unsupported(f"`{name}` of a sparse tensor is not modelled")
    return TREATMENTS[name](function, *arguments, **keywords)


TABLE: Table = {
    "torch.sparse_coo_tensor": _sparse_coo_tensor,
    "torch.sparse_csr_tensor": _sparse_csr_tensor,
    "sparse.FloatTensor sparse.DoubleTensor": lambda indices, values, size=None: _sparse_coo_tensor(
        indices, values, size
    ),
    "sparse.mm": _sparse_mm,
    ".to_sparse": lambda input, sparse_dim=None: _to_layout(input, COO, sparse_dim),
    ".to_sparse_coo": lambda input: _to_layout(input, COO),
    ".to_sparse_csr": lambda input: _to_layout(input, CSR),
    ".to_dense": _to_dense,
    ".sparse_mask": _sparse_mask,
    ".coalesce": _coalesce,
    ".is_coalesced": lambda input: _expect(input, COO) is not None and _is_coalesced(input),
    ".indices": lambda input: _integers(np.argwhere(_expect(_coalesced(input), COO)).T),
    "._indices": lambda input: _integers(_stored(input)[0]),
    ".values": lambda input: _by_batch(input, _stored(_coalesced(input))[1]),
    "._values": lambda input: _stored(input)[1].detached(),
    ".crow_indices": _crow_indices,
    ".col_indices": lambda input: _by_batch(input, _integers(np.nonzero(_expect(input, CSR))[-1])),
    "._nnz": _nnz,
    ".sparse_dim": _sparse_dim,
    ".dense_dim": lambda input: input.ndim - (pattern_of(input).ndim if is_sparse(input) else 0),
}

ATTRIBUTES: Table = {
    "layout": layout_of,
    "is_sparse": lambda input: layout_of(input) == COO,
    "is_sparse_csr": lambda input: layout_of(input) == CSR,
}
