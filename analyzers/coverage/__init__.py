"""Finds the tests that reach an operator, and the order to which they differentiate it.

Names lead to the tests, and running those in the interpreter tells what they do.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analyzers.coverage.tally import Tally
    from analyzers.events import OperatorEvent

__all__ = ["coverage_of", "tested_order"]


def coverage_of(event: OperatorEvent) -> Tally:
    # Rules that only read tests import this package too, and need no interpreter.
    from analyzers.coverage.search import Search
    from analyzers.coverage.spellings import spellings_of
    from analyzers.coverage.suite import Suite
    from analyzers.coverage.tally import Tally

    operator, cache = event.operator, event.project.cache
    home = operator.span.path if operator.span.path.endswith(".py") else ""
    names = spellings_of(operator)
    key = "coverage", names, home
    if key not in cache:
        changed = [file.path for file in event.change.files if file.path] if event.change else []
        suite = Suite.of(event.project)
        tally = Tally(event, suite)
        Search(suite, home, tally).follow(set(names), changed)
        cache[key] = tally
    found: Tally = cache[key]
    return found


def tested_order(event: OperatorEvent) -> int:
    """The highest order, up to 2, to which a test may differentiate the operator; 0 for no test."""
    coverage = coverage_of(event)
    return coverage.order if coverage.is_whole else 2
