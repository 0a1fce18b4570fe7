"""What an author says about an operator's gradient. A sentence can be a statement; a mere word is none."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from analyzers.dialects.operator import Operator
from analyzers.syntax.outline import STRING_OR_COMMENT
from analyzers.syntax.tree import Span

GRADIENT = r"\b(?:grad(?:ient)?s?|derivatives?|back-?(?:ward|prop\w*)|jacobians?|[jv][jv]p|BP)\b"
INEXACT = (
    r"\b(?:approx\w*|estimat\w*|surrogate|pseudo|fake|synthetic|phantom|(?:un)?biased|inexact|truncated|smoothed"
    r"|taylor|pad[eé]|cheaper|heuristic\w*)"
)
#: Each of these is the name of a rule that is not the derivative.
TERMS = (
    r"straight.?through|\bSTE\b|guided.?(?:backprop\w*|relu)|\bLRP\b|relevance propagation"
    r"|propagates relevance|deep.?(?:taylor|lift)|(?:natural|riemann\w*) grad|tangent.space|lie.?algebra"
)
#: The gradient of an approximation is no approximate gradient.
CLAIM = re.compile(
    rf"{TERMS}|{GRADIENT}(?! of\b(?!.*\b(?:is|are)\b)).{{0,80}}?{INEXACT}|{INEXACT}.{{0,60}}?{GRADIENT}",
    re.IGNORECASE,
)
DENIAL = re.compile(
    r"\b(?:not|no|never|without|unlike|instead of|rather than|avoids?)\b(?: \S+){0,3} ?$", re.IGNORECASE
)
#: A name is too short to be a statement, but these make an author's meaning a fair question.
SUGGESTIVE = re.compile(rf"{TERMS}|\bapprox|\bsurrogate|\bestimator|\bpseudo", re.IGNORECASE)
LONGEST_QUOTE = 120


def sentences(operator: Operator, around: Iterable[Span]) -> Iterator[str]:
    """Of its docstrings and comments, and of those of the code `around` it."""
    texts = [operator.prose]
    for span in dict.fromkeys([operator.span, *(rule.node.span for rule in operator.rules), *around]):
        lines = (
            operator.project.text(span.path).split("\n")[span.line - 1 : span.end_line] if span.path else []
        )
        found = [match[0] for match in STRING_OR_COMMENT.finditer("\n".join(lines))]
        texts += [
            one.strip("#\"' ")
            for one in found
            if one.startswith(("#", '"""', "'''")) and "gradvet:" not in one
        ]
    for text in texts:
        yield from (" ".join(one.split()) for one in re.split(r"(?<=[.;!?])\s|\n\s*\n", text))


def statement_about(operator: Operator, around: Iterable[Span] = ()) -> str | None:
    """The sentence which says that its gradient is approximate, or of another geometry."""
    for sentence in sentences(operator, around):
        claim = CLAIM.search(sentence)
        is_code = re.search(r"\w[(\[].*=|=.*\w[(\[]", sentence) is not None
        inexact = claim and (re.search(INEXACT, claim[0], re.IGNORECASE) or claim)
        if claim and inexact and not is_code:
            start = claim.start() + (inexact.start() if inexact is not claim else 0)
            if not DENIAL.search(sentence[:start]):
                return sentence if len(sentence) <= LONGEST_QUOTE else claim[0]
    return None


def suggestive_name(operator: Operator) -> str | None:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_", " ", operator.name)
    found = SUGGESTIVE.search(words)
    return found[0] if found else None
