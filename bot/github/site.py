"""Which GitHub to talk to, and with which token."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from analyzers.errors import GradvetError

_PUBLIC = "https://github.com"
_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
_ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_REPOSITORY = r"(?P<repository>[\w.-]+/[\w.-]+)"
_SHORT_TARGET = re.compile(rf"{_REPOSITORY}#(?P<number>\d+)", re.ASCII)
_URL_TARGET = re.compile(
    rf"(?P<scheme>https?://)?(?P<host>[\w.:-]+)/{_REPOSITORY}/pull/(?P<number>\d+)([/?#].*)?", re.ASCII
)


@dataclass(frozen=True)
class Site:
    server_url: str
    api_url: str
    repository: str
    token: str | None = field(repr=False)

    @classmethod
    def configured(cls, repository: str, environment: Mapping[str, str]) -> Site:
        """The site that the runner's variables name; github.com if they are not set."""
        if not re.fullmatch(_REPOSITORY, repository):
            raise GradvetError(f"{repository!r} is not a repository's name; expected OWNER/REPO")
        server = (environment.get("GITHUB_SERVER_URL") or _PUBLIC).rstrip("/")
        api = (environment.get("GITHUB_API_URL") or _api_of(server)).rstrip("/")
        if urlsplit(api).scheme not in ("http", "https"):
            raise GradvetError("set GITHUB_API_URL to the API's address, starting with https://")
        return cls(server, api, repository, _token(environment, _TOKENS))


def take_environment() -> dict[str, str]:
    """A copy of the environment. The tokens leave the real one, so that no child process inherits them."""
    environment = dict(os.environ)
    for name in (*_TOKENS, *_ENTERPRISE_TOKENS):
        os.environ.pop(name, None)
    return environment


def parse_target(target: str, environment: Mapping[str, str]) -> tuple[Site, int]:
    """Reads `OWNER/REPO#N` or a URL. A token goes only to the host that it was set for."""
    match = _SHORT_TARGET.fullmatch(target.strip()) or _URL_TARGET.fullmatch(target.strip())
    if not match:
        raise GradvetError(f"expected OWNER/REPO#N or a pull request's URL, not {target!r}")
    site = Site.configured(match["repository"], environment)
    host = (match.groupdict().get("host") or "").lower().removeprefix("www.")
    if host and host not in (urlsplit(site.server_url).netloc or "github.com", urlsplit(site.api_url).netloc):
        server = _PUBLIC if host == "github.com" else f"{match['scheme'] or 'https://'}{host}"
        token = _token(environment, _ENTERPRISE_TOKENS) if server != _PUBLIC else None
        site = Site(server, _api_of(server), site.repository, token)
    return site, int(match["number"])


def _api_of(server: str) -> str:
    if server == _PUBLIC or server.endswith(".ghe.com"):
        return server.replace("://", "://api.")
    return f"{server}/api/v3"


def _token(environment: Mapping[str, str], names: tuple[str, ...]) -> str | None:
    for name in names:
        if token := environment.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", token):
                raise GradvetError(f"{name} holds a space or another character that no token has")
            return token
    return None
