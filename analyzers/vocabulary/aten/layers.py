"""Convolution and resampling, under the names that each backend has for them."""

from __future__ import annotations

from typing import Any

import numpy as np

from analyzers.interpreter.state import check_size
from analyzers.vocabulary.lifting import HostFunction, to_ints, to_shape
from analyzers.vocabulary.torch import resampling
from analyzers.vocabulary.torch.backwards import convolution, convolution_backward
from analyzers.vocabulary.torch.table import Table, choose, computed, require
from autograd_core import Tensor, ops


def _convolution(transposed: bool = False, depthwise: bool = False) -> HostFunction:
    def convolve(
        input: Tensor,
        weight: Tensor,
        stride: Any,
        padding: Any,
        bias: Any = None,
        dilation: Any = 1,
        transposed: Any = transposed,
        output_padding: Any = 0,
        groups: Any = 1,
        kernel_size: Any = None,
    ) -> Any:
        require(
            kernel_size is None or to_ints(kernel_size) == weight.shape[2:], "the kernel has another size"
        )
        groups = input.shape[1] if depthwise else groups
        return convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)

    return convolve


def _convolution_backward(transposed: bool = False) -> HostFunction:
    def backward(
        grad: Tensor,
        input: Tensor,
        weight: Tensor,
        stride: Any,
        padding: Any,
        output_mask: Any,
        dilation: Any = 1,
        transposed: Any = transposed,
        output_padding: Any = 0,
        groups: Any = 1,
        kernel_size: Any = None,
    ) -> Any:
        require(
            kernel_size is None or to_ints(kernel_size) == weight.shape[2:], "the kernel has another size"
        )
        options = stride, padding, dilation, transposed, output_padding, groups, [*output_mask, False][:3]
        return convolution_backward(grad, input, weight, None, *options)[: len(output_mask)]

    return backward


def _linear_backward(input: Tensor, grad: Tensor, weight: Tensor, output_mask: Any) -> Any:
    rows, inputs = (ops.reshape(each, (-1, each.shape[-1])) for each in (grad, input))
    gradients = grad @ weight, ops.transpose(rows) @ inputs, ops.sum(rows, 0)
    return tuple(each if wanted else None for each, wanted in zip(gradients, output_mask, strict=True))


def _antialiased(mode: str, old: int, new: int, factor: float | None, align_corners: Any) -> Any:
    """In shrinking, the filter widens to cover every element."""
    check_size(old * new)
    step = (old - 1) / max(new - 1, 1) * (new > 1) if align_corners else 1 / factor if factor else old / new
    x = np.abs(np.arange(old) + 0.5 - (np.arange(new)[:, None] + 0.5) * step) / max(step, 1)
    cubic = np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, -0.5 * (x - 1) * (x - 2) ** 2 * (x < 2))
    weights = cubic if mode == "bicubic" else np.maximum(1 - x, 0)
    return weights / weights.sum(1, keepdims=True)


def _upsample(mode: str, matrix: HostFunction = resampling.interpolation_matrix) -> HostFunction:
    def upsample(input: Tensor, output_size: Any, align_corners: Any = False, **scales: Any) -> Tensor:
        axes = zip(input.shape[2:], to_shape(output_size), scales.values(), strict=True)
        return resampling.resampled(input, [matrix(mode, *axis, align_corners) for axis in axes])

    return upsample


def _grid_sampler(
    input: Tensor, grid: Tensor, interpolation_mode: Any = 0, padding_mode: Any = 0, align_corners: Any = True
) -> Tensor:
    mode = choose("interpolation_mode", interpolation_mode, {0: "bilinear", 1: "nearest"})
    padding = choose("padding_mode", padding_mode, {0: "zeros", 1: "border", 2: "reflection"})
    return resampling.grid_sample(input, grid, mode, padding, align_corners)


def _ranked(rank: int) -> Table:
    linear = ("linear", "bilinear", "trilinear")[rank - 1]
    return {
        f"upsample_nearest{rank}d": _upsample("nearest"),
        f"_upsample_nearest_exact{rank}d": _upsample("nearest-exact"),
        f"upsample_{linear}{rank}d": _upsample(linear),
    }


TABLE = computed(
    {
        """_convolution convolution_overrideable _slow_conv2d_forward slow_conv3d_forward slow_conv_dilated2d
        slow_conv_dilated3d cudnn_convolution miopen_convolution miopen_depthwise_convolution
        mkldnn_convolution _mps_convolution _nnpack_spatial_convolution""": _convolution(),
        """slow_conv_transpose2d slow_conv_transpose3d cudnn_convolution_transpose
        miopen_convolution_transpose _mps_convolution_transpose""": _convolution(transposed=True),
        "_conv_depthwise2d conv_depthwise3d": _convolution(depthwise=True),
        "convolution_backward_overrideable _slow_conv2d_backward mps_convolution_backward": (
            _convolution_backward()
        ),
        "mps_convolution_transpose_backward": _convolution_backward(transposed=True),
        "linear_backward mkldnn_linear_backward": _linear_backward,
        "mkldnn_linear": lambda input, weight, bias: (
            input @ ops.transpose(weight) + (0 if bias is None else bias)
        ),
        **_ranked(1),
        **_ranked(2),
        **_ranked(3),
        "upsample_bicubic2d": _upsample("bicubic"),
        "_upsample_bilinear2d_aa": _upsample("bilinear", _antialiased),
        "_upsample_bicubic2d_aa": _upsample("bicubic", _antialiased),
        "grid_sampler_2d grid_sampler_3d _grid_sampler_2d_cpu_fallback cudnn_grid_sampler": _grid_sampler,
        "affine_grid_generator": resampling.affine_grid,
        "cudnn_affine_grid_generator": lambda theta, N, C, H, W: resampling.affine_grid(
            theta, (N, C, H, W), True
        ),
    }
)
