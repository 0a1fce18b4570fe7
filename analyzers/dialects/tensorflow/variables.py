"""The trainable variables that a custom gradient's forward reads. They are inputs, as its arguments are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from analyzers.dialects.inputs import Floats
from analyzers.dialects.jax.registrations import last_name
from analyzers.dialects.operator import Arguments, Parameter
from analyzers.interpreter.evaluation import evaluate
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.scopes import BlockScope, LazyScope
from analyzers.interpreter.values import MISSING, Object
from analyzers.syntax import tree
from analyzers.vocabulary.tensorflow.flavor import tensor


@dataclass(eq=False)
class Owner(Object):
    """Stands for `self`, of which only the variables are known."""

    variables: dict[str, Any]

    def attribute(self, name: str) -> Any:
        if name not in self.variables:
            raise Unsupported(f"the value of `self.{name}` is not known")
        return self.variables[name]


@dataclass
class Variable:
    parameter: Parameter
    scope: LazyScope
    is_attribute: bool


def supply(variables: Sequence[Variable], arguments: Arguments) -> None:
    owner = Owner(
        {one.parameter.name: arguments[one.parameter.name] for one in variables if one.is_attribute}
    )
    for one in variables:
        name = one.parameter.name
        one.scope.values.update({"self": owner} if one.is_attribute else {name: arguments[name]})


def read_in(node: tree.Node) -> Iterator[str]:
    """The dotted names in it, apart from those in the functions that it defines."""
    for child in tree.children(node):
        if isinstance(child, tree.Expr) and (name := tree.dotted(child)):
            yield name
        if not isinstance(child, tree.Lambda):
            yield from read_in(child)


def variables_of(forward: tree.Lambda, scope: LazyScope) -> Iterator[Variable]:
    local = {one.name for one in forward.parameters}
    local.update(
        name
        for one in tree.walk(*forward.body)
        if isinstance(one, tree.Stmt)
        for name in tree.bound_names(one)
    )
    for spelling in dict.fromkeys(read_in(forward)):
        head, _, attribute = spelling.partition(".")
        home: Any = scope
        while isinstance(home, LazyScope) and not (home.binders(head) or head in home.given):
            home = home.parent
        if not isinstance(home, LazyScope) or head in local or (attribute and head != "self"):
            continue
        holder = home.holder if isinstance(home, BlockScope) and attribute else None
        statements = tree.walk(holder) if holder else (one.statement for one in home.binders(head))
        values = [
            one.value
            for one in statements
            if isinstance(one, tree.Assign) and spelling in map(tree.dotted, one.targets)
        ]
        if len(values) == 1 and isinstance(made := values[0], tree.Call) and is_trainable(made):
            parameter = Parameter(attribute or head, MISSING, "", shapes_of(made, home), True, True)
            yield Variable(parameter, home, bool(attribute))


def is_trainable(made: tree.Call) -> bool:
    flags = [one.value for one in made.keywords if one.name in ("trainable", None)]
    is_plain = len(made.arguments) < (2 if last_name(made.function) == "Variable" else 4)
    is_on = all(isinstance(flag, tree.Constant) and flag.value is True for flag in flags)
    return last_name(made.function) in ("Variable", "add_weight") and is_plain and is_on


def shapes_of(made: tree.Call, scope: LazyScope) -> list[Any]:
    """Its shape, where the source gives it. Otherwise it is guessed."""
    keywords = {one.name: one.value for one in made.keywords}
    with suppress(Raised, Unsupported, KeyError, TypeError):
        if last_name(made.function) == "Variable":
            return [
                Floats(tensor(evaluate([*made.arguments, None][0] or keywords["initial_value"], scope)).shape)
            ]
        return [Floats(tuple(map(int, evaluate(keywords["shape"], scope))))]
    return []
