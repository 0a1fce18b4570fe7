"""`gradvet init`: writes the workflows."""

from __future__ import annotations

import argparse
import json
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from analyzers.errors import GradvetError
from analyzers.source.on_disk import WorkingTree
from analyzers.source.opening import open_repository
from bot.console import say
from bot.settings import load_settings
from bot.workflows import PLACEHOLDER, workflows


def run(arguments: argparse.Namespace) -> int:
    uses = arguments.uses or _installed_from() or PLACEHOLDER
    if not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./-]+|\./[\w./-]*", uses):
        raise GradvetError(f"--uses takes OWNER/REPO@COMMIT or ./FOLDER, not {uses!r}")
    tree = WorkingTree(open_repository(arguments.repo))
    folder = Path(tree.root, ".github", "workflows")
    texts = workflows(uses, load_settings(tree.read), arguments.forks)
    for name, text in texts.items():
        if not arguments.force and tree.read(f".github/workflows/{name}") not in (None, text):
            raise GradvetError(f"{folder / name} exists, and is left alone; --force overwrites it")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
        say(f"Wrote {folder / name}")
    if uses == PLACEHOLDER:
        say("One step is left: on the `uses:` line, name the repository that holds gradvet, and a commit.")
    return 0


def _installed_from() -> str | None:
    """The repository and commit on GitHub that pip installed this from, if it did."""
    with suppress(metadata.PackageNotFoundError, ValueError, KeyError):
        origin = json.loads(metadata.distribution("gradvet").read_text("direct_url.json") or "{}")
        if match := re.search(r"[/@]github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", origin["url"]):
            return f"{match[1]}@{origin['vcs_info']['commit_id']}"
    return None
