"""The probes on which a rule raises, breaks its engine's contract or misuses memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from analyzers.dialects.inputs import Fixed, Omitted
from analyzers.dialects.shapes import Sizes
from analyzers.inputs.cases import MEMORY_FEATURES, Feature, Probe, is_plain
from analyzers.inputs.evidence import Support
from analyzers.interpreter.arrays import leaves
from analyzers.interpreter.launches import BlockMismatch, StrayAccess
from analyzers.interpreter.outcomes import Cause, Raised
from analyzers.interpreter.state import Trace
from analyzers.policy import Facts, grounds_of
from analyzers.runtime.contract import Breach, Offence
from analyzers.verify.compare import Outcome, Status, examine
from analyzers.verify.faults import Verification, breach_of
from analyzers.verify.grounds import Grounding
from analyzers.verify.intent import Response, close
from analyzers.verify.problems import FirstOrder
from analyzers.verify.search import depends_on_shapes
from analyzers.verify.trials import Trial, Trials
from analyzers.verify.variants import Variant
from analyzers.witness.witnesses import hands_on_strides
from autograd_core.checking.differences import flatten

UPSTREAM_BREACHES: dict[Response, tuple[Offence, str]] = {
    "ignored": (Offence.IGNORES_UPSTREAM, "ignores the upstream gradient"),
    "squared": (Offence.SQUARES_UPSTREAM, "uses the upstream gradient twice"),
}


def upstream_breach(reaction: Response) -> Breach | None:
    kind, words = UPSTREAM_BREACHES.get(reaction, (None, ""))
    return Breach(words, kind=kind) if kind else None


def keeps_outputs(outcome: Outcome) -> bool:
    """Whether the forward on the rule's side gave the true outputs. If not, it does not take such memory."""
    problem = outcome.problem
    return isinstance(problem, FirstOrder) and close(flatten(problem.primal), flatten(outcome.outputs))


class Contracts:
    def __init__(self, result: Verification, trials: Trials, grounding: Grounding) -> None:
        self.result, self.trials, self.grounding = result, trials, grounding
        self.operator = result.operator
        self.has_failed_shape = False

    def weigh(self, is_exact: bool) -> None:
        """`is_exact` says that the rule is the derivative wherever it runs."""
        for trial in sorted(self.trials.done, key=lambda one: one.variant.witness is None):
            outcome = trial.outcome
            if outcome.status is Status.RULE_FAILS:
                self.failure(trial)
            elif outcome.status > Status.RULE_FAILS and is_exact:
                is_about_memory = outcome.problem.probe.feature in MEMORY_FEATURES
                (self.misused_memory if is_about_memory else self.overwrite)(trial)

    def misused_memory(self, trial: Trial) -> None:
        """The rule is right on contiguous arrays in clean memory, when it runs once."""
        outcome, probe = trial.outcome, trial.outcome.problem.probe
        if outcome.status in (Status.AGREES, Status.UNCLEAR) or not keeps_outputs(outcome):
            return
        if outcome.trace.launches and probe.feature is Feature.DIRTY_MEMORY:
            return  # That is for `kernel_memory`.
        fault = self.trials.fault("wrong-gradient", trial)
        fault.facts = Facts(total=True, regression=self.grounding.was_right(trial))
        if probe.feature is Feature.DIRTY_MEMORY:
            fault.rule, fault.span = "backward-contract", outcome.trace.unwritten or fault.span
            fault.breach = Breach("returns memory that nothing wrote", kind=Offence.UNWRITTEN)
            self.result.add(fault)
        elif probe.feature is Feature.SECOND_BACKWARD:
            self.result.assume(f"it is not used when {probe.condition}")
        elif probe.layout == "expanded" and getattr(outcome.problem, "overwritten", None):
            self.result.assume(f"it is not used when {probe.condition}, since it works in place")
        elif outcome.status is Status.WRONG and probe.layout != "contiguous" and self.is_kept_contiguous():
            self.result.assume("its inputs are contiguous, as its callers make them")
        elif outcome.status is Status.WRONG and not self.strays_on_strides():
            plain = replace(probe, layout="contiguous", upstream_layout="contiguous")
            other = examine(FirstOrder(self.operator, plain, self.trials.mode), self.trials.differentiated)
            fault.severity = "warning"
            if other.status is Status.AGREES:
                self.result.add(fault)

    def is_kept_contiguous(self) -> bool:
        callers = [one for one in self.grounding.runs if one.caller.is_product]
        return bool(callers) and not any(map(hands_on_strides, callers))

    def strays_on_strides(self) -> bool:
        """A kernel that ignores strides is reported once, where it leaves the memory."""
        shown = (one.outcome for one in self.result.faults if one.offence is Offence.STRAYS)
        return any(one and one.problem.probe.feature is Feature.STRIDES for one in shown)

    def overwrite(self, trial: Trial) -> None:
        """It is often deliberate, so it is a note unless a caller shows the damage."""
        problem = trial.outcome.problem
        is_known = any(known.offence is Offence.OVERWRITES for known in self.result.faults)
        if (
            isinstance(problem, FirstOrder)
            and problem.overwritten
            and not is_known
            and not asks_for_it(trial)
        ):
            what, span = problem.overwritten
            fault = self.trials.fault("backward-contract", trial)
            fault.severity, fault.span, fault.facts = "note", span or fault.span, Facts(total=True)
            fault.breach = Breach(f"overwrites {what}", kind=Offence.OVERWRITES)
            self.result.add(fault)

    def lacks_set_up(self, error: Raised, trace: Trace) -> bool:
        """Tables and globals are often filled by code that an operator does not reach."""
        span = error.span
        in_rule = span is not None and any(rule.node.span.holds(span) for rule in self.operator.rules)
        if error.cause is Cause.ATTRIBUTE_OF_NONE:
            # So are the attributes that it looks for on a tensor, such as a buffer for its gradient.
            return not in_rule or trace.tests_attributes
        is_foreign = not (in_rule or self.operator.public or error.owner == self.operator.name)
        return error.kind == "KeyError" or (error.kind == "AttributeError" and is_foreign)

    def is_broken_option(self, variant: Variant) -> bool:
        """Whether the rule fails on every value but the default of an option that the forward takes."""
        if variant.sort != "option" or variant.support < Support.LIKELY or len(variant.changed) != 1:
            return False
        (parameter,) = (one for one in self.operator.parameters if one.name in variant.changed)
        others = [
            trial.outcome.status
            for trial in self.trials.done
            if trial.outcome.status >= Status.RULE_FAILS
            and trial.variant.case.inputs[parameter.name] not in (Omitted(), Fixed(parameter.default))
        ]
        is_number = type(parameter.default) in (int, float)
        return is_number and bool(self.trials.agreed) and len(others) > 1 and max(others) is Status.RULE_FAILS

    def counts_on_callers(self, trial: Trial) -> bool:
        """It fails only on more or fewer arguments, and the project makes its calls itself."""
        variant = trial.variant
        is_shorter = any(variant.case.inputs[name] == Omitted() for name in variant.changed)
        is_unused = is_shorter and bool(self.trials.compared) and self.result.has_callers
        return is_unused or self.result.is_never_miscounted(trial.outcome.stop)

    def meets_unread_array(self, trial: Trial) -> bool:
        """An array that made no difference before may have any shape, so a misfit now is the guess's."""
        first = next((one.outcome for one in self.trials.compared), None)
        if first is None or self.operator.public or not depends_on_shapes(trial.outcome.stop):
            return False
        known = self.trials.evidence.witnessed | self.trials.evidence.settled
        pairs = zip(first.problem.variables, first.reference, strict=True)
        return any(one.parameter not in known and not slope.any() for one, slope in pairs)

    def shapes_called_with(self, variant: Variant) -> Iterator[Sizes]:
        """Of the main array, in the calls that pass this variant's options."""
        primary, options = self.trials.evidence.primary or "", self.trials.options(variant.case)
        for run in self.grounding.runs:
            for call in run.calls:
                given = call.arguments or {}
                pairs = ((given.get(name), options.get(name)) for name in variant.changed)
                is_alike = all(is_plain(passed) and passed == tried for passed, tried in pairs)
                if given and is_alike and primary not in run.invented(call):
                    yield from (array.shape for array in leaves(given.get(primary)))

    def misfits_option(self, trial: Trial) -> bool:
        """Calls pass this option only with other shapes, and the rule runs on a shape like theirs."""
        variant, main = trial.variant, trial.variant.case.main
        if variant.sort != "option" or variant.witness or not depends_on_shapes(trial.outcome.stop):
            return False
        shapes = [shape for shape in self.shapes_called_with(variant) if len(shape) == len(main)]
        for axis, (size, *others) in enumerate(zip(*shapes, strict=True)):
            # Only a size that all those calls share can be what the option asks for.
            if size > 1 and size != main[axis] and all(other == size for other in others):
                case = replace(variant.case, main=(*main[:axis], size, *main[axis + 1 :]))
                problem = FirstOrder(self.operator, Probe.drawn(case, 0), self.trials.mode)
                if examine(problem, self.trials.differentiated).status > Status.RULE_FAILS:
                    return True
        return False

    def failure(self, trial: Trial) -> None:
        outcome, variant, trials = trial.outcome, trial.variant, self.trials
        stop, probe = outcome.stop, outcome.problem.probe
        if (
            not isinstance(stop, Raised | Breach)
            or probe.kind != "generic"
            or probe.feature is Feature.DIRTY_MEMORY
        ):
            return
        if isinstance(stop, Raised) and self.lacks_set_up(stop, outcome.trace):
            return
        if isinstance(stop, Raised) and stop.inferred:
            if not (isinstance(stop, StrayAccess) and self.strays_on_strides()):
                self.excuse(trial, declines=False)
            return
        declines = isinstance(stop, Raised) and stop.deliberate
        # Odd values can lead a rule to a wrong index or shape that the real ones never would.
        is_odd = trials.ran(variant) and depends_on_shapes(stop) and probe.feature is None
        if is_odd or (probe.case is not variant.case and variant.witness is None):
            return
        fault = trials.fault("backward-contract", trial)
        fault.span, fault.breach = stop.span or fault.span, breach_of(stop)
        fault.condition = trial.condition if trials.compared else ""
        self.grounding.attach(fault, trial)
        is_named = variant.support is Support.STATED and probe.feature not in MEMORY_FEATURES
        is_owed = (is_named and variant.witness is None) or self.is_broken_option(variant)
        is_owed |= isinstance(stop, BlockMismatch) and variant.sort == "launch"
        is_owed &= not (self.counts_on_callers(trial) or self.meets_unread_array(trial))
        is_owed = is_owed and not self.misfits_option(trial)
        if declines or not is_owed:
            fault.facts = Facts(
                witnessed=bool(fault.witness) and not declines, regression=fault.facts.regression
            )
        if grounds_of(fault.facts) is None:
            self.excuse(trial, declines)
        elif not any(one.rule == fault.rule and one.severity == "error" for one in self.result.faults):
            if declines:
                fault.breach.message += " on inputs that it handled before this change"
            if declines or not fault.breach.certain or not (is_owed or fault.witness):
                fault.severity = "warning"
            self.result.add(fault)

    def excuse(self, trial: Trial, declines: bool) -> None:
        is_shape = trial.variant.sort == "shape"
        if (
            not self.trials.compared
            or not trial.condition
            or (is_shape and self.has_failed_shape and not declines)
        ):
            return
        if declines:
            self.result.assume(f"it is not used when {trial.condition}: the rule declines")
            return
        self.has_failed_shape |= is_shape
        such = "on some shapes, as " * is_shape
        self.result.assume(f"it is not used where its rule raises: {such}when {trial.condition}")


def asks_for_it(trial: Trial) -> bool:
    inputs = trial.variant.case.inputs
    return any("inplace" in name.replace("_", "") and spec == Fixed(True) for name, spec in inputs.items())
