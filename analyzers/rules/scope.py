"""Which files the rules speak about. This runs before NumPy or libcst is loaded."""

from __future__ import annotations

from analyzers.dialects.registry import all_dialects


def is_gradient_code(path: str, text: str) -> bool:
    """Whether the `file` hooks are called for it."""
    return any(entry.matches(path, text) for entry in all_dialects())
