"""Carries out the commands in one comment, and answers it at most once."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from analyzers.errors import GradvetError
from bot.causes import causes_of
from bot.comment_commands import LABEL_VERBS, VERBS, Command
from bot.github import labelling
from bot.github.client import Comment, Role
from bot.github.connection import Refused, Unavailable
from bot.github.conversation import LONGEST_BODY, Conversation
from bot.github.labelling import Declined
from bot.github.reviewing import Reviewer
from bot.github.triggers import is_skipped
from bot.reports import markdown, wording
from bot.reports.escaping import code, prose, table
from bot.settings import nearest

_HELP = (
    ("review", "review this pull request now", "the author, or triage"),
    ("explain OPERATOR", "show one operator in depth", "the author, or triage"),
    ("dismiss FINDING", "retire a finding, by its name, rule or operator", "write"),
    ("add [a, b]", "add labels", "triage"),
    ("remove [a, b]", "remove labels", "triage"),
    ("update [a, b]", "make these the only labels", "triage"),
    ("replace [old, new]", "swap one label for another", "triage"),
    ("help", "show this table", "the author, or triage"),
)


class Responder:
    def __init__(self, reviewer: Reviewer, comment: Comment, dry_run: bool) -> None:
        self._reviewer = reviewer
        self._client = reviewer.client
        self._conversation = Conversation(reviewer)
        self._comment = comment
        self._dry_run = dry_run
        self._role = Role.NONE
        self.answer: list[str] = []
        self.dismissed: list[str] = []
        #: A label that the bot adds starts no workflow, so a review that it calls for happens in this run.
        self.wants_review = False

    def respond(self, commands: list[Command]) -> None:
        self._role = self._client.role(self._comment.author)
        welcome = self._role >= Role.TRIAGE or self._comment.author == self._reviewer.pull.author
        if not self._dry_run:
            with suppress(Refused, Unavailable):  # A courtesy; the commands matter more.
                self._client.react(self._comment, "eyes" if welcome else "confused")
        if not welcome:
            self.answer.append("Commands are for this pull request's author, and people with triage access.")
        # Labels go first, since they decide whether and how deeply to review.
        for command in sorted(
            commands if welcome else [], key=lambda command: command.verb not in LABEL_VERBS
        ):
            try:
                self._carry_out(command)
            except Declined as refusal:
                self.answer.append(
                    " ".join([prose(str(refusal)), ", ".join(map(code, refusal.choices))]).strip()
                )
        if self.answer and not self._dry_run:
            body = markdown.fit(self.answer, LONGEST_BODY - 13 * len(self.dismissed))
            self._conversation.say_once(
                body, f"{self._comment.place}-{self._comment.id}", ",".join(self.dismissed)
            )

    def _carry_out(self, command: Command) -> None:
        if command.verb in LABEL_VERBS:
            self._relabel(command)
        elif command.verb == "review":
            self._review()
        elif command.verb == "explain":
            self._explain(command.argument.strip("` "))
        elif command.verb == "dismiss":
            self._dismiss([word.strip("`,.:") for word in command.argument.split()])
        else:
            if command.verb != "help":
                guess = nearest(command.verb, VERBS)
                self.answer.append(prose(f"There is no command `{command.verb}`. Did you mean `{guess}`?"))
            prefix = self._reviewer.settings.command_prefix
            rows = [[code(f"{prefix} {usage}"), effect, who] for usage, effect, who in _HELP]
            self.answer.append(table([["command", "what it does", "access needed"], *rows]))

    def _relabel(self, command: Command) -> None:
        pull, settings = self._reviewer.pull, self._reviewer.settings
        add, remove = labelling.plan(command, pull, self._client.labels())
        labelling.check_rights([*add, *remove], self._role, settings)
        if not self._dry_run:
            self._client.relabel(pull.number, add, remove)
        self._reviewer.pull = replace(
            pull, labels=(*(name for name in pull.labels if name not in remove), *add)
        )
        starters = {settings.trigger_label.casefold(), settings.deep_label.casefold()}
        skip = settings.skip_label.casefold()
        self.wants_review |= any(name.casefold() in starters for name in add)
        self.wants_review |= any(name.casefold() == skip for name in (*add, *remove))

    def _review(self) -> None:
        if is_skipped(self._reviewer):
            raise Declined(f"The label `{self._reviewer.settings.skip_label}` turns reviews off here.")
        self.wants_review = True

    def _explain(self, target: str) -> None:
        if not target:
            raise Declined("`explain` takes an operator's name, or `PATH::OPERATOR`.")
        try:
            explanation = self._reviewer.explain(target)
        except (Refused, Unavailable):
            raise
        except GradvetError as error:
            raise Declined(str(error)) from None
        self.answer += markdown.explanation_blocks(explanation, self._reviewer.change.head)

    def _dismiss(self, words: list[str]) -> None:
        if self._role < Role.WRITE:
            raise Declined("`dismiss` needs write access.")
        findings = self._reviewer.outcome().findings
        new = {name: finding for name, finding in findings.items() if finding.status == "new"}
        chosen = [word for word in words if word in new]
        if not chosen and self._comment.reply_to:
            threads = self._conversation.own(self._conversation.comments("pulls"), "finding")
            chosen = [
                name for name, comment in threads if comment.id == self._comment.reply_to and name in new
            ]
        if chosen:
            # A comment is known by the name of its first finding, and goes as a whole.
            causes = causes_of(new, self._reviewer.outcome().change.head)
            chosen = [one for name in chosen for one in (causes[name].members if name in causes else [name])]
        elif not self._comment.reply_to and (words or len(new) == 1):
            # Each leading word that is a rule or an operator narrows the choice; the rest is the reason.
            known = {word for finding in new.values() for word in (finding.rule, finding.operator)}
            wanted = {*words[:1], *(word for word in words[1:2] if word in known)}
            chosen = [name for name, finding in new.items() if wanted <= {finding.rule, finding.operator}]
        if not chosen:
            choices = [
                f"{name} {finding.rule} {finding.operator or finding.path}" for name, finding in new.items()
            ]
            cure = "Name one of these:" if new else "There is none."
            raise Declined(f"`dismiss` takes the name, rule or operator of a finding. {cure}", choices)
        chosen = [name for name in dict.fromkeys(chosen) if name not in self.dismissed]
        self.dismissed += chosen
        self.answer += [f"Dismissed {code(name)}: {prose(wording.headline(new[name]))}" for name in chosen]
        self.wants_review = True
