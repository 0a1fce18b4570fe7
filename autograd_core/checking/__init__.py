"""The gradient check of any callable."""

from autograd_core.checking.comparison import GradientMismatch, check_grads

__all__ = ["GradientMismatch", "check_grads"]
