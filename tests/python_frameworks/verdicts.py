"""Reads a report the way that these tests ask about it."""

from tests.support import check_source

GRADIENT_RULES = ("wrong-gradient", "wrong-higher-order", "nonfinite-gradient", "backward-contract")


def outcomes(sources):
    """For each operator its verdict, or the set of gradient rules that it breaks."""
    report = check_source(sources)
    broken = {}
    for finding in report.findings:
        if finding.rule in GRADIENT_RULES:
            broken.setdefault(finding.operator, set()).add(finding.rule)
    return {one.name: broken.get(one.name, one.verdict) for one in report.operators}


def reason(sources):
    (operator,) = check_source(sources).operators
    assert operator.verdict == "unchecked"
    return operator.reason


def changed(source, old, new):
    assert source.count(old) == 1
    return source.replace(old, new)
