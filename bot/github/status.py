"""The commit status, which carries a result from a run that is not itself a check on the commit."""

from __future__ import annotations

from dataclasses import dataclass

from analyzers.errors import GradvetError
from bot.console import say
from bot.github.client import Client


@dataclass
class CommitStatus:
    client: Client
    name: str
    url: str | None
    may_write: bool = True
    #: If not, one that an earlier run left is still brought up to date, or it would block the merge.
    may_create: bool = True

    def exists(self, commit: str) -> bool:
        return self.client.has_status(commit, self.name)

    def set(self, commit: str, state: str, description: str) -> None:
        try:
            if self.may_write and (self.may_create or self.exists(commit)):
                self.client.set_status(commit, self.name, state, description, self.url)
        except GradvetError as error:
            say(f"No commit status was set: {error}")
