name: gradvet
description: Reviews the gradient rules that a pull request changes, without running them
branding:
  icon: trending-down
  color: green

inputs:
  token:
    description: "Needs `contents: read`, and `pull-requests: write` to comment"
    default: ${{ github.token }}
  fail-on:
    description: The least severity that fails the step (error, warning, note or never); overrides the setting
    default: ""
  trigger-label:
    description: The label that starts a review; overrides the setting
    default: ""
  dry-run:
    description: Review and annotate, but write nothing to the pull request
    default: "false"
  pull-request:
    description: The number of the pull request, for an event that names none
    default: ""
  status-name:
    description: The name of the commit status; let it differ from the job's, or GitHub requires both
    default: gradvet
  python:
    description: A Python 3.11 or later with pip, for a runner that actions/setup-python has no build for
    default: ""
  plugins:
    description: Packages of rules or dialects to install, as lines of a pip requirements file; list their dependencies too
    default: ""
  cache:
    description: Keep the installed libraries in the repository's cache
    default: "true"

outputs:
  reviewed:
    description: "`false` if the event or the labels called for no review, and the reports are empty"
    value: ${{ steps.review.outputs.reviewed || steps.look.outputs.reviewed }}
  findings:
    description: The number of new findings
    value: ${{ steps.review.outputs.findings || steps.look.outputs.findings }}
  errors:
    description: The number of new errors
    value: ${{ steps.review.outputs.errors || steps.look.outputs.errors }}
  warnings:
    description: The number of new warnings
    value: ${{ steps.review.outputs.warnings || steps.look.outputs.warnings }}
  notes:
    description: The number of new notes
    value: ${{ steps.review.outputs.notes || steps.look.outputs.notes }}
  operators:
    description: The number of operators that the pull request touches
    value: ${{ steps.review.outputs.operators || steps.look.outputs.operators }}
  verified:
    description: The number of those that are verified
    value: ${{ steps.review.outputs.verified || steps.look.outputs.verified }}
  wrong:
    description: The number of those that are wrong
    value: ${{ steps.review.outputs.wrong || steps.look.outputs.wrong }}
  surrogate:
    description: The number of those that are surrogates
    value: ${{ steps.review.outputs.surrogate || steps.look.outputs.surrogate }}
  unchecked:
    description: The number of those that are unchecked
    value: ${{ steps.review.outputs.unchecked || steps.look.outputs.unchecked }}
  report:
    description: The path of the JSON report
    value: ${{ steps.review.outputs.report || steps.look.outputs.report }}
  sarif:
    description: The path of the SARIF report
    value: ${{ steps.review.outputs.sarif || steps.look.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11"
        update-environment: false

    # A pull request with no gradient code ends here, with nothing installed.
    - id: look
      shell: bash
      env:
        PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        DOWNLOADED: ${{ steps.python.outputs.python-path }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PLUGINS: ${{ inputs.plugins }}
        FAIL_ON: ${{ inputs.fail-on }}
        TRIGGER_LABEL: ${{ inputs.trigger-label }}
        DRY_RUN: ${{ inputs.dry-run }}
        PULL_REQUEST: ${{ inputs.pull-request }}
        STATUS_NAME: ${{ inputs.status-name }}
      run: bash "$GITHUB_ACTION_PATH/.github/action-steps.sh" look

    - id: restore
      if: steps.look.outputs.key != '' && inputs.cache == 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.look.outputs.packages }}
        key: ${{ steps.look.outputs.key }}

    - id: install
      if: steps.look.outputs.key != ''
      shell: bash
      env:
        SCRATCH: ${{ steps.look.outputs.scratch }}
        RESTORED: ${{ steps.restore.outputs.cache-hit }}
        PLUGINS: ${{ inputs.plugins }}
      run: bash "$GITHUB_ACTION_PATH/.github/action-steps.sh" install

    - id: review
      if: steps.look.outputs.key != ''
      shell: bash
      env:
        SCRATCH: ${{ steps.look.outputs.scratch }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/.github/action-steps.sh" review

    # After the review, to keep the bytecode that it compiled. Not at the job's end, when other steps have had
    # their hands on the folder.
    - if: ${{ !cancelled() && steps.install.outputs.downloaded == 'true' && inputs.cache == 'true' }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.look.outputs.packages }}
        key: ${{ steps.look.outputs.key }}
