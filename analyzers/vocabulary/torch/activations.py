"""Activations, dropout and normalisation layers."""

from __future__ import annotations

import math
from typing import Any

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import run
from analyzers.vocabulary.lifting import HostFunction, to_axis, to_int, to_ints, to_number, with_signature
from analyzers.vocabulary.torch.elementwise import clamp
from analyzers.vocabulary.torch.in_place import write
from analyzers.vocabulary.torch.objects import finfo
from analyzers.vocabulary.torch.reductions import log_softmax, softmax, vector_norm
from analyzers.vocabulary.torch.table import (
    DEFAULT_DTYPES,
    Table,
    choose,
    computed,
    on_tensors,
    promoted,
    require,
    to_dims,
)
from autograd_core import Tensor, ops

SELU_ALPHA, SELU_SCALE = 1.6732632423543772848170429916717, 1.0507009873554804934193349852946


def above(input: Tensor, bound: Any) -> Tensor:
    run.note_threshold(input, bound)
    return ops.greater(input, bound)


def below(input: Tensor, bound: Any) -> Tensor:
    run.note_threshold(input, bound)
    return ops.less(input, bound)


def _threshold(input: Tensor, threshold: Any, value: Any, inplace: Any = False) -> Tensor:
    return ops.where(above(input, threshold) | ops.isnan(input), input, value)


def hardtanh(input: Tensor, min_val: Any = -1.0, max_val: Any = 1.0, inplace: Any = False) -> Tensor:
    inside = below(input, max_val) | ops.isnan(input)
    return ops.astype(ops.where(inside, _threshold(input, min_val, min_val), max_val), input.dtype)


def _ordered_hardtanh(input: Tensor, min_val: Any = -1.0, max_val: Any = 1.0, inplace: Any = False) -> Tensor:
    if to_number(min_val) > to_number(max_val):
        raise Raised("ValueError", "`min_val` cannot be greater than `max_val`")
    return hardtanh(input, min_val, max_val)


def leaky_relu(input: Tensor, negative_slope: Any = 0.01, inplace: Any = False) -> Tensor:
    return ops.where(above(input, 0.0), input, input * negative_slope)


def _prelu(input: Tensor, weight: Tensor) -> Tensor:
    shape = () if weight.size == 1 else (input.shape[1],) + (1,) * (input.ndim - 2)
    return leaky_relu(input, ops.reshape(weight, shape))


def elu(input: Tensor, alpha: Any = 1.0, scale: Any = 1.0, input_scale: Any = 1.0) -> Tensor:
    positive = above(input, 0.0)
    curve = alpha * ops.expm1(ops.where(positive, 0.0, input) * input_scale)
    return ops.multiply(scale, ops.where(positive, input, curve))


def softplus(input: Tensor, beta: Any = 1.0, threshold: Any = 20.0) -> Tensor:
    scaled = input * beta
    return ops.where(scaled > threshold, input, ops.softplus(scaled) / beta)


def gelu(input: Tensor, approximate: Any = "none") -> Tensor:
    if choose("approximate", approximate, {"none": False, "tanh": True}):
        return input * (1 + ops.tanh(math.sqrt(2 / math.pi) * (input + 0.044715 * input**3))) / 2
    return input * ops.ndtr(input)


def silu(input: Tensor, inplace: Any = False) -> Tensor:
    return input * ops.sigmoid(input)


def mish(input: Tensor, inplace: Any = False) -> Tensor:
    return input * ops.tanh(ops.softplus(input))


def hardsigmoid(input: Tensor, inplace: Any = False) -> Tensor:
    return (hardtanh(input, -3.0, 3.0) + 3) / 6


def hardswish(input: Tensor, inplace: Any = False) -> Tensor:
    return input * hardsigmoid(input)


def hardshrink(input: Tensor, lambd: Any = 0.5) -> Tensor:
    return ops.where(above(input, lambd) | below(input, -lambd), input, 0.0)


def softshrink(input: Tensor, lambd: Any = 0.5) -> Tensor:
    return input - clamp(input, -lambd, lambd)


def glu(input: Tensor, dim: Any = -1) -> Tensor:
    values, gates = ops.split(input, 2, to_axis(dim, input.ndim))
    return values * ops.sigmoid(gates)


def _with_implicit_dim(function: HostFunction) -> HostFunction:
    return lambda input, dim=None, _stacklevel=3, dtype=None: function(
        input, int(input.ndim not in (0, 1, 3)) if dim is None else dim, dtype
    )


def _dropped(input: Tensor, p: Any, training: Any, mask_shape: tuple[int, ...]) -> Tensor:
    p = to_number(p)
    require(0 <= p <= 1, f"a dropout probability is between 0 and 1, not {p}")
    if not training or p == 0:
        return input
    return input * ((run.random().random(mask_shape) >= p) / (1 - p) if p < 1 else 0.0)


def _channel_dropout(space: int) -> HostFunction:
    def dropout(input: Tensor, p: Any = 0.5, training: Any = True, inplace: Any = False) -> Tensor:
        kept = 1 if input.ndim == space + 1 and space != 2 else 2  # dropout2d always sees a batch
        return _dropped(input, p, training, input.shape[:kept] + (1,) * (input.ndim - kept))

    return dropout


def _standardised(input: Tensor, axes: Any, eps: Any) -> Tensor:
    return (input - ops.mean(input, axes, True)) / ops.sqrt(ops.var(input, axes, 0, True) + eps)


def _affine(input: Tensor, weight: Any, bias: Any) -> Tensor:
    input = input if weight is None else input * weight
    return input if bias is None else input + bias


def _per_channel(input: Tensor, values: Any) -> Any:
    return None if values is None else ops.reshape(values, (input.shape[1],) + (1,) * (input.ndim - 2))


def _channel_affine(input: Tensor, weight: Any, bias: Any) -> Tensor:
    return _affine(input, _per_channel(input, weight), _per_channel(input, bias))


def _last_axes(input: Tensor, normalized_shape: Any) -> range:
    shape = to_ints(normalized_shape)
    require(input.shape[-len(shape) :] == shape, f"shape {input.shape} does not end in {shape}")
    return range(-len(shape), 0)


def _layer_norm(
    input: Tensor, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: Any = 1e-5
) -> Tensor:
    return _affine(_standardised(input, _last_axes(input, normalized_shape), eps), weight, bias)


def _rms_norm(input: Array, normalized_shape: Any, weight: Any = None, eps: Any = None) -> Any:
    if eps is None:
        eps = finfo(promoted(input.dtype, DEFAULT_DTYPES["f"])).values["eps"]
    return on_tensors(_rms_normed)(input, normalized_shape, weight, eps)


def _rms_normed(input: Tensor, normalized_shape: Any, weight: Any, eps: Any) -> Tensor:
    power = ops.mean(ops.square(input), _last_axes(input, normalized_shape), True)
    return _affine(input / ops.sqrt(power + eps), weight, None)


def _group_norm(
    input: Tensor, num_groups: Any, weight: Any = None, bias: Any = None, eps: Any = 1e-5
) -> Tensor:
    count = to_int(num_groups)
    require(input.shape[1] % count == 0, f"{input.shape[1]} channels do not make {count} groups")
    groups = _standardised(ops.reshape(input, (len(input), count, -1)), -1, eps)
    return _channel_affine(ops.reshape(groups, input.shape), weight, bias)


def _batch_normed(input: Tensor, mean: Any, variance: Any, weight: Any, bias: Any, eps: Any) -> Tensor:
    if mean is None:
        mean, variance = ops.batch_statistics(input)
    scaled = (input - _per_channel(input, mean)) / ops.sqrt(_per_channel(input, variance) + eps)
    return _channel_affine(scaled, weight, bias)


def _batch_norm(
    input: Array,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: Any = False,
    momentum: Any = 0.1,
    eps: Any = 1e-5,
) -> Any:
    if not training:
        require(running_mean is not None, "the running statistics are needed outside training")
        return on_tensors(_batch_normed)(input, running_mean, running_var, weight, bias, eps)
    count = input.data.size // input.shape[1]
    require(count > 1, "training needs more than one value for each channel")
    mean, variance = ops.batch_statistics(input.tensor.detach())
    for running, current in ((running_mean, mean), (running_var, variance * count / (count - 1))):
        if running is not None:
            running.write(running.tensor + to_number(momentum) * (current - running.tensor))
    return on_tensors(_batch_normed)(input, None, None, weight, bias, eps)


def _normalize(input: Tensor, p: Any = 2.0, dim: Any = 1, eps: Any = 1e-12) -> Tensor:
    length = vector_norm(input, p, dim, keepdim=True)
    return input / ops.where(length < eps, eps, length)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: Any = 1, eps: Any = 1e-8) -> Tensor:
    first, second = (_normalize(x + ops.zeros_like(x1 + x2), 2, dim, eps) for x in (x1, x2))
    return ops.sum(first * second, to_dims(dim, first.ndim))


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Any = None,
    dropout_p: Any = 0.0,
    is_causal: Any = False,
    *,
    scale: Any = None,
) -> Tensor:
    scores = query @ ops.matrix_transpose(key) * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        attn_mask = ops.tril(ops.ones_like(scores)) > 0
    if attn_mask is not None:
        scores = ops.where(attn_mask, scores, -math.inf) if attn_mask.dtype == bool else scores + attn_mask
    hidden = ops.all(scores == -math.inf, -1, keepdims=True)
    weights = ops.where(hidden, 0.0, ops.softmax(ops.where(hidden, 0.0, scores), -1))
    return _dropped(weights, dropout_p, True, weights.shape) @ value


def _optionally_in_place(function: HostFunction) -> HostFunction:
    """For a function whose last parameter is `inplace`."""
    lifted, position = on_tensors(function), function.__code__.co_argcount - 1

    def apply(input: Array, *arguments: Any, **keywords: Any) -> Any:
        result = lifted(input, *arguments, **keywords)
        if result.data is input.data:
            return input  # dropout that drops nothing
        in_place = arguments[-1] if len(arguments) == position else keywords.get("inplace")
        return write(input, result) if in_place else result

    return with_signature(apply, function)


_WITH_INPLACE: Table = {
    "relu F.relu": lambda input, inplace=False: _threshold(input, 0, 0),
    "F.relu6": lambda input, inplace=False: hardtanh(input, 0.0, 6.0),
    "torch.threshold F.threshold": _threshold,
    "F.hardtanh": _ordered_hardtanh,
    "F.leaky_relu": leaky_relu,
    "F.elu": lambda input, alpha=1.0, inplace=False: elu(input, alpha),
    "torch.celu F.celu": lambda input, alpha=1.0, inplace=False: elu(input, alpha, input_scale=1 / alpha),
    "torch.selu F.selu": lambda input, inplace=False: elu(input, SELU_ALPHA, SELU_SCALE),
    "F.silu": silu,
    "F.mish": mish,
    "F.hardsigmoid": hardsigmoid,
    "F.hardswish": hardswish,
    "F.dropout": lambda input, p=0.5, training=True, inplace=False: _dropped(input, p, training, input.shape),
    "torch.dropout": lambda input, p, train, inplace=False: _dropped(input, p, train, input.shape),
    "F.dropout1d": _channel_dropout(1),
    "F.dropout2d": _channel_dropout(2),
    "F.dropout3d": _channel_dropout(3),
}

TABLE = {
    **{names: _optionally_in_place(function) for names, function in _WITH_INPLACE.items()},
    "F.batch_norm": _batch_norm,
    "torch.rms_norm F.rms_norm": _rms_norm,
} | computed(
    {
        "prelu F.prelu": _prelu,
        "F.softplus": softplus,
        "F.gelu": gelu,
        "F.logsigmoid": lambda input: ops.log_expit(input),
        "F.softsign": lambda input: input / (1 + ops.abs(input)),
        "F.tanhshrink": lambda input: input - ops.tanh(input),
        "hardshrink F.hardshrink": hardshrink,
        "F.softshrink": softshrink,
        "F.glu": glu,
        "F.softmax": _with_implicit_dim(softmax),
        "F.log_softmax": _with_implicit_dim(log_softmax),
        "F.softmin": _with_implicit_dim(lambda input, dim, dtype: softmax(-input, dim, dtype)),
        "torch.layer_norm F.layer_norm": _layer_norm,
        "torch.group_norm F.group_norm": _group_norm,
        "F.instance_norm": lambda input, *, weight=None, bias=None, eps=1e-5: _group_norm(
            input, input.shape[1], weight, bias, eps
        ),
        "F.normalize": _normalize,
        "torch.cosine_similarity F.cosine_similarity": cosine_similarity,
        "torch.pairwise_distance F.pairwise_distance": lambda x1, x2, p=2.0, eps=1e-6, keepdim=False: (
            vector_norm(x1 - x2 + eps, p, -1, keepdim)
        ),
        "F.scaled_dot_product_attention": _attention,
    }
)
