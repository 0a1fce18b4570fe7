"""The verdict policy: from what was measured to what is said. docs/verdicts.md is this file in words."""

from __future__ import annotations

from dataclasses import dataclass

from analyzers.results import Grounds, Verdict


@dataclass(frozen=True)
class Facts:
    """What is known about one disagreement between a rule and the reference."""

    #: It shows on inputs that the repository uses or promises.
    witnessed: bool = False
    #: The base revision was right on the same input.
    regression: bool = False
    #: A small checked edit makes the rule right.
    slip: bool = False
    #: The arguments can hide no structure, and the rule is right on no family of values.
    total: bool = False
    #: The project's own callers agree, and never make such inputs.
    ruled_out: bool = False
    #: It is right on some family of values, and callers that could not be followed may keep to that.
    may_be_ruled_out: bool = False
    #: The author says that the rule is not the derivative, or its behaviour suggests so.
    may_be_meant: bool = False
    #: The only sign of that is one which many exact rules show too.
    is_faint: bool = False
    #: The gradient is the true one negated, or is zero throughout. No approximation is either.
    is_no_approximation: bool = False


def grounds_of(facts: Facts) -> Grounds | None:
    """None makes it a question."""
    is_refuted = facts.is_no_approximation or (facts.is_faint and facts.slip)
    if facts.may_be_meant and not is_refuted:
        return "regression" if facts.regression else None
    if facts.witnessed:
        return "witnessed"
    if facts.regression:
        return "regression"
    if facts.ruled_out or facts.may_be_ruled_out:
        return None
    return "slip" if facts.slip else "total" if facts.total else None


@dataclass(frozen=True)
class Standing:
    """What is known about one operator."""

    accused: bool
    #: A hint, its behaviour or a statement shows that the rule is not meant to be the derivative.
    surrogate: bool
    questioned: bool
    #: Probes agreed, with something at stake, and ran every changed line.
    earned: bool


def verdict_of(standing: Standing) -> Verdict:
    if standing.accused:
        return "wrong"
    if standing.surrogate:
        return "surrogate"
    return "verified" if standing.earned and not standing.questioned else "unchecked"
