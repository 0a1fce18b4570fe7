"""The commands as functions. Each runs in a process of its own, which shares no module with the caller."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import fields
from typing import Any, Literal, TypedDict, TypeVar, Unpack

from gradvet.results import Edit, Explanation, Finding, GradvetError, Operator, Report

Path = str | os.PathLike[str]
Result = TypeVar("Result", Finding, Operator, Report, Explanation)
COMMAND = os.path.join(os.path.dirname(os.path.abspath(__file__)), "__main__.py")


class Options(TypedDict, total=False):
    """Those of the command line. One that is left out comes from the repository's settings."""

    repo: Path
    config: Path
    fail_on: Literal["error", "warning", "note", "never"]
    fail_on_unchecked: bool
    seed: int
    deep: bool


def check(
    *paths: Path, rev: str | None = None, baseline: Path | None = None, **options: Unpack[Options]
) -> Report:
    """Checks every operator with code in these files and folders, or else in the current folder."""
    return _report(_run("check", *paths, rev=rev, baseline=baseline, **options))


def review(
    base: str | None = None,
    head: str | None = None,
    *,
    staged: bool = False,
    baseline: Path | None = None,
    **options: Unpack[Options],
) -> Report:
    """Reviews what changed from `base`, or the default branch, to `head`, or the working tree."""
    return _report(_run("review", base=base, head=head, staged=staged, baseline=baseline, **options))


def explain(path: Path, operator: str, *, rev: str | None = None, **options: Unpack[Options]) -> Explanation:
    """One operator in depth."""
    data = _run("explain", f"{os.fspath(path)}::{operator}", rev=rev, **options)
    return _built(Explanation, data, report=_report(data))


def _run(command: str, *targets: Path, **options: object) -> dict[str, Any]:
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not None and value is not False
    ]
    arguments = [sys.executable, "-P", COMMAND, command, "--api", *flags, *["--"] * bool(targets), *targets]
    done = subprocess.run(
        arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode not in (0, 1) or not done.stdout:
        cause = done.stderr.strip().rpartition("\n")[2].removeprefix("gradvet: ")
        raise GradvetError(cause or f"its process ended with status {done.returncode}")
    data: dict[str, Any] = json.loads(done.stdout)
    return data


def _built(kind: type[Result], data: dict[str, Any], **parts: Any) -> Result:
    return kind(**{one.name: (parts if one.name in parts else data)[one.name] for one in fields(kind)})


def _report(data: dict[str, Any]) -> Report:
    findings = [_built(Finding, one, fix=[Edit(**edit) for edit in one["fix"]]) for one in data["findings"]]
    operators = [
        _built(Operator, one, findings=[findings[at] for at in one["findings"]]) for one in data["operators"]
    ]
    return _built(Report, data, operators=operators, findings=findings)
