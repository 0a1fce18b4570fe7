"""What the author of a pull request wrote in its description."""

from __future__ import annotations

import re

#: A template's hints, pasted code and quotations are not the author's statements.
NOT_SAID = re.compile(
    r"<!--.*?(?:-->|\Z)|```.*?(?:```|\Z)|~~[^\n]*?~~|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE
)


def statements(text: str) -> str:
    return NOT_SAID.sub("", text.replace("\r", ""))
