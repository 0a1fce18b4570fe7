"""Checks second and third derivatives, once the first is known to be right."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from analyzers.dialects.operator import Operator
from analyzers.inputs.cases import MEMORY_FEATURES, Probe
from analyzers.inputs.evidence import Support
from analyzers.interpreter.outcomes import Raised
from analyzers.interpreter.state import run
from analyzers.policy import Facts
from analyzers.runtime.contract import Breach
from analyzers.verify.compare import Outcome, Status, examine
from analyzers.verify.faults import Fault, Verification, breach_of
from analyzers.verify.problems import FirstOrder, HigherOrder, Problem
from analyzers.verify.trials import Trial, Trials
from autograd_core import Tensor, pause

#: How many ordinary probes are taken to higher order, by how the framework gets there.
ORDINARY_PROBES = {"written": 14, "composed": 4, "optional": 3}
STEPS = 40_000


def problem_at(operator: Operator, probe: Probe, mode: str, order: int) -> Problem:
    """May raise what the lower orders raise."""
    problem: Problem = FirstOrder(operator, probe, mode)
    while problem.order < order:
        with pause():
            outputs = problem.truth([Tensor(data) for data in problem.point])
        problem = HigherOrder(problem, problem.cotangents(outputs))
    return problem


def chosen(operator: Operator, agreed: list[Trial]) -> Iterator[tuple[Trial, Probe]]:
    sound = [
        trial
        for trial in agreed
        if trial.variant.support >= Support.LIKELY and trial.variant.sort != "subset"
        if trial.outcome.problem.probe.feature not in MEMORY_FEATURES
    ]
    generic = [trial for trial in sound if trial.outcome.problem.probe.kind == "generic"]
    generic = [trial for trial in generic if trial.outcome.problem.probe.upstream == "random"]
    # One probe of each option, and the long sweeps, before any repeats or other shapes.
    firsts = {id(trial.variant): trial for trial in reversed(generic)}
    generic.sort(key=lambda trial: (trial.variant.sort == "shape", firsts[id(trial.variant)] is not trial))
    sweeps = sorted(generic, key=lambda trial: -trial.outcome.problem.point[0].size)[
        : bool(operator.elementwise)
    ]
    for trial in dict.fromkeys([*generic[: ORDINARY_PROBES[operator.higher_order]], *sweeps]):
        yield trial, trial.outcome.problem.probe
    if operator.higher_order != "optional" and generic:
        probe = generic[0].outcome.problem.probe
        yield generic[0], replace(probe, upstream="partly zero", condition="the incoming gradient is zero")
        special = [
            trial
            for trial in sound
            if trial.outcome.problem.probe.kind == "special" and not trial.variant.condition
        ]
        for trial in special[: 1 if operator.elementwise and len(probe.values) == 1 else 0]:
            yield trial, trial.outcome.problem.probe


def check_order(result: Verification, trials: Trials, order: int) -> bool:
    """Whether this order was compared and agreed."""
    operator, start = result.operator, run.steps
    statuses: list[Status] = []
    for trial, probe in chosen(operator, trials.agreed):
        if statuses and run.steps - start > STEPS * trials.effort:
            break
        constant = probe.case.constant | (probe.case.inputs.keys() - trials.differentiated)
        probe = replace(probe, case=replace(probe.case, constant=constant))
        outcome = examine(
            problem_at(operator, probe, trials.mode, order), trials.differentiated, not statuses
        )
        result.outcomes.append(outcome)
        # At a zero or a threshold the first derivative may have a kink of its own.
        is_wrong = outcome.status is Status.WRONG and outcome.parameter is not None
        is_faulty = (is_wrong or outcome.status is Status.NOT_FINITE) and outcome.form == "value"
        if probe.kind == "special" and not is_faulty:
            continue
        if fault := fault_of(outcome, trials.mode, order):
            fault.condition = " and ".join(filter(None, [trial.variant.condition, probe.condition]))
            fault.condition = fault.condition if statuses else ""
            twice = next((one for one in result.runs if one.needed_order >= order), None)
            if twice is not None and fault.severity == "note":
                fault.severity, fault.witness = "error", twice.place(twice.calls[0])
            fault.facts = Facts(witnessed=bool(twice) or operator.public, total=True)
            result.add(fault)
            if fault.severity == "note":
                return False
        statuses.append(outcome.status)
    return Status.AGREES in statuses and not any(
        fault.order == order and fault.rule != "nonfinite-gradient" for fault in result.faults
    )


def fault_of(outcome: Outcome, mode: str, order: int) -> Fault | None:
    operator, stop = outcome.problem.operator, outcome.stop
    fault = Fault("wrong-higher-order", "error", operator.rule_span(mode, None, order), order, mode, outcome)
    if outcome.status is Status.RULE_FAILS:
        if not isinstance(stop, Breach | Raised) or (isinstance(stop, Raised) and not stop.accuses):
            return None
        fault.rule, fault.span = "backward-contract", stop.span or fault.span
        fault.breach = breach_of(stop)
    elif outcome.status is Status.NOT_FINITE:
        fault.rule, fault.severity = "nonfinite-gradient", "warning"
    elif outcome.status is not Status.WRONG:
        return None
    elif outcome.problem.probe.kind == "special":
        fault.severity = "warning"  # It is wrong at one point only.
    if operator.higher_order == "optional":
        fault.rule, fault.severity = "wrong-higher-order", "note"
    return fault
