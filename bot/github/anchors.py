"""Where in a pull request's diff a comment may stand. One anchor outside it fails a whole review."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from analyzers.results import Finding, is_aside
from analyzers.source.change import Change
from bot.findings import fix_of, suggestible
from bot.github.client import ChangedFile

_NEW_SIDE = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Anchor:
    path: str
    line: int
    end_line: int
    #: These lines are exactly what the fix replaces, so it can be a suggestion.
    suggests: bool = False
    #: GitHub's own patch shows these lines. If not, they come from our diff, and GitHub may disagree.
    certain: bool = True

    def to_json(self) -> dict[str, Any]:
        start = {"start_line": self.line, "start_side": "RIGHT"} if self.line < self.end_line else {}
        return {"path": self.path, "line": self.end_line, "side": "RIGHT", **start}


class Diff:
    def __init__(self, files: Iterable[ChangedFile] | None, change: Change) -> None:
        """Without GitHub's list of `files`, every anchor comes from our own diff."""
        if files is None:
            files = [ChangedFile(file.path, file.path, None) for file in change.files if file.path]
        self._patches = {file.path: file.patch for file in files}
        self._change = change

    def anchor(self, finding: Finding) -> Anchor | None:
        """On the fix if that can be a suggestion, else on what the diff shows of the finding or fix."""
        if is_aside(finding):
            return None
        edits = fix_of(finding)
        ranges = [(finding.path, finding.line, max(finding.line, finding.end_line))]
        ranges += [(edit.path, edit.line, edit.end_line) for edit in edits]
        own = suggestible(finding)
        if own and (shown := self._shown(own.path, own.line, own.end_line, suggests=True)) and shown.suggests:
            return shown
        return next(filter(None, (self._shown(*span) for span in ranges)), None)

    def _shown(self, path: str, line: int, end_line: int, suggests: bool = False) -> Anchor | None:
        for start, end in self._hunks(path):
            first, last = max(start, line), min(end, end_line)
            if first <= last:
                whole = (first, last) == (line, end_line)
                return Anchor(path, first, last, suggests and whole, certain=bool(self._patches.get(path)))
        return None

    def _hunks(self, path: str) -> list[tuple[int, int]]:
        if patch := self._patches.get(path):
            sides = [(int(start), int(count or 1)) for start, count in _NEW_SIDE.findall(patch)]
        else:
            file = self._change.file(path) if path in self._patches else None
            sides = [(hunk.new_start, hunk.new_count) for hunk in file.hunks] if file else []
        return [(start, start + count - 1) for start, count in sides]
