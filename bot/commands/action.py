"""`gradvet action`: turns the event that started a workflow into reviews and answers."""

from __future__ import annotations

import argparse
import json
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from analyzers.errors import GradvetError
from analyzers.pipeline.jobs import Job, Reply, Request
from analyzers.pipeline.pool import run_jobs
from bot.comment_commands import may_hold_commands, parse_commands
from bot.console import say
from bot.github import runner, triggers
from bot.github.client import Client, Comment, Place, Pull, is_bot
from bot.github.connection import Refused
from bot.github.conversation import Conversation
from bot.github.responder import Responder
from bot.github.reviewing import Outcome, Reviewer
from bot.github.site import Site, take_environment
from bot.github.status import CommitStatus
from bot.reports import print_report, wording

Event = dict[str, Any]
#: The exit status with `--before-install`, if the run is to be repeated once the libraries are there.
NEEDS_LIBRARIES = 3


class _NeedsLibraries(Exception):
    pass


def _without_libraries(request: Request, jobs: Iterable[Job]) -> Iterator[tuple[Job, Reply, int]]:
    raise _NeedsLibraries


def run(arguments: argparse.Namespace) -> int:
    environment = take_environment()
    for name in ("GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH", "GITHUB_REPOSITORY"):
        if not environment.get(name):
            raise GradvetError(
                f"{name} is not set; outside GitHub Actions, use `gradvet pr` or `gradvet review`"
            )
    site = Site.configured(environment["GITHUB_REPOSITORY"], environment)
    if not site.token:
        raise GradvetError("GITHUB_TOKEN is not set; it needs `contents: read` and `pull-requests: write`")
    event = _read_event(environment["GITHUB_EVENT_PATH"])
    with tempfile.TemporaryDirectory(
        prefix="gradvet-", dir=environment.get("RUNNER_TEMP") or None
    ) as scratch:
        step = _Step(Client(site), arguments, environment, arguments.scratch or scratch)
        try:
            step.handle(environment["GITHUB_EVENT_NAME"], event)
        except _NeedsLibraries:
            return NEEDS_LIBRARIES
        failed = [outcome for outcome in step.outcomes if outcome.failure]
        runner.write_outputs(environment, next(iter(failed or step.outcomes), None))
    return 1 if failed else 0


def _read_event(path: str) -> Event:
    with open(path, "rb") as file:
        try:
            event = json.load(file)
        except ValueError as error:
            raise GradvetError(f"the event in {path} is not valid JSON: {error}") from None
    if not isinstance(event, dict):
        raise GradvetError(f"the event in {path} is not a JSON object")
    return event


def _part(event: Event, name: str) -> Event:
    part = event.get(name)
    if not isinstance(part, dict):
        raise GradvetError(f"the event has no `{name}`; does GITHUB_EVENT_NAME match GITHUB_EVENT_PATH?")
    return part


class _Step:
    def __init__(
        self, client: Client, arguments: argparse.Namespace, environment: dict[str, str], scratch: str
    ) -> None:
        self.outcomes: list[Outcome] = []
        self._client = client
        self._arguments = arguments
        self._environment = environment
        self._scratch = scratch
        self._status = CommitStatus(client, arguments.status_name, runner.run_url(environment))
        self._status.may_write = not arguments.dry_run

    def handle(self, name: str, event: Event) -> None:
        if name in ("pull_request", "pull_request_target"):
            self._status.may_create = False  # The job is already a check on the pull request.
            self._on_pull_request(event)
        elif name == "issue_comment":
            issue = _part(event, "issue")
            if "pull_request" in issue:
                self._on_comment(event, "issues", issue["number"])
        elif name == "pull_request_review_comment":
            self._on_comment(event, "pulls", _part(event, "pull_request")["number"])
        elif name == "workflow_run":
            pulls = triggers.pulls_of_run(self._client, _part(event, "workflow_run"))
            if not pulls:
                say("Nothing to do: that run was not about the head of an open pull request.")
            for pull in pulls:
                reviewer = self._reviewer_of(pull)
                if self._status.exists(pull.head):  # So this run follows no push.
                    triggers.recall_labels(reviewer)
                self._review(reviewer)
        elif name == "workflow_dispatch":
            self._review(
                self._reviewer(triggers.dispatched_number(event, self._arguments.pull_request)), True
            )
        elif name == "merge_group":
            reviewer = self._reviewer_of(triggers.queued_pull(self._client, _part(event, "merge_group")))
            reviewer.trusts_file_list = False
            self._review(reviewer, posts=False)
        elif self._arguments.pull_request:
            self._review(self._reviewer(triggers.dispatched_number({}, self._arguments.pull_request)), True)
        else:
            raise GradvetError(
                f"a `{name}` event names no pull request; use pull_request, pull_request_target,"
                " merge_group, workflow_run, issue_comment or workflow_dispatch"
            )

    def _reviewer(self, number: int) -> Reviewer:
        return self._reviewer_of(self._client.pull(number))

    def _reviewer_of(self, pull: Pull) -> Reviewer:
        engine = _without_libraries if self._arguments.before_install else run_jobs
        return Reviewer(self._client, pull, self._arguments, self._scratch, engine)

    def _on_pull_request(self, event: Event) -> None:
        """Each run replaces the check's last result, so each must judge, whatever started it."""
        action, described = event.get("action", "opened"), _part(event, "pull_request")
        if action == "closed":
            say("Nothing to do when a pull request is closed.")
            return
        reviewer = self._reviewer(described.get("number") or event["number"])
        if action == "labeled" and not reviewer.pull.has_label(label := triggers.label_of(event)):
            reviewer.pull = replace(reviewer.pull, labels=(*reviewer.pull.labels, label))
        if action not in ("opened", "synchronize"):
            triggers.recall_labels(reviewer)
        # This job is a check on the event's commit, so it judges that one even if the head has moved.
        head = described.get("head", {}).get("sha", reviewer.pull.head)
        if head != reviewer.pull.head:
            reviewer.pull, reviewer.trusts_file_list = replace(reviewer.pull, head=head), False
        self._review(reviewer, posts=triggers.has_news(event, reviewer.settings))

    def _on_comment(self, event: Event, place: Place, number: int) -> None:
        comment = Comment.from_json(_part(event, "comment"), place)
        if event.get("action") != "created" or is_bot(event["comment"].get("user")):
            return
        # With a person's token, our own comments come back as events that no bot sent.
        if comment.body.startswith("<!-- gradvet:") or not may_hold_commands(comment.body):
            return
        reviewer = self._reviewer(number)
        commands = parse_commands(comment.body, reviewer.settings.command_prefix)
        if not commands:
            return
        if self._arguments.before_install:
            raise _NeedsLibraries  # A command must not be answered twice.
        responder = Responder(reviewer, comment, self._arguments.dry_run)
        try:
            responder.respond(commands)
        except Refused as error:
            if place == "pulls" and reviewer.pull.head_repository != self._client.site.repository:
                raise GradvetError(
                    "GitHub gives a read-only token to a review thread of a fork's pull request;"
                    " write the command in the conversation"
                ) from error
            raise
        for block in responder.answer:
            say(block)
        if responder.wants_review:
            self._review(reviewer, asked=True, dismissed=frozenset(responder.dismissed))

    def _review(
        self,
        reviewer: Reviewer,
        asked: bool = False,
        dismissed: frozenset[str] = frozenset(),
        posts: bool = True,
    ) -> None:
        head = reviewer.pull.head
        try:
            if self._rests(reviewer, asked):
                return
            outcome = reviewer.outcome()
            if outcome.findings:
                outcome = reviewer.outcome(dismissed | Conversation(reviewer).dismissed())
        except _NeedsLibraries:
            raise
        except Exception:
            self._status.set(head, "error", "gradvet could not run; the job's log says why.")
            raise
        self.outcomes.append(outcome)
        print_report(self._arguments.format, outcome.report, outcome.change.head)
        runner.write_job_summary(self._environment, outcome.report, outcome.change.head)
        if self._arguments.dry_run or not posts or not self._publish(reviewer, outcome):
            self._annotate(outcome)
        self._status.set(head, "failure" if outcome.failure else "success", wording.tally(outcome.report))
        if outcome.failure:
            say(f"gradvet fails this run: {outcome.failure}.")

    def _rests(self, reviewer: Reviewer, asked: bool) -> bool:
        """Whether the labels rule a review out. Having `asked` for one stands in for the required label."""
        settings, head = reviewer.settings, reviewer.pull.head
        if triggers.is_skipped(reviewer):
            reason = f"Not reviewed: the label {settings.skip_label} is set."
            self._status.set(head, "success", reason)
        elif not asked and triggers.lacks_label(reviewer):
            reason = f"Not reviewed: the label {settings.trigger_label} is required."
            if not self._status.exists(head):  # The result of a review that was asked for stands.
                self._status.set(head, "success", reason)
        else:
            return False
        say(reason)
        return True

    def _publish(self, reviewer: Reviewer, outcome: Outcome) -> bool:
        """False if the findings still need another way out."""
        try:
            if not Conversation(reviewer).publish(outcome):
                say("The head has moved on, so nothing is posted.")
                self._status.may_write = False
        except GradvetError as error:
            say(f"gradvet: {error}. The findings are in the annotations and the job summary.")
            return False
        return True

    def _annotate(self, outcome: Outcome) -> None:
        if outcome.findings and self._arguments.format != "github":
            print_report("github", outcome.report, outcome.change.head)
