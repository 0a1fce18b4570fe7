"""`gradvet:` comments in reviewed source."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

DIRECTIVE = re.compile(r"(?:#|//|/\*)\s*gradvet:\s*(\w+)(.*?)\s*(?:\*/.*)?$")
COMMENT_OR_DECORATOR = re.compile(r"\s*(#|//|/\*|\*|@)")


class Comment(NamedTuple):
    line: int
    #: `surrogate`, `ignore`, `inputs`, `forward`, `assume` or `caller`.
    verb: str
    rest: str

    def ignores(self, rule: str) -> bool:
        """A bare `ignore` covers every rule."""
        listed = re.match(r"\s*\[(.*?)\]", self.rest)
        return self.verb == "ignore" and (listed is None or rule in re.split(r"[\s,]+", listed[1]))


@lru_cache(maxsize=16)
def directives_in(text: str) -> list[Comment]:
    if "gradvet:" not in text:
        return []
    matches = ((number, DIRECTIVE.search(line)) for number, line in enumerate(text.split("\n"), 1))
    return [Comment(number, match[1], match[2].strip()) for number, match in matches if match]


def directives_at(text: str, line: int, end_line: int) -> list[Comment]:
    """Those on these lines, and among the comments and decorators directly above them."""
    found = directives_in(text)
    lines = text.split("\n") if found else []
    while 1 < line <= len(lines) and COMMENT_OR_DECORATOR.match(lines[line - 2]):
        line -= 1
    return [comment for comment in found if line <= comment.line <= end_line]
