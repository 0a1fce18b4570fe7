"""The rules that exist, and the calling of their hooks."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from analyzers.options import Options
from analyzers.plugins import installed
from analyzers.rules.base import Rule

#: Each is defined in the module of its name. A rule's module must be quick to import.
BUILT_IN = [
    "wrong-gradient",
    "wrong-higher-order",
    "nonfinite-gradient",
    "lost-gradient",
    "backward-contract",
    "kernel-memory",
    "collective-mismatch",
    "unconfirmed-gradient",
    "wrong-test-expectation",
    "missing-gradient-test",
    "missing-higher-order-test",
    "naming-consistency",
    "derivative-comment",
    "unseeded-test",
    "banner-comment",
    "pr-dependency",
    "pr-checklist",
]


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
    added = installed("gradvet.rules", "a Rule with a name", is_rule)
    return [*map(built_in, BUILT_IN), *added]


def is_rule(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Rule) and hasattr(value, "name")


def listeners(hook: str, options: Options) -> list[Rule]:
    """The selected rules that override `hook`."""
    return [
        rule()
        for rule in all_rules()
        if options.runs(rule.name) and getattr(rule, hook) is not getattr(Rule, hook)
    ]
