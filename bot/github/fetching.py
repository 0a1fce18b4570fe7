"""Fetches single commits into a bare repository. Nothing of a pull request is ever checked out."""

from __future__ import annotations

import base64
import os
import re
from pathlib import Path

from analyzers.errors import GradvetError
from analyzers.source.git import Repository, complaint, require_recent_git, run_git
from bot.github import connection
from bot.github.site import Site

_ATTEMPTS = 3
_TIMEOUT_SECONDS = 600
_REFUSALS = re.compile(
    r"authentication|username|error: 40[134]|not found|not our ref|does not appear|unadvertised",
    re.IGNORECASE,
)


def fetch(site: Site, commits: list[str], folder: str) -> Repository:
    return _fetch(site, commits, folder, "--depth=1")


def find_merge_base(site: Site, base: str, head: str, folder: str) -> str:
    """From the history alone, without its files, for when GitHub will not compare the two."""
    return _fetch(site, [base, head], folder, "--filter=tree:0").merge_base(base, head)


def _fetch(site: Site, commits: list[str], folder: str, extent: str) -> Repository:
    if not all(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit) for commit in commits):
        raise GradvetError(f"GitHub named a commit that is not a commit id: {commits}")
    # The Action's second step finds what its first one fetched.
    receipt = Path(folder, "-".join(["fetched", *commits]))
    if receipt.exists():
        return Repository(folder)
    require_recent_git()  # An older one would drop the token in silence.
    algorithm = "sha1" if len(commits[0]) == 40 else "sha256"
    created = run_git("init", "--bare", "--template=", f"--object-format={algorithm}", folder)
    if created.returncode:
        raise GradvetError(f"cannot make a temporary repository: {complaint(created)}")
    repository = Repository(folder)
    url = f"{site.server_url}/{site.repository}"
    command = ("fetch", "--quiet", extent, "--no-tags", "--no-auto-gc", "--", url, *dict.fromkeys(commits))
    for attempt in range(_ATTEMPTS):
        result = repository.attempt(*command, env=_configuration(site), timeout=_TIMEOUT_SECONDS)
        if result.returncode == 0:
            receipt.touch()
            return repository
        if _REFUSALS.search(complaint(result)):
            raise GradvetError(f"cannot fetch {url} ({complaint(result)}); the token needs `contents: read`")
        connection.pause(2**attempt)
    raise GradvetError(f"cannot fetch {url} ({complaint(result)})")


def _configuration(site: Site) -> dict[str, str]:
    """Settings for this one process. Unlike a command line or a file, its environment is private."""
    settings = [("protocol.version", "2"), ("fetch.unpackLimit", "1")]
    if site.token and site.server_url.startswith(("https://", "http://")):
        credentials = base64.b64encode(f"x-access-token:{site.token}".encode()).decode()
        header = f"http.{site.server_url}/.extraHeader"
        settings += [(header, ""), (header, f"Authorization: Basic {credentials}"), ("credential.helper", "")]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for index, (key, value) in enumerate(settings, first):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return environment
