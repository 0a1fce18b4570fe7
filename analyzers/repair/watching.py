"""Runs a rule on one probe and records what it does: its statements, their variables, and every value."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from analyzers.interpreter.arrays import Array
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.state import traced
from analyzers.interpreter.values import Builtin, Function, Object, Scope
from analyzers.repair.shrinking import first_order_of
from analyzers.runtime.contract import Breach
from analyzers.syntax import tree
from analyzers.verify.compare import Outcome
from analyzers.verify.problems import Gradients, Problem
from autograd_core import NotDifferentiableError, Tensor, pause

#: The expressions that have a value of their own, and are worth knowing it of.
VALUED = (
    tree.Name, tree.Constant, tree.Attribute, tree.Subscript, tree.Call, tree.Unary, tree.Binary,
    tree.Compare, tree.Conditional,
)  # fmt: skip
#: The methods by which a forward keeps arrays for its rule.
SAVERS = ("save_for_backward", "save_for_forward", "retain_inputs", "retain_outputs")


@contextmanager
def swapped(parent: tree.Node, old: tree.Node, new: tree.Node) -> Iterator[None]:
    """Lowered statements are cached and shared, so the old node is always put back."""
    before = {slot.name: getattr(parent, slot.name) for slot in fields(parent)}
    try:
        for name, value in before.items():
            if value is old:
                setattr(parent, name, new)
            elif isinstance(value, list):
                setattr(parent, name, [new if item is old else item for item in value])
        yield
    finally:
        for name, value in before.items():
            setattr(parent, name, value)


def own_nodes(node: tree.Node) -> Iterator[tree.Node]:
    """The expressions that a statement evaluates itself, parents first. Callees and targets are left out."""
    skipped: Sequence[tree.Node] = []
    if isinstance(node, tree.Assign):
        skipped = node.targets
    elif isinstance(node, tree.Update | tree.For | tree.With | tree.Delete | tree.Bind | tree.Clause):
        skipped = [node.target] if node.target else []
    elif isinstance(node, tree.Call):
        skipped = [node.function]
    for child in tree.children(node):
        if isinstance(child, tree.Stmt | tree.Lambda | tree.ClassBody):
            continue
        if child not in skipped:
            yield child
        if child not in skipped or isinstance(child, tree.Attribute | tree.Call):
            yield from own_nodes(child)
        elif isinstance(child, tree.Subscript) and not isinstance(node, tree.Call):
            yield from (child.key, *own_nodes(child.key))


def written_names(statement: tree.Stmt) -> set[str]:
    """The variables that a simple statement binds or may change in place."""
    targets: list[tree.Expr] = []
    if isinstance(statement, tree.Assign):
        targets = statement.targets
    elif isinstance(statement, tree.Update | tree.For):
        targets = [statement.target]
    elif isinstance(statement, tree.Evaluate):
        return read_names(statement)
    roots = []
    for target in targets:
        while isinstance(target, tree.Attribute | tree.Subscript):
            target = target.owner
        roots += tree.target_names(target)
    return set(roots)


def read_names(node: tree.Node) -> set[str]:
    return {one.name for one in (node, *own_nodes(node)) if isinstance(one, tree.Name)}


def feeders(roots: list[tree.Stmt], statements: list[tree.Stmt]) -> set[tree.Stmt]:
    """The statements whose results the roots may read, in whatever order they run."""
    found, pending = set(roots), list(roots)
    writers: dict[str, list[tree.Stmt]] = {}
    for statement in statements:
        for name in written_names(statement):
            writers.setdefault(name, []).append(statement)
    while pending:
        statement = pending.pop()
        for name in read_names(statement) | written_names(statement):
            fresh = [one for one in writers.pop(name, ()) if one not in found]
            found.update(fresh)
            pending += fresh
    return found


def written_by(outcome: Outcome) -> Gradients:
    """What the rules, as they now stand in the tree, give on this outcome's probe."""
    problem = outcome.problem
    with pause():
        return problem.written([Tensor(x) for x in problem.point], [Tensor(g) for g in outcome.cotangents])


class Watch:
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.entered: set[tree.Lambda] = set()
        self.parents: dict[tree.Node, tree.Node] = {}
        #: Each expression's first value, in the order in which they were finished.
        self.values: dict[tree.Node, Any] = {}
        #: The expressions that were ever NaN, and ever infinite, in that order too.
        self.undefined: list[tree.Node] = []
        self.infinite: list[tree.Node] = []
        #: The variables as they were when each statement first began.
        self.variables: dict[tree.Stmt, dict[str, Any]] = {}
        ran = self.executed(partial(written_by, outcome))
        below, forward = self.truth_of(outcome.problem), self.truth_of(first_order_of(outcome.problem))
        for function in self.entered:
            for node in tree.walk(function):
                self.parents.update(dict.fromkeys(tree.children(node), node))
        ran = [one for one in ran if one in self.parents]
        #: What only the rule of this order runs, in order. A fix must leave the forward as it is.
        self.rule = [one for one in ran if one not in below and one not in forward]
        #: What else the result depends on: the rules of lower order, and what the forward saves.
        self.others = [one for one in ran if one not in self.rule and (one not in forward or saves(one))]
        self.prepared = self.prepared_in([one for one in ran if one in forward])
        self.others += self.prepared
        self.rule = self.rule or self.others
        self.statements = list(dict.fromkeys([*self.rule, *self.others]))
        self.observe()

    def prepared_in(self, forward: list[tree.Stmt]) -> list[tree.Stmt]:
        """What the forward works out only to save it, as a fused loss does with its whole gradient."""
        saving = [one for one in forward if saves(one)]
        homes = {self.function_of(one) for one in saving}
        own = [one for one in forward if self.function_of(one) in homes and not saves(one)]
        results = [one for one in own if isinstance(one, tree.Return) or tree.blocks(one)]
        only_saved = feeders(saving, own) - feeders(results, own)
        return [one for one in own if one in only_saved]

    def executed(self, action: Callable[[], object]) -> list[tree.Stmt]:
        with traced() as trace, suppress(Raised, Unsupported, Breach, NotDifferentiableError), pause():
            action()
        self.entered |= trace.entered
        return list(trace.executed)

    def truth_of(self, problem: Problem) -> set[tree.Stmt]:
        return set(self.executed(lambda: problem.truth([Tensor(data) for data in problem.point])))

    def observe(self) -> None:
        """Runs the rule again with each expression wrapped in a call that notes its value."""
        owners = {node: statement for statement in self.statements for node in own_nodes(statement)}
        with ExitStack() as swaps:
            for node, statement in owners.items():
                if isinstance(node, VALUED) and tree.dotted(node) != "super":
                    swaps.enter_context(swapped(self.parents[node], node, self.spy(statement, node)))
            self.executed(partial(written_by, self.outcome))

    def spy(self, statement: tree.Stmt, node: tree.Expr) -> tree.Expr:
        def note_value(value: Any) -> Any:
            if node not in self.values:
                self.values[node] = frozen(value)
            if isinstance(value, Array) and not np.isfinite(value.data).all():
                (self.undefined if np.isnan(value.data).any() else self.infinite).append(node)
            return value

        def note_scope(closure: Function) -> Builtin:
            if statement not in self.variables:
                self.variables[statement] = variables_in(closure.scope)
            return Builtin("<watch>", note_value)

        # An empty function is how the scope gets to us.
        span = node.span
        scope = tree.Lambda(span, "<scope>", [], [])
        noter = tree.Call(span, tree.Constant(span, Builtin("<watch>", note_scope)), [scope])
        return tree.Call(span, noter, [node])

    def ancestors(self, node: tree.Node) -> Iterator[tree.Node]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def function_of(self, node: tree.Node) -> tree.Lambda:
        return next(one for one in self.ancestors(node) if isinstance(one, tree.Lambda))

    def outermost(self, node: tree.Node) -> tree.Node:
        return [node, *self.ancestors(node)][-1]

    def statement_of(self, node: tree.Node) -> tree.Stmt:
        return next(one for one in (node, *self.ancestors(node)) if isinstance(one, tree.Stmt))


def frozen(value: Any) -> Any:
    """A later write in place does not change it."""
    if isinstance(value, Object):
        return value.as_array() or value
    return Array(value.tensor, value.flavor, value.dtype) if isinstance(value, Array) else value


def variables_in(scope: Scope | None) -> dict[str, Any]:
    found: dict[str, Any] = {}
    while scope is not None and type(scope) is Scope:
        found = {**scope.values, **found}
        scope = scope.parent
    return {name: frozen(value) for name, value in found.items() if name.isidentifier()}


def saves(statement: tree.Stmt) -> bool:
    if isinstance(statement, tree.Evaluate) and isinstance(statement.value, tree.Call):
        return isinstance(callee := statement.value.function, tree.Attribute) and callee.name in SAVERS
    return isinstance(statement, tree.Assign) and all(
        isinstance(target, tree.Attribute) for target in statement.targets
    )
