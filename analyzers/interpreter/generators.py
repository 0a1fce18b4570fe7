"""Generators. Each runs on a greenlet, since the evaluator keeps its place on the host's stack."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import copy_context
from typing import Any

from analyzers.interpreter import containers, errors
from analyzers.interpreter.outcomes import OverBudget, Raised, Stop, Unsupported
from analyzers.interpreter.state import Entered, Evaluation, run
from analyzers.interpreter.values import MISSING, Builtin, Stream
from analyzers.limits import CALL_DEPTH


class Coroutine:
    """A body that stops at each `yield`. Its own frames do not hold this object, so it can be dropped."""

    def __init__(self, body: Callable[[], Any]) -> None:
        from greenlet import greenlet

        self.thread = greenlet(lambda first: body())
        self.is_started = self.is_finished = self.is_running = False
        self.returned: Any = None

    def resume(self, sent: Any = None, error: Stop | None = None) -> Any:
        """The next item, or MISSING at the end."""
        from greenlet import getcurrent

        if self.is_running:
            raise Raised("ValueError", "generator already executing")
        if self.is_finished or (error and not self.is_started):
            self.is_finished, self.returned = True, None
            if error:
                raise error
            return MISSING
        if sent is not None and not self.is_started:
            raise Raised("TypeError", "can't send non-None value to a just-started generator")
        if run.depth >= CALL_DEPTH:
            raise OverBudget(f"its calls nest more than {CALL_DEPTH} deep")
        # As in Python, a mode that either side sets holds for both. Copying makes the context exist.
        copy_context()
        thread, span = self.thread, run.span
        thread.parent, thread.gr_context = getcurrent(), getcurrent().gr_context
        self.is_started = self.is_running = True
        run.depth += 1
        try:
            item = thread.throw(type(error), error) if error else thread.switch(sent)
        except Raised as raised:
            if raised.kind == "StopIteration":
                raise Raised("RuntimeError", "generator raised StopIteration") from None
            raise
        finally:
            self.is_running, self.is_finished = False, thread.dead
            run.depth, run.span = run.depth - 1, span
        if self.is_finished:
            self.returned = item
            return MISSING
        return item[0]

    def close(self) -> None:
        try:
            item = self.resume(error=Raised("GeneratorExit", ""))
        except Raised as error:
            if error.kind != "GeneratorExit":
                raise
        else:
            if item is not MISSING:
                raise Raised("RuntimeError", "generator ignored GeneratorExit")

    def __iter__(self) -> Coroutine:
        return self

    def __next__(self) -> Any:
        item = self.resume()
        if item is MISSING:
            raise StopIteration
        return item

    def __del__(self) -> None:
        # This may happen during any later evaluation, whose modes the unwinding must not touch.
        if self.is_started and not self.is_finished:
            from greenlet import getcurrent

            self.thread.parent, self.thread.gr_context = getcurrent(), copy_context()
            with Entered(Evaluation(), counts=False):
                self.thread.throw()


class Generator(Stream):
    items: Coroutine

    def __init__(self, body: Callable[[], Any]) -> None:
        super().__init__(Coroutine(body))
        #: The statement that called the generator function.
        self.origin = run.span

    def advance(self, sent: Any = None, error: Stop | None = None) -> Any:
        self.iterate()
        item = self.items.resume(sent, error)
        if item is not MISSING:
            return item
        end, returned = Raised("StopIteration", ""), self.items.returned
        end.value = errors.create(errors.CLASSES["StopIteration"], *[returned] * (returned is not None))
        end.value.attributes["value"] = returned
        raise end

    def attribute(self, name: str) -> Any:
        methods: dict[str, Callable[..., Any]] = {
            "__next__": lambda: self.advance(),
            "send": lambda value: self.advance(value),
            "throw": lambda error: self.advance(error=errors.raising(error)),
            "close": self.items.close,
        }
        return Builtin(f"generator.{name}", methods[name]) if name in methods else MISSING


def suspend(item: Any) -> Any:
    """`yield item`."""
    from greenlet import getcurrent

    consumer = getcurrent().parent
    if consumer is None:
        raise Unsupported("this `yield` is not understood")
    return consumer.switch((item,))


def delegate(source: Any) -> Any:
    """`yield from source`."""
    items = containers.iterate(source)
    if not isinstance(source, Generator):
        for item in items:
            suspend(item)
        return None
    item = source.items.resume()
    while item is not MISSING:
        run.spend()
        try:
            sent = suspend(item)
        except Stop as stop:
            if isinstance(stop, Raised) and stop.kind == "GeneratorExit":
                source.items.close()
                raise
            item = source.items.resume(error=stop)
        else:
            item = source.items.resume(sent)
    return source.items.returned
