"""Recording and training: two independent states, local to a thread or task."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.random import Generator

    from autograd_core.primitive import Primitive
    from autograd_core.program.tracing import Tracer

RECORDING: ContextVar[bool] = ContextVar("recording", default=False)
TRAINING: ContextVar[bool] = ContextVar("training", default=False)
TRACER: ContextVar[Tracer | None] = ContextVar("tracer", default=None)
# Told of each use of a primitive that has traits or a cost, and whether an input requires a gradient.
OBSERVER: ContextVar[Callable[[Primitive, bool], None] | None] = ContextVar("observer", default=None)
# Set by a gradient check or a training step, to pin the draws of layers that were given no seed.
GENERATOR: ContextVar[Generator | None] = ContextVar("generator", default=None)


class Scope:
    """Sets states for the length of a `with` block, then restores what they were."""

    __slots__ = ("_previous", "_settings")

    def __init__(self, *settings: tuple[ContextVar[Any], object]) -> None:
        self._settings = settings
        self._previous: list[list[object]] = []

    def __enter__(self) -> None:
        self._previous.append([state.get() for state, _ in self._settings])
        for state, value in self._settings:
            state.set(value)

    def __exit__(self, *exception: object) -> None:
        for (state, _), value in zip(self._settings, self._previous.pop(), strict=True):
            state.set(value)


def record(train_mode: bool = True) -> Scope:
    """Record operations so that they can be differentiated."""
    return Scope((RECORDING, True), (TRAINING, bool(train_mode)))


def pause(train_mode: bool = False) -> Scope:
    """Stop recording: results are constants."""
    return Scope((RECORDING, False), (TRAINING, bool(train_mode)))


def train_mode() -> Scope:
    """Train, without changing whether operations are recorded."""
    return Scope((TRAINING, True))


def predict_mode() -> Scope:
    """Predict, without changing whether operations are recorded."""
    return Scope((TRAINING, False))


def is_recording() -> bool:
    return RECORDING.get()


def is_training() -> bool:
    return TRAINING.get()


def set_recording(recording: bool) -> bool:
    """Set the recording state and return the previous one."""
    previous = RECORDING.get()
    RECORDING.set(bool(recording))
    return previous


def set_training(training: bool) -> bool:
    """Set the training state and return the previous one."""
    previous = TRAINING.get()
    TRAINING.set(bool(training))
    return previous
