"""Searches for a fix: candidates are swapped into the tree and tried on probes that were already made."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analyzers.interpreter.outcomes import OutOfTime
from analyzers.interpreter.state import run
from analyzers.options import Options
from analyzers.repair import tables
from analyzers.repair.blame import Blame, IsAdded
from analyzers.repair.confirming import is_confirmed
from analyzers.repair.deriving import derived_candidates
from analyzers.repair.edits import FAMILIES
from analyzers.repair.patterns import Pattern, pattern_of, peers
from analyzers.repair.shrinking import first_order_of
from analyzers.repair.sites import Candidate, Site, is_written, operands_at
from analyzers.repair.source import Source, Splice
from analyzers.repair.watching import Watch, own_nodes, swapped, written_by
from analyzers.syntax import tree
from analyzers.verify.compare import ABSOLUTE, RELATIVE, Outcome, Status, examine, wrong_primal
from analyzers.verify.faults import Fault, Verification
from analyzers.verify.sampling import Data

#: The interpreter's steps that one search may take. Unlike time, they are the same on every machine.
STEPS = 40_000
#: What a try costs besides the steps of the reviewed code.
STEPS_PER_TRY = 15
#: Tries that go on after an edit that mends a part, in case one edit mends everything.
PATIENCE = 60
MOST_EDITS = 3
MOST_CONFIRMATIONS = 3
MOST_SAMPLES = 12
MOST_STATEMENTS = 80
MOST_NUMBERS = 12
#: The kinds of edit that each pattern points to.
LIKELY = {
    "sign": ("sign",),
    "factor": ("factor", "constant"),
    "swapped": ("swapped",),
    "transposed": ("transpose", "swapped"),
    "conjugate": ("conjugate",),
    "upstream": ("upstream",),
    "broadcast": ("broadcast", "axis"),
}
#: Among a probe's wrong variables: the rule raises, overwrites something or gives a wrong output.
BROKEN = -1


@dataclass(frozen=True)
class Fix:
    splices: list[Splice]
    #: The family of each edit.
    kinds: list[str]


class Search:
    def __init__(self, verification: Verification, fault: Fault, is_added: IsAdded, options: Options) -> None:
        assert fault.outcome is not None
        self.verification, self.fault, self.is_added, self.options = verification, fault, is_added, options
        self.operator = verification.operator
        self.sources: dict[str, Source] = {}
        self.overwrites = fault.breach.startswith("overwrites")
        # A NaN is seldom one slip, so most of its hope is in the derived gradient.
        self.steps_left = STEPS // (8 if fault.rule == "nonfinite-gradient" else 1)
        self.confirmations = 0
        self.samples = self.choose_samples(fault.outcome)
        self.applied: list[tuple[tree.Node, Candidate]] = []

    def choose_samples(self, shown: Outcome) -> list[Outcome]:
        """The counterexample, then one probe of each set of options and each kind."""
        statuses = (Status.AGREES, shown.status)
        usable = [one for one in peers(self.verification, shown) if one.status in statuses]
        if shown.status is Status.RULE_FAILS:
            usable = [
                one for one in usable if not one.stop or (shown.stop and one.stop.span == shown.stop.span)
            ]
        firsts: dict[object, Outcome] = {}
        for one in usable:
            probe = one.problem.probe
            if not one.stop or one.problem.probe.case is shown.problem.probe.case:
                firsts.setdefault((id(probe.case.inputs), len(probe.case.main), probe.kind, one.status), one)
        ranked = sorted(
            firsts.values(), key=lambda one: one.problem.probe.case.main != shown.problem.probe.case.main
        )
        return list(dict.fromkeys([shown, *ranked]))[:MOST_SAMPLES]

    def extend(self, blame: Blame, pattern: Pattern) -> Fix | None:
        """Finds one more edit. If that mends only a part, it is kept and the search goes on."""
        watch, shown = blame.watch, blame.watch.outcome
        with self.edits_applied():
            before = [self.wrong_variables(one) for one in self.samples]
            candidates = self.candidates(blame, pattern)
        partial, patience = None, PATIENCE
        aim = BROKEN if shown.stop or shown.form == "primal" or self.overwrites else shown.variable
        for candidate in candidates:
            patience -= partial is not None
            # A rule that no small edit mends may be right for other operators, and must stay as it is.
            if candidate.kind == "derived" and self.rewiring:
                break
            if candidate.kind != "derived" and (self.steps_left < 0 or patience < 0):
                continue
            step = watch.parents[candidate.old], candidate
            with self.edits_applied(step):
                after = None if aim in self.wrong_variables(shown) else self.no_worse(before)
            if after is None:
                continue
            left = [
                one
                for one, wrong in zip(self.samples, after, strict=True)
                if any(self.is_ours(one, at) for at in wrong)
            ]
            if left:
                partial = partial or (step, left[0])
            elif fix := self.confirmed([*(one for _, one in self.applied), candidate]):
                return fix
            elif self.confirmations >= MOST_CONFIRMATIONS:
                return None
        if self.rewiring:
            return self.rewiring
        if partial is None or len(self.applied) + 1 >= MOST_EDITS or self.steps_left < 0:
            return None
        self.applied.append(partial[0])
        with self.edits_applied():
            rest = self.examined(partial[1])
            if rest.status not in (Status.WRONG, Status.RULE_FAILS, Status.NOT_FINITE):
                return None
            blame = Blame(Watch(rest), self.is_added)
            pattern = pattern_of(
                self.verification, Fault(self.fault.rule, "error", self.fault.span, outcome=rest)
            )
        return self.extend(blame, pattern)

    def edits_applied(self, *more: tuple[tree.Node, Candidate]) -> ExitStack:
        stack = ExitStack()
        for parent, candidate in [*self.applied, *more]:
            stack.enter_context(swapped(parent, candidate.old, candidate.new))
        return stack

    def no_worse(self, before: list[set[int]]) -> list[set[int]] | None:
        """What is wrong on each sample, or None if something is that was right."""
        after = []
        for sample, old in zip(self.samples, before, strict=True):
            after.append(self.wrong_variables(sample))
            if not after[-1] <= old and BROKEN not in old:
                return None
        return after

    def is_ours(self, sample: Outcome, variable: int) -> bool:
        """Another argument may have a rule, a fault and a fix of its own."""
        fault, shown = self.fault, self.samples[0]
        if self.overwrites or variable == BROKEN or shown.form == "primal":
            return variable == BROKEN or not self.overwrites
        names = sample.problem.variables[variable].parameter, shown.parameter
        return (
            shown.stop is not None
            or len({self.operator.rule_span(fault.mode, one, fault.order) for one in names}) == 1
        )

    def examined(self, sample: Outcome) -> Outcome:
        known = set(self.verification.differentiated.get(self.fault.mode, ()))
        return examine(sample.problem, known, confirm=False)

    def wrong_variables(self, sample: Outcome) -> set[int]:
        start = run.steps
        try:
            return self.compare(sample)
        except OutOfTime:
            raise
        except Exception:
            # An edit makes arbitrary code, and whatever stops it rules the edit out.
            return {BROKEN, *range(len(sample.problem.variables))}
        finally:
            self.steps_left -= run.steps - start + STEPS_PER_TRY

    def compare(self, sample: Outcome) -> set[int]:
        problem = first_order_of(sample.problem)
        kept, problem.overwritten = problem.overwritten, None
        try:
            pairs = zip(written_by(sample), sample.problem.point, strict=True)
            written = [np.zeros_like(x) if one is None else one.data for one, x in pairs]
            broken = {BROKEN} if problem.overwritten and (self.overwrites or not kept) else set()
        finally:
            problem.overwritten = kept
        if wrong_primal(Outcome(sample.problem, sample.status, outputs=sample.outputs)):
            broken = {BROKEN}
        if problem.probe.kind == "generic" and sample.reference and not sample.by_differences:
            finite = [at for at in sample.compared if np.isfinite(sample.reference[at]).all()]
            return broken | {at for at in finite if not matches(written[at], sample.reference[at])}
        # Without a reference to trust, the two witnesses are asked, but only if the result has moved.
        if sample.written and all(unmoved(written[at], sample.written[at]) for at in sample.compared):
            return broken | (set() if sample.status is Status.AGREES else {sample.variable})
        outcome = self.examined(sample)
        fine = outcome.status is Status.AGREES or (
            outcome.status is Status.UNCLEAR and sample.status is Status.AGREES
        )
        return broken | (set() if fine else {outcome.variable})

    def source(self, path: str) -> Source:
        if path not in self.sources:
            self.sources[path] = Source(self.operator.project, path)
        return self.sources[path]

    def candidates(self, blame: Blame, pattern: Pattern) -> Iterator[Candidate]:
        watch, found = blame.watch, []
        statements = list(dict.fromkeys([*blame.feeding, *reversed(watch.rule), *watch.others]))
        statements = [one for one in statements if one.span.path and blame.is_shown(one)]
        statements.sort(key=lambda one: not self.is_added(one.span))
        has_added = any(self.is_added(one.span) for one in statements)
        sites = {}
        for statement in statements[:MOST_STATEMENTS]:
            remoteness = 0 if statement in blame.feeding else 3 if statement in watch.rule else 2
            for site in self.sites(watch, statement, pattern):
                sites[site.node] = site
                penalty = remoteness + 4 * (has_added and not self.is_added(site.node.span))
                for candidate in (one for family in FAMILIES for one in family(site)):
                    candidate.cost += penalty - 2 * (candidate.kind in LIKELY.get(pattern.name, ()))
                    if not self.overwrites or candidate.kind == "copy":
                        found.append(candidate)
        taken = [splice for _, one in self.applied for splice in one.splices]
        found = [one for one in found if not any(overlap(a, b) for a in one.splices for b in taken)]
        found.sort(key=lambda candidate: candidate.cost)
        result = sites.get(blame.result) if blame.result and not self.overwrites else None
        return (one for some in (found, derived_candidates(result) if result else ()) for one in some)

    def sites(self, watch: Watch, statement: tree.Stmt, pattern: Pattern) -> Iterator[Site]:
        source = self.source(statement.span.path)
        operands = operands_at(watch, source, statement)
        targets = statement.targets if isinstance(statement, tree.Assign) else []
        unpacked = [one for one in targets if isinstance(one, tree.Collection)]
        for node in [statement, *unpacked, *own_nodes(statement)]:
            whole = all(one.span.path for one in tree.children(node))
            if whole and (is_written(source, node) or isinstance(node, tree.Evaluate)):
                yield Site(node, watch, source, operands, self.numbers, pattern.correction)

    @cached_property
    def numbers(self) -> list[float]:
        functions = [one.node for one in [*self.operator.forwards, *self.operator.rules[:2]]]
        values = [one.value for one in tree.walk(*functions) if isinstance(one, tree.Constant)]
        return list(dict.fromkeys(one for one in values if type(one) in (int, float)))[:MOST_NUMBERS]

    def confirmed(self, candidates: list[Candidate]) -> Fix | None:
        fix = Fix([splice for one in candidates for splice in one.splices], [one.kind for one in candidates])
        self.confirmations += 1
        return fix if is_confirmed(self.verification, self.fault, fix.splices, self.options) else None

    @cached_property
    def rewiring(self) -> Fix | None:
        """A fix in the declaration, which gives a rule that is right the wrong array."""
        span, source = self.operator.span, self.source(self.operator.span.path)
        start, end = source.starts[span.line - 1], source.starts[span.end_line]
        for old, new in tables.WIRINGS if self.fault.rule == "wrong-gradient" else ():
            if found := re.compile(rf"\b{old}\b").search(source.text, start, end):
                splices = [Splice(span.path, found.start(), found.end(), new)]
                if is_confirmed(self.verification, self.fault, splices, self.options):
                    return Fix(splices, ["wiring"])
        return None


def matches(written: Data, true: Data) -> bool:
    floor = ABSOLUTE * min(float(np.abs(true).max(initial=0)), 1.0) + 1e-6
    return bool(np.all(np.abs(written - true) <= RELATIVE * np.abs(true) + floor))


def unmoved(written: Data, before: Data | None) -> bool:
    return (
        not written.any() if before is None else bool(np.allclose(written, before, 1e-9, 0, equal_nan=True))
    )


def overlap(one: Splice, other: Splice) -> bool:
    return one.path == other.path and one.start < other.end and other.start < one.end
