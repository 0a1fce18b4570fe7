from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from analyzers.options import PullRequest
from analyzers.results import Finding
from analyzers.rules.base import Example, ReviewEvent, Rule, VerdictEvent
from analyzers.rules.missing_tests import CUBE, cube_tested_by, look_for_tests
from analyzers.rules.reading.prose import statements

TICKED = re.compile(r"^[ \t]*(?:[-*+]|\d+\.) \[[xX]\] +(.+)", re.MULTILINE)
CLAIMS_TESTS = re.compile(
    r"\b(?:add(?:ed|s)?|ha(?:s|ve)|includes?|included|wrote|written|write|new)\b.{0,30}(?:\b|unit)tests?\b"
    r"|\btests?\b.{0,20}\b(?:added|included|written|cover)|\btest coverage\b|\bcovered by\b.{0,20}tests?\b",
    re.IGNORECASE,
)
#: A box about running the tests, or one that may be ticked because none is needed.
CLAIMS_LESS = re.compile(r"\b(?:no|not|n/a|pass(?:es|ed|ing)?|r[au]n|or)\b", re.IGNORECASE)


def ticked(box: str) -> PullRequest:
    return PullRequest("Add Cube", f"- {box}")


class PrChecklist(Rule):
    """A ticked box says that there are tests, but a changed operator has none.

    It reads the task list in the description. A box that only says that the tests pass is not such a
    claim. The remark goes in the summary.
    """

    name = "pr-checklist"
    severity = "note"
    failing = (Example(CUBE, pull_request=ticked("[x] All changes have test coverage"), says="`Cube`"),)
    passing = (
        Example(CUBE, pull_request=ticked("[ ] All changes have test coverage")),
        Example(CUBE, pull_request=ticked("[x] New and existing tests pass")),
        Example(
            cube_tested_by("torch.autograd.gradcheck(Cube.apply, (x,))"),
            pull_request=ticked("[x] Added tests"),
        ),
    )

    def verdict(self, event: VerdictEvent) -> Iterable[Finding]:
        look_for_tests(event)
        return ()

    def review_end(self, event: ReviewEvent) -> Iterator[Finding]:
        boxes = TICKED.findall(statements(event.pull_request.body)) if event.pull_request else []
        claims = [box.strip() for box in boxes if CLAIMS_TESTS.search(box) and not CLAIMS_LESS.search(box)]
        untested = [f"`{one.name}`" for one in event.report.operators if one.tested_order == 0]
        if claims and untested:
            names = ", ".join(untested[:5]) + (f" or {len(untested) - 5} more" if untested[5:] else "")
            message = f'"{claims[0][:100]}" is ticked, but no test differentiates {names}'
            yield self.finding("", 0, 0, message, key="tests")
