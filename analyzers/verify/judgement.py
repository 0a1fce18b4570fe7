"""The verdict policy at first order: which outcomes are faults, which assumptions, and which are meant."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from analyzers.dialects.inputs import Fixed, Floats, Integers, Omitted
from analyzers.inputs import naming_clues as clues
from analyzers.inputs.cases import MEMORY_FEATURES, Feature
from analyzers.inputs.evidence import Support
from analyzers.interpreter.outcomes import Cause, Raised, Unsupported
from analyzers.interpreter.state import GUARD, Trace, run
from analyzers.runtime.contract import Breach, Offence
from analyzers.syntax import tree
from analyzers.verify.compare import Outcome, Status, examine
from analyzers.verify.faults import Fault, Premise, Verification, breach_of
from analyzers.verify.intent import Intent, Response, close, intent, response
from analyzers.verify.problems import FirstOrder
from analyzers.verify.search import depends_on_shapes
from analyzers.verify.trials import Trial, Trials
from analyzers.verify.variants import Variant
from autograd_core.checking.differences import flatten
from autograd_core.primitive import Trait

UPSTREAM_BREACHES: dict[Response, tuple[Offence, str]] = {
    "ignored": (Offence.IGNORES_UPSTREAM, "ignores the upstream gradient"),
    "squared": (Offence.SQUARES_UPSTREAM, "uses the upstream gradient twice"),
}
SHUFFLES = 6
#: A clamp beyond this, in a forward that calls `exp`, is there to prevent overflow.
EXP_GUARD = 20


def upstream_breach(reaction: Response) -> Breach:
    kind, words = UPSTREAM_BREACHES[reaction]
    return Breach(words, kind=kind)


def repeated_indices(outcome: Outcome) -> list[str]:
    probe = outcome.problem.probe
    return [
        slot.label
        for slot, data in zip(probe.case.slots, probe.values, strict=True)
        if isinstance(slot.spec, Integers) and len(set(data.flat)) < data.size
    ]


def keeps_outputs(outcome: Outcome) -> bool:
    """Whether the forward on the rule's side gave the true outputs. If not, it does not take such memory."""
    problem = outcome.problem
    return isinstance(problem, FirstOrder) and close(flatten(problem.primal), flatten(outcome.outputs))


def is_right_when_contiguous(outcome: Outcome, differentiated: set[str]) -> bool:
    problem = outcome.problem
    plain = replace(problem.probe, layout="contiguous", upstream_layout="contiguous")
    return examine(FirstOrder(problem.operator, plain, problem.mode), differentiated).status is Status.AGREES


class Judgement:
    def __init__(
        self, result: Verification, trials: Trials, declared_surrogate: bool, conclusive: bool
    ) -> None:
        self.result, self.trials = result, trials
        self.operator, self.mode = result.operator, trials.mode
        self.on_memory = [one for one in trials.done if one.outcome.problem.probe.feature in MEMORY_FEATURES]
        self.done = [trial for trial in trials.done if trial not in self.on_memory]
        self.compared = [trial for trial in self.done if trial.outcome.status > Status.RULE_FAILS]
        self.agreed = [
            trial
            for trial in self.compared
            if trial.outcome.status is Status.AGREES and trial.outcome.compared
        ]
        self.surrogate = (
            Intent("surrogate", "it is declared one", stated=True) if declared_surrogate else None
        )
        self.doubt = ""
        #: Why a disagreement proves nothing, if it does not.
        self.unknown = ""
        self.has_failed_shape = False
        #: On inputs that are mostly guessed, only behaviour that shows intent counts.
        self.blames = conclusive
        if not conclusive:
            self.agreed = []

    def decide(self) -> None:
        wrong = [
            trial for trial in self.compared if trial.outcome.status is Status.WRONG and self.counts(trial)
        ]
        ordinary = [trial for trial in wrong if trial.outcome.problem.probe.kind != "extreme"]
        broken_contract = self.weigh_intent(ordinary[0]) if ordinary else False
        if not self.blames:
            return
        for trial in self.done:
            status = trial.outcome.status
            if status is Status.RULE_FAILS:
                self.failure(trial)
            elif status > Status.RULE_FAILS and self.surrogate is None and not broken_contract:
                self.overwrite(trial)
                if trial in ordinary:
                    self.disagreement(trial)
        if self.surrogate is None and not ordinary:
            for trial in self.compared:
                if trial.outcome.status is Status.NOT_FINITE or (
                    trial in wrong and not self.is_approximate()
                ):
                    self.nonfinite(trial)
            for trial in self.on_memory:
                self.misused_memory(trial)

    def misused_memory(self, trial: Trial) -> None:
        """The rule is right on contiguous arrays in clean memory, when it runs once."""
        outcome, probe = trial.outcome, trial.outcome.problem.probe
        if outcome.status in (Status.AGREES, Status.UNCLEAR) or outcome.status < Status.RULE_FAILS:
            return
        if outcome.status is Status.RULE_FAILS or not keeps_outputs(outcome):
            if probe.feature is not Feature.DIRTY_MEMORY and isinstance(outcome.stop, Raised | Breach):
                self.result.assume(f"it is not used where it raises: when {probe.condition}")
            return
        if probe.feature is Feature.DIRTY_MEMORY:
            fault = self.fault("backward-contract", trial)
            fault.breach = Breach("returns memory that nothing wrote", kind=Offence.UNWRITTEN)
            fault.span = outcome.trace.unwritten or fault.span
            self.result.add(fault)
        elif probe.feature is Feature.SECOND_BACKWARD:
            self.result.assume(f"it is not used when {probe.condition}")
        elif outcome.status is Status.WRONG and is_right_when_contiguous(outcome, self.trials.differentiated):
            fault = self.fault("wrong-gradient", trial)
            fault.severity = "warning"
            self.result.add(fault)

    def fault(self, rule: str, trial: Trial) -> Fault:
        outcome = trial.outcome
        parameter = outcome.parameter if outcome.status > Status.RULE_FAILS else None
        span = self.operator.rule_span(self.mode, parameter, 1)
        fault = Fault(rule, "error", span, 1, self.mode, outcome)
        if self.agreed:
            fault.condition, fault.needs_shape = (
                trial.condition,
                trial.variant.case.main != self.done[0].variant.case.main,
            )
        return fault

    def counts(self, trial: Trial) -> bool:
        """Whether a disagreement is on inputs that the author can be held to."""
        outcome, variant = trial.outcome, trial.variant
        probe = outcome.problem.probe
        # An axis of size 1 leaves an index nothing but 0 to hold, and a short one little more.
        cramped = 1 in variant.case.main or (variant.sort == "shape" and not probe.condition)
        repeats = probe.feature is Feature.REPEATED_INDEX or (cramped and repeated_indices(outcome))
        if repeats and not outcome.expected:
            # A repeated index overwrote an element, which frameworks leave undefined.
            self.result.assume("no index is repeated")
            return False
        if self.agreed and not self.operator.public and self.meets_safeguard(outcome):
            self.result.assume(
                "no value is so small or large that the forward's safeguard takes over", Premise.DOMAIN
            )
            return False
        if variant.support is Support.POSSIBLE and variant.sort == "option" and self.agreed:
            unused = any(self.is_rule_only_epsilon(trial, name) for name in variant.changed)
            # A clamp at an epsilon is there for safety, and is not meant to be reached.
            unused |= not outcome.expected and any(map(clues.EPSILON.search, variant.changed))
            # An iterative forward is right only on the options that it converges for.
            if unused or any(one.outcome.by_differences for one in self.agreed):
                self.result.assume(f"it is not used when {variant.condition}")
                return False
        return True

    def meets_safeguard(self, outcome: Outcome) -> bool:
        """Whether the forward clamps at an epsilon here, or far out so that `exp` cannot overflow."""
        problem, forward = outcome.problem, outcome.forward_trace
        if problem.probe.kind == "extreme" or outcome.form == "primal":
            return False
        is_far = abs(problem.point[outcome.variable][outcome.element]) > EXP_GUARD
        return forward.meets_guard or (
            is_far and not outcome.expected and Trait.EXPONENTIAL in forward.traits
        )

    def is_rule_only_epsilon(self, trial: Trial, name: str) -> bool:
        """An epsilon that the forward does not feel regularises the rule, so it is meant to be small."""
        if not clues.EPSILON.search(name):
            return False
        problem = trial.outcome.problem
        usual = problem.probe.case.changed({name: self.trials.done[0].variant.case.inputs[name]})
        if len(usual.slots) != len(problem.probe.values):
            return True
        other = examine(
            FirstOrder(self.operator, replace(problem.probe, case=usual), self.mode), confirm=False
        )
        return close(flatten(other.outputs), flatten(trial.outcome.outputs))

    def weigh_intent(self, trial: Trial) -> bool:
        """Decides whether the first disagreement is meant. True if it is a broken contract instead."""
        outcome = trial.outcome
        problem = outcome.problem
        assert isinstance(problem, FirstOrder)
        reaction: Response = "unknown"
        if outcome.form != "primal":
            reaction = response(problem, outcome.cotangents, outcome.variable)
        found = self.surrogate or intent(outcome, [one.outcome for one in self.compared], reaction)
        was_right = trial.variant.case.key in self.trials.evidence.proven
        if found is not None and found.verdict == "surrogate" and was_right and not found.stated:
            self.doubt = f"{found.why}, though it was the derivative before this change"
        elif found is not None and found.verdict == "surrogate":
            self.surrogate = found
        elif found is not None and found.verdict == "unknown" and not self.trials.evidence.proven:
            self.blames, self.agreed, self.unknown = False, [], found.why
        elif found is not None:
            self.doubt = found.why
        # An identity whose backward makes up a gradient is how an extra loss is attached.
        if reaction not in UPSTREAM_BREACHES or (found is not None and found.attaches):
            return False
        fault = self.fault("backward-contract", trial)
        fault.breach = upstream_breach(reaction)
        self.result.add(fault)
        return True

    def disagreement(self, trial: Trial) -> None:
        fault = self.fault("wrong-gradient", trial)
        fault.doubt = self.doubt
        if repeats := self.repeats_to_blame(trial):
            fault.condition = repeats
        if (
            self.doubt
            or (repeats and not (self.operator.public or self.trials.evidence.proven))
            or trial.outcome.form == "kink"
            or (trial.variant.support <= Support.POSSIBLE and self.agreed)
        ):
            fault.severity = "warning"
        self.result.add(fault)

    def repeats_to_blame(self, trial: Trial) -> str:
        """The condition, if the rule is wrong here because indices repeat, by design or by chance."""
        probe = trial.outcome.problem.probe
        names = repeated_indices(trial.outcome) if self.agreed else []
        for other in self.compared if names else ():
            repeats = other.outcome.problem.probe.feature is Feature.REPEATED_INDEX
            is_alike = other is trial or not other.variant.condition
            if repeats and other.outcome.status is Status.WRONG and is_alike:
                return other.condition
        random = np.random.default_rng(0)
        for _ in range(SHUFFLES) if names and not probe.condition else ():
            pairs = zip(probe.case.slots, probe.values, strict=True)
            values = [random.permuted(data) if slot.label in names else data for slot, data in pairs]
            problem = FirstOrder(self.operator, replace(probe, values=values), self.mode)
            if examine(problem, self.trials.differentiated, confirm=False).status is Status.AGREES:
                return f"`{names[0]}` has repeats in some places"
        return ""

    def nonfinite(self, trial: Trial) -> None:
        if trial.variant.support is Support.POSSIBLE and self.agreed:
            return
        fault = self.fault("nonfinite-gradient", trial)
        fault.severity = "warning"
        self.result.add(fault)

    def is_approximate(self) -> bool:
        """Whether the author trades accuracy at the extremes for safety, with an epsilon or a clamp,
        or the forward iterates to a fixed precision."""
        if any(trial.outcome.by_differences for trial in self.agreed):
            return True
        nodes = [node for function in run.trace.entered for node in tree.walk(function)]
        numbers = [
            node.value for node in nodes if isinstance(node, tree.Constant) and isinstance(node.value, float)
        ]
        names = [node.name for node in nodes if isinstance(node, tree.Name | tree.Attribute)]
        return any(0 < number < GUARD for number in numbers) or any(
            clues.EPSILON.search(name) or name.startswith(("clamp", "clip")) for name in names
        )

    def overwrite(self, trial: Trial) -> None:
        problem = trial.outcome.problem
        if isinstance(problem, FirstOrder) and problem.overwritten and not self.asks_for_in_place(trial):
            what, span = problem.overwritten
            fault = self.fault("backward-contract", trial)
            fault.severity, fault.span = "warning", span or fault.span
            fault.breach = Breach(f"overwrites {what}", kind=Offence.OVERWRITES)
            if not any(known.offence is Offence.OVERWRITES for known in self.result.faults):
                self.result.add(fault)

    def asks_for_in_place(self, trial: Trial) -> bool:
        inputs = trial.variant.case.inputs
        return any(
            "inplace" in name.replace("_", "") and spec == Fixed(True) for name, spec in inputs.items()
        )

    def lacks_set_up(self, error: Raised, trace: Trace) -> bool:
        """Tables and globals are often filled by code that an operator does not reach."""
        in_rule = error.span is not None and any(
            rule.node.span.holds(error.span) for rule in self.operator.rules
        )
        # So are the attributes that it looks for on a tensor, such as a buffer for its gradient.
        optional = not in_rule or trace.tests_attributes
        if error.cause is Cause.ATTRIBUTE_OF_NONE:
            return optional
        is_foreign = not (in_rule or self.operator.public or error.owner == self.operator.name)
        return error.kind == "KeyError" or (error.kind == "AttributeError" and is_foreign)

    def ran(self, variant: Variant) -> bool:
        return any(trial.variant is variant for trial in self.compared)

    def is_broken_option(self, variant: Variant) -> bool:
        """Whether the rule fails on every value but the default of an option that the forward takes."""
        if variant.sort != "option" or variant.support < Support.LIKELY or len(variant.changed) != 1:
            return False
        (parameter,) = (one for one in self.operator.parameters if one.name in variant.changed)
        others = [
            trial.outcome.status
            for trial in self.done
            if trial.outcome.status >= Status.RULE_FAILS
            and trial.variant.case.inputs[parameter.name] not in (Omitted(), Fixed(parameter.default))
        ]
        is_number = type(parameter.default) in (int, float)
        return is_number and bool(self.agreed) and len(others) > 1 and max(others) is Status.RULE_FAILS

    def failure(self, trial: Trial) -> None:
        outcome, variant = trial.outcome, trial.variant
        stop = outcome.stop
        if not isinstance(stop, Raised | Breach) or outcome.problem.probe.kind != "generic":
            return
        declines = isinstance(stop, Raised) and stop.deliberate
        if declines and variant.case.key not in self.trials.evidence.proven:
            if variant.condition and self.compared:
                self.result.assume(f"it is not used when {variant.condition}: the rule declines")
            return
        if isinstance(stop, Raised) and (stop.inferred or self.lacks_set_up(stop, outcome.trace)):
            return
        probe = outcome.problem.probe
        # Odd values can lead a rule to a wrong index or shape that the real ones never would.
        odd_values = (
            self.ran(variant) and depends_on_shapes(outcome) and probe.feature is not Feature.SENTINEL
        )
        if odd_values or probe.case is not variant.case:
            return
        is_broken = self.is_broken_option(variant)
        if variant.support < Support.STATED and (self.compared or variant.condition) and not is_broken:
            if self.compared and (variant.sort != "shape" or not self.has_failed_shape):
                self.has_failed_shape |= variant.sort == "shape"
                such = "on some shapes, as " * (variant.sort == "shape")
                self.result.assume(f"it is not used where its rule raises: {such}when {trial.condition}")
            return
        if any(
            known.rule == "backward-contract" and known.severity == "error" for known in self.result.faults
        ):
            return
        fault = self.fault("backward-contract", trial)
        fault.span = stop.span or fault.span
        fault.breach = breach_of(stop)
        fault.condition = trial.condition if self.compared else ""
        if declines:
            fault.breach.message += " on inputs that it handled before this change"
        if declines or (isinstance(stop, Breach) and not stop.certain):
            fault.severity = "warning"
        self.result.add(fault)

    def note_assumptions(self) -> None:
        base = self.trials.done[0].variant.case
        for trial in self.trials.done if self.agreed else []:
            if (
                isinstance(trial.outcome.stop, Unsupported)
                and trial.variant.sort == "option"
                and trial.condition
            ):
                self.result.assume(
                    f"it is not used when {trial.condition}, where {trial.outcome.stop.message}"
                )
                break
        for name, flags in sorted(self.trials.switched_off().items()) if self.agreed else []:
            self.result.assume(
                f"`{name}` needs no gradient{' when ' + flags if flags else ''}", Premise.NO_GRADIENT
            )
        for slot in base.slots if self.agreed else []:
            if isinstance(slot.spec, Floats) and slot.parameter not in self.trials.evidence.hinted:
                if isinstance(slot.spec.domain, str) and slot.spec.domain != "real":
                    words = clues.DOMAIN_WORDS.get(slot.spec.domain, f"is {slot.spec.domain}")
                    self.result.assume(f"`{slot.label}` {words}", Premise.DOMAIN)
                if slot.spec.complex and not self.operator.public:
                    self.result.assume(f"`{slot.label}` is complex", Premise.DOMAIN)
                if slot.parameter not in self.trials.differentiated and len(self.operator.modes) == 1:
                    self.result.assume(f"`{slot.parameter}` needs no gradient", Premise.NO_GRADIENT)
