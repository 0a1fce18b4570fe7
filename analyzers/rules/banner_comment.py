from __future__ import annotations

import re
from collections.abc import Iterator

from analyzers.results import Finding, Suggestion
from analyzers.rules.base import Example, FileEvent, Rule
from analyzers.rules.reading.comments import Comment, comments_in, paragraphs

RULE = re.compile(r"([-=*#/~_+])\1{3,}")
ONLY_PUNCTUATION = re.compile(r"[-=*#/~_+ ]+")
#: With more than this many, dividers are how the author lays out the file.
MOST_BANNERS = 2

ENGINE = """
void Backward(Graph* graph) {
  Sort(graph);
  Accumulate(graph);
}
"""
DIVIDED = ENGINE.replace("  Acc", "  // ===== //\n  Acc")


class BannerComment(Rule):
    """A comment is only a divider.

    A line such as `// ===== //` says nothing, and the fix deletes it. The rule is silent where the file
    already uses dividers or the change lays out a whole file with them, and on a line that frames or
    underlines text.
    """

    name = "banner-comment"
    severity = "note"
    failing = (Example({"backward.cc": DIVIDED}, {"backward.cc": ENGINE}, says="divider", at="====="),)
    passing = (
        Example(
            {"backward.cc": ENGINE.replace("  Acc", "  // Inputs may repeat.\n  Acc")},
            {"backward.cc": ENGINE},
        ),
        Example({"backward.cc": "// ------\n\n" + DIVIDED}, {"backward.cc": "// ------\n\n" + ENGINE}),
        Example({"backward.cc": "// Notes\n// -----\n" + ENGINE}, {"backward.cc": ENGINE}),
    )

    def file(self, event: FileEvent) -> Iterator[Finding]:
        added, sources = event.added(), event.text.split("\n")
        if not any(RULE.search(sources[line - 1]) for line in added if line <= len(sources)):
            return
        comments = [one for one in comments_in(event.path, event.text) if one.kind == "alone"]
        runs = [run for run in paragraphs(comments) if any(is_divider(one, sources) for one in run)]
        if len(runs) > MOST_BANNERS or uses_dividers(event.path, event.base_text):
            return
        banners = [one for run in runs for one in bare_dividers(run, sources) if one.line in added]
        for place, comment in enumerate(banners):
            line = comment.line
            message = (
                "This comment is only a divider\nThe file has no others, and a blank line does the same job."
            )
            yield self.finding(
                event.path, line, line, message, key=f"divider {place}", suggestion=Suggestion(line, line, "")
            )


def is_divider(comment: Comment, sources: list[str]) -> bool:
    source = sources[comment.line - 1].strip()
    return bool(ONLY_PUNCTUATION.fullmatch(source) and RULE.search(source))


def bare_dividers(run: list[Comment], sources: list[str]) -> list[Comment]:
    """Those that are no part of a heading, a frame, a table or a fraction."""
    dividers = [one for one in run if is_divider(one, sources)]
    if len(dividers) == len(run):
        return dividers
    place = run.index(dividers[0])
    underlines = place > 0 and abs(len(run[place - 1].text) - len(run[place].text)) <= 2
    may_be_fraction = 0 < place < len(run) - 1 and set(run[place].text) == {"-"}
    return [] if len(dividers) > 1 or underlines or may_be_fraction else dividers


def uses_dividers(path: str, text: str) -> bool:
    """Bare ones, or ones with a title in them. A licence at the top does not count."""
    sources = text.split("\n")
    runs = paragraphs([one for one in comments_in(path, text) if one.kind in ("alone", "part")])
    return any(
        RULE.search(sources[one.line - 1])
        for run in runs
        if not re.search("(?i)copyright|licen[sc]e", " ".join(one.text for one in run))
        for one in run
    )
