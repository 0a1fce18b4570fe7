"""The gradient kernels that PyTorch exposes: `torch.nn.grad` and the `*_backward` operators of ATen."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.outcomes import Raised
from analyzers.vocabulary.lifting import HostFunction, to_int, to_number, to_shape
from analyzers.vocabulary.torch import activations, indexing, losses, reductions, spatial, special
from analyzers.vocabulary.torch.table import Table, choose, computed, require, to_dims
from autograd_core import Tensor, grad, is_recording, is_training, ops, record


def pulled_back(grad_output: Tensor, forward: HostFunction, input: Tensor, *options: Any) -> Tensor:
    """The gradient of `forward(input, *options)` for `input`. It can be differentiated in turn."""
    is_outer_recording = is_recording()
    with record(train_mode=is_training()):
        start = ops.identity(input) if input.requires_grad else Tensor(input.data, requires_grad=True)
        output = forward(start, *options)
    problem = f"the gradient has shape {grad_output.shape}, but the output has shape {output.shape}"
    require(grad_output.shape == output.shape, problem)
    gradient: Tensor = grad([output], [start], [grad_output], create_graph=is_outer_recording)[0]
    return gradient


def _elementwise(forward: HostFunction) -> HostFunction:
    """The kernel of an elementwise function, whose gradient and input broadcast."""

    def backward(grad_output: Tensor, input: Tensor, *options: Any, **keywords: Any) -> Tensor:
        slope = pulled_back(ops.ones_like(input), lambda x: forward(x, *options, **keywords), input)
        return grad_output * slope

    return backward


def _refuse_negative(slope: Any) -> None:
    if to_number(slope) < 0:
        raise Raised("RuntimeError", "the result does not tell a negative input's sign", deliberate=True)


def _elu_backward(
    grad_output: Tensor, alpha: Any, scale: Any, input_scale: Any, is_result: Any, self_or_result: Tensor
) -> Tensor:
    if not is_result:
        result: Tensor = _elementwise(activations.elu)(grad_output, self_or_result, alpha, scale, input_scale)
        return result
    _refuse_negative(alpha)
    return grad_output * ops.where(self_or_result > 0, scale, input_scale * (self_or_result + alpha * scale))


def _leaky_relu_backward(grad_output: Tensor, input: Tensor, negative_slope: Any, self_is_result: Any) -> Any:
    if self_is_result:
        _refuse_negative(negative_slope)
    return ops.where(activations.above(input, 0.0), grad_output, grad_output * negative_slope)


def softmax_backward(grad_output: Tensor, output: Tensor, dim: Any, input_dtype: Any = None) -> Tensor:
    return output * (grad_output - ops.sum(grad_output * output, to_dims(dim, output.ndim), keepdims=True))


def _log_softmax_backward(grad_output: Tensor, output: Tensor, dim: Any, input_dtype: Any = None) -> Tensor:
    return grad_output - ops.exp(output) * ops.sum(grad_output, to_dims(dim, output.ndim), keepdims=True)


def _of_loss(loss: HostFunction, *names: str) -> HostFunction:
    """`names` are those of the parameters after the target. ATen numbers the reductions."""

    def backward(grad_output: Tensor, input: Tensor, target: Tensor, *options: Any) -> Tensor:
        keywords = dict(zip(names[: len(options)], options, strict=True))
        reduction = choose("reduction", keywords.pop("reduction", 1), {0: "none", 1: "mean", 2: "sum"})
        input = ops.broadcast_to(input, np.broadcast_shapes(input.shape, target.shape))
        scale = input.size if reduction == "mean" else 1
        result: Tensor = _elementwise(loss)(grad_output / scale, input, target, reduction="none", **keywords)
        return result

    return backward


def _zeros(shape: Any, like: Tensor) -> Tensor:
    return Tensor(np.zeros(to_shape(shape), like.dtype))


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: Any,
    output_padding: Any,
    groups: Any,
) -> Any:
    rank = weight.ndim - 2
    if transposed:
        return spatial.conv_transpose(rank)(
            input, weight, bias, stride, padding, output_padding, groups, dilation
        )
    return spatial.conv(rank)(input, weight, bias, stride, padding, dilation, groups)


def convolution_backward(
    grad_output: Tensor, input: Tensor, weight: Tensor, bias_sizes: Any, *rest: Any
) -> Any:
    *options, (wants_input, wants_weight, wants_bias) = rest
    return (
        pulled_back(grad_output, convolution, input, weight, None, *options) if wants_input else None,
        pulled_back(grad_output, lambda w: convolution(input, w, None, *options), weight)
        if wants_weight
        else None,
        ops.sum(grad_output, (0, *range(2, grad_output.ndim))) if wants_bias else None,
    )


def _conv_gradients(rank: int) -> Table:
    """The options are `stride`, `padding`, `dilation` and `groups`."""
    convolve = spatial.conv(rank)

    def of_input(input_size: Any, weight: Tensor, grad_output: Tensor, *options: Any, **named: Any) -> Tensor:
        start = _zeros(input_size, weight)
        return pulled_back(grad_output, lambda x: convolve(x, weight, None, *options, **named), start)

    def of_weight(
        input: Tensor, weight_size: Any, grad_output: Tensor, *options: Any, **named: Any
    ) -> Tensor:
        start = _zeros(weight_size, input)
        return pulled_back(grad_output, lambda w: convolve(input, w, None, *options, **named), start)

    return {f"nn.grad.conv{rank}d_input": of_input, f"nn.grad.conv{rank}d_weight": of_weight}


TABLE = computed(
    {
        **_conv_gradients(1),
        **_conv_gradients(2),
        **_conv_gradients(3),
        "torch.convolution": convolution,
        "torch._softmax_backward_data": softmax_backward,
        "torch._log_softmax_backward_data": _log_softmax_backward,
        "aten.convolution_backward": convolution_backward,
        "aten.avg_pool2d_backward": lambda grad_output, input, *options: pulled_back(
            grad_output, spatial.avg_pool(2), input, *options
        ),
        "aten.sigmoid_backward": lambda grad_output, output: grad_output * ops.conj(output * (1 - output)),
        "aten.tanh_backward": lambda grad_output, output: grad_output * ops.conj(1 - output * output),
        "aten.threshold_backward": lambda grad_output, input, threshold: ops.where(
            activations.above(input, threshold), grad_output, 0.0
        ),
        "aten.leaky_relu_backward": _leaky_relu_backward,
        "aten.elu_backward": _elu_backward,
        "aten.gelu_backward": _elementwise(activations.gelu),
        "aten.silu_backward": _elementwise(activations.silu),
        "aten.mish_backward": _elementwise(activations.mish),
        "aten.softplus_backward": _elementwise(activations.softplus),
        "aten.hardtanh_backward": _elementwise(activations.hardtanh),
        "aten.hardsigmoid_backward": _elementwise(activations.hardsigmoid),
        "aten.hardswish_backward": _elementwise(activations.hardswish),
        "aten.hardshrink_backward": _elementwise(activations.hardshrink),
        "aten.softshrink_backward": _elementwise(activations.softshrink),
        "aten.logit_backward": _elementwise(special.logit),
        "aten.log_sigmoid_backward": lambda grad_output, input, buffer: grad_output * ops.sigmoid(-input),
        "aten.glu_backward": lambda grad_output, input, dim: pulled_back(
            grad_output, activations.glu, input, dim
        ),
        "aten.native_dropout_backward": lambda grad_output, mask, scale: grad_output * mask * scale,
        "aten.mse_loss_backward": _of_loss(losses.mse_loss, "reduction"),
        "aten.huber_loss_backward": _of_loss(losses.huber_loss, "reduction", "delta"),
        "aten.smooth_l1_loss_backward": _of_loss(losses.smooth_l1_loss, "reduction", "beta"),
        "aten.soft_margin_loss_backward": _of_loss(losses.soft_margin_loss, "reduction"),
        "aten.binary_cross_entropy_backward": _of_loss(losses.binary_cross_entropy, "weight", "reduction"),
        "aten.select_backward": lambda grad_output, input_sizes, dim, index: indexing.select_scatter(
            _zeros(input_sizes, grad_output), grad_output, dim, to_int(index)
        ),
        "aten.slice_backward": lambda grad_output, input_sizes, dim, start, end, step: indexing.slice_scatter(
            _zeros(input_sizes, grad_output), grad_output, dim, start, end, step
        ),
        "aten.diagonal_backward": lambda grad_output, input_sizes, offset, dim1, dim2: (
            indexing.diagonal_scatter(_zeros(input_sizes, grad_output), grad_output, offset, dim1, dim2)
        ),
        # ATen's own signatures, where they are not those of `torch` or `torch.nn.functional`.
        "aten.elu": activations.elu,
        "aten._softmax": lambda input, dim, half_to_float: reductions.softmax(input, dim),
        "aten._log_softmax": lambda input, dim, half_to_float: reductions.log_softmax(input, dim),
    }
)
