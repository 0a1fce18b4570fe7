"""The terminal and the log. Reviewed text passes through here, so nothing printed can act as a command."""

from __future__ import annotations

import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from analyzers.options import Progress

#: A line of output as pieces of text, each with a rich style or "".
Line = Sequence[tuple[str, str]]

# Control characters, line separators, overrides of the reading direction, and undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BEFORE_A_BAR = 1.5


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
    """A bar on standard error, which appears only on a terminal and only once a run has taken a while."""
    if not sys.stderr.isatty():
        yield None
        return
    state: tuple[int, int | None, str] = 0, None, "reading"
    has_ended = threading.Event()

    def advance(done: int, total: int, name: str) -> None:
        nonlocal state
        state = done, total, printable(name)[-40:]

    def draw() -> None:
        if has_ended.wait(_SECONDS_BEFORE_A_BAR):
            return
        from rich import progress
        from rich.console import Console

        label = progress.TextColumn("{task.description}", markup=False)
        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn(), label
        with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=None)
            while not has_ended.wait(0.1):
                bar.update(task, completed=state[0], total=state[1], description=state[2])

    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    try:
        yield advance
    finally:
        has_ended.set()
        drawing.join()
