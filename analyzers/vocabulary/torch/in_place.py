"""Writing into a tensor: the `name_` variants, `out=`, and changes of shape in place."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array, tensor_of
from analyzers.interpreter.outcomes import Unsupported
from analyzers.interpreter.state import run
from analyzers.interpreter.storage import recorded, unwritten, with_values
from analyzers.vocabulary.lifting import HostFunction, to_shape, variadic, with_signature
from analyzers.vocabulary.torch.history import check_writable
from analyzers.vocabulary.torch.layouts import is_dense, is_expanded
from analyzers.vocabulary.torch.table import Table, broadcast_shape, modelled, require
from autograd_core import Tensor, is_recording, ops

#: The methods that have a variant which writes its result over the tensor.
METHODS = """
    abs absolute acos acosh add addbmm addcdiv addcmul addmm addmv addr arccos arccosh arcsin arcsinh arctan
    arctan2 arctanh asin asinh atan atan2 atanh baddbmm bitwise_and bitwise_left_shift bitwise_not bitwise_or
    bitwise_right_shift bitwise_xor ceil clamp clamp_max clamp_min clip conj_physical copysign cos cosh
    cumprod cumsum deg2rad digamma div divide eq erf erfc erfinv exp exp2 expm1 fix float_power floor
    floor_divide fmod frac gcd ge greater greater_equal gt heaviside hypot i0 igamma igammac index_add
    index_copy index_fill index_put index_reduce lcm ldexp le lerp less less_equal lgamma log log10 log1p log2
    logical_and logical_not logical_or logical_xor logit lt masked_fill masked_scatter mul multiply mvlgamma
    nan_to_num ne neg negative nextafter not_equal polygamma pow put rad2deg reciprocal relu remainder round
    rsqrt scatter scatter_add scatter_reduce sgn sigmoid sign sin sinc sinh sqrt square sub subtract tan tanh
    tril triu true_divide trunc xlogy renorm
"""
#: The same for functions.
FUNCTIONS = """
    abs acos acosh asin asinh atan atanh ceil celu clamp clamp_max clamp_min clip cos cosh dropout erf erfc
    exp exp2 expm1 floor frac index_put log log10 log1p log2 logit nan_to_num neg reciprocal relu round rsqrt
    selu sigmoid sin sinh sqrt square tan tanh threshold trunc xlogy
    F.celu F.elu F.hardtanh F.leaky_relu F.relu F.selu F.threshold
"""
#: The methods whose variant gives the tensor another shape.
RESHAPING = "squeeze swapaxes swapdims t transpose unsqueeze"


def _check_overlap(target: Array, source: Array) -> None:
    """PyTorch refuses an overlap that it can see cheaply. After any other, the result is undefined."""
    if source is target or source.is_plain is target.is_plain is True or source.storage is not target.storage:
        return
    own, other = target.places, source.places
    if np.array_equal(own, other) or not np.isin(other, own).any():
        return
    is_seen = is_dense(target) and is_dense(source) and not target.has_guessed_strides
    require(not is_seen, "the input and the written-to tensor overlap in memory; clone the input")
    raise Unsupported("a write that overlaps its own input is not modelled")


def store(target: Array, values: Tensor, sources: Sequence[Array] = (), may_repeat: bool = False) -> Array:
    """Every write ends here. `sources` are read element by element while it goes on."""
    check_writable(target, values)
    is_clear = may_repeat or not is_expanded(target)
    require(is_clear, "several elements of the written-to tensor share one place in memory")
    for source in sources:
        _check_overlap(target, source)
    target.write(values)
    return target


def overwrite(
    target: Array, values: Tensor, sources: Sequence[Array] = (), may_repeat: bool = False
) -> Array:
    """The old values stay in the graph, with a gradient of zero."""
    if target.tensor.requires_grad and is_recording():
        return store(target, ops.where(True, values, target.tensor), sources, may_repeat)
    return store(target, ops.identity(values), sources, may_repeat)


def write(target: Array, result: Array, sources: Sequence[Array] = ()) -> Array:
    kinds = "bifc".index(result.dtype.kind), "bifc".index(target.dtype.kind)
    require(kinds[0] <= kinds[1], f"a {result.dtype.name} result cannot be cast to {target.dtype.name}")
    problem = f"output with shape {target.shape} doesn't match the broadcast shape {result.shape}"
    require(result.shape == target.shape, problem)
    return store(target, result.tensor, sources)


def write_out(out: Any, result: Any) -> Any:
    """What `out=` does: it takes the result's shape if it has another."""
    if isinstance(result, tuple):
        for target, item in zip(out, result, strict=True):
            write_out(target, item)
        return result
    if out.shape != result.shape:
        _resize(out, result.shape)
    return write(out, result)


def reshaping(function: HostFunction) -> HostFunction:
    def variant(input: Array, *arguments: Any, **keywords: Any) -> Array:
        old = input.tensor
        check_writable(input, old)
        with recorded():
            new = function(input, *arguments, **keywords)
        if old.requires_grad and not is_recording() and new.shape == old.shape:
            new.rebind(with_values(old, new.data))  # The engine does not learn that the elements moved.
        input.become(new)
        input.family.version.count += 1
        return input

    return with_signature(variant, function)


def _resize(input: Array, *sizes: Any) -> Array:
    shape = to_shape(variadic(sizes))
    if shape != input.shape:
        modelled(input.data.size in (0, input.storage.data.size) and input.is_contiguous, "resizing a view")
        kept = ops.ravel(input.tensor)[: math.prod(shape)]
        added = unwritten((math.prod(shape) - kept.size,), input.dtype.kind)
        input.become(input.like(ops.reshape(ops.concatenate([kept, added]), shape)))
    return input


def copy_into(input: Array, other: Any, non_blocking: Any = False) -> Array:
    values = tensor_of(other)
    problem = f"a tensor of shape {values.shape} cannot be copied into shape {input.shape}"
    require(values.shape == input.shape or broadcast_shape(values.shape, input.shape) == input.shape, problem)
    return overwrite(input, values, [other] if isinstance(other, Array) else [], may_repeat=other is input)


def fill(input: Array, value: Any) -> Array:
    require(tensor_of(value).ndim == 0, "`fill_` only takes a 0-dimensional value")
    return overwrite(input, tensor_of(value), may_repeat=True)


def _fill_diagonal(input: Array, fill_value: Any) -> Array:
    is_valid = input.ndim == 2 or (input.ndim > 2 and len(set(input.shape)) == 1)
    require(is_valid, f"a tensor of shape {input.shape} has no diagonal to fill")
    key = (np.arange(min(input.shape)),) * input.ndim
    return copy_into(input, ops.index_put(input.tensor, key, tensor_of(fill_value)))


def _detach(input: Array) -> Array:
    require(input.base is None, "a view cannot be detached in place; use `detach()`")
    input.become(input.detached())
    input.leaf, input.requires_grad = None, False if run.transparent else None
    return input


TABLE: Table = {
    ".copy_": copy_into,
    "fill_": fill,
    "zero_": lambda input: fill(input, 0),
    ".fill_diagonal_": _fill_diagonal,
    ".resize_": _resize,
    "resize_as_": lambda input, the_template: _resize(input, the_template.shape),
    "detach_": _detach,
}
