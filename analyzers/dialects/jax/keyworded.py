"""Functions whose rules get keywords as keywords, and nothing for an argument that is left out."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from analyzers.dialects.jax.custom import CustomFunction
from analyzers.dialects.operator import Parameter, parameters_of
from analyzers.interpreter.calls import invoke
from analyzers.interpreter.values import MISSING
from analyzers.syntax import tree
from analyzers.vocabulary.jax.trees import map_tree
from analyzers.vocabulary.wrappers import unwrapped


def names_of(function: Any, *kinds: str) -> list[str]:
    source = unwrapped(function)
    return [one.name for one in source.node.parameters if one.kind in kinds] if source else []


def unpacked_count(rule: Any) -> int | None:
    """Into how many names the rule unpacks its first argument."""
    source = unwrapped(rule)
    for node in tree.walk(*source.node.body) if source else ():
        is_first = isinstance(node, tree.Assign) and [tree.dotted(node.value)] == names_of(rule, "plain")[:1]
        if (
            is_first
            and isinstance(node, tree.Assign)
            and isinstance(target := node.targets[0], tree.Collection)
        ):
            return None if any(isinstance(one, tree.Starred) for one in target.items) else len(target.items)
    return None


class Keyworded(CustomFunction):
    """The caller chooses what to pass by position. A rule fits one such choice, so the rule tells which."""

    #: How many parameters of each kind of rule come before the keywords.
    fixed = (3, 2)

    def parameters(self) -> list[Parameter]:
        source = unwrapped(self.inner)
        if source is None or source is not self.inner or names_of(source, "*"):
            return super().parameters()
        return parameters_of(source)

    def taken_by_position(self) -> int | None:
        return unpacked_count(self.bwd or self.jvp)

    @cached_property
    def keywords(self) -> dict[int, Parameter]:
        """By their places among the parameters."""
        if names_of(self.inner, "*"):
            return {}
        count = self.taken_by_position()
        named = {
            *names_of(self.inner, "keyword"),
            *(
                name
                for rule, fixed in zip((self.bwd, self.jvp), self.fixed, strict=True)
                for name in [*names_of(rule, "plain")[fixed:], *names_of(rule, "keyword")]
            ),
        }
        every = list(enumerate(self.parameters()))
        is_keyword = [
            one.name in named or (count is not None and at >= count and one.default is not MISSING)
            for at, one in every
        ]
        return dict(every[is_keyword.index(True) :]) if True in is_keyword else {}

    @property
    def static(self) -> list[int]:
        return list(self.keywords)

    def by_position(self, arguments: list[Any]) -> list[Any]:
        return arguments[: min(self.keywords, default=None)]

    def by_name(self, arguments: list[Any], function: Any) -> dict[str, Any]:
        taken = names_of(function, "plain", "keyword")
        return {
            one.name: arguments[at]
            for at, one in self.keywords.items()
            if one.name in taken or arguments[at] is not one.default
        }

    def forward(self, arguments: list[Any]) -> Any:
        return invoke(self.inner, self.by_position(arguments), self.by_name(arguments, self.inner))

    def zero(self, primal: Any) -> Any:
        return map_tree(lambda leaf: None, primal)
