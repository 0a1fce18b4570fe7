"""Numba compiles Python that means the same when it is interpreted. Its CUDA kernels are out of reach."""

from __future__ import annotations

from analyzers.interpreter.library import Library
from analyzers.vocabulary.wrappers import passes_through

LIBRARY = Library(aliases={"numba.prange": ("builtins.range",)})
LIBRARY.define("numba", {"jit": passes_through, "njit": passes_through})
