"""The few things that gradvet asks of one repository on GitHub, as plain data."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Literal
from urllib.parse import quote

from analyzers.errors import GradvetError
from analyzers.source.decoding import decode
from bot.github.connection import Connection, Invalid, Refused, Unavailable
from bot.github.site import Site

#: GitHub keeps comments in the conversation under `issues`, and comments on lines under `pulls`.
Place = Literal["issues", "pulls"]

MOST_LISTED_FILES = 3000
_READ, _WRITE, _CONTENTS = "pull-requests: read", "pull-requests: write", "contents: read"


class Role(IntEnum):
    NONE = 0
    TRIAGE = 1
    WRITE = 2


_ROLES = {"triage": Role.TRIAGE, "write": Role.WRITE, "maintain": Role.WRITE, "admin": Role.WRITE}


@dataclass(frozen=True)
class Pull:
    number: int
    title: str
    body: str
    author: str
    head: str
    head_repository: str
    base: str
    labels: tuple[str, ...]
    base_branch: str = ""

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Pull:
        return cls(
            number=data["number"],
            title=data.get("title") or "",
            body=data.get("body") or "",
            author=login_of(data.get("user")),
            head=data["head"]["sha"],
            head_repository=(data["head"].get("repo") or {}).get("full_name", ""),
            base=data["base"]["sha"],
            labels=tuple(label["name"] for label in data.get("labels") or ()),
            base_branch=data["base"].get("ref") or "",
        )

    def has_label(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.labels)


@dataclass(frozen=True)
class ChangedFile:
    path: str
    old_path: str
    #: Missing for a binary file and for a large diff.
    patch: str | None


@dataclass(frozen=True)
class Comment:
    id: int
    place: Place
    author: str
    body: str
    reply_to: int | None = None
    #: The path, first line and last line that it stands on now; None if it is outdated or not inline.
    lines: tuple[str, int, int] | None = None

    @classmethod
    def from_json(cls, data: dict[str, Any], place: Place) -> Comment:
        line = data.get("line")
        lines = (data["path"], data.get("start_line") or line, line) if line else None
        author = login_of(data.get("user"))
        return cls(data["id"], place, author, data.get("body") or "", data.get("in_reply_to_id"), lines)


def login_of(user: dict[str, Any] | None) -> str:
    """A deleted account is null."""
    return str((user or {}).get("login", ""))


def is_bot(user: dict[str, Any] | None) -> bool:
    return (user or {}).get("type") == "Bot" or login_of(user).endswith("[bot]")


class Client:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._api = Connection(site)
        self._repo = f"/repos/{site.repository}"

    @cached_property
    def login(self) -> str | None:
        """Whose token this is; None for the token of a workflow or an app, which may not ask."""
        if not self.site.token:
            return None
        try:
            return login_of(self._api.get("/user", "read:user"))
        except Refused:
            return None

    def pull(self, number: int) -> Pull:
        return Pull.from_json(self._api.get(f"{self._repo}/pulls/{number}", _READ))

    def open_pulls(self, owner: str, branch: str) -> list[Pull]:
        found = self._api.pages(f"{self._repo}/pulls", _READ, state="open", head=f"{owner}:{branch}")
        return list(map(Pull.from_json, found))

    def state_of(self, number: int) -> str | None:
        try:
            data = self._api.get(f"{self._repo}/pulls/{int(number)}", _READ)
        except GradvetError:
            return None
        return "merged" if data.get("merged") or data.get("merged_at") else str(data["state"])

    def files(self, number: int) -> list[ChangedFile] | None:
        """None if GitHub gives up on a heavy diff."""
        try:
            listed = list(self._api.pages(f"{self._repo}/pulls/{number}/files", _READ))
        except (Invalid, Unavailable):
            return None
        return [
            ChangedFile(
                file["filename"], file.get("previous_filename") or file["filename"], file.get("patch")
            )
            for file in listed
        ]

    def merge_base(self, pull: Pull) -> str | None:
        """None if GitHub gives up on a heavy diff."""
        path = f"{self._repo}/compare/{pull.base}...{pull.head}"
        try:
            return str(self._api.get(path, _CONTENTS, per_page=1)["merge_base_commit"]["sha"])
        except (Invalid, Unavailable):
            return None

    def base_tip(self, pull: Pull) -> str:
        """`pull.base` moves only when the author pushes. It stands in for a branch that is gone."""
        try:
            ref = self._api.get(f"{self._repo}/git/ref/heads/{quote(pull.base_branch)}", _CONTENTS)
        except Refused as error:
            if error.status == 404:
                return pull.base
            raise
        return str(ref["object"]["sha"])

    def read(self, path: str, commit: str) -> str | None:
        try:
            data = self._api.get(f"{self._repo}/contents/{quote(path)}", _CONTENTS, ref=commit)
        except Refused as error:
            if error.status == 404:
                return None
            raise
        return decode(base64.b64decode(data["content"])) if "content" in data else None

    def role(self, login: str) -> Role:
        try:
            data = self._api.get(f"{self._repo}/collaborators/{quote(login)}/permission", "metadata: read")
        except Refused as error:
            if error.status == 404:
                return Role.NONE
            raise
        # `permission` shows triage as read, and `role_name` may be an organisation's own word.
        triage = ((data.get("user") or {}).get("permissions") or {}).get("triage")
        names = data.get("role_name"), data.get("permission"), "triage" if triage else None
        return max(_ROLES.get(str(name), Role.NONE) for name in names)

    def comments(self, place: Place, number: int) -> list[Comment]:
        found = self._api.pages(f"{self._repo}/{place}/{number}/comments", _READ)
        return [Comment.from_json(data, place) for data in found]

    def add_comment(self, number: int, body: str, known: Iterable[Comment]) -> str | None:
        """Returns the name that it was posted under, if GitHub's answer came back."""
        arrived = self._arrival("issues", number, body, known)
        data = self._api.write(
            "POST", f"{self._repo}/issues/{number}/comments", _WRITE, {"body": body}, arrived
        )
        return login_of(data.get("user")) if data else None

    def add_review(
        self, pull: Pull, body: str, comments: list[dict[str, Any]], known: Iterable[Comment]
    ) -> None:
        review = {"commit_id": pull.head, "event": "COMMENT", "body": body, "comments": comments}
        arrived = self._arrival("pulls", pull.number, comments[0]["body"], known)
        self._api.write("POST", f"{self._repo}/pulls/{pull.number}/reviews", _WRITE, review, arrived)

    def _arrival(self, place: Place, number: int, body: str, known: Iterable[Comment]) -> Callable[[], bool]:
        """Whether a new comment starts with this body's first line, which is its marker."""
        old = {comment.id for comment in known}
        marker = body.partition("\n")[0]
        return lambda: any(
            comment.id not in old and comment.body.startswith(marker)
            for comment in self.comments(place, number)
        )

    def edit(self, comment: Comment, body: str) -> None:
        self._api.write(
            "PATCH", f"{self._repo}/{comment.place}/comments/{comment.id}", _WRITE, {"body": body}
        )

    def delete(self, comment: Comment) -> None:
        self._delete(f"{self._repo}/{comment.place}/comments/{comment.id}")

    def react(self, comment: Comment, reaction: str) -> None:
        path = f"{self._repo}/{comment.place}/comments/{comment.id}/reactions"
        self._api.write("POST", path, _WRITE, {"content": reaction})

    def labels(self) -> list[str]:
        return [label["name"] for label in self._api.pages(f"{self._repo}/labels", _READ)]

    def relabel(self, number: int, add: list[str], remove: list[str]) -> None:
        path = f"{self._repo}/issues/{number}/labels"
        if add:
            self._api.write("POST", path, _WRITE, {"labels": add})
        for name in remove:
            self._delete(f"{path}/{quote(name, safe='')}")

    def labellers(self, number: int, label: str) -> list[dict[str, Any] | None]:
        """The users who have added the label, the latest last."""
        return [
            event.get("actor")
            for event in self._api.pages(f"{self._repo}/issues/{number}/events", _READ)
            if event["event"] == "labeled" and event["label"]["name"].casefold() == label.casefold()
        ]

    def has_status(self, commit: str, name: str) -> bool:
        """False too if the token may not ask, since it then cannot set one either."""
        try:
            statuses = self._api.pages(f"{self._repo}/commits/{commit}/statuses", "statuses: read")
            return any(status["context"] == name for status in statuses)
        except Refused:
            return False

    def set_status(self, commit: str, name: str, state: str, description: str, url: str | None) -> None:
        status = {"state": state, "context": name, "description": description[:140], "target_url": url}
        self._api.write("POST", f"{self._repo}/statuses/{commit}", "statuses: write", status)

    def _delete(self, path: str) -> None:
        try:
            self._api.write("DELETE", path, _WRITE)
        except Refused as error:
            if error.status != 404:  # Gone already, perhaps by an attempt whose answer was lost.
                raise
