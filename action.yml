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

outputs:
  reviewed:
    description: "`false` if the event or the labels called for no review, and the reports are empty"
    value: ${{ steps.review.outputs.reviewed }}
  findings:
    description: The number of new findings
    value: ${{ steps.review.outputs.findings }}
  errors:
    description: The number of new errors
    value: ${{ steps.review.outputs.errors }}
  warnings:
    description: The number of new warnings
    value: ${{ steps.review.outputs.warnings }}
  notes:
    description: The number of new notes
    value: ${{ steps.review.outputs.notes }}
  operators:
    description: The number of operators that the pull request touches
    value: ${{ steps.review.outputs.operators }}
  verified:
    description: The number of those that are verified
    value: ${{ steps.review.outputs.verified }}
  wrong:
    description: The number of those that are wrong
    value: ${{ steps.review.outputs.wrong }}
  surrogate:
    description: The number of those that are surrogates
    value: ${{ steps.review.outputs.surrogate }}
  unchecked:
    description: The number of those that are unchecked
    value: ${{ steps.review.outputs.unchecked }}
  report:
    description: The path of the JSON report
    value: ${{ steps.review.outputs.report }}
  sarif:
    description: The path of the SARIF report
    value: ${{ steps.review.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11"
        update-environment: false

    # Every Python starts with -I: the workspace may hold a `bot/`, `pip/` or `numpy.py` of its own.
    - id: install
      shell: bash
      env:
        PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        DOWNLOADED: ${{ steps.python.outputs.python-path }}
        PLUGINS: ${{ inputs.plugins }}
      run: |
        # setup-python's builds look for libpython only where a hosted runner keeps it.
        libraries="${DOWNLOADED:+${DOWNLOADED%/bin/*}/lib}"
        [ ! -d "$libraries" ] || export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        home="$(mktemp -d "$RUNNER_TEMP/gradvet-venv-XXXXXX")"
        "$PYTHON" -I -m venv --without-pip "$home"
        python="$home/bin/python"
        [ -e "$python" ] || python="$home/Scripts/python.exe"
        "$PYTHON" -I -m pip --python "$python" install --quiet --disable-pip-version-check --no-compile \
          --no-deps --only-binary :all: --requirement "$GITHUB_ACTION_PATH/.github/action-requirements.txt"
        if [ -n "$PLUGINS" ]; then
          # With dependencies, pip would look for gradvet itself in the index, and might move the pins.
          printf '%s\n' "$PLUGINS" > "$home/plugins.txt"
          "$PYTHON" -I -m pip --python "$python" install --quiet --disable-pip-version-check --no-compile \
            --no-deps --requirement "$home/plugins.txt"
        fi
        packages="$("$python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"), end="")')"
        echo "$GITHUB_ACTION_PATH" > "$packages/gradvet.pth"
        echo "python=$python" >> "$GITHUB_OUTPUT"
        echo "libraries=${LD_LIBRARY_PATH:-}" >> "$GITHUB_OUTPUT"

    - id: review
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        LIBRARIES: ${{ steps.install.outputs.libraries }}
        GITHUB_TOKEN: ${{ inputs.token }}
        FAIL_ON: ${{ inputs.fail-on }}
        TRIGGER_LABEL: ${{ inputs.trigger-label }}
        DRY_RUN: ${{ inputs.dry-run }}
        PULL_REQUEST: ${{ inputs.pull-request }}
        STATUS_NAME: ${{ inputs.status-name }}
      run: |
        [ -z "$LIBRARIES" ] || export LD_LIBRARY_PATH="$LIBRARIES"
        options=("--trigger-label=$TRIGGER_LABEL" "--pull-request=$PULL_REQUEST")
        [ -z "$STATUS_NAME" ] || options+=("--status-name=$STATUS_NAME")
        [ -z "$FAIL_ON" ] || options+=("--fail-on=$FAIL_ON")
        case "$DRY_RUN" in
          true | True | TRUE) options+=(--dry-run) ;;
          false | False | FALSE | "") ;;
          *) echo "gradvet: the input dry-run must be true or false" >&2; exit 2 ;;
        esac
        exec "$PYTHON" -I -m bot action "${options[@]}"
