"""`gradvet pr`: a pull request on GitHub, from a terminal."""

from __future__ import annotations

import argparse
import tempfile

from analyzers.errors import GradvetError
from bot.console import progress_bar, say
from bot.github.client import Client
from bot.github.conversation import Conversation
from bot.github.reviewing import Reviewer
from bot.github.site import parse_target, take_environment
from bot.reports import print_report, wording


def run(arguments: argparse.Namespace) -> int:
    site, number = parse_target(arguments.target, take_environment())
    if arguments.post and not site.token:
        raise GradvetError(
            "--post needs a token with `pull-requests: write` in GITHUB_TOKEN"
            " (GH_ENTERPRISE_TOKEN for a URL on another host)"
        )
    client = Client(site)
    with tempfile.TemporaryDirectory(prefix="gradvet-") as scratch:
        reviewer = Reviewer(client, client.pull(number), arguments, scratch)
        conversation = Conversation(reviewer)
        with progress_bar():
            outcome = reviewer.outcome()
        if outcome.findings:
            outcome = reviewer.outcome(conversation.dismissed())
        print_report(arguments.format, outcome.report, outcome.change.head)
        if outcome.dismissed:
            say(f"{wording.counted(len(outcome.dismissed), 'finding')} dismissed on the pull request.")
        if arguments.post and not conversation.publish(outcome):
            raise GradvetError("the head moved during the review, so nothing was posted; run this again")
    return 1 if outcome.failure else 0
