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
from autograd_core.primitives import traits as _traits
from autograd_core.tensor import Tensor, TensorLike, as_tensor

if TYPE_CHECKING:
    from autograd_core.checking import GradientMismatch, check_grads
    from autograd_core.program import (
        OpDescription,
        Program,
        Variable,
        append_backward,
        trace,
    )
    from autograd_core.training import (
        SGD,
        Adam,
        CheckpointError,
        CheckpointHandler,
        EarlyStoppingHandler,
        Estimator,
        EventHandler,
        LoggingHandler,
        MetricHandler,
        Optimizer,
        ValidationHandler,
        load_checkpoint,
        save_checkpoint,
    )

from autograd_core.ops import *  # type: ignore[assignment]  # noqa: F403

_traits.declare()

__all__ = [
    "SGD",
    "Adam",
    "CheckpointError",
    "CheckpointHandler",
    "EarlyStoppingHandler",
    "Estimator",
    "EventHandler",
    "GradientMismatch",
    "GraphError",
    "LoggingHandler",
    "MetricHandler",
    "NotDifferentiableError",
    "OpDescription",
    "Optimizer",
    "Program",
    "Tensor",
    "TensorLike",
    "ValidationHandler",
    "Variable",
    "append_backward",
    "as_tensor",
    "attach",
    "backward",
    "check_grads",
    "custom_function",
    "grad",
    "is_recording",
    "is_training",
    "jvp",
    "load_checkpoint",
    "ops",
    "pause",
    "predict_mode",
    "record",
    "save_checkpoint",
    "set_recording",
    "set_training",
    "trace",
    "train_mode",
]

if not TYPE_CHECKING:
    # Here `trace` makes a program. The trace of a matrix is `ops.trace`.
    del trace
    __all__ += [name for name in ops.__all__ if name not in __all__]

    def __getattr__(name):
        """Load programs, checking and training on first use, to keep importing the package cheap."""
        if name in __all__:
            for subpackage in ("program", "checking", "training"):
                module = import_module(f"{__name__}.{subpackage}")
                if name in module.__all__:
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
