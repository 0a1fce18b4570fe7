"""Gives each stage of a job its own time, so that a slow one cannot cost what the others found."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


class Clock:
    def __init__(self, wind: Callable[[], None] = lambda: None) -> None:
        self.wind = wind
        #: The alarm repeats, since a stage may swallow it. It must not ring in the code between stages.
        self.is_running = False

    def run(self, stage: Callable[[], Result]) -> Result:
        self.wind()
        try:
            self.is_running = True
            return stage()
        finally:
            self.is_running = False
            self.wind()
