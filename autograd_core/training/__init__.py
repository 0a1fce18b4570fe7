"""A training loop, with its optimisers and event handlers."""

from autograd_core.training.checkpoints import (
    CheckpointError,
    CheckpointHandler,
    load_checkpoint,
    save_checkpoint,
)
from autograd_core.training.estimator import Estimator
from autograd_core.training.events import EventHandler
from autograd_core.training.handlers import (
    EarlyStoppingHandler,
    LoggingHandler,
    MetricHandler,
    ValidationHandler,
)
from autograd_core.training.optimizers import SGD, Adam, Optimizer

__all__ = [
    "SGD",
    "Adam",
    "CheckpointError",
    "CheckpointHandler",
    "EarlyStoppingHandler",
    "Estimator",
    "EventHandler",
    "LoggingHandler",
    "MetricHandler",
    "Optimizer",
    "ValidationHandler",
    "load_checkpoint",
    "save_checkpoint",
]
