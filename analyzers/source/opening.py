"""Opens the snapshot that a user's paths, or another process's locator, stand for."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Sequence

from analyzers.errors import GradvetError
from analyzers.source.git import Repository
from analyzers.source.on_disk import Folder, WorkingTree
from analyzers.source.snapshot import Snapshot
from analyzers.source.stored import Index, Revision


def reopen(locator: dict[str, str]) -> Snapshot:
    """The snapshot whose `locator()` this is. Needs nothing from the environment."""
    if locator["kind"] == "folder":
        return Folder(locator["root"], json.loads(locator["named"]), json.loads(locator["crowded"]))
    repository = Repository(locator["git_dir"], locator["root"] or None, json.loads(locator["env"]))
    if locator["kind"] == "revision":
        return Revision(repository, locator["id"])
    if locator["kind"] == "index":
        return Index(repository)
    return WorkingTree(repository, json.loads(locator["named"]))


def open_repository(folder: str | None = None) -> Repository:
    folder = _existing_folder(folder)
    repository = Repository.around(folder)
    if repository is None:
        raise GradvetError(f"{folder} is not in a git repository; `gradvet check PATH` works without one")
    return repository


def open_paths(
    paths: Sequence[str], repo: str | None = None, rev: str | None = None
) -> tuple[Snapshot, list[str]]:
    """A snapshot that holds `paths`, and those paths relative to it. No path means the folder itself.

    As with `git -C`, relative paths start from `repo`, or else from the current folder.
    """
    start = _existing_folder(repo)
    if rev is not None:
        return _open_revision(open_repository(start), rev, paths, start)
    nearby = _repository_around(start)
    if nearby and nearby.root is None and (repo is not None or not any(map(os.path.isabs, paths))):
        return _open_revision(nearby, "HEAD", paths, start)
    targets = [_on_disk(path, start) for path in paths] or [start]
    common = os.path.commonpath([path if os.path.isdir(path) else os.path.dirname(path) for path in targets])
    repository = nearby if common == start else _repository_around(common)
    if repository and repository.root:
        root = repository.root
        ignored = _ignored(repository, targets)
        # An interpreter's own folder can lie in an unrelated checkout, such as a version manager's.
        if not ignored or _holds(root, start):
            named = [_relative(_top_package(target, root), root) for target in ignored]
            return WorkingTree(repository, named), _inside(targets, root, start if repo else None)
    tops = [_top_package(target) for target in targets]
    needed = [os.path.dirname(top) if _is_package(top) or os.path.isfile(top) else top for top in tops]
    if repo is not None or (start != os.path.dirname(start) and _holds(start, common)):
        needed.append(start)
    root = os.path.commonpath(needed)
    folder = Folder(root, [_relative(top, root) for top in tops], _is_crowded(root) and root not in targets)
    return folder, _inside(targets, root, start if repo else None)


def _is_crowded(folder: str) -> bool:
    shared = (os.sep, os.path.expanduser("~"), os.environ.get("TMPDIR") or "/tmp")
    return folder.endswith(("site-packages", "dist-packages")) or folder in map(os.path.realpath, shared)


def _open_revision(
    repository: Repository, rev: str, paths: Sequence[str], start: str
) -> tuple[Snapshot, list[str]]:
    snapshot = Revision(repository, repository.commit(rev))
    found = []
    for path in paths or ["."]:
        spellings = [_relative(os.path.join(start, path), repository.root or start)]
        spellings.append(os.path.normpath(path).replace(os.sep, "/"))
        spelling = next((name for name in spellings if not name or snapshot.files(name)), None)
        if spelling is None:
            raise GradvetError(f"{path}: no such file or folder at {rev}")
        found.append(spelling)
    return snapshot, found


def _existing_folder(folder: str | None) -> str:
    if not os.path.isdir(folder or "."):
        raise GradvetError(f"{folder}: no such folder")
    return os.path.realpath(folder or ".")


def _repository_around(folder: str) -> Repository | None:
    return Repository.around(folder) if shutil.which("git") else None


def _on_disk(path: str, start: str) -> str:
    for candidate in (os.path.join(start, path), path):
        if os.path.islink(candidate) and not os.path.isdir(candidate):
            raise GradvetError(f"{path} is a symbolic link, and links are never followed; name its target")
        if os.path.isdir(candidate) or os.path.isfile(candidate):
            return os.path.realpath(candidate)
    raise GradvetError(f"{path}: no such file or folder")


def _ignored(repository: Repository, targets: list[str]) -> list[str]:
    inner = [target for target in targets if target != repository.root]
    if not inner or repository.attempt("check-ignore", "--", *inner).returncode != 0:
        return []
    return [target for target in inner if repository.attempt("check-ignore", "--", target).returncode == 0]


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def _top_package(target: str, limit: str | None = None) -> str:
    """The outermost package around `target`, or else `target`. One folder between may lack `__init__.py`."""
    top, gaps = target, 0
    folder = os.path.dirname(target)
    while gaps < 2 and folder not in (limit, os.path.dirname(folder)):
        top, gaps = (folder, 0) if _is_package(folder) else (top, gaps + 1)
        folder = os.path.dirname(folder)
    return top


def _holds(folder: str, path: str) -> bool:
    return os.path.commonpath([folder, path]) == folder


def _relative(path: str, root: str) -> str:
    relative = os.path.relpath(path, root).replace(os.sep, "/")
    return "" if relative == "." else relative


def _inside(targets: list[str], root: str, repo: str | None) -> list[str]:
    for target in targets:
        if repo is not None and not _holds(repo, target):
            raise GradvetError(f"{target} is outside --repo {repo}")
    return [_relative(target, root) for target in targets]
