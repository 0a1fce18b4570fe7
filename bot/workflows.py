"""The text of the workflows that `gradvet init` writes."""

from __future__ import annotations

import json
import re

from bot.settings import Settings

#: No commit has this id, so a workflow that was never edited cannot run a stranger's code.
PLACEHOLDER = "your-org/gradvet@" + "0" * 40

#: GitHub requires both a job and a status that share a name, so this differs from every job's.
STATUS_NAME = "gradvet/review"

_CHECK = """\
name: gradvet

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled]
  merge_group:

permissions: {}

jobs:
  gradvet:
    # The newest run decides a required check, and a skipped job counts as passed: add no `if` here.
    name: gradvet
    runs-on: ubuntu-latest
    timeout-minutes: 15
    # Runs that may comment on one commit take turns. No other run waits, so none can displace them.
    concurrency:
      group: >-
        gradvet-${{ (!github.event.label || contains(fromJSON(<labels>), github.event.label.name))
        && github.event.pull_request.head.sha || github.run_id }}
    permissions:
      contents: read # fetch the two commits
      pull-requests: write # comments and labels
      statuses: write # keep the commit status up to date
<steps>"""

_COMMANDS = """\
name: gradvet commands

# Apart from the workflow `gradvet`, so that a comment never replaces the result of that check.
on:
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  workflow_dispatch:
    inputs:
      pull-request:
        description: The number of the pull request to review
        required: true

permissions: {}

jobs:
  gradvet:
    name: gradvet commands
    if: >-
      !github.event.comment || contains(github.event.comment.body, <prefix>)
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: gradvet-${{ github.event.comment.id || inputs.pull-request }}
    permissions:
      contents: read # fetch the two commits
      pull-requests: write # comments, reactions and labels
      statuses: write # the result, on the pull request's head
<steps>"""

_FORKS = """\
name: gradvet for forks

# A fork's pull request gets a read-only token. This run has the base's token, and posts the comments.
# That is safe here because gradvet never checks out, imports or runs the code that it reviews.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [gradvet]
    types: [completed]

permissions: {}

jobs:
  gradvet:
    name: gradvet for forks
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'skipped'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: gradvet-forks-${{ github.event.workflow_run.head_sha }}
    permissions:
      contents: read # fetch the two commits
      pull-requests: write # comments and labels
      statuses: write # the result, on the pull request's head
<steps>"""

_STEPS = """\
    steps:
      - uses: {uses}
        with:
          status-name: {status}
"""


def workflows(uses: str, settings: Settings, forks: bool) -> dict[str, str]:
    """The text of each file, by its name."""
    values = {
        "labels": _quoted(json.dumps([settings.trigger_label, settings.deep_label, settings.skip_label])),
        "prefix": _quoted(settings.command_prefix),
        "steps": _STEPS.format(uses=uses, status=STATUS_NAME),
    }
    texts = {"gradvet.yml": _CHECK, "gradvet-commands.yml": _COMMANDS}
    if forks:
        texts["gradvet-forks.yml"] = _FORKS
    return {name: re.sub(r"<(\w+)>", lambda gap: values[gap[1]], text) for name, text in texts.items()}


def _quoted(text: str) -> str:
    """As a string in a workflow's expression."""
    return "'" + text.replace("'", "''") + "'"
