"""PyTorch's `derivatives.yaml`: C++ formulas, with the backward operators and the C++ functions beside it."""

from analyzers.dialects.torch_yaml.operators import discover

__all__ = ["discover"]
