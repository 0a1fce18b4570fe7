"""Takes the long bodies out of a definition. libcst is slow, and most functions never run."""

from __future__ import annotations

import ast
import warnings

#: A shorter body costs less to parse than its head does to parse twice.
LEAST_LINES = 8


def without_long_bodies(text: str) -> tuple[str, dict[int, str]]:
    """The text with a list in the place of each such body, and those functions by their last line.

    Every function still ends where it did. Text that the host's parser rejects stays whole.
    """
    if text.count("\n") < LEAST_LINES or "\f" in text or "\r" in text:
        return text, {}
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text, {}
    lines, deferred = text.split("\n"), {}
    for outer in statements:
        for node in outer.body if isinstance(outer, ast.ClassDef) else [outer]:
            if not isinstance(node, ast.FunctionDef):
                continue
            start, end = node.body[0], node.end_lineno or 0
            first = min(one.lineno for one in [start, *getattr(start, "decorator_list", ())])
            indent, last = (
                lines[first - 1][: start.col_offset],
                lines[end - 1].encode()[: node.end_col_offset],
            )
            if end - first >= LEAST_LINES and indent.isspace() and not last.endswith(b";"):
                deferred[end] = "\n".join(lines[node.lineno - 1 : end])
                lines[first - 1 : end] = [
                    indent + "[",
                    *[""] * (end - first - 1),
                    "]".rjust(len(last.decode())),
                ]
    return "\n".join(lines), deferred
