"""Operators that ATen writes on a tensor's memory or flags, and kernels that are more than elementwise."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.attributes import get_attribute
from analyzers.interpreter.calls import call
from analyzers.interpreter.containers import get_item
from analyzers.vocabulary.torch import reductions
from analyzers.vocabulary.torch.table import TORCH, Table, computed, modelled, require
from autograd_core import Tensor, ops


def _method(owner: Array, name: str, *arguments: Any, **keywords: Any) -> Any:
    return call(get_attribute(owner, name), *arguments, **keywords)


def _key(indices: list[Array | None]) -> tuple[Any, ...]:
    return tuple(slice(None) if each is None else each for each in indices)


def _index_put(input: Array, indices: Any, values: Array, accumulate: Any, unsafe: Any = False) -> Array:
    places = get_item(Array(Tensor(np.arange(input.data.size).reshape(input.shape)), TORCH), _key(indices))
    spread = _method(values, "expand", places.shape).tensor
    flat = ops.index_put(ops.ravel(input.tensor), (places.data,), spread, bool(accumulate))
    return input.like(ops.reshape(flat, input.shape))


def _as_strided_scatter(input: Array, src: Array, size: Any, stride: Any, storage_offset: Any) -> Array:
    result = input.like(input.tensor)
    _method(_method(result, "as_strided", size, stride, storage_offset), "copy_", src)
    return result


def _new_empty_strided(input: Array, size: Any, stride: Any, dtype: Any, layout: Any) -> Any:
    count = 1 + sum((length - 1) * step for length, step in zip(size, stride, strict=True))
    return _method(_method(input, "new_empty", [max(count, 0)], dtype=dtype), "as_strided", size, stride)


def _nanmedian(input: Array, **options: Any) -> Any:
    modelled(not np.isnan(input.data).any(), "the median of values with a NaN among them")
    return _method(input, "median", **options)


def _masked_softmax(input: Tensor, mask: Tensor, dim: Any, mask_type: Any) -> Any:
    require(mask.shape == input.shape, "the mask has another shape")
    return reductions.softmax(ops.where(mask, -np.inf, input), -1 if dim is None else dim)


def _masked_softmax_backward(grad: Tensor, output: Tensor, mask: Tensor, dim: Any) -> Tensor:
    product = ops.where(mask, 0.0, grad * output)
    return ops.where(
        mask, 0.0, product - output * ops.sum(product, -1 if dim is None else dim, keepdims=True)
    )


_ON_ARRAYS: Table = {
    "alias lift lift_fresh": lambda input: input.view(ops.identity),
    "index _unsafe_index": lambda input, indices: get_item(input, _key(indices)),
    "index_put _unsafe_index_put _index_put_impl": _index_put,
    "slice": lambda input, dim, start, end, step: get_item(
        input, (*[slice(None)] * range(input.ndim)[dim], slice(start, end, step))
    ),
    "as_strided_scatter": _as_strided_scatter,
    "_to_copy": lambda input, dtype, layout: input.cast(dtype or input.dtype),
    "_reshape_alias": lambda input, size, stride: _method(input, "as_strided", size, stride),
    "_unsafe_view _reshape_copy": lambda input, size: _method(input, "reshape", size),
    "_mkldnn_reshape": lambda input, shape: _method(input, "reshape", shape),
    "new_empty_strided": _new_empty_strided,
    "nanmedian": _nanmedian,
}
TABLE = _ON_ARRAYS | computed(
    {
        "_lazy_clone": lambda input: ops.identity(input),
        "_conj _conj_physical": lambda input: ops.conj(input),
        "_neg_view": lambda input: -input,
        "_masked_softmax": _masked_softmax,
        "_masked_softmax_backward": _masked_softmax_backward,
    }
)
