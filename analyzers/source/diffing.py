"""Builds a `Change`. git says which files differ; which lines differ is worked out from decoded text."""

from __future__ import annotations

import os
import re
from functools import cached_property

from analyzers.errors import GradvetError
from analyzers.source.change import Change, FileChange, Hunk
from analyzers.source.git import Repository, complaint, run_git
from analyzers.source.on_disk import WorkingTree
from analyzers.source.snapshot import Snapshot
from analyzers.source.stored import Index, Revision, is_file_mode

#: The path in the head and the path in the base.
_Pair = tuple[str | None, str | None]

_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", f"-O{os.devnull}")
_HUNK_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_MOST_RENAME_CANDIDATES = 200


def open_change(
    repository: Repository, base: str | None = None, head: str | None = None, staged: bool = False
) -> Change:
    """From the merge base of `base` to `head`, the index or the working tree.

    `base` defaults to the default branch, or to HEAD for what is staged.
    """
    if head is None and repository.root is None:
        if staged or base is None:
            raise GradvetError(f"{repository.git_dir} has no working tree; name a revision with --head")
        head = "HEAD"
    if head is not None:
        tip, base = repository.commit(head), base or repository.default_branch()
        return between(repository, repository.merge_base(base, head), tip, base)
    if base is None and repository.find_commit("HEAD") is None:
        return _uncommitted(repository, repository.empty_tree(), "an empty repository", staged)
    base, merging = base or ("HEAD" if staged else repository.default_branch()), repository.merging()
    start = repository.merge_base(base, "HEAD", merging)
    change = _uncommitted(repository, start, _name(base, start), staged)
    if merging and repository.commit(base) == repository.commit("HEAD"):
        change.others = [_uncommitted(repository, other, None, staged) for other in merging]
        change.base_name = " and ".join([_name(base, start), *(_name("MERGE_HEAD", one) for one in merging)])
    return change


def between(repository: Repository, base: str, head: str, base_ref: str = "") -> Change:
    """From one commit to another, both by full id, with no search for a merge base."""
    pairs = _differing(repository, base, head)
    return _change(Revision(repository, base), Revision(repository, head), pairs, _name(base_ref, base))


def _name(ref: str, commit: str) -> str:
    short = ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")
    return commit[:10] if commit.startswith(short) else f"{short} at {commit[:10]}"


def _uncommitted(repository: Repository, start: str, name: str | None, staged: bool) -> Change:
    old = Revision(repository, start)
    if staged:
        return _change(old, Index(repository), _differing(repository, "--cached", start), name)
    new = WorkingTree(repository)
    untracked = repository.records("ls-files", "-z", "--others", "--exclude-standard")
    return _change(old, new, _with_untracked(_differing(repository, start), untracked, old, new), name)


def diff_texts(old: str, new: str) -> list[Hunk]:
    """The hunks that git, with its default settings, finds between two texts."""
    old, new = (text if text.endswith("\n") or not text else text + "\n" for text in (old, new))
    if old == new:
        return []
    if not old or not new:
        return [Hunk(int(bool(old)), old.count("\n"), int(bool(new)), new.count("\n"))]
    import tempfile

    with tempfile.TemporaryDirectory(prefix="gradvet-") as folder:
        for name, text in (("old", old), ("new", new)):
            with open(os.path.join(folder, name), "wb") as file:
                file.write(text.encode(errors="backslashreplace"))
        shape = ("-U0", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic", "--text")
        unconfigured = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": os.devnull}
        result = run_git("diff", "--no-index", *_PLAIN, *shape, "old", "new", cwd=folder, env=unconfigured)
    if result.returncode != 1:
        raise GradvetError(f"git diff failed: {complaint(result)}")
    return [Hunk(*(int(number or 1) for number in header)) for header in _HUNK_HEADER.findall(result.stdout)]


class _LazyFileChange(FileChange):
    """Most changed files hold no gradient code, so nobody asks for their lines."""

    def __init__(self, path: str | None, old_path: str | None, base: Snapshot, head: Snapshot) -> None:
        self.path = path
        self.old_path = old_path
        self._sides = (base, old_path), (head, path)

    @cached_property
    def hunks(self) -> list[Hunk]:  # type: ignore[override]
        old, new = ((side.read(path) or "") if path else "" for side, path in self._sides)
        return diff_texts(old, new)


def _change(base: Snapshot, head: Snapshot, pairs: list[_Pair], name: str | None) -> Change:
    ordered = sorted(set(pairs), key=lambda pair: pair[0] or pair[1] or "")
    return Change(
        base, head, [_LazyFileChange(path, old_path, base, head) for path, old_path in ordered], name
    )


def _differing(repository: Repository, *sides: str) -> list[_Pair]:
    options = ("--raw", "-z", "-l2000", "--ignore-submodules=all", *_PLAIN)
    try:
        records = iter(repository.records("diff", *options, "--find-renames=50%", *sides, "--"))
    except GradvetError:
        # A clone may leave out large files. Only the search for inexact renames would read them.
        records = iter(repository.records("diff", *options, "--find-renames=100%", *sides, "--"))
    pairs: list[_Pair] = []
    for description in records:
        old_mode, new_mode, _, _, status = description.removeprefix(":").split()
        old_path = next(records)
        path = next(records) if status[0] in "RC" else old_path
        if status == "U":
            raise GradvetError(f"{path} has a merge conflict; resolve it and run `git add`")
        if is_file_mode(old_mode) or is_file_mode(new_mode):
            pairs.append(
                (path if is_file_mode(new_mode) else None, old_path if is_file_mode(old_mode) else None)
            )
    return pairs


def _with_untracked(pairs: list[_Pair], untracked: list[str], base: Snapshot, head: Snapshot) -> list[_Pair]:
    """Adds the new files. git does not see that one is a tracked file moved with plain `mv`."""
    added = {path for path in untracked if head.exists(path)}
    moved: list[_Pair] = []
    lines: dict[str, set[str]] = {}
    for path, old_path in pairs:
        if path is None and old_path is not None:
            path = old_path if old_path in added else _most_like(old_path, added, base, head, lines)
            added.discard(path or "")
        moved.append((path, old_path))
    return [*moved, *((path, None) for path in added)]


def _most_like(
    old_path: str, added: set[str], base: Snapshot, head: Snapshot, lines: dict[str, set[str]]
) -> str | None:
    name, suffix = os.path.basename(old_path), os.path.splitext(old_path)[1]
    candidates = [path for path in added if os.path.splitext(path)[1] == suffix]
    if len(candidates) > _MOST_RENAME_CANDIDATES:
        candidates = [path for path in candidates if os.path.basename(path) == name]
    if not candidates:
        return None
    old = _distinct_lines(base, old_path)
    lines.update({path: _distinct_lines(head, path) for path in candidates if path not in lines})
    share, best = max(
        (len(old & lines[path]) / max(len(old), len(lines[path]), 1), path) for path in candidates
    )
    return best if share >= 0.5 else None


def _distinct_lines(snapshot: Snapshot, path: str) -> set[str]:
    return set((snapshot.read(path) or "").split("\n")) - {""}
