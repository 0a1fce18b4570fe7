"""Runs the probes of one kind of rule, at first order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from analyzers.dialects.inputs import Fixed, Floats
from analyzers.dialects.operator import Operator
from analyzers.inputs.cases import Case, Probe
from analyzers.inputs.evidence import Evidence, Support
from analyzers.interpreter.outcomes import OutOfTime, OverBudget
from analyzers.interpreter.state import run
from analyzers.verify import variants
from analyzers.verify.compare import Outcome, Status, examine
from analyzers.verify.probing import Prober, is_elementwise
from analyzers.verify.problems import FirstOrder
from analyzers.verify.variants import Variant

#: Steps after which each further variant gets one random probe and no targeted ones. Counting steps,
#: not seconds, keeps the result the same on every machine.
TARGETED_STEPS = 50_000
#: Steps after which no further variant is tried.
VARIANT_STEPS = 150_000
#: Steps after which even the main case gets no more probes, so that a long iteration still gets a verdict.
MOST_STEPS = 300_000
TARGETED_VARIANTS = 8
DEEP_FACTOR = 3
MOST_RUNAWAYS = 5

Flags = frozenset[tuple[str, bool]]


@dataclass(eq=False)
class Trial:
    variant: Variant
    outcome: Outcome

    @property
    def condition(self) -> str:
        return " and ".join(filter(None, [self.variant.condition, self.outcome.problem.probe.condition]))


class Trials:
    def __init__(self, operator: Operator, evidence: Evidence, mode: str, seed: int, deep: bool) -> None:
        self.operator, self.evidence, self.mode = operator, evidence, mode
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

    @property
    def differentiated(self) -> set[str]:
        return self.owed.union(*self.by_flags.values())

    def flags(self, case: Case) -> Flags:
        values = {
            one.name: spec.value if isinstance(spec := case.inputs.get(one.name), Fixed) else one.default
            for one in ([] if self.operator.public else self.operator.parameters)
        }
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
        return run.steps - self.start > budget * self.effort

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

    def each(self, some: Iterable[Variant]) -> list[Variant]:
        """Probes the variants that are new, and gives those whose rule ran."""
        ran = []
        for variant in some:
            if variant.case.key not in self.seen and not self.spent(VARIANT_STEPS):
                self.seen.add(variant.case.key)
                if variant.case.key in self.evidence.proven and variant.support is not Support.STATED:
                    variant = replace(variant, support=Support.STATED)
                outcome = self.random(variant)
                if outcome is not None and outcome.status is Status.UNCLEAR:
                    outcome = self.random(variant)
                if outcome is not None and outcome.status > Status.RULE_FAILS:
                    ran.append(variant)
        return ran

    def run(self, case: Case) -> None:
        operator, evidence = self.operator, self.evidence
        base = Variant(case, Support.STATED)
        ran = self.each([base])
        for _ in range(2 * self.effort):
            self.random(base, confirm=False)
        if ran and operator.elementwise is None:
            operator.elementwise = is_elementwise(self.done[0].outcome)
        known = set(self.by_flags.get(self.flags(case), ()))
        options = self.each(variants.option_variants(case, evidence))
        if ran and known != self.by_flags[self.flags(case)]:
            self.random(base)  # Another option gives an input the gradient that these leave out.
        shapes = self.each(
            self.fitted(case, variants.shape_variants(operator, case, evidence, special=False))
        )
        # Wrong code can fit equal sizes or a size of 1 by accident, so those need a plain shape of that
        # rank to work first. A matrix is suggested often enough to be an exception.
        ranks = {len(variant.case.main) for variant in [*ran, *shapes]} | {2}
        special = variants.shape_variants(operator, case, evidence, special=True)
        self.each(self.fitted(case, (one for one in special if len(one.case.main) in ranks)))
        self.each(variants.vector_variants(case, evidence, self.done[0].outcome.forward_trace))
        self.each(variants.empty_variants(case, evidence) if ran and operator.conventions.has_strides else ())
        examples = self.each(variants.signature_variants(operator, case))
        fine = [one for one in options if self.agrees(one)]
        plain = [one for one in shapes if self.agrees(one) and one.case.main and not operator.elementwise]
        self.each(variants.stated_pairs(operator, case, fine))
        self.each(variants.combinations(case, fine, plain, variants.COMBINATIONS * self.effort))
        # An input that is an array only in some variant gets its turn there.
        arrays = [one for one in options if isinstance(one.case.inputs[one.changed[0]], Floats)]
        for variant in [*ran, *arrays]:
            self.each(variants.subset_variants(variant, self.differentiated))
        for variant in ran:
            self.targeted(variant, thorough=True)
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
        return any(trial.variant is variant and trial.outcome.status is Status.AGREES for trial in self.done)

    def targeted(self, variant: Variant, thorough: bool) -> None:
        self.seed += 1000
        first = next(trial.outcome for trial in self.done if trial.variant is variant)
        prober = Prober(first, self.seed, run.trace)
        groups = [prober.ordinary, prober.integers, prober.special]
        if thorough:
            groups += [prober.upstreams, prober.extreme]
            groups += [prober.memory] * self.agrees(variant)
            groups += [prober.lone_outputs] * (len(self.done[0].outcome.outputs) > 1)
        for group in groups:
            for probe in takewhile(lambda probe: not self.spent(MOST_STEPS), group()):
                self.probe(variant, probe)
