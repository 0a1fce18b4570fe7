"""Turns the first-order probes of one rule into disagreements, each with its facts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from analyzers.dialects.inputs import Floats
from analyzers.inputs import naming_clues as clues
from analyzers.inputs.cases import MEMORY_FEATURES, Feature
from analyzers.inputs.evidence import Support
from analyzers.interpreter.outcomes import Raised, Unsupported
from analyzers.interpreter.ranks import NoRanks
from analyzers.interpreter.state import GUARD
from analyzers.policy import Facts, grounds_of
from analyzers.runtime.contract import Breach, Offence
from analyzers.syntax import tree
from analyzers.verify.compare import Status
from analyzers.verify.contracts import Contracts, upstream_breach
from analyzers.verify.excuses import EXCUSES
from analyzers.verify.faults import Fault, Premise, Verification, breach_of
from analyzers.verify.grounds import Grounding
from analyzers.verify.intent import Response, intent, response
from analyzers.verify.problems import FirstOrder
from analyzers.verify.trials import Trial, Trials
from analyzers.witness.runs import Run, Showing

#: For one place in the rule, how many kinds of disagreeing probe are looked into for grounds.
MOST_INQUIRIES = 4


class Weighing:
    def __init__(self, result: Verification, trials: Trials, grounding: Grounding) -> None:
        self.result, self.trials, self.grounding = result, trials, grounding
        self.operator = result.operator
        self.contracts = Contracts(result, trials, grounding)
        #: Why a disagreement may be meant, if it may.
        self.doubt = ""
        self.is_doubt_faint = False
        self.inquiries: dict[tuple[str, tree.Span], set[object]] = {}

    def weigh(self) -> None:
        trials = self.trials
        compared = [
            one for one in trials.compared if one.outcome.problem.probe.feature not in MEMORY_FEATURES
        ]
        # The calls that the repository makes come first: they are the best counterexamples.
        compared.sort(key=lambda trial: trial.variant.witness is None)
        wrong = [one for one in compared if one.outcome.status is Status.WRONG and not self.is_excused(one)]
        ordinary = [one for one in wrong if one.outcome.problem.probe.kind != "extreme"]
        is_explained = bool(ordinary) and self.weigh_intent(ordinary[0])
        self.contracts.weigh(is_exact=not ordinary and not self.result.surrogate)
        if is_explained or self.result.surrogate:
            return
        for trial in ordinary:
            self.disagreement("wrong-gradient", trial)
        for trial in compared if not ordinary else ():
            is_broken = trial.outcome.status is Status.NOT_FINITE and not self.is_excused(trial)
            is_unlikely = trial.variant.support is Support.POSSIBLE and bool(trials.agreed)
            if (is_broken or (trial in wrong and not self.is_approximate())) and not is_unlikely:
                self.disagreement("nonfinite-gradient", trial)

    def is_excused(self, trial: Trial) -> bool:
        for excuse in EXCUSES:
            if assumption := excuse.applies(trial, self.trials):
                self.result.assume(assumption, excuse.premise)
                return True
        return False

    def weigh_intent(self, trial: Trial) -> bool:
        """Finds out whether the first disagreement is meant. True if a broken contract explains it."""
        outcome, result = trial.outcome, self.result
        problem = outcome.problem
        assert isinstance(problem, FirstOrder)
        reaction: Response = "unknown"
        if outcome.form != "primal":
            reaction = response(problem, outcome.cotangents, outcome.variable)
        found = (
            None
            if result.surrogate
            else intent(outcome, [one.outcome for one in self.trials.compared], reaction)
        )
        if found is not None and found.is_plain and not self.grounding.was_right(trial):
            result.surrogate = found.why
        elif found is not None:
            self.doubt = found.why + ", though it was the derivative before this change" * found.is_plain
            self.is_doubt_faint = found.is_faint
        # An identity whose backward makes up a gradient is how an extra loss is attached.
        breach = None if found is not None and found.attaches else upstream_breach(reaction)
        if breach is None:
            return False
        fault = self.trials.fault("backward-contract", trial)
        fault.breach = breach
        self.grounding.attach(fault, trial, is_about_upstream=True)
        self.record(fault)
        return True

    def disagreement(self, rule: str, trial: Trial) -> None:
        fault, probe = self.trials.fault(rule, trial), trial.outcome.problem.probe
        known = self.inquiries.setdefault((rule, fault.span), set())
        kind = trial.variant, probe.kind, probe.feature
        if kind in known or self.result.is_settled(fault):
            return
        known.add(kind)
        self.grounding.attach(fault, trial, inquires=len(known) <= MOST_INQUIRIES)
        statement = self.result.statement if rule == "wrong-gradient" else None
        fault.doubt = self.doubt or (f'it says "{statement}"' if statement else "")
        fault.facts = replace(
            fault.facts, may_be_meant=bool(fault.doubt), is_faint=self.is_doubt_faint and not statement
        )
        if fault.rescue and self.result.has_callers:
            fault.facts = replace(fault.facts, may_be_ruled_out=True)
        is_unusual = trial.variant.support <= Support.POSSIBLE or probe.feature is Feature.REPEATED_INDEX
        is_mild = (is_unusual and self.trials.agreed) or trial.outcome.form == "kink"
        if rule == "nonfinite-gradient" or is_mild or (self.doubt and not fault.facts.is_no_approximation):
            fault.severity = "warning"
        self.record(fault)

    def record(self, fault: Fault) -> None:
        if grounds_of(fault.facts) is None and fault.facts.ruled_out:
            self.result.assume(self.grounding.as_called(), Premise.CALLERS)
        else:
            self.result.add(fault)

    def is_approximate(self) -> bool:
        """Whether the author trades accuracy at the extremes for safety, with an epsilon or a clamp,
        or the forward iterates to a fixed precision."""
        if any(trial.outcome.by_differences for trial in self.trials.agreed):
            return True
        nodes = [node for function in self.result.trace.entered for node in tree.walk(function)]
        numbers = [
            node.value for node in nodes if isinstance(node, tree.Constant) and type(node.value) is float
        ]
        names = [node.name for node in nodes if isinstance(node, tree.Name | tree.Attribute)]
        bounds = self.result.trace.thresholds - {0.0}
        is_clamped = bool(bounds) and not self.result.trace.sides
        return is_clamped or any(0 < one < GUARD for one in numbers) or any(map(clues.EPSILON.search, names))

    def weigh_callers(self) -> None:
        """What is wrong in a caller although the rule is right on that very call by itself."""
        for witness in self.grounding.runs:
            call = next((one for one in witness.calls if one.overwrites), witness.calls[0])
            own = [
                one for one in self.trials.done if one.variant.witness and one.variant.witness[0] is witness
            ]
            is_right = bool(own) and all(
                one.outcome.status is Status.AGREES and not one.outcome.by_differences for one in own
            )
            if (
                is_right
                and witness.showing in (Showing.DIFFERS, Showing.FAILS)
                and (breach := harm_in(witness))
            ):
                span = breach.span or self.operator.rule_span(self.trials.mode, None, 1)
                fault = Fault("backward-contract", "error", span, 1, self.trials.mode, breach=breach)
                fault.facts, fault.witness = Facts(witnessed=True), witness.place(call)
                self.result.add(fault)
            if (is_right or witness.showing is Showing.AGREES) and witness.caller.is_product:
                self.starved(witness)

    def starved(self, witness: Run) -> None:
        """A learned parameter on which the output depends, and which no path gives a gradient."""
        felt = {
            outcome.problem.variables[at].parameter
            for outcome in (trial.outcome for trial in self.trials.agreed)
            for at, slope in enumerate(outcome.reference)
            if np.any(slope)
        }
        for call, name in witness.untrained():
            if name in felt and name not in self.trials.differentiated:
                breach = Breach(
                    f"gives `{name}` no gradient, so it is never trained", kind=Offence.LOSES_GRADIENT
                )
                fault = Fault(
                    "backward-contract", "warning", self.operator.rule_span("vjp", name, 1), breach=breach
                )
                fault.facts, fault.witness = Facts(witnessed=True), witness.place(call)
                self.result.add(fault)

    def note_assumptions(self) -> None:
        trials, result = self.trials, self.result
        if not trials.agreed:
            return
        unread = (one for one in trials.done if isinstance(one.outcome.stop, Unsupported) and one.condition)
        for trial in [one for one in unread if one.variant.sort == "option"][:1]:
            assert trial.outcome.stop is not None
            premise = Premise.ONE_PROCESS if isinstance(trial.outcome.stop, NoRanks) else Premise.EXCUSE
            result.assume(
                f"it is not used when {trial.condition}, where {trial.outcome.stop.message}", premise
            )
        for name, flags in sorted(trials.switched_off().items()):
            result.assume(
                f"`{name}` needs no gradient{' when ' + flags if flags else ''}", Premise.NO_GRADIENT
            )
        for slot in trials.base.slots:
            if isinstance(slot.spec, Floats) and slot.parameter not in trials.evidence.hinted:
                if isinstance(slot.spec.domain, str) and slot.spec.domain != "real":
                    result.assume(clues.domain_in_words(slot.label, slot.spec.domain), Premise.DOMAIN)
                if slot.spec.complex and not self.operator.public:
                    result.assume(f"`{slot.label}` is complex", Premise.DOMAIN)
                if slot.parameter not in trials.differentiated and len(self.operator.modes) == 1:
                    result.assume(f"`{slot.parameter}` needs no gradient", Premise.NO_GRADIENT)
        first = trials.agreed[0].outcome
        for place, variable in enumerate(first.problem.variables):
            if (
                place not in first.compared
                and variable.parameter in trials.differentiated
                and variable.label != variable.parameter
            ):
                result.assume(f"`{variable.label}` needs no gradient", Premise.NO_GRADIENT)
        for guess in (one for trial in trials.agreed for one in trial.outcome.trace.guessed.values()):
            result.assume(guess, Premise.DOMAIN)
        if self.operator.logs_later_outputs:
            result.assume(
                "only its first output is differentiated, since the backward deletes the others' gradients"
            )
        if trials.was_cut_short:
            result.assume("the probes that its budget left untried would agree too", Premise.BUDGET)


def harm_in(witness: Run) -> Breach | None:
    calls = [call for call in witness.calls if not call.is_nested]
    failure = next(filter(None, (call.failure for call in calls)), None)
    if failure is not None:
        accuses = isinstance(failure, Breach) or (isinstance(failure, Raised) and failure.accuses)
        return breach_of(failure) if accuses and isinstance(failure, Breach | Raised) else None
    if span := next(filter(None, (call.overwrites for call in calls)), None):
        return Breach("overwrites an array that its caller still needs", span, kind=Offence.OVERWRITES)
    if any(call.pulls > 1 for call in calls):
        return Breach("gives another gradient when it runs a second time through a kept graph")
    return Breach("gives a wrong gradient when the operator is called twice") if len(calls) > 1 else None
