"""The comments of a Python, C++ or YAML file, line by line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from analyzers.catalog import PYTHON
from analyzers.syntax.outline import STRING_OR_COMMENT


class Comment(NamedTuple):
    line: int
    #: Without its markers.
    text: str
    #: `alone`: the whole line is one whole comment. `trailing`: it follows code. `part`: it is one line
    #: of a longer `/* */`. `docstring`: it is one line of a triple-quoted string.
    kind: str


@lru_cache(maxsize=64)
def comments_in(path: str, text: str) -> list[Comment]:
    lines = text.split("\n")
    found = []
    for line, column, body, is_string in (
        hash_comments if path.endswith((*PYTHON, ".yaml")) else cpp_comments
    )(path, text):
        source = lines[line - 1]
        if is_string or "\n" in body:
            kind = "docstring" if is_string else "part"
            parts = [part if is_string else re.sub(r"^\s*\*(?= |$)", "", part) for part in body.split("\n")]
            found += [Comment(line + offset, part.strip(), kind) for offset, part in enumerate(parts)]
        else:
            shares = source[:column].strip() or (
                source[column:].startswith("/*") and source.rstrip()[-2:] != "*/"
            )
            found.append(Comment(line, body.strip(), "trailing" if shares else "alone"))
    return found


def hash_comments(path: str, text: str) -> Iterator[tuple[int, int, str, bool]]:
    line, position = 1, 0
    for match in STRING_OR_COMMENT.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        column = position - text.rfind("\n", 0, position) - 1
        if match[0][0] == "#":
            yield line, column, match[0][1:], False
        elif match[0][:3] in ('"""', "'''"):
            yield line, column, match[0][3:-3], True


def cpp_comments(path: str, text: str) -> Iterator[tuple[int, int, str, bool]]:
    from analyzers.syntax.cpp.preprocess import comments

    return ((one.span.line, one.span.column, one.text, False) for one in comments(path, text))


def paragraphs(comments: list[Comment]) -> list[list[Comment]]:
    """Runs of comments on consecutive lines."""
    runs: list[list[Comment]] = []
    for comment in comments:
        last = runs[-1][-1] if runs else None
        if last and last.line + 1 == comment.line and "trailing" not in (last.kind, comment.kind):
            runs[-1].append(comment)
        else:
            runs.append([comment])
    return runs
