#!/usr/bin/env bash
# The steps of action.yml: look, install and review. The first leaves the others their variables in $SCRATCH.
# Every Python starts with -I: the workspace may hold a `bot/`, `pip/` or `numpy.py` of its own.
set -euo pipefail

requirements="$GITHUB_ACTION_PATH/.github/action-requirements.txt"
entry="$GITHUB_ACTION_PATH/gradvet/__main__.py"
needs_libraries=3

look() {
    # setup-python's builds look for libpython only where a hosted runner keeps it.
    libraries="${DOWNLOADED:+${DOWNLOADED%/bin/*}/lib}"
    [ -d "$libraries" ] || libraries=""
    use_libraries
    scratch="$(mktemp -d "$RUNNER_TEMP/gradvet-XXXXXX")"
    options=("--scratch=$scratch/fetched" "--trigger-label=$TRIGGER_LABEL" "--pull-request=$PULL_REQUEST")
    [ -z "$STATUS_NAME" ] || options+=("--status-name=$STATUS_NAME")
    [ -z "$FAIL_ON" ] || options+=("--fail-on=$FAIL_ON")
    case "$DRY_RUN" in
        true | True | TRUE) options+=(--dry-run) ;;
        false | False | FALSE | "") ;;
        *) echo "gradvet: the input dry-run must be true or false" >&2; exit 2 ;;
    esac
    # A plugin may have something to say about any file.
    if [ -z "$PLUGINS" ]; then
        status=0
        NO_COLOR=1 "$PYTHON" -I -S "$entry" action --before-install "${options[@]}" || status=$?
        [ "$status" = "$needs_libraries" ] || exit "$status"
    fi
    key="gradvet-$("$PYTHON" -I -S -c '
import hashlib, platform, sys, sysconfig
build = sys.implementation.cache_tag, sysconfig.get_config_var("SOABI"), sysconfig.get_platform(), platform.libc_ver()
print(hashlib.sha256(repr(build).encode() + sys.stdin.buffer.read()).hexdigest()[:32], end="")' < "$requirements")"
    packages="$RUNNER_TEMP/$key"
    python="$PYTHON"
    declare -p libraries options packages python > "$scratch/variables"
    printf '%s\n' "key=$key" "packages=$packages" "scratch=$scratch" >> "$GITHUB_OUTPUT"
}

install() {
    "$python" -I -m venv --without-pip "$SCRATCH/venv"
    pip=("$python" -I -m pip --python "$(own_python)" install --quiet --disable-pip-version-check --no-compile --no-deps)
    if [ "$RESTORED" != true ]; then
        rm -rf "$packages" # A restore may have broken off.
        "${pip[@]}" --only-binary :all: --target "$packages" --requirement "$requirements"
        echo "downloaded=true" >> "$GITHUB_OUTPUT"
    fi
    if [ -n "$PLUGINS" ]; then
        # With dependencies, pip would look for gradvet itself in the index, and might move the pins.
        printf '%s\n' "$PLUGINS" > "$SCRATCH/plugins.txt"
        "${pip[@]}" --requirement "$SCRATCH/plugins.txt"
    fi
    site="$("$(own_python)" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"), end="")')"
    echo "$packages" > "$site/gradvet.pth"
}

review() {
    exec "$(own_python)" -I "$entry" action "${options[@]}"
}

use_libraries() {
    [ -z "$libraries" ] || export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}

own_python() {
    [ -e "$SCRATCH/venv/bin/python" ] && echo "$SCRATCH/venv/bin/python" || echo "$SCRATCH/venv/Scripts/python.exe"
}

if [ "$1" != look ]; then
    source "$SCRATCH/variables"
    use_libraries
fi
"$1"
