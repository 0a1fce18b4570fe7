"""Keeps reviewed text as text in GitHub's Markdown: no mention, link, HTML or marker gets through."""

from __future__ import annotations

import re

from bot.console import printable

_BREAK = "\u200b"  # A space of no width. Backslashes do not stop mentions and automatic links; this does.
_CODE_SPAN = re.compile(r"`([^`]+)`")
_AUTOMATIC = re.compile(r"@|#(?=[\d#\[])|:(?=//)|www(?=\.)|\bGH(?=-\d)|:(?=[a-z_+-]\w*:)", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[\\*_\[\]|~$]|^[-+](?!\w)|^[=#]|(?<=^\d)[.)](?= )")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "`": "&#96;"})
_LONGEST_LINE = 1500


def prose(text: str) -> str:
    """One line of plain text, in which only the code between backticks keeps a meaning."""
    pieces = _CODE_SPAN.split(_one_line(text).replace("``", "` `"))
    return "".join(code(piece) if index % 2 else _literal(piece) for index, piece in enumerate(pieces))


def code(text: str) -> str:
    text = _one_line(text).replace("<!--", f"<{_BREAK}!--")
    if not text:
        return " "
    ticks = "`" * (_longest_run(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def fenced(text: str, language: str = "") -> str:
    """A block whose fence is longer than any inside it. A suggestion must stay exactly as it is."""
    if language != "suggestion":
        text = printable(text).replace("<!--", f"<{_BREAK}!--")
    fence = "`" * max(3, _longest_run(text) + 1)
    return f"{fence}{language}\n{text}\n{fence}" if text else f"{fence}{language}\n{fence}"


def table(rows: list[list[str]]) -> str:
    """Cells are Markdown already. The first row is the heading."""
    heading, *body = ("| " + " | ".join(map(_cell, row)) + " |" for row in rows)
    return "\n".join([heading, "|" + "---|" * len(rows[0]), *body])


def _cell(markdown: str) -> str:
    # A bar ends a cell even inside code.
    return re.sub(r"(?<!\\)\|", r"\\|", markdown.replace("\\\\|", f"\\\\{_BREAK}|"))


def _one_line(text: str) -> str:
    line = printable(re.sub(r"[\r\n]+", " ", text)).strip()
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..."


def _literal(text: str) -> str:
    text = _AUTOMATIC.sub(lambda match: match[0] + _BREAK, text)
    return _PUNCTUATION.sub(r"\\\g<0>", text).translate(_ENTITIES)


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
