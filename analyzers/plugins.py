"""Rules and dialects that installed packages add. The reviewed repository can add none."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from analyzers.errors import GradvetError


@cache
def plugin_folders(search_path: tuple[str, ...]) -> list[str]:
    """The metadata folders that mention a gradvet group. Importing `importlib.metadata` to find that there
    are none would be a quarter of a run on a change with no gradient code."""
    here, found = os.path.realpath(os.curdir), []
    for folder in search_path:
        with suppress(OSError):
            for name in os.listdir(folder) if os.path.realpath(folder) != here else []:
                if name.endswith("-info") and mentions_gradvet(
                    os.path.join(folder, name, "entry_points.txt")
                ):
                    found.append(os.path.join(folder, name))
    return found


def mentions_gradvet(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return b"[gradvet." in file.read()
    return False


def installed(group: str, what: str, is_valid: Callable[[Any], bool]) -> list[Any]:
    """The objects in an entry point group, each of which must be `what`."""
    loaded = {}
    for folder in plugin_folders(tuple(sys.path)):
        from importlib.metadata import Distribution

        for point in Distribution.at(folder).entry_points.select(group=group):
            try:
                loaded[point.value] = point.load()
            except Exception as error:
                raise GradvetError(f"the installed plugin `{point.name}` does not load: {error}") from error
            if not is_valid(loaded[point.value]):
                raise GradvetError(f"the installed plugin `{point.name}` is not {what}")
    return list(loaded.values())
