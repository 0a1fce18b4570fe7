"""HIPS autograd: primitives, with rules registered by `defvjp`, `defjvp` and their older forms."""

from analyzers.dialects.hips.library import LIBRARY
from analyzers.dialects.hips.operator import discover

__all__ = ["LIBRARY", "discover"]
