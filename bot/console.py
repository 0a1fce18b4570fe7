"""The terminal and the log. Reviewed text passes through here, so nothing printed can act as a command."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from analyzers.options import Progress

#: A line of output as pieces of text, each with a rich style or "".
Line = Sequence[tuple[str, str]]

# Control characters, line separators, overrides of the reading direction, and undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_JOBS_WORTH_A_BAR = 8


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def inert(text: str) -> str:
    """Text that neither a terminal nor GitHub's runner obeys."""
    return re.sub(r"(?m)^([^\S\n]*)::", r"\1: :", printable(text)).replace("##[", "## [")


def say(message: str) -> None:
    """One line on standard error, which leaves standard output to the report."""
    print(inert(" ".join(message.splitlines())), file=sys.stderr)


def write(text: str) -> None:
    """Prints text that is already safe."""
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough, as `head` does. The exit status still tells the result.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def plain(lines: Sequence[Line]) -> str:
    return inert("".join("".join(text for text, _ in line).rstrip() + "\n" for line in lines))


def is_colourful() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show(lines: Sequence[Line]) -> None:
    if len(lines) < 2 or not is_colourful():
        write(plain(lines))
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True, highlight=False)
    for line in lines:
        console.print(Text.assemble(*((inert(text), style) for text, style in line)))


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A bar on standard error, which appears only on a terminal and only for a large run."""
    if not sys.stderr.isatty():
        yield None
        return
    bar = None

    def advance(done: int, total: int, name: str) -> None:
        nonlocal bar
        if bar is None and total >= _JOBS_WORTH_A_BAR:
            from rich import progress
            from rich.console import Console

            label = progress.TextColumn("{task.description}", markup=False)
            columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn(), label
            bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
            bar.add_task("")
            bar.start()
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done, total=total, description=printable(name)[-40:])

    try:
        yield advance
    finally:
        if bar is not None:
            bar.stop()
