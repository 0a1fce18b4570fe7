"""The rule in docs/adding-a-rule.md works as a package's entry point."""

import re
from pathlib import Path

import pytest

from analyzers.options import Options
from analyzers.rules.registry import all_rules, listeners
from tests.support import review_sources

PAGE = Path(__file__).parents[2] / "docs" / "adding-a-rule.md"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "extra_rule.py").write_text(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1])
    record = tmp_path / "extra_rule-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: extra-rule\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[gradvet.rules]\nprint-in-backward = extra_rule:PrintInBackward\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    all_rules.cache_clear()
    yield all_rules()[-1]
    all_rules.cache_clear()


def test_its_examples_hold(installed):
    assert [one.rule for one in review_sources({}, installed.failing[0].head).findings] == [installed.name]
    assert review_sources({}, installed.passing[0].head).findings == []


def test_only_its_own_hook_is_called(installed):
    options = Options(select=[installed.name])
    assert [len(listeners(hook, options)) for hook in ("file", "verdict", "review_end")] == [1, 0, 0]
