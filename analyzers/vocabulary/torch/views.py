"""Functions whose result shares memory with their argument, so that a write to one shows in the other."""

from __future__ import annotations

import math
from itertools import accumulate, pairwise
from typing import Any

from analyzers.interpreter.arrays import Array, DType, tensor_of
from analyzers.interpreter.state import check_size, run
from analyzers.vocabulary.lifting import HostFunction, to_axis, to_int, to_ints, to_shape, variadic
from analyzers.vocabulary.torch.layouts import is_channels_last
from analyzers.vocabulary.torch.table import (
    Table,
    along,
    broadcast_shape,
    choose,
    error,
    modelled,
    nominal_dtype,
    require,
    to_dim,
    to_position,
)
from autograd_core import ops


def _reshape(input: Array, *sizes: Any, shape: Any = None) -> Array:
    wanted = to_ints(variadic(sizes) if shape is None else shape)
    count, given = math.prod(input.shape), math.prod(size for size in wanted if size != -1)
    if wanted.count(-1) == 1 and given > 0:
        target = tuple(count // given if size == -1 else size for size in wanted)
    else:
        target = wanted
    is_valid = math.prod(target) == count and min(target, default=0) >= 0
    require(is_valid, f"shape {list(wanted)} is invalid for input of size {count}")
    return input.reshaped(target)


def _view(input: Array, *sizes: Any, size: Any = None) -> Array:
    if len(sizes) == 1 and isinstance(sizes[0], DType):
        modelled(sizes[0] == input.dtype, "reading a tensor's bytes as another dtype")
        return input.view(ops.identity)
    result = _reshape(input, *sizes, shape=size)
    if not input.can_view(result.shape) and not input.has_guessed_strides:
        raise error(f"a view of shape {result.shape} is not compatible with the strides {input.strides}")
    return result


def _flatten(input: Array, start_dim: Any = 0, end_dim: Any = -1) -> Array:
    start, end = to_dim(start_dim, input.ndim), to_dim(end_dim, input.ndim) + 1
    require(start < end, "`start_dim` cannot come after `end_dim`")
    if input.ndim and start + 1 == end:
        return input
    return input.reshaped((*input.shape[:start], math.prod(input.shape[start:end]), *input.shape[end:]))


def _unflatten(input: Array, dim: Any, sizes: Any) -> Array:
    dim = to_axis(dim, input.ndim)
    return _reshape(input, (*input.shape[:dim], *to_ints(sizes), *input.shape[dim + 1 :]))


def _squeeze(input: Array, *dims: Any, dim: Any = None) -> Array:
    chosen = to_ints(variadic(dims) if dim is None else dim) if dims or dim is not None else range(input.ndim)
    axes = {to_dim(one, input.ndim) for one in chosen}
    shape = tuple(size for axis, size in enumerate(input.shape) if size != 1 or axis not in axes)
    return input.view(lambda tensor: ops.reshape(tensor, shape))


def _unsqueeze(input: Array, dim: Any) -> Array:
    axis = to_axis(dim, input.ndim + 1)
    return input.view(lambda tensor: ops.expand_dims(tensor, axis))


def _permute(input: Array, *order: Any, dims: Any = None) -> Array:
    axes = [to_axis(dim, input.ndim) for dim in to_ints(variadic(order) if dims is None else dims)]
    require(sorted(axes) == list(range(input.ndim)), f"{axes} is no permutation of {input.ndim} dimensions")
    return input.view(lambda tensor: ops.transpose(tensor, axes))


def transpose(input: Array, dim0: Any, dim1: Any) -> Array:
    first, second = to_dim(dim0, input.ndim), to_dim(dim1, input.ndim)
    return input.view(lambda tensor: ops.swapaxes(tensor, first, second) if tensor.ndim else tensor)


def _t(input: Array) -> Array:
    require(input.ndim <= 2, f"t() expects a tensor with <= 2 dimensions, but it has {input.ndim}")
    return transpose(input, 0, -1)


def _matrix_transpose(input: Array) -> Array:
    require(input.ndim != 1, "a vector has no matrix transpose")
    return transpose(input, -2 if input.ndim else 0, -1)


def _hermitian(input: Array) -> Array:
    require(input.ndim in (0, 2), f"H needs a matrix, not {input.ndim} dimensions; use mH")
    return _conj(_t(input))


def _movedim(input: Array, source: Any, destination: Any) -> Array:
    ends = [[to_dim(dim, input.ndim) for dim in to_ints(dims)] for dims in (source, destination)]
    return input.view(lambda tensor: ops.moveaxis(tensor, ends[0], ends[1]) if tensor.ndim else tensor)


def _expand(input: Array, *sizes: Any, size: Any = None) -> Array:
    wanted = to_ints(variadic(sizes) if size is None else size)
    added = len(wanted) - input.ndim
    problem = f"a tensor of shape {input.shape} cannot be expanded to {wanted}"
    require(added >= 0, problem)
    kept = [old if new == -1 else new for old, new in zip(input.shape, wanted[added:], strict=True)]
    require(all(old in (1, new) for old, new in zip(input.shape, kept, strict=True)), problem)
    shape = to_shape((*wanted[:added], *kept))
    return input.view(lambda tensor: ops.broadcast_to(tensor, shape))


def _broadcast_tensors(*tensors: Any) -> tuple[Array, ...]:
    if len(tensors) == 1 and isinstance(tensors[0], list | tuple):
        tensors = tuple(tensors[0])
    shape = broadcast_shape(*(tensor.shape for tensor in tensors))
    return tuple(_expand(tensor, shape) for tensor in tensors)


def _meshgrid(*tensors: Any, indexing: Any = None) -> tuple[Array, ...]:
    vectors = tensors[0] if isinstance(tensors[0], list | tuple) else tensors
    require(all(vector.ndim <= 1 for vector in vectors), "`meshgrid` takes scalars and vectors")
    columns = [
        _reshape(vector, (-1,) + (1,) * (len(vectors) - axis - 1)) for axis, vector in enumerate(vectors)
    ]
    grids = _broadcast_tensors(columns)
    swaps = choose("indexing", indexing, {None: False, "ij": False, "xy": len(grids) > 1})
    return tuple(transpose(grid, 0, 1) for grid in grids) if swaps else grids


def _part(input: Array, dim: int, index: int | slice) -> Array:
    return input.view(lambda tensor: tensor[along(dim, index)])


def _select(input: Array, dim: Any, index: Any) -> Array:
    dim = to_axis(dim, input.ndim)
    return _part(input, dim, to_position(to_int(index), input.shape[dim]))


def _narrow(input: Array, dim: Any, start: Any, length: Any) -> Array:
    dim, start, length = to_axis(dim, input.ndim), to_int(start), to_int(length)
    size = input.shape[dim]
    start += size if start < 0 else 0
    require(0 <= start <= start + length <= size, f"start {start} + length {length} exceeds the size {size}")
    return _part(input, dim, slice(start, start + length))


def _pieces(input: Array, dim: int, edges: Any) -> tuple[Array, ...]:
    return tuple(_part(input, dim, slice(*ends)) for ends in pairwise(edges))


def _sealed(views: tuple[Array, ...]) -> tuple[Array, ...]:
    """Views that come from one node of the graph."""
    for view in views:
        view.sealed_at = view.version
    return views


def _split(tensor: Array, split_size_or_sections: Any, dim: Any = 0) -> tuple[Array, ...]:
    dim = to_axis(dim, tensor.ndim)
    length = tensor.shape[dim]
    if isinstance(split_size_or_sections, list | tuple):
        sizes = to_ints(split_size_or_sections)
        require(sum(sizes) == length and min(sizes, default=0) >= 0, f"{sizes} does not add up to {length}")
        return _sealed(_pieces(tensor, dim, [0, *accumulate(sizes)]))
    step = to_int(split_size_or_sections)
    require(step > 0 or step == length, "the split size must be positive")
    return _sealed(_pieces(tensor, dim, [0, *range(step, length, step or 1), length]))


def _chunk(input: Array, chunks: Any, dim: Any = 0) -> tuple[Array, ...]:
    count, length = to_int(chunks), input.shape[to_axis(dim, input.ndim)]
    require(count > 0, "the number of chunks must be positive")
    return _split(input, -(-length // count) if length else [0] * to_shape(count)[0], dim)


def _tensor_split(input: Array, indices_or_sections: Any, /, dim: Any = 0) -> tuple[Array, ...]:
    dim = to_axis(dim, input.ndim)
    length = input.shape[dim]
    if isinstance(indices_or_sections, list | tuple) or tensor_of(indices_or_sections).ndim:
        return _pieces(input, dim, [0, *to_ints(indices_or_sections), length])
    (count,) = to_shape(indices_or_sections)
    require(count > 0, "the number of sections must be positive")
    sizes = [length // count + (piece < length % count) for piece in range(count)]
    return _pieces(input, dim, [0, *accumulate(sizes)])


def _even_split(input: Array, sections: Any, dim: int) -> tuple[Array, ...]:
    is_even = not isinstance(sections, int) or input.shape[dim] % sections == 0
    require(is_even, f"shape {input.shape} does not split evenly along dimension {dim}")
    return _tensor_split(input, sections, dim)


def _unbind(input: Array, dim: Any = 0) -> tuple[Array, ...]:
    dim = to_axis(dim, input.ndim)
    return _sealed(tuple(_part(input, dim, index) for index in range(input.shape[dim])))


def _diagonal(input: Array, offset: Any = 0, dim1: Any = 0, dim2: Any = 1) -> Array:
    where = to_int(offset), to_axis(dim1, input.ndim), to_axis(dim2, input.ndim)
    return input.view(lambda tensor: ops.diagonal(tensor, *where))


def _unfold(input: Array, dimension: Any, size: Any, step: Any) -> Array:
    modelled(input.ndim, "`unfold` of a scalar")
    dim, size, step = to_axis(dimension, input.ndim), to_int(size), to_int(step)
    require(0 <= size <= input.shape[dim] and step > 0, f"no windows of {size} fit in {input.shape[dim]}")
    check_size(math.prod(input.shape) * size // step)
    shape, strides = list(input.shape), list(input.strides)
    shape[dim], strides[dim] = (shape[dim] - size) // step + 1, strides[dim] * step
    return _as_strided(input, (*shape, size), (*strides, input.strides[dim]))


def _as_strided(input: Array, size: Any, stride: Any, storage_offset: Any = None) -> Array:
    shape, strides = to_shape(size), to_ints(stride)
    require(len(shape) == len(strides) and min(strides, default=0) >= 0, "the strides do not fit the size")
    modelled(input.is_strided, "`as_strided` of this view")
    view = input.strided(shape, strides, input.offset if storage_offset is None else to_int(storage_offset))
    if view is None:
        raise error(f"sizes {shape} and strides {strides} reach outside the storage")
    return view


def _at_least(*additions: tuple[int, ...]) -> HostFunction:
    """`additions[rank]` has the axes that a tensor of that rank gains."""

    def one(input: Array) -> Array:
        axes = additions[input.ndim] if input.ndim < len(additions) else None
        return input if axes is None else input.view(lambda tensor: ops.expand_dims(tensor, axes))

    def each(*tensors: Any) -> Any:
        given = variadic(tensors)
        return one(given) if isinstance(given, Array) else tuple(one(tensor) for tensor in given)

    return each


def is_contiguous(input: Array, memory_format: Any = None) -> bool:
    is_default = memory_format is None or getattr(memory_format, "name", "") == "contiguous_format"
    modelled(is_default, "this memory format")
    return input.is_contiguous


def _contiguous(input: Array, memory_format: Any = None) -> Array:
    if not input.is_contiguous:
        input = input.like(ops.identity(input.tensor))
    # Whatever was guessed, the result is laid out as it was asked to be.
    input.has_guessed_strides = is_channels_last(memory_format)
    return input


def _conj(input: Array) -> Array:
    return input.like(ops.conj(input.tensor)) if input.dtype.kind == "c" else input


def _converted(input: Array, look: HostFunction) -> Array:
    """A view between real and complex numbers. It can be read; a write through it is not modelled."""
    view = input.view(look)
    view.dtype = nominal_dtype(view.dtype.kind, [input])
    return view


def _real(input: Array) -> Array:
    return _converted(input, ops.real) if input.dtype.kind == "c" else input


def _imag(input: Array) -> Array:
    require(input.dtype.kind == "c", "a tensor that is not complex has no `imag`")
    return _converted(input, ops.imag)


def _view_as_real(input: Array) -> Array:
    require(input.dtype.kind == "c", "`view_as_real` needs a complex tensor")
    return _converted(input, lambda tensor: ops.stack([ops.real(tensor), ops.imag(tensor)], -1))


def _view_as_complex(input: Array) -> Array:
    if input.dtype.kind != "f" or input.shape[-1:] != (2,):
        raise error("`view_as_complex` needs floats with a last dimension of size 2")
    return _converted(input, lambda tensor: tensor[..., 0] + 1j * tensor[..., 1])


def _detach(input: Array) -> Array:
    with run.mode(transparent=run.transparent and not run.heeds_detach):
        return input.detached()


TABLE: Table = {
    ".view": _view,
    "reshape": _reshape,
    ".view_as": lambda input, other: _view(input, tensor_of(other).shape),
    ".reshape_as": lambda input, other: _reshape(input, tensor_of(other).shape),
    "flatten": _flatten,
    "ravel": lambda input: _flatten(_contiguous(input)),
    "unflatten": _unflatten,
    "squeeze": _squeeze,
    "unsqueeze": _unsqueeze,
    "torch.atleast_1d": _at_least((0,)),
    "torch.atleast_2d": _at_least((0, 1), (0,)),
    "torch.atleast_3d": _at_least((0, 1, 2), (0, 2), (2,)),
    "permute": _permute,
    "transpose swapdims": transpose,
    "swapaxes": lambda input, axis0, axis1: transpose(input, axis0, axis1),
    "t": _t,
    "adjoint": lambda input: _conj(_matrix_transpose(input)),
    "movedim moveaxis": _movedim,
    ".expand broadcast_to": _expand,
    ".expand_as": lambda input, other: _expand(input, tensor_of(other).shape),
    "torch.broadcast_tensors": _broadcast_tensors,
    "torch.meshgrid": _meshgrid,
    "select": _select,
    "narrow": _narrow,
    "torch.split": _split,
    ".split": lambda input, split_size, dim=0: _split(input, split_size, dim),
    "split_with_sizes": lambda input, split_sizes, dim=0: _split(input, split_sizes, dim),
    "chunk": _chunk,
    "tensor_split": _tensor_split,
    "hsplit": lambda input, sections, /: _even_split(input, sections, min(input.ndim - 1, 1)),
    "vsplit": lambda input, sections, /: _even_split(input, sections, 0),
    "unbind": _unbind,
    "diagonal": _diagonal,
    "linalg.diagonal": lambda A, *, offset=0, dim1=-2, dim2=-1: _diagonal(A, offset, dim1, dim2),
    ".unfold": _unfold,
    "as_strided": _as_strided,
    ".contiguous": _contiguous,
    ".is_contiguous": is_contiguous,
    "detach": _detach,
    "conj conj_physical": _conj,
    "positive resolve_conj resolve_neg": lambda input: input,
    "torch.real": _real,
    "torch.imag": _imag,
    "torch.view_as_real": _view_as_real,
    "torch.view_as_complex": _view_as_complex,
}

ATTRIBUTES: Table = {
    "T": lambda input: input.view(ops.transpose),
    "H": _hermitian,
    "mT": _matrix_transpose,
    "mH": TABLE["adjoint"],
    "real": _real,
    "imag": _imag,
    "data": lambda input: input.detached(versioned=False),
}
