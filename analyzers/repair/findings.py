"""Turns a fault into a finding."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import combinations, islice

from analyzers.catalog import PYTHON
from analyzers.coverage import coverage_of
from analyzers.events import VerdictEvent
from analyzers.interpreter.outcomes import OutOfTime, Stop
from analyzers.repair.blame import Blame
from analyzers.repair.confirming import confirmation
from analyzers.repair.counterexample import evidence_of, options_of
from analyzers.repair.merging import label_of
from analyzers.repair.patterns import generalised, pattern_of
from analyzers.repair.reverting import reversions
from analyzers.repair.saving import saving_edits
from analyzers.repair.search import MOST_CONFIRMATIONS, Fix, Search, is_ordinary, overlap
from analyzers.repair.shrinking import shrink
from analyzers.repair.signature import signature_of
from analyzers.repair.slopes import slope_edits
from analyzers.repair.source import Splice, keeping_comments, line_edits
from analyzers.repair.strides import made_contiguous
from analyzers.repair.watching import Watch
from analyzers.repair.wording import message_of, question_of
from analyzers.results import Finding, Suggestion
from analyzers.runtime.contract import Offence
from analyzers.syntax.tree import Span
from analyzers.testgen import test_for
from analyzers.testgen.smoothness import is_smooth
from analyzers.verify.compare import Outcome, Status
from analyzers.verify.faults import Fault


def first_draft(event: VerdictEvent, fault: Fault, asks: bool = False) -> Finding:
    """The finding as far as it takes no search. With `asks`, it is worded as a question."""
    if fault.on_ranks:
        from analyzers.repair.ranks import finding_on_ranks

        return finding_on_ranks(event, fault, fault.on_ranks)
    verification, span = event.verification, fault.span
    promised = fault.severity == "note" and fault.order > 1 and coverage_of(event).order >= fault.order
    pattern = generalised(verification, fault, pattern_of(verification, fault))
    message = (question_of if asks else partial(message_of, promised=promised))(verification, fault, pattern)
    severity = "error" if promised else fault.severity
    finding = Finding(fault.rule, severity, span.path, span.line, span.end_line, event.operator.name, message)
    finding.status, finding.key, finding.evidence = fault.status, fault.key, {"pattern": pattern.name}
    finding.grounds, finding.evidence["signature"] = fault.grounds, signature_of(verification, fault)
    return finding


@contextmanager
def standing(finding: Finding) -> Iterator[None]:
    """Whatever ends the work on its details, the finding stays, and says that the work was cut short."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OutOfTime | MemoryError | RecursionError):
            why = "it ran out of time or memory"
        else:
            why = error.message if isinstance(error, Stop) else f"gradvet failed ({type(error).__name__})"
        finding.message += f"\nThe search for a small counterexample and a fix was cut short: {why}."


def question(event: VerdictEvent, fault: Fault, rule: str) -> Finding:
    """The note on a disagreement that has no grounds."""
    finding = first_draft(event, fault, asks=True)
    finding.rule, finding.severity, finding.evidence["unconfirmed"] = rule, "note", fault.rule
    if fault.on_ranks:
        return finding
    with standing(finding):
        small = shrink(event.verification, fault)
        finding.evidence |= evidence_of(small) if small else {}
    return finding


class Repair:
    """The place of a fault that a probe shows, and its fix."""

    def __init__(self, event: VerdictEvent, fault: Fault) -> None:
        assert fault.outcome is not None
        self.event, self.fault, self.outcome = event, fault, fault.outcome
        self.is_added = partial(adds, event)
        self.blame = Blame(Watch(self.outcome), self.is_added, options_behind(event, self.outcome))
        self.suspect: Span | None = None
        #: What raises or overwrites has its place already.
        self.is_placed = self.outcome.stop is not None or fault.offence in (
            Offence.OVERWRITES,
            Offence.UNWRITTEN,
        )

    def is_borrowed(self, span: Span | None) -> bool:
        is_elsewhere = not self.is_placed and span is not None and not self.is_added(span)
        return is_elsewhere and span is not None and is_borrowed(self.event, self.fault, span)

    def fix(self, small: bool = False) -> Fix | None:
        if not small and (fix := made_contiguous(self.event, self.fault)):
            return fix
        if self.outcome.status is Status.NOT_FINITE and self.fault.order > 1 and (fix := self.slope_fix()):
            return fix
        search = Search(self.event, self.fault, self.is_added, small)
        if self.is_borrowed(self.blame.span()):
            return search.rewiring
        fix = search.extend(self.blame, pattern_of(self.event.verification, self.fault))
        self.suspect = search.suspect
        is_plain = fix is not None and len(fix.kinds) == 1 and fix.kinds != ["derived"]
        return fix if small or is_plain else self.rewritten() or fix

    def rewritten(self) -> Fix | None:
        """The fixes that are whole lines."""
        for kind, edits in (
            ("reversion", reversions(self.event, self.blame)),
            ("save", saving_edits(self.blame.watch)),
        ):
            for splice in islice(edits, MOST_CONFIRMATIONS):
                splices = keeping_comments(self.event.project, [splice])
                if confirmation(self.event, self.fault, splices):
                    return Fix(splices, [kind])
        return None

    def slope_fix(self) -> Fix | None:
        """It is checked along with the other fixes, since another fault could hide one in this."""
        others = [one for one in self.event.verification.faults if one.fix and one is not self.fault]
        for splice in slope_edits(self.blame.watch):
            splices = keeping_comments(self.event.project, [splice])
            every = list({*splices, *(part for one in others for part in one.fix.splices)})
            after = None if any_overlap(every) else confirmation(self.event, self.fault, every)
            if after and not after.disagreements:
                return Fix(splices, ["slope"])
        return None


def any_overlap(splices: list[Splice]) -> bool:
    return any(overlap(*pair) for pair in combinations(splices, 2))


def refine(finding: Finding, event: VerdictEvent, fault: Fault) -> None:
    with standing(finding):
        add_details(finding, event, fault)


def refine_misuse(finding: Finding, event: VerdictEvent, fault: Fault) -> None:
    """A kernel's misuse of memory stays on its load or store, wherever the fix is."""
    with standing(finding):
        if finding.status == "new" and (fix := made_contiguous(event, fault)):
            finding.edits, finding.evidence["fix"] = line_edits(event.project, fix.splices), fix.kinds


def add_details(finding: Finding, event: VerdictEvent, fault: Fault) -> None:
    """Adds the counterexample, moves the finding to the expression at fault, and looks for a fix."""
    verification, outcome = event.verification, fault.outcome
    small = shrink(verification, fault)
    if outcome is None or small is None:
        return
    if outcome.status is not Status.AGREES:
        finding.evidence |= evidence_of(small)
    if finding.severity != "note" and outcome.status is not Status.AGREES:
        # Round numbers may sit on a kink, where a check by differences fails however right the rule.
        held = small if is_smooth(small) or not is_ordinary(outcome) else outcome
        test = test_for(verification, replace(fault, outcome=held), fault.order)
        finding.evidence |= {"test": test} if test else {}
    repair = Repair(event, fault)
    span = (
        Blame(Watch(small), repair.is_added) if outcome.status is Status.NOT_FINITE else repair.blame
    ).span()
    if span and span.path and not repair.is_placed and not repair.is_borrowed(span):
        finding.path, finding.line, finding.end_line = span.path, span.line, span.end_line
    deserves_fix = finding.severity != "note" or fault.offence is Offence.OVERWRITES
    if finding.status == "new" and deserves_fix and (fix := fault.fix or repair.fix()):
        blamed = finding.path, finding.line, finding.end_line
        offer(finding, event, fix)
        fault.fix = fix
        if repair.blame.is_in_shared_helper(span):
            # The change is what broke it, but undoing that would alter what others compute.
            finding.edits, finding.suggestion = line_edits(event.project, fix.splices), None
            finding.path, finding.line, finding.end_line = blamed
            finding.message += "\nOther code uses this helper too, so the fix leaves it as it is."
        if others := mended_along(event, fault):
            finding.evidence["applies_with"] = [label_of(one.rule, one.key) for one in others]
    elif (suspect := repair.suspect) and not (repair.is_placed or (span and repair.is_added(span))):
        finding.path, finding.line, finding.end_line = suspect.path, suspect.line, suspect.end_line


def mended_along(event: VerdictEvent, fault: Fault) -> list[Fault]:
    """The operator's other faults that have a fix so far, if all those fixes work together."""
    fixed = [one for one in event.verification.faults if one.fix and one.status == "new"]
    splices = list({splice for one in fixed for splice in one.fix.splices})
    if len(splices) == len(fault.fix.splices) or any_overlap(splices):
        return []
    after = confirmation(event, fault, splices)
    left = {(one.rule, one.key) for one in after.disagreements} if after else set()
    is_sound = after is not None and left.isdisjoint((one.rule, one.key) for one in fixed)
    return [one for one in fixed if is_sound and one is not fault]


def options_behind(event: VerdictEvent, shown: Outcome) -> frozenset[str]:
    """The options that the counterexample sets otherwise than the ordinary call does."""
    base = event.verification.base
    return frozenset(
        name for name, spec in options_of(shown).items() if base and spec is not base.inputs.get(name)
    )


def adds(event: VerdictEvent, span: Span) -> bool:
    return bool(span.path) and not event.added(span.path).isdisjoint(range(span.line, span.end_line + 1))


def is_borrowed(event: VerdictEvent, fault: Fault, blamed: Span) -> bool:
    """Whether the dialect blames the declaration that picks the rule, which is another operator's."""
    rules = [rule.node.span for rule in event.operator.rules]
    is_rule = any(fault.span.holds(rule) or rule.holds(fault.span) for rule in rules)
    return bool(rules) and not is_rule and not fault.span.holds(blamed) and not blamed.path.endswith(PYTHON)


def offer(finding: Finding, event: VerdictEvent, fix: Fix) -> None:
    edits = line_edits(event.project, fix.splices)
    first = edits[0]
    finding.path, finding.line, finding.end_line = first.path, first.line, first.end_line
    finding.evidence["fix"] = fix.kinds
    if "count" in fix.kinds:
        finding.message += f"\nThe fix assumes that {' and '.join(fix.assumes)}." * bool(fix.assumes)
    if len(edits) == 1:
        finding.suggestion = Suggestion(first.line, first.end_line, first.text)
    else:
        finding.edits = edits
