"""What a step leaves with GitHub's runner: outputs, report files and the job summary."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Mapping

from analyzers.results import SEVERITIES, VERDICTS, Report
from analyzers.source.snapshot import Overlay, Snapshot
from bot.findings import new_findings
from bot.github.reviewing import Outcome
from bot.reports import markdown, render, sarif

_LONGEST_JOB_SUMMARY = 1_000_000  # One over 1 MiB is dropped whole.


def write_job_summary(environment: Mapping[str, str], report: Report, source: Snapshot) -> None:
    text = markdown.fit(markdown.summary_blocks(report, source), _LONGEST_JOB_SUMMARY)
    _append(environment.get("GITHUB_STEP_SUMMARY"), text + "\n")


def write_outputs(environment: Mapping[str, str], outcome: Outcome | None) -> None:
    """There is no `outcome` if the event or the labels called for no review."""
    if not environment.get("GITHUB_OUTPUT"):
        return
    report, source = (outcome.report, outcome.change.head) if outcome else (Report(), Overlay({}))
    severities = Counter(finding.severity for finding in new_findings(report))
    verdicts = Counter(operator.verdict for operator in report.operators)
    outputs: dict[str, object] = {"findings": severities.total(), "operators": verdicts.total()}
    outputs |= {f"{level}s": severities[level] for level in SEVERITIES}
    outputs |= {verdict: verdicts[verdict] for verdict in VERDICTS}
    folder = tempfile.mkdtemp(prefix="gradvet-report-", dir=environment.get("RUNNER_TEMP") or None)
    outputs["reviewed"] = "true" if outcome else "false"
    for name, file, text in (
        ("report", "gradvet.json", render("json", report, source)),
        ("sarif", "gradvet.sarif", sarif.render(report, source, reviewed=outcome is not None)),
    ):
        outputs[name] = path = os.path.join(folder, file)
        _append(path, text)
    _append(environment["GITHUB_OUTPUT"], "".join(f"{name}={value}\n" for name, value in outputs.items()))


def run_url(environment: Mapping[str, str]) -> str | None:
    server, run = environment.get("GITHUB_SERVER_URL", ""), environment.get("GITHUB_RUN_ID")
    if not (run and server.startswith(("https://", "http://"))):
        return None
    return f"{server.rstrip('/')}/{environment['GITHUB_REPOSITORY']}/actions/runs/{run}"


def _append(path: str | None, text: str) -> None:
    if path:
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
