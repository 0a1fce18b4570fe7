"""Applies checked fixes to files on disk, keeping each file's encoding and line ends."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence

from analyzers.results import Edit, Finding
from analyzers.source.decoding import decode_exactly
from analyzers.source.on_disk import Folder
from analyzers.source.snapshot import Snapshot
from bot.console import say
from bot.findings import fix_of

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LINE_END = re.compile(r"\r\n|\r|\n")


def apply_fixes(findings: Sequence[Finding], reviewed: Snapshot, disk: Folder) -> list[Finding]:
    """Returns the findings whose fix was applied. A fix is applied whole or not at all.

    Each fix was checked alone, so an operator gets one, and the caller reviews again for the next.
    """
    chosen: dict[str, list[Edit]] = defaultdict(list)
    fixed: list[Finding] = []
    for finding in findings:
        edits = fix_of(finding)
        if not edits or any(_same_operator(finding, other) for other in fixed):
            continue
        if any(_overlap(edit, other) for edit in edits for other in chosen[edit.path]):
            continue
        if obstacle := _obstacle(edits, reviewed, disk):
            say(f"not fixed: {finding.path}:{finding.line} ({finding.rule}): {obstacle}")
            continue
        fixed.append(finding)
        for edit in edits:
            chosen[edit.path].append(edit)
    for path, edits in chosen.items():
        if edits:
            target = os.path.join(disk.root, path)
            replace_file(target, _edited(target, edits))
    return fixed


def replace_file(path: str, data: bytes) -> None:
    """Writes beside the file and renames, so that a full disk or an interrupt loses nothing."""
    if not os.path.isfile(path):
        with open(path, "wb") as file:
            file.write(data)
        return
    path = os.path.realpath(path)
    handle, temporary = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".gradvet-")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
        shutil.copymode(path, temporary)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise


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
        try:
            _edited(os.path.join(disk.root, path), [edit for edit in edits if edit.path == path])
        except UnicodeEncodeError as error:
            return f"the fix cannot be written in {error.encoding}, the encoding of {path}"
    return None


def _edited(path: str, edits: list[Edit]) -> bytes:
    with open(path, "rb") as file:
        text, mark, codec = decode_exactly(file.read())
    lines = _LINE.findall(text)
    for edit in sorted(edits, key=lambda edit: -edit.line):
        old = "".join(lines[edit.line - 1 : edit.end_line])
        found = _LINE_END.search(old) or _LINE_END.search(text)
        ending = found[0] if found else "\n"
        last = "" if old and not old.endswith(("\r", "\n")) else ending
        lines[edit.line - 1 : edit.end_line] = [edit.text.replace("\n", ending) + last] if edit.text else []
    return mark + "".join(lines).encode(codec)
