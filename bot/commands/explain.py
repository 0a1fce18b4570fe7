"""`gradvet explain`: one operator in depth."""

from __future__ import annotations

import argparse

from analyzers import api
from analyzers.errors import GradvetError
from analyzers.results import Explanation
from analyzers.source.opening import open_paths
from analyzers.source.snapshot import Snapshot
from bot import console
from bot.baseline import Baseline, failure
from bot.commands import local
from bot.reports import charts, markdown, native, print_report, text


def run(arguments: argparse.Namespace) -> int:
    written_path, _, operator = arguments.target.partition("::")
    if not written_path or not operator:
        raise GradvetError(
            f"expected PATH::OPERATOR, not {arguments.target!r}; `gradvet check PATH` lists them"
        )
    if arguments.plot:
        charts.require_matplotlib()
    snapshot, (path,) = open_paths([written_path], arguments.repo, arguments.rev)
    if not snapshot.exists(path):
        raise GradvetError(f"{written_path} is a folder; name the file that holds {operator}")
    settings = local.settings_for(arguments, snapshot)
    with console.progress_bar():
        explanation = api.explain(
            snapshot, path, operator, settings.options(), curves=bool(arguments.plot), train=arguments.train
        )
    if arguments.format == "api":
        more = {"sections": explanation.sections, "test": explanation.test}
        local.print_for_api(explanation.report, snapshot, settings, Baseline(), **more)
    elif not arguments.test:
        _print(arguments.format, explanation, snapshot)
    elif explanation.test:
        console.write(console.printable(explanation.test.rstrip("\n")) + "\n")
    else:
        raise _missing("a test", operator, explanation)
    if arguments.plot:
        if not explanation.curves:
            raise _missing("a plot", operator, explanation)
        charts.plot_derivative(explanation.curves, console.printable(operator), arguments.plot)
        console.say(f"Wrote {arguments.plot}.")
    if arguments.train and not explanation.losses:
        raise _missing("a fit", operator, explanation)
    # Looking at a wrong operator is the point of this command, so it fails only when told to.
    told = arguments.fail_on or arguments.fail_on_unchecked
    return 1 if told and failure(explanation.report, settings, Baseline()) else 0


def _missing(what: str, operator: str, explanation: Explanation) -> GradvetError:
    reason = next((result.reason for result in explanation.report.operators if result.reason), None)
    return GradvetError(f"cannot make {what} for {operator}" + (f": {reason}" if reason else ""))


def _print(format_name: str, explanation: Explanation, source: Snapshot) -> None:
    if format_name == "json":
        extras = {name: value for name, value in vars(explanation).items() if name != "report"}
        console.write(native.dump({**explanation.report.to_json(), **extras}))
    elif format_name == "markdown":
        blocks = list(markdown.explanation_blocks(explanation, source))
        if explanation.losses:
            blocks.append(f"```text\n{console.plain(charts.loss_chart(explanation.losses))}```")
        console.write(console.inert("\n\n".join(blocks)) + "\n")
    elif format_name == "text":
        lines: list[console.Line] = []
        for heading, section in explanation.sections.items():
            lines += [[(heading, "bold")], *([("  " + line, "")] for line in section), []]
        if explanation.losses:
            lines += [
                [("Loss of a fit with each gradient", "bold")],
                *charts.loss_chart(explanation.losses),
                [],
            ]
        console.show([*lines, *text.lines(explanation.report, source)])
    else:
        print_report(format_name, explanation.report, source)
