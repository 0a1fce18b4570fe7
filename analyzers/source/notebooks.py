"""A Jupyter notebook as Python, with each line of code on the line where the JSON file has it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

NOTEBOOK = ".ipynb"
STRING = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?')
#: A line for IPython or the shell.
MAGIC = re.compile(r"^(\s*)(?:%%?[a-z].*|![^=].*|[\w, ]+=\s*[%!][\w./].*|\?+[\w.]+|[\w.]+\?+)$")
#: A cell in another language, or one that is only written to a file.
FOREIGN = re.compile(r"\s*%%(?!time\b|capture\b|prun\b)")


def as_python(text: str) -> str:
    """Text that is no notebook stays as it is, and is reported for not parsing."""
    lines: list[str] = []
    try:
        for number, line in code_lines(text):
            # Where the file keeps several on one line, they follow each other.
            lines += [""] * (number - 1 - len(lines))
            lines.append(MAGIC.sub(r"\1pass", line))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return text
    return "\n".join(lines) + "\n"


def code_lines(text: str) -> Iterator[tuple[int, str]]:
    # The parser keeps no positions, so each string value is swapped for its place in this list.
    strings: list[tuple[int, str]] = []
    position, line = 0, 1

    def numbered(match: re.Match[str]) -> str:
        nonlocal position, line
        if match[2]:
            return match[0]
        position, line = match.start(), line + text.count("\n", position, match.start())
        strings.append((line, match[1]))
        return f'"{len(strings) - 1}"'

    def value(place: str) -> str:
        return str(json.loads(strings[int(place)][1]))

    notebook = json.loads(STRING.sub(numbered, text))
    for sheet in notebook.get("worksheets", [notebook]):
        for cell in sheet["cells"]:
            source = cell.get("source", cell.get("input", []))
            parts = [source] if isinstance(source, str) else source
            code = "".join(map(value, parts)).replace("\r\n", "\n")
            if parts and value(cell["cell_type"]) == "code" and not FOREIGN.match(code):
                yield from enumerate(code.removesuffix("\n").split("\n"), strings[int(parts[0])][0])
