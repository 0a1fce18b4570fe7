"""Applies checked fixes to files on disk. A line that a fix does not change keeps its bytes."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

from analyzers.results import Edit, Finding
from analyzers.source.decoding import decode_exactly
from analyzers.source.on_disk import Folder
from analyzers.source.snapshot import Snapshot
from bot.causes import causes_of
from bot.console import say
from bot.files import is_read_only, replace_files
from bot.findings import by_fingerprint, fix_of

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LINE_END = re.compile(r"\r\n|\r|\n")


def apply_fixes(findings: Sequence[Finding], reviewed: Snapshot, disk: Folder) -> list[Finding]:
    """Returns the findings whose fix was applied. A fix is applied whole or not at all.

    Each cause was checked alone, so an operator gets one fix, and the caller reviews again for the next.
    """
    chosen: dict[str, list[Edit]] = defaultdict(list)
    fixed: list[Finding] = []
    for cause in causes_of(by_fingerprint(findings), reviewed).values():
        finding, edits = cause.finding, fix_of(cause.finding)
        members = [one for one in cause.members.values() if fix_of(one)]
        if not edits or any(_same_operator(one, other) for one in members for other in fixed):
            continue
        if any(_overlap(edit, other) for edit in edits for other in chosen[edit.path]):
            continue
        if obstacle := _obstacle(edits, reviewed, disk):
            say(f"not fixed: {finding.path}:{finding.line} ({finding.rule}): {obstacle}")
            continue
        fixed += members
        for edit in edits:
            chosen[edit.path].append(edit)
    edited = {path: _edited(os.path.join(disk.root, path), edits) for path, edits in chosen.items() if edits}
    replace_files(disk.root, edited)
    return fixed


def _same_operator(one: Finding, other: Finding) -> bool:
    return one.operator is not None and (one.operator, one.operator_path) == (
        other.operator,
        other.operator_path,
    )


def _overlap(one: Edit, other: Edit) -> bool:
    return one.line <= max(other.line, other.end_line) and other.line <= max(one.line, one.end_line)


def _obstacle(edits: list[Edit], reviewed: Snapshot, disk: Folder) -> str | None:
    for path in sorted({edit.path for edit in edits}):
        if not disk.exists(path) or disk.read(path) != reviewed.read(path):
            return f"{path} on disk is not what was reviewed"
        if is_read_only(os.path.join(disk.root, path)):
            return f"{path} is read-only"
        try:
            _edited(os.path.join(disk.root, path), [edit for edit in edits if edit.path == path])
        except UnicodeEncodeError as error:
            return f"the fix cannot be written in {error.encoding}, the encoding of {path}"
    return None


def _edited(path: str, edits: list[Edit]) -> bytes:
    data = Path(path).read_bytes()
    text, mark, codec = decode_exactly(data)
    lines = _LINE.findall(text)
    # Some encodings have two spellings of one character, so the lines are cut from the bytes themselves.
    is_wide = codec.startswith("utf-16")
    stored = [line.encode(codec) for line in lines] if is_wide else data[len(mark) :].splitlines(True)
    for edit in sorted(edits, key=lambda edit: -edit.line):
        span = slice(edit.line - 1, edit.end_line)
        old, new = lines[span], edit.text.split("\n") if edit.text else []
        found = _LINE_END.search("".join(old)) or _LINE_END.search(text)
        ending = found[0] if found else "\n"
        written = [(line + ending).encode(codec) for line in new]
        matcher = SequenceMatcher(None, [line.rstrip("\r\n") for line in old], new, autojunk=False)
        for before, after, count in matcher.get_matching_blocks():
            for offset in range(count):
                if old[before + offset].endswith(("\r", "\n")):
                    written[after + offset] = stored[span.start + before + offset]
        if old and new and not old[-1].endswith(("\r", "\n")):
            written[-1] = stored[-1] if new[-1] == old[-1] else new[-1].encode(codec)
        stored[span] = written
    return mark + b"".join(stored)
