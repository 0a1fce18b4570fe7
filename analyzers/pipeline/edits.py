"""What a change does to the head: the lines that it touches, and the names that it takes away."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from analyzers.directives import COMMENT_OR_DECORATOR, DIRECTIVE
from analyzers.limits import FILE_SIZE
from analyzers.source.change import Change, FileChange
from analyzers.source.modules import Modules
from analyzers.syntax.imports import imports_in, is_import
from analyzers.syntax.outline import DEFINITION, outline

#: First and last lines.
Ranges = list[tuple[int, int]]
WHOLE_FILE: Ranges = [(1, 10**9)]
#: Like a definition, it binds its name for as long as its first line stands.
ASSIGNMENT = re.compile(r"\w+ *(?::[^=\n]+)?=(?!=)")


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    """In order and apart, as `overlaps` needs them."""
    found: Ranges = []
    for first, last in sorted(ranges):
        if found and first <= found[-1][1]:
            found[-1] = found[-1][0], max(last, found[-1][1])
        else:
            found.append((first, last))
    return found


def overlaps(ranges: Ranges, line: int, end_line: int) -> bool:
    index = bisect_right(ranges, end_line, key=lambda one: one[0])
    return index > 0 and line <= ranges[index - 1][1]


def removed(file: FileChange | None) -> Ranges:
    hunks = file.hunks if file else []
    return [(hunk.old_start, hunk.old_start + hunk.old_count - 1) for hunk in hunks if hunk.old_count]


def touched(file: FileChange, old_text: str, text: str) -> Ranges:
    """The lines that are new or stand before a gap, and those whose hint or decorator came or went."""
    old, new = old_text.split("\n"), text.split("\n")
    found, below = [], 0
    for hunk in file.hunks:
        last = hunk.new_start + max(hunk.new_count - 1, 0)
        found.append((hunk.new_start, last))
        gone = old[hunk.old_start - 1 : hunk.old_start - 1 + hunk.old_count]
        added = new[hunk.new_start - 1 : hunk.new_start - 1 + hunk.new_count]
        lost_decorator = not added and any(line.lstrip().startswith("@") for line in gone)
        if lost_decorator or any(map(DIRECTIVE.search, [*gone, *added])):
            below = max(below, last)
            while below < len(new) and COMMENT_OR_DECORATOR.match(new[below]):
                below += 1
            # A hint beside code is about that code alone.
            if not added or COMMENT_OR_DECORATOR.match(added[-1]):
                found.append((below + 1, below + 1))
    return merged(found)


def lost_names(file: FileChange, old_text: str) -> set[str]:
    """The names that a statement at the base bound or amended, and that it may not any more."""
    if file.old_path is None or len(old_text) > FILE_SIZE or not (gaps := removed(file)):
        return set()
    names: set[str] = set()
    units = outline(file.old_path, old_text)
    imported = {name for unit in units if is_import(unit) for name in unit.defines}
    for unit in units:
        if not overlaps(gaps, unit.line, unit.end_line):
            continue
        if is_import(unit):
            names |= {
                one.alias for one in imports_in(unit) if any(overlaps(gaps, at, at) for at in one.lines)
            }
        elif overlaps(gaps, unit.line, unit.line) or not (
            DEFINITION.match(unit.code) or ASSIGNMENT.match(unit.code)
        ):
            # `ad.defjvp(...)` calls into a module; it does not amend it.
            names |= {*unit.defines, *(name for name in unit.amends if name not in imported)}
    return names


def redirected_imports(change: Change, file: FileChange, text: str) -> Iterator[tuple[int, int]]:
    """In a file that has moved, the imports that now name another file than they did."""
    if not (file.path and file.old_path and file.path != file.old_path and file.path.endswith(".py")):
        return
    base, head = Modules(change.base), Modules(change.head)
    for unit in outline(file.path, text) if len(text) <= FILE_SIZE else ():
        for one in imports_in(unit):
            sides = []
            for modules, path in ((base, file.old_path), (head, file.path)):
                module = modules.source(path, one.module, one.level)
                sides.append(((one.member and modules.submodule(module, one.member)) or module).path)
            target = change.file(sides[1] or "")
            if sides[0] != (target.old_path if target else sides[1]):
                yield one.lines[0], one.lines[0]
