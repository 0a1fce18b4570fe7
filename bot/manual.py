"""The rules' docstrings, which are their manual."""

from __future__ import annotations

from dataclasses import dataclass
from inspect import cleandoc

from analyzers.rules.registry import all_rules


@dataclass(frozen=True)
class RulePage:
    name: str
    severity: str
    summary: str
    #: Markdown, starting with the summary.
    text: str


def rule_pages() -> list[RulePage]:
    texts = [(rule, cleandoc(rule.__doc__ or rule.name)) for rule in all_rules()]
    return [RulePage(rule.name, rule.severity, text.partition("\n")[0], text) for rule, text in texts]
