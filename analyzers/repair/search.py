"""Searches for a fix: candidates are swapped into the tree and tried on probes that were already made."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain

from analyzers.events import VerdictEvent
from analyzers.interpreter.state import run
from analyzers.repair import tables
from analyzers.repair.additions import ADDITIONS
from analyzers.repair.blame import Blame, IsAdded
from analyzers.repair.confirming import confirmation
from analyzers.repair.deriving import derived_candidates
from analyzers.repair.edits import FAMILIES
from analyzers.repair.patterns import Pattern, pattern_of, peers
from analyzers.repair.resizing import resized
from analyzers.repair.sites import Candidate, Site, is_float, is_written, operands_at
from analyzers.repair.source import Source, Splice, keeping_comments
from analyzers.repair.trying import BROKEN, KeptForward, Trier, has_reference
from analyzers.repair.watching import Watch, own_nodes, swapped
from analyzers.runtime.contract import Offence
from analyzers.syntax import tree
from analyzers.verify.compare import Outcome, Status
from analyzers.verify.faults import Fault, Premise, Verification

#: The interpreter's steps that one search may take. Unlike time, they are the same on every machine.
STEPS = 30_000
#: A search for grounds may run for many operators that are right. A search for a fix runs only for a fault.
EFFORT_FOR_A_FIX = 3
#: Tries that go on after an edit that mends a part, in case one edit mends everything.
PATIENCE = 60
MOST_EDITS = 3
MOST_CONFIRMATIONS = 3
MOST_SAMPLES = 12
MOST_REFUSED = 6
MOST_STATEMENTS = 80
MOST_NUMBERS = 12
#: The kinds of edit that each pattern points to.
LIKELY = {
    "sign": ("sign",),
    "factor": ("factor", "constant"),
    "swapped": ("swapped",),
    "transposed": ("transpose", "swapped"),
    "permuted": ("transpose", "axis"),
    "uneven": ("transpose", "axis"),
    "conjugate": ("conjugate",),
    "upstream": ("upstream",),
    "broadcast": ("broadcast", "axis"),
}
#: The kinds of edit that bring in no value, so that no size can make them fit by accident.
SIZELESS = ("sign", "count", "return", "copy", "conjugate")
MOST_RESIZED = 2
#: Statements with more expressions than this cost more than a step.
EXPRESSIONS_PER_STEP = 6


@dataclass(frozen=True)
class Step:
    """A candidate that has been made."""

    kind: str
    parent: tree.Node
    old: tree.Node
    new: tree.Node
    splices: list[Splice]

    @property
    def steers(self) -> bool:
        return any(isinstance(one, tree.Compare | tree.If) for one in (self.parent, self.old))

    def applied(self) -> AbstractContextManager[None]:
        return swapped(self.parent, self.old, self.new)


@dataclass(frozen=True)
class Fix:
    splices: list[Splice]
    #: The family of each edit.
    kinds: list[str]
    #: Which inputs the verdict on the mended operator takes to need no gradient.
    assumes: Sequence[str] = ()
    #: If not, it only shows a slip: it would change what others compute, or fits only some sizes.
    is_safe: bool = True


class Search:
    def __init__(self, event: VerdictEvent, fault: Fault, is_added: IsAdded, small: bool = False) -> None:
        """With `small`, only for a slip: the gradient is not derived afresh."""
        self.small = small
        assert fault.outcome is not None
        self.event, self.fault, self.is_added = event, fault, is_added
        self.verification = verification = event.verification
        self.operator = verification.operator
        self.sources: dict[str, Source] = {}
        self.overwrites = fault.offence is Offence.OVERWRITES
        self.trier = Trier(verification, fault.mode, self.overwrites)
        # A NaN at an odd point is seldom one slip, so most of its hope is in the derived gradient.
        is_odd = fault.outcome.status is Status.NOT_FINITE and not is_ordinary(fault.outcome)
        self.budget = STEPS if not is_odd else STEPS // 8 if fault.order == 1 else 0
        self.effort = 1 if small or is_odd else EFFORT_FOR_A_FIX
        self.budget *= self.effort
        self.families = FAMILIES if small else (*FAMILIES, *ADDITIONS)
        #: The first place where an edit made every sample right, even if it could not be offered.
        self.suspect: tree.Span | None = None
        self.confirmations = 0
        self.samples = self.choose_samples(fault.outcome)
        failing = [one for one in peers(verification, fault.outcome) if one.status is Status.RULE_FAILS]
        self.refused = [one for one in failing if one not in self.samples][:MOST_REFUSED]
        self.applied: list[Step] = []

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
        if not self.budget:
            return None
        before = [self.trier.wrong_variables(one) for one in self.samples]
        partial: tuple[Step, Outcome] | None = None
        reserve: list[tuple[int, Step]] = []
        unsafe: Step | None = None
        patience, screen = PATIENCE * self.effort**2, Screen(self, blame.watch)
        for candidate in chain(self.candidates(blame, pattern), self.derived(blame, pattern)):
            patience -= bool(partial or reserve or unsafe)
            if candidate.kind != "derived" and (self.trier.steps > screen.budget or patience < 0):
                continue
            # A rule that no small edit mends may be right for other operators, and must stay as it is.
            if candidate.kind == "derived" and (reserve or self.rewiring):
                break
            step = Step(candidate.kind, blame.watch.parents[candidate.old], candidate.old, *candidate.make())
            left = self.still_wrong(step, before) if self.is_free(step) and screen.passes(step) else None
            if left is None:
                continue
            if not left and not self.applied and step.kind != "derived":
                self.suspect = self.suspect or step.old.span
            if blame.sharing.is_shared(step.old) or not self.fits_other_sizes(step):
                unsafe = unsafe or (step if self.small and not left else None)
            elif left:
                partial = partial or (step, left[0])
            elif refusals := self.refusals(step):
                reserve.append((refusals, step))
            elif fix := self.confirmed(step):
                return fix
        fixes = (self.confirmed(step) for _, step in sorted(reserve, key=lambda pair: pair[0]))
        if fix := next(filter(None, fixes), None) or self.rewiring:
            return fix
        if unsafe and (fix := self.confirmed(unsafe)):
            return replace(fix, is_safe=False)
        return self.go_on(*partial) if partial and len(self.applied) + 1 < MOST_EDITS else None

    def go_on(self, step: Step, sample: Outcome) -> Fix | None:
        self.applied.append(step)
        with step.applied():
            rest = self.trier.examined(sample)
            if rest.status not in (Status.WRONG, Status.RULE_FAILS, Status.NOT_FINITE):
                return None
            pattern = pattern_of(self.verification, replace(self.fault, outcome=rest, breach=None))
            return self.extend(Blame(Watch(rest), self.is_added), pattern)

    @cached_property
    def other_sizes(self) -> list[tuple[Outcome, Outcome]]:
        cases = {one.problem.probe.case.key: one for one in reversed(self.samples)}
        models = [one for one in self.samples if cases[one.problem.probe.case.key] is one][:MOST_RESIZED]
        return [pair for one in models for pair in resized(self.verification, one)]

    def fits_other_sizes(self, step: Step) -> bool:
        """A factor of 3 may only be the batch size of the probes, however many of them agree."""
        pairs = [] if step.kind in SIZELESS else self.other_sizes
        with step.applied():
            mistaken = cache(self.trier.wrong_variables)
            return all(
                BROKEN in mistaken(control) or mistaken(other) <= mistaken(control)
                for control, other in pairs
            )

    def refusals(self, step: Step) -> int:
        """On how many excused inputs the rule still fails. A better fix fails on fewer."""
        with step.applied():
            return sum(bool(self.trier.wrong_variables(one)) for one in self.refused)

    def still_wrong(self, step: Step, before: list[set[int]]) -> list[Outcome] | None:
        """The samples that are left to mend, or None if the step breaks something that was right."""
        left = []
        with step.applied():
            for sample, old in zip(self.samples, before, strict=True):
                wrong = self.trier.wrong_variables(sample)
                # Without a reference, only the first of a probe's wrong variables is known.
                if not (wrong <= old or BROKEN in old or (old and not has_reference(sample))):
                    return None
                if any(self.is_ours(sample, variable) for variable in wrong):
                    left.append(sample)
        return left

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

    def source(self, path: str) -> Source:
        if path not in self.sources:
            self.sources[path] = Source(self.operator.project, path)
        return self.sources[path]

    def candidates(self, blame: Blame, pattern: Pattern) -> list[Candidate]:
        watch, found = blame.watch, []
        statements = list(dict.fromkeys([*blame.feeding, *reversed(watch.rule), *watch.others]))
        statements = [one for one in statements if one.span.path and blame.is_shown(one)]
        statements.sort(key=lambda one: not self.is_added(one.span))
        has_added = any(self.is_added(one.span) for one in statements)
        for statement in statements[:MOST_STATEMENTS]:
            remoteness = 0 if statement in blame.feeding else 3 if statement in watch.rule else 2
            if watch.outcome.trace.launches and statement in blame.feeding:
                # A try is slow, so those nearest the result come first.
                remoteness = min(blame.feeding.index(statement), 3)
            for site in self.sites(watch, statement, pattern):
                penalty = remoteness + 4 * (has_added and not self.is_added(site.node.span))
                penalty -= 4 * (statement in watch.prepared and blame.reads_option(site.node))
                penalty += 4 * (watch.outcome.trace.launches is not None and not is_float(site.value))
                for candidate in (one for family in self.families for one in family(site)):
                    candidate.cost += penalty - 2 * (candidate.kind in LIKELY.get(pattern.name, ()))
                    if not self.overwrites or candidate.kind == "copy":
                        found.append(candidate)
        return sorted(found, key=lambda candidate: candidate.cost)

    def is_free(self, step: Step) -> bool:
        taken = [splice for one in self.applied for splice in one.splices]
        return not any(overlap(one, other) for one in step.splices for other in taken)

    def derived(self, blame: Blame, pattern: Pattern) -> Iterator[Candidate]:
        """The formula is read off an ordinary probe, where no two values are equal by accident."""
        watch, result = blame.watch, blame.result
        if (
            result is None
            or self.overwrites
            or self.small
            or watch.outcome.trace.launches
            or not result.span.path
            or not blame.is_shown(result)
        ):
            return
        inputs, variable = watch.outcome.problem.probe.case.inputs, watch.outcome.variable
        alike = (
            one for one in peers(self.verification, watch.outcome) if one.problem.probe.case.inputs is inputs
        )
        plain = next((one for one in [watch.outcome, *alike] if is_ordinary(one) and one.reference), None)
        if plain is None or len(plain.written) != len(watch.outcome.written):
            return
        if plain is not watch.outcome:
            watch = Watch(replace(plain, variable=variable))
        for site in self.sites(watch, watch.statement_of(result), pattern) if result in watch.values else ():
            if site.node is result:
                yield from derived_candidates(site)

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

    def confirmed(self, step: Step) -> Fix | None:
        steps = [*self.applied, step]
        splices = keeping_comments(self.operator.project, [splice for one in steps for splice in one.splices])
        return self.checked(Fix(splices, [one.kind for one in steps]), any(one.steers for one in steps))

    def checked(self, fix: Fix, steers: bool = False) -> Fix | None:
        self.confirmations += 1
        if self.confirmations > MOST_CONFIRMATIONS:
            return None
        # The edited text shares its unchanged statements with the tree, which must be as it was.
        with ExitStack() as undone:
            for step in reversed(self.applied):
                undone.enter_context(swapped(step.parent, step.new, step.old))
            after = confirmation(self.event, self.fault, fix.splices)
        # A condition that leads every probe around the fault only hides it.
        if after and steers and statements_run(after) < statements_run(self.verification):
            return None
        return None if after is None else replace(fix, assumes=after.assumed(Premise.NO_GRADIENT))

    @cached_property
    def rewiring(self) -> Fix | None:
        """A fix in the declaration, which gives a rule that is right the wrong array."""
        span, source = self.operator.span, self.source(self.operator.span.path)
        start, end = source.starts[span.line - 1], source.starts[span.end_line]
        for old, new in tables.WIRINGS if self.fault.rule == "wrong-gradient" else ():
            if found := re.compile(rf"\b{old}\b").search(source.text, start, end):
                return self.checked(Fix([Splice(span.path, found.start(), found.end(), new)], ["wiring"]))
        return None


class Screen:
    """The first test of an edit: it must mend the variable that the counterexample is about."""

    def __init__(self, search: Search, watch: Watch) -> None:
        self.search, self.watch = search, watch
        shown = watch.outcome
        self.aim = BROKEN if shown.stop or shown.form == "primal" or search.overwrites else shown.variable
        expressions = sum(1 for statement in watch.rule for _ in own_nodes(statement))
        self.budget = search.budget / max(expressions / max(len(watch.rule), 1) / EXPRESSIONS_PER_STEP, 1)
        self.kept = KeptForward(shown)

    def passes(self, step: Step) -> bool:
        trier, start = self.search.trier, run.steps
        sample = self.kept.sample_for(self.watch.statement_of(step.old))
        trier.steps += run.steps - start
        with step.applied():
            return self.aim not in trier.wrong_variables(sample)


def statements_run(verification: Verification) -> int:
    span = verification.operator.span
    return len(
        {
            one.span
            for one in verification.executed
            if span.holds(one.span) and not isinstance(one, tree.Raise)
        }
    )


def is_ordinary(outcome: Outcome) -> bool:
    probe = outcome.problem.probe
    return probe.kind == "generic" and probe.upstream == "random"


def overlap(one: Splice, other: Splice) -> bool:
    return one.path == other.path and one.start < other.end and other.start < one.end
