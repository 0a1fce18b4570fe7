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
      !github.event.comment || contains(github.event.comment.body, '/gradvet')
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency:
      group: gradvet-${{ github.event.comment.id || inputs.pull-request }}
    permissions:
      contents: read # fetch the two commits
      pull-requests: write # comments, reactions and labels
      statuses: write # the result, on the pull request's head
    steps:
      - uses: your-org/gradvet@0000000000000000000000000000000000000000
        with:
          status-name: gradvet/review
