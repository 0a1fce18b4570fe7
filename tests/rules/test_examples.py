"""Every rule's examples are its tests."""

import pytest

from analyzers.rules.registry import all_rules
from tests.support import review_sources, snapshot_of


def examples(kind):
    return [
        pytest.param(rule, example, id=f"{rule.name}-{index}")
        for rule in all_rules()
        for index, example in enumerate(getattr(rule, kind))
    ]


def findings_on(rule, example, capsys):
    report = review_sources(example.base, example.head, example.pull_request)
    assert capsys.readouterr().err == ""
    return [finding for finding in report.findings if finding.rule == rule.name]


def lines_of(finding, example):
    text = snapshot_of(example.head).read(finding.path) or ""
    return "\n".join(text.split("\n")[finding.line - 1 : finding.end_line])


@pytest.mark.parametrize(("rule", "example"), examples("failing"))
def test_a_failing_example_gets_its_finding(rule, example, capsys):
    findings = findings_on(rule, example, capsys)
    assert any(example.says in one.message and example.at in lines_of(one, example) for one in findings), (
        findings
    )
    assert all(one.key for one in findings)


@pytest.mark.parametrize(("rule", "example"), examples("passing"))
def test_a_passing_example_gets_none(rule, example, capsys):
    assert findings_on(rule, example, capsys) == []
