"""One module per output format. Each has `render(report, source) -> str`."""

from __future__ import annotations

from importlib import import_module

from analyzers.results import Report
from analyzers.source.snapshot import Snapshot
from bot import console

_MODULES = {
    "text": "text",
    "json": "native",
    "markdown": "markdown",
    "sarif": "sarif",
    "github": "annotations",
    "rdjson": "rdjson",
}
FORMATS = tuple(_MODULES)


def render(format_name: str, report: Report, source: Snapshot) -> str:
    """`source` is the snapshot that the report's lines refer to."""
    text: str = import_module(f"bot.reports.{_MODULES[format_name]}").render(report, source)
    return text


def print_report(format_name: str, report: Report, source: Snapshot) -> None:
    if format_name == "text":
        from bot.reports.text import lines

        console.show(lines(report, source))
    elif format_name == "markdown":
        console.write(console.inert(render(format_name, report, source)))
    else:
        console.write(render(format_name, report, source))
