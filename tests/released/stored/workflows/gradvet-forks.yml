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
      - uses: your-org/gradvet@0000000000000000000000000000000000000000
