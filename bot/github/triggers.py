"""Which events and labels call for a review."""

from __future__ import annotations

from typing import Any

from analyzers.errors import GradvetError
from bot.console import say
from bot.github.client import Client, Pull, Role, is_bot, login_of
from bot.github.connection import Refused
from bot.github.reviewing import Reviewer
from bot.settings import Settings

#: The kinds of `pull_request` event after which a review can come out differently.
REVIEWED_ACTIONS = ("opened", "reopened", "synchronize", "ready_for_review", "edited", "labeled", "unlabeled")


def label_matters(event: dict[str, Any], settings: Settings) -> bool:
    """For a `labeled` or `unlabeled` event."""
    starters = [settings.trigger_label, settings.deep_label] if event["action"] == "labeled" else []
    return str(event["label"]["name"]).casefold() in map(str.casefold, [*starters, settings.skip_label])


def is_skipped(reviewer: Reviewer) -> bool:
    """People with triage access can add any label by hand, but this one counts only from write access."""
    label = reviewer.settings.skip_label
    if not reviewer.pull.has_label(label):
        return False
    try:
        user = reviewer.client.labeller(reviewer.pull.number, label)
        if user is None or is_bot(user) or reviewer.client.role(login_of(user)) >= Role.WRITE:
            return True
    except Refused:
        return True
    say(f"The label {label} is ignored: {login_of(user)} added it, and it needs write access.")
    return False


def reason_to_rest(reviewer: Reviewer, asked: bool) -> str | None:
    """Why the labels rule a review out. Having `asked` for one stands in for the required label."""
    settings, pull = reviewer.settings, reviewer.pull
    if is_skipped(reviewer):
        return f"Not reviewed: the label {settings.skip_label} is set."
    labelled = pull.has_label(settings.trigger_label) or pull.has_label(settings.deep_label)
    if settings.require_label and not (asked or labelled):
        return f"Not reviewed: the label {settings.trigger_label} is required."
    return None


def pulls_of_run(client: Client, run: dict[str, Any]) -> list[Pull]:
    """The open pull requests that a finished workflow was about. Its own list is empty for a fork."""
    if run.get("event") not in ("pull_request", "pull_request_target") or run.get("conclusion") == "skipped":
        return []
    origin = str((run.get("head_repository") or {}).get("full_name", ""))
    candidates = client.open_pulls(origin.partition("/")[0], run["head_branch"]) if origin else []
    return [pull for pull in candidates if (pull.head, pull.head_repository) == (run["head_sha"], origin)]


def dispatched_number(event: dict[str, Any], given: str | None) -> int:
    inputs = event.get("inputs") or {}
    names = ("pull-request", "pull_request", "pr", "number")
    text = str(given or next((inputs[name] for name in names if inputs.get(name)), "")).strip().lstrip("#")
    if not text.isdecimal():
        raise GradvetError(f"the input `pull-request` must be a pull request's number, not {text!r}")
    return int(text)
