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
      ${{ !github.event.comment && (!github.event.label || github.event.label.name == 'gradvet:skip'
      || github.event.action == 'labeled' && contains(fromJSON('["gradvet", "gradvet:deep"]'), github.event.label.name))
      && 'gradvet' || 'gradvet commands' }}
    if: >-
      (!github.event.comment || contains(github.event.comment.body, '/gradvet'))
      && (!github.event.label || github.event.label.name == 'gradvet:skip'
      || github.event.action == 'labeled' && contains(fromJSON('["gradvet", "gradvet:deep"]'), github.event.label.name))
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: gradvet-${{ github.event.comment.id || github.event.number || inputs.pull-request }}
    permissions:
      contents: read # fetch the two commits
      pull-requests: write # comments, reactions and labels
      statuses: write # the result of a run that a comment started
    steps:
      - uses: your-org/gradvet@0000000000000000000000000000000000000000
