"""Requests to GitHub's REST API, with retries that never repeat a write that arrived.

They use the standard library alone, so the Action settles most pull requests before it installs anything.
"""

from __future__ import annotations

import json
import math
import os
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request, UnknownHandler

from analyzers.errors import GradvetError
from bot import __version__
from bot.console import say
from bot.github.site import Site

TIMEOUT_SECONDS = 30
ATTEMPTS = 4
LONGEST_WAIT_SECONDS = 180
#: GitHub asks for this, and counts faster writing towards its secondary rate limit.
SECONDS_BETWEEN_WRITES = 1
_MOST_REDIRECTS = 5
_PAGE_SIZE = 100
_DEFAULT_RATE_LIMIT_WAIT = 60


class Refused(GradvetError):
    """A 403 or a 404: the token may not do this, or there is no such thing."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Invalid(GradvetError):
    """A 422: GitHub understood the request, and will not take it."""


class Unavailable(GradvetError):
    """Server errors, timeouts or rate limits outlasted our patience."""


def pause(seconds: float) -> None:
    time.sleep(seconds)


class Connection:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._headers = {"Accept": "application/vnd.github+json", "User-Agent": f"gradvet/{__version__}"}
        if site.token:
            self._headers["Authorization"] = f"Bearer {site.token}"
        trust = ssl.create_default_context(cafile=os.environ.get("REQUESTS_CA_BUNDLE") or None)
        # With no other handlers, redirects and errors come back as answers.
        self._opener = OpenerDirector()
        for handler in (ProxyHandler(), HTTPHandler(), HTTPSHandler(context=trust), UnknownHandler()):
            self._opener.add_handler(handler)
        self._last_write = -math.inf

    def get(self, path: str, needs: str, **query: str | int) -> Any:
        """`needs` is the permission to name if the token is refused."""
        return self._request("GET", path, needs, query, None, None)[1]

    def pages(self, path: str, needs: str, **query: str | int) -> Iterator[Any]:
        for page in count(1):
            paging = {**query, "per_page": _PAGE_SIZE, "page": page}
            headers, items = self._request("GET", path, needs, paging, None, None)
            yield from items
            if not items or 'rel="next"' not in headers.get("link", ""):
                return

    def write(
        self, verb: str, path: str, needs: str, body: object = None, arrived: Callable[[], bool] | None = None
    ) -> Any:
        """A write that must not be repeated gives `arrived`, which is asked when the outcome is unknown."""
        return self._request(verb, path, needs, {}, body, arrived)[1]

    def _request(
        self,
        verb: str,
        path: str,
        needs: str,
        query: dict[str, str | int],
        body: object,
        arrived: Callable[[], bool] | None,
    ) -> tuple[Mapping[str, str], Any]:
        trouble = ""
        for attempt in range(ATTEMPTS):
            try:
                status, headers, text = self._send(verb, path, query, body)
                if status < 300:
                    return headers, json.loads(text) if text else None
                trouble = f"{status} {self._message(text)}".strip()
            except (OSError, HTTPException, json.JSONDecodeError) as error:
                status, headers, trouble = 0, {}, str(getattr(error, "reason", type(error).__name__))
            wait = _rate_limit_wait(status, headers, trouble, attempt)
            if wait is None and 0 < status < 500:
                raise self._error(status, f"{verb} {path}", trouble, needs)
            if wait is None:
                pause(2**attempt)
                if arrived is not None and arrived():
                    return {}, None
            elif wait > LONGEST_WAIT_SECONDS or attempt == ATTEMPTS - 1:
                cure = "run again then" if self.site.token else "set GITHUB_TOKEN for a higher limit"
                raise Unavailable(f"GitHub's rate limit lasts another {wait:.0f} seconds; {cure}")
            else:
                say(f"GitHub's rate limit: waiting {wait:.0f} s.")
                pause(wait)
        raise Unavailable(f"{self.site.api_url} failed {ATTEMPTS} times on {verb} {path} ({trouble})")

    def _send(
        self, verb: str, path: str, query: dict[str, str | int], body: object
    ) -> tuple[int, Mapping[str, str], str]:
        """Follows redirects within the API's own address, which is all that the token is for."""
        url = self.site.api_url + path + (f"?{urlencode(query)}" if query else "")
        for _ in range(_MOST_REDIRECTS):
            status, headers, text = self._exchange(verb, url, body)
            if status not in (301, 302, 307, 308) or "location" not in headers:
                return status, headers, text
            url = urljoin(url, headers["location"])
            if urlsplit(url)[:2] != urlsplit(self.site.api_url)[:2]:
                raise GradvetError(
                    f"GitHub redirects {verb} {path} to {urlsplit(url).netloc}; if that is right,"
                    " set GITHUB_API_URL to it"
                )
        raise GradvetError(f"GitHub redirects {verb} {path} more than {_MOST_REDIRECTS} times")

    def _exchange(self, verb: str, url: str, body: object) -> tuple[int, Mapping[str, str], str]:
        request = Request(
            url, None if body is None else json.dumps(body).encode(), self._headers, method=verb
        )
        request.add_header("Content-Type", "application/json")
        if verb != "GET":
            time.sleep(max(self._last_write + SECONDS_BETWEEN_WRITES - time.monotonic(), 0))
            self._last_write = time.monotonic()
        with self._opener.open(request, timeout=TIMEOUT_SECONDS) as answer:
            headers = {name.lower(): value for name, value in answer.headers.items()}
            return answer.status, headers, answer.read().decode(errors="replace")

    def _message(self, text: str) -> str:
        try:
            data = json.loads(text)
            message = " ".join(map(str, [data["message"], *data.get("errors", [])]))
        except (ValueError, KeyError, TypeError):
            return ""
        return (message.replace(self.site.token, "***") if self.site.token else message)[:300]

    def _error(self, status: int, request: str, trouble: str, needs: str) -> GradvetError:
        if status == 401:
            return GradvetError(
                f"GitHub rejected the token ({trouble}); GITHUB_TOKEN must be a valid token"
                " with `contents: read` and `pull-requests: write`"
            )
        if status in (403, 404):
            lack = f"the token needs `{needs}`" if self.site.token else f"set GITHUB_TOKEN, with `{needs}`"
            doubt = "if it exists, " if status == 404 else ""
            return Refused(f"GitHub refused {request} ({trouble}); {doubt}{lack}", status)
        return (Invalid if status == 422 else GradvetError)(f"GitHub refused {request} ({trouble})")


def _rate_limit_wait(status: int, headers: Mapping[str, str], trouble: str, attempt: int) -> float | None:
    """None if this is not a rate limit."""
    if status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    if status == 429 or "rate limit" in trouble.lower():
        return min(_DEFAULT_RATE_LIMIT_WAIT << attempt, LONGEST_WAIT_SECONDS)
    return None
