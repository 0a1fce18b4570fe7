"""Measures an operator at the head and at the base, and no more of the base than can change what is said."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from analyzers.dialects.operator import Operator
from analyzers.interpreter.outcomes import Stop
from analyzers.interpreter.state import isolated
from analyzers.options import Options
from analyzers.source.change import Change
from analyzers.verify.compare import Status
from analyzers.verify.faults import Premise, Verification
from analyzers.verify.starting import proven_cases
from analyzers.verify.verifier import verify
from analyzers.witness.witnesses import Witnesses

NEARBY = partial(Witnesses, stays_near=True)
WATCHED = ("torch", "jax")


@dataclass
class Sides:
    operator: Operator
    #: The same operator at the base, if it was there.
    earlier: Operator | None
    change: Change | None
    options: Options
    #: Runs one stage, with a clock of its own.
    run: Callable[[Callable[[], Verification]], Verification]

    def head(
        self, before: Verification | None = None, witnesses: Callable[..., Witnesses] = Witnesses
    ) -> Verification:
        seed, deep = self.options.seed, self.options.deep
        return self.run(partial(verify, self.operator, seed, deep, before, self.change, witnesses))

    def base(self, earlier: Operator, witnesses: Callable[..., Witnesses] = Witnesses) -> Verification:
        return self.run(partial(verify, earlier, self.options.seed, self.options.deep, witnesses=witnesses))

    def measure(self, is_edited: bool) -> tuple[Verification, Verification | None]:
        """`is_edited` is false if only its calls have changed."""
        earlier = self.earlier
        if earlier is None:
            return self.head(), None
        if self.operator.dialect not in WATCHED or not self.operator.called_as:
            before = self.base(earlier)
            return self.head(before), before
        # The search for an operator's callers is most of the cost, and often ends in `unchecked`.
        first = self.head(witnesses=Witnesses if is_edited else NEARBY)
        is_blind = not (first.is_compared or first.disagreements)
        # The base's inputs are found in the same way, so they do not help where the head ran on none.
        if not (is_edited or first.disagreements) or (is_blind and first.base is None):
            return first, unmeasured(earlier)
        if is_exhausted(first) and writes_all_gradients(first, before := unmeasured(earlier)):
            return first, before
        before = self.base(earlier, NEARBY if is_blind else Witnesses)
        if first.witnesses is None or (not first.disagreements and meets(first, before)):
            return first, before
        known = first.witnesses
        known.stays_near = False
        return self.head(before, lambda operator, changed: known), before


def unmeasured(operator: Operator) -> Verification:
    with suppress(Stop), isolated(operator.project), operator.project.world.defining():
        operator.prepare()
    return Verification(operator)


def is_exhausted(head: Verification) -> bool:
    """It stays unchecked, and has no budget left for the base's cases."""
    return bool(head.gap and head.assumed(Premise.BUDGET)) and not head.disagreements


def writes_all_gradients(head: Verification, before: Verification) -> bool:
    written = [{one.name for one in side.operator.parameters if one.has_gradient} for side in (head, before)]
    return bool(written[1]) and written[0] >= written[1]


def meets(head: Verification, before: Verification) -> bool:
    """Whether the head was found to do all that the base would hold it to."""
    agreed = {one.problem.probe.case.key for one in head.outcomes if one.status is Status.AGREES}
    return (
        proven_cases(before, head.operator).keys() <= agreed
        and all(
            names <= head.differentiated.get(mode, set()) for mode, names in before.differentiated.items()
        )
        and before.conventions.items() <= head.conventions.items()
    )
