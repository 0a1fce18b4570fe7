"""`gradvet rules`: the manual of the rules."""

from __future__ import annotations

import argparse
from dataclasses import asdict

from analyzers.errors import GradvetError
from bot import console
from bot.manual import rule_pages
from bot.reports import native, wording
from bot.settings import nearest


def run(arguments: argparse.Namespace) -> int:
    pages = rule_pages()
    if arguments.name:
        names = [page.name for page in pages]
        if arguments.name not in names:
            raise GradvetError(
                f"unknown rule `{arguments.name}`; did you mean `{nearest(arguments.name, names)}`?"
            )
        pages = [pages[names.index(arguments.name)]]
    if arguments.format == "json":
        console.write(native.dump([asdict(page) for page in pages]))
    elif arguments.format == "markdown":
        sections = [
            f"## `{page.name}`\n\nUsual severity: {page.severity}.\n\n{page.text}\n" for page in pages
        ]
        console.write("\n".join(sections))
    elif arguments.name:
        console.write(f"{pages[0].name} ({pages[0].severity})\n\n{pages[0].text}\n")
    else:
        rows = wording.aligned([[page.name, page.severity, page.summary] for page in pages])
        console.write("\n".join(rows) + "\n\n`gradvet rules NAME` describes one.\n")
    return 0
