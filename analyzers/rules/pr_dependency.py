from __future__ import annotations

import re
from collections.abc import Iterator

from analyzers.options import PullRequest
from analyzers.results import Finding
from analyzers.rules.base import Example, ReviewEvent, Rule
from analyzers.rules.missing_tests import CUBE
from analyzers.rules.reading.prose import statements

REFERENCES = r"((?:(?:PRs? |pull requests? )?#\d{1,9}\b(?:,? and |, ?| & | )?)+)"
DEPENDS = re.compile(
    r"\b(?:depend(?:s|ent|ing)?[ -](?:up)?on|dependenc(?:y|ies)|blocked (?:by|on)|requires|needs|relies on"
    r"|(?:stacked|based|builds?|built) (?:up)?on(?: top of)?|on top of"
    r"|(?:merged?|land(?:ed)?) (?:this )?(?:only )?after"
    rf"|wait(?:s|ing)? (?:for|on))[*_:]*\s+(?:[-*] )?(?:the )?{REFERENCES}"
    rf"|{REFERENCES}(?:\w+ ){{0,4}}merged first",
    re.IGNORECASE,
)
DENIAL = re.compile(r"(?:\bnot|n't|\bno longer|\bno|\bnever|\bused to)\s+(?:\w+\s+)?$", re.IGNORECASE)
MOST_LOOKUPS = 10


def described(body: str, state: str) -> PullRequest:
    return PullRequest("Add Cube", body, lambda number: state)


class PrDependency(Rule):
    """The pull request depends on another that is not merged.

    It reads phrases such as "depends on #4566", "blocked by #4566" and "stacked on #4566" in the title and
    the description, and asks GitHub about each. The remark goes in the summary.
    """

    name = "pr-dependency"
    severity = "note"
    failing = (
        Example(CUBE, pull_request=described("Depends on #4566.", "open"), says="#4566"),
        Example(CUBE, pull_request=described("Blocked by #7 and #8", "closed"), says="#8, which was closed"),
    )
    passing = (
        Example(CUBE, pull_request=described("Follows the discussion in #4566.", "open")),
        Example(CUBE, pull_request=described("Depends on #4566.", "merged")),
        Example(CUBE, pull_request=described("This no longer depends on #4566.", "open")),
        Example(CUBE, pull_request=described("<!-- For example: depends on #1 -->", "open")),
    )

    def review_end(self, event: ReviewEvent) -> Iterator[Finding]:
        if event.pull_request is None:
            return
        text = statements(f"{event.pull_request.title}\n\n{event.pull_request.body}")
        numbers = [
            int(number)
            for found in DEPENDS.finditer(text)
            if not DENIAL.search(text[max(found.start() - 40, 0) : found.start()])
            for number in re.findall(r"#(\d+)", found[0])
        ]
        for number in list(dict.fromkeys(numbers))[:MOST_LOOKUPS]:
            state = event.pull_request.state_of(number)
            if state in ("open", "closed"):
                fate = "is not merged yet" if state == "open" else "was closed without being merged"
                yield self.finding(
                    "", 0, 0, f"This pull request depends on #{number}, which {fate}", key=str(number)
                )
