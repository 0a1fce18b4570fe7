"""Where a change broke a rule that was right, the author's own earlier line is a fix."""

from __future__ import annotations

from collections.abc import Iterator

from analyzers.events import VerdictEvent
from analyzers.repair.blame import Blame
from analyzers.repair.source import Source, Splice
from analyzers.syntax.tree import Span

#: To undo more than this is to undo the change, which is no advice.
MOST_LINES = 3


def reversions(event: VerdictEvent, blame: Blame) -> Iterator[Splice]:
    """Each small hunk among the statements that the rule ran, as it was at the base."""
    if event.change is None or event.base is None or event.before is None or event.before.is_wrong:
        return
    statements = blame.watch.statements
    for path in dict.fromkeys(one.span.path for one in statements if one.span.path):
        file = event.change.file(path)
        if file is None or file.old_path is None:
            continue
        source, old = Source(event.project, path), event.base.text(file.old_path).split("\n")
        for hunk in file.hunks:
            if not (0 < hunk.new_count <= MOST_LINES and 0 < hunk.old_count <= MOST_LINES):
                continue
            lines = Span.of_lines(path, hunk.new_start, hunk.new_start + hunk.new_count - 1)
            touched = [one for one in statements if meets(one.span, lines)]
            if touched and not any(map(blame.sharing.is_shared, touched)):
                text = "\n".join(old[hunk.old_start - 1 :][: hunk.old_count])
                yield Splice(path, source.starts[lines.line - 1], source.starts[lines.end_line] - 1, text)


def meets(one: Span, other: Span) -> bool:
    return one.path == other.path and one.line <= other.end_line and other.line <= one.end_line
