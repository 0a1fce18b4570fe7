"""What a run is about but cannot look at. Each is reported as an operator that is `unchecked`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from analyzers.directives import Comment
from analyzers.results import OperatorResult, Subject
from analyzers.rules.registry import all_rules
from analyzers.source.kinds import DECLARATION
from analyzers.syntax.outline import DEFINITION, Unit

VERBS = ("surrogate", "ignore", "inputs", "forward", "assume", "caller")


def unchecked(
    subject: Subject, name: str, path: str, line: int, reason: str, dialect: str = ""
) -> OperatorResult:
    language = "python" if path.endswith((".py", ".pyx", ".ipynb")) else "c++"
    return OperatorResult(name, path, line, dialect or language, "unchecked", reason=reason, subject=subject)


def unread_file(path: str) -> OperatorResult:
    reason = (
        "it was not read: gradvet reads Python, notebooks, C++ and YAML files, and tells them by their suffix"
    )
    return unchecked("file", path, path, 1, reason, "unknown")


def holds_declaration(text: str) -> bool:
    return bool(DECLARATION.search(text))


def unread_declaration(path: str, unit: Unit) -> OperatorResult | None:
    """For a statement in which no dialect found an operator."""
    found = DECLARATION.search(unit.code)
    if found is None:
        return None
    words, before = found[0].strip(), unit.code[: found.start()]
    if words.startswith("def"):
        # Without a base or a forward, the class only lends its methods to others.
        owners = re.findall(r"^\s*class (\w+)(\(\s*\w)?", before, re.MULTILINE)
        if not owners or not owners[-1][1] or "def forward" not in unit.code:
            return None
        name, words = owners[-1][0], "backward(ctx"
    elif owner := re.match(r"@?(\w+)(?: =|\.(?:def|register|[jv][jv]p))", words):
        name = owner[1]
    else:
        defined = DEFINITION.search(unit.code, found.start())
        name = defined[1] if defined else path
    line = unit.line + unit.text.count("\n", 0, max(unit.text.find(words), 0))
    return unchecked(
        "operator",
        name,
        path,
        line,
        f"it declares a gradient in a way that gradvet cannot read (line {line})",
    )


def misspelt_hints(path: str, comments: Iterable[Comment]) -> Iterator[OperatorResult]:
    for comment in comments:
        known: Iterable[str] = VERBS
        words = [comment.verb]
        if comment.verb == "ignore" and (listed := re.match(r"\[(.*?)\]", comment.rest)):
            known, words = [rule.name for rule in all_rules()], re.findall(r"[^\s,]+", listed[1])
        if word := next((word for word in words if word not in known), None):
            near = get_close_matches(word, known, n=1)
            cure = f"; did you mean `{near[0]}`?" if near else ""
            reason = (
                f"the hint has no effect, as `{word[:40]}` is no {'hint' if known is VERBS else 'rule'}{cure}"
            )
            yield unchecked("hint", f"gradvet: {comment.verb[:40]}", path, comment.line, reason)
