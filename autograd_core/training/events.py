"""The six moments of a training run, and the base class for reacting to them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autograd_core.training.estimator import Estimator

HOOKS = ("train_begin", "epoch_begin", "batch_begin", "batch_end", "epoch_end", "train_end")


class EventHandler:
    """Override any of the hooks. Those that are not overridden are never called.

    Handlers nest like `with` blocks: the highest `priority` begins first and ends last. Handlers of equal
    priority run in the order given.
    """

    priority = 0

    def train_begin(self, estimator: Estimator) -> None: ...

    def epoch_begin(self, estimator: Estimator) -> None: ...

    def batch_begin(self, estimator: Estimator) -> None: ...

    def batch_end(self, estimator: Estimator) -> None: ...

    def epoch_end(self, estimator: Estimator) -> None: ...

    def train_end(self, estimator: Estimator) -> None: ...


def subscriptions(handlers: Iterable[EventHandler]) -> dict[str, list[Callable[[Estimator], None]]]:
    """For each hook, the methods that override it, in calling order."""
    handlers = list(handlers)
    for handler in handlers:
        if not isinstance(handler, EventHandler):
            raise TypeError(f"{handler!r} is not an instance of EventHandler")
    table = {}
    for hook in HOOKS:
        ordered = sorted(handlers, key=lambda handler: handler.priority, reverse=hook.endswith("begin"))
        methods = (getattr(handler, hook) for handler in ordered)
        table[hook] = [m for m in methods if getattr(m, "__func__", None) is not getattr(EventHandler, hook)]
    return table
