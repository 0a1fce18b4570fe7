"""Which statements may declare an operator that a run is about.

It reads only text, and decides whether a worker starts.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache

from analyzers.catalog import PYTHON, all_dialects
from analyzers.interpreter.reach import Graph, Node, Place
from analyzers.pipeline.calls import altered_calls, called_places
from analyzers.pipeline.edits import (
    WHOLE_FILE,
    Ranges,
    lost_names,
    merged,
    redirected_imports,
    touched,
)
from analyzers.pipeline.native import native_users
from analyzers.pipeline.users import FromChange, from_operators, is_only_tests
from analyzers.source.change import Change, FileChange, Hunk
from analyzers.source.kinds import DECLARATION_MARKERS, declares_operators
from analyzers.source.modules import Modules
from analyzers.source.snapshot import Snapshot, is_under


def code_suffixes() -> tuple[str, ...]:
    return tuple(dict.fromkeys(suffix for entry in all_dialects() for suffix in entry.suffixes))


def is_excluded(path: str, patterns: Sequence[str]) -> bool:
    """A pattern matches a whole path, or a folder that holds it."""
    cleaned = [pattern.removeprefix("./").strip("/") for pattern in patterns]
    return any(
        is_under(path, one) or fnmatchcase(path, one) or fnmatchcase(path, f"{one}/*")
        for pattern in cleaned
        for one in {pattern, pattern.removeprefix("**/")}
    )


@dataclass
class Selection:
    #: The statements in which to look for operators.
    candidates: dict[str, Ranges] = field(default_factory=dict)
    #: The lines that changed, and the statements that name something that is gone.
    touched: dict[str, Ranges] = field(default_factory=dict)
    #: The definitions whose calls changed.
    called: dict[str, Ranges] = field(default_factory=dict)


class Selector:
    def __init__(self, snapshot: Snapshot, exclude: Sequence[str] = ()) -> None:
        self.snapshot, self.exclude = snapshot, exclude
        self.text = cache(lambda path: snapshot.read(path) or "")
        self.declares = cache(lambda path: declares_operators(path, self.text(path)))

    def marked(self, suffixes: Sequence[str], under: Sequence[str] = ()) -> list[str]:
        """The files that may declare operators."""
        entries = [entry for entry in all_dialects() if set(entry.suffixes) & set(suffixes)]
        markers = {marker for entry in entries for marker in entry.markers}
        markers.update(DECLARATION_MARKERS if ".py" in suffixes else ())
        found = self.snapshot.search(sorted(markers), suffixes, under if all(under) else ())
        return [path for path in found if not is_excluded(path, self.exclude) and self.declares(path)]

    def of_change(self, change: Change) -> Selection:
        lines: dict[str, Ranges] = {}
        lost: dict[str, set[str]] = {}
        for file in change.files:
            old = (change.base.read(file.old_path) or "") if file.old_path else ""
            lost[file.path or file.old_path or ""] = lost_names(file, old)
            if file.old_path and file.old_path != file.path and file.old_path.endswith(".py"):
                everything = Hunk(1, old.count("\n") + 1, 0, 0)
                lost[file.old_path] = lost_names(FileChange(None, file.old_path, [everything]), old)
            if file.path:
                text = self.text(file.path)
                lines[file.path] = merged(
                    [*touched(file, old, text), *redirected_imports(change, file, text)]
                )
        gone = {file.old_path for file in change.files if file.old_path and file.old_path not in lines}
        graph = Graph(Modules(self.snapshot, gone), self.text, lost)
        selection = self.users(graph, lines)
        calls: list[Node] = []
        for file in change.files:
            if file.path and file.path.endswith(".py") and not is_excluded(file.path, self.exclude):
                if is_only_tests(file.path, self.text(file.path)):
                    continue
                gaps = [(hunk.new_start, hunk.new_start) for hunk in file.hunks if not hunk.new_count]
                calls += altered_calls(graph, file.path, lines[file.path], gaps)
        selection.called = by_file(one for one in called_places(graph, calls) if self.declares(one.path))
        selection.candidates = joined(selection.candidates, selection.called)
        return selection

    def of_files(self, paths: Sequence[str]) -> Selection:
        """What uses any code in these files."""
        return self.users(Graph(Modules(self.snapshot), self.text), dict.fromkeys(paths, WHOLE_FILE))

    def users(self, graph: Graph, lines: dict[str, Ranges]) -> Selection:
        """The statements that may declare an operator, and that lead to these lines or to a lost name."""
        changed = {*lines, *graph.lost, *graph.modules.gone}
        python = sorted(path for path in changed if path.endswith(PYTHON))
        homes = cache(lambda: self.marked(PYTHON))
        found, orphans = FromChange(graph, lines, homes).users(python) or from_operators(
            graph, homes(), lines
        )
        suffixes = [one for one in code_suffixes() if one not in PYTHON]
        native, broken, is_whole = native_users(graph, sorted(changed.difference(python)), lines, suffixes)
        if not is_whole:
            native = [Place(path, *WHOLE_FILE[0]) for path in self.marked(suffixes)]
        candidates = by_file(one for one in [*found, *native] if self.declares(one.path))
        return Selection(candidates, joined(lines, by_file([*orphans, *broken])))


def by_file(places: Iterable[Place]) -> dict[str, Ranges]:
    found = defaultdict(list)
    for path, line, end_line in places:
        found[path].append((line, end_line))
    return {path: merged(ranges) for path, ranges in found.items()}


def joined(first: dict[str, Ranges], second: dict[str, Ranges]) -> dict[str, Ranges]:
    return {path: merged([*first.get(path, ()), *second.get(path, ())]) for path in {**first, **second}}
