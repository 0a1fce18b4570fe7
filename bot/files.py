"""Writes the user's files, so that a failure loses nothing and only the content changes."""

from __future__ import annotations

import os
import shutil
import stat
import tempfile
from collections.abc import Mapping
from pathlib import Path

from analyzers.errors import GradvetError
from bot.console import say


def is_read_only(path: str) -> bool:
    """Root may write to anything, but the mode still says what the user wants."""
    return not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222)


def replace_files(root: str, contents: Mapping[str, bytes]) -> None:
    """All of them or none. The keys are paths from `root`."""
    written: dict[str, bytes] = {}
    try:
        for path, data in contents.items():
            old = Path(root, path).read_bytes()
            replace_file(os.path.join(root, path), data)
            written[path] = old
    except BaseException as error:
        for done, old in written.items():
            try:
                replace_file(os.path.join(root, done), old)
            except OSError as trouble:
                say(f"changed {done}, and cannot put it back: {trouble.strerror}")
        if isinstance(error, OSError):
            raise GradvetError(f"cannot write {path}: {error.strerror}") from None
        raise


def replace_file(path: str, data: bytes) -> None:
    if not os.path.isfile(path):
        Path(path).write_bytes(data)
        return
    try:
        if os.stat(path).st_nlink > 1 or not _swapped_in(os.path.realpath(path), data):
            _overwrite(path, data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None  # Not the temporary file's name.


def _swapped_in(path: str, data: bytes) -> bool:
    """Writes beside the file and renames, which no crash can leave half done.

    False if we may not write to the folder, or give a file this one's owner.
    """
    old, temporary = os.stat(path), None
    try:
        handle, temporary = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".gradvet-")
        with os.fdopen(handle, "wb") as file:
            file.write(data)
        new = os.stat(temporary)
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(temporary, old.st_uid, old.st_gid)
        shutil.copystat(path, temporary)
        os.utime(temporary)
        os.replace(temporary, path)
        temporary = None
    except PermissionError:
        return False
    finally:
        if temporary:
            os.chmod(temporary, stat.S_IWUSR)
            os.unlink(temporary)
    return True


def _overwrite(path: str, data: bytes) -> None:
    old = Path(path).read_bytes()

    def put(content: bytes) -> None:
        with open(path, "r+b") as file:  # Not emptied first, so the old content keeps its room on the disk.
            file.write(content)
            file.truncate()

    try:
        put(data)
    except BaseException:
        put(old)
        raise
