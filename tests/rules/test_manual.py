"""docs/rules.md comes from the rules' docstrings. `python -m tests.rules.test_manual` writes it."""

from inspect import cleandoc
from pathlib import Path

import pytest

from analyzers.rules.registry import BUILT_IN, built_in
from tests.support import snapshot_of

PAGE = Path(__file__).parents[2] / "docs" / "rules.md"
INTRODUCTION = """\
# Rules

<!-- Made from the rules' docstrings by `python -m tests.rules.test_manual`. -->

The first seven rules judge gradients. The others make a reviewer's remarks. Unless their entry says
otherwise, those speak only about what a change adds to gradient code: files that hold operators, their
tests, or an autograd engine.

[Settings](settings.md) select, ignore and re-grade rules, and a `gradvet: ignore[rule]` comment silences one
finding. You can [add a rule](adding-a-rule.md) of your own.

| rule | usual severity | says |
|---|---|---|"""


def shown(example):
    """What the example's change adds to its last file, or else its description."""
    if example.pull_request:
        return f"```text\n{example.pull_request.body}\n```"
    path = "ops.py" if isinstance(example.head, str) else list(example.head)[-1]
    language = "python" if path.endswith(".py") else "cpp"
    return f"```{language}\n{snapshot_of(example.head).read(path).strip()}\n```"


def page():
    rules = [built_in(name) for name in BUILT_IN]
    rows = [
        f"| [`{rule.name}`](#{rule.name}) | {rule.severity} | {rule.__doc__.splitlines()[0]} |"
        for rule in rules
    ]
    sections = [
        f"## {rule.name}\n\n{cleandoc(rule.__doc__)}"
        + (f"\n\nThis gets a finding:\n\n{shown(rule.failing[0])}" if rule.failing else "")
        for rule in rules
    ]
    return "\n\n".join(["\n".join([INTRODUCTION, *rows]), *sections]) + "\n"


def test_the_page_is_current():
    assert PAGE.read_text() == page(), "run `python -m tests.rules.test_manual`"


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_rule_has_a_manual_and_examples(name):
    rule = built_in(name)
    assert len(rule.__doc__.splitlines()) > 2
    assert rule.failing
    assert rule.passing


if __name__ == "__main__":
    PAGE.write_text(page())
