"""The hidden first line by which gradvet knows its own comments. They are its only memory.

    <!-- gradvet:v1 summary=1 -->                        the one summary
    <!-- gradvet:v1 finding=NAME also=NAME,NAME -->      an open inline comment, and what else it carries
    <!-- gradvet:v1 retired=NAME -->                     one that is over, kept for its replies
    <!-- gradvet:v1 reply=ID dismissed=NAME,NAME -->     the answer to a command

Only the very start of a body counts, where no reviewed text can stand.
"""

from __future__ import annotations

import re

_MARKER = re.compile(r"<!-- gradvet:v1((?: [a-z]+=[\w,-]+)+) -->")


def mark(body: str, **fields: str) -> str:
    listed = " ".join(f"{name}={value}" for name, value in fields.items() if value)
    return f"<!-- gradvet:v1 {listed} -->\n{body}"


def fields_of(body: str) -> dict[str, str]:
    match = _MARKER.match(body)
    return dict(field.split("=") for field in match[1].split()) if match else {}


def unmarked(body: str) -> str:
    return body.partition("\n")[2]
