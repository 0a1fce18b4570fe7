"""Which events and labels call for a review."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from analyzers.errors import GradvetError
from bot.console import say
from bot.github.client import Client, Pull, Role, is_bot, login_of
from bot.github.connection import Refused
from bot.github.reviewing import Reviewer
from bot.settings import Settings

#: GitHub's name for the branch on which a merge queue tries one pull request.
_QUEUE_BRANCH = re.compile(r"/pr-(\d+)-[0-9a-f]+$")


def label_of(event: dict[str, Any]) -> str:
    """An `unlabeled` event names none when the label itself was deleted."""
    return str((event.get("label") or {}).get("name", ""))


def has_news(event: dict[str, Any], settings: Settings) -> bool:
    """Whether a review after this `pull_request` event can say something that the last one did not."""
    action = event.get("action", "opened")
    if action not in ("labeled", "unlabeled"):
        return action in ("opened", "reopened", "synchronize", "ready_for_review", "edited")
    starters = [settings.trigger_label, settings.deep_label] if action == "labeled" else []
    return label_of(event).casefold() in map(str.casefold, [*starters, settings.skip_label])


def recall_labels(reviewer: Reviewer) -> None:
    """Taking off the label that asked for a review must not undo that review's result."""
    settings, pull = reviewer.settings, reviewer.pull
    starters = [settings.deep_label, *[settings.trigger_label] * settings.require_label]
    gone = [
        name for name in starters if not pull.has_label(name) and reviewer.client.labellers(pull.number, name)
    ]
    reviewer.pull = replace(pull, labels=(*pull.labels, *gone))


def is_skipped(reviewer: Reviewer) -> bool:
    """People with triage access can add any label by hand, but this one counts only from write access."""
    label = reviewer.settings.skip_label
    if not reviewer.pull.has_label(label):
        return False
    try:
        user = next(reversed(reviewer.client.labellers(reviewer.pull.number, label)), None)
        if user is None or is_bot(user) or reviewer.client.role(login_of(user)) >= Role.WRITE:
            return True
    except Refused:
        return True
    say(f"The label {label} is ignored: {login_of(user)} added it, and it needs write access.")
    return False


def lacks_label(reviewer: Reviewer) -> bool:
    settings, pull = reviewer.settings, reviewer.pull
    labelled = pull.has_label(settings.trigger_label) or pull.has_label(settings.deep_label)
    return settings.require_label and not labelled


def pulls_of_run(client: Client, run: dict[str, Any]) -> list[Pull]:
    """The open pull requests that a finished workflow was about. Its own list is empty for a fork."""
    if run.get("event") not in ("pull_request", "pull_request_target") or run.get("conclusion") == "skipped":
        return []
    origin = str((run.get("head_repository") or {}).get("full_name", ""))
    candidates = client.open_pulls(origin.partition("/")[0], run["head_branch"]) if origin else []
    return [pull for pull in candidates if (pull.head, pull.head_repository) == (run["head_sha"], origin)]


def queued_pull(client: Client, group: dict[str, Any]) -> Pull:
    """The pull request as a merge queue holds it: on top of those that are ahead of it."""
    found = _QUEUE_BRANCH.search(str(group.get("head_ref")))
    if not found:
        raise GradvetError(f"the merge queue's branch {group.get('head_ref')!r} names no pull request")
    return replace(client.pull(int(found[1])), head=group["head_sha"], base=group["base_sha"])


def dispatched_number(event: dict[str, Any], given: str | None) -> int:
    inputs = event.get("inputs") or {}
    names = ("pull-request", "pull_request", "pr", "number")
    text = str(given or next((inputs[name] for name in names if inputs.get(name)), "")).strip().lstrip("#")
    if not text.isdecimal():
        raise GradvetError(f"the input `pull-request` must be a pull request's number, not {text!r}")
    return int(text)
