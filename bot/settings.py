"""Reads `gradvet.toml`, or `[tool.gradvet]` in `pyproject.toml`."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from analyzers.errors import GradvetError
from analyzers.options import Options
from analyzers.results import SEVERITIES, Severity

FAIL_LEVELS = (*SEVERITIES, "never")
SETTINGS_FILES = ("gradvet.toml", "pyproject.toml")
_PASTING_SLIPS = {
    "\u201c\u201d\u2018\u2019": 'write curly quotes as plain "',
    "\u00a0\u200b\u3000": "retype the spaces, as some are not plain ones",
}


@dataclass(frozen=True)
class Settings:
    select: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    severity: dict[str, Severity] = field(default_factory=dict)
    exclude: list[str] = field(default_factory=list)
    naming: str | None = None
    seed: int = 0
    deep: bool = False
    fail_on: str = "error"
    fail_on_unchecked: bool = False
    baseline: str | None = None

    trigger_label: str = "gradvet"
    require_label: bool = False
    deep_label: str = "gradvet:deep"
    skip_label: str = "gradvet:skip"
    operator_label: str | None = None
    wrong_label: str | None = None
    author_labels: list[str] = field(default_factory=list)
    command_prefix: str = "/gradvet"
    max_comments: int = 10
    bot_login: str = "github-actions[bot]"
    autograd: bool = True

    def options(self) -> Options:
        return Options(
            seed=self.seed,
            deep=self.deep,
            select=self.select,
            ignore=self.ignore,
            severity=self.severity,
            exclude=self.exclude,
            naming=self.naming,
            autograd=self.autograd,
        )

    def overridden(self, arguments: argparse.Namespace) -> Settings:
        """With what the command line says put on top."""
        names = ("seed", "deep", "fail_on", "fail_on_unchecked", "trigger_label")
        given = {name: value for name, value in vars(arguments).items() if value not in (None, "")}
        return replace(self, **{name: given[name] for name in names if name in given})


def load_settings(read: Callable[[str], str | None]) -> Settings:
    """`read` gives the text of a file at the repository's root. The first file that exists decides."""
    for name in SETTINGS_FILES:
        text = read(name)
        if text is not None:
            return parse_settings(text, name)
    return Settings()


def parse_settings(text: str, name: str) -> Settings:
    shared = name.endswith("pyproject.toml")
    if shared and "gradvet" not in text:
        return Settings()
    import tomllib

    try:
        table = _own_table(tomllib.loads(text), shared)
    except (ValueError, RecursionError) as error:
        cure = "".join(f"; {hint}" for marks, hint in _PASTING_SLIPS.items() if set(marks) & set(text))
        raise GradvetError(f"{name}: {error}{cure}") from None
    values: dict[str, Any] = {}
    for written, value in table.items():
        key = written.lower().replace("_", "-")
        if key not in _READERS:
            raise GradvetError(
                f"{name}: unknown setting `{written}`; did you mean `{nearest(key, _READERS)}`?"
            )
        if key.replace("-", "_") in values:
            raise GradvetError(f"{name}: `{key}` is set twice")
        try:
            values[key.replace("-", "_")] = _READERS[key](value)
        except ValueError as error:
            raise GradvetError(f"{name}: `{written}` {error}") from None
    return Settings(**values)


def nearest(word: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    return get_close_matches(word, list(choices), n=1, cutoff=0)[0]


def _own_table(document: dict[str, Any], shared: bool) -> dict[str, Any]:
    """People move settings between the two files with their heading, so either heading is accepted."""
    tools = document.pop("tool", {})
    own: Any = tools.get("gradvet", {}) if isinstance(tools, dict) else {}
    tables = [own, document.pop("gradvet", {})]
    if not all(isinstance(table, dict) for table in tables):
        raise ValueError("settings go in a table, under the heading [tool.gradvet]")
    return {**({} if shared else document), **tables[0], **tables[1]}


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"must be text in quotes, not {value!r}")
    return value.strip()


def _optional_text(value: object) -> str | None:
    return None if value == "" else _text(value)


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"must be true or false, without quotes, not {value!r}")
    return value


def _count(value: object) -> int:
    if type(value) is not int or value < 0:
        raise ValueError(f"must be a whole number of 0 or more, without quotes, not {value!r}")
    return value


def _one_of(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if not isinstance(value, str) or value.strip().lower() not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}, not {value!r}")
        return value.strip().lower()

    return read


def _texts(value: object) -> list[str]:
    if isinstance(value, str):
        value = [item for item in value.split(",") if item.strip()]
    if not isinstance(value, list):
        raise ValueError(f'must be a list such as ["a", "b"], not {value!r}')
    return [_text(item) for item in value]


def _path(value: object) -> str:
    return _text(value).replace("\\", "/").removeprefix("./")


def _rule(value: object) -> str:
    from analyzers.rules.registry import all_rules

    name = _text(value).lower().replace("_", "-")
    known = [rule.name for rule in all_rules()]
    if name not in known:
        raise ValueError(f"names the unknown rule `{value}`; did you mean `{nearest(name, known)}`?")
    return name


def _severities(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValueError(f'must be a table such as {{ naming-consistency = "warning" }}, not {value!r}')
    if misplaced := [key for key in value if key.replace("_", "-") in _READERS]:
        raise ValueError(f"holds the setting `{misplaced[0]}`; move that line above the table's heading")
    return {_rule(rule): _one_of(*SEVERITIES)(level) for rule, level in value.items()}


def _prefix(value: object) -> str:
    prefix = _text(value)
    if prefix[0] not in "/@" or len(prefix) < 2 or len(prefix.split()) > 1:
        raise ValueError(f"must be one word that starts with / or @, not {value!r}")
    return prefix


_READERS: dict[str, Callable[[object], object]] = {
    "select": lambda value: [_rule(name) for name in _texts(value)],
    "ignore": lambda value: [_rule(name) for name in _texts(value)],
    "severity": _severities,
    "exclude": lambda value: [_path(pattern) for pattern in _texts(value)],
    "naming": _one_of("x_grad", "grad_x", "dx"),
    "seed": _count,
    "deep": _flag,
    "autograd": _flag,
    "fail-on": _one_of(*FAIL_LEVELS),
    "fail-on-unchecked": _flag,
    "baseline": _path,
    "trigger-label": _text,
    "require-label": _flag,
    "deep-label": _text,
    "skip-label": _text,
    "operator-label": _optional_text,
    "wrong-label": _optional_text,
    "author-labels": _texts,
    "command-prefix": _prefix,
    "max-comments": _count,
    "bot-login": _text,
}
