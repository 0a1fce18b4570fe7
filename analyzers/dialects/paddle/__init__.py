"""PaddlePaddle's Eigen and CUDA functors, which are paired with their gradients by name."""

from analyzers.dialects.paddle.discovery import discover

__all__ = ["discover"]
