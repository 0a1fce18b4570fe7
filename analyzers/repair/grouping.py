"""Finds the findings that have one cause, or whose fixes touch the same lines. It reads text only.

Each finding has ties, and two that share one are grouped if their fixes can be applied together.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from hashlib import sha256

from analyzers.repair.merging import merged_fix
from analyzers.results import GRADIENT_RULES, Finding, fix_of, is_aside
from analyzers.source.snapshot import Snapshot
from analyzers.syntax.outline import IDENTIFIER, outline

#: A comment that said more would not be read. A wrong helper can have hundreds of users.
MOST_MEMBERS = 30
MISSING_TESTS = ("missing-gradient-test", "missing-higher-order-test")


def assign_groups(findings: Sequence[Finding], source: Snapshot) -> None:
    open_ones = [one for one in findings if one.status == "new" and one.path and not is_aside(one)]
    holders: dict[Hashable, list[Finding]] = {}
    groups: dict[int, list[Finding]] = {}
    # A fault is the cause, so it is there before what follows from it.
    for finding in sorted(open_ones, key=lambda one: one.rule not in GRADIENT_RULES) if open_ones[1:] else ():
        group = groups[id(finding)] = [finding]
        shared = list(shared_ties(finding))
        followed = [one for tie in ties_to_a_fault(finding, source) for one in holders.get(tie, ())][:1]
        for other in [*followed, *(one for tie in shared for one in holders.get(tie, ())[-1:])]:
            both = [*groups[id(other)], *group]
            is_apart = groups[id(other)] is not group
            if is_apart and len(both) <= MOST_MEMBERS and merged_fix(both, source) is not None:
                group = both
                groups |= {id(one): both for one in both}
        for tie in [*shared, *ties_of_a_fault(finding, source)]:
            holders.setdefault(tie, []).append(finding)
    for finding in open_ones:
        first, *others = groups.get(id(finding), [finding])
        name = ascii((first.rule, first.operator_path or first.path, first.operator, first.key, first.line))
        finding.group = sha256(name.encode()).hexdigest()[:12] if others else None


def shared_ties(finding: Finding) -> Iterator[Hashable]:
    for edit in fix_of(finding):
        yield from (("line", edit.path, line) for line in range(edit.line, edit.end_line + 1))
    if finding.rule in GRADIENT_RULES:
        yield "place", finding.path, finding.line, finding.end_line


def ties_of_a_fault(finding: Finding, source: Snapshot) -> Iterator[Hashable]:
    if finding.rule not in GRADIENT_RULES:
        return
    operator, order = (finding.operator_path, finding.operator), finding.evidence.get("order")
    yield "operator", operator
    yield from (("stands on", finding.path, line) for line in range(finding.line, finding.end_line + 1))
    if finding.rule != "nonfinite-gradient":
        yield "derivative", operator, order
        yield "derivative", statement_at(finding, source), order
        yield "named", finding.operator, order, finding.evidence.get("pattern") == "sign"
        yield "accomplice", finding.operator, order


def ties_to_a_fault(finding: Finding, source: Snapshot) -> Iterator[Hashable]:
    evidence, operator = finding.evidence, (finding.operator_path, finding.operator)
    order = evidence.get("order")
    if finding.rule in MISSING_TESTS:
        yield "operator", operator
    elif finding.rule == "derivative-comment" and order:
        yield "derivative", operator, order
        yield "derivative", statement_at(finding, source), order
    elif finding.rule == "wrong-test-expectation" and evidence.get("accomplice"):
        yield "accomplice", evidence["accomplice"], order
    elif finding.rule == "wrong-test-expectation":
        # A test of a compiled operator only names it.
        first, last = evidence.get("test_lines", (finding.line, finding.end_line))
        text = "\n".join((source.read(finding.path) or "").split("\n")[first - 1 : last])
        is_negated = evidence.get("pattern") == "sign"
        yield from (("named", word, order, is_negated) for word in IDENTIFIER.findall(text))
    elif finding.rule == "naming-consistency":
        for edit in fix_of(finding):
            yield from (("stands on", edit.path, line) for line in range(edit.line, edit.end_line + 1))


def statement_at(finding: Finding, source: Snapshot) -> tuple[str, int]:
    """The top-level statement that it is in. A comment above one belongs to it."""
    units = outline(finding.path, source.read(finding.path) or "")
    return finding.path, next((unit.line for unit in units if unit.end_line >= finding.line), 0)
