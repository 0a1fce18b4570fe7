"""Makes one set of edits out of the fixes of several findings. It reads text only."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise

from analyzers.results import GRADIENT_RULES, Edit, Finding, fix_of
from analyzers.source.snapshot import Snapshot

#: Edits with at most this many lines between them become one range.
NEARBY = 8


def label_of(rule: str, key: str) -> str:
    """How `evidence["applies_with"]` names another finding of the same operator."""
    return f"{rule}:{key}"


def merged_fix(findings: Sequence[Finding], source: Snapshot) -> list[Edit] | None:
    """None if they cannot be applied together."""
    fixed = [one for one in findings if fix_of(one)]
    checked = [one for one in fixed if one.rule in GRADIENT_RULES]
    if not all(were_checked_together(*pair) for pair in combinations(checked, 2)):
        return None
    paths = {edit.path for one in fixed for edit in fix_of(one)}
    lines = {path: (source.read(path) or "").split("\n") for path in paths}
    edits = list({edit for one in fixed if "renames" not in one.evidence for edit in fix_of(one)})
    for finding in (one for one in fixed if "renames" in one.evidence):
        if (both := with_renames(edits, finding, lines)) is None:
            return None
        edits = both
    edits.sort(key=lambda edit: (edit.path, edit.line, edit.end_line))
    if any(one.path == other.path and other.line <= one.end_line for one, other in pairwise(edits)):
        return None
    return joined(edits, lines)


def were_checked_together(one: Finding, other: Finding) -> bool:
    """Two edits that each mend an operator may undo each other."""
    if (one.operator, one.operator_path) != (other.operator, other.operator_path):
        return True
    return fix_of(one) == fix_of(other) or any(
        label_of(second.rule, second.key) in first.evidence.get("applies_with", ())
        for first, second in ((one, other), (other, one))
    )


def with_renames(edits: list[Edit], finding: Finding, lines: dict[str, list[str]]) -> list[Edit] | None:
    """A rename comes last, so that it also reaches the uses that other edits bring in."""
    wanted = {
        (edit.path, number): text
        for edit in fix_of(finding)
        for number, text in enumerate(edit.text.split("\n"), edit.line)
        if text != lines[edit.path][number - 1]
    }

    def renamed(path: str, number: int, text: str) -> str:
        for one in finding.evidence["renames"]:
            if path == finding.path and one["line"] <= number <= one["end_line"]:
                text = re.sub(rf"(?<![\w.])(?<!->){re.escape(one['old'])}\b(?!=[^=])", one["new"], text)
        return text

    for edit in edits:
        for number in range(edit.line, edit.end_line + 1) if edit.path in lines else ():
            old = lines[edit.path][number - 1]
            # The rule knows a use from a string or a keyword. Where the words alone do not, give up.
            if renamed(edit.path, number, old) != wanted.pop((edit.path, number), old):
                return None
    kept = [replace(edit, text=renamed(edit.path, edit.line, edit.text)) for edit in edits]
    return kept + [Edit(path, number, number, text) for (path, number), text in wanted.items()]


def joined(edits: list[Edit], lines: dict[str, list[str]]) -> list[Edit]:
    ranges: list[Edit] = []
    for edit in edits:
        last = ranges[-1] if ranges else None
        if last and last.path == edit.path and edit.line - last.end_line <= NEARBY + 1:
            between = lines[edit.path][last.end_line : edit.line - 1]
            parts = [*[last.text] * bool(last.text), *between, *[edit.text] * bool(edit.text)]
            ranges[-1] = Edit(edit.path, last.line, edit.end_line, "\n".join(parts))
        else:
            ranges.append(edit)
    return ranges
