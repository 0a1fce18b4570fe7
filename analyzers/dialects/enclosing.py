"""An operator that is declared inside a function takes that function's arguments as options."""

from __future__ import annotations

from collections.abc import Sequence, Set

from analyzers.dialects.operator import Arguments, Parameter
from analyzers.interpreter.scopes import BlockScope, LazyScope
from analyzers.interpreter.values import MISSING, Function, Opaque
from analyzers.syntax import tree


def free_names(node: tree.Node) -> set[str]:
    if isinstance(node, tree.Name):
        return {node.name}
    read = set[str]().union(*map(free_names, tree.children(node)))
    return read - {one.name for one in node.parameters} if isinstance(node, tree.Lambda) else read


def enclosing_parameters(
    scope: BlockScope, functions: Sequence[Function], taken: Set[str]
) -> list[Parameter]:
    """Those that the operator's `functions` read, directly or through the enclosing function's locals."""
    read = sorted(set[str]().union(*(free_names(one.node) for one in functions)))
    for name in read:
        for binder in scope.binders(name):
            read += sorted(free_names(binder.statement) - set(read))
    tests = (one for one in tree.walk(scope.owner) if isinstance(one, tree.If))
    read += [name for one in tests for name in free_names(one.test)]
    return [
        Parameter(name, MISSING if isinstance(value, Opaque) else value, "", [], False, False)
        for name, value in scope.given.items()
        if name in read and name not in taken
    ]


def supply(scope: LazyScope, enclosing: Sequence[Parameter], arguments: Arguments) -> None:
    """One that has the name of the operator's own parameter is taken to be handed on to it."""
    if isinstance(scope, BlockScope):
        given = {name: value for name, value in arguments.items() if name in scope.given}
        if given := {one.name: one.default for one in enclosing} | given:
            scope.supply(given)
