"""Brings gradvet's comments on a pull request in line with a review, saying each thing once."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from analyzers.results import GRADIENT_RULES
from bot.causes import Cause, causes_of
from bot.console import say
from bot.findings import new_findings
from bot.github import markers
from bot.github.anchors import Anchor, Diff
from bot.github.client import Comment, Place
from bot.github.connection import Invalid, Unavailable
from bot.github.reviewing import Outcome, Reviewer
from bot.reports import markdown, wording
from bot.reports.escaping import code

#: GitHub takes 65,536 characters; this leaves room for a marker and a footer.
LONGEST_BODY = 62_000
_MOST_INLINE_COMMENTS = 30  # Larger reviews time out.


class Conversation:
    def __init__(self, reviewer: Reviewer) -> None:
        self._reviewer = reviewer
        self._client = reviewer.client
        self._number = reviewer.pull.number
        self._causes: dict[str, Cause] = {}

    def comments(self, place: Place) -> list[Comment]:
        return self._client.comments(place, self._number)

    def own(self, comments: list[Comment], field: str) -> list[tuple[str, Comment]]:
        """Our comments whose marker has `field`, with its value. Anyone can paste a marker."""
        marked = [(markers.fields_of(comment.body).get(field), comment) for comment in comments]
        return [(value, comment) for value, comment in marked if value and self._is_us(comment.author)]

    def _is_us(self, author: str) -> bool:
        return author in (self._client.login, self._reviewer.settings.bot_login)

    def dismissed(self) -> frozenset[str]:
        replies = self.own(self.comments("issues"), "dismissed")
        return frozenset(name for names, _ in replies for name in names.split(","))

    def say_once(self, body: str, reply: str, dismissed: str) -> None:
        """Answers a command, unless an earlier attempt at this run did."""
        comments = self.comments("issues")
        body = markers.mark(body, reply=reply, dismissed=dismissed)
        earlier = [comment for value, comment in self.own(comments, "reply") if value == reply]
        if not earlier:
            self._add(body, comments)
        elif dismissed and "dismissed" not in markers.fields_of(earlier[0].body):
            self._client.edit(earlier[0], body)

    def publish(self, outcome: Outcome) -> bool:
        """False if the head has moved on, in which case nothing is written."""
        talk = self.comments("issues")
        summaries = [comment for _, comment in self.own(talk, "summary")]
        inline = self.comments("pulls")
        if self._client.pull(self._number).head != self._reviewer.pull.head:
            return False
        said: dict[str, Comment] = {}
        for name, comment in self.own(inline, "finding"):
            said.setdefault(name, comment)
        standing = {
            name for name in said if name in outcome.findings and outcome.findings[name].status == "new"
        }
        causes = self._causes = causes_of(outcome.findings, outcome.change.head, partial(_may_carry, said))
        anchors = self._anchors(outcome)
        posted = self._post({name: anchors[name] for name in anchors if name not in said}, outcome, inline)
        if summaries or outcome.dismissed or not wording.is_empty(outcome.report):
            carried = {member for name in standing | posted for member in causes[name].members}
            self._summarise(outcome, carried, summaries, talk)
        for name in standing & anchors.keys():
            self._refresh(said[name], name, anchors[name], outcome)
        for name, comment in self.own(inline, "finding"):
            if name not in standing or comment is not said[name]:
                self._retire(comment, name, outcome, any(other.reply_to == comment.id for other in inline))
        self._label(outcome)
        return True

    def _anchors(self, outcome: Outcome) -> dict[str, Anchor]:
        """For the worst findings. The cap counts those said before, or each rerun would add the next few."""
        diff = Diff(self._reviewer.files, outcome.change)
        placed = [
            (name, anchor) for name, one in self._causes.items() if (anchor := diff.anchor(one.finding))
        ]
        return dict(placed[: min(self._reviewer.settings.max_comments, _MOST_INLINE_COMMENTS)])

    def _post(self, anchors: dict[str, Anchor], outcome: Outcome, known: list[Comment]) -> set[str]:
        """Returns the findings that got a comment. The summary shows the others in full."""
        # A 422 does not say which anchor it is about, so the second try keeps only the safest.
        narrow = {name: _one_line(anchor) for name, anchor in anchors.items() if anchor.certain}
        for attempt in filter(None, [anchors] if narrow == anchors else [anchors, narrow]):
            comments = [
                {**anchor.to_json(), "body": self._inline_body(name, anchor, outcome)}
                for name, anchor in attempt.items()
            ]
            count = sum(len(self._causes[name].members) for name in attempt)
            body = f"gradvet has {wording.counted(count, 'new finding')}. Its summary has every verdict."
            try:
                self._client.add_review(self._reviewer.pull, body, comments, known)
                return set(attempt)
            except Invalid as error:
                say(f"gradvet: {error}")
            except Unavailable as error:
                say(f"gradvet: {error}")
                break
        return set()

    def _inline_body(self, name: str, anchor: Anchor, outcome: Outcome) -> str:
        finding, (_, *others) = self._causes[name].finding, self._causes[name].members
        here = (
            finding.path == anchor.path
            and anchor.line <= finding.end_line
            and finding.line <= anchor.end_line
        )
        where = "" if here else f" at {code(wording.place(finding.path, finding.line))}"
        blocks = markdown.finding_blocks(finding, outcome.change.head, anchor.suggests, where)
        dismiss = code(f"{self._reviewer.settings.command_prefix} dismiss {name}")
        footer = f"\n\n<sub>Intended? A maintainer can comment {dismiss}.</sub>"
        return markers.mark(markdown.fit(blocks, LONGEST_BODY) + footer, finding=name, also=",".join(others))

    def _refresh(self, comment: Comment, name: str, anchor: Anchor, outcome: Outcome) -> None:
        """A comment cannot move, and a suggestion is right only on its own lines."""
        body = self._inline_body(name, anchor, outcome)
        if comment.lines == (anchor.path, anchor.line, anchor.end_line) and _differs(comment, body):
            self._client.edit(comment, body)

    def _retire(self, comment: Comment, name: str, outcome: Outcome, has_replies: bool) -> None:
        if not has_replies:
            self._client.delete(comment)
            return
        why = (
            "Dismissed"
            if name in outcome.dismissed
            else f"No longer reported at {self._reviewer.pull.head[:7]}"
        )
        title = markers.unmarked(comment.body).splitlines()[:1]
        self._client.edit(comment, markers.mark(f"{why}.\n\n~~{''.join(title)}~~", retired=name))

    def _summarise(
        self, outcome: Outcome, inline: set[str], earlier: list[Comment], talk: list[Comment]
    ) -> None:
        blocks = markdown.summary_blocks(outcome.report, outcome.change.head, outcome.findings, inline)
        dismissed = f" {wording.counted(len(outcome.dismissed), 'finding')} dismissed." * bool(
            outcome.dismissed
        )
        commands = code(f"{self._reviewer.settings.command_prefix} help")
        footer = (
            f"\n\n<sub>Reviewed {self._reviewer.pull.head[:7]}.{dismissed} {commands} lists commands.</sub>"
        )
        body = markers.mark(markdown.fit(blocks, LONGEST_BODY) + footer, summary="1")
        if not earlier:
            self._add(body, talk)
        elif _differs(earlier[0], body):
            self._client.edit(earlier[0], body)
        for twin in earlier[1:]:  # Two runs can race to write the first one.
            self._client.delete(twin)

    def _add(self, body: str, known: list[Comment]) -> None:
        author = self._client.add_comment(self._number, body, known)
        if author and not self._is_us(author):
            say(
                f'gradvet: set `bot-login = "{author}"` in the settings, or each run will repeat its comments'
            )

    def _label(self, outcome: Outcome) -> None:
        settings, pull = self._reviewer.settings, self._reviewer.pull
        wrong = any(
            finding.rule in GRADIENT_RULES and finding.severity != "note"
            for finding in new_findings(outcome.report)
        )
        wanted = {settings.operator_label: bool(outcome.report.operators), settings.wrong_label: wrong}
        add = [name for name, wants in wanted.items() if name and wants and not pull.has_label(name)]
        remove = [name for name, wants in wanted.items() if name and not wants and pull.has_label(name)]
        self._client.relabel(self._number, add, remove)


def _may_carry(said: dict[str, Comment], lead: str, other: str) -> bool:
    """A comment cannot move or grow past its lines, so what was said apart stays apart."""
    carried = markers.fields_of(said[lead].body).get("also", "").split(",") if lead in said else [other]
    return other not in said and other in carried


def _one_line(anchor: Anchor) -> Anchor:
    return anchor if anchor.line == anchor.end_line else replace(anchor, end_line=anchor.line, suggests=False)


def _differs(comment: Comment, body: str) -> bool:
    return comment.body.replace("\r\n", "\n").strip() != body.strip()
