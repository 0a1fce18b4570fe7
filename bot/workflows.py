"""The text of the workflows that `gradvet init` writes."""

from __future__ import annotations

import json

from bot.settings import Settings

#: No commit has this id, so a workflow that was never edited cannot run a stranger's code.
PLACEHOLDER = "your-org/gradvet@" + "0" * 40

_MAIN = """\
name: gradvet

on:
  pull_request:
    types: [opened, reopened, synchronize, labeled, unlabeled]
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
    # A skipped job counts as passed, so only a review of the head may bear the name `gradvet`.
    name: >-
      ${{ !github.event.comment && (!github.event.label || github.event.label.name == <skip>
      || github.event.action == 'labeled' && contains(fromJSON(<labels>), github.event.label.name))
      && 'gradvet' || 'gradvet commands' }}
    if: >-
      (!github.event.comment || contains(github.event.comment.body, <prefix>))
      && (!github.event.label || github.event.label.name == <skip>
      || github.event.action == 'labeled' && contains(fromJSON(<labels>), github.event.label.name))
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: gradvet-${{ github.event.comment.id || github.event.number || inputs.pull-request }}
    permissions:
      contents: read # fetch the two commits
      pull-requests: write # comments, reactions and labels
      statuses: write # the result of a run that a comment started
    steps:
      - uses: <uses>
"""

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
    name: gradvet
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'skipped'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: gradvet-${{ github.event.workflow_run.head_sha }}
    permissions:
      contents: read # fetch the two commits
      pull-requests: write # comments and labels
      statuses: write # the result, on the pull request's head
    steps:
      - uses: <uses>
"""


def workflows(uses: str, settings: Settings, forks: bool) -> dict[str, str]:
    """The text of each file, by its name."""
    labels = json.dumps([settings.trigger_label, settings.deep_label])
    main = _MAIN
    for name, value in (
        ("labels", labels),
        ("skip", settings.skip_label),
        ("prefix", settings.command_prefix),
    ):
        main = main.replace(f"<{name}>", _quoted(value))
    texts = {"gradvet.yml": main, **({"gradvet-forks.yml": _FORKS} if forks else {})}
    return {name: text.replace("<uses>", uses) for name, text in texts.items()}


def _quoted(text: str) -> str:
    """As a string in a workflow's expression."""
    return "'" + text.replace("'", "''") + "'"
