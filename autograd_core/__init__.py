"""Arrays and calculus: derivatives of any order on NumPy. See docs/core.md."""

from importlib import import_module
from typing import TYPE_CHECKING

# `ops` comes first: tensors and rules refer back to it while it loads.
from autograd_core import ops
from autograd_core.custom import attach, custom_function
from autograd_core.differentiate import backward, grad, jvp
from autograd_core.errors import GraphError, NotDifferentiableError
from autograd_core.modes import (
    is_recording,
    is_training,
    pause,
    predict_mode,
    record,
    set_recording,
    set_training,
    train_mode,
)
from autograd_core.ops import *  # noqa: F403
from autograd_core.tensor import Tensor, TensorLike, as_tensor

__all__ = [
    "GraphError",
    "NotDifferentiableError",
    "Tensor",
    "TensorLike",
    "as_tensor",
    "attach",
    "backward",
    "custom_function",
    "grad",
    "is_recording",
    "is_training",
    "jvp",
    "ops",
    "pause",
    "predict_mode",
    "record",
    "set_recording",
    "set_training",
    "train_mode",
]

if not TYPE_CHECKING:
    # Loaded on first use, to keep importing the package cheap.
    _LAZY = {}
    _HOMES = {name: module for module, names in _LAZY.items() for name in names.split()}

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    __all__ += [*_HOMES, *ops.__all__]
