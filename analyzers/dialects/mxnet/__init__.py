"""MXNet's C++ operators: scalar functors, tied to their gradients by registrations."""

from analyzers.dialects.mxnet.discovery import discover

__all__ = ["discover"]
