"""Measures an operator that uses `torch.distributed`. docs/distributed.md is this file in words."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from analyzers.dialects.hints import comments_on
from analyzers.dialects.inputs import Fixed
from analyzers.inputs.cases import Case
from analyzers.inputs.climbing import Attempt, Stage
from analyzers.inputs.evidence import Support
from analyzers.inputs.usage import Reader
from analyzers.interpreter.outcomes import Cause, Raised, Stop, Unsupported
from analyzers.interpreter.ranks import Mismatch
from analyzers.interpreter.state import Trace
from analyzers.policy import Facts
from analyzers.ranks import doubts
from analyzers.ranks.bench import Bench, Play, is_same
from analyzers.ranks.callers import Testimony, testimonies
from analyzers.ranks.conventions import Convention, Result, Search, Shown, examine
from analyzers.ranks.probing import extras
from analyzers.ranks.roles import is_supplied
from analyzers.ranks.scenes import BATCHES, Scene, shown
from analyzers.ranks.starting import Start, evidence_on, replicated
from analyzers.ranks.training import averaging_site
from analyzers.runtime.contract import Breach, Miscount, Offence
from analyzers.source.change import Change
from analyzers.syntax import tree
from analyzers.verify.coverage import unreached
from analyzers.verify.earning import changes_not_run
from analyzers.verify.faults import Fault, Premise, Verification, breach_of
from analyzers.verify.statements import statement_about

#: Steps after which no further option or scene is tried.
BUDGET = 60_000
MOST_VARIANTS = 14


def measure_on_ranks(
    result: Verification,
    seed: int,
    before: Verification | None,
    change: Change | None,
    alone: Callable[[], None],
) -> None:
    """`alone` measures it as one process with no process group."""
    operator = result.operator
    was_distributed = bool(before and before.conventions)
    if comments_on(operator.project, [operator.span, *operator.related], "surrogate"):
        return alone()
    measurement = OnRanks(Verification(operator), seed, before)
    if not measurement.make() and not was_distributed:
        return alone()
    found = measurement.result
    is_measured = found.is_compared or bool(found.disagreements)
    result.base = measurement.bench.for_one_process(found.base) if is_measured and found.base else None
    if result.base or not is_measured:
        alone()
    if result.surrogate:
        return None
    if not is_measured and result.is_compared and not was_distributed and not measurement.has_tried_to_meet:
        result.assume(f"it runs in one process: {found.gap}", Premise.ONE_PROCESS)
        return None
    if found.is_compared:
        result.disagreements = [one for one in result.disagreements if not raises_on_a_guess(result, one)]
    for fault in found.disagreements:
        result.add(fault)
    result.agreeing.absorb(found.agreeing)
    for words in result.assumed(Premise.ONE_PROCESS) if found.is_compared else ():
        del result.assumptions[words]
    result.assumptions |= found.assumptions
    result.conventions, result.is_compared = found.conventions, found.is_compared
    result.statement = result.statement or found.statement
    result.orders = [1] if found.is_compared and not result.disagreements else []
    result.unreached = unreached(operator, result.agreeing)
    result.gap = found.gap or next(changes_not_run(operator, result.agreeing, change), None)
    return None


def raises_on_a_guess(result: Verification, fault: Fault) -> bool:
    """A wrapper that hands on whatever arrays it is given promises no shape to a rule that takes others."""
    calls = [(run, call) for run in result.runs for call in run.calls if run.place(call) == fault.witness]
    is_invented = all(
        name in run.invented(call) for run, call in calls for name in call.holders if name is not None
    )
    return fault.offence is Offence.RAISES and not fault.facts.regression and bool(calls) and is_invented


class OnRanks:
    def __init__(self, result: Verification, seed: int, before: Verification | None) -> None:
        self.result, self.operator, self.before = result, result.operator, before
        self.bench, self.evidence = Bench(result.operator, seed), evidence_on(result.operator)
        self.start = Start(self.bench, self.evidence)
        self.held = before.conventions if before and not before.is_wrong else {}
        #: What the main case showed, if it met a convention.
        self.main: Shown | None = None
        self.differentiated: set[str] = set()
        self.at_stake: set[str] = set()
        #: Something agreed in which the ranks exchanged values.
        self.has_met = False
        #: Some attempt got as far as an exchange.
        self.has_tried_to_meet = False

    @cached_property
    def testimonies(self) -> list[Testimony]:
        return list(testimonies(self.operator, self.bench.seed))

    def make(self) -> bool:
        """Whether the operator turns out to be distributed."""
        result, best = self.result, self.start.find()
        if best is None:
            return False
        variants = list(self.variants(best.case)) if best.stage is Stage.RUNS else []
        attempts = [best, *self.start.attempts, *(attempt for _, _, attempt in variants)]
        if not self.held and not any(one.result.is_distributed for one in attempts):
            return False
        self.has_tried_to_meet = any(one.result.met or one.result.has_messages for one in attempts)
        result.base = best.case
        if best.stage < Stage.RULE_FAILS:
            self.cannot_start(best)
            return True
        self.try_case(best.case, "", True)
        for condition, is_stated, attempt in variants:
            if self.bench.steps > BUDGET:
                result.assume("its budget ran out before every option was tried", Premise.BUDGET)
            elif attempt.stage >= Stage.RULE_FAILS:
                self.try_case(attempt.case, condition, is_stated)
            elif attempt.stop and is_stated and not getattr(attempt.stop, "deliberate", False):
                result.assume(f"it was not compared when {condition}: {result.located(attempt.stop)}")
        if result.is_compared and not self.has_met and not self.held:
            # What agreed was only the shortcut for a single process.
            stops = (one.stop for one in attempts if one.result.is_distributed and one.stop)
            result.gap = result.gap or next((self.why(stop, "forward") for stop in stops), None)
        for slot in self.main.scene.floats if self.main else ():
            if slot.label not in self.differentiated:
                result.assume(f"`{slot.label}` needs no gradient", Premise.NO_GRADIENT)
        for label in sorted(self.differentiated - self.at_stake):
            result.gap = f"the true gradient for `{label}` is zero on every probe, so nothing was at stake"
        if result.is_compared and not self.differentiated:
            result.gap = f"its rule gives no input a gradient (line {self.operator.span.line})"
        return True

    def variants(self, base: Case) -> Iterator[tuple[str, bool, Attempt[Play]]]:
        """Each with its condition, and whether the operator's own code names that value."""
        for name, choice in islice(self.start.variants(base), MOST_VARIANTS):
            if is_supplied(choice.input, "rank"):
                continue  # The search has crossed the ranks, since this one did not run.
            case = base.changed({name: choice.input})
            axes = [case.inputs[one] for one in self.evidence.axes]
            places = {one.value % len(case.main) for one in axes if is_axis(one) and case.main}  # type: ignore[union-attr]
            if name not in self.evidence.axes or len(places) == len(axes):
                is_stated = choice.support is Support.STATED and name not in self.evidence.axes
                is_stated |= self.evidence.axes == {name} and choice.input in (Fixed(0), Fixed(1))
                yield f"`{name}` is {shown(choice.input, case)}", is_stated, self.start.in_any_shape(case)
        for shape in BATCHES if self.evidence.primary not in self.evidence.hinted else ():
            if len(shape) != len(base.main):
                attempt = self.start.attempt(replace(base, main=shape))
                yield f"`{self.evidence.primary}` has {len(shape)} axes", False, attempt

    def cannot_start(self, best: Attempt[Play]) -> None:
        stop, scene = best.stop, Scene(best.case)
        if isinstance(stop, Mismatch):
            self.report(Shown(scene, Convention(replicated(scene)), Result.FAILS, best.result, stop=stop), "")
        self.result.gap = self.why(stop, "forward")

    def why(self, stop: Stop | None, part: str) -> str:
        if isinstance(stop, Unsupported):
            return self.result.located(stop)
        error = f": {self.result.located(stop)}" if stop else f" (line {self.operator.span.line})"
        hint = "say what it takes with a `# gradvet: inputs` comment"
        return f"no inputs were found that its {part} takes on several ranks{error}; {hint}"

    def try_case(self, case: Case, condition: str, is_stated: bool) -> None:
        result, scene = self.result, Scene(case)
        is_small = len(self.bench.groups(case).keys) < 3
        search = Search(self.bench, [scene, replace(scene, width=3)] if is_small else [scene])
        held = self.held.get(scene.key(self.operator))
        kept = search.meets(held) if held else None
        left = search.nearest
        met = search.find() or kept or self.with_first_output(search)
        miss = left or search.nearest
        if met and left:
            self.has_left(left, met[0].convention, condition)
        elif met:
            self.agrees(met, condition)
        elif miss is None or (search.obstacle and not left):
            reason = self.why(search.obstacle, "rule")
            if condition:
                result.assume(f"it was not compared when {condition}: {reason.partition('; say')[0]}")
            else:
                result.gap = reason
        elif condition and not is_stated and not left and miss.result is Result.FAILS:
            result.assume(f"its rule is not used when {condition}, where it fails")
        else:
            usual = [one for _, one in search.misses if self.main and one.convention == self.main.convention]
            miss = left or next(iter(usual), miss)
            loose = search.find(loose=True) if not left and miss.result is Result.DIFFERS else None
            is_whole = loose is not None and doubts.suits_replicas(loose[0])
            self.report(miss, condition, bool(left), "every tensor is replicated" * is_whole)

    def with_first_output(self, search: Search) -> list[Shown] | None:
        """A rule may ignore outputs that no loss is meant to use, such as statistics."""
        miss = search.nearest
        if miss is None or miss.label is None or len(miss.forward.results[0]) < 2:
            return None
        scenes = [replace(one, first_only=True) for one in search.scenes]
        other = examine(self.bench, scenes[0], miss.convention)
        if miss.label not in other.labels or not is_same(
            *(one.pooled(miss.label)[0] for one in (miss, other))
        ):
            return None
        if met := Search(self.bench, scenes).find():
            self.result.assume("only its first output is differentiated")
        return met

    def agrees(self, met: list[Shown], condition: str) -> None:
        result, first = self.result, met[0]
        convention, mesh = first.convention, first.forward.mesh
        is_new = self.main is None or self.main.convention != convention
        self.main, result.is_compared = self.main or first, True
        if is_new:
            result.assume(f"when {condition}, " * bool(condition) + convention.describe(), Premise.DOMAIN)
        if names := ", ".join(f"`{name}`" for name in mesh.groups.accessors):
            result.assume(f"the project's start-up code sets up the group behind {names}", Premise.DOMAIN)
        if mesh.axes > 1:
            result.assume(f"its {mesh.axes} groups are the axes of one grid of ranks", Premise.DOMAIN)
        for name, axis in mesh.groups.made_up.items() if not condition else ():
            result.assume(f"`{name}` is {axis}", Premise.DOMAIN)
        for one in met:
            self.note(one)
        assert first.backward is not None
        self.check_waits(first, first.backward, condition)
        if is_new and convention.typing.outputs and not condition:
            self.ask_callers(first)
        if not condition:
            self.check_empty(first)
        for extra in extras(self.bench, first, self.evidence.axes) if self.bench.steps < BUDGET else ():
            one = examine(self.bench, extra.scene, convention)
            was_right = extra.scene.key(self.operator) in self.held
            binds = extra.binds_errors if one.result is Result.FAILS else extra.binds_values
            # An option may ask for a shared buffer, but no model calls an operator only once.
            binds |= not condition and getattr(one.stop, "kind", None) is Offence.OVERWRITES
            if one.result is Result.AGREES:
                self.note(one)
            elif one.result in (Result.FAILS, Result.DIFFERS) and (binds or was_right):
                self.report(one, " and ".join(filter(None, [condition, one.scene.condition])), was_right)
            elif one.backward is not None:
                result.assume(extra.assumption)

    def note(self, agreed: Shown) -> None:
        assert agreed.backward is not None
        self.result.conventions[agreed.scene.key(self.operator)] = agreed.convention
        self.result.agreeing.absorb(agreed.backward.trace)
        self.differentiated |= set(agreed.labels)
        self.has_met |= bool(agreed.backward.met) or agreed.backward.has_messages
        self.at_stake |= {label for label in agreed.labels if agreed.pooled(label)[1].any()}

    def check_waits(self, met: Shown, play: Play, condition: str) -> None:
        for transfer in play.dropped[:1]:
            message = (
                f"returns a gradient that `{transfer.name}` is still writing, and nothing waits for that"
            )
            breach = Breach(message, transfer.span, kind=Offence.UNWRITTEN)
            fault = self.fault(replace(met, result=Result.FAILS, stop=breach), condition)
            fault.facts = Facts(total=not synchronizes(play.trace))
            self.result.add(fault)
        if play.handed_on and not play.dropped:
            self.result.assume("other code waits for the collectives that it begins")

    def ask_callers(self, met: Shown) -> None:
        """The rule counts on one upstream gradient for all ranks, and a caller may give each its own."""
        convention = met.convention
        for said in self.testimonies:
            if said.miss and said.diverges and not said.has_others:
                fault = self.fault(said.miss, "")
                fault.facts, fault.witness = Facts(witnessed=True), said.place
                fault.rescue = convention.describe()
                self.result.add(fault)
                return
        forward = met.forward
        if not forward.gathers or forward.mesh.groups.keys or convention.power or convention.typing.inputs:
            return
        # It can only use the default group, which is the one that data-parallel training averages over.
        is_made_up_for = any(one.met and (one.met.is_exact or one.met.power > 0) for one in self.testimonies)
        miss = examine(self.bench, met.scene, Convention())
        if miss.label and not is_made_up_for and (site := averaging_site(self.operator.project)):
            fault = self.fault(miss, "gradients are averaged over them")
            fault.facts, fault.rescue = Facts(witnessed=True), convention.describe()
            fault.witness = site
            self.result.add(fault)

    def check_empty(self, met: Shown) -> None:
        """A count that the code tests for zero on its own rank may be zero on all of them."""
        bench, typing, size = self.bench, met.convention.typing, met.forward.mesh.size
        usage = Reader(self.operator).usage
        for slot in met.scene.case.slots:
            if slot.label in met.labels or 0 not in usage[slot.parameter].literals:
                continue
            one, every = (replace(met.scene, zeros=(slot.label, count)) for count in (1, size))
            if (
                examine(bench, one, met.convention).result is not Result.AGREES
                or bench.forward(every, typing).stop
            ):
                continue
            play = bench.backward(every, typing)
            if not all(np.isfinite(g).all() for some in play.gradients.values() for g in some.values()):
                miss = Shown(every, met.convention, Result.FAILS, bench.forward(every, typing), play)
                fault = self.fault(miss, f"`{slot.label}` is 0 on all of them")
                fault.rule, fault.facts = "nonfinite-gradient", Facts(total=True)
                self.result.add(fault)

    def has_left(self, miss: Shown, now: Convention, condition: str) -> None:
        """The rule follows another convention than the base did, for which its callers were written."""
        if miss.result is Result.DIFFERS and not self.bench.is_confirmed(miss.scene, miss.convention.typing):
            self.result.gap = "its forward jumps or is badly conditioned"
            return
        fault = self.fault(miss, condition)
        fault.severity, fault.rescue, fault.facts = "warning", now.describe(), Facts(regression=True)
        was = miss.convention.typing
        if now.is_exact and was.outputs and not was.inputs:
            # This is also how a rule is mended whose callers never had one loss, so only they can tell.
            broken = next((one for one in self.testimonies if one.miss and one.has_others), None)
            fault.facts, fault.witness = Facts(regression=bool(broken)), broken.place if broken else ""
            fault.doubt = "" if broken else "it is now the derivative of the sum of the ranks' losses"
        self.result.add(fault)

    def fault(self, miss: Shown, condition: str) -> Fault:
        stop, rule = miss.stop, self.operator.rule_span("vjp", None, 1)
        span = stop.span if stop and stop.span and stop.span.path else rule
        fault = Fault("wrong-gradient", "warning" if condition else "error", span, condition=condition)
        if isinstance(stop, Mismatch):
            fault.rule, fault.severity = "collective-mismatch", "error"
        elif isinstance(stop, Raised | Breach):
            fault.rule, fault.breach = "backward-contract", breach_of(stop)
        fault.on_ranks = miss
        return fault

    def report(self, miss: Shown, condition: str, was_right: bool = False, rescue: str = "") -> None:
        result, bench, stop = self.result, self.bench, miss.stop
        fault = self.fault(miss, condition)
        invented = list(doubts.inventions(bench, self.evidence, miss))
        if miss.result is Result.DIFFERS:
            if not bench.is_confirmed(miss.scene, miss.convention.typing):
                result.gap = result.gap or "its forward jumps or is badly conditioned"
                return
            result.statement = statement_about(self.operator)
            fault.doubt = next(doubts.intents(bench, miss), "") or self.switch(miss, condition)
            if fault.doubt and not was_right and condition and not miss.scene.condition:
                result.assume(f"it is not meant to be the derivative when {condition}: {fault.doubt}")
                return
            fault.rescue = rescue or doubts.rescue(bench, self.evidence, miss) or ""
        elif isinstance(stop, Mismatch) and not stop.is_collective:
            invented.append("which code runs on the other ranks")
        is_guessed = bool((miss.backward or miss.forward).trace.guessed)
        is_sure = isinstance(stop, Raised) and not is_guessed and is_a_misuse(stop)
        is_sure |= isinstance(stop, Miscount) and not miss.scene.case.has_several
        is_negated = doubts.is_negated(miss)
        is_paired = (
            not was_right and miss.label and any(one.has_others and not one.miss for one in self.testimonies)
        )
        fault.facts = Facts(
            regression=was_right,
            slip=is_negated and not fault.rescue and miss.forward.mesh.axes == 1,
            total=is_sure or not (invented or fault.rescue),
            ruled_out=bool(is_paired),
            may_be_meant=bool(fault.doubt or result.statement),
            is_no_approximation=is_negated,
        )
        miss.invented = invented
        if condition and not fault.grounds and miss.result is Result.FAILS and stop:
            result.assume(f"it was not compared when {condition}: {result.located(stop)}")
            return
        result.add(fault)

    def switch(self, miss: Shown, condition: str) -> str:
        """An option that leaves the forward as it is exists to change the gradient."""
        main = self.main
        if main is None or not condition or miss.scene.condition or miss.scene.width != main.scene.width:
            return ""
        forward = self.bench.forward(miss.scene, main.convention.typing)
        is_unfelt = forward.trace.executed.keys() == main.forward.trace.executed.keys()
        return "only the backward depends on that" * (
            is_unfelt and doubts.same_outputs(forward, main.forward)
        )


def is_a_misuse(error: Raised) -> bool:
    """Whether no other shape or value of an argument would spare it."""
    return error.kind in ("NameError", "UnboundLocalError") or error.cause is Cause.MISSING_ARGUMENT


def is_axis(spec: object) -> bool:
    return isinstance(spec, Fixed) and type(spec.value) is int


def synchronizes(trace: Trace) -> bool:
    """Whether it waits for the whole device, which the simulation takes for nothing."""
    nodes = tree.walk(*(one for one in trace.executed if not tree.blocks(one)))
    return any(isinstance(node, tree.Attribute) and node.name == "synchronize" for node in nodes)
