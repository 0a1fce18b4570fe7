"""What a label command would change, and whether its author may do that."""

from __future__ import annotations

from analyzers.errors import GradvetError
from bot.comment_commands import Command
from bot.github.client import Pull, Role
from bot.settings import Settings, nearest

_MOST_LABELS_LISTED = 100


class Declined(GradvetError):
    """A command that is not carried out. The message, in plain text, is the answer to its author."""

    def __init__(self, message: str, choices: list[str] | None = None) -> None:
        super().__init__(message)
        self.choices = (choices or [])[:_MOST_LABELS_LISTED]


def plan(command: Command, pull: Pull, existing: list[str]) -> tuple[list[str], list[str]]:
    """The labels to add and to remove. No label is ever created, and one bad name stops the command."""
    spelled = {name.casefold(): name for name in (*pull.labels, *existing)}
    if unknown := [name for name in command.labels if name.casefold() not in spelled]:
        if not spelled:
            raise Declined("Nothing was changed: this repository has no labels.")
        guess = spelled[nearest(unknown[0].casefold(), spelled)]
        names = ", ".join(f"`{name}`" for name in unknown[:10])
        choices = sorted(spelled.values(), key=lambda name: (name != guess, name.casefold()))
        raise Declined(f"Nothing was changed: there is no label {names}. The labels are:", choices)
    named = list(dict.fromkeys(spelled[name.casefold()] for name in command.labels))
    if command.verb == "replace" and len(named) != 2:
        raise Declined("`replace` takes two labels: `replace [old, new]`.")
    if not named and not (command.verb == "update" and command.argument.replace(" ", "").startswith("[]")):
        raise Declined(f"`{command.verb}` takes labels: `{command.verb} [one, another]`.")
    if command.verb == "replace" and not pull.has_label(named[0]):
        raise Declined(f"Nothing was changed: this pull request does not have the label `{named[0]}`.")
    add, remove = {
        "add": (named, []),
        "remove": ([], named),
        "replace": (named[1:], named[:1]),
        "update": (named, [name for name in pull.labels if name not in named]),
    }[command.verb]
    return [name for name in add if not pull.has_label(name)], [
        name for name in remove if pull.has_label(name)
    ]


def check_rights(changed: list[str], role: Role, settings: Settings) -> None:
    """Below triage, the caller has made sure that this is the pull request's author."""
    allowed = {name.casefold() for name in settings.author_labels}
    for name in changed:
        if name.casefold() == settings.skip_label.casefold() and role < Role.WRITE:
            raise Declined(f"Nothing was changed: `{name}` needs write access.")
        if role < Role.TRIAGE and name.casefold() not in allowed:
            own = " An author may change only these:" if allowed else ""
            raise Declined(f"Nothing was changed: `{name}` needs triage access.{own}", settings.author_labels)
