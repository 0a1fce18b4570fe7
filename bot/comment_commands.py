"""Finds the commands in a comment. Quoted text and code hold none."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

LABEL_VERBS = ("add", "remove", "update", "replace")
VERBS = ("review", "explain", "dismiss", "help", *LABEL_VERBS)

_MOST_COMMANDS = 10
_FENCE = re.compile(r"\s*(?:[-*+] +|\d+[.)] +)?(`{3,}(?!.*`)|~{3,})")
_QUOTED_OR_INDENTED = re.compile(r" {0,3}(?:[-*+] +)?>| {4}| *\t")
_HIDDEN = re.compile(
    r"(?<!`)(`+)(?!`)(?:(?!\n\s*\n).)+?(?<!`)\1(?!`)"
    r"|<!--.*?(?:-->|\Z)"
    r"|<(pre|code|blockquote)\b.*?(?:</\2>|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_LONGEST_COMMENT = 20_000


@dataclass(frozen=True)
class Command:
    #: In lower case. It need not be one of `VERBS`: a typo deserves an answer.
    verb: str
    argument: str = ""

    @property
    def labels(self) -> list[str]:
        listed = self.argument[1:].partition("]")[0] if self.argument.startswith("[") else self.argument
        names = (" ".join(name.split()).strip("`\"'") for name in listed.split(","))
        return [name for name in names if name]


def may_hold_commands(body: str) -> bool:
    """Decided without the settings, which cost requests: every prefix starts with / or @."""
    return any(re.search(r"(?<!\S)[/@]\S", visible) for visible, _ in _spoken_lines(body))


def parse_commands(body: str, prefix: str) -> list[Command]:
    """A command starts a line. Only a label verb with its brackets may stand inside a sentence."""
    call = re.compile(rf"(?<!\S){re.escape(prefix)}[:,]?(?!\S)\s*(\w*)", re.IGNORECASE)
    commands = []
    for visible, line in _spoken_lines(body):
        for match in call.finditer(visible):
            command = Command(match[1].lower() or "help", line[match.end(1) :].strip())
            labelling = command.verb in LABEL_VERBS and command.argument.startswith("[")
            if labelling or not visible[: match.start()].strip():
                commands.append(command)
    return commands[:_MOST_COMMANDS]


def _spoken_lines(body: str) -> Iterator[tuple[str, str]]:
    """Each line with its code and hidden text blotted out, and the line as written."""
    kept, fence = [], ""
    for line in re.split(r"\r\n|\r|\n", body[:_LONGEST_COMMENT]):
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip().strip(fence[0]) else fence
            kept.append("")
        else:
            opening = _FENCE.match(line)
            fence = opening[1] if opening else ""
            kept.append("" if fence or _QUOTED_OR_INDENTED.match(line) else line)
    visible = _HIDDEN.sub(lambda match: re.sub(r"[^\n]", "\0", match[0]), "\n".join(kept))
    return zip(visible.split("\n"), kept, strict=True)
