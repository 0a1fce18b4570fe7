"""Runs git, the same way whatever the user's settings and environment say."""

from __future__ import annotations

import os
import re
import subprocess
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import IO, cast

from analyzers.errors import GradvetError

#: The first to take settings from the environment, which is how a fetch gets its token.
LEAST_VERSION = (2, 31)
_SETTINGS = (
    "core.fsmonitor=false",
    # Small windows and few threads keep git inside the memory limit that it inherits from a worker.
    "core.packedGitWindowSize=32m",
    "core.packedGitLimit=256m",
    "grep.threads=4",
    "grep.fullName=true",
    "submodule.recurse=false",
    "diff.autoRefreshIndex=true",
)
_KEPT_VARIABLES = ("GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_CEILING_", "GIT_SSL_", "GIT_SSH", "GIT_PROXY_")
#: What git needs in a worker, whose environment is empty, to see the same files.
_CARRIED_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "SYSTEMROOT")


def run_git(
    *arguments: str,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            _command(arguments),
            cwd=cwd,
            env=_environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
    except FileNotFoundError:
        raise GradvetError("git is not installed, or is not on PATH") from None
    except subprocess.TimeoutExpired:
        raise GradvetError(f"git gave no answer in {timeout:.0f} seconds") from None


def require_recent_git() -> None:
    found = re.search(r"(\d+)\.(\d+)", run_git("--version").stdout.decode(errors="replace"))
    if found and (int(found[1]), int(found[2])) < LEAST_VERSION:
        least = ".".join(map(str, LEAST_VERSION))
        raise GradvetError(f"git {found[0]} is too old; gradvet needs git {least} or later")


def complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    """The line of git's error output that names the cause."""
    lines = result.stderr.decode(errors="replace").strip().splitlines() or [
        f"exit status {result.returncode}"
    ]
    line = next((line for line in lines if line.startswith(("fatal: ", "error: "))), lines[-1])
    return line.removeprefix("fatal: ").removeprefix("error: ")


def _command(arguments: tuple[str, ...]) -> list[str]:
    return ["git", *(part for setting in _SETTINGS for part in ("-c", setting)), *arguments]


def _environment(extra: Mapping[str, str] | None) -> dict[str, str]:
    # A hook sets GIT_DIR and others for its own repository, which need not be the one that we read.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }
    return {
        **inherited,
        "LC_ALL": "C",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
        **(extra or {}),
    }


class Repository:
    """A git directory, with the root of its working tree unless it is bare."""

    def __init__(self, git_dir: str, root: str | None = None, env: Mapping[str, str] | None = None) -> None:
        self.git_dir = git_dir
        self.root = root
        self.env = {name: os.environ[name] for name in _CARRIED_VARIABLES if name in os.environ}
        self.env.update(env or {})
        self._location = (f"--git-dir={git_dir}", *([f"--work-tree={root}"] if root else []))
        self._reader: tuple[int, subprocess.Popen[bytes]] | None = None
        self._lock = threading.Lock()

    @classmethod
    def around(cls, folder: str) -> Repository | None:
        """The repository that holds `folder`, or None if it is outside git."""
        result = run_git("rev-parse", "--absolute-git-dir", "--show-toplevel", cwd=folder)
        git_dir, _, root = os.fsdecode(result.stdout).removesuffix("\n").partition("\n")
        if not git_dir:
            if b"not a git repository" in result.stderr:
                return None
            if b"safe.directory" in result.stderr:
                cure = "add it with `git config --global --add safe.directory PATH` if you trust it"
                raise GradvetError(f"git: {complaint(result)}; {cure}")
            raise GradvetError(f"git cannot open {folder}: {complaint(result)}")
        # `git commit -a` shows its hooks the commit through an index of its own.
        index = os.path.realpath(os.environ.get("GIT_INDEX_FILE") or os.sep)
        env = {"GIT_INDEX_FILE": index} if index.startswith(os.path.realpath(git_dir) + os.sep) else {}
        return cls(git_dir, os.path.realpath(root) if root else None, env)

    def attempt(
        self, *arguments: str, env: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        cwd = self.root or self.git_dir
        return run_git(*self._location, *arguments, cwd=cwd, env={**self.env, **(env or {})}, timeout=timeout)

    def output(self, *arguments: str, allow: int = 0) -> str:
        result = self.attempt(*arguments)
        if result.returncode not in (0, allow):
            require_recent_git()  # Asked only now, so that a run that works pays nothing.
            raise GradvetError(f"git {arguments[0]} failed: {complaint(result)}")
        return os.fsdecode(result.stdout)

    def records(self, *arguments: str, allow: int = 0) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.output(*arguments, allow=allow).split("\0")[:-1]

    def object(self, name: str) -> tuple[str, bytes] | None:
        """An object's id and content, through one long-lived `git cat-file`."""
        if "\n" in name or "\0" in name:
            return None
        with self._lock:
            process = self._cat_file()
            requests, replies = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
            try:
                os.write(requests.fileno(), os.fsencode(name) + b"\n")
                header = replies.readline().split()
                if header and not header[-1].isdigit():
                    return None
                if header:
                    return header[0].decode(), replies.read(int(header[-1]) + 1)[:-1]
            except BrokenPipeError:
                pass
            except BaseException:
                self._reader = None  # Half a reply is still in the pipe.
                raise
            # git exits on some names that it cannot resolve, such as `@{upstream}` with none set.
            self._reader = None
            return None

    def _cat_file(self) -> subprocess.Popen[bytes]:
        if self._reader is None or self._reader[0] != os.getpid():  # A fork must not share the pipes.
            process = subprocess.Popen(
                _command((*self._location, "cat-file", "--batch")),
                cwd=self.root or self.git_dir,
                env=_environment(self.env),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            self._reader = os.getpid(), process
            weakref.finalize(self, _stop, *self._reader)
        return self._reader[1]

    def find_commit(self, ref: str) -> str | None:
        named = self.object(ref)  # In two steps, since a suffix would change what `:/text` means.
        commit = named and self.object(named[0] + "^{commit}")
        return commit[0] if commit else None

    def commit(self, ref: str) -> str:
        commit = self.find_commit(ref)
        if commit and self.find_commit(f"refs/heads/{ref}") not in (None, commit):
            raise GradvetError(f"{ref!r} is both a tag and a branch; write heads/{ref} or tags/{ref}")
        if commit is None:
            cure = "; this clone is shallow, so run `git fetch --unshallow`" if self.is_shallow() else ""
            raise GradvetError(f"unknown revision {ref!r} in {self.root or self.git_dir}{cure}")
        return commit

    def is_shallow(self) -> bool:
        return self.output("rev-parse", "--is-shallow-repository").strip() == "true"

    def empty_tree(self) -> str:
        return self.output("hash-object", "-t", "tree", "--stdin").strip()

    def default_branch(self) -> str:
        """By its full name, which no tag can shadow."""
        remote = [f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master")]
        local = [f"refs/heads/{name}" for name in ("main", "master", "trunk", "develop")]
        for ref in [*remote, *local] if self.root else ["HEAD", *local]:
            if self.find_commit(ref):
                return ref
        refs = self.output(
            "for-each-ref", "--count=2", "--format=%(refname)", "refs/heads", "refs/remotes"
        ).split()
        # A clone's one branch is whichever was fetched, and comparing it with itself would pass anything.
        if self.output("remote").strip() or os.path.exists(os.path.join(self.git_dir, "FETCH_HEAD")):
            raise GradvetError(
                "this clone has no default branch to compare with; fetch one and name it with --base"
            )
        if len(refs) == 1:
            return refs[0]
        raise GradvetError("cannot tell which branch is the default one; name it with --base")

    def merging(self) -> list[str]:
        """The commits that a merge in progress brings in."""
        try:
            with open(os.path.join(self.git_dir, "MERGE_HEAD"), encoding="ascii") as file:
                return file.read().split()
        except FileNotFoundError:
            return []

    def merge_base(self, base: str, head: str, merging: Sequence[str] = ()) -> str:
        """With `merging`, that of `base` and the merge that is being made."""
        commits = self.commit(base), self.commit(head), *merging
        if commits[0] == commits[1]:
            return commits[0]
        if found := self.output("merge-base", *commits, allow=1).strip():
            return found
        if self.is_shallow():
            raise GradvetError(
                f"this shallow clone holds no merge base of {base} and {head}; run `git fetch --unshallow`"
            )
        raise GradvetError(f"{base} and {head} have no history in common; choose another --base")


def _stop(owner: int, process: subprocess.Popen[bytes]) -> None:
    if owner == os.getpid():
        process.kill()
        with process:  # Closes the pipes and waits.
            pass
