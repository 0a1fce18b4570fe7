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
        gradvet-${{ (!github.event.label || contains(fromJSON('["gradvet", "gradvet:deep", "gradvet:skip"]'), github.event.label.name))
        && github.event.pull_request.head.sha || github.run_id }}
    permissions:
      contents: read # fetch the two commits
      pull-requests: write # comments and labels
      statuses: write # keep the commit status up to date
    steps:
      - uses: your-org/gradvet@0000000000000000000000000000000000000000
        with:
          status-name: gradvet/review
