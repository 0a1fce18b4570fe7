"""Python's `random`. Every draw comes from the run's pinned generator, whatever seed the code sets."""

from __future__ import annotations

from typing import Any

from analyzers.interpreter.containers import get_item, length
from analyzers.interpreter.library import Library
from analyzers.interpreter.state import run
from analyzers.vocabulary.lifting import to_int, to_number


def choice(items: Any) -> Any:
    return get_item(items, int(run.random().integers(length(items))))


LIBRARY = Library()
LIBRARY.define(
    "random",
    {
        "choice": choice,
        "gauss": lambda mu=0.0, sigma=1.0: float(run.random().normal(to_number(mu), to_number(sigma))),
        "randint": lambda a, b: choice(range(to_int(a), to_int(b) + 1)),
        "random": lambda: float(run.random().random()),
        "randrange": lambda *limits: choice(range(*map(to_int, limits))),
        "seed": lambda a=None: None,
        "uniform": lambda a, b: float(run.random().uniform(to_number(a), to_number(b))),
    },
)
