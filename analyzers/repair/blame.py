"""Finds the expression that a wrong gradient comes from, and the statements that feed it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from analyzers.catalog import PYTHON
from analyzers.dialects.sampling import Data
from analyzers.interpreter.arrays import KERNEL, Array
from analyzers.repair.sharing import Sharing
from analyzers.repair.watching import Watch, own_nodes, read_names, written_names
from analyzers.syntax import tree
from analyzers.verify.compare import Status

#: Whether the change under review added any of these lines.
IsAdded = Callable[[tree.Span], bool]


def equals(value: object, data: Data) -> bool:
    if not isinstance(value, Array) or value.data.shape != data.shape:
        return False
    return bool(np.allclose(value.data, data, rtol=1e-12, atol=0, equal_nan=True))


def computes(statement: tree.Stmt) -> bool:
    """Whether it does more than pass values on."""
    kinds = tree.Binary | tree.Unary | tree.Call | tree.Compare | tree.Conditional
    stores = isinstance(statement, tree.Assign) and isinstance(statement.targets[0], tree.Subscript)
    return (
        stores
        or isinstance(statement, tree.Update)
        or any(isinstance(one, kinds) for one in own_nodes(statement))
    )


class Blame:
    def __init__(self, watch: Watch, is_added: IsAdded, options: frozenset[str] = frozenset()) -> None:
        """`options` are the parameters whose values bring the fault out."""
        self.watch, self.is_added, self.options = watch, is_added, options
        self.sharing = Sharing(watch)

    @cached_property
    def result(self) -> tree.Node | None:
        """The first expression whose value is the wrong gradient."""
        watch, outcome = self.watch, self.watch.outcome
        written = outcome.written[outcome.variable] if outcome.written and outcome.form != "primal" else None
        if written is None or outcome.status is Status.AGREES:
            return None
        equal = [node for node, value in watch.values.items() if equals(value, written)]
        equal = [node for node in equal if watch.statement_of(node) in watch.rule]
        made = [node for node in equal if not isinstance(node, tree.Name | tree.Attribute | tree.Subscript)]
        return next(chain(self.in_kernels(written), made or equal[-1:]), None)

    def in_kernels(self, written: Data) -> Iterator[tree.Node]:
        """A block holds only some of the gradient, in an order of its own."""
        watch, true = self.watch, self.watch.outcome.reference[self.watch.outcome.variable]
        wrong = written[~np.isclose(written, true) & (written != 0)]
        for node, value in watch.values.items():
            is_block = (
                isinstance(value, Array) and value.flavor is KERNEL and watch.statement_of(node) in watch.rule
            )
            if is_block and isinstance(node, tree.Binary | tree.Call) and np.isin(wrong, value.data).any():
                yield node

    @cached_property
    def origin(self) -> tree.Node | None:
        """Where the search backwards starts: the wrong result, else what stopped, else the last return."""
        watch, stop = self.watch, self.watch.outcome.stop
        if self.result is not None:
            return self.result
        simple = [one for one in watch.rule if not tree.blocks(one) and not isinstance(one, tree.Define)]
        stopped = [one for one in simple if stop and stop.span and one.span.holds(stop.span)]
        own = {rule.node for rule in watch.outcome.problem.operator.rules}
        inside = [one for one in simple if watch.outermost(one) in own or watch.function_of(one) in own]
        return next(reversed(stopped or inside or simple), None)

    @cached_property
    def feeding(self) -> list[tree.Stmt]:
        """A backward slice by names, latest first. What helpers run is all kept."""
        watch, origin = self.watch, self.origin
        if origin is None:
            return []
        last, home = watch.statement_of(origin), watch.outermost(origin)
        needed, found = read_names(origin), [last]
        earlier = watch.rule[: watch.rule.index(last)]
        for statement in reversed(earlier):
            written = written_names(statement)
            if watch.outermost(statement) is home and (tree.blocks(statement) or written & needed):
                needed |= read_names(statement)
                found.append(statement)
        return found + [one for one in watch.rule if watch.outermost(one) is not home]

    def span(self) -> tree.Span | None:
        """The place at fault, on a line that the change added if any of them plays a part."""
        watch, outcome = self.watch, self.watch.outcome
        if outcome.status is Status.NOT_FINITE:
            for node in watch.undefined if np.isnan(outcome.got) else watch.infinite:
                is_operation = isinstance(node, tree.Call | tree.Binary)
                if is_operation and watch.statement_of(node) in self.feeding and self.is_shown(node):
                    return node.span
        spans = [head_of(one) for one in self.feeding if computes(one) and self.is_shown(one)]
        if self.result is not None and not isinstance(self.result, tree.Name) and self.is_shown(self.result):
            spans.insert(0, self.result.span)
        # A rule that only passes on what the forward worked out has no say in how an option enters.
        if not any(map(self.reads_option, self.feeding)):
            spans[:0] = [head_of(one) for one in watch.prepared if self.reads_option(one)]
        every = [head_of(one) for one in reversed(watch.statements)]
        changed = [span for span in [*spans, *every] if self.is_added(span)]
        return next(iter(changed or spans or [head_of(one) for one in self.feeding]), None)

    def reads_option(self, node: tree.Node) -> bool:
        return not self.options.isdisjoint(read_names(node))

    def is_in_shared_helper(self, span: tree.Span | None) -> bool:
        inside = (one for one in self.watch.statements if span and one.span.holds(span))
        return any(map(self.sharing.is_shared, inside))

    def is_shown(self, node: tree.Node) -> bool:
        """A general helper such as a division is where a value passes through, not where it goes wrong."""
        if self.is_added(node.span) or self.sharing.is_rule(node):
            return True
        if any(span.holds(node.span) for span in self.sharing.declarations):
            return True
        return node.span.path.endswith(PYTHON) and not self.sharing.is_shared(node)


def head_of(statement: tree.Stmt) -> tree.Span:
    return statement.test.span if isinstance(statement, tree.If | tree.While) else statement.span
