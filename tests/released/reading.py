"""Where the release's files are, and how today's output is brought into their form."""

import argparse
import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
STORED = Path(__file__).with_name("stored")
SNAPSHOT = Path(__file__).with_name("snapshot")


def lost(name, today):
    """The lines of a snapshot that are not among today's."""
    released = (SNAPSHOT / name).read_text().splitlines()
    assert released
    return sorted(set(released) - set(today))


def stored_json(name):
    return json.loads((STORED / name).read_text())


def fields(value, path=""):
    """The path and type of each value in a JSON document. A null only shows that its field exists."""
    found = {path} if path else set()
    if isinstance(value, dict):
        return found.union(*(fields(item, f"{path}.{key}") for key, item in value.items()))
    if isinstance(value, list):
        return found.union({f"{path}: list"}, *(fields(item, f"{path}[]") - {f"{path}[]"} for item in value))
    kind = {str: "text", bool: "flag", int: "number", float: "number"}.get(type(value))
    return found | {f"{path}: {kind}"} if kind else found


def spellings(parser, command="gradvet"):
    """Each way to call a parser: its subcommands, flags, choices, and what may be left out."""
    required = [one for one in parser._actions if one.required and one.nargs != "*"]
    yield f"{command} needs {len(required)} arguments"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from spellings(subparser, f"{command} {name}")
        elif not action.option_strings:
            yield from (
                f"{command} {words}" for words in ["ARGUMENT", "ARGUMENT ..."][: 1 + (action.nargs == "*")]
            )
        for flag in action.option_strings:
            values = [""] if action.nargs == 0 else action.choices or ["VALUE"]
            yield from (f"{command} {flag} {value}".strip() for value in values)


def identities(findings, status=None):
    """What baselines and dismissals remember of each finding."""
    return {
        (one["rule"], one["path"], one["operator"] or "", one["key"])
        for one in findings
        if status in (None, one.get("status"))
    }


def verdicts(report):
    return {operator["name"]: operator["verdict"] for operator in report["operators"]}
