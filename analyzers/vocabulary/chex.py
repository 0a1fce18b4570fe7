"""chex, whose assertions only rule inputs out. gradvet does not make them."""

from __future__ import annotations

from analyzers.interpreter.library import Library
from analyzers.vocabulary.wrappers import SILENT

ASSERTIONS = """
    axis_dimension equal equal_rank equal_shape equal_size is_broadcastable rank scalar scalar_positive shape
    size tree_all_finite trees_all_equal_shapes trees_all_equal_structs type
"""
LIBRARY = Library({f"chex.assert_{name}": SILENT for name in ASSERTIONS.split()})
