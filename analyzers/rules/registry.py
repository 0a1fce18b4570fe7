"""The rules that exist, and the calling of their hooks."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from analyzers.errors import GradvetError
from analyzers.options import Options
from analyzers.rules.base import Rule

#: Each is defined in the module of its name. A rule's module must be quick to import.
BUILT_IN = ["wrong-gradient", "wrong-higher-order", "nonfinite-gradient", "backward-contract"]


def built_in(name: str) -> type[Rule]:
    module = import_module(f"analyzers.rules.{name.replace('-', '_')}")
    return next(
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Rule) and vars(value).get("name") == name
    )


@cache
def all_rules() -> list[type[Rule]]:
    """Those built in, then those that installed packages offer in the entry point group `gradvet.rules`."""
    from importlib.metadata import entry_points

    rules = [built_in(name) for name in BUILT_IN]
    for point in entry_points(group="gradvet.rules"):
        try:
            rule = point.load()
        except Exception as error:
            raise GradvetError(f"the installed rule `{point.name}` does not load: {error}") from error
        if not (isinstance(rule, type) and issubclass(rule, Rule) and hasattr(rule, "name")):
            raise GradvetError(f"the installed rule `{point.name}` is not a Rule with a name")
        rules.append(rule)
    return rules


def listeners(hook: str, options: Options) -> list[Rule]:
    """The selected rules that override `hook`."""
    return [
        rule()
        for rule in all_rules()
        if rule.name not in options.ignore
        and (not options.select or rule.name in options.select)
        and getattr(rule, hook) is not getattr(Rule, hook)
    ]
