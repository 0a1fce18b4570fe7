"""Says the findings of one group as one, with one set of edits."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from analyzers.repair.merging import merged_fix
from analyzers.results import GRADIENT_RULES, SEVERITIES, Edit, Finding, Suggestion, fix_of
from analyzers.source.snapshot import Snapshot
from bot.findings import by_fingerprint
from bot.reports import wording


@dataclass(frozen=True)
class Cause:
    #: The worst of them, with the words and the edits of all.
    finding: Finding
    #: The findings that it speaks for, by name, the worst first.
    members: dict[str, Finding]


def causes_of(
    findings: Mapping[str, Finding],
    source: Snapshot,
    may_carry: Callable[[str, str], bool] = lambda lead, other: True,
) -> dict[str, Cause]:
    """The new ones among `findings`, each cause under the name of its worst finding."""
    new = {name: finding for name, finding in findings.items() if finding.status == "new"}
    leads: dict[str, str] = {}
    members: dict[str, dict[str, Finding]] = {}
    for name in sorted(new, key=lambda name: _rank(new[name])):
        lead = leads.setdefault(new[name].group or name, name)
        members.setdefault(lead if lead == name or may_carry(lead, name) else name, {})[name] = new[name]
    return {
        name: Cause(_as_one(list(members[name].values()), source), members[name])
        for name in new
        if name in members
    }


def one_for_each_cause(findings: Sequence[Finding], source: Snapshot) -> list[Finding]:
    return [cause.finding for cause in causes_of(by_fingerprint(findings), source).values()]


def _rank(finding: Finding) -> tuple[int, bool]:
    return SEVERITIES.index(finding.severity), finding.rule not in GRADIENT_RULES


def _as_one(findings: list[Finding], source: Snapshot) -> Finding:
    lead, *others = findings
    if not others:
        return lead
    lines = [line for one in others for line in _words(one)]
    tests = [{"test": one.evidence["test"]} for one in findings if "test" in one.evidence]
    whole = replace(
        lead, message="\n".join([lead.message, *lines]), evidence=lead.evidence | next(iter(tests), {})
    )
    if not (edits := merged_fix(findings, source)):
        return whole
    own = next((edit for edit in edits if edit.path == lead.path and _can_stand_alone(edit, findings)), None)
    suggestion = Suggestion(own.line, own.end_line, own.text) if own else None
    return replace(whole, suggestion=suggestion, edits=[edit for edit in edits if edit is not own])


def _can_stand_alone(edit: Edit, findings: list[Finding]) -> bool:
    """Whether it holds the first fix, and splits no other. Then it is safe to accept by itself."""
    inside = [
        {one.path == edit.path and one.line <= edit.end_line and edit.line <= one.end_line for one in fix}
        for fix in filter(None, map(fix_of, findings))
    ]
    return inside[0] == {True} and all(len(answers) == 1 for answers in inside)


def _words(finding: Finding) -> list[str]:
    where = wording.place(finding.path, finding.line)
    title = f"Also `{where}`: {finding.severity}: {wording.headline(finding)} [{finding.rule}]"
    rows = wording.table_of(finding) if finding.rule in GRADIENT_RULES else []
    cells = [f"{name}: {cell}" for name, cell in zip(*rows[:2], strict=True)]
    details = " ".join([*[f"({'; '.join(cells)})"] * bool(cells), *wording.details(finding)])
    return [title, f"  {details}"] if details else [title]
