"""What is usual among the operators that stand beside one."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from posixpath import dirname

from analyzers.catalog import all_dialects
from analyzers.coverage import coverage_of
from analyzers.dialects.discovery import afresh, operators_in
from analyzers.dialects.operator import Operator
from analyzers.events import OperatorEvent
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.interpreter.state import isolated
from analyzers.limits import STEPS
from analyzers.source.kinds import is_product, is_test_file

SAMPLE = 4
MOST_FILES = 12
#: A test that differentiates twice holds one of these.
TWICE = ("gradgradcheck", "create_graph", "check_double_backward", "check_grads", "hessian", "second_order")


def is_usual(event: OperatorEvent, order: int) -> bool:
    """Whether tests differentiate at least half of its nearest older siblings to that order."""
    key = "usual", event.operator.span.path, event.operator.dialect, order
    cache, snapshot = event.project.cache, event.project.snapshot
    if key not in cache:
        is_possible = order < 2 or any(map(is_test_file, snapshot.search(TWICE, [".py"])))
        sample = list(islice(siblings_of(event), SAMPLE)) if is_possible else []
        cache[key] = 2 * sum(coverage_of(one).order >= order for one in sample) >= len(sample) > 0
    return bool(cache[key])


def siblings_of(event: OperatorEvent) -> Iterator[OperatorEvent]:
    """Those of its file, nearest first, and then of its folder. What the change adds shows no habit."""
    own = event.operator.span
    folder = [
        one for one in event.project.snapshot.files(dirname(own.path)) if dirname(one) == dirname(own.path)
    ]
    entry = next(one for one in all_dialects() if one.name == event.operator.dialect)
    others = (
        one
        for one in folder
        if one != own.path and one.endswith(entry.suffixes) and entry.matches(one, event.project.text(one))
    )
    for path in [own.path, *islice(filter(is_product, others), MOST_FILES)]:
        found = operators_in(event.project.afresh(), path, lambda line, end_line: True)
        older = [one for one in found if one.span != own and one.span.line not in event.added(one.span.path)]
        for one in sorted(older, key=lambda one: abs(one.span.line - own.line)):
            if one.has_own_tests and is_prepared(sibling := afresh(one, path)):
                yield OperatorEvent(
                    event.options, event.change, sibling.project, event.base, path, sibling, None
                )


def is_prepared(operator: Operator) -> bool:
    try:
        with isolated(operator.project, 10 * STEPS), operator.project.world.defining():
            operator.prepare()
    except OutOfTime:
        raise
    except Stop:
        return False
    return True
