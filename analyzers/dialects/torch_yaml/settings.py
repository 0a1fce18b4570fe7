"""The circumstances that PyTorch's C++ asks about. Each is an option of the operators that do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

#: The option, and the words of the code that depends on it.
SETTINGS = {
    "create_graph": ("GradMode",),
    "tensor_subclass": (
        "isTensorSubclassLike",
        "areAnyTensorSubclassLike",
        "areAnyOptionalTensorSubclassLike",
    ),
    "vectorized": ("cpu_kernel_vec",),
    "half_precision": ("isReducedFloatingType", "kBFloat16", "kHalf"),
}
_CURRENT: ContextVar[frozenset[str]] = ContextVar("settings", default=frozenset())


def is_set(name: str) -> bool:
    return name in _CURRENT.get()


@contextmanager
def settings_of(arguments: Mapping[str, Any]) -> Iterator[None]:
    token = _CURRENT.set(frozenset(name for name in SETTINGS if arguments.get(name) is True))
    try:
        yield
    finally:
        _CURRENT.reset(token)
