"""PyTorch's `derivatives.yaml`: C++ formulas for operators whose forwards come from the vocabulary."""

from analyzers.dialects.torch_yaml.operators import discover

__all__ = ["discover"]
