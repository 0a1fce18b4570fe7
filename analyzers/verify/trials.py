"""Runs the probes of one kind of rule, at first order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from analyzers.dialects.inputs import Fixed, Floats, Omitted
from analyzers.dialects.operator import Operator
from analyzers.inputs.cases import Case, Probe
from analyzers.inputs.evidence import Evidence, Support
from analyzers.interpreter.outcomes import OutOfTime, OverBudget
from analyzers.interpreter.state import run
from analyzers.verify import variants
from analyzers.verify.compare import Outcome, Status, examine
from analyzers.verify.faults import Fault
from analyzers.verify.kernel_variants import KernelTrials, is_astray, refitted
from analyzers.verify.probing import Prober, is_elementwise
from analyzers.verify.problems import FirstOrder
from analyzers.verify.variants import Variant
from analyzers.verify.witnessed import exact_probe
from analyzers.witness.runs import Run, Showing

#: Steps after which each further variant gets one random probe and no targeted ones. Counting steps,
#: not seconds, keeps the result the same on every machine.
TARGETED_STEPS = 30_000
#: Steps after which no further variant is tried.
VARIANT_STEPS = 70_000
#: Steps after which even the main case gets no more probes, so that a long iteration still gets a verdict.
MOST_STEPS = 110_000
TARGETED_VARIANTS = 8
DEEP_FACTOR = 3
MOST_RUNAWAYS = 5
MOST_REPLAYS = 4

Flags = frozenset[tuple[str, bool]]


@dataclass(eq=False)
class Trial:
    variant: Variant
    outcome: Outcome

    @property
    def condition(self) -> str:
        return " and ".join(filter(None, [self.variant.condition, self.outcome.problem.probe.condition]))


class Trials:
    def __init__(
        self, operator: Operator, evidence: Evidence, base: Case, mode: str, seed: int, deep: bool
    ) -> None:
        self.operator, self.evidence, self.base, self.mode = operator, evidence, base, mode
        self.seed = seed * 100_000
        self.effort = DEEP_FACTOR if deep else 1
        self.done: list[Trial] = []
        #: The parameters that are owed a gradient whatever the flags are.
        self.owed: set[str] = set()
        #: Those that get one, for each setting of the flags. A flag may switch a gradient off, as when a
        #: weight's gradient is deferred or written straight into a buffer.
        self.by_flags: dict[Flags, set[str]] = {}
        self.seen: set[str] = set()
        #: The seed of a probe on which each variant agreed.
        self.seeds: dict[Variant | None, int] = {}
        self.start = run.steps
        self.runaways = 0
        #: For each integer option: whether it counts a solver's passes, and more of them made the rule agree.
        self.converges: dict[str, bool] = {}
        self.is_solver = False
        self.was_cut_short = False

    @property
    def compared(self) -> list[Trial]:
        return [trial for trial in self.done if trial.outcome.status > Status.RULE_FAILS]

    @property
    def agreed(self) -> list[Trial]:
        return [one for one in self.done if one.outcome.status is Status.AGREES and one.outcome.compared]

    @property
    def base_agrees(self) -> bool:
        """Whether the rule is right on ordinary values of the main case, or an excuse has shown it to be."""
        return any(not one.condition and one.variant.witness is None for one in self.agreed)

    def ran(self, variant: Variant) -> bool:
        return any(trial.variant is variant for trial in self.compared)

    def options(self, case: Case) -> dict[str, object]:
        """The value of each parameter that is no array."""
        return {
            one.name: spec.value if isinstance(spec, Fixed) else one.default
            for one in self.operator.parameters
            if isinstance(spec := case.inputs.get(one.name), Fixed | Omitted)
        }

    def named(self, variant: Variant) -> set[str]:
        """The options whose value the evidence names, or whose default shows what kind of value they take."""
        found = set()
        for parameter in self.operator.parameters:
            spec, choices = (
                variant.case.inputs.get(parameter.name),
                self.evidence.choices.get(parameter.name, ()),
            )
            is_stated = any(one.support is Support.STATED and one.input == spec for one in choices)
            if is_stated or (isinstance(spec, Fixed) and type(spec.value) is type(parameter.default)):
                found.add(parameter.name)
        return found

    def fault(self, rule: str, trial: Trial) -> Fault:
        outcome = trial.outcome
        parameter = outcome.parameter if outcome.status > Status.RULE_FAILS else None
        fault = Fault(rule, "error", self.operator.rule_span(self.mode, parameter, 1), 1, self.mode, outcome)
        if self.agreed:
            fault.condition, fault.needs_shape = trial.condition, trial.variant.case.main != self.base.main
        return fault

    @property
    def differentiated(self) -> set[str]:
        return self.owed.union(*self.by_flags.values())

    def flags(self, case: Case) -> Flags:
        values = {} if self.operator.public else self.options(case)
        return frozenset((name, value) for name, value in values.items() if type(value) is bool)

    def switched_off(self) -> dict[str, str]:
        """The parameters that get no gradient under some flags, each with those flags in words."""
        found: dict[str, str] = {}
        for outcome in (trial.outcome for trial in self.done if trial.outcome.status > Status.RULE_FAILS):
            flags = self.flags(outcome.problem.probe.case)
            for name in {one.parameter or "" for one in outcome.problem.variables} - self.by_flags[flags]:
                if others := [other for other, names in self.by_flags.items() if name in names]:
                    differing = min((sorted(flags - other) or sorted(flags) for other in others), key=len)
                    found.setdefault(name, " and ".join(f"`{flag}` is {on}" for flag, on in differing))
        return found

    def spent(self, budget: int) -> bool:
        is_spent = run.steps - self.start > budget * self.effort
        self.was_cut_short |= is_spent
        return is_spent

    def probe(self, variant: Variant, probe: Probe, confirm: bool = False) -> Outcome:
        problem = FirstOrder(self.operator, probe, self.mode)
        try:
            known = self.by_flags.setdefault(self.flags(probe.case), set(self.owed))
            outcome = examine(problem, known, confirm)
        except OverBudget as stop:
            # A loop that runs until it converges may never end on an odd input.
            self.runaways += 1
            if isinstance(stop, OutOfTime) or self.runaways > MOST_RUNAWAYS:
                raise
            outcome = Outcome(problem, Status.FORWARD_FAILS, stop)
        self.done.append(Trial(variant, outcome))
        return outcome

    def random(self, variant: Variant, confirm: bool = True) -> Outcome | None:
        self.seed += 1000
        try:
            # A subset keeps the values that worked, so that only the subset can be to blame.
            probe = Probe.drawn(variant.case, self.seeds.get(variant.subset_of, self.seed))
        except (IndexError, ValueError):
            return None
        outcome = self.probe(variant, probe, confirm)
        if outcome.status is Status.AGREES:
            self.seeds[variant] = probe.seed
        return outcome

    def each(self, some: Iterable[Variant], regardless: bool = False) -> list[Variant]:
        """Probes the variants that are new, and gives those whose rule ran. `regardless` is of the budget."""
        ran = []
        for variant in some:
            if variant.case.key not in self.seen and (regardless or not self.spent(VARIANT_STEPS)):
                self.seen.add(variant.case.key)
                if variant.case.key in self.evidence.proven and variant.support is not Support.STATED:
                    variant = replace(variant, support=Support.STATED)
                outcome = self.random(variant)
                if outcome is not None and outcome.status is Status.UNCLEAR:
                    outcome = self.random(variant)
                if outcome is not None and is_astray(self.done[-1], self.base):
                    astray, self.done = (
                        self.done[-1],
                        [one for one in self.done if one.variant is not variant],
                    )
                    ran += self.each(islice(refitted(astray), 1))
                elif outcome is not None and outcome.status > Status.RULE_FAILS:
                    ran.append(variant)
        return ran

    def replay(self, runs: Iterable[Run]) -> None:
        """The very calls with which a caller's gradient came out wrong, or the rule failed."""
        troubled = [one for one in runs if one.showing in (Showing.DIFFERS, Showing.FAILS)]
        for witness in troubled[:MOST_REPLAYS]:
            for call in [one for one in witness.calls if not one.is_nested][:2]:
                probe = exact_probe(witness, call)
                self.probe(
                    Variant(probe.case, Support.STATED, sort="example", witness=(witness, call)), probe, True
                )

    def run(self, likenesses: Iterable[Variant]) -> None:
        operator, evidence, case = self.operator, self.evidence, self.base
        base = Variant(case, Support.STATED)
        ran = self.each([base])
        for _ in range(2 * self.effort):
            self.random(base, confirm=False)
        if ran and operator.elementwise is None:
            operator.elementwise = is_elementwise(self.done[0].outcome)
        known = set(self.by_flags.get(self.flags(case), ()))
        if launches := self.done[0].outcome.trace.launches if ran else None:
            KernelTrials(self).vary(launches)
            self.start = run.steps  # The options have a budget of their own.
        options = self.each(variants.option_variants(case, evidence))
        options += self.each(variants.machine_variants(operator, case, run.trace))
        if ran and known != self.by_flags[self.flags(case)]:
            self.random(base)  # Another option gives an input the gradient that these leave out.
        shapes = self.each(
            self.fitted(case, variants.shape_variants(operator, case, evidence, special=False))
        )
        self.each(variants.side_variants(case, evidence) if ran else ())
        # Wrong code can fit equal sizes or a size of 1 by accident, so those need a plain shape of that
        # rank to work first. A matrix is suggested often enough to be an exception.
        ranks = {len(variant.case.main) for variant in [*ran, *shapes]} | {2}
        special = variants.shape_variants(operator, case, evidence, special=True)
        self.each(self.fitted(case, (one for one in special if len(one.case.main) in ranks)))
        self.each(variants.empty_variants(case, evidence) if ran and operator.conventions.has_strides else ())
        if 1 in run.trace.loops.values():
            self.each(variants.longer_runs(case, self.options(case)))
        examples = self.each([*variants.signature_variants(operator, case), *likenesses])
        fine = [one for one in options if self.agrees(one)]
        plain = [one for one in shapes if self.agrees(one) and one.case.main and not operator.elementwise]
        named = [one for one in fine if one.changed]
        self.each(variants.stated_pairs(operator, case, named))
        self.each(variants.combinations(case, named, plain, variants.COMBINATIONS * self.effort))
        # An input that is an array only in some variant gets its turn there.
        arrays = [
            one for one in options if any(isinstance(one.case.inputs[name], Floats) for name in one.changed)
        ]
        for variant in [*ran, *arrays]:
            self.each(variants.subset_variants(variant, self.differentiated))
        for variant in ran:
            self.targeted(variant, thorough=True)
        if launches:
            KernelTrials(self).stride([*examples, *fine])
            examples = []  # They differ mostly in their sizes, which random values have tried.
        for variant in [*fine, *examples][: TARGETED_VARIANTS * self.effort]:
            if not self.spent(TARGETED_STEPS):
                self.targeted(variant, thorough=False)

    def fitted(self, base: Case, shapes: Iterable[Variant]) -> Iterator[Variant]:
        """Labels for logits of shape (N, C) may go with every axis but the last, or with every axis but
        the second. At another rank that matters, so the reading that works is taken."""
        for variant in shapes:
            readings = [variant.case, *variants.other_readings(base, variant.case)]
            working = (case for case in readings if len(readings) > 1 and self.works(case))
            yield replace(variant, case=next(working, variant.case))

    def works(self, case: Case) -> bool:
        try:
            problem = FirstOrder(self.operator, Probe.drawn(case, 0), self.mode)
        except (IndexError, ValueError):
            return False
        return not self.spent(VARIANT_STEPS) and examine(problem, confirm=False).status is Status.AGREES

    def agrees(self, variant: Variant) -> bool:
        """On ordinary values."""
        own = (trial.outcome for trial in self.done if trial.variant is variant)
        return any(one.status is Status.AGREES and not one.problem.probe.condition for one in own)

    def targeted(self, variant: Variant, thorough: bool) -> None:
        self.seed += 1000
        first = next(trial.outcome for trial in self.done if trial.variant is variant)
        prober = Prober(first, self.seed, run.trace)
        groups = [prober.ordinary, prober.integers, prober.special]
        if thorough:
            groups += [prober.upstreams, prober.extreme]
            # Kernels are slow and often mind strides, so there these come before the budget ends.
            place = 0 if first.trace.launches else len(groups)
            groups[place:place] = [prober.memory] * self.agrees(variant)
            groups += [prober.lone_outputs] * (len(self.done[0].outcome.outputs) > 1)
        if first.trace.launches and first.status is Status.WRONG:
            groups = [prober.ordinary]
        for group in groups:
            for probe in takewhile(lambda probe: not self.spent(MOST_STEPS), group()):
                self.probe(variant, probe)
