"""Where a dialect in another package imports the shared engine from."""

from analyzers.runtime.engine import (
    FlatPullback,
    apply_custom,
    convert,
    fit,
    is_inexact,
    pull_back,
    transpose,
    with_gradient,
    without_gradient,
    without_unused,
)

__all__ = [
    "FlatPullback",
    "apply_custom",
    "convert",
    "fit",
    "is_inexact",
    "pull_back",
    "transpose",
    "with_gradient",
    "without_gradient",
    "without_unused",
]
