"""Whether a loss that calls raw collectives still gets a gradient that some way of training can use."""

from __future__ import annotations

import numpy as np

from analyzers.plain.engine import Outcome, spelling
from analyzers.plain.slopes import direction_for, is_far, slope_along
from analyzers.ranks.training import averaging_site
from analyzers.syntax import tree


def lost_in_collective(outcome: Outcome, spans: list[tree.Span]) -> tuple[tree.Span, str] | None:
    """The collective to blame, and where the project averages its gradients, if that is what makes it wrong.

    Only the first array counts, since the others may be targets or the keys of a frozen encoder.
    """
    if outcome.outputs[0].size > 1:
        return None
    direction = direction_for(outcome.gradients[0].shape)
    own, other = (slope_along(outcome, 0, direction, rank) for rank in (0, 1))
    given = float(np.sum(outcome.gradients[0] * direction))
    if own is None or other is None or not is_far(given, own + other):
        return None
    if is_far(given, own):
        return spans[0], ""
    # That is the gradient of this rank's loss alone, which suits one loss for all ranks and summed gradients.
    summed = [span for span in spans if reduces_over_all(outcome, span)]
    site = averaging_site(outcome.subject.project) if summed else None
    return (summed[0], site) if site else None


def reduces_over_all(outcome: Outcome, span: tree.Span) -> bool:
    """Code that gathers and puts its own slice back knows of the cut. A group may not be data-parallel."""
    statements = [one for one in outcome.trace.executed if one.span == span]
    return any(
        len(node.arguments) < 3 and all(one.name != "group" for one in node.keywords)
        for node in tree.walk(*statements)
        if isinstance(node, tree.Call) and spelling(node) == "all_reduce"
    )
